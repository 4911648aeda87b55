"""Keeps one branch and one pull request in step with a plan, and merges them when that is safe."""

from contextlib import suppress

from lookgen.errors import SettingsError
from lookgen.findings import Finding
from lookgen.lookml.record import Record
from lookgen.project.apply import apply
from lookgen.project.holds import hold, holds_for, only_adds
from lookgen.project.plan import Plan
from lookgen.publish.clone import Clone
from lookgen.publish.forge import Forge, Merge, PullRequest, State
from lookgen.publish.git import GitError
from lookgen.report.markdown import describe
from lookgen.report.summary import tally
from lookgen.result import Outcome, Result
from lookgen.settings.model import Settings
from lookgen.text import counted, listed

_MARKER = "<!-- lookgen change {} -->\n"
_WITHDRAWN = "Closed by lookgen: the target branch matches the warehouse again."


class Proposal:
    def __init__(self, clone: Clone, forge: Forge | None, *, dry_run: bool) -> None:
        self._clone, self._forge, self._dry_run = clone, forge, dry_run
        self._history = forge.history() if forge else []
        self._open = next((each for each in self._history if each.state is State.OPEN), None)

    def check_out(self) -> None:
        merged = next((each.head for each in self._history if each.state is State.MERGED), None)
        try:
            self._clone.take_in_peoples_commits(merged)
        finally:
            # At once, since the run may yet fail, and a person's commit must not merge unattended.
            if self._clone.people:
                self.stop_automatic_merge()

    def publish(self, plan: Plan, settings: Settings) -> Result:
        folder = plan.project.root.relative_to(self._clone.root)
        self._refuse_other_jobs_changes(plan, (folder / plan.project.base).as_posix(), settings.prune)
        result = Result.of(plan, Outcome.UNCHANGED, f"Nothing to do: {counted(plan.views, 'view')} up to date.")
        result.pull_request = self._open.url if self._open else None
        if not plan.paths and not (self._clone.people and self._is_pending):
            return self._withdraw(result)
        result.holds = holds_for(plan, settings.merge_removals)
        if people := self._clone.people:
            result.holds.append(hold("commit", f"{listed(people)} committed on the branch"))
        marker = _MARKER.format(plan.fingerprint)
        if declined := self._declined(marker):
            result.holds, result.findings, result.pull_request = [], [], declined.url
            return _ended(
                result, Outcome.DECLINED, f"Not proposed again: a person closed this change in {declined.url}"
            )
        if self._dry_run:
            result.diff = plan.diff()
            return _ended(result, Outcome.PREVIEW, f"Would propose: {tally(plan)}. Nothing was pushed.")

        apply(plan)
        title = f"Update generated views: {tally(plan)}"
        merging = settings.auto_merge and not result.holds
        paths = [(folder / path).as_posix() for path in plan.paths]
        commit = result.commit = self._clone.commit(paths, title, on_target=merging and not self._forge)
        if commit != self._clone.tip or result.holds:
            self.stop_automatic_merge()
        if commit != self._clone.tip:
            self._clone.push(commit)
        if self._forge:
            limit = self._forge.description_limit - len(marker)
            self._open = self._describe(self._forge, title, marker + describe(plan, result.holds, limit))
            result.pull_request = self._open.url
        where = result.pull_request or f'branch "{self._clone.branch}"'
        if not settings.auto_merge:
            return _ended(result, Outcome.PROPOSED, f"Proposed ({tally(plan)}): {where}")
        outcome = self._merge(result, plan, commit, title) if merging else Outcome.HELD
        verb = {
            Outcome.MERGED: "Merged",
            Outcome.WAITING: "Waiting on policies, with auto-complete set",
            Outcome.HELD: "Held for a person",
        }[outcome]
        if outcome is Outcome.MERGED and not self._forge:
            where = f'branch "{self._clone.target}"'
        return _ended(result, outcome, f"{verb} ({tally(plan)}): {where}")

    @property
    def _is_pending(self) -> bool:
        return self._open is not None if self._forge else self._clone.has_changes

    def _refuse_other_jobs_changes(self, plan: Plan, base: str, prune: bool) -> None:
        def is_foreign(path: str, record: Record, deleted: bool) -> bool:
            if not path.startswith(f"{base}/"):
                return not self._clone.people  # else it is built on, not replaced
            return not (plan.selection.reaches(record.table, record.id) or (prune and deleted))

        pending = self._clone.pending_views() if self._is_pending else ()
        if foreign := [view[1].view for view in pending if is_foreign(*view)]:
            drop = f"close {self._open.url}" if self._open else "delete the branch"
            raise SettingsError(
                f'branch "{self._clone.branch}" has pending changes outside this run\'s selection '
                f"({listed(foreign)}), and this run would drop them.\n"
                f"Give each job its own --branch. If you narrowed the selection on purpose, "
                f"{drop} and run again."
            )

    def _withdraw(self, result: Result) -> Result:
        """The target needs no change, so whatever is pending is out of date."""
        if not self._is_pending:
            return result
        what = self._open.url if self._open else f'branch "{self._clone.branch}"'
        if self._dry_run:
            return _ended(result, Outcome.PREVIEW, f"Would close {what}, which is no longer needed.")
        if self._forge and self._open:
            self._forge.close(self._open, _WITHDRAWN)
        self._delete_branch()
        return _ended(result, Outcome.CLOSED, f"Closed, as it is no longer needed: {what}")

    def _declined(self, marker: str) -> PullRequest | None:
        last = self._history[0] if self._history and not self._open else None
        return last if last and last.state is State.CLOSED and marker.strip() in last.description else None

    def _describe(self, forge: Forge, title: str, description: str) -> PullRequest:
        if self._open is None:
            return forge.open(title, description)
        if (self._open.title, self._open.description.strip()) == (title, description.strip()):
            return self._open
        return forge.edit(self._open, title, description)

    def stop_automatic_merge(self) -> None:
        """The service would merge, later and unchecked, whatever the branch then holds."""
        if self._forge and self._open and self._open.merges_itself and not self._dry_run:
            self._open = self._forge.cancel_merge_later(self._open)

    def _merge(self, result: Result, plan: Plan, commit: str, message: str) -> Outcome:
        if self._clone.target_has_moved():
            self.stop_automatic_merge()
            problem = f'"{self._clone.target}" moved during the run, so the change is unchecked against it'
            result.holds.append(hold("target-moved", problem, "Run again."))
            return Outcome.HELD
        if self._forge is None or self._open is None:
            self._clone.fast_forward_target(commit)
            self._delete_branch()
            return Outcome.MERGED
        merge, reason = self._forge.merge(self._open, commit, message)
        if merge is Merge.BLOCKED and only_adds(plan):
            merge = Merge.WAITING if self._open.merges_itself else self._forge.merge_later(self._open, message)
        if merge in (Merge.DONE, Merge.WAITING):
            return Outcome.MERGED if merge is Merge.DONE else Outcome.WAITING
        self.stop_automatic_merge()
        result.holds.append(_hold_for(merge, reason))
        return Outcome.HELD

    def _delete_branch(self) -> None:
        with suppress(GitError):  # it takes a permission of its own, and a leftover branch does no harm
            self._clone.push(None)


def _hold_for(merge: Merge, reason: str) -> Finding:
    if merge is Merge.CONFLICT:
        return hold("conflict", "the pull request conflicts with the target branch", "Run again.")
    if merge is Merge.MOVED:
        return hold("branch-moved", "the branch is no longer at the commit that this run checked", "Run again.")
    return hold(
        "policy",
        f"a branch policy is not met{f': {reason}' if reason else ''}",
        "Auto-complete is set only for pure additions. Meet the policy, then merge or run again.",
    )


def _ended(result: Result, outcome: Outcome, summary: str) -> Result:
    result.outcome, result.summary = outcome, summary
    return result
