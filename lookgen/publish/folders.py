"""Follows the folder of generated files back through the commits that moved it, or moved its project."""

import posixpath
from collections import Counter
from itertools import takewhile
from typing import NamedTuple

from lookgen.publish.git import Git
from lookgen.publish.trailers import TREE_TRAILER


class FolderPeriod(NamedTuple):
    """A stretch of history in which the generated files were in one folder."""

    folder: str
    last: str  # commit
    moved_by: str = ""  # the commit that brought them there, if any did
    origin: str = ""  # the folder that it took them from


def folder_periods(git: Git, tip: str, project: str, base: str) -> list[FolderPeriod]:
    """Lists the folders that the generated files have been in, newest first."""
    periods = []
    # The project is asked too, since `base` is not there to be moved once a person has deleted all of it.
    while move := _move_to(git, tip, base) or _move_to(git, tip, project):
        commit, moved, origin = move
        within = posixpath.relpath(base, project)
        earlier = posixpath.normpath(posixpath.join(origin, posixpath.relpath(base, moved)))
        periods.append(FolderPeriod(base, tip, commit, earlier))
        if f"/{earlier}".endswith(f"/{within}"):
            project = posixpath.normpath(earlier.removesuffix(within))
        tip, base = f"{commit}^", earlier
    return [*periods, FolderPeriod(base, tip)]


def files_in(git: Git, commit: str, folder: str) -> dict[str, str]:
    """Gives each file's blob, by its path from that folder."""
    prefix = "" if folder == "." else f"{folder}/"
    entries = git.entries(git("rev-parse", commit))
    return {path.removeprefix(prefix): entry.object for path, entry in entries.items() if path.startswith(prefix)}


def _move_to(git: Git, tip: str, folder: str) -> tuple[str, str, str] | None:
    """Finds when a person last moved or copied another folder here, as the commit, this folder and the other."""
    if folder == ".":
        return None
    adding = ("--first-parent", "--diff-merges=first-parent", "--no-patch", "--no-renames", "--diff-filter=A")
    lines = (line.split() for line in git("log", *adding, "--format=%H %P", tip, "--", folder).splitlines())
    parents = {commit: others[0] for commit, *others in lines if others}
    lacking = git.lacking([f"{parent}:{folder}" for parent in parents.values()])
    # The folder may have stood ready, with only a README or a .gitkeep in it.
    bare = set(takewhile(lambda parent: not _has_lookml(git, parent, folder), reversed(parents.values())))
    for commit, parent in parents.items():
        is_new = parent in bare or f"{parent}:{folder}" in lacking
        if not is_new or f"{TREE_TRAILER}: " in git("log", "-1", "--format=%B", commit):
            continue
        if origin := _origin(git, parent, commit, folder):
            return commit, folder, origin
    return None


def _has_lookml(git: Git, commit: str, folder: str) -> bool:
    return any(path.endswith(".lkml") for path in git.paths("ls-tree", "-r", "--name-only", commit, "--", folder))


def _origin(git: Git, parent: str, commit: str, folder: str) -> str | None:
    """Finds the folder that a commit moved or copied most of this folder's files from."""
    arrived, after = files_in(git, commit, folder), git.entries(commit)
    votes: Counter[str] = Counter()
    for path, entry in git.entries(parent).items():
        parts = path.split("/")
        for depth in range(len(parts)) if path.endswith(".lkml") else ():
            if blob := arrived.get("/".join(parts[depth:])):
                votes["/".join(parts[:depth]) or "."] += (path not in after) + (blob == entry.object)
    return max(sorted(+votes), key=votes.__getitem__, default=None)
