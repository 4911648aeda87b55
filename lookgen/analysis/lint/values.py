"""Checks the values that a field is given or filtered by against the field's type."""

import re
from collections.abc import Iterator
from itertools import pairwise

from lookgen.analysis.lint.faults import Fault, LintReport, Subject
from lookgen.analysis.resolve.objects import View
from lookgen.findings import Severity
from lookgen.lookml.blocks import Block
from lookgen.lookml.filter_expressions import filter_kind, suits
from lookgen.lookml.references import Reference
from lookgen.lookml.slips import NUMBER
from lookgen.lookml.tree import Node

_EXAMPLES = {
    "number": '">0", "1 to 5" or "NOT NULL"',
    "date": '"7 days" or "before 2024-01-01"',
    "yesno": '"yes" or "no"',
}
_UNQUOTED = re.compile(r"[\w.$^,-]*")  # a caret escapes an underscore
_CHECKED = frozenset({"default_value", "tiers", "bins", "alias"})


def check_filter(found: Reference, used: Block | None, subject: Subject, report: LintReport) -> None:
    """`used` is the field that the reference names. Only a reference in a list of filters has an expression."""
    if used and found.parameter in ("filters", "dev_filters") and found.node.key not in ("", found.parameter):
        _check_expression(found.node, used, found.name, subject, report)


def check_values(view: View, report: LintReport) -> None:
    for field in view.field_blocks:
        if field.key != "parameter" and _CHECKED.isdisjoint(field.parameters):
            continue
        subject = Subject("view", view.name).within(field)
        if field.key == "filter" and (default := field.parameters.get("default_value")):
            _check_expression(default, field, field.name, subject, report)
        for node, problem, severity in (*_of_a_parameter(field), *_of_lists(field, view)):
            fault = Fault("unfit-value", subject, f"{node.key} {node.value}")
            report.add(fault, node, f"{field} {problem}", severity=severity)


def _check_expression(node: Node, field: Block, name: str, subject: Subject, report: LintReport) -> None:
    """Looker reads dates and flags more freely than its reference says, so only a number's is an error."""
    kind = filter_kind(field, name)
    if not suits(node.value, kind):
        message = f'{subject} filters {name} by "{node.value}", which is no expression for a {kind}'
        severity = Severity.ERROR if kind == "number" else Severity.WARNING
        fix = f"Write one such as {_EXAMPLES[kind]}."
        report.add(Fault("invalid-filter", subject, name), node, message, fix, severity=severity)


def _of_a_parameter(field: Block) -> Iterator[tuple[Node, str, Severity]]:
    if field.key != "parameter":
        return
    options, default = field.repeated.get("allowed_value", ()), field.parameters.get("default_value")
    allowed, kind = [value for option in options for value in option.each("value")], field.get("type")
    for node in (each for each in (*allowed, default) if each and "{" not in each.value):
        if kind == "unquoted" and not _UNQUOTED.fullmatch(node.value):
            yield node, f'is unquoted, so "{node.value}" may have only letters, digits, _ and .', Severity.WARNING
        elif kind in ("number", "yesno") and not suits(node.value, kind):
            yield node, f'is of type {kind}, which "{node.value}" is not', Severity.WARNING
    offered = {option.get(key).replace("^", "") for option in options for key in ("value", "label")}
    if default and offered and "{" not in default.value and default.value.replace("^", "") not in {"", *offered}:
        yield default, f'has the default "{default.value}", which is no allowed_value', Severity.WARNING


def _of_lists(field: Block, view: View) -> Iterator[tuple[Node, str, Severity]]:
    for node in filter(None, map(field.parameters.get, ("tiers", "bins"))):
        bounds = [float(item.value) for item in node.listed if NUMBER.fullmatch(item.value)]
        if node.items == [] or any(low >= high for low, high in pairwise(bounds)):
            yield node, f"needs {node.key} that rise", Severity.WARNING
    for item in field.parameters["alias"].listed if "alias" in field.parameters else ():
        other = view.fields.get(item.value, field)
        if other is not field and other.name == item.value and field.key != "dimension_group":
            yield item, f"has the alias {item.value}, which is the name of a {other.key}", Severity.WARNING
