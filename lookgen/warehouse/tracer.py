"""Follows the names in SQL through its scopes, to the tables that they come from."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

from sqlglot import exp

from lookgen.warehouse.parse_tree import (
    in_lower_case,
    is_an_operand,
    key_after,
    line_of,
    parts_of,
    path_of,
    picks_a_column,
    text_that_is_run,
    with_order_inside,
)
from lookgen.warehouse.queries import parses, table_named, without_prose
from lookgen.warehouse.query_scope import QueryScope
from lookgen.warehouse.syntax import SqlSyntax
from lookgen.warehouse.trace import EVERY_COLUMN, ColumnRead, Parts, Relation, Star, Trace, Treatment
from lookgen.warehouse.treatment import depends_on_type, json_path_around, treatment_of

_STATEMENTS = (exp.Query, exp.DDL, exp.DML, exp.Alter, exp.Drop, exp.Set, exp.Use, exp.Command, exp.Grant, exp.Analyze)
_SOURCES = ("from_", "joins", "laterals")
_SEE_ALIASES = ("order", "sort", "cluster", "distribute", "distinct")  # in the other clauses a column may come first
_PICKING_ROWS = ("where", "having", "qualify", "group")
_CHANGING_ROWS = (*_PICKING_ROWS, "joins", "laterals", "limit", "distinct", "sample")
_AS_TABLES = (exp.Table, exp.Subquery, exp.Unnest, exp.Lateral)


def trace(sql: str, forms: Sequence[str], syntax: SqlSyntax | None) -> Trace:
    """Finds the tables and columns that SQL reads, within the first of the `forms` that makes statements of it."""
    for form in forms:
        for statements, _ in parses(form.format(sql), syntax):
            if all(isinstance(each, _STATEMENTS) for each in statements):
                with suppress(RecursionError):
                    return _Tracer(sql, syntax).run(statements)
    return Trace(unparsed=[(without_prose(sql, syntax), 1)])


class _Tracer:
    def __init__(self, sql: str, syntax: SqlSyntax | None) -> None:
        self._sql, self._syntax, self._trace = sql, syntax, Trace()

    def run(self, statements: Iterable[exp.Expr]) -> Trace:
        for statement in statements:
            if isinstance(statement, exp.Command):  # which sqlglot keeps as text
                text = statement.text("expression")
                self._trace.unparsed.append((text, self._sql.count("\n", 0, max(self._sql.find(text), 0)) + 1))
            elif isinstance(statement, exp.Query):
                self._trace.result = self._query(statement, QueryScope())
            else:
                self._write(statement)
        return self._trace

    def _write(self, statement: exp.Expr) -> None:
        scope, query = self._with_steps(statement, QueryScope()), statement.args.get("expression")
        target = statement.this.find(exp.Table) if isinstance(statement.this, exp.Expr) else None
        if target and isinstance(statement, exp.Insert | exp.Create) and statement.args.get("kind") != "INDEX":
            made = self._query(query, scope) if isinstance(query, exp.Query) else Relation()
            if isinstance(statement, exp.Insert) and not statement.args.get("by_name"):
                self._trace.mixed |= self._read_all(made, statement, is_by_position=True)
            if isinstance(statement.this, exp.Schema) and statement.this.expressions:
                made = self._renamed(made, [each.name for each in statement.this.expressions], statement)
            self._trace.written.setdefault(in_lower_case(parts_of(target)), Relation()).add(made)
            return
        nodes = list(statement.walk(prune=lambda node: isinstance(node, (exp.Query, exp.With, *_AS_TABLES))))
        for node in nodes:
            is_source = isinstance(node.parent, exp.From | exp.Join) or node.arg_key == "using"
            if isinstance(node, exp.Table) or (is_source and isinstance(node, _AS_TABLES)):
                self._add_source(node, scope)
        self._reads([each for each in statement.iter_expressions() if not isinstance(each, exp.With)], scope)

    def _with_steps(self, node: exp.Expr, outer: QueryScope) -> QueryScope:
        scope, steps = outer.inner(), node.args.get("with_")
        for step in steps.expressions if steps else ():
            name, start = step.alias.lower(), len(self._trace.reads)
            if is_recursive := bool(steps and steps.args.get("recursive")):
                scope.steps[name] = Relation(is_opaque=True)
            scope.steps[name] = self._renamed(self._query(step.this, scope), step.alias_column_names, step)
            if is_recursive and any(table.name.lower() == name for table in step.this.find_all(exp.Table)):
                self._trace.mixed.update(self._trace.reads[start:])  # a value may pass from column to column
        return scope

    def _query(self, node: exp.Expr, outer: QueryScope) -> Relation:
        scope = self._with_steps(node, outer)
        if isinstance(node, exp.Select):
            return self._select(node, scope)
        if isinstance(node, exp.SetOperation):
            return self._combined(node, scope)
        if isinstance(node, exp.Subquery):
            return self._query(with_order_inside(node), scope)
        return self._source(node, scope)

    def _combined(self, node: exp.SetOperation, scope: QueryScope) -> Relation:
        sides, rest = [node.expression], node.this
        while isinstance(rest, exp.SetOperation):  # a loop, since hundreds may be chained
            sides.append(rest.expression)
            rest = rest.this
        sides.reverse()
        parts = [self._query(side, scope) for side in (rest, *sides)]
        result, names = Relation(), list(parts[0].named)
        stars_differ = any(part.stars != parts[0].stars for part in parts)
        start, paired = len(self._trace.reads), []
        for side, part in zip((rest, *sides), parts, strict=True):
            if not node.args.get("by_name"):  # columns then pair off by position
                if stars_differ:
                    self._trace.mixed |= self._read_all(part, side, is_by_position=True)
                if len(part.named) == len(names):
                    part = replace(part, named=dict(zip(names, part.named.values(), strict=True)))
                else:
                    self._trace.mixed.update(*part.named.values())
            if not isinstance(node, exp.Union):  # INTERSECT and EXCEPT pick rows by all that they select
                self._trace.filtering.update(*part.named.values(), self._read_all(part, side))
            paired.append(part)
        result.add(*paired)
        if isinstance(node, exp.Union) and node.args.get("distinct"):  # rows count as the same by all their columns
            self._read_all(result, node)
        elif isinstance(node, exp.Union) and all(len(part.stars) == 1 and not part.named for part in parts):
            self._trace.stacked.append(tuple(self._trace.reads[start:]))
        self._trace.keeps_rows = False
        if order := node.args.get("order"):
            found = self._reads([order], QueryScope(scope, scope.steps, [("", result)])) | self._by_place(order, result)
            self._trace.filtering.update(found if node.args.get("limit") else ())
        return result

    def _select(self, node: exp.Select, scope: QueryScope) -> Relation:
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
                name, made = each.output_name.lower() or f"?{place}", self._reads([each], scope)
                result.named[f"?{place}" if name in result.named else name] = made
                if each.alias:
                    scope.aliases[name] = made
                elif (first or node.parent) and isinstance(column := _unwrapped(each), exp.Column):
                    self._trace.unaliased.append(line_of(column))
                if each.find(exp.Columns):  # which makes columns of other names
                    self._trace.mixed |= made
        if len(scope.sources) > 1 and len(result.stars) > 1:
            self._trace.starred.append((tuple(result.stars), line_of(node.find(exp.Star) or node)))
        self._trace.keeps_rows &= not any(map(node.args.get, _CHANGING_ROWS))
        line = line_of(node)
        for name in result.named:
            self._contest(name, [result.tables_with(name)], line)
        if (distinct := node.args.get("distinct")) and not distinct.args.get("on"):
            self._read_all(result, node)
        self._read_clauses(node, scope, result)
        return result

    def _read_clauses(self, node: exp.Select, scope: QueryScope, result: Relation) -> None:
        aliases = {each.alias.lower() for each in node.expressions if each.alias}
        for clause in node.iter_expressions():
            if clause.arg_key not in ("expressions", "with_", "into", *_SOURCES):
                found = self._reads([clause], scope, aliases if clause.arg_key in _SEE_ALIASES else set())
                found |= self._by_place(clause, result) if isinstance(clause, exp.Order | exp.Group) else set()
                picks_rows = clause.arg_key in _PICKING_ROWS or node.args.get("limit") or clause.arg_key == "distinct"
                self._trace.filtering.update(found if picks_rows else ())
                if clause.arg_key == "group" and clause.args.get("all"):
                    self._trace.filtering.update(self._read_all(result, node))

    def _by_place(self, clause: exp.Expr, result: Relation) -> set[ColumnRead]:
        """Finds what a clause such as `ORDER BY 2` reads. After a `*`, a number may mean any column."""
        items = (each.this if isinstance(each, exp.Ordered) else each for each in clause.expressions)
        places = {each.unnest().name for each in items if each.unnest().is_int}
        if places and result.stars:
            return self._read_rows(result, clause, is_by_position=True)
        return {read for at, reads in enumerate(result.named.values(), 1) if str(at) in places for read in reads}

    def _starred(self, node: exp.Expr, scope: QueryScope) -> Relation:
        star, whole = (node.this if isinstance(node, exp.Column) else node), Relation()
        names = in_lower_case(parts_of(node)[:-1]) if isinstance(node, exp.Column) else ()
        if not names:
            for _, source in scope.sources:
                whole.add(source)
        elif source_named := scope.source(names[-1]):
            whole.add(source_named)
        else:  # the members of a struct
            self._trace.mixed |= self._read(names, line_of(node), scope)
            return Relation(is_opaque=True)
        within = QueryScope(None, scope.steps, [(names[-1] if names else "", whole)])
        left_out = {each.name.lower() for each in star.args.get("except_") or ()}
        self._reads(star.args.get("except_") or (), within)
        made = {each.alias.lower(): self._reads([each], scope) for each in star.args.get("replace") or ()}
        for each in star.args.get("replace") or ():
            self._read((each.alias.lower(),), line_of(each), within)
        for each in star.args.get("rename") or ():
            made[each.alias.lower()] = self._reads([each], within)
            left_out.add(each.this.name.lower())
        named = {name: reads for name, reads in whole.named.items() if name not in left_out} | made
        stars = [Star(table, without.union(left_out, made)) for table, without in whole.stars]
        return Relation(named, stars, whole.is_opaque)

    def _add_source(self, node: exp.Expr, scope: QueryScope) -> None:
        if isinstance(node, exp.Join):
            self._trace.has_joins |= not isinstance(node.this, exp.Unnest)
            self._add_source(node.this, scope)
            conditions = (each for each in node.iter_expressions() if each.arg_key not in ("this", "using"))
            self._trace.filtering |= self._reads(conditions, scope)
            if node.method == "NATURAL":
                self._trace.filtering |= self._read_sources(scope, node)
            for name in node.args.get("using") or ():
                for side in (scope.sources[:-1], scope.sources[-1:]):
                    found = self._read((name.name.lower(),), line_of(name), QueryScope(sources=side), outside=False)
                    self._trace.filtering |= found
            return
        if isinstance(node, exp.Subquery) and not node.alias and isinstance(node.this, exp.Table | exp.Subquery):
            self._add_source(node.this, scope)  # joins in brackets
        else:
            alias, source = node.args.get("alias"), self._source(node, scope)
            name = node.alias or (node.name if isinstance(node, exp.Table) else "")
            source = self._renamed(source, node.alias_column_names, node) if alias else source
            for pivot in node.args.get("pivots") or ():
                self._trace.mixed |= self._reads([pivot], QueryScope(scope, scope.steps, [(name.lower(), source)]))
                if not pivot.args.get("unpivot"):  # it groups by every other column
                    self._read_all(source, pivot)
                name, source, self._trace.keeps_rows = pivot.alias or name, replace(source, is_opaque=True), False
            self._trace.mixes_rows |= scope.has_tables_of(source)
            scope.sources.append((name.lower(), source))
            scope.tables |= source.tables
        for join in node.args.get("joins") or ():
            self._add_source(join, scope)

    def _source(self, node: exp.Expr, scope: QueryScope) -> Relation:
        if isinstance(node, exp.Query):
            # Only LATERAL lets a query see the tables beside it.
            return self._query(node, QueryScope(scope.outer, scope.steps))
        if isinstance(node, exp.Pivot):
            return self._pivoted(node, scope.inner())
        if isinstance(node, exp.Lateral) and isinstance(node.this, exp.Query):
            return self._query(node.this, scope)
        if isinstance(node, exp.Table) and isinstance(node.this, exp.Identifier | exp.Dot):
            return self._table(parts_of(node), node, scope)
        if (text := text_that_is_run(node)) and (name := table_named(text)):
            return self._table(name, node, scope)
        if text:
            self._trace.unparsed.append((text, line_of(node)))
        return self._of_function(node, scope)

    def _pivoted(self, node: exp.Pivot, scope: QueryScope) -> Relation:
        """Follows a PIVOT statement. With no GROUP BY, it groups by every other column."""
        self._add_source(node.this, scope)
        self._trace.mixed |= self._reads((each for each in node.iter_expressions() if each.arg_key != "this"), scope)
        if not node.args.get("group"):
            self._trace.mixed |= self._read_sources(scope, node)
        return Relation(is_opaque=True)

    def _of_function(self, node: exp.Expr, scope: QueryScope) -> Relation:
        """Follows an array, VALUES or a table function, which may pass on the columns of tables that it is given."""
        arguments = [each for each in node.iter_expressions() if each.arg_key not in ("alias", "joins", "pivots")]
        reads, is_array = self._reads(arguments, scope), not isinstance(node, exp.Table)
        given = (each for argument in arguments for each in argument.walk(prune=lambda n: isinstance(n, exp.Query)))
        tables = (each for each in given if isinstance(each, exp.Table | exp.Query) and not is_array)
        stars = [star for each in tables for star in self._source(each, scope).stars]
        named = {name.lower(): reads for name in (*node.alias_column_names, node.alias, node.text("offset")) if name}
        if not is_array or (reads and not node.alias_column_names and not node.alias):
            self._trace.mixed |= reads  # since its columns have names of their own
        is_opaque = not (is_array and node.args.get("alias")) or isinstance(node, exp.Lateral)
        return Relation(named, stars, is_opaque and not node.alias_column_names, frozenset(reads if is_array else ()))

    def _table(self, parts: Parts, node: exp.Expr, scope: QueryScope) -> Relation:
        if len(parts) == 1 and parts[0].lower() in scope.steps:
            return scope.steps[parts[0].lower()]
        if in_lower_case(parts) in self._trace.written:
            return self._trace.written[in_lower_case(parts)]
        self._trace.tables.append((parts, line := line_of(node)))
        self._trace.unaliased += [] if node.alias else [line]
        return Relation(stars=[Star(parts)])

    def _renamed(self, relation: Relation, names: Sequence[str], node: exp.Expr) -> Relation:
        """Gives a relation the column names of `AS t(a, b)`, which go by position."""
        if not names or relation.named.keys() >= {name.lower() for name in names}:
            return relation
        anywhere, made = self._read_all(relation, node, is_by_position=True), list(relation.named.values())
        anywhere.update(*made if anywhere else ())
        named = {name.lower(): anywhere or (made[at] if at < len(made) else set()) for at, name in enumerate(names)}
        kept = dict(list(relation.named.items())[len(names) :])  # the names may be fewer than the columns
        return Relation(kept | named, relation.stars)

    def _contest(self, name: str, rivals: Iterable[tuple[Parts, ...]], line: int) -> None:
        if tables := tuple(table for each in rivals for table in each):
            self._trace.contested.append(ColumnRead(name, (tables,), False, line))

    def _read_sources(self, scope: QueryScope, node: exp.Expr) -> set[ColumnRead]:
        return {read for _, source in scope.sources for read in self._read_rows(source, node)}

    def _read_rows(self, relation: Relation, node: exp.Expr, *, is_by_position: bool = False) -> set[ColumnRead]:
        return self._read_all(relation, node, is_by_position=is_by_position).union(*relation.named.values())

    def _read_all(self, relation: Relation, node: exp.Expr, *, is_by_position: bool = False) -> set[ColumnRead]:
        """Notes that every column is read which a `*` stands for."""
        line = line_of(node.find(exp.Star) or node) if relation.stars else 0
        reads = [
            ColumnRead(EVERY_COLUMN, ((table,),), False, line, without, is_by_position=is_by_position)
            for table, without in relation.stars
        ]
        self._trace.reads += reads
        return set(reads)

    def _reads(self, nodes: Iterable[exp.Expr], scope: QueryScope, aliases: Iterable[str] = ()) -> set[ColumnRead]:
        """Notes what expressions read, and gives what their values are made from. `aliases` are the query's own."""
        found: set[ColumnRead] = set()
        for root in nodes:
            for node in root.walk(prune=lambda each: isinstance(each, exp.Query | exp.Column | exp.Table)):
                if reads := self._reads_of(node, scope, aliases):
                    value, json_path = json_path_around(node, root)
                    treatment = treatment_of(value, root)
                    found.update(read.at(json_path).treated(treatment) for read in reads)
                    self._trace.calculated.update(reads if depends_on_type(node, root, self._syntax) else ())
        return found

    def _reads_of(self, node: exp.Expr, scope: QueryScope, aliases: Iterable[str]) -> set[ColumnRead]:
        if isinstance(node, exp.Query):
            start, result = len(self._trace.reads), self._query(node, scope)
            made = set() if isinstance(node.parent, exp.Exists) else self._read_rows(result, node, is_by_position=True)
            others = set(self._trace.reads[start:]).difference(read.untreated for read in made)
            return made | {read.treated(Treatment.PART) for read in others}
        if isinstance(node, exp.Window):
            return self._read_window(node, scope)
        if picks_a_column(node):
            return self._read_sources(scope, node) | self._read((EVERY_COLUMN,), line_of(node), QueryScope())
        if node.is_star and isinstance(node, exp.Star | exp.Column):
            is_counted = isinstance(node.parent, exp.Count)
            return set() if is_counted else self._read_whole_row(node, scope)
        if not isinstance(node, exp.Column):
            return set()
        path = path_of(node)
        self._note_what_it_names(node)
        found = set(scope.aliases.get(path[0], ()))  # which some warehouses let a query use at once
        is_a_row = len(path) == 1 and (source := scope.source(path[0])) and path[0] not in source.named
        if is_a_row and source:
            found |= self._read_rows(source, node, is_by_position=True)
        if key := key_after(node):  # which may be a struct's member, that can go while the column stays
            self._read((*path, key), line_of(node), scope, is_optional=True)
        if len(path) > 1 or path[0] not in aliases or is_an_operand(node):
            found |= self._read(path, line_of(node), scope, is_optional=bool(is_a_row) or path[0] in scope.aliases)
        return found

    def _note_what_it_names(self, column: exp.Column) -> None:
        """A column also gives its name to a member of a struct, and to the rows that UNPIVOT makes of it."""
        parent = column.parent
        is_its_own_key = isinstance(parent, exp.PropertyEQ) and parent.this.meta == column.this.meta
        if isinstance(parent, exp.Struct) or is_its_own_key:  # as sqlglot has it for Spark
            takes_an_alias = self._syntax is not None and self._syntax.grammar != "duckdb"
            (self._trace.unaliased if takes_an_alias else self._trace.naming).append(line_of(column))
        elif isinstance(parent, exp.In | exp.Tuple | exp.Pivot):
            pivot = column.find_ancestor(exp.Pivot, exp.Select)
            if pivot and pivot.args.get("unpivot"):
                self._trace.naming.append(line_of(column))

    def _read_window(self, window: exp.Window, scope: QueryScope) -> set[ColumnRead]:
        """Notes what a window reads. One that has a name reads what the query's WINDOW clause does."""
        if window.arg_key == "windows":
            return set()
        self._trace.mixes_rows |= window.this.find(exp.Column) is not None
        named = window.parent_select.args.get("windows") if window.alias and window.parent_select else None
        return {read.treated(Treatment.PART) for read in self._reads(named or (), scope)}

    def _read_whole_row(self, star: exp.Expr, scope: QueryScope) -> set[ColumnRead]:
        """Follows the star in `HASH(*)` or `STRUCT(t.*)`. The row may be of the query that the SQL is put into."""
        owner = in_lower_case(parts_of(star)[:-1]) if isinstance(star, exp.Column) else ()
        if scope.source(owner[-1]) if owner else any(each.sources for each in scope.outwards()):
            return self._read_rows(self._starred(star, scope), star, is_by_position=True)
        return self._read(owner or (EVERY_COLUMN,), line_of(star), scope)

    def _read(
        self, path: Parts, line: int, scope: QueryScope, *, outside: bool = True, is_optional: bool = False
    ) -> set[ColumnRead]:
        tiers = [[source for _, source in each.sources] for each in scope.outwards()]
        for at in range(min(3, len(path) - 1)):  # the table may come after its catalog and schema
            source = scope.source(path[at])
            if source and (
                not at or any(in_lower_case(star.table)[-2:] == path[at - 1 : at + 1] for star in source.stars)
            ):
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
                members = [_member_of(each, member, line) for each in source.arrays]
                self._trace.reads += members if member else ()
                made.update(members)
            if tables := tuple(table for source in naming or sources for table in source.tables_with(path[0])):
                scopes.append(tables)
            if naming:
                self._contest(path[0], [*scopes, *(source.tables_with(path[0]) for source in sources)], line)
            is_optional |= bool(naming) or any(source.is_opaque for source in sources)
            if naming or (len(path) == 1 and any(source.is_opaque for source in sources)):
                outside = False
                break
        if scopes or outside:
            self._trace.reads.append(
                read := ColumnRead(".".join(path), tuple(scopes), outside, line, is_optional=is_optional)
            )
            made.add(read)
        return made


def _unwrapped(node: exp.Expr) -> exp.Expr:
    """Looks through brackets and casts, which some warehouses name after what is in them."""
    while isinstance(node, exp.Paren | exp.Cast):
        node = node.this
    return node


def _member_of(array: ColumnRead, member: Parts, line: int) -> ColumnRead:
    """Gives the read of a member of an array's element.

    A function such as FLATTEN gives its rows columns of its own, so this may be no member after all.
    """
    if array.path == EVERY_COLUMN:
        return array
    return array._replace(path=".".join((array.path, *member)), line=line, is_optional=True)
