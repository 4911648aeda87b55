"""Binds a project's SQL to today's columns, and gives what the ledger has to remember for the verdict to see that."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from lookgen.analysis.drift.faults import missing_columns
from lookgen.analysis.drift.keys import is_unique, relied_keys
from lookgen.analysis.drift.sites import written_sites
from lookgen.analysis.lineage.binding import Certainty
from lookgen.analysis.lineage.known import KnownTables, has_column
from lookgen.analysis.lineage.sites import Site
from lookgen.analysis.lineage.state import State
from lookgen.analysis.lineage.tables import is_pattern
from lookgen.analysis.resolve.project import ResolvedProject
from lookgen.catalog import Table, TableName
from lookgen.ledger import Shape, digest
from lookgen.warehouse.syntax import SqlSyntax
from lookgen.warehouse.trace import EVERY_COLUMN, Parts

Question = Callable[[Shape], object]  # that some SQL puts to a table


class Today(NamedTuple):
    shapes: dict[TableName, Shape]
    is_news: bool  # whether SQL rests on something that differs from what the project remembers


def bind_to_today(
    project: ResolvedProject,
    paths: Collection[str],
    seen: Sequence[Table],
    gone: Collection[TableName],
    syntax: SqlSyntax,
) -> Today:
    """`paths` are the files with written SQL. A table gets a shape only if its record would give another answer."""
    today = KnownTables(project)
    today.add_tables(seen)
    for name in gone:
        today.add(Shape(name, is_gone=True))
    state = State(project, syntax, today)
    questions: defaultdict[TableName, dict[object, Question]] = defaultdict(dict)
    missing: defaultdict[TableName, set[str]] = defaultdict(set)
    own = set(paths)
    for site in (each for each in written_sites(state, paths) if each.snippet.node.path in own):
        for table, key, question in _questions_of(site, state):
            if shape := today.find(table):
                questions[shape.table][key] = question
        for each in missing_columns(site, state):
            missing[each.shape.table].add(digest(each.path))
    shapes, is_news, remembered = dict[TableName, Shape](), False, project.ledger.shapes
    is_read = {*(table.name for table in seen), *gone}
    for name, asked in questions.items():
        if name not in is_read:
            shapes |= {name: remembered[name]} if name in remembered else {}
        elif shape := today.find(name):
            shape = shape if shape.is_gone else replace(shape, missing=tuple(sorted(missing[name])))
            record = today.by_record(name)
            if name in remembered or _differ(shape, record, asked):
                shapes[name] = shape
                is_news |= _differ(shape, remembered.get(name) or record, asked)
    return Today(shapes, is_news)


def _questions_of(site: Site, state: State) -> Iterator[tuple[Parts, object, Question]]:
    binder = state.binder
    for trace in site.snippet.traces:
        yield from ((rows, "", _is_there) for rows, _ in binder.tables_of(site, trace) if isinstance(rows, tuple))
        for read in (*trace.reads, *trace.contested):
            around = site.beside(read)
            holders = (holder for tier in binder.holders(read, site, around) for holder in tier)
            for table, path, certainty, *_ in (
                each for holder in holders for each in binder.sources_in(holder, site.model)
            ):
                if path == EVERY_COLUMN and certainty is Certainty.SURE:
                    yield table, path, _all_columns
                elif not is_pattern(path):
                    yield table, path, _type_of(path)
        yield from ((star.table, EVERY_COLUMN, _all_columns) for stars, _ in trace.starred for star in stars)
        if trace.unparsed:
            tables = [each.table for each in state.lineage.of_site(site)]
            yield from (
                (table, word, _type_of(word))
                for table in dict.fromkeys(tables)
                if state.known.find(table)
                for word in site.snippet.words
            )
    for key in relied_keys(site, state):
        yield key.table, key.columns, _is_unique_by(key.columns)


def _differ(shape: Shape, other: Shape | None, asked: Mapping[object, Question]) -> bool:
    if other is None or (shape.is_gone, shape.missing) != (other.is_gone, other.missing):
        return True
    return any(question(shape) != question(other) for question in asked.values())


def _is_there(shape: Shape) -> object:
    return not shape.is_gone


def _all_columns(shape: Shape) -> object:
    return [(column, shape.columns[column]) for column in shape.order]


def _type_of(path: str) -> Question:
    return lambda shape: (has_column(shape, path), shape.columns.get(digest(path), (None, ""))[1])


def _is_unique_by(columns: tuple[str, ...]) -> Question:
    return lambda shape: is_unique(shape, columns)
