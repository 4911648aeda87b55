"""Keeps the rules applying to a column whose name, or whose field's name, changes."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from lookgen.catalog import TableName
from lookgen.lookml.language import FIELD_LISTS
from lookgen.project.rule_files import Known, RuleFiles, RulePlace, picked_by
from lookgen.renaming.table_rules import own_rule, own_rules, set_name
from lookgen.selection import is_glob, path_matches

_NAMING_COLUMNS = (
    *(("primary_key",), ("partition_column",)),
    *(("history", key) for key in ("valid_from", "valid_to", "key", "deleted")),
)
_OF_A_ROLL_UP = ("dimensions", "measures")
_WITH_SUBSTITUTIONS = ("sql", "html", "link")


@dataclass
class RulesOfATable:
    files: RuleFiles
    table: Known
    others: Sequence[Known]  # every other table

    def picking(self, column: Known) -> list[RulePlace]:
        """Lists the rules that pick a column by name, weakest first."""
        return [rule for rule, _ in picked_by(self._column_rules, [column])]

    def says(self, column: Known, option: str) -> object:
        given = (self.files.value(rule.at(option)) for rule in reversed(self.picking(column)))
        return next((each for each in given if each is not None), None)

    @property
    def own(self) -> RulePlace:
        return own_rule(self.files, self.table, self.others)

    def own_rule_of(self, column: str) -> RulePlace:
        """Gives the place for what is to hold for just one column of this table."""
        named = [rule for rule in self._own_column_rules if rule.key.lower() == column.lower()]
        return named[-1] if named else self.own.at("columns", column)

    def carry(self, old: Known, new: Known, old_key: str, new_key: str) -> None:
        """Rewrites the table's own keys for a column, and copies what any shared rule would no longer say of it."""
        key = re.compile(rf"{re.escape(old_key)}(?=\.|\Z)", re.IGNORECASE)
        own = self._own_column_rules
        self.files.rekey({rule: new_key + rule.key[len(old_key) :] for rule in own if key.match(rule.key)})
        shared = [rule for rule in self._column_rules if rule not in self._own_column_rules or is_glob(rule.key)]
        had, has = ([rule for rule, _ in picked_by(shared, [each])] for each in (old, new))
        for rule in reversed([rule for rule in had if rule not in has]):
            self.files.fill(self.own_rule_of(new.path[0]), self.files.value(rule))
        for rule in (rule for rule in has if rule not in had):
            self.files.strip(self.own_rule_of(new.path[0]), self.files.value(rule))
        for rule in (rule for rule in shared if key.match(rule.key) and rule.key.lower() != old_key.lower()):
            self.files.fill(self.own_rule_of(new_key + rule.key[len(old_key) :]), self.files.value(rule))

    def name(self, column: Known, name: str, natural: str) -> None:
        own = [rule for rule in self.picking(column) if rule in self._own_column_rules and not is_glob(rule.key)]
        set_name(self.files, own, self.own_rule_of(column.path[0]), name, natural)

    def reword_columns(self, old: str, new: str) -> None:
        """Changes the options that name a column, here and in the joins that lead here."""
        change = partial(_with_word, old=old, new=new)
        for rule in own_rules(self.files, self.table, self.others):
            joins = (join.at(key) for join in self.files.within(rule.at("joins")) for key in ("columns", "at"))
            for place in (*(rule.at(*keys) for keys in _NAMING_COLUMNS), *joins, *self._roll_up_lists(rule)):
                self.files.reword(place, change)
        for join in (join for rule in self.files.table_rules for join in self.files.within(rule.at("joins"))):
            target = str(self.files.value(join.at("to")))
            if target in self.table.aliases or path_matches(target, self.table.path):
                self.files.reword(join.at("to_columns"), change)

    def reword_sql(self, column: Known, rewrite: Callable[[str], str]) -> None:
        """Changes the SQL that rules give the table's columns. `column` is the renamed one, by its new name."""
        for rule in self._column_rules:
            sql = self.files.value(rule.at("sql"))
            if rule in self._own_column_rules and isinstance(sql, str):
                self.files.reword(rule.at("sql"), rewrite)
        own = self.own_rule_of(column.path[0]).at("sql")
        for rule in (rule for rule in self.picking(column) if rule not in self._own_column_rules):
            if isinstance(sql := self.files.value(rule.at("sql")), str):
                self.files.strip(own, sql) if rewrite(sql) == sql else self.files.fill(own, rewrite(sql))

    def reword_fields(self, names: dict[str, str], alias: str) -> None:
        """Changes the options that name fields of the table's view. Explores know that view as `alias`."""
        own = own_rules(self.files, self.table, self.others)
        for rule in self.files.table_rules:
            parts = (rule, *self.files.within(rule.at("columns")))
            lists = [
                *self._roll_up_lists(rule),
                *(each for part in parts for each in self.files.within(part) if each.key in FIELD_LISTS),
            ]
            texts = [part.at(key) for part in parts for key in _WITH_SUBSTITUTIONS]
            qualifier = rf"(?:{re.escape(alias)}\.){'?' * (rule in own)}"
            for places, start in ((lists, r"(?<![\w.])"), (texts, r"(?:\$\{|\{\{)\s*")):
                field = re.compile(rf"({start}{qualifier})({'|'.join(map(re.escape, names))})(?!\w)")
                for place in places:
                    self.files.reword(place, partial(field.sub, lambda found: found[1] + names[found[2]]))

    def _roll_up_lists(self, rule: RulePlace) -> Iterator[RulePlace]:
        return (each.at(key) for each in self.files.within(rule.at("aggregates")) for key in _OF_A_ROLL_UP)

    @property
    def _column_rules(self) -> list[RulePlace]:
        rules = (rule for rule, _ in picked_by(self.files.table_rules, [self.table]))
        return [each for rule in rules for each in self.files.within(rule.at("columns"))]

    @property
    def _own_column_rules(self) -> list[RulePlace]:
        rules = own_rules(self.files, self.table, self.others)
        return [
            each for rule in rules for each in self.files.within(rule.at("columns")) if self.files.is_editable(each)
        ]


def known_as(table: TableName, *names: str) -> Known:
    return Known(table, tuple(dict.fromkeys(filter(None, names))))


def _with_word(text: str, old: str, new: str) -> str:
    return re.sub(rf"(?<![\w.]){re.escape(old)}(?!\w)", lambda _: new, text, flags=re.IGNORECASE)
