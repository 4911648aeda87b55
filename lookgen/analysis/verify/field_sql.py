"""Expands a view's fields to SQL that a warehouse can run."""

import re
from collections.abc import Collection, Mapping

from lookgen.analysis.resolve.objects import View
from lookgen.catalog import Kind
from lookgen.lookml.blocks import Block, field_names
from lookgen.warehouse.tokens import calls_in, names_in

MAX_LENGTH = 1_000_000
MAX_DEPTH = 100

_SUBSTITUTION = re.compile(r"\$\{\s*([\w.]+)(::\w+)?\s*\}")
_AGGREGATES = {
    **dict.fromkeys(("sum", "sum_distinct"), "SUM({})"),
    # Medians and percentiles have no common spelling. Like an average, they need a number.
    **dict.fromkeys(("average", "average_distinct", "median", "median_distinct"), "AVG({})"),
    **dict.fromkeys(("percentile", "percentile_distinct"), "AVG({})"),
    "min": "MIN({})",
    "max": "MAX({})",
    "count_distinct": "COUNT(DISTINCT {})",
}


class NeedsLookerError(Exception):
    """Only Looker can render some SQL. The message says why."""


def plain(sql: str) -> str:
    if "{{" in sql or "{%" in sql:
        raise NeedsLookerError("Liquid")
    if "@{" in sql:
        raise NeedsLookerError("a constant that the manifest does not define")
    return sql


