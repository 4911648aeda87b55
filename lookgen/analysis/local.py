"""A project in a local folder, for the commands that only read it."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath

from lookgen.analysis.sources import Sources
from lookgen.errors import LookgenError, SettingsError
from lookgen.findings import Finding, Severity, by_importance
from lookgen.project.files import read_files, record_of


def load_sources(root: Path) -> tuple[Sources, list[Finding]]:
    files = read_files(root) if root.is_dir() else {}
    if not files:
        raise SettingsError(f'there is no LookML in "{root}". Set --project to the Looker project\'s folder.')
    records, findings = {}, []
    for path, text in files.items():
        try:
            if record := record_of(path, text):
                records[path] = record
        except LookgenError as error:
            message, _, fix = str(error).removeprefix(f"{path} ").partition("\n")
            findings.append(Finding("damaged-record", f"it {message.rstrip('.')}", fix, path, None, Severity.ERROR))
    return Sources(files, records, parse_generated=True), findings


def seen_from_here(findings: Iterable[Finding], root: Path) -> list[Finding]:
    """Sorted, with paths from the current folder if the project is in it, as editors and CI systems need."""
    folder = PurePosixPath()
    with suppress(ValueError):
        folder /= root.resolve().relative_to(Path.cwd().resolve()).as_posix()
    moved = (replace(each, place=str(folder / each.place)) if each.place else each for each in findings)
    return sorted(dict.fromkeys(moved), key=by_importance)
