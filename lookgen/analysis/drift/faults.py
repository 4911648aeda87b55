"""Finds the SQL that a change of the warehouse's columns breaks, or gives another result."""

import re
from collections.abc import Iterator
from functools import cache, cached_property
from typing import NamedTuple

from lookgen.analysis.drift.keys import is_unique, relied_keys
from lookgen.analysis.drift.sites import is_peoples, written_sites
from lookgen.analysis.lineage.binding import Binder, Certainty, Source
from lookgen.analysis.lineage.known import has_column, outer_paths
from lookgen.analysis.lineage.sites import Site
from lookgen.analysis.lineage.snippets import FILLER, words_in
from lookgen.analysis.lineage.state import State
from lookgen.analysis.lineage.tables import folded, is_pattern, word_of
from lookgen.analysis.lint.faults import Place
from lookgen.catalog import Kind, TableName
from lookgen.delta import table_delta
from lookgen.findings import Finding, Severity
from lookgen.ledger import FORMAT, Shape, digest, digests
from lookgen.record import ViewRecord, split_record
from lookgen.text import listed, shown
from lookgen.warehouse.syntax import PSEUDO_COLUMNS, TYPES_AND_UNITS
from lookgen.warehouse.trace import EVERY_COLUMN, Parts, Trace
from lookgen.warehouse.widening import is_whole, is_widened

_SPELL_IT_OUT = "Put its table before the name, or spell out the *."


class Missing(NamedTuple):
    place: Place
    path: str
    shape: Shape


def missing_columns(site: Site, state: State) -> Iterator[Missing]:
    """The names in some SQL that can only be columns, and that no table in sight has."""
    binder = state.binder
    for read in (read for trace in site.snippet.traces for read in trace.reads):
        is_a_word = read.path in TYPES_AND_UNITS or read.path in PSEUDO_COLUMNS
        if is_pattern(read.path) or read.is_optional or is_a_word:
            continue
        holders = [holder for tier in binder.holders(read, site, site.beside(read)) for holder in tier]
        if any(binder.has(holder, site.model) is not False for holder in holders):
            continue
        for source in binder.sources(read, site):
            shape = state.known.find(source.table) if source.view is None else None
            is_an_element = any(view.record and view.record.array for view in source.through)
            if shape and not (shape.is_gone or is_an_element or source.path.startswith("_")):  # as _PARTITIONTIME does
                yield Missing(site.place(read.line), source.path, shape)


