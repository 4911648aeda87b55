"""Remembers lookgen's merges in a ref of its own, which outlasts a forced push to the target branch."""

import json
import posixpath
from collections.abc import Iterator, Sequence
from typing import Any

from lookgen.errors import LookgenError
from lookgen.findings import Finding
from lookgen.network.retries import retrying
from lookgen.publish.clone import Clone
from lookgen.publish.history import FileHistory, FileStep, Moment
from lookgen.publish.refs import HEADS, merged_ref

MERGE_NOT_RECORDED = "merge-not-recorded"
# The ref's message gives, for each path, the blobs that the file has been, oldest first.
# Under this key, which is no project's path, it gives the merges that were found to be pushed away.
_LOST = ".lost"


def lost_merges(clone: Clone, history: FileHistory) -> list[FileStep]:
    """Gives each merge that was pushed away as a revert, at the moment to which that took its file back."""
    return [_as_step(*each) for each in _lost(_remembered(clone), history) if _is_ours(each[0], history)]


def remember_merge(clone: Clone, project: str, base: str, paths: Sequence[str]) -> list[Finding]:
    """Records the files as the target now has them. Gives a finding if that fails."""
    git, ref = clone.git, merged_ref(clone.target)
    earlier = ref if ref in clone.own_refs else None

    def attempt() -> None:
        clone.fetch_history()
        git.fetch(f"+{HEADS}{clone.target}:refs/merged", *[f"+{ref}:{ref}"] * bool(earlier))
        history, memory = FileHistory(git, git("rev-parse", "refs/merged"), project, base), _remembered(clone)
        lost = _lost(memory, history)
        merged = {path: versions for path in paths if (versions := _versions(history, path))}
        blobs = {f"{_LOST}/{blob}": blob for _, before, after, *_ in lost for blob in (before, after) if blob}
        git.fetch_blobs(blobs.values())
        tree = git.tree_with_blobs(earlier, blobs | {path: each[-1] for path, each in merged.items()})
        memory |= merged | ({_LOST: lost} if lost else {})
        message = git.folder / ".git" / "lookgen-message"
        message.write_text(f"The generated files as lookgen last merged them\n\n{json.dumps(memory)}\n")

        def push(*parent: str, force: str = "") -> None:
            commit = git("commit-tree", tree, *parent, "-F", str(message))
            git("push", "--quiet", "--", git.remote.url, f"{force}{commit}:{ref}")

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


# A path, the blob that was merged, the blob that was left, and the commit and the time of that one.
_Lost = tuple[str, str, str, str, int]


def _remembered(clone: Clone) -> dict[str, Any]:
    ref = merged_ref(clone.target)
    body = clone.git("show", "--no-patch", "--format=%b", ref) if ref in clone.own_refs else ""
    return dict(json.loads(body or "{}"))


def _lost(memory: dict[str, Any], history: FileHistory) -> list[_Lost]:
    return list(dict.fromkeys([*map(tuple, memory.get(_LOST, ())), *_newly_lost(memory, history)]))


def _newly_lost(memory: dict[str, Any], history: FileHistory) -> Iterator[_Lost]:
    for path, then in memory.items():
        if not _is_ours(path, history):
            continue
        now = history.steps[posixpath.basename(path)][::-1]
        if _step_to(then, now):
            continue
        kept = next(filter(None, (_step_to(then[:count], now) for count in range(len(then) - 1, 0, -1))), None)
        if kept is None and now and len(then) > 1:  # an unrelated history starts from its own first version
            kept = now[0]
        yield path, then[-1], kept.after if kept else "", *(kept.moment if kept else Moment())


def _step_to(versions: Sequence[str], steps: Sequence[FileStep]) -> FileStep | None:
    """Finds the step that gave the last of these versions, which the file may have had more than once."""
    same = [step for step in steps if step.after == versions[-1]]
    count = versions.count(versions[-1])
    return same[count - 1] if count <= len(same) else None


def _versions(history: FileHistory, path: str) -> list[str]:
    return [step.after for step in reversed(history.steps[posixpath.basename(path)])]


def _is_ours(path: str, history: FileHistory) -> bool:
    """Whether a path is in this project's generated folder, now or earlier. A repository may have several projects."""
    return any(path.startswith(f"{folder}/") for folder in history.folders)


def _as_step(path: str, merged: str, kept: str, commit: str, time: int) -> FileStep:
    return FileStep(posixpath.basename(path), merged, kept, Moment(commit, time), is_revert=True)
