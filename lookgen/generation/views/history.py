"""Writes the fields of a table that has a row for each version of each entity."""

import re
from collections.abc import Collection, Iterator
from functools import lru_cache
from typing import NamedTuple

from lookgen.catalog import History, Table, Type
from lookgen.generation.context import Versions
from lookgen.generation.templates import verbatim
from lookgen.generation.views.builder import ViewBuilder
from lookgen.generation.views.deleted_rows import is_live
from lookgen.generation.views.fields import how_stored
from lookgen.generation.views.job import TableJob
from lookgen.generation.views.leaves import Leaf
from lookgen.generation.views.protection import protects
from lookgen.generation.views.rule_parameters import grants_of
from lookgen.lookml.editing import Parameters
from lookgen.lookml.escape import unwritable_part
from lookgen.lookml.spelling import lookml_name
from lookgen.lookml.tree import Node
from lookgen.lookml.vocabulary import words_of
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
# A period of these names may be the row's own, unless its table's name or its key says otherwise.
_OWN_START = re.compile("valid|eff")
_OF_VERSIONS = words_of("history hist historical scd scd2 snapshot snapshots version versions revisions sat satellite")
_OF_SURROGATES = words_of("sk surrogate scd version revision row record history hist hash")


class Period(NamedTuple):
    """Holds SQL for when a version is valid. A version may lack a start, an end or both."""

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
    """Recognises a history that nothing declares, by the names of its columns."""
    table = builder.job.table
    names = {column.name.lower(): column for column in table.columns}
    if all(name in names and names[name].type.kind.is_time for name in _SNAPSHOT[:2]):
        return _SNAPSHOT
    start, end = next(_periods(names), ("", ""))
    was_one = builder.previous and builder.previous.history
    if not start or (not was_one and (table.metrics or table.defines_metrics)):
        return None
    # A key from before the period came may be stale, since most warehouses enforce none.
    if not (was_one or _is_arriving(builder, start)) and _key_of_a_thing(table, start, end):
        return None
    keys = (table.primary_key, *table.other_keys)
    of_a_version = next((key for key in keys if start in map(str.lower, key)), ())
    entity = tuple(name for name in of_a_version if name.lower() not in (start, end))
    return History(start, end, entity=entity or _key_before_versions(builder.previous, start))


def _is_arriving(builder: ViewBuilder, column: str) -> bool:
    leaf = builder.columns.find(column)
    return bool(builder.previous and leaf and not (leaf.claim.previous or leaf.options.exclude))


def _key_before_versions(had: ViewRecord | None, start: str) -> tuple[str, ...]:
    """Gives the key that a table had before it gained versions. It identifies the entity, and joins go to it."""
    if had and had.history:
        return had.history.entity
    return had.key if had and had.column(start) is None else ()


def _key_of_a_thing(table: Table, start: str, end: str) -> set[str]:
    """Gives the key of a table whose rows are things that expire, such as coupons. A table of versions gives none."""
    names, words = {column.name.lower() for column in table.columns}, _words(table.name.table)
    if not (_OWN_START.match(start) and _OF_VERSIONS.isdisjoint(words) and names.isdisjoint(_CURRENT_FLAGS)):
        return set()
    keys = [set(map(str.lower, key)) for key in (table.primary_key, *table.other_keys, *table.unique) if key]
    in_keys = set().union(*keys)
    if {start, end} & in_keys or any(_OF_SURROGATES.intersection(_words(name)) for name in in_keys):
        return set()
    # An id of the table's own thing that is in no key repeats, once for each version.
    stems = {name.rpartition("_")[0] for name in in_keys}
    stems.update(word.removesuffix(plural) for word in words[-1:] for plural in ("", "s", "es"))
    stems.update(word.removesuffix("ies") + "y" for word in words[-1:])
    return set() if names & {"id", *(f"{stem}_id" for stem in stems)} - in_keys else in_keys


