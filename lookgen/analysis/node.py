"""LookML as a tree that knows where each part was written."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass


@dataclass(eq=False, slots=True)
class Node:
    """`key: value`, `key: value { children }` or `key: [items]`. An item is `value` or `key: value`."""

    key: str
    value: str
    path: str
    line: int
    children: "Sequence[Node] | None" = None
    items: "Sequence[Node] | None" = None
    value_line: int = 0  # where the text of its value starts

    @property
    def listed(self) -> "Sequence[Node]":
        """Its items, or itself where one value stands in place of a list."""
        return self.items if self.items is not None else [] if self.children is not None else [self]

    def each(self, key: str) -> Iterator["Node"]:
        return (child for child in self.children or () if child.key == key)

    def get(self, key: str) -> str:
        return next((child.value for child in self.each(key)), "")
