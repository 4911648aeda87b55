from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lookgen.commands.boundary import public
from lookgen.errors import GaveUpError, LookgenError, NeedsPersonError, SettingsError
from lookgen.findings import Finding, Severity
from lookgen.patience import retrying
from lookgen.pipeline import after_command, plan_for
from lookgen.project.files import load_project
from lookgen.project.plan import Plan
from lookgen.publish.clone import Clone, temporary_clone
from lookgen.publish.deploy import deploy_if_due
from lookgen.publish.forge import Terms
from lookgen.publish.forges import ForgeFor, choose_forge
from lookgen.publish.proposal import Proposal
from lookgen.publish.remote import Remote, parse_remote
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
    remote, forge_for = choose_forge(parse_remote(job.repo, job.repo_token), job)
    result = _Sync(after_command(caller, command), remote, forge_for, dry_run).run()
    if result.needs_person:
        errors = [finding for finding in result.findings if finding.severity is Severity.ERROR][:20]
        reasons = "".join(f"\n- {hold}" for hold in (*errors, *result.holds))
        raise NeedsPersonError(result.summary + reasons, result)
    return result


@dataclass(repr=False)
class _Sync:
    """After a passing fault it starts again from the clone, so that a write is never repeated blindly."""

    caller: CallerSettings
    remote: Remote
    forge_for: ForgeFor
    dry_run: bool
    asked_to_merge: Result | None = None

    def run(self) -> Result:
        try:
            return retrying(self._attempt)
        except LookgenError as error:
            if error.result and error.result.outcome is Outcome.HELD and isinstance(error, GaveUpError):
                return error.result
            if self.asked_to_merge and isinstance(error, GaveUpError):
                doubt = "The merge may have happened. The next run will find out, and deploy it."
                raise LookgenError(f"{error}\n{doubt}") from None
            raise

    def _attempt(self) -> Result:
        job = self.caller.settings
        with temporary_clone(self.remote, job.branch, job.target_branch, job.commit_author) as clone:
            forge = self.forge_for(Terms(clone.branch, clone.target, job.merge_method, job.labels, job.reviewers))
            proposal = Proposal(clone, forge, dry_run=self.dry_run)
            proposal.check_out()
            try:
                plan = _plan(clone, self.caller, preview=self.dry_run)
            except NeedsPersonError:
                proposal.stop_automatic_merge()
                raise
            result = proposal.publish(plan, job, self._remember)
            if result.outcome is Outcome.UNCHANGED and self.asked_to_merge:
                result = self.asked_to_merge  # it happened, though its reply was lost
            if not self.dry_run:
                _deploy(clone, plan, job, result)
            return result

    def _remember(self, result: Result) -> None:
        self.asked_to_merge = result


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


def _deploy(clone: Clone, plan: Plan, job: Settings, result: Result) -> None:
    has_merged, rest = result.outcome is Outcome.MERGED, result.summary.removeprefix("Merged")
    if has_merged:
        result.summary = f"Merged, not deployed{rest}"
    if job.deploy_url:
        try:
            base = clone.path_of(plan.project.root / plan.project.base)
            deploy_if_due(clone, base, job.deploy_url, job.deploy_secret, result)
        except LookgenError as error:
            what = "the change is merged, but not deployed" if has_merged else "an earlier merge may not be deployed"
            raise LookgenError(f"{what}: {error}\nThe next run will try again.", result) from None
    if result.deployed:
        result.summary = f"Merged and deployed{rest}" if has_merged else f"Deployed an earlier merge. {result.summary}"
