"""Checks one view, as one model resolves it."""

from collections.abc import Iterator
from typing import NamedTuple
from weakref import WeakKeyDictionary

from lookgen.analysis.lint import derived_tables
from lookgen.analysis.lint.explores import check_explore_source
from lookgen.analysis.lint.faults import Subject
from lookgen.analysis.lint.lookup import Lookup
from lookgen.analysis.lint.mends import without_the_field
from lookgen.analysis.lint.roles import check_role, is_surely_sound
from lookgen.analysis.lint.rule import Violation
from lookgen.analysis.resolve.objects import View
from lookgen.findings import Severity
from lookgen.lookml.blocks import Block, field_names, has_own_sql
from lookgen.lookml.language import AGGREGATE_TYPES, DEFINED_BY, only_presents
from lookgen.lookml.references import Reference, Wants, reference
from lookgen.lookml.tree import Node
from lookgen.lookml.vocabulary import FIELD_KEYS
from lookgen.plumbing.text import listed

_OF_A_FIELD = (Wants.FIELD, Wants.LISTED)
_NAMING = frozenset(DEFINED_BY)


class _Outward(NamedTuple):
    """What a view names outside itself, which each model may resolve in its own way."""

    references: list[tuple[Subject, Block, Reference]]
    naming_definitions: list[tuple[Subject, Node]]
    suggesting: list[Block]


_OUTWARD = WeakKeyDictionary[View, _Outward]()  # so that many models share the search, and a view can be released


def duplicate_fields(view: View, lookup: Lookup) -> Iterator[Violation]:
    def twice(name: str, *nodes: Node) -> Violation:
        # The hand-written one is the one that a person can mend.
        first, second = sorted(nodes, key=lookup.is_handwritten)
        where = f"on line {first.line}" if first.path == second.path else f"in {first.path}"
        message = f"{view.name}.{name} is declared twice: by this {second.key}, and by a {first.key} {where}"
        subject = Subject("view", view.name, "field", name)
        return Violation(second, message, "Rename or remove one.", subject=subject, target=f"{view.name}.{name}")

    # Within a refinement, Looker merges a field that is given twice.
    for layer in (layer for layer in view.block.layers if not layer.is_refinement):
        seen: dict[tuple[str, str], Node] = {}
        for node in layer.children or ():
            if node.key in FIELD_KEYS and seen.setdefault((node.key, node.value), node) is not node:
                yield twice(node.value, seen[node.key, node.value], node)
    owners: dict[str, Block] = {}
    named = view.named_fields
    for name, block in named if len(dict(named)) < len(named) else ():
        # Which timeframes a group has by default is not known for sure.
        is_sure = block.key != "dimension_group" or block.parameters.keys() & {"timeframes", "intervals"}
        if is_sure and owners.setdefault(name, block) is not block:
            yield twice(name, owners[name].layers[0], block.layers[0])


def several_primary_keys(view: View, lookup: Lookup) -> Iterator[Violation]:
    if len(keys := view.keys) > 1:
        nodes = sorted((key.parameters["primary_key"] for key in keys), key=lookup.is_handwritten)
        names = listed(sorted(key.name for key in keys))
        message = f"view {view.name} has more than one primary key: {names}"
        yield Violation(nodes[-1], message, "Give the others primary_key: no.", target=names)


def orphaned_refinements(view: View, lookup: Lookup) -> Iterator[Violation]:
    """Looker takes a refinement of a field that has gone for a new field, which then fails in a query."""
    if view.record is None or not _is_refined_by_people(view, lookup):
        return
    columns = {column.column.lower() for column in view.record.columns}
    for block in view.field_blocks:
        if has_own_sql(block) or not lookup.is_handwritten(block.layers[0]):
            continue
        generated = lookup.generated_name(view, block.name)
        is_measure = block.key == "measure"
        is_inherited_or_new = generated not in lookup.dropped and (view.is_open or (is_measure and block.get("type")))
        reads_a_column = not is_measure and not block.get("sql") and block.name.lower() in columns
        if not (is_inherited_or_new or reads_a_column):
            target = f"{view.name}.{block.name}"
            yield Violation(
                block.layers[0],
                f"{block} refines {target}, which {lookup.absence(generated)}",
                "Remove it, or give it sql.",
                subject=Subject("view", view.name).within(block),
                target=target,
                missing=generated,
                edits=without_the_field(block, view, lookup.project) if lookup.is_gone(view, block.name) else (),
            )


