"""The earlier versions of generated files on the target branch, and whose they were."""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import takewhile
from pathlib import PurePosixPath
from typing import NamedTuple

from lookgen.errors import LookgenError
from lookgen.findings import Finding
from lookgen.publish.clone import Clone
from lookgen.publish.declined import OPENING
from lookgen.publish.git import Git
from lookgen.publish.refs import HEADS, merged_ref
from lookgen.publish.trailers import TREE_TRAILER
from lookgen.retries import retrying

MERGE_NOT_RECORDED = "merge-not-recorded"
_MOST_HEADS = 100
_REVERT = re.compile(r"(?m)^(?:Merged PR \d+: )?Revert|^This reverts commit")
_RAW = re.compile(r"\n?:+(?:\d{6} )+(?P<blobs>(?:[0-9a-f]{40,} )+)[A-Z]+")  # a merge has a blob for each parent

Versions = dict[str, list[str]]  # the blobs that each file has been, oldest first


class Step(NamedTuple):
    """What one commit did to a file. Each side is a blob, or empty if there is no file."""

    before: str
    after: str
    is_marked: bool  # as lookgen's
    is_revert: bool


class FileHistory:
    """`steps` are newest first. A merge that was pushed away shows as a revert, where it once was."""

    def __init__(self, clone: Clone, base: str, merged_heads: Sequence[str]) -> None:
        self._clone, self._base, self._heads = clone, base, merged_heads[:_MOST_HEADS]
        clone.fetch_history(self._heads[:1])
        self.steps = _steps(clone.git, base, clone.target_tip)
        self._put_back_lost_merges()
        # A person may edit a file on the branch and squash that in, all between two runs.
        for path, own in self._steps_of(self._heads[:1]).items():
            if not own[0].is_marked and [step.after for step in self.steps[path][:1]] == [own[0].after]:
                self.steps[path][:1] = own

    def _put_back_lost_merges(self) -> None:
        for path, then in _remembered(self._clone)[1].items():
            if not PurePosixPath(path).is_relative_to(self._base):  # of another project in the repository
                continue
            now = _versions(self.steps[path])
            if now.count(then[-1]) < then.count(then[-1]):
                shared = len(list(takewhile(lambda pair: pair[0] == pair[1], zip(then, now, strict=False))))
                kept = now[: max(shared, len(then) > 1)]  # an unrelated history starts from its own first version
                lost = Step(then[-1], kept[-1] if kept else "", is_marked=False, is_revert=True)
                self.steps[path].insert(len(now) - len(kept), lost)

    def text_of(self, blob: str) -> str:
        return self._clone.git.text_of(blob) if blob else ""

    def fetch_texts(self, steps: Iterable[Step]) -> None:
        """Together, ahead of reading them."""
        self._clone.git.fetch_blobs({blob for step in steps for blob in (step.before, step.after) if blob})

    def was_proposed(self, step: Step) -> bool:
        """A pull request that a person squashed has lost its mark, and is known by the commits that it had."""
        return (step.before, step.after) in self._proposed

    @cached_property
    def _proposed(self) -> set[tuple[str, str]]:
        self._clone.fetch_history(self._heads)
        found = self._steps_of(self._heads).values()
        return {(step.before, step.after) for steps in found for step in steps if step.is_marked}

    def _steps_of(self, heads: Sequence[str]) -> dict[str, list[Step]]:
        """Those that a squash has left out of the target."""
        revisions = ("--ignore-missing", *heads, f"^{self._clone.target_tip}")
        return _steps(self._clone.git, self._base, *revisions) if heads else {}


def fetch_namesakes(clone: Clone, base: str, names: Collection[str]) -> None:
    """Every version that the target has had of a file with one of these names, for a git that cannot fetch."""
    log = _log(clone.git, base, "--first-parent", "--diff-merges=first-parent", clone.target_tip) if names else ()
    clone.git.fetch_blobs({step.after for path, step in log if step.after and path.rpartition("/")[2] in names})


def remember_merge(clone: Clone, base: str, paths: Sequence[str]) -> list[Finding]:
    """Records the merge in a ref of its own, which outlasts a forced push. Gives a finding if that fails."""
    git, ref = clone.git, merged_ref(clone.target)

    def attempt() -> None:
        clone.fetch_history()
        git.fetch(f"+{HEADS}{clone.target}:refs/merged", *[f"+{ref}:{ref}"] * (ref in clone.own_refs))
        earlier, versions = _remembered(clone)
        steps = _steps(git, base, "refs/merged")
        merged = {path: _versions(steps[path]) for path in paths if steps[path]}
        tree = git.tree_with_blobs(earlier, {path: blobs[-1] for path, blobs in merged.items()})
        message = git.folder / ".git" / "lookgen-message"
        message.write_text(f"The generated files as lookgen last merged them\n\n{json.dumps(versions | merged)}\n")

        def push(*parent: str, force: str = "") -> None:
            memory = git("commit-tree", tree, *parent, "-F", str(message))
            git("push", "--quiet", "--", git.remote.url, f"{force}{memory}:{ref}")

        try:
            push(force="+" if earlier else "")  # with no history, the ref stays cheap to fetch
        except LookgenError:
            if not earlier:
                raise
            push("-p", earlier)  # forcing may need a permission of its own

    try:
        retrying(attempt)
    except LookgenError as error:
        problem = f"the merge is not recorded, so if a forced push takes it away, it will be merged again: {error}"
        return [Finding(MERGE_NOT_RECORDED, problem, f"Let the token push to {ref}.")]
    return []


def _remembered(clone: Clone) -> tuple[str | None, Versions]:
    git, ref = clone.git, merged_ref(clone.target)
    if ref not in clone.own_refs:
        return None, {}
    return ref, json.loads(git("show", "--no-patch", "--format=%b", ref) or "{}")


def _versions(steps: Sequence[Step]) -> list[str]:
    return [step.after for step in reversed(steps)]


def _steps(git: Git, base: str, *revisions: str) -> defaultdict[str, list[Step]]:
    steps = defaultdict(list)
    for path, step in _log(git, base, *revisions):
        steps[path].append(step)
    return steps


def _log(git: Git, base: str, *revisions: str) -> Iterator[tuple[str, Step]]:
    raw = ("--raw", "-c", "--topo-order", "--no-abbrev", "--no-renames", "--root", "--format=%x00%x00%B%x00")
    parts = iter(git("log", "-z", *raw, *revisions, "--", base).split("\0"))
    is_marked = is_revert = False
    for part in parts:
        if change := _RAW.fullmatch(part):
            before, *_, after = (blob if blob.strip("0") else "" for blob in change["blobs"].split())
            yield next(parts), Step(before, after, is_marked, is_revert)
        elif part.strip():
            is_revert = bool(_REVERT.search(part))
            is_marked = (f"{TREE_TRAILER}: " in part or OPENING in part) and not is_revert
