"""Lays a semantic model's dimensions, and its `meta.lookgen`, on its table."""

from collections.abc import Iterator
from dataclasses import replace

from msgspec import structs

from lookgen.artifacts.expressions import UntranslatableError, computed_column
from lookgen.artifacts.model import ColumnFinder, bare
from lookgen.artifacts.semantic.layer import Json, SemanticModel, grain_of, own_rule, sql_of
from lookgen.catalog import Column, ColumnRef, Expression, Kind, Table
from lookgen.errors import SettingsError
from lookgen.findings import Finding
from lookgen.lookml.editing import Quoted, Value
from lookgen.lookml.escape import without_openers
from lookgen.settings.options import ColumnOptions, TableOptions
from lookgen.settings.rules import ColumnRule, Rule
from lookgen.warehouse.syntax import SqlSyntax

CALENDAR_GRAINS = ("day", "week", "month", "quarter", "year")


def add_dimensions(model: SemanticModel, table: Table, sql: SqlSyntax) -> Iterator[Finding]:
    where, rules = f"semantic model {model.name}", []
    stored = ColumnFinder((column for column in table.columns if not column.expression), sql)
    for name, dimension in model.dimensions.items():
        try:
            column = _column_for(dimension, model, table, stored, sql)
        except UntranslatableError as reason:
            message = f"its dimension {name} is skipped, because {reason}"
            yield Finding("dimension-skipped", message, "Work it out in the model.", str(table.name))
            if (namesake := stored.find(name)) and not _serves_a_join(namesake, table):  # which would pass for it
                rules.append(Rule(namesake.name, ColumnOptions(disabled=True), where, is_bound=True, is_borrowed=True))
            continue
        model.columns[name] = column.name
        column.is_dimension, column.grain = True, grain_of(dimension)
        column.comment = dimension.get("description") or column.comment
        rules.append(_rule(dimension, column, where, is_stored=stored.find(column.name) is not None))
        _add_own_rule(dimension, column.name, model, table)
    finder = ColumnFinder(table.columns, sql)
    for entity in model.entities.values():
        if found := finder.find(entity.column):
            found.comment = found.comment or entity.about.get("description") or ""
            _add_own_rule(entity.about, found.name, model, table)
            if entity.is_computed:
                options = ColumnOptions(parameters={"hidden": True}, measures=())
                rules.append(Rule(found.name, options, where, is_bound=True, is_borrowed=True))
    table.comment = table.comment or model.about.get("description") or ""
    table.meta = _laid_over(own_rule(model.about), table.meta, where)
    table.borrowed_rules.append(Rule(table.name.table, TableOptions(), where, tuple(rules), is_borrowed=True))


def _column_for(dimension: Json, model: SemanticModel, table: Table, stored: ColumnFinder, sql: SqlSyntax) -> Column:
    """Finds the column that is the dimension, or adds it."""
    name, grain = dimension["name"], grain_of(dimension)
    namesake, value = stored.find(name), model.sql(sql_of(dimension), sql)
    if namesake and (
        value == (ColumnRef(namesake.name),) or (grain in CALENDAR_GRAINS and _is_date_of(value, namesake))
    ):
        return namesake
    likely = namesake.type.kind if namesake and namesake.type.kind.is_time else Kind.TIMESTAMP if grain else Kind.STRING
    column = computed_column(name, value, table.columns, sql, likely)
    if namesake and not _serves_a_join(namesake, table):
        is_alike = column.type.kind is namesake.type.kind and not grain
        of = replace(namesake.type, select="{}") if is_alike else column.type
        table.redefined[namesake.name] = structs.replace(
            namesake, type=of, expression=value, values=(), precedes_joins=True
        )
        return table.redefined[namesake.name]
    if namesake:  # whose stored values the joins compare
        column.name = f"{name}_dimension"
    found = next((each for each in table.columns if each.name.lower() == column.name.lower()), column)
    if found.expression != value:  # two semantic models of one table may well declare the same
        raise UntranslatableError("another dimension has its name")
    if found is column:
        table.columns.append(column)
    return found


def _is_date_of(value: Expression, column: Column) -> bool:
    """Whether the SQL only cuts a time column to its day, as that column's own `date` timeframe does."""
    text = "".join("_" if part == ColumnRef(column.name) else str(part) for part in value).replace(" ", "").lower()
    return column.type.kind.is_time and text in ("cast(_asdate)", "date(_)", "_::date", "date_trunc('day',_)")


def _serves_a_join(column: Column, table: Table) -> bool:
    keys = (table.primary_key, *table.other_keys, *table.unique, *(key.columns for key in table.foreign_keys))
    return any(column.name in key for key in keys)


def _rule(dimension: Json, column: Column, where: str, *, is_stored: bool) -> ColumnRule:
    parameters: dict[str, Value] = {}
    if label := dimension.get("label"):
        parameters["label"] = Quoted(without_openers(str(label)))
    if column.grain in CALENDAR_GRAINS and column.type.kind is Kind.TIMESTAMP:
        parameters["convert_tz"] = False  # MetricFlow cuts the stored value to its day, in no other zone
    options = ColumnOptions(parameters=parameters, measures=None if is_stored else ())
    return Rule(column.name, options, f"{where}: {dimension['name']}", is_bound=True, is_borrowed=True)


def _add_own_rule(member: Json, column: str, model: SemanticModel, table: Table) -> None:
    """Gives a column the rule of its dimension or entity, unless dbt only copied that from the model or the column."""
    of_column = (rule for name, rule in table.column_meta.items() if name.lower() == bare(sql_of(member)).lower())
    if (rule := own_rule(member)) and rule not in (own_rule(model.about), *of_column):
        where = f"semantic model {model.name}: {member['name']}"
        table.column_meta[column] = _laid_over(rule, table.column_meta.get(column) or {}, where)


def _laid_over(rule: object, under: object, where: str) -> Json:
    if not (isinstance(rule or {}, dict) and isinstance(under, dict)):
        raise SettingsError(f"{where}: meta.lookgen must be a set of `key: value` entries.")
    if not isinstance(rule, dict):
        return under
    if clashes := sorted(key for key in rule.keys() & under.keys() if rule[key] != under[key]):
        raise SettingsError(
            f"{where}: meta.lookgen sets {clashes[0]}, and that of the model or its column sets it otherwise. Keep one."
        )
    return under | rule
