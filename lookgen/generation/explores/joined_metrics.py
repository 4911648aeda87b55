"""Writes the metrics that need an explore's joins, since they filter on another table or are over several.

They cannot be in a table's view, which would then fail in every explore that lacks the joins. So each table's view has
hidden pieces of them, and a view with no table puts those together.
"""

from collections.abc import Callable, Mapping, Sequence

from lookgen.catalog import JoinedRef, JoinStep, Metric, Reference
from lookgen.findings import Finding
from lookgen.generation.context import JoinBack, JoinedMeasure, JoinedMetrics
from lookgen.generation.explores.joins import Join
from lookgen.generation.metric_rules import (
    FORMATS,
    each_with_its_parts,
    inherited_format,
    looker_type,
    options_of,
    presented,
    wording_of,
)
from lookgen.generation.names.fields import metric_key
from lookgen.generation.templates import verbatim
from lookgen.generation.views.file import RenderedView
from lookgen.generation.views.rule_parameters import grants_of
from lookgen.lookml.blocks import Block
from lookgen.lookml.editing import Parameters, Quoted, Raw, Value, written
from lookgen.lookml.escape import prose, unescaped
from lookgen.lookml.spelling import lookml_name, shortened, title
from lookgen.settings.options import ColumnOptions
from lookgen.stored.record import ViewRecord
from lookgen.warehouse.syntax import SqlSyntax

_GRANTS = "required_access_grants"
_ALTERED_BY_REPEATS = ("sum", "avg", "median", "percentile")
_Path = tuple[JoinStep, ...]


class _UnreachableError(Exception):
    """The explore cannot reach a part of a metric, and the message says why."""


