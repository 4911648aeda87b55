"""Compares one explore, as a model resolves it, before and after."""

from collections.abc import Iterator
from dataclasses import replace

from lookgen.analysis.compare.parameters import (
    Difference,
    Parameter,
    differences,
    emptied,
    parameters_of,
)
from lookgen.analysis.resolve import defaults
from lookgen.analysis.resolve.objects import Explore
from lookgen.lookml.blocks import Block
from lookgen.plumbing.text import listed
from lookgen.result.changes import Change, ChangeKind
from lookgen.warehouse.syntax import SqlSyntax

_COMPARED_APART = ("join", "aggregate_table", "query", "fields", "from", "view_name")
_JOINING_OR_FILTERING = (
    *("view", "sql", "type", "relationship", "foreign_key", "required_joins"),
    *("always_", "conditionally_filter", "access_filter"),
)


def compare_explores(old: Explore, new: Explore, syntax: SqlSyntax | None) -> list[Change]:
    subject = f"explore {new.name}"
    before, after = (_parameters(each, each.block, syntax) for each in (old, new))
    found = [each.as_change(_kind_of(each, "explore"), subject, new.block) for each in differences(before, after)]
    for alias in sorted(old.joins.keys() | new.joins.keys()):
        found += (replace(change, join=alias) for change in _of_join(alias, old, new, syntax))
    for key in old.block.blocks.keys() | new.block.blocks.keys():
        if key[0] in ("aggregate_table", "query"):
            found += _of_query(old.block.blocks.get(key), new.block.blocks.get(key), subject, syntax)
    if old.limits_fields or new.limits_fields:
        found += _of_offered_fields(old, new)
    node = new.block.node
    return [
        replace(each, explore=new.name, place=each.place or node.path, line=each.line or node.line) for each in found
    ]


def _parameters(explore: Explore, block: Block, syntax: SqlSyntax | None) -> dict[str, Parameter]:
    is_join = block.key == "join"
    given = defaults.of_join(explore) if is_join else defaults.of_explore(explore)
    alias = block.name if is_join else explore.base
    view = explore.view_names.get(alias, alias)
    source = view if view == alias or is_join else f"{view}, as {alias}"
    node = block.parameters.get("from") or block.parameters.get("view_name")
    found = parameters_of(block, given, syntax, skip=_COMPARED_APART) | {"view": Parameter(source, source, node)}
    if "fields" in block.parameters and None in explore.views.values():  # so that what it leaves out cannot be told
        found["fields"] = parameters_of(block, {}, syntax, skip=("join",))["fields"]
    return found


def _kind_of(difference: Difference, block: str) -> ChangeKind:
    key, old, new = difference
    if key == "access_filter" and old and set(old.meaning.split("\n")) - set(new.meaning.split("\n") if new else ()):
        return ChangeKind.ACCESS_WIDENED
    return difference.kind(
        block, ChangeKind.REPOINTED if key.startswith(_JOINING_OR_FILTERING) else ChangeKind.PARAMETER_CHANGED
    )


def _of_join(alias: str, old: Explore, new: Explore, syntax: SqlSyntax | None) -> Iterator[Change]:
    before, after = old.joins.get(alias), new.joins.get(alias)
    join, subject = after or old.joins[alias], f"join {alias} of explore {new.name}"
    if not new.is_defined and not join.parameters.keys() & {"sql_on", "sql", "foreign_key"}:  # it refines one
        before, after = before or emptied(join), after or emptied(join)
    if before and after:
        found = differences(_parameters(old, before, syntax), _parameters(new, after, syntax))
        yield from (each.as_change(_kind_of(each, "join"), subject, after) for each in found)
    elif before:
        yield Change(ChangeKind.VIEW_REMOVED, f"explore {new.name} no longer joins {alias}", before=join.get("sql_on"))
    else:
        kind, message = ChangeKind.EXPLORE_ADDED, f"explore {new.name} now joins {alias}"
        if not new.is_defined:
            kind, message = ChangeKind.IMPORT_CHANGED, f"{message}, which may replace a join of the imported explore"
        yield Change(
            kind, message, after=join.get("sql_on") or join.get("sql"), place=join.node.path, line=join.node.line
        )


def _of_query(old: Block | None, new: Block | None, explore: str, syntax: SqlSyntax | None) -> Iterator[Change]:
    """Compares a roll-up, or a query that people can start from."""
    if old and new:
        found = differences(parameters_of(old, {}, syntax), parameters_of(new, {}, syntax))
        yield from (each.as_change(each.kind(new.key), f"{new} of {explore}", new) for each in found)
    elif new and new.key == "aggregate_table":
        message = f"{explore} gains {new}, so queries that it can answer may get older data"
        yield Change(ChangeKind.PARAMETER_CHANGED, message, parameter=new.key).at(new.node)
    elif new:
        yield Change(ChangeKind.EXPLORE_ADDED, f"{explore} gains {new}", place=new.node.path, line=new.node.line)
    else:
        yield Change(ChangeKind.VIEW_REMOVED, f"{explore} loses {old}")


def _of_offered_fields(old: Explore, new: Explore) -> Iterator[Change]:
    """Compares which fields an explore offers, among those that its views have both before and after."""
    staying = old.all_fields & new.all_fields
    if gone := sorted((old.fields - new.fields) & staying):
        message = f"explore {new.name} now leaves out {listed(gone)}"
        yield Change(ChangeKind.FIELDS_REMOVED, message, fields=tuple(gone), parameter="fields")
    if opened := sorted((new.fields - old.fields) & staying):
        message = f"explore {new.name} no longer leaves out {listed(opened)}"
        yield Change(ChangeKind.ACCESS_WIDENED, message, fields=tuple(opened), parameter="fields")
