"""Changes to a small warehouse, each with some LookML and the query that Looker would make of it."""

from typing import NamedTuple

WAREHOUSE = """
CREATE TABLE orders (id INT, user_id INT, amount INT, qty INT, code TEXT, placed TIMESTAMP, rate REAL);
CREATE TABLE archive (id INT, amount INT, qty INT);
CREATE TABLE recent (id INT, amount INT, qty INT);
CREATE TABLE users (id INT PRIMARY KEY, name TEXT, region TEXT UNIQUE);
INSERT INTO orders VALUES (1, 1, 7, 2, '10', '2024-01-01 10:00', 0.1), (2, 1, 100, 3, '9', '2024-01-02 11:00', 0.7);
INSERT INTO archive VALUES (1, 100, 20), (2, 5, 30);
INSERT INTO recent VALUES (3, 50, 10);
INSERT INTO users VALUES (1, 'Ann', 'EU')
"""
VIEWS = "".join(
    f"view: {table}_by_hand {{ sql_table_name: {{schema}}.{table} ;; }}\n"
    for table in ("orders", "archive", "recent", "users")
)
BOTH = "orders o JOIN users u ON o.user_id = u.id"
ALL_ORDERS = "SELECT * FROM recent UNION ALL SELECT * FROM archive"


class Case(NamedTuple):
    change: str
    lookml: str
    query: str


def drop(column, table="orders"):
    return f"ALTER TABLE {table} DROP {column}"


def add(column, table="orders"):
    return f"ALTER TABLE {table} ADD {column}"


def retype(column, to, table="orders"):
    return f"ALTER TABLE {table} ALTER {column} TYPE {to} USING CAST({column} AS {to})"


def rebuild(table, columns):
    """It loses its keys too."""
    return f"CREATE TABLE t AS SELECT {columns} FROM {table}; DROP TABLE {table}; ALTER TABLE t RENAME TO {table}"


def derived(change, sql, select="*"):
    fields = "".join(f"dimension: {name} {{}} " for name in select.split(", ") if name != "*")
    return Case(change, f"view: d {{ derived_table: {{ sql: {sql} ;; }} {fields}}}", f"SELECT {select} FROM ({sql}) d")


def unparsed(change, sql):
    return derived(change, f"{sql} ?! (")._replace(query=sql)


def field(change, sql, block="dimension: x {", around="{}"):
    lookml = f"view: v {{ sql_table_name: orders ;; {block} sql: {sql} ;; }} }}"
    return Case(change, lookml, f"SELECT {around.format(sql.replace('${TABLE}', 'v'))} FROM orders v")


def joined(change, on, where="1 = 1", key=""):
    views = f"view: o {{ sql_table_name: orders ;; }} view: u {{ sql_table_name: users ;; {key} }}"
    explore = f"explore: o {{ sql_always_where: {where} ;; join: u {{ sql_on: {on} ;; }} }}"
    return Case(change, f"{views} {explore}", f"SELECT count(*) FROM orders o LEFT JOIN users u ON {on} WHERE {where}")


def over_orders(change, body, query):
    return Case(change, f"view: v {{ sql_table_name: orders ;; {body} }}", f"SELECT {query} FROM orders")


REORDER = rebuild("archive", "id, qty, amount")
LOSE_KEYS = rebuild("users", "*") + "; INSERT INTO users SELECT * FROM users"
DECIMAL = retype("amount", "DECIMAL(18, 2)")
AMOUNT = "dimension: amount { type: number }"

