"""The project's settings files, as a command reads and edits them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from lookgen.catalog import NO_TAGS, TableName
from lookgen.errors import SettingsError
from lookgen.generation.rules import Matcher
from lookgen.project.editing.drafts import Draft
from lookgen.settings import values
from lookgen.settings.editing import Entries, Keys, SettingsTree, editable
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
    def parent(self) -> "RulePlace":
        return RulePlace(self.path, self.keys[:-1])

    @property
    def is_adopted(self) -> bool:
        return self.path.name == ADOPTED_FILE


class Known(NamedTuple):
    """A table or a column, with every name by which a rule may pick it."""

    path: tuple[str, ...]  # in the warehouse
    aliases: tuple[str, ...] = ()  # in LookML


class RuleFiles:
    """Changes are made to the values, in which aliases are spelled out. `save` then edits the text to say the same."""

    def __init__(self, draft: Draft, paths: Iterable[Path]) -> None:
        """`paths` are the settings files, weakest first."""
        self._draft, self.paths = draft, list(paths)
        self._root = draft.root.resolve()
        self._values: dict[Path, Entries] = {}
        self._trees: dict[Path, SettingsTree] = {}

    def value(self, place: RulePlace) -> Any:
        """Gives what stands there, or None."""
        if place.path not in self._values:
            self._values[place.path] = editable(self._drafted_values(place.path))
        found: Any = self._values[place.path]
        for key in place.keys:
            found = found.get(key) if isinstance(found, Mapping) else None
        return found

    def line_of(self, place: RulePlace) -> int | None:
        """Gives the line on which a key is written. One that an alias brings has none."""
        if place.path not in self._trees:
            self._trees[place.path] = self._drafted_tree(place.path)
        node = self._trees[place.path].nodes.get(place.keys)
        return node.line if node else None

    def has(self, place: RulePlace) -> bool:
        return place.key in (self.value(place.parent) or ())

    def within(self, place: RulePlace) -> list[RulePlace]:
        found = self.value(place)
        return [place.at(key) for key in found] if isinstance(found, Mapping) else []

    @property
    def table_rules(self) -> list[RulePlace]:
        return [rule for path in self.paths for rule in self.within(RulePlace(path, ("tables",)))]

    def new_rule(self, table: TableName) -> RulePlace:
        """Gives a free place for a rule that names a table, in the project's own lookgen.yml if it has one."""
        own = [path for path in self.paths if path.name != ADOPTED_FILE]
        path = next((each for each in own if each.parent == self._root), own[-1] if own else self._root / FILE_NAME)
        if path not in self.paths:
            self.paths.append(path)
        place = RulePlace(path, ("tables", table.short))
        return place.parent.at(str(table)) if self.has(place) else place

    def set(self, place: RulePlace, value: object) -> None:
        """Gives a key a value, and makes the mappings on the way to it. A new key comes last, and so wins."""
        if not isinstance(self.value(place.parent), Mapping):
            self.set(place.parent, {})
        self.value(place.parent)[place.key] = editable(value)

    def remove(self, place: RulePlace) -> None:
        """Takes out a key, and each mapping that has nothing else."""
        if self.has(place):
            del self.value(place.parent)[place.key]
            if place.parent.keys and not self.value(place.parent):
                self.remove(place.parent)

    def fill(self, place: RulePlace, entries: object) -> None:
        """Adds whatever of some entries is not set there yet."""
        for keys, value in _leaves(entries):
            if self.value(place.at(*keys)) is None:
                self.set(place.at(*keys), value)

    def strip(self, place: RulePlace, entries: object) -> None:
        """Takes out whatever is set there just as in some entries."""
        for keys, value in list(_leaves(entries)):
            if self.value(place.at(*keys)) == value:
                self.remove(place.at(*keys))

    def make_up_for(self, had: Sequence[RulePlace], has: Sequence[RulePlace], own: Callable[[], RulePlace]) -> None:
        """Has a thing's own rule say what it had from rules that no longer pick it, and not what others now say.

        The rules are weakest first. `own` gives the place of that rule.
        """
        for rule in (rule for rule in has if rule not in had and rule != own()):
            self.strip(own(), self.value(rule))
        winners = {keys: (rule, value) for rule in had for keys, value in _leaves(self.value(rule))}
        if lost := {keys: value for keys, (rule, value) in winners.items() if rule not in has}:
            place = own()
            for keys, value in lost.items():
                self.set(place.at(*keys), value)
            # Among a table's rules for columns the later one wins, so they stay in the order that they had.
            order = dict.fromkeys(each.key for rule in had for each in self.within(rule.at("columns")))
            columns = self.value(place.at("columns")) or {}
            for key in (key for key in order if key in columns):
                columns[key] = columns.pop(key)

    def rekey(self, keys: Mapping[RulePlace, str]) -> None:
        """Gives rules other keys. Where the new key is there already, the two rules become one."""
        by_parent: defaultdict[RulePlace, dict[str, str]] = defaultdict(dict)  # the old keys, by the new
        taken = {}
        for place, key in keys.items():
            if self.has(place.parent.at(key)) or key in by_parent[place.parent]:
                taken[place] = key
            else:
                by_parent[place.parent][key] = place.key
        for parent, old_keys in by_parent.items():
            self.value(parent).rekey({old: new for new, old in old_keys.items()})
        for place, key in taken.items():
            if key != place.key:
                self.fill(place.parent.at(key), self.value(place))
                self.remove(place)

    def reword(self, place: RulePlace, change: Callable[[str], str]) -> None:
        """Passes each piece of text there, at any depth, through a function."""
        if self.has(place):
            self.set(place, _reworded(self.value(place), change))

    def save(self) -> None:
        """Puts the changes into the draft. Each file is read back, so that none is written which has lost a rule."""
        for path, new in self._values.items():
            if (old := self._drafted_values(path)) == new:
                continue
            self._draft.edit(path, self._drafted_tree(path).anchors_handed_on(old, new))
            self._draft.edit(path, self._drafted_tree(path).changes(old, new))
            if not self._says(path, new):
                raise SettingsError(
                    f"{self._draft.name_of(path)} cannot be edited safely in the way that it is laid out, so nothing "
                    "was written.\nSpell out its anchors, give each key a line of its own, and run again."
                )
            if not self._draft.text(path).strip():
                self._draft.delete(path)
        self._values, self._trees = {}, {}

    def _says(self, path: Path, wanted: Entries) -> bool:
        try:
            return self._drafted_values(path) == wanted
        except yaml.YAMLError:
            return False

    def _drafted_values(self, path: Path) -> dict[str, Any]:
        return values.mapping(plain_values(self._draft.text(path).encode()), path.name)

    def _drafted_tree(self, path: Path) -> SettingsTree:
        return SettingsTree(self._draft.text(path), path.name)


