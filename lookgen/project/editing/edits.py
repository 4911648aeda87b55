"""The one way to change people's own files, for the commands that are asked to."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from hashlib import file_digest
from pathlib import Path

from lookgen.plumbing.text import file_diff
from lookgen.project.editing.journal import JournalStep, SavedMeanwhileError, carry_out
from lookgen.project.editing.turns import make_whole, taking_turns
from lookgen.project.files import is_of_a_tree, lookml_paths
from lookgen.settings.model import ADOPTED_FILE
from lookgen.settings.search import file_in, files_over


@dataclass
class FileEdits:
    created: dict[Path, bytes] = field(default_factory=dict)
    edited: dict[Path, tuple[bytes, bytes]] = field(default_factory=dict)  # as each is, and as it will be
    deleted: dict[Path, bytes] = field(default_factory=dict)  # as each is

    def diff(self, name_of: Callable[[Path], str] = str) -> str:
        """Gives the edits as a unified diff. A file that goes to another folder shows only the lines that differ."""
        gone = {path.name: path for path in self.deleted}
        sources = {path: gone.pop(path.name, path) for path in self.created}
        moved = set(sources.values())
        files = [(source, path, self.deleted.get(source, b""), self.created[path]) for path, source in sources.items()]
        files += ((path, path, old, new) for path, (old, new) in self.edited.items())
        files += ((path, path, old, b"") for path, old in self.deleted.items() if path not in moved)
        return "".join(
            file_diff(old.decode(errors="replace"), new.decode(errors="replace"), name_of(source), name_of(path))
            for source, path, old, new in files
        )

    def write(self, root: Path) -> None:
        """Writes all of the edits or none. The caller holds the lock on `root`, which is where the journal goes."""

        def step(path: Path, before: bytes | None, after: bytes | None) -> JournalStep:
            mode = path.stat().st_mode if after is None else None
            return JournalStep(_path_from(root.resolve(), path), before, after, mode)

        steps = [
            *(step(_place_of(path), None, new) for path, new in self.created.items()),
            *(step(path.resolve(), old, new) for path, (old, new) in self.edited.items() if old != new),
            *(step(_place_of(path), old, None) for path, old in self.deleted.items()),
        ]
        if steps:
            carry_out(root, steps)


class ProjectEditor:
    """Writes edits only while the project is as it was when the command began to read it."""

    def __init__(self, root: Path, config: str | Path | None) -> None:
        self._root, self._config = root, config
        self._at_first = self._digests()

    def write(self, edits: FileEdits) -> None:
        # An edit is proved against all of the project, and not only against the files that it changes.
        if changed := {path for path, _ in self._at_first.items() ^ self._digests().items()}:
            error = SavedMeanwhileError(sorted(changed))
            error.add_note("Nothing was written.")
            raise error
        edits.write(self._root)

    def _digests(self) -> dict[str, bytes]:
        root = self._root.resolve()
        lookml = (root / path for path in lookml_paths(root, is_of_a_tree))
        settings = [root / ADOPTED_FILE, *files_over(root, None), self._config or file_in(Path())]
        digests = {}
        for path in map(Path, filter(None, (*lookml, *settings))):
            with suppress(OSError), path.open("rb") as file:  # whatever needs it will say what is wrong
                digests[_path_from(root, _place_of(path))] = file_digest(file, "sha256").digest()
        return digests


@contextmanager
def editing(root: Path, config: str | Path | None, *, is_preview: bool) -> Iterator[ProjectEditor | None]:
    """Locks the project while a command reads its settings and files, and gives it an editor.

    A preview gets neither.
    """
    if is_preview:
        make_whole(root)
        yield None
    else:
        with taking_turns(root):
            yield ProjectEditor(root, config)


def _place_of(path: Path) -> Path:
    """Resolves a path's folder, but not a link that stands at the path itself."""
    return path.parent.resolve() / path.name


def _path_from(root: Path, path: Path) -> str:
    try:
        return Path(os.path.relpath(path, root)).as_posix()
    except ValueError:  # it is on another drive
        return str(path)
