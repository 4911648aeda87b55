"""Checks the LookML parameters that another tool's meta gives, one by one, so that a bad one costs only itself."""

from collections.abc import Mapping

from lookgen.artifacts.borrowed.definitions import Json
from lookgen.artifacts.expressions import UntranslatableError
from lookgen.errors import SettingsError
from lookgen.lookml.editing import Value
from lookgen.lookml.escape import without_openers
from lookgen.settings import values
from lookgen.settings.parameters import FIELD_PARAMETERS, VIEW_PARAMETERS

GRANTS = "required_access_grants"
# These name fields as the tool did, or may in Liquid, and lookgen's names can differ.
_REFERRING = {"drill_fields", "required_fields", "order_by_field", "label_from_parameter", "fanout_on", "html", "link"}
_REFERRING |= {"suggest_dimension", "suggest_explore"}

OF_VIEW = {key: reader for key, reader in VIEW_PARAMETERS.items() if key not in _REFERRING}
# A datatype would make a time group of a number, and so change its names.
OF_DIMENSION = {key: reader for key, reader in FIELD_PARAMETERS.items() if key not in {*_REFERRING, "datatype"}}
OF_MEASURE = OF_DIMENSION | {"percentile": lambda value, where: str(values.whole_number(100)(value, where))}


def checked(given: Json, readers: Mapping[str, values.Reader], owner: str, passed_over: list[str]) -> dict[str, Value]:
    """Adds those that it leaves off to `passed_over`. It cannot leave off a grant."""
    parameters = {}
    for key, value in given.items():
        try:
            if key in readers:
                parameters[key] = readers[key](without_openers(value) if isinstance(value, str) else value, key)
        except SettingsError:
            if key == GRANTS:
                raise UntranslatableError(f"its {GRANTS} are not a list of names") from None
        if key not in parameters:
            passed_over.append(f"the {key} of {owner}")
    return parameters
