"""Checks what Looker fills into a file's text: constants, Liquid and substitutions."""

from collections.abc import Iterator, Sequence

from lookgen.analysis.lint.faults import Fault, LintReport, Subject
from lookgen.analysis.resolve.constants import constants_in, uses_constants
from lookgen.analysis.resolve.sources import MANIFESTS, Sources
from lookgen.findings import Severity
from lookgen.lookml.escape import unescaped
from lookgen.lookml.liquid import fault_in, has_liquid
from lookgen.lookml.references import broken_substitution, is_sql, runs_liquid
from lookgen.lookml.sql_slips import slip_in_sql
from lookgen.lookml.tree import Form, Node


def check_text(path: str, sources: Sources, report: LintReport) -> None:
    text = sources.files[path]
    # A manifest's are checked where they are used, since a constant may be half of a tag.
    if path in MANIFESTS:
        return
    if path not in sources.stock and path not in sources.dashboards:
        _check_sql(sources.nodes(path), Subject("file", path), report)
    if not (has_liquid(text) or uses_constants(text) or broken_substitution(text)):
        return
    for subject, parent, node in _with_braces(sources.nodes(path), Subject("file", path), ""):
        if "@{" in node.value:
            _check_constants(node, subject, sources, report)
        elif path not in sources.dashboards and runs_liquid(node.key, parent):
            _check_liquid(node, subject, report)
        if node.form is Form.RAW and is_sql(node.key):
            _check_substitutions(node, subject, report)


def _check_sql(nodes: Sequence[Node], subject: Subject, report: LintReport) -> None:
    """Looker leaves these to the warehouse, so they are warnings."""
    for node in nodes:
        if node.children is not None:
            _check_sql(node.children, subject.entering(node), report)
        elif node.form is Form.RAW and is_sql(node.key) and (slip := slip_in_sql(node.key, node.value)):
            message, line = f"the {node.key} of {subject} {slip[0]}", node.line_in_value(slip[1])
            report.add(Fault("malformed-sql", subject, node.key), node, message, "", line, Severity.WARNING)


def _with_braces(nodes: Sequence[Node], subject: Subject, parent: str) -> Iterator[tuple[Subject, str, Node]]:
    for node in nodes:
        if node.children is not None:
            yield from _with_braces(node.children, subject.entering(node), node.key)
        elif node.items is not None:
            yield from _with_braces(node.items, subject, node.key)
        elif "{" in node.value:
            yield subject, parent, node


def _check_constants(node: Node, subject: Subject, sources: Sources, report: LintReport) -> None:
    known = sources.constants(node.path)
    for name, position in () if sources.fault(MANIFESTS[0]) else constants_in(node.value):
        if name not in known:
            message = f"{subject} uses constant {name}, which {MANIFESTS[0]} does not define"
            line = node.line_in_value(position)
            report.add(Fault("unknown-constant", subject, name), node, message, report.nearest(name, known), line)


def _check_substitutions(node: Node, subject: Subject, report: LintReport) -> None:
    """Looker leaves one that is closed but has no name in it to the warehouse, so projects live with that."""
    if broken := broken_substitution(node.value):
        problem, severity = (
            ("has no field's name in it", Severity.WARNING) if broken[1] else ("is never closed", Severity.ERROR)
        )
        message, line = f"a ${{ in the {node.key} of {subject} {problem}", node.line_in_value(broken.start())
        report.add(Fault("invalid-substitution", subject, node.key), node, message, "", line, severity)


def _check_liquid(node: Node, subject: Subject, report: LintReport) -> None:
    if fault := fault_in(node.value if node.form is Form.RAW else unescaped(node.value)):
        verdict, severity = ("is not valid", Severity.ERROR) if fault.is_sure else ("is in doubt", Severity.WARNING)
        message = f"the Liquid in {node.key or 'a list'} of {subject} {verdict}: {fault.message}"
        line = node.line_in_value(fault.position)
        report.add(Fault("liquid-error", subject, node.key), node, message, fault.fix, line, severity)
