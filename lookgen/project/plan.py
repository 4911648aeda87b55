"""Works out what a run would write and delete. Every command that generates consumes one of these."""

import difflib
from collections.abc import Iterator
from dataclasses import dataclass, field
from hashlib import sha256

from lookgen.catalog import TableName
from lookgen.errors import LookgenError
from lookgen.findings import Finding, Severity
from lookgen.lookml.record import ViewRecord
from lookgen.lookml.spelling import folder_name
from lookgen.lookml.view_file import Style
from lookgen.lookml.views import RenderedView, render_views
from lookgen.project import guard
from lookgen.project.changes import Change, compare
from lookgen.project.files import VIEW_SUFFIX, Project
from lookgen.selection import Reading, Selection
from lookgen.text import counted


@dataclass
class Plan:
    project: Project
    selection: Selection
    views: int = 0
    writes: dict[str, RenderedView] = field(default_factory=dict)
    deletes: list[str] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)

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
    paths = _paths_by_table(project, reading)
    before = {identity: project.generated[path] for identity, path in paths.items()}
    guard.check_selection(reading, before.keys())

    present = {reading.sql.identity(table.name) for table in reading.tables}
    in_reach = {identity for identity in before if settings.prune or reading.selection.covers(identity)}
    staying = {
        identity: before[identity] for identity in before if identity in present or identity not in in_reach
    }
    if not settings.allow_mass_deletion:
        guard.check_deletions(reading, sorted(in_reach - present), len(in_reach), present | staying.keys())

    rendering = render_views(reading.tables, staying, project.handwritten_views, style)
    plan = Plan(project, reading.selection, findings=rendering.findings)
    after = {identity: record for identity, record in staying.items() if identity not in rendering.excluded}
    touched = before.keys() - after.keys()
    plan.deletes = [paths[identity] for identity in touched]
    for identity, view in rendering.views.items():
        old_path = paths.get(identity)
        path = (
            old_path
            if old_path and before[identity].view == view.record.view
            else _path(project, view.record)
        )
        if path not in project.generated and not _is_vacant(project, path):
            message = f"it is skipped, because {path} is in the way and is not lookgen's"
            plan.findings.append(Finding("path-taken", message, "Move that file.", str(view.record.table)))
            continue
        after[identity] = view.record
        if project.files.get(path) != view.text:
            plan.writes[path] = view
            touched.add(identity)
        if old_path and old_path != path:
            plan.deletes.append(old_path)
    plan.deletes = sorted(set(plan.deletes) - plan.writes.keys())
    plan.views = len(after)
    plan.changes = compare(before, after, touched, reading.sql)
    if outside := len(before) - len(in_reach):
        message = f"left alone, outside this run's selection: {counted(outside, 'generated view')}"
        plan.findings.append(
            Finding("outside-selection", message, "--prune deletes them.", severity=Severity.NOTE)
        )
    return plan


def _paths_by_table(project: Project, reading: Reading) -> dict[TableName, str]:
    paths: dict[TableName, str] = {}
    by_view: dict[str, str] = {}
    for path, record in project.generated.items():
        first = paths.setdefault(reading.sql.identity(record.table), path)
        if (other := first if first != path else by_view.setdefault(record.view, path)) != path:
            raise LookgenError(
                f"{other} and {path} are for the same table, or have the same view name.\n"
                "Delete the one that your dashboards do not use, and run again."
            )
    return paths


def _path(project: Project, record: ViewRecord) -> str:
    return f"{project.base}/{folder_name(record.table.schema)}/{record.view}{VIEW_SUFFIX}"


def _is_vacant(project: Project, path: str) -> bool:
    target = project.root / path
    folder = target.parent
    return not (target.exists() or target.is_symlink() or folder.is_symlink() or folder.is_file())
