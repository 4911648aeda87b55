"""Finds the SQL that reads a table or a column. Only SQL that mentions it, or may pass it on, is parsed."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from lookgen.analysis.lint.faults import Place
from lookgen.analysis.readers.reach import ANY_TABLE, Reach, own_record
from lookgen.analysis.readers.sites import Site
from lookgen.analysis.readers.targets import Target, is_same_table, word_of
from lookgen.analysis.resolve.model import Model
from lookgen.analysis.resolve.objects import View
from lookgen.analysis.resolve.project import ResolvedProject
from lookgen.analysis.resolve.snippets import FILLER, OF_VIEW, OWN_TABLE, Snippet, Snippets, words_in
from lookgen.analysis.resolve.sources import MOST_SEARCHES
from lookgen.record import ViewRecord
from lookgen.warehouse.trace import EVERY_COLUMN, ColumnRead, Parts, Relation, Trace

# With one of these, a `*` may depend on every column.
_BY_POSITION = frozenset({"union", "intersect", "except", "minus", "insert", "distinct"})
_NAMELESS = frozenset({"natural", "columns", "pivot", "unpivot"})  # and these may with no `*`
_NAMES_COLUMNS = re.compile(r"\w\s*\([\w\s,]+\)\s*as\s*\(|\)\s*as\s+\w+\s*\(", re.IGNORECASE)


class Reader(NamedTuple):
    site: Site
    place: Place
    is_sure: bool = True  # else SQL that cannot be parsed is in the way
    feeds: tuple[str, ...] = ()  # the columns of its derived table that are made from what it reads
    picks_rows: bool = False


class SqlReaders:
    """Among those `sites`."""

    def __init__(self, project: ResolvedProject, sites: Iterable[Site], snippets: Snippets) -> None:
        self._project, self._reach = project, Reach(project, snippets)
        self._sites = list(sites)
        self._indexes: dict[tuple[str, bool], dict[str, list[Site]]] = {}
        self._by_word: defaultdict[str, list[Site]] = defaultdict(list, {"": self._sites})
        for site in self._sites:
            for word in site.snippet.words:
                self._by_word[word].append(site)

    def of_table(self, target: Target, *, peoples_only: bool = False) -> Iterator[Reader]:
        """The SQL that names it. `peoples_only` passes over generated files."""
        words = self._words_of(target)
        for site in self.mentioning(words or {""}, peoples_only):
            if site.gives_rows and (record := own_record(site.view)):
                yield from [Reader(site, site.place(1))] if _is_of(record, target) else ()
            elif site.gives_rows or site.snippet.may_name_tables:
                for trace in site.snippet.traces:
                    for name, line in trace.tables:
                        if name == (OF_VIEW, target.view) or target.is_named(name, site.snippet):
                            yield Reader(site, site.place(line))
                    yield from _unparsed(site, trace, words)

    def of_column(self, target: Target, column: str, *, peoples_only: bool = False) -> Iterator[Reader]:
        column, word = column.lower(), word_of(column.rpartition(".")[2])
        index = self._index(word, peoples_only)
        search = self.search(target, column)
        for site in dict.fromkeys(site for each in sorted(search.words) for site in index.get(each, ())):
            for trace in site.snippet.traces:
                made = _result(trace).named if site.gives_rows else {}
                for read in trace.reads:
                    if (is_sure := search.reads(read, site)) is not None:
                        feeds = tuple(name for name, reads in made.items() if read in reads)
                        yield Reader(site, site.place(read.line), is_sure, feeds, read in trace.filtering)
                yield from _unparsed(site, trace, {word})

    def may_reach(self, target: Target) -> bool:
        """Told without a look at the target's own LookML."""
        words = self._words_of(target)
        return not words or not self._reached.isdisjoint({*words, ANY_TABLE})

    @cached_property
    def _reached(self) -> set[str]:
        sites = (each for site in self._sites for each in site.in_each_model)
        return {word for site in sites for word in ([ANY_TABLE] if _is_lost(site) else self._reach.of_site(site))}

    def search(self, target: Target, column: str) -> "_Search":
        # A name may have no letters at all.
        words = self._words_of(target) or {"", *self._index(word_of(column.rpartition(".")[2]), False)}
        return _Search(target, {*words, ANY_TABLE}, column.lower(), self._reach, self._generated)

    def _index(self, word: str, peoples_only: bool) -> dict[str, list[Site]]:
        """The sites that may read a column of that name, by each table that they could reach. Many have an `id`."""
        if (word, peoples_only) not in self._indexes:
            index = self._indexes[word, peoples_only] = defaultdict(list)
            for site in self.mentioning({word}, peoples_only):
                for each in [ANY_TABLE] if _is_lost(site) else self._reach.of_site(site):
                    index[each].append(site)
            for site in self._among(self.by_position, peoples_only):
                for each in self._reach.of_site(site):
                    index[each].append(site)
        return self._indexes[word, peoples_only]

    def _words_of(self, target: Target) -> set[str]:
        """With each shard that SQL names, of a table such as `events_*`."""
        stems = tuple(word_of(name[-1]) for name in target.names if name[-1].endswith("*"))
        return target.words | {word for word in (self._by_word if stems else ()) if word.startswith(stems)}

    def mentioning(self, words: Collection[str], peoples_only: bool = False) -> list[Site]:
        sites = (site for word in sorted(words) for site in self._by_word.get(word, ()))
        return self._among((each for site in dict.fromkeys(sites) for each in site.in_each_model), peoples_only)

    def _among(self, sites: Iterable[Site], peoples_only: bool) -> list[Site]:
        generated = self._project.sources.records if peoples_only else ()
        return [site for site in sites if site.snippet.node.path not in generated]

    @cached_property
    def by_position(self) -> list[Site]:
        return [each for site in self._sites if _may_read_all(site.snippet) for each in site.in_each_model]

    @cached_property
    def _generated(self) -> dict[str, list[ViewRecord]]:
        """By the table's own name."""
        found: defaultdict[str, list[ViewRecord]] = defaultdict(list)
        for record in self._project.sources.generated_views.values():
            found[record.table[-1].lower()] += [] if record.array else [record]
        return found


