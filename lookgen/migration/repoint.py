"""Replaces a view's derived_table with a table's name, and keeps every other byte of its file."""

from collections.abc import Mapping

from lookgen.lookml.outline import outline


def repointed(content: bytes, tables: Mapping[str, str]) -> bytes:
    """`tables` maps a view to its new sql_table_name. Raises LookmlSyntaxError."""
    text = content.decode(errors="surrogateescape")
    parts, kept_from, view, start = [], 0, "", None
    # A blank in place of a byte order mark keeps the positions.
    for statement in outline(text.replace("\ufeff", " ")):
        if statement.depth == 0:
            view = statement.value.lstrip("+") if statement.key == "view" else ""
        elif statement.depth == 1 and statement.key == "derived_table" and view in tables:
            start = statement.start
        elif statement.depth == 1 and statement.key == "}" and start is not None:
            parts += [text[kept_from:start], f"sql_table_name: {tables[view]} ;;"]
            kept_from, start = statement.end, None
    return "".join([*parts, text[kept_from:]]).encode(errors="surrogateescape")
