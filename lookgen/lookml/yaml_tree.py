"""Reads YAML into the same tree as LookML, so that each value knows where it was written."""

from lookgen.lookml.parser import MAX_DEPTH, LookmlSyntaxError
from lookgen.lookml.tree import Form, Node, Source


def parse_yaml(text: str, path: str = "") -> list[Node]:
    """Gives a node for each document. Aliases stay unexpanded, so they cannot multiply. Raises LookmlSyntaxError."""
    import yaml

    source = Source(path, text)
    documents: list[Node] = []
    opened: list[tuple[Node, list[Node]]] = []
    key: Node | None = None
    try:
        for event in yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
            start, end = (mark.index if mark else 0 for mark in (event.start_mark, event.end_mark))
            if isinstance(event, yaml.CollectionEndEvent):
                (node, members), key = opened.pop(), None
                # With no bracket to close it, YAML takes it to reach over the comments that follow.
                node.end = end if end > start else members[-1].end if members else node.end
            elif isinstance(event, yaml.NodeEvent):
                value = f"*{event.anchor}" if isinstance(event, yaml.AliasEvent) else getattr(event, "value", "")
                node = Node("", value, Form.STRING, source, start, start + len(text[start:end].rstrip()), start)
                if opened and opened[-1][0].form is Form.BLOCK and key is None and isinstance(event, yaml.ScalarEvent):
                    key = node
                    continue
                if key:
                    node.key, node.start, key = key.value, key.start, None
                (opened[-1][1] if opened else documents).append(node)
                if isinstance(event, yaml.CollectionStartEvent):
                    if len(opened) >= MAX_DEPTH:
                        raise LookmlSyntaxError(f"it is nested more than {MAX_DEPTH} deep", node.line)
                    opened.append((node, members := []))
                    is_mapping = isinstance(event, yaml.MappingStartEvent)
                    node.form = Form.BLOCK if is_mapping else Form.LIST
                    node.children, node.items = (members, None) if is_mapping else (None, members)
    except yaml.YAMLError as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", "it has a control character")
        raise LookmlSyntaxError(f"this is not YAML: {problem}", mark.line + 1 if mark else 1) from None
    return documents
