"""Finds all that reads a table, a column or a field: directly, and through other fields and derived tables."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

from lookgen.analysis.access.offers import offers_of
from lookgen.analysis.access.paths import Access
from lookgen.analysis.lint.faults import FollowedReference, ReferencePlace, Subject
from lookgen.analysis.readers.fields import (
    Field,
    FieldReaders,
    columns_made_from,
    field_made_from,
    fields_of,
    view_around,
)
from lookgen.analysis.readers.naming import Referent
from lookgen.analysis.readers.sql import SqlReaders, Target
from lookgen.analysis.resolve.model import Model
from lookgen.analysis.resolve.objects import View
from lookgen.analysis.resolve.project import ResolvedProject
from lookgen.lookml.blocks import Block
from lookgen.lookml.references import is_sql
from lookgen.lookml.tree import Node
from lookgen.lookml.vocabulary import FIELD_KEYS
from lookgen.result.items import Use

Through = tuple[str, ...]
MOST_THROUGH = 20


class Uses:
    """Follows the uses of a table, a column or a field breadth first, so that each has the shortest way to it."""

    def __init__(self, project: ResolvedProject, sql: SqlReaders, references: FieldReaders | None = None) -> None:
        self._project, self._sql = project, sql
        self._references = references or FieldReaders(project)
        self.fields: set[Field] = set()  # the fields asked about, and all whose value rests on one
        self.conditions: set[tuple[Model, Subject]] = set()  # the explores and joins whose rows rest on one
        self._found: dict[tuple[str, int, str], Use] = {}
        # The views that have each field which was reached, by its name and its definition.
        self._views_with: defaultdict[str, dict[Node, set[View]]] = defaultdict(dict)
        self._seen: set[object] = set()
        self._fields: dict[Field, Through] = {}
        self._columns: list[tuple[Target, str, Through]] = []
        self._whole: set[str] = set()  # views of the table, within which nothing more is listed

    def of(self, referents: Iterable[Referent]) -> list[Use]:
        for referent in referents:
            for field in referent.fields:
                self._reach(field, ())
            if referent.column:
                self._add_column(referent.table, referent.column)
            elif not referent.fields:
                self._add_table(referent)
        while self._fields or self._columns:
            (fields, self._fields), (columns, self._columns) = (self._fields, {}), (self._columns, [])
            for target, column, through in columns:
                self._follow_column(target, column, through)
            self._follow_fields(fields)
        return sorted(self._found.values(), key=lambda use: (bool(use.through), use.place, use.line, use.name))

    def with_offers(self, use: Use) -> Use:
        """Adds to a use the explores that offer it, if it is a field that reads what was sought, directly or not."""
        view, _, name = use.name.partition(".")
        alike = (views for views in self._views_with.get(name, {}).values() if any(each.name == view for each in views))
        views = next(alike, None) if use.kind in FIELD_KEYS else None
        return replace(use, explores=offers_of(views, name, self._access)) if views else use

    @cached_property
    def _access(self) -> Access:
        return Access(self._sql.state)

    def _add_column(self, target: Target, column: str, through: Through = ()) -> None:
        if (target, column) not in self._seen:
            self._seen.add((target, column))
            self._columns.append((target, column, through))

    def _add_table(self, referent: Referent) -> None:
        pending: list[tuple[Target, Through]] = [] if referent.views else [(referent.table, ())]
        for view, model in referent.views:
            self._follow_view(view, model, (), pending)
        for each, through in pending:
            for site, place, is_sure, *_ in self._sql.of_table(each):
                self._note(place, through, is_sure)
                if site.gives_rows and site.view:
                    self._follow_view(site.view, site.model, _further(through, site.view.name), pending)
                elif site.view and site.field:
                    self._field_reads(site.view, site.field, through)

    def _follow_view(self, view: View, model: Model, through: Through, pending: list[tuple[Target, Through]]) -> None:
        if (view, model) in self._seen:
            return
        self._seen.add((view, model))
        if view.name not in self._whole:
            self._whole.add(view.name)
            pending.append((Target(view=view.name), through))
        for field in (field for block in view.field_blocks for field in fields_of(view, block)):
            self._reach(field, through)
        for each in dict.fromkeys([model, *self._project.models.values()]):
            for explore, alias in each.joined.get(view.name, ()) if each.view(view.name) is view else ():
                block, whole = explore.joins.get(alias, explore.block), Subject("explore", explore.name)
                subject = whole if block is explore.block else whole.within(block)
                self._note(ReferencePlace(block.layers[0].path, block.layers[0].line, subject), through)

    def _follow_column(self, target: Target, column: str, through: Through) -> None:
        for site, place, is_sure, feeds in self._sql.of_column(target, column):
            self._note(place, through, is_sure)
            if site.view and site.field:
                self._field_reads(site.view, site.field, through)
            if site.view:
                self._columns_read(site.view, feeds, through)

    def _follow_fields(self, fields: dict[Field, Through]) -> None:
        for field, followed in self._references.of(fields):
            view, found = view_around(followed), followed.reference
            if view and view.name in self._whole:
                continue
            self._note(ReferencePlace(found.node.path, found.line, followed.subject), fields[field])
            if _is_condition(followed):
                self.conditions.add((followed.model, followed.subject))
            if view and (block := field_made_from(followed)):
                self._field_reads(view, block, fields[field])
            if view:
                self._columns_read(view, columns_made_from(followed), fields[field])

    def _field_reads(self, view: View, block: Block, through: Through) -> None:
        self._views_with[block.name].setdefault(block.layers[0], set()).add(view)
        for field in fields_of(view, block):
            self._reach(field, _further(through, f"{view.name}.{block.name}"))

    def _columns_read(self, view: View, columns: Iterable[str], through: Through) -> None:
        for column in columns:
            self._add_column(Target(view=view.name), column, _further(through, view.name))

    def _reach(self, field: Field, through: Through) -> None:
        if field not in self.fields:
            self.fields.add(field)
            self._fields[field] = through

    def _note(self, place: ReferencePlace, through: Through, is_sure: bool = True) -> None:
        """Records a use. A line counts once, however many views extend it."""
        path, line, subject = place
        name = ".".join(filter(None, (subject.name, subject.part)))
        use = Use(subject.part_key or subject.key, name, path, line, list(through), is_sure)
        key = path, line, subject.part or subject.name
        if key not in self._found or (is_sure and not self._found[key].certain):
            self._found[key] = use


def _further(through: Through, step: str) -> Through:
    """Adds a step to the way by which a use is reached.

    A long way keeps its start and its last step, or a chain's output would grow as the square of its length.
    """
    return (*through, step) if len(through) < MOST_THROUGH else (*through[: MOST_THROUGH - 2], "...", step)


def _is_condition(followed: FollowedReference) -> bool:
    subject, key = followed.subject, followed.reference.node.key
    return subject.key == "explore" and subject.part_key in ("", "join") and (is_sql(key) or key == "foreign_key")
