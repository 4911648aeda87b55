"""Turns a derived table's SQL into a query that means the same outside Looker."""

import re
import textwrap
from bisect import bisect
from collections.abc import Callable
from typing import NamedTuple

from lookgen.lookml.tree import Node
from lookgen.migration.model import IsRecent, PartitionKey, Query, Ref, UnmovableError
from lookgen.plumbing.text import one_line
from lookgen.warehouse.tokens import Sort, Token, blanked, code_of, tokens_of

_LOOKER = re.compile(
    r"""\{%-?\s*raw\s*-?%\}(?P<raw>.*?)\{%-?\s*endraw\s*-?%\}
      | (?P<dropped>\{%-?\s*comment\s*-?%\}.*?\{%-?\s*endcomment\s*-?%\})
      | \{%-?\s*incrementcondition\s*-?%\}(?P<time>.*?)\{%-?\s*endincrementcondition\s*-?%\}
      | \{%-?\s*(?P<tag>[a-z_]+)\b[^%]*%\}
      | \{\{\s*(?:'(?P<single>[^']*)'|"(?P<double>[^"]*)")\s*\}\}
      | \{\{(?P<output>[^{}]*)\}\}
      | \$\{\s*(?:(?P<view>\w+)\.SQL_TABLE_NAME|(?P<field>[\w.]+))\s*\}
      | @\{(?P<constant>\w+)\}""",
    re.VERBOSE | re.DOTALL,
)
_ONLY_PRINT = ("parameter", "condition", "endcondition", "date_start", "date_end")
_LIQUID_VALUE = re.compile(r"\b_\w|\||[A-Za-z]\.[A-Za-z]")
_IN_PRODUCTION = re.compile(r"\A--[ \t]*if[ \t]+prod[ \t]*--[ \t]?", re.IGNORECASE)
_CREATE = re.compile(
    r"""\s*create\s+(?:or\s+replace\s+)?table\s+(?:if\s+not\s+exists\s+)?\$\{\s*(?:\w+\.)?SQL_TABLE_NAME\s*\}\s*
        (?:partition\s+by\s+(?:(?P<date>\w+)|date\s*\(\s*(?P<timestamp>\w+)\s*\))\s+)?
        (?:cluster\s+by\s+\(?\s*(?P<clusters>\w+(?:\s*,\s*\w+)*)\s*\)?\s*)?
        \bas\b""",
    re.VERBOSE | re.IGNORECASE,
)
_QUERY_START = re.compile(r"[\s(]*(?:select|with|from|values)\b", re.IGNORECASE)


class Statement(NamedTuple):
    query: Query
    # From a CREATE TABLE.
    partition: PartitionKey | None
    clusters: list[str]


def read_sql(node: Node, table_of: Callable[[str, int], Ref | str]) -> Statement:
    """Translates a derived table's SQL. `table_of` gives the model or table for a view and the line that names it."""
    text = _as_in_production(node.value)
    if "\ufffd" in text:
        raise UnmovableError("its SQL is not UTF-8 text", _line(node, text, text.index("\ufffd")))
    code = _without_comments(text)
    create = _CREATE.match(code) if node.key == "sql_create" else None
    if node.key == "sql_create" and not (create or _QUERY_START.match(code)):
        raise UnmovableError("its sql_create is neither one query nor one plain CREATE TABLE AS", node.line)
    if create:  # its comments stay, and so do the numbers of the lines
        start = create.end() - len(create[0].lstrip())
        text = text[:start] + "\n" * text.count("\n", start, create.end()) + text[create.end() :]
    query = Query()
    query.text = _tidy(_one_query(_Translator(node, text, query, table_of).translate(0, len(text)), node))
    if not create:
        return Statement(query, None, [])
    partition = next((PartitionKey(create[kind], kind) for kind in ("date", "timestamp") if create[kind]), None)
    return Statement(query, partition, re.findall(r"\w+", create["clusters"] or ""))


class _Translator:
    def __init__(self, node: Node, text: str, query: Query, table_of: Callable[[str, int], Ref | str]) -> None:
        self._node, self._text, self._query, self._table_of = node, text, query, table_of
        self._inert = _inert(text)

    def translate(self, start: int, end: int) -> str:
        parts = []
        for found in _LOOKER.finditer(self._text, start, end):
            parts += [self._text[start : found.start()], self._meaning(found)]
            start = found.end()
        return "".join(parts) + self._text[start:end]

    def _meaning(self, found: re.Match[str]) -> str:
        kind = found.lastgroup or ""
        if kind in ("raw", "single", "double"):
            return found[kind]
        if kind == "dropped":
            return ""
        within = self._within(found.start())
        # Looker fills these in even in a comment, but to no effect.
        if within == "comment" and (kind != "tag" or found["tag"] in _ONLY_PRINT):
            return found[0]
        if within and (kind == "field" or (kind == "output" and not _LIQUID_VALUE.search(found[kind]))):
            return found[0]
        line = _line(self._node, self._text, found.start())
        if kind == "time":
            return self._query.word_for(IsRecent(self.translate(*found.span("time")).strip()))
        if kind == "view" and not within:
            table = self._table_of(found["view"], line)
            return self._query.word_for(table) if isinstance(table, Ref) else table
        why = {
            "view": "stands in quotes, where a ref cannot",
            "field": "only Looker can fill in",
            "constant": "the project's manifest does not define",
        }.get(kind, "is Liquid that may depend on the query or the user")
        raise UnmovableError(f"its SQL has {one_line(found[0])[:80]}, which {why}", line)

    def _within(self, position: int) -> str:
        place = bisect(self._inert, position, key=lambda token: token.start) - 1
        if place < 0 or (token := self._inert[place]).end <= position or token.text.startswith(("#", "//")):
            return ""  # the dialect is not known, and those two may be operators
        return "comment" if token.sort is Sort.COMMENT else "string"


def _line(node: Node, text: str, position: int) -> int:
    return node.line_in_value(0) + text.count("\n", 0, position)


def _inert(sql: str) -> list[Token]:
    return [token for token in tokens_of(sql) if token.sort in (Sort.COMMENT, Sort.STRING, Sort.QUOTED)]


def _as_in_production(sql: str) -> str:
    parts, position = [], 0
    for token in _inert(sql):
        if prefix := _IN_PRODUCTION.match(token.text):
            parts.append(sql[position : token.start])
            position = token.start + prefix.end()
    return "".join([*parts, sql[position:]])


def _without_comments(sql: str) -> str:
    return blanked(sql, [token for token in tokens_of(sql) if token.sort is Sort.COMMENT])


def _one_query(sql: str, node: Node) -> str:
    code = code_of(sql)
    ending = code.pop() if code and code[-1].word == ";" else None
    has_two = any(token.word == ";" or (token.sort is Sort.UNREAD and ";" in token.text) for token in code)
    if has_two or not _QUERY_START.match(_without_comments(sql)):
        raise UnmovableError(f"its {node.key} is not one query", node.line)
    return sql[: ending.start] + sql[ending.end :] if ending else sql


def _tidy(sql: str) -> str:
    """Takes off the indent that the SQL had in LookML, unless that would change a string."""
    first, _, rest = sql.partition("\n")
    if not any("\n" in token.text and token.sort is not Sort.COMMENT for token in _inert(sql)):
        rest = textwrap.dedent(rest)
    return f"{first}\n{rest}".strip()
