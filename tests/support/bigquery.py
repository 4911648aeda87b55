"""A dataset whose tables and INFORMATION_SCHEMA views are WITH clauses, in BigQuery's documented shape."""

import json
import re
import threading
from functools import cache
from types import SimpleNamespace

import duckdb

from lookgen.warehouse.bigquery import BIGQUERY
from tests.support.engines import Engine, missing, stand_in

_TABLE = "table_catalog table_schema table_name"
VIEWS = {
    "TABLES": f"{_TABLE} table_type",
    "TABLE_OPTIONS": f"{_TABLE} option_name option_value",
    "COLUMNS": f"{_TABLE} column_name data_type is_partitioning_column ordinal_position",
    "COLUMN_FIELD_PATHS": f"{_TABLE} column_name field_path description policy_tags",
    "TABLE_CONSTRAINTS": f"{_TABLE} constraint_name constraint_type",
    "KEY_COLUMN_USAGE": f"{_TABLE} constraint_name column_name ordinal_position position_in_unique_constraint",
    "CONSTRAINT_COLUMN_USAGE": f"{_TABLE} constraint_name column_name",
}
_ONE_AT_A_TIME = threading.Lock()  # ZetaSQL crashes when two threads enter it


class BigQueryStandIn(Engine):
    quote, text, array_type, array_value, struct_value = "`", "STRING", "ARRAY<{}>", "[{}]", "STRUCT({})"
    warehouse = "bigquery://stand-in"

    def __init__(self, execute, monkeypatch):
        self._execute, self._tables = execute, {}
        self._rows = {view: [] for view in VIEWS}
        self.demands = {}  # the columns of which a table's queries must filter on one
        client = SimpleNamespace(list_datasets=lambda _: [SimpleNamespace(dataset_id="d")])
        stand_in(monkeypatch, BIGQUERY, self.run, ("my-project", ""), SimpleNamespace(_client=client))

    def quoted(self, name):
        return "`" + name.replace("`", "\\`") + "`"

    def type(self, of):
        return {"int": "INT64", "money": "NUMERIC", "boolean": "BOOL"}.get(str(of)) or super().type(of)

    def struct_type(self, members):
        return f"STRUCT<{self.members(members)}>"

    def cast(self, sql, of):
        return f"PARSE_JSON({sql})" if of == "json" else super().cast(sql, of)

    def add(self, view, table, *rest):
        self._rows[view].append(("my-project", "d", table, *rest))

    def describe(self, table, columns, partition=None, table_type="BASE TABLE"):
        self.add("TABLES", table, table_type)
        for place, (column, type_text) in enumerate(columns.items(), 1):
            self.add("COLUMNS", table, column, type_text, "YES" if column == partition else "NO", place)

    def create(self, name, columns, rows):
        self.describe(name, {column: self.type(of) for column, of in columns.items()})
        self.fill(name, columns, rows)

    def fill(self, name, columns, rows):
        def select(row):
            cells = zip(row, columns.items(), strict=True)
            return "SELECT " + ", ".join(f"{self.value(v, of)} AS {self.quoted(column)}" for v, (column, of) in cells)

        self._tables[name] = " UNION ALL ".join(map(select, rows))

    def run(self, sql):
        clauses = {}

        def local(match):
            self._check_filter(match[2], sql)
            name = f"t{len(clauses)}"
            clauses[name] = self._view(match[1]) if match[1] else self._table(match[2])
            return name

        sql = re.sub(r"`my-project`\.(?:(?:`d`\.)?INFORMATION_SCHEMA\.(\w+)|`d`\.`([^`]+)`)", local, sql)
        return self._execute(f"WITH {', '.join(f'{name} AS ({body})' for name, body in clauses.items())} {sql}")

    def _check_filter(self, table, sql):
        columns, condition = self.demands.get(table), sql.partition("WHERE")[2]
        if columns and "LIMIT 0" not in sql and not any(column in condition for column in columns):
            raise RuntimeError(
                f"Cannot query over table 'my-project.d.{table}' without a filter over column(s) "
                f"{', '.join(map(repr, columns))} that can be used for partition elimination"
            )

    def _table(self, name):
        """A wildcard reads every table whose name starts so."""
        if not name.endswith("*"):
            return self._tables[name]
        return " UNION ALL ".join(
            f"SELECT *, '{each.removeprefix(name[:-1])}' AS _TABLE_SUFFIX FROM ({rows})"
            for each, rows in self._tables.items()
            if each.startswith(name[:-1])
        )

    def _view(self, view):
        def cell(value, column):
            literal = "NULL" if value is None else repr(value)
            cast = f"CAST({literal} AS {'INT64' if 'position' in column else 'STRING'})"
            if column == "policy_tags":
                cast = f"ARRAY(SELECT tag FROM (SELECT {cast} AS tag) WHERE tag IS NOT NULL)"
            return f"{cast} AS {column}"

        columns, rows = VIEWS[view].split(), self._rows[view]
        selects = (f"SELECT {', '.join(map(cell, row, columns))}" for row in rows or [[None] * len(columns)])
        return " UNION ALL ".join(selects) + ("" if rows else " LIMIT 0")


def run_on_duckdb(sql):
    """Quick, and enough for the metadata queries."""
    return duckdb.sql(sql.replace("\\\\", "\\").replace("`", '"')).fetchall()


@cache
def _zetasql():
    try:
        from zetasql.api import CatalogBuilder, PreparedQuery
        from zetasql.types import AnalyzerOptions, LanguageOptions, ProductMode, ZetaSQLBuiltinFunctionOptions
    except ImportError:
        missing("zetasql")
    language = LanguageOptions.maximum_features()
    language.product_mode = ProductMode.PRODUCT_EXTERNAL
    functions = ZetaSQLBuiltinFunctionOptions(language_options=language)
    catalog = CatalogBuilder("empty").with_builtin_functions(functions).build()
    return PreparedQuery, AnalyzerOptions(language_options=language), catalog


def run_on_zetasql(sql):
    """The rows come back as JSON, since the Python wrapper leaves dates and decimals encoded."""
    prepared, options, catalog = _zetasql()
    wrapped = f"SELECT TO_JSON_STRING(ARRAY(SELECT AS STRUCT * FROM ({sql})))"
    builder = prepared.builder().set_sql(wrapped).set_analyzer_options(options).set_catalog(catalog)
    with _ONE_AT_A_TIME, builder.prepare() as query:
        (cell,) = query.execute().content.table_data.row[0].cell
    return json.loads(cell.string_value, object_pairs_hook=lambda pairs: tuple(value for _, value in pairs))
