"""Adds the explores to a plan whose views are settled."""

import re
from collections.abc import Iterator, Mapping

from lookgen.findings import Finding, Severity
from lookgen.lookml.explore_file import ExploreWriter
from lookgen.lookml.joins import ViewIndex
from lookgen.lookml.record import EXPLORE_SUFFIX, VIEW_SUFFIX, ExploreRecord, JoinRecord, ViewRecord
from lookgen.lookml.style import Style
from lookgen.lookml.view_file import RenderedView
from lookgen.project.change import Change, ChangeKind
from lookgen.project.plan import Plan
from lookgen.text import counted, listed


def plan_explores(
    plan: Plan, views: Mapping[str, ViewRecord], written: Mapping[str, RenderedView], style: Style
) -> None:
    """`views` are all that will exist, and `written` those that this run rendered, both by path."""
    project = plan.project
    paths = {record.view: path for path, record in views.items()}

    def text_of(view: str) -> str:
        return written[paths[view]].text if paths[view] in written else project.files[paths[view]]

    writer = ExploreWriter(style, ViewIndex(views.values(), style.sql), paths, text_of)
    leftover = dict(project.explores)
    for view_path, view in written.items():
        path = view_path.removesuffix(VIEW_SUFFIX) + EXPLORE_SUFFIX
        previous = leftover.get(path)
        if (explore := writer.render(view, previous)) and plan.write(path, explore):
            leftover.pop(path, None)
            plan.findings += explore.findings
            if path in plan.writes:
                plan.changes += _changes(previous, explore.record)
    changed = {project.records[path].view for path in plan.paths if path in project.generated}
    for path, record in leftover.items():
        view_path = path.removesuffix(EXPLORE_SUFFIX) + VIEW_SUFFIX
        if view_path in written or view_path not in views:
            plan.deletes.append(path)
            plan.changes.append(Change(ChangeKind.VIEW_REMOVED, record.view, f"explore {record.view} is removed"))
        elif any(join.view in changed for join in record.joins.values()):
            # It lies outside the run, so it is not rewritten.
            stale = writer.outdated_joins(views[view_path], record)
            stale += (
                join.name
                for join in record.joins.values()
                if _lacks_field(join, project.files[path], views.get(paths.get(join.view, "")))
            )
            if stale:
                message = f"explore {record.view} is outside this run, and its join {stale[0]} no longer holds"
                fix = "Run with both tables selected."
                plan.findings.append(Finding("explore-stale", message, fix, path, severity=Severity.ERROR))


def _changes(old: ExploreRecord | None, new: ExploreRecord) -> Iterator[Change]:
    name = new.view
    if old is None:
        yield Change(ChangeKind.EXPLORE_ADDED, name, f"explore {name}, with {counted(len(new.joins), 'join')}")
        return
    was, now = ({join.name: join for join in record.joins.values()} for record in (old, new))
    if gone := sorted(was.keys() - now.keys()):
        yield Change(ChangeKind.VIEW_REMOVED, name, f"explore {name} no longer joins {listed(gone, None)}")
    if moved := sorted(join for join in was.keys() & now.keys() if was[join] != now[join]):
        yield Change(ChangeKind.REPOINTED, name, f"explore {name} joins {listed(moved)} in another way")
    if added := sorted(now.keys() - was.keys()):
        yield Change(ChangeKind.EXPLORE_ADDED, name, f"explore {name} now joins {listed(added)}")
    if old.filters != new.filters:
        yield Change(ChangeKind.REPOINTED, name, f"explore {name} has other default filters")
    elif not (gone or moved or added):
        yield Change(ChangeKind.RESTYLED, name, f"explore {name}: roll-ups or other details")


def _lacks_field(join: JoinRecord, explore_text: str, view: ViewRecord | None) -> bool:
    """Such as one that a roll-up names."""
    used = re.findall(rf"[\[{{ ]{join.name}\.(\w+)", explore_text)
    return view is not None and not view.fields.keys() >= set(used)
