"""Reads the digests that an earlier release listed in a pull request, which were made from the verdict's changes."""

import re
from collections.abc import Iterator, Sequence

from lookgen.lookml.spelling import short_hash
from lookgen.planning.deeds import Deed
from lookgen.publish.marker import OPENING
from lookgen.result.changes import Change, ChangeKind
from lookgen.stored.record import ViewRecord

_LENGTH = 7
_LIST = re.compile(rf"{OPENING}\w+(?: again \d+)? of (?P<digests>\w*) -->")


def listed_earlier(description: str) -> frozenset[str] | None:
    found = _LIST.search(description)
    return frozenset(re.findall(f".{{{_LENGTH}}}", found["digests"])) if found else None


def earlier_digests(deed: Deed, changes: Sequence[Change]) -> Iterator[str]:
    """Gives each digest under which that release may have listed the deed. `changes` are those of its plan."""
    views = deed.record.all_views if isinstance(deed.record, ViewRecord) else ()
    source = next(((tuple(each.table), each.array) for each in views if each.view == deed.view), "")
    if deed.is_whole and deed.column:
        yield _digest(ChangeKind.FIELDS_ADDED if deed.arrives else ChangeKind.FIELDS_REMOVED, source, deed.column)
    elif deed.is_whole and views:
        yield _digest(ChangeKind.VIEW_ADDED if deed.arrives else ChangeKind.VIEW_REMOVED, source, ((), "", None))
    elif not deed.is_implied:
        for change in (each for each in changes if deed.view == (each.view if views else each.explore)):
            is_of_a_column = change.column and not change.parameter
            subject = change.column if is_of_a_column else (change.fields, change.parameter, change.after)
            if not is_of_a_column or change.column == deed.column:
                yield _digest(change.kind, source or change.view, subject, change.explore, change.join)


def _digest(kind: ChangeKind, source: object, subject: object, explore: str = "", join: str = "") -> str:
    return short_hash(repr((kind.value, source, explore, join, subject)), _LENGTH)
