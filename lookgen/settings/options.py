"""What rules can say of a table or a column. None stands for what no rule has said."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal, NamedTuple, TypeVar

from msgspec import Struct

from lookgen.catalog import History, Kind
from lookgen.lookml.editing import Parameters, Quoted, Raw


class RuleOrigin(NamedTuple):
    """The rule that an option is from."""

    where: str
    is_exact: bool  # a glob may also pick tables that lack the columns which the option names
    is_borrowed: bool = False


class NewColumnPolicy(StrEnum):
    """What becomes of a column that arrives in a table which has its view."""

    SHOW = "show"
    HIDE = "hide"
    ASK = "ask"


class JoinOptions(Struct, frozen=True):
    to: str
    columns: tuple[str, ...]
    to_columns: tuple[str, ...] = ()
    at: str = ""


class RollupOptions(Struct, frozen=True):
    measures: tuple[str, ...]
    dimensions: tuple[str, ...] = ()
    filters: Mapping[str, str] = {}
    datagroup: str | None = None
    incremental: bool = False


@dataclass(frozen=True, eq=False)
class _Options:
    name: str | None = None
    exclude: bool | None = None
    secret: bool | None = None
    parameters: Parameters = field(default_factory=dict)  # LookML's own, which pass through
    refined_grants: tuple[str, ...] = ()  # the grants that a refinement puts on it, for what is made from it
    omit: tuple[str, ...] | None = None  # parameters, and a view's own fields, that are left off
    vars: Mapping[str, object] = field(default_factory=dict, kw_only=True)  # for users' templates
    restriction: str | None = field(default=None, kw_only=True)  # why another tool keeps it from some people

    @property
    def grants(self) -> tuple[str, ...]:
        grants = self.parameters.get("required_access_grants")
        return (tuple(map(str, grants)) if isinstance(grants, tuple) else ()) + self.refined_grants


@dataclass(frozen=True, eq=False)
class ColumnOptions(_Options):
    measures: tuple[str, ...] | None = None
    timeframes: tuple[str, ...] | None = None
    disabled: bool | None = field(default=None, kw_only=True)  # another tool gives it no dimension
    paths: Mapping[str, Kind] | None = None
    split: str | None = None
    kind: Kind | None = None
    hides_measures: bool | None = field(default=None, kw_only=True)  # set if a refinement hides its dimension
    one_to_one: bool | None = None  # its `sql` gives different results for different stored values

    @property
    def hidden(self) -> bool:
        return self.parameters.get("hidden") is True

    def text(self, parameter: str) -> str | None:
        """Gives the text of a parameter that is a word, a string or SQL, and None for any other."""
        value = self.parameters.get(parameter)
        return value.text if isinstance(value, Quoted | Raw) else value if isinstance(value, str) else None

    def handed_down(self) -> "ColumnOptions":
        """Gives those of the options that also hold for all that is in a struct or an array."""
        keys = ("hidden", "required_access_grants", "view_label", "convert_tz", "value_format", "value_format_name")
        parameters = {key: value for key, value in self.parameters.items() if key in keys}
        return ColumnOptions(
            exclude=self.exclude,
            secret=self.secret,
            parameters=parameters,
            measures=self.measures,
            timeframes=self.timeframes,
            vars=self.vars,
            restriction=self.restriction,
            disabled=self.disabled,
        )


class MetricRule(NamedTuple):
    key: str  # a metric's name, a glob or a tag
    options: ColumnOptions
    origin: RuleOrigin


@dataclass(frozen=True, eq=False)
class TableOptions(_Options):
    hidden: bool | None = None
    explore: bool | None = None
    explore_name: str | None = None  # by which explores go on knowing a view that has another name now
    renamed: Mapping[str, str] | None = None  # each field's name now, by a name that it once had
    new_columns: NewColumnPolicy | None = None
    handwritten: str | None = None  # the view that people keep for it
    description: str | None = None
    sql_table_name: str | None = None
    aggregates: Mapping[str, RollupOptions] | None = None
    joins: Mapping[str, tuple[JoinOptions, RuleOrigin]] | None = None
    primary_key: tuple[tuple[str, ...], RuleOrigin] | None = None
    history: tuple[History | Literal[False], RuleOrigin] | None = None
    deleted: tuple[str | Literal[False], RuleOrigin] | None = None  # the column that marks a row so
    partition_column: tuple[str, RuleOrigin] | None = None
    partition_period: tuple[str, RuleOrigin] | None = None
    metrics: tuple[MetricRule, ...] | None = None


Options = TypeVar("Options", ColumnOptions, TableOptions)
NO_COLUMN_OPTIONS, NO_TABLE_OPTIONS = ColumnOptions(), TableOptions()


def merged(layers: Iterable[Options], nothing: Options) -> Options:
    """Merges options, of which later ones win. Parameters, joins, variables, renamed fields and metrics add up."""
    result = nothing
    for layer in layers:
        if result is not nothing:
            given = {key: value for key, value in vars(layer).items() if value is not None}
            for key in given.keys() & {"parameters", "joins", "vars", "renamed"}:
                given[key] = {**(getattr(result, key) or {}), **given[key]}
            for key in given.keys() & {"metrics"}:
                given[key] = (getattr(result, key) or ()) + given[key]
            layer = type(layer)(**vars(result) | given)
        result = layer
    return result
