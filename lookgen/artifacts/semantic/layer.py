"""Holds the semantic models and metrics of a manifest, and the ways from one model to another."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from lookgen.artifacts.expressions import UntranslatableError, inferred_type, over_columns
from lookgen.artifacts.model import bare
from lookgen.catalog import Expression, JoinStep, Kind, Table, Type
from lookgen.warehouse.syntax import SqlSyntax

Json = dict[str, Any]
Path = tuple[JoinStep, ...]

MOST_PARTS = 200
_COLUMN = re.compile(r'\s*(?:[^\W\d][\w$]*|"[^"]+"|`[^`]+`)\s*')


def get(holder: Json, *keys: str) -> Any:
    value: Any = holder
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def own_rule(holder: Json) -> Any:
    """Gives the `meta.lookgen` of anything in the semantic layer, as it was written."""
    return get(holder, "config", "meta", "lookgen") or get(holder, "meta", "lookgen")


def sql_of(member: Json) -> str:
    """Gives the SQL of an entity, a dimension or a measure."""
    return str(member["name"] if member.get("expr") in (None, "") else member["expr"])


def grain_of(dimension: Json) -> str:
    """Gives the grain of a time dimension, and nothing for any other."""
    is_time = str(dimension.get("type")).lower() == "time"
    return str(get(dimension, "type_params", "time_granularity") or "day").lower() if is_time else ""


class Entity(NamedTuple):
    name: str
    type: str
    sql: str
    about: Json

    @property
    def is_computed(self) -> bool:
        return not _COLUMN.fullmatch(self.sql)

    @property
    def column(self) -> str:
        """Names its column as SQL would. One that is computed gets a column of its own."""
        return f"{self.name}__entity" if self.is_computed else self.sql.strip()

    @property
    def finds_one_row(self) -> bool:
        return self.type in ("primary", "unique")


@dataclass(eq=False)
class SemanticModel:
    about: Json
    table: Table | None = None  # if that is in this run
    columns: dict[str, str] = field(default_factory=dict)  # the table's column for each dimension that has one

    def __post_init__(self) -> None:
        self.name = str(self.about.get("name"))
        self.model_id: str = next(iter(get(self.about, "depends_on", "nodes") or ()), "")
        self.dimensions: dict[str, Json] = {each["name"].lower(): each for each in self.about.get("dimensions") or ()}
        self.entities = {
            each["name"].lower(): Entity(each["name"], str(each.get("type")).lower(), sql_of(each), each)
            for each in self.about.get("entities") or ()
        }

    def is_known_by(self, entity: str) -> bool:
        """Whether its own dimensions may be written with that entity before them."""
        is_own = entity in self.entities and self.entities[entity].type != "foreign"
        return is_own or entity == str(self.about.get("primary_entity")).lower()

    def time_of(self, measure: Json) -> str:
        """Names the dimension that is `metric_time` for one of its measures."""
        return str(measure.get("agg_time_dimension") or get(self.about, "defaults", "agg_time_dimension") or "").lower()

    @property
    def validity(self) -> tuple[str, str] | None:
        """Names the dimensions that say from when and until when a row holds, if the model keeps versions."""
        start, end = (
            next(
                (name for name, each in self.dimensions.items() if get(each, "type_params", "validity_params", key)), ""
            )
            for key in ("is_start", "is_end")
        )
        return (start, end) if start and end else None

    def sql(self, text: str, syntax: SqlSyntax) -> Expression:
        """Finds the columns in some SQL. The SQL of a table outside the run is never written, and so is not read."""
        return over_columns(text, self.table.columns, syntax) if self.table else ("NULL",)

    def kind_of(self, sql: Expression, syntax: SqlSyntax) -> Kind | None:
        found = inferred_type(sql, self.table.columns, syntax) if self.table else Type(Kind.NUMBER)
        return found.kind if found else None


class SemanticLayer:
    def __init__(self, semantic_models: Mapping[str, Json], metrics: Mapping[str, Json]) -> None:
        self.models = sorted(map(SemanticModel, semantic_models.values()), key=lambda model: model.name)
        self.metrics = {metric["name"]: metric for metric in metrics.values()}
        self.measures = {
            each["name"]: (model, each) for model in self.models for each in model.about.get("measures") or ()
        }
        self._by_name = {model.name: model for model in self.models}
        self._by_entity: defaultdict[str, list[SemanticModel]] = defaultdict(list)
        for model in self.models:
            for name in (name for name, entity in model.entities.items() if entity.type != "foreign"):
                self._by_entity[name].append(model)

    def targets(self, model: SemanticModel, entity: str) -> list[SemanticModel]:
        """Finds the other models in which one of the model's entities finds one row, or the versions of one."""
        others = (each for each in self._by_entity.get(entity, ()) if each.model_id != model.model_id)
        found = (each for each in others if each.entities[entity].finds_one_row or each.validity)
        return list(found) if entity in model.entities else []

    def steps(self, model: SemanticModel, entity: str) -> Iterator[tuple[JoinStep, SemanticModel]]:
        """Yields the joins on an entity that need no time to pick a version."""
        for target in self.targets(model, entity):
            if not target.validity:
                own, theirs = (bare(each.entities[entity].column) for each in (model, target))
                yield JoinStep(target.model_id, own, theirs), target

    def ways_from(self, model: SemanticModel) -> dict[SemanticModel, Path]:
        """Finds the models that one reaches in the two steps which MetricFlow takes, where one way is the shortest."""
        ways: dict[SemanticModel, Path] = {model: ()}
        seen, level = {model}, [model]
        for _ in range(2):
            found = defaultdict(list)
            for start in level:
                for step, target in (each for entity in start.entities for each in self.steps(start, entity)):
                    found[target].append((*ways[start], step))
            level = [target for target, paths in found.items() if len(paths) == 1 and target not in seen]
            ways |= {target: found[target][0] for target in level}
            seen.update(found)
        return ways

    def meeting_point(self, models: Sequence[SemanticModel]) -> tuple[SemanticModel, dict[SemanticModel, Path]]:
        """Finds the nearest model that they all lead to, and the way back from there to each.

        Its dimensions are those by which MetricFlow can group them all.
        """
        if len({model.model_id for model in models}) == 1:
            return models[0], dict.fromkeys(models, ())
        ways = {model: self.ways_from(model) for model in models}
        shared = [each for each in self.models if all(each in reached for reached in ways.values())]
        if not shared:
            names = " and ".join(sorted(model.name for model in models))
            raise UntranslatableError(f"it needs {names}, which no entity joins to one table")
        home = min(shared, key=lambda each: sum(len(reached[each]) for reached in ways.values()))
        return home, {model: _backwards(model, reached[home]) for model, reached in ways.items()}

    def measure_of(self, metric: Json) -> tuple[SemanticModel, Json] | None:
        """Gives what a metric aggregates. In the newer YAML a simple metric is its own measure."""
        parameters = metric.get("type_params") or {}
        if own := parameters.get("metric_aggregation_params"):
            model = self._by_name.get(own.get("semantic_model"))
            measure = {**own, "name": metric["name"], "expr": parameters.get("expr") or own.get("expr")}
            return (model, measure) if model else None
        return self.measures.get(get(parameters, "measure", "name"))

    def all_within(self, metric: Json) -> list[Json]:
        """Lists the metric, and every metric that goes into it."""
        found = [metric]
        for each in found:
            named = (self.metrics.get(use["name"]) for use in inputs_of(each))
            found += [new for new in named if new and len(found) < MOST_PARTS and all(new is not old for old in found)]
            found += _conversion_measures(each)
        return found


