"""What can be told of SQL that works on one row, without running it."""

from collections.abc import Iterator, Mapping
from enum import Enum, auto
from functools import lru_cache

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.annotate_types import annotate_types

from lookgen.catalog import Kind, Type
from lookgen.warehouse.syntax import SqlSyntax

# Each gives NULL on every warehouse if an operand is NULL.
_KEEPING_NULL = (
    *(exp.Add, exp.Sub, exp.Mul, exp.Div, exp.IntDiv, exp.Mod, exp.Neg, exp.Abs, exp.Round, exp.Floor, exp.Ceil),
    *(exp.EQ, exp.NEQ, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Like, exp.ILike, exp.DateDiff, exp.SafeDivide, exp.DPipe),
    *(exp.Lower, exp.Upper, exp.Trim, exp.Length, exp.Substring, exp.MD5, exp.SHA2, exp.Date, exp.Extract),
    *(exp.DateTrunc, exp.TimestampTrunc, exp.DatetimeTrunc),
)
_TYPE_NAMES = {Kind.NUMBER: "DOUBLE", Kind.BOOLEAN: "BOOLEAN", Kind.DATE: "DATE"}
_TYPES_OF_KINDS = (
    (Kind.BOOLEAN, {exp.DataType.Type.BOOLEAN}),
    (Kind.NUMBER, exp.DataType.NUMERIC_TYPES),
    (Kind.STRING, exp.DataType.TEXT_TYPES),
    (Kind.DATE, {exp.DataType.Type.DATE}),
    (Kind.TIMESTAMP, exp.DataType.TEMPORAL_TYPES),
)


class Blank(Enum):
    """What SQL comes to where every column is NULL, as it is for a table in which an outer join found no row."""

    NULL = auto()
    ZERO = auto()
    TRUE = auto()
    FALSE = auto()
    UNKNOWN = auto()


@lru_cache(maxsize=1024)
def _parsed(sql: str, grammar: str) -> exp.Expr | None:
    """Gives None for SQL that does not parse, or in which Looker fills in more than the table's alias."""
    text = sql.replace("${TABLE}", "t")
    try:
        return None if "{" in text else sqlglot.parse_one(text, dialect=grammar)
    except (SqlglotError, RecursionError):
        return None


def without_a_row(sql: str, grammar: str) -> Blank:
    tree = _parsed(sql, grammar)
    try:
        return _blank(tree) if tree else Blank.UNKNOWN
    except RecursionError:
        return Blank.UNKNOWN


def _blank(node: exp.Expr | None) -> Blank:
    match node:
        case None | exp.Null() | exp.Column():
            return Blank.NULL
        case exp.Literal() if node.is_number and float(node.name) == 0:
            return Blank.ZERO
        case exp.Paren():
            return _blank(node.this)
        case exp.Case():
            return _first_match(node.args["ifs"], node.this, node.args.get("default"))
        case exp.If():
            return _first_match([node], None, node.args.get("false"))
        case exp.Coalesce():
            values = map(_blank, (node.this, *node.expressions))
            return next((each for each in values if each is not Blank.NULL), Blank.NULL)
        case exp.Cast() | exp.Nullif() | exp.In() | exp.Between() | exp.Dot() | exp.Bracket():
            return Blank.NULL if _blank(node.this) is Blank.NULL else Blank.UNKNOWN
    if isinstance(node, _KEEPING_NULL):
        return Blank.NULL if Blank.NULL in map(_blank, node.iter_expressions()) else Blank.UNKNOWN
    return _truth(node)


def _truth(node: exp.Expr) -> Blank:
    if isinstance(node, exp.Is) and isinstance(node.expression, exp.Null) and _blank(node.this) is Blank.NULL:
        return Blank.FALSE if node.args.get("negate") else Blank.TRUE
    if isinstance(node, exp.Not):
        opposites = {Blank.NULL: Blank.NULL, Blank.TRUE: Blank.FALSE, Blank.FALSE: Blank.TRUE}
        return opposites.get(_blank(node.this), Blank.UNKNOWN)
    if isinstance(node, exp.And | exp.Or):
        sides = {_blank(node.this), _blank(node.expression)}
        deciding = Blank.FALSE if isinstance(node, exp.And) else Blank.TRUE
        for value in (deciding, Blank.UNKNOWN, Blank.ZERO, Blank.NULL):
            if value in sides:
                return Blank.UNKNOWN if value is Blank.ZERO else value
        return sides.pop()
    return Blank.UNKNOWN


def _first_match(branches: list[exp.If], subject: exp.Expr | None, otherwise: exp.Expr | None) -> Blank:
    possible = set()
    for branch in branches:
        condition = _blank(branch.this if subject is None else subject)
        if condition is Blank.NULL or (subject is None and condition is Blank.FALSE):
            continue
        possible.add(_blank(branch.args["true"]))
        if subject is None and condition is Blank.TRUE:
            break
    else:
        possible.add(_blank(otherwise))
    return possible.pop() if len(possible) == 1 else Blank.UNKNOWN


def type_of_result(sql: str, types: Mapping[str, Type], syntax: SqlSyntax) -> Type | None:
    """Infers the type of the SQL's value from those of the columns that it names. None if that cannot be told."""

    def typed(node: exp.Expr) -> exp.Expr:
        if not (isinstance(node, exp.Column) and (of := types.get(node.name))):
            return node
        name = of.datatype if of.kind is Kind.TIMESTAMP else _TYPE_NAMES.get(of.kind, "TEXT")
        return exp.cast(exp.null(), name, dialect=syntax.grammar)

    tree = _parsed(sql, syntax.grammar)
    found = tree and annotate_types(tree.transform(typed), dialect=syntax.grammar).type
    kind = next((kind for kind, its_types in _TYPES_OF_KINDS if found and found.this in its_types), None)
    # Looker has to be told how a time is stored.
    if found and kind and kind.is_time and (time := syntax.parse_type(found.sql(syntax.grammar))).kind is kind:
        return time
    return Type(kind, text=kind.value) if kind else None


def names_in_its_unit(sql: str, grammar: str) -> set[str]:
    """Gives the names whose values the SQL only picks among, adds or subtracts, and none if it does more."""
    names = set(_terms(tree)) if (tree := _parsed(sql, grammar)) else set()
    return set() if "" in names else names


def _terms(node: exp.Expr | None) -> Iterator[str]:
    """Yields an empty name for a term that is in another unit."""
    if isinstance(node, exp.Column):
        yield node.name
    elif isinstance(node, exp.Case | exp.If):
        for branch in node.args.get("ifs") or [node]:
            yield from _terms(branch.args["true"])
        yield from _terms(node.args.get("default") or node.args.get("false"))
    elif isinstance(node, exp.Paren | exp.Neg | exp.Abs | exp.Add | exp.Sub | exp.Coalesce):
        for operand in node.iter_expressions():
            yield from _terms(operand)
    elif _blank(node) is not Blank.ZERO and not isinstance(node, exp.Null | None):
        yield ""
