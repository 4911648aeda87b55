"""The columns that each table is known to have."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from itertools import accumulate

from lookgen.analysis.lineage.snippets import FILLER
from lookgen.analysis.lineage.tables import folded, is_pattern, is_same_table, names_of
from lookgen.analysis.resolve.project import ResolvedProject
from lookgen.catalog import Kind, Table, TableName, Type
from lookgen.ledger import Shape, digest, digests
from lookgen.record import ViewRecord
from lookgen.warehouse.trace import Parts

_Lazy = Callable[[], Shape]


class KnownTables:
    """A project knows a table from its ledger, or else from the record of a generated view."""

    def __init__(self, project: ResolvedProject) -> None:
        self._by_last_part: defaultdict[str, dict[TableName, tuple[list[Parts], _Lazy]]] = defaultdict(dict)
        self._patterns: set[str] = set()  # the wildcards among those
        self.find, self._made = cache(self._find), cache(lambda shape: shape())
        self._records = {each.table: each for each in project.sources.generated_views.values() if not each.array}
        for table, record in self._records.items():
            names = names_of(record, project.sources.constants()) if _is_renamed(record) else []
            self._add(table, names, partial(shape_of_record, record))
        for shape in project.ledger.shapes.values():
            self.add(shape)

    def by_record(self, table: TableName) -> Shape | None:
        return shape_of_record(self._records[table]) if table in self._records else None

    def add(self, shape: Shape) -> None:
        self._add(shape.table, [], lambda: shape)

    def add_tables(self, tables: Iterable[Table]) -> None:
        for table in tables:
            others = [(*table.name[:2], table.sql_name)] * bool(table.sql_name)
            self._add(table.name, [folded(each) for each in (table.name, *others)], partial(shape_of_table, table))

    def _add(self, table: TableName, names: list[Parts], shape: _Lazy) -> None:
        earlier, _ = self._by_last_part[table.table.lower()].get(table, ([folded(table)], shape))
        names = list(dict.fromkeys([*earlier, *names]))
        for name in names:
            self._by_last_part[name[-1]][table] = names, shape
            self._patterns.update([name[-1]] * is_pattern(name[-1]))

    def _find(self, written: Parts) -> Shape | None:
        """None where no table is known by that name, or several are."""
        last = written[-1].lower()
        parts = list(self._by_last_part) if is_pattern(last) and last != FILLER else [last, *self._patterns]
        namesakes = {table: each for part in parts for table, each in self._by_last_part.get(part, {}).items()}
        found = [
            self._made(shape)
            for names, shape in namesakes.values()
            if any(is_same_table(written, each) for each in names)
        ]
        found = [shape for shape in found if not shape.is_gone] or found
        exact = [shape for shape in found if folded(shape.table)[-len(written) :] == folded(written)]
        exact = [shape for shape in exact if shape.table[-len(written) :] == written] or exact
        return (exact or found)[0] if len(exact or found) == 1 else None

    def has(self, table: Parts, path: str) -> bool | None:
        shape = self.find(table)
        return None if shape is None or is_pattern(path) else has_column(shape, path)


def has_column(shape: Shape, path: str) -> bool:
    """What follows a column that is no struct, such as JSON, is not known and may be anything."""
    known = [shape.columns.get(digest(each)) for each in outer_paths(path)]
    innermost = next(filter(None, reversed(known)), None)
    return known[-1] is not None or (innermost is not None and innermost[0] is not Kind.STRUCT)


def outer_paths(path: str) -> list[str]:
    """A column or member, after all that it is within."""
    return list(accumulate(path.split("."), "{}.{}".format))


def shape_of_record(record: ViewRecord) -> Shape:
    """A record has only the leaves that have fields, and does not know their order."""
    leaves = [column for view in record.all_views for column in view.columns]
    outer = {digest(path): (Kind.OTHER, "") for each in leaves for path in outer_paths(each.column)[:-1]}
    columns = outer | {digest(each.column): (each.kind, "" if each.kind.is_nested else each.type) for each in leaves}
    return Shape(record.table, columns, keys=_keys(record.key, *record.unique))


def shape_of_table(table: Table) -> Shape:
    columns = dict(pair for column in table.columns for pair in _with_members(column.name, column.type))
    order = tuple(digest(column.name) for column in table.columns)
    return Shape(table.name, columns, order, _keys(table.primary_key, *table.other_keys, *table.unique))


def _with_members(path: str, of: Type) -> Iterator[tuple[str, tuple[Kind, str]]]:
    inner = of
    while inner.element:
        inner = inner.element
    is_whole = bool(inner.fields) and not (inner.truncated or inner.is_too_deep)
    kind = Kind.STRUCT if is_whole else Kind.OTHER if of.kind is Kind.STRUCT else of.kind
    yield digest(path), (kind, "" if of.kind.is_nested else of.text)
    for name, member in inner.fields:
        yield from _with_members(f"{path}.{name}", member)


def _keys(*keys: tuple[str, ...]) -> tuple[tuple[str, ...], ...]:
    return tuple(sorted({digests(key) for key in keys if key}))


def _is_renamed(record: ViewRecord) -> bool:
    """Whether its `sql_table_name` may spell another table's name. Few do, and this is quick to tell."""
    written = record.sql_table_name.replace('"', "").replace("`", "")
    return not f".{record.table}".endswith(f".{written}")
