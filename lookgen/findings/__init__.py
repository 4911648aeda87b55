"""A finding is something that a person should know. The terminal, the pull request and JSON show the same ones."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    NOTE = "note"


class FileEdit(NamedTuple):
    """New text for a stretch of a file. The positions count characters, and a line break is always one."""

    path: str
    start: int
    end: int
    text: str


@dataclass(frozen=True, slots=True)
class Finding:
    code: str  # one of those in codes.py
    message: str
    fix: str = ""
    place: str = ""  # a file in the project, or a table
    line: int | None = None
    severity: Severity = Severity.WARNING
    missing: str = field(default="", compare=False)  # the view, field, table, column or file that is not there
    edits: tuple[FileEdit, ...] = field(default=(), compare=False)  # that mend it, if that takes no decision
    is_standing: bool = field(default=False, compare=False)  # every run says it, whatever changes

    @property
    def location(self) -> str:
        return self.place if self.line is None else f"{self.place}:{self.line}"

    def __str__(self) -> str:
        return f"{self.location}: {self.message}" if self.location else self.message


def by_importance(finding: Finding) -> tuple[int, str, int, str]:
    return list(Severity).index(finding.severity), finding.place, finding.line or 0, finding.message
