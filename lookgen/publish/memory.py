"""Adds to a checked plan the holds that only the forge and git's history know of."""

import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from lookgen.analysis.access.newcomers import Newcomers
from lookgen.analysis.access.paths import Access
from lookgen.analysis.access.wording import keep_it_out
from lookgen.analysis.lineage.state import State
from lookgen.planning.deeds import Deed, paths_by_subject, planned_deeds
from lookgen.planning.parts import files_of
from lookgen.planning.plan import Plan
from lookgen.planning.recreated import repointed_since_deletion
from lookgen.publish.clone import Clone
from lookgen.publish.declined import ClosedRequest, closed_by_people, is_answered
from lookgen.publish.forge import PullRequest
from lookgen.publish.forgotten import after_forgetting
from lookgen.publish.history import FileHistory
from lookgen.publish.pulls import Pulls
from lookgen.publish.refusal import Refusal, digests_of, done_since
from lookgen.publish.renamed import RenamedNewcomers, as_hold
from lookgen.publish.settling import holds_for_refusal
from lookgen.publish.trailers import Waiting, last_proposed
from lookgen.publish.undone import PeoplesSteps
from lookgen.result.changes import EXPOSURES, Change, ChangeKind, by_importance


@dataclass
class Recalled:
    """What earlier pull requests and commits tell a proposal, other than its holds."""

    waiting: Waiting = field(default_factory=Waiting)  # for its commit to say
    closed_before: PullRequest | None = None  # the last to end, if a person closed it and it asked just this
    was_reminded: bool = False  # whether that one already said that it had been declined


def recall(plan: Plan, clone: Clone, held_lane: Pulls, harmless_lane: Pulls) -> Recalled:
    return _Recollection(plan, clone, held_lane, harmless_lane).recall()


class _Recollection:
    def __init__(self, plan: Plan, clone: Clone, held_lane: Pulls, harmless_lane: Pulls) -> None:
        self._plan, self._clone, self._pulls = plan, clone, held_lane
        self._paths = paths_by_subject(plan)
        self._held_lane = held_lane.whole_history()
        requests = closed_by_people([*self._held_lane, *harmless_lane.history])
        clone.fetch_history([each.head for each in requests if each.head])
        root = plan.project.root
        folders = clone.path_of(root), clone.path_of(root / plan.project.base)
        self._history = FileHistory(clone.git, clone.target_tip, *folders)
        self._closed = [ClosedRequest(each, self._history, held_lane.described) for each in requests]
        heads = [each.head for each in (*held_lane.merged, *harmless_lane.merged) if each.head]
        self._people = PeoplesSteps(clone, self._history, heads)

    def recall(self) -> Recalled:
        plan, newcomers = self._plan, RenamedNewcomers(self._plan, self._history)
        refusals = [*self._declined(), *self._people.refusals(plan)]
        standing = self._standing(refusals)
        holds = [hold for each, deeds in standing for hold in holds_for_refusal(each, deeds, self._paths)]
        found = _without_repeats(holds)
        found += (*_named_like(found, plan), *self._repointed())
        held = newcomers.held_by([*plan.changes, *found])

        doubts = {deed.digest: (deed, why) for deed, why in self._in_doubt(newcomers, refusals)}
        told = digests_of([*held, *(deed for _, deeds in standing for deed in deeds)])
        for deed, why in (doubts[each] for each in doubts if each not in told):
            fix = keep_it_out(ChangeKind.WAS_WITHHELD, deed.record.table, [deed.column] * bool(deed.column))
            found.append(as_hold(deed, why, fix))
        plan.changes = sorted([*found, *plan.changes], key=by_importance)

        last = next((each for each in self._closed if _is_same(each.request, self._pulls.last_ended)), None)
        closed_before = last.request if last and last.is_for(plan) else None
        urls = {each.url for each, _ in standing if each.kind is ChangeKind.DECLINED}
        refused = (deed for _, deeds in standing for deed in deeds if deed.arrives and deed.is_whole)
        return Recalled(Waiting(digests_of([*held, *refused]), frozenset(doubts)), closed_before, len(urls) > 1)

    def _declined(self) -> Iterator[Refusal]:
        """Yields a refusal for each closed pull request that still counts, latest first."""
        self._history.fetch_texts(step for each in self._closed for step in each.steps_to_read(self._plan))
        for closed in reversed(self._closed):
            refusal = closed.refusal(self._plan)
            if refusal.is_certain or not is_answered(closed.request, self._held_lane):
                yield refusal

    def _standing(self, refusals: Sequence[Refusal]) -> list[tuple[Refusal, list[Deed]]]:
        """Lists each refusal that the plan goes against, with the deeds by which it does."""
        plan, found = self._plan, []
        if not any(each.digests for each in refusals):
            return []
        in_full = any(deed.lines for each in refusals for deed in each.deeds)
        # Once a refinement says the same, Looker sees no difference, and only a comment can be lost.
        seen = {name for change in plan.changes for name in (change.view, change.explore)}
        planned = planned_deeds(plan, files_of(plan), in_full=in_full)
        digests = frozenset[str]().union(*(each.digests for each in refusals))
        refused = [each for each in planned if each.digest in digests and (each.is_comment or each.view in seen)]
        for refusal in refusals:
            deeds = [each for each in refused if each.digest in refusal.digests]
            if deeds and refusal.is_certain:
                names = refusal.names | {posixpath.basename(self._paths[each.subject]) for each in deeds}
                accepted = digests_of(done_since(self._history, refusal.since, names, in_full=in_full))
                deeds = [each for each in deeds if each.digest not in accepted]
            if deeds:
                found.append((refusal, deeds))
        return found

    def _in_doubt(self, newcomers: RenamedNewcomers, refusals: Sequence[Refusal]) -> Iterator[tuple[Deed, str]]:
        clone, history = self._clone, self._history
        if clone.tip and (proposed := last_proposed(clone.git, clone.tip, clone.target_tip)):
            deeds = list(history.arrivals_in(history.between(proposed.base, proposed.commit)))
            yield from newcomers.after_waiting(deeds, proposed.waiting, history.moment_of(proposed.base))
        for refusal in refusals:
            yield from newcomers.after(refusal.deeds, refusal.since, "a person refused")
        yield from after_forgetting(self._plan, history, self._people, newcomers)

    def _repointed(self) -> Iterator[Change]:
        plan = self._plan
        self._history.fetch_namesakes({posixpath.basename(each) for each in plan.writes.keys() - plan.project.records})
        return repointed_since_deletion(plan)


def _is_same(request: PullRequest, other: PullRequest | None) -> bool:
    return other is not None and request.number == other.number


def _without_repeats(holds: Sequence[Change]) -> list[Change]:
    """Keeps one hold for what was refused several times in the same way, in the words of the latest refusal."""
    first: dict[object, Change] = {}
    for hold in holds:
        first.setdefault(
            (hold.kind, hold.place, hold.explore, hold.view, hold.column, hold.fields, hold.before, hold.after), hold
        )
    return list(first.values())


def _named_like(refused: list[Change], plan: Plan) -> list[Change]:
    if not refused:
        return []
    before, after = (Access(State(each, None)) for each in (plan.project.resolved, plan.resolved_after(plan.project)))
    held = [each for each in plan.changes if each.kind in EXPOSURES]
    return Newcomers(before, after, plan.writes).like([*refused, *held])
