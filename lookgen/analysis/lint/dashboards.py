"""Checks the queries of a LookML dashboard."""

import re
from collections.abc import Iterator

from lookgen.analysis.lint.faults import Fault, Subject
from lookgen.analysis.lint.lookup import Lookup
from lookgen.analysis.resolve.objects import Explore
from lookgen.findings import Severity
from lookgen.lookml.blocks import Block
from lookgen.lookml.dashboard import FIELD, fields_in, items_of
from lookgen.lookml.references import Reference, Wants, reference
from lookgen.lookml.tree import Node


def check_dashboard(dashboard: Block, lookup: Lookup) -> None:
    for layer in dashboard.layers:
        for code, node, problem in _loose_ends(layer):
            subject = Subject("dashboard", dashboard.name)
            lookup.report.add(Fault(code, subject, problem), node, f"{subject} {problem}", severity=Severity.WARNING)
        for part in (*items_of(layer, "elements"), *items_of(layer, "filters")):
            for query in (part, *items_of(part, "merged_queries")):
                _check_query(query, Subject("dashboard", dashboard.name), lookup)


def _loose_ends(dashboard: Node) -> Iterator[tuple[str, Node, str]]:
    """Where its parts do not fit one another, each with its code. Looker shows the rest of such a dashboard."""
    if any(dashboard.each("extends")):  # its parent may have what it lacks
        return
    elements, filters = items_of(dashboard, "elements"), items_of(dashboard, "filters")
    named: dict[str, Node] = {}
    for element in elements:
        if (name := element.get("name")) and named.setdefault(name, element) is not element:
            yield "duplicate-definition", element, f"has two elements called {name}"
    for item in (item for row in items_of(dashboard, "rows") for item in items_of(row, "elements")):
        if item.value not in named:
            yield "unfit-value", item, f"has no element {item.value} to put in a row"
    offered = {each.get("name") for each in filters}
    for entry in (entry for each in elements for listen in each.each("listen") for entry in listen.children or ()):
        if entry.key not in offered:
            yield "unfit-value", entry, f"has no filter {entry.key} to listen to"
    for each in filters:
        if each.get("type") == "field_filter" and not (each.get("explore") and each.get("field")):
            yield "missing-parameter", each, f"needs explore and field for its filter {each.get('name')}"


def _check_query(query: Node, subject: Subject, lookup: Lookup) -> None:
    """With no model named, it is the one that includes the dashboard. A model that is not here is not checked."""
    name = next(query.each("explore"), None)
    model = lookup.project.models.get(query.get("model") or lookup.model.name)
    if name is None or model is None or not re.fullmatch(r"\w+", name.value):
        return
    lookup = Lookup(lookup.project, model, lookup.report, lookup.dropped)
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
