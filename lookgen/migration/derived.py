"""Finds a project's derived tables, and works out the model that each would become."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from itertools import chain

from lookgen.analysis.resolve.objects import View
from lookgen.analysis.resolve.project import ResolvedProject
from lookgen.findings import Finding, Severity
from lookgen.lookml.blocks import Block
from lookgen.lookml.references import TABLE_OF_VIEW
from lookgen.lookml.tree import Node
from lookgen.migration.fields import Fields, text_of
from lookgen.migration.in_use import handwritten_views
from lookgen.migration.model import RANDOM, IsRecent, NewModel, PartitionKey, Ref, UnmovableError
from lookgen.migration.query import read_sql
from lookgen.plumbing.text import listed, one_line
from lookgen.warehouse.tokens import calls_in, without_comments

_TRIGGERS = ("datagroup_trigger", "interval_trigger", "sql_trigger_value")
_PERSISTING = (*_TRIGGERS, "persist_for", "materialized_view", "sql_create")
_KNOWN = {
    *_PERSISTING,
    "sql",
    "partition_keys",
    "cluster_keys",
    "increment_key",
    "increment_offset",
    "publish_as_db_view",
}
_IF_ROLLING = (
    "If its SQL reads only recent rows, copy the older ones from Looker's table, "
    "and make sure that after a missed run it still reads all the periods that are replaced."
)


@dataclass
class DerivedTable:
    view: View
    node: Node  # its derived_table block
    needs: dict[str, int] = field(default_factory=dict)  # other derived tables, each with the line that names it
    model: NewModel | None = None
    refusal: UnmovableError | None = None
    notes: list[Finding] = field(default_factory=list)

    @property
    def line(self) -> int:
        """Gives the line that keeps the table from being moved, or else the line on which it starts."""
        return self.refusal.line if self.refusal else self.node.line

    def note(self, code: str, message: str, fix: str = "", severity: Severity = Severity.WARNING) -> None:
        self.notes.append(Finding(code, message, fix, self.node.path, self.node.line, severity))


class Finder:
    def __init__(self, project: ResolvedProject, model_of: Callable[[View], str | None]) -> None:
        """Finds the derived tables. `model_of` names the model, if any, that already builds the table of a view."""
        whole = self._whole = project.whole
        self._models, self._model_of = list(project.models.values()), model_of
        self._tables: dict[str, DerivedTable] = {}
        self._layered: defaultdict[Node, list[Node]] = defaultdict(list)
        for name in sorted(handwritten_views(whole)):
            own = [node for layer in whole.declarations("view", name) for node in layer.each("derived_table")]
            if (view := whole.view(name)) and (layers := _layers(view)):
                for node in layers:
                    self._layered[node] += (other for other in layers if other is not node)
                if own:
                    self._tables[name] = DerivedTable(view, own[0])

    def in_order(self) -> dict[str, DerivedTable]:
        """Works out each derived table's model, and gives every table after those that it needs."""
        for table in self._tables.values():
            try:
                table.model = self._model(table)
            except UnmovableError as refusal:
                table.refusal = refusal
        ordered = {name: self._tables[name] for name in self._sorted()}
        for table in ordered.values():
            stuck = next((name for name in table.needs if ordered[name].refusal), None)
            if stuck and not table.refusal:
                table.refusal = UnmovableError(f"it needs {stuck}, which cannot be moved", table.needs[stuck])
        return ordered

    def _sorted(self) -> list[str]:
        graph = {name: list(table.needs) for name, table in self._tables.items()}
        while True:
            try:
                return list(TopologicalSorter(graph).static_order())
            except CycleError as error:
                for name in error.args[1]:
                    circle = f"it needs itself, through {listed(error.args[1][1:])}"
                    self._tables[name].refusal, graph[name] = UnmovableError(circle, self._tables[name].node.line), []

    def _model(self, table: DerivedTable) -> NewModel:
        view, block = table.view, Block([table.node])
        for name in TABLE_OF_VIEW.findall(without_comments(block.get("sql"))):
            if name in self._tables:  # so that the order holds even if it is refused
                table.needs[name] = table.node.line
        statement = read_sql(self._sql_of(table, block), lambda name, line: self._table_of(name, line, table))
        table.needs = {name: line for name, line in table.needs.items() if Ref(name.lower()) in statement.query.slots}
        fields = Fields(view)
        model = NewModel(view.name.lower(), statement.query, description=text_of(view.block, "description"))
        model.is_table = any(block.get(key) not in ("", "no") for key in _PERSISTING)
        model.columns, model.key = fields.descriptions(), _key(table, fields)
        if model.is_table:
            model.clusters = block.items("cluster_keys") or statement.clusters
            model.partitions = [statement.partition] if statement.partition else []
            model.partitions += (_partition(table, column, fields) for column in block.items("partition_keys"))
            table.note(
                "schedule",
                f"{view.name} was rebuilt {self._schedule(block)}",
                "Run its model on the same schedule.",
                Severity.NOTE,
            )
        if "increment_key" in block.parameters and any(map(block.get, _TRIGGERS)):
            model.increment = fields.increment(block)
            if not any(isinstance(slot, IsRecent) for slot in model.query.slots):
                table.note("increment-unbounded", f"{view.name} has no incrementcondition", _IF_ROLLING)
        if block.get("publish_as_db_view") == "yes":
            message = f"whatever reads Looker's published view of {view.name} must read the new table"
            table.note("not-carried", message, severity=Severity.NOTE)
        if left := sorted({child.key for child in table.node.children or ()} - _KNOWN):
            table.note("not-carried", f"the model of {view.name} goes without {listed(left)}")
        if len(model.partitions) > 1:
            table.note("not-carried", f"on BigQuery, {view.name} is partitioned only by {model.partitions[0].column}")
        return model

    def _sql_of(self, table: DerivedTable, block: Block) -> Node:
        view, line = table.view, table.node.line
        if others := self._layered[table.node]:
            raise UnmovableError(f"it is merged with the derived_table at {others[0].path}:{others[0].line}", line)
        if len(definitions := self._whole.definitions("view", view.name)) > 1:
            raise UnmovableError(f"it is declared in both {definitions[0].path} and {definitions[1].path}", line)
        if any(
            layer.get("sql_table_name")
            for layer in view.block.layers
            if layer.path == table.node.path and layer.value == view.name
        ):
            raise UnmovableError("it has a sql_table_name too", line)
        for other in block.each("explore_source", "create_process"):
            why = "Looker writes its SQL" if other.key == "explore_source" else "it is built in several steps"
            raise UnmovableError(
                f"it has {'an' if other.key[0] == 'e' else 'a'} {other.key}, so {why}", other.node.line
            )
        if sql := block.parameters.get("sql") or block.parameters.get("sql_create"):
            return sql
        raise UnmovableError("it has no SQL", line)

    def _table_of(self, name: str, line: int, user: DerivedTable) -> Ref | str:
        view = self._view_as_seen_by(user, name, line)
        if layers := _layers(view):  # its own, or that of a view that it extends
            candidates = chain([name] * (name in self._tables), self._tables)
            owner = next((each for each in candidates if self._tables[each].node in layers), None)
            if owner is None:
                raise UnmovableError(f"it needs {name}, which is declared twice", line)
            user.needs[owner] = line
            return Ref(owner.lower())
        if model := self._model_of(view):
            return Ref(model)
        table = view.block.get("sql_table_name").strip() or name
        if re.search(r"\{[{%]|[$@]\{|--", table):
            raise UnmovableError(f"it needs {name}, whose sql_table_name only Looker can fill in", line)
        return table

    def _view_as_seen_by(self, user: DerivedTable, name: str, line: int) -> View:
        looker_models = [
            looker_model
            for looker_model in self._models
            if looker_model.includes_file(user.node.path) and looker_model.view(name)
        ] or [self._whole]
        views = [view for looker_model in looker_models if (view := looker_model.view(name)) and not view.is_open]
        if len(views) < len(looker_models):
            raise UnmovableError(f"it needs {name}, which is not wholly in this project", line)
        meanings = {(view.block.get("sql_table_name").strip(), *_layers(view)) for view in views}
        if len(meanings) > 1 or any(len(looker_model.definitions("view", name)) > 1 for looker_model in looker_models):
            raise UnmovableError(f"it needs {name}, which is not the same table everywhere", line)
        return views[0]

    def _schedule(self, table: Block) -> str:
        groups = self._whole.declarations("datagroup", table.get("datagroup_trigger"))
        trigger = Block(groups) if groups else table
        by = f"by datagroup {table.get('datagroup_trigger')}, " if table.get("datagroup_trigger") else ""
        if interval := trigger.get("interval_trigger") or table.get("persist_for"):
            return f"{by}every {interval}"
        if sql := trigger.get("sql_trigger") or trigger.get("sql_trigger_value"):
            return f"{by}whenever this changed: {one_line(sql)[:200]}"
        return by.removesuffix(", ") or "by the warehouse or on demand"


def _layers(view: View) -> list[Node]:
    return [node for layer in view.block.layers for node in layer.each("derived_table")]


def _key(table: DerivedTable, fields: Fields) -> str:
    for key in table.view.keys:
        if (sql := fields.sql_of(key)) and not ("over" in calls_in(sql) or RANDOM.search(sql)):
            return sql
        table.note(
            "not-carried",
            f"the primary key {key.name} of {table.view.name} gets no test: it is not plain SQL of the columns",
        )
    return ""


def _partition(table: DerivedTable, column: str, fields: Fields) -> PartitionKey:
    if not (datatype := fields.datatype_of(column)):
        message = f"no field gives a datatype for the partition column {column}, so it is taken for a timestamp"
        table.note("type-assumed", message, "If it is a date, mend the model's partition setting.")
    return PartitionKey(column, datatype or "timestamp")


def with_all_they_need(tables: dict[str, DerivedTable], names: set[str]) -> Iterator[DerivedTable]:
    pending, wanted = list(names), set(names)
    while pending:
        needs = tables[pending.pop()].needs.keys() - wanted
        wanted |= needs
        pending += needs
    return (table for name, table in tables.items() if name in wanted)
