"""Compares one view, as a model resolves it, before and after."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from lookgen.analysis.compare.columns import table_change, type_changes, uninherited_record
from lookgen.analysis.compare.parameters import (
    Difference,
    Parameter,
    differences,
    emptied,
    keys_alike,
    parameters_of,
    says_the_same,
)
from lookgen.analysis.compare.presentation import is_restyling
from lookgen.analysis.compare.sql import inputs_of
from lookgen.analysis.resolve import defaults
from lookgen.analysis.resolve.objects import View
from lookgen.lookml.blocks import Block, alias_names, field_names, has_own_sql, other_names
from lookgen.lookml.language import GRANTS
from lookgen.lookml.vocabulary import FIELD_KEYS
from lookgen.plumbing.text import contrasted, listed, shown
from lookgen.result.changes import Change, ChangeKind
from lookgen.stored.delta import column_delta
from lookgen.warehouse.syntax import SqlSyntax

# These show in which fields there are, or in what each inherits.
_SEEN_IN_FIELDS = (*FIELD_KEYS, "set", "fields_hidden_by_default")
_SEEN_ELSEWHERE = ("alias", "timeframes", "intervals", "primary_key")
_FOLLOW_THE_COLUMN = ("type", "datatype", "convert_tz", "map_layer_name", "sql")
_FIELD = re.compile(r"\$\{(?!TABLE\})([\w.]+)\}")
_ONE_COLUMN = re.compile(r'\$\{TABLE\}\.(?:\w+|"[^"]+")')


class _Field(NamedTuple):
    block: Block
    timeframe: str


class ViewComparison:
    def __init__(self, old: View, new: View, syntax: SqlSyntax | None) -> None:
        self._old, self._new, self._syntax = old, new, syntax
        self._old_fields, self._new_fields = _fields(old, new), _fields(new, old)
        self._known: dict[tuple[Block, View], dict[str, Parameter]] = {}
        self._columns = column_delta(
            *(record.columns if (record := uninherited_record(each)) else () for each in (old, new))
        )
        if not new.is_defined:
            self._add_refined_fields()

    def changes(self) -> list[Change]:
        old, new = uninherited_record(self._old), uninherited_record(self._new)
        retyped = list(type_changes(self._new.name, self._columns, self._syntax))
        found = [
            *self._of_the_view(),
            *self._of_the_key(),
            *retyped,
            *self._removed(),
            *self._added(),
            *self._names_taken(),
        ]
        found += self._of_fields({name for each in retyped if not each.harmless for name in each.fields})
        if old and new and not any(each.parameter == "sql_table_name" for each in found):
            found += filter(None, [table_change(old, new, self._syntax)])
        return [each if each.view else self._placed(each) for each in found]

    def _placed(self, change: Change) -> Change:
        node = self._new.block.layers[0]
        return replace(change, view=self._new.name, place=change.place or node.path, line=change.line or node.line)

    def _add_refined_fields(self) -> None:
        """Where the view is another project's, a field with no SQL is too, and neither comes nor goes."""
        for own, other in ((self._old_fields, self._new_fields), (self._new_fields, self._old_fields)):
            for name, field in list(own.items()):
                if name not in other and not has_own_sql(field.block):
                    other[name] = _Field(emptied(field.block), field.timeframe)

    def _of_the_view(self) -> Iterator[Change]:
        old, new = (
            parameters_of(view.block, defaults.of_view(view), self._syntax, skip=_SEEN_IN_FIELDS, view=view)
            for view in (self._old, self._new)
        )
        for difference in differences(old, new):
            if difference.key == "sql_table_name":
                kind = ChangeKind.REPOINTED
            else:
                is_query = difference.key.startswith(("derived_table.sql", "derived_table.explore_source"))
                kind = difference.kind("view", ChangeKind.SQL_CHANGED if is_query else ChangeKind.PARAMETER_CHANGED)
            change = difference.as_change(kind, f"view {self._new.name}", self._new.block)
            yield self._with_deleted_rows_told(change) if kind is ChangeKind.REPOINTED else change

    def _with_deleted_rows_told(self, change: Change) -> Change:
        old, new = uninherited_record(self._old), uninherited_record(self._new)
        if not (old and new and new.deleted and not old.deleted and old.sql_table_name == new.sql_table_name):
            return change
        message = f"view {new.view} now leaves out the rows that {listed(new.deleted)} marks as deleted"
        fix = "Its numbers may fall. Merge by hand, or keep those rows with the table's rule `deleted: false`."
        return replace(change, message=message, fix=fix)

    def _of_the_key(self) -> Iterator[Change]:
        """Reports another primary key. A key whose field stays, but reads something else, is a change of that field."""
        old, new = ([key.name for key in view.keys] for view in (self._old, self._new))
        if old == new or self._key_meaning(self._old) == self._key_meaning(self._new):
            return
        before, after = (", ".join(names) or None for names in (old, new))
        message = f"view {self._new.name}: the primary key {contrasted(before, after)}"
        kind = ChangeKind.KEY_CHANGED if old else ChangeKind.KEY_ADDED
        yield Change(kind, message, fields=(*old, *new), parameter="primary_key", before=before, after=after)

    def _key_meaning(self, view: View) -> list[str]:
        return [sql.meaning if (sql := self._parameters(key, view).get("sql")) else key.name for key in view.keys]

    def _removed(self) -> Iterator[Change]:
        staying = {old.column for old, _ in self._columns.stayed}
        for (column, block), names in _by_source(self._old_fields, self._new_fields, self._old).items():
            what = f"{self._new.name} loses {listed(names, None)}"
            if len(names) > 1 and not column and (block.key, block.name) not in self._new.block.blocks:
                what = f"{self._new.name} loses {block}, and with it {listed(names, 3)}"
            elif column:
                fate = "loses" if column in staying else "is removed, and with it"
                fields = f"the {'fields' if names[1:] else 'field'} {listed(names, None)}"
                what = f"{self._new.name}: column {shown(column)} {fate} {fields}"
            before, node = self._parameters(block, self._old).get("sql"), block.layers[0]
            change = Change(ChangeKind.FIELDS_REMOVED, what, fields=tuple(names), column=column)
            yield replace(change, before=before.text if before else None, place=node.path, line=node.line)

    def _added(self) -> Iterator[Change]:
        new, view = uninherited_record(self._new), self._new.name
        had = {now.column for _, now in self._columns.stayed}
        columns = new.fields if new and not self._new_fields.keys() <= self._old_fields.keys() else {}
        for (column, block), names in _by_source(self._new_fields, self._old_fields, self._new).items():
            kind, what = ChangeKind.FIELDS_ADDED, f"{view} gains {listed(names)}"
            if column and (record := columns[names[0]]):
                fate = f"gains {listed(names)}" if column in had else f"is added, of type {shown(record.type)}"
                what = f"{view}: column {shown(column)} {fate}"
            elif (block.key, block.name) not in self._old.block.blocks and block.name not in self._old_fields:
                what = f"{view} gains {block}"
            if not (column or self._new.is_defined):
                kind, what = ChangeKind.IMPORT_CHANGED, f"{what}, which may replace a field of the imported view"
            elif block.key == "filter" and (acts := [key for key in ("sql", "default_value") if block.get(key)]):
                kind, what = ChangeKind.PARAMETER_CHANGED, f"{what}, whose {listed(acts)} may act on existing queries"
            yield Change(kind, what, fields=tuple(names), column=column, place=block.node.path, line=block.node.line)

    def _names_taken(self) -> Iterator[Change]:
        """Reports each field that takes a name which another already answers to, such as an alias."""
        before, after = (_fields_by_other_name(view) for view in (self._old, self._new))
        for name, blocks in after.items():
            had = {str(block) for block in (*before.get(name, ()), self._old.fields.get(name)) if block}
            staying = [block for block in blocks if str(block) in had]
            for block in (each for each in blocks if staying and str(each) not in had):
                message = f"{self._new.name}: {block} takes the name {name}, which {staying[0]} answers to"
                yield Change(ChangeKind.REPOINTED, message, fields=(name,)).at(block.node)

    def _of_fields(self, retyped: Collection[str]) -> Iterator[Change]:
        """Fields that change alike, such as the timeframes of a group, make one change."""
        alike: dict[tuple[object, ...], tuple[Difference, ChangeKind, dict[str, Block]]] = {}
        for name, new, found in self._differences_by_field():
            for difference in found:
                kind, (key, before, after) = self._kind_of(difference, self._old_fields[name].block, new), difference
                if kind and not (name in retyped and key in _FOLLOW_THE_COLUMN and kind is not ChangeKind.REPOINTED):
                    way = kind, key, before and before.text, after and after.text
                    alike.setdefault(way, (difference, kind, {}))[2][name] = new
        went = {each.name: each.column for each in self._columns.went if each.name not in self._new.generated_blocks}
        for difference, kind, fields in alike.values():
            blocks = list(dict.fromkeys(fields.values()))
            names = list(fields) if len(fields) == 1 else [block.name for block in blocks]
            subject = listed([f"{self._new.name}.{name}" for name in names])
            change = difference.as_change(kind, subject, blocks[0], self._new.name, tuple(fields))
            if all(block.name in went for block in blocks):  # only refinements with SQL of their own are left
                cause = f"column {listed([went[block.name] for block in blocks])} is removed from under its refinement"
                change = replace(change, message=f"{cause}, so {change.message}")
            yield change

    def _differences_by_field(self) -> Iterator[tuple[str, Block, Iterable[Difference]]]:
        inherit_the_same = self._inherit_the_same()
        by_blocks: dict[tuple[Block, Block], list[Difference]] = {}  # which serve all the timeframes of a group
        for name, new in self._new_fields.items():
            if (old := self._old_fields.get(name)) is None:
                continue
            pair, is_same_timeframe = (old.block, new.block), old.timeframe == new.timeframe
            is_settled = inherit_the_same and "required_fields" not in new.block.parameters  # which may name a group
            if pair not in by_blocks and is_same_timeframe and is_settled and says_the_same(*pair):
                by_blocks[pair] = []
            elif pair not in by_blocks and is_same_timeframe and self._are_of_one_type(*pair):
                by_blocks[pair] = self._differences_between(*pair)
            if is_same_timeframe and pair in by_blocks:
                yield name, new.block, by_blocks[pair]
            else:
                yield name, new.block, differences(self._of_field(old, self._old), self._of_field(new, self._new))

    def _are_of_one_type(self, old: Block, new: Block) -> bool:
        return (old.key, old.get("type"), self._old.is_defined) == (new.key, new.get("type"), self._new.is_defined)

    def _differences_between(self, old: Block, new: Block) -> list[Difference]:
        """Compares two fields' parameters, without working out the meaning of those that both give alike."""
        had, has = defaults.of_field(old, self._old), defaults.of_field(new, self._new)
        skip = keys_alike(old, new, had, has).union(_SEEN_ELSEWHERE)
        before = parameters_of(old, had, self._syntax, skip=skip, view=self._old)
        return list(differences(before, parameters_of(new, has, self._syntax, skip=skip, view=self._new)))

    def _inherit_the_same(self) -> bool:
        old, new = self._old.block, self._new.block
        old_sets, new_sets = (list(block.each("set")) for block in (old, new))
        same_sets = len(old_sets) == len(new_sets) and all(map(says_the_same, old_sets, new_sets))
        return same_sets and old.get("fields_hidden_by_default") == new.get("fields_hidden_by_default")

    def _kind_of(self, difference: Difference, was: Block, field: Block) -> ChangeKind | None:
        """Gives the kind of change that a field's difference is, or None if it is no change after all."""
        key, old, new = difference
        if key in ("kind", "type", "datatype"):
            return ChangeKind.KIND_CHANGED
        if key == GRANTS and difference.lost and difference.lost <= set(self._new.block.items(GRANTS)):
            return None
        if key == GRANTS:
            return difference.kind(field.key)
        if not key.startswith(("sql", "case.", "filters")):
            is_harmless = is_restyling(key, (was, self._old), (field, self._new))
            return ChangeKind.RESTYLED if is_harmless else ChangeKind.PARAMETER_CHANGED
        if old and new and self._inlined(old, self._old) == self._inlined(new, self._new):
            return None
        if field in self._new.keys:
            return ChangeKind.KEY_CHANGED
        before, after = (inputs_of(each.text, self._syntax) if each else set() for each in (old, new))
        return ChangeKind.SQL_CHANGED if before == after else ChangeKind.REPOINTED

    def _inlined(self, sql: Parameter, view: View) -> str:
        """Gives the meaning of SQL, with the column in place of each reference to a field that only selects one."""

        def column(reference: re.Match[str]) -> str:
            field = view.fields.get(reference[1].removeprefix(f"{view.name}."))
            own = self._parameters(field, view) if field and field.key == "dimension" else {}
            is_plain = "sql" in own and "type" in own and own["type"].meaning in ("string", "number")
            return own["sql"].meaning if is_plain and _ONE_COLUMN.fullmatch(own["sql"].meaning) else reference[0]

        return _FIELD.sub(column, sql.meaning)

    def _parameters(self, field: Block, view: View) -> dict[str, Parameter]:
        if (field, view) not in self._known:
            given = defaults.of_field(field, view)
            self._known[field, view] = parameters_of(field, given, self._syntax, skip=_SEEN_ELSEWHERE, view=view)
        return self._known[field, view]

    def _of_field(self, field: _Field, view: View) -> dict[str, Parameter]:
        """Gives a field's parameters. A timeframe has those that a dimension of that type would."""
        kind = field.block.key.removesuffix("_group")
        found = self._parameters(field.block, view) | {"kind": Parameter(kind, kind)}
        if field.timeframe and view.is_defined:
            family = "duration" if field.block.get("type") == "duration" else "date"
            name = f"{family}_{field.timeframe}".removesuffix("_date")
            found["type"] = Parameter(name, name, found["type"].node)
        return found


