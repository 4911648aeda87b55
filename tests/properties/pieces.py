"""Random pieces of LookML, of which both projects and people's edits are made."""

from tests.properties.project import VIEWS, Explore, View
from tests.properties.warehouse import PARENTS, TYPES

REGION = "'{{ _user_attributes['region'] }}'"
ROW_GUARDS = ("access_filter", "where_user", "where_fixed", "explore_grant", "join_user", "join_fixed", "join_grant")
TEMPLATES = (
    'measure: << view.claim("last_" ~ field.name) >> {\n  type: string\n  sql: MAX(<< field.ref >>) ;;\n}\n',
    'dimension: << view.claim(field.name ~ "_upper") >> {\n  sql: UPPER(<< field.sql >>) ;;\n}\n',
)
TEMPLATE = "templates/measures/string.lkml.j2"


def spelling(random, project, table):
    """One of the ways to name a table."""
    ways = [f"marts.{table}", table, f"memory.marts.{table}", f'"MARTS"."{table.title()}"', f"@{{schema}}.{table}"]
    ways.append(f"{{% if _user_attributes['region'] == 'north' %}} marts.{table} {{% else %}} {table} {{% endif %}}")
    return random.choice(ways + [f"${{{table}.SQL_TABLE_NAME}}"] * (table in project.views))


def grant(random):
    return f"required_access_grants: [{random.choice(['hr', 'audit'])}]"


def mask(random, column):
    stored = f"${{TABLE}}.{column}"
    by_user = f"{{% if _user_attributes['department'] == 'hr' %}} {stored} {{% else %}} NULL {{% endif %}}"
    ways = [f"ROUND({stored}, -6)"] if TYPES[column] == "INTEGER" else [f"md5({stored})", f"LEFT({stored}, 4)"]
    return random.choice([*ways, by_user])


def dimension(column, more="", sql=None):
    kind = "number" if TYPES.get(column, "VARCHAR" if column == "region" else "INTEGER") == "INTEGER" else "string"
    if column not in TYPES:
        return f"dimension: {column} {{ type: {kind}{' primary_key: yes' * (column == 'id')} }}"
    return f"dimension: {column} {{ type: {kind} {more} sql: {sql or f'${{TABLE}}.{column}'} ;; }}".replace("  ", " ")


def scalars(columns):
    return [column for column in columns if TYPES.get(column) in ("VARCHAR", "INTEGER")]


def plain_columns(table):
    return ["id", "region", "tier", *PARENTS.get(table, ())[:1]]


def add_view(random, project, table, care):
    """Writes a view of a table. `care` is the chance that it respects each protection."""
    name, columns, fields = project.fresh("own"), plain_columns(table), []
    for column in scalars(project.secrets(table)):
        is_careful = column in project.protected and random.random() < care
        if random.random() < (0.5 if is_careful else 0.25):
            continue
        columns.append(column)
        if is_careful and random.random() < 0.6:
            fields.append(dimension(column, project.guard(grant(random))))
        else:
            fields.append(dimension(column, sql=mask(random, column) if is_careful else None))
    fields = [*map(dimension, plain_columns(table)), *fields, "measure: count { type: count }"]
    if table == "orders":
        sql = random.choice(["${TABLE}.weight", "${TABLE}.tier // 2", "LENGTH(CAST(${TABLE}.tier AS VARCHAR))"])
        fields.append(f"measure: load {{ type: sum sql: {sql} ;; }}")
    project.add(VIEWS, f"view: {name} {{ {_source(random, project, table, columns)} {' '.join(fields)} }}")
    project.views[name] = View(table, columns)
    return name


def _source(random, project, table, columns):
    spelled, columns = spelling(random, project, table), columns + ["weight"] * (table == "orders")
    listed = ", ".join(columns)
    if random.random() < 0.4:
        return f"sql_table_name: {spelled} ;;"
    queries = [
        f"SELECT * FROM {spelled}",
        f"SELECT {listed} FROM {spelled}",
        f"SELECT DISTINCT {listed} FROM {spelled}",
        f"WITH kept AS (SELECT t.* FROM {spelled} AS t) SELECT {listed} FROM kept",
        f"SELECT {listed} FROM {spelled} WHERE region = {REGION}",
        # Its bare names turn ambiguous if the other table gains one of them.
        f"SELECT t.{listed} FROM {spelled} AS t JOIN marts.web_hits AS h ON h.id = t.id",
    ]
    return f"derived_table: {{ sql: {random.choice(queries)} ;; }}"


