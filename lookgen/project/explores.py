"""Adds the explores to a plan whose views are settled."""

import re
from collections.abc import Iterator, Mapping

from lookgen.findings import Finding, Severity
from lookgen.lookml.explore_file import ExploreWriter
from lookgen.lookml.joins import ViewIndex
from lookgen.lookml.record import EXPLORE_SUFFIX, VIEW_SUFFIX, ExploreRecord, ViewRecord
from lookgen.lookml.style import Style
from lookgen.lookml.view_file import RenderedView
from lookgen.project.change import Change, ChangeKind
from lookgen.project.plan import Plan
from lookgen.text import counted, listed

_JOIN = re.compile(r"\n  join: (\w+) \{(.*?)\n  \}", re.DOTALL)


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
                plan.changes += _changes(previous, explore.record, project.files.get(path, ""), explore.text)
    by_name = {record.view: record for record in views.values()} if plan.paths else {}
    for path, record in leftover.items():
        view_path = path.removesuffix(EXPLORE_SUFFIX) + VIEW_SUFFIX
        if view_path in written or view_path not in views:
            plan.deletes.append(path)
            plan.changes.append(Change(ChangeKind.VIEW_REMOVED, record.view, f"explore {record.view} is removed"))
        elif by_name:
            plan.findings += _broken(path, record, project.files[path], by_name)


def _changes(old: ExploreRecord | None, new: ExploreRecord, old_text: str, new_text: str) -> Iterator[Change]:
    name = new.view
    if old is None:
        yield Change(ChangeKind.EXPLORE_ADDED, name, f"explore {name}, with {counted(len(new.joins), 'join')}")
        return
    was, now = (dict(record.joins.values()) for record in (old, new))
    old_joins, new_joins = dict(_JOIN.findall(old_text)), dict(_JOIN.findall(new_text))
    if gone := sorted(was.keys() - now.keys()):
        yield Change(ChangeKind.VIEW_REMOVED, name, f"explore {name} no longer joins {listed(gone, None)}")
    if moved := sorted(join for join in was.keys() & now.keys() if old_joins.get(join) != new_joins.get(join)):
        yield Change(ChangeKind.REPOINTED, name, f"explore {name} joins {listed(moved)} in another way")
    if added := sorted(now.keys() - was.keys()):
        yield Change(ChangeKind.EXPLORE_ADDED, name, f"explore {name} now joins {listed(added)}")
    if _default_filters(old_text) != _default_filters(new_text):
        yield Change(ChangeKind.REPOINTED, name, f"explore {name} has other default filters")
    elif not (gone or moved or added):
        yield Change(ChangeKind.RESTYLED, name, f"explore {name}: roll-ups or other details")


def _default_filters(text: str) -> list[str]:
    return re.findall(r"\n  (?:always_filter|conditionally_filter): \{.*?\n  \}", text, re.DOTALL)


def _broken(path: str, record: ExploreRecord, text: str, views: Mapping[str, ViewRecord]) -> Iterator[Finding]:
    """An explore outside the run is not rewritten, though the run may remove what it joins."""
    arrays = {child.view for child in views[record.view].children}
    for alias, name in record.joins.values():
        fields = views[name].fields if name in views else {}
        if name not in arrays and any(used not in fields for used in re.findall(rf"\$\{{{alias}\.(\w+)\}}", text)):
            message = f"explore {record.view} is outside this run, and joins {name} on something that was dropped"
            yield Finding("explore-stale", message, "Run with both tables selected.", path, severity=Severity.ERROR)
