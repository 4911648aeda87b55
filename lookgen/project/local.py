"""A project in a local folder, for the commands that only read it."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from operator import or_
from pathlib import Path, PurePosixPath

from lookgen.analysis.resolve.model import Model
from lookgen.analysis.resolve.project import ResolvedProject
from lookgen.analysis.resolve.sources import Sources
from lookgen.errors import SettingsError
from lookgen.findings import Finding, Severity, by_importance
from lookgen.plumbing.forking import on_all_cores
from lookgen.plumbing.text import listed, shown
from lookgen.project.editing.turns import make_whole
from lookgen.project.files import is_ledger, read_files, record_of
from lookgen.stored.ledger import Ledger, read_ledger
from lookgen.stored.record import Record, UnreadableRecordError


def resolve_folder(root: Path) -> tuple[ResolvedProject, list[Finding]]:
    make_whole(root)
    files = read_files(root) if root.is_dir() else {}
    if not files:
        raise SettingsError(f'there is no LookML in "{root}". Set --project to the Looker project\'s folder.')
    return resolve_files(files)


def resolve_files(
    files: Mapping[str, str], earlier: ResolvedProject | None = None
) -> tuple[ResolvedProject, list[Finding]]:
    """Resolves a project from its files' texts, and lists the records and ledgers that are damaged.

    A generated file whose record cannot be read counts as hand-written.
    """
    places = sorted({path.removesuffix(".lkml") for path in files if is_ledger(path)})  # a seal stands for its ledger
    ledgers = {path: _ledger_in(path, files.get(path)) for path in places}
    ledger = reduce(or_, (each for each in ledgers.values() if isinstance(each, Ledger)), Ledger())
    files = {path: text for path, text in files.items() if not is_ledger(path)}
    known = earlier.sources if earlier else Sources({}, {})
    paths = [path for path in files if path not in known.records or known.files[path] != files[path]]
    read = dict(zip(paths, on_all_cores(lambda path: _record_in(path, files[path]), paths, is_light=True), strict=True))
    found = {path: read[path] if path in read else known.records[path] for path in files}
    records = {path: each for path, each in found.items() if each and not isinstance(each, Finding)}
    damaged = [each for each in (*read.values(), *ledgers.values()) if isinstance(each, Finding)]
    return ResolvedProject(files, records, earlier, ledger=ledger), damaged


def models_named(project: ResolvedProject, name: str | None) -> dict[str, Model]:
    """Picks the model of that name, or all of the project's if no name is given."""
    models = project.models
    if name is not None and name not in models:
        raise SettingsError(f"there is no model {shown(name)}. There are: {listed(sorted(models), 20) or 'none'}.")
    return models if name is None else {name: models[name]}


def _record_in(path: str, text: str) -> Record | Finding | None:
    try:
        return record_of(path, text)
    except UnreadableRecordError as error:
        return _damaged(path, error)


def _ledger_in(path: str, text: str | None) -> Ledger | Finding:
    try:
        return read_ledger(text, path)
    except UnreadableRecordError as error:
        return _damaged(path, error)


def _damaged(path: str, error: UnreadableRecordError) -> Finding:
    return Finding("damaged-record", f"it {error.problem}", error.fix, path, None, Severity.ERROR)


def from_here(root: Path) -> PurePosixPath:
    """Gives the project's folder from the current one, if it is within that, as editors and CI systems need."""
    with suppress(ValueError):
        return PurePosixPath(root.resolve().relative_to(Path.cwd().resolve()).as_posix())
    return PurePosixPath()


def seen_from_here(findings: Iterable[Finding], root: Path) -> list[Finding]:
    folder = from_here(root)
    moved = (replace(each, place=str(folder / each.place)) if each.place else each for each in findings)
    return sorted(dict.fromkeys(moved), key=by_importance)
