"""What a warehouse holds. Nothing here knows about LookML."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple


class Kind(StrEnum):
    STRING = "string"
    NUMBER = "number"
    BOOLEAN = "boolean"
    DATE = "date"
    TIMESTAMP = "timestamp"
    STRUCT = "struct"
    ARRAY = "array"
    OTHER = "other"  # JSON, map, binary and the rest: shown as text

    @property
    def is_time(self) -> bool:
        return self in (Kind.DATE, Kind.TIMESTAMP)


@dataclass(frozen=True, slots=True)
class Type:
    kind: Kind
    select: str = "{}"  # SQL that makes a value fit to select, filter and group by
    operand: str = "{}"  # SQL that makes a value fit to sum and average
    text: str = ""  # as the warehouse spells it
    known: bool = True
    wall_clock: bool = False  # a time that belongs to no zone, and so is never converted
    fields: tuple[tuple[str, Type], ...] = ()
    element: Type | None = None
    truncated: bool = False  # the warehouse did not print all of it


class TableName(NamedTuple):
    catalog: str
    schema: str
    table: str

    def __str__(self) -> str:
        return ".".join(part for part in self if part)


@dataclass(slots=True)
class Column:
    name: str
    type: Type
    comment: str = ""
    tags: frozenset[str] = frozenset()
    readable: bool = True


@dataclass(frozen=True, slots=True)
class ForeignKey:
    columns: tuple[str, ...]
    target: TableName | None  # None when the login cannot see it
    target_columns: tuple[str, ...]


@dataclass(slots=True)
class Table:
    name: TableName
    columns: list[Column] = field(default_factory=list)
    comment: str = ""
    primary_key: tuple[str, ...] = ()
    foreign_keys: list[ForeignKey] = field(default_factory=list)
    tags: frozenset[str] = frozenset()
    unusable: str = ""  # why it can get no view now, though it exists
