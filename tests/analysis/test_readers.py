"""Which hand-written LookML the impact check takes for a reader of a dropped column or table."""

import subprocess
import sys

import duckdb
import pytest

from lookgen.warehouse import bigquery, databricks, postgres, snowflake
from lookgen.warehouse import duckdb as duckdb_dialect
from tests.support.workspace import held, table

INCLUDE = 'include: "/base/**/*.view"\n'
ORDERS = "id integer, amount integer, discount integer"
COUPONS = "id integer, discount integer"
SCHEMA = f"""CREATE SCHEMA public; USE public; CREATE TABLE orders ({ORDERS}); CREATE TABLE coupons ({COUPONS});
    CREATE TABLE users (id integer); CREATE SCHEMA old; CREATE TABLE old.orders ({ORDERS})"""
OTHERS = [table("coupons", COUPONS), table("users", "id integer")]


@pytest.fixture
def drop(project):
    """The plan that drops orders.discount, or with `whole` the table."""

    def run(lookml, *, whole=False, dialect=postgres, **settings):
        project.build(table("orders", ORDERS), *OTHERS, dialect=dialect, **settings)
        project.write("m.model.lkml", INCLUDE + lookml)
        orders = [] if whole else [table("orders", "id integer, amount integer")]
        return project.plan(*orders, *OTHERS, dialect=dialect, **settings)

    return run


def lines(plan):
    return sorted({each.line - 1 for each in plan.findings if each.severity == "error"})


def derived(sql, rest="", name="d"):
    return f"view: {name} {{ derived_table: {{ sql: {sql} ;; }} {rest} }}"


def refined(sql, view="orders"):
    return f"view: +{view} {{ dimension: x {{ sql: {sql} ;; }} }}"


QUERIES = """
SELECT sum(discount) FROM public.orders
SELECT o."discount" FROM "public"."orders" AS o
SELECT public.orders.discount FROM public.orders
SELECT DISCOUNT FROM Orders
SELECT discount FROM coupons
SELECT discount FROM old.orders
SELECT c.discount FROM orders o JOIN coupons c ON c.id = o.id
SELECT orders.discount FROM coupons AS orders, public.orders AS o
SELECT 1 FROM orders JOIN coupons USING (discount)
SELECT 1 FROM (users u JOIN orders o ON o.discount = u.id)
SELECT discount FROM users JOIN orders USING (id)
SELECT 'discount' AS what /* discount */ FROM orders -- discount
SELECT amount AS discount FROM orders ORDER BY discount
SELECT amount FROM orders ORDER BY discount
SELECT sum(amount) AS discount FROM orders HAVING sum(discount) > 0
SELECT rank() OVER (ORDER BY discount) FROM orders
SELECT * FROM orders
SELECT * EXCLUDE (discount) FROM orders
SELECT * REPLACE (0 AS discount) FROM orders
SELECT discount FROM (SELECT *, 1 AS one FROM orders) AS o
SELECT discount FROM (SELECT c.* FROM orders o, coupons c) AS o
SELECT discount FROM (SELECT amount AS discount FROM orders) AS o
WITH a AS (SELECT * FROM orders), b AS (SELECT a.* FROM a) SELECT max(discount) FROM b
WITH orders AS (SELECT * FROM coupons) SELECT discount FROM orders
WITH orders AS (SELECT * FROM public.orders) SELECT discount FROM orders
WITH c AS (SELECT discount FROM coupons) SELECT c.discount FROM c, orders
WITH RECURSIVE r AS (SELECT 1 AS discount UNION ALL SELECT r.discount FROM r, orders) SELECT discount FROM r
WITH o(a, b, c) AS (SELECT * FROM orders) SELECT c FROM o
SELECT (SELECT max(discount) FROM coupons) FROM orders
SELECT (SELECT max(id) FROM users WHERE id = discount) FROM orders
SELECT 1 FROM orders o WHERE EXISTS (SELECT 1 FROM coupons c WHERE c.id = o.discount)
SELECT 1 FROM orders o, LATERAL (SELECT o.discount) AS x
SELECT n FROM orders, UNNEST([discount]) AS u(n)
SELECT id FROM coupons UNION ALL SELECT discount FROM orders
SELECT discount FROM coupons UNION ALL SELECT id FROM orders
SELECT * FROM orders UNION ALL SELECT * FROM old.orders
SELECT * FROM orders UNION ALL SELECT * FROM orders
SELECT * FROM orders UNION ALL BY NAME SELECT * FROM old.orders
SELECT * FROM orders PIVOT (sum(discount) FOR id IN (1, 2))
SELECT * FROM orders UNPIVOT (n FOR what IN (amount, discount))
FROM orders SELECT discount
""".strip().splitlines()


