"""Turns a table's metrics into measures."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property

from lookgen.catalog import (
    PREVIOUS_PERIOD,
    ROW_VALUE,
    ColumnRef,
    Expression,
    Metric,
    MetricFilter,
    MetricRef,
    Reference,
)
from lookgen.generation.context import MetricMeasure
from lookgen.generation.metric_rules import (
    FORMATS,
    each_with_its_parts,
    inherited_format,
    looker_type,
    options_of,
    picks,
    presented,
    sources_of,
    wording_of,
)
from lookgen.generation.names.fields import VIEW, metric_key
from lookgen.generation.templates import finished, verbatim
from lookgen.generation.views.builder import ViewBuilder
from lookgen.generation.views.leaves import Leaf
from lookgen.generation.views.measures import counts_repeats
from lookgen.generation.views.rule_parameters import grants_of
from lookgen.lookml.editing import Parameters, Quoted, Raw, Value, written
from lookgen.lookml.escape import prose, unwritable_part
from lookgen.lookml.spelling import lookml_name
from lookgen.plumbing.text import Vocabulary, listed, shown
from lookgen.settings.options import ColumnOptions

_MOST_DRILL_FIELDS = 6
_PERIOD_TIMEFRAMES = ("date", "week", "month", "quarter", "year", "raw")
_OF_MEASURES = ("", "string", "yesno", PREVIOUS_PERIOD, "running_total")
_TEMPLATES = {ROW_VALUE: "dimensions/for_metric", PREVIOUS_PERIOD: "measures/previous_period"}


def add_metrics(builder: ViewBuilder) -> dict[str, str]:
    """Returns the metrics that Looker cannot give exactly, each with the reason."""
    table = builder.job.table
    if not (table.metrics or table.skipped_metrics or table.redefined or builder.job.options.metrics):
        return {}
    writer = _MetricWriter(builder)
    for parts in each_with_its_parts(table.metrics):
        writer.add(parts)
    for name, reason in table.skipped_metrics.items():
        writer.mention_once(name, reason, "Write it in a refinement, or work it out in the model.")
    _mention_idle_rules(builder)
    _mention_unused_expressions(builder)
    return writer.inexact


class _MetricWriter:
    def __init__(self, builder: ViewBuilder) -> None:
        self._builder, self._job = builder, builder.job
        self._leaves = {leaf.column.name: leaf for leaf in builder.columns.all}
        self.inexact: dict[str, str] = {}

    def add(self, parts: Sequence[Metric]) -> None:
        """Writes a metric and its parts, with the grants of the columns and the metrics that go into it."""
        builder, metric, name = self._builder, parts[-1], sources_of(parts[-1])[0].name
        own, *inner = options_of(metric, self._job.options)
        if own.exclude:
            return
        used = {piece.name for part in parts for piece in part.sql if isinstance(piece, ColumnRef)}
        used.update(*(part.uses for part in parts), (each.column for part in parts for each in part.filters))
        used.update(part.period[0] for part in parts if part.aggregate == PREVIOUS_PERIOD)
        reason = _obstacle(parts, {each: self._leaves.get(each) for each in sorted(used)}, builder)
        if reason := reason or ("it uses a metric that is excluded" if any(each.exclude for each in inner) else ""):
            self._job.warn("metric-skipped", f"metric {name} is skipped, because {reason}")
            return
        limited = [self._for_rows_only(part) for part in parts]
        read = [*(self._leaves[each] for each in used), *(builder.presence.witnesses if limited != list(parts) else ())]
        # A piece is read from outside the view, which the view's own grants do not cover.
        guards = [own, *inner, *(leaf.options for leaf in read), *[self._job.options] * metric.is_piece]
        defaults = self._defaults(parts)
        blocks = [
            (
                part,
                {**presented(part, own, defaults), **grants_of([ColumnOptions(parameters=part.parameters), *guards])},
            )
            for part in reversed(limited)
        ]
        if metric.differences:
            fix = f"The nearest is below, but {'; and '.join(metric.differences)}.\n{self._to_paste(blocks)}"
            self.mention_once(name, "Looker cannot give its number exactly", fix)
            return
        for part, parameters in blocks:
            self._write(part, parameters)
        if not metric.is_piece:
            _mention_fallback(metric, builder)

    def mention_once(self, name: str, reason: str, fix: str) -> None:
        previous = self._builder.previous
        self.inexact[name] = reason
        if previous is None or previous.inexact_metrics.get(name) != reason:
            self._job.warn("metric-skipped", f"metric {name} is skipped, because {reason}", fix)

    def _for_rows_only(self, metric: Metric) -> Metric:
        """Gives the metric so that it takes nothing from a row in which an outer join found none of the view's."""
        presence, is_written_out = self._builder.presence, metric.aggregate in ("date", "date_time")
        if metric.aggregate == "count" and not self._builder.key_field:  # Looker's own count goes by the key
            metric = metric._replace(aggregate="sum", sql=("1",))
        if metric.aggregate in (*_OF_MEASURES, "count"):
            return metric
        value = metric.sql[1:-1] if is_written_out else metric.sql
        if not presence.is_needed(self._spelled(value, str), is_summed=metric.aggregate == "sum"):
            return metric
        before, _, after = presence.only_for_rows("\0").partition("\0")
        value = (before, *value, after)
        return metric._replace(sql=(metric.sql[0], *value, metric.sql[-1]) if is_written_out else value)

    def _defaults(self, parts: Sequence[Metric]) -> dict[str, Value]:
        """Gives a metric its format and drill. Another tool's measure gets none, so that it looks as it did there."""
        if parts[-1].is_borrowed:
            return {}
        has_formats = any(not leaf.options.parameters.keys().isdisjoint(FORMATS) for leaf in self._leaves.values())
        found = dict(inherited_format(parts, self._format_of, self._job.config.sql.grammar)) if has_formats else {}
        is_drilled = self.drill_fields and not (parts[-1].is_piece or parts[-1].differences)
        return found | ({"drill_fields": self.drill_fields} if is_drilled else {})

    def _format_of(self, column: Reference) -> Parameters:
        return {key: value for key, value in self._leaves[column.name].options.parameters.items() if key in FORMATS}

    @cached_property
    def drill_fields(self) -> tuple[str, ...]:
        """Lists the drill fields of the view's count, and then the dimensions that dbt declares."""
        declared = (leaf for leaf in self._builder.columns.included if leaf.column.is_dimension)
        shown_to_all = (
            leaf for leaf in declared if not (leaf.is_hidden or leaf.options.grants or leaf.claim.kind.is_nested)
        )
        names = (leaf.claim.shown_dimension for leaf in sorted(shown_to_all, key=lambda leaf: not leaf.column.grain))
        return tuple(dict.fromkeys([*self._builder.view.drill_fields, *names]))[:_MOST_DRILL_FIELDS]

    def _write(self, metric: Metric, parameters: dict[str, Value]) -> None:
        builder, is_dimension = self._builder, metric.aggregate == ROW_VALUE

        def name_of(name: str) -> str:
            claim = builder.claim_dimension if is_dimension else builder.own.claim
            return claim(lookml_name(name, "metric"), key=metric_key(name))

        sql = self._sql(metric, name_of)
        measure = MetricMeasure(
            name=name_of(metric.name),
            type=looker_type(metric),
            sql=verbatim(sql),
            label=prose(metric.label),
            description=prose(metric.description),
            hidden=metric.hidden or metric.is_part or metric.is_piece,
            approximate=metric.approximate,
        )
        if metric.filters:
            pairs = ((_filtered(each, self._leaves[each.column]), each.expression) for each in metric.filters)
            parameters["filters"] = tuple(written(name, Quoted(text)) for name, text in pairs)
        blocks = builder.view.dimensions if is_dimension else builder.view.measures
        template = _TEMPLATES.get(metric.aggregate, "measures/metric")
        builder.add(blocks, template, parameters | self._looking_back(metric, name_of), measure)

    def _looking_back(self, metric: Metric, name_of: Callable[[str], str]) -> dict[str, Value]:
        if metric.aggregate != PREVIOUS_PERIOD or not isinstance(base := metric.sql[0], MetricRef):
            return {}
        time = _period_field(self._leaves[metric.period[0]])
        return {"based_on": name_of(base.name), "based_on_time": time, "period": metric.period[1], "kind": "previous"}

    def _to_paste(self, blocks: Sequence[tuple[Metric, dict[str, Value]]]) -> str:
        def name_of(name: str) -> str:
            wanted = lookml_name(name, "metric")
            return wanted if self._builder.columns.space.is_free(wanted, VIEW) else f"{wanted}_measure"

        lines = []
        for metric, parameters in blocks:
            source = self._looking_back(metric, name_of) or {"sql": Raw(finished(self._sql(metric, name_of)))}
            shown_as = {"hidden": True} if metric.is_part else wording_of(metric)
            given = {"type": looker_type(metric), **shown_as, **parameters, **source}
            lines.append(f"measure: {name_of(metric.name)} {{ {'  '.join(written(*each) for each in given.items())} }}")
        return "\n".join((f"view: +{self._builder.view.name} {{", *(f"  {line}" for line in lines), "}"))

    def _sql(self, metric: Metric, name_of: Callable[[str], str]) -> str:
        sql = self._spelled(metric.sql, name_of)
        cast = self._job.config.sql.parse_type("decimal").avg_operand if metric.aggregate == "avg" else ""
        return cast.format(f"({sql})") if cast else sql

    def _spelled(self, sql: Expression, name_of: Callable[[str], str]) -> str:
        def spelled(piece: str | Reference) -> str:
            if isinstance(piece, ColumnRef):
                return f"${{TABLE}}.{self._job.config.sql.quote(piece.name)}"
            return piece if isinstance(piece, str) else f"${{{name_of(piece.name)}}}"

        return "".join(map(spelled, sql)).strip()


