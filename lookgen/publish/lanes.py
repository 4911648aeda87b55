"""Publishes a run: in one pull request or, when part of it is held, with the harmless part in another that merges."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from lookgen.analysis.holds import holds_for
from lookgen.errors import LookgenError, TransientError
from lookgen.findings import Finding, Severity
from lookgen.network.retries import ATTEMPTS
from lookgen.planning.mending import Mended
from lookgen.planning.parts import files_of, free_of, harmless_part, has_news_for_the_ledger, held_files
from lookgen.planning.plan import Plan
from lookgen.publish.clone import Clone, temporary_repository
from lookgen.publish.forge import Forge, Terms
from lookgen.publish.forges import ForgeFor
from lookgen.publish.memory import recall
from lookgen.publish.merged import MERGE_NOT_RECORDED
from lookgen.publish.proposal import Proposal, Validate
from lookgen.publish.pulls import Pulls
from lookgen.report.summary import tally
from lookgen.result import Outcome
from lookgen.result.kinds import SyncResult
from lookgen.settings.model import Settings


class Planned(NamedTuple):
    plan: Plan  # not checked yet
    check: Callable[[Plan], None]  # for any part of it
    mend: Callable[[Plan], Mended]


Planner = Callable[[Clone], Planned]


def harmless_branch(branch: str) -> str:
    return f"{branch}-harmless"


@dataclass(repr=False)
class Lanes:
    """Publishes a run. One object serves all attempts, so that it remembers a merge whose reply got lost."""

    job: Settings
    forge_for: ForgeFor
    dry_run: bool
    validate: Validate
    fix: bool = False
    _asked: SyncResult | None = None
    _harmless: SyncResult | None = None
    _before_merge: Callable[[], None] = lambda: None
    _failures: int = 0  # of the harmless lane

    @property
    def may_have_merged(self) -> bool:
        return bool(self._asked or self._harmless)

    def publish(self, clone: Clone, plan_in: Planner, before_merge: Callable[[], None] = lambda: None) -> SyncResult:
        self._before_merge = before_merge
        proposal, (plan, _, mend) = self._prepared(clone, plan_in)
        harmless, findings = self._try_harmless(clone, proposal, plan, plan_in)
        if harmless and harmless.outcome is Outcome.MERGED:
            clone.start_afresh()
            proposal, (plan, _, mend) = self._prepared(clone, plan_in)
        elif not harmless and self._harmless and self._harmless_lane(clone).has_merged(self._harmless):
            harmless = self._harmless
            proposal.remember(plan, harmless)
        has_merged = bool(harmless and harmless.outcome is Outcome.MERGED)
        if self.fix and files_of(plan) and holds_for(plan.changes, plan.findings, self.job.merge_removals):
            plan = self._mended(clone, proposal, plan, mend(plan))
        result = proposal.publish(plan, self.job, self._remember, after_merge=has_merged)
        if result.outcome is Outcome.UNCHANGED and self._asked and proposal.pulls.has_merged(self._asked):
            proposal.remember(plan, self._asked)
            return self._asked
        result.findings += findings
        return _together(harmless, result) if harmless else result

    def _prepared(self, clone: Clone, plan_in: Planner) -> tuple[Proposal, Planned]:
        proposal = self._proposal(clone)
        plan, check, _ = planned = plan_in(clone)
        if plan.paths or clone.people:
            check(plan)
        if plan.paths:
            proposal.recalled = recall(plan, clone, proposal.pulls, self._harmless_lane(clone))
        return proposal, planned

    def _mended(self, clone: Clone, proposal: Proposal, plan: Plan, mended: Mended) -> Plan:
        if mended.plan is not plan:
            proposal.mended, mended.plan.elsewhere = mended, plan.elsewhere
            proposal.recalled = recall(mended.plan, clone, proposal.pulls, self._harmless_lane(clone))
        return mended.plan

    def _try_harmless(
        self, clone: Clone, proposal: Proposal, plan: Plan, plan_in: Planner
    ) -> tuple[SyncResult | None, list[Finding]]:
        """Publishes the harmless part, and gives a failure there as a result or a finding where it can.

        Whatever stops that part, a person still has to be asked about the rest.
        """
        is_split = bool(self.job.auto_merge and plan.paths and proposal.holds(plan, self.job))
        if is_split:
            proposal.refuse_other_jobs_changes(plan, self.job.prune)
        try:
            return self._publish_harmless(clone, proposal, plan, plan_in, is_split), []
        except LookgenError as error:
            self._failures += 1
            if not is_split or (isinstance(error, TransientError) and self._failures < ATTEMPTS):
                raise
            if clone.target_has_moved():  # perhaps by this very merge, and the rest is planned against the old one
                raise
            if error.result:
                return error.result, []
            if not self.dry_run:
                self._harmless_lane(clone).stop_automatic_merge()
            plan.elsewhere = set()
            message = f"the harmless part waits with the rest, since it could not merge by itself: {error}"
            fix = f'Let the token push and merge the branch "{harmless_branch(clone.branch)}", or set another --branch.'
            return None, [Finding("harmless-part-refused", message, fix, severity=Severity.ERROR)]

    def _publish_harmless(
        self, clone: Clone, proposal: Proposal, plan: Plan, plan_in: Planner, is_split: bool
    ) -> SyncResult | None:
        """Proposes the harmless part on its own branch.

        If there is none, it withdraws what an earlier run left there.
        """
        job, waiting = self.job, set(files_of(plan))
        if is_split:
            waiting = held_files(plan, job.merge_removals) | proposal.taken_in_hand(plan)
        has_some = bool(free_of(plan, waiting)) or (is_split and has_news_for_the_ledger(plan))
        branch = harmless_branch(clone.branch)
        if not (has_some or branch in clone.branches):
            return None
        with temporary_repository(clone.git.remote, job.commit_author) as git:
            second = Clone(git, branch, clone.target)
            if second.target_tip != clone.target_tip:
                raise TransientError("the target branch moved during the run.")
            its_proposal = self._proposal(second)
            whole, check, _ = plan_in(second)
            whole.ledger = whole.ledger if is_split else None
            # The two plans differ where a person's commit on the held branch has a say, and that is not reviewed yet.
            ours, theirs = plan.texts, whole.texts
            waiting |= {
                path for path in files_of(whole) if path not in plan.paths or ours.get(path) != theirs.get(path)
            }
            part = harmless_part(whole, waiting, check, job.merge_removals)
            plan.elsewhere = set(files_of(part))
            if part.paths:
                proposal.stop_automatic_merge()
            result = its_proposal.publish(part, job, self._remember_harmless)
        if result.outcome is Outcome.PREVIEW:
            result.summary = f"Would merge the harmless part first: {tally(part)}."
        return result if part.paths else None

    def _proposal(self, clone: Clone) -> Proposal:
        proposal = Proposal(clone, self._forge(clone.branch, clone.target), self.validate, dry_run=self.dry_run)
        proposal.check_out()
        return proposal

    def _harmless_lane(self, clone: Clone) -> Pulls:
        return Pulls(clone, self._forge(harmless_branch(clone.branch), clone.target), whole=True)

    def _forge(self, branch: str, target: str) -> Forge | None:
        return self.forge_for(Terms(branch, target, self.job.merge_method, self.job.labels, self.job.reviewers))

    def _remember(self, result: SyncResult) -> None:
        self._before_merge()
        self._asked = result

    def _remember_harmless(self, result: SyncResult) -> None:
        self._before_merge()
        self._harmless = result


def _together(harmless: SyncResult, rest: SyncResult) -> SyncResult:
    if rest.outcome in (Outcome.UNCHANGED, Outcome.CLOSED, Outcome.DECLINED):
        return harmless
    rest.harmless_part, rest.merged_commit = harmless, harmless.merged_commit
    rest.holds += harmless.holds
    its_own = (each for each in harmless.findings if each.severity is Severity.ERROR or each.code == MERGE_NOT_RECORDED)
    rest.findings += [each for each in its_own if each not in rest.findings]
    first = f"Merged the harmless part {harmless.summary}" if harmless.merged_commit else harmless.summary
    rest.summary = f"{first}\n{rest.summary}"
    return rest
