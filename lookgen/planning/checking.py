"""Finds out what a plan would change for Looker's users, and what it would break."""

import logging
from collections.abc import Collection

from lookgen.analysis.silence import Silence
from lookgen.analysis.verdict import verdict
from lookgen.findings import Finding, Severity
from lookgen.generation.views.file import RenderedView
from lookgen.planning.plan import Plan
from lookgen.planning.reach import nothing_to_explore, views_not_included
from lookgen.planning.renames import renamed_under_sql, told_once
from lookgen.planning.validity import check_validity
from lookgen.project.files import Project
from lookgen.project.links import unread_folders
from lookgen.result.changes import REMOVALS, by_importance
from lookgen.warehouse.syntax import SqlSyntax

log = logging.getLogger(__name__)


def check_plan(plan: Plan, before: Project, syntax: SqlSyntax | None, renamed: Collection[str] = ()) -> None:
    """Gives a plan the changes and findings of its verdict, and refuses a generated file that is invalid.

    `before` differs from the plan's own project if a person has committed on the branch.

    `renamed` are the old names of tables and columns whose rename needs no suspecting.
    """
    log.info("Checking what changes")
    old, new = before.resolved, plan.resolved_after(before)
    stock = {path for path, file in plan.writes.items() if file.is_stock}
    stock.update(filter(new.sources.is_stock, new.paths))
    by_record = {
        path for path, file in plan.writes.items() if isinstance(file, RenderedView) and file.follows_its_record
    }
    found, silence = verdict(old, new, syntax, stock, plan.ignore, by_record), Silence(new.sources, plan.ignore)
    check_validity([path for path in plan.writes if path not in stock], new, silence, found.linted)
    plan.changes = sorted([*plan.exposures, *found.changes], key=by_importance)
    tables = plan.reading.every_table if plan.reading else ()
    suspicions = [*plan.suspicions, *renamed_under_sql(old, tables, found.findings)]
    is_ignored = "possible-rename" in plan.ignore
    plan.suspicions = [] if is_ignored else [each for each in suspicions if each.lost.isdisjoint(renamed)]
    plan.findings = silence.others(plan.findings) + told_once(found.findings, plan.suspicions)
    if plan.dropped_columns or any(change.kind in REMOVALS for change in plan.changes):
        project = plan.project
        for path, problem, fix in project.linked.unread if project.linked else unread_folders(project.root):
            message = f"{problem}, so it may use what is removed"
            plan.findings.append(Finding("lookml-unread", message, fix, path, severity=Severity.ERROR))


def check_reach(plan: Plan) -> None:
    """Adds a finding if Looker's users cannot get to the views that a plan adds. It does not hold the merge."""
    project = plan.project
    if plan.new_views and project.resolved.models:
        after = plan.resolved_after(project)
        found = *views_not_included(after, project.base, plan.new_views), *nothing_to_explore(after, project.base)
        plan.findings += (each for each in found if each.code not in plan.ignore)
