"""Builds the FROM clause of a query: a view's table, derived or not, and the joins that lead on from it."""

import re
from collections.abc import Iterable

from lookgen.analysis.lineage.tracing import in_each_mode
from lookgen.analysis.resolve.model import Model
from lookgen.analysis.resolve.objects import Explore, View
from lookgen.analysis.verify.compiling import may_start_a_statement
from lookgen.analysis.verify.field_sql import MAX_DEPTH, MAX_LENGTH, FieldSql, NeedsLookerError, plain
from lookgen.lookml.blocks import Block
from lookgen.lookml.language import BLOCKS
from lookgen.lookml.references import TABLE_OF_VIEW
from lookgen.warehouse.syntax import SqlSyntax

_JOIN_TYPES = {"inner": "INNER JOIN", "cross": "CROSS JOIN"}
_UNTIL_A_BRANCH = r"(?:(?!\{%\s*(?:if|else|endif|unless|case|for)).)*"
_IF_FILTERED = re.compile(
    rf"\{{%\s*if\s+[\w.]+\._is_filtered\s*%\}}{_UNTIL_A_BRANCH}"
    rf"(?:\{{%\s*else\s*%\}}({_UNTIL_A_BRANCH}))?\{{%\s*endif\s*%\}}",
    re.DOTALL,
)
_CONDITION = re.compile(
    r"\{%\s*(?:increment)?condition\b[\w.\s]*%\}((?:(?!\{%).)*)\{%\s*end(?:increment)?condition\s*%\}", re.DOTALL
)
(_PERSISTENCE,) = BLOCKS["materialization"].needs


class QuerySql:
    """The FROM clause of one query, with the fields of its views.

    `within` are the native derived tables that this query is a part of.
    """

    def __init__(self, view: View, name: str, model: Model, sql: SqlSyntax, within: tuple[View, ...] = ()) -> None:
        self._model, self._sql = model, sql
        self.fields: dict[str, FieldSql] = {}  # by alias
        self._tables = _Tables(model, sql, within)
        self._joining: set[str] = set()
        self.base_alias = self._add(view, name).alias
        self.source = f"FROM {self._tables.table(view)}\n AS {self.base_alias}"

    def join(self, explore: Explore, names: Iterable[str]) -> "QuerySql":
        """Adds the named joins, after those that they need."""
        for name in names:
            if name in self.fields:
                continue
            block, view = explore.joins.get(name), explore.views.get(name)
            if block is None or view is None or name in self._joining or len(self._joining) > MAX_DEPTH:
                raise NeedsLookerError("a join that lint reports, or that leads in a circle")
            self._joining.add(name)
            self.join(explore, explore.joined_to(block))
            self._joining.remove(name)
            self.source += "\n" + self._clause(block, view, explore)
        return self

    def _clause(self, join: Block, view: View, explore: Explore) -> str:
        fields = self._add(view, join.name)
        if "sql" in join.parameters:
            return fields.substitute(join.get("sql"), join)
        table = self._tables.table(view, join.get("sql_table_name"))
        clause = f"{_JOIN_TYPES.get(join.get('type'), 'LEFT JOIN')} {table}\n AS {fields.alias}"
        condition = unfiltered(join.get("sql_on"))
        if (key := join.get("foreign_key")) and view.keys:
            condition = f"${{{key if '.' in key else f'{explore.base}.{key}'}}} = ${{{view.keys[0].name}}}"
        if not condition and join.get("type") != "cross":
            raise NeedsLookerError("a join with no condition")
        return f"{clause} ON {fields.substitute(condition, join)}\n" if condition else clause

    def _add(self, view: View, name: str) -> FieldSql:
        # Hand-written SQL may use the name bare, as Looker's alias allows.
        alias = self._sql.alias(name)
        self.fields[name] = FieldSql(view, alias, name, self.fields, self._model.explores_by_alias)
        return self.fields[name]


