"""Reads a Looker project's files, and tells lookgen's from people's."""

import logging
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from hashlib import sha256
from io import TextIOWrapper
from pathlib import Path
from typing import BinaryIO, NamedTuple

from msgspec import Struct

from lookgen.analysis.resolve.project import ResolvedProject
from lookgen.analysis.resolve.sources import MAX_CHARACTERS, root_of
from lookgen.errors import LookgenError, SettingsError
from lookgen.lookml.parser import may_declare
from lookgen.lookml.spelling import file_stem
from lookgen.plumbing.forking import on_all_cores
from lookgen.plumbing.packing import Packed, PackedFiles, pack
from lookgen.plumbing.text import KEEPING_BAD_BYTES
from lookgen.stored.ledger import FILE_NAME, SEAL_NAME, Ledger, read_ledger, write_ledger
from lookgen.stored.record import (
    EXPLORE_SUFFIX,
    MARK,
    VIEW_SUFFIX,
    ExploreRecord,
    Record,
    ViewRecord,
    has_displaced_header,
    is_generated,
    read_record,
)

log = logging.getLogger(__name__)


class Unread(NamedTuple):
    """A file or a folder of the project that may hold LookML, but was not read."""

    path: str
    problem: str
    fix: str


class Linked(Struct):
    """What a clone has through links and submodules, which are not checked out."""

    files: dict[str, str] = {}
    unread: list[Unread] = []


@dataclass(frozen=True)
class Project:
    root: Path
    base: str
    files: PackedFiles  # by path from the root
    records: dict[str, Record]  # of the files that are lookgen's
    frozen: set[str]  # lookgen's files that do not start with the header, and so are never changed
    linked: Linked | None = None
    ledger_text: str | None = None
    has_seal: bool = False

    @cached_property
    def generated(self) -> dict[str, ViewRecord]:
        return {path: record for path, record in self.records.items() if isinstance(record, ViewRecord)}

    @cached_property
    def explores(self) -> dict[str, ExploreRecord]:
        return {path: record for path, record in self.records.items() if isinstance(record, ExploreRecord)}

    @property
    def ledger_path(self) -> str:
        return f"{self.base}/{FILE_NAME}"

    @cached_property
    def ledger(self) -> Ledger:
        has_none = self.ledger_text is None and not self.has_seal
        return Ledger() if has_none else read_ledger(self.ledger_text, self.ledger_path)

    def with_ledger(self, ledger: Ledger) -> "Project":
        return self if ledger == self.ledger else replace(self, ledger_text=write_ledger(ledger))

    def is_vacant(self, path: str) -> bool:
        folder = os.path.dirname(target := f"{self.root}/{path}")
        if not os.path.lexists(folder):
            return True
        return os.path.isdir(folder) and not (os.path.islink(folder) or os.path.lexists(target))

    @cached_property
    def others(self) -> list[str]:
        """The paths of the files that are not lookgen's."""
        return [path for path in self.files if path not in self.records]

    @cached_property
    def resolved(self) -> ResolvedProject:
        return ResolvedProject(self.files, self.records, ledger=self.ledger)

    @cached_property
    def handwritten_views(self) -> dict[str, str]:
        """The path of each view outside lookgen's files, by name.

        An unreadable file counts for each that it may have.
        """
        found: dict[str, str] = {}
        for path in self.others:
            if path.endswith(".lkml") and not root_of(path):
                names = [name for name in may_declare(self.files[path], "view") if not name.startswith("+")]
                if names and not self.resolved.sources.fault(path):
                    names = [node.value for node in self.resolved.sources.nodes(path) if node.key == "view"]
                found |= dict.fromkeys(names, path)
        return found


def load_project(root: Path, base: str, linked: Linked | None = None) -> Project:
    log.info("Reading the project")
    base = checked_base(root, base)
    paths = sorted(lookml_paths(root))
    loaded = dict(zip(paths, on_all_cores(partial(_load, root, base), paths, is_light=True), strict=True))
    files = {path: each.packed for path, each in loaded.items()}
    records = {path: each.record for path, each in loaded.items() if each.record}
    frozen = {path for path in records if not loaded[path].starts_with_header}
    if linked:  # in a clone, a link is a file that only says where it leads
        files |= PackedFiles.of(linked.files.items()).packed
        files = {path: files[path] for path in sorted(files.keys() - {each.path for each in linked.unread})}
    ledger = _read_file(path) if os.path.lexists(path := f"{root}/{base}/{FILE_NAME}") else None
    return Project(
        root, base, PackedFiles(files), records, frozen, linked, ledger, os.path.lexists(f"{root}/{base}/{SEAL_NAME}")
    )


