"""Decides which of a rule's LookML parameters go on which block."""

from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache

from lookgen.generation.context import FieldContext
from lookgen.generation.templates import verbatim
from lookgen.lookml.editing import Parameters, Raw, Statements, statements
from lookgen.lookml.language import BLOCKS, FORMATS
from lookgen.lookml.tree import Node
from lookgen.settings.options import ColumnOptions, TableOptions

_FOR_EVERY_FIELD = ("hidden", "required_access_grants", "view_label")
_FOR_SOME_MEASURES = (*_FOR_EVERY_FIELD, *FORMATS, "datatype")


def for_view(options: TableOptions) -> Parameters:
    hidden = {} if options.hidden is None else {"fields_hidden_by_default": options.hidden}
    return {**hidden, **_only(options.parameters, options.parameters)}


def for_field(options: ColumnOptions, field: FieldContext, key: str, name: str, type_name: str) -> Statements:
    """Gives one field its column's parameters. The dimension takes them all, and others those that must cover them."""
    if name == field.name and key != "measure":
        return _for_block(options, None, key, type_name)
    # An amount's sum is in the amount's unit. Its count is not.
    in_same_unit = field.kind == "number" and not name.startswith(("count_", "distinct_"))
    is_time = bool(field.timeframes) and name.startswith(("min_", "max_"))
    return _for_block(options, _FOR_EVERY_FIELD + FORMATS * in_same_unit + ("datatype",) * is_time, key, type_name)


@lru_cache(maxsize=1024)
def reaches_measures(options: ColumnOptions) -> bool:
    is_refined = options.refined_grants or options.hides_measures
    return bool(is_refined) or not options.parameters.keys().isdisjoint(_FOR_SOME_MEASURES)


@lru_cache(maxsize=1024)
def with_hidden_measures(options: ColumnOptions) -> ColumnOptions:
    """Hides a column's measures, unless a rule has its own `hidden`, which is said of the measures too."""
    return options if "hidden" in options.parameters else replace(options, hides_measures=True)


@lru_cache(maxsize=1024)
def _for_block(options: ColumnOptions, keys: tuple[str, ...] | None, key: str, type_name: str) -> Statements:
    """Gives one block the parameters with these `keys`, or all of them if there are no `keys`."""
    parameters = options.parameters
    if keys and options.refined_grants:
        parameters = {**parameters, **grants_of([options])}
    if key == "measure" and options.hides_measures:
        parameters = {**parameters, "hidden": True}
    return statements(_fitting(key, type_name, _only(parameters, keys or parameters)))


def for_own_measure(options: ColumnOptions) -> Parameters:
    """Gives the parameters of a metric view's measure, which is its column's only field."""
    return {**_only(options.parameters, options.parameters), **grants_of([options])}


def fitting(block: Node, parameters: Parameters) -> Statements:
    return statements(_fitting(block.key, block.get("type"), parameters))


def _fitting(key: str, own_type: str, parameters: Parameters) -> Parameters:
    """Keeps the parameters that a block of its final type takes, since one glob can match columns of every sort."""
    grammar, type_name = BLOCKS[key], parameters.get("type")
    if type_name is None or type_name not in grammar.choices("type"):
        type_name, parameters = own_type, {key: each for key, each in parameters.items() if key != "type"}
    return {key: value for key, value in parameters.items() if grammar.fits(key, str(type_name))}


def grants_of(parts: Iterable[ColumnOptions | TableOptions]) -> Parameters:
    """Gathers the grants of several columns, since a field that is made from them needs them all."""
    grants = sorted({grant for options in parts for grant in options.grants})
    return {"required_access_grants": tuple(grants)} if grants else {}


def _only(parameters: Parameters, keys: Iterable[str]) -> Parameters:
    chosen = {key: parameters[key] for key in sorted(parameters.keys() & set(keys))}
    return {key: Raw(verbatim(value.text)) if isinstance(value, Raw) else value for key, value in chosen.items()}
