"""Applies the rules to each table and column. Later stages read the options that come of it, and match no glob."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, lru_cache
from typing import Generic, NamedTuple

from lookgen.catalog import NO_TAGS, Column
from lookgen.catalog.selection import Globs
from lookgen.errors import SettingsError
from lookgen.lookml.spelling import lookml_name
from lookgen.settings.options import NO_COLUMN_OPTIONS, ColumnOptions, Options, merged
from lookgen.settings.rules import ColumnRule, Rule, TableRule


class Matcher(Generic[Options]):
    """Finds the rules that pick something, without trying every plain key in turn."""

    def __init__(self, rules: Sequence[Rule[Options]]) -> None:
        self.rules: Sequence[Rule[Options]] = rules
        self._plain: defaultdict[str, list[int]] = defaultdict(list)
        self._bound: defaultdict[str, list[int]] = defaultdict(list)
        self._tagged: defaultdict[str, list[int]] = defaultdict(list)
        for index, rule in enumerate(rules):
            if rule.tag is not None:
                self._tagged[rule.tag].append(index)
            elif rule.is_exact:
                (self._bound if rule.is_bound else self._plain)[rule.key.lower()].append(index)
        globs = [(index, rule.key) for index, rule in enumerate(rules) if rule.tag is None and not rule.is_exact]
        self._globs = Globs(globs) if globs else None

    def __call__(self, path: Sequence[str], aliases: Iterable[str], tags: frozenset[str]) -> list[Rule[Options]]:
        """Finds the rules that match, in the order written.

        `path` is the source name and `aliases` are generated ones.
        """
        if not self.rules:
            return []
        found: set[int] = set()
        name = path[-1].lower()
        for alias in aliases:
            if alias and alias != name:
                self._add_matches((*path[:-1], alias), found)
        self._add_matches(path, found, is_source=True)
        for tag in tags if self._tagged else ():
            found.update(self._tagged.get(tag, ()))
        return [self.rules[index] for index in sorted(found)]

    def _add_matches(self, path: Sequence[str], found: set[int], *, is_source: bool = False) -> None:
        for start in range(len(path)) if self._plain or self._bound else ():
            key = ".".join(path[start:]).lower()
            found.update(self._plain.get(key, ()), self._bound.get(key, ()) if is_source else ())
        if self._globs:
            found.update(self._globs.matching(path))


class Applied(NamedTuple):
    rules: Sequence[ColumnRule] = ()
    options: ColumnOptions = NO_COLUMN_OPTIONS


@lru_cache(maxsize=64)
def _column_matcher(rule: TableRule) -> Callable[..., tuple[ColumnRule, ...]]:
    """Makes one matcher for all the tables that have the rule, since most names recur from table to table."""
    match = Matcher(rule.columns)
    return lru_cache(maxsize=1 << 14)(lambda name, aliases, tags: tuple(match((name,), aliases, tags)))


@lru_cache(maxsize=64)
def _in_order(rules: tuple[TableRule, ...]) -> tuple[list[ColumnRule], dict[ColumnRule, int]]:
    of_columns = [each for rule in rules for each in rule.columns]
    return of_columns, {rule: place for place, rule in enumerate(of_columns)}


@lru_cache(maxsize=64)
def _protected_paths(rules: tuple[TableRule, ...]) -> list[str]:
    dotted = (each for each in _in_order(rules)[0] if "." in each.key and each.tag is None)
    return [each.key for each in dotted if each.options.exclude or each.options.grants or each.options.text("sql")]


@lru_cache(maxsize=1024)
def _applied(rules: tuple[ColumnRule, ...], own: tuple[ColumnRule, ...]) -> Applied:
    layers = (rule.options if rule in own else rule.options.handed_down() for rule in rules)
    return Applied(rules, merged(layers, NO_COLUMN_OPTIONS))


class ColumnRules:
    """Applies the rules for the columns of one table."""

    def __init__(self, rules: Sequence[TableRule], columns: Iterable[Column] = ()) -> None:
        """Takes the table's rules. `columns` tell apart the columns whose names differ only in letter case."""
        self._of_table = tuple(rule for rule in rules if rule.columns)
        self._matchers, self._columns = list(map(_column_matcher, self._of_table)), columns
        self.used: set[ColumnRule] = set()

    def __bool__(self) -> bool:
        return bool(self._matchers)

    @property
    def all(self) -> list[ColumnRule]:
        return _in_order(self._of_table)[0]

    @property
    def places(self) -> dict[ColumnRule, int]:
        return _in_order(self._of_table)[1]

    @property
    def protected_paths(self) -> list[str]:
        """Gives the dotted keys of the rules that exclude, guard or mask what they pick."""
        return _protected_paths(self._of_table)

    def apply(
        self, column: Column, path: Sequence[str], aliases: tuple[str, ...], inherited: Sequence[ColumnRule]
    ) -> Applied:
        """Gives a column's rules and options. `inherited` are the rules of what it is in or is made from.

        A rule that picks only the last name in its path counts as inherited too.
        """
        rules = own = self._matching(column.name, aliases, column.tags)
        for rule in rules:
            if rule.is_bound and rule.key != column.name and rule.key in self._names:
                own = tuple(each for each in own if each is not rule)
        if len(path) > 1:
            loose = self._matching(path[-1], (lookml_name(path[-1], "column"),), NO_TAGS)
            inherited = (*inherited, *(rule for rule in loose if not rule.is_bound))
        rules = tuple(sorted({*own, *inherited}, key=self.places.__getitem__)) if inherited else own
        self.used.update(rules)
        return _applied(rules, own)

    def _matching(self, name: str, aliases: tuple[str, ...], tags: frozenset[str]) -> tuple[ColumnRule, ...]:
        found: tuple[ColumnRule, ...] = ()
        for match in self._matchers:
            found += match(name, aliases, tags)
        return found

    @cached_property
    def _names(self) -> set[str]:
        return {column.name for column in self._columns}


def refuse_late_naming(rules: Iterable[Rule[Options]], fallback: str, source: str) -> None:
    """Refuses rules that pick a column only by its fallback name, and yet would change the naming that gave it."""
    for rule in rules:
        for key in ("exclude", "name", "timeframes"):
            if getattr(rule.options, key, None) is not None:
                raise SettingsError(
                    f"{rule.where}: {key} cannot go by the fallback name {fallback}, which it would change. "
                    f'Use the source name, "{source}", as the key.'
                )
