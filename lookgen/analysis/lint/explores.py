"""Checks explores, and what queries them: native derived tables and data tests."""

from collections.abc import Sequence

from lookgen.analysis.lint.circles import check_circles_in_explore
from lookgen.analysis.lint.faults import Fault, Subject
from lookgen.analysis.lint.lookup import Lookup
from lookgen.analysis.lint.roles import check_role
from lookgen.analysis.lint.values import check_filter
from lookgen.analysis.resolve.objects import Explore, View
from lookgen.findings import Severity
from lookgen.lookml.blocks import Block, field_names
from lookgen.lookml.filter_expressions import filter_kind
from lookgen.lookml.references import Wants, reference, references_in
from lookgen.lookml.tree import Node


def check_explore(explore: Explore, lookup: Lookup) -> None:
    block, subject = explore.block, Subject("explore", explore.name)
    source = block.parameters.get("from") or block.parameters.get("view_name")
    if source or not explore.is_open:
        lookup.require("view", explore.view_names[explore.base], source or block.layers[0], subject)
    _refuse_abstract(explore.view_names[explore.base], source or block.layers[0], lookup, subject)
    check_circles_in_explore(explore, lookup)
    _check_block(block, explore, lookup, subject, skip=("join", "aggregate_table", "query"))
    _require_joins(block, "always_join", explore, lookup, subject)
    for join in explore.joins.values():
        _check_join(join, explore, lookup)
    for layer in (layer for layer in block.layers if not layer.is_refinement):
        seen: dict[str, Node] = {}
        for node in layer.each("join"):
            if seen.setdefault(node.value, node) is not node:
                lookup.report.add(
                    Fault("duplicate-join", subject, node.value), node, f"{subject} joins {node.value} twice"
                )
    for query in block.each("aggregate_table", "query"):
        _check_block(query, explore, lookup, subject.within(query))
        for table in () if explore.is_open else query.each("materialization"):
            check_increment_key(table, list(explore.views.values()), lookup, subject.within(query))
    listed = block.items("fields")
    if listed and all(item.startswith("-") for item in listed) and explore.excluded_fields <= explore.all_fields:
        message, fix = f"the fields of {subject} only leave out, so it offers none", "Start the list with ALL_FIELDS*."
        fault = Fault("unfit-value", subject, "fields")
        lookup.report.add(fault, block.parameters["fields"], message, fix, severity=Severity.WARNING)
    if not explore.is_open:
        _check_needed_joins(explore, lookup)


def _check_join(join: Block, explore: Explore, lookup: Lookup) -> None:
    subject, view = Subject("explore", explore.name).within(join), explore.view_names[join.name]
    if "from" in join.parameters or not explore.is_open or view in lookup.dropped:
        lookup.require("view", view, join.parameters.get("from") or join.layers[0], subject)
    _refuse_abstract(view, join.parameters.get("from") or join.layers[0], lookup, subject)
    if join.name == explore.base:
        message = f"{join} has the name of its explore's own view"
        fix = f"Give the join another name, with `from: {view}`."
        lookup.report.add(Fault("duplicate-join", subject, join.name), join.layers[0], message, fix)
    joined, key = explore.views[join.name], join.parameters.get("foreign_key")
    if key and joined and not (joined.keys or joined.is_open or "sql_on" in join.parameters):
        message = f"{join} has a foreign_key, but view {view} has no primary key"
        lookup.report.add(Fault("missing-parameter", subject, view), key, message, "Give it one, or use sql_on.")
    _check_block(join, explore, lookup, subject, home=join.name)
    _require_joins(join, "required_joins", explore, lookup, subject)
    _check_bound_filters(join, explore, lookup, subject)


def _refuse_abstract(view: str, node: Node, lookup: Lookup, subject: Subject) -> None:
    if lookup.model.is_abstract("view", view):
        message = f"{subject} uses view {view}, which exists only to be extended"
        lookup.report.add(Fault("unknown-view", subject, view), node, message, "Use a view that extends it.")


def _require_joins(block: Block, key: str, explore: Explore, lookup: Lookup, subject: Subject) -> None:
    for item in block.parameters[key].listed if key in block.parameters and not explore.is_open else ():
        if item.value not in explore.views:
            message = f"{block} requires {item.value}, which explore {explore.name} does not join"
            fix = lookup.report.nearest(item.value, explore.views)
            lookup.report.add(Fault("unknown-view", subject, item.value), item, message, fix)


