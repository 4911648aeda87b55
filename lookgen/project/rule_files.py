"""The project's settings files, as a command reads and edits them."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from lookgen.catalog import NO_TAGS, TableName
from lookgen.generation.rules import Matcher
from lookgen.lookml.editing import Edit
from lookgen.project.drafts import Draft
from lookgen.settings import values
from lookgen.settings.editing import Keys, SettingsTree
from lookgen.settings.file import plain_values
from lookgen.settings.model import ADOPTED_FILE, FILE_NAME
from lookgen.settings.options import NO_TABLE_OPTIONS
from lookgen.settings.rules import Rule


class RulePlace(NamedTuple):
    path: Path
    keys: Keys

    def at(self, *keys: str) -> "RulePlace":
        return RulePlace(self.path, (*self.keys, *keys))

    @property
    def key(self) -> str:
        return self.keys[-1]

    @property
    def is_adopted(self) -> bool:
        return self.path.name == ADOPTED_FILE


class Known(NamedTuple):
    """A table or a column, with every name by which a rule may pick it."""

    path: tuple[str, ...]  # in the warehouse
    aliases: tuple[str, ...] = ()  # in LookML


class RuleFiles:
    def __init__(self, draft: Draft, paths: Iterable[Path]) -> None:
        """`paths` are the settings files, weakest first."""
        self._draft, self.paths = draft, list(paths)
        self._read: dict[Path, tuple[SettingsTree, dict[str, Any]]] = {}

    def tree(self, path: Path) -> SettingsTree:
        return self._loaded(path)[0]

    def value(self, place: RulePlace) -> Any:
        """Gives what stands there, with aliases expanded, or None."""
        found: Any = self._loaded(place.path)[1]
        for key in place.keys:
            found = found.get(key) if isinstance(found, Mapping) else None
        return found

    def within(self, place: RulePlace) -> list[RulePlace]:
        found = self.value(place)
        return [place.at(key) for key in found] if isinstance(found, Mapping) else []

    def is_editable(self, place: RulePlace) -> bool:
        """Whether it is written out in that very place, and not shared through an anchor."""
        return place.keys in self.tree(place.path).nodes

    @property
    def table_rules(self) -> list[RulePlace]:
        return [rule for path in self.paths for rule in self.within(RulePlace(path, ("tables",)))]

    def new_rule(self, table: TableName) -> RulePlace:
        """Gives the place for a rule that names a table, in the project's own lookgen.yml if it has one."""
        own = [path for path in self.paths if path.name != ADOPTED_FILE]
        root = self._draft.root.resolve()
        path = next((each for each in own if each.parent == root), own[-1] if own else root / FILE_NAME)
        self.paths += [path] * (path not in self.paths)
        return RulePlace(path, ("tables", table.short))

    def set(self, place: RulePlace, value: object) -> None:
        if self.value(place) != value:
            self.edit(place.path, [self.tree(place.path).setting(place.keys, _typed(value))])

    def remove(self, place: RulePlace) -> None:
        if self.is_editable(place):
            self.edit(place.path, [self.tree(place.path).removal(place.keys)])

    def fill(self, place: RulePlace, entries: object) -> None:
        """Adds whatever of some entries is not set there yet."""
        if self.value(place) is None and entries not in (None, {}):
            self.set(place, entries)
        elif isinstance(entries, Mapping):
            for key, value in entries.items():
                self.fill(place.at(key), value)

    def strip(self, place: RulePlace, entries: object) -> None:
        """Takes out whatever is set there just as in some entries."""
        if isinstance(entries, Mapping):
            for key, value in entries.items():
                self.strip(place.at(key), value)
        elif entries is not None and _typed(self.value(place)) == _typed(entries):
            self.remove(place)

    def rekey(self, keys: Mapping[RulePlace, str]) -> None:
        """Gives rules other keys. Where the new key is there already, the two rules become one."""
        keys = {place: key for place, key in keys.items() if key != place.key}
        taken = {
            place: key for place, key in keys.items() if self.is_editable(place._replace(keys=(*place.keys[:-1], key)))
        }
        for path in self.paths:
            tree, free = self.tree(path), (place for place in keys if place.path == path and place not in taken)
            self.edit(path, [tree.new_key(tree.nodes[place.keys], keys[place]) for place in free])
        for place, key in taken.items():
            self.fill(place._replace(keys=(*place.keys[:-1], key)), self.value(place))
            self.remove(place)

    def reword(self, place: RulePlace, change: Callable[[str], str]) -> None:
        """Passes each piece of text there, at any depth, through a function."""
        tree = self.tree(place.path)
        if node := tree.nodes.get(place.keys):
            scalars = (each for each in tree.scalars_in(node) if change(each.value) != each.value)
            self.edit(place.path, [tree.new_text(each, change(each.value)) for each in scalars])

    def edit(self, path: Path, edits: list[Edit]) -> None:
        if edits:
            self._draft.edit(path, edits)
            self._read.pop(path, None)
            if not self._draft.text(path).strip():
                self._draft.delete(path)

    def _loaded(self, path: Path) -> tuple[SettingsTree, dict[str, Any]]:
        if path not in self._read:
            text = self._draft.text(path)
            self._read[path] = SettingsTree(text, path.name), values.mapping(plain_values(text.encode()), path.name)
        return self._read[path]


def picked_by(rules: Iterable[RulePlace], things: Iterable[Known]) -> Iterator[tuple[RulePlace, Known]]:
    """Pairs each rule with each table or column that its key picks by name."""
    places = {Rule(place.key, NO_TABLE_OPTIONS, "", is_bound=place.is_adopted): place for place in rules}
    match = Matcher(list(places))
    return ((places[rule], thing) for thing in things for rule in match(thing.path, thing.aliases, NO_TAGS))


def _typed(value: object) -> object:
    """Settings are read as text, but `true` should not be written back in quotes."""
    if isinstance(value, Mapping):
        return {key: _typed(each) for key, each in value.items()}
    return {"true": True, "false": False}.get(value, value) if isinstance(value, str) else value
