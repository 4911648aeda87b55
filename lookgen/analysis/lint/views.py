"""Checks one view, as one model resolves it."""

from collections.abc import Iterator
from typing import NamedTuple
from weakref import WeakKeyDictionary

from lookgen.analysis.lint.circles import check_circles_in_view
from lookgen.analysis.lint.derived_tables import check_derived_table
from lookgen.analysis.lint.explores import check_explore_source
from lookgen.analysis.lint.faults import Fault, Subject
from lookgen.analysis.lint.language import check_parameters
from lookgen.analysis.lint.lookup import DEFINED_BY, Lookup
from lookgen.analysis.lint.mends import without_the_field
from lookgen.analysis.lint.roles import check_role, is_surely_sound
from lookgen.analysis.lint.values import check_values
from lookgen.analysis.resolve.objects import View
from lookgen.findings import Severity
from lookgen.lookml.blocks import Block, field_names, has_own_sql
from lookgen.lookml.language import AGGREGATE_TYPES, only_presents
from lookgen.lookml.references import Reference, Wants, reference
from lookgen.lookml.tree import Node
from lookgen.lookml.vocabulary import FIELD_KEYS
from lookgen.text import listed

_OF_A_FIELD = (Wants.FIELD, Wants.LISTED)
_NAMING = frozenset(DEFINED_BY)


class _ForEachModel(NamedTuple):
    """What is left of a view's check."""

    outward: list[tuple[Subject, Block, Reference]]
    naming_definitions: list[tuple[Subject, Node]]
    suggesting: list[Block]


class ViewChecker:
    """What does not hang on the model is checked once, however many models have the view."""

    def __init__(self) -> None:
        self._for_each_model = WeakKeyDictionary[View, _ForEachModel]()  # since a view may be released

    def check(self, view: View, lookup: Lookup) -> bool:
        """Tells whether it names no other view, no explore, and no definition that the model lacks."""
        subject = Subject("view", view.name)
        if view not in self._for_each_model:
            _check_duplicates(view, lookup)
            _check_keys(view, lookup)
            check_values(view, lookup.report)
            check_circles_in_view(view, lookup)
            _check_refined_fields(view, lookup)
            _check_generated_measures(view, lookup)
            check_parameters(view.block, subject, lookup.report, is_open=view.is_open)
            self._for_each_model[view] = _ForEachModel(
                list(_check_own_references(view, lookup)),
                list(_naming_definitions(view)),
                [block for block in view.field_blocks if "suggest_dimension" in block.parameters],
            )
        outward, naming_definitions, suggesting = self._for_each_model[view]
        for part, block, found in outward:
            check_role(found, lookup.from_view(found, view, part), block, part, lookup.report)
        if view.derived_table:
            check_derived_table(view, view.derived_table, lookup)
        for source in view.analytic_model.each("model_source") if view.analytic_model else ():
            check_explore_source(source, lookup, subject)
        are_defined = [lookup.require_definitions(node, part) for part, node in naming_definitions]
        for block in suggesting:
            _check_suggestions(block, view, lookup)
        return all(are_defined) and not (outward or view.derived_table or view.analytic_model or suggesting)


def _naming_definitions(view: View) -> Iterator[tuple[Subject, Node]]:
    whole = Subject("view", view.name)
    for block in (view.block, *view.block.blocks.values()):
        for key in () if _NAMING.isdisjoint(block.parameters) else DEFINED_BY.keys() & block.parameters.keys():
            yield whole if block is view.block else whole.within(block), block.parameters[key]


def _check_own_references(view: View, lookup: Lookup) -> Iterator[tuple[Subject, Block, Reference]]:
    """Yields the others."""
    whole, fields, notes_uses = Subject("view", view.name), view.fields, lookup.notes_uses_in(view)
    for block, references in view.references.items():
        for found in references:
            is_own = not found.view and found.wants in _OF_A_FIELD
            if is_own and not notes_uses and found.name in fields and is_surely_sound(found, fields[found.name], block):
                continue
            subject = whole if block is view.block else whole.within(block)
            if is_own:
                check_role(found, lookup.from_view(found, view, subject), block, subject, lookup.report)
            else:
                yield subject, block, found


