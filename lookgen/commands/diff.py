import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from lookgen.analysis.resolve.sources import IMPORTED
from lookgen.analysis.verdict import verdict
from lookgen.commands.running import public
from lookgen.errors import LookgenError, SettingsError
from lookgen.findings import Finding, Severity
from lookgen.looker.instance import Looker
from lookgen.project.checkout import top_of
from lookgen.project.files import is_ledger
from lookgen.project.gaps import gaps_of_a_move, hidden_changes, unchanged_gaps
from lookgen.project.local import from_here, resolve_files, seen_from_here
from lookgen.project.revision import commit_of, is_shallow, merge_base
from lookgen.project.root import enclosing_project
from lookgen.project.trees import ProjectTree, tree_at, tree_in
from lookgen.result import Outcome, Result
from lookgen.settings import values
from lookgen.settings.layers import local_settings
from lookgen.text import counted, listed
from lookgen.warehouse.dialects import dialect_named

_RANGE = re.compile(r"(?P<old>.*?)(?<![./])(?P<dots>\.{2,3})(?![./])(?P<new>.*)")


@public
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
    new_tree = tree_in(root) if new is None else _reader_of(new, root)({})
    old_tree = read_old(new_tree.files)
    if not (old_tree.files or new_tree.files or old_tree.gaps or new_tree.gaps):
        raise SettingsError("there is no LookML on either side. Set --project to the Looker project's folder.")
    old_tree.gaps += gaps_of_a_move(old_tree, new_tree, root)
    before, known = resolve_files(_with_imports(old_tree.files, new_tree.files))
    after, damaged = resolve_files(_with_imports(new_tree.files, old_tree.files), before)
    reviewed = verdict(before, after, syntax, ignore=settings.ignore)

    findings, folder = reviewed.findings + [each for each in damaged if each not in known], from_here(root)
    if old_tree.files != new_tree.files:
        findings += unchanged_gaps(old_tree, new_tree)
    if reviewed.changes:  # without the ledger, nobody knows whether they show what was withheld
        findings += (each for each in known if is_ledger(each.place))
    if reviewed.unseen:
        message = f"no model includes {listed(reviewed.unseen)}, so Looker does not see what changed there"
        findings.append(Finding("file-not-included", message, severity=Severity.NOTE))
    with Looker(settings) as looker:
        changes = hidden_changes(old_tree, new_tree) + looker.with_usage(reviewed.changes, before, syntax)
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
        if found := _commit_named(name, root):
            return found
        raise SettingsError(f'"{name}" is not a git revision of "{root}".{_advice_to_fetch(root)}')

    old, new = (commit(revisions[end] or "HEAD") for end in ("old", "new"))
    start = old if revisions["dots"] == ".." else merge_base(root, old, new)
    if start is None:
        advice = " This clone is shallow, so run `git fetch --unshallow`." if is_shallow(root) else ""
        raise SettingsError(f'the two ends of "{revisions[0]}" share no commit.{advice}')
    return start, new


def _reader_of(side: str | Path, root: Path) -> Callable[[dict[str, str]], ProjectTree]:
    """The reader takes the other side's files, most of which are the same."""
    name = values.path(side, "each side")
    may_be_revision = not isinstance(side, Path) and not name.startswith(("/", "."))
    if _is_folder(name):
        if may_be_revision and _is_also_revision(name, root):
            raise SettingsError(f'"{name}" is both a folder and a git revision. Write ./{name} or {name}~0.')
        return lambda _: tree_in(Path(name))
    if may_be_revision and (commit := _commit_named(name, root)):
        return partial(tree_at, root, commit)
    advice = _advice_to_fetch(root) if may_be_revision else ""
    raise SettingsError(f'"{name}" is neither a folder nor a git revision of "{root}".{advice}')


def _commit_named(name: str, root: Path) -> str | None:
    """None if there is no such commit, or no repository. A repository that git will not open is an error."""
    try:
        return commit_of(root, name) if root.is_dir() else None
    except LookgenError:
        if top_of(root):
            raise
        return None


def _is_also_revision(name: str, root: Path) -> bool:
    with suppress(LookgenError):  # folders can be compared without git
        return _commit_named(name, root) is not None
    return False


def _advice_to_fetch(root: Path) -> str:
    """A sentence with a leading space, or nothing."""
    if not (root.is_dir() and top_of(root)):
        return ""
    return " This clone is shallow, and may have to fetch it." if is_shallow(root) else " Check its name, or fetch it."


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
