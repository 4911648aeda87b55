"""What a warehouse has to state about itself."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from msgspec import Struct

from lookgen.catalog import Table, TableName
from lookgen.findings import Finding
from lookgen.warehouse.syntax import SqlSyntax

Row = Sequence[Any]
Query = Callable[[str], Sequence[Row]]


@dataclass(frozen=True, repr=False)
class Address:
    """The parts of a warehouse URL."""

    username: str | None
    password: str | None
    host: str | None
    database: str | None
    options: Mapping[str, str]

    def among_options(self, names: Sequence[str]) -> dict[str, str]:
        return {name: self.options[name] for name in names if name in self.options}


class Scope(Struct, frozen=True):
    """The part of one catalog to read."""

    catalog: str
    schema_names: Sequence[str]
    schemas: str  # the same as SQL literals, for IN (...)
    query_tags: Query  # a refusal gives no rows, unless a rule needs the tags
    needs_columns: Callable[[TableName], bool]  # whether a table is worth a query of its own
    report: Callable[[Finding], None]


class Federation(Struct, frozen=True):
    """How to tell and read a catalog that mirrors another system. Such a catalog is read only when named."""

    is_foreign: Callable[[Query, str], bool]
    list_schemas: Callable[[Query, str], list[str]]
    read_tables: Callable[[Query, Scope], list[Table]]


class ApiListing(Struct, frozen=True):
    """Lists schemas where SQL cannot. `ask` takes the driver's own connection in place of a query."""

    ask: Callable[[Any, str, Sequence[str]], list[str]]


def first_column(rows: Sequence[Row]) -> list[str]:
    return [row[0] for row in rows]


def standard_schemas(query: Query, quoted_catalog: str) -> list[str]:
    return first_column(
        query(f"""
            SELECT schema_name FROM {quoted_catalog}.information_schema.schemata
            WHERE schema_name <> 'information_schema'
        """)
    )


def catalog_and_schema(address: Address) -> tuple[str, str]:
    """Reads the catalog and the schema from a URL that ends in /catalog/schema."""
    catalog, _, schema = (address.database or "").partition("/")
    return catalog, schema


class Dialect(Struct, frozen=True):
    name: str  # also the name of its extra
    title: str
    schemes: tuple[str, ...]
    driver: str  # SQLAlchemy's name for the driver that the extra installs
    adapters: tuple[str, ...]  # dbt's names for it
    sql: SqlSyntax
    list_catalogs: Callable[[Query], list[str]] | None  # None if they cannot be listed
    # Of a catalog, given the `schemas` setting.
    list_schemas: Callable[[Query, str, Sequence[str]], list[str]] | ApiListing
    read_tables: Callable[[Query, Scope], list[Table]]
    # Gives the driver's arguments, from the URL and the user's own.
    connect_args: Callable[[Address, dict[str, Any]], dict[str, Any]] = lambda address, given: given
    own_options: tuple[str, ...] = ()  # of the URL, which `connect_args` reads and the driver would ignore or refuse
    engine_args: tuple[str, ...] = ()  # the arguments that the driver takes for its engine, not for a connection
    implied_options: Mapping[str, Mapping[str, str]] = {}  # what an argument needs in the URL
    halves_percent: bool = False  # the driver turns %% into %, even in a statement with no parameters
    default_scope: Callable[[Address], tuple[str, str]] = lambda address: ("", "")  # a catalog and a schema
    has_tags: bool = False
    system_catalogs: frozenset[str] = frozenset()  # read only when named
    unreadable_catalogs: Mapping[str, str] = {}  # each with the reason
    federation: Federation | None = None
