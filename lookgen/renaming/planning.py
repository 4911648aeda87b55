"""Plans the run that completes a rename, and checks the two together."""

import re
from collections.abc import Mapping
from dataclasses import replace

from lookgen.catalog import TableName
from lookgen.errors import MissingColumnError
from lookgen.findings import Finding, Severity
from lookgen.generation.config import RunConfig
from lookgen.generation.templates import Templates
from lookgen.planning.checking import check_plan
from lookgen.planning.plan import Plan
from lookgen.planning.planner import make_plan
from lookgen.plumbing.text import listed, shown
from lookgen.renaming.job import RenameJob
from lookgen.result.changes import LIFTED_PROTECTIONS, Change, ChangeKind
from lookgen.settings.model import Settings
from lookgen.stored.ledger import key_of
from lookgen.warehouse.dialects import dialect_named
from lookgen.warehouse.reading import Reading


def plan_rename(job: RenameJob, settings: Settings) -> Plan:
    """`settings` are as the rename leaves them. Only the views that it bears on are written."""
    project = job.draft.over(job.project)
    if job.reading and (project.records or project.ledger.format):
        plan = _with_views_written(job, job.reading, settings).moved_to(project)
        plan.findings = [each for each in plan.findings if each.code not in _OF_A_WHOLE_RUN]
    else:
        plan = Plan(project, settings.selection, settings.ignore)
    named_dialect = dialect_named(settings.dialect).sql if settings.dialect else None
    check_plan(plan, job.project, job.reading.sql if job.reading else named_dialect, job.old_names)
    if job.new_words:
        plan.changes = [each for each in plan.changes if not _only_follows(each, job.new_words)]
    plan.changes = _as_taken_back(plan.changes, job.displaced)
    return plan


def _as_taken_back(changes: list[Change], displaced: set[str]) -> list[Change]:
    """Words the return to a column's old field names, after a run that took the renamed column for a new one."""
    removals = (each for each in changes if each.kind is ChangeKind.FIELDS_REMOVED)
    columns = {(each.view, each.column) for each in removals if f"{each.view}.{each.fields[0]}" in displaced}

    def reworded(change: Change) -> Change:
        column, names = shown(change.column), listed(change.fields, None)
        if change.kind is ChangeKind.FIELDS_REMOVED:
            return replace(change, message=f"{change.view} drops what was made for {column} as a new column: {names}")
        if change.kind is ChangeKind.FIELDS_ADDED:
            return replace(change, message=f"{change.view} has its old fields back, which now read {column}: {names}")
        return change

    return [reworded(each) if each.column and (each.view, each.column) in columns else each for each in changes]


def _only_follows(change: Change, new_words: Mapping[str, str]) -> bool:
    """Whether a guard, such as an access filter, only names the same field by its new name."""
    if change.kind not in LIFTED_PROTECTIONS or change.before is None or change.before == change.after:
        return False
    return re.sub(r"\w+", lambda word: new_words.get(word[0], word[0]), change.before) == change.after


def _with_views_written(job: RenameJob, reading: Reading, settings: Settings) -> Plan:
    """If rules need two columns that were both renamed, the views can only be written by the second command."""
    carried = job.draft.over(job.carried_over or job.project)
    with_views = {*job.records, *(record.table for record in carried.generated.values())}  # by old and new names
    reading = _narrowed(job, reading, settings, with_views)
    config = RunConfig(replace(settings, prune=False), reading.sql, Templates(settings.templates), reading.inputs)
    try:
        return make_plan(carried, reading, config)
    except MissingColumnError as error:
        if not job.may_wait_for_another:
            raise
        reason, _, advice = str(error).partition("\n")
        message = f"{carried.base}/ is left as it is, because {reason.removesuffix('.')}"
        waiting = Finding("rename-left", message, advice, severity=Severity.ERROR)
        return Plan(carried, settings.selection, settings.ignore, findings=[waiting])


# A run that is narrowed to a few tables would say these of all the others.
_OF_A_WHOLE_RUN = ("outside-selection", "rule-unused", "include-unused", "view-handwritten")


def _narrowed(job: RenameJob, reading: Reading, settings: Settings, with_views: set[TableName]) -> Reading:
    """A table that has no view gets none. One that is excluded is looked at, for the ledger to follow it."""
    lists = job.selection(settings.selection)
    schemas = job.selection(reading.selection).schemas
    selection = replace(
        reading.selection, schemas=schemas, include=lists.include, exclude=lists.exclude, withheld=lists.withheld
    )
    entries = (job.carried_over or job.project).ledger.entries
    wanted = (table.name for table in reading.tables if table.name in job.tables and selection.covers(table.name))
    names = {name for name in wanted if name in with_views or key_of(name) in entries}
    return replace(reading, selection=selection).narrowed_to(names)
