"""Checks the parts and the queries of a LookML dashboard."""

import re
from collections.abc import Iterator

from lookgen.analysis.lint.faults import Subject
from lookgen.analysis.lint.lookup import Lookup
from lookgen.analysis.lint.rule import Violation
from lookgen.analysis.resolve.objects import Explore
from lookgen.findings import Severity
from lookgen.lookml.blocks import Block
from lookgen.lookml.dashboard import FIELD, fields_in, items_of
from lookgen.lookml.references import Reference, Wants, reference
from lookgen.lookml.tree import Node


def duplicate_elements(dashboard: Block, lookup: Lookup) -> Iterator[Violation]:
    for layer in _whole_layers(dashboard):
        named: dict[str, Node] = {}
        for element in items_of(layer, "elements"):
            if (name := element.get("name")) and named.setdefault(name, element) is not element:
                yield _warning(dashboard, element, f"has two elements called {name}")


def missing_parts(dashboard: Block, lookup: Lookup) -> Iterator[Violation]:
    for layer in _whole_layers(dashboard):
        elements = items_of(layer, "elements")
        named = {each.get("name") for each in elements} - {""}
        for item in (item for row in items_of(layer, "rows") for item in items_of(row, "elements")):
            if item.value not in named:
                yield _warning(dashboard, item, f"has no element {item.value} to put in a row")
        offered = {each.get("name") for each in items_of(layer, "filters")}
        for entry in (entry for each in elements for listen in each.each("listen") for entry in listen.children or ()):
            if entry.key not in offered:
                yield _warning(dashboard, entry, f"has no filter {entry.key} to listen to")


def filters_without_a_field(dashboard: Block, lookup: Lookup) -> Iterator[Violation]:
    for each in (each for layer in _whole_layers(dashboard) for each in items_of(layer, "filters")):
        if each.get("type") == "field_filter" and not (each.get("explore") and each.get("field")):
            yield _warning(dashboard, each, f"needs explore and field for its filter {each.get('name')}")


def follow_references(dashboard: Block, lookup: Lookup) -> None:
    for layer in dashboard.layers:
        for part in (*items_of(layer, "elements"), *items_of(layer, "filters")):
            for query in (part, *items_of(part, "merged_queries")):
                _check_query(query, Subject("dashboard", dashboard.name), lookup)


def _whole_layers(dashboard: Block) -> Iterator[Node]:
    """Leaves out each layer that extends another dashboard, since the parent may have what it lacks."""
    return (layer for layer in dashboard.layers if not any(layer.each("extends")))


def _warning(dashboard: Block, node: Node, problem: str) -> Violation:
    """Looker shows the rest of a dashboard whose parts do not fit one another, so that is only a warning."""
    return Violation(node, f"dashboard {dashboard.name} {problem}", severity=Severity.WARNING, target=problem)


def _check_query(query: Node, subject: Subject, lookup: Lookup) -> None:
    """Checks a query in the model that it names, or else in the dashboard's. A model that is not here is skipped."""
    name = next(query.each("explore"), None)
    model = lookup.project.models.get(query.get("model") or lookup.model.name)
    if name is None or model is None or not re.fullmatch(r"\w+", name.value):
        return
    lookup = lookup.within(model)
    explore = model.explore(name.value)
    if explore is None:
        lookup.require("explore", name.value, name, subject)
        return
    for written, node in fields_in(query):
        lookup.from_explore(reference(written, Wants.LISTED, node), explore, subject)
    for item in (item for node in query.each("sorts") for item in node.listed):
        if field := FIELD.match(item.value):
            _check_sort(reference(field[1], Wants.LISTED, item), explore, subject, lookup)


def _check_sort(found: Reference, explore: Explore, subject: Subject, lookup: Lookup) -> None:
    """Working dashboards have sorts on fields that went long ago, so only one that is just being lost is a fault."""
    view = explore.views.get(found.view)
    if view and (found.name in view.fields or lookup.generated_name(view, found.name) in lookup.dropped):
        lookup.from_explore(found, explore, subject)
