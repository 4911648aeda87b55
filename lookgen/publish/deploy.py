"""Tells Looker of a merge, which it does not notice by itself."""

import logging
from collections.abc import Callable, Iterator
from contextlib import suppress
from hashlib import sha256

from lookgen.analysis.resolve.sources import Sources, root_of
from lookgen.errors import LookgenError, TransientError
from lookgen.findings import Finding, Severity
from lookgen.network.retries import retrying
from lookgen.plumbing.text import inert
from lookgen.project.files import is_lookml
from lookgen.publish.clone import Clone
from lookgen.publish.linked import read_linked
from lookgen.publish.webhook import call_webhook, deployed_by
from lookgen.result import Outcome
from lookgen.result.kinds import SyncResult
from lookgen.settings.layers import CallerSettings
from lookgen.settings.model import Settings

log = logging.getLogger(__name__)

_MARKS = "refs/lookgen/deployed/"
_EARLIER = "Deployed an earlier merge."


def deploy_after(
    publish: Callable[[Callable[[], None]], SyncResult], clone: Clone, caller: CallerSettings
) -> SyncResult:
    """Runs `publish`, and then deploys what it merged, or what was merged since the last deploy.

    `publish` is given a function to call before it merges.
    """
    deployer = _Deployer(clone, caller) if caller.settings.deploy_url else None
    try:
        result = publish(deployer.mark_start if deployer else lambda: None)
    except LookgenError as error:
        if deployer and not deployer.start and not isinstance(error, TransientError):
            _deploy_despite(error, deployer)
        raise
    has_merged = result.merged_commit is not None
    try:
        if deployer:
            deployer.mark_start()
            deployer.deploy_if_due(result, has_merged=has_merged)
    except LookgenError as error:
        what = "the change is merged, but not deployed" if has_merged else "an earlier merge may not be deployed"
        raise LookgenError(f"{what}: {error}\nThe next run will try again.", result) from None
    finally:
        result.summary = _summary(result)
    return result


def wrong_branch(job: Settings, clone: Clone) -> Finding | None:
    """Gives an error finding if the webhook would deploy another branch than the target."""
    target, production = clone.target, job.production_branch or clone.default_branch or clone.target
    deploys = deployed_by(job.deploy_url or "", target, production).removeprefix("refs/heads/")
    if deploys == target:
        return None
    message = f'"{target}" is not deployed, because deploy_url would deploy "{deploys}"'
    fix = (
        f'If "{target}" is the production branch in Looker, set production_branch to it, '
        "or name it in an address for advanced deploy mode. Otherwise leave deploy_url unset."
    )
    return Finding("deploy-refused", message, fix, severity=Severity.ERROR)


def _summary(result: SyncResult) -> str:
    if result.outcome is Outcome.MERGED:
        return f"{'Merged and deployed' if result.deployed else 'Merged, not deployed'} {result.summary}"
    if result.merged_commit:
        return f"{result.summary}\nThe harmless part is {'deployed' if result.deployed else 'not deployed'}."
    return f"{_EARLIER} {result.summary}" if result.deployed else result.summary


def _deploy_despite(error: LookgenError, deployer: "_Deployer") -> None:
    """Deploys an earlier merge although the run has failed, and adds what came of that to the run's error."""
    aside = SyncResult(Outcome.FAILED, "")
    try:
        deployer.deploy_if_due(aside, has_merged=False)
        news = [_EARLIER] * aside.deployed
        news += [f"Also, {each.message}." for each in aside.findings if each.severity is not Severity.NOTE]
    except LookgenError as other:
        news = [] if str(other) == str(error) else [f"An earlier merge may not be deployed: {other}"]
    error.args = (inert("\n".join([str(error), *news])),)
    if error.result:
        error.result.deployed = aside.deployed


