"""Gives each table the metrics that belong to it, and the parts that other tables' metrics need of it."""

from collections.abc import Iterator, Sequence

from lookgen.artifacts.expressions import UntranslatableError
from lookgen.artifacts.semantic.dimensions import add_dimensions
from lookgen.artifacts.semantic.layer import Json, SemanticLayer, get, own_rule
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
    for _, metric in sorted(layer.metrics.items()):
        yield from _add_metric(metric, layer, sql)


def _add_metric(metric: Json, layer: SemanticLayer, sql: SqlSyntax) -> Iterator[Finding]:
    """Translates a metric, even one whose table is outside the run, since it may filter on a table that is inside."""
    name, within = metric["name"], layer.all_within(metric)
    models = list(dict.fromkeys(found[0] for found in map(layer.measure_of, within) if found))
    tables = [model.table for model in models if model.table]
    try:
        translated = MetricTranslator(layer, sql).translate(metric, models)
    except UntranslatableError as reason:
        if tables:
            tables[0].skipped_metrics[name] = str(reason)
        elif not models:
            yield Finding("metric-skipped", f"metric {name} is skipped, because {reason}")
        return
    is_in_the_run = any(each.model.table for each in translated)
    sources = tuple(_source(each, layer) for each in within) if is_in_the_run else ()
    for model, part, is_joined in translated:
        if model.table:
            (model.table.joined_metrics if is_joined else model.table.metrics).append(part._replace(sources=sources))
    for table in tables:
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
