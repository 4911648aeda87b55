"""Renders one table's file: its view, and a view for each of its arrays."""

import dataclasses
import textwrap
from collections.abc import Collection, Sequence

from msgspec import Struct
from msgspec.structs import replace

from lookgen.catalog import Kind, Metric, Table, Type
from lookgen.findings import Finding
from lookgen.generation.config import RunConfig
from lookgen.generation.explores.rollups import grains_needed
from lookgen.generation.names.views import ViewClaim
from lookgen.generation.rules import ColumnRules
from lookgen.generation.templates import finished
from lookgen.generation.views.arrays import ArrayJoin, ArrayViews
from lookgen.generation.views.builder import ViewBuilder
from lookgen.generation.views.deleted_rows import deletion_marks, is_live, keeps_deleted_rows_unasked
from lookgen.generation.views.history import add_history, only_current_rows
from lookgen.generation.views.job import UNREFINED, Refinements, TableJob
from lookgen.generation.views.leaves import Flattener, Leaf
from lookgen.generation.views.links import links_of
from lookgen.generation.views.metric_views import options_for_metric_view
from lookgen.generation.views.metrics import add_metrics
from lookgen.generation.views.partition import add_partition, partition_to_filter
from lookgen.generation.views.protection import TableProtection, protection_of
from lookgen.generation.views.rule_parameters import for_view
from lookgen.generation.views.stock import follows_its_record, is_stock
from lookgen.generation.views.table_name import table_name
from lookgen.generation.views.versions import history_of, is_a_log_of_changes, may_have_versions, period_by_name
from lookgen.lookml.escape import prose
from lookgen.lookml.spelling import needs_label
from lookgen.plumbing.packing import Packed, pack, unpack
from lookgen.plumbing.text import one_line, shown
from lookgen.settings.options import TableOptions
from lookgen.stored.record import ViewRecord, view_header, write_record

_WRAPPER = textwrap.TextWrapper(98, break_long_words=False, break_on_hyphens=False)


class RenderedView(Struct):
    packed: Packed
    record: ViewRecord
    is_stock: bool  # nothing that a user wrote could have made it invalid, or made it refer to anything
    follows_its_record: bool  # so that the record tells what each field reads
    options: TableOptions
    array_joins: list[ArrayJoin]
    findings: list[Finding]
    dropped: list[tuple[str, str]]  # view and column: gone from the table itself
    protection: TableProtection
    is_metric_view: bool = False
    multiplied_counts: list[str] = []  # as its explore would call them
    wants_joins: bool = False
    # For its explore.
    description: str = ""
    joined_metrics: Sequence[Metric] = ()
    drill_fields: Sequence[str] = ()

    @property
    def text(self) -> str:
        return unpack(self.packed)

    @property
    def may_lack_grants(self) -> bool:
        """Whether a user's template or rule may have made a field that reads a guarded one."""
        return not self.follows_its_record and (
            any(each.grants for each in self.protection.columns) or "required_access_grants" in self.text
        )

    @property
    def has_explore(self) -> bool:
        """Whether the table gets an explore.

        Some get one unasked, as their numbers or queries would fail without it.
        """
        return not self.record.is_unexplored and (self.needs_explore or bool(self.record.history))

    @property
    def needs_explore(self) -> bool:
        """Whether people's own explore would not do. It does for a history whose measures limit themselves."""
        history = self.record.history
        has_versions = history and not history.is_counted
        return bool(
            self.wants_joins or self.array_joins or has_versions or self.record.partition or self.is_metric_view
        )


