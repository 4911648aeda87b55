"""Gives a view another name. Explores go on knowing it by the old one, since saved content uses that."""

from collections.abc import Iterator

from lookgen.analysis.resolve.objects import Explore
from lookgen.analysis.resolve.project import ResolvedProject
from lookgen.lookml.blocks import Block
from lookgen.lookml.editing import Edit, insertion, removal, renaming
from lookgen.lookml.references import Wants
from lookgen.lookml.tree import Node
from lookgen.renaming.mentions import Mentions
from lookgen.renaming.references import References


def rename_in_lookml(project: ResolvedProject, old: str, new: str, mentions: Mentions) -> None:
    references = References(project, [old])
    for node in (node for node in references.statements if node.key == "view"):
        if node.name == old:
            mentions.add(node, renaming(node, new))
        if node.value == old and _reads_its_name(node, project):
            mentions.add(node, insertion(node, f"sql_table_name: {old} ;;"))
        for parent in (item for each in node.each("extends") for item in each.listed if item.value == old):
            mentions.add(node, _new_value(parent, new))
    aliases = {alias for _, alias in project.joining([old])}
    _rename_in_explores(project, references, old, new, mentions)
    for found, statement, start, _ in references:
        is_of_the_view = found.view == old or (
            not found.view and found.name == old and found.wants is Wants.FIELD_OR_VIEW
        )
        edit = Edit(start, start + len(old), new)
        if found.wants is Wants.VIEW and found.name == old:
            mentions.add(found.node, edit)
        elif is_of_the_view and statement.key == "view" and not _is_an_alias(old, project):
            if found.view or not references.meanings(found.node, old):  # else it is a field that has the view's name
                mentions.add(found.node, edit)
        elif found.view == old == statement.name and statement.key == "view" and aliases - {old}:
            mentions.add(found.node, Edit(start, start + len(old) + 1, ""))  # which is right under every alias


def _rename_in_explores(
    project: ResolvedProject, references: References, old: str, new: str, mentions: Mentions
) -> None:
    editable = set(references.paths)
    explores = [node for node in references.statements if node.key == "explore"]
    sources = [(block, each) for node in explores for block in node.walk() for each in block.each("from")]
    for owner, source in (pair for pair in sources if pair[1].value == old):
        is_needless = (owner.get("view_name") or owner.name) == new and not owner.is_refinement
        mentions.add(source, removal(source) if is_needless else _new_value(source, new))
    for explore, block, alias in _without_a_source(project, old):
        if (node := _naming_layer(explore, block, alias)).path in editable:
            mentions.add(node, insertion(node, f"from: {new}"))
    for model in project.every_model:
        for explore in (each for each in model.explores if _would_inherit_the_source(each, old)):
            node = _naming_layer(explore, explore.block, explore.base)
            mentions.add(node, insertion(node, f"from: {explore.base}"))


def _without_a_source(project: ResolvedProject, view: str) -> Iterator[tuple[Explore, Block, str]]:
    """Yields the explores and joins that mean a view because they have its name."""
    for explore, alias in project.joining([view]):
        block = explore.joins.get(alias, explore.block)
        if "from" not in block.parameters:
            yield explore, block, alias


def _naming_layer(explore: Explore, block: Block, alias: str) -> Node:
    """Finds the part of an explore or a join that says which view it is of."""
    if block is not explore.block:
        return block.layers[0]
    naming = [node for node in block.layers if node.get("view_name")]
    return naming[-1] if naming else next((node for node in block.layers if node.name == alias), block.node)


def _would_inherit_the_source(explore: Explore, view: str) -> bool:
    """Whether an explore is of another view than one that it extends, which is about to gain a `from`."""
    if "from" in explore.block.parameters or explore.base == view:
        return False
    return any((node.get("view_name") or node.name) == view for node in explore.block.layers)


def _is_an_alias(name: str, project: ResolvedProject) -> bool:
    return any(name in model.explores_by_alias for model in (*project.models.values(), project.whole))


def _reads_its_name(node: Node, project: ResolvedProject) -> bool:
    views = (model.view(node.name) for model in project.models_of(node.path))
    has_rows = (view.derived_table or view.analytic_model or view.block.get("sql_table_name") for view in views if view)
    is_unnested = any(
        "sql" in each.joins[alias].parameters for each, alias in project.joining([node.name]) if alias in each.joins
    )
    return not (any(has_rows) or is_unnested or node.get("extension"))


def _new_value(node: Node, name: str) -> Edit:
    return Edit(node.value_start, node.value_start + len(node.value), name)
