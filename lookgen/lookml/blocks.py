"""Lays the parts of one block over one another, as refinements and `extends` do."""

from collections.abc import Iterator, Sequence

from lkml.keys import PLURAL_KEYS
from msgspec.structs import replace

from lookgen.lookml.language import ALSO_REPEATABLE, BLOCKS, TYPES_NEEDING_NO_SQL
from lookgen.lookml.tree import Node
from lookgen.lookml.vocabulary import CUSTOM_TIMEFRAMES, DEFAULT_TIMEFRAMES, INTERVALS, TIMEFRAMES

REPEATABLE = frozenset({*PLURAL_KEYS, *ALSO_REPEATABLE})
_LOCATION_PARTS = ("latitude", "longitude", "latitude_min", "latitude_max", "longitude_min", "longitude_max")
_LONGEST_VALUE = 1 << 20


class Block:
    """One block, merged from its layers, weakest first. Parameters are replaced, and blocks merge by name."""

    __slots__ = ("blocks", "key", "layers", "name", "parameters", "repeated")

    def __init__(self, layers: Sequence[Node]) -> None:
        last = layers[-1]
        self.layers, self.key, self.name = layers, last.key, last.value.removeprefix("+")
        self.repeated: dict[str, list[Node]] = {}  # such as `link`, which may be given many times
        self.parameters: dict[str, Node] = {}
        parameters = self.parameters
        within: dict[tuple[str, str], list[Node]] = {}
        for layer in layers:
            for child in layer.children or ():
                key = child.key
                if child.children is not None and (child.value or key not in REPEATABLE):
                    within.setdefault((key, child.value), []).append(child)
                elif key in REPEATABLE:
                    self._repeat(child, layer)
                elif key in parameters:
                    parameters[key] = _extending(child, parameters[key])
                else:
                    parameters[key] = child
        self.blocks = dict(zip(within, map(Block, within.values()), strict=True)) if within else {}

    def _repeat(self, node: Node, layer: Node) -> None:
        earlier = self.repeated.setdefault(node.key, [])
        is_same_layer = earlier and earlier[-1].source is layer.source and layer.start < earlier[-1].start < layer.end
        if not (is_same_layer or (self.key in BLOCKS and node.key in BLOCKS[self.key].additive)):
            earlier.clear()
        earlier.append(node)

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

    def walk(self, *, skip: tuple[str, ...] = ()) -> Iterator[Node]:
        """Yields its parameters, and those of the blocks in it, other than blocks whose key is in `skip`."""
        yield from self.parameters.values()
        for node in (node for nodes in self.repeated.values() for node in nodes):
            if node.children is None:
                yield node
            elif node.key not in skip:
                yield from Block([node]).walk(skip=skip)
        for child in self.blocks.values():
            if child.key not in skip:
                yield from child.walk(skip=skip)


def field_names(field: Block, name: str = "") -> dict[str, str]:
    """Gives the fields that a block makes, each with its timeframe or interval, if any. `name` may be an alias."""
    name = name or field.name
    if field.key != "dimension_group":
        return {name: ""}
    if field.get("type") == "duration":
        return {f"{interval}s_{name}": interval for interval in field.items("intervals") or INTERVALS}
    if field.get("type") == "custom_calendar":
        frames = (*field.items("timeframes"), *(field.items("custom_timeframes") or CUSTOM_TIMEFRAMES))
        return {f"{name}_{frame}": frame for frame in frames}
    return {f"{name}_{frame}": frame for frame in field.items("timeframes") or DEFAULT_TIMEFRAMES}


def alias_names(field: Block) -> dict[str, str]:
    return {name: part for alias in field.items("alias") for name, part in field_names(field, alias).items()}


def other_names(field: Block) -> list[str]:
    """Lists the further names that a field answers to, or may answer to, such as its aliases."""
    names = list(alias_names(field)) if "alias" in field.parameters else []
    if field.get("type") == "location":
        names += (f"{field.name}_{part}" for part in _LOCATION_PARTS)
    elif field.key == "dimension_group":
        if field.get("type") != "duration" and not field.items("timeframes"):  # Looker's docs also say: all
            names += (f"{field.name}_{frame}" for frame in TIMEFRAMES)
        if field.get("type") not in ("time", "duration") or "yesno" in field.items("timeframes"):
            names += (field.name, *field.items("alias"))
    return names


def has_own_sql(field: Block) -> bool:
    """Whether a field has SQL that it does not inherit, or is of a sort that needs none."""
    return (
        field.key in ("filter", "parameter")
        or field.get("type") in TYPES_NEEDING_NO_SQL
        or any(key.startswith("sql") and "${EXTENDED}" not in node.value for key, node in field.parameters.items())
        or ("case", "") in field.blocks
    )


def _extending(node: Node, earlier: Node) -> Node:
    """Puts the value that a parameter replaces in place of its `${EXTENDED}` or `EXTENDED*`."""
    if "${EXTENDED}" in node.value:
        return replace(node, value=node.value.replace("${EXTENDED}", earlier.value or "NULL")[:_LONGEST_VALUE])
    if node.items and any(item.value == "EXTENDED*" for item in node.items):
        items = (each for item in node.items for each in (earlier.listed if item.value == "EXTENDED*" else [item]))
        return replace(node, items=list(dict.fromkeys(items)))
    return node
