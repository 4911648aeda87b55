"""Turns the tables of a run into view files: applies their rules, names them all, and renders each."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from operator import attrgetter
from typing import NamedTuple

from msgspec import Struct

from lookgen.catalog import NO_TAGS, Column, Table, TableName, Type
from lookgen.catalog.selection import glob_matches, is_glob, path_matches
from lookgen.errors import UnusableTableError
from lookgen.findings import Finding, Severity
from lookgen.findings.codes import TABLE_UNREADABLE, VIEW_HANDWRITTEN
from lookgen.generation.config import RunConfig
from lookgen.generation.metric_rules import options_of
from lookgen.generation.names.views import ViewClaim, name_views, natural_name
from lookgen.generation.restrictions import settle_restriction
from lookgen.generation.rule_use import IdleRule, RuleUse
from lookgen.generation.rules import ColumnRules, Matcher, refuse_late_naming
from lookgen.generation.views.file import RenderedView, render_file
from lookgen.generation.views.job import UNREFINED, Refinements
from lookgen.generation.views.protection import protects, protects_any
from lookgen.lookml.escape import unwritable_part
from lookgen.lookml.tree import Node
from lookgen.plumbing.forking import ahead_of_time
from lookgen.plumbing.packing import Packed
from lookgen.plumbing.text import listed
from lookgen.settings.options import NO_TABLE_OPTIONS, TableOptions, merged
from lookgen.settings.rules import TableRule, own_rules
from lookgen.stored.record import ViewRecord

log = logging.getLogger(__name__)


class Rendering(Struct):
    """Holds what a run has rendered, by each table's identity. One in neither `views` nor `excluded` was skipped."""

    views: dict[TableName, RenderedView] = {}
    excluded: set[TableName] = set()
    excluded_by_glob: set[TableName] = set()  # those of them that no name or tag picks
    displaced: dict[TableName, str] = {}  # by name: the file of the view that is in its way
    kept: dict[TableName, str] = {}  # by name: the hand-written view that a rule leaves it to
    unmatched: list[str] = []  # keys of rules that would protect a table, but find none
    idle_rules: list[IdleRule] = []
    findings: list[Finding] = []


class Handwritten(Struct, frozen=True):
    """Holds what generating has to know of people's own LookML."""

    files: Mapping[str, str] = {}  # by view
    over: Mapping[TableName, Node] = {}  # their views of tables that have no generated one
    refinements: Refinements = {}


class _Candidate(Struct, eq=False):
    table: Table
    identity: TableName
    claim: ViewClaim
    rules: list[TableRule] = []
    options: TableOptions = NO_TABLE_OPTIONS


class _Rendered(NamedTuple):
    view: RenderedView  # with no text, if that is as it was
    new_views: list[str]  # of its arrays
    used_rules: list[int]


