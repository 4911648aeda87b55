"""The `tables` rules as they were written: a key that picks tables or columns, and what it says of them."""

from dataclasses import dataclass
from typing import Any

from lookgen.errors import SettingsError
from lookgen.settings import parameters, patterns, values

AGGREGATES = ("sum", "avg", "min", "max", "median", "count", "count_distinct")


@dataclass(frozen=True, eq=False)
class Rule:
    key: str
    says: dict[str, Any]
    where: str
    columns: tuple["Rule", ...] = ()

    @property
    def tag(self) -> str | None:
        return self.key[4:].strip().lower() if self.key.lower().startswith("tag:") else None


def _aggregates(value: object, where: str) -> tuple[str, ...]:
    chosen = values.some_of(*AGGREGATES, "average")(value, where)
    return tuple(dict.fromkeys("avg" if name == "average" else name for name in chosen))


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
}


def table_rule(key: str, entries: object, where: str) -> Rule:
    says = values.read_entries(entries, where, _TABLE_READERS)
    columns = says.pop("columns", ())
    return Rule(key, says, where, columns)


def table_rules(value: object, where: str) -> tuple[Rule, ...]:
    return tuple(table_rule(key, entries, f"{where}: {key}") for key, entries in values.mapping(value, where).items())


def first_tag_rule(rules: tuple[Rule, ...]) -> Rule | None:
    return next((each for rule in rules for each in (rule, *rule.columns) if each.tag is not None), None)
