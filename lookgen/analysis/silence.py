"""Leaves out the findings that people know to be wrong: by code in the settings, or by a comment on the line."""

import re
from collections.abc import Collection, Iterator, Sequence
from functools import cache

from lookgen.analysis.resolve.sources import Sources
from lookgen.findings import Finding, can_be_ignored
from lookgen.lookml.tree import Form, Node

_MARK = re.compile(r"(#|--)[ \t]*lookgen:[ \t]*ignore[ \t]+([\w, \t-]+)")


class Silence:
    def __init__(self, sources: Sources, ignored_codes: Collection[str] = ()) -> None:
        self._ignored_codes = ignored_codes
        self._marks_in = cache(lambda path: set(_marks(path, sources)))

    def covers(self, finding: Finding) -> bool:
        is_marked = (finding.code, finding.line) in self._marks_in(finding.place)
        return can_be_ignored(finding.code) and (is_marked or finding.code in self._ignored_codes)

    def others(self, findings: Sequence[Finding]) -> list[Finding]:
        return [finding for finding in findings if not self.covers(finding)]


def _marks(path: str, sources: Sources) -> Iterator[tuple[str, int]]:
    """Each code that a comment names, with each line that it covers. After a statement, it covers all of that."""
    text = sources.files.get(path, "")
    statements = list(_statements(sources.nodes(path))) if _MARK.search(text) else []
    for mark in _MARK.finditer(text) if statements else ():
        line = statements[0].source.line_at(mark.start())
        around = next((node for node in statements if node.value_start <= mark.start() < node.end), None)
        if around and around.form is Form.STRING:
            continue  # a description may quote such a comment
        ending_here = (node.line for node in statements if node.source.line_at(node.end) == line)
        lines = range(line if around else min(ending_here, default=line), line + 1)
        yield from ((code, each) for code in re.findall(r"[\w-]+", mark[2]) for each in lines)


def _statements(nodes: Sequence[Node]) -> Iterator[Node]:
    """Those that are no block, at any depth. A list comes after its items."""
    for node in nodes:
        yield from _statements(node.children or node.items or ())
        if node.children is None:
            yield node
