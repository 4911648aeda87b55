"""The repository and its service: what the token may do, as far as that shows without a change."""

from contextlib import ExitStack
from urllib.parse import urlsplit

from lookgen.diagnosis.examination import Examination
from lookgen.plumbing.text import either
from lookgen.publish.clone import Clone, temporary_repository
from lookgen.publish.deploy import wrong_branch
from lookgen.publish.forge import Forge, Merge, MergeAnswer, PullState, Terms
from lookgen.publish.forges import ForgeFor, choose_forge
from lookgen.publish.merging import forbidden_by
from lookgen.publish.remote import parse_remote
from lookgen.result.items import Health
from lookgen.settings.model import Settings


def examine_repository(exam: Examination, job: Settings, stack: ExitStack) -> Clone | None:
    """Tries to clone, push and list pull requests, and gives the clone, which lasts as long as `stack`."""
    if not job.repo:
        exam.add("repository", Health.SKIPPED, "none is given", "For sync, set --repo and LOOKGEN_REPO_TOKEN.")
        return None
    remote = clone = None
    forge_for: ForgeFor | None = None
    with exam.trying("repository"):
        remote = parse_remote(job.repo, job.repo_token)
    if remote is None:
        return None
    with exam.trying("pull requests"):
        remote, forge_for = choose_forge(remote, job)
    with exam.trying("repository"):
        clone = Clone(
            stack.enter_context(temporary_repository(remote, job.commit_author)), job.branch, job.target_branch
        )
        exam.add("repository", Health.OK, f'{remote.url} can be read, and the target branch is "{clone.target}"')
    if clone:
        with exam.trying("push", f'Give the token write access, and the right to create "{clone.branch}".'):
            clone.try_push()
            exam.add("push", Health.OK, f'a dry run of a push to "{clone.branch}" is accepted')
    if forge_for is not None:
        with exam.trying("pull requests"):
            branch, target = (clone.branch, clone.target) if clone else (job.branch, "")
            if forge := forge_for(Terms(branch, target, job.merge_method, (), ())):
                _examine_forge(exam, forge, job, target)
            else:
                exam.add("pull requests", Health.SKIPPED, "plain git has none, so sync pushes a branch")
    return clone


def _examine_forge(exam: Examination, forge: Forge, job: Settings, target: str) -> None:
    waiting = next((each.url for each in forge.history() if each.state is PullState.OPEN), None)
    exam.add("pull requests", Health.OK, f"the token may list them, and {waiting or 'none from its branch'} is open")
    if not target:
        return
    with exam.trying("merge"):
        rules = forge.rules()
        if refusal := forbidden_by(rules, MergeAnswer(Merge.BLOCKED)):
            status = Health.FAILED if job.auto_merge else Health.WARNING
            exam.add("merge", status, refusal.reason, refusal.fix)
            return
        allowed = either(sorted(rules.methods)) if rules.methods else "any method, as far as the token can see"
        way = "merges through a queue" if rules.queued is not None else f"allows {allowed}"
        own = f"merge_method is {rules.method}, and auto_merge is {'on' if job.auto_merge else 'off'}"
        exam.add("merge", Health.OK, f'"{target}" {way}; {own}')


def examine_deploy(exam: Examination, job: Settings, clone: Clone | None) -> None:
    if not job.deploy_url:
        if job.repo and job.auto_merge:
            fix = "Set --deploy-url, unless the repository has a webhook of its own."
            exam.add("deploy", Health.WARNING, "there is no deploy_url, and Looker does not notice a merge", fix)
    elif clone and (refusal := wrong_branch(job, clone)):
        exam.add_findings("deploy", [refusal])
    else:  # a path or a query may hold a secret
        secret = f"LOOKGEN_DEPLOY_SECRET is {'set' if job.deploy_secret else 'not set'}"
        message = f"the webhook on {urlsplit(job.deploy_url).hostname} is not called, since that would deploy; {secret}"
        exam.add("deploy", Health.SKIPPED, message)
