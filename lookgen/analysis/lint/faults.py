"""The faults that lint finds, and the report that gathers them."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from lookgen.analysis.resolve.model import Model
from lookgen.analysis.resolve.objects import View
from lookgen.findings import FileEdit, Finding, Severity
from lookgen.lookml.blocks import Block
from lookgen.lookml.references import Reference
from lookgen.lookml.tree import Node
from lookgen.plumbing.text import is_typo_of, suggestion

_MOST_SUGGESTIONS = 50


class Subject(NamedTuple):
    """A view, explore, test or dashboard, or one of the named blocks in it."""

    key: str
    name: str
    part_key: str = ""
    part: str = ""

    def within(self, block: Block) -> "Subject":
        return Subject(self.key, self.name, block.key, block.name) if block.name else self

    def entering(self, node: Node) -> "Subject":
        """Gives the subject of what is within a node, on the way down from a file."""
        if self.key == "file":
            return Subject(node.key, node.name)
        return self if self.part or not node.name else Subject(self.key, self.name, node.key, node.name)

    def __str__(self) -> str:
        return f"{self.part_key} {self.part}" if self.part else f"{self.key} {self.name}"


class Fault(NamedTuple):
    """A fault's identity, which stays when lines move. `target` is what it names, such as a view or view.field."""

    code: str
    subject: Subject
    target: str
    path: str = ""  # since two models may each have a view of that name


class ReferencePlace(NamedTuple):
    path: str
    line: int
    subject: Subject


class FollowedReference(NamedTuple):
    reference: Reference
    view: View  # that has the field
    subject: Subject
    model: Model


@dataclass
class LintReport:
    faults: dict[Fault, Finding] = field(default_factory=dict)
    # Where people's LookML leans on generated fields, by view and field.
    field_uses: dict[tuple[str, str], set[ReferencePlace]] = field(default_factory=dict)
    sql_uses: set[tuple[str, str]] = field(default_factory=set)
    imported_uses: dict[str, set[ReferencePlace]] = field(
        default_factory=dict
    )  # of views taken to be an imported project's
    followed: list[FollowedReference] | None = None  # every reference to a field, if they are asked for
    searches_left: int = _MOST_SUGGESTIONS

    def has(self, fault: Fault, node: Node, severity: Severity = Severity.ERROR) -> bool:
        """Whether the fault is reported already.

        A warning does not count against an error, which another model may find.
        """
        known = self.faults.get(fault._replace(path=node.path))
        return known is not None and known.severity in (severity, Severity.ERROR)

    def add(
        self,
        fault: Fault,
        node: Node,
        message: str,
        fix: str = "",
        line: int | None = None,
        severity: Severity = Severity.ERROR,
        *,
        missing: str = "",
        edits: tuple[FileEdit, ...] = (),
    ) -> None:
        if not self.has(fault, node, severity):
            finding = Finding(fault.code, message, fix, node.path, line or node.line, severity, missing, edits)
            self.faults[fault._replace(path=node.path)] = finding

    def nearest(self, name: str, known: Iterable[str]) -> str:
        """Suggests the nearest known name, but only for the first faults, since each takes a search of them all."""
        self.searches_left -= 1
        return suggestion(name, known).strip() if self.searches_left >= 0 else ""

    def mistyped(self, name: str, known: Iterable[str]) -> str:
        """Suggests a name only for a typo. What was dropped may be much like another, as discount is like count."""
        return self.nearest(name, (each for each in known if is_typo_of(name, each)))


def error_at(node: Node, code: str, message: str, fix: str = "", line: int | None = None) -> Finding:
    return Finding(code, message, fix, node.path, line or node.line, Severity.ERROR)


def once_each(faults: Iterable[tuple[Fault, Finding]]) -> list[Finding]:
    """Gives one finding for each faulty line, however many views extend it."""
    found: dict[tuple[object, ...], Finding] = {}
    for fault, finding in sorted(faults, key=lambda each: each[0]):
        found.setdefault((fault.code, finding.place, finding.line, fault.target.rpartition(".")[2]), finding)
    return list(found.values())
