"""What checking a project turns up: its faults, and where people's LookML leans on generated views."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from lookgen.analysis.merged import Block, View
from lookgen.analysis.node import Node
from lookgen.analysis.sources import Sources, error_at
from lookgen.analysis.tables import TableIndex
from lookgen.findings import Finding
from lookgen.text import suggestion

_MOST_SUGGESTIONS = 50


class Place(NamedTuple):
    path: str
    line: int
    who: str  # such as "measure net_revenue"


class Fault(NamedTuple):
    """The same in two runs, though lines have moved. `target` is the view, or view.field, at fault."""

    code: str
    path: str
    who: str
    target: str


@dataclass
class Survey:
    sources: Sources
    tables: TableIndex
    faults: dict[Fault, Finding] = field(default_factory=dict)
    # By generated view, and then field or lower-case column.
    field_uses: dict[tuple[str, str], set[Place]] = field(default_factory=dict)
    column_uses: dict[tuple[str, str], set[Place]] = field(default_factory=dict)
    definitions: dict[tuple[str, str], set[Place]] = field(default_factory=dict)  # with their own SQL

    def report(
        self,
        code: str,
        node: Node,
        who: str,
        target: str,
        message: str,
        fix: str = "",
        line: int | None = None,
    ) -> None:
        self.faults.setdefault(Fault(code, node.path, who, target), error_at(node, code, message, fix, line))

    def add(self, finding: Finding) -> None:
        self.faults[Fault(finding.code, finding.place, "", "")] = finding

    def is_handwritten(self, node: Node) -> bool:
        return node.path not in self.sources.records

    def use(self, view: View, name: str, node: Node, line: int, who: str) -> None:
        field = view.fields.get(name)
        if view.record and not (field and self._is_overridden(field)):
            self.field_uses.setdefault((view.record.view, name), set()).add(Place(node.path, line, who))

    def _is_overridden(self, field: Block) -> bool:
        sql = field.parameters.get("sql")
        return sql is not None and self.is_handwritten(sql) and "${EXTENDED}" not in field.node.get("sql")

    def read(self, view: View | None, column: str, node: Node, line: int, who: str) -> None:
        """An empty column stands for the table as a whole."""
        if view and (table := self.tables.read_by(view)):
            self.column_uses.setdefault((table.view, column), set()).add(Place(node.path, line, who))

    def nearest(self, name: str, known: Iterable[str]) -> str:
        """Only for the first faults, since each is a search of all that is known."""
        return suggestion(name, known).strip() if len(self.faults) < _MOST_SUGGESTIONS else ""

    def missing_field(self, view: View, name: str, node: Node, line: int, who: str, noun: str = "field") -> None:
        if Fault("unknown-field", node.path, who, f"{view.name}.{name}") in self.faults:
            return
        if noun == "field" and ("dimension_group", name) in view.block.blocks:
            problem, fix = "is a dimension group, not a field", f"Name a timeframe, such as {name}_date."
        else:
            problem, fix = "does not exist", self.nearest(name, view.fields if noun == "field" else ())
        target = f"{view.name}.{name}"
        message = f"{who} uses {'set ' * (noun == 'set')}{target}, which {problem}"
        self.report("unknown-field", node, who, target, message, fix, line)
