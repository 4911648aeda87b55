"""What some SQL reads, as plain values. It holds whatever columns the tables turn out to have."""

from collections import defaultdict
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

Parts = tuple[str, ...]  # of a table's name, as it is written

EVERY_COLUMN = ANY_TABLE = "*"
STAND_IN = "_looker_"  # is in each name that stands for what Looker fills in
# Patterns for the names of functions, in lower case.
HIDING_FUNCTIONS = r"md5|(?<![a-z])sha(?![a-z])|hash|fingerprint|crc32|digest|hmac|mask|crypt|redact|anonymi|pseudonymi"
CUTTING_FUNCTIONS = r"left|right|substr|substring|substring_index|split_part|overlay|regexp_(?:replace|extract|substr)"


class Treatment(IntEnum):
    """How much of a value is left once an expression has worked on it."""

    WHOLE = 0  # as it is, or in another unit, type or letter case
    PART = 1  # something is worked out from it
    CUT = 2  # some of its characters are kept, as a mask may do
    HIDDEN = 3  # it is hashed, or a function masks it


class ColumnRead(NamedTuple):
    """One place where SQL reads a column, which belongs to the innermost query that has a table with such a column."""

    path: str  # in lower case, with a dot before each member
    scopes: tuple[tuple[Parts, ...], ...]  # the tables that it may be of, innermost first
    may_be_outside: bool  # whether it may also be of the query that the SQL is put into
    line: int
    without: frozenset[str] = frozenset()  # where it reads every column but some
    is_optional: bool = False  # the name has a meaning even if no table has such a column
    is_by_position: bool = False  # where it reads every column, and their order matters
    treatment: Treatment = Treatment.WHOLE
    json_path: str = ""  # where only that is read of the column

    @property
    def untreated(self) -> "ColumnRead":
        return self._replace(treatment=Treatment.WHOLE, json_path="")

    def at(self, json_path: str) -> "ColumnRead":
        if not json_path or self.treatment or self.path == EVERY_COLUMN:
            return self.treated(Treatment.PART) if json_path else self
        return self._replace(json_path=f"{self.json_path}.{json_path}".removeprefix("."))

    def treated(self, treatment: Treatment) -> "ColumnRead":
        return self._replace(treatment=treatment) if treatment > self.treatment else self


class Star(NamedTuple):
    """All of a table's columns, but for some."""

    table: Parts
    without: frozenset[str] = frozenset()


@dataclass
class Relation:
    """The columns of a table or a query."""

    named: dict[str, set[ColumnRead]] = field(default_factory=dict)  # each with what it is made from
    stars: list[Star] = field(default_factory=list)
    is_opaque: bool = False  # it has further columns that come from no table, such as the members of an array's element
    arrays: frozenset[ColumnRead] = frozenset()  # whose elements its rows are

    @property
    def tables(self) -> set[str]:
        """Gives the last part of the name of each table that its columns come from."""
        names = {star.table for star in self.stars}
        names.update(table for reads in self.named.values() for read in reads for tier in read.scopes for table in tier)
        return {ANY_TABLE if STAND_IN in "".join(name) else name[-1].lower() for name in names}

    def perhaps_called(self, wanted: str) -> dict[str, set[ColumnRead]]:
        """Picks the columns of a finished query that may have a name."""
        if wanted == EVERY_COLUMN:
            return self.named
        return {name: self.named[name] for name in (wanted, *self._unnamed) if name in self.named}

    @cached_property
    def _unnamed(self) -> list[str]:
        """Lists the columns that may have any name, because the query gives none or Looker fills it in."""
        return [name for name in self.named if not name or STAND_IN in name or name.startswith("?")]

    def tables_with(self, column: str) -> tuple[Parts, ...]:
        return tuple(dict.fromkeys(star.table for star in self.stars if column not in star.without))

    def add(self, *others: "Relation") -> None:
        """Takes in the columns of other relations. Each call copies what it has, so many are best given at once."""
        made_from = defaultdict(list)
        for other in others:
            for name, reads in other.named.items():
                made_from[name].append(reads)
            self.is_opaque |= other.is_opaque
        self.named |= {name: self.named.get(name, set()).union(*reads) for name, reads in made_from.items()}
        self.stars = list(dict.fromkeys([*self.stars, *(star for other in others for star in other.stars)]))


@dataclass
class Trace:
    tables: list[tuple[Parts, int]] = field(default_factory=list)  # each with its line
    reads: list[ColumnRead] = field(default_factory=list)
    contested: list[ColumnRead] = field(default_factory=list)  # no table may have these: the query makes that name too
    starred: list[tuple[tuple[Star, ...], int]] = field(default_factory=list)  # side by side in a query, with its line
    stacked: list[tuple[ColumnRead, ...]] = field(default_factory=list)  # the sides of a UNION ALL of plain stars
    calculated: set[ColumnRead] = field(default_factory=set)  # those whose type bears on a result, as in a division
    mixed: set[ColumnRead] = field(default_factory=set)  # those that any column of the result may be made from
    keeps_rows: bool = True  # whether its rows are simply all those of its tables
    mixes_rows: bool = False  # whether a row may get values from other rows of the same table, as by a window
    has_joins: bool = False
    filtering: set[ColumnRead] = field(default_factory=set)  # those of the reads that decide which rows there are
    unaliased: list[int] = field(default_factory=list)  # lines where a table's or a selected column's name is its alias
    naming: list[int] = field(default_factory=list)  # lines where a column names a value, and can take no alias
    result: Relation = field(default_factory=Relation)
    written: dict[Parts, Relation] = field(default_factory=dict)  # the tables that it creates or fills, in lower case
    unparsed: list[tuple[str, int]] = field(default_factory=list)  # SQL, and the line where that starts

    @cached_property
    def values(self) -> set[ColumnRead]:
        """All the reads that go into the value of an expression, once that is traced."""
        deciding = (read.treated(Treatment.PART) for read in (*self.filtering, *self.mixed))
        return set(deciding).union(*self.result.named.values())
