"""A short name for each thing that a plan does, which is the same on another night and in other company."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from lookgen.changes import REFUSALS, Change, ChangeKind
from lookgen.delta import column_delta
from lookgen.lookml.spelling import short_hash
from lookgen.project.plan import Plan
from lookgen.record import Record, ViewRecord
from lookgen.text import shown

DIGEST_LENGTH = 7


class Deed(NamedTuple):
    change: Change
    view: ViewRecord | None
    is_implied: bool = False  # a column that comes or goes with its table

    @property
    def digest(self) -> str:
        """Of a table or a column that comes or goes, whatever names it has."""
        change, view = self.change, self.view
        source = (tuple(view.table), view.array) if view else change.view
        fields = () if view and change.kind is ChangeKind.VIEW_REMOVED else change.fields
        subject = change.column if change.column and not change.parameter else (fields, change.parameter, change.after)
        return short_hash(repr((change.kind.value, source, change.explore, change.join, subject)), DIGEST_LENGTH)


def deeds_of(plan: Plan) -> Iterator[Deed]:
    """Of a checked plan. A table or a column may be told twice, and then last in the comparison's words."""
    yield from _comings_and_goings(plan)
    views = views_of(plan)
    for change in plan.changes:
        if change.kind not in REFUSALS:
            yield Deed(change, views.get(change.view))


def views_of(plan: Plan) -> dict[str, ViewRecord]:
    return {view.view: view for view in _views_in((*plan.project.records.values(), *_written(plan)))}


def _comings_and_goings(plan: Plan) -> Iterator[Deed]:
    """From the records. Where a name passes from one to another, the comparison tells only of that name."""
    replaced = filter(None, map(plan.project.records.get, (*plan.writes, *plan.deletes)))
    old, new = ({(view.table, view.array): view for view in _views_in(each)} for each in (replaced, _written(plan)))
    for source, view in old.items():
        if source not in new:
            yield _of_view(ChangeKind.VIEW_REMOVED, view, "is removed")
        yield from _of_columns(ChangeKind.FIELDS_REMOVED, view, new.get(source), "is removed")
    for source, view in new.items():
        if source not in old:
            yield _of_view(ChangeKind.VIEW_ADDED, view, "is added")
        yield from _of_columns(ChangeKind.FIELDS_ADDED, view, old.get(source), "is added")


def _of_view(kind: ChangeKind, view: ViewRecord, fate: str) -> Deed:
    return Deed(Change(kind, f"view {view.view}, of {shown(view.table)}, {fate}", view=view.view), view)


def _of_columns(kind: ChangeKind, view: ViewRecord, other: ViewRecord | None, fate: str) -> Iterator[Deed]:
    """Those that the other lacks."""
    for column in (each.column for each in column_delta(other.columns if other else (), view.columns).came):
        change = Change(kind, f"{view.view}: column {shown(column)} {fate}", view=view.view, column=column)
        yield Deed(change, view, is_implied=other is None)


def _written(plan: Plan) -> Iterator[Record]:
    return (file.record for file in plan.writes.values())


def _views_in(records: Iterable[Record]) -> Iterator[ViewRecord]:
    return (view for each in records if isinstance(each, ViewRecord) for view in each.all_views)
