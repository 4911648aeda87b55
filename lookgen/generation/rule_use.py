"""Notices rules that match nothing. A mistyped key would otherwise leave, say, a private column in without a word."""

from collections.abc import Iterable, Iterator, Sequence

from lookgen.catalog import Table
from lookgen.findings import Finding
from lookgen.settings.rules import ColumnRule, TableRule
from lookgen.text import Vocabulary


class RuleUse:
    def __init__(self, rules: Sequence[TableRule]) -> None:
        self._rules = rules
        self._used: set[TableRule | ColumnRule] = set()
        self._tables_of: dict[TableRule, list[Table]] = {}  # of each rule that names columns

    def add(self, rules: Iterable[TableRule | ColumnRule]) -> None:
        self._used.update(rules)

    def excuse_columns_of(self, rules: Iterable[TableRule]) -> None:
        """For a table whose columns are not looked at."""
        self._used.update(each for rule in rules for each in rule.columns)

    def add_table(self, table: Table, rules: Iterable[TableRule], used: Iterable[ColumnRule]) -> None:
        self._used.update(used)
        for rule in (rule for rule in rules if rule.exact_columns):
            self._tables_of.setdefault(rule, []).append(table)

    @property
    def idle_table_rules(self) -> list[TableRule]:
        return [rule for rule in self._rules if rule.is_exact and not rule.is_bound and rule not in self._used]

    def findings(self, tables: Sequence[Table]) -> Iterator[Finding]:
        if idle := self.idle_table_rules:
            names = Vocabulary(table.name.table.lower() for table in tables)
            yield from (_unused(rule, names, "table") for rule in idle)
        for owner, its_tables in self._tables_of.items():
            if idle_columns := [rule for rule in owner.exact_columns if rule not in self._used]:
                names = Vocabulary(column.name.lower() for table in its_tables for column in table.columns)
                yield from (_unused(rule, names, "column") for rule in idle_columns)


def _unused(rule: TableRule | ColumnRule, known: Vocabulary, noun: str) -> Finding:
    fix = known.suggestion(rule.key).strip() or "Mend its key, or remove it."
    return Finding("rule-unused", f"the rule {rule.where} matches no {noun}", fix)