class _Search:
    """For one column. An answer is True if it leads there, False if it may, and None if it does not."""

    def __init__(
        self, target: Target, words: set[str], column: str, reach: Reach, generated: dict[str, list[ViewRecord]]
    ) -> None:
        self._target, self.words, self._column, self._reach, self._generated = target, words, column, reach, generated
        self._has: dict[tuple[Model, View], bool | None] = {}

    def may_reach(self, site: Site, around: Iterable[View]) -> bool:
        beside = (self._reach.of_view(view, site.model) for view in around)
        return not self.words.isdisjoint(self._reach.of_site(site).union(*beside))

    def reads(self, read: ColumnRead, site: Site, around: Sequence[View] = ()) -> bool | None:
        """`around` are the views that a bare name may be of, if they are more than the site's own."""
        if read.path == EVERY_COLUMN:
            return None if self._column in read.without else self._in_tables(read.scopes[0], site)
        alias, _, rest = read.path.partition(".")
        if rest and read.may_be_outside and self._is_column(rest):
            views = [site.view] if alias in (OWN_TABLE, FILLER) else site.aliased(alias)
            if views:
                return _best([self._in_view(view, site.model) for view in views if view])
        # `${view.SQL_TABLE_NAME}` brings the table's own name, which can then stand before the column.
        is_qualified = self._is_column(rest) and any(alias == name[-1].lower() for name in self._target.names)
        if not (self._is_column(read.path) or (is_qualified and read.may_be_outside)):
            return None
        for tables in read.scopes:
            found = self._in_tables([each for each in tables if not is_qualified or each[0] == OF_VIEW], site)
            if found is not None or not all(self._lacks_it(table, site) for table in tables):
                return found
        if not read.may_be_outside or (is_qualified and not self._is_column(read.path)):
            return None
        return _best([self._in_view(view, site.model) for view in around or site.around])

    def _is_column(self, path: str) -> bool:
        return path == self._column or path.startswith(f"{self._column}.")

    def _in_tables(self, tables: Sequence[Parts], site: Site) -> bool | None:
        return _best([self._in_table(table, site.snippet, site.model, site.view) for table in tables])

    def _in_table(self, table: Parts, snippet: Snippet, model: Model, own: View | None) -> bool | None:
        if table[0] not in (OF_VIEW, OWN_TABLE):
            return self._target.is_named(table, snippet) or None
        view = self._reach.view(table[-1], model) if table[0] == OF_VIEW else own
        return self._in_view(view, model) if view else None

    def _in_view(self, view: View, model: Model) -> bool | None:
        """Whether the view's rows have the column, as it is or passed on by `*`."""
        if (model, view) not in self._has:
            self._has[model, view] = None  # for a view that reads itself
            if not self.words.isdisjoint(self._reach.of_view(view, model)):
                self._has[model, view] = _best(list(self._ways(view, model)))
        return self._has[model, view]

    def _ways(self, view: View, model: Model) -> Iterator[bool | None]:
        yield self._is_target(view) or None
        for snippet in self._reach.rows_of(view, model):
            for trace in snippet.traces if snippet.has_star else ():
                yield False if trace.unparsed else None
                for table in _result(trace).tables_with(self._column.partition(".")[0]):
                    yield self._in_table(table, snippet, model, None)

    def _is_target(self, view: View) -> bool:
        if self._target.view == view.name or (view.record and self._target.view == view.record.view):
            return True
        return (record := own_record(view)) is not None and _is_of(record, self._target)

    def _lacks_it(self, table: Parts, site: Site) -> bool:
        """Only a generated view tells which columns a table has."""
        if table[0] == OF_VIEW:
            records = list(filter(None, [own_record(self._reach.view(table[-1], site.model))]))
        else:
            records = [each for each in self._generated.get(table[-1].lower(), ()) if is_same_table(table, each.table)]
        top = self._column.partition(".")[0]
        names = {column.column.lower().partition(".")[0] for record in records for column in record.columns}
        return bool(records) and top not in names


