"""Notices a name that comes back pointing elsewhere, after the file that remembered it was deleted."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

from lookgen.errors import LookgenError
from lookgen.findings import Finding
from lookgen.planning.plan import Plan
from lookgen.plumbing.text import shown
from lookgen.project.files import record_of
from lookgen.project.revisions.revision import commit_of, texts_of, versions_in
from lookgen.result.changes import Change, ChangeKind
from lookgen.stored.delta import column_delta
from lookgen.stored.record import UnreadableRecordError, ViewRecord

_FIX = "To keep the old names, restore the deleted file from git. Or check saved dashboards, and merge by hand."


def repointed_since_deletion(plan: Plan) -> Iterator[Change]:
    """Yields the names that would point elsewhere than in git's history, or warns in the plan if that is unreadable.

    The history never decides a name, so that the same files always give the same views.
    """
    project = plan.project
    new = {
        PurePosixPath(path).name: (path, file.record)
        for path, file in plan.writes.items()
        if path not in project.records and isinstance(file.record, ViewRecord)
    }
    if not new or not any((folder / ".git").exists() for folder in (project.root / project.base).resolve().parents):
        return
    try:
        if not commit_of(project.root, "HEAD"):
            return
        versions = {name: blobs for name, blobs in versions_in(project.root, project.base).items() if name in new}
        for name, old in _last_readable(project.root, versions):
            yield from _repointed(old, *new[name])
    except LookgenError as error:
        message = f"the new views are not compared with deleted ones of their names: {error.message.rstrip('.')}"
        plan.findings.append(Finding("history-unread", message, "Let git read this repository."))


def _last_readable(root: Path, versions: dict[str, list[str]]) -> Iterator[tuple[str, ViewRecord]]:
    while versions:
        for name, text in zip(list(versions), texts_of(root, [each.pop(0) for each in versions.values()]), strict=True):
            with suppress(UnreadableRecordError):
                if isinstance(record := record_of(name, text), ViewRecord):
                    versions[name].clear()
                    yield name, record
        versions = {name: blobs for name, blobs in versions.items() if blobs}


def _repointed(old: ViewRecord, path: str, new: ViewRecord) -> Iterator[Change]:
    def change(name: str, before: str, after: str, view: str, *fields: str) -> Change:
        message = f"{name} read {shown(before)} until its file was deleted, and would now read {shown(after)}"
        return Change(
            ChangeKind.REPOINTED, message, view=view, fields=fields, before=before, after=after, place=path, fix=_FIX
        )

    if not (old.id and old.id == new.id) and str(old.table).lower() != str(new.table).lower():
        yield change(f"view {new.view}", str(old.table), str(new.table), new.view)
        return
    earlier = {view.view: view for view in old.all_views}
    for view in (each for each in new.all_views if each.view in earlier):
        was = earlier[view.view].fields
        became = {old.column: new.column for old, new in column_delta(earlier[view.view].columns, view.columns).stayed}
        for name, column in view.fields.items():
            if column and (before := was.get(name)) and became.get(before.column) != column.column:
                yield change(f"{view.view}.{name}", before.column, column.column, view.view, name)
