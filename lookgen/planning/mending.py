"""Makes the edits that findings carry, and plans the run again with them, until there are none left to make."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

from lookgen.analysis.access.paths import Access
from lookgen.analysis.access.unguarded import unguarded_readers
from lookgen.analysis.drift.faults import drift
from lookgen.analysis.lineage.state import State
from lookgen.analysis.lint.mends import may_be_mistyped
from lookgen.analysis.lint.project import lint_files
from lookgen.analysis.resolve.project import ResolvedProject
from lookgen.analysis.silence import Silence
from lookgen.catalog import TableName
from lookgen.catalog.selection import Selection
from lookgen.findings import Finding, Severity
from lookgen.generation.rule_use import IdleRule
from lookgen.planning.plan import Plan
from lookgen.project.editing.drafts import Draft
from lookgen.project.editing.rule_files import Known, RuleFiles, RulePlace, picked_by

_MOST_ROUNDS = 10  # one edit may call for the next, as a field that goes does for the drill that has it
_WHY_LEFT = "`--fix` leaves this to you. It edits nothing that has logic of its own, is in use or may be misspelt."


class Mended(NamedTuple):
    plan: Plan  # checked, and of the project as the edits leave it
    draft: Draft
    fixed: list[Finding]  # a note for each finding that is mended


def mend(plan: Plan, draft: Draft, rules: RuleFiles, plan_again: Callable[[Draft], Plan]) -> Mended:
    """Mends what a checked plan reports. If it changes nothing, it mends the faults that the project has already."""
    is_standing = not plan.paths
    fixed = _remove_stale_rules(plan, rules, is_standing=is_standing)
    plan = plan_again(draft) if fixed else plan
    for _ in range(_MOST_ROUNDS):
        news = (each for each in plan.findings if each.code != "unknown-column")  # a first run lists the old ones
        mendable = _mendable(_standing_faults(plan) if is_standing else news, plan)
        if not mendable:
            break
        draft.apply(edit for each in mendable for edit in each.edits)
        for path in {edit.path for each in mendable for edit in each.edits}:
            if not draft.text(path).strip():
                draft.delete(path)
        told = {each.message for each in fixed}  # an edit that overlaps another waits for the next round
        fixed += (each for each in mendable if each.message not in told)
        plan = plan_again(draft)
    if is_standing:
        reported = {(each.place, each.line, each.missing) for each in plan.findings}
        errors = (each for each in _standing_faults(plan) if each.severity is Severity.ERROR and each.missing)
        plan.findings += (each for each in errors if (each.place, each.line, each.missing) not in reported)
    plan.findings = list(map(_left_to_a_person, plan.findings))
    notes = [Finding("fixed", each.message, "", each.place, each.line, Severity.NOTE) for each in fixed]
    return Mended(plan, draft, notes)


def _left_to_a_person(finding: Finding) -> Finding:
    """Takes the edits from a finding that was not mended. One about something that has gone says why it was left."""
    is_expected = finding.missing and finding.severity is Severity.ERROR
    return replace(finding, edits=(), fix=f"{finding.fix} {_WHY_LEFT}".lstrip() if is_expected else finding.fix)


def _mendable(findings: Iterable[Finding], plan: Plan) -> list[Finding]:
    """Picks those that carry edits. A column that nobody saw go may only be mistyped, which the warehouse can tell."""
    tables = {str(table.name): table for table in plan.reading.every_table if table.columns} if plan.reading else {}

    def is_in_doubt(finding: Finding) -> bool:
        name, _, column = finding.missing.rpartition(".")
        table = tables.get(name) if finding.code == "unknown-column" else None
        return bool(table and may_be_mistyped(column, (each.name.lower() for each in table.columns)))

    return [each for each in findings if each.edits and not is_in_doubt(each)]


def _standing_faults(plan: Plan) -> list[Finding]:
    after, syntax = plan.resolved_after(plan.project), plan.reading.sql if plan.reading else None
    state, sources = State(after, syntax), after.sources
    peoples = [path for path in after.paths if path not in sources.records]
    forgetting = State(ResolvedProject(sources.files, sources.records, after), syntax)  # to which every drift is new
    found = (*lint_files(after, peoples).faults.values(), *unguarded_readers(Access(state)))
    drifted = (replace(each, severity=Severity.ERROR) for each in drift(forgetting, state, ()))
    return Silence(sources, plan.ignore).others([*found, *drifted])


def _remove_stale_rules(plan: Plan, files: RuleFiles, *, is_standing: bool) -> list[Finding]:
    """A rule that protects something stays, in case that comes back. So does one whose key may be mistyped."""
    lost_tables, lost_columns = _lost(plan)
    idle = {
        place: rule
        for rule in plan.idle_rules
        for place in (RulePlace(path, rule.keys) for path in files.paths)
        if files.has(place) and place.is_adopted == rule.is_bound and (rule.is_bound or not rule.is_a_policy)
    }
    table_rules = set(files.table_rules)
    of_lost_tables = dict(picked_by(files.table_rules, lost_tables))
    of_lost_columns = dict(picked_by((place for place in idle if place not in table_rules), lost_columns))
    sees_every_view = all(each.code != "outside-selection" for each in plan.findings)

    def is_stale(place: RulePlace, rule: IdleRule) -> bool:
        if place in of_lost_tables or place in of_lost_columns:
            return True
        if plan.suspicions:
            return False
        could_be_seen = sees_every_view and (place not in table_rules or _would_be_read(place.key, plan.selection))
        return rule.is_bound or (is_standing and could_be_seen and not rule.may_be_mistyped)

    stale = [place for place in of_lost_tables if place.is_adopted and not _sets(files.value(place), "exclude")]
    stale += (place for place, rule in idle.items() if is_stale(place, rule))
    stale = [place for place in stale if not _sets(files.value(place), "required_access_grants", "sql")]
    fixed = []
    for place in stale:
        if line := files.line_of(place):  # else an alias brings it, and it may serve other tables
            files.remove(place)
            message = f"the rule {': '.join(place.keys[1:])} matches nothing"
            fixed.append(Finding("rule-unused", message, "", place.path.name, line))
    files.save()
    return fixed


def _sets(rule: object, *options: str) -> bool:
    """Whether a rule has one of some options, for itself or for a column."""
    return isinstance(rule, Mapping) and any(key in options or _sets(each, *options) for key, each in rule.items())


def _would_be_read(key: str, selection: Selection) -> bool:
    """Whether a run would have seen the table that a rule names. Another job, with other schemas, may use the rule."""
    name = TableName(*["", "", *key.split(".")][-3:])
    return (selection if name.schema else replace(selection, schemas=())).covers(name)


def _lost(plan: Plan) -> tuple[list[Known], list[Known]]:
    """Gives the tables and the columns that a run finds gone, other than those which may only have been renamed."""
    views = plan.project.resolved.sources.generated_views
    doubted = {name for each in plan.suspicions for name in each.lost}
    tables, columns = [], []
    for record, column in ((views[view], column) for view, column in plan.dropped_columns):
        if not column and str(record.table) not in doubted:
            tables.append(Known(record.table, (record.view,)))
        elif column and f"{record.table}.{column.lower()}" not in doubted and (had := record.column(column)):
            columns.append(Known((column,), (had.name,)))
    return tables, columns
