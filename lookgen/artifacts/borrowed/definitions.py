"""Holds what another tool's `meta` says of one model, in words that are the same for every tool."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from msgspec import Struct

from lookgen.catalog import Kind

Json = dict[str, Any]


class DimensionMeta(Struct):
    name: str = ""  # if it is not the column's
    sql: str = ""
    kind: Kind | None = None
    parameters: Json = {}  # LookML's, as they were written
    is_disabled: bool = False
    restriction: str = ""  # why not everybody may see it
    comment: str = ""


@dataclass
class MeasureMeta:
    name: str
    type: str
    column: str  # that it is written under, if any
    sql: str  # in which ${TABLE} and ${field} stand as in LookML
    is_lookml: bool  # its type and filters mean what Looker means by them, and not what Lightdash does
    filters: Any = None
    parameters: Json = field(default_factory=dict)
    obstacle: str = ""  # why it cannot be made


class JoinMeta(Struct):
    model: str
    alias: str
    sql_on: str
    relationship: str
    obstacle: str = ""


class ModelMeta(Struct):
    name: str
    dimensions: dict[str, DimensionMeta] = {}  # by lower-case column
    measures: list[MeasureMeta] = []
    joins: list[JoinMeta] = []
    has_explore: bool = False  # even with no joins
    explore_name: str = ""
    key: list[str] = []
    parameters: Json = {}
    restriction: str = ""
    is_case_sensitive: bool = True
    row_filter: str = ""  # SQL that every query of the model has
    obstacle: str = ""  # why none of its measures can be made
    passed_over: list[str] = []  # what lookgen has no rule for

    def dimension(self, column: str) -> DimensionMeta:
        return self.dimensions.setdefault(column.lower(), DimensionMeta())

    def computes(self, column: str) -> bool:
        return column.lower() in self.dimensions and bool(self.dimensions[column.lower()].sql)

    def column_of(self, name: str) -> str:
        """Gives the column of the dimension that has this name in the tool."""
        name = name.lower()
        return next((column for column, each in self.dimensions.items() if each.name.lower() == name), name)


def as_map(value: object) -> Json:
    """Gives the value if it is a map, and else an empty one, since anybody may use a key of `meta`."""
    return value if isinstance(value, dict) else {}


def as_text(value: object) -> str:
    return value.strip() if isinstance(value, str) else ""


def maps_in(value: object) -> list[Json]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def named_maps(value: object) -> Iterator[tuple[str, Json]]:
    return ((name, each) for name, each in as_map(value).items() if isinstance(each, dict))


def picked(entries: Json, *keys: str) -> Json:
    return {key: entries[key] for key in keys if entries.get(key) not in (None, "")}


def is_yes(value: object) -> bool:
    return str(value).lower() in ("true", "yes")


def deeply_merged(under: Json | None, over: Json | None) -> Json:
    """Merges two maps at every depth, as Lightdash lays `config.meta` over `meta`."""
    if not (under and over):
        return under or over or {}
    both = (key for key, value in over.items() if isinstance(value, dict) and isinstance(under.get(key), dict))
    return under | over | {key: deeply_merged(under[key], over[key]) for key in both}
