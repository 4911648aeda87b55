"""Loads one warehouse's driver as lookgen does, and perhaps dbt's adapter too, with the network switched off."""

import os
import sys
from importlib import import_module
from importlib.metadata import version

import sqlalchemy

from lookgen.warehouse.dialects import dialect_named
from lookgen.warehouse.engine import create_engine


def refuse_network(event: str, _: object) -> None:
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"):
        raise SystemExit(f"loading a driver led to {event}")


def load(extra: str, *, beside_dbt: bool) -> str:
    dialect = dialect_named(extra)
    address = {"bigquery": "project", "duckdb": "/:memory:"}.get(extra, "me:secret@127.0.0.1/db")
    options = "?http_path=p&catalog=c&schema=s" if extra == "databricks" else ""
    # Given no client, BigQuery's dialect would look for default credentials.
    arguments = {"client": object()} if extra == "bigquery" else {}
    create_engine(sqlalchemy.make_url(f"{dialect.schemes[0]}://{address}{options}"), dialect, arguments)
    if extra == "databricks":
        import_module("databricks.sql.client")  # which the driver puts off until it connects
    said = f"{extra} loads with SQLAlchemy {sqlalchemy.__version__}"
    if beside_dbt:
        import_module(f"dbt.adapters.{extra}")
        said += f", beside dbt-{extra} {version(f'dbt-{extra}')}"
    return said


if __name__ == "__main__":
    os.environ |= {"DO_NOT_TRACK": "1", "SNOWFLAKE_DISABLE_PLATFORM_DETECTION": "true"}
    sys.addaudithook(refuse_network)
    print(load(sys.argv[1], beside_dbt="--beside-dbt" in sys.argv))
