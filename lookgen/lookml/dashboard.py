"""Reads LookML dashboards, which are YAML, into the same tree as the rest."""

import re
from collections.abc import Mapping

from lookgen.lookml.tree import Node
from lookgen.lookml.yaml_tree import parse_yaml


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