def picked_by(rules: Iterable[RulePlace], things: Iterable[Known]) -> Iterator[tuple[RulePlace, Known]]:
    """Pairs each rule with each table or column that its key picks by name."""
    places = {Rule(place.key, NO_TABLE_OPTIONS, "", is_bound=place.is_adopted): place for place in rules}
    match = Matcher(list(places))
    return ((places[rule], thing) for thing in things for rule in match(thing.path, thing.aliases, NO_TAGS))


def rules_picking(rules: Iterable[RulePlace], thing: Known) -> list[RulePlace]:
    """Lists the rules that pick a table or a column by name, weakest first."""
    return [rule for rule, _ in picked_by(rules, [thing])]


def _leaves(value: object, keys: Keys = ()) -> Iterator[tuple[Keys, object]]:
    """Yields each value that is no mapping, with the way to it."""
    if isinstance(value, Mapping):
        for key, each in value.items():
            yield from _leaves(each, (*keys, key))
    elif value is not None:
        yield keys, editable(value)


def _reworded(value: object, change: Callable[[str], str]) -> object:
    if isinstance(value, Mapping):
        return {key: _reworded(each, change) for key, each in value.items()}
    if isinstance(value, list):
        return [_reworded(each, change) for each in value]
    return change(value) if isinstance(value, str) else value