class FieldSql:
    def __init__(
        self, view: View, alias: str, name: str, others: Mapping[str, "FieldSql"], joined: Collection[str]
    ) -> None:
        """Takes a view that a query calls `name`, which is `alias` in SQL.

        `others` are the views in the query, and `joined` the aliases in any explore.
        """
        self._view, self.alias, self._name, self._others, self._joined = view, alias, name, others, joined
        self._expanded: dict[Block, str] = {}
        self._arrays = {each.name for each in (view.record.columns if view.record else ()) if each.kind is Kind.ARRAY}
        self._expanding: list[Block] = []
        self.uses: dict[Block, set[Block]] = {}

    def selected(self, field: Block) -> str:
        """Gives SQL that compiles only if the field's does, and has a value of the type that the field declares."""
        if field.key == "dimension_group" and field.get("type") == "duration":
            return self._both(field, "sql_start", "sql_end")
        if field.get("type") == "location":
            return self._both(field, "sql_latitude", "sql_longitude")
        value = self.value(field)
        if field.name in self._arrays:  # not every warehouse can group by an array
            return f"CASE WHEN {value} IS NULL THEN 1 ELSE 0 END"
        if field.get("type") == "yesno":
            return f"CASE WHEN {value} THEN 1 ELSE 0 END"
        if field.get("type") == "time" and field.get("datatype") not in ("epoch", "yyyymmdd"):
            return f"EXTRACT(YEAR FROM {value})"
        return value

    def is_measure(self, name: str) -> bool:
        return self._view.fields[name].key == "measure"

    def required_grouping(self, field: Block) -> tuple[str, ...] | None:
        """Gives the dimensions that Looker selects along with a measure that has to aggregate by its own SQL."""
        if field.key != "measure" or field.get("type") in ("count", *_AGGREGATES):
            return None
        value = self.value(field)
        if "measure" in value.lower() and "measure" in calls_in(value):  # a metric view's takes no other aggregate
            return None
        inputs = [field]
        for each in inputs:
            inputs += self.uses.get(each, set()).difference(inputs)
        names = dict.fromkeys(name for each in inputs for name in each.items("required_fields"))
        own = (name for name in names if name not in self._view.fields or not self.is_measure(name))
        return tuple(self.substitute(f"${{{name}}}", field) for name in own)

    def value(self, field: Block) -> str:
        if field not in self._expanded:
            if field in self._expanding or len(self._expanding) >= MAX_DEPTH:
                raise NeedsLookerError("references that lead in a circle, or too deep")
            self._expanding.append(field)
            try:
                self._expanded[field] = self._measure(field) if field.key == "measure" else self._dimension(field)
            finally:
                self._expanding.pop()
        return self._expanded[field]

    def _both(self, field: Block, *keys: str) -> str:
        tests = " OR ".join(f"{self._expand(field.get(key) or 'NULL', field)} IS NULL" for key in keys)
        return f"CASE WHEN {tests} THEN 1 ELSE 0 END"

    def _dimension(self, field: Block) -> str:
        if case := field.blocks.get(("case", "")):
            conditions = (self._expand(when.get("sql"), field) for when in case.repeated.get("when", ()))
            return f"CASE {' '.join(f'WHEN {condition} THEN 1' for condition in conditions)} END"
        if field.key in ("filter", "parameter") or field.get("type").startswith(("duration", "location", "distance")):
            raise NeedsLookerError("SQL that Looker writes")
        return self._expand(field.get("sql") or f"${{TABLE}}.{field.name}", field)

    def _measure(self, field: Block) -> str:
        kind = field.get("type")
        # What it is filtered by, and made distinct by, has to compile too.
        names = (item.key for node in field.repeated.get("filters", ()) for item in node.items or ())
        needs = [f"${{{name}}}" for name in names] + [field.get("sql_distinct_key")]
        condition = " AND ".join(f"{self._expand(sql, field)} IS NOT NULL" for sql in needs if sql)
        if condition and kind in ("count", *_AGGREGATES):
            value = self._expand(field.get("sql") or "1", field) if kind != "count" else "1"
            return _AGGREGATES.get(kind, "COUNT({})").format(f"CASE WHEN {condition} THEN {value} END")
        if kind == "count":
            return "COUNT(*)"
        if not field.get("sql") and kind not in _AGGREGATES:
            raise NeedsLookerError("SQL that Looker writes")
        return _AGGREGATES.get(kind, "{}").format(self._expand(field.get("sql") or f"${{TABLE}}.{field.name}", field))

    def _expand(self, sql: str, field: Block) -> str:
        # The line break keeps a closing comment from swallowing what follows.
        return f"({self.substitute(sql, field)}\n)"

    def substitute(self, sql: str, field: Block) -> str:
        length = len(sql)
        aliases = names_in(sql).qualifiers if "." in _SUBSTITUTION.sub("", sql.replace("}.", "}")) else ()
        if any(alias in self._joined and alias not in self._others for alias in aliases):
            raise NeedsLookerError("another view")

        def filled(match: re.Match[str]) -> str:
            nonlocal length
            text = self.alias if match[1] == "TABLE" else self._reference(match, field)
            length += len(text)
            if length > MAX_LENGTH:
                raise NeedsLookerError(f"SQL of over {MAX_LENGTH:,} characters")
            return text

        return _SUBSTITUTION.sub(filled, plain(sql))

    def _reference(self, match: re.Match[str], field: Block) -> str:
        view, _, name = match[1].rpartition(".")
        if view in self._others and view != self._name:
            return self._others[view]._reference(match, field)
        if view not in ("", self._name, self._view.name):
            raise NeedsLookerError("another view")
        other = self._view.fields.get(name)
        if other is None:
            raise NeedsLookerError("a reference that lint reports")
        self.uses.setdefault(field, set()).add(other)
        kind = other.get("type")
        if other.key == "dimension_group" and name in field_names(other):
            frame = name.removeprefix(f"{other.name}_")
            if frame == "raw" and not match[2]:
                return self.value(other)
            if frame == "date" and not match[2] and other.get("datatype") not in ("epoch", "yyyymmdd"):
                return f"CAST({self.value(other)} AS DATE)"
            raise NeedsLookerError("a timeframe that Looker writes")
        if match[2] or kind in ("tier", "bin") or kind.startswith("date_") or ("case", "") in other.blocks:
            raise NeedsLookerError("SQL that Looker writes")
        return f"CAST({self.value(other)} AS DATE)" if kind == "date" else self.value(other)
