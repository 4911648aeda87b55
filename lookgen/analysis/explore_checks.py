"""Checks explores, and what queries them: native derived tables and data tests."""

from lookgen.analysis.merged import Block, Explore
from lookgen.analysis.references import Wants, columns_in, parameters_in, reference, references_in
from lookgen.analysis.resolver import Resolver
from lookgen.analysis.scope import view_of_join


def check_explore(explore: Explore, resolver: Resolver) -> None:
    block, who = explore.block, f"explore {explore.name}"
    source = block.parameters.get("from") or block.parameters.get("view_name")
    if source or not explore.is_open:
        resolver.require("view", block.get("from") or explore.base, source or block.layers[0], who, "uses")
    _check_block(block, explore, resolver, who, skip=("join", "aggregate_table", "query"))
    for join in block.each("join"):
        if "from" in join.parameters or not explore.is_open or view_of_join(join) in resolver.scope.gone:
            node = join.parameters.get("from") or join.layers[0]
            resolver.require("view", view_of_join(join), node, str(join), "uses")
        _check_block(join, explore, resolver, str(join), home=join.name)
        for item in join.parameters["required_joins"].listed if "required_joins" in join.parameters else ():
            if item.value not in explore.views and not explore.is_open:
                message = f"{join} requires {item.value}, which {who} does not join"
                resolver.survey.report("unknown-view", item, str(join), item.value, message)
    for layer in (layer for layer in block.layers if not layer.value.startswith("+")):
        seen: dict[str, object] = {}
        for node in layer.each("join"):
            if seen.setdefault(node.value, node) is not node:
                resolver.survey.report("duplicate-join", node, who, node.value, f"{who} joins {node.value} twice")
    for query in block.each("aggregate_table", "query"):
        _check_block(query, explore, resolver, str(query))


def check_explore_source(source: Block, resolver: Resolver, who: str) -> Explore | None:
    explore = resolver.find_explore(source.name)
    if explore is None:
        resolver.require("explore", source.name, source.node, who, "uses")
        return None
    columns = {column.name for column in source.each("column", "derived_column")}
    for column in source.each("column"):
        if "field" not in column.parameters:
            found = reference(column.name, Wants.LISTED, column.node, column.node.line)
            resolver.from_explore(found, explore, who)
    for node in parameters_in(source, skip=("derived_column",)):
        for found in references_in(node):
            if found.view or node.key != "sorts" or found.name not in columns:
                resolver.from_explore(found, explore, who)
    return explore


def check_test(test: Block, resolver: Resolver) -> None:
    for source in test.each("explore_source"):
        if explore := check_explore_source(source, resolver, str(test)):
            columns = {column.name for column in source.each("column")}
            for node in parameters_in(test, skip=("explore_source",)):
                for found in references_in(node):
                    if found.view or found.name not in columns:
                        resolver.from_explore(found, explore, str(test))


def _check_block(
    block: Block, explore: Explore, resolver: Resolver, who: str, home: str = "", skip: tuple[str, ...] = ()
) -> None:
    for node in parameters_in(block, skip=skip):
        if node.key == "description":  # Liquid does not run in an explore's
            continue
        for found in references_in(node):
            resolver.from_explore(found, explore, who, "" if node.key == "foreign_key" else home)
        for alias, column, line in columns_in(node):
            resolver.survey.read(explore.views.get(alias or home or explore.base), column, node, line, who)
