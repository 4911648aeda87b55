"""Lays what another tool's meta says on a table."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial

from msgspec import structs

from lookgen.artifacts.borrowed.definitions import DimensionMeta, JoinMeta, Json, MeasureMeta, ModelMeta
from lookgen.artifacts.borrowed.fields import ToolFields
from lookgen.artifacts.borrowed.joins import keyed
from lookgen.artifacts.borrowed.lightdash import read_lightdash
from lookgen.artifacts.borrowed.looker_gen import read_looker_gen
from lookgen.artifacts.borrowed.measures import metrics_of
from lookgen.artifacts.borrowed.parameters import GRANTS, OF_DIMENSION, OF_VIEW, checked
from lookgen.artifacts.expressions import UntranslatableError, counting, rule_name
from lookgen.artifacts.model import ProjectModel
from lookgen.catalog import Column, ColumnRef, Kind, Metric, Table, Type
from lookgen.findings import Finding, Severity
from lookgen.lookml.editing import Value
from lookgen.plumbing.text import one_line
from lookgen.settings.options import ColumnOptions, JoinOptions, RuleOrigin, TableOptions
from lookgen.settings.rules import ColumnRule, Rule
from lookgen.warehouse.syntax import SqlSyntax


def read_borrowed(model: ProjectModel, meta: Json, columns: Mapping[str, Json]) -> ModelMeta | None:
    if not (meta or columns):
        return None
    about = ModelMeta(model.own_name)
    described = {name.strip('"`'): comment for name, comment in model.comments.items()}
    read_lightdash(about, meta, columns)
    read_looker_gen(about, meta, columns)
    for column, description in described.items():
        if dimension := about.dimensions.get(column.lower()):
            dimension.comment = description
    for measure in (each for each in about.measures if each.is_lookml and described.get(each.column)):
        measure.parameters.setdefault("description", described[measure.column])
    return about if about != ModelMeta(model.own_name) else None


def add_declared_keys(models: Iterable[ProjectModel], by_name: Mapping[str, ProjectModel]) -> None:
    """Marks as unique the columns that a join leads to, if the join is declared to find one row."""
    for about in filter(None, (model.borrowed for model in models)):
        for join in (each for each in about.joins if each.relationship.endswith("one")):
            with suppress(UntranslatableError):  # which is reported with its own table
                found = keyed(join, about, by_name)
                found.target.unique.append(found.target_columns)


def add_borrowed(table: Table, about: ModelMeta, models: Mapping[str, ProjectModel], sql: SqlSyntax) -> list[Finding]:
    return list(_TableTranslator(table, about, models, sql).translate())


class _TableTranslator:
    def __init__(self, table: Table, about: ModelMeta, models: Mapping[str, ProjectModel], sql: SqlSyntax) -> None:
        self._table, self._about, self._models = table, about, models
        self._fields, self._where = ToolFields(table, about, sql), f"{table.id}: meta"
        self._taken = {column.name.lower() for column in table.columns}
        self._rules: list[ColumnRule] = []
        self._joins: dict[str, tuple[JoinOptions, RuleOrigin]] = {}
        self._passed_over = list(about.passed_over)

    def translate(self) -> Iterator[Finding]:
        table, about = self._table, self._about
        yield from self._each("dimension", ((name, partial(self._dimension, name)) for name in about.dimensions))
        self._add_key()
        yield from self._each("measure", ((each.name, partial(self._measure, each)) for each in about.measures))
        yield from self._each("join", ((each.alias, partial(self._join, each)) for each in about.joins))
        parameters, restriction = {}, about.restriction
        try:
            parameters = checked(about.parameters, OF_VIEW, "the view", self._passed_over)
        except UntranslatableError as reason:
            restriction = str(reason)
        joins = self._joins if self._joins or about.has_explore else None
        options = TableOptions(parameters=parameters, joins=joins, restriction=restriction or None)
        table.borrowed_rules.append(Rule(table.name.table, options, self._where, tuple(self._rules), is_borrowed=True))
        if self._passed_over:
            message = f"its meta has more that is not carried over: {one_line('; '.join(self._passed_over))}"
            yield Finding("meta-skipped", message, "Add it in a refinement.", str(table.name), severity=Severity.NOTE)

    def _each(self, noun: str, steps: Iterable[tuple[str, Callable[[], None]]]) -> Iterator[Finding]:
        for name, step in steps:
            try:
                step()
            except UntranslatableError as reason:
                message = f"the {noun} {name} in its meta is skipped, because {reason}"
                yield Finding("meta-skipped", message, "Write it in a refinement.", str(self._table.name))

    def _dimension(self, key: str) -> None:
        about, column = self._about.dimensions[key], self._fields.finder.find(key)
        is_new = not column and "." not in key
        if is_new and not about.sql:
            return  # it is documented, but not built
        if key in self._taken and is_new:
            raise UntranslatableError("another dimension has its name")
        name, restriction = column.name if column else key, about.restriction
        parameters: dict[str, Value] = {}
        try:
            parameters = checked(about.parameters, OF_DIMENSION, name, self._passed_over)
            if about.sql:
                used = [self._fields.about(each) for each in self._compute(name, about, column)]
                restriction = restriction or next((each.restriction for each in used if each.restriction), "")
                parameters |= _grants([about, *used])
        except UntranslatableError as reason:
            if is_new:
                raise
            # Its SQL may be a mask, and the bare column would pass for it.
            restriction = f"the dimension in its meta cannot be translated, since {reason}"
        if column and about.kind is Kind.STRING and column.type.kind is Kind.NUMBER and not about.sql:
            parameters = {"type": "string"} | parameters
        options = ColumnOptions(
            name=rule_name(about.name) if about.name else None,
            parameters=parameters,
            measures=() if is_new else None,
            restriction=restriction or None,
            disabled=about.is_disabled or None,
        )
        self._rules.append(Rule(name, options, f"{self._where}: {name}", is_bound=True, is_borrowed=True))

    def _compute(self, name: str, about: DimensionMeta, column: Column | None) -> list[str]:
        """Gives the dimensions that its SQL goes through."""
        used: list[str] = []
        if column is None and "." in name:
            raise UntranslatableError("it is a member of a struct, and has SQL of its own")
        value = self._fields.expression(about.sql, used)
        kind = about.kind or (column.type.kind if column else Kind.STRING)
        plain = Type(kind, text=kind.value)
        if column is None:
            self._table.columns.append(Column(name, plain, about.comment, expression=value))
        elif kind.is_nested:
            raise UntranslatableError("it is nested, and has SQL of its own")
        elif value != (ColumnRef(name),):
            of = replace(column.type, select="{}") if kind is column.type.kind else plain
            self._table.redefined[name] = structs.replace(column, type=of, expression=value, values=())
        return used

    def _add_key(self) -> None:
        columns = {name.lower(): name for name in sorted(column.name for column in self._table.columns)}
        key = tuple(columns.get(self._about.column_of(name), "") for name in self._about.key)
        if key and all(key):
            self._table.other_keys.insert(0, key)
        elif key:
            self._passed_over.append("a primary key that is not among the columns")

    def _measure(self, measure: MeasureMeta) -> None:
        if any(each.name.lower() == measure.name.lower() and not each.differences for each in self._table.metrics):
            raise UntranslatableError("another metric has its name")
        metrics = metrics_of(measure, self._fields, self._passed_over)
        if not self._is_the_count(metrics[-1]):
            self._table.metrics += metrics

    def _is_the_count(self, metric: Metric) -> bool:
        """Whether the metric is the plain count of rows, which every view has already."""
        if metric.name != "count" or metric.filters or metric.parameters.keys() & {GRANTS, "hidden"}:
            return False
        keys = (key[0] for key in (self._table.primary_key, *self._table.other_keys) if key)
        every_row = (counting(("1",)), *(counting((ColumnRef(key),)) for key in keys))
        return metric.aggregate == "count" or (metric.aggregate == "sum" and metric.sql in every_row)

    def _join(self, join: JoinMeta) -> None:
        found = keyed(join, self._about, self._models)
        uses = [self._fields.find(name) for name in found.fields]
        if any(use.timeframe not in ("", "raw") and (use.kind, use.timeframe) != (Kind.DATE, "date") for use in uses):
            raise UntranslatableError("it is on a time grain")
        if not {use.column for use in uses} <= {column.name for column in self._table.columns}:
            raise UntranslatableError("it is on a dimension that is skipped")
        options = JoinOptions(str(found.target.name), tuple(use.column for use in uses), found.target_columns)
        self._joins[rule_name(join.alias)] = options, RuleOrigin(self._where, is_exact=False, is_borrowed=True)


def _grants(dimensions: Iterable[DimensionMeta]) -> dict[str, Value]:
    lists = (checked(each.parameters, OF_DIMENSION, "", []).get(GRANTS) for each in dimensions)
    grants = {str(grant) for each in lists if isinstance(each, tuple) for grant in each}
    return {GRANTS: tuple(sorted(grants))} if grants else {}
