"""Writes the fields of a table that has a row for each version of each entity."""

from typing import NamedTuple

from lookgen.catalog import History, Type
from lookgen.findings import Severity
from lookgen.generation.context import Versions
from lookgen.generation.templates import verbatim
from lookgen.generation.views.builder import ViewBuilder
from lookgen.generation.views.deleted_rows import is_live
from lookgen.generation.views.fields import how_stored
from lookgen.generation.views.leaves import Leaf
from lookgen.generation.views.protection import protects
from lookgen.generation.views.rule_parameters import grants_of
from lookgen.generation.views.versions import SNAPSHOT, has_a_key_for_each_version
from lookgen.lookml.editing import Parameters
from lookgen.lookml.escape import unwritable_part
from lookgen.lookml.tree import Node
from lookgen.stored.record import HistoryRecord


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


def only_current_rows(builder: ViewBuilder, history: History) -> list[str]:
    """Gives conditions for the view's table, if a column of the period has no field by which to pick a version.

    It gives none where a key tells the versions apart, since a join on that key needs the past ones.
    """
    job, sql = builder.job, builder.job.config.sql
    period = [leaf for leaf in map(builder.columns.find, history.period) if leaf and _is_a_stored_time(leaf)]
    if len(period) < 2 or all(leaf.claim.name for leaf in period) or ";;" in history.current:
        return []
    if has_a_key_for_each_version(job, history):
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
        _mention_unusable(builder, history)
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


def _mention_unusable(builder: ViewBuilder, history: History) -> None:
    """Says that nobody can pick a version. Measures that come to add up all of them wait for a person, once."""
    fix = "Leave its valid-from and valid-to columns in, and name them in a history rule. Or say `history: false`."
    problem, severity = "it has versions, but no two time columns say when each was valid", Severity.WARNING
    had = builder.previous
    if only_current_rows(builder, history):
        problem = "it shows only the current versions, since the columns that say when each was valid are left out"
    elif had and not had.has_every_version:
        problem, severity = f"{problem}, so its measures add up every version", Severity.ERROR
    builder.job.warn("history-unusable", problem, fix, severity)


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
    keys = map(builder.columns.find, (*history.entity, *builder.job.table.primary_key, SNAPSHOT.version))
    key = next((leaf for leaf in keys if leaf and leaf.claim.name and not protects(leaf.options)), None)
    return [f"({start.masked_sql} IS NOT NULL OR {key.sql} IS NOT NULL)"] if key else []


def _time_parameters(leaf: Leaf) -> Parameters:
    """Gives the parameters with which Looker reads a filter's date as it reads the column."""
    datatype, convert_tz = how_stored(leaf)
    return {"datatype": datatype, **({} if convert_tz else {"convert_tz": False})}


def _instant(leaf: Leaf) -> str:
    return leaf.column.type.instant.format(leaf.masked_sql)