class _Deployer:
    """Calls the webhook, and records what is deployed in two refs on the remote.

    One ref is the webhook's own. The other is the target branch's, for a new webhook to go by.
    """

    def __init__(self, clone: Clone, caller: CallerSettings) -> None:
        self._clone, self._git, self._caller = clone, clone.git, caller
        job, self._remote = caller.settings, clone.git.remote.url
        self._url, self._secret = job.deploy_url or "", job.deploy_secret
        self._marks = [_MARKS + sha256(key.encode()).hexdigest()[:12] for key in (self._url, clone.target)]
        self._is_first = clone.own_refs.isdisjoint(self._marks)
        self.start = clone.target_tip if self._is_first else None  # until it is marked

    def mark_start(self) -> None:
        """On a first run, records the target as deployed, since what was there before is not lookgen's to deploy.

        This comes before any merge, in case the run is killed.
        """
        start, self.start = self.start, None
        if start:
            with suppress(LookgenError):
                self._push(f"{start}:{self._marks[1]}")

    def deploy_if_due(self, result: SyncResult, *, has_merged: bool) -> None:
        """Deploys after this run's merge, and whenever the target's `base` is not what was last deployed."""
        root = self._caller.project_in(self._clone.root)
        settings, _ = self._caller.over_project(root, within=self._clone.root)
        project, base = self._clone.path_of(root), self._clone.path_of(root / settings.base)

        def attempt() -> str | None:
            commit, last = self._fetch()
            if not has_merged and (last is None or not self._changed(last, commit, base)):
                result.findings += self._why_not_due(last)
                return None
            refusals = list(self._refusals(commit, last, project, base))
            result.findings += refusals
            return commit if not refusals and self._call(commit, result) else None

        if commit := retrying(attempt):
            result.deployed = True
            try:
                self._push(*(f"+{commit}:{mark}" for mark in self._marks))
            except LookgenError as error:
                result.findings.append(_not_recorded(f"the deploy is not recorded: {error}"))

    def _fetch(self) -> tuple[str, str | None]:
        """Fetches the target's commit and the one that was last deployed, and gives both."""
        git = self._git
        # With the *, they need not exist.
        refs = [f"refs/heads/{self._clone.target}:refs/latest", *(f"{mark}*:{mark}*" for mark in self._marks)]
        git.fetch(*refs, options=["--force", "--depth=1"])
        listing = git("for-each-ref", "--format=%(refname) %(objectname)", "refs/latest", *self._marks)
        commits = dict(line.split() for line in listing.split("\n"))
        return commits["refs/latest"], next(filter(None, map(commits.get, self._marks)), None)

    def _changed(self, last: str, commit: str, folder: str) -> list[str]:
        return self._git.paths("diff", "--name-only", "--no-renames", last, commit, "--", folder)

    def _why_not_due(self, last: str | None) -> Iterator[Finding]:
        if last is None:
            yield _not_recorded("lookgen cannot record what is deployed, so it deploys only after a merge of its own")
        elif self._is_first:
            message = "this is the first run with deploy_url, and it merged nothing, so it deploys nothing"
            fix = "If an earlier merge is not in Looker yet, deploy it there."
            yield Finding("deploy-not-due", message, fix, severity=Severity.NOTE)

    def _refusals(self, commit: str, last: str | None, project: str, base: str) -> Iterator[Finding]:
        target = self._clone.target
        if refusal := wrong_branch(self._caller.settings, self._clone):
            yield refusal
            return
        for path, text in self._lookml(commit, last, project, base):
            if (fault := Sources({path: text}, {}).fault(path)) and fault.code == "syntax-error":
                message = f'"{target}" is not deployed, because {path} does not parse: {fault.message}'
                fix = "Mend it there, and the next run deploys."
                yield Finding("deploy-refused", message, fix, path, fault.line, Severity.ERROR)

    def _lookml(self, commit: str, last: str | None, project: str, base: str) -> Iterator[tuple[str, str]]:
        """Yields the path and text of the project's LookML files, except those in `base` that are already deployed."""
        git, changed = self._git, set(self._changed(last, commit, base)) if last else None
        for path, (mode, blob) in git.entries(commit).items():
            is_deployed = changed is not None and path.startswith(f"{base}/") and path not in changed
            name = path.removeprefix(f"{project}/")
            is_plain = mode.startswith("100") and (project == "." or name != path)
            if is_plain and is_lookml(name) and not (is_deployed or root_of(name)):
                yield name, git.text_of(blob)
        linked = read_linked(git, commit, project, submodules=self._caller.settings.submodules)
        yield from ((name, text) for name, text in linked.files.items() if not root_of(name))

    def _call(self, commit: str, result: SyncResult) -> bool:
        # Unless the address names the commit, Looker takes whatever the branch holds by then.
        if not self._git("ls-remote", "--", self._remote, f"refs/heads/{self._clone.target}").startswith(commit):
            raise TransientError(f'"{self._clone.target}" moved while it was checked.')
        log.info("Deploying")
        if call_webhook(self._url.replace("{commit}", commit), self._secret):
            return True
        message = "the webhook was called, but its answer is not Looker's report of a deploy"
        fix = "Check deploy_url, and the project's name in it. Each run calls it again until a deploy is confirmed."
        result.findings.append(Finding("deploy-unconfirmed", message, fix))
        return False

    def _push(self, *refs: str) -> None:
        retrying(lambda: self._git("push", "--porcelain", "--", self._remote, *refs))


def _not_recorded(message: str) -> Finding:
    return Finding("deploy-not-recorded", message, f"Let the token push to {_MARKS}.")