def _is_lost(site: Site) -> bool:
    """A query that cannot be parsed may read any table."""
    return "select" in site.snippet.words and any(trace.unparsed for trace in site.snippet.traces)


def may_read(text: str, words: set[str]) -> bool:
    """Whether a file could read a column with one of those words, told from its text alone."""
    lower = text.lower()
    sought = words & {"", *words_in(lower)} if len(words) > MOST_SEARCHES else words
    if any(word in lower for word in (*sought, *_NAMELESS, "@{")):
        return True
    return "*" in text and (any(word in lower for word in _BY_POSITION) or bool(_NAMES_COLUMNS.search(text)))


def _may_read_all(snippet: Snippet) -> bool:
    is_by_position = snippet.has_star and (snippet.words & _BY_POSITION or _NAMES_COLUMNS.search(snippet.text))
    return bool(is_by_position or snippet.words & _NAMELESS)


def _best(answers: list[bool | None]) -> bool | None:
    return True if True in answers else False if False in answers else None


def _is_of(record: ViewRecord, target: Target) -> bool:
    return not record.array and any(is_same_table(name, record.table) for name in target.names[:1])


def _result(trace: Trace) -> Relation:
    return trace.written.get((OWN_TABLE,), trace.result)


def _unparsed(site: Site, trace: Trace, words: set[str]) -> Iterator[Reader]:
    for sql, first in trace.unparsed:
        lines = (at for at, text in enumerate(sql.split("\n"), first) if words & {"", *words_in(text)})
        if line := next(lines, None):
            yield Reader(site, site.place(line), is_sure=False)
