"""Flattens a table's columns to the values that fields are made from, and applies the rules to each."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace

from msgspec import Struct

from lookgen.catalog import Column, ColumnRef, Kind, Note, Table, Type
from lookgen.errors import UnusableTableError
from lookgen.generation.config import RunConfig
from lookgen.generation.names.fields import ColumnClaim
from lookgen.generation.rules import ColumnRules
from lookgen.generation.templates import verbatim
from lookgen.lookml.spelling import group_name, lookml_name
from lookgen.plumbing.text import shown
from lookgen.settings.options import NO_COLUMN_OPTIONS, ColumnOptions
from lookgen.settings.rules import ColumnRule
from lookgen.stored.record import BOOKKEEPING, ONLY_FOR_JOINS, ViewRecord
from lookgen.warehouse.type_parser import MAX_DEPTH

_PATH_PART = re.compile(r'"((?:[^"]|"")*)"|([^.]+)')
_TIME_IN_NUMBER = {"epoch": Kind.TIMESTAMP, "yyyymmdd": Kind.DATE}


class Leaf(Struct, eq=False, gc=False):
    column: Column  # named by its dotted path
    path: tuple[str, ...]
    sql: str  # as it is stored, with no cast
    claim: ColumnClaim
    labels: tuple[str, ...] = ()  # of the structs that it is in
    inherited: Sequence[ColumnRule] = ()
    array_name: str = ""  # if it is a plain element, which has no name of its own
    rules: Sequence[ColumnRule] = ()
    options: ColumnOptions = NO_COLUMN_OPTIONS
    behind: str = ""  # a masked column that it is read from
    within: Sequence["Leaf"] = ()  # the paths and members that its own value shows too
    has_refined_mask: bool = False
    is_unasked: bool = False  # it arrived hidden, or the array that it is in did

    @property
    def mask(self) -> str:
        """Names the column whose mask this leaf is behind, which is its own if its rule has `sql`."""
        return self.column.name if "sql" in self.options.parameters else self.behind

    @property
    def withheld_part(self) -> str:
        """Names an excluded or masked path that the field would show.

        A rule's `sql` decides for itself what is shown.
        """
        parts = () if "sql" in self.options.parameters else self.within
        return next((each.column.name for each in parts if each.options.exclude or each.mask), "")

    @property
    def may_merge_values(self) -> bool:
        """Whether its field may give one value for several stored ones, and so cannot be part of a key."""
        return "sql" in self.options.parameters and not self.options.one_to_one

    @property
    def masked_sql(self) -> str:
        """Gives SQL that reads the value through its refinement's mask or its rule's `sql`, if it has one."""
        if self.has_refined_mask:
            return f"${{{self.claim.name}}}"
        return f"({verbatim(own)})" if (own := self.options.text("sql")) else self.sql

    @property
    def is_bookkeeping(self) -> bool:
        return BOOKKEEPING in self.claim.flags

    @property
    def is_hidden_by_default(self) -> bool:
        return BOOKKEEPING in self.claim.flags or ONLY_FOR_JOINS in self.claim.flags

    @property
    def is_hidden(self) -> bool:
        return self.options.parameters.get("hidden", self.is_hidden_by_default) is True

    @property
    def selected(self) -> str:
        pattern = self.column.type.select
        return self.sql if pattern == "{}" else pattern.format(self.sql)


class Flattener:
    def __init__(self, table: Table, rules: ColumnRules, config: RunConfig, previous: ViewRecord | None) -> None:
        self._table, self._rules, self._sql, self._previous = table, rules, config.sql, previous
        self._time_suffixes, self._has_rules = config.settings.time_suffixes, bool(rules)
        self._columns = {column.name: column for column in table.columns}
        self.seen = set(self._columns)  # every path that the table has, left out or not
        self.cut_short: list[str] = []
        self.leaves: list[Leaf] = []  # of all its views so far
        # Paths that a rule may protect though no `paths` gives them a field.
        tagged = (path for path, note in table.nested.items() if note.tags)
        named = {path.lower() for path in (*rules.protected_paths, *tagged)} if rules else set()
        self._named_paths = sorted(named.difference(map(str.lower, self._columns))) if named else []

    def of_table(self) -> list[Leaf]:
        columns = self._columns | self._redefined() if self._table.redefined else self._columns
        leaves: list[Leaf] = []
        for name in sorted(columns):
            leaves += self._flatten(self._top(columns[name]))
        return leaves

    def _redefined(self) -> dict[str, Column]:
        """Gives the columns that dbt redefines, except one that the view has as another kind, whose fields would go."""
        had = {each.column: each.kind for each in self._previous.columns} if self._previous else {}
        given = self._table.redefined.items()
        return {name: column for name, column in given if had.get(name, column.type.kind) is column.type.kind}

    def of_element(self, array: Leaf, element: Type, sql: str) -> list[Leaf]:
        if element.fields:
            struct = Leaf(array.column.of_type(element), array.path, sql, array.claim, rules=array.rules)
            return list(self._members(struct, "", ()))
        leaf = self._nested(array, "value", element, sql, "")
        leaf.array_name = array.array_name or array.claim.spelled
        leaf.column.comment = leaf.column.comment or array.column.comment
        return list(self._flatten(leaf))

    def apply_rules(self, leaf: Leaf) -> None:
        """Applies the rules that match any name that the leaf has so far."""
        claim = leaf.claim
        names = (claim.spelled, claim.natural, claim.asked or "", claim.name)
        leaf.rules, leaf.options = self._rules.apply(leaf.column, leaf.path, names, leaf.inherited)

    def tags_of(self, leaf: Leaf) -> frozenset[str]:
        """Gives a leaf's tags, and those of what it is in or is made from, since rules for those reach it too."""
        top = self._columns[leaf.path[0]]
        if leaf.column is top and not top.expression:
            return top.tags
        sources = (self._columns[part.name] for part in top.expression if isinstance(part, ColumnRef))
        around = (self._table.nested.get(".".join(leaf.path[:end]).lower()) for end in range(2, len(leaf.path)))
        return top.tags.union(leaf.column.tags, *(each.tags for each in (*sources, *around) if each))

    def had_view(self, array: Leaf) -> bool:
        fold, views = self._sql.fold_column, self._previous.children if self._previous else ()
        return any(fold(view.array) == fold(array.column.name) for view in views)

    def _leaf(
        self,
        column: Column,
        path: tuple[str, ...],
        sql: str,
        spelled: str,
        inherited: Sequence[ColumnRule],
        is_retaken: bool = False,
    ) -> Leaf:
        kind = column.type.kind
        natural = group_name(spelled, self._time_suffixes) if kind.is_time else spelled
        leaf = Leaf(column, path, sql, ColumnClaim(column.name, kind, spelled, natural), (), inherited)
        if self._has_rules:
            self.apply_rules(leaf)
        if not leaf.rules:
            return leaf
        is_time = "datatype" in leaf.options.parameters and kind is Kind.NUMBER
        in_number = _TIME_IN_NUMBER.get(leaf.options.text("datatype") or "") if is_time else None
        if (taken_for := leaf.options.kind or in_number or kind) is not kind and not is_retaken:
            column = column.of_type(replace(column.type, kind=taken_for))
            return self._leaf(column, path, sql, spelled, inherited, is_retaken=True)
        if leaf.options.name:
            leaf.claim.asked = leaf.options.name
            self.apply_rules(leaf)
        return leaf

    def _top(self, column: Column) -> Leaf:
        name = column.name
        if column.expression:
            return self._computed(column)
        return self._leaf(column, (name,), f"${{TABLE}}.{self._sql.quote(name)}", lookml_name(name, "column"), ())

    def _computed(self, column: Column) -> Leaf:
        references = (part for part in column.expression if isinstance(part, ColumnRef))
        sources = {part: self._top(self._columns[part.name]) for part in references}
        sql = "".join(sources[part].sql if isinstance(part, ColumnRef) else str(part) for part in column.expression)
        rules = (rule for part, source in sources.items() if part.name != column.name for rule in source.rules)
        # The other tools hide or rename a column, and still show what is made from it.
        inherited = [rule for rule in rules if not rule.is_borrowed or rule.options.restriction or rule.options.grants]
        leaf = self._leaf(column, (column.name,), verbatim(sql), lookml_name(column.name, "column"), inherited)
        leaf.behind = max((source.mask for source in sources.values()), default="")
        leaf.within = [part for source in sources.values() for part in self._parts_of(source)]
        return leaf

    def _parts_of(self, whole: Leaf) -> Iterator[Leaf]:
        """Yields the members, elements and paths that are in a value, at every depth."""
        for leaf in self._flatten(whole):
            yield from leaf.within if leaf is whole else (leaf, *leaf.within)
            if leaf.claim.kind is Kind.ARRAY and (element := leaf.column.type.element):
                for each in self.of_element(leaf, element, ""):
                    yield from (each, *self._parts_of(each))

    def _flatten(self, leaf: Leaf) -> Iterable[Leaf]:
        of = leaf.column.type
        if of.is_too_deep and not leaf.options.exclude:
            why = f"the type of column {shown(leaf.column.name)} is nested more than {MAX_DEPTH} levels deep"
            raise UnusableTableError(why, "Exclude that column with a rule.")
        if of.truncated:
            self.cut_short.append(leaf.column.name)
            of = self._with_known_members(leaf)
        if of.kind.is_nested:
            if of.kind is Kind.STRUCT and of.fields:
                leaf.column = leaf.column.of_type(of)
                label = leaf.options.text("label")
                return self._members(leaf, _prefix(leaf), (*leaf.labels, leaf.path[-1] if label is None else label))
            if of.kind is Kind.STRUCT or not (of.element and self._sql.unnest):
                leaf.column, leaf.claim.kind = leaf.column.of_type(replace(of, kind=Kind.OTHER)), Kind.OTHER
        may_have_paths = leaf.options.paths or self._named_paths
        if may_have_paths and leaf.claim.kind in (Kind.STRING, Kind.OTHER) and not of.unselectable:
            return self._with_paths(leaf)
        return (leaf,)

    def _with_paths(self, whole: Leaf) -> list[Leaf]:
        """Gives a JSON column and the leaves of its `paths`, each of which is told what lies within it."""
        given = sorted((whole.options.paths or {}).items())
        paths = [self._at_path(whole, path.split("."), kind) for path, kind in given]
        fieldless = list(self._fieldless_paths(whole, {each.column.name.lower() for each in paths}))
        self.leaves += fieldless
        parts = [*paths, *fieldless]
        whole.within = [*whole.within, *parts]
        for outer in paths:
            prefix = f"{outer.column.name.lower()}."
            outer.within = [each for each in parts if each.column.name.lower().startswith(prefix)]
        return [whole, *paths]

    def _fieldless_paths(self, whole: Leaf, with_fields: Collection[str]) -> Iterator[Leaf]:
        # A path in a plain element may be written without the element's `value`.
        prefix = f"{whole.column.name.removesuffix('.value') if whole.array_name else whole.column.name}.".lower()
        for dotted in self._named_paths:
            if dotted.startswith(prefix) and dotted not in (*with_fields, whole.column.name.lower()):
                column = Column(dotted, Type(Kind.OTHER), tags=self._table.nested.get(dotted, Note()).tags)
                path = (*whole.path, *dotted.removeprefix(prefix).split("."))
                yield self._leaf(column, path, whole.sql, lookml_name(dotted, "column"), whole.rules)

    def _members(self, struct: Leaf, prefix: str, labels: tuple[str, ...]) -> Iterator[Leaf]:
        for name, of in sorted(struct.column.type.fields, key=lambda member: member[0]):
            leaf = self._nested(struct, name, of, self._sql.field_of(struct.sql, name), prefix)
            leaf.labels, leaf.behind = labels, struct.mask
            yield from self._flatten(leaf)

    def _at_path(self, parent: Leaf, keys: list[str], kind: Kind) -> Leaf:
        leaf, sql = parent, self._sql.json_leaf(parent.sql, parent.column.type, keys, kind)
        of = Type(kind, text=str(kind), exact_text=self._sql.parse_type(str(kind)).exact_text)
        for key in keys:
            mask, leaf = leaf.mask, self._nested(leaf, key, of, sql, _prefix(leaf))
            leaf.behind = mask
        leaf.labels = (*parent.labels, *leaf.path[len(parent.path) - 1 : -1])
        return leaf

    def _nested(self, parent: Leaf, name: str, of: Type, sql: str, prefix: str) -> Leaf:
        dotted = f"{parent.column.name}.{name}"
        if re.search(r'[."]', name) or dotted in self._columns:  # it would read as another path
            dotted = f'{parent.column.name}."' + name.replace('"', '""') + '"'
        self.seen.add(dotted)
        note = self._table.nested.get(dotted.lower(), Note())
        column = Column(dotted, of, note.comment, note.tags, parent.column.readable, note.values)
        spelled = lookml_name(name, "column")
        if prefix:
            spelled = lookml_name(f"{prefix}__{spelled}", "column")
        return self._leaf(column, (*parent.path, name), sql, spelled, parent.rules)

    def _with_known_members(self, struct: Leaf) -> Type:
        """Adds the members that the view has to a struct whose type the warehouse printed only in part."""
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


def _prefix(parent: Leaf) -> str:
    return parent.claim.asked or parent.claim.spelled