class TableRenderer:
    def __init__(
        self,
        config: RunConfig,
        existing: Mapping[TableName, ViewRecord],
        texts: Mapping[TableName, Packed],
        handwritten: Handwritten,
    ) -> None:
        """Starts a run. `existing` are the generated views that may outlive it."""
        self._existing, self._texts, self._handwritten, self._config = existing, texts, handwritten, config
        self._match = Matcher(config.settings.tables)
        self._result = Rendering(findings=list(config.templates.strays()))
        self._had = {child.view for record in existing.values() for child in record.children}  # arrays' views
        self._taken: set[str] = set()
        self._use = RuleUse(config.settings.tables)

    def render(self, tables: Sequence[Table]) -> Rendering:
        wanted = [each for each in map(self._candidate, tables) if self._is_wanted(each)]
        leaving = self._result.excluded.union(each.identity for each in wanted)
        kept = {record.view for identity, record in self._existing.items() if identity not in leaving}
        kept |= self._had
        name_views([each.claim for each in wanted], self._config.settings.view_name, kept)
        self._taken.update(kept, self._handwritten.files, (each.claim.name for each in wanted))
        for candidate in wanted:
            self._go_by_given_name(candidate)
        with closing(ahead_of_time(self._render, wanted)) as made_elsewhere:
            for done, candidate in enumerate(wanted):
                if done % 100 == 0:
                    log.info("Rendering views: %d of %d", done, len(wanted))
                self._add_view(candidate, next(made_elsewhere))
        for record in self._existing.values():  # a narrower run does not see these tables
            self._use.add(self._match(record.table, [record.view], NO_TAGS))
        self._result.unmatched = [rule.key for rule in self._use.idle_table_rules if protects_any(rule)]
        self._result.idle_rules = list(self._use.idle_rules(tables))
        self._result.findings += (each.finding for each in self._result.idle_rules)
        return self._result

    def _add_view(self, candidate: _Candidate, early: _Rendered | None) -> None:
        try:
            is_good = early and self._taken.isdisjoint(early.new_views)  # else an earlier table has that name now
            self._take(candidate, early if early and is_good else self._render(candidate))
        except UnusableTableError as error:
            self._use.excuse_columns_of(candidate.rules)
            self._warn(candidate, TABLE_UNREADABLE, f"{_fate(candidate)}, because {error}", error.fix, Severity.ERROR)

    def _candidate(self, table: Table) -> _Candidate:
        identity = self._config.sql.identity(table.name)
        claim = ViewClaim(
            table.name, natural_name(table.name, self._config.settings.view_name), None, self._existing.get(identity)
        )
        candidate = _Candidate(table, identity, claim)
        self._apply_rules(candidate)
        if candidate.options.name or candidate.options.handwritten:
            claim.asked = candidate.options.name
            self._apply_rules(candidate)
        return candidate

    def _apply_rules(self, candidate: _Candidate) -> None:
        """Applies the rules that match any name that the table has so far. lookgen.yml beats a model's own meta."""
        table, claim = candidate.table, candidate.claim
        names = (claim.natural, claim.asked or "", claim.name, candidate.options.handwritten or "", *table.aliases)
        rules = self._match(table.name, names, table.tags)
        if any(rule.is_bound for rule in rules):  # what was adopted gives way only to rules that name the table
            rules.sort(key=attrgetter("is_exact"))
        candidate.rules = own_rules(table) + rules
        candidate.options = merged((rule.options for rule in candidate.rules), NO_TABLE_OPTIONS)
        self._use.add(candidate.rules)

    def _is_wanted(self, candidate: _Candidate) -> bool:
        if candidate.options.restriction:
            self._settle_restriction(candidate)
        if candidate.options.exclude:
            self._result.excluded.add(candidate.identity)
            if all(is_glob(rule.key) for rule in candidate.rules if rule.options.exclude or rule.options.restriction):
                self._result.excluded_by_glob.add(candidate.identity)
            return False
        table = candidate.table
        if table.unoffered and not candidate.claim.previous and candidate.options.exclude is None:
            self._use.excuse_columns_of(candidate.rules)
            message, fix = (
                f"it gets no view, because {table.unoffered}",
                "To have one, give it the rule `exclude: false`.",
            )
            self._warn(candidate, "model-left-out", message, fix, Severity.NOTE)
            return False
        if self._is_kept_by_people(candidate):
            self._result.kept[table.name] = candidate.options.handwritten or ""
            self._use.excuse_columns_of(candidate.rules)
            return False
        if not candidate.options.name and (theirs := self._handwritten.over.get(table.name)):
            self._result.displaced[table.name] = theirs.path
            self._use.excuse_columns_of(candidate.rules)
            message = f"it is skipped, because view {theirs.value} in {theirs.path} already reads it"
            self._warn(candidate, VIEW_HANDWRITTEN, message, "To have both, give this one a name with a rule.")
            return False
        why = table.unusable
        if part := next(filter(None, map(unwritable_part, table.name)), None):
            why = f"LookML cannot write {part} in SQL"
        elif not why and not table.columns:
            why = "no columns were found for it"
        previous = candidate.claim.previous
        if not why and table.readable:
            return True
        if not why:
            message = f"this login may not read it, so {'its view gains nothing' if previous else 'it gets no view'}"
            severity = Severity.ERROR if previous else Severity.WARNING
            code = TABLE_UNREADABLE if previous else "table-skipped"
            self._warn(candidate, code, message, "Grant SELECT on it, or exclude it.", severity)
            return previous is not None  # its columns are known, so the rules still apply
        self._warn(
            candidate, "table-skipped", f"{_fate(candidate)}, because {why}", "To be rid of this warning, exclude it."
        )
        if previous and (exposed := _excluded_but_there(candidate, previous)):
            message = f"a rule excludes {listed(exposed)}, but its view still has that, because {why}"
            self._warn(candidate, TABLE_UNREADABLE, message, "Mend that, or exclude the whole table.", Severity.ERROR)
        return False

    def _is_kept_by_people(self, candidate: _Candidate) -> bool:
        """Whether a rule leaves the table to a hand-written view, which is still there under some name."""
        options, theirs = candidate.options, self._handwritten
        if not options.handwritten or candidate.claim.previous:
            return False
        return options.handwritten in theirs.files or (not options.name and candidate.table.name in theirs.over)

    def _settle_restriction(self, candidate: _Candidate) -> None:
        previous = candidate.claim.previous
        if not (previous and self._handwritten.refinements.get(previous.view, UNREFINED).grants.get("")):
            candidate.options, findings = settle_restriction(
                candidate.options, "the model", str(candidate.table.name), is_published=previous is not None
            )
            self._result.findings += findings

    def _go_by_given_name(self, candidate: _Candidate) -> None:
        claim = candidate.claim
        if claim.asked and claim.asked != claim.name:
            message = f"a rule names its view {claim.asked}, which another view has, so it is {claim.name}"
            self._warn(candidate, "name-taken", message, "Rename or exclude the other one too.")
        if claim.name not in (claim.natural, claim.asked):
            early = {rule.where for rule in candidate.rules}
            self._apply_rules(candidate)
            late = (rule for rule in candidate.rules if rule.where not in early)
            refuse_late_naming(late, claim.name, str(candidate.table.name))

    def _name_is_free(self, candidate: _Candidate) -> bool:
        name, previous = candidate.claim.name, candidate.claim.previous
        path = self._handwritten.files.get(name)
        if path is None:
            return True
        if previous and previous.view == name:
            message = f"{path} also has a view called {name}; no model can include both"
            self._warn(candidate, VIEW_HANDWRITTEN, message, f"Rename it, or make it a refinement (view: +{name}).")
            return True
        self._result.displaced[candidate.table.name] = path
        message = f"it is skipped, because {path} already has a view called {name}"
        self._warn(candidate, VIEW_HANDWRITTEN, message, "Give this one another name with a rule.")
        return False

    def _render(self, candidate: _Candidate) -> _Rendered:
        """Renders one table. It changes nothing here, and so can be done in another process."""
        table, claim, options = candidate.table, candidate.claim, candidate.options
        rules = ColumnRules(candidate.rules, table.columns)
        as_it_was, grants = self._texts[candidate.identity] if claim.previous else None, self._handwritten.refinements
        view = render_file(table, claim, options, rules, self._config, self._taken, grants)
        view.wants_joins = options.joins is not None or bool(options.aggregates) or self._is_explored(view.record)
        view.wants_joins |= view.record.is_explored_for_metrics
        if not (view.wants_joins and view.has_explore):
            view.findings += _lacking_joins(view)
        new_views = [each.view for each in view.record.children if each.view not in self._had]
        if view.packed == as_it_was:  # so that memory holds it once
            view.packed = Packed(b"")
        return _Rendered(view, new_views, list(map(rules.places.__getitem__, rules.used)))

    def _take(self, candidate: _Candidate, rendered: _Rendered) -> None:
        view, rules = rendered.view, ColumnRules(candidate.rules)
        if candidate.claim.previous and not view.packed:
            view.packed, view.record = self._texts[candidate.identity], candidate.claim.previous
        if self._name_is_free(candidate):
            self._result.views[candidate.identity] = view
            self._result.findings += view.findings
        self._taken.update(rendered.new_views)
        used = set(map(rules.all.__getitem__, rendered.used_rules))
        self._use.add_table(candidate.table, candidate.rules, used)
        named = (each for rule in candidate.rules if rule.is_exact for each in rule.exact_columns)
        view.protection.unmatched += (rule.key for rule in named if rule not in used and protects(rule.options))

    def _is_explored(self, view: ViewRecord) -> bool:
        globs = self._config.settings.explores
        return any(path_matches(glob, view.table) or glob_matches(glob, view.view) for glob in globs)

    def _warn(
        self, candidate: _Candidate, code: str, message: str, fix: str, severity: Severity = Severity.WARNING
    ) -> None:
        self._result.findings.append(Finding(code, message, fix, str(candidate.table.name), severity=severity))


def _lacking_joins(view: RenderedView) -> Iterator[Finding]:
    for metric in view.joined_metrics:
        if not (metric.is_part or options_of(metric, view.options)[0].exclude):
            message = f"metric {metric.name} is skipped, because it needs the joins of a generated explore"
            fix = f"Add {view.record.view} to `explores`, or exclude the metric with a rule."
            yield Finding("metric-skipped", message, fix, str(view.record.table))


def _fate(skipped: _Candidate) -> str:
    return "its view is left as it is" if skipped.claim.previous else "it gets no view"


def _excluded_but_there(candidate: _Candidate, view: ViewRecord) -> list[str]:
    rules = ColumnRules(candidate.rules, candidate.table.columns)
    return [
        each.column
        for record in view.all_views
        for each in record.columns
        if rules.apply(Column(each.column, Type(each.kind)), each.column.split("."), (each.name,), ()).options.exclude
    ]
