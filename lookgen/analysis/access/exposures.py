"""All the ways in which a change lets somebody see more than they could."""

from collections.abc import Collection, Sequence

from lookgen.analysis.access.new_paths import NewPaths
from lookgen.analysis.access.newcomers import Newcomers
from lookgen.analysis.access.paths import Access
from lookgen.changes import HARMLESS, Change, ChangeKind


def exposures(
    before: Access,
    after: Access,
    paths: Collection[str],
    names: Collection[tuple[str, str]],
    changes: Sequence[Change],
) -> list[Change]:
    """`paths` and `names` are the files and the blocks that may differ, and `changes` how they do."""
    views, explores = ({name for kind, name in names if kind == key} for key in ("view", "explore"))
    new_paths = NewPaths(before, after, views, explores)
    easier = new_paths.holds()
    held = [change for change in changes if change.kind not in HARMLESS]
    untold = [each for each in easier if not any(_tells_the_same(change, each, after) for change in held)]
    return untold + Newcomers(before, after, paths).holds(new_paths, easier)


def _tells_the_same(change: Change, exposure: Change, after: Access) -> bool:
    """A person who edits a guard or a field's SQL needs one hold for it. What a run lifts has to say so."""
    if exposure.place in after.project.sources.records and change.kind is not ChangeKind.ACCESS_WIDENED:
        return False
    if change.explore:
        return change.explore == exposure.explore
    own = {name.rpartition(".")[2] for name in exposure.fields}
    return change.view == exposure.view and not (change.fields and own and own.isdisjoint(change.fields))
