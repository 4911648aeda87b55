"""A view, an explore or one of their parts as Looker sees it, with where each parameter was set."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from lookgen.analysis.lineage.upstream import upstream_tables
from lookgen.analysis.resolve import defaults
from lookgen.analysis.resolve.flat import flat_block, flat_definition
from lookgen.analysis.resolve.model import Model
from lookgen.analysis.resolve.objects import Explore, View
from lookgen.analysis.resolve.project import ResolvedProject
from lookgen.lookml.blocks import Block, field_names
from lookgen.lookml.escape import unescaped
from lookgen.lookml.through_lkml import value_text
from lookgen.lookml.tree import Form, Node
from lookgen.lookml.vocabulary import FIELD_KEYS
from lookgen.result.items import Described, DescribedParameter

# Other defaults would only bury what people have set.
_TELLING = ("type", "sql", "sql_table_name", "label", "hidden", "relationship", "convert_tz", "datatype")


def describe(project: ResolvedProject, name: str, models: Mapping[str, Model]) -> list[Described]:
    """Describes all that has the name, once for each way in which those models resolve it."""
    found: list[tuple[Described, list[str]]] = []
    for model_name, model in models.items():
        for described in _in_model(model, name):
            same = next((names for each, names in found if each == described), None)
            if same is None:
                found.append((described, [model_name]))
            else:
                same.append(model_name)
    return [replace(described, models=[each for each in names if each in project.models]) for described, names in found]


def flat_statements(model: Model, name: str) -> list[Node]:
    """Gives all that has the name in a model, each as one statement with nothing left to look up."""
    if "." not in name:
        return [flat_definition(model, key, name) for key in ("explore", "view") if model.exists(key, name)]
    return [flat_block(block) for block, _ in _parts_named(model, name)]


def _in_model(model: Model, name: str) -> Iterator[Described]:
    if "." not in name:
        if model.exists("view", name) and (view := model.view(name)):
            yield replace(_view(view), tables=upstream_tables(view, model))
        if model.exists("explore", name) and (explore := model.explore(name)):
            yield _explore(explore)
        return
    for block, owner in _parts_named(model, name):
        described = _field(block, owner) if isinstance(owner, View) else _join(block, owner)
        yield replace(described, name=f"{owner.name}.{block.name}")


def _parts_named(model: Model, name: str) -> Iterator[tuple[Block, View | Explore]]:
    """Finds the fields that `view.field` may mean and the join that `explore.join` may, each with its owner."""
    owner, _, part = name.partition(".")
    view = model.view(owner) if model.exists("view", owner) else None
    aliased = (each.views[owner] for each in model.explores_by_alias.get(owner, ()))
    for each in dict.fromkeys(filter(None, [view, *aliased])):
        if field := each.fields.get(part) or each.block.blocks.get(("dimension_group", part)):
            yield field, each
    if model.exists("explore", owner) and (explore := model.explore(owner)) and part in explore.joins:
        yield explore.joins[part], explore


def _view(view: View) -> Described:
    described = _block(view.block, defaults.of_view(view), skip=FIELD_KEYS)
    return replace(described, blocks=[*described.blocks, *(_field(field, view) for field in view.field_blocks)])


def _field(field: Block, view: View) -> Described:
    described = _block(field, defaults.of_field(field, view))
    inherited = view.block.parameters.get("fields_hidden_by_default")
    if inherited and "hidden" not in field.parameters:
        own = (each for each in described.parameters if each.name != "hidden")
        described = replace(described, parameters=[*own, replace(_parameter(inherited), name="hidden")])
    return replace(described, fields=list(field_names(field)))


def _explore(explore: Explore) -> Described:
    described = _block(explore.block, defaults.of_explore(explore), skip=frozenset({"join"}))
    joins = (_join(join, explore) for join in explore.joins.values())
    return replace(described, view=explore.view_names[explore.base], blocks=[*described.blocks, *joins])


def _join(join: Block, explore: Explore) -> Described:
    return replace(_block(join, defaults.of_join(explore)), view=explore.view_names[join.name])


def _block(block: Block, given: Mapping[str, str], skip: frozenset[str] = frozenset()) -> Described:
    repeated = [node for nodes in block.repeated.values() for node in nodes]
    nodes = [*block.parameters.values(), *(node for node in repeated if node.children is None)]
    own = [_parameter(node) for node in nodes if node.key != "extension" or _is_own(node, block)]
    unset = (key for key in _TELLING if key in given and key not in block.parameters and given[key] != "no")
    own += (DescribedParameter(key, given[key], _written(key, given[key])) for key in unset)
    inner = [*(Block([node]) for node in repeated if node.children is not None), *block.blocks.values()]
    places = [f"{layer.path}:{layer.line}" for layer in block.layers]
    return Described(block.key, block.name, places, own, [_block(each, {}) for each in inner if each.key not in skip])


def _is_own(parameter: Node, block: Block) -> bool:
    return any(parameter in (layer.children or ()) for layer in block.layers if layer.name == block.name)


def _parameter(node: Node) -> DescribedParameter:
    value: str | list[str | dict[str, str]] = node.value if node.form is Form.RAW else unescaped(node.value)
    if node.items is not None:
        value = [{item.key: unescaped(item.value)} if item.key else unescaped(item.value) for item in node.items]
    return DescribedParameter(node.key, value, value_text(node), node.path, node.line)


def _written(key: str, default: str) -> str:
    return f"{default} ;;" if key.startswith("sql") else f'"{default}"' if key == "label" else default
