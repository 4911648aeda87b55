"""Gives each table the metrics that belong to it, and the parts that other tables' metrics need of it."""

from collections.abc import Iterator, Sequence

from lookgen.artifacts.expressions import UntranslatableError
from lookgen.artifacts.semantic.dimensions import add_dimensions
from lookgen.artifacts.semantic.layer import Json, SemanticLayer, SemanticModel, get, own_rule
from lookgen.artifacts.semantic.translation import MetricTranslator
from lookgen.catalog import MetricSource, Table
from lookgen.findings import Finding
from lookgen.settings.rules import metric_options
from lookgen.warehouse.syntax import SqlSyntax


def add_semantics(layer: SemanticLayer, tables: Sequence[Table], sql: SqlSyntax) -> Iterator[Finding]:
    by_id = {table.id: table for table in tables if table.columns}
    for model in layer.models:
        model.table = by_id.get(model.model_id)
        if model.table:
            yield from add_dimensions(model, model.table, sql)
    for name, metric in sorted(layer.metrics.items()):
        within = layer.all_within(metric)
        models = list(dict.fromkeys(found[0] for found in map(layer.measure_of, within) if found))
        if models and not any(model.table for model in models):
            continue  # it is about tables outside this run
        try:
            _add_metric(metric, models, MetricTranslator(layer, sql), tuple(_source(each, layer) for each in within))
        except UntranslatableError as reason:
            if table := next((model.table for model in models if model.table), None):
                table.skipped_metrics[name] = str(reason)
            else:
                yield Finding("metric-skipped", f"metric {name} is skipped, because {reason}")


def _add_metric(
    metric: Json, models: list[SemanticModel], translator: MetricTranslator, sources: tuple[MetricSource, ...]
) -> None:
    for model, part, is_joined in translator.translate(metric, models):
        if model.table:
            (model.table.joined_metrics if is_joined else model.table.metrics).append(part._replace(sources=sources))
    for table in filter(None, (model.table for model in models)):
        table.defines_metrics = True


def _source(metric: Json, layer: SemanticLayer) -> MetricSource:
    """Reads the `meta.lookgen` of a metric and of its measure."""
    model, measure = layer.measure_of(metric) or (None, {})
    inherited = own_rule(model.about) if model else None
    rules = {f"measure {measure.get('name')}": own_rule(measure), f"metric {metric['name']}": own_rule(metric)}
    given = {where: rule for where, rule in rules.items() if rule and rule != inherited}
    options = tuple(metric_options(rule, f"{where}: meta.lookgen") for where, rule in given.items())
    tags = frozenset(str(tag).lower() for tag in metric.get("tags") or get(metric, "config", "tags") or ())
    return MetricSource(metric["name"], tags, options)
