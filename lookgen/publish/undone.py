"""Finds what people refused on the target branch: by a revert, a forced push, or an edit of a generated file."""

import posixpath
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from lookgen.generation.explores.file import RenderedExplore
from lookgen.generation.views.file import RenderedView
from lookgen.planning.deeds import Version, main_deeds, subject_of
from lookgen.planning.parts import files_of, records_of
from lookgen.planning.plan import Plan
from lookgen.publish.clone import Clone
from lookgen.publish.history import FileHistory, FileStep, FileSteps, by_commit, by_name
from lookgen.publish.merged import lost_merges
from lookgen.publish.mixed_edits import undoing_edits
from lookgen.publish.refusal import Refusal, digests_of
from lookgen.result.changes import ChangeKind
from lookgen.stored.record import split_record

_MOST_HEADS = 100


class PeoplesSteps:
    """Tells people's steps from lookgen's. `merged_heads` are the last commits of its merged pull requests."""

    def __init__(self, clone: Clone, history: FileHistory, merged_heads: Sequence[str]) -> None:
        self._clone, self._history, self._heads = clone, history, merged_heads[:_MOST_HEADS]

    def refusals(self, plan: Plan) -> Iterator[Refusal]:
        """Yields the reverts and hand edits on the target branch that may bear on the plan."""
        history, lost = self._history, by_name(lost_merges(self._clone, self._history))
        committed = self._with_squashed_edits()
        steps = committed.copy()
        steps |= {name: _with_amendments(steps[name], own) for name, own in lost.items()}
        names = self._names_to_read(plan, by_name(step for each in (*steps.values(), *lost.values()) for step in each))
        history.fetch_texts(step for name in names for step in (*steps[name], *lost[name]))
        kinds = {step: kind for name in names for step in steps[name] if (kind := self._kind_of(step, steps[name]))}
        planned = {posixpath.basename(path): file for path, file in plan.writes.items()}
        for commit in by_commit(step for name in names for step in steps[name]):
            for kind in (ChangeKind.REVERTED, ChangeKind.EDITED):
                refusing = [step for step in commit if kinds.get(step) is kind]
                mixed = [step for step in refusing if kind is ChangeKind.EDITED and self._changes_the_record(step)]
                if whole := [step for step in refusing if step not in mixed]:
                    yield self._refusal(kind, whole)
                # With another record, what looks like an amendment is a later run in a lost merge's place.
                for step in (each for each in mixed if each in committed[each.name]):
                    yield from self._edits_within(step, planned)
        for name in names:
            yield from (self._refusal(ChangeKind.REVERTED, [step]) for step in lost[name])

    def is_a_persons(self, step: FileStep) -> bool:
        """Whether a person made the step. A squashed pull request has lost its mark, and is known by its commits."""
        return step.is_revert or not (step.is_marked or (step.before, step.after) in self._proposed)

    def _refusal(self, kind: ChangeKind, steps: Sequence[FileStep]) -> Refusal:
        """Makes the refusal of the deeds that would undo a person's steps."""
        deeds = self._history.deeds_of(step._replace(before=step.after, after=step.before) for step in steps)
        refused = tuple(deeds if kind is ChangeKind.EDITED else main_deeds(deeds))
        return Refusal(kind, digests_of(refused), steps[0].moment, refused, frozenset(step.name for step in steps))

    def _edits_within(self, step: FileStep, planned: Mapping[str, RenderedView | RenderedExplore]) -> Iterator[Refusal]:
        """Finds the hand edits in a step that also changes the record. To only run `generate` is to refuse nothing."""
        if (file := planned.get(step.name)) and (theirs := self._history.version(step.after, step.name)):
            whole = self._refusal(ChangeKind.EDITED, [step])
            if deeds := tuple(undoing_edits(whole.deeds, theirs, Version(file.record, file.text))):
                yield replace(whole, digests=digests_of(deeds), deeds=deeds)

    def _changes_the_record(self, step: FileStep) -> bool:
        before, after = (split_record(self._history.text_of(blob))[1] for blob in (step.before, step.after))
        return before != after

    def _with_squashed_edits(self) -> FileSteps:
        """Gives the target's steps, with the edits that a person made on the branch and then squashed in."""
        self._clone.fetch_history(self._heads[:1])
        steps = self._history.steps.copy()
        for name, own in self._history.outside(self._heads[:1]).items():
            if not own[0].is_marked and steps[name] and steps[name][0].after == own[0].after:
                steps[name] = [*own, *steps[name][1:]]
        return steps

    def _names_to_read(self, plan: Plan, steps: FileSteps) -> list[str]:
        """Names the files that people have touched and that matter: the plan's, and deleted ones that may be back."""
        touched = {name for name, each in steps.items() if any(map(_may_refuse, each))}
        planned = set(map(posixpath.basename, files_of(plan)))
        present = set(map(posixpath.basename, plan.project.records))
        has_new_files = bool(planned - present)
        subjects = {subject_of(record) for path in files_of(plan) for record in records_of(plan, path)}
        deletions = [
            step
            for name in touched - planned
            for step in steps[name]
            if not step.after and (has_new_files or name not in present)
        ]
        self._history.fetch_texts(deletions)
        names = touched & planned
        for step in deletions:
            version = self._history.version(step.before, step.name)
            if version and (has_new_files or subject_of(version.record) in subjects):
                names.add(step.name)
        return sorted(names)

    def _kind_of(self, step: FileStep, steps: Sequence[FileStep]) -> ChangeKind | None:
        if not _may_refuse(step):
            return None
        index = steps.index(step)
        if step.is_revert or not step.after or any(step.after == earlier.after for earlier in steps[index + 1 :]):
            return ChangeKind.REVERTED if self.is_a_persons(step) else None
        if any(later.is_marked for later in steps[:index]):  # what is left of an edit is now what lookgen writes
            return None
        return ChangeKind.EDITED if self.is_a_persons(step) else None

    @cached_property
    def _proposed(self) -> set[tuple[str, str]]:
        self._clone.fetch_history(self._heads)
        found = self._history.outside(self._heads).values()
        return {(step.before, step.after) for steps in found for step in steps if step.is_marked}


def _with_amendments(steps: Sequence[FileStep], lost: Sequence[FileStep]) -> list[FileStep]:
    """Splits each amended commit of lookgen's into the merge that it replaced and a person's edit.

    An amended commit keeps lookgen's mark, and is known by standing where a lost merge did.
    """
    merged_over = {each.after: each.before for each in lost}
    found = []
    for step in steps:
        merged = merged_over.get(step.before, step.after) if step.is_marked and step.after else step.after
        found += [step._replace(before=merged, is_marked=False)] * (merged != step.after)
        found.append(step._replace(after=merged))
    return found


def _may_refuse(step: FileStep) -> bool:
    return not step.is_marked and bool(step.before or step.is_revert)
