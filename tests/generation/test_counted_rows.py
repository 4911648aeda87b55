"""Rows that must not be counted: deleted ones, past versions, and those that an array's join repeats."""

from functools import partial

import pytest

import lookgen
from lookgen.errors import SettingsError
from lookgen.warehouse import bigquery
from tests.support.workspace import codes, held, table

FLAGS = "(1, 10, FALSE), (2, 20, NULL), (3, 400, TRUE)"
WITHOUT_THE_PERIOD = {"*": {"columns": {"valid_*": {"exclude": True}}}}
STAMPS = "(1, 10, NULL), (2, 20, NULL), (3, 400, '2024-01-01')"


@pytest.fixture
def duck(duck_in_memory):
    return duck_in_memory


@pytest.mark.parametrize(
    ("mark", "rows"),
    [
        ("_fivetran_deleted BOOLEAN", FLAGS),
        ("_FIVETRAN_DELETED BOOLEAN", FLAGS),
        ("__hevo__marked_deleted BOOLEAN", FLAGS),
        ("_metadata_deleted BOOLEAN", FLAGS),
        ("_peerdb_is_deleted UTINYINT", "(1, 10, 0), (2, 20, NULL), (3, 400, 1)"),
        ("__deleted TEXT", "(1, 10, 'false'), (2, 20, NULL), (3, 400, 'True')"),
        ("_sdc_deleted_at TIMESTAMP", STAMPS),
        ("_ab_cdc_deleted_at TEXT", "(1, 10, NULL), (2, 20, ''), (3, 400, '2024-01-01T00:00:00Z')"),
        ("_sling_deleted_at BIGINT", "(1, 10, NULL), (2, 20, NULL), (3, 400, 1700000000)"),
    ],
)
def test_a_row_that_a_loader_marks_as_deleted_is_in_no_number(project, duck, mark, rows):
    duck.run(f"CREATE TABLE t (id INT PRIMARY KEY, amount INT, {mark}); INSERT INTO t VALUES {rows}")
    project.generate(duck)
    assert project.view("t").query(duck, "count", "sum_amount") == [(2, 30)]


def test_a_join_finds_no_deleted_row_and_drops_none_of_its_own(project, duck):
    duck.run("""
        CREATE TABLE users (id INT PRIMARY KEY, name TEXT, _fivetran_deleted BOOLEAN);
        CREATE TABLE orders (id INT PRIMARY KEY, user_id INT REFERENCES users, tags INT[], amount INT, __deleted TEXT);
        INSERT INTO users VALUES (1, 'a', FALSE), (2, 'b', TRUE);
        INSERT INTO orders VALUES (1, 1, [1], 10, 'false'), (2, 2, [2], 20, 'false'), (3, 1, [4], 400, 'true');
    """)
    project.generate(duck, explores=True, tables={"*": {"columns": {"_fivetran_*": {"exclude": True}}}})
    orders = project.explore("orders")
    assert orders.query(duck, "users.name", "orders.sum_amount") == [("a", 10), (None, 20)]
    assert orders.query(duck, "orders__tags.count") == [(2,)]
    assert (project.lint(), project.verify(duck).outcome) == ([], "passed")


def test_a_mark_that_arrives_is_held_and_no_name_changes(project):
    before = project.view_of("id integer, amount integer", ["id"])
    plan = project.build(table("t", "id integer, amount integer, _fivetran_deleted boolean", ["id"]))
    assert held(plan) == ["repointed"]
    assert plan.changes[0].message == "view t now leaves out the rows that _fivetran_deleted marks as deleted"
    assert set(project.view("t").fields) > set(before.fields)


def test_a_rule_keeps_the_deleted_rows_or_names_another_mark(project, duck):
    duck.run("CREATE TABLE t (amount INT, _fivetran_deleted BOOLEAN, removed_on DATE)")
    duck.run("INSERT INTO t VALUES (1, TRUE, NULL), (2, FALSE, '2024-01-01'), (4, FALSE, NULL)")
    for rule, total in (False, 7), ("Removed_On", 5):
        project.generate(duck, tables={"t": {"deleted": rule}})
        assert project.view("t").query(duck, "sum_amount") == [(total,)]
    project.generate(duck, tables={"*": {"deleted": "gone"}})
    assert project.view("t").query(duck, "sum_amount") == [(6,)]
    with pytest.raises(SettingsError, match="deleted names gone"):
        project.generate(duck, tables={"t": {"deleted": "gone"}})


