"""Finds the warehouse's tables that an explore reads, or one query of it."""

from collections.abc import Collection, Iterable, Iterator
from functools import cache

from lookgen.analysis.lineage import native
from lookgen.analysis.lineage.origins import OF_FIELD, Origin
from lookgen.analysis.lineage.sites import sites_of_explore
from lookgen.analysis.lineage.state import State
from lookgen.analysis.lineage.tracing import FILLER, OF_VIEW
from lookgen.analysis.resolve.model import Model
from lookgen.analysis.resolve.objects import Explore, View
from lookgen.lookml.references import Reference, references_in
from lookgen.warehouse.trace import ANY_TABLE, Parts

TablesRead = set[tuple[Parts, bool]]  # each with whether it is surely read, and not only a word of unparsed SQL

_OF_EVERY_QUERY = ("sql_always_where", "sql_always_having", "always_filter", "conditionally_filter", "access_filter")


class ExploreReads:
    def __init__(self, state: State) -> None:
        self._state, self._lineage = state, state.lineage
        self.of_view, self._of_rows = cache(self._of_view), cache(self._rows)
        self._querying = cache(_fields_that_may_query)  # models share most views

    def of_explore(self, explore: Explore, model: Model) -> TablesRead:
        views = filter(None, explore.views.values())
        conditions = self._of_subqueries(explore, model, explore.views)
        return conditions.union(*(self.of_view(view, model) for view in views))

    def of_query(self, explore: Explore, model: Model, fields: Iterable[str]) -> TablesRead:
        """Looker joins only what a query's fields need. Each of those is written as alias.field, in any letter case."""
        views, tables = self._needs(explore, model, fields)
        return tables.union(*(self._of_rows(view, model) for view in views))

    def _needs(self, explore: Explore, model: Model, fields: Iterable[str]) -> tuple[list[View], TablesRead]:
        """Gives the views that a query joins, and the tables that its fields and conditions read."""
        aliases = {alias.lower(): alias for alias in explore.views}
        needed, origins = [explore.base, *explore.block.items("always_join")], list[Origin]()
        for name in (*fields, *_fields_of_every_query(explore)):
            written, _, field = name.lower().partition(".")
            if view := explore.views.get(alias := aliases.get(written, "")):
                needed.append(alias)
                spelled = field if field in view.fields else next((it for it in view.fields if it.lower() == field), "")
                origins += self._lineage.of_field(view, spelled, model)
        needed = list(dict.fromkeys([*needed, *(each.via for each in origins)]))
        for alias in needed:
            if join := explore.joins.get(alias):
                needed += (other for other in explore.joined_to(join) if other not in needed)
        views = list(filter(None, map(explore.views.get, needed)))
        return views, _tables(origins) | self._of_subqueries(explore, model, needed)

    def _rows(self, view: View, model: Model) -> TablesRead:
        """A native derived table on the way reads every view that its query joins, whatever it selects."""
        found, pending, seen = TablesRead(), [view], {view}
        for each in pending:
            found |= _tables(self._lineage.of_rows(each, model))
            sites = self._state.binder.sites_giving_rows(each, model)
            further = [self._state.binder.view(name, model) for site in sites for name in site.snippet.views]
            for source in native.explore_sources(each):
                if explore := model.explore(source.name) or self._state.project.whole.explore(source.name):
                    asked = (*native.selected(source), *native.picking_rows(source))
                    views, tables = self._needs(explore, model, (_in_full(it, explore) for it in asked))
                    further, found = [*further, *views], found | tables
            pending += (other for other in dict.fromkeys(further) if other and other not in seen)
            seen.update(filter(None, further))
        return found

    def _of_view(self, view: View, model: Model) -> TablesRead:
        """Only a field with a subquery can read a table that the explore's views do not."""
        origins = (origin for name in self._querying(view) for origin in self._lineage.of_field(view, name, model))
        return self._of_rows(view, model) | _tables(origins)

    def _of_subqueries(self, explore: Explore, model: Model, aliases: Collection[str]) -> TablesRead:
        """Finds the tables that subqueries read in the explore's own conditions, and in the joins of those aliases."""
        sites = sites_of_explore(explore, model, self._state.snippets)
        own = (site for site in sites if site.subject.part in ("", *aliases) and _may_query(site.snippet.text))
        return _tables(origin for site in own for origin in self._lineage.of_site(site))


def _fields_that_may_query(view: View) -> list[str]:
    return [block.name for block in view.field_blocks if _may_query(" ".join(node.value for node in block.walk()))]


def _may_query(sql: str) -> bool:
    return any(word in sql.lower() for word in ("from", "join", "sql_table_name"))


def _fields_of_every_query(explore: Explore) -> Iterator[str]:
    for node in (node for layer in explore.block.layers for key in _OF_EVERY_QUERY for node in layer.each(key)):
        found = (each for part in node.walk() for each in references_in(part))
        yield from (_in_full(each, explore) for each in found)


def _in_full(field: Reference, explore: Explore) -> str:
    return f"{field.view or explore.base}.{field.name}"


def _tables(origins: Iterable[Origin]) -> TablesRead:
    named = (each for each in origins if each.table and each.table[0] not in (OF_VIEW, OF_FIELD))
    return {(each.table, each.is_sure) for each in named if each.table[-1] not in (FILLER, ANY_TABLE)}
