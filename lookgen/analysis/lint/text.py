"""Checks what Looker fills into a file's text: constants, Liquid and substitutions."""

from collections.abc import Iterator, Sequence

from lookgen.analysis.lint.faults import Subject
from lookgen.analysis.lint.lookup import Lookup
from lookgen.analysis.lint.rule import Violation
from lookgen.analysis.resolve.constants import constants_in, uses_constants
from lookgen.analysis.resolve.sources import MANIFESTS, Sources
from lookgen.findings import Severity
from lookgen.lookml.escape import unescaped
from lookgen.lookml.liquid import fault_in, has_liquid
from lookgen.lookml.references import broken_substitution, is_sql, runs_liquid
from lookgen.lookml.sql_slips import slip_in_sql
from lookgen.lookml.tree import Form, Node


def malformed_sql(path: str, lookup: Lookup) -> Iterator[Violation]:
    """Finds slips of the hand in SQL. Looker leaves them to the warehouse, so they are warnings."""
    sources = lookup.project.sources
    if path not in MANIFESTS and path not in sources.dashboards:
        yield from _slips_in_sql(sources.nodes(path), Subject("file", path))


def unknown_constants(path: str, lookup: Lookup) -> Iterator[Violation]:
    sources = lookup.project.sources
    if not uses_constants(sources.files[path]) or sources.fault(MANIFESTS[0]):
        return
    for subject, _, node in _values_with_braces(path, sources):
        for name, position in constants_in(node.value):
            if name not in (known := sources.constants(node.path)):
                message = f"{subject} uses constant {name}, which {MANIFESTS[0]} does not define"
                fix, line = lookup.report.nearest(name, known), node.line_in_value(position)
                yield Violation(node, message, fix, line=line, subject=subject, target=name)


def faulty_liquid(path: str, lookup: Lookup) -> Iterator[Violation]:
    sources = lookup.project.sources
    if path in sources.dashboards or not _may_have_liquid(sources.files[path]):
        return
    for subject, parent, node in _values_with_braces(path, sources):
        is_run = "@{" not in node.value and runs_liquid(node.key, parent)
        if is_run and (fault := fault_in(node.value if node.form is Form.RAW else unescaped(node.value))):
            verdict, severity = ("is not valid", Severity.ERROR) if fault.is_sure else ("is in doubt", Severity.WARNING)
            message = f"the Liquid in {node.key or 'a list'} of {subject} {verdict}: {fault.message}"
            yield Violation(node, message, fault.fix, severity, node.line_in_value(fault.position), subject, node.key)


def broken_substitutions(path: str, lookup: Lookup) -> Iterator[Violation]:
    """Looker leaves a `${ }` that is closed but has no name in it to the warehouse, so that is only a warning."""
    sources = lookup.project.sources
    if not (_may_have_liquid(text := sources.files[path]) or broken_substitution(text)):
        return
    for subject, _, node in _values_with_braces(path, sources):
        if node.form is Form.RAW and is_sql(node.key) and (broken := broken_substitution(node.value)):
            problem, severity = (
                ("has no field's name in it", Severity.WARNING) if broken[1] else ("is never closed", Severity.ERROR)
            )
            message = f"a ${{ in the {node.key} of {subject} {problem}"
            yield Violation(node, message, "", severity, node.line_in_value(broken.start()), subject, node.key)


def _slips_in_sql(nodes: Sequence[Node], subject: Subject) -> list[Violation]:
    found = []
    for node in nodes:
        if node.children is not None:
            found += _slips_in_sql(node.children, subject.entering(node))
        elif node.form is Form.RAW and is_sql(node.key) and (slip := slip_in_sql(node.key, node.value)):
            message, line = f"the {node.key} of {subject} {slip[0]}", node.line_in_value(slip[1])
            found.append(Violation(node, message, "", Severity.WARNING, line, subject, node.key))
    return found


def _may_have_liquid(text: str) -> bool:
    return has_liquid(text) or uses_constants(text)


def _values_with_braces(path: str, sources: Sources) -> Iterator[tuple[Subject, str, Node]]:
    """Yields each value that has a `{`, after its subject and the key of the block or list that it is in."""
    # A manifest's are checked where they are used, since a constant may be half of a tag.
    return _with_braces(() if path in MANIFESTS else sources.nodes(path), Subject("file", path), "")


def _with_braces(nodes: Sequence[Node], subject: Subject, parent: str) -> Iterator[tuple[Subject, str, Node]]:
    for node in nodes:
        if node.children is not None:
            yield from _with_braces(node.children, subject.entering(node), node.key)
        elif node.items is not None:
            yield from _with_braces(node.items, subject, node.key)
        elif "{" in node.value:
            yield subject, parent, node
