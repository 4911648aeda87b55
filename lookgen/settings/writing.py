"""A rule or a command as advice shows it, ready to paste."""

import json
import shlex
from collections.abc import Iterable

from lookgen.catalog import TableName


def rule_text(table: TableName, options: str, columns: Iterable[str] = ()) -> str:
    """Writes a rule that sets `options` for each of the columns or, if there are none, for the table."""
    each = ", ".join(f"{_quoted(column)}: {{{options}}}" for column in columns)
    own = f"columns: {{{each}}}" if each else options
    return f"`tables: {{{_quoted(str(table))}: {{{own}}}}}`"


def _quoted(key: str) -> str:
    return json.dumps(key, ensure_ascii=False)  # JSON's quoting is also YAML's


def rename_command(kind: str, old: str, new: str) -> str:
    ending_the_flags = ["--"] * any(name.startswith("-") for name in (old, new))
    return f"`{shlex.join(('lookgen', 'rename', kind, *ending_the_flags, old, new))}`"
