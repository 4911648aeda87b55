"""Changes a settings file so that its comments, its quotes and its layout stay."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence

import yaml

from lookgen.errors import SettingsError
from lookgen.lookml.editing import Edit, item_removal
from lookgen.lookml.tree import Form, Node
from lookgen.lookml.yaml_tree import parse_yaml

Keys = tuple[str, ...]  # the way to a value, such as ("tables", "orders", "name")

_QUOTED = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^']|'')*'""", re.DOTALL)
_PLAIN = re.compile(r"\w[\w.*/-]*")
_SHORTEST_INLINE = ("tables", "", "columns", "")  # a column's rule takes one line


class SettingsTree:
    """A file's values with their places. What an anchor or an alias shares is left out, since it is not one rule's."""

    def __init__(self, text: str, path: str) -> None:
        self.text, self.path = text, path
        self._root = next((each for each in parse_yaml(text, path) if each.children is not None), None)
        self.nodes: dict[Keys, Node] = dict(self._within(self._root, ())) if self._root else {}

    def scalars_in(self, node: Node) -> Iterator[Node]:
        if node.form is Form.STRING and node.value and not self._is_shared(node):
            yield node
        for each in () if self._is_shared(node) else node.children or node.items or ():
            yield from self.scalars_in(each)

    def addition(self, node: Node, name: str) -> Edit:
        """Adds a name to a list, or to text that lists names between commas."""
        if node.items is None:
            return self.new_text(node, f"{node.value}, {name}")
        last = node.items[-1]
        if self.text.startswith("[", node.value_start):
            return Edit(last.end, last.end, f", {inline(name)}")
        end, dash = self._end_of_line(last.end), self.text[self.text.rfind("\n", 0, last.start) + 1 : last.start]
        return Edit(end, end, f"\n{dash}{inline(name)}")

    def setting(self, keys: Keys, value: object) -> Edit:
        """Gives a key a value, and makes the mappings on the way to it. A new key comes last, and so wins."""
        if node := self.nodes.get(keys):
            return self._replacing(node, value)
        known = next((end for end in range(len(keys) - 1, 0, -1) if keys[:end] in self.nodes), 0)
        for key in reversed(keys[known + 1 :]):
            value = {key: value}
        parent, key = self.nodes.get(keys[:known], self._root), keys[known]
        if parent is None:
            start = "\n" * (not self.text.endswith("\n") and bool(self.text))
            return Edit(len(self.text), len(self.text), f"{start}{_block(keys[:1], value, '')}\n")
        if any(parent.each(key)):
            raise SettingsError(f"{self.path}: {': '.join(keys[: known + 1])} has an anchor or an alias. Spell it out.")
        if not parent.children:
            return self._replacing(parent, {key: value})
        last = parent.children[-1]
        if self._is_inline(parent):
            return Edit(last.end, last.end, f", {inline(key)}: {inline(value)}")
        end, first = self._end_of_line(last.end), parent.children[0].start
        indent = " " * (first - self.text.rfind("\n", 0, first) - 1)
        return Edit(end, end, f"\n{_block(keys[: known + 1], value, indent)}")

    def removal(self, keys: Keys) -> Edit:
        """Takes out a key, and each mapping that has nothing else."""
        while keys[1:] and len(self.nodes[keys[:-1]].children or ()) == 1:
            keys = keys[:-1]
        node, parent = self.nodes[keys], self.nodes.get(keys[:-1], self._root)
        if parent and self._is_inline(parent):
            return item_removal(node)
        start, end = self.text.rfind("\n", 0, node.start), self._end_of_line(node.end)
        return Edit(start, end, "") if start >= 0 else Edit(0, min(end + 1, len(self.text)), "")

    def new_key(self, node: Node, key: str) -> Edit:
        quoted = _QUOTED.match(self.text, node.start)
        return Edit(node.start, quoted.end() if quoted else node.start + len(node.key), self._like(node.start, key))

    def new_text(self, node: Node, text: str) -> Edit:
        """Gives a scalar other text, in the style that it has."""
        written = self.text[node.value_start : node.end]
        lines = [pair for pair in zip(node.value.split("\n"), text.split("\n"), strict=False) if pair[0] != pair[1]]
        if written[:1] not in "\"'" and node.value.count("\n") == text.count("\n"):
            for old, new in lines:
                written = written.replace(old, new, 1)
            if text in _scalars_of(f"key: {written}\n"):
                return Edit(node.value_start, node.end, written)
        return Edit(node.value_start, node.end, self._like(node.value_start, text))

    def _like(self, position: int, text: str) -> str:
        mark = self.text[position : position + 1]
        if mark == "'" and text.isprintable():
            return "'" + text.replace("'", "''") + "'"
        return text if mark != '"' and _PLAIN.fullmatch(text) else json.dumps(text, ensure_ascii=False)

    def _replacing(self, node: Node, value: object) -> Edit:
        if isinstance(value, str) and node.value:
            return self.new_text(node, value)
        start = self.text.index(":", self.new_key(node, "").end) + 1
        return Edit(start, max(node.end, start), f" {inline(value)}")

    def _is_shared(self, node: Node) -> bool:
        return self.text.startswith(("&", "*"), node.value_start)

    def _is_inline(self, node: Node) -> bool:
        return self.text.startswith("{", node.value_start)

    def _end_of_line(self, position: int) -> int:
        return end if (end := self.text.find("\n", position)) >= 0 else len(self.text)

    def _within(self, parent: Node, keys: Keys) -> Iterator[tuple[Keys, Node]]:
        for node in parent.children or ():
            if not self._is_shared(node):
                yield (*keys, node.key), node
                yield from self._within(node, (*keys, node.key))


def inline(value: object) -> str:
    """Writes a value as YAML, on one line."""
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{inline(key)}: {inline(each)}" for key, each in value.items()) + "}"
    if isinstance(value, Sequence) and not isinstance(value, str):
        return f"[{', '.join(map(inline, value))}]"
    style = '"' if isinstance(value, str) and not value.isprintable() else None
    text = yaml.safe_dump([value], default_flow_style=True, default_style=style, width=1 << 30, allow_unicode=True)
    return text.strip()[1:-1]


def _block(keys: Keys, value: object, indent: str) -> str:
    start = f"{indent}{inline(keys[-1])}:"
    if not isinstance(value, Mapping) or len(keys) >= len(_SHORTEST_INLINE):
        return f"{start} {inline(value)}"
    return "\n".join([start, *(_block((*keys, key), each, f"{indent}  ") for key, each in value.items())])


def _scalars_of(text: str) -> list[str]:
    try:
        return [event.value for event in yaml.parse(text) if isinstance(event, yaml.ScalarEvent)]
    except yaml.YAMLError:
        return []
