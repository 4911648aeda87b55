"""Keeps the rows that are marked as deleted out of a view.

The view's table leaves them out, so that no measure, join or explore can count one, whoever wrote it.
"""

from lookgen.catalog import Column, Kind, Table
from lookgen.errors import MissingColumnError
from lookgen.generation.views.job import TableJob
from lookgen.lookml.escape import unwritable_part
from lookgen.plumbing.text import listed, shown
from lookgen.warehouse.syntax import SqlSyntax

_LOADERS_MARKS = frozenset(
    {
        "_fivetran_deleted",
        "_sdc_deleted_at",  # Stitch, Singer and Meltano
        "_ab_cdc_deleted_at",  # Airbyte, where it may be text
        "__hevo__marked_deleted",
        "_metadata_deleted",  # Datastream, through Dataflow
        "__deleted",  # Debezium, where it is text
        "_peerdb_is_deleted",
        "_snowflake_deleted",  # Openflow
        "__artie_delete",
        "_sling_deleted_at",
    }
)


def deletion_marks(job: TableJob) -> list[Column]:
    """Finds the columns that mark a row as deleted: the one that a rule names, or else those that loaders add."""
    table = job.table
    if table.is_metric_view:
        return []
    if job.options.deleted is None:
        marks = () if table.is_modelled else _of_loaders(table)
        return [each for each in marks if each.readable and not each.type.kind.is_nested]
    name, origin = job.options.deleted
    if name is False:
        return []
    alike = [each for each in table.columns if each.name.lower() == name.lower() and not unwritable_part(each.name)]
    if not alike and origin.is_exact:
        raise MissingColumnError(
            f"{origin.where}: deleted names {shown(name)}, but {shown(table.name)} has no such column. "
            f"It has: {listed([each.name for each in table.columns], 20)}."
        )
    return [each for each in alike if each.name == name] or alike[:1] or _of_loaders(table)


def keeps_deleted_rows_unasked(job: TableJob) -> bool:
    """Whether the view has deleted rows only because its metrics must give the numbers that they give in dbt."""
    return job.table.is_modelled and job.options.deleted is None and bool(_of_loaders(job.table))


def _of_loaders(table: Table) -> list[Column]:
    underscored = {each.name.lower(): each for each in table.columns if each.name.startswith("_")}
    marks = [underscored[name] for name in sorted(underscored.keys() & _LOADERS_MARKS)]
    if marks or "_fivetran_synced" not in underscored:
        return marks
    # For Salesforce, Fivetran sets the source's own flag. Anywhere else, a column of that name may be plain data.
    named = {each.name.lower(): each for each in table.columns}
    flag = named.get("is_deleted")
    return [flag] if flag and flag.type.kind is Kind.BOOLEAN and "system_modstamp" in named else []


def is_live(mark: Column, sql: SqlSyntax) -> str:
    """Gives SQL that is true of a row without the mark, which is a flag or the time of the deletion."""
    value = sql.quote(mark.name)
    if mark.type.kind is Kind.BOOLEAN:
        return f"NOT COALESCE({mark.type.select.format(value)}, FALSE)"
    if not (mark.type.kind.is_time or mark.name.lower().endswith("_at")):
        return sql.is_unmarked(value, mark.type)
    return f"COALESCE({value}, '') = ''" if mark.type.kind is Kind.STRING else f"{value} IS NULL"
