"""Finds the protected columns that a newcomer is named like, and whose guards it would lack."""

from collections.abc import Iterator
from typing import NamedTuple

from lookgen.analysis.access.names import is_a_key
from lookgen.analysis.access.paths import Access, Path, Ways
from lookgen.analysis.access.protected import Protected, Protection, TableColumn
from lookgen.analysis.lineage.tables import is_same_table
from lookgen.plumbing.text import shown


class Namesake(NamedTuple):
    column: TableColumn | None  # None if only the ledger knows it
    protection: Protection
    is_latent: bool  # only explores guard it, and none has the newcomer yet

    @property
    def why(self) -> str:
        what = f"{shown(self.column)}, which is protected" if self.column else "a column that is withheld"
        return f"it is named like {what}"


def namesakes(
    own: TableColumn, spelling: str, protected: Protected, before: Access, after: Access
) -> Iterator[Namesake]:
    """Yields the protected columns that a newcomer is named like, and whose guards it would lack.

    `spelling` is the newcomer's name in its own letter case, which may be all that parts its words.
    """
    for other, protection in protected.namesakes_of(spelling):
        if protection.is_by_explores and is_a_key(own.path):
            continue
        old, new = (side.ways_to(own.table).to(own.path) for side in (before, after))
        # A column that an explore had is no copy of what explores guard. Its own guards are its measure.
        earlier = _comparable(old, protection)
        was_shown = any(each.shows(own.path, or_part=protection.is_by_explores) for each in earlier)
        if was_shown or (other and (_is_the_same(other, own) or _never_was(other, before, after))):
            continue
        paths = _comparable(new, protection)
        is_latent = protection.is_by_explores and not paths
        if is_latent:
            paths = [each for each in new.readers if each.origin.is_sure]
        if not all(map(protection.is_kept_by, paths)):
            yield Namesake(other, protection, is_latent)


def _is_the_same(one: TableColumn, other: TableColumn) -> bool:
    return one.path == other.path and is_same_table(one.table, other.table)


def _never_was(column: TableColumn, before: Access, after: Access) -> bool:
    """Whether a column was only supposed to exist, and is now known not to.

    A bare name in a join is taken for a column of each table, until a run has seen the tables.
    """
    return after.state.known.has(*column) is False and before.state.known.has(*column) is None


def _comparable(ways: Ways, protection: Protection) -> list[Path]:
    return [each for each in (ways.paths if protection.is_by_explores else ways.readers) if each.origin.is_sure]