@pytest.mark.parametrize("sql", QUERIES)
def test_a_derived_table_is_reported_exactly_when_the_warehouse_would_refuse_it(drop, sql):
    with duckdb.connect() as warehouse:
        warehouse.execute(f"{SCHEMA}; {sql}\n; ALTER TABLE orders DROP discount")
        try:
            breaks = not warehouse.execute(sql)
        except duckdb.BinderException:
            breaks = True
    plan = drop(derived(sql), dialect=duckdb_dialect)
    assert held(plan, merge_removals=True) == ["breakage"] * breaks
    assert not any("cannot be parsed" in each.message for each in plan.findings)


STEPS = """view: d { derived_table: { create_process: {
  sql_step: CREATE TEMP TABLE kept AS SELECT * FROM %s ;;
  sql_step: CREATE TABLE ${SQL_TABLE_NAME} AS SELECT * FROM kept WHERE discount > 0 ;; } }
  dimension: discount {} }"""
THROUGH_STARS = "\n".join(
    [derived("SELECT * FROM %s", name="a"), derived("SELECT a.* FROM ${a.SQL_TABLE_NAME}", "\ndimension: discount {}")]
)


@pytest.mark.parametrize(
    ("lookml", "expected"),
    [
        (derived("WITH o AS (SELECT * FROM ${%s.SQL_TABLE_NAME})\nSELECT\ndiscount FROM o"), [3]),
        (derived("SELECT %s.discount FROM ${o.SQL_TABLE_NAME}") + " view: o { sql_table_name: %s ;; }", [1]),
        (THROUGH_STARS, [3]),
        (derived("SELECT * FROM %s") + "\nexplore: d { sql_always_where: d.discount > 0 ;; }", [2]),
        ('view: d { derived_table: { sql: SELECT * FROM %s ;;\nindexes: ["discount"] } }', [2]),
        (
            derived("SELECT {%% if a._in_query %%} id {%% elsif b %%}\ndiscount {%% else %%} 1 {%% endif %%} FROM %s"),
            [2],
        ),
        (derived("SELECT discount FROM {%% if x %%} old.orders {%% else %%} %s {%% endif %%}"), [1]),
        (derived("SELECT 1 FROM %s WHERE {%% condition f %%} discount {%% endcondition %%}", "filter: f {}"), [1]),
        (derived("SELECT discount FROM {{ _user_attributes['schema'] }}.%s"), [1]),
        (derived("SELECT discount FROM\n-- if dev -- old.orders\n-- if prod -- %s\n"), [1]),
        (refined("(SELECT max(o.discount) FROM %s o WHERE o.id = ${TABLE}.id)", "users"), [1]),
        ("view: +%s { dimension: x { sql: (SELECT max(id) FROM users WHERE id = ${TABLE}.discount) ;; } }", [1]),
        ("view: +%s { dimension: x { case: { when: { sql: discount > 0 ;; } } } }", [1]),
        ("view: o { sql_table_name: (SELECT * FROM %s) ;;\ndimension: discount {} }", [2]),
        ("view: o { sql_table_name: x ;; dimension: discount {} } explore: o { sql_table_name: %s ;; }", [1]),
        (refined("o.discount", "users") + " explore: users { join: o { from: %s } }", [1]),
        ("explore: users { join: o { from: %s sql_on: o.discount = ${users.id} ;; } }", [1]),
        ("explore: users { join: o { from: users sql: LEFT JOIN %s AS o ON o.discount = 1 ;; } }", [1]),
        ("explore: users { sql_always_where: ${id} IN (SELECT discount FROM %s) ;; }", [1]),
        ("datagroup: g { sql_trigger: SELECT max(discount) FROM %s ;; }", [1]),
        ("view: d { derived_table: { sql: SELECT 1 ;;\nsql_trigger_value: SELECT max(discount) FROM %s ;; } }", [2]),
        (
            "explore: users {aggregate_table: a {materialization: {sql_trigger_value: SELECT discount FROM %s ;;}}}",
            [1],
        ),
        (STEPS, [3, 4]),
        (
            "view: d { derived_table: { sql_create: CREATE TABLE ${SQL_TABLE_NAME} AS SELECT discount FROM %s ;; } }",
            [1],
        ),
        ("view: d { derived_table: { create_process: { sql_step: UPDATE %s SET id = discount ;; } } }", [1]),
        ("explore: e { from: %s } view: d { derived_table: { explore_source: e {\ncolumn: discount {} } } }", [2]),
        ("explore: e { from: %s } test: t { explore_source: e {\ncolumn: discount {} } }", [2]),
    ],
)
@pytest.mark.parametrize("source", ["orders", "coupons"])
def test_every_kind_of_reader_is_found_on_its_line_and_a_namesake_is_not(drop, lookml, expected, source):
    plan = drop(lookml.replace("%s", source).replace("%%", "%"))
    assert lines(plan) == (expected if source == "orders" else [])
    assert not any("cannot be parsed" in each.message for each in plan.findings)


