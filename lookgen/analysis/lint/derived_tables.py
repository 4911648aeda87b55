"""Checks a view's derived table: its query, its increments, and whether it can be persisted."""

import re
from collections.abc import Iterator

from lookgen.analysis.lint.circles import check_circle_of_tables
from lookgen.analysis.lint.explores import check_explore_source, check_increment_key
from lookgen.analysis.lint.faults import Fault, Subject
from lookgen.analysis.lint.lookup import Lookup
from lookgen.analysis.resolve.objects import View
from lookgen.findings import Severity
from lookgen.lookml.blocks import Block
from lookgen.lookml.language import BLOCKS
from lookgen.lookml.tree import Node

(_PERSISTENCE,) = BLOCKS["materialization"].needs
_OF_ONE_QUERY = re.compile(
    r"\{%-?\s*(?:condition|parameter|date_start|date_end)\b"
    r"|\b_(?:user_attributes|filters)\[|\._(?:parameter_value|in_query|is_selected|is_filtered)\b"
)


def check_derived_table(view: View, table: Block, lookup: Lookup) -> None:
    subject = Subject("view", view.name)
    check_circle_of_tables(view, lookup)
    for source in table.each("explore_source"):
        if explore := check_explore_source(source, lookup, subject):
            check_increment_key(table, [*explore.views.values(), view], lookup, subject)
    if "sql" in table.parameters:
        check_increment_key(table, [view], lookup, subject)
    for code, node, problem in _doubts(table):
        lookup.report.add(Fault(code, subject, problem), node, f"{subject} {problem}", severity=Severity.WARNING)


def _doubts(table: Block) -> Iterator[tuple[str, Node, str]]:
    """What Looker's reference rules out, but its validator is not known to refuse. Each has its code."""
    key, sql, create = map(table.parameters.get, ("increment_key", "sql", "sql_create"))
    if key and sql and "incrementcondition" not in sql.value and "@{" not in sql.value:
        yield "missing-parameter", key, "has an increment_key, but its sql has no {% incrementcondition %}"
    if create and "SQL_TABLE_NAME" not in create.value and "@{" not in create.value:
        yield "missing-parameter", create, "has a sql_create that does not create ${SQL_TABLE_NAME}"
    if all(table.get(each) in ("", "no") for each in _PERSISTENCE):
        return
    if sql and _OF_ONE_QUERY.search(sql.value):
        yield "conflicting-parameters", sql, "is persisted, but its sql changes with the query or the user"
    for source in table.each("explore_source"):
        if source.get("bind_all_filters") == "yes" or "bind_filters" in source.repeated:
            yield "conflicting-parameters", source.node, "is persisted, but binds the filters of each query"
