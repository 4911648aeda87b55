"""Takes the joins to views that are given back out of a generated explore, and into a refinement of it."""

from collections.abc import Collection
from typing import NamedTuple

from msgspec.structs import replace

from lookgen.adoption.including import include_of
from lookgen.analysis.resolve.objects import Explore
from lookgen.lookml.blocks import Block
from lookgen.lookml.editing import Edit, edited, removal
from lookgen.project.files import Project
from lookgen.stored.record import ExploreRecord, split_record, write_record


class SplitExplore(NamedTuple):
    generated: str  # as the next run would write it
    record: ExploreRecord
    refinement: str


def split_explore(project: Project, path: str, views: Collection[str]) -> SplitExplore:
    """Moves the joins of the `views` into a refinement, with those that lead through them, which a run would lose."""
    record, nodes = project.explores[path], project.resolved.sources.nodes(path)
    node = next(each for each in nodes if (each.key, each.value) == ("explore", record.view))
    explore, leaving = Explore(record.view, Block([node]), lambda _: None), set[str]()
    for alias, join in explore.joins.items():
        if explore.view_names[alias] in views or not leaving.isdisjoint(explore.joined_to(join)):
            leaving.add(alias)
    staying = {view for alias, view in explore.view_names.items() if alias not in leaving}
    files = {
        each: project.generated[each].view for each in project.resolved.includes.named_in(path) & {*project.generated}
    }
    needless = {each for each, view in files.items() if view not in staying}

    text, children = node.source.text, node.children or ()
    spans = [
        Edit(children[place - 1].end if place else node.value_start, each.end, "")
        for place, each in enumerate(children)
        if each.key == "join" and each.value in leaving
    ]
    includes = [
        each for each in nodes if each.key == "include" and project.resolved.includes.matched_by(each) & needless
    ]
    record = replace(record, joins={key: join for key, join in record.joins.items() if join.name not in leaving})
    lookml = split_record(edited(text, [*spans, *map(removal, includes)]))[0].rstrip("\n")
    joins = "".join(text[start:end] for start, end, _ in spans).lstrip("\n")
    heading = "\n".join(map(include_of, [path, *sorted(needless)]))
    return SplitExplore(
        f"{lookml}\n{write_record(record)}", record, f"{heading}\n\nexplore: +{record.view} {{\n{joins}\n}}\n"
    )
