"""Tells what an expression does to a column that it reads."""

import re
from collections.abc import Iterator

from sqlglot import exp

from lookgen.warehouse.syntax import SqlSyntax
from lookgen.warehouse.trace import CUTTING_FUNCTIONS, HIDING_FUNCTIONS, STAND_IN, Treatment

_PASSING_ON = (exp.Paren, exp.Alias, exp.Dot, exp.Subquery)
_RECASTING = (
    *(exp.Cast, exp.Coalesce, exp.Nullif, exp.Lower, exp.Upper, exp.Trim, exp.Initcap, exp.Neg),
    *(exp.AtTimeZone, exp.ConvertTimezone, exp.UnixToTime, exp.JSONFormat),
)
_ARITHMETIC = (exp.Add, exp.Sub, exp.Mul, exp.Div)
# These give the same result for a number, whether it is held as a whole number or as a fraction.
_BLIND_TO_TYPE = (
    *(exp.Sum, exp.Min, exp.Max, exp.Count, exp.Coalesce, exp.Nullif, exp.Case, exp.If, exp.Abs),
    *(exp.Greatest, exp.Least, exp.Connector),
)
_HIDING, _CUTTING = re.compile(HIDING_FUNCTIONS), re.compile(CUTTING_FUNCTIONS)


def treatment_of(column: exp.Expr, root: exp.Expr) -> Treatment:
    return max((_treatment_by(node, part) for node, part in _way_up(column, root)), default=Treatment.WHOLE)


def json_path_around(column: exp.Expr, root: exp.Expr) -> tuple[exp.Expr, str]:
    """Gives the expression that takes a JSON path out of a column, and that path. Without one, gives the column."""
    outermost, keys = column, list[str]()
    for node, part in _way_up(column, root):
        path = node.expression if isinstance(node, exp.JSONExtract | exp.JSONExtractScalar) else None
        if not isinstance(path, exp.JSONPath) or part is not node.this or node.expressions:
            break
        steps = [each for each in path.expressions if not isinstance(each, exp.JSONPathRoot)]
        if not all(isinstance(each, exp.JSONPathKey) and _is_plain(each.this) for each in steps):
            break
        outermost, keys = node, keys + [each.this.lower() for each in steps]
    return outermost, ".".join(keys)


def _is_plain(key: object) -> bool:
    """Whether a JSON key is a plain name. What Looker fills in may be any key."""
    return isinstance(key, str) and key.isidentifier() and STAND_IN not in key


def depends_on_type(column: exp.Expr, root: exp.Expr, syntax: SqlSyntax | None) -> bool:
    """Whether a wider type of number could change the result, as it does that of a division or of a cast to text."""
    for node, _ in _way_up(column, root):
        if isinstance(node, exp.Predicate | exp.Count):
            return False
        if isinstance(node, exp.Cast):
            return not node.to.is_type(*exp.DataType.NUMERIC_TYPES)
        if isinstance(node, exp.Div) and _keeps_fractions(node, syntax):
            continue
        if isinstance(node, exp.Div | exp.IntDiv | exp.Mod | exp.DPipe) or node.key.startswith("bitwise"):
            return True
        if isinstance(node, exp.Func) and not isinstance(node, _BLIND_TO_TYPE):
            return True
    return False


def _keeps_fractions(division: exp.Div, syntax: SqlSyntax | None) -> bool:
    """Whether a division is sure to keep its fraction. sqlglot calls it typed where that of whole numbers is whole."""
    return bool(syntax and not division.args.get("typed")) or any(map(_is_a_fraction, division.iter_expressions()))


def _is_a_fraction(node: exp.Expr) -> bool:
    """Whether a number is sure not to be held as a whole one, as in `1.0 * x`."""
    node = node.unnest()
    if isinstance(node, (*_ARITHMETIC, exp.Nullif)):
        return _is_a_fraction(node.this) or (not isinstance(node, exp.Nullif) and _is_a_fraction(node.expression))
    if isinstance(node, exp.Cast):
        return node.to.is_type(*exp.DataType.REAL_TYPES)
    return node.is_number and not node.is_int


def _way_up(node: exp.Expr, root: exp.Expr) -> Iterator[tuple[exp.Expr, exp.Expr]]:
    """Yields each expression around a node, with the part of it that holds the node."""
    while node is not root and node.parent:
        yield node.parent, node
        node = node.parent


def _treatment_by(node: exp.Expr, part: exp.Expr) -> Treatment:
    if isinstance(node, (*_PASSING_ON, *_RECASTING)):
        return Treatment.WHOLE
    if isinstance(node, _ARITHMETIC):
        other = node.right if part is node.left else node.left
        return Treatment.WHOLE if isinstance(other, exp.Literal | exp.Interval) else Treatment.PART
    if isinstance(node, exp.Func):
        name = (node.name if isinstance(node, exp.Anonymous) else node.sql_name()).lower()
        return (
            Treatment.HIDDEN if _HIDING.search(name) else Treatment.CUT if _CUTTING.fullmatch(name) else Treatment.PART
        )
    return Treatment.PART
