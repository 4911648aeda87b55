"""What single nodes of sqlglot's tree name, and where they stand."""

import re

from sqlglot import exp

from lookgen.warehouse.trace import EVERY_COLUMN, Parts

_TAKING_TEXT = re.compile("identifier|query|dblink|^table$")


def _is_numbered(node: exp.Expr) -> bool:
    """Whether a node is a numbered column, as Snowflake's `$1` is."""
    return isinstance(node, exp.Parameter) and node.name.isdigit()


def parts_of(node: exp.Table | exp.Column) -> Parts:
    return tuple(part.name for part in node.parts)


def picks_a_column(node: exp.Expr) -> bool:
    """Whether a node picks a column by a pattern, a place or a string."""
    is_by_text = isinstance(node, exp.Func) and _called(node) == "identifier"
    return is_by_text or isinstance(node, exp.Columns | exp.PositionalColumn) or _is_numbered(node)


def text_that_is_run(source: exp.Expr) -> str:
    """Gives the strings of a source such as `IDENTIFIER('marts.orders')` or `EXTERNAL_QUERY('c', 'SELECT ...')`."""
    call = source.this
    if isinstance(call, exp.Literal):  # in TABLE( )
        return call.name
    if isinstance(call, exp.Expr) and _TAKING_TEXT.search(_called(call)):
        return " ".join(each.name for each in call.find_all(exp.Literal, exp.RawString))
    return ""


def _called(call: exp.Expr) -> str:
    return "identifier" if call.key == "dynamicidentifier" else call.name.lower() if call.key == "anonymous" else ""


def with_order_inside(brackets: exp.Subquery) -> exp.Expr:
    """Moves an ORDER BY or LIMIT into the brackets before it, as it may name any column of that query's tables."""
    query: exp.Expr = brackets.this
    for key in ("order", "limit"):
        if (clause := brackets.args.get(key)) and not query.args.get(key):
            query.set(key, clause.pop())
    return query


def in_lower_case(parts: Parts) -> Parts:
    return tuple(part.lower() for part in parts)


def path_of(column: exp.Column) -> Parts:
    """Gives a column's name, with the members that follow it."""
    path, node = parts_of(column), column.parent
    if _is_numbered(column.this):
        return in_lower_case(path[:-1]) or (EVERY_COLUMN,)
    while isinstance(node, exp.Paren | exp.Dot):
        if isinstance(node, exp.Dot):
            if not isinstance(node.expression, exp.Identifier):
                break
            path += (node.expression.name,)
        node = node.parent
    return in_lower_case(path) or ("",)


def key_after(column: exp.Column) -> str:
    """Gives the name in `address['zip']` or `struct_extract(address, 'zip')`."""
    around = column.parent
    if not isinstance(around, exp.Bracket | exp.StructExtract) or column.arg_key != "this":
        return ""
    key = around.args.get("expression") or next(iter(around.expressions), None)
    return key.name.lower() if key and key.is_string else ""


def is_an_operand(column: exp.Column) -> bool:
    """Whether a column is within a call or an operation.

    `ORDER BY sum(x)` may read the column x, even where the query also gives something that name.
    """
    return isinstance(column.find_ancestor(exp.Func, exp.Binary, exp.Select), exp.Func | exp.Binary)


def line_of(node: exp.Expr) -> int:
    return next((each.meta["line"] for each in node.walk() if "line" in each.meta), 1)
