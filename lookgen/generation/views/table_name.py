"""Writes a table's name in SQL, from the `sql_table_name` pattern."""

import re

from lookgen.catalog import TableName
from lookgen.errors import SettingsError
from lookgen.settings.patterns import PLACEHOLDER
from lookgen.warehouse.syntax import SqlSyntax

_SEPARATE = re.compile(r"[\s.(),]?")


def table_name(name: TableName, pattern: str | None, sql: SqlSyntax) -> str:
    if pattern is None:
        return sql.table(name)

    def fill(match: re.Match[str]) -> str:
        if match["part"] is None:
            return match[0]
        part: str = getattr(name, match["part"])
        before, after = pattern[: match.start()], pattern[match.end() :]
        if PLACEHOLDER.sub("", before).count(sql.quote_mark) % 2:
            return sql.escape(part)
        if _SEPARATE.fullmatch(before[-1:]) and _SEPARATE.fullmatch(after[:1]):
            return sql.quote(part)
        if not re.fullmatch(r"\w+", part, re.ASCII) or not sql.reads_bare(part):
            raise SettingsError(
                f'sql_table_name joins {match[0]} to other text, but "{part}" needs quoting. '
                f"Put that whole part of the pattern between {sql.quote_mark} marks."
            )
        return part

    return PLACEHOLDER.sub(fill, pattern)
