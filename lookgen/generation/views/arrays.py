"""An array becomes a view of its own, with a row for each element, and a join that unnests it."""

from collections.abc import Collection
from typing import NamedTuple

from msgspec.structs import replace

from lookgen.catalog import Kind, Type
from lookgen.errors import SettingsError
from lookgen.generation.context import AddedDimension
from lookgen.generation.templates import verbatim
from lookgen.generation.views.builder import ViewBuilder
from lookgen.generation.views.job import TableJob
from lookgen.generation.views.leaves import Leaf
from lookgen.generation.views.rule_parameters import grants_of
from lookgen.lookml.editing import Parameters
from lookgen.lookml.spelling import hashed, shortened, title
from lookgen.plumbing.text import shown
from lookgen.settings.options import TableOptions
from lookgen.settings.writing import rule_text
from lookgen.stored.record import ViewRecord


class ArrayJoin(NamedTuple):
    view: str
    path: str
    label: str
    sql: str
    requires: str


class ArrayView(NamedTuple):
    text: str
    record: ViewRecord
    join: ArrayJoin


class ArrayViews:
    def __init__(self, job: TableJob, previous: ViewRecord | None, taken: Collection[str]) -> None:
        self._job, self._taken = job, taken
        self._names: set[str] = set()
        self._previous = {
            job.config.sql.fold_column(view.array): view for view in (previous.children if previous else ())
        }
        self._table_view = ""
        self.views: list[ArrayView] = []
        self.multiplied_counts: list[str] = []
        self.paths: list[str] = []  # of those that had a view before, as their records spell them

    def add_those_of(self, parent: ViewBuilder, label: str = "", *, has_siblings: bool = False) -> bool:
        """Returns whether a rule leaves out or guards anything in them."""
        self._table_view = self._table_view or parent.view.name
        self._mention_missing_key(parent, is_table=not label)
        start = f"{label} " if label else f"{title(parent.alias)}: "
        has_siblings |= len(parent.arrays) > 1
        restricted = [
            self._add(parent, leaf, start + " ".join(map(title, (*leaf.labels, leaf.path[-1]))), has_siblings)
            for leaf in parent.arrays
        ]
        # No rule has been tried on the members of one that is not joined.
        return any(restricted) or bool(parent.unjoined_arrays)

    def _mention_missing_key(self, parent: ViewBuilder, *, is_table: bool) -> None:
        problems = [
            f"the new array {shown(leaf.column.name)} gets no view, because the table has no primary key, "
            "so the join would multiply the counts and sums that are there"
            for leaf in parent.unjoined_arrays
        ]
        if parent.arrays and not parent.key_field and is_table:
            problems.append(
                f"it has the array {shown(parent.arrays[0].column.name)} but no primary key, so Looker cannot sum or "
                "count it once that is joined, and its explore has no count or new sum"
            )
        for problem in problems:
            fix = f"Add the rule {rule_text(self._job.table.name, 'primary_key: [COLUMN]')}."
            self._job.warn("array-without-key", problem, fix)

    def _add(self, parent: ViewBuilder, array: Leaf, label: str, has_siblings: bool) -> bool:
        sql, unnest = self._job.config.sql, self._job.config.sql.unnest
        element = array.column.type.element or (sql.split and Type(Kind.STRING, sql.split_element, text="text"))
        if element is None or unnest is None:
            raise SettingsError(
                f"a rule splits column {shown(array.column.name)}, but this warehouse cannot unnest that."
            )
        had = array.claim.previous  # whose name is another, if the column is renamed
        previous = self._previous.get(sql.fold_column(had.column if had else array.column.name))
        self.paths.append(previous.array if previous else "")
        wanted = shortened(f"{parent.alias}__{array.claim.name}", sql.longest_alias)
        name = self._name(wanted, previous, array)
        leaves = self._job.flattener.of_element(array, element, unnest.element.format(alias="${TABLE}", name=name))
        for leaf in leaves:
            leaf.is_unasked = array.is_unasked
        builder = ViewBuilder(self._job, name, leaves, previous, is_array=True)
        self._render_fields(builder, parent, unnest.position.format(alias="${TABLE}", name=name), has_siblings)
        place = len(self.views)  # before the arrays within it
        is_restricted = self.add_those_of(builder, label, has_siblings=has_siblings) or any(
            _restricts(leaf, array) for leaf in leaves
        )
        text, record = builder.finish(_covering(self._job.options, array))
        self.multiplied_counts += builder.multiplied_count
        record = replace(record, array=array.column.name, named_by=wanted)

        source, requires = f"${{{parent.alias}.{array.claim.name}}}", ""
        if array.claim.kind is Kind.STRING:
            source = sql.parts_of(source, array.options.split or "") or source
        elif is_restricted:
            # A hidden dimension can still be queried, and would show every member. So the join goes without one.
            source = (verbatim(array.options.text("sql") or "") or array.sql).replace(
                "${TABLE}", sql.alias(parent.alias)
            )
            requires = parent.alias if parent.view.position else ""
        if array.claim.kind is Kind.ARRAY:
            parent.add_array(array, as_dimension=not is_restricted)
        pattern = unnest.join_structs if element.fields and unnest.join_structs else unnest.join
        join = ArrayJoin(name, array.column.name, label, pattern.format(array=source, alias=name, name=name), requires)
        self.views.insert(place, ArrayView(text, record, join))
        return is_restricted

    def _render_fields(self, builder: ViewBuilder, parent: ViewBuilder, position_sql: str, has_siblings: bool) -> None:
        sql = self._job.config.sql
        position = builder.view.position = AddedDimension(builder.claim_dimension("position"), position_sql)
        builder.presence.position = position_sql
        if parent.key_field:
            builder.set_key((), sql.element_key(f"${{{parent.alias}.{parent.key_field}}}", f"${{{position.name}}}"))
            builder.key_grants = parent.key_grants
        builder.render_columns((), has_siblings=has_siblings)
        builder.add(builder.view.dimensions, "dimensions/position")

    def _name(self, wanted: str, previous: ViewRecord | None, array: Leaf) -> str:
        if previous and previous.named_by == wanted:
            return previous.view
        names = (wanted, f"{wanted}_array", *hashed(wanted, f"{self._job.table.name}\0{array.column.name}"))
        name = next(name for name in names if name not in self._taken and name not in self._names)
        self._names.add(name)
        return name


def _restricts(member: Leaf, array: Leaf) -> bool:
    is_withheld = member.options.exclude or member.withheld_part or (member.mask and not array.mask)
    return bool(is_withheld or set(member.options.grants) - set(array.options.grants))


def _covering(table: TableOptions, array: Leaf) -> Parameters:
    """Gives an array's view the parameters that hide or guard its table or the array itself."""
    is_hidden = table.hidden or table.parameters.get("fields_hidden_by_default") or array.is_hidden
    return {**({"fields_hidden_by_default": True} if is_hidden else {}), **grants_of((table, array.options))}
