"""Mends the includes of generated files whose contents have gone to people's."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence

from lookgen.adoption.including import include_of
from lookgen.analysis.resolve.project import ResolvedProject
from lookgen.lookml.editing import Edit, removal
from lookgen.lookml.tree import Node

_BLANK_LINE = re.compile(r"(?:[ \t]*\n)?")


class Repointer:
    """Redirects includes from each generated file to its heir, which is the file that has taken all or part of it.

    Heirs that are `new` are included wherever the generated file was. Any other is people's, and has more in it, so
    a wildcard is left to find it or not. `both` is a project with the files of before and after.
    """

    def __init__(
        self, heirs: Mapping[str, str], gone: Collection[str], new: Collection[str], both: ResolvedProject
    ) -> None:
        self._heirs, self._gone, self._new, self._both = heirs, gone, new, both

    def edits(self, path: str) -> Iterator[Edit]:
        nodes = () if path in self._both.sources.plain else self._both.sources.nodes(path)
        includes, dropped = [node for node in nodes if node.key == "include"], list[Edit]()
        matches = list(map(self._both.includes.matched_by, includes))
        at_hand = {path}.union(*matches)
        for node, matched in zip(includes, matches, strict=True):
            is_exact = "*" not in node.value
            heirs = [self._heirs[each] for each in sorted(matched.intersection(self._heirs))]
            wanted = [each for each in heirs if each not in at_hand and (each in self._new or is_exact)]
            wanted = [each for each in wanted if self._can_include(path, each)]
            at_hand.update(wanted)
            if not (is_exact and heirs and all(each in self._gone for each in matched)):
                yield from [_after(node, wanted)] * bool(wanted)
            elif wanted:
                yield Edit(node.start, node.end, include_of(wanted[0]))
            else:
                dropped.append(removal(node))
        yield from _with_blank_line(dropped, nodes[0].source.text) if dropped else ()

    def _can_include(self, path: str, other: str) -> bool:
        is_circular = other not in self._new and path in self._both.includes.of(other).in_order
        return not (is_circular or other.endswith(".model.lkml"))


def _after(node: Node, paths: Sequence[str]) -> Edit:
    rest = re.compile(r"[ \t]*#.*").match(node.source.text, node.end)
    end = rest.end() if rest else node.end
    return Edit(end, end, "".join(f"\n{include_of(path)}" for path in paths))


def _with_blank_line(removals: list[Edit], text: str) -> list[Edit]:
    """Widens the removal of a file's first includes to the blank line that `adopt` put after them."""
    end, rest = 0, list(removals)
    while rest and rest[0].start == end:
        end = rest.pop(0).end
    blank = _BLANK_LINE.match(text, end) if end else None
    return [Edit(0, blank.end(), ""), *rest] if blank else rest