def test_the_rule_follows_its_column_when_that_is_renamed(project, duck):
    duck.run("CREATE TABLE t (amount INT, gone BOOLEAN); INSERT INTO t VALUES (1, TRUE), (2, FALSE)")
    project.write("lookgen.yml", "tables: {t: {deleted: gone}}")
    project.generate(duck)
    duck.run("ALTER TABLE t RENAME gone TO removed")
    duck.call(partial(lookgen.rename, "column", "main.t.gone", "removed"), project=project.root)
    assert project.view("t").query(duck, "sum_amount") == [(2,)]


@pytest.mark.parametrize(
    ("others", "is_a_mark"),
    [("", False), (", _fivetran_synced date", False), (", _fivetran_synced date, system_modstamp date", True)],
)
def test_is_deleted_is_a_mark_only_where_fivetran_loads_salesforce(project, others, is_a_mark):
    assert ("WHERE" in project.view_of(f"is_deleted boolean{others}").parameters["sql_table_name"]) is is_a_mark


def test_a_column_that_may_not_be_read_is_not_selected(project):
    guarded = table("t", "id integer, pay integer, __deleted text")
    guarded.columns[1].readable = False
    project.build(guarded)
    assert project.view("t").parameters["sql_table_name"].startswith('(SELECT "id", "__deleted" FROM')


def test_a_pseudo_column_can_still_be_read(project):
    project.build(table("t", "_PARTITIONTIME TIMESTAMP, _fivetran_deleted BOOL", dialect=bigquery), dialect=bigquery)
    assert project.view("t").parameters["sql_table_name"].startswith("(SELECT *, _PARTITIONTIME AS _PARTITIONTIME FROM")


@pytest.mark.parametrize("at_first", [True, False])
def test_an_adopted_view_shows_every_row_whenever_the_columns_come(project, duck, at_first):
    more = "".join(f"ALTER TABLE t ADD {each};" for each in ("__deleted TEXT", "valid_from DATE", "valid_to DATE"))
    duck.run(f"CREATE TABLE t (id INT); {more * at_first}")
    project.write("m.model.lkml", 'connection: "c"\ninclude: "/t.view"\nexplore: t {}')
    project.write("t.view.lkml", "view: t { sql_table_name: main.t ;; measure: count { type: count } }")
    duck.call(lookgen.adopt, project=project.root, all=True)
    if not at_first:
        duck.run(more)
    assert all(change.harmless for change in project.generate(duck).changes)
    text = project.files()["base/main/t.view.lkml"].decode()
    assert "WHERE" not in text
    assert "is_current" not in text


@pytest.mark.parametrize(
    ("start", "end"),
    [
        ("valid_from", "valid_to"),
        ("VALID_FROM_TS", "VALID_TO_TS"),
        ("ValidFrom", "ValidUntil"),
        ("effective_start_date", "effective_end_date"),
        ("_dlt_valid_from", "_dlt_valid_to"),
        ("_fivetran_start", "_fivetran_end"),
        ("__START_AT", "__END_AT"),
        ("SysStartTime", "SysEndTime"),
    ],
)
def test_a_table_with_versions_gets_no_sum_and_counts_the_current_ones(project, duck, start, end):
    duck.run(f"CREATE TABLE t (id INT, seats INT, {start} TIMESTAMP, {end} TIMESTAMP)")
    duck.run("INSERT INTO t VALUES (1, 5, '2020-01-01', '2021-01-01'), (1, 7, '2021-01-01', '9999-12-31')")
    project.generate(duck)
    assert project.view("t").measures == {"count"}
    assert project.explore("t").query(duck, "t.seats", "t.count") == [(7, 1)]


@pytest.mark.parametrize("pair", ["start_at date, end_at date", "valid_from date, effective_to date"])
def test_other_pairs_of_times_are_no_versions(project, pair):
    assert "sum_seats" in project.view_of(f"seats integer, {pair}")


def test_any_period_is_one_of_versions_beside_a_flag_for_the_current_one(project):
    assert "sum_seats" not in project.view_of("seats integer, start_date date, end_date date, is_current boolean")


def test_versions_that_are_not_told_by_times_get_no_sum(project):
    plan = project.build(table("t", "seats integer, valid_from text, valid_to text"))
    assert (codes(plan), project.view("t").measures) == (["history-unusable"], {"count"})


