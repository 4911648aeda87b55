"""Holds a table, or a column that is already published, which the ledger has only now marked."""

from collections.abc import Iterator, Sequence

from lookgen.analysis.access.arrivals import Arrival, kind_of
from lookgen.analysis.resolve.project import ResolvedProject
from lookgen.result.changes import Change, ChangeKind
from lookgen.stored.ledger import digest, key_of
from lookgen.stored.record import ViewRecord


def newly_doubted(arrivals: Sequence[Arrival], old: ResolvedProject, new: ResolvedProject) -> Iterator[Change]:
    """Yields a hold for each new doubt that the ledger has of a table or of a published column.

    A tag may come with no change to the view, so every published table counts.
    """
    entries = {key: entry for key, entry in new.ledger.entries.items() if entry.doubts}
    if not entries:
        return
    records = new.sources.records.items()
    views = {key_of(each.table): Arrival(path, each, each) for path, each in records if isinstance(each, ViewRecord)}
    views |= {each.key: each for each in arrivals}
    for view in (views[key] for key in entries if key in views):
        known = {each.column for each in view.earlier_entry_in(old.ledger).doubts}
        for doubt in entries[view.key].doubts:
            if not doubt.column and view.previous is None:
                yield view.held(kind_of(doubt), [], doubt.why)
            elif doubt.column not in known:
                columns = [now for _, now in view.delta.stayed if digest(now.column) == doubt.column]
                if columns or not doubt.column:
                    yield view.held(ChangeKind.WAS_WITHHELD, columns, f"now {doubt.why}", "publishes")
