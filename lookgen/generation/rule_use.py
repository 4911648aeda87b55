"""Notices rules that match nothing. A mistyped key would otherwise leave, say, a private column in without a word."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from lookgen.catalog import Table
from lookgen.findings import Finding
from lookgen.generation.views.protection import protects, protects_any
from lookgen.plumbing.text import Vocabulary
from lookgen.settings.rules import ColumnRule, TableRule

_NO_SUGGESTION = "Mend its key, or remove it."


class IdleRule(NamedTuple):
    finding: Finding
    keys: tuple[str, ...]  # the way to it in its file
    is_bound: bool
    is_a_policy: bool  # it protects something or is for many tables, and so may be meant for what is yet to come

    @property
    def may_be_mistyped(self) -> bool:
        return self.finding.fix != _NO_SUGGESTION


class RuleUse:
    def __init__(self, rules: Sequence[TableRule]) -> None:
        self._rules = rules
        self._used: set[TableRule | ColumnRule] = set()
        self._tables_of: dict[TableRule, list[Table]] = {}  # of each rule that names columns

    def add(self, rules: Iterable[TableRule | ColumnRule]) -> None:
        self._used.update(rules)

    def excuse_columns_of(self, rules: Iterable[TableRule]) -> None:
        """Counts these rules' column rules as used, for a table whose columns are not looked at."""
        self._used.update(each for rule in rules for each in rule.columns)

    def add_table(self, table: Table, rules: Iterable[TableRule], used: Iterable[ColumnRule]) -> None:
        self._used.update(used)
        for rule in (rule for rule in rules if rule.exact_columns):
            self._tables_of.setdefault(rule, []).append(table)

    @property
    def idle_table_rules(self) -> list[TableRule]:
        return [rule for rule in self._rules if rule.is_exact and not rule.is_bound and rule not in self._used]

    def idle_rules(self, tables: Sequence[Table]) -> Iterator[IdleRule]:
        if idle := self.idle_table_rules:
            names = Vocabulary(table.name.table.lower() for table in tables)
            for rule in idle:
                yield IdleRule(_unused(rule, names, "table"), ("tables", rule.key), False, protects_any(rule))
        for owner, its_tables in self._tables_of.items():
            if idle_columns := [rule for rule in owner.exact_columns if rule not in self._used]:
                names = Vocabulary(column.name.lower() for table in its_tables for column in table.columns)
                for each in idle_columns:
                    keys, is_kept = ("tables", owner.key, "columns", each.key), protects(each.options)
                    yield IdleRule(_unused(each, names, "column"), keys, each.is_bound, is_kept or not owner.is_exact)


def _unused(rule: TableRule | ColumnRule, known: Vocabulary, noun: str) -> Finding:
    fix = known.suggestion(rule.key).strip() or _NO_SUGGESTION
    return Finding("rule-unused", f"the rule {rule.where} matches no {noun}", fix)
