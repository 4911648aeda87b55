"""Checks that a field is of the sort that its use calls for: a dimension, a measure or a parameter."""

import re

from lookgen.analysis.lint.faults import Fault, LintReport, Subject
from lookgen.analysis.lint.values import check_filter
from lookgen.findings import Severity
from lookgen.lookml.blocks import Block
from lookgen.lookml.language import (
    AGGREGATE_TYPES,
    BEFORE_GROUPING,
    DIMENSION_KEYS,
    POST_QUERY_TYPES,
    SELECTABLE_KEYS,
    TAKES_FIELDS,
)
from lookgen.lookml.references import Reference

_IN_LIQUID = re.compile(
    r"\{%-?\s*(?P<date>date_start|date_end)\b|(?P<chosen>\{%-?\s*parameter\b|[\w.]+\._parameter_value\b)"
)


def check_role(found: Reference, used: Block | None, user: Block, subject: Subject, report: LintReport) -> None:
    """Reports a reference to the wrong sort of field. The block `user` has it, and `used` is the field it names."""
    if used is None:
        return
    fault, uses = Fault("wrong-sort-of-field", subject, str(found)), f"{subject} uses {used.key} {found}"
    if wrong := _wrong_role(found, used, user):
        report.add(fault, found.node, f"{uses}, but {wrong[0]}", wrong[1], found.line)
    elif doubt := _doubtful_role(found, used, user):
        report.add(fault, found.node, f"{uses}, but {doubt}", "", found.line, Severity.WARNING)
    else:
        check_filter(found, used, subject, report)


def is_surely_sound(found: Reference, used: Block, user: Block) -> bool:
    """Whether a reference is of the commonest sort, a dimension that is put into SQL, and so needs no check."""
    return (
        used.key != "measure" and not found.parameter and found.is_in_sql and user.get("type") not in POST_QUERY_TYPES
    )


def _doubtful_role(found: Reference, used: Block, user: Block) -> str:
    """Describes a use that Looker's reference rules out, but that Looker is not known to refuse."""
    kind = used.get("type")
    if found.parameter.endswith("_location_field") and kind != "location":
        return f"{found.parameter} takes a dimension of type location"
    if found.parameter == "based_on_time" and not kind.startswith(("time", "date", "custom_calendar")):
        return "based_on_time takes a time"
    if found.is_in_sql and user.get("type") in POST_QUERY_TYPES and used.key in DIMENSION_KEYS:
        return f"a {user.get('type')} is worked out from a measure"
    if use := _IN_LIQUID.match(found.node.value, found.position) if not found.parameter else None:
        if use["date"] and kind and not kind.startswith(("time", "date")):
            return f"{use['date']} takes a date"
        if use["chosen"] and used.key in SELECTABLE_KEYS:
            return "only a parameter has a value that the user chooses"
    return ""


def _wrong_role(found: Reference, used: Block, user: Block) -> tuple[str, str] | None:
    if (sorts := TAKES_FIELDS.get(found.parameter)) and used.key not in sorts:
        return f"{found.parameter} takes a {sorts[0]}", ""
    if used.key != "measure" or used is user:
        return None
    if user.key == "measure" and found.parameter in ("filters", "field"):
        return "a measure can be filtered only by a dimension", ""
    if not found.is_in_sql:
        return None
    if found.node.key in BEFORE_GROUPING:
        return f"{found.node.key} cannot read an aggregate", "Use a dimension, or sql_always_having."
    if user.key in DIMENSION_KEYS:
        return "a dimension cannot read an aggregate", "Make it a measure of type number."
    if user.key == "measure" and user.get("type") in (*AGGREGATE_TYPES, "list"):
        return f"type {user.get('type')} cannot aggregate an aggregate", "Use a dimension, or make this of type number."
    if user.key == "measure" and used.get("type") in POST_QUERY_TYPES:
        return f"a {used.get('type')} is worked out after the query, so no SQL can read it", ""
    return None
