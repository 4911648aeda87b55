"""What a search for a name has found: the edits that are sure, and the places that a person has to look at."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from lookgen.analysis.resolve.project import ResolvedProject
from lookgen.findings import FileEdit, Finding
from lookgen.lookml.editing import Edit
from lookgen.lookml.tree import Node

SHARED = "it also serves a view or a model in which it means something else"

_Place = tuple[str, int]  # a file, and a position in it


@dataclass
class Mentions:
    """One line may serve several views and models. It is edited only if they all call for the same edit."""

    name: str
    _wanted: defaultdict[_Place, set[tuple[FileEdit, ...]]] = field(default_factory=lambda: defaultdict(set))
    _doubts: dict[_Place, str] = field(default_factory=dict)
    _lines: dict[_Place, int] = field(default_factory=dict)

    def change(self, node: Node, position: int, edits: Iterable[Edit]) -> None:
        """Notes what one reading of the name at a position calls for, which is no edit if it means something else."""
        self._wanted[self._place(node, position)].add(tuple(FileEdit(node.path, *edit) for edit in edits))

    def add(self, node: Node, *edits: Edit) -> None:
        """Notes edits that do not depend on the model."""
        for edit in edits:
            self.change(node, edit.start, [edit])

    def doubt(self, node: Node, position: int, reason: str) -> None:
        self._doubts.setdefault(self._place(node, position), reason)

    @property
    def edits(self) -> list[FileEdit]:
        left = self._reasons
        return [edit for place, (edits, *_) in self._wanted.items() if place not in left for edit in edits]

    @property
    def left(self) -> list[Finding]:
        by_line = {(place[0], self._lines[place]): reason for place, reason in self._reasons.items()}
        return [
            Finding("rename-left", f"{self.name} is left as it is, because {reason}", "Check it by eye.", path, line)
            for (path, line), reason in sorted(by_line.items())
        ]

    @property
    def _reasons(self) -> dict[_Place, str]:
        return {place: SHARED for place, readings in self._wanted.items() if len(readings) > 1} | self._doubts

    def _place(self, node: Node, position: int) -> _Place:
        self._lines[node.path, position] = node.source.line_at(position)
        return node.path, position


def peoples_files(project: ResolvedProject) -> list[str]:
    """Lists the project's own hand-written files, which are the ones that a command may edit."""
    return [path for path in project.paths if path not in project.sources.records]


def doubt_unreadable(project: ResolvedProject, words: Iterable[str], mentions: Mentions) -> list[Finding]:
    """Gives a finding for each file that has one of the words, but cannot be read."""
    sources, lowered = project.sources, [word.lower() for word in words]
    having = (path for path in peoples_files(project) if any(word in sources.files[path].lower() for word in lowered))
    message = f"{mentions.name} is left as it is, because the file cannot be read"
    return [
        Finding("rename-left", message, "Mend the file, and run again.", path, fault.line)
        for path in having
        if (fault := sources.fault(path))
    ]
