"""Spares a check of each field's words where, but for its name, prose and SQL, it reads like thousands of others."""

from collections.abc import Sequence
from functools import lru_cache

from msgspec.structs import replace

from lookgen.lookml.parser import parse
from lookgen.lookml.slips import clashes_in, slips_in
from lookgen.lookml.tree import Form, Node
from lookgen.lookml.vocabulary import FIELD_KEYS

# Any value of the right form will do for these, so a blank one stands for all.
_BLANKS = {"sql": "sql: ;;", "label": 'label: ""', "description": 'description: ""'}
_FORMS = {"sql": Form.RAW, "label": Form.STRING, "description": Form.STRING}


def without_sound_fields(nodes: Sequence[Node]) -> list[Node]:
    """Of a file that uses no constant, so that its nodes say what its text does."""
    return [
        replace(node, children=[child for child in node.children if not _is_sound_field(child)])
        if node.key == "view" and node.children
        else node
        for node in nodes
    ]


def _is_sound_field(node: Node) -> bool:
    if node.key not in FIELD_KEYS or node.children is None or not node.value.isidentifier():
        return False
    text = node.source.text
    statements = [
        _BLANKS[each.key] if each.form is _FORMS.get(each.key) else text[each.start : each.end]
        for each in node.children
    ]
    return _are_sound(node.key, *statements)


@lru_cache(maxsize=4096)
def _are_sound(kind: str, *statements: str) -> bool:
    nodes = parse("\n".join(statements))
    return not (slips_in(nodes, kind) or any(clashes_in(nodes, kind)))
