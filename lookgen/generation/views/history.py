"""The fields of a table that has a row for each version of each entity."""

import re
from collections.abc import Collection, Iterator
from functools import lru_cache
from typing import NamedTuple

from lookgen.catalog import History, Type
from lookgen.generation.context import Versions
from lookgen.generation.templates import verbatim
from lookgen.generation.views.builder import ViewBuilder
from lookgen.generation.views.fields import how_stored
from lookgen.generation.views.job import TableJob
from lookgen.generation.views.leaves import Leaf
from lookgen.generation.views.protection import protects
from lookgen.generation.views.rule_parameters import grants_of
from lookgen.lookml.editing import Parameters
from lookgen.lookml.tree import Node
from lookgen.stored.record import HistoryRecord, ViewRecord

_SNAPSHOT = History("dbt_valid_from", "dbt_valid_to", version="dbt_scd_id", deleted="dbt_is_deleted")
# Names in lower case and without underscores, as in VALID_FROM, dw_valid_from_ts and ValidFrom.
_START = re.compile(
    r"(?P<before>(?:dbt|dlt|dwh?|etl|row|record|scd2?|sys|meta)?(?:valid|validity|effective|eff)"
    r"|fivetran|scd2?|sys|dwh?|row)(?:from|start|begin|since)(?P<after>at|on|date|dt|ts|time|timestamp|datetime|dttm|utc)?"
)
_ENDS = ("to", "end", "until", "till", "thru", "through")
_PAIRS = {"__start_at": "__end_at"}  # of Databricks. Without the underscores, it is any event's.
# These tell of versions only beside a flag for the current one.
_ANY_STARTS = ("effective_date", "effective_at", "start_date", "start_at", "from_date")
_ANY_ENDS = ("expiration_date", "expiry_date", "expired_at", "end_date", "end_at", "to_date")
_CURRENT_FLAGS = ("is_current", "current_flag", "is_current_version", "is_current_row", "is_current_record")


class Period(NamedTuple):
    """When a version is valid, as SQL. It may have no start, no end or neither."""

    start: str
    end: str
    never_ends: str

    def covers(self, moment: str) -> list[str]:
        return [f"({self.start} IS NULL OR {self.start} <= {moment})", f"({self.never_ends} OR {self.end} > {moment})"]

    def overlaps(self, other: "Period") -> list[str]:
        pairs = (self, other), (other, self)
        return [f"({one.start} IS NULL OR {two.never_ends} OR {one.start} < {two.end})" for one, two in pairs]


def history_of(builder: ViewBuilder) -> History | None:
    """Gives the table's history, with its columns spelled as the table spells them."""
    job, columns = builder.job, builder.columns
    history = job.table.history or _by_its_columns(builder)
    if job.options.history:
        asked, origin = job.options.history
        if asked is False:
            return None
        history = asked
        named = filter(None, (history.valid_from, history.valid_to, *history.entity, history.deleted))
        if columns.named_by(origin, "history", list(named)) is None:
            return None
    if history is None:
        return None

    def spelled(name: str) -> str:
        return leaf.column.name if name and (leaf := columns.find(name)) else ""

    entity = tuple(map(spelled, history.entity))
    return History(
        spelled(history.valid_from),
        spelled(history.valid_to),
        entity=entity if all(entity) and columns.stays_unique(entity) else (),
        current=history.current,
        deleted=spelled(history.deleted),
    )


def _by_its_columns(builder: ViewBuilder) -> History | None:
    """A history is known by the names of its columns, also where nothing declares it."""
    table = builder.job.table
    names = {column.name.lower(): column for column in table.columns}
    if all(name in names and names[name].type.kind.is_time for name in _SNAPSHOT[:2]):
        return _SNAPSHOT
    # A model's metrics say themselves which rows they add up.
    if table.metrics and not (builder.previous and builder.previous.history):
        return None
    start, end = next(_periods(names), ("", ""))
    if not start:
        return None
    keys = (table.primary_key, *table.other_keys)
    of_a_version = next((key for key in keys if start in map(str.lower, key)), ())
    entity = tuple(name for name in of_a_version if name.lower() not in (start, end))
    return History(start, end, entity=entity or _key_before_versions(builder.previous, start))


def _key_before_versions(had: ViewRecord | None, start: str) -> tuple[str, ...]:
    """The key that a table had before it gained versions identifies the entity, and joins still go to it."""
    if had and had.history:
        return had.history.entity
    return had.key if had and had.column(start) is None else ()


def _periods(names: Collection[str]) -> Iterator[tuple[str, str]]:
    yield from ((start, end) for start in sorted(filter(_is_a_start, names)) for end in _ends(start, names))
    if any(flag in names for flag in _CURRENT_FLAGS):
        yield from ((start, end) for start in _ANY_STARTS for end in _ANY_ENDS if start in names and end in names)


