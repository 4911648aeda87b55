"""Finds what a view newly shows that was kept from people, or that looks as if it should be."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from difflib import get_close_matches
from functools import cached_property, lru_cache
from itertools import accumulate

from lookgen.catalog import Table, TableName
from lookgen.changes import Change, ChangeKind
from lookgen.generation.views.file import RenderedView
from lookgen.project.ledger import Entry, digest, digests, key_of
from lookgen.record import ViewRecord
from lookgen.secret_names import why_marked
from lookgen.settings.writing import rule_text
from lookgen.text import listed, shown

Suspects = tuple[list[str], str]  # columns, and why

_LIKENESS = 0.85
_STAGE = "new|old|tmp|temp|bak|backup|copy|orig|original|raw|legacy"
_VERSION_MARK = re.compile(rf"^(?:{_STAGE})_?|_?(?:{_STAGE}|v?\d+)$", re.IGNORECASE)


class NewlyShown:
    """A guard that is lifted from a field which stays shows in the LookML, and so is the comparison's to find."""

    def __init__(self, table: Table, view: RenderedView, previous: ViewRecord | None, is_blind: bool) -> None:
        self._table, self._view, self._previous, self._is_blind = table, view, previous, is_blind

    @cached_property
    def newcomers(self) -> list[str]:
        had = {column.lower() for column in _columns(self._previous)} if self._previous else set()
        return [column for column in _columns(self._view.record) if column.lower() not in had]

    @cached_property
    def _unguarded(self) -> list[str]:
        guarded = set(self._view.protection.guarded)
        return [column for column in self.newcomers if column not in guarded]

    def holds(self, sources: Sequence[Entry], gone: Collection[str], unmatched: Sequence[str]) -> Iterator[Change]:
        """`sources` are the table's own entry, or those of the tables that it may come from.

        `gone` are the keys of entries whose table is, and `unmatched` those of rules that find no table to protect.
        """
        if self._previous is None:
            if why := self._why_withheld(sources, gone, unmatched):
                yield self._of_table(ChangeKind.WAS_WITHHELD, why)
            elif why := self._why_secret():
                yield self._of_table(ChangeKind.LOOKS_SECRET, why)
        told: set[str] = set()
        for columns, why in self._suspects(sources):
            if untold := [column for column in columns if column not in told]:
                told.update(untold)
                yield self._of_columns(ChangeKind.WAS_WITHHELD, untold, why)
        for column, why in self._view.protection.secret.items():
            if column not in told:
                yield self._of_columns(ChangeKind.LOOKS_SECRET, [column], why)

    def _why_withheld(self, sources: Sequence[Entry], gone: Collection[str], unmatched: Sequence[str]) -> str:
        name = self._table.name
        if any(entry.whole == "excluded" and entry.table == key_of(name) for entry in sources):
            return "it was excluded until now"
        if self._view.options.grants:
            return ""
        for entry in (each for each in sources if each.whole):
            if entry.table in gone:
                return f"a table like it, which was {entry.whole}, is gone, and may have been renamed"
            return f"it looks like a copy of a table that is {entry.whole}"
        keys = unmatched if self._is_blind else _near(name.table, unmatched)
        return f"the rule that protects {shown(keys[0])} matches no table" if keys else ""

    def _why_secret(self) -> str:
        options = self._view.options
        if options.grants or options.secret is False:
            return ""
        return "a rule says so" if options.secret else why_marked(self._table.tags)

    def _suspects(self, sources: Sequence[Entry]) -> Iterator[Suspects]:
        for was in sources:
            yield self._no_longer_protected(was)
            yield self._renamed(was), "a column that was withheld is gone, and may have been renamed"
            versions = [each for each in self._unguarded if digest(_VERSION_MARK.sub("", each)) in was.withheld]
            yield versions, "that is named like another version of a column that is withheld"
        for key in self._view.protection.unmatched:
            columns = self._unguarded if self._is_blind and self._previous else _near(key, self._unguarded)
            yield columns, f"the rule that protects {shown(key)} matches no column"

    def _no_longer_protected(self, was: Entry) -> Suspects:
        is_own = self._previous is not None or was.table == key_of(self._table.name)
        excluded = set(was.excluded)
        columns = [each for each in (self.newcomers if is_own else self._unguarded) if excluded & _and_outer(each)]
        columns += (each for each in self._unguarded if digest(each) in was.guarded)
        return columns, "that was withheld until now" if is_own else "that is withheld from a table like it"

    def _renamed(self, was: Entry) -> list[str]:
        """Any newcomer may be a withheld column that is gone, unless a rule has gone after that to its new name."""
        now = self._view.protection
        gone = set(was.withheld).difference(digests([*now.excluded, *_columns(self._view.record)]))
        followed = set(digests(now.by_name)).difference(was.withheld)
        if len(gone) <= len(followed):
            return []
        return [each for each in self._unguarded if self._previous or digest(each) not in was.columns]

    def _of_table(self, kind: ChangeKind, why: str) -> Change:
        view, table = self._view.record.view, self._table.name
        message = f"view {view} would publish table {shown(table)}, but {why}"
        return Change(kind, message, view=view, fix=_advice(kind, table, ()))

    def _of_columns(self, kind: ChangeKind, columns: Sequence[str], why: str) -> Change:
        record, noun = self._view.record, "columns" if columns[1:] else "column"
        fields = tuple(name for each in record.columns if each.column in columns for name in each.fields)
        message = f"view {record.view} would publish {noun} {listed(columns)}, but {why}"
        fix = _advice(kind, record.table, columns[:3])
        return Change(kind, message, view=record.view, fields=fields, column=columns[0], fix=fix)


def _columns(record: ViewRecord) -> list[str]:
    return [each.column for view in record.all_views for each in view.columns]


def _near(name: str, names: Sequence[str]) -> list[str]:
    """A character that only one of two has counts against their likeness, which rules out most at little cost."""
    characters = _characters(own := name.lower())
    return [
        each
        for each, (other, theirs) in zip(names, map(_last_part, names), strict=True)
        if (characters ^ theirs).bit_count() <= (1 - _LIKENESS) * (len(own) + len(other)) + 1
        and get_close_matches(own, [other], cutoff=_LIKENESS)
    ]


@lru_cache(maxsize=4096)
def _last_part(path: str) -> tuple[str, int]:
    name = path.lower().rpartition(".")[2]
    return name, _characters(name)


def _characters(name: str) -> int:
    """A bit for each that it has."""
    return sum({1 << ord(character) % 128 for character in name})


def _and_outer(path: str) -> set[str]:
    """The digests of a column and of all that it is within."""
    return set(map(digest, accumulate(path.split("."), "{}.{}".format)))


def _advice(kind: ChangeKind, table: TableName, columns: Iterable[str]) -> str:
    to_clear = " or say `secret: false` there" if kind is ChangeKind.LOOKS_SECRET else ""
    rule = rule_text(table, "exclude: true", columns)
    return f"To keep it out, add the rule {rule}. To publish it, merge by hand{to_clear}."
