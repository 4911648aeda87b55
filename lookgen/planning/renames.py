"""Notices a column, a table or a schema that may have been renamed rather than dropped, and says so once."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from typing import NamedTuple

from lookgen.analysis.resolve.project import ResolvedProject
from lookgen.catalog import Kind, Table, TableName
from lookgen.findings import Finding, by_importance
from lookgen.plumbing.text import counted, shown
from lookgen.settings.writing import rename_command, rule_text
from lookgen.stored.delta import column_delta
from lookgen.stored.ledger import Ledger, digest, digests, key_of
from lookgen.stored.record import ColumnRecord, ViewRecord

_MOST_PAIRS = 2500  # past this the table was rebuilt, not renamed in
_ALIKE = 0.6
_MOST_PLACES = 5
_IF_NOT = "If not, add `--ignore possible-rename`. Without that, `--fix` leaves whatever uses the old name."


class Suspicion(NamedTuple):
    finding: Finding
    lost: frozenset[str]  # the views, fields, tables and columns that would not be missing after the rename


class TableOutline(NamedTuple):
    name: TableName
    columns: frozenset[str]  # their digests

    @classmethod
    def of_a_gone(cls, view: ViewRecord, ledger: Ledger) -> "TableOutline":
        """The columns that its view left out are known only to the ledger."""
        entry = ledger.entries.get(key_of(view.table))
        left_out = (each.column for each in (entry.columns if entry else ()) if not each.is_gone)
        return cls(view.table, frozenset((*digests(each.column for each in view.columns), *left_out)))

    @classmethod
    def of_a_new(cls, view: ViewRecord, table: Table) -> "TableOutline":
        """Outlines a new table, with the columns that rules leave out. A struct counts by its members, as in a view."""
        plain = (each.name for each in table.columns if each.type.kind is not Kind.STRUCT)
        return cls(view.table, frozenset(digests((*plain, *(each.column for each in view.columns)))))


def renamed_columns(old: ViewRecord, new: ViewRecord, dropped: Collection[str]) -> Iterator[Suspicion]:
    arrived, went, _ = column_delta(old.columns, new.columns)
    names = {column.name for column in new.columns}
    gone = [column for column in went if column.column in dropped and column.name not in names]
    for before, after in _column_pairs(gone, arrived):
        fields = (f"{old.view}.{name}" for name in (before.name, *before.fields))
        yield _of_a_column(new.table, before, after, fields)


def renamed_tables(
    before: Mapping[TableName, ViewRecord],
    after: Mapping[TableName, ViewRecord],
    dropped: Collection[tuple[str, str]],
    ledger: Ledger,
    tables: Iterable[Table],
) -> list[tuple[ViewRecord, ViewRecord]]:
    """`dropped` has a view with no column for each table that is gone."""
    lost = {view for view, column in dropped if not column} - {view.view for view in after.values()}
    if not lost:
        return []
    names = {view.view for view in before.values()}
    gone = {TableOutline.of_a_gone(view, ledger): view for view in before.values() if view.view in lost}
    new = {view.table: view for table, view in after.items() if table not in before and view.view not in names}
    arrived = {TableOutline.of_a_new(view, table): view for table in tables if (view := new.get(table.name))}
    return [(gone[old], arrived[new]) for old, new in _table_pairs(gone, arrived)]


def of_a_table(old: TableName, new: TableName, views: Iterable[str] = ()) -> Suspicion:
    names = (str(each) if old.catalog != new.catalog else each.short for each in (old, new))
    message = f"table {shown(old)} may have been renamed {shown(new)}"
    return Suspicion(
        Finding("possible-rename", message, _advice("table", *names), str(new)), frozenset({str(old), *views})
    )


def renamed_under_sql(
    project: ResolvedProject, tables: Sequence[Table], findings: Iterable[Finding]
) -> Iterator[Suspicion]:
    """Finds the renames of tables that have no generated view. Only the faults of people's SQL tell the old names."""
    ledger, views = project.ledger, project.sources.generated_views.values()
    missing = {each.missing for each in findings if each.code == "dropped-column"}
    today = {table.name: table for table in tables if table.columns} if missing else {}
    for name, shape in ((name, shape) for name, shape in ledger.shapes.items() if name in today):
        paths = (each.removeprefix(f"{name}.") for each in sorted(missing) if each.startswith(f"{name}."))
        types = {path: shape.columns[digest(path)] for path in paths if digest(path) in shape.order}
        gone = [ColumnRecord(path, of.text, of.kind, path) for path, of in types.items()]
        new = (each for each in today[name].columns if digest(each.name) not in shape.columns)
        arrived = [ColumnRecord(each.name, each.type.text, each.type.kind, each.name.lower()) for each in new]
        yield from (_of_a_column(name, before, after, ()) for before, after in _column_pairs(gone, arrived))
    lost = [TableOutline(name, frozenset(shape.order)) for name, shape in ledger.shapes.items() if str(name) in missing]
    unknown = (table for name, table in today.items() if name not in ledger.shapes) if lost else ()
    others = [TableOutline(table.name, frozenset(digests(each.name for each in table.columns))) for table in unknown]
    for was, now in _table_pairs(lost, others):
        yield of_a_table(was.name, now.name, (each.view for each in views if each.table == was.name))


