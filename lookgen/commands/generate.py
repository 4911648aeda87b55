from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from lookgen.analysis.holds import holds_for, removals_in_use
from lookgen.commands.running import public
from lookgen.findings import Finding
from lookgen.pipeline.run import Run
from lookgen.pipeline.tables import after_command, reading_once
from lookgen.planning.apply import apply
from lookgen.planning.plan import Plan
from lookgen.planning.reach import first_model
from lookgen.plumbing.text import counted
from lookgen.project.editing.drafts import Draft
from lookgen.project.editing.edits import editing
from lookgen.project.editing.turns import make_whole, taking_turns
from lookgen.report.summary import tally
from lookgen.result import Outcome
from lookgen.result.changes import LIFTED_PROTECTIONS
from lookgen.result.kinds import GenerateResult
from lookgen.settings.layers import CallerSettings, load


@public
def generate(
    *,
    config: str | Path | None = None,
    check: bool = False,
    diff: bool = False,
    fix: bool = False,
    markdown: bool = False,
    command: str | Sequence[str] = (),
    **settings: Any,
) -> GenerateResult:
    """Brings the generated views in a local Looker project up to date.

    With `check` or `diff` nothing is written. `fix` also makes the edits that findings carry, in people's own files.
    With `markdown`, the summary is a whole comment for a pull request.
    `command` is a dbt command to run first. Any setting may be given as a keyword.
    """
    caller = after_command(load(config, settings, local_project=True), command)
    root, is_preview = Path(caller.settings.project), check or diff
    run = Run(caller, root, reading_once())
    if fix:
        with editing(root, config, is_preview=is_preview) as editor:
            plan, draft, fixed = run.mend(run.checked_plan(), run.check)
            if editor:
                editor.write(draft.file_edits(plan.texts, plan.deletes))
        result = _with_fixes(_report(plan, caller, check=check, diff=diff), draft, fixed, check=check, diff=diff)
    else:
        make_whole(root)
        with nullcontext() if is_preview else taking_turns(root):
            plan = run.checked_plan()
            if not is_preview:
                apply(plan)
        result = _report(plan, caller, check=check, diff=diff)
    if markdown:
        from lookgen.report.markdown import as_text, describe_diff

        own = [each for each in result.findings if not each.is_standing]
        result.summary = describe_diff(replace(result, summary=as_text(result.summary), findings=own))
    return result


def _with_fixes(
    result: GenerateResult, draft: Draft, fixed: list[Finding], *, check: bool, diff: bool
) -> GenerateResult:
    if not fixed:
        return result
    edits = draft.file_edits()
    result.findings += fixed
    result.written += map(draft.name_of, edits.edited)
    result.deleted += map(draft.name_of, edits.deleted)
    result.diff = edits.diff() + (result.diff or "") if diff else None
    result.outcome = Outcome.OUT_OF_DATE if check else Outcome.PREVIEW if diff else Outcome.WRITTEN
    result.summary = f"{'Would fix' if check or diff else 'Fixed'} {counted(len(fixed), 'finding')}. {result.summary}"
    return result


def _report(plan: Plan, caller: CallerSettings, *, check: bool, diff: bool) -> GenerateResult:
    root = plan.project.root
    if plan.changes and caller.settings.looker_url:
        from lookgen.looker.instance import Looker

        with Looker(caller.settings) as looker:
            plan.changes = looker.with_usage(plan.changes, plan.project.resolved)
        plan.findings += (each for each in removals_in_use(plan.changes) if each.code not in plan.ignore)
    base = f"{(root / plan.project.base).as_posix()}/"
    ending = partial(plan.result, GenerateResult, views=plan.views)
    if not plan.paths:
        result = ending(Outcome.UNCHANGED, f"{base} is up to date, with {counted(plan.views, 'view')}.")
    elif check:
        result = ending(Outcome.OUT_OF_DATE, f"{base} is out of date: {tally(plan)}. Nothing was written.")
    elif diff:
        result = ending(Outcome.PREVIEW, f"{base} would have {tally(plan)}. Nothing was written.")
    else:
        result = ending(Outcome.WRITTEN, f"Updated {base}: {tally(plan)}.")
        if plan.new_views and not plan.project.resolved.models:
            result.summary += f" {first_model(plan.project.base, min(plan.new_views.values()))}"
        result.holds = holds_for([each for each in plan.changes if each.kind in LIFTED_PROTECTIONS], [], False)
    if diff:
        result.diff = plan.diff()
    if mendable := sum(bool(each.edits) for each in result.findings):
        result.summary += f" `lookgen generate --fix` mends {counted(mendable, 'finding')}."
    return result
