"""What a plan newly breaks in people's LookML. Old faults do not count."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from lookgen.analysis.checks import survey_project
from lookgen.analysis.sources import Sources
from lookgen.analysis.survey import Fault, Place, Survey
from lookgen.findings import Finding, Severity
from lookgen.lookml.record import NAMED_BY_RULE, ViewRecord
from lookgen.project.change import Change, ChangeKind
from lookgen.project.files import Project
from lookgen.project.plan import Plan
from lookgen.text import shown

log = logging.getLogger(__name__)

_UNREADABLE = ("syntax-error", "file-too-large")


def breakage(before: Project, plan: Plan) -> list[Finding]:
    """`before` differs from the plan's own project if a person has committed on the branch."""
    log.info("Checking hand-written LookML")
    after = plan.project_after()
    if after.files.keys() == after.records.keys():
        return []
    old_sources = Sources(before.files, before.records, parse_generated=False)
    new_sources = Sources(after.files, after.records, parse_generated=False, earlier=old_sources)
    old_views = {view.view: view for record in before.generated.values() for view in record.all_views}
    new_views = {view.view: view for record in after.generated.values() for view in record.all_views}
    old, new = (
        survey_project(old_sources),
        survey_project(new_sources, old_sources),
    )
    faults = list(_new_faults(old, new, old_views))
    reported = {(fault.place, fault.line) for fault in faults if fault.code == "duplicate-field"}
    changed = (finding for change in plan.changes for finding in _changed_under(change, old, new, new_views))
    return [
        *faults,
        *_dropped_columns(new, plan, old_views),
        *(f for f in changed if (f.place, f.line) not in reported),
    ]


def _new_faults(old: Survey, new: Survey, old_views: Mapping[str, ViewRecord]) -> Iterator[Finding]:
    for fault, finding in new.faults.items():
        if fault.code in _UNREADABLE:
            yield replace(finding, fix="lookgen cannot tell what a change breaks in a file that it cannot read.")
        elif fault not in old.faults and _of_missing_view(fault) not in old.faults:
            if _was_there(fault, old, old_views):
                finding = replace(finding, message=finding.message.replace("does not exist", "was dropped"), fix="")
            yield finding


def _of_missing_view(fault: Fault) -> Fault:
    """How the same fault was known while its view did not exist."""
    return fault._replace(code="unknown-view", target=fault.target.partition(".")[0])


def _was_there(fault: Fault, old: Survey, old_views: Mapping[str, ViewRecord]) -> bool:
    view, _, name = fault.target.partition(".")
    if fault.code == "missing-include":
        return fault.path in old.sources.files
    record = old_views.get(view)
    return record is not None and (not name or name in record.fields or any(c.name == name for c in record.columns))


def _dropped_columns(new: Survey, plan: Plan, views: Mapping[str, ViewRecord]) -> Iterator[Finding]:
    for view, column in plan.dropped_columns:
        what = f"column {shown(column)} of" if column else "table"
        message = f"reads {what} {shown(views[view].table)}, which was dropped"
        # In an array's view, SQL reaches a member through the element, under whatever name the dialect gives that.
        member = column.removeprefix(f"{views[view].array}.").lower()
        for path in {member, f"item.{member}"} if views[view].array else {member}:
            yield from _at(new.column_uses.get((view, path), ()), "dropped-column", message)


def _changed_under(change: Change, old: Survey, new: Survey, views: Mapping[str, ViewRecord]) -> Iterator[Finding]:
    view = change.view
    if change.kind is ChangeKind.FIELDS_ADDED:
        for name in change.fields:
            # Looker would merge the two without a word. One written along with this change is meant.
            if (view, name) in old.definitions:
                fix = "Rename it, remove its sql to refine the new field, or rename the column with a rule."
                message = f"has the name of the new generated field {view}.{name}"
                yield from _at(new.definitions.get((view, name), ()), "name-collision", message, fix)
    elif change.kind is ChangeKind.VIEW_ADDED:
        # Only where a model sees both: it leaned on an imported view before, and no longer has to.
        places = old.definitions.get((view, ""), set()) - new.definitions.get((view, ""), set())
        message = f"uses {view}, from an imported project, and a new generated view has that name"
        yield from _at(places, "name-collision", message, "Give the table another name with a rule.")
    elif change.kind is ChangeKind.KIND_CHANGED:
        for name in change.fields:
            message = f"uses {view}.{name}, whose type changed"
            yield from _at(new.field_uses.get((view, name), ()), "field-changed", message, change.message + ".")
        message = f"reads column {shown(change.column)}, whose type changed"
        uses = new.column_uses.get((view, change.column.lower()), ())
        yield from _at(uses, "field-changed", message, change.message + ".")
    elif change.kind is ChangeKind.REPOINTED and change.fields:
        fields = views[view].fields
        for name in change.fields:  # none, if it is the same model built in another schema
            column = fields.get(name)
            # A rule that gives a renamed column its old name is the cure, not a fault.
            if not (change.column and column and NAMED_BY_RULE in column.flags):
                message = f"uses {view}.{name}, whose source changed"
                yield from _at(new.field_uses.get((view, name), ()), "field-changed", message, change.message + ".")


def _at(places: Iterable[Place], code: str, message: str, fix: str = "") -> Iterator[Finding]:
    for path, line, who in sorted(places):
        yield Finding(code, f"{who} {message}", fix, path, line, Severity.ERROR)
