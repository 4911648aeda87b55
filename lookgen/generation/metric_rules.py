"""Works out the LookML parameters of a metric, from its `meta`, the rules and the columns that it reads."""

from collections.abc import Callable, Iterator, Sequence

from lookgen.catalog import PREVIOUS_PERIOD, ROW_VALUE, Metric, MetricRef, MetricSource, Reference
from lookgen.catalog.selection import glob_matches
from lookgen.lookml.editing import Parameters, Quoted, Value
from lookgen.lookml.escape import without_openers
from lookgen.settings.options import NO_COLUMN_OPTIONS, ColumnOptions, MetricRule, TableOptions, merged

FORMATS = ("value_format", "value_format_name")
_TYPES = {"": "number", "avg": "average"}
_IN_THE_OPERANDS_UNIT = ("", "sum", "avg", "min", "max", "median", "percentile", ROW_VALUE, PREVIOUS_PERIOD)


def looker_type(metric: Metric) -> str:
    return _TYPES.get(metric.aggregate, metric.aggregate)


def each_with_its_parts(metrics: Sequence[Metric]) -> Iterator[Sequence[Metric]]:
    """Yields the parts of each metric, followed by the metric."""
    start = 0
    for end, metric in enumerate(metrics, 1):
        if not metric.is_part:
            yield metrics[start:end]
            start = end


def sources_of(metric: Metric) -> Sequence[MetricSource]:
    return metric.sources or (MetricSource(metric.name, frozenset(), ()),)


def picks(rule: MetricRule, source: MetricSource) -> bool:
    tag = rule.key[4:].strip().lower() if rule.key.lower().startswith("tag:") else None
    return glob_matches(rule.key, source.name) if tag is None else tag in source.tags


def options_of(metric: Metric, table: TableOptions) -> list[ColumnOptions]:
    """Gives the options of the metric, and then those of each metric that goes into it. A rule beats `meta`."""
    rules = table.metrics or ()
    return [
        merged((*source.options, *(rule.options for rule in rules if picks(rule, source))), NO_COLUMN_OPTIONS)
        for source in sources_of(metric)
    ]


def wording_of(metric: Metric) -> dict[str, Value]:
    texts = {"label": metric.label, "description": metric.description}
    return {key: Quoted(without_openers(text)) for key, text in texts.items() if text}


def presented(metric: Metric, own: ColumnOptions, defaults: Parameters) -> dict[str, Value]:
    """Lays what the rules say of a metric over the defaults. Its parts and pieces stay hidden and plain."""
    if metric.is_part:
        return dict(metric.parameters)
    given = {**metric.parameters, **({} if metric.is_piece else own.parameters)}
    has_format = not given.keys().isdisjoint(FORMATS)
    return {key: value for key, value in defaults.items() if not (has_format and key in FORMATS)} | given


def inherited_format(parts: Sequence[Metric], format_of: Callable[[Reference], Parameters], grammar: str) -> Parameters:
    """Gives the format that all the amounts in a metric have, if it is still in their unit, as a sum is."""
    from lookgen.warehouse.row_expressions import names_in_its_unit

    by_name = {part.name: part for part in parts}

    def of(metric: Metric) -> Parameters:
        names = {piece: f"r{place}" for place, piece in enumerate(metric.sql) if not isinstance(piece, str)}
        sql = "".join(piece if isinstance(piece, str) else names[piece] for piece in metric.sql)
        terms = names_in_its_unit(sql, grammar) if metric.aggregate in _IN_THE_OPERANDS_UNIT else set()
        used = (piece for piece, name in names.items() if name in terms)
        formats = [of(by_name[each.name]) if isinstance(each, MetricRef) else format_of(each) for each in used]
        return formats[0] if formats and all(each == formats[0] for each in formats) else {}

    return of(parts[-1])
