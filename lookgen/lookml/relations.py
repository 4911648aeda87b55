"""What explores need to know of a view: its foreign keys, its versions and its partition."""

import re
from collections.abc import Mapping
from typing import Any

from lookgen.catalog import History, Kind, Partition, Table
from lookgen.errors import SettingsError
from lookgen.lookml.columns import Columns, TableJob
from lookgen.lookml.context import Versions
from lookgen.lookml.leaves import Leaf
from lookgen.lookml.record import HistoryRecord, Link, PartitionRecord
from lookgen.lookml.rulebook import is_exact
from lookgen.lookml.view_body import ViewBody
from lookgen.text import shown

DEFAULT_PERIOD = "30 days"


def links_of(job: TableJob, columns: Columns) -> tuple[Link, ...]:
    """A rule's join on the same columns replaces a declared key."""
    by_rule = {name: (rule, join) for rule in job.rules for name, join in rule.says.get("joins", {}).items()}
    links = []
    for name, (rule, join) in sorted(by_rule.items()):
        at = [join["at"]] if "at" in join else []
        if found := columns.named_by(rule, f"joins: {name}", [*join["columns"], *at]):
            own = tuple(leaf.column.name for leaf in found)
            own, moment = (own[:-1], own[-1]) if at else (own, "")
            links.append(Link(own, join["to"], join.get("to_columns", ()), name, moment))
    ruled = {frozenset(link.columns) for link in links}
    declared = {Link(key.columns, key.target or "", key.target_columns) for key in job.table.foreign_keys}
    return (*links, *sorted((link for link in declared if frozenset(link.columns) not in ruled), key=repr))


def history_of(job: TableJob, columns: Columns) -> History | None:
    """With its columns spelled as the table spells them."""
    rule, history = job.last_rule("history"), job.table.history
    if rule:
        given = rule.says["history"]
        history = History(given["valid_from"], given["valid_to"], given.get("key", ()))
        history = history._replace(current=given.get("current", ""), deleted=given.get("deleted", ""))
        named = filter(None, (history.valid_from, history.valid_to, *history.entity, history.deleted))
        if columns.named_by(rule, "history", list(named)) is None:
            return None
    if history is None:
        return None

    def spelled(name: str) -> str:
        return leaf.column.name if name and (leaf := columns.find(name)) else ""

    entity = tuple(map(spelled, history.entity))
    return History(
        spelled(history.valid_from),
        spelled(history.valid_to),
        entity=entity if all(entity) else (),
        current=history.current,
        deleted=spelled(history.deleted),
    )


def add_history(body: ViewBody, history: History) -> HistoryRecord | None:
    start, end = (body.columns.find(name) for name in (history.valid_from, history.valid_to))
    if not (start and end and start.claim.timeframes and end.claim.timeframes) or ";;" in history.current:
        fix = "Leave its valid-from and valid-to columns in, and name them in a history rule."
        body.job.warn("history-unusable", "it has versions, but no two time columns say when each was valid", fix)
        return None
    is_open = f"{end.sql} IS NULL OR {_is_marked_current(end, history.current)}"
    names = HistoryRecord(
        history.valid_from,
        history.valid_to,
        history.entity,
        is_current=body.claim_dimension("is_current"),
        as_of=body.claim_dimension("as_of"),
        is_live=body.claim_dimension("is_live") if history.deleted else "",
    )
    live_sql, and_live = "", ""
    if marker := history.deleted and body.columns.find(history.deleted):
        live_sql = f"COALESCE(LOWER({body.job.style.sql.as_text(marker.sql)}), 'false') NOT IN ('true', '1')"
        and_live = f" AND ${{{names.is_live}}}"
    moment = as_of_moment(names.as_of)
    versions = Versions(
        names.is_current,
        f"({is_open}){and_live}",
        names.as_of,
        f"{_instant(start)} <= {moment} AND ({is_open} OR {_instant(end)} > {moment}){and_live}",
        names.is_live,
        live_sql,
    )
    body.add(body.view.dimensions, "dimensions/history", history=versions)
    return names


def _is_marked_current(end: Leaf, current: str) -> str:
    # As SQL, a bare date would be a subtraction.
    if day := re.fullmatch(r"(\d{4}-\d\d-\d\d)(?:[ T][\d:.]+)?", current.strip() or "9999-01-01"):
        return f"CAST({end.sql} AS DATE) {'=' if current else '>='} DATE '{day[1]}'"
    return f"{end.sql} = {current}"


def as_of_moment(filter_name: str) -> str:
    """A filter such as "before 2024-03-01" has only an end."""
    return f"COALESCE({{% date_start {filter_name} %}}, {{% date_end {filter_name} %}})"


def partition_to_filter(table: Table, says: Mapping[str, Any]) -> str:
    known = _known_partition(table, says)
    return says.get("partition_column") or (known.column if known else "")


def _known_partition(table: Table, says: Mapping[str, Any]) -> Partition | None:
    """The warehouse's own, if it or a rule asks for a filter."""
    known = table.partition
    return known if known and (known.required or "partition_period" in says) else None


def add_partition(body: ViewBody, says: Mapping[str, Any]) -> PartitionRecord | None:
    """Only for a table whose every query must filter on it."""
    job, known = body.job, _known_partition(body.job.table, says)
    rule = job.last_rule("partition_column")
    by_rule = body.columns.named_by(rule, "partition_column", [says["partition_column"]]) if rule else None
    if not (by_rule or known):
        if (idle := job.last_rule("partition_period")) and is_exact(idle):
            job.warn("rule-unused", "partition_period has no partition column to go on", "Add partition_column.")
        return None
    leaf = by_rule[0] if by_rule else body.columns.find(known.column if known else "")
    if leaf is None or not leaf.claim.name:
        raise SettingsError(
            f"every query of {shown(job.table.name)} must filter on its partition column, "
            "which is left out or unknown.\n"
            "Hide that column rather than exclude it, or name it with the rule partition_column."
        )
    if not leaf.claim.timeframes:
        anything = "NOT NULL" if leaf.claim.kind is Kind.NUMBER else "-NULL"
        return PartitionRecord(leaf.column.name, says.get("partition_period", anything))
    name = body.claim_dimension("partition_filter")
    field = next(field for field in body.view.fields if field.name == leaf.claim.name)
    body.add(body.view.dimensions, "dimensions/partition", name=name, field=field)
    return PartitionRecord(leaf.column.name, says.get("partition_period", DEFAULT_PERIOD), name)


def _instant(leaf: Leaf) -> str:
    return leaf.column.type.instant.format(leaf.sql)