# Each breaks its query or changes its result, on DuckDB and on PostgreSQL.
HARMFUL = {
    "a sum": field(drop("amount"), "${TABLE}.amount", "measure: x { type: sum", "sum({})"),
    "a bare name": field(drop("amount"), "amount + 1"),
    "a quoted name": field(drop("amount"), '${TABLE}."amount"'),
    "a renamed column": field("ALTER TABLE orders RENAME amount TO total", "${TABLE}.amount"),
    "a field with no sql": over_orders(drop("amount"), AMOUNT, "amount"),
    "a group with no sql": over_orders(drop("placed"), "dimension_group: placed { type: time }", "placed"),
    "a case": over_orders(drop("qty"), 'dimension: x { case: { when: { sql: qty > 1 ;; label: "a" } } }', "qty"),
    "a distinct key": over_orders(
        drop("qty"), "measure: x { type: sum_distinct sql: 1 ;; sql_distinct_key: ${TABLE}.qty ;; }", "qty"
    ),
    "a duration": over_orders(
        drop("placed"), "dimension_group: x { type: duration sql_start: placed ;; sql_end: now() ;; }", "placed"
    ),
    "a branch of Liquid": over_orders(
        drop("qty"), "dimension: x { sql: {% if v.x._in_query %} amount {% else %} qty {% endif %} ;; }", "qty"
    ),
    "a parameter's value": over_orders(
        drop("qty"),
        'parameter: p { type: unquoted allowed_value: { value: "qty" } } '
        "dimension: x { sql: ${TABLE}.{% parameter p %} ;; }",
        "qty",
    ),
    "a templated filter": over_orders(
        drop("qty"), "filter: f { sql: {% condition f %} ${TABLE}.qty {% endcondition %} ;; }", "qty"
    ),
    "a subquery in a field": field(drop("amount", "recent"), "(SELECT max(r.amount) FROM recent r)"),
    "an extended view": Case(
        drop("qty"),
        "view: b { extension: required dimension: qty {} } view: v { extends: [b] sql_table_name: orders ;; }",
        "SELECT qty FROM orders",
    ),
    "a select list": derived(drop("qty"), "SELECT qty FROM orders"),
    "a where": derived(drop("qty"), "SELECT id FROM orders WHERE qty > 2"),
    "a window": derived(drop("qty"), "SELECT rank() OVER (ORDER BY qty) AS r FROM orders"),
    "a having": derived(drop("qty"), "SELECT id FROM orders GROUP BY id HAVING sum(qty) > 2"),
    "an order": derived(drop("qty"), "SELECT id FROM orders ORDER BY qty LIMIT 1"),
    "a using": derived(drop("qty"), "SELECT 1 AS n FROM orders JOIN archive USING (qty)"),
    "a step": derived(drop("qty"), "WITH a AS (SELECT * FROM orders), b AS (SELECT * FROM a) SELECT qty FROM b"),
    "a star under a field": derived(drop("qty"), "SELECT * FROM orders", "qty"),
    "a star of a join": derived(drop("qty"), f"SELECT o.*, u.name FROM {BOTH}", "qty"),
    "an outer query takes a name": derived(
        drop("qty", "archive"), "SELECT id FROM orders WHERE 20 IN (SELECT qty FROM archive)"
    ),
    "an alias takes a name": derived(drop("qty"), "SELECT count(*) AS n, 1 + 1 AS qty FROM orders GROUP BY qty"),
    "another view's table": Case(
        drop("qty"),
        "view: a { derived_table: { sql: SELECT * FROM orders ;; } } "
        "view: b { derived_table: { sql: SELECT qty FROM ${a.SQL_TABLE_NAME} ;; } }",
        "SELECT qty FROM orders",
    ),
    "steps of a process": Case(
        drop("qty"),
        "view: d { derived_table: { create_process: { sql_step: CREATE TABLE ${SQL_TABLE_NAME} (n INT) ;; "
        "sql_step: INSERT INTO ${SQL_TABLE_NAME} SELECT qty FROM orders ;; } } }",
        "SELECT qty FROM orders",
    ),
    "an index": Case(
        drop("qty"),
        'view: d { derived_table: { sql: SELECT * FROM orders ;; persist_for: "1 hour" indexes: ["qty"] } }',
        "SELECT qty FROM orders",
    ),
    "a trigger": Case(
        drop("placed"),
        "view: d { derived_table: { sql: SELECT 1 ;; sql_trigger_value: SELECT max(placed) FROM orders ;; } }",
        "SELECT max(placed) FROM orders",
    ),
    "a datagroup": Case(
        drop("placed"), "datagroup: g { sql_trigger: SELECT max(placed) FROM orders ;; }", "SELECT placed FROM orders"
    ),
    "a subquery as a table's name": Case(
        drop("qty"), "view: v { sql_table_name: (SELECT qty FROM orders) ;; }", "SELECT qty FROM orders"
    ),
    "sql that does not parse": unparsed(drop("qty"), "SELECT qty FROM orders"),
    "a join": joined(drop("user_id"), "o.user_id = u.id"),
    "sql_always_where": joined(drop("qty"), "o.user_id = u.id", "qty > 2"),
    "a join's table": Case(
        drop("qty", "archive"),
        "view: v { sql_table_name: recent ;; dimension: qty {} } "
        "explore: v { join: old { from: v sql_table_name: archive ;; sql_on: 1 = 1 ;; } }",
        "SELECT qty FROM archive",
    ),
    "a dropped table": derived("DROP TABLE archive", "SELECT count(*) AS n FROM archive"),
    "a renamed table": derived("ALTER TABLE archive RENAME TO old", "SELECT 1 AS n FROM archive"),
    "a table that moves": derived(
        "CREATE SCHEMA attic; CREATE TABLE attic.archive AS SELECT * FROM archive; DROP TABLE archive",
        "SELECT id FROM archive",
    ),
    "a namesake elsewhere": derived(
        f"CREATE SCHEMA dev; CREATE TABLE dev.orders AS SELECT * FROM orders; {drop('qty')}", "SELECT qty FROM orders"
    ),
    "a table that becomes a view": derived(
        "DROP TABLE archive; CREATE VIEW archive AS SELECT 1 AS id", "SELECT qty FROM archive"
    ),
    "an ambiguous name": derived(add("qty INT", "users"), f"SELECT qty FROM {BOTH}"),
    "an ambiguous name in an explore": joined(add("qty INT", "users"), "o.user_id = u.id", "qty > 2"),
    "an ambiguous name in a field": joined(
        add("name TEXT"), "o.user_id = u.id", key="dimension: x { sql: upper(name) ;; }"
    )._replace(query=f"SELECT upper(name) FROM {BOTH}"),
    "a captured name": derived(
        add("qty INT", "users"), "SELECT id FROM orders WHERE EXISTS (SELECT 1 FROM users WHERE qty > 2)"
    ),
    "a captured alias in a group": derived(
        add("size INT"), "SELECT qty > 0 AS size, count(*) AS n FROM orders GROUP BY size"
    ),
    "a name selected twice": derived(
        add("n INT DEFAULT 5"), "SELECT n FROM (SELECT *, 1 AS n FROM orders) AS q WHERE n = 1"
    ),
    "a natural join": derived(add("qty INT", "users"), "SELECT id FROM orders NATURAL JOIN users"),
    "a wider side of a union": derived(add("note TEXT", "archive"), ALL_ORDERS),
    "a narrower side of a union": derived(drop("qty", "archive"), ALL_ORDERS),
    "a reordered union": derived(REORDER, ALL_ORDERS),
    "a reordered union of steps": derived(
        REORDER, "WITH a AS (SELECT * FROM archive) SELECT id, amount, qty FROM recent UNION ALL SELECT * FROM a"
    ),
    "a reordered union of views": Case(
        REORDER,
        "view: a { sql_table_name: archive ;; } view: d { derived_table: { "
        "sql: SELECT * FROM recent UNION ALL SELECT * FROM ${a.SQL_TABLE_NAME} ;; } }",
        ALL_ORDERS,
    ),
    "a reordered step in a union": Case(
        REORDER,
        "view: a { derived_table: { sql: SELECT * FROM archive ;; } } view: d { derived_table: { "
        "sql: SELECT * FROM recent UNION ALL SELECT * FROM ${a.SQL_TABLE_NAME} ;; } }",
        ALL_ORDERS,
    ),
    "names by position": derived(REORDER, "SELECT b FROM archive AS t(a, b, c)"),
    "an order by position": derived(REORDER, "SELECT * FROM archive ORDER BY 2 LIMIT 1", "id"),
    "distinct rows": derived(
        rebuild("archive", "amount * 0 AS amount"), "SELECT count(*) AS n FROM (SELECT DISTINCT * FROM archive) AS q"
    ),
    "a number that becomes text": field(
        retype("amount", "TEXT"), "${TABLE}.amount", "measure: x { type: sum", "sum({})"
    ),
    "text that becomes a number": field(retype("code", "INT"), "${TABLE}.code > '5'"),
    "a time that becomes text": field(
        retype("placed", "TEXT"), "${TABLE}.placed", "dimension_group: x { type: time", "date_trunc('month', {})"
    ),
    "a time that becomes a date": field(retype("placed", "DATE"), "${TABLE}.placed", "dimension_group: x { type: time"),
    "a fraction that becomes whole": field(
        retype("rate", "INT"), "${TABLE}.rate", "measure: x { type: average", "avg({})"
    ),
    "a float under a comparison": field(retype("rate", "DOUBLE PRECISION"), "${TABLE}.rate = '0.1'"),
    "a number as text": field(DECIMAL, "CAST(${TABLE}.amount AS TEXT)"),
    "a number as text, by a field": over_orders(
        DECIMAL, AMOUNT + " dimension: x { sql: 'n' || ${amount} ;; }", "'n' || amount"
    ),
    "a number as text, by a step": derived(
        DECIMAL, "WITH a AS (SELECT amount + 1 AS n FROM orders) SELECT concat(n, 'x') AS t FROM a"
    ),
    "a type under a join": joined(retype("user_id", "BOOLEAN"), "o.user_id + 0 = u.id"),
    "a type in a union": derived(
        retype("amount", "TEXT", "archive"), f"SELECT sum(amount) AS n FROM ({ALL_ORDERS}) AS q"
    ),
    "a derived column of a native table": Case(
        DECIMAL,
        "view: v { sql_table_name: orders ;; measure: s { type: sum sql: ${TABLE}.amount ;; } } explore: v {} "
        "view: n { derived_table: { explore_source: v { column: s {} derived_column: t { sql: s || 'x' ;; } } } }",
        "SELECT sum(amount) || 'x' FROM orders",
    ),
    "a reordered row in a hash": derived(REORDER, "SELECT md5(CAST(a AS TEXT)) AS h FROM archive a"),
    "a reordered row under IN": derived(REORDER, "SELECT id FROM users WHERE (1, 100, 20) IN (SELECT * FROM archive)"),
    "a type in sql that does not parse": unparsed(retype("qty", "TEXT"), "SELECT qty FROM orders"),
    "a namesake in sql that does not parse": unparsed(add("qty INT", "users"), f"SELECT qty FROM {BOTH}"),
    "a key under a join": joined(LOSE_KEYS, "o.user_id = u.id"),
    "a unique column under a join": joined(LOSE_KEYS, "u.region = 'EU'"),
    "a primary key": joined(LOSE_KEYS, "1 = 1", key="dimension: id { primary_key: yes }"),
    "a key under a derived table's join": derived(LOSE_KEYS, f"SELECT sum(amount) AS n FROM {BOTH}"),
    "a key under a subquery": derived(LOSE_KEYS, "SELECT 1 AS n FROM orders JOIN users USING (id)"),
}

