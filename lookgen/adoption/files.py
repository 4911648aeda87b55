"""All that adopting some views writes: their refinements, their rules, and what a run then generates."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from io import BytesIO
from itertools import takewhile
from pathlib import Path

from msgspec import structs

from lookgen.adoption.decisions import Decisions, Rule
from lookgen.adoption.matching import Match
from lookgen.adoption.refining import refined
from lookgen.adoption.rewriting import including
from lookgen.adoption.stubs import stub_additions, with_additions
from lookgen.analysis.resolve.project import ResolvedProject
from lookgen.analysis.resolve.sources import root_of
from lookgen.catalog import TableName
from lookgen.generation.config import RunConfig
from lookgen.generation.views.file import RenderedView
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

    def edits(self, rules: bytes | None) -> FileEdits:
        contents = {path: after for path, (_, after) in self.refinements.items()}
        contents |= {ADOPTED_FILE: rules} if rules else {}
        contents |= {path: text.encode() for path, text in self.plan.texts.items()}
        return file_edits(self.plan.project.root, contents, self.plan.deletes)


def file_edits(root: Path, contents: Mapping[str, bytes], deletes: Collection[str]) -> FileEdits:
    edits = FileEdits(deleted={root / path: (root / path).read_bytes() for path in deletes})
    for path, content in contents.items():
        if not (root / path).exists():
            edits.created[root / path] = content
        elif (before := (root / path).read_bytes()) != content:
            edits.edited[root / path] = before, content
    return edits


def is_editable(project: Project, path: str) -> bool:
    """Whether a file is people's, and is in this project itself."""
    file = project.root / path
    return path not in project.records and not root_of(path) and file.is_file() and not file.is_symlink()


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
    plan = make_plan(with_files(project, after), narrowed, config)

    generated = {record.view: path for path, record in project.generated.items() if path not in plan.deletes}
    generated |= {file.record.view: path for path, file in plan.writes.items() if isinstance(file, RenderedView)}
    for path, decisions in by_file.items():
        beneath = (generated.get(each.extends or name) for name, each in decisions.items())
        included = project.resolved.includes.named_in(path)
        after[path] = including(after[path], [each for each in beneath if each and each not in included])

    def resolved_with(edited: Mapping[str, bytes]) -> ResolvedProject:
        before.update({path: Path(project.root, path).read_bytes() for path in edited.keys() - before.keys()})
        after.update(edited)
        plan.project = with_files(project, after)
        return plan.resolved_after(project)

    def content_of(path: str) -> bytes:
        return after.get(path) or Path(project.root, path).read_bytes()

    resolved = resolved_with({})
    if early := _refining_too_early(views, resolved, project):
        resolved = resolved_with({path: including(content_of(path), sorted(early[path])) for path in early})
    if stubs := stub_additions([each.match.view.name for each in views], resolved):
        own = (path for path in stubs if is_editable(project, path))
        resolved = resolved_with({path: with_additions(content_of(path), stubs[path]) for path in own})
    return Handover({path: (before[path], after[path]) for path in after}, plan, resolved)


def _refining_too_early(views: Sequence[Adopted], after: ResolvedProject, project: Project) -> dict[str, set[str]]:
    """The files whose refinements an adopted view would now override, each with what to include to come after it."""

    def can_include(path: str, other: str) -> bool:
        is_circular = other.endswith(".model.lkml") or path in after.includes.of(other).in_order
        is_seen_alike = all(model.includes_file(other) for model in after.models_of(path))
        return is_editable(project, path) and is_seen_alike and not is_circular

    found = defaultdict(set)
    for view in (each.match.view for each in views if not each.decisions.extends):
        for model in after.models_of(view.node.path):
            paths = [node.path for node in model.statements.get(("view", view.name), ()) if node.is_refinement]
            for path in takewhile(view.node.path.__ne__, paths):
                if can_include(path, view.node.path):
                    found[path].add(view.node.path)
    return found


def with_files(project: Project, contents: Mapping[str, bytes]) -> Project:
    return replace(
        project,
        files=project.files | PackedFiles.of((path, read_text(BytesIO(each))) for path, each in contents.items()),
    )
