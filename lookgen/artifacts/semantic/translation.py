"""Translates one metric into measures. Where they cannot give MetricFlow's number, they say how they differ."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from lookgen.artifacts.expressions import UntranslatableError, counting, expression, extreme_time
from lookgen.artifacts.model import ColumnFinder, bare
from lookgen.artifacts.semantic.filters import CALL, FilterSubject, filters_of, subject_of
from lookgen.artifacts.semantic.layer import (
    MOST_PARTS,
    Json,
    Path,
    SemanticLayer,
    SemanticModel,
    get,
    inputs_of,
    parts_of_conversion,
    sql_of,
)
from lookgen.catalog import PREVIOUS_PERIOD, ROW_VALUE, ColumnRef, Expression, JoinedRef, Kind, Metric, MetricRef
from lookgen.plumbing.text import one_line
from lookgen.warehouse.syntax import SqlSyntax

_AGGREGATES = {"sum": "sum", "average": "avg", "count_distinct": "count_distinct"}
_PERIODS = {
    **{(1, unit): unit for unit in ("week", "month", "quarter", "year")},
    **{(1, "day"): "date", (7, "day"): "week", (3, "month"): "quarter", (12, "month"): "year", (4, "quarter"): "year"},
}


class Translated(NamedTuple):
    model: SemanticModel
    metric: Metric
    is_joined: bool  # it needs the joins of the model's explore, and so cannot be in the model's view


class _OwnedMetric(NamedTuple):
    metric: Metric
    owner: SemanticModel | None  # whose view has it; None if it needs joins


class _Condition(NamedTuple):
    sql: str  # with a name in backticks for each call
    subjects: dict[str, FilterSubject]


class MetricTranslator:
    """Gives a metric a hidden measure for each of its inputs, so that it leans on no other metric."""

    def __init__(self, layer: SemanticLayer, syntax: SqlSyntax) -> None:
        self._layer, self._syntax = layer, syntax
        self._fields: dict[str, _OwnedMetric] = {}
        self._differences: list[str] = []
        self._home = ""  # the id of the model whose view or explore has the metric
        self._ways: dict[SemanticModel, Path] = {}  # from there
        self._times: set[tuple[SemanticModel, str]] = set()  # what `metric_time` is, for each measure so far
        self._looking_back = ""  # the period, while an input with an offset is being translated
        self._has_offset = False
        self._started = 0

    def translate(self, metric: Json, models: Sequence[SemanticModel]) -> list[Translated]:
        """Gives the parts and then the whole. `models` are those whose measures go into it."""
        if "type_params" not in metric:
            raise UntranslatableError("it is of the old kind")
        if not models:
            raise UntranslatableError("the manifest has no measure for it")
        home, self._ways = self._layer.meeting_point(models)
        self._home = home.model_id
        name, label = metric["name"], metric.get("label") or ""
        whole = self._metric(metric, name, [], is_part=False)
        if self._has_offset and (whole.owner is None or len(self._times) > 1):
            raise UntranslatableError("it compares with another period across a join, or by more than one time")
        differences = tuple(dict.fromkeys(self._differences))
        if differences and whole.owner is None:
            raise UntranslatableError(f"it needs a join, and even then {'; and '.join(differences)}")
        described = whole.metric._replace(
            label="" if label == name else label,
            description=metric.get("description") or "",
            is_part=False,
            hidden=bool(get(metric, "type_params", "is_private")),
            differences=differences,
        )
        self._fields[name] = _OwnedMetric(described, whole.owner)
        return [Translated(each.owner or home, each.metric, each.owner is None) for each in self._in_order(name)]

    def _in_order(self, name: str) -> Iterator[_OwnedMetric]:
        """Yields each field just after its parts. What a joined field needs of a view is whole there, but hidden."""
        pieces = [self._fields[each] for each in self._named_by(self._fields[name].metric, JoinedRef)]
        for piece in pieces:
            yield from self._with_parts(_OwnedMetric(piece.metric._replace(is_part=False, is_piece=True), piece.owner))
        yield from self._with_parts(self._fields[name])

    def _with_parts(self, whole: _OwnedMetric) -> list[_OwnedMetric]:
        return [*(self._fields[each] for each in self._named_by(whole.metric, MetricRef)), whole]

    def _named_by(self, metric: Metric, sort: type[MetricRef | JoinedRef]) -> dict[str, None]:
        names: dict[str, None] = {}
        for piece in metric.sql:
            if isinstance(piece, MetricRef):
                names |= self._named_by(self._fields[piece.name].metric, sort)
            if isinstance(piece, sort):
                names[piece.name] = None
        return names

    def _add(self, metric: Metric, owner: SemanticModel | None) -> _OwnedMetric:
        if metric.name in self._fields:
            raise UntranslatableError(f"two of its parts would be called {metric.name}")
        self._fields[metric.name] = _OwnedMetric(metric._replace(is_part=True), owner)
        return self._fields[metric.name]

    def _metric(self, metric: Json, name: str, outer_filters: list[str], *, is_part: bool = True) -> _OwnedMetric:
        self._started += 1
        if self._started > MOST_PARTS:
            raise UntranslatableError("its inputs lead in a circle, or are too many")
        filters, kind = outer_filters + filters_of(metric), str(metric.get("type")).lower()
        if kind == "simple":
            return self._simple(metric, name, filters, is_part)
        if kind == "cumulative":
            return self._cumulative(metric, name, filters, is_part)
        if kind == "derived":
            uses = {use.get("alias") or use["name"]: use for use in inputs_of(metric)}
            return self._formula(name, str(get(metric, "type_params", "expr")), uses, filters)
        if kind == "conversion":
            self._differences.append("it divides all conversions by all base events, with no regard to who or when")
        elif kind != "ratio":
            raise UntranslatableError(f"it is, or uses, a {kind} metric")
        sides = inputs_of(metric) if kind == "ratio" else parts_of_conversion(metric)
        uses = dict(zip(("numerator", "denominator"), sides, strict=False))
        return self._formula(name, "1e0 * numerator / NULLIF(denominator, 0)", uses, filters)

    def _formula(self, name: str, sql: str, uses: dict[str, Json], filters: list[str]) -> _OwnedMetric:
        inputs = {alias.lower(): self._input(use, f"{name}__{alias}", filters) for alias, use in uses.items()}
        owners = {each.owner for each in inputs.values()}
        owner = owners.pop() if len(owners) == 1 else None
        references = {
            alias: MetricRef(metric.name) if its is owner or its is None else JoinedRef(self._ways[its], metric.name)
            for alias, (metric, its) in inputs.items()
        }
        formula = expression(sql, lambda word: references.get(bare(word).lower()), self._syntax.quote_mark)
        return self._add(Metric(name, "", formula), owner)

    def _input(self, use: Json, name: str, filters: list[str]) -> _OwnedMetric:
        metric = use.get("metric") or self._layer.metrics.get(use["name"])
        if metric is None:
            raise UntranslatableError(f"the manifest has no metric {use['name']}")
        if not (use.get("offset_window") or use.get("offset_to_grain")):
            return self._metric(metric, name, filters + filters_of(use))
        if self._looking_back:
            raise UntranslatableError("it has an offset within an offset")
        self._looking_back, self._has_offset = self._period(use), True
        found = self._metric(metric, name, filters + filters_of(use))
        self._looking_back = ""
        return found

    def _add_aggregate(self, metric: Metric, owner: SemanticModel | None, time: str) -> _OwnedMetric:
        """Adds an aggregate, of the period before if it is within an offset. Looker looks back only for aggregates."""
        if not self._looking_back:
            return self._add(metric, owner)
        if owner and owner.table and time not in owner.columns:
            raise UntranslatableError("it compares with another period, and its time dimension has no field")
        now = self._add(metric._replace(name=f"{metric.name}__now"), owner).metric
        period = owner.columns.get(time, "") if owner else "", self._looking_back
        return self._add(Metric(metric.name, PREVIOUS_PERIOD, (MetricRef(now.name),), period=period), owner)

    def _period(self, use: Json) -> str:
        window = use.get("offset_window") or {}
        count, unit = window.get("count") or 0, str(window.get("granularity") or use.get("offset_to_grain")).lower()
        if (count, unit) in _PERIODS:
            return _PERIODS[count, unit]
        period, wanted = _PERIODS.get((1, unit), "date"), f"{count} {unit}s" if count else f"to the start of the {unit}"
        self._differences.append(f"it looks back one {period.replace('date', 'day')}, and not {wanted}")
        return period

    def _cumulative(self, metric: Json, name: str, filters: list[str], is_part: bool) -> _OwnedMetric:
        if is_part:
            raise UntranslatableError("it uses a cumulative metric, and no measure can use Looker's running total")
        given = get(metric, "type_params", "cumulative_type_params") or metric["type_params"]
        start = "the first row in the table"
        if window := given.get("window"):
            start = f"{window.get('count')} {window.get('granularity')}s before each"
        elif grain := given.get("grain_to_date"):
            start = f"the start of each {grain}"
        self._differences.append(f"it adds up the rows that a query shows, in their order, and not those from {start}")
        uses, part = inputs_of(metric), f"{name}__each"
        each = self._input(uses[0], part, filters) if uses else self._simple(metric, part, filters, is_part=False)
        return self._add(Metric(name, "running_total", (MetricRef(each.metric.name),)), each.owner)

    def _simple(self, metric: Json, name: str, filters: list[str], is_part: bool) -> _OwnedMetric:
        model, measure = self._layer.measure_of(metric) or (None, {})
        if model is None:
            raise UntranslatableError(f"the manifest has no measure for {metric['name']}")
        time = model.time_of(measure)
        self._times.add((model, time))
        if over := get(measure, "non_additive_dimension", "name"):
            self._differences.append(f"it takes every row, and not only those of the first or last {over}")
        use, whole = _use_of_measure(metric), self._aggregation(name, model, measure)
        conditions = list(self._conditions(filters + filters_of(use), model, measure))
        subjects = [subject for each in conditions for subject in each.subjects.values()]
        is_joined = any(subject.path for subject in subjects)
        if self._looking_back and any((subject.model, subject.dimension) == (model, time) for subject in subjects):
            self._differences.append(f"its filter on {time} picks the earlier period's rows, not the later one's")
        of_its_table = next(each for each in self._ways if each.model_id == model.model_id)  # which may have several
        owner, fill = None if is_joined else of_its_table, use.get("fill_nulls_with")

        def of_row(suffix: str, value: Expression, holder: SemanticModel = model, path: Path = ()) -> Expression:
            """Gives a row's value. Across a join, the row's own view works it out, as a hidden dimension."""
            if not is_joined:
                return value
            piece = "__".join((name, *([holder.name] if path else []), suffix))
            if piece not in self._fields or self._fields[piece].metric.sql != value:
                self._add(Metric(piece, ROW_VALUE, value, uses=_filtered_columns(subjects, holder)), holder)
            return (JoinedRef(_joined(self._ways[model], path, self._home), piece),)

        columns = model.table.columns if owner and model.table else ()  # which a filter may also name outright
        stored = ColumnFinder((column for column in columns if not column.expression), self._syntax)
        tests = [self._test(each, of_row, stored) for each in conditions]

        def filtered(suffix: str, value: Expression) -> Expression:
            value = of_row(suffix, value)
            for test in tests:
                value = ("CASE WHEN (", *test, ") THEN ", *value, " END")
            return value

        whole = whole._replace(sql=filtered("each", whole.sql), rows_of=self._ways[model] if is_joined else ())
        whole = whole._replace(uses=_filtered_columns(subjects, model))
        if whole.aggregate in ("min", "max") and (kind := self._kind(model, measure)) is not Kind.NUMBER:
            if is_joined or self._looking_back or not (kind and kind.is_time):
                raise UntranslatableError(f"Looker takes the {whole.aggregate} only of a number, or of a view's time")
            whole = extreme_time(whole, kind, None)._replace(parameters={"convert_tz": False})
        # With no rows Looker's sum and distinct count are 0 where MetricFlow has NULL, and a formula can tell.
        keeps_null = whole.aggregate in ("sum", "count_distinct") and (is_part or fill is not None)
        if fill is None and not keeps_null:
            return self._add_aggregate(whole, owner, time)
        value, rows = MetricRef(f"{name}__value"), MetricRef(f"{name}__rows")
        self._add_aggregate(whole._replace(name=value.name), owner, time)
        result: Expression = (value,)
        if keeps_null:
            counted = counting(whole.sql) if whole.aggregate == "sum" else filtered("row", ("1",))
            self._add_aggregate(whole._replace(name=rows.name, aggregate="sum", sql=counted), owner, time)
            result = ("CASE WHEN ", rows, " > 0 THEN ", value, " END")
        return self._add(Metric(name, "", result if fill is None else ("COALESCE(", *result, f", {int(fill)})")), owner)

    def _kind(self, model: SemanticModel, measure: Json) -> Kind | None:
        return model.kind_of(model.sql(sql_of(measure), self._syntax), self._syntax)

    def _aggregation(self, name: str, model: SemanticModel, measure: Json) -> Metric:
        agg, text = str(measure.get("agg")).lower(), sql_of(measure)
        value = model.sql("1" if text.strip() == "*" else text, self._syntax)
        if agg == "count":
            return Metric(name, "sum", counting(value))
        if agg == "sum_boolean":
            return Metric(name, "sum", ("CASE WHEN ", *value, " THEN 1 ELSE 0 END"))
        if agg in (*_AGGREGATES, "min", "max"):
            return Metric(name, _AGGREGATES.get(agg, agg), value)
        if agg not in ("median", "percentile"):
            raise UntranslatableError(f"Looker has no {agg}")
        if get(measure, "agg_params", "use_discrete_percentile"):
            self._differences.append("it may give a number between two values, where dbt picks one of them")
        share = 0.5 if agg == "median" else float(get(measure, "agg_params", "percentile") or 0)
        percent = min(max(round(share * 100), 1), 99)
        if abs(share * 100 - percent) > 1e-9:
            self._differences.append(f"it is percentile {percent}, and not {share * 100:g}")
        if percent == 50:
            return Metric(name, "median", value)
        return Metric(name, "percentile", value, parameters={"percentile": str(percent)})

    def _conditions(self, templates: list[str], model: SemanticModel, measure: Json) -> Iterator[_Condition]:
        for template in dict.fromkeys(templates):
            calls = {call: f"`call {place}`" for place, call in enumerate(CALL.findall(template))}
            try:
                subjects = {
                    mark: subject_of(call, model, measure, self._layer, self._syntax) for call, mark in calls.items()
                }
            except UntranslatableError as reason:
                self._differences.append(f"it lacks the filter `{one_line(template).strip()}`, since {reason}")
            else:
                parts = (calls[part] if place % 2 else part for place, part in enumerate(CALL.split(template)))
                yield _Condition("".join(parts).strip(), subjects)

    def _test(self, condition: _Condition, of_row: Callable[..., Expression], stored: ColumnFinder) -> Expression:
        def resolve(word: str) -> MetricRef | ColumnRef | None:
            column = stored.find(word)
            return MetricRef(word) if word in condition.subjects else ColumnRef(column.name) if column else None

        marked = expression(condition.sql, resolve, self._syntax.quote_mark)
        test: Expression = ()
        for piece in marked:
            subject = condition.subjects[piece.name] if isinstance(piece, MetricRef) else None
            test += of_row(subject.name, subject.sql, subject.model, subject.path) if subject else (piece,)
        return test


def _filtered_columns(subjects: Sequence[FilterSubject], model: SemanticModel) -> tuple[str, ...]:
    """Names the columns of the model's dimensions in a filter. A rule may protect one, though not what it reads."""
    own = (each.dimension for each in subjects if each.model is model)
    return tuple(model.columns[name] for name in own if name in model.columns)


def _use_of_measure(metric: Json) -> Json:
    """Gives the entry in which a simple metric has `fill_nulls_with`, and in the older YAML a further filter."""
    use: Json = get(metric, "type_params", "measure") or metric.get("type_params") or {}
    return use


def _joined(way_there: Path, onwards: Path, home: str) -> Path:
    """Joins two ways. A step that only returns along the one before it is not taken."""
    path = list(way_there)
    for step in onwards:
        last, came_from = path[-1] if path else None, path[-2].model if path[1:] else home
        is_return = last and last.is_backwards and (step.model, step.column) == (came_from, last.target_column)
        path = path[:-1] if is_return else [*path, step]
    return tuple(path)
