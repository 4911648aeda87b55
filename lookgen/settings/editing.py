"""Changes a settings file to say other values, so that its comments, its quotes and its layout stay."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import yaml

from lookgen.lookml.editing import Edit
from lookgen.lookml.tree import Node
from lookgen.lookml.yaml_tree import parse_yaml
from lookgen.settings.file import plain_values

Keys = tuple[str, ...]  # the way to a value, such as ("tables", "orders", "name")

MERGE = "<<"
_ANCHOR = re.compile(r"&([^\s,\[\]{}]+)")
_QUOTED = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^']|'')*'""", re.DOTALL)
_PLAIN = re.compile(r"\w[\w.*/-]*")
_DEPTH_OF_A_COLUMNS_RULE = 4  # which takes one line


class Entries(dict[str, Any]):
    """A mapping that remembers which of its keys have taken the place of others."""

    def __init__(self, entries: Mapping[str, Any]) -> None:
        super().__init__(entries)
        self.successors: dict[str, str] = {}  # by the key that the file has

    def rekey(self, keys: Mapping[str, str]) -> None:
        entries, earlier = list(self.items()), {new: old for old, new in self.successors.items()}
        self.clear()
        self.update((keys.get(key, key), value) for key, value in entries)
        self.successors |= {earlier.get(old, old): new for old, new in keys.items()}


def editable(value: object) -> Any:
    """Copies a value, so that no two places share a part of it. As in a file that is read, every scalar is text."""
    if isinstance(value, Mapping):
        return Entries({key: editable(each) for key, each in value.items()})
    if isinstance(value, list):
        return list(map(editable, value))
    return str(value).lower() if isinstance(value, bool) else value


