"""Finds the tables that a project's views read, so that no model replaces one. It errs towards too many."""

import re
from collections.abc import Iterator

from lookgen.analysis.resolve.model import Model
from lookgen.warehouse.tokens import without_comments

_DOTTED = re.compile(r"(?<!\w)(?=(\w++\.\w+))")
_TABLE = r"[\w.-]++(?:\s+as)?(?:\s+\w++)?"
_TABLE_LIST = re.compile(rf"\b(?:from|join)\s+(?=({_TABLE}(?:\s*,\s*{_TABLE})*))")
_CTE = re.compile(r"(?<!\w)(\w++)\s+as\s*\(")


def handwritten_views(whole: Model) -> list[str]:
    """Those that people's files define or refine."""
    generated = whole.sources.generated_views
    return [
        name
        for name in whole.names("view")
        if name not in generated or ("view", name) in whole.statements or len(whole.plain_paths(name)) > 1
    ]


def tables_in_use(whole: Model) -> Iterator[tuple[str, str]]:
    """As schema.table, or as a bare name, each with a view that reads it."""
    for record in whole.sources.generated_views.values():
        yield f"{record.table.schema}.{record.table.table}".lower(), record.view
    for name in handwritten_views(whole):
        for layer in whole.declarations("view", name):
            queries = [table.get("sql") + table.get("sql_create") for table in layer.each("derived_table")]
            for sql in (f"from {layer.get('sql_table_name')}", *queries):
                yield from ((table, name) for table in _read_by(bare(without_comments(sql))))


def bare(sql: str) -> str:
    return re.sub(r'["`]', "", sql).strip().lower()


def _read_by(sql: str) -> Iterator[str]:
    yield from _DOTTED.findall(sql)
    starts = {cte[1]: cte.end() for cte in _CTE.finditer(sql)}
    for listed in _TABLE_LIST.finditer(sql):
        for name in (item.split()[0] for item in listed[1].split(",")):
            # Until a CTE has closed, its name is still the table's.
            since = sql[starts[name] : listed.start()] if starts.get(name, len(sql)) <= listed.start() else None
            if since is None or not _closes(since):
                yield name


def _closes(sql: str) -> bool:
    depth = 1
    for mark in re.finditer(r"[()]", sql):
        depth += 1 if mark[0] == "(" else -1
        if depth == 0:
            return True
    return False
