"""Finds the queries that name what a change affects."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache

from lookgen.analysis.resolve.project import ResolvedProject
from lookgen.errors import LookgenError
from lookgen.looker.api import LookerApi
from lookgen.looker.content import AskedQuery, Inventory
from lookgen.looker.models import ANY_VIEW, LookerModels
from lookgen.looker.scope import Affected
from lookgen.plumbing.text import listed, one_line
from lookgen.result.usage import FieldUsage, Usage

Where = tuple[str, str]  # a model and an explore
_KINDS = ("dashboard", "Look", "schedule", "alert")


class QueryIndex:
    def __init__(self, api: LookerApi, models: LookerModels) -> None:
        inventory, self._models = Inventory(api), models
        self._doubts = inventory.doubts
        self._queries: defaultdict[Where, defaultdict[str, list[AskedQuery]]] = defaultdict(lambda: defaultdict(list))
        # The names in each explore's queries, by field without its alias.
        self._names: defaultdict[str, defaultdict[Where, set[str]]] = defaultdict(lambda: defaultdict(set))
        self._explores_called: defaultdict[str, set[Where]] = defaultdict(set)
        self._explores_by_view = cache(self._explores_naming)
        self._cut_off: set[Where] = set()
        for query in inventory.queries:
            where = query.model, query.explore
            for name in query.names:
                self._queries[where][name].append(query)
                self._names[name.partition(".")[2]][where].add(name)
                self._explores_called[query.explore].add(where)
            if query.is_cut_off:
                self._cut_off.add(where)

    def usage(self, affected: Affected, project: ResolvedProject) -> Usage:
        doubts = list(self._doubts)
        if project.models and not self._models.projects_of(project):
            models = listed(list(project.models))
            doubts.append(f"Looker has none of the project's models ({models}), or does not show them to this user.")
        views, names = {ANY_VIEW, *(view for view, _ in affected.fields)}, {name for _, name in affected.fields}
        found: defaultdict[str, set[AskedQuery]] = defaultdict(set)
        for where in self._explores_for(affected, project):
            try:
                aliases = self._models.views_of(project, *where)
            except LookgenError as error:
                doubts.append(one_line(str(error)))
                continue
            is_imported = aliases and where[0] not in project.models
            parts = affected.parts_of(where[1]) if is_imported else affected.parts.get(where, set())
            if not parts and views.isdisjoint(aliases.values()):
                continue
            if where in self._cut_off:
                doubts.append(f"Looker cut off a long query of explore {where[1]}, in model {where[0]}.")
            queries = self._queries[where]
            for name in queries if parts else (name for field in names for name in self._names[field].get(where, ())):
                alias, _, field = name.partition(".")
                view = aliases.get(alias, "")
                is_extended = view == ANY_VIEW and field in names
                if is_extended or (view, field) in affected.fields or not parts.isdisjoint(("", alias, name)):
                    found[name if view in ("", ANY_VIEW) else f"{view}.{field}"].update(queries[name])
        return Usage(tuple(_tallied(found)), tuple(sorted(set(doubts))))

    def _explores_for(self, affected: Affected, project: ResolvedProject) -> set[Where]:
        untouched = frozenset(project.models.keys() - affected.models if affected.models else ())
        found = {where for where in self._cut_off if affected.fields and where[0] not in untouched}
        for view, field in affected.fields:
            by_view = self._explores_by_view(field, project, untouched)
            found.update(by_view.get(view, ()), by_view.get(ANY_VIEW, ()))
        others = {where for _, explore in affected.parts for where in self._explores_called.get(explore, ())}
        found.update(where for where in others if where[0] not in project.models)
        return found.union(where for where in affected.parts if where[0] in project.models)

    def _explores_naming(self, field: str, project: ResolvedProject, less: frozenset[str]) -> dict[str, set[Where]]:
        """Finds the explores whose queries name a field, by the view that it is of. `less` are models to leave out."""
        found = defaultdict(set)
        for where, names in self._names[field].items():
            if where[0] not in less:
                try:
                    aliases = self._models.views_of(project, *where)
                except LookgenError:  # it may be any, and `usage` gives the doubt
                    found[ANY_VIEW].add(where)
                    continue
                for name in names:
                    found[aliases.get(name.partition(".")[0], "")].add(where)
        return found


def _tallied(found: dict[str, set[AskedQuery]]) -> Iterator[FieldUsage]:
    for field, queries in sorted(found.items()):
        content = {(each.kind, each.id): each for each in sorted({it.saved_in for it in queries if it.saved_in})}
        in_order = sorted(content.values(), key=lambda each: (_KINDS.index(each.kind), each.title, each.id))
        yield FieldUsage(field, tuple(in_order), sum(query.runs for query in queries))
