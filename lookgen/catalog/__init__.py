"""What a warehouse holds. Nothing here knows about LookML."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple

from msgspec import Struct, structs

POLICY_TAG = "policy_tag"  # stands for any of BigQuery's, whose names are only numbers
NO_TAGS: frozenset[str] = frozenset()  # one for all, since even an empty set takes 200 bytes


class Kind(StrEnum):
    STRING = "string"
    NUMBER = "number"
    BOOLEAN = "boolean"
    DATE = "date"
    TIMESTAMP = "timestamp"
    STRUCT = "struct"
    ARRAY = "array"
    OTHER = "other"  # JSON, map, binary and the rest: shown as text

    def __init__(self, value: str) -> None:
        self.text = value  # which is quicker to read than `value`
        self.is_time = value in ("date", "timestamp")
        self.is_nested = value in ("struct", "array")


@dataclass(frozen=True, slots=True)
class Type:
    kind: Kind
    select: str = "{}"  # SQL that makes a value fit to select, filter and group by
    operand: str = "{}"  # SQL that makes a value fit to sum
    avg_operand: str = ""  # SQL that makes a value fit to average, if that differs
    instant: str = "{}"  # SQL that makes a time fit to compare with a timestamp
    exact_text: str = ""  # SQL that gives each stored value a text of its own, where a cast would not
    datatype: str = "timestamp"  # Looker's word for how a time of day is stored
    text: str = ""  # as the warehouse spells it
    known: bool = True
    unselectable: str = ""  # why no query can select a value of it whole
    wall_clock: bool = False  # a time that belongs to no zone, and so is never converted
    fields: tuple[tuple[str, Type], ...] = ()
    element: Type | None = None
    truncated: bool = False  # the warehouse did not print all of it
    is_too_deep: bool = False  # it is nested too deeply to be read


class TableName(NamedTuple):
    catalog: str
    schema: str
    table: str

    @property
    def short(self) -> str:
        """The name without its catalog, as people type it."""
        return ".".join(filter(None, self[1:]))

    def __str__(self) -> str:
        return ".".join(filter(None, self))


class Column(Struct, gc=False):
    name: str
    type: Type
    comment: str = ""
    tags: frozenset[str] = NO_TAGS
    readable: bool = True
    values: tuple[str, ...] = ()  # all that it may hold, if that is known
    expression: Expression = ()  # if it is worked out from other columns
    measure_kind: Kind | None = None  # the kind of its value, if it is a measure of a metric view
    # From dbt's semantic layer.
    precedes_joins: bool = False  # its expression is for the table's own rows, and is NULL where a join finds none
    is_dimension: bool = False
    grain: str = ""  # the finest unit in which its times mean anything

    def of_type(self, of: Type) -> Column:
        return structs.replace(self, type=of)


class Note(Struct, frozen=True, gc=False):
    """What is known of a nested field, or is yet to be matched to a column."""

    comment: str = ""
    tags: frozenset[str] = NO_TAGS
    values: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class ForeignKey:
    columns: tuple[str, ...]
    target: TableName | None  # None when the login cannot see it
    target_columns: tuple[str, ...]  # empty for its primary key
    at: str = ""  # the time column that picks the version of the target
    is_entity: bool = False  # dbt's semantic layer declares it
    is_overruled: bool = False  # an entity has its columns, so only a view that has it already keeps it


class Partition(NamedTuple):
    column: str
    required: bool  # the warehouse refuses a query that does not filter on it


class Shards(NamedTuple):
    """The tables, one for each date, that a wildcard table is meant to read."""

    names: tuple[str, ...]
    is_series: bool  # they look like parts of one table, and not like tables that happen to have a date


class History(NamedTuple):
    """The columns of a table that has a row for each version of each entity."""

    valid_from: str
    valid_to: str
    entity: tuple[str, ...] = ()
    version: str = ""
    current: str = ""  # SQL for the valid_to of current rows, beside NULL
    deleted: str = ""

    @property
    def period(self) -> tuple[str, str]:
        return self.valid_from, self.valid_to


class ColumnRef(Struct, frozen=True):
    name: str


class MetricRef(Struct, frozen=True):
    name: str


class JoinStep(NamedTuple):
    model: str  # the id of the one that it leads to
    column: str  # of the table that it starts from
    target_column: str
    is_backwards: bool = False  # from a key to the rows that refer to it


class JoinedRef(Struct, frozen=True):
    """A piece of a metric, in the view that some joins lead to. With no joins, that is the explore's own view."""

    path: tuple[JoinStep, ...]
    name: str


