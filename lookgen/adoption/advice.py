"""Advises `adopt` for a hand-written view that is in a generated one's way, once a trial shows that it would work."""

import shlex
from collections.abc import Iterator
from dataclasses import replace

from lookgen.catalog import TableName
from lookgen.errors import LookgenError
from lookgen.findings import Finding, Severity
from lookgen.findings.codes import VIEW_HANDWRITTEN
from lookgen.generation.config import RunConfig
from lookgen.planning.plan import Plan
from lookgen.plumbing.text import one_line
from lookgen.project.files import Project
from lookgen.project.handwritten import TableIndex, TableView, table_views
from lookgen.settings.writing import rule_text
from lookgen.warehouse.reading import Reading

_MOST_TRIED = 10  # a trial of more would take longer than the run itself


def advise(plan: Plan, reading: Reading, config: RunConfig) -> None:
    """Gives the plan's `view-handwritten` findings their advice, and adds a note for each table that has two views."""
    project, warned = plan.project, {each.place for each in plan.findings if each.code == VIEW_HANDWRITTEN}
    if VIEW_HANDWRITTEN in plan.ignore or not (warned or (project.generated and project.others)):
        return
    views = _views_in_the_way(project, reading, warned)
    if len(views) > _MOST_TRIED:
        advice = dict.fromkeys(map(str, views), "To see which views can be handed over: lookgen adopt --all --diff")
    else:
        advice = dict(_after_a_trial(views, project, reading, config))
    plan.findings = [
        replace(each, fix=advice.get(each.place, each.fix)) if each.code == VIEW_HANDWRITTEN else each
        for each in plan.findings
    ]
    generated = {record.table: record.view for record in project.generated.values()}
    for table, view in views.items():
        if str(table) not in warned:
            message = f"it has the generated view {generated[table]}, and view {view.name} in {view.node.path}"
            plan.findings.append(
                Finding(
                    VIEW_HANDWRITTEN, message, advice[str(table)], str(table), None, Severity.NOTE, is_standing=True
                )
            )


def _views_in_the_way(project: Project, reading: Reading, warned: set[str]) -> dict[TableName, TableView]:
    """Picks one for each table. Whoever names a generated view in a rule is taken to want any second view."""
    unnamed = {record.table: record.view for record in project.generated.values() if record.named_by != "rule"}
    index = TableIndex(each for each in reading.tables if each.name in unnamed or str(each.name) in warned)
    generated, found = project.resolved.sources.generated_views, dict[TableName, TableView]()
    for view in table_views(project.resolved):
        for table in (each.name for name in view.tables for each in index.meant_by(name)):
            is_namesake = view.name in generated and generated[view.name].table == table
            if unnamed.get(table) not in view.parents and (is_namesake or table not in found):
                found[table] = view
    return found


def _after_a_trial(
    views: dict[TableName, TableView], project: Project, reading: Reading, config: RunConfig
) -> Iterator[tuple[str, str]]:
    if not views:
        return
    from lookgen.adoption.adopter import Adopter  # late, since few runs need it

    adopter, tried = Adopter(project, reading, config, add_columns=False), list(dict.fromkeys(views.values()))
    try:
        adopter.adopt(tried, named={view.name for view in tried})
    except LookgenError as error:  # which would stop adopt, but is no reason to stop this run
        yield from ((str(table), f"adopt would stop: {one_line(str(error))}") for table in views)
        return
    for table, view in views.items():
        if reason := adopter.left.get(view):
            line = reason.culprit.line_in(project.files.get(reason.culprit.path, ""))
            why = f"View {view.name} cannot be adopted, because {reason.text} ({reason.culprit.path}:{line})."
            is_alone = all(record.table != table for record in project.generated.values())
            rule = rule_text(table, f"handwritten: {view.name}")
            yield str(table), why + f" To keep it as it is, without this warning, add the rule {rule}." * is_alone
        else:
            yield str(table), f"To make them one view, run: lookgen adopt {shlex.quote(view.name)}"
