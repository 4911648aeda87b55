"""The trailers that mark lookgen's commits, and what they tell about a branch."""

from collections.abc import Iterable
from typing import NamedTuple

from lookgen.publish.git import Git

# Marks lookgen's commits, whoever their author is. It holds the tree, so an amended commit is a person's.
TREE_TRAILER = "Lookgen-Tree"
_BASE_TRAILER = "Lookgen-Base"  # the target that a commit was made on, which a forced push may take away
_WAITING_TRAILERS = ("Lookgen-Held", "Lookgen-Renamed")


class Waiting(NamedTuple):
    """The digests of a commit's newcomers that wait for a person, for the next run to know if they change names."""

    held: frozenset[str] = frozenset()  # for what they may show
    renamed: frozenset[str] = frozenset()  # because they may be others, which were held or refused


class Proposed(NamedTuple):
    """One of lookgen's commits. What it proposes is its difference from `base`."""

    commit: str
    base: str
    waiting: Waiting


def with_trailers(message: str, tree: str, base: str, waiting: Waiting) -> str:
    lines = [f"{TREE_TRAILER}: {tree}", f"{_BASE_TRAILER}: {base}"]
    lines += (f"{key}: {' '.join(sorted(each))}" for key, each in zip(_WAITING_TRAILERS, waiting, strict=True) if each)
    return "\n".join([message, "", *lines])


def last_proposed(git: Git, head: str, target: str) -> Proposed | None:
    """Finds the last of lookgen's commits on a branch. Gives None if the clone lacks it."""
    fields = "%x00".join(["%H", "%P", *map(_value, (_BASE_TRAILER, *_WAITING_TRAILERS))])
    if git.lacking([head]):
        return None
    if not (line := git("log", "-1", "--first-parent", f"--grep=^{TREE_TRAILER}: ", f"--format={fields}", head)):
        return None
    commit, parents, base, *digests = line.split("\0")
    # The first release did not name the base, and a person's rebase leaves it behind.
    if base not in parents.split():
        if not parents or not git.succeeds("merge-base", last := parents.split()[-1], target):
            return None
        base = git("merge-base", last, target)
    return Proposed(commit, base, Waiting(*(frozenset(each.split()) for each in digests)))


def peoples_commits(git: Git, tip: str, without: Iterable[str]) -> dict[str, str]:
    """Maps each commit that a person made or amended on the branch to that person's name, newest first."""
    fields = f"%H%x00%T%x00%an%x00%cn%x00{_value(TREE_TRAILER)}"
    lines = git("log", f"--format={fields}", "--ignore-missing", tip, *(f"^{each}" for each in without)).split("\n")
    return {
        commit: committer if marked else author
        for commit, tree, author, committer, marked in (line.split("\0") for line in lines if line)
        if marked != tree
    }


def base_if_lost(git: Git, tip: str, target: str) -> str | None:
    """Finds the commit that the branch was built on, if the target's history has since been rewritten without it."""
    fields = f"--format={_value(TREE_TRAILER)}%x00{_value(_BASE_TRAILER)}%x00%P"
    is_related = git.succeeds("merge-base", tip, target)
    for line in git("log", "--first-parent", fields, tip, f"^{target}").splitlines():
        is_own, base, parents = line.split("\0")
        if is_own and base:
            is_held = git.succeeds("merge-base", "--is-ancestor", base, target)
            return None if is_held or not git.succeeds("cat-file", "-e", base) else base
        if is_own and not is_related:
            return parents.split()[0]
    return None if is_related else tip


def _value(key: str) -> str:
    return f"%(trailers:key={key},valueonly,separator=%x20)"
