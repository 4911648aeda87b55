"""Tells a fault that may pass from one that will not."""

import re
from collections.abc import Sequence

from lookgen.errors import LookgenError, QueryError, TransientError
from lookgen.warehouse.dialect import Query, Row

# Drivers share no classes for these. A wrong password is not among them: trying it again may lock the account.
_PASSING = re.compile(
    r"closed the connection|connection (?:refused|reset|aborted|timeout)|lost connection|gone away|timed out"
    r"|starting up|shutting down|terminating connection|too many (?:requests|connections|clients)"
    r"|(?:error|status|http)\D{0,12}(?:429|50[0234])\b|service unavailable|max retries"
    r"|(?:rate|request).?limit.?exceeded|exceeded rate limit|temporarily.unavailable",
    re.IGNORECASE,
)


def error_class(said: str) -> type[LookgenError]:
    return TransientError if _PASSING.search(said) else LookgenError


def is_refusal(error: QueryError) -> bool:
    return error_class(str(error)) is LookgenError


def unless_refused(query: Query, sql: str) -> Sequence[Row]:
    """Gives no rows for a query that is refused. A fault that may pass is raised."""
    try:
        return query(sql)
    except QueryError as error:
        if not is_refusal(error):
            raise
        return []