def _obstacle(parts: Sequence[Metric], used: Mapping[str, Leaf | None], builder: ViewBuilder) -> str:
    metric = parts[-1]
    if builder.job.table.is_metric_view:
        return "a metric view can have only the measures that it defines"
    # A column that another tool gives no dimension may still be measured.
    read = {name: leaf for name, leaf in used.items() if leaf and (leaf.claim.name or _is_only_disabled(leaf))}
    if left_out := [name for name in used if name not in read]:
        return f"it reads {listed(left_out)}, which is left out"
    if builder.is_multiplied and not builder.had(metric) and any(map(counts_repeats, parts)):
        return "the table has an array and no primary key, so the join would multiply it"
    for name, leaf in read.items():
        if leaf.withheld_part:
            return f"it reads {name}, which holds the excluded or masked {leaf.withheld_part}"
        if leaf.mask:
            return f"it reads {name}, and a rule may mask that with its sql"
        if leaf.has_refined_mask and not builder.had(metric):
            return f"it reads {name}, and a refinement may mask that with its sql"
        if leaf.options.restriction and metric.is_borrowed and not builder.had(metric):
            return f"it reads {name}, and {leaf.options.restriction}"
    for each in (each for part in parts for each in part.filters):
        leaf = read[each.column]
        is_as_meant = leaf.column == builder.job.table.redefined.get(each.column, leaf.column)
        if not is_as_meant or _filtered(each, leaf) not in leaf.claim.dimensions:
            return f"the view lacks the dimension of {each.column} that it filters on"
    for time in (part.period[0] for part in parts if part.aggregate == PREVIOUS_PERIOD):
        if not _period_field(read[time]):
            return f"the view has no date, month or year of {time} to compare periods by"
    return ""


