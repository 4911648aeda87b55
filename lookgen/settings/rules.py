"""The `tables` rules as they were written: a key that picks tables or columns, and what it says of them."""

import re
from dataclasses import dataclass, replace
from typing import Any

from lookgen.catalog import Table
from lookgen.errors import SettingsError
from lookgen.settings import parameters, patterns, values

AGGREGATES = ("sum", "avg", "min", "max", "median", "count", "count_distinct")


@dataclass(frozen=True, eq=False)
class Rule:
    key: str
    says: dict[str, Any]
    where: str
    columns: tuple["Rule", ...] = ()
    is_bound: bool = False  # to the column with exactly that source name

    @property
    def tag(self) -> str | None:
        return self.key[4:].strip().lower() if self.key.lower().startswith("tag:") else None


def _aggregates(value: object, where: str) -> tuple[str, ...]:
    chosen = values.some_of(*AGGREGATES, "average")(value, where)
    return tuple(dict.fromkeys("avg" if name == "average" else name for name in chosen))


def _paths(value: object, where: str) -> dict[str, str]:
    kind = values.one_of("string", "number", "boolean", "date", "timestamp")
    for path in values.mapping(value, where):
        if not re.fullmatch(r"[\w -]+(\.[\w -]+)*", path):
            values.refuse(f"{where}: {path}", "keys joined by dots, each of letters, digits, spaces, - and _")
    return {path: kind(name, f"{where}: {path}") for path, name in values.mapping(value, where).items()}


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


def _column_rules(value: object, where: str) -> tuple[Rule, ...]:
    return tuple(
        Rule(key, values.read_entries(entries, f"{where}: {key}", _COLUMN_READERS), f"{where}: {key}")
        for key, entries in values.mapping(value, where).items()
    )


_COLUMN_READERS: dict[str, values.Reader] = {
    **parameters.FIELD_PARAMETERS,
    "name": values.lookml_name,
    "exclude": values.yes_no,
    "measures": _aggregates,
    "timeframes": parameters.timeframes,
    "primary_key": _misplaced_key,
    "paths": _paths,
    "split": _separator,
}
_TABLE_READERS: dict[str, values.Reader] = {
    **parameters.VIEW_PARAMETERS,
    "name": values.lookml_name,
    "exclude": values.yes_no,
    "hidden": values.yes_no,
    "description": values.text,
    "primary_key": values.names,
    "sql_table_name": patterns.table_pattern,
    "columns": _column_rules,
    "joins": values.named(
        values.entries({"to": values.trimmed, "columns": values.names}, to_columns=values.names, at=values.trimmed)
    ),
    "history": values.entries(
        {"valid_from": values.trimmed, "valid_to": values.trimmed},
        key=values.names,
        current=_sql,
        deleted=values.trimmed,
    ),
    "partition_column": values.trimmed,
    "partition_period": values.trimmed,
    "aggregates": values.named(
        values.entries(
            {"measures": values.names},
            dimensions=values.names,
            filters=_filters,
            datagroup=values.lookml_name,
            incremental=values.yes_no,
        )
    ),
}


def table_rule(key: str, entries: object, where: str) -> Rule:
    says = values.read_entries(entries, where, _TABLE_READERS)
    columns = says.pop("columns", ())
    return Rule(key, says, where, columns)


def own_rules(table: Table) -> list[Rule]:
    """Those in its model's meta."""
    if not (table.meta or table.column_meta):
        return []
    where = f"{table.id}: meta.lookgen"
    rule = table_rule("*", table.meta, where)
    bound = (replace(each, is_bound=True) for each in _column_rules(table.column_meta, f"{where}: columns"))
    return [replace(rule, key=table.name.table, columns=(*rule.columns, *bound))]


def table_rules(value: object, where: str) -> tuple[Rule, ...]:
    return tuple(table_rule(key, entries, f"{where}: {key}") for key, entries in values.mapping(value, where).items())


def first_tag_rule(rules: tuple[Rule, ...]) -> Rule | None:
    return next((each for rule in rules for each in (rule, *rule.columns) if each.tag is not None), None)
