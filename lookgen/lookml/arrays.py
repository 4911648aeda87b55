"""An array becomes a view of its own, with a row for each element, and a join that unnests it."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from lookgen.catalog import Kind, Type
from lookgen.errors import SettingsError
from lookgen.lookml.columns import TableJob
from lookgen.lookml.context import AddedDimension
from lookgen.lookml.leaves import Leaf
from lookgen.lookml.record import ViewRecord
from lookgen.lookml.rule_parameters import grants_of
from lookgen.lookml.spelling import hashed, shortened, title
from lookgen.lookml.view_body import ViewBody
from lookgen.text import shown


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
    def __init__(self, job: TableJob, says: Mapping[str, Any], previous: ViewRecord | None, taken: set[str]) -> None:
        self._job, self._says, self._taken = job, says, taken
        self._previous = {
            job.style.sql.fold_column(view.array): view for view in (previous.children if previous else ())
        }
        self.views: list[ArrayView] = []
        self.paths: set[str] = set()

    def add_those_of(self, parent: ViewBody, label: str = "") -> bool:
        """Returns whether a rule leaves out or guards anything in them."""
        arrays = [
            leaf
            for leaf in parent.columns.included
            if leaf.claim.kind is Kind.ARRAY or ("split" in leaf.says and leaf.claim.kind is Kind.STRING)
        ]
        if arrays and not parent.key_field and not label:
            self._job.warn(
                "array-without-key",
                f"it has the array {shown(arrays[0].column.name)} but no primary key, "
                "so Looker cannot sum or count it once that is joined",
                f"Add the rule `tables: {{{parent.view.name}: {{primary_key: [COLUMN]}}}}`.",
            )
        start = f"{label} " if label else f"{title(parent.view.name)}: "
        restricted = [
            self._add(parent, leaf, start + " ".join(map(title, (*leaf.labels, leaf.path[-1])))) for leaf in arrays
        ]
        return any(restricted)

    def _add(self, parent: ViewBody, array: Leaf, label: str) -> bool:
        sql, unnest = self._job.style.sql, self._job.style.sql.unnest
        element = array.column.type.element or (sql.split and Type(Kind.STRING, sql.split_element, text="text"))
        if element is None or unnest is None:
            raise SettingsError(
                f"a rule splits column {shown(array.column.name)}, but this warehouse cannot unnest that."
            )
        previous = self._previous.get(sql.fold_column(array.column.name))
        self.paths.add(previous.array if previous else "")
        wanted = shortened(f"{parent.view.name}__{array.claim.name}", sql.longest_alias)
        name = self._name(wanted, previous, array)
        leaves = self._job.flattener.of_element(array, element, unnest.element.format(alias="${TABLE}", name=name))
        body = ViewBody(self._job, name, leaves, previous)
        self._render_fields(body, parent, unnest.position.format(alias="${TABLE}", name=name))
        place = len(self.views)  # before the arrays within it
        is_restricted = self.add_those_of(body, label) or any(_restricts(leaf.says, array.says) for leaf in leaves)
        text, record = body.finish(_covering(self._says, array.says), array=array.column.name, named_by=wanted)

        source, requires = f"${{{parent.view.name}.{array.claim.name}}}", ""
        if array.claim.kind is Kind.STRING and sql.split:
            source = sql.split(f"NULLIF({source}, '')", array.says["split"])  # '' would give one empty element
        elif is_restricted:
            # A hidden dimension can still be queried, and would show every member. So the join goes without one.
            source = array.sql.replace("${TABLE}", sql.alias(parent.view.name))
            requires = parent.view.name if parent.view.position else ""
        if array.claim.kind is Kind.ARRAY:
            parent.add_array(array, as_dimension=not is_restricted)
        pattern = unnest.join_structs if element.fields and unnest.join_structs else unnest.join
        join = ArrayJoin(name, array.column.name, label, pattern.format(array=source, alias=name, name=name), requires)
        self.views.insert(place, ArrayView(text, record, join))
        return is_restricted

    def _render_fields(self, body: ViewBody, parent: ViewBody, position_sql: str) -> None:
        sql = self._job.style.sql
        position = body.view.position = AddedDimension(body.claim_dimension("position"), position_sql)
        if parent.key_field:
            # NULL where the parent has no element, so that such a row is not counted.
            start, end = (
                sql.as_text(f"${{{each}}}") for each in (f"{parent.view.name}.{parent.key_field}", position.name)
            )
            body.set_key((), sql.concat((start, "'|'", end)))
            body.key_grants = parent.key_grants
        body.render_columns(())
        body.add(body.view.dimensions, "dimensions/position")

    def _name(self, wanted: str, previous: ViewRecord | None, array: Leaf) -> str:
        if previous and previous.named_by == wanted:
            return previous.view
        names = (wanted, f"{wanted}_array", *hashed(wanted, f"{self._job.table.name}\0{array.column.name}"))
        name = next(name for name in names if name not in self._taken)
        self._taken.add(name)
        return name


def _restricts(member: Mapping[str, Any], array: Mapping[str, Any]) -> bool:
    own, inherited = (set(says.get("required_access_grants", ())) for says in (member, array))
    return bool(member.get("exclude") or own - inherited)


def _covering(table: Mapping[str, Any], array: Mapping[str, Any]) -> dict[str, Any]:
    """What hides or guards the table, or the array, does the same for the array's view."""
    hidden = any(says.get(key) for says in (table, array) for key in ("hidden", "fields_hidden_by_default"))
    return grants_of((table, array)) | ({"hidden": True} if hidden else {})
