from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from lookgen.analysis.holds import holds_for
from lookgen.changes import LIFTED_PROTECTIONS
from lookgen.commands.running import public
from lookgen.pipeline import after_command, plan_for
from lookgen.project.apply import apply
from lookgen.project.reach import first_model
from lookgen.project.turns import make_whole, taking_turns
from lookgen.report.summary import tally
from lookgen.result import Outcome, Result
from lookgen.settings.layers import CallerSettings, load
from lookgen.text import counted


@public
def generate(
    *,
    config: str | Path | None = None,
    check: bool = False,
    diff: bool = False,
    command: str | Sequence[str] = (),
    **settings: Any,
) -> Result:
    """Brings the generated views in a local Looker project up to date.

    With `check` or `diff` nothing is written. `command` is a dbt command to run first.
    Any setting may be given as a keyword.
    """
    return _generate(after_command(load(config, settings, local_project=True), command), check, diff)


def _generate(caller: CallerSettings, check: bool, diff: bool) -> Result:
    root = Path(caller.settings.project)
    make_whole(root)
    with nullcontext() if check or diff else taking_turns(root):
        plan = plan_for(root, *caller.over_project(root, within=None))
        if not (check or diff):
            apply(plan)
    if plan.changes and caller.settings.looker_url:
        from lookgen.looker.instance import Looker

        with Looker(caller.settings) as looker:
            plan.changes = looker.with_usage(plan.changes, plan.project.resolved)
    base = f"{(root / plan.project.base).as_posix()}/"
    if not plan.paths:
        result = plan.result(Outcome.UNCHANGED, f"{base} is up to date, with {counted(plan.views, 'view')}.")
    elif check:
        result = plan.result(Outcome.OUT_OF_DATE, f"{base} is out of date: {tally(plan)}. Nothing was written.")
    elif diff:
        result = plan.result(Outcome.PREVIEW, f"{base} would have {tally(plan)}. Nothing was written.")
    else:
        result = plan.result(Outcome.WRITTEN, f"Updated {base}: {tally(plan)}.")
        if plan.new_views and not plan.project.resolved.models:
            result.summary += f" {first_model(plan.project.base, min(plan.new_views.values()))}"
        result.holds = holds_for([each for each in plan.changes if each.kind in LIFTED_PROTECTIONS], [], False)
    if diff:
        result.diff = plan.diff()
    return result
