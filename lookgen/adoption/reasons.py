"""Why a view is left as it is, and the line that is to blame."""

from difflib import SequenceMatcher
from typing import NamedTuple

from lookgen.lookml.tree import Node


class Culprit(NamedTuple):
    """A line of a file, which may be in a draft that is never written."""

    path: str
    line: int | None
    text: str = ""  # of that draft; empty for a file that is not LookML

    @classmethod
    def at(cls, node: Node) -> "Culprit":
        return cls(node.path, node.line, node.source.text)

    def line_in(self, text: str) -> int | None:
        """Finds the same line in another version of the file."""
        if self.line and self.text and self.text != text:
            matcher = SequenceMatcher(None, self.text.split("\n"), text.split("\n"))
            for _, start, end, other_start, other_end in matcher.get_opcodes():
                if start < self.line <= end:
                    return max(1, min(other_start + self.line - start, other_end))
        return self.line


class Reason(NamedTuple):
    text: str  # it ends the sentence "it is left, because"
    culprit: Culprit


class CannotAdoptError(Exception):
    """A view cannot be adopted, for the reason in the message. The default culprit is where it names its table."""

    def __init__(self, message: str, culprit: Culprit | None = None) -> None:
        super().__init__(message)
        self.culprit = culprit
