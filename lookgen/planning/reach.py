"""Notices generated views that Looker's users cannot get to."""

from collections.abc import Collection, Iterator

from lookgen.analysis.resolve.project import ResolvedProject
from lookgen.findings import Finding
from lookgen.plumbing.text import listed
from lookgen.stored.record import EXPLORE_SUFFIX, VIEW_SUFFIX


def first_model(base: str, view: str) -> str:
    """Gives the advice for a project that has no model. That is no fault, since another project may import it."""
    return f'Nothing can be explored until a model has include: "/{base}/**/*.lkml" and explore: {view} {{}}'


def views_not_included(project: ResolvedProject, base: str, paths: Collection[str]) -> Iterator[Finding]:
    if missing := sorted(path for path in paths if not project.is_in_a_model(path)):
        names = listed([project.sources.records[path].view for path in missing])
        pattern = f"{base}/**/*{VIEW_SUFFIX}" if missing[1:] else missing[0]
        message = f"no model includes the generated view{'s' * bool(missing[1:])} {names}"
        yield Finding("view-not-included", message, f'Add include: "/{pattern}" to a model.')


def nothing_to_explore(project: ResolvedProject, base: str) -> Iterator[Finding]:
    """Yields a finding if no model has an explore.

    A model may have explores in a project that is not here, or in a file that cannot be read.
    """
    for model in project.models.values():
        if model.may_hide("explore", "") or any(
            not model.is_abstract("explore", name) for name in model.names("explore")
        ):
            return
    if any(path.endswith(EXPLORE_SUFFIX) for path in project.sources.records):
        fix = f'Add include: "/{base}/**/*{EXPLORE_SUFFIX}" to a model.'
    else:
        views = (each.view for path, each in project.sources.records.items() if project.is_in_a_model(path))
        view = min(views, default="VIEW")
        fix = f"Add explore: {view} {{}} to a model, or set `explores: true` to have one for each table."
    yield Finding("nothing-to-explore", "no model has an explore, so nothing can be explored", fix)
