"""Gathers the holds for all that is published for the first time, where no old path can be the measure."""

from collections.abc import Collection, Iterator, Sequence
from itertools import chain

from msgspec.structs import replace

from lookgen.analysis.access.arrivals import Arrival, arrivals_among
from lookgen.analysis.access.doubts import newly_doubted
from lookgen.analysis.access.first_paths import held_first_paths
from lookgen.analysis.access.names import Names, word_digests
from lookgen.analysis.access.new_columns import NewColumns
from lookgen.analysis.access.new_paths import NewPaths
from lookgen.analysis.access.new_tables import held_tables
from lookgen.analysis.access.paths import Access, Path
from lookgen.analysis.access.protected import Protected
from lookgen.plumbing.forking import on_all_cores
from lookgen.plumbing.text import shown
from lookgen.result.changes import REFUSALS, Change, ChangeKind
from lookgen.stored.ledger import How, Ledger
from lookgen.stored.record import ColumnRecord


class Newcomers:
    def __init__(self, before: Access, after: Access, paths: Collection[str]) -> None:
        """Finds the views that arrive among `paths`, the files that differ, and the names that were protected."""
        self._before, self._after = before, after
        self._arrivals = arrivals_among(paths, before.project, after.project)
        ledgers = [_less_omitted(before.project.ledger, after.project.ledger)]
        # On a first run, whoever wrote the rules has just seen the tables that they leave open.
        self._is_a_first_run = not before.project.sources.generated_views
        if not self._is_a_first_run:
            ledgers.append(_counting_at_once(after.project.ledger, before.project.ledger))
        self._protected = Protected(before, ledgers)
        self._columns = NewColumns(before, after, self._protected)

    def holds(self, new_paths: NewPaths, already_held: Sequence[Change]) -> list[Change]:
        before, after, arrivals = self._before, self._after, self._arrivals
        told = {(each.view, each.column) for each in already_held if _is_of_a_view_or_column(each)}
        found = [*held_tables(arrivals, before, after), *newly_doubted(arrivals, before.project, after.project)]
        found = [each for each in found if (each.view, "") not in told]
        told |= {(each.view, each.column) for each in found}
        untold = [each for each in arrivals if (each.record.view, "") not in told]
        found += chain.from_iterable(on_all_cores(lambda each: list(self._columns.holds(each, told)), untold))
        found += self.like([*already_held, *self._less_first_guesses(found)])

        held_views = {each.view for each in (*already_held, *found)}
        paths = [*(each for each, _ in new_paths.readers), *new_paths.paths, *self._with_namesakes(new_paths)]
        if paths := [each for each in paths if each.view.name not in held_views]:
            judged = {arrival.column(each) for arrival in arrivals for each in arrival.delta.came}
            found += held_first_paths(paths, judged, self._protected, before, after)
        return found

    def like(self, held: Sequence[Change]) -> list[Change]:
        """Holds the new columns that are named like those which are held, or were refused."""
        fields = {(each.view, name) for each in held for name in each.fields}
        refused = {each.view for each in held if each.kind in REFUSALS and not each.fields}
        whole = {each.view for each in held if not (each.fields or each.explore)}
        names, others = Names[str](), []
        for arrival, column in self._new_columns() if held else ():
            is_held = any((view.view, name) in fields for view in arrival.record.all_views for name in column.fields)
            if is_held or arrival.record.view in refused:
                names.add(word_digests(column.column), column.column)
            elif arrival.record.view not in whole:
                others.append((arrival, column))
        found = []
        for arrival, column in others if names else ():
            like = next(names.contained_in(column.column), None)
            if like and self._columns.is_open(arrival, column) and not self._protected.is_open(like):
                why = f"it is named like {shown(like)}, which waits for a person"
                found.append(arrival.held(ChangeKind.WAS_WITHHELD, [column], why))
        return found

    def _with_namesakes(self, new_paths: NewPaths) -> Iterator[Path]:
        """Yields the new paths to each old, undisputed view that has a column named like a protected one."""
        records = self._before.project.sources.generated_views
        for place in new_paths.undisputed_places() if records else ():
            record = records.get(place.explore.view_names[place.alias])
            if record and any(any(self._protected.namesakes_of(each.column)) for each in record.columns):
                yield from self._after.paths(place)

    def _less_first_guesses(self, held: list[Change]) -> list[Change]:
        """Leaves out of a first run's holds those that only guess from a name that a column is secret.

        On a first run every name is new, and a guess from one name is no reason to hold all that resemble it.
        """
        if not self._is_a_first_run:
            return held
        marked = {each.record.view for each in self._arrivals if each.entry_in(self._after.project.ledger).doubts}
        return [each for each in held if each.kind is not ChangeKind.LOOKS_SECRET or each.view in marked]

    def _new_columns(self) -> Iterator[tuple[Arrival, ColumnRecord]]:
        return ((arrival, column) for arrival in self._arrivals for column in arrival.delta.came)


def _is_of_a_view_or_column(change: Change) -> bool:
    return not change.explore and bool(change.column or not change.fields)


def _less_omitted(old: Ledger, new: Ledger) -> Ledger:
    """Removes from a ledger of the first format the columns that the new ledger says were only omitted.

    The first format calls it excluded when adopt has only left a column out. The next run knows better.
    """
    if old.format != 1:
        return old
    entries = dict(old.entries)
    for key in old.entries.keys() & new.entries.keys():
        omitted = {each.column for each in new.entries[key].columns if each.how is How.OMITTED}
        kept = tuple(each for each in entries[key].columns if each.column not in omitted)
        entries[key] = replace(entries[key], columns=kept)
    return Ledger(entries)


def _counting_at_once(new: Ledger, old: Ledger) -> Ledger:
    """Keeps the entries of a new ledger whose names count in this very run.

    A table that is withheld whole has many ordinary names, so those count only once it has been remembered.
    """
    return Ledger({key: entry for key, entry in new.entries.items() if not entry.whole or key in old.entries})
