"""Finds the columns in a piece of SQL, so that it stays right when its table is joined to others."""

import re
from collections.abc import Callable, Iterable, Sequence

from lookgen.artifacts.model import ColumnFinder
from lookgen.catalog import Column, ColumnRef, Expression, Kind, Metric, Reference, Type
from lookgen.warehouse.syntax import KEYWORDS, TYPES_AND_UNITS, SqlSyntax
from lookgen.warehouse.tokens import Sort, Token, tokens_of

_NOT_ROW_BY_ROW = frozenset({"select", "over", "sum", "count", "avg", "min", "max"})


class UntranslatableError(Exception):
    """Something from dbt has no form in LookML, and the message says why."""


def expression(sql: str, resolve: Callable[[str], Reference | None], quote_mark: str) -> Expression:
    """Splits SQL into text and references. Every name must be known, since a guess could give another number."""
    if whole := resolve(sql.strip()):
        return (whole,)
    if re.search(r";;|[$@]\{|\{[{%]", sql):
        raise UntranslatableError("its SQL holds text that LookML would read as its own")
    parts: list[str | Reference] = []
    # The dialect is not known, and here # and // are operators.
    found = tokens_of(sql.replace("//", "%%").replace("#", "^"))
    code = [each._replace(text=sql[each.start : each.end]) for each in found if each.sort is not Sort.COMMENT]
    words, position = ["", "", *(each.word for each in code), ""], 0
    for place, token in enumerate(code):
        earlier, before, word, after = words[place : place + 4]
        is_name = token.sort is Sort.WORD and after != "(" and word not in KEYWORDS
        is_name |= token.sort is Sort.QUOTED and token.text[0] in ("`", quote_mark)  # the other mark makes a string
        is_name &= before not in ("::", "as") and (earlier, before) != ("extract", "(")  # a type, or a part of a date
        if word in _NOT_ROW_BY_ROW and (after == "(" or word == "select"):
            raise UntranslatableError(f"its SQL uses {word.upper()}")
        if mark := _obstacle(token):
            raise UntranslatableError(f"its SQL has a {mark} that lookgen cannot follow")
        meant = resolve(token.text) if is_name else None
        if is_name and (word in TYPES_AND_UNITS) == bool(meant):
            raise UntranslatableError(f"it is not clear what {token.text} is in its SQL")
        parts += [" "] * (token.start > position) + [meant or token.text]
        position = token.end
    return tuple(parts)


def _obstacle(token: Token) -> str:
    """Gives the character that keeps a token from being followed, if there is one."""
    if token.sort is Sort.STRING and "\\" in token.text:
        return "\\"
    return (
        token.text[0]
        if token.sort is Sort.UNREAD or token.word in (".", ";", "\\", ":") or token.text[0] == "$"
        else ""
    )


def over_columns(sql: str, columns: Iterable[Column], syntax: SqlSyntax) -> Expression:
    finder = ColumnFinder((column for column in columns if not column.expression), syntax)
    return expression(
        sql, lambda name: ColumnRef(found.name) if (found := finder.find(name)) else None, syntax.quote_mark
    )


def kind_of(sql: Expression, columns: Iterable[Column]) -> Kind | None:
    """Gives the kind of a plain column or of arithmetic on numbers, and None for any other SQL."""
    kinds = {column.type.kind for column in columns if ColumnRef(column.name) in sql}
    if len(sql) == 1 and kinds:
        return kinds.pop()
    is_arithmetic = all(re.fullmatch(r"[-+*/(). \d]*", part) for part in sql if isinstance(part, str))
    return Kind.NUMBER if is_arithmetic and kinds <= {Kind.NUMBER} else None


def inferred_type(sql: Expression, columns: Sequence[Column], syntax: SqlSyntax) -> Type | None:
    """Tells the type of any SQL's value, as far as the types of its functions are known."""
    if plain := _plain_column(sql, columns):
        return plain.type
    if kind := kind_of(sql, columns):
        return Type(kind, text=kind.value)
    from lookgen.warehouse.row_expressions import type_of_result

    text = "".join(syntax.quote(part.name) if isinstance(part, ColumnRef) else str(part) for part in sql)
    return type_of_result(text, {column.name: column.type for column in columns}, syntax)


def _plain_column(sql: Expression, columns: Sequence[Column]) -> Column | None:
    return next((column for column in columns if sql == (ColumnRef(column.name),)), None)


def computed_column(name: str, sql: Expression, columns: Sequence[Column], syntax: SqlSyntax, likely: Kind) -> Column:
    """Makes a column of SQL that dbt works out before any join. It is of the `likely` kind if none can be told."""
    of, plain = inferred_type(sql, columns, syntax) or Type(likely, text=likely.value), _plain_column(sql, columns)
    if of.kind.is_nested:
        raise UntranslatableError("its value is nested")
    return Column(name, of, plain.comment if plain else "", expression=sql, precedes_joins=True)


def extreme_time(metric: Metric, kind: Kind, column: Column | None) -> Metric:
    """Writes out a `min` or a `max` of times, since Looker's own take only numbers. `column` is a plain operand."""
    before, _, after = (column.type.select if column else "{}").partition("{}")
    is_zoned = kind is Kind.TIMESTAMP and not (column and column.type.wall_clock)
    return metric._replace(
        aggregate="date" if kind is Kind.DATE else "date_time",
        sql=(f"{metric.aggregate.upper()}({before}", *metric.sql, f"{after})"),
        parameters={} if is_zoned else {"convert_tz": False},
    )


def counting(value: Expression) -> Expression:
    """Gives SQL whose sum is the number of rows that have a value."""
    return ("CASE WHEN (", *value, ") IS NULL THEN 0 ELSE 1 END")


def rule_name(name: str) -> str:
    return re.sub(r"^[^a-z]+|[^a-z0-9_]", "", name.lower().replace(" ", "_")) or "unnamed"
