"""Works out the rules under which the generated view says nothing that the hand-written one does not."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from lookgen.adoption.likeness import DIMENSIONS, HOW_IT_IS_SELECTED, MEMBERS, Likeness, Part, Side
from lookgen.adoption.reasons import CannotAdoptError
from lookgen.analysis.compare.sql import inputs_of, meaning_of
from lookgen.analysis.resolve.objects import View
from lookgen.catalog import Kind
from lookgen.generation.views.file import RenderedView
from lookgen.lookml.blocks import Block, field_names
from lookgen.lookml.language import GRANTS
from lookgen.lookml.parser import parse
from lookgen.lookml.vocabulary import DATE_TIMEFRAMES
from lookgen.settings.rules import can_say
from lookgen.stored.record import ColumnRecord
from lookgen.warehouse.syntax import SqlSyntax

Rule = dict[str, Any]  # as it is written in the file


@dataclass
class Decisions:
    rule: Rule  # empty if the generated view stays as it is
    needless: dict[Part, set[str]]  # the parameters that the refinement loses
    gained: dict[Part, list[str]]  # and the statements that it gains
    extends: str = ""  # the generated view, if that has another name


class Decider:
    """Works out the rule for one view, which is given over what it extends and without its refinements.

    Each step renders the generated view, and adds to the rule whatever stands between that and `view`.
    """

    def __init__(self, view: View, render: Callable[[Rule], RenderedView], syntax: SqlSyntax) -> None:
        self._view, self._written, self._render_with, self._syntax = view, Side(view, syntax), render, syntax
        self._rule: Rule = {"name": view.name, "new_columns": "hide"}
        self._columns: defaultdict[str, Rule] = defaultdict(dict)
        self._selecting: dict[str, Block] = {}  # by column: the hand-written field that the generated one stands for
        self._rendered_rule = ""
        self._render()

    def decide(self, *, add_columns: bool, may_be_joined: bool) -> Decisions:
        at_first = self._rendered.record
        if may_be_joined or at_first.partition:
            self._rule["explore"] = False
        if not add_columns:
            self._rule["measures"] = []
        if at_first.history:
            self._rule["history"] = False
        if at_first.deleted:
            self._rule["deleted"] = False
        for step in (self._pair_columns, self._keep_names, self._give_up_on_names, self._say_no_more):
            step()
            self._leave_out_others(add_columns)
            self._render()
        keys = [key.name for key in self._view.keys]
        if keys != [self._rendered.record.key_field] and (keys or at_first.key):
            self._rule["primary_key"] = []
            self._render()
        if self._rendered.has_explore:
            self._rule["explore"] = False
        self._omit_own_fields()
        self._render()
        return Decisions(self._whole_rule(), self._likeness.needless(), self._likeness.unstated_sql())

    def _whole_rule(self) -> Rule:
        columns = {column: rule for column, rule in sorted(self._columns.items()) if rule}
        return self._rule | ({"columns": columns} if columns else {})

    def _render(self) -> None:
        rule = self._whole_rule()
        if repr(rule) != self._rendered_rule:
            self._rendered_rule, self._rendered = repr(rule), self._render_with(rule)
            node = next((each for each in parse(self._rendered.text) if each.value == self._view.name), None)
            if node is None:
                raise CannotAdoptError(f"a rule names its view {self._rendered.record.view}")
            self._generated = Side(View(self._view.name, Block([node])), self._syntax)
            self._likeness = Likeness(self._written, self._generated)

    def _dimension_of(self, column: ColumnRecord) -> Block | None:
        return self._generated.stated.get(("dimension_group" if column.kind.is_time else "dimension", column.name))

    def _stored(self, column: ColumnRecord) -> str:
        """Gives the normal form of SQL that only selects the column."""
        return meaning_of(f"${{TABLE}}.{self._syntax.quote(column.column)}", self._syntax)

    def _paired(self) -> Iterator[tuple[ColumnRecord, Block, Rule]]:
        for column in self._rendered.record.columns:
            if field := self._selecting.get(column.column):
                yield column, field, self._columns[column.column]

    def _pair_columns(self) -> None:
        """Pairs each column with a field that only selects it, or else with its namesake that reads nothing else."""
        fields = self._view.block.blocks
        by_sql: defaultdict[str | None, list[Block]] = defaultdict(list)
        for part, own in self._written.stated.items():
            if own.key in DIMENSIONS and len(own.layers) == 1 and can_say("name", own.name):
                by_sql[self._written.meaning(part, "sql")].append(fields[part])
        for column in self._rendered.record.columns:
            stored, generated = self._stored(column), self._dimension_of(column)
            selected = meaning_of(generated.get("sql"), self._syntax) if generated else stored
            if alike := by_sql.pop(stored, None) or by_sql.pop(selected, None):
                self._selecting[column.column] = next((each for each in alike if each.name == column.name), alike[0])
            elif generated and self._reads_only(_part(generated), stored):
                self._selecting[column.column] = fields[_part(generated)]
        for column, field, rule in self._paired():
            rule |= _kind_and_timeframes(column, field)

    def _reads_only(self, part: Part, column: str) -> bool:
        own = self._written.stated.get(part)
        sql = own.get("sql") if own and len(own.layers) == 1 else ""
        return "${EXTENDED}" not in sql and inputs_of(sql, self._syntax) == {column}

    def _leave_out_others(self, add_columns: bool) -> None:
        fields = self._view.field_blocks
        taken = {*self._view.fields, *(field.name for field in fields)}
        guarded = {name for field in fields if field.items(GRANTS) for name in self._written.inputs(_part(field))}
        for column in self._rendered.record.columns:
            if column.column in self._selecting:
                continue
            if not add_columns or self._stored(column) in guarded or taken & {column.name, *column.dimensions}:
                self._columns[column.column] = {"exclude": True}
            elif not taken.isdisjoint(column.measures):
                self._columns[column.column]["measures"] = []

    def _keep_names(self) -> None:
        for column, field, rule in self._paired():
            if column.name != field.name:
                rule["name"] = field.name
            if column.measures and "measures" not in self._rule:
                rule["measures"] = []

    def _give_up_on_names(self) -> None:
        """Excludes each column whose generated field cannot have the hand-written names.

        That field then stays whole.
        """
        for column, field, _ in list(self._paired()):
            if not _has_the_names_of(field, column):
                del self._selecting[column.column]
                self._columns[column.column] = {"exclude": True}

    def _say_no_more(self) -> None:
        for column, field, rule in self._paired():
            if self._dimension_of(column):
                part = _part(field)
                own = self._written.stated[part]
                for key in (key for key in HOW_IT_IS_SELECTED if key in own.parameters):
                    if not self._likeness.agrees(part, key) and can_say(key, own.get(key)):
                        rule[key] = {"yes": True, "no": False}.get(own.get(key), own.get(key))
                if surplus := [key for key in self._likeness.surplus(part) if key != "primary_key"]:
                    rule["omit"] = surplus

    def _omit_own_fields(self) -> None:
        """Omits the generated fields of no one column, such as `count`, unless the hand-written view has their like."""
        record, view = self._rendered.record, self._generated.view
        of_no_column = {*record.dimensions, *record.measures}
        omitted = self._likeness.surplus(self._generated.itself)
        for member in view.block.each(*MEMBERS):
            if member.key == "set" or not of_no_column.isdisjoint(field_names(member)):
                reads_others = any(each.is_in_sql for each in view.references.get(member, ()))
                if reads_others or _part(member) not in self._written.stated or self._likeness.surplus(_part(member)):
                    omitted.append(member.name)
        if omitted:
            self._rule["omit"] = omitted


def _part(block: Block) -> Part:
    return block.key, block.name


def _has_the_names_of(field: Block, column: ColumnRecord) -> bool:
    if column.name != field.name or column.kind.is_time != (field.key == "dimension_group"):
        return False
    return field.key == "dimension" or not field.items("timeframes") or {*column.dimensions} == {*field_names(field)}


def _kind_and_timeframes(column: ColumnRecord, field: Block) -> Rule:
    if field.key == "dimension":
        return {"kind": "string"} if column.kind.is_time or column.kind is Kind.ARRAY else {}
    rule: Rule = {}
    frames = list(dict.fromkeys(field.items("timeframes")))
    if not column.kind.is_time or (column.kind is Kind.DATE and not set(frames) <= set(DATE_TIMEFRAMES)):
        rule["kind"] = "timestamp"
    has_them = {f"{column.name}_{frame}" for frame in frames} == set(column.dimensions)
    return rule | ({"timeframes": frames} if not has_them and can_say("timeframes", frames) else {})
