"""Picks, of the files that users' templates and rules have shaped, a few whose check speaks for the rest."""

from collections.abc import Collection, Hashable
from typing import NamedTuple

from lookgen.analysis.review import Review
from lookgen.changes import ChangeKind
from lookgen.generation.views.file import RenderedView
from lookgen.project.files import Project
from lookgen.project.plan import Plan
from lookgen.record import ViewRecord


class Sampling(NamedTuple):
    samples: set[str]
    spoken_for: set[str]


def sample(plan: Plan, before: Project) -> Sampling:
    """A format or a constant is a model's, so a sample speaks only for files that the same models include."""
    shaped = {path: file for path, file in plan.writes.items() if isinstance(file, RenderedView) and file.outlines}
    found, seen = Sampling(set(), set()), dict[Hashable, set[int]]()
    if not shaped:
        return found
    after = plan.resolved_after(before, shaped)
    for path, file in shaped.items():
        if any(("view", view.view) in after.whole.statements for view in file.record.all_views):
            continue  # a refinement may hide a fault
        setting = path in before.files, *(model.includes_file(path) for model in after.models.values())
        known = seen.setdefault(setting, set())
        (found.spoken_for if known.issuperset(file.outlines or ()) else found.samples).add(path)
        known.update(file.outlines or ())
    return found


def are_clean(samples: Collection[str], plan: Plan, reviewed: Review) -> bool:
    """Whether they have no fault, and do no more than add views, if they are new."""
    records = (plan.writes[path].record for path in samples if path not in plan.project.files)
    views = {view.view for record in records if isinstance(record, ViewRecord) for view in record.all_views}
    if any(finding.place in samples for finding in reviewed.after.faults.values()):
        return False
    return all(change.kind is ChangeKind.VIEW_ADDED for change in reviewed.changes if change.view in views)
