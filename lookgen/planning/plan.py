"""What a run would write and delete. Every command that generates consumes one of these."""

from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from lookgen.analysis.resolve.project import ResolvedProject
from lookgen.catalog import TableName
from lookgen.catalog.selection import Selection
from lookgen.findings import Finding, Severity, by_importance
from lookgen.findings.codes import HEADER_DISPLACED
from lookgen.generation.explores.file import RenderedExplore
from lookgen.generation.rule_use import IdleRule
from lookgen.generation.views.file import RenderedView
from lookgen.planning.renames import Suspicion
from lookgen.plumbing.packing import PackedFiles, pack
from lookgen.plumbing.text import file_diff
from lookgen.project.files import Project
from lookgen.result import Outcome, Result
from lookgen.result.changes import Change
from lookgen.stored.ledger import FORMAT, SEAL, SEAL_NAME, Ledger, write_ledger
from lookgen.warehouse.reading import Reading

AnyResult = TypeVar("AnyResult", bound=Result)


def header_displaced(path: str) -> Finding:
    message = "something stands above lookgen's header, so the file no longer follows the warehouse"
    fix = "Remove what is above the header. Or, to keep the file as your own, remove the header."
    return Finding(HEADER_DISPLACED, message, fix, path, 1, Severity.ERROR)


@dataclass
class Plan:
    project: Project
    selection: Selection
    ignore: tuple[str, ...] = ()  # the codes of findings that people know to be wrong
    views: int = 0
    writes: dict[str, RenderedView | RenderedExplore] = field(default_factory=dict)
    deletes: list[str] = field(default_factory=list)
    ledger: Ledger | None = None  # the new ledger, if it changes
    exposures: list[Change] = field(default_factory=list)  # the holds that only the settings or git's history show
    changes: list[Change] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    dropped_columns: list[tuple[str, str]] = field(default_factory=list)  # (view, column), or (view, "") for a table
    renamed: dict[TableName, TableName] = field(default_factory=dict)  # a new table, and the one that it may have been
    suspicions: list[Suspicion] = field(default_factory=list)  # of renames, which the check tells of
    idle_rules: list[IdleRule] = field(default_factory=list)
    reading: Reading | None = None
    elsewhere: set[str] = field(default_factory=set)  # files that another pull request has too

    def resolved_after(self, before: Project) -> ResolvedProject:
        files = self.project.files | PackedFiles({path: file.packed for path, file in self.writes.items()})
        records = self.project.records | {path: view.record for path, view in self.writes.items()}
        for path in self.deletes:
            del files.packed[path], records[path]
        views = ((path, file) for path, file in self.writes.items() if isinstance(file, RenderedView))
        stock = {path for path, view in views if view.is_stock}
        return ResolvedProject(
            files, records, before.resolved, stock.difference(before.files), self.ledger or self.project.ledger
        )

    def moved_to(self, project: Project) -> "Plan":
        """Gives the plan that leads to the same files from a project whose generated files or ledger differ."""
        planned = self.project
        deletes = sorted({*self.deletes, *project.records.keys() - planned.records.keys()} - self.writes.keys())
        plan = replace(self, project=project, deletes=[path for path in deletes if path in project.files])
        if self.ledger or planned.ledger_text != project.ledger_text:
            plan.set_ledger(self.ledger or planned.ledger)
        return plan

    def set_ledger(self, ledger: Ledger) -> None:
        is_same = self.project.has_seal and write_ledger(ledger) == self.project.ledger_text
        self.ledger = None if is_same else replace(ledger, format=FORMAT)

    def write(self, path: str, file: RenderedView | RenderedExplore) -> bool:
        """Adds a file to the plan, if it differs from the one there.

        Gives False, and adds a finding, if something that is not lookgen's is in the way or stands above the header.
        """
        if path not in self.project.records and not self.project.is_vacant(path):
            message = f"{path} is not written, because a file or link that is not lookgen's is in the way"
            self.findings.append(Finding("path-taken", message, "Move that.", str(file.record.table)))
            return False
        if path in self.project.frozen:
            self.findings.append(header_displaced(path))
            return False
        if self.project.files.packed.get(path) != file.packed:
            self.writes[path] = file
        elif isinstance(file, RenderedView) and file.is_stock:  # so that no check has to read it
            self.project.resolved.sources.found_stock.add(path)
        return True

    @property
    def texts(self) -> PackedFiles:
        """The text of every file to write. The seal is last, so that a killed run leaves none without its ledger."""
        texts = {path: file.packed for path, file in self.writes.items()}
        if self.ledger is not None:
            texts[self.project.ledger_path] = pack(write_ledger(self.ledger))
        if self.ledger is not None and not self.project.has_seal:
            texts[f"{self.project.base}/{SEAL_NAME}"] = pack(SEAL)
        return PackedFiles(texts)

    @property
    def new_views(self) -> dict[str, str]:
        """The name of each view whose file is not there yet, by that file's path."""
        views = ((path, file) for path, file in self.writes.items() if isinstance(file, RenderedView))
        return {path: view.record.view for path, view in views if path not in self.project.records}

    @property
    def paths(self) -> list[str]:
        return sorted([*self.texts, *self.deletes])

    def result(self, kind: type[AnyResult], outcome: Outcome, summary: str, **own: Any) -> AnyResult:
        """Makes a command's result. `own` are the fields that only its kind has."""
        findings = sorted(dict.fromkeys(self.findings), key=by_importance)
        return kind(outcome, summary, findings, self.changes, written=sorted(self.texts), deleted=self.deletes, **own)

    def diff(self) -> str:
        old, new = (
            self.project.files | PackedFiles.of([(self.project.ledger_path, self.project.ledger_text or "")]),
            self.texts,
        )
        return "".join(file_diff(old.get(path, ""), new.get(path, ""), f"a/{path}", f"b/{path}") for path in self.paths)
