"""Changes several files as one. A journal is written first, from which an interrupted edit is finished or undone."""

import os
import shutil
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from lookgen.errors import LookgenError, NeedsPersonError
from lookgen.plumbing.text import counted, listed
from lookgen.project.editing.swapping import content_of, naming, prepare, swap, tidy
from lookgen.project.files import is_passed_over

FOLDER = ".lookgen-unfinished"


class JournalStep(msgspec.Struct, frozen=True):
    """What an edit does to one file. None stands for a file that is not there."""

    path: str  # from the project's folder, with links resolved
    before: bytes | None
    after: bytes | None
    mode: int | None = None  # its permissions, for bringing it back if it is deleted

    def reversed(self) -> "JournalStep":
        return JournalStep(self.path, self.after, self.before, self.mode)

    def shows_in(self, content: bytes | None) -> bool:
        """Whether a file has this step's edit. If a person has saved it since, its lines tell which text they had."""
        if content in (self.before, self.after, None) or self.after is None:
            return content == self.after
        before, after, now = map(_lines, (self.before, self.after, content))
        if added := after - before:
            return 2 * (added & (now - before)).total() >= added.total()
        removed = before - after
        return 2 * (removed & (now - after)).total() < removed.total()


class Journal(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    steps: list[JournalStep]
    new_folders: list[str]  # innermost first
    stamp: int | None  # when its folder was made, which a checkout does not bring along


class Settled(NamedTuple):
    """What became of an interrupted edit."""

    is_finished: bool
    files: int
    kept: list[str]  # the files that people saved meanwhile

    def __str__(self) -> str:
        outcome = "finished" if self.is_finished else "undone"
        kept = f" What was saved since then stays: {listed(self.kept)}." if self.kept else ""
        return f"An edit of {counted(self.files, 'file')} was interrupted, and is now {outcome}.{kept}"


class SavedMeanwhileError(LookgenError):
    """A file is no longer as it was when the edit was worked out."""

    def __init__(self, paths: Sequence[str]) -> None:
        super().__init__(f"{listed(paths)} changed while lookgen was working.\nRun the command again.")
        self.paths = paths


def is_pending(root: Path) -> bool:
    """Whether an edit is under way in the project, or was interrupted."""
    return os.path.lexists(root / FOLDER)


def carry_out(root: Path, steps: Sequence[JournalStep]) -> None:
    """Takes all the steps or none. The caller holds the project's lock."""
    root = root.resolve()
    with naming(root / FOLDER):
        (root / FOLDER).mkdir(mode=0o700)
    try:
        journal = _begin(root, steps)
        _take_steps(root, journal.steps)
    except BaseException as error:
        try:
            settled = settle(root, error.paths if isinstance(error, SavedMeanwhileError) else ())
        except LookgenError as failure:
            error.add_note(f"The edit is half done, and the next command takes it up: {failure}")
            raise error from None
        if not (settled and settled.is_finished):
            error.add_note("Nothing was written.")
            raise
        if not isinstance(error, LookgenError):
            raise
    _close(root)


def settle(root: Path, unedited: Collection[str] = ()) -> Settled | None:
    """Undoes an interrupted edit, or finishes it if it was complete or a person has built on it.

    The caller holds the project's lock.

    `unedited` are files that the edit is known not to have reached.
    """
    root = root.resolve()
    journal = _read(root)
    if journal is None:
        _close(root)
        return None
    for step in journal.steps:
        tidy(root / step.path)
    now = {step.path: content_of(root / step.path) for step in journal.steps}
    edited = {step.path for step in journal.steps if step.path not in unedited and step.shows_in(now[step.path])}
    taken = [step for step in journal.steps if step.path in edited]
    waiting = [step for step in journal.steps if step.path not in edited]
    saved_with = [step.path for step in taken if now[step.path] != step.after]
    saved_without = [step.path for step in waiting if now[step.path] != step.before]
    if saved_with and saved_without:
        raise NeedsPersonError(
            f"an edit was interrupted. Since then {listed(saved_with)} was saved with it, and {listed(saved_without)} "
            "without it, so it can be neither undone nor finished.\n"
            f"Set the changes to {listed(saved_with)} aside, as `git stash -u -- FILE` does, and run again to undo it. "
            f"Or keep all files as they are, by deleting {root / FOLDER}."
        )
    is_finished = bool(saved_with) or not waiting
    _take_steps(root, waiting if is_finished else [step.reversed() for step in reversed(taken)])
    for folder in () if is_finished else journal.new_folders:
        with suppress(OSError):  # a person has put something in it
            (root / folder).rmdir()
    _close(root)
    return Settled(is_finished, len(journal.steps), saved_with + saved_without)


def _begin(root: Path, steps: Sequence[JournalStep]) -> Journal:
    folder = root / FOLDER
    parents = {parent for step in steps for parent in Path(step.path).parents}
    new_folders = sorted((str(each) for each in parents if not os.path.lexists(root / each)), reverse=True)
    with naming(folder):
        (folder / ".gitignore").write_text("*\n")
        journal = Journal(list(steps), new_folders, _stamp(folder))
        prepare(folder / "journal", msgspec.msgpack.encode(journal), None)
        swap(folder / "journal", None, deleting=False)
    return journal


def _read(root: Path) -> Journal | None:
    """Reads the journal. There is none before the first file is touched, or after the last."""
    folder = root / FOLDER
    if folder.is_symlink() or (content := content_of(folder / "journal")) is None:
        return None
    advice = f"Check the files with git, and then delete {folder}."
    try:
        journal = msgspec.msgpack.decode(content, type=Journal)
    except msgspec.DecodeError:
        raise NeedsPersonError(f"an edit was interrupted, and its journal cannot be read.\n{advice}") from None
    # Whoever can commit to the project must not be able to write elsewhere on this machine.
    paths = [*(step.path for step in journal.steps), *journal.new_folders]
    is_made_here = journal.stamp is not None and journal.stamp == _stamp(folder)
    if not is_made_here and (outside := [path for path in paths if not _is_within(root, path)]):
        raise NeedsPersonError(f"an edit of {listed(outside)} was begun in another copy of the project.\n{advice}")
    return journal


def _stamp(folder: Path) -> int | None:
    with suppress(OSError):
        return (folder / ".gitignore").lstat().st_mtime_ns
    return None


def _is_within(root: Path, path: str) -> bool:
    target = root / path
    is_direct = target.resolve() == target and target.is_relative_to(root) and target != root
    return is_direct and not any(map(is_passed_over, target.relative_to(root).parts))


def _take_steps(root: Path, steps: Sequence[JournalStep]) -> None:
    """Takes the steps, after preparing every file, so that a full disk stops the edit before any has changed."""
    for step in steps:
        if step.after is not None:
            prepare(root / step.path, step.after, step.mode)
    for step in steps:
        if not swap(root / step.path, step.before, deleting=step.after is None):
            raise SavedMeanwhileError([step.path])
        tidy(root / step.path)


def _close(root: Path) -> None:
    folder = root / FOLDER
    with naming(folder):
        if folder.is_symlink() or folder.is_file():
            folder.unlink()
        elif folder.exists():
            (folder / "journal").unlink(missing_ok=True)  # first, since it is no good without the rest
            shutil.rmtree(folder)


def _lines(content: bytes | None) -> Counter[bytes]:
    return Counter(line.strip() for line in (content or b"").splitlines() if line.strip())