class JoinedMetricWriter:
    def __init__(
        self,
        view: RenderedView,
        joins: Sequence[Join],
        models: Mapping[str, ViewRecord],
        block_of: Callable[[str], Block | None],
        sql: SqlSyntax,
    ) -> None:
        """Starts on one view's explore. `models` are the views that may be joined, by their models' ids."""
        self._view, self._joins, self._models, self._block_of, self._sql = view, joins, models, block_of, sql
        self._base = Join(view.record, name=view.record.alias)
        self._back: dict[_Path, Join] = {}
        self._read: dict[Join, set[str]] = {}  # the fields that the metrics so far need of each join
        self.findings: list[Finding] = []

    @property
    def joins_back(self) -> list[Join]:
        return [join for join in self._back.values() if join in self._read]

    def write(self) -> JoinedMetrics | None:
        measures = []
        for parts in each_with_its_parts(self._view.joined_metrics):
            before = {join: set(fields) for join, fields in self._read.items()}
            try:
                measures += self._measures(parts)
            except _UnreachableError as reason:
                self._read = before
                message = f"metric {parts[-1].name} is skipped, because {reason}"
                self.findings.append(Finding("metric-skipped", message, place=str(self._base.view.table)))
        alias, back = self._base.name, self.joins_back
        joins = [JoinBack(each.name, each.view.view, each.sql_on, sorted(self._read[each])) for each in back]
        name = shortened(f"{alias}__joined_metrics", self._sql.longest_alias)
        label = self._base_label() or prose(title(alias))
        return JoinedMetrics(name, alias, label, measures, joins) if measures else None

    def _base_label(self) -> str:
        block = self._block_of(self._base.view.view)
        return block.get("view_label") or block.get("label") if block else ""

    def _measures(self, parts: Sequence[Metric]) -> list[JoinedMeasure]:
        own, *inner = options_of(parts[-1], self._view.options)
        if own.exclude:
            return []
        if any(each.exclude for each in inner):
            raise _UnreachableError("it uses a metric that is excluded")
        pieces = [self._piece(each) for part in parts for each in part.sql if isinstance(each, JoinedRef)]
        keys = {part.name: self._key(part) for part in parts if part.aggregate in _ALTERED_BY_REPEATS}
        fields = [*pieces, *filter(None, keys.values())]
        needed = (ColumnOptions(parameters={_GRANTS: tuple(self._block(*each).items(_GRANTS))}) for each in fields)
        grants = grants_of([own, *inner, self._view.options, *needed])
        described = self._saying_whose_dates(parts[-1], [join for join, _ in pieces])
        defaults = {**wording_of(described), **inherited_format(parts, self._format_of, self._sql.grammar)}
        if drill := self._view.drill_fields:
            defaults["drill_fields"] = tuple(f"{self._base.name}.{name}" for name in drill)
        return [
            self._measure(part, keys.get(part.name), presented(part, own, defaults) | dict(grants))
            for part in parts[::-1]
        ]

    def _saying_whose_dates(self, metric: Metric, read: Sequence[Join]) -> Metric:
        """Adds to a description whose dates the metric goes by, since MetricFlow goes by each table's own."""
        others = [title(join.view.alias) for join in self._back.values() if join in read]
        if not others:
            return metric
        caution = f"By date, {' and '.join(others)} rows count at the date of their {title(self._base.name)} row."
        return metric._replace(description=f"{metric.description} {caution}".strip())

    def _measure(self, metric: Metric, key: tuple[Join, str] | None, parameters: Parameters) -> JoinedMeasure:
        def spelled(piece: str | Reference) -> str:
            if isinstance(piece, JoinedRef):
                return Join.field(*self._piece(piece))
            return piece if isinstance(piece, str) else f"${{{lookml_name(piece.name, 'metric')}}}"

        sql = "".join(map(spelled, metric.sql)).strip()
        if metric.aggregate == "avg" and (cast := self._sql.parse_type("decimal").avg_operand):
            sql = cast.format(f"({sql})")
        given: dict[str, Value] = {"type": looker_type(metric) + ("_distinct" if key else "")}
        given |= {"hidden": True} if metric.is_part or metric.hidden else {}
        given |= {**parameters, **({"sql_distinct_key": Raw(Join.field(*key))} if key else {}), "sql": Raw(sql)}
        return JoinedMeasure(lookml_name(metric.name, "metric"), [verbatim(written(*each)) for each in given.items()])

    def _key(self, metric: Metric) -> tuple[Join, str] | None:
        """Finds the key of the rows that a metric adds up.

        Looker needs it to undo repeats, as this view has no rows.
        """
        join = self._join(metric.rows_of)
        if join.view.key_field:
            return self._reading(join, join.view.key_field)
        if self._view.array_joins:
            raise _UnreachableError("the table has an array and no primary key, so the join would multiply it")
        return None

    def _piece(self, reference: JoinedRef) -> tuple[Join, str]:
        join = self._join(reference.path)
        name = join.view.fallbacks.get(metric_key(reference.name), "")
        if name not in join.view.fields:
            raise _UnreachableError(f"view {join.view.view} goes without a part of it")
        return self._reading(join, name)

    def _reading(self, join: Join, field: str) -> tuple[Join, str]:
        self._read.setdefault(join, set()).add(field)
        on_the_way = join.parent
        while on_the_way:
            self._read.setdefault(on_the_way, set())
            on_the_way = on_the_way.parent
        return join, field

    def _block(self, join: Join, field: str) -> Block:
        view = self._block_of(join.view.view)
        found = view and (view.blocks.get(("measure", field)) or view.blocks.get(("dimension", field)))
        if not found:
            raise _UnreachableError(f"view {join.view.view} has no field {field}")
        return found

    def _format_of(self, reference: Reference) -> Parameters:
        block = self._block(*self._piece(reference)) if isinstance(reference, JoinedRef) else None
        given = {key: block.get(key) for key in FORMATS if block and block.get(key)}
        return {key: Quoted(unescaped(text)) if key == "value_format" else text for key, text in given.items()}

    def _join(self, path: _Path) -> Join:
        if not path:
            return self._base
        parent, step = self._join(path[:-1]), path[-1]
        if step.is_backwards:
            return self._back.get(path) or self._back.setdefault(path, self._join_back(parent, step))
        for join in self._joins:
            is_next = join.parent is parent or (parent is self._base and join.parent and not join.parent.parent)
            pairs = [(own.column.lower(), theirs.column.lower()) for own, theirs in join.pairs]
            if is_next and join.view.id == step.model and pairs == [(step.column.lower(), step.target_column.lower())]:
                return _as_it_is_stored(join)
        raise _UnreachableError(f"the explore has no join from {parent.view.view} on {step.column}")

    def _join_back(self, parent: Join, step: JoinStep) -> Join:
        """Joins the rows that refer to a key.

        The join is full, since MetricFlow also counts rows that refer to nothing.
        """
        view = self._models.get(step.model)
        if view is None:
            raise _UnreachableError(f"there is no view of {step.model} to join")
        if not self._sql.has_full_join or self._view.array_joins:
            raise _UnreachableError("it needs a full join, which this warehouse or the explore's arrays rule out")
        own, theirs = parent.view.column(step.column), view.column(step.target_column)
        if not (own and theirs and own.name in own.dimensions and theirs.name in theirs.dimensions):
            raise _UnreachableError(f"{parent.view.view} and {view.view} lack plain dimensions to be joined on")
        if view.partition or not (view.key_field and parent.view.key_field):
            raise _UnreachableError(f"{parent.view.view} and {view.view} both need a key, and no partition filter")
        name = shortened(f"{view.alias}__for_metrics", self._sql.longest_alias)
        if any(each.name == name for each in self._back.values()):
            raise _UnreachableError(f"another metric reaches {view.view} by another way")
        join = Join(view, parent, ((own, theirs),), f"{name}<", name=name)
        join.sql_on = f"{parent.value(own)} = {join.value(theirs)}"
        return _as_it_is_stored(join)


def _as_it_is_stored(join: Join) -> Join:
    if join.view.history:
        raise _UnreachableError(f"{join.view.view} is a history table, and a join picks among its versions")
    return join
