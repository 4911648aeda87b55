"""LookML that people add to a project with guards: what shows more is held, and what does not is harmless."""

import pytest

import lookgen

BY_REGION = "access_filter: { field: region user_attribute: region }"
MINE = "'{{ _user_attributes['region'] }}'"
HR = "required_access_grants: [hr]"
VIEWS = f"""
view: staff {{
  sql_table_name: hr.staff ;;
  dimension: id {{ primary_key: yes }}
  dimension: team_id {{}}
  dimension: nick {{}}
  dimension: pay {{ type: number {HR} }}
  dimension: email {{ sql: md5(${{TABLE}}.email) ;; }}
  dimension: city {{ sql: ${{TABLE}}.home.city ;; {HR} }}
  dimension: faith {{ sql: ${{TABLE}}.extra->>'faith' ;; {HR} }}
  dimension: marks {{ {HR} }}
  dimension: rank {{ sql: CASE WHEN {MINE} = 'hq' THEN ${{TABLE}}.rank END ;; }}
}}
view: teams {{ sql_table_name: hr.teams ;; dimension: id {{ primary_key: yes }} dimension: title {{}} }}
view: orders {{
  sql_table_name: marts.orders ;;
  dimension: id {{ primary_key: yes }}
  dimension: region {{}}
  dimension: team_id {{}}
  dimension: amount {{ type: number }}
}}
view: items {{ sql_table_name: marts.items ;; dimension: id {{ primary_key: yes }} dimension: order_id {{}} }}
"""
TO_ITEMS = "join: items { relationship: one_to_many sql_on: ${items.order_id} = ${orders.id} ;; }"
TO_ORDERS = "join: orders { relationship: many_to_one sql_on: ${items.order_id} = ${orders.id} ;; }"
HEAD = 'connection: "c" include: "/views.lkml" access_grant: hr { user_attribute: team allowed_values: ["hr"] }\n'
MODEL = f"{HEAD} explore: staff {{}} explore: teams {{}} explore: orders {{ {BY_REGION} {TO_ITEMS} }}\n"
MANIFEST = 'constant: schema { value: "marts" } constant: orders { value: "marts.orders" }'


def field(sql, view="staff", more=""):
    return f"view: +{view} {{ dimension: x {{ sql: {sql} ;; {more} }} }}"


def table(name, explore=""):
    return f"view: d {{ sql_table_name: {name} ;; dimension: amount {{}} dimension: region {{}} }} explore: d {{ {explore} }}"


def derived(sql, fields="dimension: x {}", explore=""):
    return f"view: d {{ derived_table: {{ sql: {sql} ;; }} {fields} }} explore: d {{ {explore} }}"


def native(source, fields="dimension: x {}", explore=""):
    return f"view: d {{ derived_table: {{ explore_source: {source} }} {fields} }} explore: d {{ {explore} }}"


def of_orders(body):
    return f"explore: o {{ view_name: orders {body} }}"


def to_orders(body):
    return f"explore: +teams {{ join: orders {{ relationship: one_to_many {body} }} }}"


def judge(folder, case):
    """A case is what is added to the model, perhaps after what it had. A mapping gives other files."""
    had, added = case if isinstance(case, tuple) else ("", case)
    files = {"m.model.lkml": MODEL, "views.lkml": VIEWS, "manifest.lkml": MANIFEST}
    for side, more in (("old", had), ("new", added)):
        for path, text in (more if isinstance(more, dict) else {"m.model.lkml": more}).items():
            files[path] = f"{files.get(path, '')}\n{text}"
        for path, text in files.items():
            (folder / side / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / side / path).write_text(text)
    return lookgen.diff(folder / "old", folder / "new")


