from collections.abc import Sequence
from pathlib import Path
from typing import Any

from lookgen.analysis.holds import holds_for
from lookgen.commands.running import public
from lookgen.errors import NeedsPersonError, SettingsError
from lookgen.findings import Finding, Severity
from lookgen.pipeline.run import read_sources
from lookgen.planning.plan import Plan
from lookgen.plumbing.text import counted, listed, shown
from lookgen.project.editing.drafts import Draft
from lookgen.project.editing.edits import editing
from lookgen.project.editing.rule_files import RuleFiles
from lookgen.project.files import load_project
from lookgen.project.local import seen_from_here
from lookgen.renaming.job import RenameJob
from lookgen.renaming.of_column import rename_column
from lookgen.renaming.of_field import rename_field
from lookgen.renaming.of_table import rename_schema, rename_table
from lookgen.renaming.of_view import rename_view
from lookgen.renaming.planning import plan_rename
from lookgen.result import Outcome
from lookgen.result.changes import LIFTED_PROTECTIONS, REMOVALS, ChangeKind
from lookgen.result.kinds import RenameResult
from lookgen.settings import values
from lookgen.settings.layers import CallerSettings, load
from lookgen.settings.model import Settings
from lookgen.warehouse.reading import Reading

_IN_THE_WAREHOUSE = {"column": rename_column, "table": rename_table, "schema": rename_schema}
_IN_LOOKER = {"field": rename_field, "view": rename_view}
_MOST_SHOWN = 10


@public
def rename(
    kind: str, old: str, new: str, *, diff: bool = False, config: str | Path | None = None, **settings: Any
) -> RenameResult:
    """Follows a column, a table or a schema that the warehouse has renamed, or renames a field or a view in Looker.

    With `diff` nothing is written. Any setting may be given as a keyword.
    """
    kind = values.one_of(*_IN_THE_WAREHOUSE, *_IN_LOOKER)(kind, "the kind of thing to rename")
    old, new = values.trimmed(old, "the old name"), values.trimmed(new, "the new name")
    root = Path(load(config, settings, local_project=True).settings.project)
    with editing(root, config, is_preview=diff) as editor:
        caller = load(config, settings, local_project=True)  # again, since the command before may have changed them
        job = _job(caller, root)
        (_IN_THE_WAREHOUSE | _IN_LOOKER)[kind](job, old, new)
        job.rules.save()
        plan = plan_rename(job, caller.with_drafts(job.draft.contents).over_project(root, within=None)[0])
        if kind in _IN_LOOKER:
            _refuse_breakage(plan, job, f"{kind} {old}")
        else:
            _refuse_displacing(plan, job.displaced, f"{kind} {old}")
        edits = job.draft.file_edits(plan.texts, plan.deletes)
        if editor:
            editor.write(edits)

    written = [*edits.created, *edits.edited]
    result = plan.result(
        RenameResult,
        Outcome.PREVIEW if diff else Outcome.WRITTEN if written or edits.deleted else Outcome.UNCHANGED,
        "",
    )
    result.written, result.deleted = (sorted(map(job.draft.name_of, each)) for each in (written, edits.deleted))
    result.findings = seen_from_here([*plan.findings, *job.findings, *_flags_to_change(caller, job)], root)
    result.holds = holds_for([each for each in plan.changes if each.kind in LIFTED_PROTECTIONS], [], False)
    result.diff = edits.diff() if diff else None
    result.counts = {"files": len(written) + len(edits.deleted), "left": len(job.findings)}
    created = [job.draft.name_of(path) for path in edits.created if path.suffix in (".yml", ".yaml")]
    result.summary = _summary(result, f"{kind} {shown(old)} to {shown(new)}", created)
    return result


def _job(caller: CallerSettings, root: Path) -> RenameJob:
    def read(settings: Settings, further: Sequence[tuple[str, str]]) -> Reading:
        return read_sources(root, settings, further=further, project=project)[1]

    settings, draft = caller.over_project(root, within=None)[0], Draft(root)
    project = load_project(root, settings.base)
    if not project.files:
        raise SettingsError(f'there is no LookML in "{root}". Set --project to the Looker project\'s folder.')
    return RenameJob(project, settings, draft, RuleFiles(draft, caller.files_for(root)), read)


def _refuse_breakage(plan: Plan, job: RenameJob, subject: str) -> None:
    """Refuses a rename that would break anything, since nothing forces one in Looker.

    A file that could not be read before is broken already, and the rename lists it if it has the name.
    """
    before, given_up = job.project.resolved.sources, job.given_up
    errors = (each for each in plan.findings if each.severity is Severity.ERROR)
    reasons = [str(each) for each in errors if not before.has_fault(each)]
    reasons += [each.message for each in plan.changes if each.kind in (*LIFTED_PROTECTIONS, ChangeKind.KIND_CHANGED)]
    removals = (each for each in plan.changes if each.kind in REMOVALS)
    reasons += [each.message for each in removals if given_up.isdisjoint((each.before, *each.fields))]
    if reasons:
        raise _refusal(subject, reasons, "If the warehouse has changed too, run `lookgen generate` first.")


def _refuse_displacing(plan: Plan, displaced: set[str], subject: str) -> None:
    """Refuses a rename if people have built on what was generated under the new name, which would give way."""
    if uses := [str(each) for each in plan.findings if each.severity is Severity.ERROR and each.missing in displaced]:
        raise _refusal(subject, uses, "Check both names. If they are right, point those lines at the old name first.")


def _refusal(subject: str, reasons: list[str], advice: str) -> NeedsPersonError:
    lines = "".join(f"\n- {reason}" for reason in reasons[:_MOST_SHOWN])
    return NeedsPersonError(f"{subject} is not renamed, and nothing was written, because after that:{lines}\n{advice}")


def _flags_to_change(caller: CallerSettings, job: RenameJob) -> list[Finding]:
    given = caller.settings.selection
    carried = job.selection(given)
    changed = [key for key in sorted(caller.flags & vars(given).keys()) if getattr(given, key) != getattr(carried, key)]
    return [
        Finding(
            "rename-left",
            f"`{key}` came as a flag or a keyword, which is not in a file that can be edited",
            f"From now on, give it as: {', '.join(getattr(carried, key))}",
        )
        for key in changed
    ]


def _summary(result: RenameResult, what: str, created: list[str]) -> str:
    """`created` are the new files of settings, which a commit of only the edited files would miss."""
    files, left = counted(result.counts["files"], "file"), result.counts["left"]
    files += f", with a new {listed(created)}" if created else ""
    to_check = f" Left for you to check: {counted(left, 'place')}." if left else ""
    if result.outcome is Outcome.PREVIEW:
        return f"Would rename {what}, in {files}.{to_check} Nothing was written."
    if result.counts["files"]:
        return f"Renamed {what}, in {files}.{to_check}"
    return f"Nothing is left to rename.{to_check}"
