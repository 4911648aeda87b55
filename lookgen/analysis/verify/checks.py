"""Has the warehouse compile each view's fields and each explore's joins, without reading rows."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from lookgen.analysis.lint.faults import error_at
from lookgen.analysis.resolve.model import Model
from lookgen.analysis.resolve.objects import Explore, View
from lookgen.analysis.resolve.project import ResolvedProject
from lookgen.analysis.verify.compiling import Compiler, Query, Selected, select, selections
from lookgen.analysis.verify.conditions import conditions_of, failing_conditions
from lookgen.analysis.verify.field_sql import NeedsLookerError
from lookgen.analysis.verify.query_sql import QuerySql, query_for
from lookgen.catalog.selection import glob_matches
from lookgen.errors import QueryError
from lookgen.findings import Finding
from lookgen.lookml.blocks import Block, field_names
from lookgen.lookml.language import SELECTABLE_KEYS
from lookgen.plumbing.text import counted
from lookgen.warehouse.syntax import SqlSyntax


@dataclass
class Tally:
    passed: int = 0
    failed: int = 0
    keys: int = 0
    joins: int = 0
    skipped: Counter[str] = field(default_factory=Counter)  # fields and joins, by reason
    findings: list[Finding] = field(default_factory=list)

    def add(self, other: "Tally") -> None:
        self.passed += other.passed
        self.failed += other.failed
        self.keys += other.keys
        self.joins += other.joins
        self.skipped += other.skipped
        self.findings += other.findings


def views_to_verify(project: ResolvedProject, globs: Sequence[str]) -> list[tuple[View, Model]]:
    """Lists the views that the globs choose, each once for every way in which the models resolve it."""
    found = {view: model for model, name in _chosen(project, "view", globs) if (view := model.view(name))}
    return list(found.items())


def explores_to_verify(project: ResolvedProject, globs: Sequence[str]) -> list[tuple[Explore, Model]]:
    explores = ((model.explore(name), model) for model, name in _chosen(project, "explore", globs))
    with_sql = ((each, model) for each, model in explores if each and (each.joins or any(conditions_of(each))))
    return list({tuple(each.block.layers): (each, model) for each, model in with_sql}.values())


def _chosen(project: ResolvedProject, wanted: str, globs: Sequence[str]) -> Iterator[tuple[Model, str]]:
    for model, (key, name) in project.declared_in(
        [path for path in project.paths if path not in project.sources.dashboards]
    ):
        if key == wanted and _is_chosen(name, globs) and model.stands_alone(key, name):
            yield model, name


def _is_chosen(name: str, globs: Sequence[str]) -> bool:
    return not globs or any(glob_matches(glob, name) for glob in globs)


def verify_explore(explore: Explore, model: Model, query: Query, sql: SqlSyntax) -> Tally:
    """Has the warehouse compile an explore's joins, and then its fields and conditions with all views joined.

    The joins go in one query, and then in one each if that fails.
    """
    tally, base = Tally(), explore.views[explore.base]

    def joined(names: Iterable[str]) -> QuerySql:
        if base is None:
            raise NeedsLookerError("a view that is partly in another project, or missing")
        return QuerySql(base, explore.base, model, sql).join(explore, names)

    def complaint(names: Iterable[str]) -> str | None:
        return Compiler(query, joined(names).source).complaint()

    joins = {}
    for name, join in explore.joins.items():
        try:
            joined([name])
            joins[name] = join
        except NeedsLookerError as reason:
            tally.skipped[str(reason)] += 1
    together = complaint(joins) if joins else None
    failures = {name: said for name in joins if (said := complaint([name]))} if together else {}
    tally.joins = len(joins) - len(failures)
    for name, said in failures.items():
        if failures.keys().isdisjoint(explore.joined_to(joins[name])):  # report only the cause, not what builds on it
            node = joins[name].parameters.get("sql_on", joins[name].node)
            tally.findings.append(error_at(node, "sql-failed", f"{joins[name]} of explore {explore.name}: {said}"))
    if together and not failures:
        message = f"the joins of explore {explore.name} compile one by one, but not together: {together}"
        tally.findings.append(error_at(explore.block.node, "sql-failed", message))
    elif joins and not together:
        tally.findings += _failing_once_joined(explore, joined(joins), model, query, sql)
    if not together and len(joins) == len(explore.joins):
        with suppress(NeedsLookerError):  # for its own view, whose fields are counted as skipped
            tally.findings += failing_conditions(explore, joined(joins), query)
    return tally


def _failing_once_joined(
    explore: Explore, whole: QuerySql, model: Model, query: Query, sql: SqlSyntax
) -> Iterator[Finding]:
    """Yields a finding for each field that fails only with the explore's joins.

    A bare name that is sound in its own view may be ambiguous beside another, and a field may read another view.
    """
    compiler = Compiler(query, whole.source)
    for alias, fields in whole.fields.items():
        view = explore.views[alias]
        blocks = view.block.each(*SELECTABLE_KEYS) if view else ()
        offered = (each for each in blocks if any(f"{alias}.{name}" in explore.fields for name in field_names(each)))
        failing = compiler.failing(selections(offered, fields, Counter()))
        failures = dict(failure for batch in failing for failure in compiler.narrowed(batch))
        alone = ViewVerifier(view, [model], query, sql).failures_among(failures) if view and failures else {}
        for block, said in failures.items():
            if block not in alone and failures.keys().isdisjoint(fields.uses.get(block, ())):
                message = f"{block} of {alias}, with the joins of explore {explore.name}: {said}"
                yield error_at(block.parameters.get("sql", block.node), "sql-failed", message)


class ViewVerifier:
    def __init__(self, view: View, models: Sequence[Model], query: Query, sql: SqlSyntax) -> None:
        self._view, self._models, self._query, self._syntax = view, models, query, sql
        self._tally, self._source = Tally(), ""
        self._compiler = Compiler(query, "")

    def failures_among(self, fields: Iterable[Block]) -> dict[Block, str]:
        """Finds the fields that fail in the view by itself, each with the warehouse's message."""
        selected = self._start(list(fields))
        return dict(each for batch in self._compiler.failing(selected) for each in self._compiler.narrowed(batch))

    def _start(self, fields: list[Block]) -> list[Selected]:
        try:
            query, alias = query_for(self._view, self._models, self._syntax)
        except NeedsLookerError as reason:
            self._tally.skipped[str(reason)] += len(fields)
            return []
        self._source, self._sql, self._is_joined = query.source, query.fields[alias], len(query.fields) > 1
        self._base_alias, self._compiler = query.base_alias, Compiler(self._query, query.source)
        return list(selections(fields, self._sql, self._tally.skipped))

    def run(self, check_key: bool) -> Tally:
        selected = self._start(list(self._view.block.each(*SELECTABLE_KEYS)))
        if not self._source:
            return self._tally
        selects, failing = {each.field for each in selected}, self._compiler.failing(selected)
        if (failing or (self._view.derived_table and not selected)) and (complaint := self._compiler.complaint()):
            table = self._view.derived_table or self._view.block
            node = table.parameters.get("sql") or table.parameters.get("sql_table_name", table.node)
            self._tally.findings.append(error_at(node, "sql-failed", f"view {self._view.name}: {complaint}"))
            self._tally.failed = len(selects)
            return self._tally
        failures = dict(failure for batch in failing for failure in self._compiler.narrowed(batch))
        self._tally.passed, self._tally.failed = len(selects) - len(failures), len(failures)
        for block, complaint in failures.items():
            if not self._sql.uses.get(block, set()) & failures.keys():  # report only the cause, not what builds on it
                node = block.parameters.get("sql", block.node)
                self._tally.findings.append(error_at(node, "sql-failed", f"{block} of {self._view.name}: {complaint}"))
        is_native = self._view.derived_table and any(self._view.derived_table.each("explore_source"))
        for key in self._view.keys if check_key else ():
            if key in selects and key not in failures and not is_native:
                self._check_key(key)
            elif key not in failures:
                message = (
                    f"the primary key {key.name} of {self._view.name} is not proved, since only Looker can render it"
                )
                self._tally.findings.append(Finding("key-not-proved", message, "", key.node.path, key.node.line))
        return self._tally

    def _over_all_rows(self, columns: str) -> Sequence[Sequence[Any]]:
        """Selects over all of a view's rows, and tries again with a partition filter if the warehouse demands one.

        Only the warehouse knows which tables do: a hand-written view does not say.
        """
        try:
            return select(self._query, f"{columns} {self._source}")
        except QueryError as error:
            if not (condition := self._syntax.demanded_filter(str(error), self._base_alias)):
                raise
        return select(self._query, f"{columns} {self._source}\nWHERE {condition}")

    def _check_key(self, key: Block) -> None:
        value = self._sql.value(key)
        who = f"the primary key {key.name} of {self._view.name}"
        node = key.parameters["primary_key"]
        try:
            ((rows, filled, distinct),) = self._over_all_rows(f"COUNT(*), COUNT({value}), COUNT(DISTINCT {value})")
        except QueryError as error:
            self._tally.findings.append(error_at(node, "sql-failed", f"{who}: {error}"))
            return
        rows = filled if self._is_joined else rows  # the rest are parents with no element
        problems = [f"is NULL in {counted(rows - filled, 'row')}"] if rows > filled else []
        problems += [f"repeats in {counted(filled - distinct, 'row')}"] if filled > distinct else []
        if problems:
            message = f"{who} {' and '.join(problems)}, of {rows:,}"
            self._tally.findings.append(error_at(node, "key-not-unique", message, "Sums through joins are wrong."))
        else:
            self._tally.keys += 1
