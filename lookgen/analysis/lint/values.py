"""Checks the values that a field is given or filtered by against the field's type."""

import re
from collections.abc import Iterator
from itertools import pairwise

from lookgen.analysis.lint.faults import Fault, LintReport, Subject
from lookgen.analysis.lint.lookup import Lookup
from lookgen.analysis.lint.rule import Violation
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
_CHECKED_LISTS = frozenset({"tiers", "bins", "alias"})


def check_filter(found: Reference, used: Block | None, subject: Subject, report: LintReport) -> None:
    """Checks the expression that a reference has in a list of filters. `used` is the field that it names."""
    if used and found.parameter in ("filters", "dev_filters") and found.node.key not in ("", found.parameter):
        for each in _unsuitable(found.node, used, found.name, subject):
            fault = Fault("invalid-filter", subject, found.name)
            report.add(fault, each.node, each.message, each.fix, severity=each.severity)


def invalid_default_filters(view: View, lookup: Lookup) -> Iterator[Violation]:
    for field in view.field_blocks:
        if field.key == "filter" and (default := field.parameters.get("default_value")):
            yield from _unsuitable(default, field, field.name, Subject("view", view.name).within(field))


def unfit_values(view: View, lookup: Lookup) -> Iterator[Violation]:
    for field in view.field_blocks:
        if field.key == "parameter" or not _CHECKED_LISTS.isdisjoint(field.parameters):
            subject = Subject("view", view.name).within(field)
            for node, problem in (*_of_a_parameter(field), *_of_lists(field, view)):
                message, target = f"{field} {problem}", f"{node.key} {node.value}"
                yield Violation(node, message, severity=Severity.WARNING, subject=subject, target=target)


def _unsuitable(node: Node, field: Block, name: str, subject: Subject) -> Iterator[Violation]:
    """Looker reads dates and flags more freely than its reference says, so only a number's expression is an error."""
    kind = filter_kind(field, name)
    if not suits(node.value, kind):
        message = f'{subject} filters {name} by "{node.value}", which is no expression for a {kind}'
        severity = Severity.ERROR if kind == "number" else Severity.WARNING
        yield Violation(node, message, f"Write one such as {_EXAMPLES[kind]}.", severity, subject=subject, target=name)


def _of_a_parameter(field: Block) -> Iterator[tuple[Node, str]]:
    if field.key != "parameter":
        return
    options, default = field.repeated.get("allowed_value", ()), field.parameters.get("default_value")
    allowed, kind = [value for option in options for value in option.each("value")], field.get("type")
    for node in (each for each in (*allowed, default) if each and "{" not in each.value):
        if kind == "unquoted" and not _UNQUOTED.fullmatch(node.value):
            yield node, f'is unquoted, so "{node.value}" may have only letters, digits, _ and .'
        elif kind in ("number", "yesno") and not suits(node.value, kind):
            yield node, f'is of type {kind}, which "{node.value}" is not'
    offered = {option.get(key).replace("^", "") for option in options for key in ("value", "label")}
    if default and offered and "{" not in default.value and default.value.replace("^", "") not in {"", *offered}:
        yield default, f'has the default "{default.value}", which is no allowed_value'


def _of_lists(field: Block, view: View) -> Iterator[tuple[Node, str]]:
    for node in filter(None, map(field.parameters.get, ("tiers", "bins"))):
        bounds = [float(item.value) for item in node.listed if NUMBER.fullmatch(item.value)]
        if node.items == [] or any(low >= high for low, high in pairwise(bounds)):
            yield node, f"needs {node.key} that rise"
    for item in field.parameters["alias"].listed if "alias" in field.parameters else ():
        other = view.fields.get(item.value, field)
        if other is not field and other.name == item.value and field.key != "dimension_group":
            yield item, f"has the alias {item.value}, which is the name of a {other.key}"
