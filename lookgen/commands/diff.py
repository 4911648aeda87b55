from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from lookgen.analysis.silence import unknown_codes
from lookgen.analysis.verdict import verdict
from lookgen.commands.running import public
from lookgen.errors import SettingsError
from lookgen.findings import Finding, Severity
from lookgen.looker.instance import Looker
from lookgen.plumbing.text import counted, listed
from lookgen.project.files import is_ledger
from lookgen.project.local import from_here, resolve_files, seen_from_here
from lookgen.project.revisions.gaps import gaps_of_a_move, hidden_changes, unchanged_gaps
from lookgen.project.revisions.states import RANGE, ends_of, is_folder, reader_of, with_imports
from lookgen.project.revisions.trees import tree_in
from lookgen.project.revisions.unapplied import RULES_NOT_APPLIED, unapplied_rules
from lookgen.project.root import enclosing_project
from lookgen.result import Outcome
from lookgen.result.kinds import DiffResult
from lookgen.settings.layers import local_settings
from lookgen.warehouse.dialects import dialect_named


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
) -> DiffResult:
    """Lists what changes for a Looker user from `old` to `new`. Each is a folder or a git revision.

    `new` is the project's working tree by default. `old` may instead be a range, as in git: "A..B", "A...B" or "A...".
    With `markdown`, the summary is a whole comment for a pull request.
    """
    folders = [side for side in (new, old) if side and is_folder(side)]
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
    if isinstance(old, str) and not is_folder(old) and (revisions := RANGE.fullmatch(old)):
        if new is not None:
            raise SettingsError(f'"{old}" names both states. Leave out "{new}".')
        old, new = ends_of(revisions, root)
    read_old = reader_of(old, root)
    new_tree = tree_in(root) if new is None else reader_of(new, root)({})
    old_tree = read_old(new_tree.files)
    if not (old_tree.files or new_tree.files or old_tree.gaps or new_tree.gaps):
        raise SettingsError("there is no LookML on either side. Set --project to the Looker project's folder.")
    old_tree.gaps += gaps_of_a_move(old_tree, new_tree, root)
    before, known = resolve_files(with_imports(old_tree.files, new_tree.files))
    after, damaged = resolve_files(with_imports(new_tree.files, old_tree.files), before)
    reviewed = verdict(before, after, syntax, ignore=settings.ignore)

    findings, folder = reviewed.findings + [each for each in damaged if each not in known], from_here(root)
    if old_tree.files != new_tree.files:
        findings += unchanged_gaps(old_tree, new_tree)
    if reviewed.changes:  # without the ledger, nobody knows whether they show what was withheld
        findings += (each for each in known if is_ledger(each.place))
    if reviewed.unseen:
        message = f"no model includes {listed(reviewed.unseen)}, so Looker does not see what changed there"
        findings.append(Finding("file-not-included", message, severity=Severity.NOTE))
    unapplied = unapplied_rules(old_tree.settings, new_tree.settings, before, after)
    findings += (each for each in (*unapplied, *unknown_codes(settings.ignore)) if each.code not in settings.ignore)
    with Looker(settings) as looker:
        changes = hidden_changes(old_tree, new_tree) + looker.with_usage(reviewed.changes, before, syntax)
    changes = [replace(each, place=str(folder / each.place)) if each.place else each for each in changes]
    result = DiffResult(Outcome.UNCHANGED, "", changes=changes, findings=seen_from_here(findings, root))
    errors = (each for each in findings if each.severity is Severity.ERROR)
    _conclude(result, {str(folder / each.place) for each in errors if before.sources.has_fault(each)})
    if markdown:
        from lookgen.report.markdown import describe_diff  # which imports Jinja

        result.summary = describe_diff(result)
    return result


def _conclude(result: DiffResult, unreadable: Collection[str]) -> None:
    """Sums up the result.

    The `unreadable` files did not parse before either, so they hold a change but are no new faults.
    """
    held = sum(not change.harmless for change in result.changes)
    faults = sum(finding.severity is Severity.ERROR for finding in result.findings) - len(unreadable)
    result.counts = {"harmless": len(result.changes) - held, "not_harmless": held, "faults": faults}
    result.outcome = (
        Outcome.HELD if held or faults or unreadable else Outcome.PASSED if result.changes else Outcome.UNCHANGED
    )
    parts = [f"{counted(len(result.changes), 'change')}, {f'{held:,} not' if held else 'all'} harmless"] * bool(
        result.changes
    )
    parts += [counted(faults, "new fault")] * bool(faults)
    parts += [f"{counted(len(unreadable), 'file')} still cannot be read"] * bool(unreadable)
    result.summary = f"{'; '.join(parts)}." if parts else "Looker sees no difference."
    if any(each.code == RULES_NOT_APPLIED for each in result.findings):
        result.summary += " Rules have changed, and the generated files have not been written again."