def test_a_key_with_the_start_in_it_tells_what_a_join_goes_to(project, duck):
    duck.run("""
        CREATE TABLE plans (id INT, plan TEXT, valid_from DATE, valid_to DATE, PRIMARY KEY (id, valid_from));
        CREATE TABLE sales (plan_id INT, amount INT);
        INSERT INTO plans VALUES (1, 'old', '2020-01-01', '2021-01-01'), (1, 'new', '2021-01-01', NULL);
        INSERT INTO sales VALUES (1, 10), (2, 20);
    """)
    project.generate(duck, tables={"sales": {"joins": {"plans": {"to": "plans", "columns": "plan_id"}}}})
    assert project.explore("sales").query(duck, "plans.plan", "sales.sum_amount") == [("new", 10), (None, 20)]


@pytest.mark.parametrize("declared_now", [["id"], [], ["version_id"]])
def test_a_join_to_a_table_that_gains_versions_takes_the_current_one(project, duck, declared_now):
    duck.run("""
        CREATE TABLE plans (id INT, version_id INT, plan TEXT, valid_from DATE, valid_to DATE);
        CREATE TABLE sales (plan_id INT, amount INT);
        INSERT INTO plans VALUES (1, 1, 'old', '2020-01-01', '2021-01-01'), (1, 2, 'new', '2021-01-01', NULL);
        INSERT INTO sales VALUES (1, 10), (2, 20);
    """)
    rules = {"sales": {"joins": {"plans": {"to": "plans", "columns": "plan_id"}}}}
    sales, columns = table("main.sales", "plan_id integer, amount integer"), "id integer, plan text"
    project.build(sales, table("main.plans", columns, ["id"]), tables=rules)
    plans = table("main.plans", f"{columns}, version_id integer, valid_from date, valid_to date", declared_now)
    for _ in range(2):
        project.build(sales, plans, tables=rules)
        assert project.explore("sales").query(duck, "plans.plan", "sales.sum_amount") == [("new", 10), (None, 20)]


def test_the_measures_of_a_view_that_gains_versions_add_up_one_of_each(project, duck):
    duck.run("CREATE TABLE t (id INT, seats INT, paid BOOLEAN)")
    project.generate(duck)
    duck.run("ALTER TABLE t ADD valid_from DATE; ALTER TABLE t ADD valid_to DATE")
    duck.run("INSERT INTO t VALUES (1, 5, TRUE, '2020-01-01', '2021-01-01'), (1, 7, TRUE, '2021-01-01', NULL)")
    assert held(project.generate(duck)) == ["sql-changed", "parameter-changed"]
    assert project.view("t").query(duck, "count", "sum_seats", "avg_seats", "count_paid") == [(1, 7, 7, 1)]
    explore = project.explore("t")
    assert explore.query(duck, "t.sum_seats", filters={"t.as_of": "2020-06-01"}) == [(5,)]
    assert explore.query(duck, "t.count", filters={"t.is_current": "yes, no"}) == [(2,)]
    assert (project.generate(duck).outcome, project.lint(), project.verify(duck).outcome) == ("unchanged", [], "passed")
    project.generate(duck, tables={"t": {"history": False}})
    assert project.view("t").query(duck, "sum_seats") == [(12,)]


@pytest.mark.parametrize("first_rule", [{}, {"history": False}])
@pytest.mark.parametrize("key", ["id INT PRIMARY KEY", "coupon_id INT UNIQUE", "code INT PRIMARY KEY"])
def test_things_that_have_a_key_and_expire_are_no_versions(project, duck, key, first_rule):
    duck.run(f"CREATE TABLE coupons ({key}, amount INT); INSERT INTO coupons VALUES (1, 5), (2, 7)")
    duck.run("ALTER TABLE coupons ADD valid_from DATE; ALTER TABLE coupons ADD valid_to DATE DEFAULT '2021-01-01'")
    project.generate(duck, tables={"coupons": first_rule})  # with the rule, as a release that guessed no history did
    assert held(project.generate(duck)) == []
    view = project.view("coupons")
    assert (view.query(duck, "count"), "is_current" in view) == ([(2,)], False)
    assert view.query(duck, "sum_amount") == [(12,)] if first_rule else view.measures == {"count"}


