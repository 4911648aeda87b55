"""Generated joins and filters, compiled to SQL and matched against queries written out by hand."""

from datetime import date, timedelta

import pytest

from lookgen.catalog import ForeignKey, Partition
from tests.support.dbt import DbtTarget
from tests.support.workspace import codes, held, table

SHOP = """
    CREATE TABLE regions (id INT PRIMARY KEY, name TEXT);
    CREATE TABLE staff (id INT PRIMARY KEY, name TEXT, boss_id INT REFERENCES staff, region_id INT REFERENCES regions);
    CREATE TABLE days (day DATE PRIMARY KEY, holiday TEXT);
    CREATE TABLE prices (sku TEXT, size INT, price INT, PRIMARY KEY (sku, size));
    CREATE TABLE sales (
        id INT PRIMARY KEY, amount INT, sku TEXT, size INT, sold_on DATE REFERENCES days,
        seller INT REFERENCES staff, packer_id INT REFERENCES staff, FOREIGN KEY (sku, size) REFERENCES prices
    );
    INSERT INTO regions VALUES (1, 'North');
    INSERT INTO staff VALUES (1, 'Boss', NULL, 1);
    INSERT INTO staff VALUES (2, 'Clerk', 1, NULL);
    INSERT INTO days VALUES ('2024-01-01', 'New Year'), ('2024-01-02', NULL);
    INSERT INTO prices VALUES ('a', 1, 5), ('a', 2, 7);
    INSERT INTO sales VALUES
        (1, 10, 'a', 1, '2024-01-01', 1, 2), (2, 20, 'a', 2, '2024-01-02', 2, 2), (3, 40, NULL, NULL, NULL, NULL, 1);
"""
HISTORY = """
    CREATE TABLE plans (account INT, plan TEXT, fee INT, since TIMESTAMP, until TIMESTAMP, gone TEXT);
    INSERT INTO plans VALUES
        (1, 'free', 0, '2024-01-01', '2024-03-01', 'False'), (1, 'pro', 10, '2024-03-01', NULL, 'False'),
        (2, 'pro', 100, '2024-01-01', '2024-05-01', 'False'), (2, 'pro', 100, '2024-05-01', NULL, 'True'),
        (3, 'team', 1000, '2024-02-01', '9999-12-31', NULL);
    CREATE TABLE owners (account INT, owner TEXT, since TIMESTAMP, until TIMESTAMP);
    INSERT INTO owners VALUES (1, 'A', '2024-01-01', '2024-04-01'), (1, 'B', '2024-04-01', NULL);
    CREATE TABLE logins (id INT PRIMARY KEY, account INT, seen_at TIMESTAMP);
    INSERT INTO logins VALUES (1, 1, '2024-02-29'), (2, 1, '2024-03-01'), (3, 2, '2024-06-01'), (4, 9, NULL);
"""
VERSIONS = {"valid_from": "since", "valid_to": "until", "key": "account"}
HISTORY_RULES = {
    "plans": {"history": VERSIONS | {"deleted": "gone"}, "joins": {"owner": {"to": "owners", "columns": "account"}}},
    "owners": {"history": VERSIONS},
    "logins": {
        "joins": {
            "plan_now": {"to": "plans", "columns": "account"},
            "plan_then": {"to": "plans", "columns": "account", "at": "seen_at"},
        }
    },
}


