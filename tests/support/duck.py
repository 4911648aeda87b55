from functools import cache

import duckdb
import sqlalchemy

from tests.support.engines import Engine


@cache
def _instance():
    """Starting one takes ten times as long as most statements."""
    return duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1})


class Duck(Engine):
    """A file, which is closed between statements so that any process may open it."""

    text = "VARCHAR"

    def __init__(self, path):
        self.path = path
        self.warehouse = f"duckdb:///{path}"

    def run(self, sql):
        with _instance().cursor() as cursor:
            cursor.execute(f"ATTACH '{self.path}' AS {self.quoted(self.path.stem)}")
            try:
                return cursor.execute(f"USE {self.quoted(self.path.stem)}").execute(sql).fetchall()
            finally:
                cursor.execute(f"USE memory; DETACH {self.quoted(self.path.stem)}")

    def struct_type(self, members):
        return f"STRUCT({self.members(members)})"


class DuckInMemory(Engine):
    """For tests that connect many times, all in this process. It stays open, so connecting starts nothing."""

    warehouse = "duckdb:///:memory:shared?threads=1"

    def __init__(self):
        self._connection = sqlalchemy.create_engine(self.warehouse).connect()

    def run(self, sql):
        return self._connection.connection.execute(sql).fetchall()

    def reset(self):
        for (schema,) in self.run("SELECT schema_name FROM duckdb_schemas() WHERE NOT internal"):
            self.run(f'DROP SCHEMA "{schema}" CASCADE')
        for (view,) in self.run("SELECT view_name FROM duckdb_views() WHERE NOT internal"):
            self.run(f'DROP VIEW "{view}"')
        # Newest first, since a foreign key keeps an older table from being dropped.
        for (table,) in self.run("SELECT table_name FROM duckdb_tables() ORDER BY table_oid DESC"):
            self.run(f'DROP TABLE "{table}"')
