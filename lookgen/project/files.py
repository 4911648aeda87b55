"""Reads a Looker project's files, and tells lookgen's from people's."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from lookgen.errors import LookgenError, SettingsError
from lookgen.lookml.outline import GAP, RAW_KEY, STRING
from lookgen.lookml.record import (
    EXPLORE_SUFFIX,
    VIEW_SUFFIX,
    ExploreRecord,
    Record,
    ViewRecord,
    is_generated,
    read_record,
)

MAX_CHARACTERS = 20_000_000

# Comments, strings and SQL are matched only so that nothing in them is taken for a view.
_VIEW_NAME = re.compile(rf"\#[^\n]*|{STRING}|\b(?:{RAW_KEY})\s*:(?:.*?;;|.*)|\bview{GAP}:{GAP}(\w+){GAP}\{{", re.DOTALL)


@dataclass(frozen=True)
class Project:
    root: Path
    base: str
    files: dict[str, str]  # by path from the root
    records: dict[str, Record]  # of the files that are lookgen's to change

    @cached_property
    def generated(self) -> dict[str, ViewRecord]:
        return {path: record for path, record in self.records.items() if isinstance(record, ViewRecord)}

    @cached_property
    def explores(self) -> dict[str, ExploreRecord]:
        return {path: record for path, record in self.records.items() if isinstance(record, ExploreRecord)}

    def is_vacant(self, path: str) -> bool:
        folder = os.path.dirname(target := f"{self.root}/{path}")
        if not os.path.lexists(folder):
            return True
        return os.path.isdir(folder) and not (os.path.islink(folder) or os.path.lexists(target))

    @cached_property
    def handwritten_views(self) -> dict[str, str]:
        """Each view outside lookgen's files, and where it is."""
        return {
            name: path
            for path, text in self.files.items()
            if path not in self.records and path.endswith(".lkml")
            for name in _VIEW_NAME.findall(text)
            if name
        }


def load_project(root: Path, base: str) -> Project:
    base = checked_base(root, base)
    files = read_files(root)
    records = {
        path: record
        for path, text in files.items()
        if path.startswith(f"{base}/") and not os.path.islink(f"{root}/{path}") and (record := record_of(path, text))
    }
    return Project(root, base, files, records)


def read_files(root: Path) -> dict[str, str]:
    return {path: _read_text(f"{root}/{path}") for path in sorted(_lookml_paths(root))}


def record_of(path: str, text: str) -> Record | None:
    """None for a file that is not lookgen's. A renamed copy of one that is, is its maker's."""
    record = read_record(text, path) if is_generated(text) else None
    return record if record and path.rpartition("/")[2] == file_name(record) else None


def file_name(record: Record) -> str:
    return record.view + (VIEW_SUFFIX if isinstance(record, ViewRecord) else EXPLORE_SUFFIX)


def _read_text(path: str) -> str:
    """Of a hand-written file past the limit, only enough to tell that it is."""
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            text = file.read(MAX_CHARACTERS + 2).removeprefix("\ufeff")
            return text + file.read() if is_generated(text) else text
    except OSError as error:
        raise LookgenError(f"cannot read {path}: {error.strerror}.") from None


def checked_base(root: Path, base: str) -> str:
    if root.exists() and not root.is_dir():
        raise SettingsError(f'project must be a folder, and "{root.name}" is a file.')
    top, folder = root.resolve(), (root / base).resolve()
    if folder == top or not folder.is_relative_to(top):
        raise SettingsError(f'base must be a folder inside the project, such as "base", and "{base}" is not.')
    relative = folder.relative_to(top)
    if any(map(_is_passed_over, relative.parts)):
        raise SettingsError(f'base cannot be "{base}", which is a hidden or reserved folder.')
    if folder.exists() and not folder.is_dir():
        raise SettingsError(f'base must be a folder, and "{base}" is a file or a link.')
    return relative.as_posix()


def _is_passed_over(folder: str) -> bool:
    return folder.startswith(".") or folder in ("node_modules", "imported_projects")


def _lookml_paths(root: Path) -> Iterator[str]:
    def fail(error: OSError) -> None:
        if not isinstance(error, FileNotFoundError):
            raise LookgenError(f"cannot read {error.filename}: {error.strerror}.")

    for folder, folders, names in os.walk(root, onerror=fail):
        folders[:] = [name for name in folders if not _is_passed_over(name)]
        within = "".join(f"{part}/" for part in Path(folder).relative_to(root).parts)
        for name in names:
            if name.endswith((".lkml", ".lookml")) and not name.startswith("."):
                yield within + name
