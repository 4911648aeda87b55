"""Keeps text from being read as LookML, Liquid or a substitution."""

import re
from functools import lru_cache

from lookgen.plumbing.text import CONTROL_CHARACTERS, one_line

_OPENER = re.compile(r"\{(?=[{%])|[@$](?=\{)")
_UNWRITABLE = re.compile(rf";;|{_OPENER.pattern}|[{CONTROL_CHARACTERS}]")


def in_quotes(text: str) -> str:
    """Escapes text to stand between quotes, on one line. Liquid in it stays live."""
    return one_line(text).replace("\\", "\\\\").replace('"', '\\"')


def unescaped(text: str) -> str:
    """Undoes the escapes in text that stood between quotes."""
    return re.sub(r'\\(["\\])', r"\1", text) if "\\" in text else text


def without_openers(text: str) -> str:
    """Splits each `{{`, `{%`, `${` and `@{` with a space, since Looker has no escape for them."""
    return _OPENER.sub(r"\g<0> ", text) if "{" in text else text


@lru_cache(maxsize=1 << 14)  # a column's comment often recurs from table to table
def prose(text: str) -> str:
    """Escapes text to stand between quotes, so that Looker shows it and does not run it."""
    return in_quotes(without_openers(text))


def unwritable_part(name: str) -> str | None:
    """Says what in a table's or column's name cannot stand in LookML's SQL, which has no escapes."""
    match = None if name.isidentifier() else _UNWRITABLE.search(name)
    if match is None:
        return None
    found = name[match.start() : match.start() + 2]
    return f'"{found}"' if found[0] in ";{@$" else "a control character"
