"""Tells whether a table has a row for each version of each entity, and which columns say so."""

import re
from collections.abc import Collection, Iterator
from functools import lru_cache

from lookgen.catalog import History, Table
from lookgen.generation.views.builder import ViewBuilder
from lookgen.generation.views.job import TableJob
from lookgen.lookml.spelling import lookml_name
from lookgen.lookml.vocabulary import words_of
from lookgen.stored.record import ViewRecord

PeriodNames = tuple[str, str]  # of the columns that say when a row starts and ends being valid, in lower case

SNAPSHOT = History("dbt_valid_from", "dbt_valid_to", version="dbt_scd_id", deleted="dbt_is_deleted")
# Names in lower case and without underscores, as in VALID_FROM, dw_valid_from_ts and ValidFrom.
_START = re.compile(
    r"(?P<before>(?:dbt|dlt|dwh?|etl|row|record|scd2?|sys|meta)?(?:valid|validity|effective|eff)"
    r"|fivetran|scd2?|sys|dwh?|row)(?:from|start|begin|since)(?P<after>at|on|date|dt|ts|time|timestamp|datetime|dttm|utc)?"
)
_ENDS = ("to", "end", "until", "till", "thru", "through")
_PAIRS = {"__start_at": "__end_at"}  # of Databricks. Without the underscores, it is any event's.
# These tell of versions only beside a flag for the current one.
_ANY_STARTS = ("row_effective_date", "effective_date", "effective_at", "start_date", "start_at", "from_date")
_ANY_ENDS = ("row_expiration_date", "expiration_date", "expiry_date", "expired_at", "end_date", "end_at", "to_date")
_CURRENT = "current(_version|_row|_record)?"
_CURRENT_FLAG = re.compile(f"is_{_CURRENT}(_flag)?|{_CURRENT}_(flag|ind|indicator)")
# A period of these names may be the row's own, unless its table's name or its key says otherwise.
_OWN_START = re.compile("valid|eff")
_OF_VERSIONS = words_of("history hist historical scd scd2 snapshot snapshots version versions revisions sat satellite")
_OF_SURROGATES = words_of("sk surrogate scd version revision row record history hist hash")


def period_by_name(table: Table) -> PeriodNames | None:
    """Finds the two columns whose names say when a row is valid."""
    return min(_periods({column.name.lower() for column in table.columns}), key=_rank, default=None)


def _rank(period: PeriodNames) -> tuple[bool, ...]:
    """Puts a period that a tool keeps, such as `_fivetran_start`, before one that may be the business's own."""
    start = period[0].strip("_")
    return period != SNAPSHOT.period, start in _ANY_STARTS, start.startswith("eff"), start.startswith("valid")


def history_of(builder: ViewBuilder, period: PeriodNames | None) -> History | None:
    """Gives the table's history, with its columns spelled as the table spells them."""
    job, columns = builder.job, builder.columns
    history = job.table.history or (_by_its_columns(builder, *period) if period else None)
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


def _by_its_columns(builder: ViewBuilder, start: str, end: str) -> History | None:
    """Recognises a history that nothing declares, by the names of its columns."""
    table, had = builder.job.table, builder.previous
    if (start, end) == SNAPSHOT.period:
        return SNAPSHOT
    was_one = had and (had.history or had.has_every_version)
    if not was_one and (table.metrics or table.defines_metrics):
        return None
    # A key from before the period came may be stale, since most warehouses enforce none.
    is_arriving = _is_arriving(builder, start) or _is_arriving(builder, end)
    if not (was_one or is_arriving) and _has_the_key_of_a_thing(table, start, end):
        return None
    keys = (table.primary_key, *table.other_keys)
    of_a_version = next((key for key in keys if start in map(str.lower, key)), ())
    entity = tuple(name for name in of_a_version if name.lower() not in (start, end))
    return History(start, end, entity=entity or _key_before_versions(had, start, end))


def _is_arriving(builder: ViewBuilder, column: str) -> bool:
    leaf = builder.columns.find(column)
    return bool(builder.previous and leaf and not (leaf.claim.previous or leaf.options.exclude))


def _key_before_versions(had: ViewRecord | None, start: str, end: str) -> tuple[str, ...]:
    """Gives the key that a table had before it gained versions. It identifies the entity, and joins go to it."""
    if had and had.history:
        return had.history.entity
    return had.key if had and not had.has_every_version and not (had.column(start) and had.column(end)) else ()


def has_a_key_for_each_version(job: TableJob, history: History) -> bool:
    """Whether a key without the period tells the versions apart, so that a join on it may want a past one.

    A key that the table had before it gained versions does not, though the warehouse may still declare it.
    """
    keys = (key for key in (job.table.primary_key, *job.table.other_keys, *job.table.unique) if key)
    return bool(job.options.primary_key) or any(
        history.valid_from not in key and (set(key) != set(history.entity) or _is_a_surrogate(key)) for key in keys
    )


def _is_a_surrogate(key: Collection[str]) -> bool:
    return any(_OF_SURROGATES.intersection(_words(name)) for name in key)


def _has_the_key_of_a_thing(table: Table, start: str, end: str) -> bool:
    """Whether a table's keys suggest that its rows are things that expire, such as coupons, and not versions."""
    names, words = {column.name.lower() for column in table.columns}, _words(table.name.table)
    if not (_OWN_START.match(start) and _OF_VERSIONS.isdisjoint(words) and not _has_a_current_flag(names)):
        return False
    keys = [set(map(str.lower, key)) for key in (table.primary_key, *table.other_keys, *table.unique) if key]
    in_keys = set().union(*keys)
    if {start, end} & in_keys or _is_a_surrogate(in_keys):
        return False
    # An id of the table's own thing that is in no key repeats, once for each version.
    stems = {name.rpartition("_")[0] for name in in_keys}
    stems.update(word.removesuffix(plural) for word in words[-1:] for plural in ("", "s", "es"))
    stems.update(word.removesuffix("ies") + "y" for word in words[-1:])
    return bool(in_keys) and not names & {"id", *(f"{stem}_id" for stem in stems)} - in_keys


def may_have_versions(job: TableJob, period: PeriodNames | None) -> bool:
    """Whether a table has a period, and no rule says what it is. Even a key of its own may be one of each version."""
    return bool(period) and not job.options.history


def _words(name: str) -> list[str]:
    return lookml_name(name, "column").split("_")


def _periods(names: Collection[str]) -> Iterator[PeriodNames]:
    yield from ((start, end) for start in sorted(filter(_is_a_start, names)) for end in _ends(start, names))
    starts = [start for start in _ANY_STARTS if start in names]
    if starts and _has_a_current_flag(names):
        yield from ((start, end) for start in starts for end in _ANY_ENDS if end in names)


def _has_a_current_flag(names: Collection[str]) -> bool:
    return any(map(_CURRENT_FLAG.fullmatch, names))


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
