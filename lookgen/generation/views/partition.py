"""Writes the filter of a table whose every query must be limited to some of its partitions."""

from lookgen.catalog import Kind, Partition, Table
from lookgen.errors import UnusableTableError
from lookgen.generation.views.builder import ViewBuilder
from lookgen.generation.views.rule_parameters import grants_of
from lookgen.settings.options import TableOptions
from lookgen.stored.record import PartitionRecord

DEFAULT_PERIOD = "30 days"


def partition_to_filter(table: Table, options: TableOptions) -> str:
    known = _known_partition(table, options)
    return options.partition_column[0] if options.partition_column else known.column if known else ""


def _known_partition(table: Table, options: TableOptions) -> Partition | None:
    """Gives the warehouse's own partitioning, if the warehouse or a rule asks for a filter on it."""
    known = table.partition
    return known if known and (known.required or options.partition_period) else None


def add_partition(builder: ViewBuilder) -> PartitionRecord | None:
    job, by_rule = builder.job, None
    if job.options.explore is False:
        return None
    known = _known_partition(job.table, job.options)
    period, origin = job.options.partition_period or ("", None)
    if asked := job.options.partition_column:
        by_rule = builder.columns.named_by(asked[1], "partition_column", asked[:1])
    if not (by_rule or known):
        if origin and origin.is_exact:
            job.warn("rule-unused", "partition_period has no partition column to go on", "Add partition_column.")
        return None
    leaf = by_rule[0] if by_rule else builder.columns.find(known.column if known else "")
    if leaf is None or not leaf.claim.name:
        raise UnusableTableError(
            "every query must filter on its partition column, which is left out or unknown",
            "Hide that column rather than exclude it, or name it with the rule partition_column.",
        )
    if not leaf.claim.timeframes:
        return PartitionRecord(leaf.column.name, period or ("NOT NULL" if leaf.claim.kind is Kind.NUMBER else "-NULL"))
    name = builder.claim_dimension("partition_filter")
    field = next(field for field in builder.view.fields if field.name == leaf.claim.name)
    builder.add(builder.view.dimensions, "dimensions/partition", grants_of([leaf.options]), name, field)
    return PartitionRecord(leaf.column.name, period or DEFAULT_PERIOD, name)
