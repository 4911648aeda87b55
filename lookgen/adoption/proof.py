"""Checks that nobody would see a difference, and finds the views through which somebody would."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from lookgen.analysis.resolve.project import ResolvedProject
from lookgen.analysis.verdict import verdict
from lookgen.changes import Change, ChangeKind
from lookgen.findings import Severity
from lookgen.warehouse.syntax import SqlSyntax


class Disproof(NamedTuple):
    reason: str
    views: set[str]  # the adopted ones that it may be due to; none if that cannot be told


def objections(
    old: ResolvedProject, new: ResolvedProject, adopted: Collection[str], syntax: SqlSyntax, *, add_columns: bool
) -> Iterator[Disproof]:
    def due_to(view: str) -> set[str]:
        resolved = new.whole.view(view)
        parents = {layer.name for layer in resolved.block.layers} if resolved else set()
        return {view} if view in adopted else parents.intersection(adopted)

    reviewed = verdict(old, new, syntax)
    for change in reviewed.changes:
        if not (_gains_a_description(change) or (add_columns and _adds_columns(change))):
            yield Disproof(f"this would change: {change.message}", due_to(change.view))
    new_faults = {finding for finding in reviewed.findings if finding.severity is Severity.ERROR}
    for fault, finding in reviewed.linted.faults.items():
        if finding in new_faults:
            view = fault.subject.name if fault.subject.key == "view" else fault.target.partition(".")[0]
            yield Disproof(f"this would break: {finding.message}", due_to(view))


def _gains_a_description(change: Change) -> bool:
    return change.kind is ChangeKind.RESTYLED and change.parameter == "description" and not change.before


def _adds_columns(change: Change) -> bool:
    return change.harmless and change.kind in (ChangeKind.FIELDS_ADDED, ChangeKind.VIEW_ADDED)
