"""All that adopting some views writes: their refinements, their rules, and what a run then generates."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from msgspec import structs

from lookgen.adoption.decisions import Decisions, Rule
from lookgen.adoption.including import include
from lookgen.adoption.matching import Match
from lookgen.adoption.refining import refining
from lookgen.adoption.stubs import stub_edits
from lookgen.analysis.resolve.project import ResolvedProject
from lookgen.catalog import TableName
from lookgen.generation.config import RunConfig
from lookgen.generation.views.file import RenderedView
from lookgen.planning.plan import Plan
from lookgen.planning.planner import make_plan
from lookgen.project.editing.drafts import Draft
from lookgen.project.files import Project
from lookgen.project.handwritten import is_editable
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
    draft: Draft
    plan: Plan
    after: ResolvedProject

    @property
    def lines_removed(self) -> int:
        edited = self.draft.file_edits().edited.values()
        return sum(len(old.splitlines()) - len(new.splitlines()) for old, new in edited)


def under_rules(config: RunConfig, rules: Mapping[str, Rule]) -> RunConfig:
    """Gives the configuration as it would be if the rules were already in lookgen.adopted.yml."""
    added = tuple(map(bound, table_rules(rules, ADOPTED_FILE)))
    settings = replace(config.settings, tables=added + config.settings.tables, prune=False)
    return structs.replace(config, settings=settings)


def hand_over(
    views: Sequence[Adopted], left_out: Sequence[TableName], project: Project, reading: Reading, config: RunConfig
) -> Handover:
    """Drafts the refinements, and plans a run over just these tables, so that the next run finds nothing to do."""
    draft, by_file = Draft(project.root), defaultdict[str, list[Adopted]](list)
    for each in views:
        by_file[each.match.view.node.path].append(each)
    for path, own in by_file.items():
        draft.edit(path, (edit for each in own for edit in refining(each.match.view.node, each.decisions)))
    narrowed = reading.narrowed_to({*(each.match.table.name for each in views), *left_out})
    plan = make_plan(draft.over(project), narrowed, config)

    def resolved_now() -> ResolvedProject:
        plan.project = draft.over(project)
        return plan.resolved_after(project)

    generated = {record.view: path for path, record in project.generated.items() if path not in plan.deletes}
    generated |= {file.record.view: path for path, file in plan.writes.items() if isinstance(file, RenderedView)}
    for path, own in by_file.items():
        beneath = (generated.get(each.decisions.extends or each.match.view.name) for each in own)
        included = project.resolved.includes.named_in(path)
        include(draft, path, [each for each in beneath if each and each not in included])
    resolved = resolved_now()
    if early := _refining_too_early(views, resolved, project):
        for path, others in early.items():
            include(draft, path, sorted(others))
        resolved = resolved_now()
    if stubs := stub_edits([each.match.view.name for each in views], resolved):
        for path in (each for each in stubs if is_editable(project, each)):
            draft.edit(path, stubs[path])
        plan = make_plan(draft.over(project), narrowed, config)  # since the ledger notes what that SQL reads
        resolved = resolved_now()
    if views and plan.ledger is None:  # its seal stops releases that would pass over adopt's rules
        plan.set_ledger(project.ledger)
    return Handover(draft, plan, resolved)


def _refining_too_early(views: Sequence[Adopted], after: ResolvedProject, project: Project) -> dict[str, set[str]]:
    """Finds the files whose refinements an adopted view would override, each with the includes that prevent it."""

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
