"""Tells which views lead to no other view, and so read only the tables that they name, whatever model has them."""

from collections.abc import Container, Iterable

from lookgen.analysis.lineage import native
from lookgen.analysis.lineage.binding import Binder
from lookgen.analysis.lineage.sites import Site, sites_of_explore, sites_of_view
from lookgen.analysis.lineage.snippets import Snippets
from lookgen.analysis.lineage.tables import folded, names_of
from lookgen.analysis.resolve.model import Model
from lookgen.analysis.resolve.objects import Explore, View
from lookgen.warehouse.syntax import SqlSyntax
from lookgen.warehouse.trace import Parts


class Confined:
    def __init__(self, binder: Binder, syntax: SqlSyntax | None) -> None:
        self._binder, self._syntax = binder, syntax
        self._of_views: dict[View, set[Parts] | None] = {}

    def tables(self, view: View, model: Model) -> set[Parts] | None:
        """Finds every table that a view's SQL may read, or gives None if the view may lead to another."""
        if view not in self._of_views:
            sources = self._binder.project.sources  # whose stock fields read only their own row
            written = {layer.path for layer in view.block.layers if not sources.is_stock(layer.path)}
            # These snippets are not kept, since most are never looked at again.
            sites = sites_of_view(view, model, Snippets(self._syntax), written)
            leads_on = queries_an_explore(view) or aliases_read(view)
            self._of_views[view] = None if leads_on else _tables_named(sites, [view.name])
        giving = self._binder.sites_giving_rows(view, model)
        if any(site.explore for site in giving):
            return None
        generated = names_of(view.record, self._binder.project.sources.constants()) if view.record else ()
        return _all_of([self._of_views[view], _tables_named(giving, [view.name]), set(generated)])

    def tables_of_explore(self, explore: Explore, model: Model) -> set[Parts] | None:
        """Finds every table that an explore's own SQL may read, or gives None if that may lead beyond its views."""
        own = _tables_named(sites_of_explore(explore, model, self._binder.snippets), explore.views)
        return _all_of([own, *(self.tables(view, model) if view else None for view in explore.views.values())])


def _all_of(parts: list[set[Parts] | None]) -> set[Parts] | None:
    return None if None in parts else {table for each in parts for table in each or ()}


def queries_an_explore(view: View) -> bool:
    """Whether a view may take its rows, or a field's suggestions, from an explore."""
    is_suggested = any("suggest_dimension" in block.parameters for block in view.field_blocks)
    return is_suggested or bool(native.explore_sources(view))


def aliases_read(view: View) -> set[str]:
    """Gives the names of the other views that a view's references take a value from. A drill takes none."""
    references = (each for block, own in view.references.items() if block.key != "set" for each in own)
    return {each.view for each in references if each.parameter != "drill_fields"} - {"", view.name}


def _tables_named(sites: Iterable[Site], aliases: Container[str]) -> set[Parts] | None:
    """Finds the tables that some SQL names, or gives None if it may name a view that is not among `aliases`."""
    found: set[Parts] = set()
    for site in sites:
        snippet = site.snippet
        if snippet.views or any(alias and alias not in aliases for alias, _ in snippet.fields):
            return None
        for trace in snippet.traces:
            # Within a field, a name that Looker did not put there may be of any view in the query.
            is_loose = any(read.may_be_outside and not read.path.startswith("_looker_") for read in trace.reads)
            if trace.unparsed or (is_loose and not (site.gives_rows or site.explore)):
                return None
            found.update(name for table, _ in trace.tables for name in (table, folded(table)))
    return found
