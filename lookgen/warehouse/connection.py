"""An open connection to a warehouse, whose errors keep no secret. connecting.py opens one."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from lookgen.errors import QueryError
from lookgen.plumbing.redaction import redact
from lookgen.plumbing.text import one_line
from lookgen.warehouse.dialect import ApiListing, Dialect, Query, Row

_ECHO_OR_STACK = re.compile(r"\n\s*(?:LINE \d+:|== SQL|\[SQL: |JVM stacktrace|at [\w.$]+\(|'?(?:Project|Aggregate) \[)")
_LONGEST_MESSAGE = 2000


@dataclass(frozen=True, repr=False)
class Connection:
    dialect: Dialect
    execute: Query
    default_scope: tuple[str, str] = ("", "")  # the URL's catalog and schema
    secrets: Sequence[str | None] = ()
    driver: Any = None  # its DB-API connection

    def list_schemas(self, catalog: str, wanted: Sequence[str]) -> list[str]:
        listing = self.dialect.list_schemas
        if not isinstance(listing, ApiListing):
            return listing(self.query, catalog, wanted)
        try:
            return listing.ask(self.driver, catalog, wanted)
        except Exception as error:  # each driver has classes of its own
            raise QueryError(driver_message(error, self.secrets)) from None

    def query(self, sql: str) -> Sequence[Row]:
        try:
            return self.execute(sql)
        except Exception as error:  # each driver has classes of its own
            raise QueryError(driver_message(error, self.secrets)) from None


def driver_message(error: Exception, secrets: Sequence[str | None]) -> str:
    """Gives a driver's message without secrets, up to where it only repeats the query or goes on with a Java stack."""
    cause = getattr(error, "orig", None) or error
    said = _ECHO_OR_STACK.split(redact(str(cause), secrets).strip(), maxsplit=1)[0]
    return one_line(said)[:_LONGEST_MESSAGE].rstrip(".; ") or type(cause).__name__