class _Loaded(Struct):
    packed: Packed
    record: Record | None
    starts_with_header: bool


def _load(root: Path, base: str, path: str) -> _Loaded:
    text = _read_file(f"{root}/{path}")
    is_own = path.startswith(f"{base}/") and not os.path.islink(f"{root}/{path}")
    # A file with something above its header is still its table's, and keeps its names.
    return _Loaded(pack(text), record_of(path, _from_header(text)) if is_own else None, is_generated(text))


def _from_header(text: str) -> str:
    return text[text.index(MARK) :] if has_displaced_header(text) else text


def read_files(root: Path) -> dict[str, str]:
    """Reads a project's LookML and its ledger, by path."""
    return {path: _read_file(f"{root}/{path}") for path in sorted(lookml_paths(root, is_of_a_tree))}


def record_of(path: str, text: str) -> Record | None:
    """Reads a file's record, or gives None if the file is not lookgen's. A renamed copy belongs to whoever made it."""
    record = read_record(text, path) if is_generated(text) and not root_of(path) else None
    return record if record and path.rpartition("/")[2] in file_names(record) else None


def file_names(record: Record) -> tuple[str, str]:
    """Gives the name for a record's new file, and the view's plain name, which a file keeps if it has it."""
    suffix = VIEW_SUFFIX if isinstance(record, ViewRecord) else EXPLORE_SUFFIX
    return file_stem(record.view) + suffix, record.view + suffix


def read_text(content: BinaryIO) -> str:
    """Decodes a LookML file.

    Of a hand-written file past the limit, it gives only enough to tell that it is, and whether it has changed.
    """
    with TextIOWrapper(content, encoding="utf-8-sig", errors=KEEPING_BAD_BYTES) as file:
        text = file.read(MAX_CHARACTERS + 1)
        if len(text) <= MAX_CHARACTERS or is_generated(text):
            return text + file.read()
        digest = sha256()
        while rest := file.read(MAX_CHARACTERS):
            digest.update(rest.encode())
        return text + digest.hexdigest()


def _read_file(path: str) -> str:
    try:
        with open(path, "rb") as file:
            return read_text(file)
    except OSError as error:
        raise LookgenError(f"cannot read {path}: {error.strerror}.") from None


def checked_base(root: Path, base: str) -> str:
    if root.exists() and not root.is_dir():
        raise SettingsError(f'project must be a folder, and "{root.name}" is a file.')
    top, folder = root.resolve(), (root / base).resolve()
    if folder == top or not folder.is_relative_to(top):
        raise SettingsError(f'base must be a folder inside the project, such as "base", and "{base}" is not.')
    relative = folder.relative_to(top)
    if any(map(is_passed_over, relative.parts)) or "imported_projects" in relative.parts:
        raise SettingsError(f'base cannot be "{base}", which is a hidden or reserved folder.')
    if folder.exists() and not folder.is_dir():
        raise SettingsError(f'base must be a folder, and "{base}" is a file or a link.')
    return relative.as_posix()


def is_passed_over(folder: str) -> bool:
    return folder.startswith(".") or folder == "node_modules"


def is_lookml(path: str) -> bool:
    parts = path.split("/")
    return path.endswith((".lkml", ".lookml")) and parts[-1] != SEAL_NAME and not any(map(is_passed_over, parts))


def is_ledger(path: str) -> bool:
    """Whether a path is that of a ledger, or of the seal of one."""
    return path.endswith((f"/{FILE_NAME}", f"/{SEAL_NAME}")) and not (
        root_of(path) or any(map(is_passed_over, path.split("/")))
    )


def is_of_a_tree(path: str) -> bool:
    """Whether a path is one that the verdict reads: LookML, a ledger or a seal."""
    return is_lookml(path) or is_ledger(path)


def lookml_paths(root: Path, is_wanted: Callable[[str], bool] = is_lookml) -> Iterator[str]:
    def fail(error: OSError) -> None:
        if not isinstance(error, FileNotFoundError):
            raise LookgenError(f"cannot read {error.filename}: {error.strerror}.")

    for folder, folders, names in os.walk(root, onerror=fail):
        folders[:] = [name for name in folders if not is_passed_over(name)]
        within = "".join(f"{part}/" for part in Path(folder).relative_to(root).parts)
        yield from (within + name for name in names if is_wanted(within + name))