@pytest.mark.parametrize(
    "lookml",
    [
        refined("(SELECT max(discount) FROM elsewhere)"),
        refined("{% comment %} discount {% endcomment %} 'discount' -- discount\n"),
        refined("${TABLE}.discount +* (", "coupons"),
        derived("SELECT 'discount' FROM orders WHERE ((( -- discount\n"),
        derived("SELECT id AS discount FROM orders", "dimension: discount {}"),
        derived("SELECT * FROM coupons WHERE (((", "dimension: x { sql: ${TABLE}.discount ;; }"),
        "view: o { extends: [orders] sql_table_name: old.orders ;; dimension: x { sql: ${TABLE}.discount ;; } }",
    ],
)
def test_what_only_looks_like_a_reader_is_no_alarm(drop, lookml):
    assert held(drop(lookml), merge_removals=True) == []


@pytest.mark.parametrize(
    ("lookml", "line"),
    [
        (derived("SELECT\ndiscount FROM orders WHERE ((("), 2),
        (derived("SELECT discount FROM orders {% if x %}"), 1),
        (derived("SELECT * FROM orders WHERE (((", "\ndimension: discount {}"), 2),
        ("view: d { derived_table: { create_process: { sql_step: CALL fill('orders', 'discount') ;; } } }", 1),
    ],
)
def test_sql_that_cannot_be_parsed_holds_the_merge_and_says_so(drop, lookml, line):
    plan = drop(lookml)
    (finding,) = (each for each in plan.findings if each.code == "dropped-column")
    assert (finding.line - 1, held(plan, merge_removals=True)) == (line, ["breakage"])
    assert finding.message.endswith("db.public.orders, which was dropped, through SQL that cannot be parsed")


