"""A table as the transformation project is to build it, in neither dbt's nor Dataform's terms."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

RANDOM = re.compile(r"(?:uuid\w*|\brand(?:om)?)\s*\(|\b(?:table)?sample\b\s*(?:\w+\s*)?\(", re.IGNORECASE)

_SLOT = re.compile(r"lookgen_slot_(\d+)_")


class UnmovableError(Exception):
    """A derived table cannot be moved. The message says why, and `line` is in the view's file."""

    def __init__(self, reason: str, line: int) -> None:
        super().__init__(reason)
        self.line = line


class Ref(NamedTuple):
    model: str


class IsRecent(NamedTuple):
    """A condition that is true for the rows that an increment has to read."""

    time: str


@dataclass
class Query:
    """SQL in which a plain word stands for each slot, so that it can still be parsed."""

    text: str = ""
    slots: list[Ref | IsRecent] = field(default_factory=list)

    def word_for(self, slot: Ref | IsRecent) -> str:
        self.slots.append(slot)
        return f"lookgen_slot_{len(self.slots) - 1}_"

    def written(self, escape: Callable[[str], str], ref: Callable[[str], str], is_recent: Callable[[str], str]) -> str:
        def filled(word: re.Match[str]) -> str:
            slot = self.slots[int(word[1])]
            return ref(slot.model) if isinstance(slot, Ref) else is_recent(_SLOT.sub(filled, escape(slot.time)))

        return _SLOT.sub(filled, escape(self.text))


class Increment(NamedTuple):
    """The way in which an incremental model adds its latest periods.

    The source is read from a day before they start, since the key may be in another time zone. So the result is
    filtered too, which keeps out any period that was read only in part.
    """

    time: str  # SQL, over the table's own columns
    unit: str  # hour, day, month and so on
    offset: int

    @property
    def is_daily_or_longer(self) -> bool:
        return self.unit not in ("second", "minute", "hour")


class PartitionKey(NamedTuple):
    column: str
    datatype: str  # date, datetime or timestamp


@dataclass
class NewModel:
    name: str
    query: Query
    is_table: bool = False
    description: str = ""
    columns: dict[str, str] = field(default_factory=dict)  # descriptions, by the column's name in SQL
    key: str = ""  # a column, or other SQL over its columns
    increment: Increment | None = None
    partitions: list[PartitionKey] = field(default_factory=list)
    clusters: list[str] = field(default_factory=list)

    @property
    def materialization(self) -> str:
        return "incremental" if self.increment else "table" if self.is_table else "view"
