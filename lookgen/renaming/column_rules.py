"""Keeps the rules applying to a column whose name, or whose field's name, changes."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from lookgen.catalog import Kind
from lookgen.catalog.selection import is_glob, path_matches
from lookgen.lookml.language import FIELD_LISTS
from lookgen.lookml.spelling import group_name, lookml_name
from lookgen.project.editing.rule_files import Known, RuleFiles, RulePlace, rules_picking
from lookgen.renaming.table_rules import OwnRules, set_name
from lookgen.settings.model import Settings
from lookgen.settings.options import NewColumnPolicy

_NAMING_COLUMNS = (
    *(("primary_key",), ("partition_column",), ("deleted",)),
    *(("history", key) for key in ("valid_from", "valid_to", "key", "deleted")),
)
_OF_A_ROLL_UP = ("dimensions", "measures")
_WITH_SUBSTITUTIONS = ("sql", "html", "link")


class RulesOfATable:
    def __init__(self, files: RuleFiles, table: Known, others: Iterable[Known]) -> None:
        """`others` are all the other tables."""
        self.files, self.table = files, table
        self._own = OwnRules(files, [table], others)
        self._shared = [rule for rule in rules_picking(files.table_rules, table) if rule not in self.own_rules]
        self._order = {rule: place for place, rule in enumerate(files.table_rules)}

    @property
    def own_rules(self) -> list[RulePlace]:
        return self._own.of(self.table)

    @property
    def own(self) -> RulePlace:
        """The place for what is to hold for just this table."""
        return self._own.place_for(self.table)

    def says(self, column: Known, option: str) -> object:
        given = (self.files.value(rule.at(option)) for rule in reversed(self._picking(column)))
        return next((each for each in given if each is not None), None)

    def asks_for_new_columns(self, settings: Settings) -> bool:
        given = filter(None, (self.files.value(rule.at("new_columns")) for rule in reversed(self._table_rules)))
        return next(given, settings.new_columns) == NewColumnPolicy.ASK

    def has_own_rule_for(self, column: Known) -> bool:
        return any(self._is_own(rule) and not is_glob(rule.key) for rule in self._picking(column))

    def own_rule_of(self, column: str) -> RulePlace:
        """Gives the place for what is to hold for just one column of this table."""
        named = [rule for rule in self._for_columns(self.own_rules) if rule.key.lower() == column.lower()]
        return named[-1] if named else self.own.at("columns", column)

    def carry(self, old: Known, new: Known, old_key: str, new_key: str) -> None:
        """Rewrites the table's own keys for a column, and copies what any other rule would no longer say of it."""
        key = re.compile(rf"{re.escape(old_key)}(?=\.|\Z)", re.IGNORECASE)
        new_keys = {rule: new_key + rule.key[len(old_key) :] for rule in self._column_rules if key.match(rule.key)}
        own_keys = {rule: new_keys[rule] for rule in new_keys if self._is_own(rule)}
        had = [rule.parent.at(own_keys.get(rule, rule.key)) for rule in self._picking(old)]
        self.files.rekey(own_keys)
        self.files.make_up_for(had, self._picking(new), partial(self.own_rule_of, new.path[0]))
        for rule, of_a_member in new_keys.items():
            if rule not in own_keys and of_a_member != new_key:
                self.files.fill(self.own_rule_of(of_a_member), self.files.value(rule))

    def name(self, column: Known, name: str, natural: str) -> None:
        own = [rule for rule in self._picking(column) if self._is_own(rule) and not is_glob(rule.key)]
        set_name(self.files, own, self.own_rule_of(column.path[0]), name, natural)

    def reword_columns(self, old: str, new: str) -> None:
        """Changes the options that name a column, here and in the joins that lead here."""
        change = partial(_with_word, old=old, new=new)
        for rule in self.own_rules:
            joins = (join.at(key) for join in self.files.within(rule.at("joins")) for key in ("columns", "at"))
            for place in (*(rule.at(*keys) for keys in _NAMING_COLUMNS), *joins, *self._roll_up_lists(rule)):
                self.files.reword(place, change)
        for join in (join for rule in self.files.table_rules for join in self.files.within(rule.at("joins"))):
            target = str(self.files.value(join.at("to")))
            if target in self.table.aliases or path_matches(target, self.table.path):
                self.files.reword(join.at("to_columns"), change)

    def reword_sql(self, column: Known, rewrite: Callable[[str], str]) -> None:
        """Changes the SQL that rules give the table's columns. `column` is the renamed one, by its new name."""
        for rule in self._for_columns(self.own_rules):
            self.files.reword(rule.at("sql"), rewrite)
        shared = [rule for rule in self._picking(column) if not self._is_own(rule)]
        for sql in filter(None, (self.files.value(rule.at("sql")) for rule in reversed(shared))):
            own = self.own_rule_of(column.path[0]).at("sql")
            if rewrite(sql) == sql:
                self.files.strip(own, sql)
            else:
                self.files.fill(own, rewrite(sql))

    def reword_fields(self, names: dict[str, str], alias: str) -> None:
        """Changes the options that name fields of the table's view. Explores know that view as `alias`."""
        name = "|".join(map(re.escape, names))

        def renamed(start: str, qualifier: str, text: str) -> str:
            return re.sub(rf"({start}{qualifier})({name})(?!\w)", lambda found: found[1] + names[found[2]], text)

        for rule in self.files.table_rules:
            qualifier = rf"(?:{re.escape(alias)}\.)" + ("?" if rule in self.own_rules else "")
            parts = (rule, *self.files.within(rule.at("columns")))
            lists = (each for part in parts for each in self.files.within(part) if each.key in FIELD_LISTS)
            for place in (*self._roll_up_lists(rule), *lists):
                self.files.reword(place, partial(renamed, r"(?<![\w.])", qualifier))
            for place in (part.at(key) for part in parts for key in _WITH_SUBSTITUTIONS):
                self.files.reword(place, partial(renamed, r"(?:\$\{|\{\{)\s*", qualifier))

    def _roll_up_lists(self, rule: RulePlace) -> Iterator[RulePlace]:
        return (each.at(key) for each in self.files.within(rule.at("aggregates")) for key in _OF_A_ROLL_UP)

    def _picking(self, column: Known) -> list[RulePlace]:
        return rules_picking(self._column_rules, column)

    @property
    def _table_rules(self) -> list[RulePlace]:
        """Lists the rules that pick the table, weakest first. A rule that this rename adds comes last."""
        return sorted((*self._shared, *self.own_rules), key=lambda rule: self._order.get(rule, len(self._order)))

    @property
    def _column_rules(self) -> list[RulePlace]:
        return self._for_columns(self._table_rules)

    def _for_columns(self, table_rules: Iterable[RulePlace]) -> list[RulePlace]:
        return [each for rule in table_rules for each in self.files.within(rule.at("columns"))]

    def _is_own(self, column_rule: RulePlace) -> bool:
        return column_rule.parent.parent in self.own_rules


def known_column(column: str, kind: Kind, settings: Settings, within: str = "") -> Known:
    """Gives a column with the names that it has in LookML if no rule names it. `within` is the array that it is of."""
    spelled = lookml_name(column.removeprefix(f"{within}."), "column")
    return Known((column,), (spelled, group_name(spelled, settings.time_suffixes) if kind.is_time else spelled))


def _with_word(text: str, old: str, new: str) -> str:
    return re.sub(rf"(?<![\w.]){re.escape(old)}(?!\w)", lambda _: new, text, flags=re.IGNORECASE)