class SettingsTree:
    """A file's values with their places."""

    def __init__(self, text: str, path: str) -> None:
        self.text = text
        self.root = next((each for each in parse_yaml(text, path) if each.children is not None), None)
        self.nodes: dict[Keys, Node] = dict(self._within(self.root, ())) if self.root else {}
        self._anchored = {name: node for node in _all_in(self.root) if (name := self._anchor_of(node))}

    def anchors_handed_on(self, old: object, new: object) -> list[Edit]:
        """Moves the anchor of each value that is to change to the first alias that stays, which keeps the old value."""
        edits: list[Edit] = []
        leaving: dict[str, object] = {}
        aliased = {node.value[1:] for node in _all_in(self.root) if self._is_alias(node)}
        for node, value, stays in self._fates(self.root, old, new) if self.root else ():
            if (name := self._anchor_of(node)) in aliased and not stays:
                leaving[name] = value
                start = len(self.text[: node.value_start].rstrip(" "))
                edits.append(Edit(start, node.value_start + len(f"&{name}"), ""))
            elif self._is_alias(node) and (name := node.value[1:]) in leaving:
                text = f"&{name} {_written(leaving.pop(name))}" if stays else _written(leaving[name])
                edits.append(Edit(node.value_start, node.end, text))
        return edits

    def changes(self, old: Mapping[str, Any], new: Entries) -> list[Edit]:
        """Gives the edits from the file's values to others. No value that changes may have an anchor that is in use."""
        if self.root is None:
            lines = [_block((key,), value, "") for key, value in new.items()]
            opening = "\n" if self.text and not self.text.endswith("\n") else ""
            return [Edit(len(self.text), len(self.text), opening + "\n".join(lines) + "\n")]
        # Where several mappings end on one line, what the innermost gains has to come first.
        texts: defaultdict[tuple[int, int], str] = defaultdict(str)
        for start, end, text in self._of_mapping(self.root, (), old, new):
            texts[start, end] += text
        return [Edit(start, end, text) for (start, end), text in texts.items()]

    def _fates(self, node: Node, old: Any, new: Any) -> Iterator[tuple[Node, object, bool]]:
        """Yields each node in the order written, with its value and whether that stays."""
        yield node, old, old == new
        kept = new if isinstance(new, Entries) else Entries({})
        for child in node.children or ():
            if child.key == MERGE:
                stays = self._keys_of(child) <= kept.keys()
                yield from ((each, None, stays) for each in _all_in(child))
            else:
                yield from self._fates(child, old[child.key], kept.get(kept.successors.get(child.key, child.key)))
        for place, item in enumerate(node.items or ()):
            yield from self._fates(item, old[place], new[place] if isinstance(new, list) and new[place:] else None)

    def _of_value(self, node: Node, keys: Keys, old: Any, new: Any) -> Iterator[Edit]:
        if old == new:
            return
        if node.children and isinstance(new, Entries) and new:
            yield from self._of_mapping(node, keys, old, new)
        elif node.items and isinstance(new, list) and len(new) >= len(old):
            for item, was, now in zip(node.items, old, new, strict=False):
                yield from self._of_value(item, keys, was, now)
            yield from (self._further_item(node, node.items[-1], each) for each in new[len(old) :])
        elif (
            self._is_alias(node) and isinstance(old, Mapping) and isinstance(new, Mapping) and old.keys() <= new.keys()
        ):
            further = _written({key: value for key, value in new.items() if old.get(key) != value})
            yield Edit(node.value_start, node.end, f"{{{MERGE}: {node.value}, {further[1:]}")
        elif isinstance(old, str) and isinstance(_typed(new), str) and not self._is_alias(node):
            yield self._new_text(node, new)
        else:
            start = self.text.index(":", self._end_of_key(node)) + 1 if node.key else node.start
            yield Edit(start, max(node.end, start), f" {_written(new)}" if node.key else _written(new))

    def _of_mapping(self, node: Node, keys: Keys, old: Mapping[str, Any], new: Entries) -> Iterator[Edit]:
        children = node.children or []
        staying = {key: each for each in children if (key := new.successors.get(each.key, each.key)) in new}
        merges = [each for each in children if each.key == MERGE and self._keys_of(each) <= new.keys()]
        merged = {key for each in merges for key in self._keys_of(each) if old[key] == new[key]}
        if not (staying or merges) and self._is_inline(node):
            yield Edit(self._start_of_content(node), node.end, _written(new))
            return
        added: dict[str, object] = {}
        for key, value in new.items():
            if child := staying.get(key):
                yield from (self._entry_before(node, child, (*keys, each), its) for each, its in added.items())
                added = {}
                if key != child.key:
                    yield Edit(child.start, self._end_of_key(child), self._like(child.start, key))
                yield from self._of_value(child, (*keys, key), old[child.key], value)
            elif key not in merged:
                added[key] = value
        yield from self._removals(node, {each.start for each in (*staying.values(), *merges)})
        yield from (self._last_entry(node, (*keys, key), value) for key, value in added.items())

    def _removals(self, mapping: Node, kept: set[int]) -> Iterator[Edit]:
        """Takes out each entry that does not start at a place in `kept`, with its comma or its lines."""
        children = mapping.children or []
        for place, child in enumerate(children):
            if child.start in kept:
                continue
            if not self._is_inline(mapping):
                start, end = self.text.rfind("\n", 0, child.start), self._end_of_line(child.end)
                yield Edit(start, end, "") if start >= 0 else Edit(0, min(end + 1, len(self.text)), "")
            elif child.start < max(kept):
                yield Edit(child.start, children[place + 1].start, "")
            else:
                yield Edit(children[place - 1].end, child.end, "")

    def _entry_before(self, mapping: Node, entry: Node, keys: Keys, value: object) -> Edit:
        if self._is_inline(mapping):
            return Edit(entry.start, entry.start, f"{inline(keys[-1])}: {_written(value)}, ")
        indent = self._before_on_its_line(entry)
        return Edit(entry.start, entry.start, f"{_block(keys, value, indent).lstrip()}\n{indent}")

    def _last_entry(self, mapping: Node, keys: Keys, value: object) -> Edit:
        last = (mapping.children or [])[-1]
        if self._is_inline(mapping):
            return Edit(last.end, last.end, f", {inline(keys[-1])}: {_written(value)}")
        end = self._end_of_line(last.end)
        return Edit(end, end, f"\n{_block(keys, value, ' ' * len(self._before_on_its_line(last)))}")

    def _further_item(self, sequence: Node, last: Node, value: object) -> Edit:
        if self._is_inline(sequence):
            return Edit(last.end, last.end, f", {_written(value)}")
        end = self._end_of_line(last.end)
        return Edit(end, end, f"\n{self._before_on_its_line(last)}{_written(value)}")

    def _new_text(self, node: Node, text: str) -> Edit:
        """Gives a scalar other text, in the style that it has."""
        start = self._start_of_content(node)
        written = self.text[start : node.end]
        if written[:1] not in "\"'" and node.value.count("\n") == text.count("\n"):
            for old, new in zip(node.value.split("\n"), text.split("\n"), strict=True):
                written = written.replace(old, new, 1)
            if _reads_as(written, text):
                return Edit(start, node.end, written)
        return Edit(start, node.end, self._like(start, text))

    def _like(self, position: int, text: str) -> str:
        """Writes text in the quotes that stand at a position, or in those that it needs."""
        mark = self.text[position : position + 1]
        if mark == "'" and text.isprintable():
            return "'" + text.replace("'", "''") + "'"
        return text if mark != '"' and _PLAIN.fullmatch(text) else json.dumps(text, ensure_ascii=False)

    def _keys_of(self, node: Node) -> set[str]:
        """Lists the keys that a mapping has, or that a merge key brings."""
        if self._is_alias(node):
            return self._keys_of(self._anchored[node.value[1:]])
        merged = (*(node.items or ()), *node.each(MERGE))
        return {each.key for each in node.children or ()}.union(*map(self._keys_of, merged)) - {MERGE}

    def _anchor_of(self, node: Node) -> str:
        found = _ANCHOR.match(self.text, node.value_start)
        return found[1] if found else ""

    def _is_alias(self, node: Node) -> bool:
        return node.value.startswith("*") and self.text.startswith("*", node.value_start)

    def _is_inline(self, node: Node) -> bool:
        return self.text.startswith(("{", "["), self._start_of_content(node))

    def _start_of_content(self, node: Node) -> int:
        anchor = re.compile(rf"{_ANCHOR.pattern}\s*").match(self.text, node.value_start)
        return anchor.end() if anchor else node.value_start

    def _end_of_key(self, node: Node) -> int:
        quoted = _QUOTED.match(self.text, node.start)
        return quoted.end() if quoted else node.start + len(node.key)

    def _before_on_its_line(self, node: Node) -> str:
        return self.text[self.text.rfind("\n", 0, node.start) + 1 : node.start]

    def _end_of_line(self, position: int) -> int:
        return end if (end := self.text.find("\n", position)) >= 0 else len(self.text)

    def _within(self, parent: Node, keys: Keys) -> Iterator[tuple[Keys, Node]]:
        for node in parent.children or ():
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


def _written(value: object) -> str:
    return inline(_typed(value))


def _typed(value: object) -> object:
    """Settings are read as text, but `true` should not be written back in quotes."""
    if isinstance(value, Mapping):
        return {key: _typed(each) for key, each in value.items()}
    return {"true": True, "false": False}.get(value, value) if isinstance(value, str) else value


def _block(keys: Keys, value: object, indent: str) -> str:
    start = f"{indent}{inline(keys[-1])}:"
    if not (value and isinstance(value, Mapping)) or len(keys) >= _DEPTH_OF_A_COLUMNS_RULE:
        return f"{start} {_written(value)}"
    return "\n".join([start, *(_block((*keys, key), each, f"{indent}  ") for key, each in value.items())])


def _all_in(node: Node | None) -> Iterator[Node]:
    if node:
        yield node
        for each in node.children or node.items or ():
            yield from _all_in(each)


def _reads_as(written: str, text: str) -> bool:
    try:
        return bool(plain_values(f"key: {written}\n".encode()) == {"key": text})
    except yaml.YAMLError:
        return False
