"""A stand-in for Unity Catalog with two catalogs, on DuckDB, since local Spark has only one."""

import json
import re

import duckdb

from tests.support.spark import VIEWS

_TABLE = r"`(\w+)`\.`s`\.`(\w+)`"


class Metastore:
    """Each catalog has one schema, `s`, and every column is an integer."""

    warehouse = "databricks://stand-in"

    def __init__(self):
        self.link, self.faults, self.described = duckdb.connect(), {}, {"columns": []}
        self.types = {"near": "Regular", "far": "Regular"}
        self.live = {}  # the columns of each table itself
        self._queries = []
        for catalog in self.types:
            self.link.execute(f"CREATE SCHEMA {catalog}")
            for view, columns in VIEWS.items():
                typed = (each.replace(":", " ") if ":" in each else f"{each} TEXT" for each in columns.split())
                self.link.execute(f"CREATE TABLE {catalog}.{view} ({', '.join(typed)})")
            self.add("schemata", catalog)
        for view in ("table_tags", "column_tags"):
            self.link.execute(f"CREATE VIEW system_{view} AS FROM near.{view} UNION ALL FROM far.{view}")

    def add(self, view, catalog, *rest):
        self.link.execute(f"INSERT INTO {catalog}.{view} VALUES (?, 's'{', ?' * len(rest)})", [catalog, *rest])

    def table(self, catalog, name, *columns, table_type="MANAGED", altered="2020-01-01"):
        self.add("tables", catalog, name, table_type, None, altered)
        self.live[catalog, name] = columns
        for place, column in enumerate(columns):
            self.add("columns", catalog, name, column, place, "INT", "int", None, None)

    def key(self, catalog, table, name, kind, column, place=None):
        self.add("table_constraints", catalog, name, catalog, "s", table, kind)
        self.add("key_column_usage", catalog, name, catalog, "s", table, column, 1, place)

    def federate(self, catalog, kind="Foreign"):
        """Gives the catalog another system's information_schema. With no `kind`, its description has no type."""
        self.types[catalog] = kind
        self.link.execute(f"ALTER TABLE {catalog}.columns DROP full_data_type")

    def asked(self, part):
        return [sql for sql in self._queries if part in sql]

    def execute(self, sql):
        self._queries.append(sql)
        for part, faults in self.faults.items():
            if part in sql and faults:
                raise RuntimeError(faults.pop())
        if sql.startswith(("SHOW", "DESCRIBE")):
            return self._command(sql)
        if sql.startswith("SELECT TYPEOF"):
            members = (",".join(f"{name}:int" for name in self.live[table]) for table in re.findall(_TABLE, sql))
            return [[f"struct<{each}>" for each in members]]
        plain = sql.replace("system.information_schema.", "system_").replace("`.information_schema", "")
        try:
            return self.link.sql(plain.replace("`", "")).fetchall()
        except duckdb.BinderException as error:
            raise RuntimeError(f"[UNRESOLVED_COLUMN.WITH_SUGGESTION] {error}") from None

    def _command(self, sql):
        if sql == "SHOW CATALOGS":
            return [(name,) for name in self.types]
        if sql.endswith("AS JSON"):
            return [(json.dumps(self.described),)]
        catalog = sql.split("`")[1]
        if sql.startswith("DESCRIBE CATALOG"):
            return [("Catalog Name", catalog), *[("Catalog Type", self.types[catalog])] * bool(self.types[catalog])]
        if sql.startswith("SHOW SCHEMAS"):
            return [("information_schema",), ("pg_catalog",), ("s",)]
        if sql.startswith("SHOW TABLES"):
            return [("s", name, False) for home, name in self.live if home == catalog]
        return [(name, "int", None) for name in self.live[re.search(_TABLE, sql).groups()]]
