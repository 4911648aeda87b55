"""The generated views that a change adds or alters, and the hold for what one of them would publish."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from lookgen.analysis.access.protected import TableColumn
from lookgen.analysis.access.wording import keep_it_out
from lookgen.analysis.lineage.tables import folded
from lookgen.analysis.resolve.project import ResolvedProject
from lookgen.plumbing.text import listed, shown
from lookgen.result.changes import Change, ChangeKind
from lookgen.stored.delta import ColumnDelta, table_delta
from lookgen.stored.ledger import Doubt, Entry, Ledger, key_of
from lookgen.stored.record import ColumnRecord, ViewRecord

_MOST_COLUMNS_IN_A_RULE = 6  # for a new table with more, the advice is to exclude the table
_NO_ENTRY = Entry(("", ""), "")


@dataclass
class Arrival:
    """A generated view that is new, or whose table's columns differ."""

    path: str
    record: ViewRecord
    previous: ViewRecord | None
    written: Collection[str] = ()  # the fields of the hand-written view whose place it takes

    @property  # not kept, since on a first run that would be every column of the warehouse
    def delta(self) -> ColumnDelta:
        """The columns that came, went and stayed.

        A column whose fields people had written is not new. The comparison holds any change to their SQL.
        """
        delta = table_delta(self.previous, self.record)
        if not self.written:
            return delta
        had = (each for each in self.record.columns if all(name in self.written for name in each.fields))
        known = {each.column for each in had}
        return delta._replace(came=[each for each in delta.came if each.column not in known])

    @property
    def is_of_a_new_table(self) -> bool:
        return self.previous is None or key_of(self.previous.table) != self.key

    @property
    def key(self) -> str:
        return key_of(self.record.table)

    def entry_in(self, ledger: Ledger) -> Entry:
        return ledger.entries.get(self.key, _NO_ENTRY)

    def earlier_entry_in(self, ledger: Ledger) -> Entry:
        """Gives the entry of the table that the view read before, which may have had another name."""
        return ledger.entries.get(key_of((self.previous or self.record).table), _NO_ENTRY)

    def column(self, column: ColumnRecord) -> TableColumn:
        return TableColumn(folded(self.record.table), column.column.lower())

    def held(self, kind: ChangeKind, columns: Sequence[ColumnRecord], why: str, verb: str = "would publish") -> Change:
        """Makes the change that holds the given columns or, if none are given, the whole table."""
        record, names = self.record, [each.column for each in columns]
        what = f"{'columns' if names[1:] else 'column'} {listed(names)}" if names else f"table {shown(record.table)}"
        is_too_long = self.previous is None and len(names) > _MOST_COLUMNS_IN_A_RULE
        return Change(
            kind,
            f"view {record.view} {verb} {what}, but {why}",
            view=record.view,
            fields=tuple(name for each in columns for name in each.fields),
            column=names[0] if names else "",
            place=self.path,
            fix=keep_it_out(kind, record.table, () if is_too_long else names),
        )


def arrivals_among(paths: Collection[str], old: ResolvedProject, new: ResolvedProject) -> list[Arrival]:
    had = {key_of(each.table): each for each in old.sources.generated_views.values() if not each.array}

    def written(name: str) -> Collection[str]:
        is_peoples = name not in old.sources.generated_views and old.whole.declarations("view", name)
        return view.fields if is_peoples and (view := old.whole.view(name)) and view.is_defined else ()

    def previous(record: ViewRecord) -> ViewRecord | None:
        """Finds the earlier record of the same table or, failing that, of the same view.

        A view that now reads another table is held for that, and the columns that it had are not new.
        """
        return (had.get(key_of(record.table)) or old.sources.generated_views.get(record.view)) if had else None

    return [
        Arrival(path, record, previous(record), written(record.view))
        for path in paths
        if isinstance(record := new.sources.records.get(path), ViewRecord)
    ]


def kind_of(doubt: Doubt) -> ChangeKind:
    return ChangeKind.LOOKS_SECRET if doubt.looks_secret else ChangeKind.WAS_WITHHELD
