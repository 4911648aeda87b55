"""The grants and masks that people's own LookML puts on generated views, for lookgen to respect in what it derives."""

from collections import defaultdict
from collections.abc import Iterator

from lookgen.analysis.compare.parameters import GRANTS
from lookgen.analysis.lineage.snippets import Snippets
from lookgen.analysis.resolve.objects import View
from lookgen.generation.views.job import Refined, Refinements
from lookgen.project.files import Project
from lookgen.warehouse.syntax import SqlSyntax
from lookgen.warehouse.trace import Treatment

Required = set[tuple[str, str]]  # a dimension, or "" for the whole view, and a grant


def refinements_in(project: Project, syntax: SqlSyntax) -> Refinements:
    grants, masks = _grants(project), _masks(project, syntax)
    return {view: Refined(grants.get(view, {}), frozenset(masks.get(view, ()))) for view in {*grants, *masks}}


def _masks(project: Project, syntax: SqlSyntax) -> dict[str, set[str]]:
    found: defaultdict[str, set[str]] = defaultdict(set)
    if not (project.others and project.generated):
        return found
    model, snippets = project.resolved.whole, Snippets(syntax)
    for name in (record.view for record in project.generated.values()):
        view = model.view(name) if ("view", name) in model.statements else None
        for block in view.block.each("dimension") if view else ():
            sql, column = block.parameters.get("sql"), view.generated_columns.get(block.name) if view else None
            if (
                sql
                and column
                and sql.path not in project.records
                and snippets.treatment(sql.value, column) >= Treatment.CUT
            ):
                found[name].add(block.name)
    return found


def _grants(project: Project) -> dict[str, dict[str, tuple[str, ...]]]:
    """From a view's refinements and what they extend, and from the views that extend it, if all in use agree."""
    if not any(GRANTS in project.files[path] for path in project.others):
        return {}
    model = project.resolved.whole
    required: defaultdict[str, Required] = defaultdict(set)
    heirs: defaultdict[str, dict[str, Required]] = defaultdict(dict)
    for view in filter(None, (model.view(name) for key, name in model.statements if key == "view")):
        required[view.name] = set(_required(view, project))
        for layer in view.block.layers:
            if layer.path in project.records and layer.name != view.name:
                heirs[layer.name][view.name] = required[view.name]
    for name, by_heir in heirs.items():
        in_use = [grants for heir, grants in by_heir.items() if heir in model.joined]
        if in_use and name not in model.joined:
            required[name] |= {(field, grant) for field, grant in set.intersection(*in_use) if field}
    found: dict[str, dict[str, tuple[str, ...]]] = {}
    for name, pairs in required.items():
        for field, grant in sorted(pairs):
            own = found.setdefault(name, {})
            own[field] = (*own.get(field, ()), grant)
    return found


def _required(view: View, project: Project) -> Iterator[tuple[str, str]]:
    for layer in (each for each in view.block.layers if each.path not in project.records):
        for block in (layer, *layer.each("dimension"), *layer.each("dimension_group")):
            name = "" if block is layer else block.name
            yield from ((name, item.value) for node in block.each(GRANTS) for item in node.listed)
