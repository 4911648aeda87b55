"""Edits of people's files that are so far only in memory, so that a command can plan and prove them first."""

import codecs
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from io import BytesIO
from pathlib import Path

from lookgen.findings import FileEdit
from lookgen.lookml.editing import Edit, edited
from lookgen.plumbing.packing import PackedFiles, pack
from lookgen.project.editing.edits import FileEdits
from lookgen.project.files import Project, is_lookml, read_text

_WIDE_ENCODINGS = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}  # which YAML allows
# What `read_text` gives another length: a byte order mark, a Windows line break, and a byte that is not UTF-8.
_RESPELLED = re.compile(r"\A\ufeff|\r\n|[\udc80-\udcff]")
_LENGTH_AS_READ = {"\ufeff": 0, "\r\n": 1}
_LENGTH_OF_A_BAD_BYTE = 3


class Draft:
    """A path is from the project's folder, or else absolute. Positions are in the text as lookgen reads it."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._saved: dict[Path, bytes | None] = {}
        self._drafted: dict[Path, bytes | None] = {}

    @property
    def contents(self) -> dict[Path, bytes]:
        """What each file that differs from the disk now holds, by its real path. A deleted one holds nothing."""
        return {path.resolve(): content or b"" for path, content in self._changed.items()}

    @property
    def paths(self) -> list[Path]:
        return sorted(self._changed)

    def name_of(self, path: Path) -> str:
        """Gives a file's path from the project's folder, if it is in that."""
        real, root = path.resolve(), self.root.resolve()
        return (real.relative_to(root) if real.is_relative_to(root) else path).as_posix()

    def text(self, path: str | Path) -> str:
        content = self._content(self.root / path) or b""
        if encoding := _WIDE_ENCODINGS.get(content[:2]):
            content = content.decode(encoding).encode()
        return read_text(BytesIO(content))

    def edit(self, path: str | Path, edits: Iterable[Edit]) -> None:
        """Changes some text, and keeps every other byte. New lines end as the file's own do."""
        content = self._content(self.root / path) or b""
        encoding = _WIDE_ENCODINGS.get(content[:2], "utf-8")
        text = content.decode(encoding, errors="surrogateescape")
        newline, places = "\r\n" if "\r\n" in text else "\n", _Places(text)
        moved = (Edit(places.of(start), places.of(end), new.replace("\n", newline)) for start, end, new in edits)
        self._drafted[self.root / path] = edited(text, moved).encode(encoding, errors="surrogateescape")

    def apply(self, edits: Iterable[FileEdit]) -> None:
        """Makes edits in many files. One that overlaps an earlier one is passed over."""
        by_file: defaultdict[str, list[Edit]] = defaultdict(list)
        for path, start, end, text in sorted(set(edits)):
            if not by_file[path] or by_file[path][-1].end <= start:
                by_file[path].append(Edit(start, end, text))
        for path, its_edits in by_file.items():
            self.edit(path, its_edits)

    def delete(self, path: str | Path) -> None:
        self._content(self.root / path)
        self._drafted[self.root / path] = None

    def over(self, project: Project) -> Project:
        """Gives the project as it would be with these edits."""
        files = dict(project.files.packed)
        for path, content in self._changed.items():
            if path.is_relative_to(self.root) and is_lookml(name := path.relative_to(self.root).as_posix()):
                files[name] = pack(self.text(name))
                if content is None:
                    del files[name]
        return project if files == project.files.packed else replace(project, files=PackedFiles(files))

    def file_edits(self, generated: Mapping[str, str] = {}, deleted: Iterable[str] = ()) -> FileEdits:
        """Gives all that there is to write: these edits, with the generated files that are written and deleted."""
        wanted = self._changed | dict.fromkeys(self.root / path for path in deleted)
        wanted |= {self.root / path: text.encode() for path, text in generated.items()}
        edits = FileEdits()
        for path, content in wanted.items():
            saved = self._as_saved(path)
            if saved is None and content is not None:
                edits.created[path] = content
            elif saved is not None and content is None:
                edits.deleted[path] = saved
            elif saved is not None and content is not None and saved != content:
                edits.edited[path] = saved, content
        return edits

    @property
    def _changed(self) -> dict[Path, bytes | None]:
        return {path: content for path, content in self._drafted.items() if content != self._saved[path]}

    def _content(self, path: Path) -> bytes | None:
        return self._drafted[path] if path in self._drafted else self._as_saved(path)

    def _as_saved(self, path: Path) -> bytes | None:
        if path not in self._saved:
            self._saved[path] = path.read_bytes() if path.exists() else None
        return self._saved[path]


class _Places:
    """Turns a position in the text as it is read into one in the text as it is saved."""

    def __init__(self, saved: str) -> None:
        self._starts: list[int] = []
        self._shifts = [0]
        for found in _RESPELLED.finditer(saved):
            length = _LENGTH_AS_READ.get(found[0], _LENGTH_OF_A_BAD_BYTE)
            self._starts.append(found.start() - self._shifts[-1] if length else -1)
            self._shifts.append(self._shifts[-1] + len(found[0]) - length)

    def of(self, position: int) -> int:
        return position + self._shifts[bisect_left(self._starts, position)]