ONLY_ON_POSTGRES = {
    "a division": field(DECIMAL, "${TABLE}.amount / ${TABLE}.qty"),
    "a division of measures": over_orders(
        DECIMAL,
        AMOUNT + " measure: s { type: sum sql: ${amount} ;; } measure: x { type: number sql: ${s} / 3 ;; }",
        "sum(amount) / 3",
    ),
    "a division over a derived table": Case(
        DECIMAL,
        "view: d { derived_table: { sql: SELECT amount AS n FROM orders ;; } dimension: x { sql: ${TABLE}.n / 2 ;; } }",
        "SELECT amount / 2 FROM orders",
    ),
    "a division of a sum of longer numbers": derived(
        retype("amount", "BIGINT"), "SELECT sum(amount) / 2 AS n FROM orders"
    ),
    "a longer number as an argument": field(retype("qty", "BIGINT"), "substr('abcdef', ${TABLE}.qty)"),
    "a column's letter case": field('ALTER TABLE orders RENAME qty TO "Qty"', "${TABLE}.qty"),
    "a table's letter case": derived('ALTER TABLE archive RENAME TO "Archive"', "SELECT id FROM archive"),
}

HARMLESS = {
    "an unread column goes": derived(drop("qty"), "SELECT id FROM orders"),
    "an unread column goes from under a star": derived(drop("qty"), "SELECT * FROM orders", "id"),
    "a namesake of a column goes": derived(
        drop("qty", "archive"), "SELECT o.qty FROM orders o JOIN archive USING (id)"
    ),
    "a word in a comment or a text": derived(drop("qty"), "SELECT 'qty' AS n /* qty */ FROM orders"),
    "a step has a table's name": derived(drop("qty"), "WITH orders AS (SELECT 1 AS qty) SELECT qty FROM orders"),
    "a column comes under a star": derived(add("note TEXT"), "SELECT * FROM orders", "id"),
    "a column comes under a count": derived(add("note TEXT"), "SELECT count(*) AS n FROM orders"),
    "a column comes under exists": derived(add("n INT"), "SELECT id FROM users WHERE EXISTS (SELECT * FROM orders)"),
    "a namesake comes, beside a qualified name": derived(add("qty INT", "users"), f"SELECT o.qty FROM {BOTH}"),
    "a namesake comes, beside an ordering alias": derived(add("n INT"), "SELECT qty AS n FROM orders ORDER BY n"),
    "both sides of a union grow": derived(f"{add('n INT', 'archive')}; {add('n INT', 'recent')}", ALL_ORDERS, "qty"),
    "named columns are reordered": derived(REORDER, "SELECT qty FROM recent UNION ALL SELECT qty FROM archive"),
    "columns are reordered under a star": derived(REORDER, "SELECT * FROM archive", "qty"),
    "a wider whole number in a division": field(retype("amount", "BIGINT"), "${TABLE}.amount / 2"),
    "a wider number in a sum": field(DECIMAL, "${TABLE}.amount", "measure: x { type: sum", "sum({})"),
    "a wider number in an average": field(DECIMAL, "${TABLE}.amount", "measure: x { type: average", "avg({})"),
    "a wider number in a comparison": field(DECIMAL, "${TABLE}.amount > 10"),
    "a wider number in a division of fractions": field(DECIMAL, "1.0 * ${TABLE}.amount / 4"),
    "a wider number in a join": joined(retype("user_id", "BIGINT"), "o.user_id = u.id"),
    "an unread column is retyped": derived(retype("qty", "TEXT"), "SELECT * FROM orders", "id"),
    "a key goes, with no join": derived(rebuild("users", "*"), "SELECT id FROM users WHERE id = 1"),
    "a namesake comes elsewhere": derived(
        "CREATE SCHEMA dev; CREATE TABLE dev.orders (n INT)", "SELECT qty FROM orders"
    ),
}
