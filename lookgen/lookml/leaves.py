"""Flattens columns to the values that fields are made from, and finds the rules for each."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from types import MappingProxyType
from typing import Any, cast

from msgspec import Struct

from lookgen.catalog import Column, ColumnRef, Kind, Note, Table, Type
from lookgen.lookml.field_names import ColumnClaim
from lookgen.lookml.record import ViewRecord
from lookgen.lookml.rulebook import Matcher
from lookgen.lookml.spelling import lookml_name
from lookgen.settings.rules import Rule
from lookgen.sql import SqlSyntax

# What a rule says of a struct or an array holds for all in it, as does what it says of a leaf's last name alone.
_HANDED_DOWN = frozenset(
    {"exclude", "hidden", "required_access_grants", "view_label", "measures", "timeframes", "convert_tz"}
    | {"value_format", "value_format_name"}
)
_PATH_PART = re.compile(r'"((?:[^"]|"")*)"|([^.]+)')
_NOTHING: Mapping[str, Any] = MappingProxyType({})


class Leaf(Struct, eq=False):
    column: Column  # named by its dotted path
    path: tuple[str, ...]
    sql: str  # as it is stored, with no cast
    spelled: str
    labels: tuple[str, ...] = ()  # of the structs that it is in
    inherited: Sequence[Rule] = ()
    is_identifier: bool = False  # an element of an array such as user_ids
    rules: Sequence[Rule] = ()
    says: Mapping[str, Any] = _NOTHING
    claim: ColumnClaim = cast(ColumnClaim, None)  # set once its rules are known

    @property
    def selected(self) -> str:
        pattern = self.column.type.select
        return self.sql if pattern == "{}" else pattern.format(self.sql)


class Flattener:
    def __init__(self, table: Table, rules: Sequence[Rule], sql: SqlSyntax, previous: ViewRecord | None) -> None:
        self._table, self._sql, self._previous = table, sql, previous
        self._match = Matcher([column_rule for rule in rules for column_rule in rule.columns])
        self._columns = {column.name: column for column in table.columns}
        self.has_rules = bool(self._match.rules)
        self.used: set[Rule] = set()
        self.seen: set[str] = set()  # every path that the table has, left out or not
        self.cut_short: list[str] = []

    def of_table(self) -> list[Leaf]:
        self.seen.update(self._columns)
        leaves: list[Leaf] = []
        for name in sorted(self._columns):
            leaf = self._top(self._columns[name])
            if self.has_rules or leaf.column.type.kind.is_nested or leaf.column.type.truncated:
                leaves += self._flatten(leaf)
            else:
                leaves.append(leaf)
        return leaves

    def of_element(self, array: Leaf, element: Type, sql: str) -> list[Leaf]:
        inherited = [*array.inherited, *array.rules]
        if element.fields:
            column = array.column.of_type(element)
            return list(self._members(Leaf(column, array.path, sql, "", rules=inherited), ()))
        leaf = self._nested(array, "value", element, sql, "")
        leaf.is_identifier = array.spelled.endswith(("_id", "_ids")) or array.spelled == "ids"
        leaf.column.comment = leaf.column.comment or array.column.comment
        return list(self._flatten(leaf))

    def apply_rules(self, leaf: Leaf, *names: str) -> None:
        """`names` are generated ones that it goes by."""
        if not self.has_rules:
            return
        own = self._match((leaf.column.name,), filter(None, (leaf.spelled, *names)), leaf.column.tags)
        last = leaf.path[-1]
        loose = self._match((last,), [lookml_name(last, "column")], frozenset()) if len(leaf.path) > 1 else []
        fitting = (rule for rule in (*own, *loose) if not rule.is_bound or rule.key.lower() == leaf.column.name.lower())
        leaf.rules = self._match.in_order({*fitting, *leaf.inherited})
        leaf.says = {
            key: value for rule in leaf.rules for key, value in rule.says.items() if key in _HANDED_DOWN or rule in own
        }
        self.used.update(leaf.rules)

    def _top(self, column: Column) -> Leaf:
        sql = f"${{TABLE}}.{self._sql.quote(column.name)}"
        leaf = Leaf(column, (column.name,), sql, lookml_name(column.name, "column"))
        if column.expression:
            sources = {
                part: self._top(self._columns[part.name]) for part in column.expression if isinstance(part, ColumnRef)
            }
            leaf.sql = "".join(
                sources[part].sql if isinstance(part, ColumnRef) else str(part) for part in column.expression
            )
            for source in sources.values():
                self.apply_rules(source)
            leaf.inherited = [rule for source in sources.values() for rule in source.rules]
        return leaf

    def _flatten(self, leaf: Leaf) -> Iterator[Leaf]:
        self.seen.add(leaf.column.name)
        self.apply_rules(leaf)
        of = leaf.column.type
        if of.truncated:
            self.cut_short.append(leaf.column.name)
            of = self._with_known_members(leaf)
        if of.kind is Kind.STRUCT and of.fields:
            leaf.column = leaf.column.of_type(of)
            label = leaf.says["label"].text if "label" in leaf.says else leaf.path[-1]
            yield from self._members(leaf, (*leaf.labels, label))
            return
        if of.kind is Kind.STRUCT or (of.kind is Kind.ARRAY and not (of.element and self._sql.unnest)):
            leaf.column = leaf.column.of_type(replace(of, kind=Kind.OTHER))
        yield leaf
        if "paths" in leaf.says and leaf.column.type.kind in (Kind.STRING, Kind.OTHER):
            yield from self._paths(leaf)

    def _members(self, struct: Leaf, labels: tuple[str, ...]) -> Iterator[Leaf]:
        prefix = struct.says.get("name", struct.spelled)
        for name, of in sorted(struct.column.type.fields, key=lambda member: member[0]):
            leaf = self._nested(struct, name, of, self._sql.field_of(struct.sql, name), prefix)
            leaf.labels = labels
            yield from self._flatten(leaf)

    def _paths(self, parent: Leaf) -> Iterator[Leaf]:
        for path, kind_name in sorted(parent.says["paths"].items()):
            kind, keys = Kind(kind_name), path.split(".")
            sql = self._sql.json_value(parent.sql, parent.column.type, keys)
            if kind is Kind.BOOLEAN:
                sql = f"CASE LOWER({sql}) WHEN 'true' THEN TRUE WHEN 'false' THEN FALSE END"
            sql = self._sql.from_text.get(kind, "{}").format(sql)
            leaf = parent
            for key in keys:
                prefix = leaf.says.get("name", leaf.spelled)
                leaf = self._nested(leaf, key, Type(kind, text=kind_name), sql, prefix)
                self.apply_rules(leaf)
            leaf.labels = (*parent.labels, *leaf.path[len(parent.path) - 1 : -1])
            self.seen.add(leaf.column.name)
            yield leaf

    def _nested(self, parent: Leaf, name: str, of: Type, sql: str, prefix: str) -> Leaf:
        dotted = f"{parent.column.name}.{name}"
        if re.search(r'[."]', name) or dotted in self._columns:  # it would read as another path
            dotted = f'{parent.column.name}."' + name.replace('"', '""') + '"'
        note = self._table.nested.get(dotted.lower(), Note())
        column = Column(dotted, of, note.comment, note.tags, parent.column.readable, note.values)
        spelled = lookml_name(name, "column")
        if prefix:
            spelled = lookml_name(f"{prefix}__{spelled}", "column")
        return Leaf(column, (*parent.path, name), sql, spelled, inherited=[*parent.inherited, *parent.rules])

    def _with_known_members(self, struct: Leaf) -> Type:
        """Members that the warehouse did not print are still there, so the view keeps those that it has."""
        of, prefix = struct.column.type, f"{struct.column.name}."
        if of.kind is not Kind.STRUCT:
            return of
        members = dict(of.fields)
        records = (each for view in (self._previous.all_views if self._previous else ()) for each in view.columns)
        for record in (each for each in records if each.column.startswith(prefix)):
            first, *deeper = _PATH_PART.finditer(record.column.removeprefix(prefix))
            name = first[2] or first[1].replace('""', '"')
            members.setdefault(name, Type(Kind.STRUCT, truncated=True) if deeper else self._sql.parse_type(record.type))
        return replace(of, fields=tuple(members.items()))
