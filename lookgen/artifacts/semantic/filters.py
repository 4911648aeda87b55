"""Reads a metric's filters, which are SQL with calls such as `{{ Dimension('order__status') }}` in it."""

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from lookgen.artifacts.expressions import UntranslatableError
from lookgen.artifacts.semantic.dimensions import CALENDAR_GRAINS
from lookgen.artifacts.semantic.layer import Json, Path, SemanticLayer, SemanticModel, grain_of, sql_of
from lookgen.catalog import ColumnRef, Expression, Kind
from lookgen.plumbing.text import one_line
from lookgen.warehouse.syntax import SqlSyntax

CALL = re.compile(r"\{\{(.*?)\}\}", re.DOTALL)
_GRAINS = ("second", "minute", "hour", *CALENDAR_GRAINS)
_ARGUMENTS = {
    "Dimension": ("name", "entity_path"),
    "Entity": ("entity_name", "entity_path"),
    "TimeDimension": ("time_dimension_name", "time_granularity_name", "entity_path"),
}


class FilterSubject(NamedTuple):
    """Holds the dimension or entity that one call in a filter stands for."""

    name: str  # with the grain, if the call gives one
    dimension: str  # empty for an entity
    model: SemanticModel
    path: Path  # to that model, from the one that is filtered
    sql: Expression


class _Call(NamedTuple):
    is_entity: bool
    links: list[str]  # the entities before its name
    name: str
    grain: str


def filters_of(holder: Json) -> list[str]:
    written = holder.get("filter") or {}
    return [sql for each in written.get("where_filters") or [written] if (sql := each.get("where_sql_template"))]


def subject_of(text: str, model: SemanticModel, measure: Json, layer: SemanticLayer, sql: SqlSyntax) -> FilterSubject:
    """Finds what a call means for one measure of the model. `text` is what stands between the braces."""
    call = _read(text)
    if call and (call.name, call.links) == ("metric_time", []):
        call = call._replace(name=model.time_of(measure))
    found = list(_holders(call, call.links, model, layer)) if call else []
    nearest = [each for each in found if len(each[1]) == min(len(path) for _, path in found)]
    if call is None or len(nearest) != 1:
        raise UntranslatableError(f"lookgen cannot follow {one_line(text).strip()}")
    holder, path = nearest[0]
    member = holder.entities[call.name].about if call.is_entity else holder.dimensions[call.name]
    value = holder.sql(sql_of(member), sql)
    grain = call.grain or grain_of(member)
    if grain and holder.table and (grain, holder.kind_of(value, sql)) != ("day", Kind.DATE):
        if grain not in _GRAINS or sql.truncated is None:
            raise UntranslatableError(f"lookgen cannot cut {call.name} to a {grain}")
        before, _, after = sql.truncated("\0", grain).partition("\0")
        value = (before, *value, after)
    elif not (len(value) == 1 and isinstance(value[0], ColumnRef)):
        value = ("(", *value, ")")
    name = f"{call.name}_{call.grain}" if call.grain else call.name
    return FilterSubject(name, "" if call.is_entity else call.name, holder, path, value)


def _holders(
    call: _Call, links: list[str], model: SemanticModel, layer: SemanticLayer
) -> Iterator[tuple[SemanticModel, Path]]:
    has_it = call.name in (model.entities if call.is_entity else model.dimensions)
    if has_it and (not links or (len(links) == 1 and model.is_known_by(links[0]))):
        yield model, ()
    for step, target in layer.steps(model, links[0]) if links else ():
        yield from ((holder, (step, *path)) for holder, path in _holders(call, links[1:], target, layer))


def _read(text: str) -> _Call | None:
    """Parses a call, which Jinja writes as Python does. It gives None for an unknown call, or one with a date part."""
    try:
        node, given = ast.parse(text.strip("-+ \t\r\n"), mode="eval").body, {}
        match node:
            case ast.Call(func=ast.Attribute(value=inner, attr="grain"), args=[grain]):
                node, given["time_granularity_name"] = inner, ast.literal_eval(grain)
        if not (isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id in _ARGUMENTS):
            return None
        keys = _ARGUMENTS[node.func.id]
        given |= dict(zip(keys[: len(node.args)], map(ast.literal_eval, node.args), strict=True))
        given |= {str(each.arg): ast.literal_eval(each.value) for each in node.keywords}
        *links, name = "__".join([*given.pop("entity_path", ()), given.pop(keys[0])]).lower().split("__")
    except (SyntaxError, ValueError, TypeError, KeyError, RecursionError):
        return None
    unit = str(given.pop("time_granularity_name", None) or "").lower()
    if name in _GRAINS and links and (len(links) > 1 or links == ["metric_time"]):
        unit, name = name, links.pop()
    return None if any(given.values()) else _Call(node.func.id == "Entity", links, name, unit)
