"""Renders one view: a table's own, or that of one of its arrays."""

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial

from lookgen.catalog import Kind, Metric
from lookgen.generation.context import AddedDimension, FieldContext, ViewContext
from lookgen.generation.names.fields import VIEW, Claims, ColumnClaim, metric_key
from lookgen.generation.templates import Piece
from lookgen.generation.views import measures
from lookgen.generation.views.columns import Columns, is_plain_key
from lookgen.generation.views.fields import field_for
from lookgen.generation.views.job import TableJob
from lookgen.generation.views.leaves import Leaf
from lookgen.generation.views.metric_views import own_measure
from lookgen.generation.views.omissions import Omissions
from lookgen.generation.views.refined_grants import add_grants_of_paths, add_refined_grants
from lookgen.generation.views.rule_parameters import fitting, for_field, for_own_measure, grants_of, reaches_measures
from lookgen.generation.views.stock import StockPieces
from lookgen.generation.views.template_grants import missing_grants
from lookgen.lookml.blocks import Block, field_names
from lookgen.lookml.editing import Parameters, edited
from lookgen.lookml.escape import prose
from lookgen.lookml.parser import parse
from lookgen.lookml.tree import Node
from lookgen.lookml.vocabulary import FIELD_KEYS
from lookgen.record import NAMED_BY_RULE, ColumnRecord, ViewRecord, column_lines

_Given = Parameters | Callable[[Node], Parameters] | None  # for every field of a template, or for each
_Names = tuple[tuple[str, ...], tuple[str, ...]]  # of dimensions, and of measures
_PIECES = StockPieces()


