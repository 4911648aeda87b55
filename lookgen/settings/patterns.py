"""The `view_name` and `sql_table_name` patterns."""

import re

from lookgen.errors import SettingsError
from lookgen.plumbing.text import suggestion
from lookgen.settings import values

_PARTS = ("catalog", "schema", "table")

# Liquid and constants come first, so that their braces are not taken for a placeholder's.
PLACEHOLDER = re.compile(r"\{\{.*?\}\}|\{%.*?%\}|@\{\w*\}|\{(?P<part>[^{}]*)\}", re.DOTALL)


def table_pattern(value: object, where: str) -> str:
    pattern = values.trimmed(value, where).removesuffix(";;").strip()
    for match in PLACEHOLDER.finditer(pattern):
        part = match["part"]
        if part is not None and part not in _PARTS:
            raise SettingsError(
                f"{where} holds {{{part}}}, but only {{catalog}}, {{schema}} and {{table}} are filled in."
                + suggestion(part, _PARTS)
            )
    if ";;" in pattern:
        values.refuse(where, 'free of ";;", which would end it early')
    return pattern


def naming_every_table(value: object, where: str) -> str:
    pattern = table_pattern(value, where)
    if not any(match["part"] == "table" for match in PLACEHOLDER.finditer(pattern)):
        values.refuse(where, "a pattern with {table} in it, or every table would get the same one")
    return pattern


def view_pattern(value: object, where: str) -> str:
    pattern = naming_every_table(value, where)
    if any(match["part"] is None for match in PLACEHOLDER.finditer(pattern)):
        values.refuse(where, "free of Liquid and constants, which Looker does not allow in a view's name")
    return pattern