class Drift:
    """Between two states of a project, of which each knows the tables as they then were."""

    def __init__(self, before: State, after: State, paths: list[str]) -> None:
        """`paths` are those of the files that differ."""
        self._before, self._after = before, after
        old, new = before.project, after.project
        records = (
            side.sources.records.get(path) for side in (old, new) for path in paths if path in old.sources.records
        )
        self._tables = {each.table for each in records if isinstance(each, ViewRecord)}
        self._tables |= {name for name, shape in new.ledger.shapes.items() if shape != old.ledger.shapes.get(name)}
        self._shapes = cache(self._shapes_of)

    @cached_property
    def _as_it_was(self) -> Binder:
        """Binds today's SQL to the columns that there were."""
        return Binder(self._after.project, self._after.snippets, self._before.known)

    def findings(self) -> list[Finding]:
        changed = [folded(name) for name in sorted(self._tables)]
        found: list[Finding] = []
        for site in written_sites(self._after, self._files_for(changed)) if changed else ():
            found += self._of_missing(site)
            for trace in site.snippet.traces:
                found += (
                    *self._of_gone_tables(site, trace),
                    *self._of_unparsed(site, trace),
                    *self._of_dropped(site, trace),
                )
                found += (*self._of_new_names(site, trace), *self._of_every_column(site, trace))
                found += self._of_types(site, trace) if is_peoples(site) else ()
            found += self._of_keys(site)
        return list(dict.fromkeys(found))

    def _files_for(self, tables: list[Parts]) -> list[str]:
        """People's, and the generated ones that read beyond their own columns or still name one that went."""
        near, project = self._after.near, self._after.project
        sources, written = project.sources, set(near.written)
        found = dict.fromkeys(
            path for path in near.written if path not in sources.records or not project.is_left_alone(path)
        )
        for path in dict.fromkeys(path for table in tables for path in near.files(table)):
            record, had = sources.records.get(path), self._before.project.sources.records.get(path)
            if path in written or not isinstance(record, ViewRecord) or record.table in project.ledger.shapes:
                found[path] = None
            elif isinstance(had, ViewRecord) and (went := table_delta(had, record).went):
                lookml = split_record(sources.files[path])[0].lower()
                found |= {path: None} if any(word_of(each.column) in lookml for each in went) else {}
        return list(found)

    def _shapes_of(self, table: Parts) -> tuple[Shape | None, Shape | None]:
        now = self._after.known.find(table)
        return self._before.known.find(now.table if now else table), now

    def _of_missing(self, site: Site) -> Iterator[Finding]:
        for place, path, shape in missing_columns(site, self._after):
            was, column = self._shapes(shape.table)[0], digest(path)
            if column in shape.missing and not (was and (column in was.missing or _is_lost(path, was, shape))):
                is_first_run = self._before.project.ledger.format < FORMAT
                message = f"reads column {shown(path)} of {shown(shape.table)}, which does not exist"
                yield _at(place, "unknown-column", message, "", Severity.WARNING if is_first_run else Severity.ERROR)

    def _of_dropped(self, site: Site, trace: Trace) -> Iterator[Finding]:
        for read in trace.reads:
            for source in self._as_it_was.sources(read, site, site.beside(read)):
                was, now = self._shapes(source.table) if source.view is None else (None, None)
                if was and now and source.certainty and _is_lost(source.path, was, now):
                    what = (
                        f"column {shown(_as_recorded(source, self._before))} of {shown(now.table)}, which was dropped"
                    )
                    yield _dropped(site.place(read.line), what, is_sure=source.certainty is Certainty.SURE)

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
                        yield _dropped(site.place(line), f"{what} {shown(now.table)}, which was dropped", is_sure=False)
                        break

    def _of_new_names(self, site: Site, trace: Trace) -> Iterator[Finding]:
        """A name that can only mean the new column was written for it, and is no alarm."""
        contested = set(trace.contested)
        for read in (*trace.reads, *contested):
            around = site.beside(read)
            sources = self._after.binder.sources(read, site, around)
            if not (arrived := [each for each in map(self._arrival, sources) if each]):
                continue
            holders = [holder for tier in self._as_it_was.holders(read, site, around) for holder in tier]
            answers = [self._as_it_was.has(holder, site.model) for holder in holders]
            if read in contested or read.is_optional or True in answers or (None in answers and len(answers) > 1):
                table, column = arrived[0]
                message = f"may fail or change its result, now that {shown(table)} has a column {shown(column)}"
                yield _at(site.place(read.line), "added-column", message, _SPELL_IT_OUT)

    def _arrival(self, source: Source) -> tuple[TableName, str] | None:
        """The table and the column, if that is new there."""
        was, now = self._comparable(source.table) if source.view is None else (None, None)
        column = source.path.partition(".")[0]
        if was and now and source.certainty is Certainty.SURE and has_column(now, column):
            return None if has_column(was, column) else (now.table, column)
        return None

    def _comparable(self, table: Parts) -> tuple[Shape | None, Shape | None]:
        """A record lacks what is excluded, so beside one, only the later record tells what has arrived."""
        was, now = self._shapes(table)
        if was and now and now.order and not was.order:
            now = self._after.known.by_record(now.table)
        return was, now

    def _of_every_column(self, site: Site, trace: Trace) -> Iterator[Finding]:
        for read in trace.reads if is_peoples(site) else ():
            sources = self._after.binder.sources(read, site) if FILLER not in read.path else ()
            for source in (each for each in sources if each.path == EVERY_COLUMN and each.certainty is Certainty.SURE):
                was, now = self._comparable(source.table) if source.view is None else (None, None)
                if was and now and not now.is_gone:
                    yield from self._of_columns_together(site.place(read.line), was, now, source, read.is_by_position)
        for stars, line in trace.starred:
            pairs = [(star, *self._comparable(star.table)) for star in stars]
            for star, was, now in pairs:
                came = now.columns.keys() - was.columns.keys() - set(digests(star.without)) if was and now else set()
                others = (
                    came.difference(digests(each.without)) & set(other.columns)
                    for each, _, other in pairs
                    if other and each is not star
                )
                if now and any(others):
                    message = f"selects a name twice, now that {shown(now.table)} has {self._named(came, now.table)}"
                    yield _at(site.place(line), "added-column", message, _SPELL_IT_OUT)

    def _of_columns_together(
        self, place: Place, was: Shape, now: Shape, source: Source, is_by_position: bool
    ) -> Iterator[Finding]:
        without, table = set(digests(source.without)), shown(now.table)
        old, new = ([each for each in shape.order or shape.columns if each not in without] for shape in (was, now))
        if went := set(old).difference(new):
            yield _at(
                place, "dropped-column", f"reads {self._named(went, now.table, 'column')} of {table}, which was dropped"
            )
        if came := set(new).difference(old):
            message = f"may fail or change its result, now that {table} has {self._named(came, now.table)}"
            yield _at(place, "added-column", message, _SPELL_IT_OUT)
        if is_by_position and was.order and not (came or went):
            if old != new:
                message = f"takes the columns of {table} by their position, and they are now in another order"
                yield _at(place, "reordered-columns", message, "Spell out the *.")
            elif any(_is_retyped(was.columns[each], now.columns[each]) for each in old):
                yield _at(
                    place, "field-changed", f"takes the columns of {table} by their position, and one has another type"
                )

    def _named(self, columns: set[str], table: TableName, noun: str = "a column") -> str:
        """The ledger has only digests, so a column is named only if a record has it."""
        records = (
            each for side in (self._before, self._after) for each in side.project.sources.generated_views.values()
        )
        names = {each.column for record in records if record.table == table for each in record.columns}
        known = sorted(name for name in names if digest(name) in columns)
        return f"{noun} {listed(known, 3)}" if known else "a column" if noun == "column" else "a further column"

    def _of_types(self, site: Site, trace: Trace) -> Iterator[Finding]:
        calculated = {read.untreated for read in trace.calculated}
        for read in dict.fromkeys((*trace.reads, *calculated)):
            direct = {(each.table, each.path) for each in self._after.binder.sources(read, site)}
            origins = self._after.lineage.of_read(read, site) if read in calculated else ()
            for table, path in sorted(direct | {(each.table, each.path) for each in origins if each.is_sure}):
                was, now = (each and each.columns.get(digest(path)) for each in self._shapes(table))
                if not (was and now and was[1] and now[1]) or was[1] == now[1]:
                    continue
                is_calculated = read in calculated and _changes_form(was, now)
                if is_calculated or ((table, path) in direct and _is_retyped(was, now)):
                    verb = "calculates with" if is_calculated else "reads"
                    fix = f"It was {was[1]}, and is now {now[1]}. Check the numbers."
                    yield _at(
                        site.place(read.line), "field-changed", f"{verb} column {shown(path)}, whose type changed", fix
                    )

    def _of_keys(self, site: Site) -> Iterator[Finding]:
        for table, columns, place in relied_keys(site, self._after):
            was, now = self._shapes(table)
            if was and now and not now.is_gone and is_unique(was, columns) and not is_unique(now, columns):
                message = f"counts on {listed(columns)} of {shown(now.table)} being unique, and that key is gone"
                yield _at(place, "lost-key", message, "Rows may repeat in a join. Run `lookgen verify --keys`.")