class ViewBuilder:
    """Give it its key and any fields of its own, then `render_columns`, then `finish`."""

    def __init__(self, job: TableJob, name: str, leaves: list[Leaf], previous: ViewRecord | None) -> None:
        self.job, self.previous = job, previous
        self.columns = Columns(job, leaves, previous)
        job.flattener.leaves += leaves
        if grants := job.refined_grants.get(name):
            add_refined_grants(self.columns.included, grants)
        add_grants_of_paths(self.columns.included)
        self.own = Claims(self.columns.space, VIEW, previous.fallbacks if previous else {})
        self.own.claim("count")
        catalog, schema, table = map(prose, job.table.name)
        self.view = ViewContext(name, catalog, schema, table, self.own, job.table.tags, job.options)
        self.key_field = ""
        self.key_grants: Parameters = {}
        self.arrays: list[Leaf] = []
        self.unjoined_arrays: list[Leaf] = []
        self.is_multiplied = False  # by the join of an array, with no key for Looker to undo that
        self._key: Sequence[Leaf] = ()
        self._records: list[ColumnRecord] = []
        self._own_dimensions: list[str] = []
        self._has_users_fields = False  # that are no column's

    def claim_dimension(self, wanted: str) -> str:
        self._own_dimensions.append(self.own.claim(wanted, "dimension"))
        return self._own_dimensions[-1]

    def had(self, metric: Metric) -> bool:
        return self.previous is not None and metric_key(metric.name) in self.previous.fallbacks

    def set_key(self, leaves: Sequence[Leaf], sql: str) -> None:
        """Looker's key is one plain dimension. Any other key gets a hidden dimension of its own, with `sql`."""
        self._key, self.key_grants = leaves, grants_of(leaf.options for leaf in leaves)
        if is_plain_key(leaves):
            self.key_field = leaves[0].claim.name
        elif sql:
            self.key_field = self.claim_dimension("primary_key")
            self.view.key = AddedDimension(self.key_field, sql)

    def add(self, blocks: list[str], template: str, parameters: _Given = None, /, *values: object) -> None:
        """Adds fields that are the view's own."""
        if text := self._render(template, parameters, values):
            blocks.append(text)

    def render_columns(self, keys: Collection[str], *, has_siblings: bool = False) -> None:
        """`keys` are the columns that are not to be summed. Siblings are other arrays that are joined beside this."""
        view, leaves = self.view, self.columns.included
        if view.key:
            self.add(view.dimensions, "dimensions/key", self.key_grants)
        elif self.key_field:
            leaves = [*self._key, *(leaf for leaf in leaves if leaf is not self._key[0])]
        self.arrays, self.unjoined_arrays = self._sort_arrays()
        self.is_multiplied = not self.key_field and (has_siblings or bool(self.arrays))
        keys = {*keys, *self.job.table.merge_key}
        for leaf in leaves:
            if leaf.claim.kind in measures.STANDARD:
                measures.withhold_unfit(leaf, is_key=leaf.column.name in keys, is_multiplied=self.is_multiplied)
        view.fields = [field_for(self.job, leaf) for leaf in leaves]
        if self.key_field and not view.key:
            view.fields[0].primary_key = True
        view.drill_fields = self._drill_fields()
        for leaf, field in zip(leaves, view.fields, strict=True):
            if leaf.column.measure_kind:
                self._render_measure(leaf, field)
            elif field.kind != "array":
                self._render_column(leaf, field)

    def add_array(self, leaf: Leaf, *, as_dimension: bool) -> None:
        if as_dimension:
            self._render_column(leaf, field_for(self.job, leaf))
        else:
            flags = (NAMED_BY_RULE,) * leaf.claim.named_by_rule + leaf.claim.flags
            self._records.append(ColumnRecord(leaf.claim.source, "array", Kind.ARRAY, leaf.claim.name, flags=flags))

    def finish(self, parameters: Parameters) -> tuple[str, ViewRecord]:
        text = self._render("view", parameters, [self._render("view_extras", None, ())])
        dimensions = self._own_dimensions
        own_measures = [name for name in self.own.given.values() if name not in dimensions]
        if omissions := Omissions(self.job.options, self.columns.included, self._records):
            text = omissions.applied_to(text, self.view.name)
        if self._has_users_fields or omissions:
            of_columns = {name for column in self._records for name in column.fields}
            views = (node for node in parse(text) if (node.key, node.value) == ("view", self.view.name))
            nodes = [child for view in views for child in view.children or ()]
            dimensions, own_measures = ([name for name in each if name not in of_columns] for each in _declared(nodes))
            text = edited(text, missing_grants(nodes, self.columns.included))
        return text, ViewRecord(
            view=self.view.name,
            table=self.job.table.name,
            sql_table_name=self.view.sql_table_name,
            key_field=self.key_field,
            time_suffixes=self.job.config.settings.time_suffixes,
            dimensions=tuple(sorted(dimensions)),
            measures=tuple(sorted(own_measures)),
            fallbacks=self.own.fallbacks,
            column_lines=column_lines(self._records),
        )

    def _sort_arrays(self) -> tuple[list[Leaf], list[Leaf]]:
        """Those to join, and those not to: with no key, a new join would multiply the sums that it keeps."""
        included = self.columns.included
        arrays = [
            leaf
            for leaf in included
            if leaf.claim.kind is Kind.ARRAY or (leaf.options.split and leaf.claim.kind is Kind.STRING)
        ]
        if self.job.table.is_metric_view:
            return [], []
        if self.key_field or not arrays or not self._keeps_sums():
            return arrays, []
        joined = self.job.flattener.had_view
        return [leaf for leaf in arrays if joined(leaf)], [leaf for leaf in arrays if not joined(leaf)]

    def _keeps_sums(self) -> bool:
        """In itself, or in the views of its arrays, which a further array would multiply too."""
        children = self.previous.children if self.previous else ()
        return (
            any(map(measures.keeps_sums, self.columns.included))
            or any(self.had(metric) and measures.counts_repeats(metric) for metric in self.job.table.metrics)
            or any(column.measures for view in children for column in view.columns if column.kind in measures.STANDARD)
        )

    def _drill_fields(self) -> list[str]:
        included = self.columns.included
        names = [leaf for leaf in included if leaf.claim.name.endswith("name") and leaf.claim.kind is Kind.STRING]
        shown = (leaf for leaf in (*self._key, *names) if not (leaf.is_hidden or leaf.claim.kind.is_nested))
        return list(dict.fromkeys(leaf.claim.shown_dimension for leaf in shown))

    def _render(self, template: str, parameters: _Given, values: Sequence[object]) -> str:
        def parameters_for(block: Node) -> Parameters:
            if block.key not in FIELD_KEYS and (block.key not in ("view", "explore") or block.value != self.view.name):
                return {}
            return fitting(block, parameters(block) if callable(parameters) else parameters or {})

        self.view._claims = self.own
        given = parameters_for if parameters else None
        piece = self.job.config.templates.render(template, (self.view, *values), self.job.table.name, "", given)
        self._has_users_fields |= piece.by_user is not None
        self.job.has_doubts |= piece.by_user is not None
        return piece.text

    def _render_column(self, leaf: Leaf, field: FieldContext) -> None:
        view, claim, options = self.view, leaf.claim, leaf.options
        earlier = claim.previous.fallbacks if claim.previous and claim.previous.name == claim.name else {}
        claims = view._claims = Claims(self.columns.space, claim.source, earlier)
        parameters_for = partial(for_field, options, field) if options.parameters or options.refined_grants else None
        render, table = self.job.config.templates.render, self.job.table.name

        piece = render(f"dimensions/{field.kind}", (view, field), table, claim.source, parameters_for)
        if piece.text:
            view.dimensions.append(piece.text)
        dimensions, its_measures = self._fields_of(piece, field, claim, (claim.dimensions, ()))
        templates = measures.templates_for(leaf, field, self.job.config.templates.own)
        for template, values in () if self.job.table.is_metric_view else templates:
            claimed = len(claims.given)
            is_reached = parameters_for and (template in self.job.config.templates.own or reaches_measures(options))
            piece = render(
                template, (view, field, *values), table, claim.source, parameters_for if is_reached else None
            )
            if piece.text:
                view.measures.append(piece.text)
            more = self._fields_of(piece, field, claim, ((), tuple(claims.given.values())[claimed:]))
            dimensions, its_measures = dimensions + more[0], its_measures + more[1]
        self._record(leaf, dimensions, its_measures, claims.fallbacks)

    def _render_measure(self, leaf: Leaf, field: FieldContext) -> None:
        measure = own_measure(leaf, field, self.job.config.sql)
        self.add(self.view.measures, "measures/metric", for_own_measure(leaf.options), measure)
        self._record(leaf, (), (field.name,), {})

    def _record(
        self, leaf: Leaf, dimensions: tuple[str, ...], its_measures: tuple[str, ...], fallbacks: dict[str, str]
    ) -> None:
        claim = leaf.claim
        flags = (NAMED_BY_RULE,) * claim.named_by_rule + claim.flags
        self._records.append(
            ColumnRecord(
                claim.source, leaf.column.type.text, claim.kind, claim.name, dimensions, its_measures, fallbacks, flags
            )
        )

    def _fields_of(self, piece: Piece, field: FieldContext, claim: ColumnClaim, named: _Names) -> _Names:
        """`named` are those that have been given names, which is all that a built-in template writes."""
        if piece.by_user is None:
            return named
        declared, job = _declared(piece.by_user), self.job
        if not job.has_doubts:
            job.has_doubts = declared != named or not _PIECES.are_stock(piece.by_user, field, claim.dimensions)
        return declared


def _declared(nodes: Iterable[Node]) -> _Names:
    """The names of the dimensions among them, with filters and parameters, and those of the measures."""
    dimensions: list[str] = []
    its_measures: list[str] = []
    for node in nodes:
        if node.key in FIELD_KEYS and node.children is not None:
            names = field_names(Block([node])) if node.key == "dimension_group" else [node.name]
            (its_measures if node.key == "measure" else dimensions).extend(names)
    return tuple(dimensions), tuple(its_measures)
