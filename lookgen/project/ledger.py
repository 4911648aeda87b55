"""The file in base/ that remembers what was kept from people, which the views cannot tell by its absence.

Tables and columns are there as digests, so that it does not give away their names.
"""

from collections.abc import Iterable

import msgspec

from lookgen.catalog import Table, TableName
from lookgen.lookml.spelling import short_hash
from lookgen.record import MARK, UnreadableRecordError

FORMAT = 1
_HEADER = f"{MARK} It remembers what was kept from Looker's users. Do not edit or delete it.\n# format "


class Entry(msgspec.Struct, omit_defaults=True, frozen=True, order=True):
    """A table of which all or part is withheld."""

    schema: tuple[str, str]
    table: str
    whole: str = ""  # excluded or guarded, if the table itself is
    by_glob: bool = False  # excluded along with others, as scratch and staging tables are
    excluded: tuple[str, ...] = ()
    guarded: tuple[str, ...] = ()
    # To know it by, under another name.
    columns: tuple[str, ...] = ()
    types: str = ""

    @property
    def withheld(self) -> tuple[str, ...]:
        return self.excluded + self.guarded

    def may_have_become(self, other: "Entry") -> bool:
        return self._has_same_columns(other) if self.by_glob else self._resembles(other)

    def may_be_copied_to(self, other: "Entry") -> bool:
        """A mart is meant to be a copy of its staging table, and lookups of two columns are all alike."""
        if self.whole and not self.by_glob and len(self.columns) > 2 and self._has_same_columns(other):
            return True
        return not set(self.withheld).isdisjoint(other.columns) and self._resembles(other)

    def _has_same_columns(self, other: "Entry") -> bool:
        """Or nearly."""
        return len(set(self.columns).intersection(other.columns)) >= 0.75 * max(len(self.columns), len(other.columns))

    def _resembles(self, other: "Entry") -> bool:
        shared = len(set(self.columns).intersection(other.columns))
        return shared > len(self.columns) / 2 or (self.types == other.types and len(self.columns) != 1)


def digest(name: str) -> str:
    return short_hash(name.lower(), 10)


def digests(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(set(map(digest, names))))


def key_of(table: TableName) -> str:
    return digest(str(table))


def entry_for(table: Table, whole: str = "", excluded: Iterable[str] = (), guarded: Iterable[str] = ()) -> Entry:
    return Entry(
        table.name[:2],
        key_of(table.name),
        whole,
        excluded=digests(excluded),
        guarded=digests(guarded),
        columns=digests(column.name for column in table.columns),
        types=digest(" ".join(sorted(column.type.text for column in table.columns))),
    )


def write_ledger(entries: Iterable[Entry]) -> str:
    return f"{_HEADER}{FORMAT}\n{msgspec.json.Encoder().encode_lines(sorted(entries)).decode()}"


def read_ledger(text: str, path: str) -> list[Entry]:
    version, _, lines = text.removeprefix(_HEADER).partition("\n")
    if version.isdecimal() and int(version) > FORMAT:
        raise UnreadableRecordError(path, f"was written by a newer lookgen (format {version})", "Upgrade lookgen.")
    try:
        if version == str(FORMAT):
            return msgspec.json.Decoder(Entry).decode_lines(lines)
    except msgspec.DecodeError:
        pass
    raise UnreadableRecordError(
        path, "is damaged", "It keeps excluded columns from being published, so restore it from git."
    )
