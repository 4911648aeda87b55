"""Turns the tables of a run into view files."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from lookgen.catalog import Table, TableName
from lookgen.findings import Finding
from lookgen.lookml.escape import unwritable_part
from lookgen.lookml.record import ViewRecord
from lookgen.lookml.rulebook import Matcher, is_exact, refuse_late_naming, unused, verdict
from lookgen.lookml.style import Style
from lookgen.lookml.view_file import RenderedView, render_file
from lookgen.lookml.view_names import ViewClaim, name_views, natural_name
from lookgen.settings.rules import Rule, own_rules

log = logging.getLogger(__name__)


@dataclass
class Rendering:
    """Tables are keyed by identity. One that is in neither `views` nor `excluded` was skipped."""

    views: dict[TableName, RenderedView] = field(default_factory=dict)
    excluded: set[TableName] = field(default_factory=set)
    displaced: list[ViewRecord] = field(default_factory=list)  # as they would be, but for a hand-written view
    findings: list[Finding] = field(default_factory=list)


@dataclass(eq=False)
class _Job:
    table: Table
    identity: TableName
    claim: ViewClaim
    own: list[Rule]  # from the model's meta; lookgen.yml beats them
    rules: list[Rule]


def render_views(
    tables: Sequence[Table],
    existing: Mapping[TableName, ViewRecord],
    texts: Mapping[TableName, str],
    handwritten: Mapping[str, str],
    style: Style,
) -> Rendering:
    """`existing` are the generated views that may outlive the run, with their `texts`.

    `handwritten` maps view to file.
    """
    return _Renderer(tables, existing, texts, handwritten, style).run()


class _Renderer:
    def __init__(
        self,
        tables: Sequence[Table],
        existing: Mapping[TableName, ViewRecord],
        texts: Mapping[TableName, str],
        handwritten: Mapping[str, str],
        style: Style,
    ) -> None:
        self._tables, self._existing, self._handwritten, self._style = tables, existing, handwritten, style
        self._texts = texts
        self._match = Matcher(style.settings.tables)
        self._result = Rendering(findings=list(style.templates.strays()))
        self._taken: set[str] = set()
        self._used: set[Rule] = set()
        self._column_names: dict[Rule, set[str]] = {}

    def run(self) -> Rendering:
        jobs = [job for job in map(self._job, self._tables) if self._wanted(job)]
        leaving = self._result.excluded.union(job.identity for job in jobs)
        kept = {record.view for identity, record in self._existing.items() if identity not in leaving}
        kept.update(child.view for record in self._existing.values() for child in record.children)
        name_views([job.claim for job in jobs], self._style.settings.view_name, kept)
        self._taken.update(kept, self._handwritten, (job.claim.name for job in jobs))
        for done, job in enumerate(jobs):
            if done % 100 == 0:
                log.info("Rendering views: %d of %d", done, len(jobs))
            self._apply_late_rules(job)
            self._render(job)
        self._result.findings += self._unused_rules()
        return self._result

    def _job(self, table: Table) -> _Job:
        identity = self._style.sql.identity(table.name)
        natural = natural_name(table.name, self._style.settings.view_name)
        own = own_rules(table)
        rules = own + self._rules(table, natural)
        if asked := verdict(rules).get("name"):
            rules = own + self._rules(table, natural, asked)
        claim = ViewClaim(table.name, natural, asked, self._existing.get(identity))
        return _Job(table, identity, claim, own, rules)

    def _rules(self, table: Table, *names: str) -> list[Rule]:
        rules = self._match(table.name, filter(None, (*names, *table.aliases)), table.tags)
        self._used.update(rules)
        return rules

    def _wanted(self, job: _Job) -> bool:
        if verdict(job.rules).get("exclude"):
            self._result.excluded.add(job.identity)
            return False
        table = job.table
        why = table.unusable
        if part := next(filter(None, map(unwritable_part, table.name)), None):
            why = f"LookML cannot write {part} in SQL"
        elif not why and not table.columns:
            why = "no columns were found for it"
        if why:
            fate = "its view is left as it is" if job.claim.previous else "it gets no view"
            self._warn(job, "table-skipped", f"{fate}, because {why}", "To be rid of this warning, exclude it.")
        return not why

    def _apply_late_rules(self, job: _Job) -> None:
        claim = job.claim
        if claim.asked and claim.asked != claim.name:
            message = f"a rule names its view {claim.asked}, which another view has, so it is {claim.name}"
            self._warn(job, "name-taken", message, "Rename or exclude the other one too.")
        if claim.name not in (claim.natural, claim.asked):
            rules = job.own + self._rules(job.table, claim.natural, claim.asked or "", claim.name)
            refuse_late_naming(rules, job.rules, claim.name, str(job.table.name))
            job.rules = rules

    def _name_is_free(self, job: _Job) -> bool:
        name, previous = job.claim.name, job.claim.previous
        if name not in self._handwritten:
            return True
        if previous and previous.view == name:
            message = f"{self._handwritten[name]} also has a view called {name}; no model can include both"
            self._warn(job, "view-handwritten", message, f"Rename it, or make it a refinement (view: +{name}).")
            return True
        self._warn(
            job,
            "view-handwritten",
            f"it is skipped, because {self._handwritten[name]} already has a view called {name}",
            f"Turn that view into a refinement (view: +{name}); --diff lists what it must keep.",
        )
        return False

    def _render(self, job: _Job) -> None:
        view = render_file(job.table, job.claim, job.rules, self._style, self._taken)
        if job.claim.previous and view.text == self._texts[job.identity]:  # so that memory holds it once
            view.text, view.record = self._texts[job.identity], job.claim.previous
        if self._name_is_free(job):
            self._result.views[job.identity] = view
            self._result.findings += view.findings
        else:
            self._result.displaced.append(view.record)
        self._used |= view.used_rules
        for rule in job.rules:
            for column_rule in rule.columns:
                if is_exact(column_rule) and column_rule not in self._used:
                    names = self._column_names.setdefault(column_rule, set())
                    names.update(column.name.lower() for column in job.table.columns)

    def _unused_rules(self) -> Iterator[Finding]:
        """A mistyped key would otherwise leave, say, a private column in without a word."""
        for record in self._existing.values():  # a narrower run does not see these tables
            self._used.update(self._match(record.table, [record.view], frozenset()))
        for rule in filter(is_exact, self._style.settings.tables):
            if rule not in self._used:
                yield unused(rule, (table.name.table.lower() for table in self._tables), "table")
        for rule, names in self._column_names.items():
            if rule not in self._used:
                yield unused(rule, names, "column")

    def _warn(self, job: _Job, code: str, message: str, fix: str) -> None:
        self._result.findings.append(Finding(code, message, fix, str(job.table.name)))
