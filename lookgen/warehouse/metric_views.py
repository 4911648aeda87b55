"""A metric view has dimensions and measures for columns, and can be queried only by grouping."""

from collections.abc import Collection
from dataclasses import replace

from lookgen.catalog import Kind, Table
from lookgen.plumbing.text import listed

_MEASURE_MARK = " measure"  # some drivers add it to the type


def mark_metric_view(table: Table, why_unknown: str) -> None:
    """Marks a table as a metric view, which gets no view until its measures are known.

    Taken for a table, it would get SQL that cannot run.
    """
    table.is_metric_view = True
    table.unusable = f"it is a metric view whose measures cannot be told from its dimensions: {why_unknown}"
    set_measures(table, [each.name for each in table.columns if each.type.text.lower().endswith(_MEASURE_MARK)])


def read_definition(table: Table, text: str) -> None:
    """Reads a metric view's measures from its YAML, which is trusted only if it accounts for every column."""
    import yaml  # late, since few runs need it

    try:
        body = yaml.load(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        body = None
    dimensions, measures = _names(body, "dimensions") | _names(body, "fields"), _names(body, "measures")
    names = sorted(column.name for column in table.columns)
    if unclear := [name for name in names if (name.lower() in measures) == (name.lower() in dimensions)]:
        mark_metric_view(table, f"its YAML does not plainly name {listed(unclear)}")
    else:
        mark_metric_view(table, "its YAML has no measure")
        set_measures(table, measures)


def _names(body: object, key: str) -> set[str]:
    entries = body.get(key) if isinstance(body, dict) else None
    names = (each.get("name") for each in entries if isinstance(each, dict)) if isinstance(entries, list) else ()
    return {name.strip("`").lower() for name in names if isinstance(name, str)}


def set_measures(table: Table, names: Collection[str]) -> None:
    if not names:
        return
    table.unusable, measures = "", {name.lower() for name in names}
    for column in table.columns:
        kind = column.type.kind
        if column.name.lower() in measures:
            column.measure_kind = kind
        # A measure has no timeframes and no members, and nothing can be joined to unnest an array.
        if kind is Kind.ARRAY or (column.measure_kind and (kind.is_time or kind.is_nested)):
            column.type = replace(column.type, kind=Kind.OTHER, fields=(), element=None)
