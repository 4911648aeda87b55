"""Has the warehouse compile each view's fields, without reading rows."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from lookgen.analysis.field_sql import FieldSql, NeedsLookerError
from lookgen.analysis.merged import Block, View
from lookgen.analysis.scope import Scope, Scopes, stands_alone
from lookgen.analysis.sources import error_at
from lookgen.errors import QueryError
from lookgen.findings import Finding
from lookgen.selection import glob_matches
from lookgen.sql import SqlSyntax
from lookgen.text import counted

log = logging.getLogger(__name__)

Query = Callable[[str], Sequence[Sequence[Any]]]

_MOST_PER_QUERY = 1000  # PostgreSQL selects 1,664 at most
_INERT_SQL = re.compile(r"'[^']*'|\"[^\"]*\"|`[^`]*`|--[^\r\n]*")
_READ_DIFFERENTLY = re.compile(r"[\\$#]|/\*|//|'''")  # by different warehouses, so a ; may not be where it seems


@dataclass
class Tally:
    passed: int = 0
    failed: int = 0
    keys: int = 0
    skipped: Counter[str] = field(default_factory=Counter)  # by reason
    findings: list[Finding] = field(default_factory=list)

    def add(self, other: "Tally") -> None:
        self.passed += other.passed
        self.failed += other.failed
        self.keys += other.keys
        self.skipped += other.skipped
        self.findings += other.findings


def views_to_verify(scopes: Scopes, globs: Sequence[str]) -> list[tuple[View, Scope]]:
    """Each view once for every way in which the models resolve it."""
    found = {}
    for scope in scopes.all:
        for name in scope.names("view"):
            if (view := scope.view(name)) and (scope.root in scopes.in_models or _has_own_file(view, scopes)):
                found[tuple(view.block.layers)] = view, scope
    covered = {view.name for view, _ in found.values()}
    for name in sorted(scopes.sources.generated_views.keys() - covered):
        if view := scopes.everything.view(name):
            found[tuple(view.block.layers)] = view, scopes.everything
    return [
        (view, scope)
        for view, scope in found.values()
        if stands_alone(scope, "view", view.name)
        and (not globs or any(glob_matches(glob, view.name) for glob in globs))
    ]


def _has_own_file(view: View, scopes: Scopes) -> bool:
    paths = {layer.path for layer in view.block.layers}
    return bool(paths - scopes.in_models - scopes.sources.generated.keys())


class ViewVerifier:
    def __init__(self, view: View, scope: Scope, query: Query, sql: SqlSyntax) -> None:
        self._view, self._scope, self._query = view, scope, query
        # Hand-written SQL may name the view itself, bare, as Looker's alias allows.
        self._alias = sql.quote(sql.unquoted(view.name))
        self._sql = FieldSql(view, self._alias, scope.aliases)
        self._source = ""
        self._tally = Tally()

    def run(self, check_key: bool) -> Tally:
        fields = list(self._view.block.each("dimension", "dimension_group", "measure"))
        try:
            self._source = f"FROM {self._table()}\n AS {self._alias}"
        except NeedsLookerError as reason:
            self._tally.skipped[str(reason)] += len(fields)
            return self._tally
        selects = dict(self._selects(fields))
        batches = [list(selects.items())[at : at + _MOST_PER_QUERY] for at in range(0, len(selects), _MOST_PER_QUERY)]
        failing = [batch for batch in batches if self._complaint(batch)]
        if failing and (complaint := self._complaint([])):
            node = self._view.block.parameters.get("sql_table_name", self._view.block.node)
            self._tally.findings.append(error_at(node, "sql-failed", f"view {self._view.name}: {complaint}"))
            self._tally.failed = len(selects)
            return self._tally
        failures = dict(failure for batch in failing for failure in self._narrow(batch))
        self._tally.passed, self._tally.failed = len(selects) - len(failures), len(failures)
        for block, complaint in failures.items():
            if not self._sql.uses.get(block, set()) & failures.keys():  # the cause is enough
                node = block.parameters.get("sql", block.node)
                self._tally.findings.append(error_at(node, "sql-failed", f"{block} of {self._view.name}: {complaint}"))
        for key in self._view.keys if check_key else ():
            if key in selects and key not in failures:
                self._check_key(key)
            elif key not in selects:
                message = (
                    f"the primary key {key.name} of {self._view.name} is not proved, since only Looker can render it"
                )
                self._tally.findings.append(Finding("key-not-proved", message, "", key.node.path, key.node.line))
        return self._tally

    def _table(self) -> str:
        view = self._view
        if view.is_open:
            raise NeedsLookerError("a view that is partly in another project, or missing")
        if any(view.block.each("derived_table")):
            raise NeedsLookerError("a derived table")
        table = self._sql.plain(view.block.get("sql_table_name"))
        if other := re.fullmatch(r"\$\{(\w+)\.SQL_TABLE_NAME\}", table):
            source = self._scope.view(other[1])
            table = self._sql.plain(source.block.get("sql_table_name")) if source else ""
            if not table:
                raise NeedsLookerError("a derived table")
        joins = (join for explore in self._scope.explores for join in explore.block.each("join"))
        if "${" in table or (
            not table and any(view.name in (j.name, j.get("from")) and "sql" in j.parameters for j in joins)
        ):
            raise NeedsLookerError("a view that exists only in a join")
        return table or view.name

    def _selects(self, fields: list[Block]) -> Iterator[tuple[Block, str]]:
        for block in fields:
            try:
                sql = self._sql.selected(block)
                if ";" in sql and _READ_DIFFERENTLY.search(sql):
                    raise NeedsLookerError("a ; that lookgen cannot be sure is inside a string")
                yield block, sql
            except NeedsLookerError as reason:
                self._tally.skipped[str(reason)] += 1

    def _narrow(self, failing: list[tuple[Block, str]]) -> Iterator[tuple[Block, str]]:
        if len(failing) == 1:
            if complaint := self._complaint(failing):
                yield failing[0][0], complaint
            return
        for half in (failing[: len(failing) // 2], failing[len(failing) // 2 :]):
            if len(half) == 1 or self._complaint(half):
                yield from self._narrow(half)

    def _complaint(self, selects: list[tuple[Block, str]]) -> str | None:
        columns = ",\n".join(f"{sql} AS c{place}" for place, (_, sql) in enumerate(selects)) or "1"
        places = [str(place) for place, (block, _) in enumerate(selects, 1) if block.key != "measure"]
        grouping = f" GROUP BY {', '.join(places)}" if places else ""
        try:
            self._select(f"{columns} {self._source} WHERE 1 = 0{grouping} LIMIT 0")
        except QueryError as error:
            return str(error)
        return None

    def _check_key(self, key: Block) -> None:
        value = self._sql.value(key)
        who = f"the primary key {key.name} of {self._view.name}"
        node = key.parameters["primary_key"]
        try:
            ((rows, filled, distinct),) = self._select(
                f"COUNT(*), COUNT({value}), COUNT(DISTINCT {value}) {self._source}"
            )
        except QueryError as error:
            self._tally.findings.append(error_at(node, "sql-failed", f"{who}: {error}"))
            return
        problems = [f"is NULL in {counted(rows - filled, 'row')}"] if rows > filled else []
        problems += [f"repeats in {counted(filled - distinct, 'row')}"] if filled > distinct else []
        if problems:
            message = f"{who} {' and '.join(problems)}, of {rows:,}"
            self._tally.findings.append(error_at(node, "key-not-unique", message, "Sums through joins are wrong."))
        else:
            self._tally.keys += 1

    def _select(self, rest: str) -> Sequence[Sequence[Any]]:
        """Whatever the LookML holds, only one statement is sent, and it is a SELECT."""
        if ";" in rest and (";" in _INERT_SQL.sub("", rest) or _READ_DIFFERENTLY.search(rest)):
            raise QueryError("its SQL has a ; that could start another statement, so it is not sent")
        return self._query(f"SELECT {rest}")
