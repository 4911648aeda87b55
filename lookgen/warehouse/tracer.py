"""Follows the names in SQL through its scopes, to the tables that they come from."""

import gc
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from sqlglot import exp

from lookgen.warehouse.queries import parses, table_named, without_prose
from lookgen.warehouse.syntax import SqlSyntax
from lookgen.warehouse.trace import EVERY_COLUMN, ColumnRead, Parts, Relation, Star, Trace

_STATEMENTS = (exp.Query, exp.DDL, exp.DML, exp.Alter, exp.Drop, exp.Set, exp.Use, exp.Command, exp.Grant, exp.Analyze)
_SOURCES = ("from_", "joins", "laterals")
_SEE_ALIASES = ("group", "having", "qualify", "order", "sort", "cluster", "distribute", "distinct")
_AS_TABLES = (exp.Table, exp.Subquery, exp.Unnest, exp.Lateral)


def trace(sql: str, forms: Sequence[str], syntax: SqlSyntax | None) -> Trace:
    """`forms` are patterns that may make statements of it. The first that parses counts."""
    try:
        return _first_trace(sql, forms, syntax)
    finally:
        # sqlglot's trees are cycles, and hundreds of times the size of their SQL. Commands turn collection off.
        gc.collect(0)


def _first_trace(sql: str, forms: Sequence[str], syntax: SqlSyntax | None) -> Trace:
    for form in forms:
        for statements, _ in parses(form.format(sql), syntax):
            if all(isinstance(each, _STATEMENTS) for each in statements):
                with suppress(RecursionError):
                    return _Tracer(sql).run(statements)
    return Trace(unparsed=[(without_prose(sql, syntax), 1)])


@dataclass
class _Scope:
    outer: "_Scope | None" = None
    steps: dict[str, Relation] = field(default_factory=dict)  # the CTEs in sight
    sources: list[tuple[str, Relation]] = field(default_factory=list)  # each with its alias

    def inner(self) -> "_Scope":
        return _Scope(self, dict(self.steps))

    def outwards(self) -> Iterator["_Scope"]:
        scope: _Scope | None = self
        while scope:
            yield scope
            scope = scope.outer

    def source(self, alias: str) -> Relation | None:
        return next((each for scope in self.outwards() for name, each in scope.sources if name == alias), None)


