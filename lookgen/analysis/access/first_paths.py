"""Holds a column that gets its first field from a person, or its first explore, and is named like a protected one."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping

from lookgen.analysis.access.names import tells_of_a_copy, words_of
from lookgen.analysis.access.namesakes import Namesake, namesakes
from lookgen.analysis.access.paths import Access, Path
from lookgen.analysis.access.protected import Protected, TableColumn, column_of
from lookgen.plumbing.text import shown
from lookgen.result.changes import Change, ChangeKind
from lookgen.warehouse.trace import Parts


def held_first_paths(
    paths: Iterable[Path], judged: Collection[TableColumn], protected: Protected, before: Access, after: Access
) -> Iterator[Change]:
    """Yields a hold for each column that a new path shows for the first time, if it is named like a protected one.

    The columns in `judged` are passed over: they are new to a generated view, and are judged as such.
    """
    by_table: defaultdict[Parts, dict[TableColumn, Path]] = defaultdict(dict)
    for path in paths:
        if (column := column_of(path)) and column not in judged:
            offered = before.ways_to(column.table).to(column.path).paths
            if not any(each.shows(column.path) for each in offered):
                by_table[column.table].setdefault(column, path)
    changes: dict[tuple[str, str], Change] = {}
    for table, firsts in by_table.items():
        found = {
            own: [each for each in namesakes(own, own.path, protected, before, after) if not each.is_latent]
            for own in firsts
        }
        originals = _copied_tables(found)
        if originals and before.ways_to(table).paths:
            originals = set()
        for own, path in firsts.items():
            if telling := [each for each in found[own] if _is_reason_to_hold(each, path, originals)]:
                changes.setdefault((path.view.name, path.block.name), _held(own, path, telling[0]))
    yield from changes.values()


def _is_reason_to_hold(namesake: Namesake, path: Path, originals: Collection[Parts]) -> bool:
    """Whether a namesake is reason enough to hold a path.

    People pick their own views' columns, and most names recur in some guarded explore. So it takes a likely copy.
    """
    is_of_a_copy = namesake.column is not None and namesake.column.table in originals
    return namesake.protection.is_by_name or is_of_a_copy or path.view.record is not None


def _copied_tables(found: Mapping[TableColumn, list[Namesake]]) -> set[Parts]:
    """Finds the tables that have protected columns of the very same names as most of the given columns."""
    telling = [own for own in found if tells_of_a_copy(own.path)]
    counts = Counter[Parts]()
    for own in telling:
        others = filter(None, (each.column for each in found[own]))
        counts.update({other.table for other in others if words_of(other.path) == words_of(own.path)})
    return {table for table, count in counts.items() if 2 * count > len(telling)}


def _held(column: TableColumn, path: Path, namesake: Namesake) -> Change:
    message = f"{path} would show column {shown(column)} for the first time, but {namesake.why}"
    explore = path.place.explore.name if path.place else ""
    change = Change(ChangeKind.WAS_WITHHELD, message, explore=explore, view=path.view.name, fields=(path.name,))
    return change.at(path.block.node)