def _check_duplicates(view: View, lookup: Lookup) -> None:
    def report(name: str, *nodes: Node) -> None:
        # The hand-written one is the one that a person can mend.
        first, second = sorted(nodes, key=lookup.is_handwritten)
        where = f"on line {first.line}" if first.path == second.path else f"in {first.path}"
        message = f"{view.name}.{name} is declared twice: by this {second.key}, and by a {first.key} {where}"
        fault = Fault("duplicate-field", Subject("view", view.name, "field", name), f"{view.name}.{name}")
        lookup.report.add(fault, second, message, "Rename or remove one.")

    # Within a refinement, Looker merges a field that is given twice.
    for layer in (layer for layer in view.block.layers if not layer.is_refinement):
        seen: dict[tuple[str, str], Node] = {}
        for node in layer.children or ():
            if node.key in FIELD_KEYS and seen.setdefault((node.key, node.value), node) is not node:
                report(node.value, seen[node.key, node.value], node)
    owners: dict[str, Block] = {}
    named = view.named_fields
    for name, block in named if len(dict(named)) < len(named) else ():
        # Which timeframes a group has by default is not known for sure.
        is_sure = block.key != "dimension_group" or block.parameters.keys() & {"timeframes", "intervals"}
        if is_sure and owners.setdefault(name, block) is not block:
            report(name, owners[name].layers[0], block.layers[0])


def _check_keys(view: View, lookup: Lookup) -> None:
    if len(keys := view.keys) > 1:
        nodes = sorted((key.parameters["primary_key"] for key in keys), key=lookup.is_handwritten)
        names = listed(sorted(key.name for key in keys))
        message = f"view {view.name} has more than one primary key: {names}"
        fault = Fault("two-primary-keys", Subject("view", view.name), names)
        lookup.report.add(fault, nodes[-1], message, "Give the others primary_key: no.")


def _check_refined_fields(view: View, lookup: Lookup) -> None:
    """Looker takes a refinement of a field that has gone for a new field, which then fails in a query."""
    if view.record is None or view.derived_table or not lookup.is_partly_handwritten(view):
        return
    columns = {column.column.lower() for column in view.record.columns}
    for block in view.field_blocks:
        subject = Subject("view", view.name).within(block)
        for node in filter(lookup.is_handwritten, block.layers):
            only_decorates = all(only_presents(node.key, each.key) for each in node.children or ())
            for name in () if only_decorates or has_own_sql(Block([node])) else field_names(block):
                lookup.note_use(view, name, node, node.line, subject)
        if has_own_sql(block) or not lookup.is_handwritten(block.layers[0]):
            continue
        may_be_inherited = view.is_open and lookup.generated_name(view, block.name) not in lookup.dropped
        reads_a_column = block.key != "measure" and not block.get("sql") and block.name.lower() in columns
        is_new = (
            block.key == "measure"
            and block.get("type")
            and lookup.generated_name(view, block.name) not in lookup.dropped
        )
        if not (may_be_inherited or reads_a_column or is_new):
            target = f"{view.name}.{block.name}"
            message = f"{block} refines {target}, which {lookup.absence(lookup.generated_name(view, block.name))}"
            fault = Fault("orphaned-refinement", subject, target)
            missing = lookup.generated_name(view, block.name)
            edits = without_the_field(block, view, lookup.project) if lookup.is_gone(view, block.name) else ()
            lookup.report.add(
                fault, block.layers[0], message, "Remove it, or give it sql.", missing=missing, edits=edits
            )


def _check_generated_measures(view: View, lookup: Lookup) -> None:
    """A measure with no SQL reads the column of its own name. Only a record can tell that there is none."""
    if view.record is None:
        return
    for measure in view.block.each("measure"):
        lacks_sql = measure.get("type") in AGGREGATE_TYPES and not has_own_sql(measure)
        if not lacks_sql or lookup.is_handwritten(measure.layers[0]):
            continue
        if all(each.column.lower() != measure.name.lower() for each in view.record.columns):
            fault = Fault("missing-parameter", Subject("view", view.name).within(measure), "sql")
            lookup.report.add(fault, measure.layers[0], f"{measure} needs sql")


def _check_suggestions(field: Block, view: View, lookup: Lookup) -> None:
    node, subject = field.parameters["suggest_dimension"], Subject("view", view.name).within(field)
    if "@{" in node.value:
        return
    found = reference(node.value, Wants.LISTED, node)
    if not field.get("suggest_explore"):
        lookup.from_view(found, view, subject)
    elif explore := lookup.find_explore(field.get("suggest_explore")):
        lookup.from_explore(found, explore, subject)
    else:
        named = field.parameters["suggest_explore"]
        lookup.require("explore", named.value, named, subject, severity=Severity.WARNING)
