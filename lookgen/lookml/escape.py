"""Keeps text from being read as LookML, Liquid or a substitution."""

import re

from lookgen.settings.parameters import Quoted, Raw, Value
from lookgen.text import CONTROL_CHARACTERS, one_line

_OPENER = re.compile(r"\{(?=[{%])|[@$](?=\{)")
_UNWRITABLE = re.compile(rf";;|{_OPENER.pattern}|[{CONTROL_CHARACTERS}]")


def in_quotes(text: str) -> str:
    """For between quotes. Liquid in it stays live."""
    return one_line(text).replace("\\", "\\\\").replace('"', '\\"')


def unescaped(text: str) -> str:
    """Of what stands between quotes."""
    return re.sub(r'\\(["\\])', r"\1", text)


def prose(text: str) -> str:
    """For between quotes, shown as written. Looker has no escape for `{{`, so a space splits it."""
    return in_quotes(_OPENER.sub(r"\g<0> ", text) if "{" in text else text)


def unwritable_part(name: str) -> str | None:
    """What in a table's or column's name cannot stand in LookML's SQL, which has no escapes."""
    match = None if name.isidentifier() else _UNWRITABLE.search(name)
    if match is None:
        return None
    found = name[match.start() : match.start() + 2]
    return f'"{found}"' if found[0] in ";{@$" else "a control character"


def parameter(key: str, value: Value) -> str:
    if isinstance(value, list):
        blocks = (" ".join(parameter(*entry) for entry in block.items()) for block in value)
        return " ".join(f"{key}: {{ {block} }}" for block in blocks)
    return f"{key}: {_written(value)}"


def _written(value: bool | str | Quoted | Raw | tuple[str | Quoted, ...]) -> str:
    match value:
        case bool():
            return "yes" if value else "no"
        case Quoted(text):
            return f'"{in_quotes(text)}"'
        case Raw(text):
            return f"{text} ;;"
        case tuple():
            return f"[{', '.join(map(_written, value))}]"
    return value
