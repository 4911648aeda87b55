"""Reduces what users' templates and rules write to its outline: all that bears on whether it is valid.

Thousands of files have a few dozen outlines between them. One that has only those of files which were checked and
found clean needs no check of its own. A doubt costs only the time of that check.
"""

import re
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache

from lookgen.generation.context import FieldContext
from lookgen.generation.views.abridged import STAND_IN
from lookgen.generation.views.job import TableJob, UsersPart
from lookgen.generation.views.skeletons import DoubtError, Skeleton
from lookgen.generation.views.stencils import OWN_NAME, declared, spelled_out
from lookgen.lookml.built_ins import BUILT_IN
from lookgen.lookml.editing import Quoted, Value
from lookgen.lookml.parser import LookmlSyntaxError, parse
from lookgen.lookml.references import Reference, Wants
from lookgen.lookml.tree import Node
from lookgen.record import ColumnRecord, ViewRecord
from lookgen.settings.options import ColumnOptions, TableOptions

_BUILT_IN = {"value_format_name": BUILT_IN["named_value_format"], "map_layer_name": BUILT_IN["map_layer"]}


@lru_cache(maxsize=1024)
def are_inert(options: ColumnOptions | TableOptions) -> bool:
    """Whether its parameters can neither be invalid nor refer to anything."""
    return all(_is_inert(key, value) for key, value in options.parameters.items())


def _is_inert(key: str, value: Value) -> bool:
    if isinstance(value, tuple):
        return all(_is_inert("", each) for each in value)
    if isinstance(value, Quoted):
        return "{" not in value.text
    return isinstance(value, bool) or (isinstance(value, str) and value in _BUILT_IN.get(key, ()))


def outlines_of(job: TableJob, record: ViewRecord) -> frozenset[int] | None:
    """Of one file. None if there is a doubt."""
    pattern, parts = job.options.sql_table_name or job.config.settings.sql_table_name or "", job.users_parts
    if job.has_doubts or job.options.history or job.options.omit or "${" in pattern:
        return None
    if any(
        view.view in job.refined_grants or (job.has_unclaimed_names and _repeats(view)) for view in record.all_views
    ):
        return None
    ruled = {leaf.options for leaf in job.flattener.leaves if leaf.rules}
    if any(options.omit or "sql" in options.parameters for options in ruled):
        return None
    views = [view for view in record.all_views if parts.get(view.view)]
    may_guard = bool(views) and not job.config.templates.own and _is_flat(job, record)
    try:
        outlines = frozenset(each for view in views for each in _Outliner(view, may_guard).of(parts[view.view]))
    except DoubtError:
        return None
    return outlines | {hash((pattern, *re.findall(r"@\{.*?\}", record.sql_table_name)))} if pattern else outlines


def _repeats(view: ViewRecord) -> bool:
    """Whether it declares a name twice."""
    return len(view.fields) < len(view.dimensions + view.measures) + sum(len(each.fields) for each in view.columns)


def _is_flat(job: TableJob, record: ViewRecord) -> bool:
    """Whether each column is read only by its own fields, so that no other could go round its grant."""
    leaves = job.flattener.leaves
    is_own = not (record.children or record.dimensions or job.table.metrics)
    return is_own and not any(len(leaf.path) > 1 or leaf.column.expression for leaf in leaves)


@lru_cache(maxsize=1024)
def _skeleton_of(stencil: str) -> Skeleton | None:
    with suppress(DoubtError, LookmlSyntaxError):
        return Skeleton(parse(spelled_out(stencil)))
    return None


class _Outliner:
    """An outline is a skeleton, with the sort of field that each of its references finds in the view."""

    def __init__(self, view: ViewRecord, may_guard: bool) -> None:
        self._view, self._may_guard = view, may_guard
        self._sets: set[str] = set()

    def of(self, parts: Sequence[UsersPart]) -> Iterator[int]:
        for part in reversed(parts):  # the whole view's comes last, and has the sets
            skeleton, field = _skeleton_of(part.text) if part.field else self._of_view(part), part.field
            if skeleton is None or ("required_access_grants" in skeleton.keys and not self._may_guard):
                raise DoubtError
            if "primary_key" in skeleton.keys and not (field and field.primary_key):
                raise DoubtError  # the view may have another
            found = [frozenset([self._sort_of(each, field) for each in group]) for group in skeleton.references]
            yield hash((skeleton.shape, field and (field.kind, field.measures, field.primary_key), *found))

    def _of_view(self, part: UsersPart) -> Skeleton:
        blocks = parse(part.text)
        if [(each.key, each.value) for each in blocks] != [("view", self._view.view)]:
            raise DoubtError
        view = blocks[0]
        nodes = [each for each in view.children or () if not self._is_lookgens(each, part.built_in)]
        dimensions, measures = declared(nodes)
        names = (*dimensions, *measures, *(each.value for each in nodes if each.children is not None))
        if any(self._columns.get(name) or name in self._groups for name in names):
            raise DoubtError  # a column has that name
        if [each.value for each in view.each("sql_table_name")] not in ([], [self._view.sql_table_name]):
            raise DoubtError  # it reads another table
        self._sets = {each.value for each in nodes if each.key == "set"}
        return Skeleton(nodes)

    def _is_lookgens(self, node: Node, built_in: Sequence[str]) -> bool:
        if node.children is None:
            return node.key == "sql_table_name"
        return node.value in built_in or STAND_IN in node.value

    def _sort_of(self, found: Reference, field: FieldContext | None) -> Hashable:
        """A reference that finds nothing is a doubt."""
        name = found.name.replace(OWN_NAME, field.name) if field else found.name
        if found.view not in ("", self._view.view) or found.wants is Wants.VIEW:
            raise DoubtError
        if field and found.wants is not Wants.SET and f"${{{name}}}" == field.ref:
            return "its own dimension"
        if found.wants is Wants.SET:
            if name in self._sets:
                return name
        elif column := self._columns.get(name):
            is_own = field is not None and column.name == field.name
            if is_own or not (field and found.is_in_sql):  # else it may close a circle with another column's field
                return is_own, name.replace(column.name, "") if is_own or name in column.measures else None
        elif name in self._columns:
            if name == "count" or not field:
                return name
        elif name in self._groups:
            return "a time group"
        elif found.may_be_a_variable and OWN_NAME not in found.name:
            return "a variable", name
        raise DoubtError

    @cached_property
    def _columns(self) -> dict[str, ColumnRecord | None]:
        return self._view.fields

    @cached_property
    def _groups(self) -> set[str]:
        return {column.name for column in self._view.columns if column.kind.is_time}