def _backwards(start: SemanticModel, path: Path) -> Path:
    starts = (start.model_id, *(step.model for step in path))
    steps = (JoinStep(model, step.target_column, step.column, True) for model, step in zip(starts, path, strict=False))
    return tuple(steps)[::-1]


def _conversion_measures(metric: Json) -> list[Json]:
    uses = (get(metric, "type_params", "conversion_type_params", key) for key in ("conversion_measure", "base_measure"))
    return [{"name": use["name"], "type": "simple", "type_params": {"measure": use}} for use in uses if use]


def parts_of_conversion(metric: Json) -> list[Json]:
    """Gives the conversions and then the base events, as uses of a metric. The older YAML names measures."""
    return inputs_of(metric) or [{"name": each["name"], "metric": each} for each in _conversion_measures(metric)]


def inputs_of(metric: Json) -> list[Json]:
    """Gives a metric's uses of others, each with a name, and perhaps an alias, a filter and an offset."""
    parameters = metric.get("type_params") or {}
    places = (
        *(("numerator",), ("denominator",), ("cumulative_type_params", "metric")),
        *(("conversion_type_params", "conversion_metric"), ("conversion_type_params", "base_metric")),
    )
    return [use for place in places if (use := get(parameters, *place))] or parameters.get("metrics") or []
