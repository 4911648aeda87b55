"""Binds a project's SQL to today's columns, and gives what the ledger has to remember for the verdict to see that."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from lookgen.analysis.drift.missing import missing_columns
from lookgen.analysis.drift.questions import Question, questions_of
from lookgen.analysis.drift.sites import tables_in, written_sites
from lookgen.analysis.lineage.known import KnownTables
from lookgen.analysis.lineage.sites import Site, sites_among
from lookgen.analysis.lineage.state import State
from lookgen.analysis.lineage.tables import is_pattern, is_same_table
from lookgen.analysis.resolve.project import ResolvedProject
from lookgen.catalog import Table, TableName
from lookgen.stored.ledger import TableShape, digest
from lookgen.warehouse.syntax import SqlSyntax


class Seen(NamedTuple):
    """What a run has learned of the warehouse."""

    tables: Sequence[Table]  # one with no columns exists, but could not be read
    gone: Collection[TableName]  # the tables that the project knew, and that are no longer there
    schemas: Collection[tuple[str, str]]  # the schemas all of whose tables were listed


class Today(NamedTuple):
    shapes: dict[TableName, TableShape]
    is_news: bool  # whether SQL rests on something that differs from what the project remembers


def bind_to_today(project: ResolvedProject, paths: Collection[str], seen: Seen, syntax: SqlSyntax) -> Today:
    """Binds the SQL written in `paths` to the tables as a run saw them, and gives the shapes to remember.

    A table gets a shape only if its record would give another answer.
    """
    known, own = KnownTables(project), set(paths)
    state = State(project, syntax, known).for_drift()
    sites = sites_among(project.declared_in(paths), state.snippets, written_in=own)
    sites = [site for site in sites if site.snippet.node.path in own]
    state.snippets.trace_ahead(site.snippet for site in sites)
    sites = list(written_sites(sites, state))
    read = {table.name: table for table in seen.tables if table.columns}
    known.add_tables(read.values())
    known.add_shapes(TableShape(name, is_gone=True) for name in seen.gone)
    absent = {*seen.gone, *_never_seen(sites, known, seen)}
    known.add_shapes(TableShape(name, is_gone=True) for name in absent)

    remembered, is_news = project.ledger.shapes, False
    unread = {name: shape for name, shape in remembered.items() if name not in read and name not in absent}
    shapes = {name: shape for name, shape in unread.items() if known.record(name)}  # another job may need these
    for shape, questions in _asked(sites, state):
        name = shape.table
        if name not in read and name not in absent:
            shapes |= {name: unread[name]} if name in unread else {}
        elif name in remembered or _differ(shape, known.by_record(name), questions):
            shapes[name] = shape
            is_news |= name not in remembered or _differ(shape, remembered[name], questions)
    return Today(shapes, is_news)


def _asked(sites: Iterable[Site], state: State) -> Iterator[tuple[TableShape, set[Question]]]:
    """Gives the shape of each table that the SQL rests on, with its missing columns noted, and the questions for it."""
    questions: defaultdict[TableName, set[Question]] = defaultdict(set)
    missing: defaultdict[TableName, set[str]] = defaultdict(set)
    shapes: dict[TableName, TableShape] = {}
    for site in sites:
        for table, question in questions_of(site, state):
            if shape := state.known.find(table):
                shapes[shape.table] = shape
                questions[shape.table].add(question)
        for each in missing_columns(site, state):
            missing[each.shape.table].add(digest(each.path))
    return ((replace(shape, missing=tuple(sorted(missing[name]))), questions[name]) for name, shape in shapes.items())


def _never_seen(sites: Iterable[Site], known: KnownTables, seen: Seen) -> Iterator[TableName]:
    """Yields the tables that SQL names in a schema which lacks them. A name with no schema may be in any schema."""
    listed = {table.name.table.lower() for table in seen.tables if not table.columns}
    schemas = defaultdict(list)
    for schema in sorted(seen.schemas):
        schemas[schema[1].lower()].append(schema)
    for name in sorted({table for site in sites for table, _ in tables_in(site) if len(table) > 1}):
        if not (any(map(is_pattern, name)) or name[-1].lower() in listed or known.candidates(name)):
            places = (each for each in schemas[name[-2].lower()] if is_same_table(name[:-1], each))
            if place := next(places, None):
                yield TableName(*place, name[-1].lower())


def _differ(shape: TableShape, other: TableShape | None, questions: Iterable[Question]) -> bool:
    if other is None or (shape.is_gone, shape.missing) != (other.is_gone, other.missing):
        return True
    return any(each.answer(shape) != each.answer(other) for each in questions)
