"""Turns a table's metrics into measures."""

from lookgen.catalog import ColumnRef, Metric, MetricRef
from lookgen.lookml.context import MetricMeasure
from lookgen.lookml.escape import prose
from lookgen.lookml.rule_parameters import grants_of
from lookgen.lookml.spelling import lookml_name
from lookgen.lookml.view_body import ViewBody
from lookgen.text import listed

_TYPES = {"": "number", "avg": "average"}


def claim_key(metric: str) -> str:
    return f"metric {metric}"


def add_metrics(body: ViewBody) -> None:
    """A metric needs the grants of the columns that it reads. Its parts come just before it."""
    included = {leaf.column.name: leaf for leaf in body.columns.included} if body.job.table.metrics else {}
    parts: list[Metric] = []
    for metric in body.job.table.metrics:
        parts.append(metric)
        if metric.is_part:
            continue
        used = sorted({piece.name for part in parts for piece in part.sql if isinstance(piece, ColumnRef)})
        if left_out := [name for name in used if name not in included]:
            reason = f"it reads {listed(left_out)}, which is left out"
            body.job.warn("metric-skipped", f"metric {metric.name} is skipped, because {reason}")
        else:
            grants = grants_of(included[name].says for name in used)
            for part in reversed(parts):
                body.add(body.view.measures, "measures/metric", grants, metric=_measure(part, body))
            _mention_fallback(metric, body)
        parts = []


def _mention_fallback(metric: Metric, body: ViewBody) -> None:
    """Once, when it first gets its name: the field that has the metric's own name gives another number."""
    key, wanted = claim_key(metric.name), lookml_name(metric.name, "metric")
    if body.own.given[key] != wanted and not (body.previous and key in body.previous.fallbacks):
        body.job.warn("name-taken", f"metric {metric.name} is {body.own.given[key]}, since {wanted} is another field")


def _measure(metric: Metric, body: ViewBody) -> MetricMeasure:
    def name_of(name: str) -> str:
        return body.own.claim(lookml_name(name, "metric"), key=claim_key(name))

    def written(piece: str | ColumnRef | MetricRef) -> str:
        if isinstance(piece, ColumnRef):
            return f"${{TABLE}}.{body.job.style.sql.quote(piece.name)}"
        return f"${{{name_of(piece.name)}}}" if isinstance(piece, MetricRef) else piece

    sql = "".join(map(written, metric.sql)).strip()
    if metric.aggregate == "avg" and (cast := body.job.style.sql.parse_type("decimal").avg_operand):
        sql = cast.format(f"({sql})")
    return MetricMeasure(
        name=name_of(metric.name),
        type=_TYPES.get(metric.aggregate, metric.aggregate),
        sql=sql,
        label=prose(metric.label),
        description=prose(metric.description),
        hidden=metric.hidden or metric.is_part,
        approximate=metric.approximate,
    )
