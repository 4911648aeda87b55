"""Renders one table's explore."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache

from msgspec import Struct

from lookgen.findings import Finding
from lookgen.generation.config import RunConfig
from lookgen.generation.context import ExploreContext, ExploreJoin
from lookgen.generation.explores.joined_metrics import JoinedMetricWriter
from lookgen.generation.explores.joins import Join, JoinPlanner, ViewIndex
from lookgen.generation.explores.rollups import Rollups
from lookgen.generation.templates import finished, parsed
from lookgen.generation.views.arrays import ArrayJoin
from lookgen.generation.views.file import RenderedView
from lookgen.lookml.blocks import Block
from lookgen.lookml.escape import in_quotes, prose
from lookgen.lookml.parser import LookmlSyntaxError, parse
from lookgen.lookml.spelling import short_hash
from lookgen.plumbing.packing import Packed, pack, unpack
from lookgen.stored.record import ExploreRecord, JoinRecord, ViewRecord, explore_header, write_record


class RenderedExplore(Struct, frozen=True):
    packed: Packed
    record: ExploreRecord
    findings: list[Finding]
    is_stock: bool  # no template, roll-up or period of a user's is in it

    @property
    def text(self) -> str:
        return unpack(self.packed)


class ExploreWriter(Struct, frozen=True):
    config: RunConfig
    index: ViewIndex
    paths: Mapping[str, str]  # of each generated view
    text_of: Callable[[str], str]

    def render(self, view: RenderedView, previous: ExploreRecord | None) -> RenderedExplore | None:
        base, settings = view.record, self.config.settings
        if not view.has_explore:
            return None
        planner = self._planner(base, previous)
        joins = planner.plan(settings.join_depth) if view.wants_joins else []
        views = {base.alias: base} | {join.name: join.view for join in joins}
        rollups = Rollups(views, self._block_of, self.config.sql.incremental, view.multiplied_counts)
        writer = JoinedMetricWriter(view, joins, self.index.by_model, cache(self._block_of), self.config.sql)
        joined = writer.write() if view.joined_metrics and view.wants_joins else None
        needed = (*views.values(), *(join.view for join in writer.joins_back))
        explore = ExploreContext(
            name=base.alias,
            view=base.view,
            description=prose(view.description),
            includes=sorted({in_quotes(f"/{self.paths[each.view]}") for each in needed}),
            # Arrays come last: on some warehouses no ordinary join may follow one.
            joins=[*map(_keyed, joins), *map(_unnesting, view.array_joins)],
            always_filters=_partition_filter(base),
            current=f"{base.alias}.{base.history.is_current}" if base.history else "",
            as_of=f"{base.alias}.{base.history.as_of}" if base.history else "",
            current_is_guarded=bool(base.history and base.history.is_guarded),
            rollups=list(rollups.build(view.options.aggregates or {}, settings.datagroup)),
            tested_key=base.key_field if settings.data_tests else "",
            left_out=view.multiplied_counts,
        )
        text = self.config.templates.render("explore", [explore], base.table)
        own = self.config.templates.own
        if "explore" in own:
            parsed(text, "explore", base.table)
        if joined:
            text += "\n\n" + finished(self.config.templates.render("joined_metrics", [joined], base.table))
        # A user's view may lack the count that a data test reads.
        is_stock = not ("explore" in own or "view" in own or explore.rollups or explore.always_filters or joined)
        recorded = {join.key: _record(join) for join in joins}
        recorded |= {f"{join.path}[]": JoinRecord(join.view, join.view) for join in view.array_joins}
        recorded |= {join.key: JoinRecord(join.name, join.view.view) for join in writer.joins_back}
        filters = (*map(": ".join, explore.always_filters.items()), *filter(None, [explore.current]))
        record = ExploreRecord(base.view, base.table, base.id, recorded, filters, base.explore_name)
        text = f"{explore_header(base.alias)}\n{text}\n{write_record(record)}"
        return RenderedExplore(pack(text), record, planner.findings + rollups.findings + writer.findings, is_stock)

    def outdated_joins(self, base: ViewRecord, explore: ExploreRecord) -> list[str]:
        """Names the joins of an explore that is not being written which would now go, or have another condition."""
        now = {join.key: _record(join) for join in self._planner(base, explore).plan(len(explore.joins))}
        return [join.name for key, join in explore.joins.items() if join.condition and now.get(key) != join]

    def _block_of(self, view: str) -> Block | None:
        with suppress(LookmlSyntaxError):  # which the review of the plan reports
            return next((Block([node]) for node in parse(self.text_of(view)) if node.value == view), None)
        return None

    def _planner(self, base: ViewRecord, previous: ExploreRecord | None) -> JoinPlanner:
        earlier = {key: join.name for key, join in previous.joins.items()} if previous else {}
        return JoinPlanner(base, self.index, earlier, self.config.sql)


def _record(join: Join) -> JoinRecord:
    return JoinRecord(join.name, join.view.view, short_hash(join.sql_on, 8))


def _keyed(join: Join) -> ExploreJoin:
    return ExploreJoin(join.name, join.view.view, join.relationship, join.sql_on)


def _unnesting(join: ArrayJoin) -> ExploreJoin:
    return ExploreJoin(
        join.view, join.view, "one_to_many", sql=join.sql, label=prose(join.label), requires=join.requires
    )


def _partition_filter(base: ViewRecord) -> dict[str, str]:
    """Gives the filter on the base's partitions. A joined table gets none, since a match may be of any age."""
    if not (base.partition and (column := base.column(base.partition.column))):
        return {}
    name = f"{column.name}_date" if column.kind.is_time else column.name
    field = name if name in column.dimensions else column.dimensions[-1]
    return {f"{base.alias}.{field}": in_quotes(base.partition.period)}
