"""Finds out what a plan would change for Looker's users, and what it would break."""

import logging
from dataclasses import replace

from lookgen.analysis.impact import Impact
from lookgen.analysis.review import review
from lookgen.analysis.silence import Silence
from lookgen.changes import REMOVALS, by_importance
from lookgen.findings import Finding, Severity
from lookgen.project.files import Project
from lookgen.project.links import unread_folders
from lookgen.project.plan import Plan
from lookgen.project.validity import check_validity
from lookgen.warehouse.syntax import SqlSyntax

log = logging.getLogger(__name__)

_CANNOT_TELL = "lookgen cannot tell what a change breaks in a file that it cannot read."


def check_plan(plan: Plan, before: Project, syntax: SqlSyntax) -> None:
    """`before` differs from the plan's own project if a person has committed on the branch."""
    log.info("Checking what changes")
    old, new = before.resolved, plan.resolved_after(before)
    stock = {path for path, file in plan.writes.items() if file.is_stock}
    reviewed = review(old, new, syntax, stock, plan.ignore)
    shaped = [path for path in plan.writes if path not in stock]
    check_validity(shaped, new, Silence(new.sources, plan.ignore), reviewed.after)
    impact = Impact(old, new, reviewed, syntax, plan.dropped_columns)
    plan.changes = sorted([*plan.exposures, *map(impact.with_divisions_held, reviewed.changes)], key=by_importance)
    unreadable = [fault for path in reviewed.checked if (fault := new.sources.fault(path))]
    plan.findings += (replace(fault, fix=_CANNOT_TELL) for fault in unreadable)
    plan.findings += (fault for fault in reviewed.faults if fault not in unreadable)
    plan.findings = Silence(new.sources, plan.ignore).others(plan.findings + impact.findings())
    if plan.dropped_columns or any(change.kind in REMOVALS for change in plan.changes):
        project = plan.project
        for path, problem, fix in project.linked.unread if project.linked else unread_folders(project.root):
            message = f"{problem}, so it may use what is removed"
            plan.findings.append(Finding("lookml-unread", message, fix, path, severity=Severity.ERROR))
