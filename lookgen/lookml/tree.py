"""LookML as a tree that knows where each part was written."""

from __future__ import annotations

import re
from bisect import bisect
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from functools import cached_property, lru_cache

from msgspec import Struct

_COMMENT = re.compile(r"#[^\n]*")


class Form(Enum):
    WORD = auto()
    STRING = auto()
    RAW = auto()  # SQL or HTML, which ;; ends
    LIST = auto()
    BLOCK = auto()


class Source:
    """One file's text."""

    def __init__(self, path: str, text: str) -> None:
        self.path, self.text = path, text

    @cached_property
    def line_starts(self) -> list[int]:
        return [0, *(line_break.end() for line_break in re.finditer("\n", self.text))]

    def line_at(self, position: int) -> int:
        return bisect(self.line_starts, position)


@lru_cache(maxsize=16)  # since one long value may be asked for the lines of thousands of positions
def _as_a_source(value: str) -> Source:
    return Source("", value)


class Node(Struct, eq=False, gc=False):
    """One statement: `key: value`, `key: name { children }` or `key: [items]`. An item is `value` or `key: value`."""

    key: str
    value: str  # a block's name; a string without its quotes, but with its escapes
    form: Form
    source: Source
    start: int
    end: int
    value_start: int  # for a block, just after its brace
    children: Sequence[Node] | None = None
    items: Sequence[Node] | None = None

    @property
    def path(self) -> str:
        return self.source.path

    @property
    def line(self) -> int:
        return self.source.line_at(self.start)

    def line_in_value(self, position: int) -> int:
        line = self.source.line_at(self.value_start) + _as_a_source(self.value).line_at(position) - 1
        return min(line, self.source.line_at(self.end))  # a constant may have brought lines of its own

    @property
    def name(self) -> str:
        """A block's name, without the + of a refinement."""
        return self.value.removeprefix("+")

    @property
    def is_refinement(self) -> bool:
        return self.value.startswith("+")

    @property
    def listed(self) -> Sequence[Node]:
        """The items of a list, or the node itself where one value stands in place of a list."""
        return self.items if self.items is not None else [] if self.children is not None else [self]

    def each(self, key: str) -> Iterator[Node]:
        return (child for child in self.children or () if child.key == key)

    def get(self, key: str) -> str:
        for child in self.children or ():
            if child.key == key:
                return child.value
        return ""

    def walk(self) -> Iterator[Node]:
        """Yields it and every statement within it, at any depth."""
        yield self
        for child in self.children or ():
            yield from child.walk()

    def comments(self) -> Iterator[str]:
        """Yields all the comments within a block or a list."""
        position = self.value_start
        for part in self.children or self.items or ():
            yield from _COMMENT.findall(self.source.text, position, part.start)
            yield from part.comments()
            position = part.end
        if self.form in (Form.BLOCK, Form.LIST):
            yield from _COMMENT.findall(self.source.text, position, self.end)
