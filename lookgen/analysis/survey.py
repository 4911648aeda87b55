"""What checking a project turns up: its faults, and where people's LookML leans on generated views."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from lookgen.analysis.merged import View
from lookgen.analysis.node import Node
from lookgen.analysis.sources import Sources, error_at
from lookgen.findings import Finding
from lookgen.text import suggestion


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
        return node.path not in self.sources.generated

    def use(self, view: View, name: str, node: Node, line: int, who: str) -> None:
        if view.record:
            self.field_uses.setdefault((view.record.view, name), set()).add(Place(node.path, line, who))

    def missing_field(self, view: View, name: str, node: Node, line: int, who: str, noun: str = "field") -> None:
        if Fault("unknown-field", node.path, who, f"{view.name}.{name}") in self.faults:
            return
        group = next((each for each in view.block.each("dimension_group") if name.startswith(each.name)), None)
        if noun == "field" and group and group.name == name:
            problem, fix = "is a dimension group, not a field", f"Name a timeframe, such as {name}_date."
        else:
            problem, fix = "does not exist", nearest(name, view.fields if noun == "field" else ())
        target = f"{view.name}.{name}"
        message = f"{who} uses {'set ' * (noun == 'set')}{target}, which {problem}"
        self.report("unknown-field", node, who, target, message, fix, line)


def nearest(name: str, known: Iterable[str]) -> str:
    return suggestion(name, (each for each in known if abs(len(each) - len(name)) < 6)).strip()
