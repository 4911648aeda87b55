"""Leaves out the findings that people know to be wrong: by code in the settings, or by a comment."""

import re
from bisect import bisect
from collections.abc import Collection, Iterator, Sequence
from functools import cache

from lookgen.analysis.resolve.sources import Sources
from lookgen.findings import Finding
from lookgen.findings.codes import CODES, can_be_ignored
from lookgen.lookml.tree import Form, Node
from lookgen.plumbing.text import shown, suggestion

_MARK = re.compile(r"(?:#|--|/\*)[ \t]*lookgen[: \t-]+ignore[:=(\[ \t]+([\w, \t-]+)", re.IGNORECASE)
_IGNORABLE = list(filter(can_be_ignored, CODES))


class Silence:
    def __init__(self, sources: Sources, ignored_codes: Collection[str] = ()) -> None:
        self._ignored_codes = ignored_codes
        self._marks_in = cache(lambda path: _marks(path, sources))

    def covers(self, finding: Finding) -> bool:
        is_marked = (finding.code, finding.line) in self._marks_in(finding.place)
        return can_be_ignored(finding.code) and (is_marked or finding.code in self._ignored_codes)

    def others(self, findings: Sequence[Finding]) -> list[Finding]:
        return [finding for finding in findings if not self.covers(finding)]


def unknown_codes(ignored: Collection[str]) -> list[Finding]:
    """Warns of each code in `ignore` that does not exist. It is no error, since another release may have that code."""
    return [
        Finding(
            "unknown-code",
            f"ignore has {shown(code)}, which is not a finding's code",
            suggestion(code, _IGNORABLE).strip(),
        )
        for code in dict.fromkeys(ignored)
        if code not in CODES
    ]


def _marks(path: str, sources: Sources) -> set[tuple[str, int]]:
    """Pairs each code that a file's `lookgen: ignore` comments name with each line that the comment covers."""
    text = sources.files.get(path, "")
    nodes = list(_statements(sources.nodes(path))) if _MARK.search(text) else []
    if not nodes:
        return set()
    source = nodes[0].source
    plain = [node for node in nodes if node.children is None]
    starts = [node.start for node in plain]
    spans = [(node.line, source.line_at(node.end)) for node in nodes]
    last_lines = dict(reversed(spans))  # of the outermost statement that starts on each line
    first_lines = {last: first for node, (first, last) in zip(nodes, spans, strict=True) if node.children is None}
    openings = sorted(last_lines)
    covered: set[tuple[str, int, int]] = set()
    for mark in _MARK.finditer(text):
        line, before = source.line_at(mark.start()), bisect(starts, mark.start())
        around = plain[before - 1] if before and mark.start() < plain[before - 1].end else None
        if around and around.form is Form.STRING:
            continue  # a description may quote such a comment
        if around and around.form is Form.RAW:
            first, last = around.line, source.line_at(around.end)
        elif around:  # within a list, each item has its own line
            first = last = line
        elif line in last_lines or text[source.line_starts[line - 1] : mark.start()].strip():
            first, last = first_lines.get(line, line), last_lines.get(line, line)
        else:
            first = openings[min(bisect(openings, line), len(openings) - 1)]
            last = last_lines[first] if first > line else 0
        covered.update((code, first, last) for code in re.findall(r"[\w-]+", mark[1].lower().replace("_", "-")))
    return {(code, line) for code, first, last in covered for line in range(first, last + 1)}


def _statements(nodes: Sequence[Node]) -> Iterator[Node]:
    """Yields the blocks and parameters at any depth, in the order in which they start."""
    for node in nodes:
        yield node
        yield from _statements(node.children or [item for item in node.items or () if item.children])
