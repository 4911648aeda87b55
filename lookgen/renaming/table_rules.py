"""Keeps the rules and the selection applying to a table whose name, or whose view's name, changes."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from lookgen.catalog import TableName
from lookgen.project.rule_files import Known, RuleFiles, RulePlace, picked_by
from lookgen.selection import is_glob, path_matches

Rewrite = Callable[[str], str]  # gives the key or pattern that says of the new name what one says of the old


class Succession(NamedTuple):
    """One table, as rules knew it and as they will."""

    old: Known
    new: Known

    @property
    def table(self) -> TableName:
        return TableName(*self.new.path)


def carry_table_rules(
    files: RuleFiles, changed: Sequence[Succession], others: Sequence[Known], rewrite: Rewrite
) -> None:
    """A key that names only such tables is rewritten. What any other rule would no longer say is copied."""
    rules = files.table_rules
    shared = {rule for rule, _ in picked_by(rules, others)}
    own = (rule for rule in rules if rule not in shared and files.is_editable(rule))
    files.rekey({rule: rewrite(rule.key) for rule in own})
    rules = [rule for rule in files.table_rules if rule in rules]
    before, after = (_by_thing(picked_by(rules, side)) for side in zip(*changed, strict=True)) if changed else ({}, {})
    for each in changed:
        had, has = before.get(each.old, []), after.get(each.new, [])
        for rule in reversed([rule for rule in had if rule not in has]):
            files.fill(own_rule(files, each.new, others), files.value(rule))
        for rule in (rule for rule in has if rule not in had and is_glob(rule.key)):
            files.strip(own_rule(files, each.new, others), files.value(rule))


def own_rules(files: RuleFiles, table: Known, others: Iterable[Known]) -> list[RulePlace]:
    """Lists the rules that name a table and no other, weakest first."""
    exact = [rule for rule, _ in picked_by(files.table_rules, [table]) if not is_glob(rule.key)]
    shared = {rule for rule, _ in picked_by(exact, others)} if exact else ()
    return [rule for rule in exact if rule not in shared and files.is_editable(rule)]


def own_rule(files: RuleFiles, table: Known, others: Iterable[Known]) -> RulePlace:
    """Gives the place for what is to hold for just one table. Its key is the name in the warehouse."""
    by_source = [rule for rule in own_rules(files, table, others) if path_matches(rule.key, table.path)]
    return by_source[-1] if by_source else files.new_rule(TableName(*table.path))


def set_name(files: RuleFiles, rules: Sequence[RulePlace], own: RulePlace, name: str, natural: str) -> None:
    """Has the rules of a table or a column give it a name. None has to, if it would get that name anyway."""
    naming = [rule.at("name") for rule in rules if files.value(rule.at("name"))]
    is_of_adoption = own.is_adopted and own in files.table_rules  # there, a name is what marks an adopted view
    if name == natural and not is_of_adoption:
        for place in naming:
            files.remove(place)
    else:
        files.set(naming[-1] if naming and files.is_editable(naming[-1]) else own.at("name"), name)


def _by_thing(pairs: Iterable[tuple[RulePlace, Known]]) -> dict[Known, list[RulePlace]]:
    found = defaultdict(list)
    for rule, thing in pairs:
        found[thing].append(rule)
    return found
