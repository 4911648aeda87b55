"""Checks that a field is of the sort that its use calls for: a dimension, a measure or a parameter."""

from lookgen.analysis.lint.faults import Fault, LintReport, Subject
from lookgen.lookml.blocks import Block
from lookgen.lookml.language import AGGREGATE_TYPES
from lookgen.lookml.references import Reference

_AFTER_THE_QUERY = ("percent_of_total", "percent_of_previous", "running_total")
_DIMENSIONS = ("dimension", "dimension_group")
# By the parameter that names the field.
_CALLS_FOR = {
    "label_from_parameter": ("parameter",),
    "based_on": ("measure",),
    "measures": ("measure",),
    **dict.fromkeys(("dimensions", "list_field", "based_on_time", "suggest_dimension"), (*_DIMENSIONS, "filter")),
}


def check_role(found: Reference, used: Block | None, user: Block, subject: Subject, report: LintReport) -> None:
    """`user` is the block that has the reference, and `used` is the field that it names."""
    if used and (wrong := _wrong_role(found, used, user)):
        problem, fix = wrong
        message = f"{subject} uses {used.key} {found}, but {problem}"
        report.add(Fault("wrong-sort-of-field", subject, str(found)), found.node, message, fix, found.line)


def suits_any_user(found: Reference, used: Block) -> bool:
    return used.key != "measure" and found.parameter not in _CALLS_FOR


def _wrong_role(found: Reference, used: Block, user: Block) -> tuple[str, str] | None:
    if (sorts := _CALLS_FOR.get(found.parameter)) and used.key not in sorts:
        return f"{found.parameter} takes a {sorts[0]}", ""
    if used.key != "measure" or used is user:
        return None
    if user.key == "measure" and found.parameter in ("filters", "field"):
        return "a measure can be filtered only by a dimension", ""
    if not found.is_in_sql:
        return None
    if found.node.key in ("sql_on", "sql_where", "sql_always_where"):
        return f"{found.node.key} cannot read an aggregate", "Use a dimension, or sql_always_having."
    if user.key in _DIMENSIONS:
        return "a dimension cannot read an aggregate", "Make it a measure of type number."
    if user.key == "measure" and user.get("type") in (*AGGREGATE_TYPES, "list"):
        return f"type {user.get('type')} cannot aggregate an aggregate", "Use a dimension, or make this of type number."
    if user.key == "measure" and used.get("type") in _AFTER_THE_QUERY:
        return f"a {used.get('type')} is worked out after the query, so no SQL can read it", ""
    return None
