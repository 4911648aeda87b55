"""Finds the fields that LookML dashboards filter on. Looker drops a filter whose field is missing or is not granted."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from lookgen.analysis.resolve.objects import Explore
from lookgen.analysis.resolve.project import ResolvedProject
from lookgen.lookml.dashboard import items_of
from lookgen.lookml.tree import Node
from lookgen.result.changes import Change, ChangeKind

_FIELD = re.compile(r"(?<!\w)(\w++)\.(\w+)")
_FIX = "Whoever lacks the grant would see the tiles unfiltered. Take the filter off, or merge by hand."


class _Filter(NamedTuple):
    explore: Explore | None  # None if it cannot be told
    alias: str
    field: str
    node: Node
    is_shared: bool  # as one of the dashboard's own is, to which tiles of any explore may listen


def with_grants_judged(changes: Sequence[Change], project: ResolvedProject) -> list[Change]:
    """Holds each further grant that would take a filter off a dashboard."""
    filters = DashboardFilters(project)

    def judged(change: Change) -> Change:
        if change.kind is not ChangeKind.ACCESS_NARROWED:
            return change
        behind = (
            filters.through(change.explore, change.join) if change.explore else filters.on(change.view, change.fields)
        )
        if (node := next(behind, None)) is None:
            return change
        message = f"{change.message}, and a dashboard filters on it at {node.path}:{node.line}"
        return replace(change, kind=ChangeKind.PARAMETER_CHANGED, message=message, fix=_FIX)

    return list(map(judged, changes))


class DashboardFilters:
    def __init__(self, project: ResolvedProject) -> None:
        self._project = project

    def on(self, view: str, fields: Collection[str]) -> Iterator[Node]:
        """Yields the filters on some fields of a view, or on any of its fields if none is given."""
        return (each.node for each in self._by_view.get(view, ()) if not fields or each.field in fields)

    def through(self, explore: str, join: str) -> Iterator[Node]:
        """Yields the filters that go with a join. With a whole explore its tiles go too, so only shared ones count."""
        found = (each for each in self._all if each.explore is None or each.explore.name == explore)
        return (each.node for each in found if (each.alias == join if join else each.is_shared and each.explore))

    @cached_property
    def _by_view(self) -> dict[str, list[_Filter]]:
        found: dict[str, list[_Filter]] = {}
        for each in self._all:
            explores = [each.explore] if each.explore else self._project.whole.explores_by_alias.get(each.alias, [])
            for view in {explore.view_names.get(each.alias, each.alias) for explore in explores} or {each.alias}:
                found.setdefault(view, []).append(each)
        return found

    @cached_property
    def _all(self) -> list[_Filter]:
        project = self._project
        paths = (path for path in project.sources.dashboards if project.is_in_a_model(path) or not project.models)
        return [
            each for path in sorted(paths) for dashboard in project.sources.nodes(path) for each in self._of(dashboard)
        ]

    def _of(self, dashboard: Node) -> Iterator[_Filter]:
        for part in items_of(dashboard, "filters"):
            yield from self._named(part, list(part.each("field")), is_shared=True)
        for tile in items_of(dashboard, "elements"):
            for query in (tile, *items_of(tile, "merged_queries")):
                yield from self._named(query, list(_conditions(query)), is_shared=False)

    def _named(self, query: Node, conditions: list[Node], *, is_shared: bool) -> Iterator[_Filter]:
        named = self._project.models.get(query.get("model"))
        for model in [named] if named else self._project.models_of(query.path):
            explore = model.explore(query.get("explore")) if query.get("explore") else None
            for node in conditions:
                found = _FIELD.findall(f"{node.key} {node.value}")
                yield from (_Filter(explore, alias, field, node, is_shared) for alias, field in found)


def _conditions(node: Node, *, is_within: bool = False) -> Iterator[Node]:
    """Yields the entries of a query's filters, and of its custom measures' filters."""
    for child in (*(node.children or ()), *(node.items or ())):
        is_condition = is_within or child.key in ("filters", "listen", "filter_expression")
        if is_condition or (child.key == "dynamic_fields" and "filter" in child.value):  # older ones are JSON
            yield child
        if child.key != "merged_queries":
            yield from _conditions(child, is_within=is_condition)
