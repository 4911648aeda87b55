"""Reduces what users' templates and rules write to its outline: all that bears on whether it is valid.

Thousands of files have a few dozen outlines between them. One that has only those of files which were checked and
found clean needs no check of its own. A doubt costs only the time of that check.
"""

from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property, lru_cache

from lookgen.generation.context import FieldContext
from lookgen.generation.views.abridged import STAND_IN
from lookgen.generation.views.job import TableJob, UsersPart
from lookgen.generation.views.stencils import PROSE_KEYS
from lookgen.lookml.built_ins import BUILT_IN
from lookgen.lookml.editing import Quoted, Value
from lookgen.lookml.parser import parse
from lookgen.lookml.references import FIELD_LISTS, references_in
from lookgen.lookml.tree import Form, Node
from lookgen.record import ColumnRecord, ViewRecord
from lookgen.settings.options import ColumnOptions, TableOptions

_BUILT_IN = {"value_format_name": BUILT_IN["named_value_format"], "map_layer_name": BUILT_IN["map_layer"]}
# What these mean hangs on more than the file, or on how many blocks have them.
_FAR_REACHING = frozenset({"extends", "extension", "final", "derived_table", "alias"})


class _DoubtError(Exception):
    pass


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
    may_guard = not job.config.templates.own and _is_flat(job, record)
    try:
        views = (_Outliner(view, may_guard) for view in record.all_views if parts.get(view.view))
        outlines = frozenset(view.of_part(part) for view in views for part in parts[view.name])
    except _DoubtError:
        return None
    return outlines | {hash(pattern)} if pattern else outlines


def _repeats(view: ViewRecord) -> bool:
    """Whether it declares a name twice."""
    return len(view.fields) < len(view.dimensions + view.measures) + sum(len(each.fields) for each in view.columns)


def _is_flat(job: TableJob, record: ViewRecord) -> bool:
    """Whether each column is read only by its own fields, so that no other could go round its grant."""
    leaves = job.flattener.leaves
    is_own = not (record.children or record.dimensions or job.table.metrics)
    return is_own and not any(len(leaf.path) > 1 or leaf.column.expression for leaf in leaves)


class _Outliner:
    def __init__(self, view: ViewRecord, may_guard: bool) -> None:
        self.name, self._view, self._may_guard = view.view, view, may_guard
        self._has_looked_around = False

    @cached_property
    def _columns(self) -> dict[str, ColumnRecord | None]:
        return self._view.fields

    def of_part(self, part: UsersPart) -> int:
        if not (part.field and part.made_from):
            return hash(self._of_view(parse(part.text), part.built_in))
        field, (stencil, options) = part.field, part.made_from
        setting = field.kind, field.measures, field.primary_key, self._may_guard
        if (outline := stencil.outlines.get((setting, options))) is None:
            self._has_looked_around = False
            outline = hash((setting, self._of_each(parse(part.text), field)))
            if not self._has_looked_around:  # so any column's would be the same
                stencil.outlines[setting, options] = outline
        return outline

    def _of_view(self, nodes: Sequence[Node], built_in: Sequence[str]) -> Hashable:
        if [(node.key, node.value) for node in nodes] != [("view", self.name)]:
            raise _DoubtError
        statements = (each for each in nodes[0].children or () if each.value not in built_in or not each.children)
        return self._of_each((each for each in statements if STAND_IN not in each.value), None)

    def _of_each(self, nodes: Iterable[Node], field: FieldContext | None) -> Hashable:
        return tuple([self._of(node, field) for node in nodes])

    def _of(self, node: Node, field: FieldContext | None) -> Hashable:
        key, text = node.key, node.value
        if key in _FAR_REACHING or (key == "primary_key" and not (field and field.primary_key)):
            raise _DoubtError
        if key == "required_access_grants" and not self._may_guard:
            raise _DoubtError
        if node.children is not None:
            name = text.replace(field.name, "@") if field else (text, self._columns.get(text) is None)
            return key, name, self._of_each(node.children, field)
        if key in FIELD_LISTS:
            names = {item.key or item.value for item in node.listed}
            values = {(item.form.name, item.value) for item in node.items or () if item.key}
            return key, node.items is None, frozenset([*(self._role(name, field) for name in names), *values])
        if node.items is not None:
            return key, frozenset(_of_item(key, item) for item in node.items)
        if node.form is Form.RAW:
            return key, self._of_sql(node, field)
        if "{" in text:
            return key, node.form.name, self._with_roles(node, text, field)
        return (key,) if key in PROSE_KEYS and node.form is Form.STRING else (key, node.form.name, text)

    def _of_sql(self, node: Node, field: FieldContext | None) -> Hashable:
        text = node.value
        if node.key == "sql_table_name":
            text = text.replace(self._view.sql_table_name, "@") if self._view.sql_table_name else text
        elif field:
            text = text.replace(field.sql, "@sql").replace(field.ref, "@ref")
        if "TABLE}" in text or (node.key == "sql_table_name" and text != "@"):
            raise _DoubtError  # it may read what is withheld
        return self._with_roles(node, text, field) if "{" in text else text

    def _with_roles(self, node: Node, text: str, field: FieldContext | None) -> Hashable:
        roles = []
        for found in references_in(node):
            if field and f"${{{found.name}}}" == field.ref and not found.view:
                continue  # its own dimension, which it is known to have
            if found.view not in ("", self.name):
                raise _DoubtError
            column = self._columns.get(found.name)
            if field and found.is_in_sql and found.name != "count" and not (column and column.name == field.name):
                raise _DoubtError  # it may close a circle with another column's field
            roles.append(self._role(found.name, field))
            text = text.replace(found.name, "@") if column else text
        return (text.replace(field.name, "@") if field else text).replace(self.name, "@view"), *roles

    def _role(self, name: str, field: FieldContext | None) -> Hashable:
        if "." in name or "{" in name:
            raise _DoubtError
        self._has_looked_around, column = True, self._columns.get(name)
        if column is None:
            return name, name in self._columns
        if field and column.name == field.name:
            return name.replace(column.name, "@")
        return (name in column.measures,)


def _of_item(key: str, item: Node) -> Hashable:
    is_prose = key in PROSE_KEYS and item.form is Form.STRING and "{" not in item.value
    return item.key, item.form.name, "" if is_prose else item.value
