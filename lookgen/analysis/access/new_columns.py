"""Holds a generated view's new column that is named like a protected one, takes one's place, or looks secret."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import lru_cache

from lookgen.analysis.access.arrivals import Arrival, kind_of
from lookgen.analysis.access.names import tells_of_a_copy
from lookgen.analysis.access.namesakes import namesakes
from lookgen.analysis.access.paths import Access
from lookgen.analysis.access.protected import Protected
from lookgen.analysis.lineage.origins import StepKind
from lookgen.catalog import NO_TAGS
from lookgen.lookml.language import GRANTS
from lookgen.lookml.spelling import lookml_name
from lookgen.result.changes import Change, ChangeKind
from lookgen.secrecy.secret_names import why_secret
from lookgen.stored.ledger import Entry, How, digest, digests
from lookgen.stored.record import ColumnRecord, ViewRecord

_RENAMED = "a column that was withheld is gone, and may have been renamed"
_COPIED = "every way to columns of those names has a guard"


class NewColumns:
    def __init__(self, before: Access, after: Access, protected: Protected) -> None:
        self._before, self._after, self._protected = before, after, protected

    def holds(self, arrival: Arrival, told: Collection[tuple[str, str]]) -> Iterator[Change]:
        """Yields the holds for a view's new columns, but for those in `told`: the (view, column) pairs already held."""
        record, entry = arrival.record, arrival.entry_in(self._after.project.ledger)
        doubts = {each.column: each for each in entry.doubts}
        is_replacing = arrival.previous and arrival.delta.came and self._has_lost_a_protected_column(arrival, entry)
        by_reason: defaultdict[str, list[ColumnRecord]] = defaultdict(list)
        copied = []
        for column in arrival.delta.came:
            if told and any((view.view, column.column) in told for view in record.all_views):
                continue
            why, is_copied = self._likeness(arrival, column) if self._protected.has_names else ("", False)
            copied += [column] * is_copied
            if why or (is_replacing and self.is_open(arrival, column)):
                by_reason[why or _RENAMED].append(column)
            elif doubts and (doubt := doubts.get(digest(column.column))):
                if self.is_open(arrival, column):
                    yield arrival.held(kind_of(doubt), [column], doubt.why)
            elif (why := _why_secret(column, record, entry)) and self.is_open(arrival, column):
                yield arrival.held(ChangeKind.LOOKS_SECRET, [column], why)
        if copied and arrival.previous is None and _are_most_of(copied, arrival):
            by_reason[_COPIED] = copied
        yield from (arrival.held(ChangeKind.WAS_WITHHELD, columns, why) for why, columns in by_reason.items())

    def is_open(self, arrival: Arrival, column: ColumnRecord) -> bool:
        """Whether a column has a field with no grant, and no view showed the column before."""
        table, path = arrival.column(column)
        others = [each for each in self._before.state.near.files(table) if each != arrival.path]
        old = self._before.ways_to(table).to(path).readers if others else ()
        if any(each.shows(path) for each in old):
            return False
        project = self._after.project
        files = {each for view in arrival.record.all_views for each in project.files_declaring(view.view)}
        if not any(GRANTS in project.sources.files[each] for each in files):
            return True
        own = (each for each in self._after.ways_to(table).to(path).readers if each.name in column.fields)
        return any(each.view.record and all(step.kind is not StepKind.GRANT for step in each.guards) for each in own)

    def _likeness(self, arrival: Arrival, column: ColumnRecord) -> tuple[str, bool]:
        """Gives the reason to hold a column for its name, if any, and else whether it has a latent namesake."""
        is_copied = False
        for each in namesakes(arrival.column(column), column.column, self._protected, self._before, self._after):
            if not each.is_latent:
                return each.why, False
            is_copied = True
        return "", is_copied

    def _has_lost_a_protected_column(self, arrival: Arrival, entry: Entry) -> bool:
        """Whether a protected column has left the table.

        One does not count if a rule has followed it to its new name.
        """
        was = arrival.earlier_entry_in(self._before.project.ledger)
        had = set() if was.whole else {each.column for each in was.columns if each.how is not How.OMITTED}
        gone = set(had)
        for column in arrival.delta.went:
            if (protection := self._protected.of(arrival.column(column))) and not protection.is_by_explores:
                gone.add(digest(column.column))
        if not gone:
            return False
        live = [each for each in entry.columns if not each.is_gone]
        gone -= {each.column for each in live}
        gone -= set(digests(each.column for view in arrival.record.all_views for each in view.columns))
        return len(gone) > sum(each.by_name and each.column not in had for each in live)


def _are_most_of(copied: list[ColumnRecord], arrival: Arrival) -> bool:
    some, every = (sum(tells_of_a_copy(each.column) for each in own) for own in (copied, arrival.delta.came))
    return 2 * some > every


def _why_secret(column: ColumnRecord, record: ViewRecord, entry: Entry) -> str:
    why = why_secret(_spelled(column.column), column.kind, NO_TAGS, (), record.table.table)
    is_cleared = why and not {"", digest(column.column)}.isdisjoint(entry.cleared)
    return "" if is_cleared else why


@lru_cache(maxsize=1 << 16)
def _spelled(path: str) -> str:
    return "__".join(lookml_name(part, "column") for part in path.split(".") if part)
