"""Plans the run that completes a rename, and checks the two together."""

from dataclasses import replace

from lookgen.generation.config import RunConfig
from lookgen.generation.templates import Templates
from lookgen.ledger import key_of
from lookgen.project.checking import check_plan
from lookgen.project.plan import Plan
from lookgen.project.planner import make_plan
from lookgen.renaming.job import RenameJob
from lookgen.settings.model import Settings
from lookgen.warehouse.dialects import dialect_named
from lookgen.warehouse.reading import Reading


def plan_rename(job: RenameJob, settings: Settings) -> Plan:
    """`settings` are as the rename leaves them. Only the views that it bears on are written."""
    project = job.draft.over(job.project)
    plan, syntax = Plan(project, settings.selection, settings.ignore), job.reading and job.reading.sql
    if job.reading and (project.records or project.ledger.format):
        carried = job.draft.over(job.carried_over or job.project)
        reading = _narrowed(job, job.reading, settings, {record.table for record in carried.generated.values()})
        config = RunConfig(replace(settings, prune=False), reading.sql, Templates(settings.templates), reading.inputs)
        plan = make_plan(carried, reading, config).moved_to(project)
        plan.findings = [each for each in plan.findings if each.code not in _OF_A_WHOLE_RUN]
    check_plan(plan, job.project, syntax or (dialect_named(settings.dialect).sql if settings.dialect else None))
    return plan


# A run that is narrowed to a few tables would say these of all the others.
_OF_A_WHOLE_RUN = ("outside-selection", "rule-unused", "include-unused", "view-handwritten")


def _narrowed(job: RenameJob, reading: Reading, settings: Settings, with_views: set[object]) -> Reading:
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
