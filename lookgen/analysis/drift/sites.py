"""The SQL that does not follow the warehouse by itself: people's, and what rules and templates have written."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import filterfalse

from lookgen.analysis.drift.history import TableHistory
from lookgen.analysis.lineage.sites import Site
from lookgen.analysis.lineage.state import State
from lookgen.analysis.lineage.tables import folded, own_record, word_of
from lookgen.analysis.lint.mends import without_the_selection
from lookgen.analysis.resolve.model import Model
from lookgen.analysis.resolve.objects import View
from lookgen.catalog import TableName
from lookgen.findings import Finding, Severity
from lookgen.stored.delta import table_delta
from lookgen.stored.record import ViewRecord, is_generated, split_record
from lookgen.warehouse.trace import ColumnRead, Parts


def written_sites(sites: Iterable[Site], state: State) -> Iterator[Site]:
    """Yields the sites that are to be checked.

    One that may mean something else in another model comes once for each meaning, with the models that share it.
    """
    groups: dict[View, list[list[Model]]] = {}
    for site in filterfalse(_is_an_orphan, sites):
        if not (site.view and site.others):
            yield from site.in_each_model
            continue
        if site.view not in groups:
            groups[site.view] = _by_outlook(site.view, [site.model, *site.others], state)
        yield from (replace(site, model=models[0], others=models[1:]) for models in groups[site.view])


def _by_outlook(view: View, models: Iterable[Model], state: State) -> list[list[Model]]:
    """Groups the models in which a view's fields have the same origins."""
    groups: dict[int, list[Model]] = {}
    for model in models:
        groups.setdefault(state.outlooks.of(view, model), []).append(model)
    return list(groups.values())


def files_near(tables: Iterable[TableName], history: TableHistory) -> list[str]:
    """Lists the files whose SQL a change to some tables could harm.

    This only spares parsing the other generated files.
    """
    near, project = history.after.near, history.after.project
    records, written = project.sources.records, set(near.written)
    peoples = (path for path in near.written if path not in records or not project.is_left_alone(path))
    generated = dict.fromkeys(path for table in tables for path in near.files(folded(table)))
    harmed = (path for path in generated if path in written or _names_a_changed_column(path, history))
    return list(dict.fromkeys([*peoples, *harmed]))


def reads_in(site: Site) -> Iterator[ColumnRead]:
    return (read for trace in site.snippet.traces for read in trace.reads)


def tables_in(site: Site) -> Iterator[tuple[Parts, int]]:
    """Yields the tables that some SQL names, each with its line."""
    return (each for trace in site.snippet.traces for each in trace.tables)


def is_peoples(site: Site) -> bool:
    return not is_generated(site.snippet.node.source.text)


def fault(site: Site, line: int, code: str, message: str, fix: str = "", *, is_old: bool = False) -> Finding:
    """Makes a finding at a line of some SQL.

    It holds a merge, unless the project had the fault before lookgen first looked (`is_old`).
    """
    path, line, subject = site.place(line)
    return Finding(code, f"{subject} {message}", fix, path, line, Severity.WARNING if is_old else Severity.ERROR)


def of_a_missing_column(finding: Finding, site: Site, history: TableHistory, table: TableName, path: str) -> Finding:
    """Notes on a finding which column is missing.

    A field that does no more than select that column gets an edit that removes it.
    """
    edits = without_the_selection(site.field, site.view, history.after.project) if site.field and site.view else ()
    return replace(finding, missing=f"{table}.{path}", edits=edits)


def _names_a_changed_column(path: str, history: TableHistory) -> bool:
    """Whether a generated file, whose SQL stays within its own table, may read a column that is not as it was."""
    old, new = history.before.project, history.after.project
    had, record = old.sources.records.get(path), new.sources.records.get(path)
    if not isinstance(record, ViewRecord) or record.table in new.ledger.shapes:
        return True
    if not isinstance(had, ViewRecord):
        return False
    delta, lookml = table_delta(had, record), split_record(new.sources.files[path])[0].lower()
    is_altered = any((was.column, was.type) != (now.column, now.type) for was, now in delta.stayed)
    return is_altered or any(word_of(each.column) in lookml for each in delta.went)


def _is_an_orphan(site: Site) -> bool:
    """Whether a site is a field with no SQL in a refinement of a generated view.

    If the column of such a field is gone, lint reports that.
    """
    return bool(own_record(site.view)) and site.snippet.node.children is not None
