"""Replaces a view's derived_table with a table's name, and keeps every other byte of its file."""

import re
from collections.abc import Mapping

from lookgen.lookml.outline import outline

_COMMENT = re.compile(r"#[^\n]*\n")


def repointed(content: bytes, tables: Mapping[str, str]) -> bytes:
    """`tables` maps a view to its new sql_table_name. The block's own comments stay, above that."""
    text = content.decode(errors="surrogateescape")
    parts, kept_from, view, start, last_end = [], 0, "", None, 0
    comments: list[str] = []
    # A blank in place of a byte order mark keeps the positions.
    for statement in outline(text.replace("\ufeff", " ")):
        comments += _COMMENT.findall(text, last_end, statement.start)
        last_end = statement.end
        if statement.depth == 0:
            view = statement.value.lstrip("+") if statement.key == "view" else ""
        elif statement.depth == 1 and statement.key == "derived_table" and view in tables:
            start, comments = statement.start, []
        elif statement.depth == 1 and statement.key == "}" and start is not None:
            indent = re.sub(r"\S", " ", text[text.rfind("\n", 0, start) + 1 : start])
            parts += [text[kept_from:start], indent.join([*comments, f"sql_table_name: {tables[view]} ;;"])]
            kept_from, start = statement.end, None
    return "".join([*parts, text[kept_from:]]).encode(errors="surrogateescape")
