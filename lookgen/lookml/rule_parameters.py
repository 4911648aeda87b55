"""Decides which of a rule's LookML parameters go on which block."""

from collections.abc import Iterable, Mapping
from typing import Any

from lookgen.lookml.context import Field
from lookgen.lookml.outline import FIELD_KEYS, Statement
from lookgen.lookml.overlay import ParametersFor
from lookgen.settings.parameters import DIMENSION_ONLY, FIELD_PARAMETERS, GROUP_ONLY, VIEW_PARAMETERS, Value

Says = Mapping[str, Any]

_FOR_EVERY_FIELD = ("hidden", "required_access_grants", "view_label")
_FORMATS = ("value_format", "value_format_name")
_NAMING_FIELDS = frozenset({"sql", "drill_fields", "required_fields", "order_by_field"})


def for_view(says: Says) -> dict[str, Value]:
    hidden = {"fields_hidden_by_default": says["hidden"]} if "hidden" in says else {}
    return hidden | _only(says, VIEW_PARAMETERS)


def for_field(says: Says, field: Field) -> ParametersFor:
    """The column's dimension takes them all. Its other fields take those that must cover them."""

    def parameters(block: Statement) -> dict[str, Value]:
        if block.key not in FIELD_KEYS:
            return {}
        if block.value == field.name and block.key != "measure":
            unfit = DIMENSION_ONLY if block.key == "dimension_group" else GROUP_ONLY
            return _only(says, FIELD_PARAMETERS.keys() - unfit.keys())
        # An amount's sum is in the amount's unit. Its count is not.
        in_same_unit = field.kind == "number" and not block.value.startswith(("count_", "distinct_"))
        is_time = bool(field.timeframes) and block.value.startswith(("min_", "max_"))
        return _only(says, _FOR_EVERY_FIELD + _FORMATS * in_same_unit + ("datatype",) * is_time)

    return parameters


def grants_of(parts: Iterable[Says]) -> dict[str, Value]:
    """A field that is made from several columns needs all of their grants."""
    grants = sorted({grant for says in parts for grant in says.get("required_access_grants", ())})
    return {"required_access_grants": tuple(grants)} if grants else {}


def names_fields(says: Says) -> bool:
    return not _NAMING_FIELDS.isdisjoint(says)


def _only(says: Says, keys: Iterable[str]) -> dict[str, Value]:
    return {key: says[key] for key in sorted(says.keys() & set(keys))}
