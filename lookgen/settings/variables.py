"""A rule's `vars`, which mean nothing to lookgen and are handed to users' templates."""

from collections.abc import Mapping

from lookgen.lookml.escape import in_quotes
from lookgen.settings import values

_DEEPEST = 4


def variables(value: object, where: str, depth: int = 0) -> dict[str, object]:
    given = values.mapping(value, where)
    for name in given:
        if not name.isidentifier():
            values.refuse(f"{where}: a name", f'letters, digits and _, with no digit first, which "{name}" is not')
    return {name: _value(each, f"{where}: {name}", depth + 1) for name, each in given.items() if each is not None}


def _value(value: object, where: str, depth: int) -> object:
    """Reads a variable's value alike from lookgen.yml, where all is text, and from dbt or Python."""
    if depth > _DEEPEST:
        values.refuse(where, f"nested at most {_DEEPEST} deep")
    if isinstance(value, Mapping):
        return variables(value, where, depth)
    if isinstance(value, list | tuple):
        return [_value(each, f"{where}: each item", depth + 1) for each in value]
    if str(value).lower() in ("true", "false"):
        return values.yes_no(value, where)
    return in_quotes(values.text(value, where))
