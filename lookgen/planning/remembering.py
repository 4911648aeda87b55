"""Brings a plan's ledger up to date."""

from collections.abc import Iterator, Mapping
from itertools import compress

from lookgen.analysis.drift.today import Seen, Today, bind_to_today
from lookgen.analysis.lineage.near import is_self_contained
from lookgen.analysis.resolve.project import ResolvedProject
from lookgen.catalog import Table, TableName
from lookgen.generation.tables import Rendering
from lookgen.planning.plan import Plan
from lookgen.planning.withheld import Withholding, is_news
from lookgen.plumbing.forking import on_all_cores
from lookgen.settings.model import ADOPTED_FILE
from lookgen.stored.ledger import Ledger
from lookgen.stored.record import ExploreRecord, ViewRecord, is_beyond_the_first_release
from lookgen.warehouse.reading import Reading


def remember(
    plan: Plan, reading: Reading, rendering: Rendering, before: Mapping[TableName, ViewRecord], *, has_templates: bool
) -> None:
    """Gives the plan a new ledger. What nothing rests on yet is no reason for a commit, and waits for the next."""
    old, withholding = plan.project.ledger, Withholding(plan.project, reading, rendering, before)
    entries, today = withholding.entries(), _today(plan, reading, rendering, before, has_templates)
    project = plan.project
    # An earlier release would pass over what adopt decided, or a ledger, and publish what they keep out.
    lacks_seal = not project.has_seal and bool(old.format or (project.root / ADOPTED_FILE).exists())
    if not (plan.paths or today.is_news or is_news(old.entries, entries) or lacks_seal):
        return
    is_needed = entries or today.shapes or old.format or withholding.has_idle_rules or lacks_seal
    if is_needed or any(is_beyond_the_first_release(view.record) for view in rendering.views.values()):
        plan.set_ledger(Ledger(entries, today.shapes))


def _today(
    plan: Plan, reading: Reading, rendering: Rendering, before: Mapping[TableName, ViewRecord], has_templates: bool
) -> Today:
    project = plan.project
    shaped = {view.record.table for view in rendering.views.values() if not view.follows_its_record}
    if not (project.others or shaped or has_templates or project.ledger.shapes):
        return Today({}, is_news=False)
    after = plan.resolved_after(project)
    seen = _seen(plan, reading, {*project.ledger.shapes, *(record.table for record in before.values())})
    widths = {table.name: len(table.columns) for table in seen.tables if table.name in shaped}
    paths = [*after.paths, *after.imported_paths]
    answers = on_all_cores(lambda path: _has_written_sql(path, after, widths), paths, is_light=True)
    paths = list(compress(paths, answers))
    if has_templates:  # lookgen's own explores name only fields, but a template's may name any column
        paths += (path for path, record in after.sources.records.items() if isinstance(record, ExploreRecord))
    return bind_to_today(after, paths, seen, reading.sql)


def _seen(plan: Plan, reading: Reading, known: set[TableName]) -> Seen:
    readings, identity = [reading, *filter(None, [reading.elsewhere])], reading.sql.identity
    tables = [table for each in readings for table in (*each.tables, *each.unselected)]
    tables += [
        Table(table.name._replace(table=name)) for table in tables if table.shards for name in table.shards.names
    ]
    present = {identity(table.name) for table in tables}
    gone = {name for name in known if identity(name) not in present}
    gone = {name for name in gone if any(each.has_read(*name[:2]) for each in readings)}
    # Artifacts list only the tables that their project knows.
    listings = (each.whole or each for each in readings if not each.selection.models)
    schemas = [schema for each in listings for schema in each.schemas if each.has_read(*schema)]
    return Seen(tables, gone.union(_tables_dropped(plan)), schemas)


def _tables_dropped(plan: Plan) -> Iterator[TableName]:
    """Yields the tables whose views the plan deletes because they have left the warehouse or the artifacts."""
    views = plan.project.resolved.sources.generated_views if plan.dropped_columns else {}
    records = (views.get(view) for view, column in plan.dropped_columns if not column)
    return (record.table for record in records if record and not record.array)


def _has_written_sql(path: str, project: ResolvedProject, widths: Mapping[TableName, int]) -> bool:
    """Whether a file's SQL may need more than the records tell.

    `widths` counts the columns of each table whose view a rule or a template has shaped.
    """
    record = project.sources.records.get(path)
    if record is None:
        return path not in project.sources.dashboards
    if not isinstance(record, ViewRecord) or record.table not in widths:
        return False
    is_all_recorded = record.column_count == widths[record.table] and record.table not in project.ledger.shapes
    return not (is_all_recorded and is_self_contained(path, project))
