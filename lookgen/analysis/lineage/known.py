"""The columns that each table is known to have."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from itertools import accumulate
from typing import NamedTuple

from lookgen.analysis.lineage.tables import folded, is_pattern, is_same_table, names_of
from lookgen.analysis.lineage.tracing import FILLER
from lookgen.analysis.resolve.project import ResolvedProject
from lookgen.catalog import Kind, Table, TableName, Type
from lookgen.lookml.spelling import short_hash
from lookgen.stored.ledger import ColumnType, TableShape, digest, digests
from lookgen.stored.record import ViewRecord
from lookgen.warehouse.trace import Parts

_DEFAULT_SCHEMAS = ("public", "main", "default")


class _Known(NamedTuple):
    names: list[Parts]  # by which SQL may call the table
    shape: Callable[[], TableShape]  # made on demand, since few are ever needed


class KnownTables:
    """The tables that a project knows, from its ledger or else from the record of a generated view."""

    def __init__(self, project: ResolvedProject) -> None:
        self._tables: dict[TableName, _Known] = {}
        self._by_last_part: defaultdict[str, dict[TableName, None]] = defaultdict(dict)
        self._patterns: set[str] = set()  # the last parts that are wildcards
        self.find, self._made = cache(self._find), cache(lambda shape: shape())
        self._records = {each.table: each for each in project.sources.generated_views.values() if not each.array}
        constants = project.sources.constants()
        for table, record in self._records.items():
            self._add(table, names_of(record, constants), partial(shape_of_record, record))
        self.add_shapes(project.ledger.shapes.values())

    def record(self, table: TableName) -> ViewRecord | None:
        return self._records.get(table)

    def by_record(self, table: TableName) -> TableShape | None:
        return shape_of_record(self._records[table]) if table in self._records else None

    def add_shapes(self, shapes: Iterable[TableShape]) -> None:
        for shape in shapes:
            self._add(shape.table, [folded(shape.table)], partial(lambda each: each, shape))

    def add_tables(self, tables: Iterable[Table]) -> None:
        for table in tables:
            others = [folded((*table.name[:2], table.sql_name))] if table.sql_name else []
            self._add(table.name, [folded(table.name), *others], partial(shape_of_table, table))

    def candidates(self, written: Parts) -> list[TableShape]:
        """Lists every known table that a name may mean."""
        last = written[-1].lower()
        parts = self._by_last_part if is_pattern(last) and last != FILLER else [last, *self._patterns]
        namesakes = (self._tables[table] for part in parts for table in self._by_last_part.get(part, ()))
        found = {each.shape: None for each in namesakes if any(is_same_table(written, name) for name in each.names)}
        return list(map(self._made, found))

    def name_of(self, written: Parts) -> TableName:
        shape = self.find(written)
        return shape.table if shape else TableName(*("", "", *written)[-3:])

    def has(self, table: Parts, path: str) -> bool | None:
        """Whether a table has a column, or None if that is not known."""
        shape = self.find(table)
        return None if shape is None or shape.is_gone or is_pattern(path) else has_column(shape, path)

    def _add(self, table: TableName, names: list[Parts], shape: Callable[[], TableShape]) -> None:
        if earlier := self._tables.get(table):
            names = list(dict.fromkeys([*earlier.names, *names]))
        self._tables[table] = _Known(names, shape)
        for *_, last in names:
            self._by_last_part[last][table] = None
            if is_pattern(last):
                self._patterns.add(last)

    def _find(self, written: Parts) -> TableShape | None:
        """Finds the table that a name means, or gives None if no known table has it, or several fit equally well."""

        def fit(shape: TableShape) -> tuple[bool, ...]:
            is_on_the_path = len(written) == 1 and shape.table.schema.lower() in _DEFAULT_SCHEMAS
            is_spelled_so = shape.table[-len(written) :] == written
            is_its_own_name = folded(shape.table)[-len(written) :] == folded(written)
            return is_on_the_path, not shape.is_gone, is_its_own_name, is_spelled_so

        found = sorted(self.candidates(written), key=fit, reverse=True)
        return found[0] if found and not (found[1:] and fit(found[1]) == fit(found[0])) else None


def has_column(shape: TableShape, path: str) -> bool:
    """Whether a table has a column or member. What is within JSON and the like is not known, and may be anything."""
    known = [shape.columns.get(digest(each)) for each in outer_paths(path)]
    innermost = next(filter(None, reversed(known)), None)
    return known[-1] is not None or (innermost is not None and innermost.kind is not Kind.STRUCT)


def outer_paths(path: str) -> list[str]:
    """Lists the paths from a column down to one of its members: `a`, `a.b` and `a.b.c`."""
    return list(accumulate(path.split("."), "{}.{}".format))


def spelling(name: str) -> str:
    """Gives a digest that tells a name's letter case, or nothing for a name in lower case."""
    return "" if name == name.lower() else short_hash(name, 3)


def shape_of_record(record: ViewRecord) -> TableShape:
    """Makes a table's shape from a record, which has only the columns that have fields, and not their order."""
    leaves = [column for view in record.all_views for column in view.columns]
    columns = {digest(path): ColumnType(Kind.OTHER, "") for each in leaves for path in outer_paths(each.column)[:-1]}
    columns |= {digest(each.column): ColumnType(each.kind, "" if each.kind.is_nested else each.type) for each in leaves}
    spellings = _spellings(each.column.partition(".")[0] for each in leaves)
    return TableShape(record.table, columns, keys=_keys(record.key, *record.unique), spellings=spellings)


def shape_of_table(table: Table) -> TableShape:
    columns = dict(pair for column in table.columns for pair in _with_members(column.name, column.type))
    names = [column.name for column in table.columns]
    keys = _keys(table.primary_key, *table.other_keys, *table.unique)
    return TableShape(table.name, columns, tuple(map(digest, names)), keys, spellings=_spellings(names))


def _with_members(path: str, of: Type) -> Iterator[tuple[str, ColumnType]]:
    inner = of
    while inner.element:
        inner = inner.element
    is_whole = bool(inner.fields) and not (inner.truncated or inner.is_too_deep)
    kind = Kind.STRUCT if is_whole else Kind.OTHER if of.kind is Kind.STRUCT else of.kind
    yield digest(path), ColumnType(kind, "" if of.kind.is_nested else of.text)
    for name, member in inner.fields:
        yield from _with_members(f"{path}.{name}", member)


def _keys(*keys: tuple[str, ...]) -> tuple[tuple[str, ...], ...]:
    return tuple(sorted({digests(key) for key in keys if key}))


def _spellings(names: Iterable[str]) -> dict[str, str]:
    return {digest(name): spelling(name) for name in sorted(names) if spelling(name)}
