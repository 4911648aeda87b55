from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from lookgen.adoption.adopter import Adopter
from lookgen.adoption.files import Handover
from lookgen.adoption.missing import missing_columns
from lookgen.analysis.drift.faults import drift
from lookgen.analysis.lineage.state import State
from lookgen.commands.running import public
from lookgen.errors import SettingsError
from lookgen.findings import Finding, Severity
from lookgen.pipeline import read_sources
from lookgen.project.files import Project
from lookgen.project.handwritten import TableView, table_views
from lookgen.project.local import seen_from_here
from lookgen.result import Outcome, Result
from lookgen.selection import glob_matches
from lookgen.settings import values
from lookgen.settings.adopted import with_rules
from lookgen.settings.layers import load
from lookgen.settings.model import ADOPTED_FILE
from lookgen.text import counted, suggestion
from lookgen.warehouse.dialects import dialect_writing
from lookgen.warehouse.syntax import SqlSyntax


@public
def adopt(
    views: str | Sequence[str] = (),
    *,
    all: bool = False,
    diff: bool = False,
    add_columns: bool = False,
    add_tables: bool = False,
    config: str | Path | None = None,
    **settings: Any,
) -> Result:
    """Turns hand-written views into generated ones with refinements, so that Looker's users see no difference.

    With `diff` nothing is written. Any setting may be given as a keyword.
    """
    globs = values.names(views, "views")
    if bool(globs) == all:
        raise SettingsError("name the views to adopt, or give --all, but not both.")
    caller = load(config, settings, local_project=True)
    root = Path(caller.settings.project)
    job, findings = caller.over_project(root, within=None)
    project, reading, run = read_sources(root, job)

    adopter = Adopter(project, reading, run, add_columns=add_columns)
    candidates = list(table_views(project.resolved))
    chosen = list(filter(adopter.finder.is_over_a_table, candidates)) if all else _named(globs, candidates, project)
    if all and chosen and not add_tables:
        adopter.leave_out_viewless_tables()
    handover = adopter.adopt(chosen)

    findings += _findings(adopter, handover, reading.sql, Severity.WARNING if all else Severity.ERROR)
    result = Result(Outcome.UNCHANGED, "", len(adopter.adopted), findings=seen_from_here(findings, root))
    if adopter.adopted:
        path = root / ADOPTED_FILE
        rules = with_rules(
            path.read_bytes() if path.exists() else None, adopter.rules, dialect_writing(reading.sql).name
        )
        edits = handover.edits(rules)
        if not diff:
            edits.write()
        result.outcome, result.diff = (Outcome.PREVIEW, edits.diff()) if diff else (Outcome.WRITTEN, None)
        result.written = sorted(each.relative_to(root).as_posix() for each in (*edits.created, *edits.edited))
    _conclude(result, handover, len(adopter.viewless) if adopter.adopted else 0)
    return result


def _named(globs: Sequence[str], candidates: Sequence[TableView], project: Project) -> list[TableView]:
    names = [*project.handwritten_views, *project.resolved.sources.generated_views]
    for glob in globs:
        meant = [name for name in names if glob_matches(glob, name)]
        if not meant:
            raise SettingsError(f"there is no view {glob}.{suggestion(glob, names)}")
        path = project.handwritten_views.get(glob)
        if path and (fault := project.resolved.sources.fault(path)):
            raise SettingsError(f"view {glob} is in a file that cannot be read. {fault}.")
        if path and not any(view.name == glob for view in candidates):
            raise SettingsError(f"view {glob} has no table of its own: it is a derived table, or only extends another.")
    return [view for view in candidates if any(glob_matches(glob, view.name) for glob in globs)]


def _findings(adopter: Adopter, handover: Handover, syntax: SqlSyntax, severity: Severity) -> Iterator[Finding]:
    after = handover.after
    for view, reason in adopter.left.items():
        node = next(
            each for each in after.sources.nodes(view.node.path) if (each.key, each.value) == ("view", view.name)
        )
        yield Finding("view-left", f"view {view.name} is left, because {reason}", "", node.path, node.line, severity)
    for name, path in handover.plan.project.handwritten_views.items():
        if severity is Severity.WARNING and (fault := after.sources.fault(path)):
            message = f"view {name} is left, because its file cannot be read: {fault.message}"
            yield Finding("view-left", message, "", path, fault.line)
    for each in adopter.adopted:
        if view_now := after.whole.view(each.match.view.name):
            yield from missing_columns(view_now, each.match.table, syntax)
    # The ledger that adopt writes accepts all the faults that there are today, so no later run would list them.
    adopted = {each.match.view.node.path for each in adopter.adopted}
    for found in drift(State(handover.plan.project.resolved, syntax), State(after, syntax), ()) if adopted else ():
        if not (found.code == "unknown-column" and found.place in adopted):
            yield replace(found, severity=Severity.WARNING)


def _conclude(result: Result, handover: Handover, viewless: int) -> None:
    left, missing = (sum(each.code == code for each in result.findings) for code in ("view-left", "column-missing"))
    lines = handover.lines_removed
    result.counts = {
        "adopted": result.views,
        "left": left,
        "lines_removed": lines,
        "missing_columns": missing,
        "tables_left_out": viewless,
    }
    verb = "Would adopt" if result.outcome is Outcome.PREVIEW else "Adopted"
    fewer = f"{counted(abs(lines), 'line')} {'less' if lines >= 0 else 'more'} of hand-written LookML"
    sentences = [f"{verb} {counted(result.views, 'view')}, with {fewer}." if result.views else "No view was adopted."]
    sentences += [f"Left as written: {counted(left, 'view')}."] * bool(left)
    sentences += [f"Reading a column that does not exist: {counted(missing, 'field')}."] * bool(missing)
    sentences += [f"Kept without a view, in {ADOPTED_FILE}: {counted(viewless, 'table')}."] * bool(viewless)
    sentences += ["Nothing was written."] * (result.outcome is Outcome.PREVIEW)
    result.summary = " ".join(sentences)
