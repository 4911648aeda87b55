"""Settles everything about a table's columns before rendering: which are in, their rules, names and key."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from lookgen.catalog import Column, Kind, Table
from lookgen.errors import SettingsError
from lookgen.findings import Finding
from lookgen.lookml.escape import unwritable_part
from lookgen.lookml.field_names import ColumnClaim, Namespace, name_columns
from lookgen.lookml.record import ColumnRecord, ViewRecord
from lookgen.lookml.rulebook import Matcher, refuse_late_naming, verdict
from lookgen.lookml.spelling import group_name, lookml_name
from lookgen.settings.model import Settings
from lookgen.settings.parameters import DATE_TIMEFRAMES
from lookgen.settings.rules import Rule
from lookgen.sql import SqlSyntax
from lookgen.text import listed, shown

_TIME_IN_NUMBER = {"epoch": Kind.TIMESTAMP, "yyyymmdd": Kind.DATE}


@dataclass(eq=False, slots=True)
class NamedColumn:
    column: Column
    claim: ColumnClaim
    rules: list[Rule]
    says: dict[str, Any]


class Columns:
    def __init__(
        self,
        table: Table,
        rules: Sequence[Rule],
        previous: ViewRecord | None,
        settings: Settings,
        sql: SqlSyntax,
    ) -> None:
        self.findings: list[Finding] = []
        self._table, self._settings = table, settings
        self._previous_key = previous.key if previous else ()
        self._match = Matcher([column_rule for rule in rules for column_rule in rule.columns])
        earlier = {sql.fold(record.column): record for record in previous.columns} if previous else {}
        self.all = [
            self._before_naming(column, earlier.get(sql.fold(column.name)))
            for column in sorted(table.columns, key=lambda column: column.name)
        ]
        wanted = [each for each in self.all if not each.says.get("exclude") and self._usable(each)]
        self.space: Namespace = name_columns([each.claim for each in wanted], previous)
        for each in wanted:
            self._after_naming(each)
        self.included = sorted(wanted, key=lambda each: each.claim.name)
        for each in self.included:
            self.findings += self._type_warnings(each.column)

    def key(self, rule: Rule | None, must_match: bool) -> list[NamedColumn]:
        """The key that `rule` gives, else the declared one. Never a guess, and never part of one."""
        names = rule.says["primary_key"] if rule else self._declared_key()
        key = []
        for name in names:
            if found := self._find(name):
                key.append(found)
            elif rule and must_match:
                raise SettingsError(
                    f"{rule.where}: primary_key names {shown(name)}, but {shown(self._table.name)} has no "
                    f"such column. It has: {listed([each.column.name for each in self.all], 20)}."
                )
            elif rule:
                return self.key(None, must_match)  # a glob's key is for the tables that have it
        if len(key) < len(names) or any(each not in self.included for each in key):
            self._warn(
                "key-left-out",
                f"the view has no primary key, because part of the key ({listed(names)}) is left out",
                "Hide that column instead, or name another key with a primary_key rule.",
            )
            return []
        return key

    def _declared_key(self) -> tuple[str, ...]:
        """Of several that would do, the one that the view has stays."""
        keys = [key for key in (self._table.primary_key, *self._table.other_keys) if key]
        return next((key for key in keys if key == self._previous_key), keys[0] if keys else ())

    def _find(self, name: str) -> NamedColumn | None:
        exact = (each for each in self.all if each.column.name == name)
        loose = (each for each in self.all if name.lower() in (each.column.name.lower(), each.claim.name))
        return next(exact, None) or next(loose, None)

    def _before_naming(self, column: Column, previous: ColumnRecord | None) -> NamedColumn:
        spelled = lookml_name(column.name, "column")
        if column.type.kind is Kind.NUMBER and self._match.rules:
            datatype = verdict(self._rules(column, spelled)).get("datatype", "")
            column = replace(column, type=replace(column.type, kind=_TIME_IN_NUMBER.get(datatype, Kind.NUMBER)))
        kind = column.type.kind
        natural = group_name(spelled, self._settings.time_suffixes) if kind.is_time else spelled
        if previous and previous.kind.is_time != kind.is_time:
            previous = None
        claim = ColumnClaim(column.name, kind, spelled, natural, previous)
        rules = self._rules(column, spelled, natural)
        if asked := verdict(rules).get("name"):
            rules = self._rules(column, spelled, natural, asked)
        says = verdict(rules)
        claim.asked = asked
        if kind.is_time:
            frames = says.get("timeframes", self._settings.timeframes)
            fitting = (frame for frame in frames if kind is Kind.TIMESTAMP or frame in DATE_TIMEFRAMES)
            claim.timeframes = tuple(fitting) or ("date",)
        return NamedColumn(column, claim, rules, says)

    def _after_naming(self, each: NamedColumn) -> None:
        claim = each.claim
        if claim.asked and claim.asked != claim.name:
            self._warn(
                "name-taken",
                f"a rule names column {shown(claim.source)} {claim.asked}, which another field has, "
                f"so it is {claim.name}",
                "Rename or exclude the other one too.",
            )
        if claim.name not in (claim.natural, claim.spelled, claim.asked):
            rules = self._rules(each.column, claim.spelled, claim.natural, claim.asked or "", claim.name)
            refuse_late_naming(rules, each.rules, claim.name, claim.source)
            each.rules, each.says = rules, verdict(rules)

    def _rules(self, column: Column, *names: str) -> list[Rule]:
        return self._match((column.name,), filter(None, names), column.tags)

    def _usable(self, each: NamedColumn) -> bool:
        name = each.column.name
        if part := unwritable_part(name):
            message = f"column {shown(name)} is left out, because LookML cannot write {part} in SQL"
            self._warn("column-skipped", message, "Rename it in the warehouse.")
            return False
        if not each.column.readable:
            fate = "keeps its fields" if each.claim.previous else "is left out"
            message = f"this login may not read column {shown(name)}, which {fate}"
            self._warn("column-unreadable", message, "Grant SELECT on it, or exclude it with a rule.")
            return each.claim.previous is not None
        return True

    def _type_warnings(self, column: Column) -> Iterator[Finding]:
        place = str(self._table.name)
        if column.type.truncated:
            yield Finding("type-cut-short", f"the type of column {shown(column.name)} is cut short", place=place)
        elif not column.type.known:
            message = f"column {shown(column.name)} has the unknown type {shown(column.type.text)}"
            fix = "A rule can give it another type and sql."
            yield Finding("unknown-type", f"{message}, and is shown as text", fix, place)

    def _warn(self, code: str, message: str, fix: str) -> None:
        self.findings.append(Finding(code, message, fix, str(self._table.name)))
