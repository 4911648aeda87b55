"""What people's own LookML says of generated views, for lookgen to respect in what it derives."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from operator import attrgetter

from lookgen.analysis.access.undisputed import may_override
from lookgen.analysis.lineage.snippets import Snippets
from lookgen.analysis.resolve.objects import View
from lookgen.generation.views.job import Refined, Refinements, WrittenField
from lookgen.lookml.language import GRANTS
from lookgen.project.files import Project
from lookgen.project.written_fields import written_fields
from lookgen.warehouse.syntax import SqlSyntax
from lookgen.warehouse.trace import Treatment

Required = set[tuple[str, str]]  # a dimension, or "" for the whole view, and a grant


def refinements_in(project: Project, syntax: SqlSyntax) -> Refinements:
    grants, masks, written = _grants(project), _masks(project, syntax), written_fields(project)
    return {
        view: Refined(
            grants.get(view, {}),
            frozenset(masks.get(view, ())),
            _grouped(written.get(view, ()), attrgetter("name")),
            _grouped(written.get(view, ()), attrgetter("column")),
        )
        for view in {*grants, *masks, *written}
    }


def _grouped(fields: Iterable[WrittenField], key: Callable[[WrittenField], str]) -> dict[str, list[WrittenField]]:
    found: dict[str, list[WrittenField]] = {}
    for field in filter(key, fields):
        found.setdefault(key(field), []).append(field)
    return found


def _views_by_people(project: Project) -> Iterator[View]:
    model = project.resolved.whole
    return filter(None, (model.view(name) for key, name in model.statements if key == "view"))


def _masks(project: Project, syntax: SqlSyntax) -> dict[str, set[str]]:
    found: defaultdict[str, set[str]] = defaultdict(set)
    if not (project.generated and any(may_override(project.files[path]) for path in project.others)):
        return found
    model, snippets = project.resolved.whole, Snippets(syntax)
    refined = (each.view for each in project.generated.values() if ("view", each.view) in model.statements)
    for view in filter(None, map(model.view, refined)):
        for block in view.block.each("dimension"):
            sql = block.parameters.get("sql")
            column = sql and sql.path not in project.records and view.generated_columns.get(block.name)
            if column and snippets.treatment(block.get("sql"), column) >= Treatment.CUT:
                found[view.name].add(block.name)
    return found


def _grants(project: Project) -> dict[str, dict[str, tuple[str, ...]]]:
    """Gives the grants that people require of each view and its dimensions.

    A grant counts if it is in a view's refinements or what they extend, or in every heir that is in use.
    """
    if not any(GRANTS in project.files[path] for path in project.others):
        return {}
    model = project.resolved.whole
    required: defaultdict[str, Required] = defaultdict(set)
    heirs: defaultdict[str, dict[str, Required]] = defaultdict(dict)
    for view in _views_by_people(project):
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
