"""The `tables` rules as they were written: a key that picks tables or columns, and its options."""

import re
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Generic, Literal

from lookgen.catalog import History, Kind, Table
from lookgen.catalog.selection import is_glob
from lookgen.errors import SettingsError
from lookgen.settings import parameters, patterns, values
from lookgen.settings.options import (
    ColumnOptions,
    JoinOptions,
    MetricRule,
    NewColumnPolicy,
    Options,
    RollupOptions,
    RuleOrigin,
    TableOptions,
)
from lookgen.settings.variables import variables

AGGREGATES = ("sum", "avg", "min", "max", "median", "count", "count_distinct")


@dataclass(frozen=True, eq=False)
class Rule(Generic[Options]):
    key: str
    options: Options
    where: str
    columns: tuple["Rule[ColumnOptions]", ...] = ()
    is_bound: bool = False  # it picks only what has exactly that name in the warehouse
    is_borrowed: bool = False  # from another tool's meta
    is_implied: bool = False  # an option of its table's rule implies it, for every column

    @cached_property
    def tag(self) -> str | None:
        return self.key[4:].strip().lower() if self.key.lower().startswith("tag:") and not self.is_bound else None

    @cached_property
    def is_exact(self) -> bool:
        return self.is_bound or _is_exact(self.key)

    @cached_property
    def exact_columns(self) -> list["Rule[ColumnOptions]"]:
        return [rule for rule in self.columns if rule.is_exact]


TableRule = Rule[TableOptions]
ColumnRule = Rule[ColumnOptions]


def _is_exact(key: str) -> bool:
    return not (key.lower().startswith("tag:") or is_glob(key))


def _name(value: object, where: str, pattern: str) -> str:
    """Reads the name of a view or a field. It may be looser than those that lookgen makes, since people's own are."""
    name = values.trimmed(value, where)
    if not re.fullmatch(pattern, name, re.ASCII):
        values.refuse(where, f'letters, digits and _, starting with a letter, which "{name}" is not')
    return name


_field_name = partial(_name, pattern=r"[A-Za-z]\w{0,254}")
_view_name = partial(_name, pattern=r"\w{1,200}")


def _renamed(value: object, where: str) -> dict[str, str]:
    """Reads a mapping of old field names to new. An old name in an array's view has that view's name before it."""
    given = values.mapping(value, where)
    return {_name(old, where, r"(\w+\.)?\w+"): _field_name(new, f"{where}: {old}") for old, new in given.items()}


def _kind(value: object, where: str) -> Kind:
    return Kind(values.one_of("string", "number", "boolean", "date", "timestamp")(value, where))


def new_columns(value: object, where: str) -> NewColumnPolicy:
    return NewColumnPolicy(values.one_of(*NewColumnPolicy)(value, where))


def _aggregates(value: object, where: str) -> tuple[str, ...]:
    chosen = values.some_of(*AGGREGATES, "average")(value, where)
    return tuple(dict.fromkeys("avg" if name == "average" else name for name in chosen))


def _paths(value: object, where: str) -> dict[str, Kind]:
    for path in values.mapping(value, where):
        if not re.fullmatch(r"[\w -]+(\.[\w -]+)*", path):
            values.refuse(f"{where}: {path}", "keys joined by dots, each of letters, digits, spaces, - and _")
    return {path: _kind(name, f"{where}: {path}") for path, name in values.mapping(value, where).items()}


def _separator(value: object, where: str) -> str:
    separator = values.text(value, where)
    if not re.fullmatch(r"[^{}\r\n]+", separator) or ";;" in separator:
        values.refuse(where, 'the text between the parts, such as ","; it cannot hold a brace, a line break or ";;"')
    return separator


def _filters(value: object, where: str) -> dict[str, str]:
    given = values.mapping(value, where)
    words = {"True": "yes", "true": "yes", "False": "no", "false": "no"}  # as Looker filters a yesno
    return {name: words.get(str(each)) or values.text(each, f"{where}: {name}") for name, each in given.items()}


def _sql(value: object, where: str) -> str:
    return parameters.raw(value, where).text


def _misplaced_key(value: object, where: str) -> None:
    raise SettingsError(f"{where} belongs on the table, as a list of columns: `primary_key: [id]`.")


def _join(value: object, where: str) -> JoinOptions:
    read = values.entries({"to": values.trimmed, "columns": values.names}, to_columns=values.names, at=values.trimmed)
    return JoinOptions(**read(value, where))


def _history(value: object, where: str) -> History | Literal[False]:
    if str(value).lower() in ("false", "no"):
        return False
    validity = {"valid_from": values.trimmed, "valid_to": values.trimmed}
    given = values.entries(validity, key=values.names, current=_sql, deleted=values.trimmed)(value, where)
    return History(entity=given.pop("key", ()), **given)


def _deleted(value: object, where: str) -> str | Literal[False]:
    if value is True:
        values.refuse(where, "the column that marks a row as deleted, or false")
    return False if str(value).lower() in ("false", "no") else values.trimmed(value, where)


