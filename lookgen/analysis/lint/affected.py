"""Works out which files can lean on a block, so that the others need no parse and no check."""

from collections.abc import Collection, Iterator

from lookgen.analysis.resolve.model import Name, parents_in
from lookgen.analysis.resolve.objects import Explore
from lookgen.analysis.resolve.project import ResolvedProject, with_heirs
from lookgen.analysis.resolve.sources import MANIFESTS, MOST_SEARCHES, Sources, root_of


def affected(old: ResolvedProject, new: ResolvedProject, changed: Collection[str], among: Collection[str]) -> list[str]:
    """Picks those of the files `among` whose faults may differ, now that the `changed` ones do."""
    if (
        not among
        or len(changed) > MOST_SEARCHES
        or not all(_differs_only_in_blocks(path, old, new) for path in changed)
    ):
        return list(among)
    declared = [{name for path in changed for name in side.sources.declares(path)} for side in (old, new)]
    blocks = with_heirs(declared[0] | declared[1], old, new)
    # A name that comes or goes changes what others mean by it, and so the explores that join those.
    novel = {name for _, name in declared[0] ^ declared[1]}
    novel.update(name for *_, name in set(_aliases(blocks, old)) ^ set(_aliases(blocks, new)))
    leaning = {name for path in new.sources.mentioning(novel, new.paths) for name in new.sources.declares(path)}
    blocks |= with_heirs({(key, name) for key, name in leaning if key == "view"}, old, new)
    if len(blocks) > MOST_SEARCHES:
        return list(among)
    due = {*changed, *new.sources.mentioning({*_names_for(blocks, old), *_names_for(blocks, new)}, among)}
    return [path for path in among if path in due]


def ways_to(views: Collection[str], project: ResolvedProject) -> set[str]:
    """Gives the names by which a file can use the views: theirs, their aliases, their explores, and their parents."""
    joined = list(project.joining(set(views)))
    pending = [*(("view", name) for name in views), *{("explore", explore.name) for explore, _ in joined}]
    found = set(pending)
    for key, name in pending:
        parents = {(key, parent.value) for parent in parents_in(project.whole.statements.get((key, name), ()))} - found
        found |= parents
        pending += parents
    return {*(name for _, name in found), *(alias for _, alias in joined)}


def _differs_only_in_blocks(path: str, old: ResolvedProject, new: ResolvedProject) -> bool:
    """Whether a file's change lies within its blocks.

    Anything else, as an include, may change all that a model sees.
    """
    if path in MANIFESTS or root_of(path):
        return False
    if path in new.sources.stock and path not in old.sources.files:
        return True
    if path.endswith(".model.lkml") and not (path in old.sources.files and path in new.sources.files):
        return False
    before, after = (_parameters_in(path, side.sources) for side in (old, new))
    return before == after and not (old.sources.fault(path) or new.sources.fault(path))


def _parameters_in(path: str, sources: Sources) -> list[tuple[str, str]]:
    nodes = () if path in sources.plain else sources.nodes(path)
    return [(node.key, node.value) for node in nodes if node.children is None]


def _aliases(blocks: set[Name], project: ResolvedProject) -> Iterator[tuple[str, str, str]]:
    """Yields each alias of the explores among the blocks, after its model and its explore."""
    return ((root, explore.name, alias) for root, explore in _explores(blocks, project) for alias in explore.view_names)


def _explores(blocks: set[Name], project: ResolvedProject) -> Iterator[tuple[str, Explore]]:
    names = [name for key, name in blocks if key == "explore"]
    for model in project.every_model:
        yield from ((model.root, explore) for explore in map(model.explore, names) if explore)


def _names_for(blocks: set[Name], project: ResolvedProject) -> Iterator[str]:
    """Yields the names by which a file can lean on the blocks, with the aliases and the views of their explores."""
    yield from (name for _, name in blocks)
    yield from ways_to([name for key, name in blocks if key == "view"], project)
    for _, explore in _explores(blocks, project):
        yield from (*explore.view_names, *explore.view_names.values())
