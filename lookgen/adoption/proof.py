"""Checks that nobody would see a difference, and finds the views through which somebody would."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from lookgen.adoption.reasons import Culprit, Reason
from lookgen.analysis.resolve.project import ResolvedProject
from lookgen.analysis.verdict import Verdict
from lookgen.findings import Severity
from lookgen.result.changes import Change

Item = TypeVar("Item")


class ViewObjection(NamedTuple):
    reason: str
    views: set[str]  # the edited ones that it may be due to; none if that cannot be told
    culprit: Culprit | None = None

    def as_reason(self, fallback: Culprit) -> Reason:
        return Reason(self.reason, self.culprit or fallback)


class Proof(NamedTuple):
    """Turns what the verdict says of an edit into objections to the views that are `edited`."""

    old: ResolvedProject
    new: ResolvedProject
    edited: Collection[str]

    def objections(self, reviewed: Verdict, is_allowed: Callable[[Change], bool]) -> Iterator[ViewObjection]:
        yield from self.against(change for change in reviewed.changes if not is_allowed(change))
        new_faults = {finding for finding in reviewed.faults if finding.severity is Severity.ERROR}
        for fault, finding in reviewed.linted.faults.items():
            if finding in new_faults:
                view = fault.subject.name if fault.subject.key == "view" else fault.target.partition(".")[0]
                culprit = self._culprit(finding.place, finding.line, view, fault.subject.part)
                yield ViewObjection(f"this would break: {finding.message}", self.due_to(view), culprit)

    def against(self, changes: Iterable[Change]) -> Iterator[ViewObjection]:
        for each in changes:
            culprit = self._culprit(each.place, each.line, each.view, next(iter(each.fields), ""))
            yield ViewObjection(f"this would change: {each.message}", self.due_to(each.view), culprit)

    def due_to(self, view: str) -> set[str]:
        if view in self.edited:
            return {view}
        resolved = self.new.whole.view(view)
        return {layer.name for layer in resolved.block.layers if layer.name in self.edited} if resolved else set()

    def _culprit(self, path: str, line: int | None, view: str, field: str) -> Culprit | None:
        """Finds the line to blame. For a line in a generated file, that is the field that people wrote."""
        sources = self.new.sources
        if line and path in sources.files and path in self.old.sources.files and path not in sources.records:
            return Culprit(path, line, sources.files[path])
        resolved = self.old.whole.view(view)
        block = resolved and (
            resolved.fields.get(field) or next((b for b in resolved.field_blocks if b.name == field), None)
        )
        return Culprit.at(block.node) if block else None


def first_at_fault(
    items: Sequence[Item], found: ViewObjection, tried: Callable[[Sequence[Item]], Sequence[ViewObjection]]
) -> tuple[Item, ViewObjection]:
    """Bisects to the first item that brings an objection. `found` is an objection to all the items together."""
    sound, unsound = 0, len(items)
    while unsound - sound > 1:
        middle = (sound + unsound) // 2
        if objections := tried(items[:middle]):
            unsound, found = middle, objections[0]
        else:
            sound = middle
    return items[unsound - 1], found