def moved_schemas(
    known: Collection[TableName], present: Collection[TableName]
) -> Iterator[tuple[TableName, Suspicion]]:
    """Yields each schema that has none of its tables any more, while another that is new has most of their names."""
    had, has = _by_schema(known), _by_schema(present)
    for old in sorted(had.keys() - has.keys()):
        common = {new: len(had[old] & has[new]) for new in sorted(has.keys() - had.keys())}
        best = [new for new, count in common.items() if count == max(common.values()) >= _ALIKE * len(had[old])]
        if len(best) == 1:
            names = (str(each) if old.catalog != best[0].catalog else each.schema for each in (old, best[0]))
            message = f"schema {shown(old)} may have been renamed {shown(best[0])}"
            lost = frozenset(str(name) for name in known if name[:2] == old[:2])
            yield old, Suspicion(Finding("possible-rename", message, _advice("schema", *names), str(best[0])), lost)


def told_once(findings: Sequence[Finding], suspicions: Sequence[Suspicion]) -> list[Finding]:
    """Puts one finding in place of all those that a rename would mend. Of two suspicions, the earlier one counts."""
    by_name = {name: each for each in reversed(suspicions) for name in each.lost}
    explained: dict[Suspicion, list[Finding]] = {each: [] for each in suspicions if each in map(by_name.get, each.lost)}
    others: list[Finding] = []
    for finding in findings:
        suspicion = by_name.get(finding.missing) or by_name.get(finding.missing.partition(".")[0])
        (explained[suspicion] if suspicion and finding.line else others).append(finding)
    return [*others, *(_with_readers(each.finding, readers) for each, readers in explained.items())]


def _with_readers(finding: Finding, readers: Sequence[Finding]) -> Finding:
    """Moves a suspicion to the gravest of the faults that it explains, and tells how many there are."""
    if not readers:
        return finding
    first, *others = sorted(readers, key=by_importance)
    places = list(
        dict.fromkeys(
            f"{each.place}:{each.line}" for each in others if each.line != first.line or each.place != first.place
        )
    )
    elsewhere = f", and in {counted(len(places), 'more place')}: {', '.join(places[:_MOST_PLACES])}" if places else ""
    message = f"{finding.message}. The old name is still used here{elsewhere}{', …' * (len(places) > _MOST_PLACES)}"
    fix = f"{finding.fix}. {_IF_NOT}"
    return replace(finding, message=message, fix=fix, place=first.place, line=first.line, severity=first.severity)


def _of_a_column(table: TableName, before: ColumnRecord, after: ColumnRecord, fields: Iterable[str]) -> Suspicion:
    message = f"column {shown(before.column)} of {shown(table)} may have been renamed {shown(after.column)}"
    if "." in before.column + after.column:  # a member of a struct
        fix = f"If so, this rule keeps the old field names: {rule_text(table, f'name: {before.name}', [after.column])}"
    else:
        fix = _advice("column", f"{table.short}.{before.column}", after.column)
    lost = frozenset({*fields, f"{table}.{before.column.lower()}"})
    return Suspicion(Finding("possible-rename", message, fix, str(table)), lost)


def _advice(kind: str, old: str, new: str) -> str:
    return f"If so, run: {rename_command(kind, old, new)}"


def _by_schema(tables: Iterable[TableName]) -> dict[TableName, set[str]]:
    found = defaultdict(set)
    for table in tables:
        found[table._replace(table="")].add(table.table.lower())
    return found


def _column_pairs(gone: list[ColumnRecord], arrived: list[ColumnRecord]) -> Iterator[tuple[ColumnRecord, ColumnRecord]]:
    for before in gone if len(gone) * len(arrived) <= _MOST_PAIRS else ():
        if alike := [column for column in arrived if column.kind == before.kind]:
            after = max(alike, key=lambda column: _likeness(before.name, column.name))
            only_pair = len(alike) == 1 and sum(column.kind == before.kind for column in gone) == 1
            if (only_pair and after.type == before.type) or _likeness(before.name, after.name) >= _ALIKE:
                arrived.remove(after)
                yield before, after


def _table_pairs(
    gone: Collection[TableOutline], arrived: Collection[TableOutline]
) -> Iterator[tuple[TableOutline, TableOutline]]:
    """Among very many, as when a whole schema gets a prefix, only tables with the same columns are compared."""
    groups: defaultdict[frozenset[str], tuple[list[TableOutline], list[TableOutline]]] = defaultdict(lambda: ([], []))
    are_few = len(gone) * len(arrived) <= _MOST_PAIRS
    for side, tables in enumerate((gone, arrived)):
        for table in tables:
            groups[frozenset() if are_few else table.columns][side].append(table)
    for olds, news in (group for group in groups.values() if len(group[0]) * len(group[1]) <= _MOST_PAIRS):
        scored = [(score, old, new) for old in olds for new in news if (score := _table_likeness(old, new))]
        paired: set[TableName] = set()
        for _, old, new in sorted(scored, key=lambda each: (-each[0], each[1].name, each[2].name)):
            if paired.isdisjoint((old.name, new.name)):
                paired.update((old.name, new.name))
                yield old, new


def _table_likeness(old: TableOutline, new: TableOutline) -> float:
    """Gives 0 for unrelated tables. Many have just an id and a name, so few columns in common need like names too."""
    common = len(old.columns & new.columns)
    columns = common / max(len(old.columns), len(new.columns), 1)
    if columns < _ALIKE:
        return 0
    names = _likeness(old.name.table.lower(), new.name.table.lower())
    return 2 * columns + names if names >= _ALIKE or (common > 2 and columns >= 0.8) else 0


def _likeness(first: str, second: str) -> float:
    return SequenceMatcher(None, first, second).ratio()
