"""Reads metriql's annotations in dbt `meta`, as metrics, columns and rules."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from lookgen.artifacts.expressions import UntranslatableError, counting, kind_of, over_columns, rule_name
from lookgen.artifacts.model import one_or_many
from lookgen.catalog import Column, Expression, Kind, Metric, Table, TableName, Type
from lookgen.findings import Finding
from lookgen.warehouse.syntax import SqlSyntax

Json = dict[str, Any]

_AGGREGATES = {"sum": "sum", "average": "avg", "minimum": "min", "maximum": "max"}
_AGGREGATES |= dict.fromkeys(("count_unique", "approximate_unique"), "count_distinct")
_KINDS = dict.fromkeys(("integer", "long", "decimal", "double"), Kind.NUMBER)
_KINDS |= {kind.value: kind for kind in (Kind.BOOLEAN, Kind.DATE, Kind.TIMESTAMP)}
_COMPARISONS = {
    "equals": "=",
    "not_equals": "<>",
    "less_than": "<",
    "greater_than": ">",
    "less_than_or_equal": "<=",
    "greater_than_or_equal": ">=",
    "in": "IN",
    "not_in": "NOT IN",
}
_LOOKER_FILTERS = {"=": "", "IN": "", "<>": "-", "NOT IN": "-"}


def read_metriql(meta: Json, column_meta: Mapping[str, Json]) -> Json:
    """Gathers the annotations of a model and of its columns into one map, which is empty if there are none."""
    given = meta.get("metriql", meta.get("rakam"))
    if given is None:
        return {}
    about = _map(given)
    sections = ("measures", "dimensions", "mappings", "relations", "aggregates")
    gathered: Json = {key: _map(about.get(key)) for key in sections}
    gathered["always_filters"] = one_or_many(about.get("always_filters") or about.get("alwaysFilters") or None)
    for column, entries in column_meta.items():
        for kind in ("dimension", "measure"):
            if (own := entries.get(f"metriql.{kind}", entries.get(f"rakam.{kind}"))) is not None:
                own = _map(own)
                gathered[f"{kind}s"][own.get("name") or column] = {"column": column, **own}
    return gathered


def add_metriql(
    table: Table, about: Json, find: Callable[[str], TableName | None], sql: SqlSyntax
) -> Iterator[Finding]:
    reader = _Reader(table, about, find, sql)
    steps = (reader.dimension, reader.measure, reader.relation, reader.aggregate)
    for step, kind in zip(steps, ("dimension", "measure", "relation", "aggregate"), strict=True):
        for name, entries in about[f"{kind}s"].items():
            try:
                step(str(name), _map(entries))
            except UntranslatableError as reason:
                message = f"the metriql {kind} {name} is skipped, because {reason}"
                yield Finding("metriql-skipped", message, place=str(table.name))


def _map(value: object) -> Json:
    """Reads a map, or a list of maps with one key each."""
    return {key: entry for item in one_or_many(value) if isinstance(item, dict) for key, entry in item.items()}


class _Reader:
    """Turns a model's metriql annotations into rules and metrics. `meta.lookgen` beats them."""

    def __init__(self, table: Table, about: Json, find: Callable[[str], TableName | None], sql: SqlSyntax) -> None:
        self._table, self._about, self._find, self._sql = table, about, find, sql
        self._columns: dict[str, str] = {}  # each dimension's
        table.meta, table.column_meta = dict(table.meta), dict(table.column_meta)

    def dimension(self, name: str, entries: Json) -> None:
        rule: Json = {key: str(entries[key]) for key in ("label", "description") if entries.get(key)}
        rule |= {"hidden": True} if entries.get("hidden") is True else {}
        if "sql" in entries:
            if any(column.name.lower() == name.lower() for column in self._table.columns):
                raise UntranslatableError("a column has its name")
            kind = _KINDS.get(str(entries.get("type")), Kind.STRING)
            value = self._expression(str(entries["sql"]))
            self._table.columns.append(Column(name, Type(kind, text=kind.value), expression=value))
            column, rule = name, rule | {"measures": []}
        elif (column := str(entries.get("column") or name)).lower() != name.lower():
            rule["name"] = rule_name(name)
        self._columns[name] = column
        if rule:
            self._table.column_meta[column] = rule | _map(self._table.column_meta.get(column))
        if entries.get("primary") is True:
            self._table.meta.setdefault("primary_key", [column])

    def measure(self, name: str, entries: Json) -> None:
        aggregation = str(entries.get("aggregation") or "count")
        if "sql" in entries and ("aggregation" not in entries or entries.get("window")):
            raise UntranslatableError("its SQL does its own aggregating")
        source = entries.get("sql") or (f"`{entries['column']}`" if "column" in entries else None)
        value = self._expression(
            str(source or (f"{{dimension.{entries['dimension']}}}" if "dimension" in entries else 1))
        )
        if aggregation == "count":
            value = counting(value) if value != ("1",) else value
        elif aggregation not in _AGGREGATES:
            raise UntranslatableError(f"lookgen has no {aggregation}")
        elif aggregation in ("minimum", "maximum") and kind_of(value, self._table.columns) is not Kind.NUMBER:
            raise UntranslatableError(f"Looker takes the {aggregation} only of a number, and this may not be one")
        own = [self._condition(_map(condition)) for condition in one_or_many(entries.get("filters"))]
        for condition in (*own, *map(self._always, self._about["always_filters"])):
            value = ("CASE WHEN ", *condition, " THEN ", *value, " END")
        metric = Metric(
            name,
            _AGGREGATES.get(aggregation, "sum"),
            value,
            label=str(entries.get("label") or ""),
            description=str(entries.get("description") or ""),
            hidden=entries.get("hidden") is True,
            approximate=aggregation == "approximate_unique",
        )
        self._table.metrics.append(metric)

    def relation(self, name: str, entries: Json) -> None:
        target = self._find(str(entries.get("to") or f"ref('{entries.get('model')}')"))
        if target is None or not (entries.get("source") and entries.get("target")):
            raise UntranslatableError("it does not name a model, a source column and a target column")
        if str(entries.get("relationship")).endswith("many"):
            raise UntranslatableError("it leads to many rows")
        join = {"to": str(target), "columns": entries["source"], "to_columns": entries["target"]}
        self._add_rule("joins", name, join)

    def aggregate(self, name: str, entries: Json) -> None:
        dimensions = [self._field(str(text)) for text in one_or_many(entries.get("dimensions"))]
        # metriql builds it in increments of the event time, which Looker can do only with that as a dimension.
        event_time = self._field(":event_timestamp") if "event_timestamp" in self._about["mappings"] else ""
        if event_time and not any(text.partition(":")[0] == event_time for text in dimensions):
            dimensions.append(f"{event_time}::day")
        dimensions.sort(key=lambda text: text.partition(":")[0] != event_time)
        filters: dict[str, str] = {}
        for field, text in (self._looker_filter(_map(condition)) for condition in one_or_many(entries.get("filters"))):
            # In Looker a comma is "or", except between values that are ruled out.
            if field in filters and not all(each.startswith(("NOT ", "-")) for each in (text, filters[field])):
                raise UntranslatableError(f"it has two filters on {field}")
            filters[field] = f"{filters[field]},{text}" if field in filters else text
        if not entries.get("measures"):
            raise UntranslatableError("it has no measures")
        self._add_rule(
            "aggregates", name, {"measures": entries["measures"], "dimensions": dimensions, "filters": filters}
        )

    def _add_rule(self, key: str, name: str, rule: Json) -> None:
        self._table.meta[key] = {rule_name(name): rule} | _map(self._table.meta.get(key))

    def _field(self, text: str) -> str:
        """Spells a dimension as its column, with any grain. A name that starts with a colon is a mapping."""
        name, colon, grain = text.removeprefix(":").partition(":")
        name = str(self._about["mappings"].get(name, name)) if text.startswith(":") else name
        return self._columns.get(name, name) + colon + grain

    def _expression(self, text: str) -> Expression:
        def dimension(use: re.Match[str]) -> str:
            own = _map(self._about["dimensions"].get(use[1]))
            return f"({own['sql']})" if "sql" in own else f"`{own.get('column') or use[1]}`"

        text = re.sub(r"\{dimension\.(\w+)\}", dimension, text).replace("{TABLE}.", "")
        if re.search(r"\{\w", text):
            raise UntranslatableError("its SQL refers to a measure, a relation or a dimension of a dimension")
        return over_columns(text, self._table.columns, self._sql)

    def _parts(self, condition: Json) -> tuple[str, str, list[Any]]:
        name = self._about["mappings"].get(condition.get("mapping")) or condition.get("dimension")
        operator, value = str(condition.get("operator")), condition.get("value")
        if not name:
            raise UntranslatableError("a filter is on no dimension")
        if operator not in (*_COMPARISONS, "is_set", "is_not_set", "is"):
            raise UntranslatableError(f"lookgen has no filter {operator}")
        if not operator.endswith("_set") and not one_or_many(value):
            raise UntranslatableError(f"its filter on {name} has no value")
        return str(name), _COMPARISONS.get(operator, "=" if operator == "is" else operator), one_or_many(value)

    def _condition(self, condition: Json) -> Expression:
        name, operator, values = self._parts(condition)
        subject = self._expression(f"{{dimension.{name}}}")
        if operator.startswith("is_"):
            return (*subject, " IS NOT NULL" if operator == "is_set" else " IS NULL")
        literals = ", ".join(
            str(each).upper() if isinstance(each, int | float) else self._sql.literal(str(each)) for each in values
        )
        return (*subject, f" {operator} (", *self._expression(literals), ")")

    def _always(self, entry: object) -> Expression:
        """Translates one of the model's always_filters, which is a filter or a list of filters of which any will do."""
        try:
            conditions = [self._condition(_map(each)) for each in one_or_many(entry) or [{}]]
        except UntranslatableError as reason:
            raise UntranslatableError(f"the model's always_filters cannot be applied to it: {reason}") from None
        return tuple(part for condition in conditions for part in (" OR ", *condition))[1:]

    def _looker_filter(self, condition: Json) -> tuple[str, str]:
        name, operator, values = self._parts(condition)
        if operator not in _LOOKER_FILTERS:
            raise UntranslatableError(f"lookgen has no {condition.get('operator')} filter for a roll-up")
        # In a Looker filter, ^ makes the next character stand for itself.
        texts = (
            ("yes" if each else "no") if isinstance(each, bool) else re.sub(r"[,%_^]|^-(?!\d)", r"^\g<0>", str(each))
            for each in values
        )
        sign = "NOT " if _LOOKER_FILTERS[operator] and not isinstance(values[0], str) else _LOOKER_FILTERS[operator]
        return self._field(name), ",".join(sign + text for text in texts)
