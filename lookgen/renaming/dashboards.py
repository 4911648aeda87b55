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
                merged = items_of(part, "merged_queries")
                for query in (part, *merged):
                    explores = [
                        each for one in (query, *merged * (query is part)) for each in _explores_of(one, project)
                    ]
                    for found in (each for each in _fields_in(query) if each[2] in names):
                        _rename(found, query, explores, new_name, mentions)


def _rename(found: re.Match[str], query: Node, explores: list[Explore], new_name: NewName, mentions: Mentions) -> None:
    views = [view for explore in explores if (view := explore.views.get(found[1]))]
    for view in views:
        new = new_name(view, found[2])
        mentions.change(query, found.start(), [Edit(*found.span(2), new)] if new else [])
    if not explores:
        mentions.doubt(query, found.start(), "this part of the dashboard names no explore that is here")


def _explores_of(query: Node, project: ResolvedProject) -> Iterator[Explore]:
    models = [project.models.get(name)] if (name := query.get("model")) else project.models_of(query.path)
    return (explore for model in models if model and (explore := model.explore(query.get("explore"))))


def _fields_in(query: Node) -> Iterator[re.Match[str]]:
    for node in query.children or ():
        if node.key not in (*_PROSE, "merged_queries"):
            yield from _FIELD.finditer(node.source.text, node.start, node.end)
