"""Reads `meta.looker-gen`, most of which is LookML."""

from collections.abc import Mapping

from lookgen.artifacts.borrowed.definitions import (
    JoinMeta,
    Json,
    MeasureMeta,
    ModelMeta,
    as_map,
    as_text,
    is_yes,
    maps_in,
)
from lookgen.catalog import Kind

_KINDS = {"string": Kind.STRING, "zipcode": Kind.STRING, "number": Kind.NUMBER, "yesno": Kind.BOOLEAN}
_EXPLORE_GUARDS = ("access_filter", "access_filters", "sql_always_where", "sql_always_having", "required_access_grants")
_JOIN_KEYS = {"name", "from", "type", "relationship", "sql_on", "view_label"}
# These change how a measure looks or who sees it. Any other may change its number.
_MEASURE_LOOKS = {"label", "description", "group_label", "group_item_label", "view_label", "hidden", "tags", "html"}
_MEASURE_LOOKS |= {"value_format", "value_format_name", "required_access_grants", "drill_fields", "link", "links"}


def read_looker_gen(model: ModelMeta, meta: Json, columns: Mapping[str, Json]) -> None:
    own = as_map(meta.get("looker-gen"))
    model.parameters |= _without(own, "explore")
    if "explore" in own:
        _read_explore(model, as_map(own["explore"]))
    for column, entries in columns.items():
        if own := as_map(entries.get("looker-gen")):
            _read_column(model, column, own)
            model.measures += (_measure(each, column) for each in maps_in(own.get("measures")))


def _read_explore(model: ModelMeta, explore: Json) -> None:
    model.has_explore, model.explore_name = not is_yes(explore.get("hidden")), as_text(explore.get("name"))
    joins = maps_in(explore.get("joins"))
    model.joins += map(_join, joins if model.has_explore else ())
    model.passed_over += (f"the explore's {key}" for key in _without(explore, "joins", "hidden"))
    if guard := next((key for key in _EXPLORE_GUARDS if explore.get(key)), ""):
        model.restriction = f"looker-gen limits its explore with {guard}"


def _join(entries: Json) -> JoinMeta:
    alias, kind = as_text(entries.get("name")), entries.get("type") or "left_outer"
    relationship = as_text(entries.get("relationship")) or "many_to_one"
    join = JoinMeta(as_text(entries.get("from")) or alias, alias, as_text(entries.get("sql_on")), relationship)
    if kind != "left_outer":
        join.obstacle = f"its type is {kind}, and lookgen writes only left joins"
    elif further := sorted(entries.keys() - _JOIN_KEYS):
        join.obstacle = f"a generated join cannot have {further[0]}"
    return join


def _read_column(model: ModelMeta, column: str, entries: Json) -> None:
    dimension = model.dimension(column)
    dimension.is_disabled |= "ignore-dim" in entries  # whatever its value
    dimension.sql = str(entries.get("sql") or dimension.sql)
    dimension.kind = _KINDS.get(as_text(entries.get("type")), dimension.kind)
    own = ("ignore-dim", "looker-only", "column-type", "measures", "sql", "primary_key", "name")
    dimension.parameters |= _without(entries, *own, *["type"] * (entries.get("type") in ("time", *_KINDS)))
    if is_yes(entries.get("primary_key")):
        model.key = [column]


def _measure(entries: Json, column: str) -> MeasureMeta:
    """Reads a column's measure, which always measures that column, whatever `sql` it has."""
    rest = _without(entries, "name", "type", "sql", "filters")
    further = sorted(rest.keys() - _MEASURE_LOOKS - {"percentile"})
    return MeasureMeta(
        name=as_text(entries.get("name")),
        type=as_text(entries.get("type")),
        column=column,
        sql=f"${{TABLE}}.`{column}`",
        is_lookml=True,
        filters=entries.get("filters"),
        parameters=rest,
        obstacle=f"lookgen cannot carry over its {further[0]}" if further else "",
    )


def _without(entries: Json, *keys: str) -> Json:
    return {key: value for key, value in entries.items() if key not in keys and value is not None}
