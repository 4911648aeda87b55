"""Makes the edits that findings carry, and plans the run again with them, until there are none left to make."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from lookgen.analysis.access.paths import Access
from lookgen.analysis.access.unguarded import unguarded_readers
from lookgen.analysis.drift.faults import drift
from lookgen.analysis.lineage.state import State
from lookgen.analysis.lint.project import lint_files
from lookgen.analysis.resolve.project import ResolvedProject
from lookgen.analysis.silence import Silence
from lookgen.findings import Finding, Severity
from lookgen.project.drafts import Draft
from lookgen.project.plan import Plan
from lookgen.project.rule_files import Known, RuleFiles, RulePlace, picked_by

_MOST_ROUNDS = 10  # one edit may call for the next, as a field that goes does for the drill that has it


class Mended(NamedTuple):
    plan: Plan  # checked, and of the project as the edits leave it
    draft: Draft
    fixed: list[Finding]  # a note for each finding that is mended


def mend(plan: Plan, draft: Draft, rules: RuleFiles, plan_again: Callable[[Draft], Plan]) -> Mended:
    """Mends what a checked plan reports. If it changes no view, it mends the faults that the project has already."""
    is_standing = not (plan.writes or plan.deletes)
    fixed = list(_remove_stale_rules(plan, rules, is_standing=is_standing))
    for done in range(_MOST_ROUNDS):
        mendable = [each for each in (_standing_faults(plan) if is_standing else plan.findings) if each.edits]
        if not (mendable or (fixed and not done)):
            break
        draft.apply(edit for each in mendable for edit in each.edits)
        for path in {edit.path for each in mendable for edit in each.edits}:
            if not draft.text(path).strip():
                draft.delete(path)
        fixed += (each for each in mendable if each.message not in {earlier.message for earlier in fixed})
        plan = plan_again(draft)
    if is_standing:
        plan.findings += (each for each in _standing_faults(plan) if each.severity is Severity.ERROR and each.missing)
    return Mended(
        plan, draft, [Finding("fixed", each.message, "", each.place, each.line, Severity.NOTE) for each in fixed]
    )


def _standing_faults(plan: Plan) -> list[Finding]:
    after, syntax = plan.resolved_after(plan.project), plan.reading.sql if plan.reading else None
    state, sources = State(after, syntax), after.sources
    peoples = [path for path in after.paths if path not in sources.records]
    forgetting = State(ResolvedProject(sources.files, sources.records, after), syntax)  # to which every drift is new
    found = (*lint_files(after, peoples).faults.values(), *unguarded_readers(Access(state)))
    drifted = (replace(each, severity=Severity.ERROR) for each in drift(forgetting, state, ()))
    return Silence(sources, plan.ignore).others([*found, *drifted])


def _remove_stale_rules(plan: Plan, files: RuleFiles, *, is_standing: bool) -> Iterator[Finding]:
    """A rule that protects something stays, in case that comes back. So does one whose key may be mistyped."""
    lost_tables, lost_columns = _lost(plan)
    of_lost_tables = {rule for rule, _ in picked_by(files.table_rules, lost_tables)}
    stale = [rule for rule in files.table_rules if rule.is_adopted and rule in of_lost_tables]
    for idle in (each for each in plan.idle_rules if each.is_bound or not each.is_a_policy):
        for place in (RulePlace(path, idle.keys) for path in files.paths):
            is_lost = place in of_lost_tables or any(picked_by([place], lost_columns))
            is_stale = is_lost or (
                not plan.suspicions and (idle.is_bound or (is_standing and not idle.may_be_mistyped))
            )
            stale += [place] * (is_stale and place.is_adopted == idle.is_bound)
    for place in filter(files.is_editable, stale):
        line = files.tree(place.path).nodes[place.keys].line
        files.remove(place)
        yield Finding("rule-unused", f"the rule {': '.join(place.keys[1:])} matches nothing", "", place.path.name, line)


def _lost(plan: Plan) -> tuple[list[Known], list[Known]]:
    """Gives the tables and the columns that a run finds gone, other than those which may only have been renamed."""
    views, doubted = plan.project.resolved.sources.generated_views, _all(each.lost for each in plan.suspicions)
    tables, columns = [], []
    for record, column in ((views[view], column) for view, column in plan.dropped_columns):
        if not column and str(record.table) not in doubted:
            tables.append(Known(record.table, (record.view,)))
        elif column and f"{record.table}.{column.lower()}" not in doubted and (had := record.column(column)):
            columns.append(Known((column,), (had.name,)))
    return tables, columns


def _all(sets: Iterable[frozenset[str]]) -> set[str]:
    return set[str]().union(*sets)
