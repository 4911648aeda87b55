"""Keeps what a template wrote for a column, with stand-ins for that column's own words.

Thousands of columns have a few dozen stencils between them, and each stencil is parsed and edited once.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import chain

from lookgen.generation.context import FieldContext
from lookgen.generation.views.rule_parameters import for_field
from lookgen.lookml.blocks import Block, field_names
from lookgen.lookml.editing import Statements, edited, set_parameters
from lookgen.lookml.language import CAPTIONS, FIELD_LISTS
from lookgen.lookml.parser import LookmlSyntaxError, parse
from lookgen.lookml.tree import Form, Node
from lookgen.lookml.vocabulary import FIELD_KEYS
from lookgen.settings.options import ColumnOptions

Names = tuple[tuple[str, ...], tuple[str, ...]]  # of dimensions, and of measures

_PROSE_KEYS = frozenset({*CAPTIONS, "url", "suggestions"})
# Halves of surrogate pairs, which no text can hold.
_DESCRIPTION, _SQL, _TITLE, _NAME = _STAND_INS = "\udc01", "\udc02", "\udc03", "\udc04"


class Stencil:
    def __init__(self, text: str, nodes: Sequence[Node]) -> None:
        self.text, self._names = text, declared(nodes)
        self.fields = [(node, node.get("type")) for node in nodes if _is_field(node)]
        self._edited: dict[tuple[Statements, ...], str] = {}

    def names(self, field: FieldContext) -> Names:
        name, (dimensions, measures) = field.name, self._names
        dimensions = tuple([each.replace(_NAME, name) for each in dimensions])
        return dimensions, tuple([each.replace(_NAME, name) for each in measures])

    def with_parameters(self, field: FieldContext, options: ColumnOptions) -> str:
        """Gives the stencil's text, with the parameters of a column's rules set on each field."""
        name = field.name
        given = tuple(
            [for_field(options, field, node.key, node.value.replace(_NAME, name), kind) for node, kind in self.fields]
        )
        if (text := self._edited.get(given)) is None:
            edits = (set_parameters(node, own) for (node, _), own in zip(self.fields, given, strict=True))
            text = self._edited[given] = edited(self.text, chain.from_iterable(edits))
        return text


def filled(stencil: str, field: FieldContext) -> str:
    text = stencil.replace(_NAME, field.name).replace(_SQL, field.sql).replace(_DESCRIPTION, field.description)
    return text.replace(_TITLE, field.title) if _TITLE in text else text


def stencil_of(text: str, field: FieldContext) -> Stencil | None:
    """Makes a stencil of the text, or None where a column's words are also the language's, as `type` is."""
    if field.description:
        text = text.replace(field.description, _DESCRIPTION)
    if field.sql:
        text = text.replace(field.sql, _SQL)
    return _stencil(text.replace(field.name, _NAME).replace(field.title, _TITLE))


@lru_cache(maxsize=1024)
def _stencil(text: str) -> Stencil | None:
    with suppress(LookmlSyntaxError):
        found = Counter(_in_their_places(nodes := parse(text)))
        if all(found[each] == text.count(each) for each in _STAND_INS):
            return Stencil(text, nodes)
    return None


def _in_their_places(nodes: Iterable[Node], parent: str = "") -> Iterator[str]:
    """Yields the stand-ins that are where any column's word would leave the structure as it is."""
    for node in nodes:
        if node.form is Form.RAW:
            fitting = _SQL + _NAME
        elif node.form is Form.STRING and (node.key or parent) in _PROSE_KEYS:
            fitting = _DESCRIPTION + _TITLE + _NAME
        else:
            fitting = _NAME * (node.form is Form.BLOCK or node.key in FIELD_LISTS or parent in FIELD_LISTS)
        yield from (each for each in node.key + node.value if each in fitting)
        yield from _in_their_places(node.children or ())
        yield from _in_their_places(node.items or (), node.key)


def declared(nodes: Iterable[Node]) -> Names:
    """Names the dimensions among the nodes, with filters and parameters, and then the measures."""
    dimensions: list[str] = []
    measures: list[str] = []
    for node in filter(_is_field, nodes):
        names = field_names(Block([node])) if node.key == "dimension_group" else [node.name]
        (measures if node.key == "measure" else dimensions).extend(names)
    return tuple(dimensions), tuple(measures)


def _is_field(node: Node) -> bool:
    return node.key in FIELD_KEYS and node.children is not None