@pytest.fixture(params=["duck", "postgres"])
def engine(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def generate(project, engine):
    def run(sql, **settings):
        engine.run(sql)
        result = project.generate(engine, **settings)
        assert (project.lint(), project.verify(engine, keys=True).outcome) == ([], "passed")
        assert project.generate(engine, **settings).outcome == "unchanged"
        return result

    return run


def test_joins_follow_every_kind_of_key_and_neither_lose_nor_double_a_row(generate, project, engine):
    assert generate(SHOP, explores=True).findings == []
    sales = project.explore("sales")
    assert set(sales.joins) == {"days", "prices", "seller_staff", "packer_staff"}
    assert sales.query(engine, "sales.count", "sales.sum_amount", every_join=True) == [(3, 70)]
    fields = "sales.id", "days.holiday", "prices.price", "seller_staff.name", "packer_staff.name"
    assert sales.query(engine, *fields) == engine.run("""
        SELECT id, (SELECT holiday FROM days WHERE day = sold_on),
               (SELECT price FROM prices p WHERE (p.sku, p.size) = (s.sku, s.size)),
               (SELECT name FROM staff WHERE id = seller), (SELECT name FROM staff WHERE id = packer_id)
        FROM sales s ORDER BY id
    """)
    bosses = project.explore("staff").query(engine, "staff.name", "boss_staff.name", "regions.name")
    assert bosses == [("Boss", None, "North"), ("Clerk", "Boss", None)]
    assert project.view("sales").measures == {"count", "sum_amount", "avg_amount"}


def test_verify_finds_a_join_that_does_not_compile(generate, project, engine):
    generate(SHOP, explores="sales")
    project.write("r.lkml", 'include: "/base/*/sales.explore"\nexplore: +sales { join: days {\n sql_on: days.no ;; } }')
    result = project.verify(engine)
    assert ([(each.place, each.line) for each in result.findings], result.counts["joins"]) == ([("r.lkml", 3)], 3)


@pytest.mark.parametrize(
    ("filters", "fees"),
    [
        ({}, 1010),
        ({"plans.as_of": "2024-02-29 23:59:59"}, 1100),
        ({"plans.as_of": "2024-03-01"}, 1110),
        ({"plans.as_of": "2024-05-01"}, 1010),
        ({"plans.as_of": "2023-01-01"}, None),
        ({"plans.is_current": "yes, no"}, 1210),
    ],
)
def test_a_history_shows_one_version_of_each_entity_unless_asked(generate, project, engine, filters, fees):
    generate(HISTORY, tables=HISTORY_RULES)
    assert project.view("plans").measures == {"count"}
    rows = project.explore("plans").query(engine, "plans.primary_key", "plans.fee", filters=filters)
    assert (sum(fee for _, fee in rows) if rows else None) == fees


def test_a_join_to_a_history_takes_the_current_version_or_that_at_a_time(generate, project, engine):
    generate(HISTORY, tables=HISTORY_RULES)
    logins = project.explore("logins")
    assert logins.query(engine, "logins.id", "plan_now.plan", "plan_then.plan", "logins.count") == [
        *((1, "pro", "free", 1), (2, "pro", "pro", 1), (3, None, None, 1), (4, None, None, 1))
    ]


def test_a_join_to_a_history_follows_its_as_of_filter(generate, project, engine):
    generate(HISTORY, tables=HISTORY_RULES)
    found = project.explore("logins").query(
        engine, "plan_now.plan", "logins.count", filters={"plan_now.as_of": "2024-02-01"}
    )
    assert (found, project.verify(engine).counts["joins"]) == ([("free", 2), ("pro", 1), (None, 1)], 3)


@pytest.mark.parametrize(("end", "rule"), [("infinity", {}), ("2999-12-31", {"current": "2999-12-31"})])
def test_a_join_on_a_versions_own_key_takes_that_version(generate, project, engine, end, rule):
    sql = f"""
        CREATE TABLE dim (sk INT PRIMARY KEY, account INT, tier TEXT, since TIMESTAMP, until TIMESTAMP);
        CREATE TABLE fact (sk INT REFERENCES dim, amount INT);
        INSERT INTO dim VALUES (1, 1, 'free', '2024-01-01', '2024-03-01'), (2, 1, 'pro', '2024-03-01', '{end}');
        INSERT INTO fact VALUES (1, 10), (2, 5);
    """
    generate(sql, explores=True, tables={"dim": {"history": VERSIONS | rule}})
    assert project.explore("fact").query(engine, "dim.tier", "fact.sum_amount") == [("free", 10), ("pro", 5)]
    assert project.explore("dim").query(engine, "dim.tier") == [("pro",)]


def test_two_histories_join_where_their_versions_overlap(generate, project, engine):
    generate(HISTORY, tables=HISTORY_RULES)

    def owners(filters):
        fields = "plans.plan", "owner.owner"
        return project.explore("plans").query(engine, *fields, filters={"plans.account": "1"} | filters)

    assert owners({"plans.is_current": "yes, no"}) == [("free", "A"), ("pro", "A"), ("pro", "B")]
    assert owners({}) == [("pro", "B")]
    assert owners({"plans.as_of": "2024-03-15"}) == [("pro", "A")]


def test_a_partitioned_table_is_always_filtered_and_a_join_to_it_loses_no_match(generate, project, engine):
    old, recent = (date.today() - timedelta(days) for days in (100, 2))
    sql = f"""
        CREATE TABLE visits (id INT PRIMARY KEY, day DATE, page TEXT);
        CREATE TABLE sales (id INT PRIMARY KEY, visit_id INT REFERENCES visits);
        INSERT INTO visits VALUES (1, '{old}', 'old'), (2, '{recent}', 'new');
        INSERT INTO sales VALUES (1, 1), (2, 2);
    """
    generate(sql, explores="sales", tables={"visits": {"partition_column": "day", "partition_period": "7 days"}})
    assert project.explore("visits").query(engine, "visits.page") == [("new",)]
    sales = project.explore("sales")
    assert sales.query(engine, "sales.id", "visits.page") == [(1, "old"), (2, "new")]
    narrowed = sales.query(engine, "sales.id", "visits.page", filters={"visits.partition_filter": "7 days"})
    assert narrowed == [(1, None), (2, "new")]


@pytest.mark.parametrize("column", ["day", "gone", ""])
def test_a_required_partition_column_that_is_left_out_or_unknown_costs_only_its_table(project, column):
    visits = table("visits", "id integer, day date", partition=Partition(column, required=True))
    plan = project.plan(visits, table("t", "id integer"), tables={"visits": {"columns": {"day": {"exclude": True}}}})
    assert (plan.views, [each.code for each in plan.findings]) == (1, ["table-unreadable"])


def test_a_partitioned_history_has_both_defaults(generate, project, engine):
    rule = {"history": VERSIONS, "partition_column": "since", "partition_period": "99999 days"}
    generate(HISTORY, tables={"owners": rule})
    owners = project.explore("owners")
    assert owners.query(engine, "owners.owner") == [("B",)]
    assert owners.query(engine, "owners.owner", filters={"owners.as_of": "2024-02-01"}) == [("A",)]


def test_a_weekly_total_from_a_daily_rollup_equals_that_from_raw_rows(generate, project, engine):
    sql = """
        CREATE TABLE pageview AS SELECT n AS ms, CASE WHEN n % 3 = 0 THEN 'iOS' ELSE 'Android' END AS platform,
            TIMESTAMP '2024-01-01' + n * INTERVAL '7 hours' AS occurred_at FROM generate_series(1, 60) AS t (n)
    """
    rollup = {"measures": ["count", "sum_ms"], "dimensions": ["occurred_at::day"], "filters": {"platform": "Android"}}
    generate(sql, tables={"pageview": {"aggregates": {"event_counts": rollup}}})
    explore = project.explore("pageview")
    table = explore.rollup("event_counts")
    daily = explore.sql(table["dimensions"] + table["measures"], dict(table["filters"]))
    weekly = engine.run(f"SELECT SUM(c1), SUM(c2) FROM ({daily}) AS d GROUP BY DATE_TRUNC('week', c0) ORDER BY 2")
    assert len(weekly) == 3
    assert weekly == engine.run("""
        SELECT COUNT(*), SUM(ms) FROM pageview WHERE platform = 'Android'
        GROUP BY DATE_TRUNC('week', occurred_at) ORDER BY 2
    """)


def test_data_tests_fail_exactly_on_a_bad_key(project, duck):
    duck.run("CREATE TABLE t AS FROM (VALUES (1, 1), (2, 1), (3, NULL)) AS t (good, bad)")
    for key, passes in (("good", True), ("bad", False)):
        project.generate(duck, explores=True, data_tests=True, tables={"t": {"primary_key": key}})
        explore = project.explore("t")
        unique, not_null = (test.find("explore_source") for test in explore.tests)
        counts = explore.query(duck, *(column["field"] for column in unique.find_all("column")))
        nulls = explore.query(duck, not_null.find("column")["field"], filters=dict(not_null["filters"]))
        assert (all(rows == 1 for _, rows in counts), not nulls, project.lint()) == (passes, passes, [])


def linked(name, **joins):
    made = table(name, dict.fromkeys(["id", *joins], "integer"), ["id"])
    made.foreign_keys = [
        ForeignKey((column,), made.name._replace(table=target), ()) for column, target in joins.items()
    ]
    return made


def test_joins_go_as_deep_as_asked_and_cycles_end(project):
    ring = linked("a", b_id="b"), linked("b", c_id="c"), linked("c", d_id="d"), linked("d", a_id="a")
    for depth, joins in ((1, "b"), (2, "b c"), (9, "b c d")):
        project.build(*ring, explores="a", join_depth=depth)
        assert list(project.explore("a").joins) == joins.split()


def test_a_join_keeps_its_name_when_a_second_way_arrives_and_its_loss_is_held(project):
    users = linked("users")
    project.build(linked("orders", buyer_id="users"), users, explores="orders")
    plan = project.build(linked("orders", buyer_id="users", agent_id="users"), users, explores="orders")
    assert {name: join["sql_on"][:19] for name, join in project.explore("orders").joins.items()} == {
        "users": "${orders.buyer_id} ",
        "agent_users": "${orders.agent_id} ",
    }
    assert held(plan) == []
    plan = project.build(
        table("orders", "id integer, buyer_id integer, agent_id integer", ["id"]), users, explores="orders"
    )
    assert held(plan) == ["view-removed"]


def test_a_rule_takes_over_a_declared_joins_name_and_keeps_it_on_other_columns(project):
    tables = linked("orders", user_id="users"), linked("users", team_id="teams"), linked("teams")
    project.build(*tables, explores="orders")
    for column, holds in (("user_id", []), ("id", ["repointed"])):
        plan = project.build(
            *tables, explores="orders", tables={"orders": {"joins": {"users": {"to": "users", "columns": column}}}}
        )
        assert project.explore("orders").joins["users"]["sql_on"].startswith(f"${{orders.{column}}}")
        assert (held(plan), "teams" in project.explore("orders").joins) == (
            holds,
            True,
        )


def test_a_join_outside_the_scope_or_to_rows_that_may_repeat_is_left_out_with_a_word(project):
    tables = linked("orders", a_id="elsewhere", b_id="keyless"), table("keyless", "id integer")
    rules = {"orders": {"joins": {"same": {"to": "keyless", "columns": "id", "to_columns": "id"}}}}
    assert codes(project.build(*tables, explores=True, tables=rules)) == ["join-skipped"] * 3
    assert project.explore("orders").joins == {}


def test_a_narrower_run_keeps_its_joins_and_does_not_break_anothers_explore_unseen(project):
    tables = linked("orders", user_id="users"), linked("users")
    project.build(*tables, explores=True)
    assert project.build(*tables, explores=True, include="orders").paths == []
    for columns, key, is_stale in (
        ("code text", [], True),
        ("id integer", [], True),
        ("id integer, x text", ["id"], False),
    ):
        plan = project.plan(tables[0], table("users", columns, key), explores=True, include="users")
        assert ("explore-stale" in codes(plan)) == is_stale


@pytest.mark.parametrize(
    ("rule", "key"),
    [
        ({"dimensions": "seen_at::day"}, None),
        ({"dimensions": "seen_at::month, edited_at::day", "incremental": True}, "seen_month"),
        ({"dimensions": "seen_at::day", "filters": {"seen_at": "7 days"}, "incremental": True}, None),
    ],
)
def test_a_rollup_is_rebuilt_whole_unless_asked_to_grow_along_its_first_time_column(project, rule, key):
    rules = {"t": {"aggregates": {"r": {"measures": "count", **rule}}}}
    project.build(table("t", "seen_at timestamp, edited_at timestamp"), tables=rules)
    assert project.explore("t").rollup("r").get("increment_key") == key


def test_a_rule_that_cannot_apply_says_so(project):
    rules = {
        "partition_period": "7 days",
        "columns": {"n": {"split": ","}},
        "joins": {"j": {"to": "t", "columns": "n", "at": "n"}},
    }
    plan = project.build(table("t", "n integer", ["n"]), tables={"t": rules})
    assert codes(plan) == ["join-skipped", "rule-unused", "rule-unused"]


def test_metriql_filters_are_all_kept_or_the_rollup_is_skipped(project, tmp_path, duck):
    def rollup(*filters):
        given = [{"dimension": "os", "operator": operator, "value": value} for operator, value in filters]
        return {"measures": "count", "dimensions": "os", "filters": given}

    duck.run("CREATE TABLE t (os TEXT)")
    aggregates = {"neither": rollup(("not_equals", "a"), ("not_equals", "b")), "empty": rollup(("not_in", []))}
    aggregates["both"] = rollup(("equals", "a"), ("equals", "b"))
    dbt = DbtTarget(tmp_path / "target", project)
    dbt.model("t", meta={"metriql": {"aggregates": aggregates}})
    assert codes(dbt.generate(warehouse=duck.warehouse)) == ["metriql-skipped"] * 2
    assert project.explore("t").rollup("neither")["filters"] == [("t.os", "-a,-b")]


WEB, PAID = ({"dimension": name, "operator": "equals", "value": name} for name in ("web", "paid"))


@pytest.mark.parametrize(
    ("always", "values"),
    [
        (WEB, (2, 3, 1)),
        ([WEB, PAID], (1, 1, 1)),
        ([[WEB, PAID]], (3, 7, 5)),
        ([[WEB, PAID], {"dimension": "n", "operator": "greater_than", "value": 1}], (2, 6, 4)),
        ([WEB, {"dimension": "web", "operator": "starts_with", "value": "w"}], None),
        ([{"measure": "total", "operator": "equals", "value": 1}], None),
    ],
)
def test_metriqls_always_filters_apply_to_its_measures_or_there_are_none(project, duck, tmp_path, always, values):
    duck.run("""
        CREATE TABLE t AS FROM (VALUES ('web', 'paid', 1), ('web', '', 2), ('', 'paid', 4), ('', '', 8))
            AS t (web, paid, n)
    """)
    total = {"aggregation": "sum", "column": "n"}
    measures = {"events": {"aggregation": "count"}, "total": total, "paid_total": total | {"filters": [PAID]}}
    dbt = DbtTarget(tmp_path / "target", project)
    dbt.model("t", meta={"metriql": {"measures": measures, "always_filters": always}})
    result, view = dbt.generate(warehouse=duck.warehouse), project.view("t")
    if values:
        assert (codes(result), view.query(duck, *measures)) == ([], [values])
    else:
        assert (codes(result), view.measures & measures.keys()) == (["metriql-skipped"] * 3, set())


def test_a_rollup_reports_what_cannot_roll_up_or_has_gone(project):
    rules = {
        "t": {
            "columns": {"user_name": {"measures": "count_distinct"}},
            "aggregates": {"hourly": {"measures": "count, count_distinct_user_name", "dimensions": "at::hour"}},
        }
    }
    assert codes(project.build(table("t", "at timestamp, user_name text"), tables=rules, datagroup="etl")) == [
        "rollup-partial"
    ]
    assert project.explore("t").rollup("hourly") == {
        "dimensions": ["t.at_hour"],
        "measures": ["t.count"],
        "datagroup_trigger": "etl",
    }
    plan = project.build(table("t", "user_name text"), tables=rules)
    assert (codes(plan), held(plan, merge_removals=True)) == (["rollup-broken"], ["breakage"])
    assert project.explore("t").block.find("aggregate_table") is None


def test_a_snapshots_own_column_names_and_end_date_are_honoured(project, duck, tmp_path):
    duck.run("""
        CREATE TABLE s AS FROM (VALUES
            ('v1', 1, DATE '2024-01-01', DATE '2024-02-01', 'False'), ('v2', 1, '2024-02-01', '2100-01-01', 'False'),
            ('v3', 2, '2024-01-01', NULL, 'False'), ('v4', 3, '2024-01-01', '2100-01-01', 'True')
        ) AS t (dbt_scd_id, id, dbt_valid_from, ended, dbt_is_deleted)
    """)
    dbt = DbtTarget(tmp_path / "target", project)
    config = {"snapshot_meta_column_names": {"dbt_valid_to": "ended"}, "dbt_valid_to_current": "DATE '2100-01-01'"}
    dbt.model("s", kind="snapshot", config=config | {"unique_key": "id"})
    dbt.generate(warehouse=duck.warehouse, resources="snapshots")
    assert project.explore("s").query(duck, "s.dbt_scd_id") == [("v2",), ("v3",)]


def test_metriql_annotations_give_measures_dimensions_joins_and_rollups(project, duck, tmp_path):
    duck.run("""
        CREATE TABLE users AS SELECT 1 AS id, 'FR' AS country;
        CREATE TABLE events AS FROM (VALUES (1, 'a', 5, DATE '2024-01-01'), (1, 'b', 7, '2024-01-02'))
            AS t (who, os, ms, on_day)
    """)
    dbt = DbtTarget(tmp_path / "target", project)
    dbt.model("users", meta={"metriql": {"dimensions": {"id": {"column": "id", "primary": True}}}})
    on_b = {"dimension": "platform", "operator": "equals", "value": "B"}
    metriql = {
        "measures": [
            {"total_events": {"aggregation": "count"}},
            {"people": {"aggregation": "approximate_unique", "column": "who"}},
            {"time_on_b": {"aggregation": "sum", "sql": "{TABLE}.ms * 2", "filters": [on_b]}},
            {"running": {"sql": "sum(ms) over ()", "window": True}},
        ],
        "dimensions": {"platform": {"sql": "UPPER({TABLE}.os)"}},
        "mappings": {"event_timestamp": "on_day"},
        "relations": {"person": {"to": "ref('users')", "source": "who", "target": "id"}},
        "aggregates": {
            "daily": {"measures": ["total_events", "people"], "dimensions": ["person.country"], "filters": [on_b]}
        },
    }
    dbt.model("events", meta={"metriql": metriql}, columns={"ms": {"meta": {"metriql.dimension": {"label": "Time"}}}})
    assert (codes(dbt.generate(warehouse=duck.warehouse)), project.lint()) == (["metriql-skipped"], [])
    events = project.explore("events")
    assert events.query(duck, "person.country", "events.total_events", "events.people", "events.time_on_b") == [
        ("FR", 2, 1, 14)
    ]
    daily = events.rollup("daily")
    assert (daily["dimensions"], daily["filters"]) == (
        ["events.on_day_date", "person.country"],
        [("events.platform", "B")],
    )
    assert (daily["measures"], project.view("events")["ms"]["label"]) == (
        ["events.total_events", "events.people"],
        "Time",
    )
