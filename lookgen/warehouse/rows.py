"""Builds tables from the rows of bulk queries. Every row starts with a schema and a table name."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from math import inf
from sys import intern

from msgspec.structs import replace

from lookgen.catalog import NO_TAGS, Column, ForeignKey, Note, Partition, Table, TableName, Type
from lookgen.warehouse.dialect import Row


class TableBuilder:
    def __init__(self, catalog: str, table_rows: Iterable[Row]) -> None:
        """Makes a table of each row of schema, table, comment, and why it is unusable, if it is."""
        self._tables = {
            (schema, name): Table(TableName(catalog, schema, name), comment=comment or "", unusable=why or "")
            for schema, name, comment, why in table_rows
        }

    @property
    def tables(self) -> list[Table]:
        return list(self._tables.values())

    def add_columns(self, rows: Iterable[Row], parse_type: Callable[[str], Type]) -> None:
        """Takes rows of schema, table, column, type, comment, whether the login may read it, and its position."""
        in_order = sorted(rows, key=lambda row: inf if row[6] is None else int(row[6]))  # a pseudo-column has no place
        for table, (name, type_text, comment, readable, _) in self._by_table(in_order):
            name, comment = intern(str(name)), intern(str(comment or ""))  # most recur from table to table
            table.columns.append(Column(name, parse_type(type_text or ""), comment, readable=bool(readable)))

    def add_primary_keys(self, rows: Iterable[Row]) -> None:
        """Takes rows of schema, table, position in the key, and column."""
        for table, (_, column) in sorted(self._by_table(rows), key=lambda pair: pair[1][0]):
            table.primary_key += (column,)

    def add_unique_keys(self, rows: Iterable[Row]) -> None:
        """Takes rows of schema, table, constraint, position, and column."""
        for table, key in self._by_constraint(rows):
            table.unique.append(tuple(part[1] for part in key))

    def add_foreign_keys(self, rows: Iterable[Row]) -> None:
        """Takes rows of schema, table, constraint, position, column, and the four parts of the target column's name."""
        for table, key in self._by_constraint(rows):
            target = TableName(*key[0][2:5]) if key[0][4] else None
            columns, target_columns = tuple(part[1] for part in key), tuple(part[5] for part in key if part[5])
            table.foreign_keys.append(ForeignKey(columns, target, target_columns))

    def add_partitions(self, rows: Iterable[Row]) -> None:
        """Takes rows of schema, table, column, and whether a filter on it is required. Of several, a date is best."""
        for table, (name, required) in sorted(self._by_table(rows), key=lambda pair: pair[1][0]):
            is_time = any(column.name == name and column.type.kind.is_time for column in table.columns)
            if is_time or table.partition is None:
                table.partition = Partition(name, bool(required))

    def _by_constraint(self, rows: Iterable[Row]) -> Iterator[tuple[Table, list[Row]]]:
        parts: defaultdict[tuple[TableName, str], list[Row]] = defaultdict(list)
        for table, (constraint, *part) in self._by_table(rows):
            parts[table.name, constraint].append(part)
        for (name, _), key in sorted(parts.items()):
            yield self._tables[name.schema, name.table], sorted(key, key=lambda part: part[0])

    def add_tags(self, rows: Iterable[Row]) -> None:
        """Takes rows of schema, table, column (none for the table's own tag), tag, and value."""
        tags: defaultdict[TableName, defaultdict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
        for table, (column, tag, value) in self._by_table(rows):
            tags[table.name][(column or "").lower()] |= {tag.lower(), f"{tag}={value or ''}".lower()}
        for name, by_path in tags.items():
            table = self._tables[name.schema, name.table]
            table.tags = frozenset(by_path.pop("", ()))
            for each in table.columns:
                each.tags = frozenset(by_path.get(each.name.lower(), NO_TAGS))
            for path in (path for path in by_path if "." in path):
                table.nested[path] = replace(table.nested.get(path, Note()), tags=frozenset(by_path[path]))

    def _by_table(self, rows: Iterable[Row]) -> Iterator[tuple[Table, Row]]:
        for row in rows:
            # A table made between two queries waits for the next run.
            if table := self._tables.get((row[0], row[1])):
                yield table, row[2:]
