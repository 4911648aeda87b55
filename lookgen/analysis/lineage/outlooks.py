"""Tells which models give a view the same lineage, so that it is worked out for one of them."""

from collections.abc import Hashable
from functools import cache
from typing import NamedTuple

from lookgen.analysis.lineage.binding import DEEPEST, Binder
from lookgen.analysis.lineage.confined import Confined, aliases_read, queries_an_explore
from lookgen.analysis.lineage.sites import sites_of_view
from lookgen.analysis.resolve.model import Model
from lookgen.analysis.resolve.objects import View


class _Named(NamedTuple):
    """The other views that a view names."""

    tables: list[str]  # as in ${orders.SQL_TABLE_NAME}
    aliases: list[str]  # as in ${orders.id}, to which an explore may give another meaning


class Outlooks:
    def __init__(self, binder: Binder, confined: Confined) -> None:
        self._binder, self._confined, self._named = binder, confined, cache(self._named_by)
        self._numbers: dict[Hashable, int] = {}
        self._of_views: dict[tuple[View, Model], int] = {}
        self._of_model = cache(lambda model: self._number(_views_and_explores_of(model)))
        self._depth = 0

    def of(self, view: View, model: Model) -> int:
        """Gives a number that is equal only for models in which a view's fields have the same origins."""
        if (view, model) not in self._of_views:
            self._of_views[view, model] = self._number((view, self._of_model(model)))  # at once, for a circle
            self._depth += 1
            if self._depth <= DEEPEST and (context := self._context(view, model)) is not None:
                self._of_views[view, model] = self._number((view, context))
            self._depth -= 1
        return self._of_views[view, model]

    def _context(self, view: View, model: Model) -> tuple[object, ...] | None:
        """Gives all of a model that bears on a view's lineage, or None if that may be any of its explores."""
        if self._confined.tables(view, model) is not None:
            return tuple(site.snippet for site in self._binder.sites_giving_rows(view, model))
        named = None if view.name in model.joined else self._named(view)
        if named is None or any(alias in model.explores_by_alias for alias in named.aliases):
            return None
        others = (self._binder.view(name, model) for name in (*named.tables, *named.aliases))
        return tuple(self.of(other, model) if other else None for other in others)

    def _named_by(self, view: View) -> _Named | None:
        if queries_an_explore(view):
            return None
        snippets = [site.snippet for site in sites_of_view(view, self._binder.project.whole, self._binder.snippets)]
        tables = {name for each in snippets for name in each.views}
        aliases = {alias for each in snippets for alias, name in each.fields if name != "SQL_TABLE_NAME"}
        return _Named(sorted(tables), sorted((aliases | aliases_read(view)) - {"", view.name}))

    def _number(self, outlook: Hashable) -> int:
        return self._numbers.setdefault(outlook, len(self._numbers))


def _views_and_explores_of(model: Model) -> Hashable:
    explores = (node for (key, _), nodes in model.statements.items() if key == "explore" for node in nodes)
    return model.outlook("explore"), *explores
