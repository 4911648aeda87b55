"""Asks the warehouse whether fields compile, in queries that read no rows, and narrows a failure down to its field."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from lookgen.analysis.verify.field_sql import FieldSql, NeedsLookerError
from lookgen.errors import QueryError
from lookgen.lookml.blocks import Block
from lookgen.warehouse.tokens import Sort, tokens_of

Query = Callable[[str], Sequence[Sequence[Any]]]

_MOST_PER_QUERY = 1000  # PostgreSQL selects 1,664 at most
# Warehouses, and Looker, read these in different ways, so a ; near one may not be where it seems.
_READ_DIFFERENTLY = re.compile(r"""[\\$#]|/\*|//|'''|\"\"\"|--\S|\{[{%]""")


class Selected(NamedTuple):
    field: Block
    sql: str
    # For a measure that may aggregate nothing: the only dimensions that it may count on being selected too.
    grouped_by: tuple[str, ...] | None


def selections(fields: Iterable[Block], sql: FieldSql, skipped: Counter[str]) -> Iterator[Selected]:
    """Yields what to select for each field. One that only Looker can render is counted in `skipped`, by reason."""
    for field in fields:
        try:
            text = sql.selected(field)
            if ";" in text and _READ_DIFFERENTLY.search(text):
                raise NeedsLookerError("a ; that lookgen cannot be sure is inside a string")
            yield Selected(field, text, sql.required_grouping(field))
        except NeedsLookerError as reason:
            skipped[str(reason)] += 1


class Compiler:
    """Asks the warehouse whether fields compile over one FROM clause, `source`."""

    def __init__(self, query: Query, source: str) -> None:
        self._query, self._source = query, source

    def failing(self, selected: Iterable[Selected]) -> list[list[Selected]]:
        """Lists the batches of fields that the warehouse refuses.

        Measures that need other groupings cannot share one.
        """
        alike: dict[tuple[str, ...] | None, list[Selected]] = {}
        for each in selected:
            alike.setdefault(each.grouped_by, []).append(each)
        batches = (
            own[at : at + _MOST_PER_QUERY] for own in alike.values() for at in range(0, len(own), _MOST_PER_QUERY)
        )
        return [batch for batch in batches if self.complaint(batch)]

    def narrowed(self, failing: list[Selected]) -> Iterator[tuple[Block, str]]:
        if len(failing) == 1:
            if complaint := self.complaint(failing):
                yield failing[0].field, complaint
            return
        for half in (failing[: len(failing) // 2], failing[len(failing) // 2 :]):
            if len(half) == 1 or self.complaint(half):
                yield from self.narrowed(half)

    def complaint(self, batch: Sequence[Selected] = ()) -> str | None:
        grouped = [each.sql for each in batch if each.field.key != "measure"]
        others = [each.sql for each in batch if each.field.key == "measure"]
        if batch and batch[0].grouped_by is not None:  # beside an aggregate, a bare column fails
            grouped, others = list(batch[0].grouped_by), [*others, "COUNT(*)"]
        columns = ",\n".join(f"{sql} AS c{place}" for place, sql in enumerate([*grouped, *others])) or "1"
        grouping = f" GROUP BY {', '.join(map(str, range(1, len(grouped) + 1)))}" if grouped else ""
        try:
            select(self._query, f"{columns} {self._source}\nWHERE 1 = 0{grouping} LIMIT 0")
        except QueryError as error:
            return str(error)
        return None


def select(query: Query, rest: str) -> Sequence[Sequence[Any]]:
    """Runs `SELECT` followed by `rest`, and refuses SQL in which a second statement could start."""
    if may_start_a_statement(rest):
        raise QueryError("its SQL has a ; that could start another statement, so it is not sent")
    return query(f"SELECT {rest}")


def may_start_a_statement(sql: str) -> bool:
    if ";" not in sql:
        return False
    code = (each for each in tokens_of(sql) if each.sort not in (Sort.STRING, Sort.QUOTED, Sort.COMMENT))
    # Some warehouses end a comment at a lone carriage return, and some do not.
    is_in_doubt = _READ_DIFFERENTLY.search(sql) or ("--" in sql and "\r" in sql.replace("\r\n", ""))
    return bool(is_in_doubt) or any(";" in each.text for each in code)
