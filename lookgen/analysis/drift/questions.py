"""What some SQL needs to know of each table. While the answers stay the same, the ledger need not change."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from lookgen.analysis.drift.keys import is_unique, relied_keys
from lookgen.analysis.lineage.binding import Certainty
from lookgen.analysis.lineage.known import has_column
from lookgen.analysis.lineage.sites import Site
from lookgen.analysis.lineage.state import State
from lookgen.analysis.lineage.tables import is_pattern
from lookgen.stored.ledger import TableShape, digest
from lookgen.warehouse.trace import EVERY_COLUMN, ColumnRead, Parts


class Question(NamedTuple):
    put: Callable[..., object]
    about: tuple[str, ...] = ()

    def answer(self, shape: TableShape) -> object:
        return self.put(shape, *self.about)


def questions_of(site: Site, state: State) -> Iterator[tuple[Parts, Question]]:
    for trace in site.snippet.traces:
        named = (rows for rows, _ in state.binder.tables_of(site, trace) if isinstance(rows, tuple))
        yield from ((table, Question(_name)) for table in named)
        for read in (*trace.reads, *trace.contested):
            yield from _of_read(read, site, state)
        yield from ((star.table, Question(_all_columns)) for stars, _ in trace.starred for star in stars)
        if trace.unparsed:
            tables = filter(state.known.find, {each.table for each in state.lineage.of_site(site)})
            yield from ((table, Question(_column, (word,))) for table in tables for word in site.snippet.words)
    yield from ((table, Question(_is_key, columns)) for table, columns in relied_keys(site, state))


def _of_read(read: ColumnRead, site: Site, state: State) -> Iterator[tuple[Parts, Question]]:
    """Yields what one name in SQL asks of each table in sight, since one that lacks the name today may gain it."""
    binder = state.binder
    for holder in (holder for tier in binder.holders(read, site, site.beside(read)) for holder in tier):
        for source in binder.sources_in(holder, site.model):
            if source.path == EVERY_COLUMN and source.certainty is Certainty.SURE:
                yield source.table, Question(_all_columns)
            elif not is_pattern(source.path):
                yield source.table, Question(_column, (source.path,))


def _name(shape: TableShape) -> object:
    return shape.table


def _all_columns(shape: TableShape) -> object:
    return [(column, shape.columns[column]) for column in shape.order]


def _column(shape: TableShape, path: str) -> object:
    found = shape.columns.get(digest(path))
    return has_column(shape, path), found.text if found else "", shape.spellings.get(digest(path))


def _is_key(shape: TableShape, *columns: str) -> object:
    return is_unique(shape, columns)
