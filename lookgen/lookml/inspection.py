"""Checks LookML that templates and rules had a hand in, and lists the fields that it declares."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cache

from lookgen.lookml.outline import FIELD_KEYS, Statement, fault_at, outline
from lookgen.settings.parameters import CLOCK_TIMEFRAMES, DATE_TIMEFRAMES, FIELD_PARAMETERS

INTERVALS = ("second", "minute", "hour", "day", "week", "month", "quarter", "year")

_TYPES = (
    *("string", "number", "yesno", "zipcode", "tier", "bin", "location", "distance", "unquoted", "date", "time"),
    *("count", "count_distinct", "sum", "sum_distinct", "average", "average_distinct", "min", "max", "list"),
    *("median", "median_distinct", "percentile", "percentile_distinct", "running_total", "period_over_period"),
    *("percent_of_total", "percent_of_previous", "duration", "custom_calendar"),
)
_PARAMETERS = (
    *FIELD_PARAMETERS,
    *("primary_key", "timeframes", "intervals", "filters", "alias", "default_value", "percentile", "precision"),
    *("direction", "list_field", "units", "approximate", "approximate_threshold", "string_datatype", "period"),
    *("start_location_field", "end_location_field", "based_on", "based_on_time", "kind", "value_to_date"),
    "allow_approximate_optimization",
)
_REPEATABLE = ("filters", "extends")
_NAMES_FIELDS = ("drill_fields", "required_fields", "order_by_field", "fields")
_OWN_FIELD = re.compile(r"\$\{\s*(?!(?:TABLE|SQL_TABLE_NAME|EXTENDED)\b)(\w+)\s*\}")
_OWN_LIST_ITEM = re.compile(r"(?<![\w.*])(\w+)(?![\w.*])")
_FILTERED_FIELD = re.compile(r'(?<![\w.])(\w+)\s*:\s*"(?:[^"\\]|\\.)*"')


@dataclass
class Declared:
    dimensions: list[str] = field(default_factory=list)  # with filters and parameters
    measures: list[str] = field(default_factory=list)
    references: list[str] = field(default_factory=list)
    affects_view: bool = False  # with a key, or a parameter of the view's own

    def add(self, other: "Declared") -> None:
        self.dimensions += other.dimensions
        self.measures += other.measures
        self.references += other.references
        self.affects_view |= other.affects_view


@dataclass
class _Block:
    opening: Statement
    values: dict[str, str] = field(default_factory=dict)


def group_fields(name: str, is_duration: bool, listed: list[str] | None) -> list[str]:
    """The fields of a dimension group. With no list of its own, it has them all."""
    if is_duration:
        return [f"{interval}s_{name}" for interval in listed or INTERVALS]
    return [f"{name}_{frame}" for frame in listed or (*DATE_TIMEFRAMES, *CLOCK_TIMEFRAMES)]


def declared_in(text: str) -> Declared:
    """The fields in a piece of a view's body."""
    declared = Declared()
    for block in _blocks(text):
        declared.references += _references(block)
        if block.opening.depth == 0 and block.opening.key in FIELD_KEYS:
            _declare(block, declared)
        declared.affects_view |= "primary_key" in block.values or not block.opening.opens
    return declared


def check_view(text: str, name: str) -> Declared:
    """Raises unless the file holds that view, with no field twice and no reference to one it lacks."""
    declared, view, keys = None, Declared(), 0
    seen: set[str] = set()
    references: list[tuple[str, int]] = []
    for block in _blocks(text):
        opening = block.opening
        references += ((used, opening.start) for used in _references(block))
        if opening.depth == 1 and opening.key in FIELD_KEYS:
            names = _declare(block, view)
            if twice := seen.intersection(names):
                problem = f"the field {min(twice)} is declared twice; view.claim() gives a free name"
                raise fault_at(problem, text, opening.start)
            seen.update(names)
            keys += block.values.get("primary_key") == "yes"
            if keys > 1:
                raise fault_at("this is a second primary key", text, opening.start)
        elif opening.depth == 0:
            if (opening.key, opening.value) == ("view", name):
                declared = view
                for used, position in references:
                    if used not in seen and "extends" not in block.values:
                        raise fault_at(f"the view has no field {used}", text, position)
            view, keys, seen, references = Declared(), 0, set(), []
    if declared is None:
        raise fault_at(f"there is no view called {name}", text, 0)
    return declared


def parameters_by_field(text: str, view: str) -> dict[str, dict[str, str]]:
    """Each field's parameters, as written. The view's own stand under the empty name."""
    fields: dict[str, dict[str, str]] = {}
    for block in _blocks(text):
        if block.opening.depth == 1 and block.opening.key in FIELD_KEYS:
            fields |= dict.fromkeys(_declare(block, Declared()), block.values)
        elif block.opening.depth == 0:
            if block.opening.value == view:
                return fields | {"": block.values}
            fields = {}
    return {}


@cache
def _misspelling(key: str, type_name: str) -> str | None:
    """Looker gains words with each release, so only one that is nearly a known word is refused."""
    word, known = (type_name, _TYPES) if key == "type" else (key, _PARAMETERS)
    near = (
        []
        if word in known or word.startswith(("date_", "duration_", "sql"))
        else get_close_matches(word, known, 1, 0.74)
    )
    return f"{word} is not LookML; {near[0]} is" if near else None


def _blocks(text: str) -> Iterator[_Block]:
    """Each block as it closes, with its own parameters. A parameter outside any block stands as an empty one."""
    stack: list[_Block] = []
    for statement in outline(text):
        if statement.opens:
            if statement.key in FIELD_KEYS and not re.fullmatch(r"[A-Za-z]\w*", statement.value, re.ASCII):
                raise fault_at(f"this {statement.key} has no legal name", text, statement.start)
            stack.append(_Block(statement))
        elif statement.key == "}":
            yield stack.pop()
        elif stack:
            if statement.key in stack[-1].values and statement.key not in _REPEATABLE:
                raise fault_at(f"{statement.key} is given twice", text, statement.start)
            if stack[-1].opening.key in FIELD_KEYS and (
                problem := _misspelling(statement.key, statement.value if statement.key == "type" else "")
            ):
                raise fault_at(problem, text, statement.start)
            stack[-1].values[statement.key] = statement.value
        else:
            yield _Block(statement)


def _declare(block: _Block, declared: Declared) -> list[str]:
    names = [block.opening.value]
    if block.opening.key == "dimension_group":
        is_duration = block.values.get("type") == "duration"
        listed = block.values.get("intervals" if is_duration else "timeframes", "")
        names = group_fields(names[0], is_duration, _items(listed))
    (declared.measures if block.opening.key == "measure" else declared.dimensions).extend(names)
    return names


def _items(listed: str) -> list[str]:
    return _OWN_LIST_ITEM.findall(re.sub("#.*", "", listed))


def _references(block: _Block) -> Iterator[str]:
    for key, value in block.values.items():
        if key.startswith("sql") and "${" in value:
            yield from _OWN_FIELD.findall(value)
        elif key in _NAMES_FIELDS:
            yield from _items(value)
        elif key == "filters" and block.opening.key == "measure":
            yield from _FILTERED_FIELD.findall(value)
