"""Handles what differs for a metric view: it cannot be counted, summed or joined, and it brings its own measures."""

from dataclasses import replace

from lookgen.catalog import Kind
from lookgen.generation.context import FieldContext, MetricMeasure
from lookgen.generation.views.leaves import Leaf
from lookgen.settings.options import TableOptions
from lookgen.warehouse.syntax import SqlSyntax

_TYPES = {Kind.NUMBER: "number", Kind.BOOLEAN: "yesno", Kind.DATE: "date", Kind.TIMESTAMP: "date_time"}


def options_for_metric_view(options: TableOptions) -> TableOptions:
    """Drops the options that a metric view cannot have. With no key, no other explore joins it either."""
    omit = (*(options.omit or ()), "count")
    return replace(options, omit=omit, joins=None, aggregates=None, primary_key=None, history=None)


def own_measure(leaf: Leaf, field: FieldContext, sql: SqlSyntax) -> MetricMeasure:
    return MetricMeasure(
        name=field.name,
        type=_TYPES.get(leaf.column.measure_kind or Kind.OTHER, "string"),
        sql=leaf.column.type.select.format(sql.measure(leaf.sql)),
        label=field.label,
        description=field.description,
        hidden=field.hidden,
        approximate=False,
    )
