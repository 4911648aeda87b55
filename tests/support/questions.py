"""Answers a question from a generated explore on DuckDB, as Looker's manual says that Looker does.

Beyond `Explore`, it knows symmetric aggregates, full joins, views that have only fields, and earlier periods.
"""

import re
from copy import copy

import looker_cst

from tests.support.looker import condition, views_in

_FUNCTIONS = {"sum": "sum", "average": "avg", "min": "min", "max": "max"}
_UNITS = {"date": "day", "week": "week", "month": "month", "quarter": "quarter", "year": "year"}


def _values(block):
    return {pair.key: pair.value for pair in block.children if pair.value is not None}


class Questions:
    def __init__(self, project, name, refinement=""):
        texts = {path: text.decode() for path, text in project.files().items()}
        text = next((text for path, text in texts.items() if path.endswith(f"/{name}.explore.lkml")), "")
        layers = looker_cst.parse(f"{text}\n{refinement}").find_all("explore")
        self.name, self.joins = name, {join.name: _values(join) for each in layers for join in each.find_all("join")}
        views = project.views() | views_in(text)
        self.views = {alias: copy(views[join.get("from", alias)]) for alias, join in {name: {}, **self.joins}.items()}

    def ask(self, engine, measure, *dimensions):
        """Maps the values of the dimensions to the value of the measure."""
        self._earlier = {}
        now = self._query(measure, dimensions)
        places = range(len(dimensions))
        joins = []
        for name, (based_on, time, period) in self._earlier.copy().items():
            (moved,) = (place for place in places if dimensions[place].rpartition("_")[0] == time.rpartition("_")[0])
            step = {place: f" + INTERVAL 1 {_UNITS[period]}" * (place == moved) for place in places}
            same = " AND ".join(f"now.d{each} IS NOT DISTINCT FROM {name}.d{each}{step[each]}" for each in places)
            joins.append(f"LEFT JOIN ({self._query(based_on, dimensions)[0]}) AS {name} ON {same}")
        selected = ", ".join([*(f"now.d{place}" for place in places), now[1]])
        rows = engine.run(f"SELECT {selected} FROM ({now[0]}) AS now {' '.join(joins)}")
        return {tuple(row[:-1]): row[-1] for row in rows}

    def _query(self, measure, dimensions):
        """Gives SQL for the aggregates, and the formula over them."""
        self._used, self._aggregates = set(), []
        groups = [f"{self._sql(*name.split('.'))} AS d{place}" for place, name in enumerate(dimensions)]
        formula = self._sql(*measure.split("."))
        clauses = []
        for alias, join in reversed(self.joins.items()):
            if alias in self._used and "sql_on" in join:
                kind = "FULL" if join.get("type") == "full_outer" else "LEFT"
                clauses.insert(0, f"{kind} JOIN {self._table(alias)} ON {self._expanded(join['sql_on'], alias)}")
        values = [f"{self._aggregate(*each)} AS v{place}" for place, each in enumerate(self._aggregates)]
        selected = ", ".join([*groups, *values, "COUNT(*)"])
        return f"SELECT {selected} FROM {self._table(self.name)} {' '.join(clauses)} GROUP BY ALL", formula

    def _table(self, alias):
        return f"{self.views[alias].parameters['sql_table_name']} AS {alias}"

    def _expanded(self, sql, alias):
        def substitute(reference):
            view, _, name = reference[1].rpartition(".")
            return alias if name == "TABLE" else f"({self._sql(view or alias, name)})"

        return re.sub(r"\$\{([\w.]+)\}", substitute, sql)

    def _sql(self, alias, name):
        self._used.add(alias)
        field = self.views[alias][name]
        kind, unit = field.get("type"), _UNITS.get(name.rpartition("_")[2])
        if kind == "period_over_period":
            assert field["kind"] == "previous"
            self._earlier[name] = f"{alias}.{field['based_on']}", f"{alias}.{field['based_on_time']}", field["period"]
            return f"{name}.v0"
        sql = self._expanded(field.get("sql", "1"), alias)
        if "timeframes" in field and unit:
            if field.get("convert_tz") != "no":  # for a user in California
                sql = f"({sql} - INTERVAL 8 HOUR)"
            return f"CAST(DATE_TRUNC('{unit}', {sql}) AS DATE)"
        if field["is"] != "measure" or kind == "number":
            return sql
        for other, value in field.get("filters", ()):
            sql = f"CASE WHEN {condition(f'({self._sql(alias, other)})', value)} THEN {sql} END"
        self._aggregates.append((alias, field, sql, self._expanded(field.get("sql_distinct_key", ""), alias)))
        return f"now.v{len(self._aggregates) - 1}"

    def _aggregate(self, alias, field, sql, key):
        kind, view = field["type"].removesuffix("_distinct") if key else field["type"], self.views[alias]
        if kind in ("date", "date_time"):
            return sql
        if kind == "count_distinct":
            return f"COUNT(DISTINCT {sql})"
        if kind == "count":
            counted = f"CASE WHEN {sql} IS NOT NULL THEN {self._sql(alias, view.key)} END" if view.key else sql
            return f"COUNT({'DISTINCT' * bool(view.key)} {counted})"
        if not key and kind not in ("min", "max") and self._is_repeated(alias):
            key = self._sql(alias, view.key)
        values = f"LIST({sql})"
        if key:
            values = f"[pair.v FOR pair IN LIST(DISTINCT {{'k': {key}, 'v': {sql}}}) IF pair.k IS NOT NULL]"
        if kind in ("median", "percentile"):
            share = int(field.get("percentile", 50)) / 100
            return f"LIST_AGGREGATE(CAST({values} AS DOUBLE[]), 'quantile_cont', {share})"
        result = f"LIST_AGGREGATE({values}, '{_FUNCTIONS[kind]}')"
        return f"COALESCE({result}, 0)" if kind == "sum" else result

    def _is_repeated(self, alias):
        """Only then does Looker use a symmetric aggregate."""
        way = []
        while alias != self.name and "sql_on" in self.joins[alias]:
            way.append(alias)
            alias = next(each for each in re.findall(r"\$\{(\w+)\.", self.joins[alias]["sql_on"]) if each != alias)
        return any(
            join["relationship"] == ("many_to_one" if name in way else "one_to_many")
            for name, join in self.joins.items()
            if name in self._used
        )
