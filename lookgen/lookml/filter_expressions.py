"""Tells whether a filter expression can suit a field's type. It judges the words, and not their order."""

import re

from lookgen.lookml.blocks import Block, field_names
from lookgen.lookml.vocabulary import words_of

_NUMBER_WORDS = words_of("not null and or to inf e")
_UNITS = words_of("second minute hour day week month quarter year")
_DATE_WORDS = {
    *_UNITS,
    *(f"{unit}s" for unit in _UNITS),
    *words_of("monday tuesday wednesday thursday friday saturday sunday today yesterday tomorrow now"),
    *words_of(
        "this next last past ago from for to before after on complete fiscal fy q t z not null and or is any time"
    ),
}
_ABSOLUTE = words_of("time date week month quarter year hour minute second fiscal_quarter fiscal_year")
_NUMBERED = ("_num", "_index", "day_of_month", "day_of_year", "week_of_year", "hour_of_day")
_NUMERIC_MEASURES = ("count", "sum", "average", "median", "percentile")


def filter_kind(field: Block, name: str) -> str:
    """Tells which expressions the field of that name takes: number, date or yesno. It is empty for any other."""
    kind = field.get("type")
    if field.key == "dimension_group" and kind == "time":
        kind = f"date_{field_names(field).get(name, '')}"
    if kind in ("number", "duration") or kind.startswith(("duration_", *_NUMERIC_MEASURES)) or kind.endswith(_NUMBERED):
        return "number"
    if kind.removeprefix("date_") in _ABSOLUTE:
        return "date"
    return "yesno" if kind == "yesno" else ""


def suits(expression: str, kind: str) -> bool:
    """Whether an expression can suit that kind of field. An empty one does, as does one with Liquid or a constant."""
    text = expression.strip().lower()
    if not text or "{" in text:
        return True
    words = set(re.findall(r"[a-z]+", text))
    if kind == "number":
        is_closed = len(re.findall(r"[(\[]", text)) == len(re.findall(r"[)\]]", text))
        return words <= _NUMBER_WORDS and is_closed and bool(re.search(r"\d|null|inf", text))
    if kind == "date":
        return words <= _DATE_WORDS
    return kind != "yesno" or (bool(words) and words <= {"yes", "no", "null"})
