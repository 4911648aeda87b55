"""A model as the statements of one file, with its refinements, `extends` and constants applied."""

from collections.abc import Iterator

from msgspec.structs import replace

from lookgen.analysis.resolve.model import Model, parents_in
from lookgen.analysis.resolve.sources import MANIFESTS
from lookgen.errors import LookgenError
from lookgen.lookml.blocks import Block
from lookgen.lookml.escape import in_quotes
from lookgen.lookml.tree import Form, Node, Source

_OF_INHERITANCE = ("extends", "extension", "final")


def flat_model(model: Model) -> Iterator[Node]:
    """Yields the model's parameters, its includes of what cannot be written into it, and all that it defines."""
    dashboards = [path for path in model.paths if path in model.sources.dashboards]
    elsewhere = {*dashboards, *MANIFESTS}
    yield from (node for node in model.parameters.values() if node.path not in elsewhere)
    yield from {node.value: node for node in model.out_of_sight}.values()
    for path in dashboards:
        yield Node("include", in_quotes(f"/{path}"), Form.STRING, Source(model.root, ""), 0, 0, 0)
    for (key, _), nodes in model.statements.items():
        if key not in ("view", "explore"):
            yield from (flat_block(Block([node])) for node in nodes if node.path not in elsewhere)
    for key in ("explore", "view"):
        yield from (flat_definition(model, key, name) for name in sorted(model.names(key)) if model.exists(key, name))


def flat_definition(model: Model, key: str, name: str) -> Node:
    """Gives a view or an explore as one statement. It still refines or extends whatever is defined elsewhere."""
    resolved = model.view(name) if key == "view" else model.explore(name)
    assert resolved is not None
    # A refinement of an imported parent is a statement of its own, and would otherwise apply twice.
    layers = [each for each in resolved.block.layers if each.name == name or model.base_of(key, each.name)]
    node = flat_block(Block(layers))
    children = [each for each in node.children or () if each.key not in _OF_INHERITANCE]
    if absent := {each.value: each for each in parents_in(layers) if not model.base_of(key, each.value)}:
        items = [replace(each, key="") for each in absent.values()]
        children.insert(0, replace(items[0], key="extends", value="", form=Form.LIST, items=items))
    if model.is_abstract(key, name):
        children.insert(0, replace(node, key="extension", value="required", form=Form.WORD, children=None))
    return replace(node, value=name if resolved.is_defined else f"+{name}", children=children)


def flat_block(block: Block) -> Node:
    """Merges a block's layers into one statement."""
    repeated = (node for nodes in block.repeated.values() for node in nodes)
    children = [
        *map(_checked, block.parameters.values()),
        *(_checked(node) if node.children is None else flat_block(Block([node])) for node in repeated),
        *map(flat_block, block.blocks.values()),
    ]
    return replace(block.node, children=children)


def _checked(node: Node) -> Node:
    if node.form is Form.RAW and ";;" in node.value:
        raise LookgenError(
            f"{node.path}:{node.line}: a constant puts ;; into this {node.key}, and LookML has no way to write that.",
            advice="Take the ;; out of the constant.",
        )
    return node