class _Tables:
    """Writes a view's table as it can follow FROM. A derived one is a subquery, with a CTE for each that it reads."""

    def __init__(self, model: Model, sql: SqlSyntax, within: tuple[View, ...]) -> None:
        self._model, self._sql, self._within = model, sql, within

    def table(self, view: View, given: str = "") -> str:
        """Writes a view's table, or the table `given` by a join in its place."""
        steps: dict[str, str] = {}
        name = self._filled(given, steps, ()) if given else self._name(view, steps, ())
        listed = ",\n".join(f"{step} AS (\n{query}\n)" for step, query in steps.items())
        if len(listed) > MAX_LENGTH:
            raise NeedsLookerError(f"SQL of over {MAX_LENGTH:,} characters")
        if may_start_a_statement(listed):
            raise NeedsLookerError("a ; that lookgen cannot be sure is inside a string")
        # Within brackets, a CTE cannot change data.
        return f"(WITH {listed}\nSELECT * FROM {name})" if steps else name

    def _name(self, view: View | None, steps: dict[str, str], readers: tuple[View, ...]) -> str:
        if view is None or view.is_open:
            raise NeedsLookerError("a view that is partly in another project, or missing")
        if view in (*readers, *self._within) or len(readers) + len(self._within) > MAX_DEPTH:
            raise NeedsLookerError("references that lead in a circle, or too deep")
        if view.analytic_model or "sql_analytic_model_name" in view.block.parameters:
            raise NeedsLookerError("an analytic model")
        if (table := view.derived_table) is None:
            return self._filled(view.block.get("sql_table_name"), steps, (*readers, view)) or view.name
        # Looker calls a CTE by its view's name, but a persisted table hides no other of that name.
        is_persisted = not table.parameters.keys().isdisjoint(_PERSISTENCE)
        name = self._sql.alias("persisted_" * is_persisted + view.name)
        if name not in steps:
            steps[name] = self._query(table, steps, (*readers, view))
        return name

    def _query(self, table: Block, steps: dict[str, str], readers: tuple[View, ...]) -> str:
        if source := next(table.each("explore_source"), None):
            return self._native(source, (*self._within, *readers))
        if "sql" not in table.parameters:
            raise NeedsLookerError("a table that statements create")
        return self._filled(table.get("sql"), steps, readers).rstrip("; \t\r\n")

    def _filled(self, sql: str, steps: dict[str, str], readers: tuple[View, ...]) -> str:
        in_production = plain(unfiltered(next(in_each_mode(sql))))
        text = TABLE_OF_VIEW.sub(lambda use: self._name(self._model.view(use[1]), steps, readers), in_production)
        if "${" in text:
            raise NeedsLookerError("a substitution in a table's SQL")
        return text

    def _native(self, source: Block, within: tuple[View, ...]) -> str:
        """Writes the query of a native derived table, with columns of the right names and types.

        Filters are left out, and so the rows may differ.
        """
        explore = self._model.explore(source.name)
        if explore is None or (base := explore.views[explore.base]) is None:
            raise NeedsLookerError("a reference that lint reports")
        query = QuerySql(base, explore.base, self._model, self._sql, within)
        selected, places = [], []
        for place, column in enumerate(source.each("column"), 1):
            alias, _, name = (column.get("field") or column.name).rpartition(".")
            fields = query.join(explore, [alias or explore.base]).fields[alias or explore.base]
            selected.append(f"{fields.substitute(f'${{{name}}}', column)} AS {self._sql.alias(column.name)}")
            places += [] if fields.is_measure(name) else [str(place)]
        grouping = f"\nGROUP BY {', '.join(places)}" if places else ""
        derived = (
            f", {plain(each.get('sql'))}\n AS {self._sql.alias(each.name)}" for each in source.each("derived_column")
        )
        return f"SELECT q.*{''.join(derived)} FROM (SELECT {', '.join(selected)} {query.source}{grouping}) AS q"


def unfiltered(sql: str) -> str:
    """Renders SQL as in a query with no filters, but so that what a filter would test has to compile."""
    return _CONDITION.sub(r"((\1) IS NULL OR TRUE)", _IF_FILTERED.sub(r"\1", sql))


def query_for(view: View, models: Iterable[Model], sql: SqlSyntax) -> tuple[QuerySql, str]:
    """Builds a query that has a view in it, and gives the view's alias there.

    A view with no table, such as an array's, needs its join.
    """
    models = list(models)
    for model in () if view.block.get("sql_table_name") or view.derived_table else models:
        for explore, alias in model.joined.get(view.name, ()):
            join, base = explore.joins.get(alias), explore.views[explore.base]
            if join and base and not join.parameters.keys().isdisjoint(("sql", "sql_table_name")):
                return QuerySql(base, explore.base, model, sql).join(explore, [alias]), alias
    if view.record and view.record.array:
        raise NeedsLookerError("an array's view that no explore joins")
    return QuerySql(view, view.name, models[0], sql), view.name
