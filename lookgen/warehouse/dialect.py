"""What a warehouse has to state about itself."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from lookgen.catalog import Table, Type
from lookgen.sql import SqlSyntax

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


@dataclass(frozen=True)
class Scope:
    """The part of one catalog to read."""

    catalog: str
    schemas: str  # a list of SQL literals, for IN (...)
    with_tags: bool


@dataclass(frozen=True)
class Dialect:
    name: str  # also the name of its extra
    title: str
    schemes: tuple[str, ...]
    driver: str  # SQLAlchemy's name for the driver that the extra installs
    adapters: tuple[str, ...]  # dbt's names for it
    sql: SqlSyntax
    parse_type: Callable[[str], Type]
    # Gives the driver's arguments, from the URL and the user's own.
    connect_args: Callable[[Address, dict[str, Any]], dict[str, Any]]
    catalogs_query: str
    schemas_query: Callable[[str], str]
    read_tables: Callable[[Query, Scope], list[Table]]
    has_tags: bool = False
    system_catalogs: frozenset[str] = frozenset()  # read only when named
    unreadable_catalogs: Mapping[str, str] = field(default_factory=dict)  # each with the reason
