"""Finds what people refused by closing one of lookgen's pull requests."""

import posixpath
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from lookgen.planning.deeds import Deed, main_deeds, planned_deeds
from lookgen.planning.parts import files_of
from lookgen.planning.plan import Plan
from lookgen.publish.earlier_marker import earlier_digests, listed_earlier
from lookgen.publish.forge import PullRequest, PullState
from lookgen.publish.history import FileHistory, FileStep, Moment
from lookgen.publish.marker import WITHDRAWN, is_cut_short, listed_in
from lookgen.publish.refusal import Refusal, digests_of
from lookgen.publish.trailers import last_proposed
from lookgen.result.changes import ChangeKind


def closed_by_people(requests: Iterable[PullRequest]) -> list[PullRequest]:
    """Lists the pull requests that people closed, oldest first. lookgen marks those that it closes itself."""
    closed = (each for each in requests if each.state is PullState.CLOSED and WITHDRAWN not in each.description)
    return sorted(closed, key=lambda each: each.number)


def asked_deeds(deeds: Iterable[Deed]) -> Iterator[Deed]:
    """Gives the deeds that closing a pull request declines. To decline a new value is not to insist on the old."""
    for _, group in groupby(main_deeds(deeds), key=lambda each: each.subject):
        own = list(group)
        replaced = {_slot_of(each) for each in own if each.arrives and not each.is_comment}
        yield from (each for each in own if each.arrives or _slot_of(each) not in replaced)


def _slot_of(deed: Deed) -> tuple[object, ...]:
    """Identifies the parameter, column type or block that a deed is about, whatever value it gives that."""
    *blocks, last = deed.lines or ("",)
    return deed.column.lower(), bool(deed.type), *blocks, last if deed.is_block else last.partition(":")[0]


class ClosedRequest:
    """A pull request that a person closed, as its commits and its description tell it."""

    def __init__(self, request: PullRequest, history: FileHistory, read: Callable[[PullRequest], PullRequest]) -> None:
        self.request, self._history = request, history
        self._description = (read(request) if is_cut_short(request.description) else request).description
        self._listed = listed_in(self._description)
        proposed = last_proposed(history.git, request.head, history.tip) if request.head else None
        self._steps = history.between(proposed.base, proposed.commit) if proposed else None
        self._since = history.moment_of(proposed.base) if proposed else Moment("", int(request.opened.timestamp()))

    def steps_to_read(self, plan: Plan) -> list[FileStep]:
        """Lists the pull request's changes to files, except to those that the target has and the plan leaves alone."""
        aside = set(map(posixpath.basename, plan.project.records.keys() - files_of(plan)))
        return [step for step in self._steps or () if not (step.before and step.name in aside)]

    def refusal(self, plan: Plan) -> Refusal:
        refusal = Refusal(ChangeKind.DECLINED, self._listed or frozenset(), self._since, url=self.request.url)
        if self._steps is not None:
            steps = self.steps_to_read(plan)
            deeds = tuple(asked_deeds(self._history.deeds_of(steps)))
            if self._listed is not None:  # it leaves out what the harmless lane was asking at the same time
                deeds = tuple(each for each in deeds if each.digest in self._listed)
            names = frozenset(step.name for step in steps)
            return replace(refusal, digests=refusal.digests | digests_of(deeds), deeds=deeds, names=names)
        if self._listed is not None:
            return refusal
        planned = planned_deeds(plan, files_of(plan))
        if (earlier := listed_earlier(self._description)) is not None:
            found = (each for each in planned if not earlier.isdisjoint(earlier_digests(each, plan.changes)))
            return replace(refusal, digests=digests_of(found))
        return replace(refusal, digests=digests_of(main_deeds(planned)), is_certain=False)

    def is_for(self, plan: Plan) -> bool:
        """Whether the plan would leave the same files as this pull request would have."""
        if self._steps is None:
            return plan.ledger is None and self._listed == digests_of(asked_deeds(planned_deeds(plan, files_of(plan))))
        texts, paths = plan.texts, {posixpath.basename(path): path for path in plan.paths}
        if {step.name for step in self._steps} != paths.keys():
            return False
        self._history.fetch_texts(self._steps)
        return all(self._history.text_of(step.after) == texts.get(paths[step.name], "") for step in self._steps)


def is_answered(request: PullRequest, held_lane: Sequence[PullRequest]) -> bool:
    """Whether a later pull request of the held branch has merged. Only a person merges those."""
    return any(each.state is PullState.MERGED and each.number > request.number for each in held_lane)
