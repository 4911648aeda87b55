"""Replaces a view's derived_table with a table's name, and keeps every other byte of its file."""

import re
from collections.abc import Mapping

from lookgen.lookml.editing import Edit, edited
from lookgen.lookml.parser import parse


def repointed(content: bytes, tables: Mapping[str, str]) -> bytes:
    """Gives each view in `tables` that sql_table_name in place of its derived table, whose comments stay above it."""
    text = content.decode(errors="surrogateescape")
    edits = []
    for view in parse(text.replace("\ufeff", " ")):  # a blank in place of a byte order mark keeps the positions
        for table in view.each("derived_table") if view.key == "view" and view.name in tables else ():
            indent = re.sub(r"\S", " ", text[text.rfind("\n", 0, table.start) + 1 : table.start])
            lines = [*table.comments(), f"sql_table_name: {tables[view.name]} ;;"]
            edits.append(Edit(table.start, table.end, f"\n{indent}".join(lines)))
    return edited(text, edits).encode(errors="surrogateescape")
