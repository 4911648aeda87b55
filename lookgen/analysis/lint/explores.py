"""Checks explores, and what queries them: native derived tables and data tests."""

from collections.abc import Iterator, Sequence

from lookgen.analysis.lint.faults import Fault, Subject
from lookgen.analysis.lint.lookup import Lookup
from lookgen.analysis.lint.roles import check_role
from lookgen.analysis.lint.rule import Violation
from lookgen.analysis.lint.values import check_filter
from lookgen.analysis.resolve.objects import Explore, View
from lookgen.findings import Severity
from lookgen.lookml.blocks import Block, field_names
from lookgen.lookml.filter_expressions import filter_kind
from lookgen.lookml.references import Wants, reference, references_in
from lookgen.lookml.tree import Node


def abstract_views(explore: Explore, lookup: Lookup) -> Iterator[Violation]:
    for block in (explore.block, *explore.joins.values()):
        subject, view, node = _source_of(block, explore)
        if lookup.model.is_abstract("view", view):
            message = f"{subject} uses view {view}, which exists only to be extended"
            yield Violation(node, message, "Use a view that extends it.", subject=subject, target=view)


def duplicate_joins(explore: Explore, lookup: Lookup) -> Iterator[Violation]:
    subject = Subject("explore", explore.name)
    if join := explore.joins.get(explore.base):
        message = f"{join} has the name of its explore's own view"
        fix = f"Give the join another name, with `from: {explore.view_names[join.name]}`."
        yield Violation(join.layers[0], message, fix, subject=subject.within(join), target=join.name)
    for layer in (layer for layer in explore.block.layers if not layer.is_refinement):
        seen: dict[str, Node] = {}
        for node in layer.each("join"):
            if seen.setdefault(node.value, node) is not node:
                yield Violation(node, f"{subject} joins {node.value} twice", target=node.value)


def foreign_keys_to_no_key(explore: Explore, lookup: Lookup) -> Iterator[Violation]:
    for join in explore.joins.values():
        joined, key = explore.views[join.name], join.parameters.get("foreign_key")
        if key and joined and not (joined.keys or joined.is_open or "sql_on" in join.parameters):
            subject, view, _ = _source_of(join, explore)
            message = f"{join} has a foreign_key, but view {view} has no primary key"
            yield Violation(key, message, "Give it one, or use sql_on.", subject=subject, target=view)


def unbindable_filters(explore: Explore, lookup: Lookup) -> Iterator[Violation]:
    for join in explore.joins.values():
        view = explore.views[join.name]
        for source in view.derived_table.each("explore_source") if view and view.derived_table else ():
            is_its_source = explore.is_open or any(layer.name == source.name for layer in explore.block.layers)
            if source.get("bind_all_filters") == "yes" and not is_its_source:
                message = f"{join} has bind_all_filters, so only explore {source.name} may join it"
                subject, fix = Subject("explore", explore.name).within(join), "Use bind_filters for each field."
                yield Violation(join.layers[0], message, fix, subject=subject, target=source.name)


def no_fields_offered(explore: Explore, lookup: Lookup) -> Iterator[Violation]:
    listed = explore.block.items("fields")
    if listed and all(item.startswith("-") for item in listed) and explore.excluded_fields <= explore.all_fields:
        message = f"the fields of explore {explore.name} only leave out, so it offers none"
        fix = "Start the list with ALL_FIELDS*."
        yield Violation(explore.block.parameters["fields"], message, fix, Severity.WARNING, target="fields")


def views_not_joined(explore: Explore, lookup: Lookup) -> Iterator[Violation]:
    """A field whose SQL reads another view works only where that is joined too."""
    for alias, view in () if explore.is_open else explore.views.items():
        for field, found in view.reads_elsewhere if view else ():
            if found.view in explore.views or not lookup.may_be_a_view(found.view):
                continue
            if explore.limits_fields and explore.fields.isdisjoint(f"{alias}.{name}" for name in field_names(field)):
                continue
            subject = Subject("explore", explore.name, *(("join", alias) if alias in explore.joins else ()))
            message = f"{field} uses {found}, but explore {explore.name} has {alias} and does not join {found.view}"
            fix = f"Join {found.view} there, or leave the field out with `fields`."
            target = f"{alias}.{field.name}>{found.view} in {explore.name}"
            yield Violation(found.node, message, fix, line=found.line, subject=subject, target=target)


def follow_references(explore: Explore, lookup: Lookup) -> None:
    block = explore.block
    subject, view, node = _source_of(block, explore)
    if node is not block.layers[0] or not explore.is_open:
        lookup.require("view", view, node, subject)
    _check_block(block, explore, lookup, subject, skip=("join", "aggregate_table", "query"))
    _require_joins(block, "always_join", explore, lookup, subject)
    for join in explore.joins.values():
        _follow_references_of_join(join, explore, lookup)
    for query in block.each("aggregate_table", "query"):
        _check_block(query, explore, lookup, subject.within(query))
        for table in () if explore.is_open else query.each("materialization"):
            check_increment_key(table, list(explore.views.values()), lookup, subject.within(query))


def _follow_references_of_join(join: Block, explore: Explore, lookup: Lookup) -> None:
    subject, view, node = _source_of(join, explore)
    if "from" in join.parameters or not explore.is_open or view in lookup.dropped:
        lookup.require("view", view, node, subject)
    _check_block(join, explore, lookup, subject, home=join.name)
    _require_joins(join, "required_joins", explore, lookup, subject)


def _source_of(block: Block, explore: Explore) -> tuple[Subject, str, Node]:
    """Gives the subject of an explore or of one of its joins, the name of its view, and the line that names that."""
    subject, named = Subject("explore", explore.name), block.parameters.get("from")
    if block is explore.block:
        return subject, explore.view_names[explore.base], named or block.parameters.get("view_name") or block.layers[0]
    return subject.within(block), explore.view_names[block.name], named or block.layers[0]


def _require_joins(block: Block, key: str, explore: Explore, lookup: Lookup, subject: Subject) -> None:
    for item in block.parameters[key].listed if key in block.parameters and not explore.is_open else ():
        if item.value not in explore.views:
            message = f"{block} requires {item.value}, which explore {explore.name} does not join"
            fix = lookup.report.nearest(item.value, explore.views)
            lookup.report.add(Fault("unknown-view", subject, item.value), item, message, fix)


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


def follow_references_of_test(test: Block, lookup: Lookup) -> None:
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
