"""The warehouses that lookgen knows."""

from lookgen.errors import SettingsError
from lookgen.warehouse.databricks import DATABRICKS
from lookgen.warehouse.dialect import Dialect
from lookgen.warehouse.duckdb import DUCKDB
from lookgen.warehouse.postgres import POSTGRES

DIALECTS = (DATABRICKS, POSTGRES, DUCKDB)
SPARK_SESSION = DATABRICKS


def dialect_for(scheme: str) -> Dialect:
    for dialect in DIALECTS:
        if scheme.lower() in dialect.schemes:
            return dialect
    known = ", ".join(f"{dialect.title} ({dialect.schemes[0]}://)" for dialect in DIALECTS)
    raise SettingsError(f'lookgen cannot read a "{scheme}" warehouse. It reads {known}.')
