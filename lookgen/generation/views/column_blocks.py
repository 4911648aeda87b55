"""Renders each column's dimension and measures, and records the fields that they make."""

from collections.abc import Iterable

from lookgen.generation.context import FieldContext, ViewContext
from lookgen.generation.names.fields import Claims, Namespace
from lookgen.generation.templates import parsed
from lookgen.generation.views import measures
from lookgen.generation.views.job import TableJob
from lookgen.generation.views.leaves import Leaf
from lookgen.generation.views.outlines import UsersPart, are_inert
from lookgen.generation.views.rule_parameters import for_field, reaches_measures
from lookgen.lookml.blocks import Block, field_names
from lookgen.lookml.editing import Edit, edited, set_parameters
from lookgen.lookml.tree import Node
from lookgen.lookml.vocabulary import FIELD_KEYS
from lookgen.record import NAMED_BY_RULE, ColumnRecord

Names = tuple[tuple[str, ...], tuple[str, ...]]  # of dimensions, and of measures


class ColumnBlocks:
    def __init__(self, job: TableJob, view: ViewContext, space: Namespace) -> None:
        self._job, self._view, self._space, self._table = job, view, space, job.table.name
        self._render, self._own = job.config.templates.render, job.config.templates.own
        self.records: list[ColumnRecord] = []
        self.users_parts = job.users_parts.setdefault(view.name, [])

    def render(self, leaf: Leaf, field: FieldContext) -> None:
        """A built-in template writes just the fields that have been given names. A user's has to be read."""
        view, claim, options, own = self._view, leaf.claim, leaf.options, self._own
        had, has_parameters = claim.previous, options.parameters or options.refined_grants
        earlier = had.fallbacks if had and had.name == claim.name else {}
        claims = view._claims = Claims(self._space, claim.source, earlier)

        template = f"dimensions/{field.kind}"
        names: Names = claim.dimensions, ()
        text = self._render(template, (view, field), self._table, claim.source)
        if has_parameters or template in own:
            text, names = self._amended(text, template, leaf, field, names)
        if text:
            view.dimensions.append(text)
        dimensions, its_measures = names
        has_measures = (field.measures or own) and not self._job.table.is_metric_view
        for template, values in measures.templates_for(leaf, field, own) if has_measures else ():
            claimed = len(claims.given)
            text = self._render(template, (view, field, *values), self._table, claim.source)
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
        """Rules' parameters are set on the blocks that a template has written, so that no template can miss one."""
        nodes, options = parsed(text, template, self._table, leaf.claim.source), leaf.options
        is_inert = True
        if options.parameters or options.refined_grants:
            edits: list[Edit] = []
            for block in nodes:
                if block.children is not None:
                    edits += set_parameters(block, for_field(options, field, block))
            text, is_inert = edited(text, edits), are_inert(options)
        if template in self._own:
            wanted, names = names[0], declared(nodes)
            # Other blocks refer to its dimensions, and anything but a field bears on the whole view.
            if (wanted != names[0] and not set(wanted) <= set(names[0])) or not all(map(_is_field, nodes)):
                self._job.has_doubts = True
        if template in self._own or not is_inert:
            self.users_parts.append(UsersPart(nodes if is_inert else text, field, tuple(options.parameters)))
        return text, names


def declared(nodes: Iterable[Node]) -> Names:
    """The names of the dimensions among them, with filters and parameters, and those of the measures."""
    dimensions: list[str] = []
    its_measures: list[str] = []
    for node in filter(_is_field, nodes):
        names = field_names(Block([node])) if node.key == "dimension_group" else [node.name]
        (its_measures if node.key == "measure" else dimensions).extend(names)
    return tuple(dimensions), tuple(its_measures)


def _is_field(node: Node) -> bool:
    return node.key in FIELD_KEYS and node.children is not None
