"""How one warehouse writes SQL. Each dialect states its own; everything else only uses it."""

from collections.abc import Callable
from dataclasses import dataclass

from lookgen.catalog import TableName

KEYWORDS = frozenset(
    {
        *("and", "as", "between", "case", "distinct", "else", "end", "false", "from", "ilike", "in", "is"),
        *("like", "not", "null", "or", "then", "true", "when"),
    }
)
# Words of SQL that may just as well be a column's name.
TYPES_AND_UNITS = frozenset(
    {
        *("bigint", "boolean", "decimal", "double", "float", "float64", "int", "int64", "integer", "number"),
        *("numeric", "precision", "real", "string", "text", "varchar", "date", "time", "timestamp", "interval"),
        *("current_date", "second", "minute", "hour", "day", "week", "month", "quarter", "year"),
    }
)


def _standard_literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


@dataclass(frozen=True)
class SqlSyntax:
    text_type: str
    quote_mark: str = '"'
    literal: Callable[[str], str] = _standard_literal
    fold: Callable[[str], str] = str  # two names are the same name if they fold alike
    unquoted: Callable[[str], str] = str.lower  # what becomes of a name written without quotes
    names_catalog: bool = True

    def escape(self, name: str) -> str:
        return name.replace(self.quote_mark, self.quote_mark * 2)

    def quote(self, name: str) -> str:
        return f"{self.quote_mark}{self.escape(name)}{self.quote_mark}"

    def reads_bare(self, name: str) -> bool:
        """Whether a name of letters and digits still means itself without quotes."""
        return self.fold(self.unquoted(name)) == self.fold(name)

    def table(self, name: TableName) -> str:
        return ".".join(self.quote(part) for part in (name if self.names_catalog else name[1:]) if part)

    def identity(self, name: TableName) -> TableName:
        return TableName(*map(self.fold, name))

    def as_text(self, sql: str) -> str:
        return f"CAST({sql} AS {self.text_type})"
