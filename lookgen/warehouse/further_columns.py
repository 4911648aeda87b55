"""Tells whether a query gives the same rows as before, with nothing new but further columns."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

from lookgen.warehouse.shapes import start_of, tree_of
from lookgen.warehouse.syntax import SqlSyntax
from lookgen.warehouse.tokens import Sort, Token, blanked, code_of

if TYPE_CHECKING:
    from sqlglot import exp

# sqlglot knows some of these as plain functions, though each may give many rows or take many.
_NOT_ROW_BY_ROW = re.compile(
    r"unnest|explod|inline|stack|flatten|generate_?s|json_?tuple|_each|_elements|_keys|_table|regexp_matches"
    r"|_path_query|recordset|next_?val|agg\Z|\Alist\Z|\Acolumns\Z"
)


class Gain(NamedTuple):
    names: frozenset[str]  # of the result's new columns, in lower case
    rest: str  # the new SQL without the items that it has gained


class _Result(NamedTuple):
    """What is known of the columns of a query or a table."""

    gained: frozenset[str] = frozenset()
    names: frozenset[str] | None = None  # all of them


class _DoubtError(Exception):
    """The rows may differ, or a name may come to mean something else."""


def gain_of(old: str, new: str, syntax: SqlSyntax | None, upstream: Mapping[str, frozenset[str]]) -> Gain | None:
    """Gives the columns that a query gains, or None if its rows may differ.

    The caller has to check that the `rest` is the old SQL. `upstream` has the columns that derived tables have gained,
    by their `${view.SQL_TABLE_NAME}`.
    """
    before, after = tree_of(old, syntax), tree_of(new, syntax)
    if before is None or after is None:
        return None
    flow = _Flow(code_of(new, syntax), upstream)
    try:
        gained = flow.through(before, after, {}).gained
    except (_DoubtError, RecursionError):
        return None
    return Gain(gained, blanked(new, sorted(set(flow.cut), key=lambda token: token.start)))


def _doubt_if(condition: object) -> None:
    if condition:
        raise _DoubtError


class _Flow:
    """Follows new columns through the old and the new tree, side by side."""

    def __init__(self, code: Sequence[Token], upstream: Mapping[str, frozenset[str]]) -> None:
        self._code, self._upstream = code, upstream
        self._places = {token.start: place for place, token in enumerate(code)}
        self.cut: list[Token] = []

    def through(self, old: exp.Expr, new: exp.Expr, tables: Mapping[str, _Result]) -> _Result:
        from sqlglot import exp

        old, new = (each.unnest() if isinstance(each, exp.Paren) else each for each in (old, new))
        _doubt_if(old.key != new.key)
        tables = self._with_steps(old, new, tables)
        if isinstance(new, exp.Select):
            return self._select(old, new, tables)
        if isinstance(new, exp.SetOperation):
            return self._combined(old, new, tables)
        if not isinstance(new, exp.Table | exp.Subquery):
            self._unchanged(old, new, tables)
            return _Result()
        found = self._table(new, tables) if isinstance(new, exp.Table) else self.through(old.this, new.this, tables)
        self._unchanged(old, new, tables, "this")
        is_reshaped = new.alias_column_names or any(new.args.get(key) for key in ("pivots", "joins", "order"))
        _doubt_if(found.gained and is_reshaped)
        return _Result() if is_reshaped else found

    def _unchanged(self, old: exp.Expr, new: exp.Expr, tables: Mapping[str, _Result], *skip: str) -> None:
        """A query that is a value or a condition may gain nothing."""
        for key in (old.args.keys() | new.args.keys()) - {"with_", *skip}:
            before, after = _children(old, key), _children(new, key)
            _doubt_if(len(before) != len(after))
            for pair in zip(before, after, strict=True):
                _doubt_if(self.through(*pair, tables).gained)

    def _with_steps(self, old: exp.Expr, new: exp.Expr, tables: Mapping[str, _Result]) -> Mapping[str, _Result]:
        from sqlglot import exp

        before, after = (
            [step for clause in _children(each, "with_") for step in clause.expressions] for each in (old, new)
        )
        _doubt_if(len(before) != len(after))
        known = dict(tables) if after else {}
        for had, step in zip(before, after, strict=True):
            found, name = self.through(had.this, step.this, known), step.alias.lower()
            is_recursive = step.this.key != "select" and any(
                each.name.lower() == name for each in step.find_all(exp.Table)
            )
            _doubt_if(found.gained and (step.alias_column_names or is_recursive or new.args["with_"].recursive))
            known[name] = _Result() if step.alias_column_names else found
        return known or tables

    def _table(self, table: exp.Table, tables: Mapping[str, _Result]) -> _Result:
        if name := self._substitution(table.this):
            return _Result(self._upstream.get(name, frozenset()))
        return _Result() if table.db else tables.get(table.name.lower(), _Result())

    def _combined(self, old: exp.Expr, new: exp.Expr, tables: Mapping[str, _Result]) -> _Result:
        """UNION ALL goes by position, so each side must gain its columns at the same places."""
        left, right = (self.through(old.args[key], new.args[key], tables) for key in ("this", "expression"))
        self._unchanged(old, new, tables, "this", "expression")
        if left.gained or right.gained:
            _doubt_if(new.key != "union" or any(new.args.get(key) for key in ("distinct", "by_name", "order")))
            sides = [(old.args[key].unnest(), new.args[key].unnest()) for key in ("this", "expression")]
            _doubt_if(any(after.is_star for _, after in sides))
            _doubt_if(len({tuple(_further(before.selects, after.selects)) for before, after in sides}) > 1)
        return left

    def _select(self, old: exp.Expr, new: exp.Select, tables: Mapping[str, _Result]) -> _Result:
        places = _further(old.expressions, new.expressions)
        added = [new.expressions[place] for place in places]
        kept = [item for place, item in enumerate(new.expressions) if place not in places]
        _doubt_if(len(kept) != len(old.expressions) or len(_sources(old)) != len(_sources(new)))
        for pair in zip(old.expressions, kept, strict=True):
            _doubt_if(self.through(*pair, tables).gained)
        self._unchanged(old, new, tables, "expressions", "from_", "joins")
        for had, join in zip(_children(old, "joins"), _children(new, "joins"), strict=True):
            self._unchanged(had, join, tables, "this")
        sources = [self.through(*pair, tables) for pair in zip(_sources(old), _sources(new), strict=True)]

        arrived = frozenset[str]().union(*(source.gained for source in sources))
        if arrived:
            _check_reader(
                old, arrived, [node for node, each in zip(_sources(old), sources, strict=True) if each.gained]
            )
        own = frozenset(item.alias_or_name.lower() for item in added)
        names: frozenset[str] | None = frozenset(item.alias_or_name.lower() for item in kept)
        gained, first = own, min(places, default=0)
        if stars := [item for item in kept if _is_star(item)]:
            known = sources[0].names if len(sources) == 1 else None
            # Which columns a table has is not known here, and one may have the new name.
            _doubt_if((own and (known is None or own & known)) or (arrived and (len(sources) > 1 or len(stars) > 1)))
            _doubt_if(arrived & (names or set()) or (arrived and any(star.args.get("rename") for star in stars)))
            gained, first, names = own | arrived, 0, None if known is None else known | (names or set())
        if gained:
            _doubt_if(len(own) < len(added))
            self._check_rows(new, first if stars or first < len(kept) else None)
        for item in added:
            _check_item(item, old)
            self._cut_out(item)
        return _Result(gained, None if names is None else names | own)

    def _check_rows(self, select: exp.Select, first_moved: int | None) -> None:
        """Raises a doubt if the rows may differ.

        `first_moved` is the place from which old columns have moved, if any.
        """
        from sqlglot import exp

        clauses = [*_children(select, "group"), *_children(select, "order")]
        _doubt_if(select.args.get("distinct") or select.args.get("kind"))
        for clause in clauses:
            _doubt_if(clause.args.get("all"))
            for node in clause.walk(prune=lambda node: isinstance(node, exp.Func | exp.Binary)):
                _doubt_if(isinstance(node, exp.Column | exp.Var) and node.name.lower() == "all")
                if first_moved is not None:  # what Looker fills in may be a position too
                    _doubt_if(self._substitution(node) or (node.is_int and int(node.to_py()) > first_moved))

    def _substitution(self, name: exp.Expr | None) -> str:
        """Gives the substitution, constant or Liquid that stands in place of a name, if one does."""
        place = self._places.get(start_of(name)) if name else None
        is_one = place is not None and self._code[place].sort in (Sort.SUBSTITUTION, Sort.OPAQUE)
        return "".join(self._code[place or 0].text.split()) if is_one else ""

    def _cut_out(self, item: exp.Expr) -> None:
        """Marks a new item to be cut from the SQL. It ends in its name, and goes back to a comma or to the SELECT."""
        code, depth = self._code, 0
        start = end = self._places.get(start_of(item.args.get("alias") or item.this), 0)
        while start > 0 and (depth or code[start - 1].word not in (",", "select")):
            start -= 1
            depth += (code[start].word in (")", "]", "}")) - (code[start].word in ("(", "[", "{"))
        _doubt_if(start == 0)
        is_first = code[start - 1].word == "select" or code[start - 1] in self.cut[-1:]
        cut = code[start : end + 2] if is_first else code[start - 1 : end + 1]
        calls = (token.word for token, after in pairwise(cut) if after.word == "(")
        _doubt_if(any(map(_NOT_ROW_BY_ROW.search, (call for call in calls if not _is_summed(item)))))
        _doubt_if(any(token.sort is Sort.OPAQUE or "{%" in token.text for token in cut))
        self.cut += cut


def _children(node: exp.Expr, key: str) -> list[exp.Expr]:
    from sqlglot import exp

    value = node.args.get(key)
    return [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, exp.Expr)]


def _sources(select: exp.Expr) -> list[exp.Expr]:
    return [clause.this for clause in (*_children(select, "from_"), *_children(select, "joins"))]


def _is_star(item: exp.Expr) -> bool:
    return item.key == "star" or (item.key == "column" and item.this.key == "star")


def _is_summed(item: exp.Expr) -> bool:
    """Whether the item is a known aggregate, within which no warehouse lets a function give many rows."""
    from sqlglot import exp

    return isinstance(item.unalias(), exp.AggFunc)


def _further(old: Sequence[exp.Expr], new: Sequence[exp.Expr]) -> list[int]:
    """Gives the places of the items whose names are new."""
    had = {item.alias_or_name.lower() for item in old}
    named = ((place, item) for place, item in enumerate(new) if item.key in ("alias", "column") and not _is_star(item))
    return [place for place, item in named if item.alias_or_name.lower() not in had]


def _bare_names(select: exp.Expr) -> set[str]:
    """Gives the first part of each name in a query, which a column of that name could take over."""
    from sqlglot import exp

    parts = (part for part in select.iter_expressions() if part.key not in ("with", "from"))
    return {column.parts[0].name.lower() for part in parts for column in part.find_all(exp.Column)}


def _own_nodes(item: exp.Expr) -> Iterator[exp.Expr]:
    """Yields the nodes that are worked out for each row of the result, down to the aggregates."""
    from sqlglot import exp

    return item.walk(prune=lambda node: _is_aggregate(node) or isinstance(node, exp.Query))


def _is_aggregate(node: exp.Expr) -> bool:
    from sqlglot import exp

    whole = node
    while isinstance(whole.parent, exp.Filter | exp.WithinGroup | exp.IgnoreNulls | exp.RespectNulls):
        whole = whole.parent
    is_windowed = isinstance(whole.parent, exp.Window) and whole.arg_key == "this"
    return isinstance(node, exp.AggFunc | exp.Filter | exp.WithinGroup) and not is_windowed


def _check_reader(select: exp.Expr, arrived: frozenset[str], sources: Sequence[exp.Expr]) -> None:
    """A query whose sources have gained columns may not take a whole row, or have a use for one of those names."""
    from sqlglot import exp

    aliases = {source.alias_or_name.lower() for source in sources}
    _doubt_if(arrived & _bare_names(select) or any(join.text("method") for join in _children(select, "joins")))
    for part in (part for part in select.iter_expressions() if part.key not in ("with", "from")):
        for node in part.walk(prune=lambda node: node.arg_key == "this" and isinstance(node.parent, exp.Join)):
            is_counted = node.key == "star" and isinstance(node.parent, exp.Count)
            is_listed = isinstance(node.parent, exp.Select) or (
                node.key == "star" and isinstance(node.parent, exp.Column)
            )
            is_row = isinstance(node, exp.Column) and not node.table and node.name.lower() in aliases
            _doubt_if(is_row or node.key == "columns" or (_is_star(node) and not (is_counted or is_listed)))


def _check_item(item: exp.Expr, old: exp.Expr) -> None:
    """A new item may neither take over a name, nor group or multiply the rows."""
    from sqlglot import exp

    name, value = item.alias_or_name.lower(), item.unalias()
    _doubt_if(name in _bare_names(old) and not (isinstance(value, exp.Column) and value.name.lower() == name))
    own = list(_own_nodes(value))
    _doubt_if(any(isinstance(node, exp.Anonymous | exp.UDTF | exp.Query) for node in own))
    before = [node for each in old.expressions for node in _own_nodes(each)]
    if not (old.args.get("group") or old.args.get("having") or any(map(_is_aggregate, before))):
        is_row_by_row = any(each.unalias().key in ("column", "star") for each in old.expressions)
        may_aggregate = any(isinstance(node, exp.Anonymous) for node in before) and not is_row_by_row
        _doubt_if(may_aggregate or any(map(_is_aggregate, own)))
        return
    keys = [key for clause in _children(old, "group") for key in clause.expressions]
    by_place = dict(enumerate(old.expressions, 1))
    keys = [by_place.get(int(key.name), key).unalias() if key.is_int else key for key in keys]
    grouped = {key.sql().lower() for key in keys if isinstance(key, exp.Column)}
    _doubt_if(any(isinstance(node, exp.Column) and node.sql().lower() not in grouped for node in own))
