"""Keeps one branch and one pull request in step with a plan, and merges them when that is safe."""

from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import cache

from lookgen.analysis.holds import hold, holds_for, only_adds
from lookgen.analysis.resolve.project import ResolvedProject
from lookgen.errors import SettingsError, TransientError
from lookgen.findings import Finding, Severity
from lookgen.planning.apply import apply
from lookgen.planning.deeds import planned_deeds
from lookgen.planning.mending import Mended
from lookgen.planning.parts import files_of
from lookgen.planning.plan import Plan
from lookgen.plumbing.text import counted, listed
from lookgen.publish.clone import Clone
from lookgen.publish.declined import asked_deeds
from lookgen.publish.folders import files_in, folder_periods
from lookgen.publish.forge import Forge, Merge, MergeAnswer, PullRequest
from lookgen.publish.marker import WITHDRAWN, marker_for
from lookgen.publish.memory import Recalled
from lookgen.publish.merged import remember_merge
from lookgen.publish.merging import UNSETTLED, fast_forward, hold_for, merge_request
from lookgen.publish.pulls import Pulls
from lookgen.report.commit import columns_changed
from lookgen.report.markdown import describe
from lookgen.report.summary import tally
from lookgen.result import Outcome
from lookgen.result.changes import ChangeKind
from lookgen.result.kinds import SyncResult
from lookgen.settings.model import Settings
from lookgen.stored.record import Record

Validate = Callable[[ResolvedProject, str, str], list[Finding]]  # gives the holds on a pushed branch and its commit

_LONGEST_TITLE = 255
_LONGEST_WAIT = timedelta(days=7)