@pytest.mark.parametrize(
    ("dialect", "sql", "reads"),
    [
        (postgres, 'SELECT "discount" FROM orders', True),
        (bigquery, 'SELECT "discount" FROM orders', False),
        (bigquery, "SELECT discount FROM `db.public.orders`", True),
        (bigquery, "SELECT discount FROM `other-db.public.orders`", False),
        (bigquery, "SELECT discount FROM `db.public.ord*`", True),
        (bigquery, "SELECT (SELECT discount FROM UNNEST(o.lines)) FROM orders o", False),
        (bigquery, "SELECT l.discount FROM orders o, o.lines l", False),
        (snowflake, "SELECT discount:code::string FROM orders", True),
        (snowflake, "SELECT f.value:discount FROM orders, LATERAL FLATTEN(input => amount) f", False),
        (snowflake, "SELECT discount FROM IDENTIFIER('public.orders')", True),
        (databricks, "SELECT discount FROM IDENTIFIER('public.orders')", True),
        (bigquery, "SELECT discount FROM ML.PREDICT(MODEL a.b, (SELECT * FROM orders))", True),
        (databricks, "SELECT n FROM orders LATERAL VIEW explode(discount) e AS n", True),
    ],
)
def test_sql_is_read_in_the_dialect_of_the_warehouse(drop, dialect, sql, reads):
    assert [
        each.message[:12] for each in drop(derived(sql), dialect=dialect).findings if each.code == "dropped-column"
    ] == ["view d reads"] * reads


@pytest.mark.parametrize(
    ("lookml", "expected"),
    [
        (derived("SELECT count(*)\nFROM public.orders"), [2]),
        ("datagroup: g { sql_trigger: SELECT count(*) FROM orders ;; }", [1]),
        (refined("(SELECT count(*) FROM orders)", "users"), [1]),
        ("explore: users { sql_table_name: orders ;; }", [1]),
        (derived("SELECT 1 FROM orders WHERE ((("), [1]),
        (derived("WITH orders AS (SELECT 1) SELECT count(*) AS orders FROM orders, old.orders o"), []),
    ],
)
def test_a_dropped_table_is_traced_too(drop, lookml, expected):
    assert lines(drop(lookml, whole=True)) == expected


@pytest.mark.parametrize(("second", "expected"), [("a", []), ("b", [1])])
def test_liquid_may_choose_the_column_in_one_block_and_the_table_in_another(drop, second, expected):
    column = "{% if a %} discount {% else %} id {% endif %}"
    source = "{% if " + second + " %} coupons {% else %} orders {% endif %}"
    assert lines(drop(derived(f"SELECT {column} FROM {source}"))) == expected


def test_a_shard_is_part_of_its_table(project):
    project.build(table("events_*", ORDERS), dialect=bigquery)
    project.write("r.lkml", "\nview: day { sql_table_name: public.events_20240101 ;; dimension: discount {} }")
    assert lines(project.plan(table("events_*", "id integer"), dialect=bigquery)) == [1]


def test_a_table_is_known_by_the_name_that_its_view_gives_it(project, drop):
    project.write("manifest.lkml", 'constant: SCHEMA { value: "live" }')
    assert lines(drop(derived("SELECT discount FROM @{SCHEMA}.orders"), sql_table_name="@{SCHEMA}.{table}")) == [1]


def test_an_imported_file_that_a_model_includes_counts(project, drop):
    project.write("imported_projects/shared/d.view.lkml", "\n" + derived("SELECT discount FROM orders"))
    assert lines(drop('include: "//shared/d.view"')) == [1]


@pytest.mark.parametrize(("field", "expected"), [("discount", [5]), ("long_gone", [])])
def test_a_dashboard_that_sorts_by_a_dropped_field_is_reported(project, drop, field, expected):
    text = "- dashboard: d\n  elements:\n  - model: m\n    explore: orders\n    fields: [orders.id]\n"
    text += f"    sorts: [orders.{field} desc 0]"
    project.write("d.dashboard.lookml", text)
    assert lines(drop("explore: orders {}")) == expected


