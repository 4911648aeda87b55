"""The warehouses that lookgen knows."""

from lookgen.errors import SettingsError
from lookgen.warehouse.bigquery import BIGQUERY
from lookgen.warehouse.databricks import DATABRICKS
from lookgen.warehouse.dialect import Dialect
from lookgen.warehouse.duckdb import DUCKDB
from lookgen.warehouse.mysql import MYSQL
from lookgen.warehouse.postgres import POSTGRES
from lookgen.warehouse.redshift import REDSHIFT
from lookgen.warehouse.snowflake import SNOWFLAKE
from lookgen.warehouse.syntax import SqlSyntax
from lookgen.warehouse.trino import TRINO

DIALECTS = (DATABRICKS, SNOWFLAKE, BIGQUERY, REDSHIFT, POSTGRES, MYSQL, TRINO, DUCKDB)
SPARK_SESSION = DATABRICKS


def dialect_for(scheme: str) -> Dialect:
    for dialect in DIALECTS:
        if scheme.lower() in dialect.schemes:
            return dialect
    known = ", ".join(f"{dialect.title} ({dialect.schemes[0]}://)" for dialect in DIALECTS)
    raise SettingsError(f'lookgen cannot read a "{scheme}" warehouse. It reads {known}.')


def dialect_named(name: str) -> Dialect:
    """Finds a dialect by its own name, a URL's scheme or a dbt adapter's name."""
    for dialect in DIALECTS:
        if name.lower() in (dialect.name, *dialect.schemes, *dialect.adapters):
            return dialect
    raise SettingsError(f'dialect cannot be "{name}". The choices are {", ".join(each.name for each in DIALECTS)}.')


def dialect_writing(syntax: SqlSyntax) -> Dialect:
    return next(dialect for dialect in DIALECTS if dialect.sql is syntax)


def dialect_for_adapter(adapter: str) -> Dialect:
    for dialect in DIALECTS:
        if adapter in dialect.adapters:
            return dialect
    known = ", ".join(name for dialect in DIALECTS for name in dialect.adapters)
    raise SettingsError(
        f'the manifest was made with the dbt adapter "{adapter}", and lookgen writes SQL only for: {known}.',
        advice="Run `dbt docs generate --target NAME` with a target that uses one of those.",
    )
