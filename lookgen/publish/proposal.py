"""Keeps one branch and one pull request in step with a plan, and merges them when that is safe."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from lookgen.errors import NeedsPersonError, SettingsError, TransientError
from lookgen.findings import Finding, Severity
from lookgen.lookml.record import Record
from lookgen.project.apply import apply
from lookgen.project.holds import hold, holds_for, only_adds
from lookgen.project.plan import Plan
from lookgen.publish.clone import Clone
from lookgen.publish.forge import Forge, Merge, PullRequest, State, Verdict
from lookgen.publish.merging import UNSETTLED, fast_forward, hold_for, merge_request
from lookgen.publish.web import RefusedError
from lookgen.report.markdown import describe
from lookgen.report.summary import tally
from lookgen.result import Outcome, Result
from lookgen.settings.model import Settings
from lookgen.text import counted, listed

_MARKER = "<!-- lookgen change {} -->\n"
_LONGEST_TITLE = 255
_LONGEST_WAIT = timedelta(days=7)
_WITHDRAWN = "Closed by lookgen: the target branch matches the warehouse again."


class Proposal:
    def __init__(self, clone: Clone, forge: Forge | None, *, dry_run: bool) -> None:
        self._clone, self._forge, self._dry_run = clone, forge, dry_run
        self._history: list[PullRequest] = []
        self._open: PullRequest | None = None
        self._read_history()
        self._merged_head = next((each.head for each in self._history if each.state is State.MERGED), None)

    @contextmanager
    def checked_out(self) -> Iterator[None]:
        """If the run stops over the project or the settings, nothing vouches for what is waiting to merge."""
        try:
            self._clone.take_in_peoples_commits(self._merged_head)
            if self._clone.people:  # at once, since the run may yet fail
                self._stop_automatic_merge()
            yield
        except (NeedsPersonError, SettingsError):
            self._stop_automatic_merge()
            raise

    def has_merged(self, earlier: Result) -> bool:
        if self._forge is None:
            return self._clone.target_holds(earlier.commit or "")
        return any(each.url == earlier.pull_request and each.state is State.MERGED for each in self._history)

    def publish(self, plan: Plan, settings: Settings, before_merge: Callable[[Result], None]) -> Result:
        """`before_merge` is given the result as it will be if the merge happens, whose reply may get lost."""
        self._refuse_other_jobs_changes(
            plan, self._clone.path_of(plan.project.root / plan.project.base), settings.prune
        )
        result = Result.of(plan, Outcome.UNCHANGED, f"Nothing to do: {counted(plan.views, 'view')} up to date.")
        result.pull_request = self._open.url if self._open else None
        if not plan.paths and not (self._clone.people and self._is_pending):
            return self._withdraw(result)
        result.holds = holds_for(plan, settings.merge_removals)
        if people := self._clone.people:
            result.holds.append(hold("commit", f"{listed(people)} committed on the branch"))
        if self._open and self._open.is_draft:
            result.holds.append(hold("draft", "a person has made the pull request a draft"))
        if declined := self._last_if(State.CLOSED, plan):
            result.holds, result.findings, result.pull_request = [], [], declined.url
            summary = f"Not proposed again: a person closed this change in {declined.url}"
            return _ended(result, Outcome.DECLINED, summary)
        if self._dry_run:
            result.diff = plan.diff()
            return _ended(result, Outcome.PREVIEW, f"Would propose: {tally(plan)}. Nothing was pushed.")
        return self._propose(plan, settings, result, before_merge)

    def _propose(
        self, plan: Plan, settings: Settings, result: Result, before_merge: Callable[[Result], None]
    ) -> Result:
        changes = tally(plan)
        title = settings.title.replace("{changes}", changes)[:_LONGEST_TITLE]
        message = (settings.commit_message or settings.title).replace("{changes}", changes)
        merging = settings.auto_merge and not result.holds
        apply(plan)
        self._refresh_history()
        self._push(plan, result, message, on_target=merging and not self._forge)
        if self._forge:
            self._open = self._describe(self._forge, plan, result, title)
            result.pull_request = self._open.url
            result.findings += self._forge.findings
        what = f"({changes}): " + (result.pull_request or f'branch "{self._clone.branch}"')
        if not settings.auto_merge and self._open and self._open.merges_itself:
            return self._waiting(result, what)
        if not settings.auto_merge:
            return _ended(result, Outcome.PROPOSED, f"Proposed {what}")
        if not merging:
            return _ended(result, Outcome.HELD, f"Held for a person {what}")

        merged = f"Merged {what}" if self._forge else f'Merged ({changes}): branch "{self._clone.target}"'
        before_merge(replace(result, outcome=Outcome.MERGED, summary=merged, holds=[]))
        verdict = self._merge(plan, message)
        if verdict.merge is Merge.BEHIND:  # only now, since a push may reset approvals
            self._push(plan, result, message, on_target=True)
            verdict = self._merge(plan, message)
        if verdict.merge is Merge.DONE:
            self._clone.delete_branch()
            return _ended(result, Outcome.MERGED, merged)
        if verdict.merge is Merge.WAITING:
            return self._waiting(result, what)
        self._read_history()
        self._stop_automatic_merge()
        result.holds.append(hold_for(verdict))
        _ended(result, Outcome.HELD, f"Held for a person {what}")
        if verdict.merge in UNSETTLED:
            raise TransientError(result.holds[-1].message, result)
        return result

    def _waiting(self, result: Result, what: str) -> Result:
        if self._open and datetime.now(UTC) - self._open.opened > _LONGEST_WAIT:
            message = f"the pull request has been open for over {_LONGEST_WAIT.days} days, and still waits on a policy"
            fix = "See whether a check has failed, or a review is missing."
            result.findings.append(Finding("waiting-too-long", message, fix, severity=Severity.ERROR))
        return _ended(result, Outcome.WAITING, f"Waiting on policies, and set to merge then {what}")

    def _push(self, plan: Plan, result: Result, message: str, *, on_target: bool) -> None:
        paths = [self._clone.path_of(plan.project.root / path) for path in plan.paths]
        commit = self._clone.commit(paths, message, on_target=on_target)
        if commit != self._clone.tip or result.holds:
            self._stop_automatic_merge()
        if commit != self._clone.tip:
            self._clone.push(commit, message)
        result.commit = self._clone.tip

    def _merge(self, plan: Plan, message: str) -> Verdict:
        if self._forge and self._open:
            return merge_request(self._clone, self._forge, self._open, message, may_wait=only_adds(plan))
        return fast_forward(self._clone)

    def _read_history(self) -> None:
        found = self._forge.history() if self._forge else []
        for other in found:
            if other.state is State.OPEN and other.target != self._clone.target:
                raise SettingsError(
                    f'branch "{self._clone.branch}" has a pull request open into "{other.target}".\n'
                    f"Give each target its own --branch, or close {other.url} and delete the branch."
                )
        self._history = [each for each in found if each.target == self._clone.target]
        self._open = next((each for each in self._history if each.state is State.OPEN), None)

    def _refresh_history(self) -> None:
        """Reading the warehouse may have taken minutes, in which a person or another run may have acted."""
        earlier = [(each.number, each.state) for each in self._history]
        self._read_history()
        if earlier != [(each.number, each.state) for each in self._history]:
            raise TransientError("a pull request from lookgen's branch was opened, merged or closed during the run.")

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
        clone = self._clone
        if not self._is_pending:
            # A merge by the service or a person, or a run that was cut off, may have left the branch.
            if (
                clone.tip
                and not (self._dry_run or clone.people)
                and (clone.has_changes or clone.tip == self._merged_head)
            ):
                clone.delete_branch()
            return result
        what = self._open.url if self._open else f'branch "{clone.branch}"'
        if self._dry_run:
            return _ended(result, Outcome.PREVIEW, f"Would close {what}, which is no longer needed.")
        self._refresh_history()
        if self._forge and self._open:
            self._forge.close(self._open, _WITHDRAWN)
        if not clone.delete_branch() and not self._forge:
            clone.push(clone.target_tip, _WITHDRAWN)
        return _ended(result, Outcome.CLOSED, f"Closed, as it is no longer needed: {what}")

    def _last_if(self, state: State, plan: Plan) -> PullRequest | None:
        """The last pull request, if it was for this same change and ended so."""
        last = self._history[0] if self._history and not self._open else None
        is_same = last and last.state is state and _MARKER.format(plan.fingerprint).strip() in last.description
        return last if is_same else None

    def _describe(self, forge: Forge, plan: Plan, result: Result, title: str) -> PullRequest:
        marker = _MARKER.format(plan.fingerprint)
        description = marker + describe(plan, result.holds, forge.description_limit - len(marker))
        if self._open and (self._open.title, self._open.description.strip()) == (title, description.strip()):
            return self._open
        if self._open is None:
            self._refresh_history()
            if self._last_if(State.MERGED, plan) and self._clone.target_has_moved():
                raise TransientError("another run has just merged the same change.")
        try:
            return forge.edit(self._open, title, description) if self._open else forge.open(title, description)
        except RefusedError:
            self._refresh_history()
            raise

    def _stop_automatic_merge(self) -> None:
        """The service would merge, later and unchecked, whatever the branch then holds."""
        if self._forge and self._open and self._open.merges_itself and not self._dry_run:
            self._forge.cancel_merge_later(self._open)
            self._open = self._forge.read(self._open)
            if self._open.merges_itself or self._open.state is not State.OPEN:
                raise TransientError(f"the automatic merge of {self._open.url} could not be cancelled in time.")


def _ended(result: Result, outcome: Outcome, summary: str) -> Result:
    result.outcome, result.summary = outcome, summary
    return result
