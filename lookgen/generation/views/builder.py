"""Renders one view: a table's own, or that of one of its arrays."""

from collections.abc import Callable, Collection, Sequence

from lookgen.catalog import Kind, Metric
from lookgen.generation.context import AddedDimension, FieldContext, ViewContext
from lookgen.generation.names.fields import VIEW, Claims, metric_key
from lookgen.generation.templates import invalid, parsed
from lookgen.generation.views import measures
from lookgen.generation.views.column_blocks import ColumnBlocks
from lookgen.generation.views.columns import Columns, is_plain_key
from lookgen.generation.views.fields import field_for
from lookgen.generation.views.job import UNREFINED, TableJob
from lookgen.generation.views.leaves import Leaf
from lookgen.generation.views.metric_views import own_measure
from lookgen.generation.views.omissions import Omissions
from lookgen.generation.views.presence import RowPresence
from lookgen.generation.views.refined_grants import add_grants_of_paths, add_refined_grants
from lookgen.generation.views.renamed import alias_edits, renamed_in
from lookgen.generation.views.rule_parameters import fitting, for_own_measure, grants_of, with_hidden_measures
from lookgen.generation.views.stencils import declared
from lookgen.lookml.editing import Parameters, edited, set_parameters
from lookgen.lookml.escape import prose
from lookgen.lookml.tree import Node
from lookgen.lookml.vocabulary import FIELD_KEYS
from lookgen.plumbing.text import shown
from lookgen.stored.record import NAMED_BY_RULE, ColumnRecord, ViewRecord, column_lines

_Given = Parameters | Callable[[Node], Parameters] | None  # for every field of a template, or for each
_WithOwnFields = tuple[str, list[str], list[str]]  # a view's text, and the dimensions and measures that are no column's