def render_file(
    table: Table,
    claim: ViewClaim,
    options: TableOptions,
    rules: ColumnRules,
    config: RunConfig,
    taken: Collection[str],
    refinements: Refinements,
) -> RenderedView:
    """Renders a table's view, and those of its arrays. `taken` are the view names in use."""
    if of_view := refinements.get(claim.name, UNREFINED).grants.get(""):
        options = dataclasses.replace(options, refined_grants=of_view)
    if table.is_metric_view:
        options = options_for_metric_view(options)
    previous, grains = claim.previous, grains_needed(options)
    if partition_column := partition_to_filter(table, options):
        grains[partition_column.lower()].add("date")
    job = TableJob(table, options, config, Flattener(table, rules, config, previous), grains, refinements)
    builder = ViewBuilder(job, claim.name, job.flattener.of_table(), previous)
    _describe(builder, has_own_name=bool(claim.asked))
    marks, written_name = deletion_marks(job), builder.view.sql_table_name
    conditions = [*table.row_conditions, *(is_live(mark, config.sql) for mark in marks)]
    period = period_by_name(table)
    history = None if table.is_metric_view else history_of(builder, period)
    current = only_current_rows(builder, history) if history else []
    builder.view.sql_table_name = config.sql.rows_where(written_name, table.columns, [*conditions, *current])

    key = builder.columns.key((*history.entity, history.valid_from) if history and history.entity else ())
    builder.set_key(key, config.sql.key(list(map(_key_part, key))))
    key_names, links = tuple(leaf.column.name for leaf in key), links_of(job, builder.columns, previous)
    included = {leaf.column.name for leaf in builder.columns.included}
    # A plain sum over a history would count an entity once for each of its versions.
    builder.has_no_count = is_a_log_of_changes(job) or keeps_deleted_rows_unasked(job)
    has_versions = history or builder.has_no_count or may_have_versions(job, period)
    builder.render_columns(included if has_versions else set(key_names).union(*(link.columns for link in links)))
    versions, partition = history and add_history(builder, history), add_partition(builder)
    inexact_metrics = add_metrics(builder)
    arrays = ArrayViews(job, previous, taken)
    arrays.add_those_of(builder)
    text, record = builder.finish(for_view(options))

    unique = {table.primary_key, *table.other_keys, *table.unique} - {(), key_names}
    unique |= {table.merge_key}.intersection(previous.unique if previous else ())  # joins may rest on it
    stays_unique = builder.columns.stays_unique
    record = replace(
        record,
        sql_table_name=written_name if marks else record.sql_table_name,
        inputs=config.inputs,
        id=table.id,
        key=key_names,
        named_by=claim.named_by,
        unique=tuple(sorted(each for each in unique if included.issuperset(each) and stays_unique(each))),
        links=links,
        history=versions,
        has_every_version=bool(history and not (versions or current)),
        partition=partition,
        deleted=tuple(mark.name for mark in marks),
        is_unexplored=options.explore is False,
        inexact_metrics=inexact_metrics,
        is_explored_for_metrics=bool(table.joined_metrics) and (not previous or previous.is_explored_for_metrics),
        children=tuple(each.record for each in arrays.views),
    )
    _mention_types_cut_short(job)
    text = finished("\n\n".join([text, *(each.text for each in arrays.views)]))
    packed = pack(f"{view_header(record.view)}\n{text}\n{write_record(record)}")
    return RenderedView(
        packed,
        record,
        is_stock(job, record),
        follows_its_record(job) and not builder.counted_by,
        options,
        [each.join for each in arrays.views],
        job.findings,
        _dropped_columns(job, previous, arrays.paths) if previous and previous != record else [],
        protection_of(job, previous, record),
        table.is_metric_view,
        [*builder.multiplied_count, *arrays.multiplied_counts],
        description=_description(table, options),
        joined_metrics=table.joined_metrics,
        drill_fields=builder.view.drill_fields,
    )


def _key_part(leaf: Leaf) -> tuple[str, Type]:
    """Gives a key column's SQL and type. A rule's `sql` may give any type, so it is taken for text."""
    return leaf.masked_sql, Type(Kind.STRING) if leaf.mask or leaf.has_refined_mask else leaf.column.type


def _describe(builder: ViewBuilder, *, has_own_name: bool) -> None:
    table, options, config, view = builder.job.table, builder.job.options, builder.job.config, builder.view
    name = table.name._replace(table=table.sql_name or table.name.table)
    view.sql_table_name = table_name(name, options.sql_table_name or config.settings.sql_table_name, config.sql)
    if needs_label(table.name.table) and not has_own_name:
        view.label = prose(table.name.table)
    if comment := _description(table, options):
        view.comment_lines = _WRAPPER.wrap(comment) if len(comment) > _WRAPPER.width else [comment]


def _description(table: Table, options: TableOptions) -> str:
    return one_line(table.comment if options.description is None else options.description)


def _mention_types_cut_short(job: TableJob) -> None:
    for name in job.flattener.cut_short:
        if not any(name.startswith(f"{outer}.") for outer in job.flattener.cut_short):
            job.warn("type-cut-short", f"the type of column {shown(name)} is cut short, so it may have more fields")


def _dropped_columns(job: TableJob, previous: ViewRecord, arrays: Sequence[str]) -> list[tuple[str, str]]:
    fold = job.config.sql.fold_column
    seen = set(map(fold, job.flattener.seen))
    views = (view for view in previous.all_views if not view.array or view.array in arrays)
    return [(view.view, each.column) for view in views for each in view.columns if fold(each.column) not in seen]
