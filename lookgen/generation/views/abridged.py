"""A view's text without its columns' blocks, which are nearly all of it and need no second parse."""

from collections.abc import Sequence
from contextlib import suppress

from lookgen.generation.jinja import indented
from lookgen.lookml.parser import LookmlSyntaxError, parse

STAND_IN = "\udc09"  # half of a surrogate pair, which no text can hold


class Abridged:
    """Each of the `runs` of blocks gives way to one empty dimension. If a template has altered any, none does."""

    def __init__(self, text: str, view: str, runs: Sequence[Sequence[str]]) -> None:
        self._cut: dict[str, str] = {}
        self.text = text
        for run in filter(None, runs):
            self._cut_out(run)
        self.is_complete = len(self._cut) == sum(map(bool, runs)) == self._stand_ins_within(view)
        if not self.is_complete:
            self.text, self._cut = text, {}

    def restored(self, text: str) -> str:
        for stand_in, blocks in self._cut.items():
            text = text.replace(stand_in, blocks, 1)
        return text

    def _cut_out(self, run: Sequence[str]) -> None:
        text, stand_in = self.text, f"dimension: {STAND_IN}{len(self._cut)} {{}}"
        start = text.find(run[0].partition("\n")[0])
        blocks = indented("\n\n".join(run), start - text.rfind("\n", 0, start) - 1)
        if start > 0 and text.startswith(f"{blocks}\n", start):
            self.text, self._cut[stand_in] = text[:start] + stand_in + text[start + len(blocks) :], blocks

    def _stand_ins_within(self, view: str) -> int:
        with suppress(LookmlSyntaxError):
            views = (node for node in parse(self.text) if (node.key, node.value) == ("view", view))
            return sum(node.value.startswith(STAND_IN) for each in views for node in each.each("dimension"))
        return -1
