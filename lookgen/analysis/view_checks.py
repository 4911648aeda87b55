"""Checks one view, as one model resolves it."""

from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter

from lookgen.analysis.explore_checks import check_explore_source
from lookgen.analysis.merged import Block, View, field_names
from lookgen.analysis.node import Node
from lookgen.analysis.references import Wants, columns_in, is_sql, parameters_in, reference, references_in
from lookgen.analysis.resolver import Resolver
from lookgen.analysis.survey import Place, Survey
from lookgen.lookml.outline import FIELD_KEYS
from lookgen.text import listed


def check_view(view: View, resolver: Resolver) -> None:
    survey = resolver.survey
    _check_duplicates(view, survey)
    _check_keys(view, survey)
    _check_circles(view, survey)
    _check_refined_fields(view, survey)
    for who, node in _handwritten_parameters(view, survey):
        for found in references_in(node):
            resolver.from_view(found, view, who)
        if node.key == "sql_table_name":
            survey.read(view, "", node, node.line, who)
        for alias, column, line in columns_in(node) if survey.tables.read_by(view) else ():
            if alias in ("", view.name):
                survey.read(view, column, node, line, who)
    for derived in view.block.each("derived_table"):
        for source in derived.each("explore_source"):
            check_explore_source(source, resolver, f"view {view.name}")
    for field in view.block.each(*FIELD_KEYS):
        _check_suggestions(field, view, resolver)


def _handwritten_parameters(view: View, survey: Survey) -> Iterator[tuple[str, Node]]:
    for node in view.block.parameters.values():
        if survey.is_handwritten(node):
            yield f"view {view.name}", node
    for block in view.block.blocks.values():
        who = str(block) if block.name else f"view {view.name}"
        if any(map(survey.is_handwritten, block.layers)):
            nodes = parameters_in(block, skip=("explore_source",))
            yield from ((who, node) for node in nodes if survey.is_handwritten(node))


def _check_duplicates(view: View, survey: Survey) -> None:
    def report(name: str, *nodes: Node) -> None:
        # The hand-written one is the one that a person can mend.
        first, second = sorted(nodes, key=survey.is_handwritten)
        where = f"on line {first.line}" if first.path == second.path else f"in {first.path}"
        message = f"{view.name}.{name} is declared twice: by this {second.key}, and by a {first.key} {where}"
        survey.report("duplicate-field", second, "", f"{view.name}.{name}", message, "Rename or remove one.")

    # Within a refinement, Looker merges a field that is given twice.
    for layer in (layer for layer in view.block.layers if not layer.value.startswith("+")):
        seen: dict[tuple[str, str], Node] = {}
        for node in layer.children or ():
            if node.key in FIELD_KEYS and seen.setdefault((node.key, node.value), node) is not node:
                report(node.value, seen[node.key, node.value], node)
    owners: dict[str, Block] = {}
    for block in view.block.each(*FIELD_KEYS):
        # Which timeframes a group has by default is not known for sure.
        is_sure = block.key != "dimension_group" or block.parameters.keys() & {"timeframes", "intervals"}
        for name in field_names(block) if is_sure else ():
            if owners.setdefault(name, block) is not block:
                report(name, owners[name].layers[0], block.layers[0])


def _check_keys(view: View, survey: Survey) -> None:
    if len(keys := view.keys) > 1:
        nodes = sorted((key.parameters["primary_key"] for key in keys), key=survey.is_handwritten)
        names = listed(sorted(key.name for key in keys))
        message = f"view {view.name} has more than one primary key: {names}"
        survey.report("two-primary-keys", nodes[-1], names, view.name, message, "Give the others primary_key: no.")


def _check_circles(view: View, survey: Survey) -> None:
    graph = {
        block: [
            view.fields[found.name]
            for node in block.parameters.values()
            if node.key == "sql" and "${" in node.value
            for found in references_in(node)
            if found.view in ("", view.name) and found.name in view.fields and f"${{{found}}}" in node.value
        ]
        for block in view.block.each("dimension", "dimension_group", "measure")
    }
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        circle: list[Block] = error.args[1][1:]
        block = max(circle, key=lambda each: survey.is_handwritten(each.parameters["sql"]))
        through = [each.name for each in circle if each is not block]
        message = f"{block} refers to itself" + (f", through {listed(through)}" if through else "")
        survey.report("circular-reference", block.parameters["sql"], "", f"{view.name}.{block.name}", message)


def _check_refined_fields(view: View, survey: Survey) -> None:
    """Looker takes a refinement of a field that has gone for a new field, which then fails in a query."""
    table = survey.tables.read_by(view)
    if table is None:
        return
    columns = {column.column.lower() for column in view.record.columns} if view.record else None
    for block in view.block.each(*FIELD_KEYS):
        for node in filter(survey.is_handwritten, block.layers if view.record else ()):
            own = Block([node])
            for name in (*own.items("alias"), *(field_names(block) if _has_own_sql(own) else ())):
                survey.definitions.setdefault((table.view, name), set()).add(Place(node.path, node.line, str(block)))
            for name in () if _has_own_sql(own) else field_names(block):
                survey.use(view, name, node, node.line, str(block))
        node = block.layers[0]
        if _has_own_sql(block) or (view.is_open and f"{table.view}.{block.name}" not in view.gone):
            continue
        if columns is None or (block.key != "measure" and not block.get("sql") and block.name.lower() in columns):
            survey.read(view, block.name.lower(), node, node.line, str(block))  # no sql means ${TABLE}.name
        else:
            target = f"{view.name}.{block.name}"
            message = f"{block} refines {target}, which does not exist"
            survey.report("orphaned-refinement", node, str(block), target, message, "Remove it, or give it sql.")


def _has_own_sql(block: Block) -> bool:
    """Or needs none."""
    return (
        block.key in ("filter", "parameter")
        or block.get("type") in ("count", "list", "distance", "period_over_period")
        or any(is_sql(key) and "${EXTENDED}" not in node.value for key, node in block.parameters.items())
        or ("case", "") in block.blocks
    )


def _check_suggestions(field: Block, view: View, resolver: Resolver) -> None:
    node = field.parameters.get("suggest_dimension")
    if node is None or not resolver.survey.is_handwritten(node) or "@{" in node.value:
        return
    found = reference(node.value, Wants.LISTED, node, node.line)
    if not field.get("suggest_explore"):
        resolver.from_view(found, view, str(field))
    elif explore := resolver.find_explore(field.get("suggest_explore")):
        resolver.from_explore(found, explore, str(field))
    else:
        resolver.require(
            "explore", field.get("suggest_explore"), field.parameters["suggest_explore"], str(field), "uses"
        )
