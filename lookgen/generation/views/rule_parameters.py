"""Decides which of a rule's LookML parameters go on which block."""

from collections.abc import Iterable
from functools import lru_cache

from lookgen.generation.context import FieldContext
from lookgen.generation.templates import verbatim
from lookgen.lookml.editing import Parameters, Raw, Statements, statements
from lookgen.lookml.language import BLOCKS
from lookgen.lookml.tree import Node
from lookgen.lookml.vocabulary import FIELD_KEYS
from lookgen.settings.options import ColumnOptions, TableOptions

_FOR_EVERY_FIELD = ("hidden", "required_access_grants", "view_label")
_FORMATS = ("value_format", "value_format_name")
_FOR_SOME_MEASURES = (*_FOR_EVERY_FIELD, *_FORMATS, "datatype")


def for_view(options: TableOptions) -> Parameters:
    hidden = {} if options.hidden is None else {"fields_hidden_by_default": options.hidden}
    return {**hidden, **_only(options.parameters, options.parameters)}


def for_field(options: ColumnOptions, field: FieldContext, block: Node) -> Statements:
    """The column's dimension takes them all. Its other fields take those that must cover them."""
    if block.key not in FIELD_KEYS:
        return {}
    if block.value == field.name and block.key != "measure":
        return _for_block(options, None, block.key, block.get("type"))
    # An amount's sum is in the amount's unit. Its count is not.
    in_same_unit = field.kind == "number" and not block.value.startswith(("count_", "distinct_"))
    is_time = bool(field.timeframes) and block.value.startswith(("min_", "max_"))
    keys = _FOR_EVERY_FIELD + _FORMATS * in_same_unit + ("datatype",) * is_time
    return _for_block(options, keys, block.key, block.get("type"))


@lru_cache(maxsize=1024)
def reaches_measures(options: ColumnOptions) -> bool:
    return bool(options.refined_grants) or not options.parameters.keys().isdisjoint(_FOR_SOME_MEASURES)


@lru_cache(maxsize=1024)
def _for_block(options: ColumnOptions, keys: tuple[str, ...] | None, key: str, type_name: str) -> Statements:
    """No `keys` stands for all of them."""
    parameters = options.parameters
    if keys and options.refined_grants:
        parameters = {**parameters, **grants_of([options])}
    return statements(_fitting(key, type_name, _only(parameters, keys or parameters)))


def for_own_measure(options: ColumnOptions) -> Parameters:
    """A metric view's measure is its column's only field."""
    return {**_only(options.parameters, options.parameters), **grants_of([options])}


def fitting(block: Node, parameters: Parameters) -> Statements:
    return statements(_fitting(block.key, block.get("type"), parameters))


def _fitting(key: str, own_type: str, parameters: Parameters) -> Parameters:
    """Those that the block takes, with the type that it will have. One glob can match columns of every sort."""
    grammar, type_name = BLOCKS[key], parameters.get("type")
    if type_name is None or type_name not in grammar.choices("type"):
        type_name, parameters = own_type, {key: each for key, each in parameters.items() if key != "type"}
    return {key: value for key, value in parameters.items() if grammar.fits(key, str(type_name))}


def grants_of(parts: Iterable[ColumnOptions | TableOptions]) -> Parameters:
    """A field that is made from several columns needs all of their grants."""
    grants = sorted({grant for options in parts for grant in options.grants})
    return {"required_access_grants": tuple(grants)} if grants else {}


def _only(parameters: Parameters, keys: Iterable[str]) -> Parameters:
    chosen = {key: parameters[key] for key in sorted(parameters.keys() & set(keys))}
    return {key: Raw(verbatim(value.text)) if isinstance(value, Raw) else value for key, value in chosen.items()}
