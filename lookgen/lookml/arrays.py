"""An array becomes a view of its own, with a row for each element, and a join that unnests it."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from lookgen.catalog import Kind, Type
from lookgen.errors import SettingsError
from lookgen.lookml.columns import TableJob
from lookgen.lookml.context import Position
from lookgen.lookml.leaves import Leaf
from lookgen.lookml.record import ViewRecord
from lookgen.lookml.spelling import hashed, lookml_name, title
from lookgen.lookml.view_body import ViewBody
from lookgen.text import shown


class ArrayJoin(NamedTuple):
    view: str
    parent: str
    path: str
    label: str
    sql: str


class ArrayViews:
    def __init__(self, job: TableJob, says: Mapping[str, Any], previous: ViewRecord | None, taken: set[str]) -> None:
        self._job, self._says, self._taken = job, says, taken
        self._previous = {
            job.style.sql.fold_column(view.array): view for view in (previous.children if previous else ())
        }
        self.texts: list[str] = []
        self.records: list[ViewRecord] = []
        self.joins: list[ArrayJoin] = []
        self.paths: set[str] = set()

    def add_those_of(self, parent: ViewBody, label: str = "") -> None:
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
        for leaf in arrays:
            start = f"{label} " if label else f"{title(parent.view.name)}: "
            self._add(parent, leaf, start + " ".join(map(title, (*leaf.labels, leaf.path[-1]))))

    def _add(self, parent: ViewBody, array: Leaf, label: str) -> None:
        sql, unnest = self._job.style.sql, self._job.style.sql.unnest
        source = f"${{{parent.view.name}.{array.claim.name}}}"
        element = array.column.type.element
        if element is None and sql.split:
            source = sql.split(f"NULLIF({source}, '')", array.says["split"])  # '' would give one empty element
            element = Type(Kind.STRING, sql.split_element, text="text")
        if element is None or unnest is None:
            raise SettingsError(
                f"a rule splits column {shown(array.column.name)}, but this warehouse cannot unnest that."
            )
        previous = self._previous.get(sql.fold_column(array.column.name))
        wanted = lookml_name(f"{parent.view.name}__{array.claim.name}", "table")
        name = self._name(wanted, previous, array)

        def filled(pattern: str) -> str:
            return pattern.format(alias="${TABLE}", name=name)

        leaves = self._job.flattener.of_element(array, element, filled(unnest.element))
        body = ViewBody(self._job, name, leaves, previous)
        position = body.view.position = Position(body.claim_dimension("position"), filled(unnest.position))
        if parent.key_field:
            # NULL where the parent has no element, so that such a row is not counted.
            parts = (
                sql.as_text(f"${{{parent.view.name}.{parent.key_field}}}"),
                "'|'",
                sql.as_text(f"${{{position.name}}}"),
            )
            body.set_key((), sql.concat(parts))
        body.render_columns(())
        body.add(body.view.dimensions, "dimensions/position")
        says = _covering(self._says, array.says)
        text, record = body.finish(says, array=array.column.name, named_by=wanted)
        pattern = unnest.join_structs if element.fields and unnest.join_structs else unnest.join
        self.texts.append(text)
        self.records.append(record)
        self.paths.add(previous.array if previous else "")
        join = pattern.format(array=source, alias=name, name=name)
        self.joins.append(ArrayJoin(name, parent.view.name, array.column.name, label, join))
        self.add_those_of(body, label)

    def _name(self, wanted: str, previous: ViewRecord | None, array: Leaf) -> str:
        if previous and previous.named_by == wanted:
            return previous.view
        names = (wanted, f"{wanted}_array", *hashed(wanted, f"{self._job.table.name}\0{array.column.name}"))
        name = next(name for name in names if name not in self._taken)
        self._taken.add(name)
        return name


def _covering(table: Mapping[str, Any], array: Mapping[str, Any]) -> dict[str, Any]:
    """What hides or guards the table, or the array, does the same for the array's view."""
    grants = sorted({grant for says in (table, array) for grant in says.get("required_access_grants", ())})
    hidden = any(says.get(key) for says in (table, array) for key in ("hidden", "fields_hidden_by_default"))
    return ({"required_access_grants": tuple(grants)} if grants else {}) | ({"hidden": True} if hidden else {})
