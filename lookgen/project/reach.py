"""Notices generated views that Looker's users cannot get to."""

from collections.abc import Collection, Iterator

from lookgen.analysis.resolve.project import ResolvedProject
from lookgen.findings import Finding, Severity
from lookgen.record import EXPLORE_SUFFIX, VIEW_SUFFIX
from lookgen.text import listed

NOTHING_TO_EXPLORE = "nothing-to-explore"


def out_of_reach(project: ResolvedProject, base: str, new_views: Collection[str]) -> Iterator[Finding]:
    """`new_views` are paths. A project with no model may be there to be imported, so it hears only as views arrive."""
    if project.models:
        yield from views_not_included(project, base, new_views)
        yield from nothing_to_explore(project, base)
    elif new_views:
        fix = f'Write a .model.lkml file with a connection, include: "/{base}/**/*.lkml" and {_an_explore(project)}'
        yield Finding(NOTHING_TO_EXPLORE, "there is no model, so nothing can be explored", fix, severity=Severity.NOTE)


def views_not_included(project: ResolvedProject, base: str, paths: Collection[str]) -> Iterator[Finding]:
    if missing := sorted(path for path in paths if not project.is_in_a_model(path)):
        names = listed([project.sources.records[path].view for path in missing])
        pattern = f"{base}/**/*{VIEW_SUFFIX}" if missing[1:] else missing[0]
        message = f"no model includes the generated view{'s' * bool(missing[1:])} {names}"
        yield Finding("view-not-included", message, f'Add include: "/{pattern}" to a model.')


def nothing_to_explore(project: ResolvedProject, base: str) -> Iterator[Finding]:
    """A model may have explores in a project that is not here, or in a file that cannot be read."""
    for model in project.models.values():
        if model.may_hide("explore", "") or any(not model.is_abstract("explore", x) for x in model.names("explore")):
            return
    if any(path.endswith(EXPLORE_SUFFIX) for path in project.sources.records):
        fix = f'Add include: "/{base}/**/*{EXPLORE_SUFFIX}" to a model.'
    else:
        fix = f"Add {_an_explore(project)} to a model, or set `explores: true` to have one for each table."
    yield Finding(NOTHING_TO_EXPLORE, "no model has an explore, so nothing can be explored", fix)


def _an_explore(project: ResolvedProject) -> str:
    return f"explore: {min(project.sources.generated_views, default='VIEW')} {{}}"
