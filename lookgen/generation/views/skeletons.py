"""Takes LookML apart into what is the same wherever it stands, and the fields that it names.

Only what is listed here as understood gets a skeleton. All else raises a doubt.
"""

from collections.abc import Hashable, Iterable, Sequence

from lookgen.generation.views.stencils import OWN_NAME, OWN_PROSE, OWN_SQL
from lookgen.lookml.grammar import Shape, Takes
from lookgen.lookml.language import BLOCKS
from lookgen.lookml.references import LIQUID_TAG, Reference, references_in
from lookgen.lookml.tree import Form, Node
from lookgen.lookml.vocabulary import FIELD_KEYS

_BLOCKS = frozenset({*FIELD_KEYS, "set", "link", "allowed_value"})
_FIELD_LISTS = frozenset({"drill_fields", "fields", "filters"})
_MODELS_OWN = frozenset({"value_format_name", "map_layer_name", "required_access_grants"})
_LITERAL = (Shape.YES_NO, Shape.NUMBER, Shape.NUMBERS)
_TEXT = (Shape.STRING, Shape.STRINGS, Shape.STRING_OR_STRINGS)


class DoubtError(Exception):
    pass


class Skeleton:
    """Of statements in a view. Two with the same `shape` are equally valid if their references find like fields."""

    def __init__(self, nodes: Iterable[Node]) -> None:
        self.references: list[Sequence[Reference]] = []  # by parameter
        self.keys: set[str] = set()
        self.shape = hash(self._of_each(nodes, "view"))

    def _of_each(self, nodes: Iterable[Node], kind: str) -> Hashable:
        return tuple(
            [(node.key, node.form.name, self._of(node, BLOCKS[kind].parameters.get(node.key))) for node in nodes]
        )

    def _of(self, node: Node, takes: Takes | None) -> Hashable:
        self.keys.add(node.key)
        if node.children is not None and node.key in _BLOCKS:
            return node.value, self._of_each(node.children, node.key)
        if takes is None or node.children is not None:
            raise DoubtError
        if node.key in _FIELD_LISTS:
            return self._of_field_list(node)
        if takes.choices or takes.shape in _LITERAL or node.key in _MODELS_OWN:
            return tuple([(item.key, item.form.name, item.value) for item in node.listed])
        if takes.shape is Shape.SQL or (node.form is Form.STRING and takes.shape is Shape.STRING):
            return self._of_text(node)
        if takes.shape in _TEXT and all(_is_prose(item) for item in node.listed):
            return None
        raise DoubtError

    def _of_field_list(self, node: Node) -> Hashable:
        found = list(references_in(node))
        if len(found) != len(node.listed) or any("{" in item.value for item in node.listed):
            raise DoubtError
        self.references.append(found)
        return frozenset((bool(item.key), item.form.name) for item in node.listed)

    def _of_text(self, node: Node) -> Hashable:
        text = node.value
        if "{" not in text:
            return bool(text)
        if "TABLE}" in text:  # it may read what is withheld
            raise DoubtError
        if "@{" in text and OWN_NAME in text:
            raise DoubtError
        if any(each in tag for tag in LIQUID_TAG.findall(text) for each in (OWN_SQL, *OWN_PROSE)):
            raise DoubtError  # a quote in that would break the tag
        for found in references_in(node):
            self.references.append([found])
            text = text if "@{" in text else text.replace(found.name, "")
        return text


def _is_prose(item: Node) -> bool:
    return item.form is Form.STRING and not item.key and "{" not in item.value
