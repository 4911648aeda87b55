"""Checks the statements that define, refine and extend one name in a model."""

from collections.abc import Iterator

from lookgen.analysis.lint.faults import Subject
from lookgen.analysis.lint.lookup import Lookup
from lookgen.analysis.lint.rule import Violation
from lookgen.analysis.resolve.model import parents_in
from lookgen.lookml.blocks import Block
from lookgen.lookml.references import Wants, references_in

_REFINE_IT = "Rename one, or make this one a refinement ({}: +{})."


def duplicate_views(subject: Subject, lookup: Lookup) -> Iterator[Violation]:
    if subject.key == "view":
        yield from _duplicates(subject, lookup, _REFINE_IT)


def duplicate_explores(subject: Subject, lookup: Lookup) -> Iterator[Violation]:
    if subject.key == "explore":
        yield from _duplicates(subject, lookup, _REFINE_IT)


def duplicate_definitions(subject: Subject, lookup: Lookup) -> Iterator[Violation]:
    if subject.key not in ("view", "explore"):
        yield from _duplicates(subject, lookup, "")


def _duplicates(subject: Subject, lookup: Lookup, fix: str) -> Iterator[Violation]:
    definitions = [node for node in lookup.model.declarations(subject.key, subject.name) if not node.is_refinement]
    for node in definitions[1:]:
        message = f"{subject} is declared twice: here, and in {definitions[0].path}"
        yield Violation(node, message, fix.format(subject.key, subject.name), target=subject.name)


def refinements_after_final(subject: Subject, lookup: Lookup) -> Iterator[Violation]:
    final = None
    for node in lookup.model.declarations(subject.key, subject.name):
        if node.is_refinement and final:
            message = f"this refines {subject}, which {final.path}:{final.line} has made final"
            yield Violation(node, message, "Include it earlier.", target=subject.name)
        final = final or (node if node.get("final") == "yes" else None)


def follow_references(subject: Subject, lookup: Lookup) -> None:
    """Requires whatever each statement refines or extends."""
    nodes = lookup.model.declarations(subject.key, subject.name)
    for node in nodes:
        if node.is_refinement:
            lookup.require(subject.key, subject.name, node, subject, "this refines")
    for parent in parents_in(nodes):
        lookup.require(subject.key, parent.value, parent, subject, f"{subject} extends")


def follow_references_of_datagroup(datagroup: Block, lookup: Lookup) -> None:
    for found in (each for node in datagroup.walk() for each in references_in(node)):
        if found.wants is Wants.VIEW:
            lookup.require("view", found.name, found.node, Subject("datagroup", datagroup.name), line=found.line)
