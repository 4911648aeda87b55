"""Checks LookML dashboards, which are YAML."""

import re
from collections.abc import Iterator, Sequence

import yaml

from lookgen.analysis.node import Node
from lookgen.analysis.parser import MAX_DEPTH, with_constants
from lookgen.analysis.references import Wants, reference
from lookgen.analysis.resolver import Resolver
from lookgen.analysis.scope import Scope, Scopes
from lookgen.analysis.sources import syntax_error, too_large
from lookgen.analysis.survey import Survey
from lookgen.lookml.outline import LookmlSyntaxError

# What the query is made of. Its sorts and its chart may name fields that have gone, and do no harm.
_FIELD_KEYS = ("field", "fields", "dimensions", "measures", "pivots", "fill_fields", "based_on")
_EXPRESSION_KEYS = ("filter_expression", "expression")
_FIELD = re.compile(r"-?(\w+\.\w+)(?![\w.])")


def check_dashboards(path: str, scopes: Scopes, survey: Survey) -> None:
    text = scopes.sources.files[path]
    if finding := too_large(path, text):
        return survey.add(finding)
    try:
        documents = _read_yaml(text, path)
    except LookmlSyntaxError as error:
        return survey.add(syntax_error(path, error))
    for dashboard in (item for document in documents for item in document.items or ()):
        who = f"dashboard {dashboard.get('dashboard')}"
        for part in (*_items(dashboard, "elements"), *_items(dashboard, "filters")):
            for query in (part, *_items(part, "merged_queries")):
                _check_query(query, who, scopes, survey)
    return None


def _check_query(query: Node, who: str, scopes: Scopes, survey: Survey) -> None:
    name = next(query.each("explore"), None)
    scope = _model_of(query, scopes)
    if name is None or scope is None or not re.fullmatch(r"\w+", name.value):
        return
    resolver = Resolver(scopes, scope, survey)
    explore = scope.explore(name.value)
    if explore is None:
        resolver.require("explore", name.value, name, who, "uses")
        return
    for part in (query, *_items(query, "dynamic_fields")):
        for text, node in _named_fields(part):
            if field := _FIELD.match(text):
                resolver.from_explore(reference(field[1], Wants.LISTED, node, node.line), explore, who)


def _model_of(query: Node, scopes: Scopes) -> Scope | None:
    """None for another project's model. With no name, it is the model that includes the dashboard."""
    if model := with_constants(query.get("model"), scopes.sources.constants):
        return scopes.models.get(model)
    includers = (
        scope
        for scope in scopes.models.values()
        if any(query.path in scopes.sources.includes(path).handwritten for path in scope.paths)
    )
    return next(includers, None)


def _named_fields(query: Node) -> Iterator[tuple[str, Node]]:
    for node in query.children or ():
        if node.key in _FIELD_KEYS:
            yield from ((item.value, item) for item in node.listed)
        elif node.key in _EXPRESSION_KEYS:
            yield from ((name, node) for name in re.findall(r"\$\{([^}]*)\}", node.value))
        elif node.key == "dynamic_fields":  # older ones are JSON in a string
            yield from ((name, node) for name in re.findall(r'(?:\$\{|"based_on":\s*")([\w.]+)', node.value))
        elif node.key in ("filters", "listen"):
            yield from ((entry.key if node.key == "filters" else entry.value, entry) for entry in node.children or ())


def _items(node: Node, key: str) -> Sequence[Node]:
    return [item for child in node.each(key) for item in child.items or ()]


def _read_yaml(text: str, path: str) -> Sequence[Node]:
    """From events, which keep their lines. Aliases stay unexpanded, so they cannot multiply."""
    documents: list[Node] = []
    stack: list[tuple[list[Node], bool]] = [(documents, False)]
    key: Node | None = None
    try:
        for event in yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
            if isinstance(event, yaml.CollectionEndEvent):
                stack.pop()
                key = None
            elif isinstance(event, yaml.NodeEvent):
                node = Node(
                    "",
                    getattr(event, "value", ""),
                    path,
                    event.start_mark.line + 1 if event.start_mark else 0,
                )
                siblings, in_mapping = stack[-1]
                if in_mapping and key is None and isinstance(event, yaml.ScalarEvent):
                    key = node
                    continue
                if key:
                    node.key, node.line, key = key.value, key.line, None
                siblings.append(node)
                if isinstance(event, yaml.CollectionStartEvent):
                    if len(stack) > MAX_DEPTH:
                        raise LookmlSyntaxError(f"it is nested more than {MAX_DEPTH} deep", node.line)
                    members: list[Node] = []
                    is_mapping = isinstance(event, yaml.MappingStartEvent)
                    node.children, node.items = (members, None) if is_mapping else (None, members)
                    stack.append((members, is_mapping))
    except yaml.YAMLError as error:
        mark, problem = (
            getattr(error, "problem_mark", None),
            getattr(error, "problem", "it has a control character"),
        )
        raise LookmlSyntaxError(f"this is not YAML: {problem}", mark.line + 1 if mark else 1) from None
    return documents
