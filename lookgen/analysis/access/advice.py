"""What a person can do about a column that is held."""

from collections.abc import Iterable

from lookgen.catalog import TableName
from lookgen.changes import ChangeKind
from lookgen.settings.writing import rule_text


def keep_it_out(kind: ChangeKind, table: TableName, columns: Iterable[str]) -> str:
    to_clear = " or say `secret: false` there" if kind is ChangeKind.LOOKS_SECRET else ""
    rule = rule_text(table, "exclude: true", columns)
    return f"To keep it out, add the rule {rule}. To publish it, merge by hand{to_clear}."
