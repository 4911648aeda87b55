"""Works out the plan, from the project as it is and the tables as they were read."""

from msgspec.structs import replace

from lookgen.analysis.silence import unknown_codes
from lookgen.catalog import TableName
from lookgen.errors import NeedsPersonError, SettingsError
from lookgen.findings import Finding, Severity
from lookgen.generation.config import RunConfig
from lookgen.generation.tables import Handwritten, TableRenderer
from lookgen.generation.views.file import RenderedView
from lookgen.lookml.spelling import folder_name
from lookgen.planning import guard
from lookgen.planning.explores import plan_explores
from lookgen.planning.matching import check_inputs, paths_by_table, refuse_mixed_up_files
from lookgen.planning.plan import Plan, header_displaced
from lookgen.planning.readers_grants import with_readers_guarded
from lookgen.planning.remembering import remember
from lookgen.planning.renames import moved_schemas, of_a_table, renamed_columns, renamed_tables
from lookgen.planning.shards import settle_shards
from lookgen.planning.standing import with_standing_marked
from lookgen.plumbing.text import counted, shown
from lookgen.project.files import Project, file_names, record_of
from lookgen.project.handwritten import views_over
from lookgen.project.refinements import refinements_in
from lookgen.settings.model import Settings
from lookgen.stored.record import ViewRecord
from lookgen.warehouse.reading import Reading

Records = dict[TableName, ViewRecord]


def make_plan(project: Project, reading: Reading, config: RunConfig) -> Plan:
    reading, of_shards = settle_shards(reading, project, config.settings)
    refuse_mixed_up_files(project, reading)
    paths = paths_by_table(project, reading)
    before = {identity: project.generated[path] for identity, path in paths.items()}
    plan = Plan(project, reading.selection, config.settings.ignore, reading=reading)
    _notice_moved_schemas(plan, reading, config.settings)
    staying = _survivors(plan, before, reading, config)
    texts = {identity: project.files.packed[path] for identity, path in paths.items()}
    newcomers = [table for table in reading.tables if reading.sql.identity(table.name) not in before]
    theirs = {name: view.node for name, view in views_over(newcomers, project.resolved).items()}
    handwritten = Handwritten(project.handwritten_views, theirs, refinements_in(project, reading.sql))
    config = replace(config, ledger=project.ledger)
    rendering = TableRenderer(config, staying, texts, handwritten).render(reading.tables)
    rendering.views = with_readers_guarded(rendering.views, handwritten.refinements, reading.sql)
    _refuse_moved_base(project, rendering.displaced)
    plan.findings, plan.idle_rules = [*plan.findings, *of_shards, *rendering.findings], rendering.idle_rules

    after = {identity: record for identity, record in staying.items() if identity not in rendering.excluded}
    new_paths = {identity: paths[identity] for identity in after}
    written: dict[str, RenderedView] = {}
    for identity, view in rendering.views.items():
        old, record = before.get(identity), view.record
        path = f"{project.base}/{folder_name(record.table.schema)}/{file_names(record)[0]}"
        path = paths[identity] if old and old.view == record.view else path
        if plan.write(path, view):
            after[identity], new_paths[identity], written[path] = record, path, view
            plan.dropped_columns += view.dropped
            if old and view.dropped:
                plan.suspicions += renamed_columns(old, record, {column for _, column in view.dropped})
    plan.deletes = list(set(paths.values()) - set(new_paths.values()))
    plan.views = len(after)
    for gone, arrived in renamed_tables(before, after, plan.dropped_columns, project.ledger, reading.tables):
        plan.renamed[arrived.table] = gone.table
        plan.suspicions.append(of_a_table(gone.table, arrived.table, (each.view for each in gone.all_views)))
    records = {new_paths[identity]: record for identity, record in after.items()}
    plan_explores(plan, records, written, rendering.kept, config)
    plan.deletes.sort()
    plan.findings += reading.findings + unknown_codes(plan.ignore)
    if frozen := next(map(header_displaced, sorted(project.frozen.intersection(plan.deletes))), None):
        raise NeedsPersonError(f"{frozen}, and cannot be deleted.\n{frozen.fix}")
    remember(plan, reading, rendering, before, has_templates=bool(config.settings.templates))
    plan.exposures += guard.unchosen_schemas(project, config.settings, after.values())
    plan.findings = [finding for finding in with_standing_marked(plan) if finding.code not in plan.ignore]
    return plan


def _notice_moved_schemas(plan: Plan, reading: Reading, settings: Settings) -> None:
    """Notes each schema that seems to have moved, or stops the run if its views would all be deleted.

    A dbt or Dataform model is known by its id wherever it is built, so this is only for other tables.
    """
    project = plan.project
    with_views = {record.table for record in project.generated.values() if not record.id}
    known = {*with_views, *(name for name, shape in project.ledger.shapes.items() if not shape.is_gone)}
    for schema, suspicion in moved_schemas(known, {table.name for table in reading.every_table}) if known else ():
        is_emptied, has_views = reading.has_read(*schema[:2]), any(name[:2] == schema[:2] for name in with_views)
        if is_emptied and has_views and not settings.allow_mass_deletion:
            raise NeedsPersonError(
                f"{suspicion.finding.message}.\n{suspicion.finding.fix}\n"
                "If its tables are really gone, run again with --allow-mass-deletion."
            )
        if is_emptied or (schema[:2] not in reading.schemas and schema.catalog in dict(reading.schemas)):
            plan.suspicions.append(suspicion)


def _survivors(plan: Plan, before: Records, reading: Reading, config: RunConfig) -> Records:
    """Gives the views whose tables still exist, or that lie outside the run. Refuses a read that looks wrong."""
    settings, identity = config.settings, reading.sql.identity
    present = {identity(table.name) for table in reading.tables}
    selected = {key for key, view in before.items() if key in present or reading.selection.reaches(view.table, view.id)}
    guard.check_selection(reading, before.keys(), has_views=bool(selected))
    if not settings.allow_fewer_inputs:
        check_inputs([before[key] for key in sorted(selected)], reading.inputs)
    read = {key for key, view in before.items() if not reading.selection.is_unread(*view.table[:2])}
    in_reach = read | selected if settings.prune else selected
    staying = {key: view for key, view in before.items() if key in present or key not in in_reach}
    accounted_for = present | {key for key in selected if reading.selection.withholds(before[key].table)}
    # A model that the manifest still has is not missing: `prune` was given to take its view away.
    models = reading.selection.models.known if reading.selection.models else ()
    accounted_for |= {key for key in in_reach - selected if before[key].id in models}
    if not settings.allow_mass_deletion:
        standing = present | {identity(view.table) for view in staying.values()}
        guard.check_deletions(reading, sorted(in_reach - accounted_for), len(in_reach), standing)
    plan.dropped_columns += ((before[key].view, "") for key in sorted(selected - accounted_for))
    plan.findings += guard.unmatched_includes(reading, before.keys())
    if outside := len(read - in_reach):
        message = f"left alone, outside this run's selection: {counted(outside, 'generated view')}"
        plan.findings.append(Finding("outside-selection", message, "--prune deletes them.", severity=Severity.NOTE))
    return staying


def _refuse_moved_base(project: Project, displaced: dict[TableName, str]) -> None:
    for table, path in displaced.items():
        if (record := record_of(path, project.files[path])) and record.table == table:
            raise SettingsError(
                f'{path} is the generated view of {shown(record.table)}, but base is "{project.base}".\n'
                "Set base to the folder that holds it, or move the generated views with git mv."
            )