def test_a_member_of_a_struct_is_a_column_of_its_own(project):
    project.build(table("t", {"home": "struct<city:string,zip:string>"}, dialect=databricks), dialect=databricks)
    members = ["SELECT home.city FROM t", "SELECT t.home.zip FROM t", "SELECT home FROM t", "SELECT t.home.city FROM t"]
    project.write("r.lkml", "".join("\n" + derived(sql, name=f"d{at}") for at, sql in enumerate(members)))
    plan = project.plan(table("t", {"home": "struct<zip:string>"}, dialect=databricks), dialect=databricks)
    assert lines(plan) == [1, 4]


@pytest.mark.parametrize("member", ["sku", "qty"])
@pytest.mark.parametrize(
    "lookml",
    [
        derived("SELECT i.%s FROM t, UNNEST(t.items) AS i"),
        derived("SELECT (SELECT max(%s) FROM UNNEST(items)) FROM t"),
        refined("(SELECT max(i.%s) FROM UNNEST(${TABLE}.items) i)", "t"),
        refined("${TABLE}.%s", "t__items"),
    ],
)
def test_a_member_of_an_arrays_elements_is_traced_through_unnest(project, lookml, member):
    def having(members):
        return table("t", {"id": "INT64", "items": f"ARRAY<STRUCT<{members}>>"}, ["id"], dialect=bigquery)

    project.build(having("sku STRING, qty INT64"), dialect=bigquery)
    project.write("r.lkml", "\n" + lookml % member)
    assert lines(project.plan(having("qty INT64"), dialect=bigquery)) == [1] * (member == "sku")


def test_sqlglot_is_not_imported_where_there_is_nothing_to_trace(project, duck):
    duck.run(f"CREATE TABLE orders ({ORDERS})")
    project.generate(duck)
    project.write("r.lkml", INCLUDE + "view: o { sql_table_name: main.orders ;; dimension: n { sql: ${TABLE}.id ;; } }")
    duck.run("ALTER TABLE orders DROP discount")
    run = f"lookgen.generate(project={str(project.root)!r}, warehouse={duck.warehouse!r})"
    script = f"import sys, lookgen; print({run}.outcome, 'sqlglot' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["written", "False"]


def test_a_local_folder_that_is_not_read_holds_a_removal(project, drop, tmp_path):
    project.write(".gitmodules", '[submodule "shared"]\n\tpath = shared\n\turl = ../shared.git\n')
    (project.root / "shared").mkdir()
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/d.lkml").write_text("")
    (project.root / "more").symlink_to(tmp_path / "outside")
    assert [(each.code, each.place) for each in drop("").findings] == [
        ("lookml-unread", "shared"),
        ("lookml-unread", "more"),
    ]


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT COLUMNS('^disc') FROM orders",
        "SELECT * FROM (PIVOT orders ON id USING sum(amount))",
        "PIVOT orders ON discount USING sum(amount) GROUP BY id",
        "SELECT amount FROM orders NATURAL JOIN coupons",
    ],
)
def test_a_pattern_a_pivot_and_a_natural_join_read_columns_too(drop, sql):
    assert "dropped-column" in [each.code for each in drop(derived(sql), dialect=duckdb_dialect).findings]


@pytest.mark.parametrize(("value", "found"), [("discount", [1]), ("id", [])])
@pytest.mark.parametrize(
    "view",
    [
        derived("SELECT sum({% parameter p %}) FROM orders", "PARAMETER"),
        "view: +orders { PARAMETER dimension: x { sql: ${TABLE}.{{ orders.p._parameter_value }} ;; } }",
    ],
)
def test_a_parameter_reads_the_columns_that_it_offers(drop, view, value, found):
    offered = " ".join(f'allowed_value: {{ value: "{each}" }}' for each in ("amount", value))
    assert lines(drop(view.replace("PARAMETER", f"parameter: p {{ type: unquoted {offered} }}"))) == found
