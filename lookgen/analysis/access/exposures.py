"""Gathers all the ways in which a change lets somebody see more than they could."""

from collections.abc import Collection, Sequence

from lookgen.analysis.access.new_paths import NewPaths
from lookgen.analysis.access.newcomers import Newcomers
from lookgen.analysis.access.paths import Access
from lookgen.analysis.compare.project import Comparison
from lookgen.lookml.liquid import has_liquid
from lookgen.result.changes import HARMLESS, REMOVALS, Change, ChangeKind


def exposures(
    before: Access, after: Access, comparison: Comparison, changes: Sequence[Change], by_record: Collection[str]
) -> list[Change]:
    """Finds the holds for what people would newly see, less those that `changes` already tell.

    For the files `by_record`, the record tells what each field reads.
    """
    views, explores = comparison.views, {name for key, name in comparison.names if key == "explore"}
    if all(map(_only_rewords, changes)):  # then every query is as it was, and there is no new path to look for
        views, explores = set(), set()
    new_paths = NewPaths(before, after, views, explores, by_record)
    easier = new_paths.holds()
    held = [change for change in changes if change.kind not in (*HARMLESS, *REMOVALS)]  # a removal may merge
    found = easier + Newcomers(before, after, comparison.paths).holds(new_paths, easier)
    return [each for each in found if not any(_tells_the_same(change, each, after) for change in held)]


def _only_rewords(change: Change) -> bool:
    is_of_words = change.kind is ChangeKind.RESTYLED and change.parameter in ("label", "group_label", "description")
    return is_of_words and not has_liquid(change.after or "")


def _tells_the_same(change: Change, exposure: Change, after: Access) -> bool:
    """Whether a change that is already held says what an exposure would.

    A person who edits a guard or a field's SQL needs one hold for it. What a run lifts has to say so.
    """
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
