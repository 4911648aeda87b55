"""Changes one file at a stroke, and only if it is still what it was."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path

from lookgen.errors import LookgenError


def content_of(path: Path) -> bytes | None:
    """Reads a file, or gives None if there is no such file."""
    if not os.path.lexists(path):
        return None
    try:
        return path.read_bytes()
    except OSError as error:
        raise LookgenError(f"cannot read {path}: {error.strerror}.") from None


def prepare(path: Path, content: bytes, mode: int | None) -> None:
    """Writes a file's next content beside it. `mode` gives the permissions of a file that is not there yet."""
    draft = _beside(path, "new")
    with naming(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, draft)
            with suppress(OSError, AttributeError):  # only root may give a file away, and Windows has no owners
                os.chown(draft, path.stat().st_uid, path.stat().st_gid)
        elif mode is not None:
            draft.chmod(mode & 0o777)


def swap(path: Path, expected: bytes | None, *, deleting: bool) -> bool:
    """Puts what was prepared in a file's place, or deletes the file.

    Gives False, and leaves the file, if it is not as expected.
    """
    with naming(path):
        if expected is None:
            return _create(path)
        # A second name for the old file shows a save that lands between the check and the change.
        witness = _beside(path, "old")
        with suppress(OSError):  # not every file system has hard links
            witness.hardlink_to(path)
        if content_of(path) != expected:
            return False
        if deleting:
            path.unlink()
        else:
            _beside(path, "new").replace(path)
        if content_of(witness) in (expected, None):
            return True
        witness.replace(path)
        return False


def tidy(path: Path) -> None:
    """Removes what preparing and swapping have left beside a file."""
    for leftover in filter(os.path.lexists, (_beside(path, "new"), _beside(path, "old"))):
        with naming(leftover):
            leftover.unlink()


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Reports a failed write under the path that people know. The system's own error has another path, or none."""
    try:
        yield
    except OSError as error:
        raise LookgenError(f"cannot write {os.path.normpath(path)}: {error.strerror}.") from None


def _create(path: Path) -> bool:
    try:
        path.hardlink_to(_beside(path, "new"))  # unlike a rename, it replaces nothing
    except OSError:
        if os.path.lexists(path):
            return False
        _beside(path, "new").rename(path)
    return True


def _beside(path: Path, suffix: str) -> Path:
    """Names a working file beside a file.

    The name has a fixed length, since the file's own may be the longest allowed.
    """
    return path.with_name(f".lookgen-{sha256(os.fsencode(path.name)).hexdigest()[:16]}.{suffix}")