class ViewBuilder:
    """Builds one view. Give it its key and any fields of its own, then call `render_columns` and `finish`."""

    def __init__(
        self, job: TableJob, name: str, leaves: list[Leaf], previous: ViewRecord | None, *, is_array: bool = False
    ) -> None:
        self.job, self.previous = job, previous
        self.alias = name if is_array else job.options.explore_name or name  # by which the explore knows it
        self._renamed = renamed_in(job.options, name if is_array else "")
        refined = job.refinements.get(name, UNREFINED)
        self.columns = Columns(job, leaves, previous, refined, self._renamed)
        job.flattener.leaves += leaves
        if refined is not UNREFINED:
            add_refined_grants(self.columns.included, refined.grants)
            for leaf in self.columns.included:
                leaf.has_refined_mask = leaf.claim.name in refined.masks
                if any(each.is_hidden_everywhere for each in refined.fields.get(leaf.claim.name, ())):
                    leaf.options = with_hidden_measures(leaf.options)
        add_grants_of_paths(self.columns.included)
        self.own = Claims(self.columns.space, VIEW, previous.fallbacks if previous else {})
        self._count = self.own.claim("count")
        catalog, schema, table = map(prose, job.table.name)
        self.view = ViewContext(name, catalog, schema, table, self.own, job.table.tags, job.options)
        self.presence = RowPresence(job, self.columns.included, previous.witnesses if previous else ())
        self.key_field = ""
        self.key_grants: Parameters = {}
        self.arrays: list[Leaf] = []
        self.unjoined_arrays: list[Leaf] = []
        self.is_multiplied = False  # by the join of an array, with no key for Looker to undo that
        self.has_no_count = False  # since its rows are not what anybody would count
        self.counted_by = ""  # the yesno field that limits what its measures add up
        self._key: Sequence[Leaf] = ()
        self._blocks = ColumnBlocks(job, self.view, self.columns.space)
        self._own_dimensions: list[str] = []
        self._has_users_fields = False  # that are no column's

    def claim_dimension(self, wanted: str, key: str = "") -> str:
        self._own_dimensions.append(self.own.claim(wanted, "dimension", key))
        return self._own_dimensions[-1]

    def had(self, metric: Metric) -> bool:
        return self.previous is not None and metric_key(metric.name) in self.previous.fallbacks

    @property
    def multiplied_count(self) -> list[str]:
        """Names the count that an array's join multiplies.

        Dashboards may use it, so only that explore leaves it out.
        """
        return [f"{self.alias}.{self._count}"] * (self._is_count_multiplied and self._has_count)

    @property
    def _is_count_multiplied(self) -> bool:
        return self.is_multiplied and self.job.options.explore is not False

    @property
    def _has_count(self) -> bool:
        if self._count in (self.job.options.omit or ()):
            return False
        return not (self._is_count_multiplied or self.has_no_count) or bool(self.previous and _counts(self.previous))

    def set_key(self, leaves: Sequence[Leaf], sql: str) -> None:
        """Sets the view's key. Looker's is one plain dimension, so any other gets a hidden dimension with `sql`."""
        self._key, self.key_grants = leaves, grants_of(leaf.options for leaf in leaves)
        self.presence.key = leaves
        if is_plain_key(leaves):
            self.key_field = leaves[0].claim.name
        elif sql:
            self.key_field = self.claim_dimension("primary_key")
            self.view.key = AddedDimension(self.key_field, sql)

    def add(self, blocks: list[str], template: str, parameters: _Given = None, /, *values: object) -> None:
        """Adds fields that are the view's own."""
        text, is_users = self._render(template, *values), template in self.job.config.templates.own
        self._has_users_fields |= is_users
        if text:
            blocks.append(self._with_parameters(text, template, parameters) if parameters or is_users else text)

    def render_columns(self, keys: Collection[str], *, has_siblings: bool = False) -> None:
        """Renders the columns' fields, with no sum of the `keys`.

        Siblings are other arrays that are joined beside this.
        """
        view, leaves = self.view, self.columns.included
        if view.key:
            self.add(view.dimensions, "dimensions/key", self.key_grants)
        elif self.key_field:
            leaves = [*self._key, *(leaf for leaf in leaves if leaf is not self._key[0])]
        self.arrays, self.unjoined_arrays = self._sort_arrays()
        self.is_multiplied = not self.key_field and (has_siblings or bool(self.arrays))
        keys = {*keys, *self.job.table.merge_key}
        gets_none = self.is_multiplied or self.job.table.defines_metrics
        for leaf in leaves:
            if leaf.claim.kind in measures.STANDARD:
                measures.withhold_unfit(leaf, is_key=leaf.column.name in keys, gets_none=gets_none)
        view.fields = [field_for(self.job, leaf, self.presence) for leaf in leaves]
        if self.key_field and not view.key:
            view.fields[0].primary_key = True
        view.drill_fields = self._drill_fields()
        for leaf, field in zip(leaves, view.fields, strict=True):
            if leaf.column.measure_kind:
                self._render_measure(leaf, field)
            elif field.kind != "array":
                self._blocks.render(leaf, field)

    def add_array(self, leaf: Leaf, *, as_dimension: bool) -> None:
        if as_dimension:
            self._blocks.render(leaf, field_for(self.job, leaf, self.presence))
        else:
            flags = (NAMED_BY_RULE,) * leaf.claim.named_by_rule + leaf.claim.flags
            self._blocks.records.append(
                ColumnRecord(leaf.claim.source, "array", Kind.ARRAY, leaf.claim.name, flags=flags)
            )

    def finish(self, parameters: Parameters) -> tuple[str, ViewRecord]:
        own = self.job.config.templates.own
        extras = self._render("view_extras")
        if "view_extras" in own:
            parsed(extras, "view_extras", self.job.table.name)
        self._has_users_fields |= "view" in own or "view_extras" in own
        text, dimensions, own_measures = self._amended(self._render("view", extras), parameters)
        return text, ViewRecord(
            view=self.view.name,
            table=self.job.table.name,
            sql_table_name=self.view.sql_table_name,
            key_field=self.key_field,
            explore_name="" if self.alias == self.view.name else self.alias,
            time_suffixes=self.job.config.settings.time_suffixes,
            dimensions=tuple(sorted(dimensions)),
            measures=tuple(sorted(own_measures)),
            witnesses=self.presence.to_record,
            fallbacks=self.own.fallbacks,
            column_lines=column_lines(self._blocks.records),
        )

    def _sort_arrays(self) -> tuple[list[Leaf], list[Leaf]]:
        """Parts the arrays to join from the rest, since with no key a new join would multiply the view's sums."""
        included = self.columns.included
        array, string = Kind.ARRAY, Kind.STRING
        arrays = [
            leaf for leaf in included if leaf.claim.kind is array or (leaf.options.split and leaf.claim.kind is string)
        ]
        if self.job.table.is_metric_view:
            return [], []
        if self.key_field or not arrays or not self._keeps_sums():
            return arrays, []
        joined = self.job.flattener.had_view
        return [leaf for leaf in arrays if joined(leaf)], [leaf for leaf in arrays if not joined(leaf)]

    def _keeps_sums(self) -> bool:
        """Whether the view or those of its arrays already have sums, which a further array would multiply."""
        children = self.previous.children if self.previous else ()
        views = self.previous.all_views if self.previous and self.job.options.explore is not False else ()
        return (
            any(map(_counts, views))
            or any(map(measures.keeps_sums, self.columns.included))
            or any(self.had(metric) and measures.counts_repeats(metric) for metric in self.job.table.metrics)
            or any(column.measures for view in children for column in view.columns if column.kind in measures.STANDARD)
        )

    def _drill_fields(self) -> list[str]:
        included = self.columns.included
        names = [leaf for leaf in included if leaf.claim.name.endswith("name") and leaf.claim.kind is Kind.STRING]
        visible = (leaf for leaf in (*self._key, *names) if not (leaf.is_hidden or leaf.claim.kind.is_nested))
        return list(dict.fromkeys(leaf.claim.shown_dimension for leaf in visible))

    def _amended(self, text: str, parameters: Parameters) -> _WithOwnFields:
        """Gives the whole view what its rules set, and takes off what they omit."""
        dimensions = self._own_dimensions
        own_measures = [name for name in self.own.given.values() if name not in dimensions]
        if parameters:
            text = self._with_parameters(text, "view", parameters)
        if self._renamed:
            text = edited(text, alias_edits(self._views_in(text), self._renamed))
        if self.counted_by:
            text = edited(text, measures.limited_to(self.counted_by, self._views_in(text)))
        omitted = (*(self.job.options.omit or ()), *([] if self._has_count else [self._count]))
        if omissions := Omissions(omitted, self.columns.included, self._blocks.records):
            text = edited(text, omissions.edits(self._views_in(text)))
        if self._has_users_fields or omissions:
            return self._with_fields_found(text)
        return text, dimensions, own_measures

    def _with_fields_found(self, text: str) -> _WithOwnFields:
        """Reads the view's text to find which dimensions and measures a user has given it."""
        of_columns = {name for column in self._blocks.records for name in column.fields}
        nodes = [child for view in self._views_in(text) for child in view.children or ()]
        dimensions, own_measures = ([name for name in each if name not in of_columns] for each in declared(nodes))
        return text, dimensions, own_measures

    def _views_in(self, text: str) -> list[Node]:
        name, table = self.view.name, self.job.table.name
        if views := [node for node in parsed(text, "view", table) if (node.key, node.value) == ("view", name)]:
            return views
        raise invalid(f"for {shown(table)}, the templates and rules yield", f"there is no view called {name}", text, 1)

    def _render(self, template: str, *values: object) -> str:
        self.view._claims = self.own
        return self.job.render(template, (self.view, *values))

    def _with_parameters(self, text: str, template: str, parameters: _Given) -> str:
        edits = []
        for block in parsed(text, template, self.job.table.name):
            is_view = block.key in ("view", "explore") and block.value == self.view.name
            if parameters and block.children is not None and (is_view or block.key in FIELD_KEYS):
                given = parameters(block) if callable(parameters) else parameters
                edits += set_parameters(block, fitting(block, given))
        return edited(text, edits)

    def _render_measure(self, leaf: Leaf, field: FieldContext) -> None:
        measure = own_measure(leaf, field, self.job.config.sql)
        self.add(self.view.measures, "measures/metric", for_own_measure(leaf.options), measure)
        self._blocks.record(leaf, (), (field.name,), {})


def _counts(view: ViewRecord) -> bool:
    return view.fallbacks.get("count", "count") in view.measures
