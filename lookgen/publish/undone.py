"""Finds where a plan would undo what a person did to generated files on the target branch."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from lookgen.changes import Change, ChangeKind
from lookgen.project.parts import files_of, records_of
from lookgen.project.plan import Plan
from lookgen.project.statements import FileStatement, record_in, statements_in
from lookgen.publish.clone import Clone
from lookgen.publish.history import FileHistory, Step
from lookgen.publish.settling import to_keep
from lookgen.record import ExploreRecord, split_record


class _Undoing(NamedTuple):
    kind: ChangeKind
    added: frozenset[FileStatement]  # by a person, and the plan takes them out
    removed: frozenset[FileStatement]  # by a person, and the plan puts them back


def undoing_changes(plan: Plan, clone: Clone, merged_heads: Sequence[str]) -> Iterator[Change]:
    """A hold for each such file of a checked plan."""
    project = plan.project
    history = FileHistory(clone, clone.path_of(project.root / project.base), merged_heads)
    deleted = _deleted_by_people(history) if plan.writes.keys() - project.files.keys() else {}
    seen = {name for change in plan.changes for name in (change.view, change.explore)}
    records = {path: records_of(plan, path)[-1] for path in files_of(plan)}
    # A table that comes back may find its name taken, and get another file.
    places = {
        path: dict.fromkeys([clone.path_of(project.root / path), *deleted.get((type(record), record.table), ())])
        for path, record in records.items()
    }
    touched = (history.steps[place] for each in places.values() for place in each)
    history.fetch_texts(step for steps in touched if any(map(_may_refuse, steps)) for step in steps)
    for path, record in records.items():
        now, planned = project.files.get(path, ""), plan.writes[path].text if path in plan.writes else ""
        found = next(filter(None, (_undoing(history, place, now, planned) for place in places[path])), None)
        # Once a refinement says the same, Looker sees no difference, and only a comment can be lost.
        if found and any(
            each.is_comment or _block_of(each, record.view) in seen for each in found.added | found.removed
        ):
            if found.kind is ChangeKind.EDITED:
                message = f"a person edited {path}, and this writes over that"
            else:
                message = f"a person took back a change to {path}, and this makes it again"
            explore, view = (record.view, "") if isinstance(record, ExploreRecord) else ("", record.view)
            fix = to_keep(record, found.added, found.removed)
            yield Change(found.kind, message, explore=explore, view=view, place=path, fix=fix)


def _undoing(history: FileHistory, path: str, now: str, planned: str) -> _Undoing | None:
    """Of each statement that the plan changes, the last commit that changed it has the say."""
    steps = history.steps[path]
    refusals = {index: kind for index in range(len(steps)) if (kind := _refusal(history, steps, index))}
    if not refusals:
        return None
    present, wanted = statements_in(now, path), statements_in(planned, path)
    going, coming = present - wanted, wanted - present
    arriving = {each for each in coming if each.column and not each.lines}
    for index, step in enumerate(steps[: max(refusals) + 1]):
        before, after = (statements_in(history.text_of(blob), path) for blob in (step.before, step.after))
        added, removed = going & (after - before), coming & (before - after)
        if not step.after:  # that refuses the table, and none of its columns in particular
            removed = frozenset(each for each in removed if not (each.column or each.lines))
        # Fields that were refused with their column are no longer, once a later commit has had its say on the column.
        accepted = {each.column for each in (arriving - coming) & (before - after)}
        removed = frozenset(each for each in removed if each.column not in accepted)
        if (added or removed) and index in refusals and (step.is_revert or not history.was_proposed(step)):
            return _Undoing(refusals[index], added, removed)
        going, coming = going - (before ^ after), coming - (before ^ after)
    return None


def _may_refuse(step: Step) -> bool:
    return not step.is_marked and bool(step.before or step.is_revert)


def _refusal(history: FileHistory, steps: Sequence[Step], index: int) -> ChangeKind | None:
    """Somebody who ran `generate` has made a new version with a new record, and has refused nothing."""
    step = steps[index]
    if not _may_refuse(step):
        return None
    if step.is_revert or not step.after or any(step.after == earlier.after for earlier in steps[index + 1 :]):
        return ChangeKind.REVERTED
    if any(later.is_marked for later in steps[:index]):  # what is left of an edit is now what lookgen writes
        return None
    before, after = (split_record(history.text_of(blob))[1] for blob in (step.before, step.after))
    return ChangeKind.EDITED if before == after else None


def _deleted_by_people(history: FileHistory) -> dict[object, list[str]]:
    """The paths, by the kind of file and its table."""
    found: defaultdict[object, list[str]] = defaultdict(list)
    steps = [
        (path, step) for path, each in history.steps.items() for step in each if not (step.after or step.is_marked)
    ]
    history.fetch_texts(step for _, step in steps)
    for path, step in steps:
        if record := record_in(history.text_of(step.before), path):
            found[type(record), record.table].append(path)
    return found


def _block_of(statement: FileStatement, own: str) -> str:
    """The name of the view or explore that it is in."""
    return statement.lines[0].partition(": ")[2] if statement.lines else own
