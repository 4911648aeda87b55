"""The grants that people's own LookML puts on generated views, for lookgen to hand on to what it derives."""

from collections import defaultdict
from collections.abc import Iterator

from lookgen.analysis.compare.parameters import GRANTS
from lookgen.analysis.resolve.objects import View
from lookgen.generation.views.job import RefinedGrants
from lookgen.project.files import Project

Required = set[tuple[str, str]]  # a dimension, or "" for the whole view, and a grant


def refined_grants(project: Project) -> RefinedGrants:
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