def _fields(view: View, other: View) -> dict[str, _Field]:
    """Gives a view's fields by name and alias, less any refinement whose generated field is only in the `other`."""
    found: dict[str, _Field] = {}
    missing = other.generated_blocks - view.generated_blocks if view.record != other.record else ()
    for block in (each for each in view.field_blocks if not (each.name in missing and view.is_left_standing(each))):
        for name, timeframe in field_names(block).items():
            # Of two with one name, which lint reports, neither may hide a change of the other.
            found[f"{name} ({block})" if name in found else name] = _Field(block, timeframe)
    aliased = (block for block in view.field_blocks if "alias" in block.parameters)
    return {
        name: _Field(block, timeframe) for block in aliased for name, timeframe in alias_names(block).items()
    } | found


def _fields_by_other_name(view: View) -> dict[str, list[Block]]:
    """Gives the fields that answer to each name which is not just a field's own. Lint reports two that own one."""
    found: dict[str, list[Block]] = {}
    for block in view.field_blocks:
        for name in set(other_names(block)) - field_names(block).keys() - {block.name}:
            found.setdefault(name, []).append(block)
    for name, block in view.named_fields if found else ():
        if name in found:
            found[name].append(block)
    return found


def _by_source(fields: dict[str, _Field], others: Collection[str], view: View) -> dict[tuple[str, Block], list[str]]:
    """Groups the fields that are not among `others` by the column that they are made from, or else by their block."""
    record, names = uninherited_record(view), [name for name in fields if name not in others]
    columns = record.fields if record and names else {}
    first: dict[str, Block] = {}
    grouped = defaultdict(list)
    for name in names:
        block, column = fields[name].block, columns.get(name)
        grouped[(column.column, first.setdefault(column.column, block)) if column else ("", block)].append(name)
    return grouped
