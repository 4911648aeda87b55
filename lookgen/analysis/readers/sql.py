"""Finds the SQL that reads a table or a column. Only SQL that mentions it, or may pass it on, is parsed."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

from lookgen.analysis.lineage.binding import Certainty, SourceColumn, result_of
from lookgen.analysis.lineage.sites import Site
from lookgen.analysis.lineage.snippets import words_in
from lookgen.analysis.lineage.state import State
from lookgen.analysis.lineage.tables import is_same_table, own_record, word_of
from lookgen.analysis.lineage.tracing import FILLER, OF_VIEW
from lookgen.analysis.lint.faults import ReferencePlace
from lookgen.warehouse.trace import ANY_TABLE, EVERY_COLUMN, ColumnRead, Parts, Trace


@dataclass(frozen=True)
class Target:
    """What is sought: a table, by each name that it goes by, or else the rows of a view."""

    names: tuple[Parts, ...] = ()
    view: str = ""

    @property
    def words(self) -> set[str]:
        """The words of which any SQL that names this target has one. An empty word rules out no SQL."""
        return {word_of(name[-1]) for name in self.names or [(self.view,)]}

    def is_meant_by(self, table: Parts, site: Site) -> bool:
        if table[0] == OF_VIEW:
            return table[-1] == self.view
        if table[-1] == FILLER and self.words.isdisjoint(words_in(site.snippet.node.source.text)):
            return False  # a parameter or Liquid chooses the table, and this is not among the choices
        return any(is_same_table(table, name) for name in self.names)


class Reader(NamedTuple):
    site: Site
    place: ReferencePlace
    is_sure: bool = True  # else SQL that cannot be parsed is in the way, or Liquid picks the column
    feeds: tuple[str, ...] = ()  # the columns of its derived table that are made from what it reads


class _BoundRead(NamedTuple):
    place: int  # among the reads of its SQL
    read: ColumnRead
    sources: tuple[SourceColumn, ...]
    feeds: tuple[str, ...]


class SqlReaders:
    """Finds, among the given sites, the SQL that reads a table or a column."""

    def __init__(self, state: State, sites: Iterable[Site]) -> None:
        self.state, self._sites = state, list(sites)
        self._by_view = cache(self._index_by_view)
        self._bound = cache(lambda site: [self._bind(site, trace) for trace in site.snippet.traces])
        self._reading_all = [site for site in self._sites if site.snippet.may_read_every_column]
        self._by_word: defaultdict[str, list[Site]] = defaultdict(list, {"": self._sites})
        for site in self._sites:
            for word in site.snippet.words:
                self._by_word[word].append(site)

    def of_table(self, target: Target) -> Iterator[Reader]:
        """Yields the SQL that names a table."""
        for site in _in_each_model(self._mentioning(self._words_of(target))):
            if site.gives_rows and site.view and (record := own_record(site.view)):
                if not record.array and any(is_same_table(name, record.table) for name in target.names[:1]):
                    yield Reader(site, site.place(1))
            elif site.gives_rows or site.snippet.may_name_tables:
                for trace in site.snippet.traces:
                    yield from (
                        Reader(site, site.place(line)) for name, line in trace.tables if target.is_meant_by(name, site)
                    )
                    yield from _unparsed(site, trace, self._words_of(target))

    def of_column(self, target: Target, column: str) -> Iterator[Reader]:
        column, word = column.lower(), word_of(column.rpartition(".")[2])
        words = self._words_of(target)
        for site in self._near_view(target.view, word) if target.view else self._naming(word):
            if not (self.state.near.may_reach(site, words) or _is_unparsed_query(site, word)):
                continue
            for trace, bound in zip(site.snippet.traces, self._bound(site), strict=True):
                likely = {*bound.get(column.partition(".")[0], ()), *bound.get(EVERY_COLUMN, ())}
                for _, read, sources, feeds in sorted(likely):
                    if own := [each for each in sources if _is_of(each, target, column, site)]:
                        is_sure = FILLER not in read.path and any(each.certainty is Certainty.SURE for each in own)
                        yield Reader(site, site.place(read.line), is_sure, feeds)
                yield from _unparsed(site, trace, {word})

    def _naming(self, word: str) -> Iterator[Site]:
        """Yields the SQL that may read a column which has that word in its name."""
        return _in_each_model(dict.fromkeys([*self._mentioning({word}), *self._reading_all]))

    def _near_view(self, view: str, word: str) -> list[Site]:
        """Lists the SQL that may read a column with that word, and may lead to the view.

        Without this, each derived table would cost a look at all the others.
        """
        by_view = self._by_view(word)
        near = by_view.get(word_of(view), {}) | by_view.get(ANY_TABLE, {})
        return [near[place] for place in sorted(near)] if word_of(view) in self._view_words else [*self._naming(word)]

    def _index_by_view(self, word: str) -> dict[str, dict[int, Site]]:
        found: defaultdict[str, dict[int, Site]] = defaultdict(dict)
        for place, site in enumerate(self._naming(word)):
            reach = [{ANY_TABLE}] if site.explore or _is_unparsed_query(site, word) else self.state.near.of_site(site)
            for view in (view for words in reach for view in words & self._view_words):
                found[view][place] = site
        return found

    @cached_property
    def _view_words(self) -> set[str]:
        return {ANY_TABLE, *map(word_of, self.state.project.whole.names("view"))} - {""}

    def _bind(self, site: Site, trace: Trace) -> dict[str, list[_BoundRead]]:
        """Binds each name in some SQL, and files it under the columns that it may read, without their members."""
        found, fed = defaultdict(list), _columns_fed(trace) if site.gives_rows else {}
        for place, read in enumerate(trace.reads):
            bound = _BoundRead(place, read, tuple(self.state.binder.sources(read, site)), tuple(fed.get(read, ())))
            for column in {each.path.partition(".")[0] for each in bound.sources}:
                found[column].append(bound)
        return found

    def _words_of(self, target: Target) -> set[str]:
        """Gives a target's words and, for a table such as `events_*`, each shard that SQL names."""
        stems = tuple(word_of(name[-1]) for name in target.names if name[-1].endswith("*"))
        return target.words | {word for word in (self._by_word if stems else ()) if word.startswith(stems)}

    def _mentioning(self, words: Iterable[str]) -> Iterable[Site]:
        return dict.fromkeys(site for word in sorted(words) for site in self._by_word.get(word, ()))