def add_native_view(random, project, source):
    """Writes a native derived table of an explore, and an explore of that."""
    alias, view = random.choice(list(source.views.items()))
    name, view = project.fresh("native"), project.views[view]
    columns = plain_columns(view.table) + [each for each in scalars(view.columns) if random.random() < 0.5]
    taken = " ".join(f"column: {column} {{ field: {alias}.{column} }}" for column in columns)
    derived = f"derived_table: {{ explore_source: {source.name} {{ {taken} }} }}"
    project.add(source.file, f"view: {name} {{ {derived} {' '.join(map(dimension, columns))} }}")
    project.add(source.file, f"explore: {name} {{ {grant(random) if random.random() < 0.3 else ''} }}")


def relatives(project, alias, table):
    """Each view that can be joined to an alias of this table, with the relationship and a pattern of the condition."""
    for name, view in project.views.items():
        if PARENTS.get(table, ("", ""))[1] == view.table:
            yield name, "many_to_one", f"${{{alias}.{PARENTS[table][0]}}} = ${{ALIAS.id}}"
        if PARENTS.get(view.table, ("", ""))[1] == table:
            yield name, "one_to_many", f"${{{alias}.id}} = ${{ALIAS.{PARENTS[view.table][0]}}}"


def add_explore(random, project, model, view, policies):
    """Writes an explore with up to two joins, which has the guard that `policies` gives each of its tables."""
    name = project.fresh("report")
    base, head = (view, f"view_name: {view}") if random.random() < 0.7 else (name, f"from: {view}")
    explore, joins = Explore(model, name, {base: view}), {}
    for _ in range(random.choice([0, 1, 1, 2])):
        alias, parent = random.choice(list(explore.views.items()))
        tables = {project.views[each].table for each in explore.views.values()}
        options = relatives(project, alias, project.views[parent].table)
        if options := [each for each in options if project.views[each[0]].table not in tables]:
            joined, relationship, condition = random.choice(options)
            alias = joined if random.random() < 0.7 else project.fresh("joined")
            explore.views[alias] = joined
            origin = f"from: {joined} " * (alias != joined)
            joins[alias] = (f"{origin}relationship: {relationship}", condition.replace("ALIAS", alias))
    explore.text = f"explore: {name} {{ {head} {guarded(random, project, explore, policies, joins)} }}"
    project.add(explore.file, explore.text)
    project.explores.append(explore)


def guarded(random, project, explore, policies, joins):
    """An explore's guards, and its joins with theirs. A policy is a kind of row guard, or a column to leave out."""
    parts, conditions, left_out, clauses = [], [], [], []
    for alias, name in explore.views.items():
        view, extra, more = project.views[name], "", ""
        for policy in policies.get(view.table, ()):
            condition = f"${{{alias}.region}} = {REGION}" if policy.endswith("user") else f"${{{alias}.tier}} < 2"
            if policy == "access_filter":
                parts.append(project.guard(f"access_filter: {{ field: {alias}.region user_attribute: region }}"))
            elif policy == "join_grant" and alias in joins:
                more = project.guard(" required_access_grants: [hr]")
            elif policy.endswith("grant"):
                parts.append(project.guard("required_access_grants: [hr]"))
            elif policy.startswith("join") and alias in joins:
                extra = project.guard(f" AND {condition}")
            elif policy in ROW_GUARDS:
                conditions.append(condition)
            elif policy in view.columns:
                left_out.append(project.guard(f", -{alias}.{policy}"))
                project.protected.add(policy)
        if alias in joins:
            clauses.append(f"join: {alias} {{ {joins[alias][0]}{more} sql_on: {joins[alias][1]}{extra} ;; }}")
    if conditions:
        parts.append(project.guard(f"sql_always_where: {' AND '.join(conditions)} ;;"))
    if left_out:
        parts.append(f"fields: [ALL_FIELDS*{''.join(left_out)}]")
    return " ".join([*dict.fromkeys(parts), *clauses])


def picker(random, project, columns):
    """A parameter, and a dimension that reads the column which it picks."""
    name, last = project.fresh("pick"), columns[-1]
    allowed = " ".join(f'allowed_value: {{ value: "{column}" }}' for column in dict.fromkeys(["region", *columns]))
    branches = f"{{% if {name}._parameter_value == '{last}' %}} ${{TABLE}}.{last} {{% else %}} 1 {{% endif %}}"
    sql = random.choice([f"${{TABLE}}.{{% parameter {name} %}}", branches])
    parameter = f'parameter: {name} {{ type: unquoted default_value: "region" {allowed} }}'
    return f"{parameter} dimension: {name}_value {{ sql: {sql} ;; }}"


def whole_row(random, project):
    sql = random.choice(["to_json(${TABLE})", "CAST(${TABLE} AS VARCHAR)"])
    return f"dimension: {project.fresh('whole')} {{ sql: {sql} ;; }}"
