"""Translates a measure's filters: Looker's stay as they are written, and Lightdash's become SQL."""

import re
from collections.abc import Iterator

from lookgen.artifacts.borrowed.fields import ToolFields
from lookgen.artifacts.expressions import UntranslatableError
from lookgen.artifacts.model import one_or_many
from lookgen.catalog import Expression, Kind, MetricFilter
from lookgen.lookml.escape import unwritable_part

_COMPARISON = re.compile(r" *([<>]=?) *(\d+(?:\.\d+)?)")
_PATTERN = re.compile(r"(%?)([^%]+)(%?)")


def _pairs(filters: object) -> Iterator[tuple[str, object]]:
    for each in one_or_many(filters):
        if not isinstance(each, dict):
            raise UntranslatableError("its filters are not a list of `dimension: value` entries")
        yield from [(str(each["field"]), each["value"])] if each.keys() == {"field", "value"} else each.items()


def looker_filters(filters: object, fields: ToolFields) -> Iterator[MetricFilter]:
    for name, value in _pairs(filters):
        use = fields.find(name)
        text = ("yes" if value else "no") if isinstance(value, bool) else str(value)
        if not isinstance(value, str | int | float) or unwritable_part(text):
            raise UntranslatableError(f"its filter on {name} is not plain text")
        if use.kind.is_time and not use.timeframe:
            raise UntranslatableError(f"its filter on {name} names no timeframe")
        fields.expression(f"${{{use.column}}}" if fields.about(use.column).sql else "1", [])  # it must be made
        yield MetricFilter(use.column, use.timeframe, text)


def lightdash_conditions(filters: object, fields: ToolFields, used: list[str]) -> Iterator[Expression]:
    if any(isinstance(each, dict) and len(each) != 1 for each in one_or_many(filters)):
        raise UntranslatableError("one of its filters has several keys, and Lightdash passes over such a filter")
    for name, value in _pairs(filters):
        subject, use = fields.expression(f"${{{name}}}", used), fields.find(name)
        about = fields.about(use.column)
        if value in (None, "null", "NULL", "!null", "!NULL"):
            yield (*subject, " IS NOT NULL" if str(value).startswith("!") else " IS NULL")
            continue
        if about.parameters.get("case_sensitive", fields.model.is_case_sensitive) is False and use.kind is Kind.STRING:
            raise UntranslatableError(f"its filter on {name} ignores letter case")
        is_negated = isinstance(value, str) and value.startswith("!")
        test = _test(value[1:] if isinstance(value, str) and is_negated else value, about.kind or use.kind, fields)
        # Lightdash drops the ! before a comparison, or a pattern that is open at one end.
        if not test or (is_negated and not re.fullmatch(r"IN .*|= .*|LIKE '%.*%'", test)):
            raise UntranslatableError(f"lookgen has no exact match for its filter on {name}")
        tested = (*subject, f" {test}")
        yield ("(NOT (", *tested, ") OR ", *subject, " IS NULL)") if is_negated else tested


def _test(value: object, kind: Kind, fields: ToolFields) -> str:
    """Gives the SQL that follows a filter's dimension, or nothing if none is sure to keep the same rows."""
    values = [str(each).lower() if isinstance(each, bool) else str(each) for each in one_or_many(value)]
    if not values or not all(isinstance(each, str | int | float) for each in one_or_many(value)):
        return ""
    if kind is Kind.BOOLEAN:
        return f"= {values[0].upper()}" if len(values) == 1 and values[0].lower() in ("true", "false") else ""
    if kind is Kind.NUMBER:
        if isinstance(value, str) and (comparison := _COMPARISON.fullmatch(value)):
            return f"{comparison[1]} {comparison[2]}"
        return f"IN ({', '.join(values)})" if all(map(_is_number, values)) else ""
    if kind is not Kind.STRING or any(map(unwritable_part, values)):
        return ""
    if isinstance(value, str):
        # Each of these is an escape or a keyword to Lightdash, or means something else to dbt2looker.
        pattern = (
            None
            if re.search(r'^[-<>]|[,^"\\]|^(?:empty|null|inThe)|^(?:EMPTY|NULL)', value)
            else _PATTERN.fullmatch(value)
        )
        if pattern is None:
            return ""
        if pattern[1] or pattern[3]:
            return f"LIKE {fields.syntax.literal(value)}"
    return f"IN ({', '.join(map(fields.syntax.literal, values))})"


def _is_number(text: str) -> bool:
    return bool(re.fullmatch(r"-?\d+(\.\d+)?", text, re.ASCII))
