from pathlib import Path
from typing import Any

from lookgen.errors import LookgenError, NeedsPersonError, SettingsError
from lookgen.pipeline import plan_for
from lookgen.publish.clone import temporary_clone
from lookgen.publish.deploy import deploy
from lookgen.publish.forges import choose_forge
from lookgen.publish.proposal import Proposal
from lookgen.publish.remote import parse_remote
from lookgen.result import Outcome, Result
from lookgen.settings.layers import load
from lookgen.settings.model import Settings


def sync(*, config: str | Path | None = None, dry_run: bool = False, **settings: Any) -> Result:
    """Clones the Looker project, generates, pushes, and opens or updates one pull request.

    Raises `NeedsPersonError`, which carries the result, when the pull request needs a person: a
    scheduled job then turns red. Any setting may be given as a keyword.
    """
    caller = load(config, settings, local_project=False)
    job = caller.settings
    remote = parse_remote(job.repo, job.repo_token)
    forge_for = choose_forge(remote, job)
    with temporary_clone(remote, job.branch, job.target_branch) as clone:
        proposal = Proposal(clone, forge_for(clone.branch, clone.target), dry_run=dry_run)
        proposal.check_out()
        root = _project_folder(clone.root, job.project)
        plan = plan_for(root, *caller.over_project(root, boundary=clone.root))
        result = proposal.publish(plan, job)
    if result.outcome is Outcome.MERGED:
        _deploy(result, job)
    if result.needs_person:
        reasons = "".join(f"\n- {hold}" for hold in result.holds)
        raise NeedsPersonError(result.summary + reasons, result)
    return result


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