@lru_cache(maxsize=1 << 14)
def _is_a_start(name: str) -> bool:
    return name in _PAIRS or _START.fullmatch(name.replace("_", "")) is not None


def _ends(start: str, names: Collection[str]) -> list[str]:
    parts = _START.fullmatch(start.replace("_", ""))
    wanted = {f"{parts['before']}{word}{parts['after'] or ''}" for word in _ENDS} if parts else set()
    return sorted(name for name in names if name == _PAIRS.get(start) or name.replace("_", "") in wanted)


def is_a_log_of_changes(job: TableJob) -> bool:
    """Whether Datastream appends a row for each change. No row says that a later one has replaced it."""
    if job.options.history:
        return False
    about = (column.type for column in job.table.columns if column.name == "datastream_metadata")
    return any(name.lower() in ("change_type", "is_deleted") for each in about for name, _ in each.fields)


def add_history(builder: ViewBuilder, history: History) -> HistoryRecord | None:
    find, sql = builder.columns.find, builder.job.config.sql
    start, end = find(history.valid_from), find(history.valid_to)
    if not (start and end and start.claim.timeframes and end.claim.timeframes) or ";;" in history.current:
        fix = "Leave its valid-from and valid-to columns in, and name them in a history rule. Or say `history: false`."
        builder.job.warn("history-unusable", "it has versions, but no two time columns say when each was valid", fix)
        return None
    marker = find(history.deleted) if history.deleted else None
    grants = grants_of(leaf.options for leaf in (start, end, marker) if leaf)
    names = HistoryRecord(
        history.valid_from,
        history.valid_to,
        history.entity,
        is_current=builder.claim_dimension("is_current"),
        as_of=builder.claim_dimension("as_of"),
        is_live=builder.claim_dimension("is_live") if marker else "",
        never=history.current,
        is_guarded=bool(grants),
        is_counted=builder.claim_dimension("is_counted") if _had_plain_measures(builder) else "",
    )
    period = Period(_instant(start), _instant(end), sql.never_ends(end.masked_sql, verbatim(history.current)))
    live = [f"${{{names.is_live}}}"] if marker else []
    now, then = (
        sql.comparable(moment, start.column.type.text, start.claim.kind)
        for moment in (sql.now, as_of_moment(names.as_of, start.column.type))
    )
    versions = Versions(
        names.is_current,
        " AND ".join([*period.covers(now), *live, *_is_a_row(builder, history, start)]),
        names.as_of,
        # Looker puts this in WHERE. It is true where a join found no version, so it drops no row of another view.
        " AND ".join([*period.covers(then), *live]),
        names.is_live,
        sql.is_unmarked(marker.masked_sql, marker.column.type) if marker else "",
    )

    def parameters_for(block: Node) -> Parameters:
        return {**_time_parameters(start), **grants} if block.key == "filter" else grants

    builder.add(builder.view.dimensions, "dimensions/history", parameters_for, versions)
    if names.is_counted:
        builder.add(builder.view.dimensions, "dimensions/counted", grants, names.is_counted, versions)
        builder.counted_by = names.is_counted
    return names


def _had_plain_measures(builder: ViewBuilder) -> bool:
    """Whether the view is older than its history, so that explores which know nothing of versions may use it."""
    had = builder.previous
    if had and had.history:
        return bool(had.history.is_counted)
    return had is not None and not builder.job.options.history  # whoever writes a rule has the explores in mind


def as_of_moment(filter_name: str, of: Type) -> str:
    """A filter such as "before 2024-03-01" has only an end. `of` is the type of its valid-from column."""
    return of.instant.format(f"COALESCE({{% date_start {filter_name} %}}, {{% date_end {filter_name} %}})")


def _is_a_row(builder: ViewBuilder, history: History, start: Leaf) -> list[str]:
    """Where a join finds nothing, the NULLs would pass for a version with no start and no end."""
    keys = map(builder.columns.find, (*history.entity, *builder.job.table.primary_key, _SNAPSHOT.version))
    key = next((leaf for leaf in keys if leaf and leaf.claim.name and not protects(leaf.options)), None)
    return [f"({start.masked_sql} IS NOT NULL OR {key.sql} IS NOT NULL)"] if key else []


def _time_parameters(leaf: Leaf) -> Parameters:
    """So that Looker reads a filter's date as it reads the column."""
    datatype, convert_tz = how_stored(leaf)
    return {"datatype": datatype, **({} if convert_tz else {"convert_tz": False})}


def _instant(leaf: Leaf) -> str:
    return leaf.column.type.instant.format(leaf.masked_sql)
