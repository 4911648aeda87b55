"""Lets one command at a time change a local project, and lets none begin from an edit that is half done."""

import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from lookgen.project.editing.journal import is_pending, settle

log = logging.getLogger(__name__)


@contextmanager
def taking_turns(root: Path) -> Iterator[None]:
    """Keeps other commands from writing in the project meanwhile. The lock ends with the process."""
    missing = [folder for folder in (root, *root.parents) if not folder.exists()]
    with ExitStack() as held:
        with suppress(ImportError, OSError):  # Windows and some network drives cannot lock a folder
            _lock(root, held)
        try:
            if is_pending(root) and (settled := settle(root)):
                log.warning("%s", settled)
            yield
        finally:
            for folder in missing:
                with suppress(OSError):  # it is in use now
                    folder.rmdir()


def make_whole(root: Path) -> None:
    """Waits for an edit that is being written, or settles one that was interrupted, before a command reads."""
    if is_pending(root):
        with taking_turns(root):
            pass


def _lock(root: Path, held: ExitStack) -> None:
    import fcntl

    while True:
        root.mkdir(parents=True, exist_ok=True)
        folder = os.open(root, os.O_RDONLY)
        held.callback(os.close, folder)
        try:
            fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            log.info("Waiting for another run in %s", root)
            fcntl.flock(folder, fcntl.LOCK_EX)
        # The run before may have made the folder, and removed it again.
        if root.exists() and os.path.samestat(os.fstat(folder), root.stat()):
            return
