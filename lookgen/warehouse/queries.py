"""Parses people's SQL with sqlglot, which is imported only when there is some to parse."""

import logging
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from lookgen.warehouse.syntax import SqlSyntax
from lookgen.warehouse.tokens import Sort, blanked, tokens_of

if TYPE_CHECKING:
    from sqlglot import exp

# Tried in turn where the dialect is not known. Those that take "x" for a name come first, so that no column is missed.
_GRAMMARS = ("snowflake", "redshift", "postgres", "duckdb", "trino", "bigquery", "databricks", "mysql")
# sqlglot backtracks, and on a chain of joins that have no condition it takes twice as long for each.
_NODES_PER_CHARACTER = 5
_RUNS_A_STRING = ("execute", "exec", "call", "do", "prepare")
_PART = r'"(?:[^"]|"")+"|`[^`]+`|\[[^\]]+\]|[\w$*\0-]+'
_TABLE_NAME = re.compile(rf"\s*(?:{_PART})(?:\s*\.\s*(?:{_PART}))*\s*")

logging.getLogger("sqlglot").addHandler(logging.NullHandler())


def parses(sql: str, syntax: SqlSyntax | None = None) -> "Iterator[tuple[list[exp.Expr], str]]":
    """Yields the statements as each dialect that can read the SQL has them, with sqlglot's name for that dialect."""
    import sqlglot

    for grammar in _grammars(sql, syntax):
        try:
            trees = sqlglot.parse(sql, dialect=grammar, max_nodes=_NODES_PER_CHARACTER * len(sql) + 100)
        except Exception:  # odd SQL also draws errors that are not sqlglot's own, such as IndexError
            continue
        yield [tree for tree in trees if tree and not isinstance(tree, sqlglot.exp.Semicolon)], grammar


def parse_statement(sql: str) -> "tuple[exp.Expr, str] | None":
    """Parses SQL that is one statement, and gives it with sqlglot's name for the first dialect that can read it."""
    from sqlglot import exp

    whole = ((trees[0], grammar) for trees, grammar in parses(sql) if len(trees) == 1)
    return next((each for each in whole if isinstance(each[0], exp.Query | exp.DDL | exp.DML)), None)


def without_prose(sql: str, syntax: SqlSyntax | None) -> str:
    """Blanks the comments and strings of SQL that need not parse. If those cannot be told, it all stays."""
    found = tokens_of(sql, syntax)
    if any(token.sort is Sort.UNREAD or token.word in _RUNS_A_STRING for token in found):
        return sql
    prose = (token for token in found if token.sort in (Sort.COMMENT, Sort.STRING))
    return blanked(sql, [token for token in prose if syntax or not token.is_disputed])


def table_named(sql: str) -> tuple[str, ...] | None:
    """Gives the parts of a table's name, if the SQL is no more than that."""
    if "--" in sql or not _TABLE_NAME.fullmatch(sql):
        return None
    parts: list[str] = []
    for part in re.findall(_PART, sql):
        if part[0] == "`":  # BigQuery takes a whole path in one pair
            parts += (each.strip() for each in part[1:-1].split("."))
        else:
            parts.append(part[1:-1].replace('""', '"') if part[0] in '"[' else part)
    return tuple(parts)


def unwrapped(sql: str) -> str:
    """Gives what is in `(SELECT * FROM ...)`, or in brackets alone.

    If that is a table's name, the two read the same.
    """
    wrapped = re.fullmatch(r"\(\s*+(?:select\s*+\*\s*+from\b)?(.*)\)", sql, re.IGNORECASE | re.DOTALL)
    return wrapped[1].strip() if wrapped else sql


def _grammars(sql: str, syntax: SqlSyntax | None) -> tuple[str, ...]:
    if syntax:
        return (syntax.grammar,)
    return _GRAMMARS[-3:] + _GRAMMARS[:-3] if "`" in sql else _GRAMMARS
