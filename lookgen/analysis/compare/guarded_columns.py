"""Finds new SQL and new native derived tables that read a guarded column, by whatever name they reach it."""

from collections.abc import Collection, Iterator
from functools import cached_property

from lookgen.analysis.compare.exposure import all_read, grants_for, opened
from lookgen.analysis.compare.parameters import GRANTS
from lookgen.analysis.readers.sites import Site, sites_in, sites_of_view
from lookgen.analysis.readers.sql import SqlReaders
from lookgen.analysis.readers.targets import Target, target_of, target_of_view
from lookgen.analysis.resolve.model import Model
from lookgen.analysis.resolve.objects import View
from lookgen.analysis.resolve.project import ResolvedProject
from lookgen.analysis.resolve.snippets import FILLER, OWN_TABLE, Snippets, words_in
from lookgen.changes import Change
from lookgen.lookml.blocks import Block
from lookgen.lookml.references import Reference, Wants, reference, references_in
from lookgen.record import ViewRecord
from lookgen.warehouse.syntax import SqlSyntax

_Guarded = tuple[View, Block]
_Found = Iterator[tuple[Model, Change]]


def openings(old: ResolvedProject, new: ResolvedProject, paths: Collection[str], syntax: SqlSyntax | None) -> _Found:
    """In those files of the new project."""
    if paths and any(GRANTS in text for text in new.sources.files.values()):
        yield from _GuardedColumns(old, new, paths, syntax).openings()


class _GuardedColumns:
    """Among what `paths` declare. What a derived table selects is as well kept as the fields that show it."""

    def __init__(
        self, old: ResolvedProject, new: ResolvedProject, paths: Collection[str], syntax: SqlSyntax | None
    ) -> None:
        self._old, self._new, self._paths, self._snippets = old, new, paths, Snippets(syntax)
        self._sites = [
            each for site in sites_in(new, paths, self._snippets) for each in site.in_each_model if self._is_new(each)
        ]
        self._followed: set[tuple[Target, str, _Guarded]] = set()

    def openings(self) -> _Found:
        for model, view in self._views_in(self._paths):
            if view.derived_table and not any(each.derived_table for each in self._earlier(view, model)):
                for guarded, column in _read_natively(view.derived_table, model):
                    yield from self._selected(guarded, view, model, [column] * bool(column))
        guarding = self._new.sources.mentioning([GRANTS], self._new.paths) if self._sites else ()
        for model, view in self._views_in(list(filter(self._may_be_reached, guarding))):
            target = target_of_view(view, self._snippets, self._new.sources.constants())
            for site in sites_of_view(view, model, self._snippets):
                if site.field and site.field.key != "measure" and grants_for(site.field, view):
                    for column in _own_columns(site):
                        yield from self._read(target, column, (view, site.field))

    def _may_be_reached(self, path: str) -> bool:
        """A rule may guard a column in each of thousands of generated files."""
        record, constants = self._new.sources.records.get(path), self._new.sources.constants()
        if not (isinstance(record, ViewRecord) and self._new.is_left_alone(path)):
            return True
        names = target_of(record, constants).names
        return any(self._readers.may_reach(Target(names, view.view)) for view in record.all_views)

    @cached_property
    def _readers(self) -> SqlReaders:
        return SqlReaders(self._new, self._sites, self._snippets)

    def _read(self, target: Target, column: str, guarded: _Guarded) -> _Found:
        if (target, column, guarded) in self._followed:
            return
        self._followed.add((target, column, guarded))
        for reader in self._readers.of_column(target, column):
            view, field, model = reader.site.view, reader.site.field, reader.site.model
            if view and field and grants_for(guarded[1], guarded[0]) - grants_for(field, view):
                yield model, opened(view, field, *guarded)
            elif view and not field:
                yield from self._selected(guarded, view, model, () if reader.picks_rows else reader.feeds)

    def _selected(self, guarded: _Guarded, view: View, model: Model, columns: Collection[str]) -> _Found:
        """With no `columns` it picks the rows, which every field shows."""
        if grants_for(guarded[1], guarded[0]) - grants_for(view.block, view):
            yield from () if columns else [(model, opened(view, view.block, *guarded))]
            for column in columns:
                yield from self._read(Target(view=view.name), column, guarded)

    def _views_in(self, paths: Collection[str]) -> Iterator[tuple[Model, View]]:
        for model, (key, name) in self._new.declared_in(paths):
            if key == "view" and not model.is_abstract(key, name) and (view := model.view(name)):
                yield model, view

    def _earlier(self, view: View, model: Model) -> list[View]:
        """The view as it was, or else those that it extends."""
        before = self._old.models.get(model.name) or self._old.whole
        found = {each.name: before.view(each.name) or self._old.whole.view(each.name) for each in view.block.layers}
        return [own] if (own := found.get(view.name)) else list(filter(None, found.values()))

    def _is_new(self, site: Site) -> bool:
        """SQL that has changed is held anyway."""
        if site.view is None or site.explore or not (site.field or site.gives_rows):
            return False
        for view in self._earlier(site.view, site.model):
            had = view.block.blocks.get((site.field.key, site.field.name)) if site.field else view.block
            if had and (view.name == site.view.name or self._has_same_sql(view, site)):
                return False
        return True

    def _has_same_sql(self, view: View, site: Site) -> bool:
        sites = sites_of_view(view, site.model, self._snippets)
        return any((each.subject.part, each.snippet.text) == (site.subject.part, site.snippet.text) for each in sites)


def _own_columns(site: Site) -> set[str]:
    reads = (read for trace in site.snippet.traces for read in trace.reads if read.may_be_outside and not read.scopes)
    own = (OWN_TABLE, site.view.name.lower() if site.view else "")
    paths = (rest if alias in own else read.path for read in reads for alias, _, rest in [read.path.partition(".")])
    return {path for path in paths if path and FILLER not in path}


def _read_natively(table: Block, model: Model) -> Iterator[tuple[_Guarded, str]]:
    """Each guarded field that goes into its query, with the column that is made from it, if any."""
    for source in table.each("explore_source"):
        explore = model.explore(source.name)
        for found, column in _fields_named(source):
            view = explore.views.get(found.view or explore.base) if explore else None
            if view and (field := view.fields.get(found.name)):
                reads = all_read(field, view, model, value_only=True)
                yield from (((owner, read), column) for owner, read in reads if grants_for(read, owner))


def _fields_named(source: Block) -> Iterator[tuple[Reference, str]]:
    for node in source.walk(skip=("column", "derived_column")):
        yield from ((found, "") for found in references_in(node) if node.key != "sorts" or source.get("limit"))
    for column in source.each("column"):
        found = reference(column.get("field") or column.name, Wants.FIELD, column.node)
        derived = (each for each in source.each("derived_column") if column.name.lower() in words_in(each.get("sql")))
        yield from ((found, each.name) for each in (column, *derived))
