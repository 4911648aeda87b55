"""Notices a column or a table that may have been renamed rather than dropped."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from difflib import SequenceMatcher

from lookgen.catalog import TableName
from lookgen.delta import column_delta
from lookgen.findings import Finding
from lookgen.record import ColumnRecord, ViewRecord
from lookgen.settings.writing import rule_text
from lookgen.text import shown

_MOST_PAIRS = 2500  # past this the table was rebuilt, not renamed in
_ALIKE = 0.6


def possible_renames(old: ViewRecord, new: ViewRecord, dropped: set[str]) -> Iterator[Finding]:
    arrived, went, _ = column_delta(old.columns, new.columns)
    names = {column.name for column in new.columns}
    gone = [column for column in went if column.column in dropped and column.name not in names]
    if len(gone) * len(arrived) > _MOST_PAIRS:
        return
    for before in gone:
        alike = [column for column in arrived if column.kind == before.kind]
        if not alike:
            continue
        after = max(alike, key=lambda column: _likeness(before, column))
        only_pair = len(alike) == 1 and sum(column.kind == before.kind for column in gone) == 1
        if (only_pair and after.type == before.type) or _likeness(before, after) >= _ALIKE:
            arrived.remove(after)
            rule = rule_text(new.table, f"name: {before.name}", [after.column])
            yield Finding(
                "possible-rename",
                f"column {shown(before.column)} may have been renamed {shown(after.column)}",
                f"If so, this rule keeps the old field names: {rule}",
                str(new.table),
            )


def _likeness(first: ColumnRecord, second: ColumnRecord) -> float:
    return SequenceMatcher(None, first.name, second.name).ratio()


def renamed_tables(
    before: Mapping[TableName, ViewRecord], after: Mapping[TableName, ViewRecord], dropped: Collection[tuple[str, str]]
) -> list[tuple[ViewRecord, ViewRecord]]:
    """`dropped` has a view with no column for each table that is gone."""
    lost = {view for view, column in dropped if not column} - {view.view for view in after.values()}
    if not lost:
        return []
    names = {view.view for view in before.values()}
    gone = [view for view in before.values() if view.view in lost]
    arrived = [view for table, view in after.items() if table not in before and view.view not in names]
    return list(_pairs(gone, arrived))


def table_rename(old: ViewRecord, new: ViewRecord) -> Finding:
    message = f"table {shown(old.table)} may have been renamed {shown(new.table)}"
    fix = f"If so, this rule keeps the old view name: {rule_text(new.table, f'name: {old.view}')}"
    return Finding("possible-rename", message, fix, str(new.table))


def _pairs(gone: list[ViewRecord], arrived: list[ViewRecord]) -> Iterator[tuple[ViewRecord, ViewRecord]]:
    """Among very many, as when a whole schema gets a prefix, only tables with the same columns are compared."""
    groups: defaultdict[frozenset[str], tuple[list[ViewRecord], list[ViewRecord]]] = defaultdict(lambda: ([], []))
    are_few = len(gone) * len(arrived) <= _MOST_PAIRS
    for side, views in enumerate((gone, arrived)):
        for view in views:
            groups[frozenset() if are_few else _columns(view)][side].append(view)
    for olds, news in (group for group in groups.values() if len(group[0]) * len(group[1]) <= _MOST_PAIRS):
        scored = [(score, old, new) for old in olds for new in news if (score := _table_likeness(old, new))]
        paired: set[str] = set()
        for _, old, new in sorted(scored, key=lambda each: (-each[0], each[1].view, each[2].view)):
            if paired.isdisjoint((old.view, new.view)):
                paired.update((old.view, new.view))
                yield old, new


def _columns(view: ViewRecord) -> frozenset[str]:
    return frozenset(column.column.lower() for column in view.columns)


def _table_likeness(old: ViewRecord, new: ViewRecord) -> float:
    """0 for unrelated tables. Many have just an id and a name, so few columns in common need like names too."""
    first, second = _columns(old), _columns(new)
    common = len(first & second)
    columns = common / max(len(first), len(second), 1)
    if columns < _ALIKE:
        return 0
    names = SequenceMatcher(None, old.table.table.lower(), new.table.table.lower()).ratio()
    return 2 * columns + names if names >= _ALIKE or (common > 2 and columns >= 0.8) else 0
