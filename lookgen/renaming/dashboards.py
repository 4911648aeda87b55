"""Renames fields in LookML dashboards: in each tile's query, and in the settings of its chart."""

import re
from collections.abc import Callable, Iterable, Iterator

from lookgen.analysis.resolve.objects import Explore, View
from lookgen.analysis.resolve.project import ResolvedProject
from lookgen.lookml.dashboard import items_of
from lookgen.lookml.editing import Edit
from lookgen.lookml.tree import Node
from lookgen.renaming.mentions import Mentions

NewName = Callable[[View, str], str | None]  # of a view's field, if it is one that is renamed

_PROSE = ("name", "title", "title_text", "subtitle_text", "body_text", "note_text", "note", "description")
_FIELD = re.compile(r"(?<![\w.])(\w+)\.(\w+)(?!\w)")


def rename_in_dashboards(
    project: ResolvedProject, paths: Iterable[str], new_name: NewName, names: set[str], mentions: Mentions
) -> None:
    """`names` are the old names of the fields."""
    for path in (path for path in paths if path in project.sources.dashboards):
        for dashboard in project.sources.nodes(path):
            for part in (*items_of(dashboard, "elements"), *items_of(dashboard, "filters")):
                for node, queries in _naming_fields(part):
                    explores = [explore for query in queries for explore in _explores_of(query, project)]
                    for found in _FIELD.finditer(node.source.text, node.start, node.end):
                        if found[2] in names:
                            _rename(found, node, explores, new_name, mentions)


def _naming_fields(part: Node) -> Iterator[tuple[Node, list[Node]]]:
    """Yields each setting of a tile or a filter, with the queries whose fields it may name."""
    merged = list(items_of(part, "merged_queries"))
    for node in part.children or ():
        if node.key not in (*_PROSE, "merged_queries"):
            yield node, [part, *merged]
    for query in merged:
        yield from ((node, [query]) for node in query.children or () if node.key not in (*_PROSE, "join_fields"))
        for node in (each for pair in items_of(query, "join_fields") for each in pair.children or ()):
            yield node, merged[:1] if node.key == "source_field_name" else [query]


def _rename(found: re.Match[str], node: Node, explores: list[Explore], new_name: NewName, mentions: Mentions) -> None:
    views = [view for explore in explores if (view := explore.views.get(found[1]))]
    for view in views:
        new = new_name(view, found[2])
        mentions.change(node, found.start(), [Edit(*found.span(2), new)] if new else [])
    if not explores:
        mentions.doubt(node, found.start(), "this part of the dashboard names no explore that is here")


def _explores_of(query: Node, project: ResolvedProject) -> Iterator[Explore]:
    models = [project.models.get(name)] if (name := query.get("model")) else project.models_of(query.path)
    return (explore for model in models if model and (explore := model.explore(query.get("explore"))))