def may_have_versions(job: TableJob) -> bool:
    """Whether rows that have a key and a period may yet be versions, of what another of their columns refers to."""
    names = {column.name.lower() for column in job.table.columns}
    start, end = next(_periods(names), ("", ""))
    key = _key_of_a_thing(job.table, start, end) if start and not job.options.history else set()
    return bool(key) and any(name.endswith("_id") for name in names - key)


def _words(name: str) -> list[str]:
    return lookml_name(name, "column").split("_")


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


def only_current_rows(builder: ViewBuilder, history: History) -> list[str]:
    """Gives conditions for the view's table, if a column of the period has no field by which to pick a version.

    It gives none where a key tells the versions apart, since a join on that key needs the past ones.
    """
    job, sql = builder.job, builder.job.config.sql
    period = [leaf for leaf in map(builder.columns.find, history[:2]) if leaf and _is_a_stored_time(leaf)]
    if len(period) < 2 or all(leaf.claim.name for leaf in period) or ";;" in history.current:
        return []
    keys = (job.table.primary_key, *job.table.other_keys, *job.table.unique)
    if job.options.primary_key or any(key and history.valid_from not in key for key in keys):
        return []
    start, end = (leaf.column for leaf in period)
    instants = (each.type.instant.format(sql.quote(each.name)) for each in (start, end))
    valid = Period(next(instants), next(instants), sql.never_ends(sql.quote(end.name), history.current))
    marks = (is_live(each, sql) for each in job.table.columns if each.name == history.deleted)
    return [*valid.covers(sql.comparable(sql.now, start.type.text, start.type.kind)), *marks]


def _is_a_stored_time(leaf: Leaf) -> bool:
    column = leaf.column
    is_stored = len(leaf.path) == 1 and not column.expression and not unwritable_part(column.name)
    return is_stored and column.readable and column.type.kind.is_time and leaf.options.kind is None


def add_history(builder: ViewBuilder, history: History) -> HistoryRecord | None:
    find, sql = builder.columns.find, builder.job.config.sql
    start, end = find(history.valid_from), find(history.valid_to)
    if not (start and end and _has_time_fields(start) and _has_time_fields(end)) or ";;" in history.current:
        fix = "Leave its valid-from and valid-to columns in, and name them in a history rule. Or say `history: false`."
        problem = "it has versions, but no two time columns say when each was valid"
        if only_current_rows(builder, history):
            problem = "it shows only the current versions, since the columns that say when each was valid are left out"
        builder.job.warn("history-unusable", problem, fix)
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


def _has_time_fields(leaf: Leaf) -> bool:
    return bool(leaf.claim.name and leaf.claim.timeframes)


def _had_plain_measures(builder: ViewBuilder) -> bool:
    """Whether the view is older than its history, so that explores which know nothing of versions may use it."""
    had = builder.previous
    if had and had.history:
        return bool(had.history.is_counted)
    return had is not None and not builder.job.options.history  # whoever writes a rule has the explores in mind


def as_of_moment(filter_name: str, of: Type) -> str:
    """Gives SQL for the moment that an as_of filter picks, of the valid-from column's type `of`.

    A filter such as "before 2024-03-01" has only an end.
    """
    return of.instant.format(f"COALESCE({{% date_start {filter_name} %}}, {{% date_end {filter_name} %}})")


def _is_a_row(builder: ViewBuilder, history: History, start: Leaf) -> list[str]:
    """Gives a condition that the row exists, since a join's NULLs would pass for a version with no start and no end."""
    keys = map(builder.columns.find, (*history.entity, *builder.job.table.primary_key, _SNAPSHOT.version))
    key = next((leaf for leaf in keys if leaf and leaf.claim.name and not protects(leaf.options)), None)
    return [f"({start.masked_sql} IS NOT NULL OR {key.sql} IS NOT NULL)"] if key else []


def _time_parameters(leaf: Leaf) -> Parameters:
    """Gives the parameters with which Looker reads a filter's date as it reads the column."""
    datatype, convert_tz = how_stored(leaf)
    return {"datatype": datatype, **({} if convert_tz else {"convert_tz": False})}


def _instant(leaf: Leaf) -> str:
    return leaf.column.type.instant.format(leaf.masked_sql)
