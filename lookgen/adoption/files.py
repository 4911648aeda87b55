"""All that adopting some views writes: their refinements, their rules, and what a run then generates."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from io import BytesIO
from itertools import takewhile
from pathlib import Path

from msgspec import structs

from lookgen.adoption.decisions import Decisions, Rule
from lookgen.adoption.matching import Match
from lookgen.adoption.refining import including, refined
from lookgen.analysis.resolve.project import ResolvedProject
from lookgen.analysis.resolve.sources import root_of
from lookgen.catalog import TableName
from lookgen.generation.config import RunConfig
from lookgen.packing import PackedFiles
from lookgen.project.edits import FileEdits
from lookgen.project.files import Project, read_text
from lookgen.project.plan import Plan
from lookgen.project.planner import make_plan
from lookgen.settings.adopted import bound
from lookgen.settings.model import ADOPTED_FILE
from lookgen.settings.rules import table_rules
from lookgen.warehouse.reading import Reading


@dataclass(frozen=True, eq=False)
class Adopted:
    match: Match
    decisions: Decisions


@dataclass
class Handover:
    refinements: dict[str, tuple[bytes, bytes]]  # by path, before and after
    plan: Plan
    after: ResolvedProject

    @property
    def lines_removed(self) -> int:
        return sum(len(old.splitlines()) - len(new.splitlines()) for old, new in self.refinements.values())

    def edits(self, rules: bytes) -> FileEdits:
        root = self.plan.project.root
        edits = FileEdits(edited={root / path: contents for path, contents in self.refinements.items()})
        for path, content in {
            ADOPTED_FILE: rules,
            **{path: text.encode() for path, text in self.plan.texts.items()},
        }.items():
            if (root / path).exists():
                edits.edited[root / path] = (root / path).read_bytes(), content
            else:
                edits.created[root / path] = content
        return edits


def under_rules(config: RunConfig, rules: Mapping[str, Rule]) -> RunConfig:
    """As if they were in the file already."""
    added = tuple(map(bound, table_rules(rules, ADOPTED_FILE)))
    settings = replace(config.settings, tables=added + config.settings.tables, prune=False)
    return structs.replace(config, settings=settings)


def hand_over(
    views: Sequence[Adopted], left_out: Sequence[TableName], project: Project, reading: Reading, config: RunConfig
) -> Handover:
    """The plan is a run's own, narrowed to these tables, so that the next run finds nothing to do."""
    by_file: defaultdict[str, dict[str, Decisions]] = defaultdict(dict)
    for each in views:
        by_file[each.match.view.node.path][each.match.view.name] = each.decisions
    before = {path: Path(project.root, path).read_bytes() for path in by_file}
    after = {path: refined(before[path], decisions) for path, decisions in by_file.items()}
    narrowed = reading.narrowed_to({*(each.match.table.name for each in views), *left_out})
    plan = make_plan(_with_files(project, after), narrowed, config)

    generated = {file.record.view: path for path, file in plan.writes.items()}
    for path, decisions in by_file.items():
        after[path] = including(after[path], [generated[name] for name in decisions if name in generated])
    plan.project = _with_files(project, after)
    resolved = plan.resolved_after(project)
    if early := _refining_too_early(views, resolved, project.root):
        before |= {path: Path(project.root, path).read_bytes() for path in early}
        after |= {path: including(after.get(path, before[path]), sorted(early[path])) for path in early}
        plan.project = _with_files(project, after)
        resolved = plan.resolved_after(project)
    return Handover({path: (before[path], after[path]) for path in after}, plan, resolved)


def _refining_too_early(views: Sequence[Adopted], after: ResolvedProject, root: Path) -> dict[str, set[str]]:
    """The files whose refinements an adopted view would now override, each with what to include to come after it."""

    def can_include(path: str, other: str) -> bool:
        is_editable = not root_of(path) and not (root / path).is_symlink()
        is_circular = other.endswith(".model.lkml") or path in after.includes.of(other).in_order
        return is_editable and not is_circular and all(model.includes_file(other) for model in after.models_of(path))

    found = defaultdict(set)
    for view in (each.match.view for each in views):
        for model in after.models_of(view.node.path):
            paths = [node.path for node in model.statements.get(("view", view.name), ()) if node.is_refinement]
            for path in takewhile(view.node.path.__ne__, paths):
                if can_include(path, view.node.path):
                    found[path].add(view.node.path)
    return found


def _with_files(project: Project, contents: Mapping[str, bytes]) -> Project:
    return replace(
        project,
        files=project.files | PackedFiles.of((path, read_text(BytesIO(each))) for path, each in contents.items()),
    )