Reference = ColumnRef | MetricRef | JoinedRef
Expression = tuple[str | Reference, ...]

# Two things that a metric may have in place of an aggregate.
ROW_VALUE = "dimension"
PREVIOUS_PERIOD = "period_over_period"


class MetricSource(NamedTuple):
    """A metric of dbt's semantic layer, as rules see it."""

    name: str
    tags: frozenset[str]
    options: tuple[Any, ...]  # typed, from the `meta.lookgen` of its measure and its own


class MetricFilter(NamedTuple):
    column: str
    timeframe: str
    expression: str  # in Looker's own syntax


class Metric(NamedTuple):
    name: str
    aggregate: str  # empty for a formula over other metrics
    sql: Expression
    label: str = ""
    description: str = ""
    is_part: bool = False  # it is a part of the next metric that is not itself a part
    hidden: bool = False
    approximate: bool = False
    filters: tuple[MetricFilter, ...] = ()
    parameters: Mapping[str, Any] = {}  # further ones of the measure, already checked
    uses: tuple[str, ...] = ()  # columns whose guards it needs, beside those in its SQL
    is_borrowed: bool = False  # from another tool's meta
    # From dbt's semantic layer.
    sources: tuple[MetricSource, ...] = ()  # the metric that it is or is part of, then those that go into that
    is_piece: bool = False  # it is a hidden field that a metric reads across a join
    rows_of: tuple[JoinStep, ...] = ()  # among joins, the way to the view whose rows it aggregates
    period: tuple[str, str] = ("", "")  # the time column and the period, if it looks back
    differences: tuple[str, ...] = ()  # how it departs from dbt's number; with any, it is only offered to paste


@dataclass(slots=True)
class Table:
    name: TableName
    columns: list[Column] = field(default_factory=list)  # in the table's own order, then any that it does not store
    comment: str = ""
    primary_key: tuple[str, ...] = ()
    foreign_keys: list[ForeignKey] = field(default_factory=list)
    tags: frozenset[str] = NO_TAGS
    unusable: str = ""  # why it can get no view now, though it exists
    other_keys: list[tuple[str, ...]] = field(default_factory=list)  # each could be the primary key; best first
    unique: list[tuple[str, ...]] = field(default_factory=list)  # keys that are unique, but may be NULL
    merge_key: tuple[str, ...] = ()  # may repeat, so it is the key only of a view that has it already
    nested: dict[str, Note] = field(default_factory=dict)  # by lower-case dotted path
    partition: Partition | None = None
    history: History | None = None
    sql_name: str = ""  # if a query must call it something else, such as a wildcard
    shards: Shards | None = None
    row_conditions: tuple[str, ...] = ()  # as SQL, if not all its rows are meant
    is_metric_view: bool = False
    # From dbt or Dataform.
    id: str = ""
    aliases: tuple[str, ...] = ()
    meta: dict[str, Any] = field(default_factory=dict)  # a rule, as it was written
    column_meta: dict[str, Any] = field(default_factory=dict)  # the rule of each column, by its exact name
    metrics: list[Metric] = field(default_factory=list)
    joined_metrics: list[Metric] = field(default_factory=list)  # those that need joins, which belong to its explore
    skipped_metrics: dict[str, str] = field(default_factory=dict)  # why no LookML comes near each of these
    defines_metrics: bool = False  # its model has metrics in dbt's semantic layer
    not_null: tuple[str, ...] = ()  # columns that are tested or declared so
    unoffered: str = ""  # why it gets a new view only if a rule asks for one
    borrowed_rules: list[Any] = field(default_factory=list)  # typed rules, from another tool's meta
    redefined: dict[str, Column] = field(default_factory=dict)  # columns that such meta gives SQL of their own

    @property
    def is_modelled(self) -> bool:
        """Whether dbt's metrics are defined over it or grouped by it. They say themselves which rows they add up."""
        return self.defines_metrics or any(column.is_dimension for column in self.columns)

    @property
    def readable(self) -> bool:
        """Whether the login may read the table. It may not if it sees columns, but may read none of them."""
        return not self.columns or any(column.readable for column in self.columns)
