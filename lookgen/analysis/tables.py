"""Tells which generated view's table a view reads."""

import re
from collections import defaultdict
from collections.abc import Iterable

from lookgen.analysis.merged import View
from lookgen.lookml.record import ViewRecord


class TableIndex:
    def __init__(self, records: Iterable[ViewRecord]) -> None:
        self._tables: dict[View, ViewRecord | None] = {}
        self._records: defaultdict[str, list[ViewRecord]] = defaultdict(list)
        for record in records:
            parts = [part.lower() for part in record.table]
            spellings = {".".join(parts[start:]) for start in range(3)}
            for spelling in (*spellings, f"${{{record.view}.sql_table_name}}"):
                self._records[spelling].append(record)

    def read_by(self, view: View) -> ViewRecord | None:
        """A hand-written view may read the same table under a name of its own."""
        if view not in self._tables:
            self._tables[view] = self._look_up(view)
        return self._tables[view]

    def _look_up(self, view: View) -> ViewRecord | None:
        if any(view.block.each("derived_table")):
            return None
        table = view.block.get("sql_table_name")
        if view.record and table == view.record.sql_table_name:
            return view.record
        found = self._records.get(re.sub(r'["`\s]', "", table).lower(), [])
        return found[0] if len(found) == 1 else view.record if not found else None
