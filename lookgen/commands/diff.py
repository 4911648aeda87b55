import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from lookgen.analysis.resolve.sources import IMPORTED
from lookgen.analysis.review import review
from lookgen.collecting import without_collecting
from lookgen.commands.running import public
from lookgen.errors import SettingsError
from lookgen.findings import Finding, Severity
from lookgen.looker.instance import Looker
from lookgen.project.files import read_files
from lookgen.project.local import from_here, resolve_files, seen_from_here
from lookgen.project.revision import commit_of, files_at, merge_base
from lookgen.project.root import enclosing_project
from lookgen.result import Outcome, Result
from lookgen.settings import values
from lookgen.settings.layers import local_settings
from lookgen.text import counted, listed
from lookgen.warehouse.dialects import dialect_named

_RANGE = re.compile(r"(?P<old>.*?)(?<![./])(?P<dots>\.{2,3})(?![./])(?P<new>.*)")


@public
@without_collecting()
def diff(
    old: str | Path,
    new: str | Path | None = None,
    *,
    markdown: bool = False,
    dialect: str | None = None,
    ignore: str | Sequence[str] | None = None,
    config: str | Path | None = None,
    project: str | Path | None = None,
    looker_url: str | None = None,
    looker_client_id: str | None = None,
    looker_client_secret: str | None = None,
) -> Result:
    """What changes for a Looker user from `old` to `new`. Each is a folder or a git revision.

    `new` is the project's working tree by default. `old` may instead be a range, as in git: "A..B", "A...B" or "A...".
    With `markdown`, the summary is a whole comment for a pull request.
    """
    folders = [side for side in (new, old) if side and _is_folder(side)]
    if project is None and config is None and len(folders) < 2:
        project = enclosing_project()
    settings = local_settings(
        config,
        project=project,
        dialect=dialect,
        ignore=ignore,
        looker_url=looker_url,
        looker_client_id=looker_client_id,
        looker_client_secret=looker_client_secret,
    )
    dialect = settings.dialect or next(
        filter(None, (local_settings(config, project=each).dialect for each in folders)), None
    )
    root, syntax = Path(settings.project), dialect_named(dialect).sql if dialect else None
    if isinstance(old, str) and not _is_folder(old) and (revisions := _RANGE.fullmatch(old)):
        if new is not None:
            raise SettingsError(f'"{old}" names both states. Leave out "{new}".')
        old, new = _ends_of(revisions, root)
    read_old = _reader_of(old, root)
    new_files = read_files(root) if new is None else _reader_of(new, root)({})
    old_files = read_old(new_files)
    if not (old_files or new_files):
        raise SettingsError("there is no LookML on either side. Set --project to the Looker project's folder.")
    before, _ = resolve_files(_with_imports(old_files, new_files))
    after, _ = resolve_files(_with_imports(new_files, old_files), before)
    reviewed = review(before, after, syntax, ignore=settings.ignore)

    unread = [fault for path in reviewed.unseen if (fault := after.sources.fault(path))]
    findings = [replace(each, severity=Severity.WARNING) if each in unread else each for each in reviewed.faults]
    folder = from_here(root)
    if reviewed.unseen:
        message = f"no model includes {listed(reviewed.unseen)}, so Looker does not see what changed there"
        findings.append(Finding("file-not-included", message, severity=Severity.NOTE))
    with Looker(settings) as looker:
        changes = looker.with_usage(reviewed.changes, before, syntax)
    changes = [replace(each, place=str(folder / each.place)) if each.place else each for each in changes]
    result = Result(Outcome.UNCHANGED, "", changes=changes, findings=seen_from_here(findings, root), by_model=True)
    _conclude(result)
    if markdown:
        from lookgen.report.markdown import describe_diff  # which imports Jinja

        result.summary = describe_diff(result)
    return result


def _is_folder(side: str | Path) -> bool:
    return Path(values.path(side, "each side")).is_dir()


def _ends_of(revisions: re.Match[str], root: Path) -> tuple[str, str]:
    """As in git, an end that is left out is HEAD, and three dots start where the two histories part."""

    def commit(name: str) -> str:
        if root.is_dir() and (found := commit_of(root, name)):
            return found
        raise SettingsError(f'"{name}" is not a git revision of "{root}". A shallow clone may have to fetch it.')

    old, new = (commit(revisions[end] or "HEAD") for end in ("old", "new"))
    start = old if revisions["dots"] == ".." else merge_base(root, old, new)
    if start is None:
        raise SettingsError(
            f'the two ends of "{revisions[0]}" share no commit. In a shallow clone, run `git fetch --unshallow`.'
        )
    return start, new


def _reader_of(side: str | Path, root: Path) -> Callable[[dict[str, str]], dict[str, str]]:
    """It takes the other side's files, most of which are the same."""
    name = values.path(side, "each side")
    is_folder = _is_folder(name)
    commit = (
        commit_of(root, name)
        if root.is_dir() and not isinstance(side, Path) and not name.startswith(("/", "."))
        else None
    )
    if is_folder and commit:
        raise SettingsError(f'"{name}" is both a folder and a git revision. Write ./{name} or {name}~0.')
    if not (is_folder or commit):
        hint = "A shallow clone may have to fetch it."
        raise SettingsError(f'"{name}" is neither a folder nor a git revision of "{root}". {hint}')
    return partial(files_at, root, commit) if commit else lambda _: read_files(Path(name))


def _with_imports(files: dict[str, str], other: dict[str, str]) -> dict[str, str]:
    """Copies of imported projects are seldom in git, so a side that has none is taken to have the other's."""
    if any(path.startswith(IMPORTED) for path in files):
        return files
    return files | {path: text for path, text in other.items() if path.startswith(IMPORTED)}


def _conclude(result: Result) -> None:
    held = sum(not change.harmless for change in result.changes)
    faults = sum(finding.severity is Severity.ERROR for finding in result.findings)
    result.counts = {"harmless": len(result.changes) - held, "not_harmless": held, "faults": faults}
    result.outcome = Outcome.HELD if held or faults else Outcome.PASSED if result.changes else Outcome.UNCHANGED
    parts = [f"{counted(len(result.changes), 'change')}, {f'{held:,} not' if held else 'all'} harmless"] * bool(
        result.changes
    )
    parts += [counted(faults, "new fault")] * bool(faults)
    result.summary = f"{'; '.join(parts)}." if parts else "Looker sees no difference."
