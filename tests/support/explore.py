"""Writes SQL for a query of a generated explore, as Looker does."""

import re
from copy import copy

import looker_cst

from tests.support.looker import condition


def _values(block):
    return {pair.key: pair.value for pair in block.children if pair.value is not None}


class Explore:
    def __init__(self, text, views):
        document = looker_cst.parse(text)
        self.block = document.find("explore")
        self.name, self.tests = self.block.name, document.find_all("test")
        self.joins = {join.name: _values(join) for join in self.block.find_all("join")}
        self.views = {}
        for alias, join in {self.name: {}, **self.joins}.items():
            view = self.views[alias] = copy(views[join.get("from", alias)])
            view.alias, view.beside = alias, self.views

    def join(self, view, sql_on):
        """As a refinement would, after the generated joins."""
        self.joins[view.name], self.views[view.name] = {"sql_on": sql_on}, view
        view.alias, view.beside = view.name, self.views

    def rollup(self, name):
        table = self.block.find("aggregate_table", name)
        return _values(table.find("query")) | _values(table.find("materialization"))

    def query(self, engine, *fields, filters=None, every_join=False):
        return [tuple(row) for row in engine.run(self.sql(fields, filters or {}, every_join))]

    def sql(self, fields, filters, every_join=False):
        filters = self._with_defaults(filters)
        columns = [self._field(name) for name in fields]
        conditions = [self._filter(name, value) for name, value in filters.items()]
        conditions.append(self.views[self.name].expand(_values(self.block).get("sql_always_where", "")))
        where = " AND ".join(f"({each})" for each in conditions if each) or "1 = 1"
        used = set(self.joins) if every_join else {name.partition(".")[0] for name in (*fields, *filters)}
        places = ", ".join(str(place) for place, name in enumerate(fields, 1) if not self._is_measure(name))
        tail = f" GROUP BY {places} ORDER BY {places}" if places else ""
        selects = ", ".join(f"{sql} AS c{place}" for place, sql in enumerate(columns))
        return self._liquid(f"SELECT {selects} FROM {self._from(used)} WHERE {where}{tail}", filters)

    def _with_defaults(self, filters):
        for key in ("always_filter", "conditionally_filter"):
            given = _values(block) if (block := self.block.find(key)) else {}
            if not filters.keys() & set(given.get("unless", ())):
                filters = dict(given.get("filters", ())) | filters
        return filters

    def _from(self, used):
        for alias in reversed(self.joins):
            if alias in used:
                used |= set(re.findall(r"\$\{(\w+)\.", self.joins[alias].get("sql_on") or self.joins[alias]["sql"]))
                used |= set(self.joins[alias].get("required_joins", ()))
        clauses = [f"{self.views[self.name].parameters['sql_table_name']} AS {self.name}"]
        for alias, join in self.joins.items():
            view = self.views[alias]
            if alias in used:
                table = view.parameters.get("sql_table_name")
                clauses.append(view.expand(join.get("sql") or f"LEFT JOIN {table} AS {alias} ON {join['sql_on']}"))
        return " ".join(clauses)

    def _field(self, name):
        alias, _, field = name.partition(".")
        assert f"-{name}" not in _values(self.block).get("fields", ()), f"the explore leaves out {name}"
        return re.sub(r"(?<= )(?=\w+\._is_filtered)", f"{alias}.", self.views[alias].sql(field))

    def _is_measure(self, name):
        alias, _, field = name.partition(".")
        return field in self.views[alias].measures

    def _filter(self, name, value):
        alias, _, field = name.partition(".")
        if self.views[alias][field]["is"] != "filter":
            return condition(f"({self._field(name)})", value)
        return re.sub(r"(date_start|date_end) (?=\w+ %)", rf"\1 {alias}.", self._field(name))

    def _liquid(self, sql, filters):
        def branch(tag):
            parts = re.split(r"\{% (?:if|elsif|else) (.*?) ?%\}", tag[0].removesuffix("{% endif %}"))[1:]
            tests = (set(re.findall(r"([\w.]+)\._is_filtered", test)) for test in parts[::2])
            return next(body for test, body in zip(tests, parts[1::2], strict=True) if not test or test & set(filters))

        def filtered(tag):
            return condition(f"({tag[2]})", filters[tag[1]]) if tag[1] in filters else "1 = 1"

        sql = re.sub(r"(?s)\{% if .*?\{% endif %\}", branch, sql)
        sql = re.sub(r"(?s)\{% condition (\S+) %\}(.*?)\{% endcondition %\}", filtered, sql)
        return re.sub(r"\{% date_(?:start|end) (\S+) %\}", lambda tag: f"TIMESTAMP '{filters[tag[1]]}'", sql)