def _rollup(value: object, where: str) -> RollupOptions:
    read = values.entries(
        {"measures": values.names},
        dimensions=values.names,
        filters=_filters,
        datagroup=values.lookml_name,
        incremental=values.yes_no,
    )
    return RollupOptions(**read(value, where))


def _column_rules(value: object, where: str) -> tuple[ColumnRule, ...]:
    return tuple(_column_rule(key, entries, f"{where}: {key}") for key, entries in values.mapping(value, where).items())


_COLUMN_READERS: dict[str, values.Reader] = {
    **parameters.FIELD_PARAMETERS,
    "name": _field_name,
    "exclude": values.yes_no,
    "secret": values.yes_no,
    "kind": _kind,
    "omit": values.names,
    "measures": _aggregates,
    "timeframes": parameters.timeframes,
    "primary_key": _misplaced_key,
    "paths": _paths,
    "split": _separator,
    "one_to_one": values.yes_no,
    "vars": variables,
}
_METRIC_PARAMETERS = """
    label description group_label group_item_label view_label hidden tags synonyms required_access_grants
    html link value_format value_format_name drill_fields can_filter
"""
_METRIC_READERS = {key: _COLUMN_READERS[key] for key in (*_METRIC_PARAMETERS.split(), "exclude")}


def metric_options(entries: object, where: str) -> ColumnOptions:
    return ColumnOptions(**_read(entries, where, _METRIC_READERS, parameters.FIELD_PARAMETERS))


_TABLE_READERS: dict[str, values.Reader] = {
    **parameters.VIEW_PARAMETERS,
    "name": _view_name,
    "omit": values.names,
    "handwritten": values.trimmed,
    "measures": _aggregates,
    "explore": values.yes_no,
    "explore_name": _view_name,
    "renamed": _renamed,
    "new_columns": new_columns,
    "exclude": values.yes_no,
    "secret": values.yes_no,
    "hidden": values.yes_no,
    "description": values.text,
    "primary_key": values.names,
    "sql_table_name": patterns.table_pattern,
    "columns": _column_rules,
    "metrics": values.mapping,
    "joins": values.named(_join),
    "history": _history,
    "deleted": _deleted,
    "partition_column": values.trimmed,
    "partition_period": values.trimmed,
    "aggregates": values.named(_rollup),
    "vars": variables,
}


def can_say(key: str, value: object) -> bool:
    """Whether a column's rule accepts that value for that key."""
    try:
        return _COLUMN_READERS[key](value, key) is not None
    except SettingsError:
        return False


def _read(entries: object, where: str, readers: dict[str, values.Reader], passing: dict[str, Any]) -> dict[str, Any]:
    given = values.read_entries(entries, where, readers)
    given["parameters"] = {key: given.pop(key) for key in sorted(given.keys() & passing)}
    return given


def _column_rule(key: str, entries: object, where: str) -> ColumnRule:
    return Rule(key, ColumnOptions(**_read(entries, where, _COLUMN_READERS, parameters.FIELD_PARAMETERS)), where)


def _metric_rule(key: str, entries: object, table: RuleOrigin) -> MetricRule:
    where = f"{table.where}: metrics: {key}"
    return MetricRule(key, metric_options(entries, where), RuleOrigin(where, table.is_exact and _is_exact(key)))


def _table_rule(key: str, entries: object, where: str) -> TableRule:
    given, origin = _read(entries, where, _TABLE_READERS, parameters.VIEW_PARAMETERS), RuleOrigin(where, _is_exact(key))
    for option in given.keys() & {"primary_key", "history", "deleted", "partition_column", "partition_period"}:
        given[option] = given[option], origin
    if "joins" in given:
        given["joins"] = {name: (join, origin) for name, join in given["joins"].items()}
    if "metrics" in given:
        given["metrics"] = tuple(_metric_rule(name, rule, origin) for name, rule in given["metrics"].items())
    columns = given.pop("columns", ())
    if "measures" in given:  # first, so that a column's own rule beats it
        of_all = ColumnOptions(measures=given.pop("measures"))
        columns = (Rule("*", of_all, f"{where}: measures", is_implied=True), *columns)
    return Rule(key, TableOptions(**given), where, columns)


def own_rules(table: Table) -> list[TableRule]:
    """Gives the rules in the meta of a table's model. Another tool's come first, and so give way."""
    if not (table.meta or table.column_meta):
        return table.borrowed_rules
    where = f"{table.id}: meta.lookgen"
    rule = _table_rule(table.name.table, table.meta, where)
    bound = (replace(each, is_bound=True) for each in _column_rules(table.column_meta, f"{where}: columns"))
    return [*table.borrowed_rules, replace(rule, columns=(*rule.columns, *bound))]


def table_rules(value: object, where: str) -> tuple[TableRule, ...]:
    return tuple(_table_rule(key, entries, f"{where}: {key}") for key, entries in values.mapping(value, where).items())


def first_tag_rule(rules: tuple[TableRule, ...]) -> str | None:
    """Tells where the first rule that picks by a tag stands, or gives None if no rule does."""
    every: list[TableRule | ColumnRule] = [*rules, *(each for rule in rules for each in rule.columns)]
    return next((rule.where for rule in every if rule.tag is not None), None)