def generated_measures_without_sql(view: View, lookup: Lookup) -> Iterator[Violation]:
    """A measure with no SQL reads the column of its own name. Only a record can tell that there is none."""
    if view.record is None:
        return
    for measure in view.block.each("measure"):
        lacks_sql = measure.get("type") in AGGREGATE_TYPES and not has_own_sql(measure)
        if not lacks_sql or lookup.is_handwritten(measure.layers[0]):
            continue
        if all(each.column.lower() != measure.name.lower() for each in view.record.columns):
            subject = Subject("view", view.name).within(measure)
            yield Violation(measure.layers[0], f"{measure} needs sql", subject=subject, target="sql")


def note_refined_fields(view: View, lookup: Lookup) -> None:
    """Notes each refinement that leans on a generated field: it does more than present it, and has no SQL."""
    for block in view.field_blocks if _is_refined_by_people(view, lookup) else ():
        subject = Subject("view", view.name).within(block)
        for node in filter(lookup.is_handwritten, block.layers):
            only_decorates = all(only_presents(node.key, each.key) for each in node.children or ())
            for name in () if only_decorates or has_own_sql(Block([node])) else field_names(block):
                lookup.note_use(view, name, node, node.line, subject)


def follow_own_references(view: View, lookup: Lookup) -> None:
    fields, notes_uses = view.fields, lookup.notes_uses_in(view)
    for block, references in view.references.items():
        for found in references:
            if found.view or found.wants not in _OF_A_FIELD:
                continue
            if notes_uses or found.name not in fields or not is_surely_sound(found, fields[found.name], block):
                subject = _subject_of(block, view)
                check_role(found, lookup.from_view(found, view, subject), block, subject, lookup.report)


def follow_outward_references(view: View, lookup: Lookup) -> None:
    references, naming_definitions, suggesting = _outward(view)
    for subject, block, found in references:
        check_role(found, lookup.from_view(found, view, subject), block, subject, lookup.report)
    if view.derived_table:
        derived_tables.follow_references(view, view.derived_table, lookup)
    for source in view.analytic_model.each("model_source") if view.analytic_model else ():
        check_explore_source(source, lookup, Subject("view", view.name))
    for subject, node in naming_definitions:
        lookup.require_definitions(node, subject)
    for block in suggesting:
        _check_suggestions(block, view, lookup)


def names_nothing_outside(view: View, lookup: Lookup) -> bool:
    """Whether a view names no other view, no explore, and no definition that the model lacks."""
    references, naming_definitions, suggesting = _outward(view)
    if references or suggesting or view.derived_table or view.analytic_model:
        return False
    return not any(lookup.undefined(node) for _, node in naming_definitions)


def _outward(view: View) -> _Outward:
    if view not in _OUTWARD:
        _OUTWARD[view] = _Outward(
            [
                (_subject_of(block, view), block, found)
                for block, references in view.references.items()
                for found in references
                if found.view or found.wants not in _OF_A_FIELD
            ],
            [
                (_subject_of(block, view), node)
                for block in (view.block, *view.block.blocks.values())
                if not _NAMING.isdisjoint(block.parameters)
                for key, node in block.parameters.items()
                if key in _NAMING
            ],
            [block for block in view.field_blocks if "suggest_dimension" in block.parameters],
        )
    return _OUTWARD[view]


def _subject_of(block: Block, view: View) -> Subject:
    whole = Subject("view", view.name)
    return whole if block is view.block else whole.within(block)


def _is_refined_by_people(view: View, lookup: Lookup) -> bool:
    """Whether people have added to a generated view that still reads its table."""
    return view.record is not None and not view.derived_table and lookup.is_partly_handwritten(view)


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
