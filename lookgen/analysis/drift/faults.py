"""Finds the SQL that a change of the warehouse's columns breaks, or gives another result."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from lookgen.analysis.drift.keys import is_unique, relied_keys
from lookgen.analysis.drift.sites import is_peoples, written_sites
from lookgen.analysis.lineage.binding import Certainty, Holder, Source
from lookgen.analysis.lineage.known import has_column
from lookgen.analysis.lineage.sites import Site
from lookgen.analysis.lineage.snippets import words_in
from lookgen.analysis.lineage.state import State
from lookgen.analysis.lineage.tables import folded, is_pattern
from lookgen.analysis.lint.faults import Place
from lookgen.catalog import Kind, TableName
from lookgen.findings import Finding, Severity
from lookgen.ledger import FORMAT, Shape, digest, digests
from lookgen.record import ViewRecord
from lookgen.text import listed, shown
from lookgen.warehouse.syntax import PSEUDO_COLUMNS, TYPES_AND_UNITS
from lookgen.warehouse.trace import EVERY_COLUMN, ColumnRead, Parts, Trace
from lookgen.warehouse.widening import changes_form, is_widened

_SPELL_IT_OUT = "Put its table before the name, or spell out the *."


class Missing(NamedTuple):
    place: Place
    source: Source
    shape: Shape
    is_in_doubt: bool  # the name may be no column's at all


def missing_columns(site: Site, state: State) -> Iterator[Missing]:
    """The names in some SQL that no table in sight has."""
    binder = state.binder
    for read in (read for trace in site.snippet.traces for read in trace.reads if not is_pattern(read.path)):
        is_bare = read.may_be_outside and "." not in read.path
        tiers = binder.holders(read, site, site.sharing_a_query if is_bare else ())
        answers = [binder.has(holder, site.model) for tier in tiers for holder in tier if holder.path != EVERY_COLUMN]
        if True in answers or False not in answers:
            continue
        is_a_word = "." not in read.path and (read.path in TYPES_AND_UNITS or read.path in PSEUDO_COLUMNS)
        for source in (each for tier in tiers for holder in tier for each in binder.sources_in(holder, site.model)):
            shape = state.known.find(source.table) if source.view is None and not is_pattern(source.path) else None
            if shape and not shape.is_gone and source.certainty is Certainty.SURE:
                is_in_doubt = None in answers or read.is_optional or is_a_word or source.path.startswith("_")
                is_in_doubt |= any(view.record and view.record.array for view in source.through)
                yield Missing(site.place(read.line), source, shape, is_in_doubt)


class Drift:
    """Between two states of a project, of which each knows the tables as they then were."""

    def __init__(self, before: State, after: State, paths: list[str]) -> None:
        """`paths` are those of the files that differ."""
        self._before, self._after = before, after
        old, new = before.project, after.project
        records = (side.sources.records.get(path) for side in (old, new) for path in paths if path in old.sources.records)
        self._tables = {each.table for each in records if isinstance(each, ViewRecord)}
        self._tables |= {name for name, shape in new.ledger.shapes.items() if shape != old.ledger.shapes.get(name)}
        self._shapes = cache(self._shapes_of)

    def findings(self) -> list[Finding]:
        changed = [folded(name) for name in sorted(self._tables) if self._may_matter(name)]
        paths = dict.fromkeys(path for table in changed for path in self._after.near.with_neighbours(table))
        words = {word for table in changed for word in self._after.near.words_for(table)}
        found: list[Finding] = []
        for site in written_sites(self._after, paths, words):
            found += self._of_missing(site)
            for trace in site.snippet.traces:
                found += (*self._of_gone_tables(site, trace), *self._of_unparsed(site, trace))
                found += (*self._of_new_names(site, trace), *self._of_every_column(site, trace))
                found += self._of_types(site, trace) if is_peoples(site) else ()
            found += self._of_keys(site)
        return list(dict.fromkeys(found))

    def _may_matter(self, name: TableName) -> bool:
        was, now = self._shapes(name)
        return now is not None and was != now

    def _shapes_of(self, table: Parts) -> tuple[Shape | None, Shape | None]:
        now = self._after.known.find(table)
        return self._before.known.find(now.table if now else table), now

    def _of_missing(self, site: Site) -> Iterator[Finding]:
        for place, source, shape, is_in_doubt in missing_columns(site, self._after):
            was, column = self._shapes(source.table)[0], digest(source.path)
            what = f"column {shown(_as_recorded(source, self._before))} of {shown(shape.table)}"
            if was and has_column(was, source.path):
                yield _at(place, "dropped-column", f"reads {what}, which was dropped")
            elif not is_in_doubt and column in shape.missing and column not in (was.missing if was else ()):
                is_first_run = self._before.project.ledger.format < FORMAT
                severity = Severity.WARNING if is_first_run else Severity.ERROR
                yield _at(place, "unknown-column", f"reads {what}, which does not exist", "", severity)

    def _of_gone_tables(self, site: Site, trace: Trace) -> Iterator[Finding]:
        for table, line in trace.tables if is_peoples(site) else ():
            was, now = self._shapes(table)
            if was and now and now.is_gone and not was.is_gone:
                yield _at(site.place(line), "dropped-column", f"reads table {shown(now.table)}, which was dropped")

    def _of_unparsed(self, site: Site, trace: Trace) -> Iterator[Finding]:
        tables = {each.table for each in self._after.lineage.of_site(site)} if trace.unparsed else ()
        for was, now in {now.table: (was, now) for was, now in map(self._shapes, tables) if was and now}.values():
            for sql, first in trace.unparsed:
                lines = ((line, word) for line, text in enumerate(sql.split("\n"), first) for word in words_in(text))
                for line, word in lines:
                    is_the_table = now.is_gone and not was.is_gone and word == now.table.table.lower()
                    if is_the_table or (not now.is_gone and has_column(was, word) and not has_column(now, word)):
                        what = "table" if is_the_table else f"column {shown(word)} of"
                        message = f"may read {what} {shown(now.table)}, which was dropped, through SQL that cannot be parsed"
                        yield _at(site.place(line), "dropped-column", message, "Check it by eye.")
                        break

    def _of_new_names(self, site: Site, trace: Trace) -> Iterator[Finding]:
        """A name that can only mean the new column was written for it, and is no alarm."""
        binder = self._after.binder
        for read in (*trace.reads, *trace.contested) if is_peoples(site) or site.field else ():
            around = site.sharing_a_query if read.may_be_outside and "." not in read.path else ()
            holders = [each for tier in binder.holders(read, site, around) for each in tier if each.path != EVERY_COLUMN]
            is_contested = read in trace.contested or read.is_optional
            for holder in holders if len(holders) > 1 or is_contested else ():
                for source in self._arrived_in(holder, site):
                    rivals = (each for each in holders if each != holder)
                    if is_contested or any(self._may_have_had(each, site) for each in rivals):
                        message = f"may fail or change its result, now that {shown(source[0])} has a column {shown(source[1])}"
                        yield _at(site.place(read.line), "added-column", message, _SPELL_IT_OUT)
                if read.path != EVERY_COLUMN and holder is holders[0] and self._had_for_sure(holder, read, site):
                    break

    def _had_for_sure(self, holder: Holder, read: ColumnRead, site: Site) -> bool:
        """Whether the innermost query has the name by itself, so that no outer table can take it."""
        is_alone = bool(read.scopes) and len(read.scopes[0]) == 1
        return is_alone and bool(self._after.binder.has(holder, site.model)) and not list(self._arrived_in(holder, site))

    def _arrived_in(self, holder: Holder, site: Site) -> Iterator[tuple[TableName, str]]:
        for source in self._after.binder.sources_in(holder, site.model):
            was, now = self._comparable(source.table) if source.view is None else (None, None)
            if was and now and source.certainty is Certainty.SURE and not is_pattern(source.path):
                top = source.path.partition(".")[0]
                yield from [(now.table, top)] if has_column(now, top) and not has_column(was, top) else ()

    def _may_have_had(self, holder: Holder, site: Site) -> bool:
        return self._after.binder.has(holder, site.model) is not False

    def _comparable(self, table: Parts) -> tuple[Shape | None, Shape | None]:
        """A record lacks what is excluded, so beside one, only the later record tells what has arrived."""
        was, now = self._shapes(table)
        if was and now and now.order and not was.order:
            now = self._after.known.by_record(now.table)
        return was, now

    def _of_every_column(self, site: Site, trace: Trace) -> Iterator[Finding]:
        for read in trace.reads if is_peoples(site) else ():
            sources = self._after.binder.sources(read, site) if "_looker_fills_" not in read.path else ()
            for source in (each for each in sources if each.path == EVERY_COLUMN and each.certainty is Certainty.SURE):
                was, now = self._comparable(source.table) if source.view is None else (None, None)
                if was and now and not now.is_gone:
                    yield from self._of_columns_together(site.place(read.line), was, now, source, read.is_by_position)
        for stars, line in trace.starred:
            pairs = [(star, *self._comparable(star.table)) for star in stars]
            for star, was, now in pairs:
                came = now.columns.keys() - was.columns.keys() - set(digests(star.without)) if was and now else set()
                others = (came.difference(digests(each.without)) & set(other.columns) for each, _, other in pairs if other and each is not star)
                if now and any(others):
                    message = f"selects a name twice, now that {shown(now.table)} has {self._named(came, now.table)}"
                    yield _at(site.place(line), "added-column", message, _SPELL_IT_OUT)

    def _of_columns_together(
        self, place: Place, was: Shape, now: Shape, source: Source, is_by_position: bool
    ) -> Iterator[Finding]:
        without, table = set(digests(source.without)), shown(now.table)
        old, new = ([each for each in shape.order or shape.columns if each not in without] for shape in (was, now))
        if went := set(old).difference(new):
            yield _at(place, "dropped-column", f"reads {self._named(went, now.table, 'column')} of {table}, which was dropped")
        if came := set(new).difference(old):
            message = f"may fail or change its result, now that {table} has {self._named(came, now.table)}"
            yield _at(place, "added-column", message, _SPELL_IT_OUT)
        if is_by_position and was.order and not (came or went):
            if old != new:
                message = f"takes the columns of {table} by their position, and they are now in another order"
                yield _at(place, "reordered-columns", message, "Spell out the *.")
            elif any(_is_retyped(was.columns[each], now.columns[each]) for each in old):
                yield _at(place, "field-changed", f"takes the columns of {table} by their position, and one has another type")

    def _named(self, columns: set[str], table: TableName, noun: str = "a column") -> str:
        """The ledger has only digests, so a column is named only if a record has it."""
        records = (each for side in (self._before, self._after) for each in side.project.sources.generated_views.values())
        names = {each.column for record in records if record.table == table for each in record.columns}
        known = sorted(name for name in names if digest(name) in columns)
        return f"{noun} {listed(known, 3)}" if known else "a column" if noun == "column" else "a further column"

    def _of_types(self, site: Site, trace: Trace) -> Iterator[Finding]:
        calculated = {read.untreated for read in trace.calculated}
        for read in dict.fromkeys((*trace.reads, *calculated)):
            direct = {(each.table, each.path) for each in self._after.binder.sources(read, site)}
            origins = self._after.lineage.of_read(read, site) if read in calculated or _averages(site) else ()
            for table, path in sorted(direct | {(each.table, each.path) for each in origins if each.is_sure}):
                was, now = (each and each.columns.get(digest(path)) for each in self._shapes(table))
                if not (was and now and was[1] and now[1]) or was[1] == now[1]:
                    continue
                is_calculated = (read in calculated or _averages(site)) and changes_form(was[1], now[1])
                if is_calculated or ((table, path) in direct and _is_retyped(was, now)):
                    verb = "calculates with" if is_calculated else "reads"
                    fix = f"It was {was[1]}, and is now {now[1]}. Check the numbers."
                    yield _at(site.place(read.line), "field-changed", f"{verb} column {shown(path)}, whose type changed", fix)

    def _of_keys(self, site: Site) -> Iterator[Finding]:
        for table, columns, place in relied_keys(site, self._after):
            was, now = self._shapes(table)
            if was and now and not now.is_gone and is_unique(was, columns) and not is_unique(now, columns):
                message = f"counts on {listed(columns)} of {shown(now.table)} being unique, and that key is gone"
                yield _at(place, "lost-key", message, "Rows may repeat in a join. Run `lookgen verify --keys`.")


def _is_retyped(was: tuple[Kind, str], now: tuple[Kind, str]) -> bool:
    """Whether the new type is of another kind, or holds less."""
    return was[1] != now[1] and (was[0] is not now[0] or not is_widened(was[1], now[1], now[0]))


def _averages(site: Site) -> bool:
    """Some warehouses give a whole number as the average of whole numbers."""
    return site.field is not None and site.field.get("type").startswith("average") and False


def _as_recorded(source: Source, state: State) -> str:
    """The column's name in its own letter case, if a record has it."""
    records = (view.record for view in source.through if view.record)
    earlier = (state.project.sources.generated_views.get(each.view) for each in records)
    return next((column.column for each in earlier if each and (column := each.column(source.path))), source.path)


def _at(place: Place, code: str, message: str, fix: str = "", severity: Severity = Severity.ERROR) -> Finding:
    return Finding(code, f"{place.subject} {message}", fix, place.path, place.line, severity)
