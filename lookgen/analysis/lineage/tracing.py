"""Traces SQL that has Liquid in it, once for each way in which that may render, and remembers the traces."""

import re
from collections.abc import Iterable, Iterator
from itertools import accumulate, islice
from typing import NamedTuple

from lookgen.lookml.liquid import branches, combinations
from lookgen.plumbing.forking import on_all_cores
from lookgen.warehouse.queries import table_named
from lookgen.warehouse.syntax import SqlSyntax
from lookgen.warehouse.trace import ColumnRead, Relation, Star, Trace

# Names that stand in the SQL for what Looker puts there.
FILLER = "_looker_fills_"
OWN_TABLE = "_looker_table_"
OF_VIEW = "_looker_view_"  # as the schema of a table that has the view's name
FIELD = "_looker_field_"  # followed by the place of the ${ } among the snippet's substitutions

# The statements that a piece of SQL is put into, tried in turn.
AS_QUERY = ("{}", "SELECT * FROM ({}\n) AS _")
AS_EXPRESSION = ("SELECT ({}\n)", "SELECT {}", "SELECT 1 FROM (SELECT 1) AS _ WHERE {}")
AS_TABLE = ("SELECT * FROM {}",)
AS_COLUMN = ("SELECT {}",)

ONLY_IN = re.compile(r"--\s*if (prod|dev)\s*--(.*)")
_ONE_NAME = re.compile(rf"""\s*(?:{FIELD}0|{OWN_TABLE}(?:\.(?:[A-Za-z_]\w*|"[^".]+"|`[^`.]+`))+)\s*""")
_STARTS_A_QUERY = re.compile(r"(?>(?:\s|--.*)*)(?:select|with)\b", re.IGNORECASE)
_FROM = re.compile(r"\bfrom\b", re.IGNORECASE)
_MOST_MIXES = 32
_MOST_REMEMBERED = 1 << 15


class Sql(NamedTuple):
    """SQL with stand-ins for its substitutions, and the statements that it may be part of."""

    text: str
    forms: tuple[str, ...]

    @property
    def is_one_name(self) -> bool:
        return self.forms is AS_EXPRESSION and bool(_ONE_NAME.fullmatch(self.text))


class Tracer:
    """Traces the SQL of one dialect. Many fields have the same SQL, and a run looks at several states of a project."""

    def __init__(self, syntax: SqlSyntax | None) -> None:
        self._syntax = syntax
        self._remembered: dict[Sql, list[Trace]] = {}

    def traces(self, sql: Sql) -> list[Trace]:
        if sql.is_one_name:  # as most are, so that sqlglot is not needed
            return [_of_one_name(sql.text.strip().lower().replace('"', "").replace("`", ""))]
        if (traces := self._remembered.get(sql)) is None:
            self._remember({sql: (traces := self._of_each_rendering(sql))})
        return traces

    def trace_ahead(self, wanted: Iterable[Sql]) -> None:
        to_parse = (sql for sql in wanted if sql.forms not in (AS_TABLE, AS_COLUMN) and not sql.is_one_name)
        new = [sql for sql in dict.fromkeys(to_parse) if sql not in self._remembered]
        self._remember(dict(zip(new, on_all_cores(self._of_each_rendering, new), strict=True)))

    def _remember(self, traces: dict[Sql, list[Trace]]) -> None:
        if len(self._remembered) > _MOST_REMEMBERED:
            self._remembered.clear()
        self._remembered |= traces

    def _of_each_rendering(self, sql: Sql) -> list[Trace]:
        renderings = branches(sql.text, FILLER)
        if renderings is None:
            return [Trace(unparsed=[(sql.text, 1)])]
        # One block may choose the column and another the table. Not every mix of their choices need be SQL.
        mixes = islice(combinations(sql.text, FILLER), _MOST_MIXES if _FROM.search(sql.text) else 0)
        further = self._in_each_mode((mix for mix in mixes if mix not in renderings), sql.forms)
        return [*self._in_each_mode(renderings, sql.forms), *(trace for trace in further if not trace.unparsed)]

    def _in_each_mode(self, renderings: Iterable[str], forms: tuple[str, ...]) -> list[Trace]:
        modes = dict.fromkeys(each for rendering in renderings for each in in_each_mode(rendering))
        return [self._trace(text, forms) for text in modes if text.strip()]

    def _trace(self, text: str, forms: tuple[str, ...]) -> Trace:
        if forms is AS_COLUMN:
            return _of_one_name(f"{OWN_TABLE}.{text.lower()}")
        if forms is AS_TABLE and (parts := table_named(text)):
            line = text.count("\n", 0, len(text) - len(text.lstrip())) + 1
            return Trace([(parts, line)], result=Relation(stars=[Star(parts)]))
        from lookgen.warehouse.tracer import trace  # imported late, since sqlglot is slow to load

        return trace(text, forms[:1] if forms is AS_QUERY and _is_whole_query(text) else forms, self._syntax)


_TRACERS: dict[str, Tracer] = {}


def tracer_for(syntax: SqlSyntax | None) -> Tracer:
    return _TRACERS.setdefault(syntax.grammar if syntax else "", Tracer(syntax))


def in_each_mode(sql: str) -> Iterator[str]:
    """Yields some SQL as it runs in production, and as it runs in development.

    Looker keeps the rest of a line after `-- if prod --` only in production, and likewise for dev.
    """
    yield ONLY_IN.sub(lambda line: line[2] if line[1] == "prod" else "", sql)
    yield ONLY_IN.sub(lambda line: line[2] if line[1] == "dev" else "", sql)


def _of_one_name(path: str) -> Trace:
    read = ColumnRead(path, (), True, 1)
    return Trace(reads=[read], result=Relation({"": {read}}))


def _is_whole_query(sql: str) -> bool:
    """Whether SQL is a query by itself, which would parse no better in brackets.

    SQL that closes the bracket which Looker opens is not one.
    """
    depths = accumulate(1 if bracket == "(" else -1 for bracket in re.findall("[()]", sql))
    return bool(_STARTS_A_QUERY.match(sql)) and min(depths, default=0) >= 0
