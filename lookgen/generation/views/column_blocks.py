"""Renders each column's dimension and measures, and records the fields that they make."""

from lookgen.catalog import Kind
from lookgen.generation.context import FieldContext, ViewContext
from lookgen.generation.names.fields import Claims, Namespace
from lookgen.generation.templates import parsed
from lookgen.generation.views import measures
from lookgen.generation.views.job import TableJob
from lookgen.generation.views.leaves import Leaf
from lookgen.generation.views.rule_parameters import reaches_measures
from lookgen.generation.views.stencils import Names, Stencil, filled, stencil_of
from lookgen.stored.record import NAMED_BY_RULE, ColumnRecord

_DIMENSIONS = {kind.text: f"dimensions/{kind}" for kind in Kind}


class ColumnBlocks:
    def __init__(self, job: TableJob, view: ViewContext, space: Namespace) -> None:
        self._job, self._view, self._space, self._table = job, view, space, job.table.name
        self._render, self._own = job.render, job.config.templates.own
        self.records: list[ColumnRecord] = []

    def render(self, leaf: Leaf, field: FieldContext) -> None:
        """Renders a column's fields.

        A built-in template writes just those that have names, and a user's has to be read.
        """
        view, claim, options, own = self._view, leaf.claim, leaf.options, self._own
        had, has_parameters = claim.previous, options.parameters or reaches_measures(options)
        earlier = had.fallbacks if had and had.name == claim.name else {}
        claims = view._claims = Claims(self._space, claim.source, earlier)

        template = _DIMENSIONS[field.kind]
        names: Names = claim.dimensions, ()
        text = self._render(template, (view, field), claim.source)
        if has_parameters or template in own:
            text, names = self._amended(text, template, leaf, field, names)
        if text:
            view.dimensions.append(text)
        dimensions, its_measures = names
        has_measures = (field.measures or own) and not self._job.table.is_metric_view
        for template, values in measures.templates_for(leaf, field, own) if has_measures else ():
            claimed = len(claims.given)
            text = self._render(template, (view, field, *values), claim.source)
            names = (), tuple(claims.given.values())[claimed:]
            if template in own or (has_parameters and reaches_measures(options)):
                text, names = self._amended(text, template, leaf, field, names)
            if text:
                view.measures.append(text)
            dimensions, its_measures = dimensions + names[0], its_measures + names[1]
        self.record(leaf, dimensions, its_measures, claims.fallbacks)

    def record(
        self, leaf: Leaf, dimensions: tuple[str, ...], its_measures: tuple[str, ...], fallbacks: dict[str, str]
    ) -> None:
        claim = leaf.claim
        flags = (NAMED_BY_RULE, *claim.flags) if claim.named_by_rule else claim.flags
        self.records.append(
            ColumnRecord(
                claim.source, leaf.column.type.text, claim.kind, claim.name, dimensions, its_measures, fallbacks, flags
            )
        )

    def _amended(self, text: str, template: str, leaf: Leaf, field: FieldContext, names: Names) -> tuple[str, Names]:
        """Sets rules' parameters on the blocks that a template has written, so that no template can miss one."""
        options, is_users = leaf.options, template in self._own
        stencil = stencil_of(text, field) or Stencil(text, parsed(text, template, self._table, leaf.claim.source))
        if options.parameters or reaches_measures(options):
            text = filled(stencil.with_parameters(field, options), field)
        return text, stencil.names(field) if is_users else names