def _check_bound_filters(join: Block, explore: Explore, lookup: Lookup, subject: Subject) -> None:
    view = explore.views[join.name]
    for source in view.derived_table.each("explore_source") if view and view.derived_table else ():
        is_its_source = explore.is_open or any(layer.name == source.name for layer in explore.block.layers)
        if source.get("bind_all_filters") == "yes" and not is_its_source:
            message = f"{join} has bind_all_filters, so only explore {source.name} may join it"
            fault = Fault("filters-not-bindable", subject, source.name)
            lookup.report.add(fault, join.layers[0], message, "Use bind_filters for each field.")


def _check_needed_joins(explore: Explore, lookup: Lookup) -> None:
    """A field whose SQL reads another view works only where that is joined too."""
    for alias, view in explore.views.items():
        for field, found in view.reads_elsewhere if view else ():
            if found.view in explore.views or not lookup.may_be_a_view(found.view):
                continue
            if explore.limits_fields and explore.fields.isdisjoint(f"{alias}.{name}" for name in field_names(field)):
                continue
            subject = Subject("explore", explore.name, *(("join", alias) if alias in explore.joins else ()))
            message = f"{field} uses {found}, but explore {explore.name} has {alias} and does not join {found.view}"
            fix = f"Join {found.view} there, or leave the field out with `fields`."
            fault = Fault("view-not-joined", subject, f"{alias}.{field.name}>{found.view} in {explore.name}")
            lookup.report.add(fault, found.node, message, fix, found.line)


def check_explore_source(source: Block, lookup: Lookup, subject: Subject) -> Explore | None:
    explore = lookup.find_explore(source.name)
    if explore is None:
        lookup.require("explore", source.name, source.node, subject, severity=lookup.severity_for(subject))
        return None
    columns = {column.name for column in source.each("column", "derived_column")}
    derived = {column.name for column in source.each("derived_column")}
    for column in source.each("column"):
        if "field" not in column.parameters:
            lookup.from_explore(reference(column.name, Wants.LISTED, column.node), explore, subject)
    for node in source.walk(skip=("derived_column", "join")):
        for found in references_in(node):
            if node.key != "sorts" or found.name not in (derived if found.view else columns):
                check_filter(found, lookup.from_explore(found, explore, subject), subject, lookup.report)
    return explore


def check_increment_key(table: Block, views: Sequence[View | None], lookup: Lookup, subject: Subject) -> None:
    """Checks that a table's `increment_key` names a time that grows, in one of the `views`."""
    key = table.parameters.get("increment_key")
    if key is None or "@{" in key.value:
        return
    found = reference(key.value, Wants.FIELD, key)
    field = lookup.in_any(views, found, subject, lookup.severity_for(subject))
    if field and field.key == "dimension_group" and filter_kind(field, found.name) != "date":
        message = f"{subject} has the increment_key {found}, which is no truncated time such as a date or a month"
        lookup.report.add(Fault("wrong-sort-of-field", subject, str(found)), key, message, severity=Severity.WARNING)


def check_test(test: Block, lookup: Lookup) -> None:
    subject = Subject("test", test.name)
    for source in test.each("explore_source"):
        if explore := check_explore_source(source, lookup, subject):
            if lookup.model.is_abstract("explore", source.name):
                message = f"{subject} queries explore {source.name}, which exists only to be extended"
                lookup.report.add(Fault("unknown-explore", subject, source.name), source.node, message)
            columns = {column.name for column in source.each("column")}
            selected = columns | {column.get("field").rpartition(".")[2] for column in source.each("column")}
            for found in (each for node in test.walk(skip=("explore_source",)) for each in references_in(node)):
                is_known = (found.view or found.name not in columns) and lookup.from_explore(found, explore, subject)
                if is_known and found.name not in selected:
                    message = f"{subject} asserts on {found}, which its explore_source does not select"
                    fault = Fault("unknown-field", subject, str(found))
                    lookup.report.add(fault, found.node, message, "Add it as a column.", found.line)


def _check_block(
    block: Block, explore: Explore, lookup: Lookup, subject: Subject, home: str = "", skip: tuple[str, ...] = ()
) -> None:
    for node in block.walk(skip=skip):
        lookup.require_definitions(node, subject)
        for found in () if node.key == "description" else references_in(node):  # Liquid does not run in an explore's
            used = lookup.from_explore(found, explore, subject, "" if node.key == "foreign_key" else home)
            check_role(found, used, block, subject, lookup.report)
