"""Holds a new field or join whose name existing SQL or Liquid already uses, since that then means something else."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from lookgen.analysis.compare.dashboard_filters import DashboardFilters
from lookgen.analysis.compare.sql import inputs_of
from lookgen.analysis.compare.surroundings import ModelPair, bare_among, models_seeing, nodes_in, sql_in
from lookgen.analysis.resolve import defaults
from lookgen.analysis.resolve.model import Model
from lookgen.analysis.resolve.objects import View
from lookgen.analysis.resolve.project import ResolvedProject
from lookgen.lookml.language import CAPTIONS, FORCING_JOINS
from lookgen.lookml.liquid import has_liquid
from lookgen.lookml.references import LIQUID_TAG, is_sql, references_in, variables_in
from lookgen.lookml.tree import Node
from lookgen.result.changes import Change, ChangeKind
from lookgen.warehouse.syntax import KEYWORDS, TYPES_AND_UNITS, SqlSyntax
from lookgen.warehouse.tokens import names_in

_ONLY_NAMING = (*CAPTIONS, "drill_fields", "fields")


def with_arrivals_judged(
    changes: Sequence[Change], old: ResolvedProject, new: ResolvedProject, syntax: SqlSyntax | None
) -> list[Change]:
    earlier = _EarlierUses(old, syntax)

    def judged(change: Change) -> Change:
        if change.kind is ChangeKind.FIELDS_ADDED and change.fields:
            uses = (node for pair in models_seeing(change, old, new) for node in earlier.of_fields(change, pair.old))
        elif change.kind is ChangeKind.EXPLORE_ADDED and change.join:
            uses = (node for pair in models_seeing(change, old, new) for node in earlier.of_join(change, pair))
        else:
            return change
        if (use := next(uses, None)) is None:
            return change
        message = f"{change.message}, which takes a name that was in use at {use.path}:{use.line}"
        return replace(change, kind=ChangeKind.SQL_CHANGED, message=message)

    return list(map(judged, changes))


class _EarlierUses:
    def __init__(self, project: ResolvedProject, syntax: SqlSyntax | None) -> None:
        self._project, self._syntax, self._filters = project, syntax, DashboardFilters(project)

    def of_fields(self, change: Change, model: Model) -> Iterator[Node]:
        """Yields the Liquid and the dashboard filters that already name one of the new fields.

        Liquid takes an unknown name for nothing, and a dashboard drops its filter. SQL that had one never ran.
        """
        names = set(change.fields)
        yield from self._filters.on(change.view, names)
        paths = sorted({path for name in names for path in self._paths_by_word.get(name, ())})
        if not paths or (view := model.view(change.view)) is None or not (names := names - view.fields.keys()):
            return
        joined = model.joined.get(change.view, ())
        aliases = {change.view, *(alias for _, alias in joined)}
        own = [view.block, *(explore.block for explore, alias in joined if alias == explore.base)]
        for node in (node for block in own for node in block.walk() if _has_acting_liquid(node)):
            named = {each.name for each in references_in(node) if not each.view and not each.is_in_sql}
            yield from [node] * bool(names & (named | variables_in(node.value)))
        for top in (top for path in filter(model.includes_file, paths) for top in model.sources.nodes(path)):
            for node in filter(_has_acting_liquid, _leaves(top)):
                found = (each for each in references_in(node) if not each.is_in_sql)
                yield from (node for each in found if each.view in aliases and each.name in names)

    def of_join(self, change: Change, models: ModelPair) -> Iterator[Node]:
        old, new, alias = models.old.explore(change.explore), models.new.explore(change.explore), change.join
        if old is None or new is None:
            return
        for node in nodes_in(old):
            if node.key in FORCING_JOINS:
                yield from (item for item in node.listed if item.value == alias)
            elif _has_acting_liquid(node) and alias in node.value:
                yield from (node for each in references_in(node) if (each.view or each.name) == alias)
        for node in old.block.walk():  # such as an always_filter
            yield from (node for each in references_in(node) if each.view == alias and node.key != "fields")
        taken = {alias.lower(), *_columns_of(new.views.get(alias), self._syntax)} - KEYWORDS - TYPES_AND_UNITS
        for node in sql_in(old):
            is_qualifier = alias.lower() in node.value.lower() and alias.lower() in (
                name.lower() for name in names_in(node.value, self._syntax).qualifiers
            )
            yield from [node] * bool(is_qualifier or bare_among(taken, node.value, self._syntax))

    @cached_property
    def _paths_by_word(self) -> dict[str, list[str]]:
        """Lists the files in whose Liquid each word stands. Few names are among them, so few need a closer look."""
        found, sources = defaultdict(list), self._project.sources
        for path in sources.files:
            text = sources.filled(path)
            for word in set(re.findall(r"\w+", " ".join(LIQUID_TAG.findall(text)))) if has_liquid(text) else ():
                found[word].append(path)
        return found


def _has_acting_liquid(node: Node) -> bool:
    return node.key not in _ONLY_NAMING and has_liquid(node.value)


def _leaves(node: Node) -> Iterator[Node]:
    if node.children is None:
        yield node
    for child in node.children or ():
        yield from _leaves(child)


def _columns_of(view: View | None, syntax: SqlSyntax | None) -> set[str]:
    """Gives the columns that a view's table is seen to have, in lower case."""
    if view is None:
        return set()
    texts = [node.value for field in view.field_blocks for node in field.walk() if is_sql(node.key)]
    texts += (defaults.of_field(field, view).get("sql", "") for field in view.field_blocks if not field.get("sql"))
    read = (name.partition("${TABLE}.")[2] for text in texts for name in inputs_of(text, syntax))
    recorded = (column.column for column in view.record.columns) if view.record else ()
    return {name.strip('"`').lower() for name in (*read, *recorded) if name}
