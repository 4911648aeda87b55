"""Works out what a run would write and delete. Every command that generates consumes one of these."""

import difflib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from hashlib import sha256

from lookgen.catalog import TableName
from lookgen.errors import SettingsError
from lookgen.findings import Finding, Severity
from lookgen.lookml.record import ViewRecord
from lookgen.lookml.spelling import folder_name
from lookgen.lookml.view_file import Style
from lookgen.lookml.views import RenderedView, render_views
from lookgen.project import guard
from lookgen.project.change import Change
from lookgen.project.compare import compare
from lookgen.project.files import VIEW_SUFFIX, Project, record_of
from lookgen.project.matching import check_inputs, paths_by_table
from lookgen.project.renames import possible_renames
from lookgen.selection import Reading, Selection
from lookgen.text import counted, shown


@dataclass
class Plan:
    project: Project
    selection: Selection
    views: int = 0
    writes: dict[str, RenderedView] = field(default_factory=dict)
    deletes: list[str] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    dropped_columns: list[tuple[str, str]] = field(default_factory=list)  # by view; empty for the whole table
    displaced: list[ViewRecord] = field(default_factory=list)  # views whose names hand-written ones have

    def project_after(self) -> Project:
        files = self.project.files | {path: view.text for path, view in self.writes.items()}
        generated = self.project.generated | {path: view.record for path, view in self.writes.items()}
        for path in self.deletes:
            del files[path], generated[path]
        return replace(self.project, files=files, generated=generated)

    @property
    def paths(self) -> list[str]:
        return sorted([*self.writes, *self.deletes])

    @property
    def fingerprint(self) -> str:
        """The same for the same change, whatever else has moved in the project."""
        digest = sha256()
        for path in self.paths:
            digest.update(f"{path}\0{self._new_text(path)}\0".encode())
        return digest.hexdigest()[:20]

    def diff(self) -> str:
        return "".join(line for path in self.paths for line in self._file_diff(path))

    def _new_text(self, path: str) -> str:
        return self.writes[path].text if path in self.writes else ""

    def _file_diff(self, path: str) -> Iterator[str]:
        old, new = self.project.files.get(path, ""), self._new_text(path)
        return difflib.unified_diff(
            [f"{line}\n" for line in old.splitlines()],
            [f"{line}\n" for line in new.splitlines()],
            f"a/{path}" if old else "/dev/null",
            f"b/{path}" if new else "/dev/null",
        )


def make_plan(project: Project, reading: Reading, style: Style) -> Plan:
    settings = style.settings
    paths = paths_by_table(project, reading)
    before = {identity: project.generated[path] for identity, path in paths.items()}
    present = {reading.sql.identity(table.name) for table in reading.tables}
    selected = {
        identity
        for identity, record in before.items()
        if identity in present or reading.selection.reaches(record.table, record.id)
    }
    guard.check_selection(reading, before.keys(), has_views=bool(selected))
    if not settings.allow_fewer_inputs:
        check_inputs([before[identity] for identity in sorted(selected)], reading.inputs)
    in_reach = set(before) if settings.prune else selected
    staying = {identity: before[identity] for identity in before if identity in present or identity not in in_reach}
    if not settings.allow_mass_deletion:
        standing = present | {reading.sql.identity(record.table) for record in staying.values()}
        guard.check_deletions(reading, sorted(in_reach - present), len(in_reach), standing)

    rendering = render_views(reading.tables, staying, project.handwritten_views, style)
    _refuse_moved_base(project, rendering.displaced)
    plan = Plan(project, reading.selection, findings=rendering.findings, displaced=rendering.displaced)
    after = {identity: record for identity, record in staying.items() if identity not in rendering.excluded}
    touched = dict.fromkeys(before.keys() - after.keys(), ("", ""))
    plan.deletes = [paths[identity] for identity in touched]
    for identity, view in rendering.views.items():
        old_path = paths.get(identity)
        path = old_path if old_path and before[identity].view == view.record.view else _path(project, view.record)
        if path not in project.generated and not _is_vacant(project, path):
            message = f"it is skipped, because {path} is in the way and is not lookgen's"
            plan.findings.append(Finding("path-taken", message, "Move that file.", str(view.record.table)))
            continue
        after[identity] = view.record
        if project.files.get(path) != view.text:
            plan.writes[path] = view
            touched[identity] = project.files.get(old_path or "", ""), view.text
        if old_path and old_path != path:
            plan.deletes.append(old_path)
    plan.deletes = sorted(set(plan.deletes) - plan.writes.keys())
    plan.views = len(after)
    plan.findings += guard.unmatched_includes(reading, before.keys())
    plan.changes = compare(before, after, touched, reading.sql)
    _note_dropped_columns(plan, reading, {each: before[each] for each in touched if each in before}, after)
    plan.dropped_columns += ((before[identity].view, "") for identity in sorted(selected - present))
    if outside := len(before) - len(in_reach):
        message = f"left alone, outside this run's selection: {counted(outside, 'generated view')}"
        plan.findings.append(Finding("outside-selection", message, "--prune deletes them.", severity=Severity.NOTE))
    return plan


def _refuse_moved_base(project: Project, displaced: list[ViewRecord]) -> None:
    for record in displaced:
        path = project.handwritten_views[record.view]
        if (other := record_of(path, project.files[path])) and other.table == record.table:
            raise SettingsError(
                f'{path} is the generated view of {shown(record.table)}, but base is "{project.base}".\n'
                "Set base to the folder that holds it, or move the generated views with git mv."
            )


def _note_dropped_columns(
    plan: Plan, reading: Reading, before: dict[TableName, ViewRecord], after: dict[TableName, ViewRecord]
) -> None:
    """A column that a rule leaves out loses its fields, but SQL can still read it."""
    fold = reading.sql.fold
    for table in reading.tables:
        identity = reading.sql.identity(table.name)
        if identity in before and identity in after:
            present = {fold(column.name) for column in table.columns}
            dropped = {each.column for each in before[identity].columns if fold(each.column) not in present}
            plan.dropped_columns += ((before[identity].view, column) for column in sorted(dropped))
            plan.findings += possible_renames(before[identity], after[identity], dropped)


def _path(project: Project, record: ViewRecord) -> str:
    return f"{project.base}/{folder_name(record.table.schema)}/{record.view}{VIEW_SUFFIX}"


def _is_vacant(project: Project, path: str) -> bool:
    target = project.root / path
    folder = target.parent
    return not (target.exists() or target.is_symlink() or folder.is_symlink() or folder.is_file())
