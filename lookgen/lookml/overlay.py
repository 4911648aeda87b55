"""Lays a rule's parameters over the blocks that a template made, so that no template can miss one."""

from collections.abc import Callable, Mapping

from lookgen.lookml.escape import parameter
from lookgen.lookml.outline import Statement, outline
from lookgen.settings.parameters import Value

ParametersFor = Callable[[Statement], Mapping[str, Value]]


def everywhere(parameters: Mapping[str, Value]) -> ParametersFor:
    return lambda block: parameters


def overlay(text: str, parameters_for: ParametersFor, depth: int = 0) -> str:
    """Sets parameters in each block at that depth, in place of any that it has of the same name."""
    line_start = "\n" + "  " * (depth + 1)
    edits: list[tuple[int, int, str]] = []
    pending: dict[str, Value] = {}
    anchor = None
    for statement in outline(text):
        if statement.depth == depth and statement.opens:
            pending, anchor = dict(parameters_for(statement)), statement
        elif statement.depth == depth + 1 and not statement.opens:
            if statement.key in pending:
                edits.append((statement.start, statement.end, parameter(statement.key, pending.pop(statement.key))))
            if statement.key in ("type", "sql_table_name"):
                anchor = statement
        elif statement.depth == depth and statement.key == "}" and anchor:
            added = "".join(line_start + parameter(key, value) for key, value in pending.items())
            edits.append((anchor.end, anchor.end, added))
    pieces, position = [], 0
    for start, end, replacement in sorted(edits):
        pieces += [text[position:start], replacement]
        position = end
    return "".join(pieces) + text[position:]
