"""A view or an explore as Looker sees it, once refinements and `extends` are laid over one another."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from lookgen.analysis.node import Node
from lookgen.lookml.inspection import group_fields
from lookgen.lookml.outline import FIELD_KEYS
from lookgen.lookml.record import ViewRecord

_ACCUMULATING = frozenset(
    {"filters", "extends", "link", "action", "allowed_value", "access_filter", "bind_filters", "when", "sort"}
)
_LOCATION_PARTS = ("latitude", "longitude", "latitude_min", "latitude_max", "longitude_min", "longitude_max")


class Block:
    """The same block from several places, weakest first. Parameters are replaced; blocks merge by name."""

    def __init__(self, layers: Sequence[Node]) -> None:
        self.layers = layers
        self.key, self.name = layers[-1].key, layers[-1].value.lstrip("+")
        self.parameters: dict[str, Node] = {}
        self.accumulated: list[Node] = []
        grouped: defaultdict[tuple[str, str], list[Node]] = defaultdict(list)
        for layer in layers:
            for child in layer.children or ():
                if child.key in _ACCUMULATING:
                    self.accumulated.append(child)
                elif child.children is not None:
                    grouped[child.key, child.value].append(child)
                elif "${EXTENDED}" in child.value and child.key in self.parameters:
                    text = child.value.replace("${EXTENDED}", self.parameters[child.key].value or "NULL")
                    self.parameters[child.key] = replace(child, value=text[: 1 << 20])
                else:
                    self.parameters[child.key] = child
        self.blocks = {key: Block(nodes) for key, nodes in grouped.items()}

    def __str__(self) -> str:
        return f"{self.key} {self.name}".strip()

    @property
    def node(self) -> Node:
        return self.layers[-1]

    def get(self, key: str) -> str:
        node = self.parameters.get(key)
        return node.value if node else ""

    def items(self, key: str) -> list[str]:
        node = self.parameters.get(key)
        return [item.value for item in node.listed] if node else []

    def each(self, *keys: str) -> Iterator["Block"]:
        return (block for block in self.blocks.values() if block.key in keys)


def field_names(block: Block) -> list[str]:
    if block.key != "dimension_group":
        return [block.name]
    is_duration = block.get("type") == "duration"
    return group_fields(block.name, is_duration, block.items("intervals" if is_duration else "timeframes"))


@dataclass(eq=False)
class View:
    name: str
    block: Block
    record: ViewRecord | None = None  # of the generated view that it is, refines or extends
    is_open: bool = False  # part of it cannot be known offline
    gone: Collection[str] = ()  # as view.field: just removed, so not in that part either

    @cached_property
    def fields(self) -> dict[str, Block]:
        fields: dict[str, Block] = {}
        for block in self.block.each(*FIELD_KEYS):
            others = block.items("alias")
            if block.get("type") == "location":
                others += [f"{block.name}_{part}" for part in _LOCATION_PARTS]
            if block.key == "dimension_group":
                frames = [name.removeprefix(block.name) for name in field_names(block)]
                others = [alias + frame for alias in others for frame in ("", *frames)]
                if block.get("type") not in ("time", "duration") or "yesno" in block.items("timeframes"):
                    others.append(block.name)
            fields |= {name: block for name in others if name not in fields}
            fields |= dict.fromkeys(field_names(block), block)
        return fields

    def has_field(self, name: str, *, or_group: bool = False) -> bool:
        if name in self.fields or (or_group and ("dimension_group", name) in self.block.blocks):
            return True
        return self.is_open and not (self.record and f"{self.record.view}.{name}" in self.gone)

    def has_set(self, name: str) -> bool:
        return self.is_open or ("set", name) in self.block.blocks

    @property
    def keys(self) -> list[Block]:
        return [block for block in self.block.each(*FIELD_KEYS) if block.get("primary_key") == "yes"]


@dataclass(eq=False)
class Explore:
    name: str
    block: Block
    base: str  # the alias of its own view
    views: dict[str, View | None] = field(default_factory=dict)  # by alias; None if it cannot be found
    is_open: bool = False

    def joined_to(self, join: Block) -> list[str]:
        """The other aliases that a join's condition uses."""
        text = f"{join.get('sql_on')} {join.get('sql')} {join.get('foreign_key')}"
        aliases = [*re.findall(r"(?<![\w.])(\w+)\.", text), *join.items("required_joins")]
        return [alias for alias in dict.fromkeys(aliases) if alias in self.views and alias != join.name]
