"""Turns a table's metrics into measures."""

from collections.abc import Iterator, Sequence

from lookgen.catalog import ColumnRef, Metric, MetricRef
from lookgen.findings import Finding
from lookgen.lookml.columns import Columns
from lookgen.lookml.context import MetricMeasure
from lookgen.lookml.escape import prose
from lookgen.lookml.field_names import Claims
from lookgen.lookml.spelling import lookml_name
from lookgen.sql import SqlSyntax
from lookgen.text import listed

_TYPES = {"": "number", "avg": "average"}


def metric_measures(
    metrics: Sequence[Metric], columns: Columns, claims: Claims, sql: SqlSyntax, place: str
) -> Iterator[tuple[MetricMeasure, tuple[str, ...]] | Finding]:
    """Each measure comes with the grants of the columns that it reads. A metric's hidden parts precede it."""
    included = {each.column.name: each for each in columns.included}
    parts: list[Metric] = []
    for metric in metrics:
        parts.append(metric)
        if metric.hidden:
            continue
        used = sorted({piece.name for part in parts for piece in part.sql if isinstance(piece, ColumnRef)})
        if left_out := [name for name in used if name not in included]:
            message = f"metric {metric.name} is skipped, because it reads {listed(left_out)}, which is left out"
            yield Finding("metric-skipped", message, place=place)
        else:
            grants = {grant for name in used for grant in included[name].says.get("required_access_grants", ())}
            yield from ((_measure(part, claims, sql), tuple(sorted(grants))) for part in reversed(parts))
        parts = []


def _measure(metric: Metric, claims: Claims, sql: SqlSyntax) -> MetricMeasure:
    def name_of(name: str) -> str:
        return claims.claim(lookml_name(name, "metric"), key=f"metric {name}")

    def written(piece: str | ColumnRef | MetricRef) -> str:
        if isinstance(piece, ColumnRef):
            return f"${{TABLE}}.{sql.quote(piece.name)}"
        return f"${{{name_of(piece.name)}}}" if isinstance(piece, MetricRef) else piece

    return MetricMeasure(
        name=name_of(metric.name),
        type=_TYPES.get(metric.aggregate, metric.aggregate),
        sql="".join(map(written, metric.sql)).strip(),
        label=prose(metric.label),
        description=prose(metric.description),
        hidden=metric.hidden,
    )
