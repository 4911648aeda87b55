from collections.abc import Sequence
from pathlib import Path
from typing import Any

from lookgen.commands.boundary import public
from lookgen.errors import LookgenError, NeedsPersonError, SettingsError
from lookgen.findings import Finding, Severity
from lookgen.pipeline import after_command, plan_for
from lookgen.project.files import load_project
from lookgen.project.plan import Plan
from lookgen.publish.clone import Clone, temporary_clone
from lookgen.publish.deploy import deploy
from lookgen.publish.forges import choose_forge
from lookgen.publish.proposal import Proposal
from lookgen.publish.remote import parse_remote
from lookgen.result import Outcome, Result
from lookgen.settings.layers import CallerSettings, load
from lookgen.settings.model import Settings


@public
def sync(
    *, config: str | Path | None = None, dry_run: bool = False, command: str | Sequence[str] = (), **settings: Any
) -> Result:
    """Clones the Looker project, generates, pushes, and opens or updates one pull request.

    Raises `NeedsPersonError`, which carries the result, when the pull request needs a person: a
    scheduled job then turns red. `command` is a dbt command to run first.
    Any setting may be given as a keyword.
    """
    caller = load(config, settings, local_project=False)
    job = caller.settings
    remote = parse_remote(job.repo, job.repo_token)
    forge_for = choose_forge(remote, job)
    caller = after_command(caller, command)
    with temporary_clone(remote, job.branch, job.target_branch) as clone:
        proposal = Proposal(clone, forge_for(clone.branch, clone.target), dry_run=dry_run)
        proposal.check_out()
        try:
            plan = _plan(clone, caller, preview=dry_run)
        except NeedsPersonError:
            proposal.stop_automatic_merge()
            raise
        result = proposal.publish(plan, job)
    if result.outcome is Outcome.MERGED:
        _deploy(result, job)
    if result.needs_person:
        errors = [finding for finding in result.findings if finding.severity is Severity.ERROR][:20]
        reasons = "".join(f"\n- {hold}" for hold in (*errors, *result.holds))
        raise NeedsPersonError(result.summary + reasons, result)
    return result


def _plan(clone: Clone, caller: CallerSettings, *, preview: bool) -> Plan:
    root = _project_folder(clone.root, caller.settings.project)
    settings, findings = caller.over_project(root, boundary=clone.root)
    if not clone.people:
        return plan_for(root, settings, findings, preview=preview)
    folder = root.relative_to(clone.root)
    with clone.copy_of_target() as target:
        before = load_project(target / folder, settings.base)
    for path in clone.reset_generated((folder / before.base).as_posix()):
        message = "a person edited it on the branch, but it is generated, and is written again"
        findings.append(Finding("edit-overwritten", message, "Make the change in a refinement or a rule.", path))
    return plan_for(root, settings, findings, preview=preview, before=before)


def _project_folder(clone: Path, project: str) -> Path:
    root = (clone / project).resolve()
    if not root.is_relative_to(clone) or ".git" in root.relative_to(clone).parts or not root.is_dir():
        raise SettingsError(f'for sync, project is a folder in the repository, which has no "{project}".')
    return root


def _deploy(result: Result, job: Settings) -> None:
    merged = result.summary.removeprefix("Merged")
    result.summary = f"Merged, not deployed{merged}"
    if job.deploy_url:
        try:
            deploy(job.deploy_url, job.deploy_secret)
        except LookgenError as error:
            raise LookgenError(f"the change is merged, but not deployed: {error}", result) from None
        result.summary, result.deployed = f"Merged and deployed{merged}", True