ON_TEAM = "${orders.team_id} = ${teams.id}"
SPELLINGS = [
    *("marts.orders", "MARTS.ORDERS", '"marts"."orders"', "`db.marts.orders`", "[marts].[orders]", "orders"),
    *("db.marts.orders", "marts . orders", "@{schema}.orders", "@{orders}", "${orders.SQL_TABLE_NAME}"),
    *("(SELECT * FROM marts.orders)", "marts.orders /* all */", "`marts.ord*`", "IDENTIFIER('marts.orders')"),
    *("{% if true %} marts.orders {% else %} marts.other {% endif %}", "{{ _user_attributes['schema'] }}.orders"),
    *("-- if prod -- marts.orders\n-- if dev -- dev.other\n", "marts.orders FOR SYSTEM_TIME AS OF now()"),
    *("TABLE('marts.orders')", "ONLY marts.orders", "marts.orders@v3", "`marts.orders$20240101`", "db..orders"),
    *("{% assign t = 'marts.orders' %}{{ t }}", "query_table('marts.orders')", "marts.orders VERSION AS OF 3"),
]
ROWS_OF_ORDERS = [
    "SELECT * FROM marts.orders",
    "FROM marts.orders",
    "TABLE marts.orders",
    "SELECT count(*) AS x FROM marts.orders",
    "WITH orders AS (SELECT * FROM marts.orders) SELECT amount AS x FROM orders",
    "SELECT 1 AS x UNION ALL SELECT amount FROM marts.orders",
    "SELECT id AS x FROM hr.teams WHERE id IN (SELECT team_id FROM marts.orders)",
    "SELECT o.amount AS x FROM hr.teams t, LATERAL (SELECT * FROM marts.orders) o",
    "SELECT * FROM query('SELECT amount AS x FROM marts.orders')",
    "SELECT * FROM EXTERNAL_QUERY('c', 'SELECT amount AS x FROM marts.orders')",
    "SELECT amount AS x FROM marts.orders WHERE ??? !",
    f"SELECT amount AS x FROM marts.orders -- {MINE}",
    "SELECT order_id AS x FROM marts.items",
]
SHOWING_PAY = [
    *("${TABLE}", "to_json(${TABLE})", "to_json(staff)", "row_to_json(staff.*)", "OBJECT_CONSTRUCT(*)"),
    *("${TABLE}::text", "(${TABLE}).pay", "${TABLE}['pay']", "${TABLE} . pay", "${TABLE}.`PAY`", "${TABLE}.[pay]"),
    *("COLUMNS('p.*')", "${TABLE}.$4", "IDENTIFIER('pay')", "hr.staff.pay", "rank() OVER (ORDER BY pay)"),
    *("{% if true %} 1 {% else %} pay {% endif %}", "${TABLE}.{{ 'pay' }}", "${TABLE}.p{{ 'ay' }}", "{{ 'pay' }}"),
    *("(SELECT pay)", "(SELECT max(v) FROM (VALUES (pay)) t(v))", "list_transform([1], v -> v * pay)", "pay ??? !"),
    *("${TABLE}.email", "lower(${TABLE}.email)", "left(${TABLE}.email, 40)", "md5(email) || email", "${TABLE}.rank"),
    *("${TABLE}.home", "to_json(${TABLE}.home)", "${TABLE}.home['city']", "(${TABLE}.home).city", "home.city"),
    *("${TABLE}.extra", "${TABLE}.extra->'faith'", "json_extract(extra, '$.faith')", "${TABLE}.extra:faith"),
    *("${TABLE}.marks[1]", "(SELECT max(m) FROM UNNEST(${TABLE}.marks) AS m)", "${TABLE}.extra::text"),
    *("md5(${TABLE}.pay)", "${pay} /* _user_attributes */", f"${{TABLE}}.email || {MINE}"),
]
SELECTING_PAY = [
    "SELECT pay AS a, a * 2 AS x FROM hr.staff",
    "SELECT s AS x FROM hr.staff s",
    "SELECT * RENAME (pay AS x) FROM hr.staff",
    "SELECT * REPLACE (pay AS x) FROM (SELECT 1 AS x, pay FROM hr.staff)",
    "SELECT * FROM hr.staff AS s(a, b, x)",
    "WITH c(x) AS (SELECT pay FROM hr.staff) SELECT * FROM c",
    "SELECT id AS x FROM hr.teams UNION SELECT pay FROM hr.staff",
    "SELECT 1 AS x, 2 AS y UNION ALL SELECT * FROM hr.staff",
    "SELECT id AS x FROM hr.staff ORDER BY pay DESC LIMIT 1",
    "SELECT id AS x, pay FROM hr.staff ORDER BY 2 DESC LIMIT 1",
    "SELECT id AS x, pay AS p FROM hr.staff ORDER BY p DESC LIMIT 1",
    "(SELECT id AS x FROM hr.staff) ORDER BY pay LIMIT 1",
    "SELECT id AS x, pay FROM hr.staff UNION ALL SELECT 1, 2 ORDER BY pay LIMIT 1",
    "SELECT id AS x FROM hr.staff QUALIFY row_number() OVER (ORDER BY pay) = 1",
    "SELECT rank() OVER w AS x FROM hr.staff WINDOW w AS (ORDER BY pay)",
    "SELECT s.id AS x FROM hr.staff s JOIN hr.teams t ON s.pay > t.id",
    "SELECT * FROM hr.staff UNPIVOT (x FOR k IN (pay, id))",
    "SELECT m AS x FROM hr.staff, UNNEST(marks) AS m",
    "SELECT f.value AS x FROM hr.staff, LATERAL FLATTEN(input => marks) f",
    "SELECT x FROM hr.staff LATERAL VIEW explode(marks) e AS x",
    "SELECT home.* FROM hr.staff",
    "SELECT h.city AS x FROM (SELECT home AS h FROM hr.staff)",
    "SELECT r.pay AS x FROM (SELECT s AS r FROM hr.staff s)",
    "SELECT email AS x FROM hr.staff",
    "SELECT {% if true %} id {% else %} pay {% endif %} AS x FROM hr.staff",
    "SELECT pay AS x FROM ${staff.SQL_TABLE_NAME}",
    "FROM hr.staff |> SELECT pay AS x",
]
OTHER_MODEL = 'connection: "c" include: "/views.lkml" access_grant: hr { user_attribute: team allowed_values: [%s] }'
LIBRARY = {
    "manifest.lkml": 'local_dependency: { project: "lib" }',
    "m.model.lkml": 'include: "//lib/*.lkml"',
    "imported_projects/lib/v.view.lkml": "view: lib { sql_table_name: marts.orders ;; dimension: amount {} }",
}
CHOICE = 'view: +staff { parameter: p { type: unquoted allowed_value: { value: "nick" } } }'
LEAKS = [
    *map(table, SPELLINGS),
    *map(derived, ROWS_OF_ORDERS),
    *map(field, SHOWING_PAY),
    *map(derived, SELECTING_PAY),
    field("(SELECT sum(amount) FROM marts.orders)", "teams"),
    field("(SELECT sum(amount) FROM marts.orders)", "orders"),
    field("(SELECT max(pay) FROM ${staff.SQL_TABLE_NAME})", "teams"),
    field("1", more="html: {{ staff.pay }} ;;"),
    field("1", more="html: {{ row['staff.pay'] }} ;;"),
    field("1", more="html: {% if pay._value > 9 %} rich {% endif %} ;;"),
    field("1", more='action: { label: "a" url: "u" param: { name: "p" value: "{{ pay._value }}" } }'),
    field("1", more="order_by_field: pay"),
    field("1", more="suggest_dimension: pay"),
    field("1", more="suggest_explore: staff suggest_dimension: staff.pay"),
    field("1", "teams", "suggest_explore: staff suggest_dimension: pay"),
    "view: +staff { dimension: nick { html: {{ pay._value }} ;; } }",
    "view: +staff { filter: f { sql: {% condition f %} ${pay} {% endcondition %} ;; } }",
    "view: +staff { measure: m { type: sum_distinct sql_distinct_key: ${pay} ;; sql: 1 ;; } }",
    "view: +staff { measure: m { type: max sql: ${TABLE}.email ;; } }",
    "view: +staff { dimension_group: g { type: duration sql_start: ${pay} ;; sql_end: now() ;; } }",
    "view: +staff { dimension: t { type: tier tiers: [1, 2] sql: ${pay} ;; } }",
    table("backup.orders_2024"),
    ("view: v { sql_table_name: {% parameter t %} ;; parameter: t { type: unquoted } dimension: amount {} dimension: region {} } explore: v {}", table("marts.orders")),
    field("${TABLE}.extra->>'{{ 1 }}'"),
    field("json_extract(extra, '$.*')"),
    field("json_extract(extra, '$..faith')"),
    field("json_extract(extra, '$.desk', '$.faith')"),
    field("json_extract(extra, '$')"),
    field("extra->'faith'->>'a'"),
    derived("SELECT e->>'faith' AS x FROM (SELECT extra AS e FROM hr.staff WHERE id > 0)"),
    derived("SELECT extra AS e FROM hr.staff", "dimension: x { sql: ${TABLE}.e->>'faith' ;; }"),
    derived("SELECT count(*) AS x, pay FROM hr.staff GROUP BY 2"),
    derived("SELECT max(region) AS region, sum(amount) AS amount FROM marts.orders", "dimension: region {} dimension: amount {}", BY_REGION),
    derived("SELECT region, (SELECT sum(amount) FROM marts.orders) AS x FROM marts.orders", "dimension: region {} dimension: x {}", BY_REGION),
    derived("SELECT a.region, b.amount AS x FROM marts.orders a, ${orders.SQL_TABLE_NAME} b", "dimension: region {} dimension: x {}", BY_REGION),
    derived("WITH o AS (SELECT * FROM marts.orders) SELECT a.region, b.amount AS x FROM o a, o b", "dimension: region {} dimension: x {}", BY_REGION),
    derived("SELECT region, amount FROM marts.orders GROUP BY ROLLUP (region), amount", "dimension: region {} dimension: amount {}"),
    "view: f { derived_table: { sql: SELECT team_id, sum(amount) AS n FROM marts.orders GROUP BY 1 ;; } dimension: team_id { primary_key: yes } dimension: n {} } explore: +orders { join: f { relationship: many_to_one sql_on: ${f.team_id} = ${orders.team_id} ;; } }",
    "explore: +orders { join: o { from: orders relationship: many_to_one sql_on: ${o.id} = ${orders.id} OR 1 = 1 ;; } }",
    "explore: +orders { join: o { from: orders relationship: many_to_one sql_on: ${o.id} <> ${orders.id} ;; } }",
    "explore: +orders { join: o { from: orders relationship: many_to_one sql_on: ${o.id} = ${o.id} ;; required_joins: [items] } }",
    "explore: +orders { join: o { from: orders relationship: many_to_one sql_on: ${orders.id} = ${orders.id} ;; } }",
    "explore: +staff { join: teams { relationship: many_to_one sql_on: ${staff.pay} BETWEEN ${teams.id} AND ${teams.title} ;; } }",
    "explore: +staff { join: teams { relationship: many_to_one foreign_key: staff.pay } }",
    "explore: +staff { join: teams { relationship: many_to_one sql: LEFT JOIN hr.teams AS teams ON staff.pay = teams.id ;; } }",
    "explore: s { view_name: staff sql_always_having: max(staff.pay) > 9 ;; }",
    "explore: s { view_name: staff sql_preamble: CREATE TEMP TABLE p AS SELECT pay FROM hr.staff; ;; }" + field("(SELECT max(pay) FROM p)"),
    ("view: v { sql_table_name: marts.v ;; dimension: a { sql: right(a, 4) ;; } }", field("${TABLE}.a", "v")),
    (f"view: v {{ derived_table: {{ sql: SELECT * FROM marts.v WHERE r = {MINE} ;; }} dimension: a {{}} }} explore: v {{}}", "view: w { extends: [v] derived_table: { sql: SELECT * FROM marts.v ;; } } explore: w {}"),
    ("view: v { dimension: a {} dimension: b {} } explore: +teams { always_join: [v] join: v { type: inner relationship: one_to_one sql_on: ${v.a} = ${teams.id} ;; sql_where: ${v.b} ;; } }", "explore: v {}"),
    derived("SELECT pay AS x FROM hr.staff", explore=HR),
    'view: +staff { parameter: p { type: unquoted } dimension: x { sql: {% parameter p %} ;; } }',
    (CHOICE + field("${TABLE}.{% parameter p %}"), 'view: +staff { parameter: p { allowed_value: { value: "pay" } } }'),
    'access_grant: any { user_attribute: team allowed_values: ["%"] }' + field("${pay}", more="required_access_grants: [any]"),
    "view: d { extends: [staff] dimension: email { sql: ${TABLE}.email ;; } } explore: d {}",
    "view: d { extends: [teams] sql_table_name: marts.orders ;; } explore: d {}",
    "view: d { dimension: x { sql: ${TABLE}.pay ;; } } explore: d { sql_table_name: hr.staff ;; }",
    "view: d { dimension: x { sql: ${TABLE} ;; } } explore: +staff { join: d { sql: , UNNEST(staff.marks) AS d ;; relationship: one_to_many } }",
    "view: d { dimension: x { sql: o.amount ;; } } explore: +teams { join: d { sql: CROSS JOIN marts.orders o ;; relationship: one_to_many } }",
    "view: d { dimension: x { sql: staff.pay ;; } } explore: +staff { join: d { sql: ;; relationship: one_to_one } }",
    "view: d { derived_table: { create_process: { sql_step: CREATE TABLE t AS SELECT pay FROM hr.staff ;; sql_step: CREATE TABLE ${SQL_TABLE_NAME} AS SELECT pay AS x FROM t ;; } persist_for: \"1 hour\" } dimension: x {} } explore: d {}",
    "view: d { derived_table: { create_process: { sql_step: CREATE TABLE ${SQL_TABLE_NAME} AS SELECT id, 0 AS x FROM hr.teams ;; sql_step: UPDATE ${SQL_TABLE_NAME} SET x = s.pay FROM hr.staff s ;; } persist_for: \"1 hour\" } dimension: x {} } explore: d {}",
    "view: d { derived_table: { sql_create: CREATE TABLE ${SQL_TABLE_NAME} CLONE marts.orders ;; persist_for: \"1 hour\" } dimension: x {} } explore: d {}",
    native("orders { column: x { field: orders.amount } }"),
    native("staff { column: p { field: staff.pay } derived_column: x { sql: p ;; } }"),
    native("staff { column: x { field: staff.id } expression_custom_filter: ${staff.pay} > 9 ;; }"),
    native("staff { column: x { field: staff.id } sorts: [staff.pay: desc] limit: 1 }"),
    "explore: items {}",
    "explore: o { extends: [teams] view_name: orders }",
    of_orders("access_filter: { field: region user_attribute: anything }"),
    of_orders("access_filter: { field: team_id user_attribute: region }"),
    of_orders('always_filter: { filters: [region: "north"] }'),
    of_orders(f"sql_always_where: ${{region}} = {MINE} OR 1 = 1 ;;"),
    "view: d { extends: [orders] dimension: region { sql: 'north' ;; } }" + f"explore: d {{ {BY_REGION} }}",
    derived("SELECT 'north' AS region, amount FROM marts.orders", "dimension: region {} dimension: amount {}", BY_REGION),
    derived("SELECT region, sum(amount) OVER () AS x FROM marts.orders", "dimension: region {} dimension: x {}", BY_REGION),
    derived("SELECT a.region, b.amount AS x FROM marts.orders a, marts.orders b", "dimension: region {} dimension: x {}", BY_REGION),
    to_orders(f"sql_on: {ON_TEAM} ;;"),
    to_orders(f"sql_on: {ON_TEAM} ;; fields: [amount]"),
    "explore: s { view_name: staff sql_always_where: ${staff.pay} > 9 ;; }",
    "explore: +teams { join: staff { relationship: one_to_many sql_on: ${staff.pay} = ${teams.id} ;; } }",
    "explore: +teams { join: staff { relationship: one_to_many sql_on: 1 = 1 ;; sql_where: ${staff.pay} > 9 ;; } }",
    "explore: i { view_name: items join: orders { relationship: many_to_one sql_on: 1 = 1 ;; } access_filter: { field: orders.region user_attribute: region } }",
    {"n.model.lkml": OTHER_MODEL % '"hr", "sales"' + "explore: staff {}"},
    ({"n.model.lkml": OTHER_MODEL % '"hr"' + "explore: teams {}"}, {"n.model.lkml": "explore: staff {}"}),
    (LIBRARY, "explore: lib {}"),
    ({**LIBRARY, "views.lkml": ""}, derived("SELECT amount AS x FROM ${lib.SQL_TABLE_NAME}")),
    ("view: v { sql_table_name: marts.v ;; dimension: a {} dimension: b {} } explore: v { fields: [v.a] }", derived("SELECT b AS x FROM marts.v")),
    (f"view: v {{ derived_table: {{ sql: SELECT * FROM marts.v WHERE r = {MINE} ;; }} dimension: a {{}} }} explore: v {{}}", derived("SELECT a AS x FROM marts.v")),
    (f"view: v {{ derived_table: {{ sql: SELECT * FROM marts.v WHERE r = {MINE} ;; }} dimension: a {{}} }} explore: v {{}}", derived("SELECT b AS x FROM marts.v")),
    (f"view: v {{ sql_table_name: marts.v ;; {HR} dimension: a {{}} }} explore: v {{}}", derived("SELECT b AS x FROM marts.v")),
    ("view: v { sql_table_name: marts.v ;; dimension: a {} } explore: v { sql_always_where: NOT ${a} ;; }", "explore: w { from: v }"),
]  # fmt: skip
WITH_REGION = "dimension: region {} dimension: amount {}"
HARMLESS = [
    *(field(sql) for sql in ("upper(${nick})", "${email}", "md5(${TABLE}.email)", "${TABLE}.floor", "${rank}")),
    *(field(sql) for sql in ("${TABLE}.home.floor", "${TABLE}.extra->>'desk'", "'pay'", "1 -- pay\n")),
    field("CASE WHEN ${email} IS NULL THEN 'no' ELSE 'yes' END"),
    field("${pay} * 12", more=HR),
    field("${pay} + ${TABLE}.floor", more=HR),
    field("${TABLE}.discount", "orders"),
    field("${amount} * 2", "orders"),
    field("${orders.amount}", "items"),
    field("{% if orders.region._in_query %} 1 {% else %} 2 {% endif %}", "orders"),
    field("${nick}", more='link: { label: "a" url: "/x?u={{ _user_attributes[\'name\'] }}&n={{ value }}" }'),
    field("${id}", more="drill_fields: [pay]"),
    "view: +staff { measure: m { type: count } measure: n { type: count_distinct sql: ${email} ;; } }",
    f"view: +staff {{ measure: m {{ type: sum sql: ${{pay}} ;; {HR} }} }}",
    f"view: +staff {{ dimension: nick {{ {HR} }} }}",
    'view: +staff { dimension: pay { label: "Pay" html: {{ value }} ;; } }',
    'view: +orders { measure: m { type: sum sql: ${amount} ;; filters: [region: "north"] } }',
    'access_grant: top { user_attribute: team allowed_values: ["hr"] }' + field("${pay}", more="required_access_grants: [top]"),
    "explore: s { from: staff }",
    field("${TABLE}.nick", more="suggest_explore: orders suggest_dimension: orders.region"),
    field("(SELECT max(t) FROM UNNEST(${TABLE}.tags) AS t)", "orders"),
    field("(SELECT max(title) FROM hr.teams t WHERE t.id = ${team_id})", "orders"),
    field("(SELECT count(*) FROM marts.tags t WHERE t.order_id = ${TABLE}.id)", "orders"),
    "view: +orders { measure: m { type: number sql: sum(sum(${amount})) OVER () ;; } }",
    derived("SELECT region, amount, row_number() OVER (PARTITION BY region ORDER BY id) AS n FROM marts.orders", WITH_REGION, BY_REGION),
    derived("SELECT region, amount FROM marts.orders WHERE id > 9 UNION ALL SELECT region, amount FROM marts.orders WHERE id < 3", WITH_REGION, BY_REGION),
    derived("SELECT * FROM ${orders.SQL_TABLE_NAME} WHERE amount > 0", WITH_REGION, BY_REGION),
    "explore: +orders { join: staff { relationship: many_to_many sql_on: ${staff.team_id} = ${orders.team_id} ;; } }",
    "explore: +orders { join: lines { from: items relationship: one_to_many sql_on: ${orders.id} = ${lines.order_id} ;; } }",
    "view: v { sql_table_name: marts.v ;; dimension: a {} dimension: amount {} dimension: b {} } explore: v {}",
    "explore: o { extends: [orders] view_name: orders }",
    of_orders(BY_REGION),
    of_orders(f"{BY_REGION} {HR} sql_always_where: ${{amount}} > 0 ;;"),
    f"explore: items {{ {TO_ORDERS} access_filter: {{ field: orders.region user_attribute: region }} }}",
    f"explore: +orders {{ join: teams {{ relationship: many_to_one sql_on: {ON_TEAM} ;; }} }}",
    f"explore: +orders {{ join: teams {{ relationship: many_to_one sql_on: {ON_TEAM} AND ${{orders.amount}} > 0 ;; }} }}",
    "explore: +teams { join: staff { relationship: one_to_many sql_on: ${staff.team_id} = ${teams.id} ;; } }",
    table("marts.orders", BY_REGION),
    table("marts.refunds").replace("region", "reason"),
    ("view: v { dimension: major { sql: split_part(version, '.', 1) ;; } }", field("version", "v")),
    derived("SELECT * FROM marts.orders", WITH_REGION, BY_REGION),
    derived("SELECT region, sum(amount) AS amount FROM marts.orders GROUP BY 1", WITH_REGION, BY_REGION),
    derived("SELECT region, amount FROM marts.orders WHERE amount > 0", WITH_REGION, BY_REGION),
    derived("SELECT team_id AS x, count(*) AS n FROM hr.staff GROUP BY 1", "dimension: x {} dimension: n {}"),
    derived("WITH orders AS (SELECT 1 AS x) SELECT * FROM orders"),
    derived("SELECT * EXCEPT (pay) FROM hr.staff", "dimension: nick {}"),
    derived("SELECT nick AS x FROM hr.staff ORDER BY pay"),
    derived("SELECT id AS x FROM hr.teams t WHERE EXISTS (SELECT * FROM hr.staff s WHERE s.team_id = t.id)"),
    native("staff { column: x { field: staff.nick } }"),
    native("orders { column: region {} column: amount {} }", WITH_REGION, BY_REGION),
    "view: f { derived_table: { sql: SELECT order_id, count(*) AS n FROM marts.items GROUP BY 1 ;; } dimension: order_id { primary_key: yes } dimension: n {} } explore: +orders { join: f { relationship: one_to_one sql_on: ${f.order_id} = ${orders.id} ;; } }",
    "view: f { derived_table: { sql: SELECT id, amount * 2 AS n FROM marts.orders ;; } dimension: id { primary_key: yes } dimension: n {} } explore: +orders { join: f { relationship: one_to_one sql_on: ${f.id} = ${orders.id} ;; } }",
    "view: d { dimension: x { sql: ${TABLE} ;; } } explore: +orders { join: d { sql: LEFT JOIN UNNEST(orders.tags) AS d ;; relationship: one_to_many } }",
    "view: d { dimension: x { sql: ${orders.amount} ;; } } explore: +orders { join: d { sql: ;; relationship: one_to_one } }",
    {"n.model.lkml": OTHER_MODEL % '"hr"' + "view: v { dimension: a {} } explore: v {}"},
    ({"n.model.lkml": OTHER_MODEL % '"hr"' + "explore: teams {}"}, {"views.lkml": field("${TABLE}.motto", "teams")}),
    ({"n.model.lkml": OTHER_MODEL % '"hr"' + "explore: teams {}"}, {"views.lkml": field("${amount} * 2", "orders")}),
]  # fmt: skip


@pytest.mark.parametrize("case", LEAKS)
def test_what_would_show_more_is_held(tmp_path, case):
    result = judge(tmp_path, case)
    assert not all(change.harmless for change in result.changes), (case, result.summary)
    assert result.findings == []


@pytest.mark.parametrize("selected", ["*", "pay"])
def test_a_column_is_not_lost_behind_hundreds_of_derived_tables(tmp_path, selected):
    views = [
        f"view: v{n} {{ derived_table: {{ sql: SELECT {selected} FROM ${{v{n + 1}.SQL_TABLE_NAME}} ;; }} }}"
        for n in range(300)
    ]
    last = "view: v300 { sql_table_name: hr.staff ;; } view: +v0 { dimension: pay {} } explore: v0 {}"
    assert any(each.view == "v0" and not each.harmless for each in judge(tmp_path, " ".join([*views, last])).changes)


@pytest.mark.parametrize("case", HARMLESS)
def test_what_keeps_the_guards_is_harmless(tmp_path, case):
    result = judge(tmp_path, case)
    assert result.changes
    assert not result.needs_person, (case, [each.message for each in (*result.changes, *result.findings)])