def _is_only_disabled(leaf: Leaf) -> bool:
    return bool(leaf.options.disabled) and leaf.column.readable and not unwritable_part(leaf.column.name)


def _filtered(condition: MetricFilter, leaf: Leaf) -> str:
    return f"{leaf.claim.name}_{condition.timeframe}" if condition.timeframe else leaf.claim.name


def _period_field(time: Leaf) -> str:
    """Names a timeframe to compare periods by. Any of them points Looker at the whole group."""
    return next((f"{time.claim.name}_{frame}" for frame in _PERIOD_TIMEFRAMES if frame in time.claim.timeframes), "")


def _mention_fallback(metric: Metric, builder: ViewBuilder) -> None:
    """Warns, when a metric first gets a fallback name, that the field with its own name gives another number."""
    key, wanted = metric_key(metric.name), lookml_name(metric.name, "metric")
    if builder.own.given[key] != wanted and not builder.had(metric):
        builder.job.warn(
            "name-taken", f"metric {metric.name} is {builder.own.given[key]}, since {wanted} is another field"
        )


def _mention_idle_rules(builder: ViewBuilder) -> None:
    table = builder.job.table
    sources = [sources_of(each)[0] for each in (*table.metrics, *table.joined_metrics) if not each.is_part]
    for rule in builder.job.options.metrics or ():
        is_used = rule.key in table.skipped_metrics or any(picks(rule, source) for source in sources)
        if rule.origin.is_exact and not is_used:
            fix = Vocabulary(each.name for each in sources).suggestion(rule.key).strip()
            builder.job.warn("rule-unused", f"the rule {rule.origin.where} matches no metric", fix)


def _mention_unused_expressions(builder: ViewBuilder) -> None:
    """Warns of each `expr` that is not used because it would change the kind of a field that the view has."""
    for leaf in builder.columns.included:
        meant = builder.job.table.redefined.get(leaf.column.name)
        if meant and meant.precedes_joins and not leaf.column.expression:
            message = f"the expr of dimension {shown(meant.name)} is not used, because it makes it a {meant.type.kind}"
            builder.job.warn("dimension-skipped", message, "Give the dimension a name of its own in dbt.")
