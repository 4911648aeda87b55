"""Hands statements to lkml, which writes them as LookML or gives them as its dictionary.

They go as lkml's syntax tree. Its dictionary forgets what was quoted, and `lkml.dump` has to guess that from the key.
"""

from collections.abc import Iterable
from typing import Any

from lkml import tree
from lkml.keys import EXPR_BLOCK_KEYS
from lkml.simple import DictVisitor
from msgspec.structs import replace

from lookgen.lookml.parser import is_word
from lookgen.lookml.tree import Form, Node

# In a list of filters, lkml takes a field with one of these names for a parameter.
_MISREAD_FIELDS = frozenset({"name", "field", *EXPR_BLOCK_KEYS})


def file_text(statements: Iterable[Node]) -> str:
    """Writes the statements as a file of LookML."""
    return str(_container(statements, "\n", "  ")).lstrip("\n")


def statement_text(statement: Node, margin: str, step: str) -> str:
    """Writes one statement. `margin` is a line break with the statement's indent, or a space to keep to one line."""
    return str(_syntax(statement, margin, step)).lstrip()


def value_text(parameter: Node) -> str:
    """Writes a parameter's value as it stands after the colon."""
    return statement_text(parameter, " ", "").removeprefix(f"{parameter.key}: ")


def as_dictionary(statements: Iterable[Node]) -> dict[str, Any]:
    """Gives what `lkml.load` would give for the statements. It raises KeyError for a key that lkml cannot repeat."""
    dictionary: dict[str, Any] = DictVisitor().visit_container(_container(map(_fit_for_lkml, statements), "", ""))
    return dictionary


def _fit_for_lkml(node: Node) -> Node:
    """Respells the filters that lkml would fail on or garble, as LookML that means the same."""
    if node.children is None:
        return node
    children: list[Node] = []
    for child in node.children:
        if child.key == "filters" and child.items is not None:
            is_misread = any(item.key in _MISREAD_FIELDS for item in child.items)
            children += map(_filter_block, child.items) if is_misread or not child.items else [child]
        else:
            children.append(_fit_for_lkml(child))
    return replace(node, children=children)


def _filter_block(item: Node) -> Node:
    parts = [replace(item, key="field", value=item.key, form=Form.WORD), replace(item, key="value")]
    return replace(item, key="filters", value="", form=Form.BLOCK, children=parts)


def _container(statements: Iterable[Node], margin: str, step: str) -> tree.ContainerNode:
    # lkml lets any key be repeated at the top level, and a new block of Looker's may need that.
    return tree.ContainerNode(tuple(_syntax(each, margin, step) for each in statements), top_level=True)


def _syntax(node: Node, margin: str, step: str) -> tree.SyntaxNode:
    has_blank_line = node.children is not None and node.value and "\n" in margin
    key = tree.SyntaxToken(node.key, prefix="\n" + margin if has_blank_line else margin)
    if node.children is not None:
        return tree.BlockNode(
            key,
            name=tree.SyntaxToken(node.value, suffix=" ") if node.value else None,
            left_brace=tree.LeftCurlyBrace(),
            container=_container(node.children, margin + step, step),
            right_brace=tree.RightCurlyBrace(prefix=margin if node.children else ""),
        )
    if node.items is not None:
        items = tuple(_item(item, " " if place else "") for place, item in enumerate(node.items))
        return tree.ListNode(key, items, tree.LeftBracket(), tree.RightBracket())
    return tree.PairNode(key, _token(node))


def _item(item: Node, prefix: str) -> tree.PairNode | tree.SyntaxToken:
    if not item.key:
        return _token(item, prefix)
    key = tree.SyntaxToken if is_word(item.key) else tree.QuotedSyntaxToken
    return tree.PairNode(key(item.key, prefix=prefix), _token(item))


def _token(node: Node, prefix: str = "") -> tree.SyntaxToken:
    if node.form is Form.RAW:
        written = node.source.text[node.value_start : node.end - len(";;")]
        gap = written[len(written.rstrip()) :]  # a line break here may end a comment in the SQL
        return tree.ExpressionSyntaxToken(node.value.strip(), prefix=prefix, expr_suffix=gap if "\n" in gap else " ")
    is_bare = node.form is Form.WORD and is_word(node.value)  # a constant may have put any text in a word's place
    return (tree.SyntaxToken if is_bare else tree.QuotedSyntaxToken)(node.value, prefix=prefix)
