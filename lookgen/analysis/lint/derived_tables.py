"""Checks a view's derived table: its query, its increments, and whether it can be persisted."""

import re
from collections.abc import Iterator

from lookgen.analysis.lint.explores import check_explore_source, check_increment_key
from lookgen.analysis.lint.faults import Subject
from lookgen.analysis.lint.lookup import Lookup
from lookgen.analysis.lint.rule import Violation
from lookgen.analysis.resolve.objects import View
from lookgen.findings import Severity
from lookgen.lookml.blocks import Block
from lookgen.lookml.language import PERSISTENCE
from lookgen.lookml.tree import Node

_OF_ONE_QUERY = re.compile(
    r"\{%-?\s*(?:condition|parameter|date_start|date_end)\b"
    r"|\b_(?:user_attributes|filters)\[|\._(?:parameter_value|in_query|is_selected|is_filtered)\b"
)


def follow_references(view: View, table: Block, lookup: Lookup) -> None:
    subject = Subject("view", view.name)
    for source in table.each("explore_source"):
        if explore := check_explore_source(source, lookup, subject):
            check_increment_key(table, [*explore.views.values(), view], lookup, subject)
    if "sql" in table.parameters:
        check_increment_key(table, [view], lookup, subject)


def missing_placeholders(view: View, lookup: Lookup) -> Iterator[Violation]:
    if (table := view.derived_table) is None:
        return
    key, sql, create = map(table.parameters.get, ("increment_key", "sql", "sql_create"))
    if key and sql and "incrementcondition" not in sql.value and "@{" not in sql.value:
        yield _warning(view, key, "has an increment_key, but its sql has no {% incrementcondition %}")
    if create and "SQL_TABLE_NAME" not in create.value and "@{" not in create.value:
        yield _warning(view, create, "has a sql_create that does not create ${SQL_TABLE_NAME}")


def persisted_but_varying(view: View, lookup: Lookup) -> Iterator[Violation]:
    if (table := view.derived_table) is None or all(table.get(each) in ("", "no") for each in PERSISTENCE):
        return
    if (sql := table.parameters.get("sql")) and _OF_ONE_QUERY.search(sql.value):
        yield _warning(view, sql, "is persisted, but its sql changes with the query or the user")
    for source in table.each("explore_source"):
        if source.get("bind_all_filters") == "yes" or "bind_filters" in source.repeated:
            yield _warning(view, source.node, "is persisted, but binds the filters of each query")


def _warning(view: View, node: Node, problem: str) -> Violation:
    """Makes a warning of what Looker's reference rules out, but its validator is not known to refuse."""
    return Violation(node, f"view {view.name} {problem}", severity=Severity.WARNING, target=problem)
