"""Brings a plan's ledger up to date."""

from collections.abc import Mapping

from lookgen.analysis.drift.today import Today, bind_to_today
from lookgen.analysis.lineage.near import is_self_contained
from lookgen.catalog import TableName
from lookgen.generation.tables import Rendering
from lookgen.ledger import Ledger
from lookgen.project.plan import Plan
from lookgen.project.withheld import Withholding, is_news
from lookgen.record import ViewRecord
from lookgen.warehouse.reading import Reading


def remember(plan: Plan, reading: Reading, rendering: Rendering, before: Mapping[TableName, ViewRecord]) -> None:
    """What nothing rests on yet is no reason for a commit, and goes along with the next."""
    old, withholding = plan.project.ledger, Withholding(plan.project, reading, rendering, before)
    entries, today = withholding.entries(), _today(plan, reading, rendering, before)
    is_needed = entries or today.shapes or old.format or withholding.has_idle_rules
    if is_needed and (plan.paths or today.is_news or is_news(old.entries, entries)):
        plan.set_ledger(Ledger(entries, today.shapes))


def _today(plan: Plan, reading: Reading, rendering: Rendering, before: Mapping[TableName, ViewRecord]) -> Today:
    project, identity = plan.project, reading.sql.identity
    shaped = {view.record.table: view.record for view in rendering.views.values() if not view.follows_its_record}
    if not (project.others or shaped):
        return Today({}, is_news=False)
    after, tables = plan.resolved_after(project), [*reading.tables, *reading.unselected]
    widths = {table.name: len(table.columns) for table in tables}

    def is_written(path: str) -> bool:
        """SQL that stays within a table whose columns are all in its record needs nothing from the ledger."""
        if (record := after.sources.records.get(path)) is None:
            return path not in after.sources.dashboards
        if not isinstance(record, ViewRecord) or record.table not in shaped:
            return False
        return record.column_count != widths.get(record.table) or not is_self_contained(path, after)

    present = {identity(table.name) for table in tables}
    known = {*project.ledger.shapes, *(record.table for record in before.values())}
    gone = {name for name in known if identity(name) not in present and reading.has_read(*name[:2])}
    gone |= {
        after_it.table
        for view, column in plan.dropped_columns
        if not column and (after_it := project.resolved.sources.generated_views.get(view)) and not after_it.array
    }
    paths = list(filter(is_written, [*after.paths, *after.imported_paths]))
    return bind_to_today(after, paths, [each for each in tables if each.columns], gone, reading.sql)
