"""Holds one table as a transformation project describes it, and what that adds to the table itself."""

from collections.abc import Callable, Iterable, Iterator
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Any

from msgspec import Struct

from lookgen.artifacts.borrowed.definitions import ModelMeta
from lookgen.catalog import Column, ForeignKey, History, Note, Partition, Table, TableName
from lookgen.catalog.environments import Environments
from lookgen.findings import Finding
from lookgen.plumbing.text import listed
from lookgen.warehouse.metric_views import read_definition
from lookgen.warehouse.syntax import SqlSyntax

_NO_NOTE = Note()


def one_or_many(value: object) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


class ProjectModel(Struct):
    """Holds what a project says of one table. It names columns as SQL would, with quotes or without."""

    id: str
    name: TableName
    own_name: str  # in the project, which may give the table an alias
    resource: str  # as the `resources` setting names it
    package: str = ""
    path: str = ""
    tags: frozenset[str] = frozenset()
    comment: str = ""
    meta: dict[str, Any] = {}
    column_meta: dict[str, Any] = {}
    comments: dict[str, str] = {}  # of all that it documents: by column, or by dotted path
    notes: dict[str, Note] = {}  # the tags and values of those that have any
    keys: list[tuple[str, ...]] = []  # best first
    unique: list[tuple[str, ...]] = []  # but perhaps NULL
    not_null: list[str] = []
    merge_key: tuple[str, ...] = ()
    computed: dict[str, str] = {}  # the SQL of columns that keys and joins need, though the table does not store them
    unoffered: str = ""  # why it gets a new view only if a rule asks for one
    foreign_keys: list[ForeignKey] = []
    history: History | None = None
    partition: Partition | None = None
    pseudo_columns: tuple[Column, ...] = ()  # which the table has, though a catalog may not list them
    metric_view: str | None = None  # its YAML
    findings: list[Finding] = []
    fault: str = ""  # stops a run that selects it
    metriql: dict[str, Any] = {}
    borrowed: ModelMeta | None = None
    built_as: TableName | None = None  # if that is not its name in production

    def move_to_production(self, environments: Environments) -> None:
        self.built_as, self.name = self.name, environments.name(self.name)
        self.foreign_keys = environments.keys(self.foreign_keys)


def enrich(
    table: Table, model: ProjectModel, sql: SqlSyntax, columns_of: Callable[[TableName], list[Column]]
) -> Iterator[Finding]:
    yield from model.findings
    table.id, table.aliases, table.meta = model.id, (model.own_name,), model.meta
    table.comment, table.unoffered = model.comment or table.comment, model.unoffered
    table.tags = table.tags | model.tags if table.tags else model.tags
    table.columns += [copy(each) for each in model.pseudo_columns if all(each.name != c.name for c in table.columns)]
    columns = ColumnFinder(table.columns, sql)
    table.column_meta = {(columns.spell([name]) or [bare(name)])[0]: rule for name, rule in model.column_meta.items()}
    missing = []
    for written, comment in model.comments.items():
        note = model.notes.get(written, _NO_NOTE)
        if column := columns.find(written):
            column.comment, column.values = comment or column.comment, note.values
            if note.tags:
                column.tags |= note.tags
        elif columns.find((name := bare(written)).partition(".")[0]):
            known = table.nested.get(name.lower(), _NO_NOTE)
            table.nested[name.lower()] = Note(comment or known.comment, note.tags | known.tags, note.values)
        elif not (model.borrowed and model.borrowed.computes(name)):
            missing.append(name)
    if missing:
        message = f"{model.own_name} documents {listed(missing)}, which the table does not have"
        yield Finding("column-not-built", message, "Build it, or mend its documentation.", str(table.name))

    if model.metric_view is not None and not any(column.measure_kind for column in table.columns):
        read_definition(table, model.metric_view)
    if table.is_metric_view:
        return  # it has no rows of its own, for keys or partitions to be about
    add_keys(table, model, columns)
    declared = {key.columns for key in table.foreign_keys if key.target}
    for key in model.foreign_keys:
        if (own := columns.spell(key.columns)) and own not in declared:
            table.foreign_keys.append(replace(key, columns=own, target_columns=_targets(key, sql, columns_of)))
        elif not own:
            message = f"a foreign key is on {listed(key.columns)}, which the table does not have"
            yield Finding("join-skipped", message, place=str(table.name))
    table.history, table.partition = model.history, table.partition or model.partition


def add_keys(table: Table, model: ProjectModel, columns: "ColumnFinder") -> None:
    """Gives the table the keys that its model declares or tests."""
    keys = [key for key in map(columns.spell, model.keys) if key]
    if model.history:
        table.primary_key, table.other_keys = (), []  # an entity's key repeats, once for each version
    table.other_keys += [key for key in keys if key != table.primary_key]
    table.unique += [key for key in map(columns.spell, model.unique) if key]
    table.not_null = tuple(column.name for column in map(columns.find, model.not_null) if column)
    table.merge_key = columns.spell(model.merge_key)


def bare(name: str) -> str:
    return name.strip().strip('"`')


def _targets(key: ForeignKey, sql: SqlSyntax, columns_of: Callable[[TableName], list[Column]]) -> tuple[str, ...]:
    """Gives a foreign key's target columns as written, and respells them only where letter case tells columns apart."""
    columns = columns_of(key.target) if key.target else []
    is_ambiguous = len({column.name.lower() for column in columns}) < len(columns)
    return (ColumnFinder(columns, sql).spell(key.target_columns) if is_ambiguous else ()) or key.target_columns


class ColumnFinder:
    """Finds a column by a name that a project spells in any letter case, and sometimes in quotes."""

    def __init__(self, columns: Iterable[Column], sql: SqlSyntax) -> None:
        self._sql = sql
        self._exact = {column.name: column for column in columns}

    @cached_property
    def _lower(self) -> dict[str, Column]:
        return {name.lower(): self._exact[name] for name in sorted(self._exact)}

    def find(self, name: str) -> Column | None:
        """Finds the column that the warehouse would take the name for, or else one that differs only in letter case."""
        stored = self._sql.stored_name(name)
        return self._exact.get(stored) or self._exact.get(name) or self._lower.get(stored.lower())

    def spell(self, names: Iterable[str]) -> tuple[str, ...]:
        """Spells the names as the warehouse does, and gives nothing if one of them is no column."""
        found = [self.find(name) for name in names]
        return tuple(column.name for column in found if column) if all(found) else ()
