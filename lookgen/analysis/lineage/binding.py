"""Binds a name in SQL to the table or the view that has such a column."""

import re
from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum
from functools import cache
from typing import NamedTuple

from lookgen.analysis.lineage.known import KnownTables
from lookgen.analysis.lineage.sites import Site
from lookgen.analysis.lineage.snippets import Snippets, words_in
from lookgen.analysis.lineage.tables import folded, is_pattern, names_of, own_record
from lookgen.analysis.lineage.tracing import FIELD, FILLER, OF_VIEW, OWN_TABLE
from lookgen.analysis.lint.faults import Subject
from lookgen.analysis.resolve.model import Model
from lookgen.analysis.resolve.objects import View
from lookgen.analysis.resolve.project import ResolvedProject
from lookgen.warehouse.trace import ANY_TABLE, EVERY_COLUMN, ColumnRead, Parts, Relation, Trace

_ELEMENT = re.compile(r"\A(?:item|value)(?:\.|\Z)")  # the names that dialects give an array's element
DEEPEST = 40  # views that read one another. What lies beyond may be anything.


class Certainty(IntEnum):
    POSSIBLE = 0  # an inner table whose columns are not known probably has the name
    UNPARSED = 1  # SQL that cannot be parsed is in the way
    SURE = 2


class SourceColumn(NamedTuple):
    """A column of one of the warehouse's tables, or of a view's rows."""

    table: Parts  # in lower case; for a view, OF_VIEW and its name
    path: str
    certainty: Certainty = Certainty.SURE
    without: frozenset[str] = frozenset()  # the columns left out, where the path is every column
    view: View | None = None
    through: tuple[View, ...] = ()  # the views that pass it on as it is


class Holder(NamedTuple):
    """A table or a view that may have a column, with the path that the column would have there."""

    rows: Parts | View
    path: str


