"""Reads generated LookML with a parser that lookgen does not use, and writes SQL from it as Looker does."""

import re

import looker_cst

_AGGREGATES = {
    "sum": "SUM({})",
    "average": "AVG({})",
    "min": "MIN({})",
    "max": "MAX({})",
    "count_distinct": "COUNT(DISTINCT {})",
    "median": "PERCENTILE_CONT(0.5) WITHIN GROUP (ORDER BY {})",
}


def _parameters(block):
    keys = [pair.key for pair in block.children]
    assert len(keys) == len(set(keys)), f"{block.name} repeats a parameter"
    return {pair.key: pair.value for pair in block.children}


class View:
    def __init__(self, block):
        self.name = block.name
        self.parameters = {pair.key: pair.value for pair in block.children if pair.name is None}
        self.fields = {}
        for child in block.children:
            if child.name is None:
                continue
            field = {"is": child.key, **_parameters(child)}
            frames = field.get("timeframes", [None])
            for name in (f"{child.name}_{frame}" if frame else child.name for frame in frames):
                assert name not in self.fields, f"{self.name}.{name} is declared twice"
                assert re.fullmatch("[a-z][a-z0-9_]*", name), name
                self.fields[name] = field

    def __getitem__(self, name):
        return self.fields[name]

    def __contains__(self, name):
        return name in self.fields

    @property
    def measures(self):
        return {name for name, field in self.fields.items() if field["is"] == "measure"}

    @property
    def key(self):
        (key,) = [name for name, field in self.fields.items() if field.get("primary_key") == "yes"] or [None]
        return key

    def sql(self, name):
        field = self.fields[name]
        sql = re.sub(r"\$\{(\w+)\}", self._substitute, field.get("sql", ""))
        if field["is"] != "measure":
            return sql
        if field["type"] == "count":
            conditions = [self.sql(flag) for flag, _ in field.get("filters", [])]
            return f"COUNT(CASE WHEN {' AND '.join(conditions)} THEN 1 END)" if conditions else "COUNT(*)"
        return _AGGREGATES.get(field["type"], "{}").format(sql)

    def _substitute(self, reference):
        return "t" if reference[1] == "TABLE" else f"({self.sql(reference[1])})"

    def query(self, engine, *names):
        """Selects fields, grouped and sorted by the dimensions among them."""
        places = ", ".join(str(place) for place, name in enumerate(names, 1) if name not in self.measures)
        tail = f" GROUP BY {places} ORDER BY {places}" if places else ""
        columns = ", ".join(f"{self.sql(name)} AS c{place}" for place, name in enumerate(names))
        return engine.run(f"SELECT {columns} FROM {self.parameters['sql_table_name']} AS t{tail}")

    def values(self, engine, name):
        return [value for (value,) in self.query(engine, name)]


def views_in(text):
    return {block.name: View(block) for block in looker_cst.parse(text).children if block.key == "view"}
