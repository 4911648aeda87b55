"""What Looker takes a parameter to be where nothing sets it."""

from lookgen.analysis.resolve.objects import Explore, View
from lookgen.lookml.blocks import Block
from lookgen.lookml.language import BLOCKS, DIMENSION_KEYS

_OF_A_JOIN = {"type": BLOCKS["join"].default_type, **BLOCKS["join"].defaults}
_WRITTEN_BY_LOOKER = ("duration", "location", "distance")


def title(name: str) -> str:
    return " ".join([word[0].upper() + word[1:] for word in name.split("_") if word])


def of_view(view: View) -> dict[str, str]:
    if view.is_open:
        return {}
    table = {} if view.derived_table else {"sql_table_name": view.name}
    return {**table, "label": title(view.name), **BLOCKS["view"].defaults}


def of_field(field: Block, view: View) -> dict[str, str]:
    if not view.is_defined:
        return {}
    kind = field.get("type") or ("time" if field.key == "dimension_group" else "string")
    hidden = view.block.get("fields_hidden_by_default") or "no"
    defaults = {"type": kind, "label": title(field.name), "hidden": hidden, **BLOCKS[field.key].defaults}
    if field.key in DIMENSION_KEYS and not (kind.startswith(_WRITTEN_BY_LOOKER) or ("case", "") in field.blocks):
        defaults["sql"] = f"${{TABLE}}.{field.name}"
    if kind.startswith(("date", "time")):
        defaults |= {"convert_tz": "yes", "datatype": "timestamp"}
    return defaults


def of_explore(explore: Explore) -> dict[str, str]:
    given = {"label": title(explore.name), **BLOCKS["explore"].defaults}
    return {} if explore.is_open else given


def of_join(explore: Explore) -> dict[str, str]:
    return _OF_A_JOIN if explore.is_defined else {}


OF_A_MODEL = BLOCKS["model"].defaults
