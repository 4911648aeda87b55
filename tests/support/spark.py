"""Local Spark, with an information_schema filled in the shape that Databricks documents."""

import os
import shutil
from contextlib import contextmanager

from tests.support.engines import Engine, free_port, missing

CATALOG = "spark_catalog"
_CONSTRAINT = "constraint_catalog constraint_schema constraint_name"
_TABLE = "table_catalog table_schema table_name"
VIEWS = {
    "schemata": "catalog_name schema_name",
    "tables": f"{_TABLE} table_type comment last_altered",
    "columns": f"{_TABLE} column_name ordinal_position:int data_type full_data_type comment partition_index:int",
    "table_constraints": f"{_CONSTRAINT} {_TABLE} constraint_type",
    "key_column_usage": f"{_CONSTRAINT} {_TABLE} column_name ordinal_position:int position_in_unique_constraint:int",
    "referential_constraints": f"{_CONSTRAINT} unique_constraint_catalog unique_constraint_schema "
    "unique_constraint_name",
    "table_tags": "catalog_name schema_name table_name tag_name tag_value",
    "column_tags": "catalog_name schema_name table_name column_name tag_name tag_value",
}


class Spark(Engine):
    quote, text, json_type, array_type, array_value, struct_value = (
        "`",
        "STRING",
        "STRING",
        "ARRAY<{}>",
        "ARRAY({})",
        "STRUCT({})",
    )

    def __init__(self, session, connect_port):
        self.session, self._connect_port = session, connect_port
        self.rows, self.table_types = {}, {}
        session.sql("CREATE DATABASE information_schema")

    def reset(self):
        self.session.sql("DROP DATABASE IF EXISTS main CASCADE")
        self.session.sql("CREATE DATABASE main")
        self.session.sql("USE main")
        self.rows, self.table_types = {view: [] for view in VIEWS}, {}

    def run(self, sql):
        return [tuple(row) for row in self.session.sql(sql).collect()]

    def struct_type(self, members):
        return f"STRUCT<{self.members(members)}>"

    def connect_session(self):
        from pyspark.sql.connect.session import SparkSession

        return SparkSession(f"sc://127.0.0.1:{self._connect_port}")

    def primary_key(self, table, *columns):
        self._key(f"{table}_pk", table, "PRIMARY KEY", dict.fromkeys(columns))

    def foreign_key(self, name, table, target, places):
        """`places` maps each column to its position in the target's key."""
        self._key(name, table, "FOREIGN KEY", places)
        self.rows["referential_constraints"].append((CATALOG, "main", name, CATALOG, "main", f"{target}_pk"))

    def _key(self, name, table, kind, places):
        prefix = (CATALOG, "main", name, CATALOG, "main", table)
        self.rows["table_constraints"].append((*prefix, kind))
        for position, (column, place) in enumerate(places.items(), 1):
            self.rows["key_column_usage"].append((*prefix, column, position, place))

    @property
    def warehouse(self):
        """The session, once information_schema describes what `main` holds now."""
        rows = {view: list(given) for view, given in self.rows.items()}
        rows["schemata"] += [(CATALOG, "main"), (CATALOG, "information_schema")]
        for _, table, _ in self.run("SHOW TABLES IN main"):
            rows["tables"].append((CATALOG, "main", table, self.table_types.get(table, "MANAGED"), None, None))
            for position, field in enumerate(self.session.table(f"main.`{table}`").schema):
                types = field.dataType.typeName().upper(), field.dataType.simpleString()
                comment = field.metadata.get("comment")
                rows["columns"].append((CATALOG, "main", table, field.name, position, *types, comment, None))
        for view, columns in VIEWS.items():
            self._define(view, [(*column.split(":"), "string")[:2] for column in columns.split()], rows[view])
        return self.session

    def _define(self, view, columns, rows):
        def literal(value):
            return "NULL" if value is None else f"decode(X'{str(value).encode().hex()}', 'UTF-8')"

        selects = [
            "SELECT "
            + ", ".join(
                f"CAST({literal(value)} AS {kind}) AS {name}" for (name, kind), value in zip(columns, row, strict=True)
            )
            for row in rows or [[None] * len(columns)]
        ]
        body = " UNION ALL ".join(selects) + ("" if rows else " WHERE FALSE")
        self.session.sql(f"CREATE OR REPLACE VIEW information_schema.{view} AS {body}")


@contextmanager
def spark_session(folder):
    try:
        from pyspark.sql import SparkSession
    except ImportError:
        missing("pyspark")
    if not shutil.which("java"):
        missing("Java")
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    port = free_port()
    options = {
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",  # it is too short-lived for more
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.sql.shuffle.partitions": "1",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.warehouse.dir": str(folder),
        "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin",
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.connect.grpc.binding.port": str(port),
    }
    session = SparkSession.builder.master("local[1]").config(map=options).getOrCreate()
    try:
        yield Spark(session, port)
    finally:
        session.stop()
