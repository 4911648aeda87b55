"""Merges the branch: exactly the commit that was checked, into the target that it was checked against."""

import logging

from lookgen.analysis.holds import hold
from lookgen.findings import Finding
from lookgen.network.retries import polling
from lookgen.publish.clone import Clone
from lookgen.publish.forge import Forge, Merge, MergeAnswer, PullRequest, PullState, Rules
from lookgen.publish.forge_api import RefusedError

log = logging.getLogger(__name__)

# A fresh attempt may end otherwise.
UNSETTLED = {
    Merge.TARGET_MOVED: (
        "target-moved",
        "the target branch moved during the run, so the change is unchecked against it",
    ),
    Merge.MOVED: ("branch-moved", "the branch is no longer at the commit that this run checked"),
    Merge.CONFLICT: ("conflict", "the pull request conflicts with the target branch"),
    Merge.CHECKING: ("unsettled", "the service has not settled whether it can be merged"),
}


def merge_request(clone: Clone, forge: Forge, request: PullRequest, message: str, *, may_wait: bool) -> MergeAnswer:
    """Merges a pull request. `may_wait` allows the service to merge it later, once its policies are met."""
    log.info("Waiting for the service to try the merge")
    outdated = {None, request.head} - {clone.tip}  # it takes a moment to notice a push
    now = polling(
        lambda: forge.read(request),
        lambda now: (
            now.state is not PullState.OPEN or (now.head not in outdated and now.verdict.merge is not Merge.CHECKING)
        ),
    )
    if now.state is not PullState.OPEN or now.head != clone.tip:
        return _ended(now, clone)
    try:
        verdict = _ask(clone, forge, now, message, may_wait)
    except RefusedError:
        if forge.read(now).state is PullState.OPEN:
            raise
        return MergeAnswer(Merge.MOVED)  # another run got there first
    is_refused = verdict.merge in (Merge.BLOCKED, Merge.FORBIDDEN)
    return MergeAnswer(Merge.MOVED) if is_refused and forge.read(now).state is not PullState.OPEN else verdict


def _ended(request: PullRequest, clone: Clone) -> MergeAnswer:
    return MergeAnswer(Merge.DONE if request.state is PullState.MERGED and request.head == clone.tip else Merge.MOVED)


def _ask(clone: Clone, forge: Forge, request: PullRequest, message: str, may_wait: bool) -> MergeAnswer:
    verdict, rules = request.verdict, forge.rules()
    # Never while it is blocked, or has a queue to go through: an administrator's token would go past either.
    if verdict.merge is Merge.READY and rules.queued is None:
        log.info("Merging")
        verdict = MergeAnswer(Merge.TARGET_MOVED) if clone.target_has_moved() else forge.merge(request, message)
    if verdict.merge not in (Merge.READY, Merge.BLOCKED, Merge.FORBIDDEN, Merge.BEHIND):
        return verdict
    if clone.target_has_moved():
        return MergeAnswer(Merge.TARGET_MOVED)
    verdict = forbidden_by(rules, verdict) or verdict
    if verdict.merge is Merge.READY:
        verdict = _through_queue(clone, forge, request, rules, may_wait)
    if verdict.merge is not Merge.BLOCKED or not may_wait:
        return verdict
    later = MergeAnswer(Merge.WAITING) if request.merges_itself else forge.merge_later(request, message)
    if later.merge is Merge.WAITING and clone.branch_has_moved():  # not every service can pin the commit
        return MergeAnswer(Merge.MOVED)
    return later._replace(reason="; ".join(dict.fromkeys(filter(None, (verdict.reason, later.reason)))))


def forbidden_by(rules: Rules, verdict: MergeAnswer) -> MergeAnswer | None:
    """Gives a refusal if the branch's rules can never allow this merge.

    The services would accept a request to merge later all the same, and then never merge.
    """
    if rules.methods is not None and rules.method not in rules.methods:
        allowed = " or ".join(sorted(rules.methods))
        fix = f"Set merge_method to {allowed}." if allowed else "Allow a merge method in the repository's settings."
        return MergeAnswer(
            Merge.FORBIDDEN, f"merge_method is {rules.method}, which the target branch does not allow", fix
        )
    if rules.needs_signatures and verdict.merge is Merge.BLOCKED:
        fix = "Lift that rule for the target branch, or have someone merge who may bypass it."
        return MergeAnswer(
            Merge.FORBIDDEN, "the target branch requires signed commits, and lookgen's are not signed", fix
        )
    return None


def _through_queue(clone: Clone, forge: Forge, request: PullRequest, rules: Rules, may_wait: bool) -> MergeAnswer:
    """Merges by way of the merge queue.

    A change that may not wait goes in only at the front, and stays only while this run watches the target.
    """
    if not request.merges_itself:
        if rules.queued and not may_wait:
            return MergeAnswer(
                Merge.CHECKING, "other changes are in the merge queue, and this is not checked against them"
            )
        log.info("Adding it to the merge queue")
        if (verdict := forge.enqueue(request)).merge is not Merge.WAITING:
            return verdict
    if may_wait:
        return MergeAnswer(Merge.WAITING)
    # The target first: the merge itself moves it too.
    has_moved, now = polling(
        lambda: (clone.target_has_moved(), forge.read(request)),
        lambda seen: seen[0] or seen[1].state is not PullState.OPEN or not seen[1].merges_itself,
    )
    if now.state is not PullState.OPEN:
        return _ended(now, clone)
    if has_moved:
        return MergeAnswer(Merge.TARGET_MOVED)
    if now.merges_itself:
        fix = "Only pure additions are left in the queue unwatched. Add it to the queue by hand."
        return MergeAnswer(Merge.BLOCKED, "the merge queue did not merge it in time", fix)
    return MergeAnswer(Merge.BLOCKED, "the merge queue dropped it", "See which of the queue's checks failed.")


def fast_forward(clone: Clone) -> MergeAnswer:
    return MergeAnswer(
        Merge.DONE if not clone.target_has_moved() and clone.fast_forward_target() else Merge.TARGET_MOVED
    )


def hold_for(verdict: MergeAnswer) -> Finding:
    reason = f": {verdict.reason}" if verdict.reason else ""
    if verdict.merge in UNSETTLED:
        code, problem = UNSETTLED[verdict.merge]
        return hold(code, problem + reason if verdict.merge is Merge.CHECKING else problem, "Run again.")
    fix = "Only pure additions are left for the service to merge later. Meet the policy, then merge or run again."
    return hold("policy", f"a branch policy is not met{reason}", verdict.fix or fix)