class Binder:
    """Binds names to columns.

    Any word of SQL that cannot be parsed may be a table. `only_known` leaves out those that no known table is called.
    """

    def __init__(
        self, project: ResolvedProject, snippets: Snippets, known: KnownTables, *, only_known: bool = False
    ) -> None:
        self.project, self.snippets, self.known, self._only_known = project, snippets, known, only_known
        self.sites_giving_rows, self._words_as_tables = cache(self._sites_giving_rows), cache(self._each_word_as_table)
        self._sources: dict[tuple[View, Model, str], list[SourceColumn]] = {}
        self._has: dict[tuple[View, Model, str], bool | None] = {}
        self._depth = 0

    def sources(self, read: ColumnRead, site: Site, around: Sequence[View] = ()) -> list[SourceColumn]:
        """Finds the columns that a name in SQL reads.

        Where no table is known to have the column, it is that of each table which could have been meant.
        """
        tiers, found = self.holders(read, site, around), list[SourceColumn]()
        certainty = Certainty.SURE
        for tier in tiers:
            answers = [(holder, self.has(holder, site.model)) for holder in tier]
            is_known = any(answer for _, answer in answers)
            for holder in (holder for holder, answer in answers if answer is not False):
                found += (_at_most(each, certainty) for each in self.sources_in(holder, site.model))
            if is_known:
                break
            certainty = Certainty.POSSIBLE if found else certainty
        found = found or [each for tier in tiers for holder in tier for each in self.sources_in(holder, site.model)]
        kept = (each for each in found if each.path.partition(".")[0] not in read.without)
        return [each._replace(without=each.without | read.without) for each in kept] if read.without else found

    def holders(self, read: ColumnRead, site: Site, around: Sequence[View] = ()) -> list[list[Holder]]:
        """Lists the tables and views that may have a column, in tiers from the innermost scope outward.

        `around` are the views that a bare name may be of.
        """
        path = EVERY_COLUMN if is_pattern(read.path.partition(".")[0]) and read.scopes else read.path
        alias, _, rest = read.path.partition(".")
        if alias.startswith(FIELD):
            return []
        if read.may_be_outside and (rest or alias == OWN_TABLE):
            if views := [site.view] if alias in (OWN_TABLE, FILLER) else site.aliased(alias):
                return [[Holder(view, _known_start(rest)) for view in views if view]]
            # `${view.SQL_TABLE_NAME}` brings the table's own name, which can then stand before the column.
            named = [view for tier in read.scopes for table in tier if (view := self._called(alias, table, site))]
            if named:
                return [[Holder(view, _known_start(rest)) for view in named]]
        tiers = [[Holder(rows, path) for table in tier if (rows := self._rows(table, site))] for tier in read.scopes]
        if read.may_be_outside:
            rows_named = () if rest else site.aliased(alias)  # an alias by itself stands for the whole row
            own = [Holder(view, _known_start(path)) for view in around or site.around]
            tiers += [own, [Holder(view, EVERY_COLUMN) for view in rows_named]]
        return [tier for tier in tiers if tier]

    def has(self, holder: Holder, model: Model) -> bool | None:
        """Tells whether a table or a view has the column, or gives None if that is not known."""
        rows, path = holder
        if path == EVERY_COLUMN:
            return None
        if not isinstance(rows, View):
            return self.known.has(rows, path)
        if (rows, model, path) not in self._has:
            if self._depth > DEEPEST:
                return None
            self._has[rows, model, path] = None  # for a view that reads itself
            self._depth += 1
            answers = set(self._whether_in_view(rows, model, path))
            self._depth -= 1
            self._has[rows, model, path] = True if True in answers else False if answers == {False} else None
        return self._has[rows, model, path]

    def sources_in(self, holder: Holder, model: Model) -> list[SourceColumn]:
        """Lists the columns behind a holder: a table's own, or a view's own and those that it passes on as they are."""
        rows, path = holder
        if not isinstance(rows, View):
            return [SourceColumn(folded(rows), path)]
        if (rows, model, path) not in self._sources:
            if self._depth > DEEPEST:
                return [SourceColumn((ANY_TABLE,), EVERY_COLUMN, Certainty.UNPARSED)]
            found = self._sources[rows, model, path] = [SourceColumn((OF_VIEW, rows.name), path, view=rows)]
            self._depth += 1
            passed_on = dict.fromkeys(self._passed_on(rows, model, path))
            self._depth -= 1
            found += (each._replace(through=(rows, *each.through)) for each in passed_on if each.view is not rows)
        return self._sources[rows, model, path]

    def tables_of(self, site: Site, trace: Trace) -> Iterator[tuple[Parts | View, Certainty]]:
        """Yields the tables that some SQL names. What cannot be parsed may name one by any of its words."""
        yield from ((rows, Certainty.SURE) for table, _ in trace.tables if (rows := self._rows(table, site)))
        for sql, _ in trace.unparsed if site.snippet.may_name_tables else ():
            views = filter(None, (self.view(name, site.model) for name in site.snippet.views))
            yield from ((table, Certainty.UNPARSED) for table in self._words_as_tables(sql))
            yield from ((view, Certainty.UNPARSED) for view in views)

    def view(self, name: str, model: Model) -> View | None:
        """Finds a view in the model or else anywhere in the project.

        Looker resolves a view's table only where it is used, so another model's file will do.
        """
        return model.view(name) or self.project.whole.view(name)

    def _sites_giving_rows(self, view: View, model: Model) -> list[Site]:
        """Lists the hand-written SQL that gives a view its rows. An explore may give it another table, or an array."""
        whole = Subject("view", view.name)
        own = [] if own_record(view) else self.snippets.of_table(view)
        given, joins = [], model.joined.get(view.name, [])
        for explore, alias in joins:
            block = explore.joins.get(alias, explore.block)
            if node := block.parameters.get("sql_table_name"):
                given.append(Site(self.snippets.of(node, "join"), whole, model, view, gives_rows=True))
            elif (node := block.parameters.get("sql")) and not view.record:
                given.append(Site(self.snippets.of(node, "join"), whole, model, view, explore))
        is_only_named = not (view.derived_table or view.block.get("sql_table_name"))
        own = [] if is_only_named and joins and len(given) == len(joins) else own
        return [*(Site(each, whole, model, view, gives_rows=True) for each in own), *given]

    def _each_word_as_table(self, sql: str) -> list[Parts]:
        tables = ((word,) for word in dict.fromkeys(words_in(sql)) if not word.startswith("_looker_"))
        return [table for table in tables if not self._only_known or self.known.candidates(table)]

    def _rows(self, table: Parts, site: Site) -> Parts | View | None:
        if table[0] == OF_VIEW:
            return self.view(table[-1], site.model) or table
        return site.view if table[0] == OWN_TABLE else table

    def _called(self, alias: str, table: Parts, site: Site) -> View | None:
        view = self.view(table[-1], site.model) if table[0] == OF_VIEW else None
        sources = self.sources_in(Holder(view, EVERY_COLUMN), site.model) if view else ()
        return view if any(each.table[-1] == alias for each in sources if each.view is None) else None

    def _generated(self, view: View, path: str) -> list[Holder]:
        if (record := own_record(view)) is None:
            return []
        if record.array:
            member = "" if path == EVERY_COLUMN else _ELEMENT.sub("", path)
            path = f"{record.array.lower()}.{member}".removesuffix(".")
        return [Holder(name, path) for name in names_of(record, self.project.sources.constants())]

    def _whether_in_view(self, view: View, model: Model, path: str) -> Iterator[bool | None]:
        for holder in self._generated(view, path)[:1]:
            yield self.has(holder, model)
        if view.derived_table and (source := next(view.derived_table.each("explore_source"), None)):
            yield any(each.name.lower() == path.partition(".")[0] for each in source.each("column", "derived_column"))
        for site in self.sites_giving_rows(view, model):
            for trace in site.snippet.traces:
                result, top = result_of(trace), path.partition(".")[0]
                if top in result.named:
                    yield True
                else:
                    is_open = trace.unparsed or result.is_opaque or site.explore or any(map(is_pattern, result.named))
                    yield None if is_open or not (result.named or result.stars) else False
                yield from (self.has(holder, model) for holder in self._starred(result, path, site))

    def _passed_on(self, view: View, model: Model, path: str) -> Iterator[SourceColumn]:
        yield from (each for holder in self._generated(view, path) for each in self.sources_in(holder, model))
        for site in self.sites_giving_rows(view, model):
            for trace in site.snippet.traces:
                result = result_of(trace)
                starred = list(self._starred(result, path, site))
                likely = [holder for holder in starred if self.has(holder, model) is not False]
                for holder in likely or ([] if path.partition(".")[0] in result.named else starred):
                    left_out = (star.without for star in result.stars if self._rows(star.table, site) == holder.rows)
                    without = frozenset.intersection(*left_out) if path == EVERY_COLUMN else frozenset()
                    yield from (
                        each._replace(without=each.without | without) for each in self.sources_in(holder, model)
                    )
                for rows, certainty in self.tables_of(site, trace):
                    if certainty is Certainty.UNPARSED or site.explore:  # a join's sql may bring tables of its own
                        yield from (_at_most(each, certainty) for each in self.sources_in(Holder(rows, path), model))

    def _starred(self, result: Relation, path: str, site: Site) -> Iterable[Holder]:
        tables = result.tables_with(path.partition(".")[0])
        return (Holder(rows, path) for table in tables if (rows := self._rows(table, site)))


def result_of(trace: Trace) -> Relation:
    """Gives the columns that some SQL makes for its view, by a query or by statements."""
    return trace.written.get((OWN_TABLE,), trace.result)


def _known_start(path: str) -> str:
    """Cuts a path before the first part that Liquid picks, since that may be any column or member."""
    parts = path.split(".")
    known = parts[: next((at for at, part in enumerate(parts) if is_pattern(part)), len(parts))]
    return ".".join(known) or EVERY_COLUMN


def _at_most(source: SourceColumn, certainty: Certainty) -> SourceColumn:
    return source._replace(certainty=certainty) if certainty < source.certainty else source
