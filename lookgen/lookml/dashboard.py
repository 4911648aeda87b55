"""Reads LookML dashboards, which are YAML, into the same tree as the rest."""

import re
from collections.abc import Mapping

from lookgen.lookml.parser import MAX_DEPTH, LookmlSyntaxError
from lookgen.lookml.tree import Form, Node, Source


def dashboards_among(files: Mapping[str, str]) -> set[str]:
    named = (path for path in files if path.endswith((".lookml", ".dashboard.lkml")))
    return {path for path in named if not re.match(r"(?>(?:\s|#.*)*)\w+:", files[path])}


def parse_dashboards(text: str, path: str) -> list[Node]:
    """A block for each dashboard. Raises LookmlSyntaxError."""
    dashboards = [item for document in _documents(Source(path, text)) for item in document.items or () if item.children]
    for dashboard in dashboards:
        dashboard.key, dashboard.value = "dashboard", dashboard.get("dashboard")
    return dashboards


def items_of(node: Node, key: str) -> list[Node]:
    return [item for child in node.each(key) for item in child.items or ()]


def _documents(source: Source) -> list[Node]:
    """From events, which keep their lines. Aliases stay unexpanded, so they cannot multiply."""
    import yaml

    documents: list[Node] = []
    stack: list[tuple[list[Node], bool]] = [(documents, False)]
    key: Node | None = None
    try:
        for event in yaml.parse(source.text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
            if isinstance(event, yaml.CollectionEndEvent):
                stack.pop()
                key = None
            elif isinstance(event, yaml.NodeEvent):
                start = source.line_starts[
                    min(event.start_mark.line, len(source.line_starts) - 1) if event.start_mark else 0
                ]
                value = f"*{event.anchor}" if isinstance(event, yaml.AliasEvent) else getattr(event, "value", "")
                node = Node("", value, Form.STRING, source, start, start, start)
                siblings, in_mapping = stack[-1]
                if in_mapping and key is None and isinstance(event, yaml.ScalarEvent):
                    key = node
                    continue
                if key:
                    node.key, node.start, key = key.value, key.start, None
                siblings.append(node)
                if isinstance(event, yaml.CollectionStartEvent):
                    if len(stack) > MAX_DEPTH:
                        raise LookmlSyntaxError(f"it is nested more than {MAX_DEPTH} deep", node.line)
                    members: list[Node] = []
                    is_mapping = isinstance(event, yaml.MappingStartEvent)
                    node.form = Form.BLOCK if is_mapping else Form.LIST
                    node.children, node.items = (members, None) if is_mapping else (None, members)
                    stack.append((members, is_mapping))
    except yaml.YAMLError as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", "it has a control character")
        raise LookmlSyntaxError(f"this is not YAML: {problem}", mark.line + 1 if mark else 1) from None
    return documents