def _is_lost(path: str, was: Shape, now: Shape) -> bool:
    """Whether a column is gone from a table that is still there, or one that it is within."""
    return not now.is_gone and any(
        each in was.columns and each not in now.columns for each in digests(outer_paths(path))
    )


def _dropped(place: Place, what: str, *, is_sure: bool) -> Finding:
    if is_sure:
        return _at(place, "dropped-column", f"reads {what}")
    return _at(place, "dropped-column", f"may read {what}, through SQL that cannot be parsed", "Check it by eye.")


def _is_retyped(was: tuple[Kind, str], now: tuple[Kind, str]) -> bool:
    """Whether the new type is of another kind, or holds less."""
    return was[1] != now[1] and (was[0] is not now[0] or not is_widened(was[1], now[1], now[0]))


def _changes_form(was: tuple[Kind, str], now: tuple[Kind, str]) -> bool:
    """Whether the same value may now divide, or be spelled, in another way: 1 becomes 1.00, or loses its padding."""
    if now[0] is Kind.NUMBER:
        return not (is_whole(was[1]) and is_whole(now[1])) and _scale(was[1]) != _scale(now[1])
    return bool(re.match(r"n?char(?!acter var)|bpchar", was[1].lower()))


def _scale(text: str) -> str:
    """The digits after the point, of a whole number or a decimal. Any other type has a form of its own."""
    scale = re.search(r",\s*(\d+)\s*\)", text)
    return "whole" if is_whole(text) else scale[1] if scale else text.lower()


def _as_recorded(source: Source, state: State) -> str:
    """The column's name in its own letter case, if a record has it."""
    records = (view.record for view in source.through if view.record)
    earlier = (state.project.sources.generated_views.get(each.view) for each in records)
    return next((column.column for each in earlier if each and (column := each.column(source.path))), source.path)


def _at(place: Place, code: str, message: str, fix: str = "", severity: Severity = Severity.ERROR) -> Finding:
    return Finding(code, f"{place.subject} {message}", fix, place.path, place.line, severity)
