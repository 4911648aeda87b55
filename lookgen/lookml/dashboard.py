"""Reads LookML dashboards, which are YAML, into the same tree as the rest."""

import re
from collections.abc import Iterator, Mapping

from lookgen.lookml.language import TILE_EXPRESSIONS, TILE_FIELDS
from lookgen.lookml.tree import Node
from lookgen.lookml.yaml_tree import parse_yaml

FIELD = re.compile(r"-?(\w+\.\w+)(?![\w.])")


def dashboards_among(files: Mapping[str, str]) -> set[str]:
    named = (path for path in files if path.endswith((".lookml", ".dashboard.lkml")))
    return {path for path in named if not re.match(r"(?>(?:\s|#.*)*)\w+:", files[path])}


def parse_dashboards(text: str, path: str) -> list[Node]:
    """Gives a block for each dashboard in a file, or raises LookmlSyntaxError."""
    dashboards = [item for document in parse_yaml(text, path) for item in document.items or () if item.children]
    for dashboard in dashboards:
        dashboard.key, dashboard.value = "dashboard", dashboard.get("dashboard")
    return dashboards


def items_of(node: Node, key: str) -> list[Node]:
    return [item for child in node.each(key) for item in child.items or ()]


def fields_in(query: Node) -> Iterator[tuple[str, Node]]:
    """Yields each field that the query of an element or a filter is made of, as alias.field, with where it stands."""
    for part in (query, *items_of(query, "dynamic_fields")):
        yield from ((field[1], node) for text, node in _named_fields(part) if (field := FIELD.match(text)))


def _named_fields(query: Node) -> Iterator[tuple[str, Node]]:
    for node in query.children or ():
        if node.key in TILE_FIELDS:
            yield from ((item.value, item) for item in node.listed)
        elif node.key in TILE_EXPRESSIONS:
            yield from ((name, node) for name in re.findall(r"\$\{([^}]*)\}", node.value))
        elif node.key == "dynamic_fields":  # older ones are JSON in a string
            yield from ((name, node) for name in re.findall(r'(?:\$\{|"based_on":\s*")([\w.]+)', node.value))
        elif node.key in ("filters", "listen"):
            yield from ((entry.key if node.key == "filters" else entry.value, entry) for entry in node.children or ())
