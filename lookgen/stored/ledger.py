"""The file in base/ that remembers what the views cannot tell: what rules withhold, and the columns under people's SQL.

Columns and withheld tables are there as digests, so that it does not give away their names.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple

import msgspec

from lookgen.catalog import Kind, TableName
from lookgen.lookml.spelling import short_hash
from lookgen.stored.record import MARK, UnreadableRecordError

FORMAT = 2
FILE_NAME = "withheld.lookgen"
_HEADER = f"{MARK} It remembers what was kept from Looker's users. Do not edit or delete it.\n# format "
_CHECKSUM = "# checksum "

# The seal stands beside the ledger, so that the ledger is missed if it goes. It never changes. It looks like a
# generated file of a later format, since that is the one thing at which every earlier release stops.
SEAL_NAME = f"{FILE_NAME}.lkml"
SEAL = f"""\
{MARK} It says that {FILE_NAME} belongs beside it, and stops a lookgen too old to read that.
# Do not edit or delete it.
# lookgen record, format 2
# end of record
"""


class How(StrEnum):
    EXCLUDED = "excluded"
    GUARDED = "guarded"  # by a grant
    MASKED = "masked"
    OMITTED = "omitted"  # by adopt, which only keeps it out of that view


class Withheld(msgspec.Struct, omit_defaults=True, frozen=True):
    """A column that a rule keeps from people."""

    column: str
    how: How
    words: tuple[str, ...] = ()  # the digests of the words of its name
    within: tuple[str, ...] = ()  # the columns and members that hold it
    grants: tuple[str, ...] = ()
    by_name: bool = False  # a rule picks it by its exact name
    is_gone: bool = False  # it has left the table, and may yet turn up under another name


class Doubt(msgspec.Struct, array_like=True, frozen=True):
    """A reason, which only the warehouse or the rules know of, why a person should see what is published."""

    column: str  # empty for the table
    looks_secret: bool  # else it may be what a rule is meant to protect
    why: str


class Entry(msgspec.Struct, omit_defaults=True, frozen=True, tag_field="is", tag="withheld"):
    """What is withheld or in doubt in one table."""

    schema: tuple[str, str]
    table: str
    whole: How | None = None  # how the table itself is withheld, if it is
    words: tuple[str, ...] = ()  # the digests of the words of its name, if it is withheld whole
    is_gone: bool = False  # it has gone but a rule still names it, so that it may yet turn up under another name
    is_replaced: bool = False  # a person has since accepted a new table, which may have been it
    columns: tuple[Withheld, ...] = ()
    doubts: tuple[Doubt, ...] = ()
    cleared: tuple[str, ...] = ()  # columns that only look secret, as a rule says

    @property
    def protects(self) -> bool:
        return self.whole in (How.EXCLUDED, How.GUARDED) or any(each.how is not How.OMITTED for each in self.columns)


class ColumnType(NamedTuple):
    kind: Kind
    text: str  # as the warehouse spells it; empty for a struct or an array


class TableShape(msgspec.Struct, omit_defaults=True, frozen=True, tag_field="is", tag="shape"):
    """The columns of a table that written SQL reads, each by the digest of its name."""

    table: TableName
    columns: dict[str, ColumnType] = {}  # with their members
    order: tuple[str, ...] = ()  # empty if that is not known
    keys: tuple[tuple[str, ...], ...] = ()  # each is unique
    missing: tuple[str, ...] = ()  # columns that SQL reads though they are not there, which a person has accepted
    spellings: dict[str, str] = {}  # of the columns that are not in lower case
    is_gone: bool = False  # the table has gone, or was never there


@dataclass(frozen=True)
class Ledger:
    entries: dict[str, Entry] = field(default_factory=dict)  # by the digest of the table's name
    shapes: dict[TableName, TableShape] = field(default_factory=dict)
    format: int = 0  # 0 if there is none

    def __or__(self, other: "Ledger") -> "Ledger":
        return Ledger(self.entries | other.entries, self.shapes | other.shapes, max(self.format, other.format))


@lru_cache(maxsize=1 << 16)
def digest(name: str) -> str:
    return short_hash(name.lower(), 10)


def digests(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(set(map(digest, names))))


def key_of(table: TableName) -> str:
    return digest(str(table))


def write_ledger(ledger: Ledger) -> str:
    entries = sorted(ledger.entries.values(), key=lambda entry: (entry.schema, entry.table))
    lines = [*entries, *(ledger.shapes[table] for table in sorted(ledger.shapes))]
    body = msgspec.json.Encoder(order="sorted").encode_lines(lines).decode()
    return f"{_HEADER}{FORMAT}\n{body}{_CHECKSUM}{_checksum(body)}\n"


def read_ledger(text: str | None, path: str) -> Ledger:
    """Reads a ledger, and raises an error unless it is whole. `text` is None if only its seal is there."""
    if text is None:
        raise _unusable(path, "is missing")
    version, _, rest = text.removeprefix(_HEADER).partition("\n")
    if version.isdecimal() and int(version) > FORMAT:
        raise UnreadableRecordError(path, f"was written by a newer lookgen (format {version})", "Upgrade lookgen.")
    body, _, checksum = rest.rpartition(_CHECKSUM)
    is_whole = version == str(FORMAT) and checksum.strip() == _checksum(body)
    with suppress(msgspec.DecodeError):
        if is_whole or version == "1":
            lines = _DECODER.decode_lines(body) if is_whole else list(_from_format_1(rest))
            entries = {each.table: each for each in lines if isinstance(each, Entry)}
            return Ledger(entries, {each.table: each for each in lines if isinstance(each, TableShape)}, int(version))
    raise _unusable(path, "is damaged: it was edited, cut short or merged line by line")


def _checksum(body: str) -> str:
    return short_hash(body, 16)


def _unusable(path: str, problem: str) -> UnreadableRecordError:
    fix = (
        "It keeps excluded columns from being published, so restore it from git: "
        f"`git checkout COMMIT -- {path}`, with the last commit in which it was whole, or after a merge with the "
        f"target branch. If there is none, delete it and {SEAL_NAME}, and review all that the next run publishes."
    )
    return UnreadableRecordError(path, problem, fix)


_DECODER: msgspec.json.Decoder[Entry | TableShape] = msgspec.json.Decoder(Entry | TableShape)


class _EntryOfFormat1(msgspec.Struct):
    schema: tuple[str, str]
    table: str
    whole: How | None = None
    by_glob: bool = False
    excluded: tuple[str, ...] = ()
    guarded: tuple[str, ...] = ()  # by a grant or a mask
    columns: tuple[str, ...] = ()  # all of the table's


def _from_format_1(lines: str) -> Iterator[Entry | TableShape]:
    """Reads a ledger of format 1. That has no words, so columns are known by their whole names until the next run."""
    for old in msgspec.json.Decoder(_EntryOfFormat1).decode_lines(lines):
        columns = dict.fromkeys(old.columns, old.whole) if old.whole and not old.by_glob else {}
        columns |= dict.fromkeys(old.guarded, How.GUARDED) | dict.fromkeys(old.excluded, How.EXCLUDED)
        whole = How.OMITTED if old.by_glob else old.whole
        yield Entry(old.schema, old.table, whole, columns=tuple(Withheld(*each) for each in sorted(columns.items())))
