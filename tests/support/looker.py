"""Reads generated LookML with a parser that lookgen does not use, and writes SQL from it as Looker does."""

import re

import looker_cst

_AGGREGATES = {
    "sum": "COALESCE(SUM({}), 0)",
    "average": "AVG({})",
    "min": "MIN({})",
    "max": "MAX({})",
    "count_distinct": "COUNT(DISTINCT {})",
    "median": "PERCENTILE_CONT(0.5) WITHIN GROUP (ORDER BY {})",
}


_TIMEFRAMES = {"week": "DATE_TRUNC('week', {})", "date": "CAST({} AS DATE)"}


def condition(sql, value):
    """A few of Looker's filter expressions."""
    if days := re.fullmatch(r"(\d+) days", value):
        return f"{sql} >= CURRENT_DATE - {days[1]}"
    known = {
        "yes": sql,
        "no": f"NOT {sql}",
        "yes, no": "1 = 1",
        "NOT NULL": f"{sql} IS NOT NULL",
        "NULL": f"{sql} IS NULL",
    }
    return known.get(value, f"{sql} = '{value}'")


def _parameters(block):
    keys = [pair.key for pair in block.children]
    assert len(keys) == len(set(keys)), f"{block.name} repeats a parameter"
    return {pair.key: pair.value for pair in block.children}


class View:
    def __init__(self, block):
        self.name, self.alias, self.beside = block.name, "t", {}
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
        sql = self.expand(field.get("sql", ""))
        if "timeframes" in field:
            return _TIMEFRAMES.get(name.rpartition("_")[2], "{}").format(sql) if self.beside else sql
        if field["is"] != "measure":
            return sql
        conditions = [condition(self.sql(name), value) for name, value in field.get("filters", [])]
        if field["type"] == "count":
            return f"COUNT(CASE WHEN {' AND '.join(conditions)} THEN 1 END)" if conditions else "COUNT(*)"
        value = f"CASE WHEN {' AND '.join(conditions)} THEN {sql} END" if conditions else sql
        return _AGGREGATES.get(field["type"], "{}").format(value)

    def expand(self, sql):
        def substitute(reference):
            alias, _, name = reference[1].rpartition(".")
            return self.alias if name == "TABLE" else f"({(self.beside[alias] if alias else self).sql(name)})"

        return re.sub(r"\$\{([\w.]+)\}", substitute, sql)

    def query(self, engine, *names):
        """Selects fields, grouped and sorted by the dimensions among them."""
        places = ", ".join(str(place) for place, name in enumerate(names, 1) if name not in self.measures)
        tail = f" GROUP BY {places} ORDER BY {places}" if places else ""
        columns = ", ".join(f"{self.sql(name)} AS c{place}" for place, name in enumerate(names))
        columns = re.sub(r"(?s)\{% if .*?\{% else %\}(.*?)\{% endif %\}", r"\1", columns)  # nothing is filtered
        return engine.run(f"SELECT {columns} FROM {self.parameters['sql_table_name']} AS t{tail}")

    def values(self, engine, name):
        return [value for (value,) in self.query(engine, name)]


def views_in(text):
    return {block.name: View(block) for block in looker_cst.parse(text).children if block.key == "view"}
