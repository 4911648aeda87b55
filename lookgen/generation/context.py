"""Defines what templates see, as `view`, `field`, `explore` and so on. Every value is ready to be placed."""

import dataclasses
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from msgspec import Struct

from lookgen.catalog import Column
from lookgen.generation.names.fields import Claims
from lookgen.lookml.escape import prose
from lookgen.lookml.spelling import lookml_name
from lookgen.settings.options import NO_COLUMN_OPTIONS, NO_TABLE_OPTIONS, ColumnOptions, TableOptions

_STARTS_SQL = re.compile(r"(sql|expression)(_\w+)?|html")


@lru_cache(maxsize=1 << 14)
def _title(name: str) -> str:
    return name.replace("__", " ").replace("_", " ").title()


class _Annotated:
    """Tells templates what the source's tags and the rules say of a table or a column."""

    __slots__ = ()
    _tags: frozenset[str]
    _options: ColumnOptions | TableOptions

    @property
    def tags(self) -> list[str]:
        return sorted(
            {prose(tag.removesuffix("=")) for tag in self._tags}
        )  # one with no value is also there as `name=`

    @property
    def grants(self) -> list[str]:
        return sorted(set(self._options.grants))

    @property
    def vars(self) -> Mapping[str, object]:
        return self._options.vars


class FieldContext(Struct, _Annotated, gc=False):
    name: str
    kind: str
    sql: str
    ref: str
    description: str
    measures: tuple[str, ...]
    _column: Column
    operand: str
    avg_operand: str
    label: str = ""
    group_label: str = ""
    group_item_label: str = ""
    timeframes: tuple[str, ...] = ()
    datatype: str = "timestamp"
    convert_tz: bool = True
    primary_key: bool = False
    hidden: bool = False
    suggestions: tuple[str, ...] = ()
    note: str = ""  # its description or a rule's, to follow a sentence
    _tags: frozenset[str] = frozenset()
    _options: ColumnOptions = NO_COLUMN_OPTIONS
    _is_guarded: bool = False  # `ref` is NULL where a join found no row, though the dimension is not

    @property
    def title(self) -> str:
        """Gives the field's label, or else the one that Looker makes from its name."""
        return self.label or _title(self.name)

    @property
    def column(self) -> str:
        return prose(self._column.name)

    @property
    def sql_type(self) -> str:
        return prose(self._column.type.text)

    @property
    def parameters(self) -> list[str]:
        """Gives the lines that every kind of dimension has in common."""
        lines = []
        if self.primary_key:
            lines.append("primary_key: yes")
        if self.hidden:
            lines.append("hidden: yes")
        if self.label:
            lines.append(f'label: "{self.label}"')
        if self.group_label:
            lines.append(f'group_label: "{self.group_label}"')
        if self.group_item_label:
            lines.append(f'group_item_label: "{self.group_item_label}"')
        if self.description:
            lines.append(f'description: "{self.description}"')
        if self.suggestions:
            lines.append('suggestions: ["' + '", "'.join(self.suggestions) + '"]')
        return lines

    @property
    def filterable(self) -> bool:
        """Whether a measure's `filters` can name the field.

        In `filters: [sql: "yes"]` a parser sees the start of SQL.
        """
        return not (self._is_guarded or _STARTS_SQL.fullmatch(self.name))


class Measure(Struct, frozen=True):
    """Describes a measure that a rule asks for, beyond those in the template of its column's kind."""

    prefix: str
    title: str
    group_label: str
    description: str
    type: str
    sql: str
    convert_tz: bool = True


class MetricMeasure(Struct, frozen=True):
    name: str
    type: str
    sql: str
    label: str
    description: str
    hidden: bool
    approximate: bool


class AddedDimension(NamedTuple):
    """Describes a dimension that belongs to no column."""

    name: str
    sql: str


class Versions(NamedTuple):
    current_name: str
    current_sql: str
    as_of_name: str
    as_of_sql: str
    live_name: str  # empty if no row is marked as deleted
    live_sql: str


@dataclass
class ViewContext(_Annotated):
    name: str
    catalog: str
    schema: str
    table: str
    _claims: Claims  # of whichever column is being rendered; else of the view
    _tags: frozenset[str] = frozenset()
    _options: TableOptions = NO_TABLE_OPTIONS
    sql_table_name: str = ""  # none for an array's view
    label: str = ""
    comment_lines: Sequence[str] = ()
    fields: Sequence[FieldContext] = ()
    drill_fields: Sequence[str] = ()
    key: AddedDimension | None = None  # the hidden key dimension, if the key needs one
    position: AddedDimension | None = None  # in the array, for an array's view
    dimensions: list[str] = dataclasses.field(default_factory=list)
    measures: list[str] = dataclasses.field(default_factory=list)

    def claim(self, wanted: str) -> str:
        """Gives a name that no other field has, which is `wanted` if possible, and the same on every run."""
        return self._claims.claim(lookml_name(str(wanted), "field"))


class ExploreJoin(NamedTuple):
    name: str
    view: str
    relationship: str
    sql_on: str = ""
    sql: str = ""  # the whole clause, for an array
    label: str = ""
    requires: str = ""  # a join that its SQL needs, but names in no ${}


class Rollup(NamedTuple):
    name: str
    dimensions: list[str]
    measures: list[str]
    filters: dict[str, str]
    datagroup: str
    increment_key: str


class JoinedMeasure(NamedTuple):
    name: str
    parameters: list[str]


class JoinBack(NamedTuple):
    """Describes a join from a key to the rows that refer to it, which only metrics use."""

    name: str
    view: str
    sql_on: str
    fields: list[str]


class JoinedMetrics(NamedTuple):
    view: str  # which has no table
    explore: str
    label: str
    measures: list[JoinedMeasure]
    joins: list[JoinBack]


class ExploreContext(NamedTuple):
    name: str
    view: str
    description: str
    includes: list[str]
    joins: list[ExploreJoin]
    always_filters: dict[str, str]
    current: str  # with as_of, the fields of a history table
    as_of: str
    current_is_guarded: bool
    rollups: list[Rollup]
    tested_key: str
    left_out: list[str]  # the counts that a join would multiply
