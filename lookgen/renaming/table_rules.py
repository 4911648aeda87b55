"""Keeps the rules and the selection applying to a table whose name, or whose view's name, changes."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

from lookgen.catalog import TableName
from lookgen.catalog.selection import is_glob, path_matches
from lookgen.project.editing.rule_files import Known, RuleFiles, RulePlace, picked_by

Rewrite = Callable[[str], str]  # gives the key or pattern that says of the new name what one says of the old


class Succession(NamedTuple):
    """One table, as rules knew it and as they will."""

    old: Known
    new: Known


class OwnRules:
    """The rules that name one of some tables, and no other table."""

    def __init__(self, files: RuleFiles, tables: Iterable[Known], others: Iterable[Known]) -> None:
        exact = [rule for rule in files.table_rules if not is_glob(rule.key)]
        shared = {rule for rule, _ in picked_by(exact, others)}
        self._files, self._by_table = files, _by_thing(picked_by((r for r in exact if r not in shared), tables))

    def of(self, table: Known) -> list[RulePlace]:
        """Lists those of one table, weakest first."""
        return self._by_table[table]

    def place_for(self, table: Known) -> RulePlace:
        """Gives the place for what is to hold for just one table. Its key is the name in the warehouse."""
        if by_source := [rule for rule in self.of(table) if path_matches(rule.key, table.path)]:
            return by_source[-1]
        self._by_table[table].append(place := self._files.new_rule(TableName(*table.path)))
        return place

    def name(self, table: Known, name: str, natural: str) -> None:
        set_name(self._files, self.of(table), self.place_for(table), name, natural)


def carry_table_rules(
    files: RuleFiles, changed: Sequence[Succession], others: Sequence[Known], rewrite: Rewrite
) -> OwnRules:
    """A key that names only such tables is rewritten. What any other rule would no longer say is copied."""
    shared = {rule for rule, _ in picked_by(files.table_rules, others)}
    keys = {rule: rewrite(rule.key) for rule in files.table_rules if rule not in shared}
    before = _by_thing(picked_by(files.table_rules, (each.old for each in changed)))
    files.rekey(keys)
    after = _by_thing(picked_by(files.table_rules, (each.new for each in changed)))
    own = OwnRules(files, (each.new for each in changed), others)
    for old, new in changed:
        had = [rule.parent.at(keys.get(rule, rule.key)) for rule in before[old]]
        files.make_up_for(had, after[new], partial(own.place_for, new))
    return own


def set_name(files: RuleFiles, rules: Sequence[RulePlace], own: RulePlace, name: str, natural: str) -> None:
    """Has the rules of a table or a column give it a name. None has to, if it would get that name anyway."""
    naming = [rule.at("name") for rule in rules if files.value(rule.at("name"))]
    is_of_adoption = own.is_adopted and own.parent.keys == ("tables",)  # there, a name is what marks an adopted view
    if name == natural and not is_of_adoption:
        for place in naming:
            files.remove(place)
    else:
        files.set(naming[-1] if naming else own.at("name"), name)


def _by_thing(pairs: Iterable[tuple[RulePlace, Known]]) -> defaultdict[Known, list[RulePlace]]:
    found = defaultdict(list)
    for rule, thing in pairs:
        found[thing].append(rule)
    return found
