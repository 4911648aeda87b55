"""All the ways in which a change lets somebody see more than they could."""

from collections.abc import Collection, Sequence

from lookgen.analysis.access.new_paths import NewPaths
from lookgen.analysis.access.newcomers import Newcomers
from lookgen.analysis.access.paths import Access
from lookgen.analysis.compare.project import Comparison
from lookgen.changes import HARMLESS, REMOVALS, Change, ChangeKind


def exposures(
    before: Access, after: Access, comparison: Comparison, changes: Sequence[Change], stock: Collection[str]
) -> list[Change]:
    """`changes` are those known so far. A `stock` file answers from its record."""
    explores = {name for key, name in comparison.names if key == "explore"}
    new_paths = NewPaths(before, after, comparison.views, explores, stock)
    easier = new_paths.holds()
    held = [change for change in changes if change.kind not in (*HARMLESS, *REMOVALS)]  # a removal may merge
    found = easier + Newcomers(before, after, comparison.paths).holds(new_paths, easier)
    return [each for each in found if not any(_tells_the_same(change, each, after) for change in held)]


def _tells_the_same(change: Change, exposure: Change, after: Access) -> bool:
    """A person who edits a guard or a field's SQL needs one hold for it. What a run lifts has to say so."""
    is_lookgens = exposure.place in after.project.sources.records
    if is_lookgens and not (change.kind is exposure.kind is ChangeKind.ACCESS_WIDENED):
        return False
    if not (change.explore or change.view):  # the definition of a grant
        return change.kind is ChangeKind.ACCESS_WIDENED and exposure.kind is ChangeKind.ACCESS_WIDENED
    if change.explore:
        return change.explore == exposure.explore
    if not change.fields and exposure.explore:  # the view reads something else, and so do the explores that have it
        return change.view == exposure.view or change.kind is ChangeKind.REPOINTED
    own = {name.rpartition(".")[2] for name in exposure.fields}
    return change.view == exposure.view and not (change.fields and own and own.isdisjoint(change.fields))
