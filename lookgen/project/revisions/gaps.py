"""Judges the parts of two states of a project that could not be read. A change may hide in any of them."""

import posixpath
from collections.abc import Set
from pathlib import Path, PurePosixPath

from lookgen.analysis.resolve.sources import MANIFESTS, root_of
from lookgen.findings import Finding
from lookgen.project.files import Unread
from lookgen.project.revisions.checkout import top_of
from lookgen.project.revisions.trees import Gap, ProjectTree
from lookgen.result.changes import Change, ChangeKind


def hidden_changes(old: ProjectTree, new: ProjectTree) -> list[Change]:
    """Gives a change that is not harmless for each gap, unless it is known to be the same in both states."""
    same = _same_in_both(old, new)
    doubtful = {each.unread.path: each.unread for each in (*old.gaps, *new.gaps) if each not in same}
    return [
        Change(ChangeKind.UNREADABLE, f"{problem}, so what changes there cannot be told", place=path, fix=fix)
        for path, problem, fix in doubtful.values()
    ]


def unchanged_gaps(old: ProjectTree, new: ProjectTree) -> list[Finding]:
    return [Finding("lookml-unread", problem, fix, path) for (path, problem, fix), _ in _same_in_both(old, new)]


def gaps_of_a_move(old: ProjectTree, new: ProjectTree, root: Path) -> list[Gap]:
    """Notices that the project is in another folder on one side, where it is not read as a project or not at all."""
    if path := _moved_in(old, new, root):
        problem = f"the old commit has LookML outside the project's folder, such as {path}"
    elif _has_moved_within(old.files.keys(), new.files.keys()):
        problem = "the whole project has moved to another folder"
    else:
        return []
    return [Gap(Unread(".", problem, "Check the old commit out with `git worktree add`, and compare folders."), None)]


def _moved_in(old: ProjectTree, new: ProjectTree, root: Path) -> str | None:
    """Gives the old path of a file that has left its place outside the project, and may be what now seems new."""
    top = top_of(root) or root
    arrivals = {PurePosixPath(path).name for path in new.files.keys() - old.files.keys()}
    left = (path for path in sorted(old.outside - new.outside) if new.is_commit or not (top / path).exists())
    return next((path for path in left if PurePosixPath(path).name in arrivals or not old.files), None)


def _has_moved_within(old: Set[str], new: Set[str]) -> bool:
    """Whether the manifest has moved, or else the folder that holds all the files, with a model and more in it."""
    if all(any(PurePosixPath(path).name == MANIFESTS[0] for path in _own(paths)) for paths in (old - new, new - old)):
        return True
    (was, before), (now, after) = map(_from_shared_folder, (_own(old), _own(new)))
    carried = before & after
    return was != now and len(carried) > 1 and any(path.endswith(".model.lkml") for path in carried)


def _own(paths: Set[str]) -> list[str]:
    return [path for path in paths if not root_of(path)]


def _from_shared_folder(paths: list[str]) -> tuple[str, set[str]]:
    folder = posixpath.commonpath([posixpath.dirname(path) for path in paths] or [""])
    return folder, {path.removeprefix(f"{folder}/") for path in paths}


def _same_in_both(old: ProjectTree, new: ProjectTree) -> list[Gap]:
    return [each for each in old.gaps if each.identity is not None and each in new.gaps]
