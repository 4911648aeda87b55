"""Asks sqlglot's parser what the tokens of some SQL do, so that spellings which cannot matter may be dropped.

Its trees are not compared by themselves. It gives one tree to functions and types that it only takes to be alike, and
it reads much that a warehouse refuses. So a shape has only the nesting, and the tokens say the rest.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from lookgen.warehouse.queries import parses
from lookgen.warehouse.syntax import TYPES_AND_UNITS, SqlSyntax
from lookgen.warehouse.tokens import masked

if TYPE_CHECKING:
    from sqlglot import exp

# How tightly each operator binds, for those on which all warehouses agree.
_BINDING = {
    **{"or": 1, "and": 2, "add": 5, "sub": 5, "mul": 6, "div": 6},
    **dict.fromkeys(("eq", "neq", "gt", "gte", "lt", "lte", "is", "in", "between", "like", "ilike"), 4),
}
_OPERANDS = ("column", "literal", "null", "boolean", "paren", "case")
_CLAUSES = ("select", "alias", "where", "having", "qualify", "join", "if", "case", "distinct", "ordered", "group")
_ALIASES_KEEP_CASE = ("", "mysql")
_TAKE_A_TRAILING_COMMA = ("bigquery", "snowflake", "duckdb")


@dataclass
class SqlShape:
    nesting: str = ""  # of the tree's nodes, without the brackets that change nothing
    has_brackets: bool = False  # that do
    # Tokens, by where they start.
    names: set[int] = field(default_factory=set)
    columns: set[int] = field(default_factory=set)  # the names whose letter case counts as a column's does
    tables: set[int] = field(default_factory=set)  # and as a table's does
    aliases: set[int] = field(default_factory=set)  # the names that need no AS


def takes_a_trailing_comma(syntax: SqlSyntax | None) -> bool:
    return syntax is not None and syntax.grammar in _TAKE_A_TRAILING_COMMA


def tree_of(sql: str, syntax: SqlSyntax | None) -> exp.Expr | None:
    """Parses SQL that is one query or expression, with a word in place of each substitution, constant or Liquid tag."""
    from sqlglot import exp

    trees = next((trees for trees, _ in parses(masked(sql, blank_tags=True), syntax)), [])
    is_read = len(trees) == 1 and not isinstance(trees[0], exp.Alias | exp.Aliases) and not trees[0].find(exp.Command)
    return trees[0] if is_read else None


def start_of(name: exp.Expr) -> int:
    """Gives where a name starts in the text, or -1 if sqlglot made it up."""
    return int(name.meta.get("start", -1))


def shape_of(sql: str, syntax: SqlSyntax | None) -> SqlShape | None:
    from sqlglot import exp

    if (tree := tree_of(sql, syntax)) is None:
        return None
    shape = SqlShape()
    shape.nesting = " ".join(_nesting(tree, shape, syntax))
    # An array's element may be JSON, whose members keep their case. BigQuery lets `FROM t, t.items` unnest one.
    sources = [
        node for node in tree.find_all(exp.Table, exp.Subquery) if isinstance(node.this, exp.Identifier | exp.Query)
    ]
    named = {node.alias_or_name.lower() for node in sources}
    relations = {node.alias_or_name.lower() for node in sources if node.text("db").lower() not in named}
    of_relations = shape.tables if (syntax.grammar if syntax else "") in _ALIASES_KEEP_CASE else shape.columns
    for node in tree.walk():
        if isinstance(node, exp.Identifier):
            shape.names.add(start_of(node))
        elif isinstance(node, exp.Table):
            shape.tables.update(map(start_of, node.parts))
        elif isinstance(node, exp.Column) and len(node.parts) == 1:
            (of_relations if node.name.lower() in relations else shape.columns).add(start_of(node.this))
        elif isinstance(node, exp.Column) and node.parts[0].name.lower() in relations:
            of_relations.add(start_of(node.parts[0]))
            shape.columns.add(start_of(node.parts[1]))
        elif isinstance(node, exp.Join):
            shape.columns.update(map(start_of, node.args.get("using") or ()))
        elif isinstance(node, exp.TableAlias | exp.Alias):
            _note_alias(node, shape, of_relations)
    return shape


def _note_alias(node: exp.Expr, shape: SqlShape, of_relations: set[int]) -> None:
    from sqlglot import Tokenizer

    name, parent = node.args.get("alias" if node.key == "alias" else "this"), node.parent.key if node.parent else ""
    if name is None or isinstance(name, str) or (node.key == "alias" and parent != "select"):
        return
    (shape.columns if node.key == "alias" else of_relations).add(start_of(name))
    shape.columns.update(map(start_of, node.args.get("columns") or ()))
    if name.name.lower() not in TYPES_AND_UNITS and name.name.upper() not in Tokenizer.KEYWORDS:
        shape.aliases.add(start_of(name))


def _nesting(tree: exp.Expr, shape: SqlShape, syntax: SqlSyntax | None) -> Iterator[str]:
    from sqlglot import exp

    pending: list[exp.Expr | str] = [tree]
    while pending:
        node = pending.pop()
        if isinstance(node, str):
            yield node
        elif isinstance(node, exp.Paren) and _is_redundant(node):
            pending.append(node.this)
        elif isinstance(node, exp.Column | exp.Identifier):
            yield "name"
        else:
            shape.has_brackets |= isinstance(node, exp.Paren)
            yield node.key
            if isinstance(node, exp.Table):  # sqlglot loses the place of a name that has a dash in it
                yield from (_table_part(part, syntax) for part in node.parts if isinstance(part, exp.Identifier))
            pending.append(")")
            for key, value in sorted(node.args.items()):
                for child in value if isinstance(value, list) else [value]:
                    pending += (child, key) if isinstance(child, exp.Expr) else ()


def _table_part(part: exp.Identifier, syntax: SqlSyntax | None) -> str:
    return syntax.fold(part.name if part.quoted else syntax.unquoted(part.name)) if syntax else part.name


def _is_redundant(brackets: exp.Paren) -> bool:
    """Whether the SQL means the same without the brackets everywhere. Looker brackets each field that it puts in."""
    from sqlglot import exp

    inner, outer = brackets.this, brackets
    if isinstance(inner, exp.Paren):
        return True
    while isinstance(outer.parent, exp.Paren):
        outer = outer.parent
    parent = outer.parent
    if isinstance(inner, exp.Query | exp.Alias | exp.Star):
        return False
    if parent is None:
        return True
    is_operand = inner.key in _OPERANDS or _is_call(inner)
    if parent.key in _CLAUSES:
        return inner.key != "literal" or parent.key not in ("ordered", "group")  # where a bare number is a position
    if isinstance(parent, exp.Cast):  # which may be written ::
        return is_operand
    if _is_call(parent):
        return is_operand or inner.key in ("add", "sub", "mul", "div") or isinstance(parent, exp.AggFunc)
    if parent.key not in _BINDING or outer.arg_key == "expressions":
        return is_operand and parent.key in ("not", "neg", "dpipe", "mod", "in")
    is_negated_test = inner.key == "not" and inner.this.key in _BINDING
    within, around = 3 if is_negated_test else _BINDING.get(inner.key, 0), _BINDING[parent.key]
    return is_operand or within > around or (within == around != 4 and outer.arg_key == "this")


def _is_call(node: exp.Expr) -> bool:
    """Whether a node is written as a name and brackets. sqlglot has many operators as functions too."""
    from sqlglot import exp

    return isinstance(node, exp.Anonymous | exp.AggFunc) or node.key in (
        *("abs", "cast", "ceil", "coalesce", "concat", "floor", "greatest", "least", "lower", "nullif", "round"),
        *("safedivide", "trycast", "upper"),
    )
