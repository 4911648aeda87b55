"""Tells which views lead to no other view, and so read only the tables that they name, whatever model has them."""

from collections.abc import Container, Hashable, Iterable
from functools import cache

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
        firsts: dict[Hashable, Model] = {}
        self._first_like = cache(lambda model: firsts.setdefault(_views_and_explores_of(model), model))

    def tables(self, view: View, model: Model) -> set[Parts] | None:
        """Finds every table that a view's SQL may read, or gives None if the view may lead to another."""
        if view not in self._of_views:
            sources = self._binder.project.sources  # whose stock fields read only their own row
            written = {layer.path for layer in view.block.layers if not sources.is_stock(layer.path)}
            # These snippets are not kept, since most are never looked at again.
            sites = sites_of_view(view, model, Snippets(self._syntax), written)
            self._of_views[view] = None if _refers_to_others(view) else _tables_named(sites, [view.name])
        giving = self._binder.sites_giving_rows(view, model)
        if any(site.explore for site in giving):
            return None
        generated = names_of(view.record, self._binder.project.sources.constants()) if view.record else ()
        return _all_of([self._of_views[view], _tables_named(giving, [view.name]), set(generated)])

    def tables_of_explore(self, explore: Explore, model: Model) -> set[Parts] | None:
        """Finds every table that an explore's own SQL may read, or gives None if that may lead beyond its views."""
        own = _tables_named(sites_of_explore(explore, model, self._binder.snippets), explore.views)
        return _all_of([own, *(self.tables(view, model) if view else None for view in explore.views.values())])

    def outlook(self, view: View, model: Model) -> Hashable:
        """Gives a value that is equal only for models in which a view's fields have the same origins."""
        if self.tables(view, model) is None:
            return view, self._first_like(model)
        return view, *(site.snippet for site in self._binder.sites_giving_rows(view, model))


def _all_of(parts: list[set[Parts] | None]) -> set[Parts] | None:
    return None if None in parts else {table for each in parts for table in each or ()}


def _views_and_explores_of(model: Model) -> Hashable:
    explores = (node for (key, _), nodes in model.statements.items() if key == "explore" for node in nodes)
    return model.outlook("explore"), *explores


def _refers_to_others(view: View) -> bool:
    """Whether a view takes a value from elsewhere by other means than SQL. A drill takes none."""
    references = (each for block, own in view.references.items() if block.key != "set" for each in own)
    return (
        bool(native.explore_sources(view))
        or any("suggest_dimension" in block.parameters for block in view.field_blocks)
        or any(each.view not in ("", view.name) and each.parameter != "drill_fields" for each in references)
    )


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
