from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from lookgen.commands.running import public
from lookgen.errors import GaveUpError, LookgenError, NeedsPersonError
from lookgen.findings import Finding, Severity
from lookgen.looker.instance import Looker, check_can_validate
from lookgen.network.retries import retrying
from lookgen.pipeline.ahead import reading_ahead
from lookgen.pipeline.run import Run
from lookgen.pipeline.tables import Reader, after_command, reading_once
from lookgen.planning.plan import Plan
from lookgen.project.files import is_ledger, load_project
from lookgen.publish.clone import Clone, temporary_repository
from lookgen.publish.deploy import deploy_after
from lookgen.publish.forge import Terms
from lookgen.publish.forge_api import RefusedError
from lookgen.publish.forges import ForgeFor, choose_forge
from lookgen.publish.lanes import Lanes, Planned, harmless_branch
from lookgen.publish.pulls import stop_automatic_merges
from lookgen.publish.remote import Remote, parse_remote
from lookgen.result.kinds import SyncResult
from lookgen.settings.layers import CallerSettings, load
from lookgen.settings.model import Settings
from lookgen.stored.record import split_record


@public
def sync(
    *,
    config: str | Path | None = None,
    diff: bool = False,
    dry_run: bool = False,
    fix: bool = False,
    command: str | Sequence[str] = (),
    **settings: Any,
) -> SyncResult:
    """Clones the Looker project, generates, pushes, and opens or updates one pull request.

    Raises `NeedsPersonError`, which carries the result, when the pull request needs a person: a
    scheduled job then turns red. `fix` adds a commit to a held branch, with the edits that findings carry.
    With `diff`, or `dry_run`, nothing is pushed. `command` is a dbt command to run first.
    Any setting may be given as a keyword.
    """
    caller, dry_run = load(config, settings, local_project=False), diff or dry_run
    job = caller.settings
    remote, forge_for = choose_forge(parse_remote(job.repo, job.repo_token), job)
    check_can_validate(job)
    try:
        with Looker(job) as looker:
            lanes = Lanes(job, forge_for, dry_run, looker.validate, fix)
            result = _run(after_command(caller, command), remote, lanes, looker)
    except Exception as error:
        if not dry_run:
            _disarm(forge_for, job, error)
        raise
    if result.needs_person:
        errors = [finding for finding in result.findings if finding.severity is Severity.ERROR]
        reasons = "".join(f"\n- {hold}" for hold in (*errors[:20], *result.holds[:20]))
        raise NeedsPersonError(result.summary + reasons, result)
    return result


def _disarm(forge_for: ForgeFor, job: Settings, error: Exception) -> None:
    """Stops an earlier run's automatic merges, since nothing vouches for them after a run with no result."""
    if isinstance(error, LookgenError) and error.result:
        return
    try:
        for branch in (own := job.branch.removeprefix("refs/heads/"), harmless_branch(own)):
            if forge := forge_for(Terms(branch, "", job.merge_method, (), ())):
                stop_automatic_merges(forge)
    except LookgenError:
        if job.auto_merge:
            error.add_note("If an earlier run set its pull request to merge by itself, that could not be turned off.")


def _run(caller: CallerSettings, remote: Remote, lanes: Lanes, looker: Looker) -> SyncResult:
    """Runs the sync. After a passing fault it starts again from the clone, so that no write is repeated blindly."""
    job = caller.settings

    def attempt(read: Reader) -> SyncResult:
        with temporary_repository(remote, job.commit_author) as git:
            clone, reader = Clone(git, job.branch, job.target_branch), reading_once(read)
            publish = partial(lanes.publish, clone, partial(_plan, caller=caller, reader=reader, looker=looker))
            return publish() if lanes.dry_run else deploy_after(publish, clone, caller)

    try:
        with reading_ahead(job) as read:
            return retrying(partial(attempt, read))
    except LookgenError as error:
        if isinstance(error, GaveUpError) and error.result:  # a hold that no attempt could settle
            return error.result
        if lanes.may_have_merged and error.exit_code == 1 and not (error.result or isinstance(error, RefusedError)):
            doubt = "The merge may have happened. The next run will find out, and deploy it."
            raise LookgenError(f"{error}\n{doubt}") from None
        raise


def _plan(clone: Clone, caller: CallerSettings, reader: Reader, looker: Looker) -> Planned:
    """Plans in a clone. The plan is checked against the target branch, also when people have committed on lookgen's."""
    root = caller.project_in(clone.root)
    settings, _ = caller.over_project(root, within=clone.root)
    linked, before, theirs = partial(clone.linked, root, submodules=settings.submodules), None, {}
    if clone.people:
        folder = root.relative_to(clone.root)
        with clone.copy_of_target() as target:
            before = load_project(target / folder, settings.base, linked(on_target=True))
        theirs = clone.reset_generated((folder / before.base).as_posix())
    run = Run(caller, root, reader, clone.root, linked(), before)
    plan = run.plan()
    plan.findings += _edits_overwritten(plan, {clone.root / path: text for path, text in theirs.items()}, clone)

    def check(part: Plan) -> None:
        run.check(part)
        syntax = part.reading.sql if part.reading else None
        part.changes = looker.with_usage(part.changes, (before or plan.project).resolved, syntax)

    return Planned(plan, check, partial(run.mend, check=check))


def _edits_overwritten(plan: Plan, theirs: Mapping[Path, str], clone: Clone) -> Iterator[Finding]:
    """Reports people's edits to generated files that the run overwrites.

    A view that `rename` or `generate` left just as the run writes it is no edit.
    """
    files = plan.project.files | plan.texts
    for path, text in theirs.items():
        own = path.relative_to(plan.project.root).as_posix()
        if split_record(text)[0] != split_record("" if own in plan.deletes else files.get(own, ""))[
            0
        ] and not is_ledger(own):
            message = "a person edited it on the branch, but it is generated, and is written again"
            yield Finding(
                "edit-overwritten", message, "Make the change in a refinement or a rule.", clone.path_of(path)
            )
