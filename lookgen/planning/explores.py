"""Adds the explores to a plan whose views are settled."""

from collections.abc import Mapping

from lookgen.catalog import TableName
from lookgen.findings import Finding, Severity
from lookgen.generation.config import RunConfig
from lookgen.generation.explores.file import ExploreWriter
from lookgen.generation.explores.joins import ViewIndex
from lookgen.generation.views.file import RenderedView
from lookgen.planning.plan import Plan
from lookgen.project.files import Project
from lookgen.stored.record import EXPLORE_SUFFIX, VIEW_SUFFIX, ViewRecord


def plan_explores(
    plan: Plan,
    views: Mapping[str, ViewRecord],
    written: Mapping[str, RenderedView],
    kept: Mapping[TableName, str],
    config: RunConfig,
) -> None:
    """Adds to a plan the explores to write and to delete.

    `views` are all that will exist, and `written` those that this run rendered, both by path.

    `kept` are the tables that rules leave to hand-written views.
    """
    project = plan.project
    paths = {record.view: path for path, record in views.items()}

    def text_of(view: str) -> str:
        return written[paths[view]].text if paths[view] in written else project.files[paths[view]]

    joinable = [record for record in views.values() if not record.is_unexplored]
    writer = ExploreWriter(config, ViewIndex(joinable, kept, config.sql), paths, text_of)
    leftover = dict(project.explores)
    for view_path, view in written.items():
        path = view_path.removesuffix(VIEW_SUFFIX) + EXPLORE_SUFFIX
        previous = leftover.get(path)
        if view.record.history and not view.needs_explore and _has_peoples_explore(view.record, project):
            continue
        if explore := writer.render(view, previous):
            leftover.pop(path, None)
            plan.findings += explore.findings if plan.write(path, explore) else ()
    changed = {project.records[path].view for path in plan.paths if path in project.generated}
    for path, record in leftover.items():
        view_path = path.removesuffix(EXPLORE_SUFFIX) + VIEW_SUFFIX
        if view_path in written or view_path not in views:
            plan.deletes.append(path)
            continue
        # It lies outside the run, so it is not rewritten.
        is_affected = any(join.view in changed for join in record.joins.values())
        if is_affected and (stale := writer.outdated_joins(views[view_path], record)):
            message = f"explore {record.view} is outside this run, and its join {stale[0]} no longer holds"
            fix = "Run with both tables selected."
            plan.findings.append(Finding("explore-stale", message, fix, path, severity=Severity.ERROR))


def _has_peoples_explore(view: ViewRecord, project: Project) -> bool:
    return any(node.path not in project.records for node in project.resolved.whole.definitions("explore", view.alias))
