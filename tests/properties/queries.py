"""Writes the SQL that Looker would run for one user's query of an explore."""

import re
from collections import defaultdict
from functools import lru_cache

import liquid

from tests.properties.models import InvalidError

_template = lru_cache(maxsize=500)(liquid.parse)
_JOINS = {"left_outer": "LEFT JOIN", "inner": "JOIN", "full_outer": "FULL JOIN"}
_FRAMES = {"raw": "{}", "time": "DATE_TRUNC('second', {})", "date": "CAST({} AS DATE)"}
_AGGREGATES = {
    "sum": "COALESCE(SUM({}), 0)",
    "average": "AVG({})",
    "min": "MIN({})",
    "max": "MAX({})",
    "count_distinct": "COUNT(DISTINCT {})",
    "list": "LIST_SORT(LIST(DISTINCT {}))",
}


class Explore:
    """An explore as it is for a user with these attributes, who has set these parameters."""

    def __init__(self, model, name, attributes, parameters=()):
        if isinstance(model, InvalidError):
            raise model
        self.model, self.attributes, self.parameters = model, attributes, dict(parameters)
        self.block = _find(model.explores, name, "explore")
        self.base = self.block.get("view_name", name)
        self.joins = {join["name"]: join for join in self.block.get("joins", ())}
        names = {alias: block.get("from", alias) for alias, block in {self.base: self.block, **self.joins}.items()}
        self.views = {alias: model.views[view] for alias, view in names.items() if view in model.views}
        self._used = set()

    def field(self, name):
        alias, _, field = name.partition(".")
        return _find(_find(self.views, alias, "view")["fields"], field, f"field in {alias} called")

    def offered(self, alias):
        """The names of an alias's fields that no `fields` list leaves out."""
        names = [f"{alias}.{field}" for field in self.views.get(alias, {}).get("fields", ())]
        for block, scope in ((self.block, self.base), (self.joins.get(alias, {}), alias)):
            listed = block.get("fields", ["ALL_FIELDS*"])
            kept = {each if "." in each else f"{scope}.{each}" for each in listed}
            names = [name for name in names if ("ALL_FIELDS*" in listed or name in kept) and f"-{name}" not in listed]
        return names

    def is_granted(self, name):
        alias = name.partition(".")[0]
        blocks = (self.block, self.joins.get(alias, {}), self.views[alias], self.field(name))
        names = [grant for block in blocks for grant in block.get("required_access_grants", ())]
        grants = [_find(self.model.grants, grant, "access grant") for grant in names]
        return all(self.attributes[grant["user_attribute"]] in grant["allowed_values"] for grant in grants)

    def shown_with(self, name):
        """The other fields whose values a field's `html` and links put on the page."""
        alias, field = name.partition(".")[0], self.field(name)
        texts = [field.get("html", ""), *(text for link in field.get("links", ()) for text in link.values())]
        if not any("{" in text for text in texts):
            return []
        scope, row = defaultdict(dict), {}
        for other, view in self.views.items():
            for each in view["fields"]:
                row[f"{other}.{each}"] = mark = f"<<{other}.{each}>>"
                scope[other][each] = dict.fromkeys(("_value", "_rendered_value", "_linked_value"), mark)
        context = {**scope[alias], **scope, "row": row, "_user_attributes": self.attributes}
        return re.findall(r"<<([\w.]+)>>", "".join(_template(text).render(context) for text in texts))

    def sql(self, names, labels=None):
        self._used = set()
        where = [self._expand(self.block.get("sql_always_where", "TRUE"), self.base)]
        for each in self.block.get("access_filters", ()):
            where.append(f"{self._reference(each['field'], self.base)} = '{self.attributes[each['user_attribute']]}'")
        self._used |= {name.partition(".")[0] for name in names}
        labels = labels or [f"c{place}" for place in range(len(names))]
        selects = [f"{self._reference(name, self.base)} AS {label}" for name, label in zip(names, labels, strict=True)]
        source = self._source()
        where += [self._expand(join["sql_where"], alias) for alias, join in self._joined() if "sql_where" in join]
        groups = [str(place) for place, name in enumerate(names, 1) if self.field(name)["kind"] != "measures"]
        tail = f" GROUP BY {', '.join(groups)}" if groups else ""
        return f"SELECT {', '.join(selects)} FROM {source} WHERE ({') AND ('.join(where)}){tail}"

    def _joined(self):
        return [(alias, join) for alias, join in self.joins.items() if alias in self._used]

    def _source(self):
        clauses = {}
        while waiting := [(alias, join) for alias, join in self._joined() if alias not in clauses]:
            for alias, join in waiting:
                self._used |= set(join.get("required_joins", ()))
                if "sql" in join:
                    clauses[alias] = self._expand(join["sql"], alias)
                else:
                    kind, table = _JOINS[join.get("type", "left_outer")], self._table(self.views[alias])
                    clauses[alias] = f"{kind} {table} AS {alias} ON {self._expand(join['sql_on'], alias)}"
        base = f"{self._table(_find(self.views, self.base, 'view'))} AS {self.base}"
        return " ".join([base, *(clauses[alias] for alias, _ in self._joined())])

    def _table(self, view):
        derived = view.get("derived_table", {})
        if source := derived.get("explore_source"):
            # The source's row filters apply to a native derived table, and its grants do not.
            explore = Explore(self.model, source["name"], self.attributes, self.parameters)
            columns = source["columns"]
            inner = explore.sql([each["field"] for each in columns], [each["name"] for each in columns])
            more = "".join(f", {each['sql']} AS {each['name']}" for each in source.get("derived_columns", ()))
            return f"(SELECT *{more} FROM ({inner}))"
        if derived:
            return f"({self._expand(derived['sql'], None)}\n)"
        return self._expand(view.get("sql_table_name", view["name"]), None)

    def _expand(self, sql, alias):
        def substitute(match):
            view, _, name = match[1].rpartition(".")
            if name == "SQL_TABLE_NAME":
                return self._table(_find(self.model.views, view, "view"))
            return alias if name == "TABLE" else self._reference(match[1], alias)

        if "{%" in sql or "{{" in sql:
            sql = re.sub(r"\{% parameter (\w+) %\}", r"{{ \1._parameter_value }}", sql)
            views = self.model.views.values()
            values = {each["name"]: each["default_value"] for view in views for each in view.get("parameters", ())}
            context = {name: {"_parameter_value": value} for name, value in (values | self.parameters).items()}
            sql = _template(sql).render(context, _user_attributes=self.attributes)
        return re.sub(r"\$\{([\w.]+)\}", substitute, sql)

    def _reference(self, name, alias):
        name = name if "." in name else f"{alias}.{name}"
        alias, field = name.partition(".")[0], self.field(name)
        self._used.add(alias)
        if field["kind"] == "measures":
            return self._measure(field, alias)
        sql = f"({self._expand(field['sql'], alias)})"
        frame = field.get("frame", "raw")
        return _FRAMES.get(frame, f"DATE_TRUNC('{frame}', {{}})").format(sql)

    def _measure(self, field, alias):
        kind = field.get("type", "string")
        keys = [name for name, each in self.views[alias]["fields"].items() if each.get("primary_key") == "yes"]
        key = self._reference(keys[0], alias) if keys and self._used != {self.base} else None
        value = (key or "1") if kind == "count" else self._expand(field["sql"], alias)
        for name, wanted in (pair for each in field.get("filters__all", ()) for one in each for pair in one.items()):
            test = {"yes": "", "NOT NULL": " IS NOT NULL"}.get(wanted, f" = '{wanted}'")
            value = f"CASE WHEN {self._reference(name, alias)}{test} THEN {value} END"
        if kind == "count":
            return f"COUNT({'DISTINCT ' if key else ''}{value})"
        if key and kind in ("sum", "average"):
            # A symmetric aggregate: a row that a join repeats counts once.
            offset = f"CAST(HASH({key}) AS DECIMAL(38, 6))"
            total = f"(SUM(DISTINCT {offset} + COALESCE(CAST({value} AS DECIMAL(38, 6)), 0)) - SUM(DISTINCT {offset}))"
            count = f"NULLIF(COUNT(DISTINCT CASE WHEN {value} IS NOT NULL THEN {key} END), 0)"
            return f"COALESCE({total}, 0)" if kind == "sum" else f"({total} / {count})"
        return _AGGREGATES.get(kind, "({})").format(value)


def _find(named, name, kind):
    if name not in named:
        raise InvalidError(f"there is no {kind} {name}")
    return named[name]