class Proposal:
    def __init__(self, clone: Clone, forge: Forge | None, validate: Validate, *, dry_run: bool) -> None:
        self._clone, self._forge, self._dry_run = clone, forge, dry_run
        self._validate = validate
        self.pulls = Pulls(clone, forge)
        self.recalled = Recalled()
        self.mended: Mended | None = None  # with --fix
        self._merged_head = next((each.head for each in self.pulls.merged), None)

    def check_out(self) -> None:
        last = self.pulls.last_ended  # if a person closed it, their commits there are given up too
        self._clone.take_in_peoples_commits([each for each in (self._merged_head, last and last.head) if each])
        if self._clone.people:  # at once, since the run may yet be killed
            self.stop_automatic_merge()

    def remember(self, plan: Plan, merged: SyncResult) -> None:
        """Records a merge, so that a forced push cannot take it away unseen."""
        project, base, *paths = self._in_clone(plan, [".", plan.project.base, *merged.written, *merged.deleted])
        merged.findings += remember_merge(self._clone, project, base, paths)

    def holds(self, plan: Plan, settings: Settings) -> list[Finding]:
        holds = holds_for(plan.changes, plan.findings, settings.merge_removals)
        if self.mended:
            files = listed(list(map(self.mended.draft.name_of, self.mended.draft.paths)))
            holds.append(hold("fixed", f"lookgen has edited your own files, in a commit of its own: {files}"))
        is_only_a_rename = [each.code for each in holds] == [f"held-{ChangeKind.REPOINTED}"]  # which they committed
        if (people := self._clone.people) and not is_only_a_rename:
            holds.append(hold("commit", f"{listed(people)} committed on the branch"))
        if self._open and self._open.is_draft:
            holds.append(hold("draft", "a person has made the pull request a draft"))
        return holds

    def taken_in_hand(self, plan: Plan) -> set[str]:
        """Gives the plan's files that are pending on the branch, if a person has committed there or made it a draft."""
        is_taken = self._clone.people or (self._open and self._open.is_draft)
        pending = {path for path, _, _ in self._clone.pending_views()} if is_taken else ()
        return {path for path in files_of(plan) if self._clone.path_of(plan.project.root / path) in pending}

    def publish(
        self, plan: Plan, settings: Settings, before_merge: Callable[[SyncResult], None], *, after_merge: bool = False
    ) -> SyncResult:
        """Brings the branch and its pull request in step with the plan, and merges them if that is safe.

        `before_merge` is given the result as it will be if the merge happens, since the reply may get lost.
        `after_merge` says that the run has just merged its harmless part.
        The summary of a merge says only what merged, since its first words depend on the deploy.
        """
        self.refuse_other_jobs_changes(plan, settings.prune)
        summary = f"Nothing to do: {counted(plan.views, 'view')} up to date."
        result = plan.result(SyncResult, Outcome.UNCHANGED, summary, views=plan.views)
        result.pull_request = self._open.url if self._open else None
        if not plan.paths and not (self._clone.people and self._is_pending):
            return self._withdraw(result)
        result.holds = self.holds(plan, settings)
        result.findings += self.mended.fixed if self.mended else ()
        declined = self.recalled.closed_before
        if declined and (self.recalled.was_reminded or not after_merge):  # with other news, it is shown once
            refused = (each for each in result.holds if each.code == f"held-{ChangeKind.DECLINED}")
            result.findings = [replace(each, severity=Severity.NOTE) for each in refused]
            result.holds, result.pull_request = [], declined.url
            summary = f"Not proposed again: a person closed this change in {declined.url}"
            return _ended(result, Outcome.DECLINED, summary)
        if self._dry_run:
            draft = self.mended and self.mended.draft
            result.diff = plan.diff() + (draft.file_edits().diff(draft.name_of) if draft else "")
            return _ended(result, Outcome.PREVIEW, f"Would propose: {tally(plan)}. Nothing was pushed.")
        return self._propose(plan, settings, result, before_merge, after_merge)

    def _propose(
        self,
        plan: Plan,
        settings: Settings,
        result: SyncResult,
        before_merge: Callable[[SyncResult], None],
        rebuild: bool,
    ) -> SyncResult:
        changes = tally(plan)
        title = settings.title.replace("{changes}", changes)
        message = (settings.commit_message or settings.title + "\n\n{columns}").replace("{changes}", changes)
        message = message.replace("{columns}", columns_changed(plan)).strip()
        merging = settings.auto_merge and not result.holds
        apply(plan)
        if self.mended:
            self.mended.draft.file_edits().write(plan.project.root)
        self.pulls.read_expecting_no_news()
        self._push(plan, result, message, on_target=rebuild or (merging and not self._forge))
        merging = merging and self._is_valid(plan, result)
        if self._forge:
            title, description = _texts(self._forge, plan, title, result.holds)
            result.pull_request = self.pulls.open_or_update(self._forge, title, description).url
            result.findings += self._forge.findings
        what = f"({changes}): " + (result.pull_request or f'branch "{self._clone.branch}"')
        if not settings.auto_merge and self._open and self._open.merges_itself:
            return self._waiting(result, what, self.pulls.described(self._open).verdict.reason)
        if not settings.auto_merge:
            return _ended(result, Outcome.PROPOSED, f"Proposed {what}")
        if not merging:
            return _ended(result, Outcome.HELD, f"Held for a person {what}")

        merged = what if self._forge else f'({changes}): branch "{self._clone.target}"'

        def merge() -> MergeAnswer:
            before_merge(replace(result, outcome=Outcome.MERGED, summary=merged, holds=[], merged_commit=result.commit))
            return self._merge(plan, message)

        verdict = merge()
        if verdict.merge is Merge.BEHIND:  # only now, since a push may reset approvals
            self._push(plan, result, message, on_target=True)
            if not self._is_valid(plan, result):
                return _ended(result, Outcome.HELD, f"Held for a person {what}")
            verdict = merge()
        if verdict.merge is Merge.DONE:
            result.merged_commit = result.commit
            self._clone.delete_branch()
            self.remember(plan, result)
            return _ended(result, Outcome.MERGED, merged)
        if verdict.merge is Merge.WAITING:
            return self._waiting(result, what, verdict.reason)
        self.pulls.read()
        self.stop_automatic_merge()
        result.holds.append(hold_for(verdict))
        _ended(result, Outcome.HELD, f"Held for a person {what}")
        if verdict.merge in UNSETTLED:
            raise TransientError(result.holds[-1].message, result)
        return result

    def _is_valid(self, plan: Plan, result: SyncResult) -> bool:
        if holds := self._validate(plan.project.resolved, self._clone.branch, result.commit or ""):
            result.holds += holds
            self.stop_automatic_merge()
        return not holds

    def _waiting(self, result: SyncResult, what: str, reason: str) -> SyncResult:
        because = f": {reason}" if reason else ""
        if self._open and datetime.now(UTC) - self._open.opened > _LONGEST_WAIT:
            message = f"the pull request has been open for over {_LONGEST_WAIT.days} days, and still waits on a policy"
            fix = "See whether a check has failed, or a review is missing."
            result.findings.append(Finding("waiting-too-long", message + because, fix, severity=Severity.ERROR))
        summary = f"Waiting on policies, and set to merge then {what}"
        return _ended(result, Outcome.WAITING, summary + (f"\nIt is not merged yet{because}." if reason else ""))

    def _push(self, plan: Plan, result: SyncResult, message: str, *, on_target: bool) -> None:
        paths, fixes = self._in_clone(plan, plan.paths), self.mended.draft.paths if self.mended else ()
        commit = self._clone.commit(
            paths, message, self.recalled.waiting, on_target=on_target, fixes=list(map(self._clone.path_of, fixes))
        )
        if commit != self._clone.tip or result.holds:
            self.stop_automatic_merge()
        if commit != self._clone.tip:
            self._clone.push(commit, message)
        result.commit = self._clone.tip

    def _in_clone(self, plan: Plan, paths: list[str]) -> list[str]:
        return [self._clone.path_of(plan.project.root / path) for path in paths]

    def _merge(self, plan: Plan, message: str) -> MergeAnswer:
        if self._forge and self._open:
            return merge_request(
                self._clone, self._forge, self._open, self._clone.marked(message), may_wait=only_adds(plan.changes)
            )
        return fast_forward(self._clone)

    @property
    def _open(self) -> PullRequest | None:
        return self.pulls.open

    @property
    def _is_pending(self) -> bool:
        return self._open is not None if self._forge else self._clone.has_changes

    def refuse_other_jobs_changes(self, plan: Plan, prune: bool) -> None:
        clone = self._clone
        project, base = self._in_clone(plan, [".", plan.project.base])

        @cache
        def former_folders() -> tuple[str, ...]:
            """Lists the folders that the generated files have been moved out of. The branch may be older than that."""
            folders = (each.folder for each in folder_periods(clone.git, clone.target_tip, project, base))
            return tuple(f"{each}/" for each in folders if not files_in(clone.git, clone.target_tip, each))

        def is_foreign(path: str, record: Record, deleted: bool) -> bool:
            if not (path.startswith(f"{base}/") or path.startswith(former_folders())):
                return not self._clone.people  # else it is built on, not replaced
            return not (plan.selection.reaches(record.table, record.id) or (prune and deleted))

        pending = self._clone.pending_views() if self._is_pending else ()
        if foreign := [view[1].view for view in pending if is_foreign(*view)]:
            drop = f"close {self._open.url}" if self._open else "delete the branch"
            raise SettingsError(
                f'branch "{self._clone.branch}" has pending changes outside this run\'s selection '
                f"({listed(foreign)}), and this run would drop them.",
                advice=f"Give each job its own --branch. If you narrowed the selection on purpose, "
                f"{drop} and run again.",
            )

    def _withdraw(self, result: SyncResult) -> SyncResult:
        """Closes whatever is pending, for when the target needs no change."""
        clone = self._clone
        if not self._is_pending:
            # A merge by the service or a person, or a run that was cut off, may have left the branch.
            is_leftover = clone.tip and not clone.people and (clone.has_changes or clone.tip == self._merged_head)
            if is_leftover and not self._dry_run:
                clone.delete_branch()
            return result
        what = self._open.url if self._open else f'branch "{clone.branch}"'
        if self._dry_run:
            return _ended(result, Outcome.PREVIEW, f"Would close {what}, which is no longer needed.")
        self.pulls.read_expecting_no_news()
        if self._forge and self._open:
            self._forge.close(self._open, WITHDRAWN)
        if not clone.delete_branch() and not self._forge:
            clone.push(clone.target_tip, WITHDRAWN)
        return _ended(result, Outcome.CLOSED, f"Closed, as it is no longer needed: {what}")

    def stop_automatic_merge(self) -> None:
        if not self._dry_run:
            self.pulls.stop_automatic_merge()


def _texts(forge: Forge, plan: Plan, title: str, holds: list[Finding]) -> tuple[str, str]:
    """Gives a title and a description that fit the service's limit together."""
    own = [path for path in files_of(plan) if path not in plan.elsewhere]
    title, marker = title[:_LONGEST_TITLE], f"{marker_for(asked_deeds(planned_deeds(plan, own)))}\n"
    while forge.size_of(title) > forge.text_limit // 5:
        title = title[:-1]
    return title, marker + describe(plan, holds, forge.text_limit - forge.size_of(title + marker), forge.size_of)


def _ended(result: SyncResult, outcome: Outcome, summary: str) -> SyncResult:
    result.outcome, result.summary = outcome, summary
    return result