class _Tracer:
    def __init__(self, sql: str) -> None:
        self._sql, self._trace = sql, Trace()

    def run(self, statements: Iterable[exp.Expr]) -> Trace:
        for statement in statements:
            if isinstance(statement, exp.Command):  # which sqlglot keeps as text
                text = statement.text("expression")
                self._trace.unparsed.append((text, self._sql.count("\n", 0, max(self._sql.find(text), 0)) + 1))
            elif isinstance(statement, exp.Query):
                self._trace.result = self._query(statement, _Scope())
            else:
                self._write(statement)
        return self._trace

    def _write(self, statement: exp.Expr) -> None:
        scope, query = self._with_steps(statement, _Scope()), statement.args.get("expression")
        target = statement.this.find(exp.Table) if isinstance(statement.this, exp.Expr) else None
        if target and isinstance(statement, exp.Insert | exp.Create) and statement.args.get("kind") != "INDEX":
            made = self._query(query, scope) if isinstance(query, exp.Query) else Relation()
            if isinstance(statement, exp.Insert) and not statement.args.get("by_name"):
                self._read_all(made, statement)
            if isinstance(statement.this, exp.Schema) and statement.this.expressions:
                made = self._renamed(made, [each.name for each in statement.this.expressions], statement)
            self._trace.written.setdefault(_lower(_parts(target)), Relation()).add(made)
            return
        nodes = list(statement.walk(prune=lambda node: isinstance(node, (exp.Query, exp.With, *_AS_TABLES))))
        for node in nodes:
            is_source = isinstance(node.parent, exp.From | exp.Join) or node.arg_key == "using"
            if isinstance(node, exp.Table) or (is_source and isinstance(node, _AS_TABLES)):
                self._add_source(node, scope)
        self._reads([each for each in statement.iter_expressions() if not isinstance(each, exp.With)], scope)

    def _with_steps(self, node: exp.Expr, outer: _Scope) -> _Scope:
        scope, steps = outer.inner(), node.args.get("with_")
        for step in steps.expressions if steps else ():
            if steps and steps.args.get("recursive"):
                scope.steps[step.alias.lower()] = Relation(is_opaque=True)
            scope.steps[step.alias.lower()] = self._renamed(
                self._query(step.this, scope), step.alias_column_names, step
            )
        return scope

    def _query(self, node: exp.Expr, outer: _Scope) -> Relation:
        scope = self._with_steps(node, outer)
        if isinstance(node, exp.Select):
            return self._select(node, scope)
        if isinstance(node, exp.SetOperation):
            return self._combined(node, scope)
        if isinstance(node, exp.Subquery):
            return self._query(node.this, scope)
        return self._source(node, scope)

    def _combined(self, node: exp.SetOperation, scope: _Scope) -> Relation:
        sides, rest = [node.expression], node.this
        while isinstance(rest, exp.SetOperation):  # a loop, since hundreds may be chained
            sides, rest = [rest.expression, *sides], rest.this
        parts = [self._query(side, scope) for side in (rest, *sides)]
        result, names = Relation(), list(parts[0].named)
        for side, part in zip((rest, *sides), parts, strict=True):
            if not node.args.get("by_name"):  # columns then pair off by position
                if any(other.stars != part.stars for other in parts):
                    self._read_all(part, side)
                if len(part.named) == len(names):
                    part = replace(part, named=dict(zip(names, part.named.values(), strict=True)))
            result.add(part)
        self._reads(filter(None, [node.args.get("order")]), _Scope(scope, scope.steps, [("", result)]))
        return result

    def _select(self, node: exp.Select, scope: _Scope) -> Relation:
        first = node.args.get("from_")
        for source in (
            *([first.this] if first else ()),
            *(node.args.get("joins") or ()),
            *(node.args.get("laterals") or ()),
        ):
            self._add_source(source, scope)
        result = Relation()
        for place, each in enumerate(node.expressions):
            if isinstance(each, exp.Star) or (isinstance(each, exp.Column) and isinstance(each.this, exp.Star)):
                result.add(self._starred(each, scope))
            else:
                result.named[each.output_name.lower() or f"?{place}"] = self._reads([each], scope)
        for name in result.named:
            self._contest(name, [result.tables_with(name)], _line(node))
        if (distinct := node.args.get("distinct")) and not distinct.args.get("on"):
            self._read_all(result, node)
        aliases = {each.alias.lower() for each in node.expressions if each.alias}
        for clause in node.iter_expressions():
            if clause.arg_key not in ("expressions", "with_", "into", *_SOURCES):
                found = self._reads([clause], scope, aliases if clause.arg_key in _SEE_ALIASES else set())
                self._trace.filtering.update(found if clause.arg_key in ("where", "having", "qualify") else ())
        return result

    def _starred(self, node: exp.Expr, scope: _Scope) -> Relation:
        star, whole = (node.this if isinstance(node, exp.Column) else node), Relation()
        names = _lower(_parts(node)[:-1]) if isinstance(node, exp.Column) else ()
        if not names:
            for _, source in scope.sources:
                whole.add(source)
        elif source_named := scope.source(names[-1]):
            whole.add(source_named)
        else:  # the members of a struct
            self._read(names, _line(node), scope)
            return Relation(is_opaque=True)
        within = _Scope(None, scope.steps, [(names[-1] if names else "", whole)])
        left_out = {each.name.lower() for each in star.args.get("except_") or ()}
        self._reads(star.args.get("except_") or (), within)
        made = {each.alias.lower(): self._reads([each], scope) for each in star.args.get("replace") or ()}
        for each in star.args.get("replace") or ():
            self._read((each.alias.lower(),), _line(each), within)
        for each in star.args.get("rename") or ():
            made[each.alias.lower()] = self._reads([each], within)
            left_out.add(each.this.name.lower())
        named = {name: reads for name, reads in whole.named.items() if name not in left_out} | made
        stars = [Star(table, without.union(left_out, made)) for table, without in whole.stars]
        return Relation(named, stars, whole.is_opaque)

    def _add_source(self, node: exp.Expr, scope: _Scope) -> None:
        if isinstance(node, exp.Join):
            self._add_source(node.this, scope)
            conditions = (each for each in node.iter_expressions() if each.arg_key not in ("this", "using"))
            self._trace.filtering |= self._reads(conditions, scope)
            if node.method == "NATURAL":
                self._read_sources(scope, node)
            for name in node.args.get("using") or ():
                for each in scope.sources:
                    self._read((name.name.lower(),), _line(name), _Scope(sources=[each]), outside=False)
            return
        if isinstance(node, exp.Subquery) and not node.alias and isinstance(node.this, exp.Table | exp.Subquery):
            self._add_source(node.this, scope)  # joins in brackets
        else:
            alias, source = node.args.get("alias"), self._source(node, scope)
            name = node.alias or (node.name if isinstance(node, exp.Table) else "")
            source = self._renamed(source, node.alias_column_names, node) if alias else source
            for pivot in node.args.get("pivots") or ():
                self._reads([pivot], _Scope(scope, scope.steps, [(name.lower(), source)]))
                name = pivot.alias or name
            scope.sources.append((name.lower(), source))
        for join in node.args.get("joins") or ():
            self._add_source(join, scope)

    def _source(self, node: exp.Expr, scope: _Scope) -> Relation:
        if isinstance(node, exp.Query):
            # Only LATERAL lets a query see the tables beside it.
            return self._query(node, _Scope(scope.outer, scope.steps))
        if isinstance(node, exp.Pivot):
            return self._pivoted(node, scope.inner())
        if isinstance(node, exp.Lateral) and isinstance(node.this, exp.Query):
            return self._query(node.this, scope)
        if isinstance(node, exp.Table) and isinstance(node.this, exp.Identifier | exp.Dot):
            return self._table(_parts(node), node, scope)
        if isinstance(node, exp.Table) and (name := _named_by_text(node)):
            return self._table(name, node, scope)
        return self._of_function(node, scope)

    def _pivoted(self, node: exp.Pivot, scope: _Scope) -> Relation:
        """As a statement. With no GROUP BY, it groups by every other column."""
        self._add_source(node.this, scope)
        self._reads((each for each in node.iter_expressions() if each.arg_key != "this"), scope)
        if not node.args.get("group"):
            self._read_sources(scope, node)
        return Relation(is_opaque=True)

    def _of_function(self, node: exp.Expr, scope: _Scope) -> Relation:
        """An array, VALUES or a table function, which may pass on the columns of the tables that it is given."""
        arguments = [each for each in node.iter_expressions() if each.arg_key not in ("alias", "joins", "pivots")]
        reads, is_array = self._reads(arguments, scope), not isinstance(node, exp.Table)
        given = (each for argument in arguments for each in argument.walk(prune=lambda n: isinstance(n, exp.Query)))
        tables = (each for each in given if isinstance(each, exp.Table | exp.Query) and not is_array)
        stars = [star for each in tables for star in self._source(each, scope).stars]
        named = {name.lower(): reads for name in (*node.alias_column_names, node.alias, node.text("offset")) if name}
        return Relation(named, stars, not node.args.get("alias"), frozenset(reads if is_array else ()))

    def _table(self, parts: Parts, node: exp.Table, scope: _Scope) -> Relation:
        if len(parts) == 1 and parts[0].lower() in scope.steps:
            return scope.steps[parts[0].lower()]
        if _lower(parts) in self._trace.written:
            return self._trace.written[_lower(parts)]
        self._trace.tables.append((parts, _line(node)))
        return Relation(stars=[Star(parts)])

    def _renamed(self, relation: Relation, names: Sequence[str], node: exp.Expr) -> Relation:
        """`AS t(a, b)` goes by position."""
        if not names or relation.named.keys() >= {name.lower() for name in names}:
            return relation
        self._read_all(relation, node)
        made = list(relation.named.values())
        return Relation({name.lower(): made[at] if at < len(made) else set() for at, name in enumerate(names)})

    def _contest(self, name: str, rivals: Iterable[tuple[Parts, ...]], line: int) -> None:
        if tables := tuple(table for each in rivals for table in each):
            self._trace.contested.append(ColumnRead(name, (tables,), False, line))

    def _read_sources(self, scope: _Scope, node: exp.Expr) -> None:
        for _, source in scope.sources:
            self._read_all(source, node)

    def _read_all(self, relation: Relation, node: exp.Expr) -> None:
        for table, without in relation.stars:
            line = _line(node.find(exp.Star) or node)
            self._trace.reads.append(ColumnRead(EVERY_COLUMN, ((table,),), False, line, without))

    def _reads(self, nodes: Iterable[exp.Expr], scope: _Scope, aliases: Iterable[str] = ()) -> set[ColumnRead]:
        """Notes what expressions read, and gives what their values are made from. `aliases` are the query's own."""
        found: set[ColumnRead] = set()
        for root in nodes:
            for node in root.walk(prune=lambda each: isinstance(each, exp.Query | exp.Column | exp.Table)):
                if isinstance(node, exp.Query):
                    start = len(self._trace.reads)
                    found.update(*self._query(node, scope).named.values(), self._trace.reads[start:])
                elif isinstance(node, exp.Columns):  # which picks them by a pattern
                    self._read_sources(scope, node)
                elif isinstance(node, exp.Column) and not isinstance(node.this, exp.Star):
                    path = _path(node)
                    if len(path) > 1 or path[0] not in aliases or _is_aggregated(node):
                        found |= self._read(path, _line(node), scope)
        return found

    def _read(self, path: Parts, line: int, scope: _Scope, *, outside: bool = True) -> set[ColumnRead]:
        tiers = [[source for _, source in each.sources] for each in scope.outwards()]
        for at in range(min(3, len(path) - 1)):  # the table may come after its catalog and schema
            source = scope.source(path[at])
            if source and (not at or any(_lower(star.table)[-2:] == path[at - 1 : at + 1] for star in source.stars)):
                if source.stars or path[at + 1] in source.named or path[at] not in source.named:
                    path = path[at + 1 :]  # else it is a member of an array's element
                tiers, outside = [[source]], False
                break
        scopes: list[tuple[Parts, ...]] = []
        made: set[ColumnRead] = set()
        for sources in tiers:
            naming = [source for source in sources if path[0] in source.named]
            made.update(*(source.named[path[0]] for source in naming))
            for source in naming or [each for each in sources if each.is_opaque]:
                member = path[1:] if naming else path
                members = [each._replace(path=".".join((each.path, *member)), line=line) for each in source.arrays]
                self._trace.reads += members if member else ()
                made.update(members)
            if tables := tuple(table for source in naming or sources for table in source.tables_with(path[0])):
                scopes.append(tables)
            if naming:
                self._contest(path[0], [*scopes, *(source.tables_with(path[0]) for source in sources)], line)
            if naming or (len(path) == 1 and any(source.is_opaque for source in sources)):
                outside = False
                break
        if scopes or outside:
            self._trace.reads.append(read := ColumnRead(".".join(path), tuple(scopes), outside, line))
            made.add(read)
        return made


def _parts(node: exp.Table | exp.Column) -> Parts:
    return tuple(part.name for part in node.parts)


def _named_by_text(table: exp.Table) -> Parts | None:
    """As in `IDENTIFIER('marts.orders')`."""
    is_name = table.this and (table.this.key == "dynamicidentifier" or table.this.name.lower() == "identifier")
    text = table.this.find(exp.Literal) if is_name else None
    return table_named(text.name) if text else None


def _lower(parts: Parts) -> Parts:
    return tuple(part.lower() for part in parts)


def _path(column: exp.Column) -> Parts:
    """With the members that follow it."""
    path, node = _parts(column), column.parent
    while isinstance(node, exp.Paren | exp.Dot):
        if isinstance(node, exp.Dot):
            if not isinstance(node.expression, exp.Identifier):
                break
            path += (node.expression.name,)
        node = node.parent
    return _lower(path) or ("",)


def _is_aggregated(column: exp.Column) -> bool:
    """`HAVING sum(x)` reads the column x, even where the query also gives something that name."""
    return isinstance(column.find_ancestor(exp.AggFunc, exp.Select), exp.AggFunc)


def _line(node: exp.Expr) -> int:
    return next((each.meta["line"] for each in node.walk() if "line" in each.meta), 1)
