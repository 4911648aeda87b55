"""Checks what is a file's own: that it can be read, its includes, and a model's parameters."""

from collections.abc import Iterator

from lookgen.analysis.lint.faults import Fault, Subject
from lookgen.analysis.lint.lookup import Lookup
from lookgen.analysis.lint.mends import without_the_include
from lookgen.analysis.lint.rule import Violation


def check_readable(path: str, lookup: Lookup) -> None:
    if finding := lookup.project.sources.fault(path):
        lookup.report.faults[Fault(finding.code, Subject("file", path), "")] = finding


def follow_references_of_model(path: str, lookup: Lookup) -> None:
    models = lookup.project.models.values() if path.endswith(".model.lkml") else ()
    for model in (model for model in models if model.root == path):
        for node in model.parameters.values():
            lookup.within(model).require_definitions(node, Subject("model", model.name))


def missing_includes(path: str, lookup: Lookup) -> Iterator[Violation]:
    for node in lookup.project.includes.of(path).missing:
        message = f'it includes "{node.value}", which does not exist'
        stem = node.value.rpartition("/")[2].partition(".")[0]
        yield Violation(node, message, target=node.value, missing=stem, edits=without_the_include(node, lookup.project))
