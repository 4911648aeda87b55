"""Finds the statements that an addition has Looker run. Unlike a query, one may do all that the connection can."""

from collections.abc import Callable, Iterator

from lookgen.analysis.resolve.objects import Explore, View
from lookgen.lookml.blocks import Block
from lookgen.lookml.language import STATEMENTS
from lookgen.lookml.tree import Node
from lookgen.plumbing.text import excerpt, one_line
from lookgen.result.changes import Change, ChangeKind


def new_statements(block: Block, find_old: Callable[[str], View | Explore | None]) -> Iterator[Change]:
    """Reports the statements of a new view or explore, except those that it inherits from an old one."""
    parents = filter(None, map(find_old, {layer.name for layer in block.layers} - {block.name}))
    inherited = {node.value for parent in parents for node in _statements(parent.block)}
    for node in _statements(block):
        if node.value not in inherited:
            message = f"{block} is new, and its {node.key} runs the statement {excerpt(one_line(node.value))}"
            yield Change(ChangeKind.SQL_CHANGED, message, parameter=node.key).at(node, after=node.value)


def _statements(block: Block) -> Iterator[Node]:
    return (node for node in block.walk() if node.key in STATEMENTS)
