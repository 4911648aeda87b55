"""The files that moving some derived tables makes and changes."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from types import ModuleType

from lookgen.analysis.lineage.tables import is_same_table
from lookgen.analysis.resolve.model import Model
from lookgen.analysis.resolve.objects import View
from lookgen.findings import Finding, Severity
from lookgen.lookml.parser import LookmlSyntaxError
from lookgen.migration.derived import DerivedTable
from lookgen.migration.in_use import bare, tables_in_use
from lookgen.migration.model import NewModel
from lookgen.migration.repoint import repointed
from lookgen.migration.split import UnsplittableError, split
from lookgen.project.editing.edits import FileEdits
from lookgen.warehouse.trace import Parts

_NOT_SOURCES = ("target", "node_modules", "dbt_packages", "logs", "macros", "tests", "analyses")
_ALIAS = re.compile(r"""\b(?:alias\s*=|name\s*:)\s*['"](\w+)['"]""")


@dataclass
class Destination:
    tool: ModuleType  # dbt or dataform, in this package
    folder: Path
    schema: str

    @cached_property
    def existing(self) -> dict[str, Path]:
        """Finds the models of the whole project that the folder is in, since a name must be unique there."""
        folder = self.folder.resolve()
        top = next((each for each in (folder, *folder.parents) if (each / self.tool.PROJECT_FILE).is_file()), folder)
        found: dict[str, Path] = {}
        for parent, folders, names in os.walk(top):
            is_project = Path(parent, self.tool.PROJECT_FILE).is_file()
            folders[:] = [
                name for name in folders if not (name.startswith(".") or (is_project and name in _NOT_SOURCES))
            ]
            found |= {
                Path(name).stem.lower(): Path(parent, name) for name in names if name.endswith(self.tool.SUFFIXES)
            }
        return found

    @cached_property
    def aliases(self) -> dict[str, Path]:
        """Finds the tables that models build under another name than their file's."""
        texts = ((path, path.read_text(errors="replace")) for path in self.existing.values() if path.suffix != ".csv")
        return {name.lower(): path for path, text in texts for name in _ALIAS.findall(text)}

    def model_of(self, view: View) -> str | None:
        """Names the model that builds the view's table in the same schema, or that the view was generated from."""
        table = bare(view.block.get("sql_table_name"))
        if view.record and view.record.id.startswith(("model.", "seed.", "snapshot.")):
            name = view.record.id.split(".")[2]
        else:
            name = table.rpartition(".")[2] if table.rpartition(".")[0] == bare(self.schema) else ""
        return self.existing[name.lower()].stem if name.lower() in self.existing else None


@dataclass
class Migration(FileEdits):
    models: list[NewModel] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)


def plan_move(
    tables: Iterable[DerivedTable], root: Path, whole: Model, to: Destination, *, in_steps: bool
) -> Migration:
    move, tables = Migration(), list(tables)
    # A step's name starts with its model's.
    stems = tuple(table.model.name.lower() for table in tables if table.model)
    in_use = list(tables_in_use(whole, stems))
    by_file: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for table in tables:
        if table.refusal or table.model is None:
            move.findings.append(refusal_of(table))
            continue
        for model in _steps(table, table.model) if in_steps else [table.model]:
            files = {to.folder / name: text.encode() for name, text in to.tool.files_of(model, to.schema).items()}
            if clash := _clash(model, files, move, to, in_use):
                table.note("model-exists", f"{table.view.name} cannot be moved, because {clash}", "", Severity.ERROR)
            move.created |= files
            move.models.append(model)
        move.findings += table.notes
        by_file[table.node.path][table.view.name] = f"{to.schema}.{table.model.name}"
    for path, names in by_file.items():
        old = (root / path).read_bytes()
        try:
            move.edited[root / path] = old, repointed(old, names)
        except LookmlSyntaxError as error:
            move.findings.append(Finding("syntax-error", str(error), "", path, error.line, Severity.ERROR))
    return move


def refusal_of(table: DerivedTable) -> Finding:
    message = f"{table.view.name} cannot be moved, because {table.refusal}"
    return Finding("not-movable", message, "", table.node.path, table.line, Severity.ERROR)


def _steps(table: DerivedTable, model: NewModel) -> list[NewModel]:
    try:
        return split(model)
    except UnsplittableError as reason:
        table.note("not-split", f"{table.view.name} stays one model, because {reason}")
        return [model]


def _clash(
    model: NewModel, files: Iterable[Path], move: Migration, to: Destination, in_use: list[tuple[Parts, str]]
) -> str:
    for path in files:
        if taken := to.existing.get(path.stem) or to.aliases.get(path.stem) or (os.path.lexists(path) and path):
            return f"{taken} has that name"
        if path in move.created:
            return f"another model is also called {path.stem}"
    # Building the model would replace that table.
    built = tuple(bare(f"{to.schema}.{model.name}").split(".")[-2:])
    for table, view in in_use:
        if table[-1] == built[-1] and is_same_table(table, built):
            if len(table) == 1:
                return f"{view} already reads a table {model.name}, and does not say from which schema"
            return f"{view} already reads a table {'.'.join(built)}"
    return ""
