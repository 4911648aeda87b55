import re
from collections.abc import Sequence
from pathlib import Path

from lookgen.analysis.resolve.project import ResolvedProject
from lookgen.commands.running import public
from lookgen.errors import SettingsError
from lookgen.findings import Finding, Severity
from lookgen.migration import dataform, dbt
from lookgen.migration.derived import DerivedTable, Finder, with_all_they_need
from lookgen.migration.move import Destination, plan_move
from lookgen.plumbing.text import counted, suggestion
from lookgen.project.editing.edits import ProjectEditor, editing
from lookgen.project.local import resolve_folder, seen_from_here
from lookgen.result import Outcome
from lookgen.result.items import ListedTable
from lookgen.result.kinds import MigrateResult
from lookgen.settings import values
from lookgen.settings.layers import project_folder

_TOOLS = {"dbt": dbt, "dataform": dataform}


@public
def migrate(
    views: str | Sequence[str] = (),
    *,
    to: str | None = None,
    out: str | Path | None = None,
    schema: str | None = None,
    split: bool = False,
    write: bool = False,
    diff: bool = False,
    config: str | Path | None = None,
    project: str | Path | None = None,
) -> MigrateResult:
    """Moves derived tables, and those that they need, to dbt or Dataform. With no `views`, lists them all.

    Nothing is written without `write`, or with `diff`, or if any of them cannot be moved.
    """
    root = project_folder(config, project)
    names = values.names(views, "views")
    if write and not names:
        raise SettingsError("--write needs the views to move. `lookgen migrate` lists them.")
    write = write and not diff
    with editing(root, config, is_preview=not write) as editor:
        resolved, _ = resolve_folder(root)
        if names:
            return _move(names, root, resolved, _destination(to, out, schema, write), editor, split=split)
        return _listing(Finder(resolved, lambda view: None).in_order(), seen_from_here(_unreadable(resolved), root))


def _unreadable(resolved: ResolvedProject) -> list[Finding]:
    sources = resolved.sources
    return [fault for path in resolved.paths if path not in sources.records and (fault := sources.fault(path))]


def _move(
    names: Sequence[str],
    root: Path,
    resolved: ResolvedProject,
    destination: Destination,
    editor: ProjectEditor | None,
    *,
    split: bool,
) -> MigrateResult:
    """Moves those derived tables, or only shows the edit if there is no editor."""
    unreadable = _unreadable(resolved)
    tables = Finder(resolved, destination.model_of).in_order()
    for name in names:
        if name not in tables and not unreadable:
            unknown = f"there is no view {name}.{suggestion(name, tables)}"
            problem = f"{name} has no derived_table of its own." if resolved.whole.view(name) else unknown
            raise SettingsError(f"{problem} `lookgen migrate` lists the derived tables.")
    chosen = list(with_all_they_need(tables, tables.keys() & names))
    move = plan_move(chosen, root, resolved.whole, destination, in_steps=split)
    # A file that cannot be read may refine or extend one of them.
    findings = seen_from_here([*move.findings, *unreadable], root)
    if errors := [finding for finding in findings if finding.severity is Severity.ERROR]:
        return MigrateResult(Outcome.FAILED, "Nothing was moved.", findings=errors)
    what = f"{counted(len(chosen), 'derived table')} to {counted(len(move.models), 'model')} in {destination.folder}"
    if editor:
        editor.write(move)
    done = f"Moved {what}. Build them in {destination.schema} before the changed views are deployed."
    outcome, summary = (
        (Outcome.WRITTEN, done) if editor else (Outcome.PREVIEW, f"Would move {what}. Add --write to do it.")
    )
    return MigrateResult(
        outcome, summary, written=list(map(str, (*move.created, *move.edited))), findings=findings, diff=move.diff()
    )


def _destination(to: str | None, out: str | Path | None, schema: str | None, write: bool) -> Destination:
    if to is None or out is None:
        raise SettingsError("say where the models go: --to dbt or --to dataform, and --out DIR.")
    if write and schema is None:
        raise SettingsError("--write needs --schema: the one that the models are built in, for the views to read.")
    schema = "SCHEMA" if schema is None else values.trimmed(schema, "schema")
    if not re.fullmatch(r'(?:[\w-]+|"[\w -]+"|`[\w.-]+`)(?:\.(?:\w+|"[\w -]+"|`\w+`))?', schema):
        values.refuse("schema", "a name such as analytics, or catalog.schema")
    return Destination(_TOOLS[values.one_of(*_TOOLS)(to, "to")], Path(values.path(out, "out")), schema)


def _listing(tables: dict[str, DerivedTable], findings: list[Finding]) -> MigrateResult:
    listed = [
        ListedTable(
            view=name,
            place=table.node.path,
            line=table.line,
            needs=sorted(table.needs),
            becomes=table.model.materialization if table.model and not table.refusal else None,
            reason=str(table.refusal) if table.refusal else None,
        )
        for name, table in tables.items()
    ]
    movable = sum(each.reason is None for each in listed)
    summary = f"{counted(len(listed), 'derived table')}, of which {movable:,} can be moved."
    counts = {"movable": movable, "refused": len(listed) - movable}
    return MigrateResult(
        Outcome.FAILED if findings else Outcome.PASSED, summary, findings=findings, counts=counts, derived_tables=listed
    )
