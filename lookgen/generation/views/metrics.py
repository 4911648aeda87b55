"""Turns a table's metrics into measures."""

from collections.abc import Mapping, Sequence

from lookgen.catalog import ColumnRef, Metric, MetricFilter, MetricRef
from lookgen.generation.context import MetricMeasure
from lookgen.generation.names.fields import metric_key
from lookgen.generation.templates import verbatim
from lookgen.generation.views.builder import ViewBuilder
from lookgen.generation.views.leaves import Leaf
from lookgen.generation.views.measures import counts_repeats
from lookgen.generation.views.rule_parameters import grants_of
from lookgen.lookml.editing import Quoted, written
from lookgen.lookml.escape import prose, unwritable_part
from lookgen.lookml.spelling import lookml_name
from lookgen.settings.options import ColumnOptions
from lookgen.text import listed

_TYPES = {"": "number", "avg": "average"}


def add_metrics(builder: ViewBuilder) -> None:
    """A metric needs the grants of the columns that it reads. Its parts come just before it."""
    leaves = {leaf.column.name: leaf for leaf in builder.columns.all} if builder.job.table.metrics else {}
    parts: list[Metric] = []
    for metric in builder.job.table.metrics:
        parts.append(metric)
        if metric.is_part:
            continue
        used = {piece.name for part in parts for piece in part.sql if isinstance(piece, ColumnRef)}
        used.update(metric.uses, (each.column for part in parts for each in part.filters))
        if reason := _obstacle(parts, {name: leaves.get(name) for name in sorted(used)}, builder):
            builder.job.warn("metric-skipped", f"metric {metric.name} is skipped, because {reason}")
        else:
            for part in reversed(parts):
                guards = (ColumnOptions(parameters=part.parameters), *(leaves[name].options for name in used))
                parameters = {**part.parameters, **grants_of(guards)}
                if part.filters:
                    pairs = ((_filtered(each, leaves[each.column]), each.expression) for each in part.filters)
                    parameters["filters"] = tuple(written(name, Quoted(text)) for name, text in pairs)
                builder.add(builder.view.measures, "measures/metric", parameters, _measure(part, builder))
            _mention_fallback(metric, builder)
        parts = []


def _obstacle(parts: Sequence[Metric], used: Mapping[str, Leaf | None], builder: ViewBuilder) -> str:
    metric = parts[-1]
    if builder.job.table.is_metric_view:
        return "a metric view can have only the measures that it defines"
    # A column that another tool gives no dimension may still be measured.
    read = {name: leaf for name, leaf in used.items() if leaf and (leaf.claim.name or _is_only_disabled(leaf))}
    if left_out := [name for name in used if name not in read]:
        return f"it reads {listed(left_out)}, which is left out"
    if builder.is_multiplied and not builder.had(metric) and any(map(counts_repeats, parts)):
        return "the table has an array and no primary key, so the join would multiply it"
    for name, leaf in read.items():
        if leaf.withheld_part:
            return f"it reads {name}, which holds the excluded or masked {leaf.withheld_part}"
        if leaf.mask:
            return f"it reads {name}, and a rule may mask that with its sql"
        if leaf.options.restriction and metric.is_borrowed and not builder.had(metric):
            return f"it reads {name}, and {leaf.options.restriction}"
    for each in (each for part in parts for each in part.filters):
        leaf = read[each.column]
        is_as_meant = leaf.column == builder.job.table.redefined.get(each.column, leaf.column)
        if not is_as_meant or _filtered(each, leaf) not in leaf.claim.dimensions:
            return f"the view lacks the dimension of {each.column} that it filters on"
    return ""


def _is_only_disabled(leaf: Leaf) -> bool:
    return bool(leaf.options.disabled) and leaf.column.readable and not unwritable_part(leaf.column.name)


def _filtered(condition: MetricFilter, leaf: Leaf) -> str:
    return f"{leaf.claim.name}_{condition.timeframe}" if condition.timeframe else leaf.claim.name


def _mention_fallback(metric: Metric, builder: ViewBuilder) -> None:
    """Once, when it first gets its name: the field that has the metric's own name gives another number."""
    key, wanted = metric_key(metric.name), lookml_name(metric.name, "metric")
    if builder.own.given[key] != wanted and not builder.had(metric):
        builder.job.warn(
            "name-taken", f"metric {metric.name} is {builder.own.given[key]}, since {wanted} is another field"
        )


def _measure(metric: Metric, builder: ViewBuilder) -> MetricMeasure:
    def name_of(name: str) -> str:
        return builder.own.claim(lookml_name(name, "metric"), key=metric_key(name))

    def spelled(piece: str | ColumnRef | MetricRef) -> str:
        if isinstance(piece, ColumnRef):
            return f"${{TABLE}}.{builder.job.config.sql.quote(piece.name)}"
        return f"${{{name_of(piece.name)}}}" if isinstance(piece, MetricRef) else piece

    sql = "".join(map(spelled, metric.sql)).strip()
    if metric.aggregate == "avg" and (cast := builder.job.config.sql.parse_type("decimal").avg_operand):
        sql = cast.format(f"({sql})")
    return MetricMeasure(
        name=name_of(metric.name),
        type=_TYPES.get(metric.aggregate, metric.aggregate),
        sql=verbatim(sql),
        label=prose(metric.label),
        description=prose(metric.description),
        hidden=metric.hidden or metric.is_part,
        approximate=metric.approximate,
    )
