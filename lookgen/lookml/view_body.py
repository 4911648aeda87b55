"""Renders one view: a table's own, or that of one of its arrays."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from lookgen.catalog import Kind
from lookgen.lookml import measures
from lookgen.lookml.column_fields import field_for, render_column
from lookgen.lookml.columns import Columns, TableJob
from lookgen.lookml.context import Key, View
from lookgen.lookml.escape import prose
from lookgen.lookml.field_names import VIEW, Claims
from lookgen.lookml.inspection import check_view
from lookgen.lookml.leaves import Leaf
from lookgen.lookml.overlay import everywhere, overlay
from lookgen.lookml.record import NAMED_BY_RULE, ColumnRecord, ViewRecord
from lookgen.lookml.rule_parameters import for_view, grants_of, names_fields
from lookgen.lookml.style import refusing_invalid
from lookgen.text import shown


class ViewBody:
    """Give it its key and any fields of its own, then `render_columns`, then `finish`."""

    def __init__(self, job: TableJob, name: str, leaves: list[Leaf], previous: ViewRecord | None) -> None:
        self.job, self.previous = job, previous
        self.columns = Columns(job, leaves, previous)
        self.own = Claims(self.columns.space, VIEW, previous.fallbacks if previous else {})
        self.own.claim("count")
        catalog, schema, table = map(prose, job.table.name)
        self.view = View(name, catalog, schema, table, self.own)
        self.key_field = ""
        self.key_grants: Mapping[str, Any] = {}
        self._key: Sequence[Leaf] = ()
        self._records: list[ColumnRecord] = []
        self._own_dimensions: list[str] = []
        self._subject = f"table {shown(job.table.name)}"

    def claim_dimension(self, wanted: str) -> str:
        self._own_dimensions.append(self.own.claim(wanted, "dimension"))
        return self._own_dimensions[-1]

    def set_key(self, leaves: Sequence[Leaf], sql: str) -> None:
        """Looker's key is one plain dimension. Any other key gets a hidden dimension of its own, with `sql`."""
        self._key, self.key_grants = leaves, grants_of(leaf.says for leaf in leaves)
        if len(leaves) == 1 and leaves[0].claim.kind in (Kind.STRING, Kind.NUMBER):
            self.key_field = leaves[0].claim.name
        elif sql:
            self.key_field = self.claim_dimension("primary_key")
            self.view.key = Key(self.key_field, sql)

    def add(
        self, blocks: list[str], template: str, parameters: Mapping[str, Any] | None = None, /, **values: object
    ) -> None:
        """Adds fields that are the view's own."""
        self.view._claims = self.own
        if text := self.job.style.piece(template, self._subject, view=self.view, **values):
            blocks.append(overlay(text, everywhere(parameters)) if parameters else text)

    def render_columns(self, keys: Collection[str]) -> None:
        """`keys` are the columns that are not to be summed."""
        view, included = self.view, self.columns.included
        if view.key:
            self.add(view.dimensions, "dimensions/key", self.key_grants)
        leaves = sorted(included, key=lambda leaf: leaf.claim.name != self.key_field or view.key is not None)
        unsummed = [
            measures.key_from_the_start(leaf.claim, leaf.is_identifier or leaf.column.name in keys) for leaf in leaves
        ]
        view.fields = [
            field_for(self.job, leaf, is_primary_key=leaf.claim.name == self.key_field, never_summed=never)
            for leaf, never in zip(leaves, unsummed, strict=True)
        ]
        names = (leaf for leaf in included if leaf.claim.kind is Kind.STRING and leaf.claim.name.endswith("name"))
        drills = (leaf.claim.shown_dimension for leaf in (*self._key, *names) if not leaf.says.get("hidden"))
        view.drill_fields = list(dict.fromkeys(drills))
        self._records += (
            render_column(self.job, view, self.columns.space, leaf, field, never)
            for leaf, field, never in zip(leaves, view.fields, unsummed, strict=True)
            if leaf.claim.kind is not Kind.ARRAY
        )

    def add_array(self, leaf: Leaf, *, as_dimension: bool) -> None:
        field = field_for(self.job, leaf, is_primary_key=False, never_summed=False)
        if as_dimension:
            self._records.append(render_column(self.job, self.view, self.columns.space, leaf, field, False))
        else:
            flags = (NAMED_BY_RULE,) * leaf.claim.named_by_rule
            self._records.append(ColumnRecord(leaf.claim.source, "array", Kind.ARRAY, field.name, flags=flags))

    def finish(self, says: Mapping[str, Any], **about: Any) -> tuple[str, ViewRecord]:
        """`says` is what the rules say of the view, and `about` is the rest of its record."""
        view, style = self.view, self.job.style
        extras: list[str] = []
        self.add(extras, "view_extras")
        text = style.templates.render("view", self._subject, view=view, extras="".join(extras))
        dimensions = self._own_dimensions
        own_measures = [name for name in self.own.given.values() if name not in dimensions]
        with refusing_invalid(f"for {shown(self.job.table.name)}, the templates and rules yield", text):
            if parameters := for_view(says):
                text = overlay(text, lambda block: parameters if block.value == view.name else {})
        with refusing_invalid(f"for {shown(self.job.table.name)}, the templates and rules yield", text):
            if style.templates.custom or any(map(names_fields, (says, *(leaf.says for leaf in self.columns.included)))):
                declared = check_view(text, view.name)
                of_columns = {name for column in self._records for name in column.fields}
                dimensions = [name for name in declared.dimensions if name not in of_columns]
                own_measures = [name for name in declared.measures if name not in of_columns]
        return text, ViewRecord(
            view=view.name,
            table=self.job.table.name,
            sql_table_name=view.sql_table_name,
            key_field=self.key_field,
            time_suffixes=style.settings.time_suffixes,
            dimensions=tuple(sorted(dimensions)),
            measures=tuple(sorted(own_measures)),
            fallbacks=self.own.fallbacks,
            columns=tuple(self._records),
            **about,
        )