def _in_each_model(sites: Iterable[Site]) -> Iterator[Site]:
    return (each for site in sites for each in site.in_each_model)


def _is_unparsed_query(site: Site, word: str) -> bool:
    """Whether a site is a query that has the word and cannot be parsed, so that its tables are not known."""
    return {word, "select"} <= site.snippet.words and any(trace.unparsed for trace in site.snippet.traces)


def _columns_fed(trace: Trace) -> dict[ColumnRead, list[str]]:
    """Maps each name that a query reads to the columns of its result that are made from it."""
    found = defaultdict(list)
    for name, reads in result_of(trace).named.items():
        for read in {each.untreated for each in reads}:
            found[read].append(name)
    return found


def _is_of(source: SourceColumn, target: Target, column: str, site: Site) -> bool:
    if source.certainty is Certainty.POSSIBLE:
        return False
    is_every = source.path == EVERY_COLUMN and column.partition(".")[0] not in source.without
    if not (is_every or source.path == column or source.path.startswith(f"{column}.")):
        return False
    generated = source.view.record.view if source.view and source.view.record else None
    return generated == target.view or target.is_meant_by(source.table, site)


def _unparsed(site: Site, trace: Trace, words: set[str]) -> Iterator[Reader]:
    for sql, first in trace.unparsed:
        lines = (at for at, text in enumerate(sql.split("\n"), first) if words & {"", *words_in(text)})
        if line := next(lines, None):
            yield Reader(site, site.place(line), is_sure=False)
