"""Renders one view: a table's own, or that of one of its arrays."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from lookgen.catalog import Kind
from lookgen.lookml.column_fields import ColumnRenderer, field_for
from lookgen.lookml.columns import Columns, TableJob
from lookgen.lookml.context import AddedDimension, View
from lookgen.lookml.escape import prose
from lookgen.lookml.field_names import VIEW, Claims
from lookgen.lookml.inspection import Declared, check_view
from lookgen.lookml.leaves import Leaf
from lookgen.lookml.outline import LookmlSyntaxError
from lookgen.lookml.overlay import everywhere, overlay
from lookgen.lookml.record import NAMED_BY_RULE, ColumnRecord, ViewRecord
from lookgen.lookml.rule_parameters import for_view, grants_of, names_fields
from lookgen.lookml.style import invalid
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
        self._renderer = ColumnRenderer(job, self.view, self.columns.space)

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
            self.view.key = AddedDimension(self.key_field, sql)

    def add(
        self, blocks: list[str], template: str, parameters: Mapping[str, Any] | None = None, /, **values: object
    ) -> None:
        """Adds fields that are the view's own."""
        self.view._claims = self.own
        if text := self.job.style.piece(template, self._subject, view=self.view, **values):
            blocks.append(overlay(text, everywhere(parameters)) if parameters else text)

    def render_columns(self, keys: Collection[str]) -> None:
        """`keys` are the columns that are not to be summed."""
        job, view, included = self.job, self.view, self.columns.included
        leaves = included
        if view.key:
            self.add(view.dimensions, "dimensions/key", self.key_grants)
        elif self.key_field:
            leaves = [*self._key, *(leaf for leaf in included if leaf is not self._key[0])]
        view.fields = [field_for(job, leaf, keys) for leaf in leaves]
        if self.key_field and not view.key:
            view.fields[0].primary_key = True
        names = [leaf for leaf in included if leaf.claim.name.endswith("name") and leaf.claim.kind is Kind.STRING]
        drills = (
            leaf.claim.shown_dimension
            for leaf in (*self._key, *names)
            if not (leaf.says.get("hidden") or leaf.claim.kind.is_nested)
        )
        view.drill_fields = list(dict.fromkeys(drills))
        render = self._renderer.render
        self._records += [
            render(leaf, field) for leaf, field in zip(leaves, view.fields, strict=True) if field.kind != "array"
        ]

    def add_array(self, leaf: Leaf, *, as_dimension: bool) -> None:
        if as_dimension:
            self._records.append(self._renderer.render(leaf, field_for(self.job, leaf, ())))
        else:
            flags = (NAMED_BY_RULE,) * leaf.claim.named_by_rule
            self._records.append(ColumnRecord(leaf.claim.source, "array", Kind.ARRAY, leaf.claim.name, flags=flags))

    def finish(self, says: Mapping[str, Any], **about: Any) -> tuple[str, ViewRecord]:
        """`says` is what the rules say of the view, and `about` is the rest of its record."""
        view, style = self.view, self.job.style
        own = Declared(
            self._own_dimensions, [name for name in self.own.given.values() if name not in self._own_dimensions]
        )
        view._claims = self.own
        extras = style.piece("view_extras", self._subject, own, view=view)
        text = style.templates.render("view", self._subject, view=view, extras=extras)
        try:
            if says and (parameters := for_view(says)):
                text = overlay(text, lambda block: parameters if block.value == view.name else {})
            if self._is_in_doubt(says, own, extras):
                declared, of_columns = (
                    check_view(text, view.name),
                    {name for each in self._records for name in each.fields},
                )
                own.dimensions = [name for name in declared.dimensions if name not in of_columns]
                own.measures = [name for name in declared.measures if name not in of_columns]
        except LookmlSyntaxError as error:
            raise invalid(f"for {shown(self.job.table.name)}, the templates and rules yield", text, error) from None
        return text, ViewRecord(
            view=view.name,
            table=self.job.table.name,
            sql_table_name=view.sql_table_name,
            key_field=self.key_field,
            time_suffixes=style.settings.time_suffixes,
            dimensions=tuple(sorted(own.dimensions)),
            measures=tuple(sorted(own.measures)),
            fallbacks=self.own.fallbacks,
            columns=tuple(self._records),
            **about,
        )

    def _is_in_doubt(self, says: Mapping[str, Any], own: Declared, extras: str) -> bool:
        """Whether the whole view has to be read, which is slow, to know that it is valid."""
        of_columns = (leaf.says for leaf in self.columns.included) if self.job.flattener.has_rules else ()
        if self.job.style.templates.shape_views or any(map(names_fields, (says, *of_columns))):
            return True
        pieces = [*self._renderer.by_users, own] if extras else self._renderer.by_users
        if not pieces:
            return False
        names = [*own.dimensions, *own.measures, *(name for record in self._records for name in record.fields)]
        known = set(names)
        return len(known) < len(names) or any(
            piece.affects_view or not known.issuperset(piece.references) for piece in pieces
        )

    def _subject(self) -> str:
        return f"table {shown(self.job.table.name)}"
