"""Finds the state of a project that a person names: a folder, a git revision, or the ends of a range."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from lookgen.analysis.resolve.sources import IMPORTED
from lookgen.errors import LookgenError, SettingsError
from lookgen.project.revisions.checkout import top_of
from lookgen.project.revisions.revision import commit_of, is_shallow, merge_base
from lookgen.project.revisions.trees import ProjectTree, tree_at, tree_in
from lookgen.settings import values

RANGE = re.compile(r"(?P<old>.*?)(?<![./])(?P<dots>\.{2,3})(?![./])(?P<new>.*)")


def is_folder(side: str | Path) -> bool:
    return Path(values.path(side, "each side")).is_dir()


def ends_of(revisions: re.Match[str], root: Path) -> tuple[str, str]:
    """Gives the two commits of a range.

    As in git, an end that is left out is HEAD, and three dots start where the two histories part.
    """

    def commit(name: str) -> str:
        if found := _commit_named(name, root):
            return found
        raise SettingsError(f'"{name}" is not a git revision of "{root}".{_advice_to_fetch(root)}')

    old, new = (commit(revisions[end] or "HEAD") for end in ("old", "new"))
    start = old if revisions["dots"] == ".." else merge_base(root, old, new)
    if start is None:
        advice = " This clone is shallow, so run `git fetch --unshallow`." if is_shallow(root) else ""
        raise SettingsError(f'the two ends of "{revisions[0]}" share no commit.{advice}')
    return start, new


def tree_since(revision: str, root: Path, known: dict[str, str]) -> ProjectTree:
    """Reads the commit at which HEAD's history left the revision's, so that what others did since is not counted."""
    name = values.path(revision, "since")
    if not (commit := _commit_named(name, root)):
        raise SettingsError(f'"{name}" is not a git revision of "{root}".{_advice_to_fetch(root)}')
    return tree_at(root, merge_base(root, commit, "HEAD") or commit, known)


def reader_of(side: str | Path, root: Path) -> Callable[[dict[str, str]], ProjectTree]:
    """Gives a function that reads the folder or the revision that a person named.

    That function takes the other side's files, since most of them are the same.
    """
    name = values.path(side, "each side")
    may_be_revision = not isinstance(side, Path) and not name.startswith(("/", "."))
    if is_folder(name):
        if may_be_revision and _is_also_revision(name, root):
            raise SettingsError(f'"{name}" is both a folder and a git revision. Write ./{name} or {name}~0.')
        return lambda _: tree_in(Path(name))
    if may_be_revision and (commit := _commit_named(name, root)):
        return partial(tree_at, root, commit)
    advice = _advice_to_fetch(root) if may_be_revision else ""
    raise SettingsError(f'"{name}" is neither a folder nor a git revision of "{root}".{advice}')


def _commit_named(name: str, root: Path) -> str | None:
    """Gives the commit that a name means, or None if there is no such commit or no repository.

    A repository that git will not open is an error.
    """
    try:
        return commit_of(root, name) if root.is_dir() else None
    except LookgenError:
        if top_of(root):
            raise
        return None


def _is_also_revision(name: str, root: Path) -> bool:
    with suppress(LookgenError):  # folders can be compared without git
        return _commit_named(name, root) is not None
    return False


def _advice_to_fetch(root: Path) -> str:
    """Gives advice for a revision that was not found, with a leading space, or nothing outside a repository."""
    if not (root.is_dir() and top_of(root)):
        return ""
    return " This clone is shallow, and may have to fetch it." if is_shallow(root) else " Check its name, or fetch it."


def with_imports(files: dict[str, str], other: dict[str, str]) -> dict[str, str]:
    """Adds the other side's imported projects to a side that has none, since copies of those are seldom in git."""
    if any(path.startswith(IMPORTED) for path in files):
        return files
    return files | {path: text for path, text in other.items() if path.startswith(IMPORTED)}
