"""Renders one table's file: its view, and a view for each of its arrays."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from lookgen.catalog import Table
from lookgen.findings import Finding
from lookgen.lookml import table_sql
from lookgen.lookml.arrays import ArrayJoin, ArrayViews
from lookgen.lookml.columns import TableJob
from lookgen.lookml.escape import prose
from lookgen.lookml.leaves import Flattener
from lookgen.lookml.metrics import add_metrics
from lookgen.lookml.record import ViewRecord, view_header, write_record
from lookgen.lookml.relations import add_history, add_partition, history_of, links_of, partition_to_filter
from lookgen.lookml.rollups import grains_needed
from lookgen.lookml.rulebook import verdict
from lookgen.lookml.spelling import needs_label
from lookgen.lookml.style import Style
from lookgen.lookml.view_body import ViewBody
from lookgen.lookml.view_names import ViewClaim
from lookgen.settings.rules import Rule
from lookgen.text import one_line, shown

_WRAPPER = textwrap.TextWrapper(98, break_long_words=False, break_on_hyphens=False)


@dataclass(slots=True)
class RenderedView:
    text: str
    record: ViewRecord
    says: dict[str, Any]
    array_joins: list[ArrayJoin]
    findings: list[Finding]
    used_rules: set[Rule]
    dropped: list[tuple[str, str]] = field(default_factory=list)  # view and column: gone from the table itself


def render_file(table: Table, claim: ViewClaim, rules: Sequence[Rule], style: Style, taken: set[str]) -> RenderedView:
    """`taken` are the view names in use. Those of the table's arrays are added."""
    says, previous = verdict(rules), claim.previous
    flattener = Flattener(table, rules, style.sql, previous)
    grains = grains_needed(says)
    if partition_column := partition_to_filter(table, says):
        grains[partition_column.lower()].add("date")
    job = TableJob(table, rules, style, flattener, grains)
    body = ViewBody(job, claim.name, flattener.of_table(), previous)
    _describe(body, says, has_own_name=bool(claim.asked))

    history = history_of(job, body.columns)
    key = body.columns.key((*history.entity, history.valid_from) if history and history.entity else ())
    body.set_key(key, table_sql.key_sql(key, style.sql))
    links = links_of(job, body.columns)
    keys = {leaf.column.name for leaf in key}.union(*(link.columns for link in links))
    included = {leaf.column.name for leaf in body.columns.included}
    # A plain sum over a history would count an entity once for each of its versions.
    body.render_columns(included if history else keys)
    versions, partition = history and add_history(body, history), add_partition(body, says)
    add_metrics(body)
    arrays = ArrayViews(job, says, previous, taken)
    arrays.add_those_of(body)
    key_names = tuple(leaf.column.name for leaf in key)
    unique = {table.primary_key, *table.other_keys, *table.unique} - {(), key_names}
    text, record = body.finish(
        says,
        inputs=style.inputs,
        id=table.id,
        key=key_names,
        named_by=claim.named_by,
        unique=tuple(sorted(each for each in unique if included.issuperset(each))),
        links=links,
        history=versions,
        partition=partition,
        children=tuple(each.record for each in arrays.views),
    )
    for name in flattener.cut_short:
        if not any(name.startswith(f"{outer}.") for outer in flattener.cut_short):
            job.warn("type-cut-short", f"the type of column {shown(name)} is cut short, so it may have more fields")
    text = "\n\n".join([text, *(each.text for each in arrays.views)])
    rendered = RenderedView(
        f"{view_header(record.view)}\n{text}\n{write_record(record)}",
        record,
        says,
        [each.join for each in arrays.views],
        job.findings,
        flattener.used,
    )
    if previous and previous != record:
        seen = set(map(style.sql.fold_column, flattener.seen))
        views = (view for view in previous.all_views if not view.array or view.array in arrays.paths)
        rendered.dropped = [
            (view.view, each.column)
            for view in views
            for each in view.columns
            if style.sql.fold_column(each.column) not in seen
        ]
    return rendered


def _describe(body: ViewBody, says: dict[str, Any], *, has_own_name: bool) -> None:
    table, view, style = body.job.table, body.view, body.job.style
    name = table.name._replace(table=table.sql_name or table.name.table)
    view.sql_table_name = table_sql.table_name(
        name, says.get("sql_table_name", style.settings.sql_table_name), style.sql
    )
    if needs_label(table.name.table) and not has_own_name:
        view.label = prose(table.name.table)
    if comment := one_line(says.get("description", table.comment)):
        view.comment_lines = _WRAPPER.wrap(comment) if len(comment) > _WRAPPER.width else [comment]