@pytest.mark.parametrize(
    ("name", "key", "other"),
    [
        ("dim_customer", "customer_sk", "name"),
        ("people", "customer_key", "customer_id"),
        ("companies", "id", "company_id"),
        ("PlanHistory", "id", "name"),
        ("plans", "id", "is_current"),
        ("plans", "pk", "id"),
    ],
)
def test_a_key_of_each_version_leaves_a_table_a_history(project, name, key, other):
    project.build(table(name, f"{key} integer, {other} text, valid_from date, valid_to date", [key]))
    (view,) = project.views().values()
    assert "as_of" in view


@pytest.mark.parametrize(
    ("columns", "key"),
    [
        ("id integer, employee_id integer", ["id"]),
        ("customer_key integer, customer_number text", ["customer_key"]),
        ("id integer, seq integer", ["id", "seq"]),
    ],
)
def test_keyed_rows_that_may_be_versions_of_something_else_get_no_sum_and_no_filter(project, columns, key):
    view = project.view_of(f"{columns}, pay integer, valid_from date, valid_to date", key)
    assert (view.measures, "is_current" in view) == ({"count"}, False)


@pytest.mark.parametrize("first", ["valid_from", "valid_to"])
def test_a_table_gains_versions_when_the_second_column_of_its_period_arrives(project, duck, first):
    duck.run("CREATE TABLE t (id INT, seats INT, valid_from DATE, valid_to DATE)")
    duck.run("INSERT INTO t VALUES (1, 5, '2020-01-01', '2021-01-01'), (1, 7, '2021-01-01', NULL)")
    project.build(table("main.t", f"id integer, seats integer, {first} date", ["id"]))
    for _ in range(2):
        project.build(table("main.t", "id integer, seats integer, valid_from date, valid_to date", ["id"]))
        assert project.view("t").query(duck, "count", "sum_seats") == [(1, 7)]


@pytest.mark.parametrize(
    ("period", "other"),
    [
        ("valid_from DATE, valid_to DATE", "effective_from DATE, effective_to DATE"),
        ("_fivetran_start DATE, _fivetran_end DATE", "valid_from DATE, valid_to DATE"),
        ("sys_start DATE, sys_end DATE", "effective_from DATE, effective_to DATE"),
        ("row_effective_date DATE, row_expiration_date DATE", "start_date DATE, current_row_indicator TEXT"),
    ],
)
def test_a_period_of_the_business_does_not_pass_for_that_of_the_versions(project, duck, period, other):
    duck.run(f"CREATE TABLE t (id INT, {period}, {other})")
    duck.run("INSERT INTO t VALUES (1, '2020-01-01', '2021-01-01', '2020-01-01', NULL)")
    duck.run("INSERT INTO t VALUES (1, '2021-01-01', NULL, '2020-01-01', NULL)")
    project.generate(duck)
    assert project.explore("t").query(duck, "t.count") == [(1,)]


@pytest.mark.parametrize("settings", [{"new_columns": "ask"}, {"tables": WITHOUT_THE_PERIOD}])
def test_a_view_whose_period_has_no_fields_shows_only_the_current_versions(project, duck, settings):
    duck.run("CREATE TABLE t (id INT, seats INT)")
    project.generate(duck)
    duck.run("ALTER TABLE t ADD valid_from DATE; ALTER TABLE t ADD valid_to DATE")
    duck.run("INSERT INTO t VALUES (1, 5, '2020-01-01', '2021-01-01'), (1, 7, '2021-01-01', NULL)")
    assert held(project.generate(duck, **settings)) == ["repointed"]
    assert project.view("t").query(duck, "count", "sum_seats") == [(1, 7)]
    assert [name for name in project.view("t").fields if name.startswith(("valid", "is_"))] == []
    assert (project.generate(duck, **settings).outcome, project.lint()) == ("unchanged", [])
    project.generate(duck)
    assert project.explore("t").query(duck, "t.sum_seats", filters={"t.as_of": "2020-06-01"}) == [(5,)]


