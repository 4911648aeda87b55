"""Looks up what a ledger says of a table or a column, which it knows only by their digests."""

from collections import defaultdict
from collections.abc import Iterator

from lookgen.analysis.lineage.known import outer_paths
from lookgen.analysis.lineage.origins import ROWS, Origin
from lookgen.analysis.lineage.tables import is_pattern, is_same_table
from lookgen.catalog import TableName
from lookgen.stored.ledger import Entry, Ledger, Withheld, digest, digests, key_of
from lookgen.warehouse.trace import EVERY_COLUMN, Parts


class LedgerIndex:
    def __init__(self, ledger: Ledger) -> None:
        self._by_schema: defaultdict[tuple[str, str], dict[str, Entry]] = defaultdict(dict)
        for key, entry in ledger.entries.items():
            self._by_schema[entry.schema][key] = entry

    def entries_for(self, table: Parts) -> Iterator[Entry]:
        """Yields the entries that a table's name in SQL may mean. A pattern may mean any, since names are digests."""
        for schema, entries in self._by_schema.items():
            if is_same_table(table[:-1], schema):
                own = [entries.get(key_of(TableName(*schema, table[-1])))]
                yield from entries.values() if is_pattern(table[-1]) else filter(None, own)


def read_by(origin: Origin, entry: Entry) -> list[Withheld]:
    """Lists the withheld columns of a table that an origin reads, whole or in part."""
    if origin.path == ROWS:
        return []
    if origin.path == EVERY_COLUMN:
        without = set(digests(origin.without))
        return [each for each in entry.columns if not each.is_gone and without.isdisjoint((each.column, *each.within))]
    outer = digests(outer_paths(origin.path))
    return [each for each in entry.columns if each.column in outer or digest(origin.path) in each.within]
