from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from lookgen.adoption.adopter import Adopter
from lookgen.adoption.files import Handover
from lookgen.adoption.missing import missing_columns
from lookgen.adoption.reasons import Reason
from lookgen.adoption.undoer import Undoer
from lookgen.analysis.drift.faults import drift
from lookgen.analysis.lineage.state import State
from lookgen.catalog.selection import glob_matches
from lookgen.commands.running import public
from lookgen.errors import SettingsError
from lookgen.findings import Finding, Severity
from lookgen.findings.codes import VIEW_HANDWRITTEN
from lookgen.lookml.editing import Edit
from lookgen.pipeline.run import read_sources
from lookgen.plumbing.text import counted, listed, suggestion
from lookgen.project.editing.drafts import Draft
from lookgen.project.editing.edits import FileEdits, ProjectEditor, editing
from lookgen.project.files import Project, load_project
from lookgen.project.handwritten import TableView, table_views
from lookgen.project.local import seen_from_here
from lookgen.result import Outcome
from lookgen.result.kinds import AdoptResult
from lookgen.settings import values
from lookgen.settings.adopted import WrittenRule, with_rules
from lookgen.settings.layers import CallerSettings, load
from lookgen.settings.model import ADOPTED_FILE
from lookgen.warehouse.dialects import dialect_writing
from lookgen.warehouse.syntax import SqlSyntax


@public
def adopt(
    views: str | Sequence[str] = (),
    *,
    all: bool = False,
    undo: bool = False,
    diff: bool = False,
    add_columns: bool = False,
    add_tables: bool = False,
    config: str | Path | None = None,
    **settings: Any,
) -> AdoptResult:
    """Turns hand-written views into generated ones with refinements, so that Looker's users see no difference.

    `undo` makes them plain hand-written views again. With `diff` nothing is written.
    Any setting may be given as a keyword.
    """
    globs = values.names(views, "views")
    if bool(globs) == all:
        raise SettingsError(f"name the views to {'give back' if undo else 'adopt'}, or give --all, but not both.")
    if undo and (add_columns or add_tables):
        raise SettingsError("--undo adds nothing, so it takes neither --add-columns nor --add-tables.")
    root = Path(load(config, settings, local_project=True).settings.project)
    with editing(root, config, is_preview=diff) as editor:
        caller = load(config, settings, local_project=True)  # again, since the command before may have changed them
        if undo:
            return _undo(caller, globs, editor)
        return _adopt(caller, globs, editor, add_columns=add_columns, add_tables=add_tables)


def _adopt(
    caller: CallerSettings, globs: Sequence[str], editor: ProjectEditor | None, *, add_columns: bool, add_tables: bool
) -> AdoptResult:
    """Adopts every view if there are no globs, and only shows the edit if there is no editor."""
    root = Path(caller.settings.project)
    job, findings = caller.over_project(root, within=None)
    project, reading, run = read_sources(root, job)

    adopter = Adopter(project, reading, run, add_columns=add_columns)
    candidates = list(table_views(project.resolved))
    chosen = _named(globs, candidates, project) if globs else list(filter(adopter.finder.is_over_a_table, candidates))
    if chosen and not (globs or add_tables):
        adopter.leave_out_viewless_tables()
    handover = adopter.adopt(chosen, named=globs)

    findings += _findings(adopter, handover, reading.sql, Severity.ERROR if globs else Severity.WARNING)
    result = AdoptResult(Outcome.UNCHANGED, "", views=len(adopter.adopted), findings=seen_from_here(findings, root))
    lines = handover.lines_removed
    if adopter.adopted:
        _add_rules(handover.draft, adopter.rules, dialect_writing(reading.sql).name)
        _carry_out(handover.draft.file_edits(handover.plan.texts, handover.plan.deletes), editor, root, result)
    _conclude(result, lines, len(adopter.viewless) if adopter.adopted else 0)
    if gaining := [each.match.view.name for each in adopter.adopted if each.match.way.is_overlay]:
        result.summary += f" Now also with the fields of a generated view that was in use: {listed(gaining)}."
    return result


def _undo(caller: CallerSettings, globs: Sequence[str], editor: ProjectEditor | None) -> AdoptResult:
    """Gives back every adopted view if there are no globs. It reads only the project."""
    root = Path(caller.settings.project)
    job, findings = caller.over_project(root, within=None)
    undoer = Undoer(load_project(root, job.base), job)
    giving_back = undoer.undo(globs)
    severity, files = Severity.ERROR, giving_back.after.sources.files
    findings += (_left(name, "stays generated", reason, files, severity) for name, reason in undoer.left.items())
    findings += undoer.idle_rules()
    result = AdoptResult(Outcome.UNCHANGED, "", views=len(undoer.undone), findings=seen_from_here(findings, root))
    if undoer.undone:
        _add_rules(giving_back.draft, undoer.rules, job.dialect)
        _carry_out(giving_back.draft.file_edits(giving_back.generated, giving_back.deletes), editor, root, result)
    result.counts = {"undone": result.views, "left": len(undoer.left)}
    verb = "Would give" if result.outcome is Outcome.PREVIEW else "Gave"
    sentences = [f"{verb} back {counted(result.views, 'view')}." if result.views else "No view was given back."]
    sentences += [f"Still generated: {counted(len(undoer.left), 'view')}."] * bool(undoer.left)
    if result.outcome is Outcome.PREVIEW:
        sentences.append("Nothing was written.")
    elif result.views and not giving_back.after.sources.records:
        sentences.append(f"No generated view remains. To stop using lookgen, delete {job.base}/ and {ADOPTED_FILE}.")
    result.summary = " ".join(sentences)
    return result


def _add_rules(draft: Draft, rules: Mapping[str, WrittenRule], dialect: str | None) -> None:
    """Adds rules to the file of adopted views. A new file is written even with none, since `diff` needs its dialect."""
    text = draft.text(ADOPTED_FILE)
    if rules or not text:
        draft.edit(ADOPTED_FILE, [Edit(0, len(text), with_rules(text, rules, dialect))])


def _carry_out(edits: FileEdits, editor: ProjectEditor | None, root: Path, result: AdoptResult) -> None:
    if editor:
        editor.write(edits)
    result.outcome, result.diff = (Outcome.WRITTEN, None) if editor else (Outcome.PREVIEW, edits.diff())
    result.written = sorted(each.relative_to(root).as_posix() for each in (*edits.created, *edits.edited))
    result.deleted = sorted(each.relative_to(root).as_posix() for each in edits.deleted)


def _left(view: str, fate: str, reason: Reason, files: Mapping[str, str], severity: Severity) -> Finding:
    """Says why a view is left as it is. Its line is counted in `files`, which are as they will be."""
    path, line = reason.culprit.path, reason.culprit.line_in(files.get(reason.culprit.path, ""))
    return Finding("view-left", f"view {view} {fate}, because {reason.text}", "", path, line, severity)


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
        yield _left(view.name, "is left", reason, after.sources.files, severity)
    for change in adopter.overridden if adopter.adopted else ():
        message = f"what people wrote has the last word over the generated view, so {change.message}"
        yield Finding(VIEW_HANDWRITTEN, message, "Check what uses it.", change.place, change.line)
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
            yield found


def _conclude(result: AdoptResult, lines: int, viewless: int) -> None:
    left, missing = (sum(each.code == code for each in result.findings) for code in ("view-left", "column-missing"))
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