@pytest.mark.parametrize("settings", [{"new_columns": "ask"}, {"tables": WITHOUT_THE_PERIOD}])
def test_a_key_from_before_the_versions_does_not_let_the_past_ones_in(project, duck, settings):
    duck.run("CREATE TABLE t_history (id INT, seats INT, valid_from DATE, valid_to DATE)")
    duck.run("INSERT INTO t_history VALUES (1, 5, '2020-01-01', '2021-01-01'), (1, 7, '2021-01-01', NULL)")
    project.build(table("main.t_history", "id integer, seats integer", ["id"]))
    with_versions = table("main.t_history", "id integer, seats integer, valid_from date, valid_to date", ["id"])
    for holds in (["repointed"], []):
        assert held(project.build(with_versions, **settings)) == holds
        assert project.view("t_history").query(duck, "count", "sum_seats") == [(1, 7)]


@pytest.mark.parametrize("key", ["plan_sk", "id"])
def test_a_join_on_a_versions_key_finds_past_versions_though_the_period_is_excluded(project, key):
    plans = table("plan_history", f"{key} integer, valid_from date, valid_to date", [key])
    for _ in range(2):
        project.build(plans, tables=WITHOUT_THE_PERIOD)
        assert "WHERE" not in project.view("plan_history").parameters["sql_table_name"]


@pytest.mark.parametrize(("kind", "rules"), [("date", WITHOUT_THE_PERIOD), ("text", {})])
@pytest.mark.parametrize("column", ["seats integer", "name text"])
def test_measures_that_come_to_add_up_every_version_wait_for_a_person_once(project, column, kind, rules):
    project.build(table("t", f"plan_sk integer, {column}", ["plan_sk"]))
    with_versions = table("t", f"plan_sk integer, {column}, valid_from {kind}, valid_to {kind}", ["plan_sk"])
    for severity in ("error", "warning"):
        findings = project.build(with_versions, tables=rules).findings
        assert [each.severity for each in findings if each.code == "history-unusable"] == [severity]


def test_peoples_explore_of_such_a_view_gets_no_namesake(project):
    project.write("m.model.lkml", 'connection: "c"\ninclude: "/base/**/*.lkml"\nexplore: t {}')
    project.view_of("seats integer")
    project.view_of("seats integer, valid_from date, valid_to date")
    assert (project.lint(), project.view("t")["sum_seats"]["filters"]) == ([], [("is_counted", "yes")])


def test_a_log_of_changes_gets_no_number(project, duck):
    duck.run("CREATE TABLE t (amount INT, datastream_metadata STRUCT(uuid TEXT, change_type TEXT))")
    duck.run("CREATE TABLE merged (amount INT, datastream_metadata STRUCT(uuid TEXT))")
    project.generate(duck)
    assert (project.view("t").measures, project.view("merged").measures) == (
        set(),
        {"count", "sum_amount", "avg_amount"},
    )


def test_no_count_is_offered_that_an_arrays_join_would_multiply(project):
    assert project.view_of("name text, tags text[]").measures == set()
    assert project.view("t__tags").measures == {"count"}
    assert project.view_of("name text, tags text[]", ["name"]).measures == {"count"}


def test_a_count_that_is_there_stays_and_a_new_array_is_not_joined(project):
    project.view_of("name text")
    plan = project.build(table("t", "name text, tags text[]"))
    assert (held(plan), codes(plan), list(project.views())) == ([], ["array-without-key"], ["t"])
    assert project.view("t").measures == {"count"}


def test_a_count_that_a_joined_array_comes_to_multiply_leaves_the_explore(project, duck):
    project.view_of("name text, tags text[]", ["name"])
    plan = project.build(
        table("t", "name text, tags text[]"), tables={"t": {"aggregates": {"r": {"measures": "count"}}}}
    )
    assert ("key-changed" in held(plan), codes(plan)) == (True, ["array-without-key", "rollup-broken"])
    assert (project.view("t").measures, project.lint()) == ({"count"}, [])
    with pytest.raises(AssertionError, match=r"leaves out t\.count"):
        project.explore("t").query(duck, "t__tags.count", "t.count")


@pytest.mark.parametrize("opening", ["view: +t {", "view: # masked\n  +t {"])
def test_a_key_column_that_a_refinement_masks_leaves_the_key_and_gains_no_sum(project, opening):
    keyed = table("t", "a text, b integer", ["a", "b"])
    project.build(keyed)
    mask = "dimension: b { sql: MD5(CAST(${TABLE}.b AS TEXT)) ;; }"
    project.write("r.lkml", f'include: "/base/**/*.lkml"\n{opening} {mask} }}')
    assert "column-masked" in codes(project.build(keyed))
    assert project.view("t").measures == {"count"}
