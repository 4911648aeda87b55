from datetime import date

import pytest

from lookgen import SettingsError
from tests.support.workspace import codes, held, table


def columns(**rules):
    return {"*": {"columns": rules}}


def test_a_rule_names_keys_and_labels_a_table(project):
    rule = {
        "name": "orders",
        "primary_key": "ORDER_NO",
        "label": 'The "Orders"',
        "columns": {"amount": {"value_format_name": "usd", "measures": ["sum", "max", "count_distinct"]}},
    }
    project.build(table("marts.fct_orders", "order_no integer, amount numeric"), tables={"MARTS.fct_*": rule})
    view = project.view("orders")
    assert (view.key, view.parameters["label"]) == ("order_no", 'The "Orders"')
    formats = {name: view[name].get("value_format_name") for name in view.measures}
    assert formats == {"count": None, "sum_amount": "usd", "max_amount": "usd", "count_distinct_amount": None}


def test_later_rules_win(project):
    rules = {"*": {"columns": {"*": {"hidden": True}}}, "t": {"columns": {"b": {"hidden": False}}}}
    view = project.view_of("a text, b text", tables=rules)
    assert (view["a"]["hidden"], view["b"]["hidden"]) == ("yes", "no")


def test_a_parameter_replaces_the_generated_one(project):
    rule = {"type": "string", "description": "Mine", "link": {"label": "Go", "url": "/x?{{ value }}"}}
    field = project.view_of({"n": ("integer", "Theirs")}, tables=columns(n=rule))["n"]
    assert (field["type"], field["description"]) == ("string", "Mine")
    assert "link" in field


def test_hidden_and_grants_cover_every_field_of_a_column_whatever_the_template(project, tmp_path):
    (tmp_path / "measures").mkdir()
    (tmp_path / "measures/number.lkml.j2").write_text("measure: top { type: max sql: << field.ref >> ;; }")
    rules = columns(pay={"hidden": True, "required_access_grants": "hr"})
    view = project.view_of("pay integer, day date", ["pay", "day"], tables=rules, templates=tmp_path)
    for name in ("pay", "top", "primary_key"):
        assert (view[name]["hidden"], view[name]["required_access_grants"]) == ("yes", ["hr"])


def test_an_excluded_column_leaves_no_trace(project):
    plan = project.build(
        table("t", "id integer, ssn_name text", ["id", "ssn_name"]),
        tables=columns(ssn_name={"exclude": True}),
    )
    assert b"ssn" not in project.files()["base/public/t.view.lkml"]
    assert codes(plan) == ["key-left-out"]


def test_an_excluded_table_loses_its_view(project):
    tables = table("a", "id integer"), table("b", "id integer")
    project.build(*tables)
    project.build(*tables, tables={"b": {"exclude": True}})
    assert set(project.views()) == {"a"}


def test_a_name_rule_renames_every_field_and_removing_it_renames_them_back(project):
    project.view_of("amt integer")
    assert set(project.view_of("amt integer", tables=columns(amt={"name": "x"})).fields) == {
        *("count", "x", "sum_x", "avg_x")
    }
    assert set(project.view_of("amt integer").fields) == {"count", "amt", "sum_amt", "avg_amt"}


def test_rules_can_swap_names(project):
    tables = table("a", "x text, y text"), table("b", "x text, y text")
    project.build(*tables)
    rules = {"a": {"name": "b", "columns": {"x": {"name": "y"}, "y": {"name": "x"}}}, "b": {"name": "a"}}
    project.build(*tables, tables=rules)
    view = project.view("b")
    assert (view.parameters["sql_table_name"], view.sql("x")) == ('"public"."a"', 't."y"')


def test_a_rule_waits_for_a_name_that_is_taken(project):
    rules = columns(new={"name": "old"})
    project.view_of("old text")
    plan = project.build(table("t", "old text, new text"), tables=rules)
    assert (codes(plan), project.view("t").sql("old")) == (["name-taken"], 't."old"')
    assert project.view_of("new text", tables=rules).sql("old") == 't."new"'


def test_a_key_may_be_a_generated_name(project):
    rules = {"a_orders": {"columns": {key: {"hidden": True} for key in ("full_name", "created", "count_column")}}}
    spec = "FullName text, created_at timestamp, count text"
    project.build(table("a.orders", spec), table("b.orders", spec), tables=rules)
    hidden = {name: {n for n, f in view.fields.items() if "hidden" in f} for name, view in project.views().items()}
    assert {"full_name", "created_date", "count_column"} <= hidden["a_orders"]
    assert hidden["b_orders"] == set()


def test_a_rule_keeps_its_match_when_a_lookalike_arrives(project):
    rules = columns(home_email={"exclude": True}, user_id={"name": "uid"})
    project.view_of("HomeEmail text, UserId text", tables=rules)
    view = project.view_of("HomeEmail text, home_email text, UserId text, user_id text", tables=rules)
    assert {name: view.sql(name) for name in view.fields if name != "count"} == {
        "uid": 't."UserId"',
        "user_id": 't."user_id"',
    }


def test_a_rule_cannot_exclude_by_a_fallback_name_that_would_not_last(project):
    with pytest.raises(SettingsError, match=r'Use the source name, "db.b.pay"'):
        project.build(table("a.pay", "n text"), table("b.pay", "n text"), tables={"b_pay": {"exclude": True}})


def test_measures_follow_a_rules_type_and_sql(project):
    rules = columns(
        age={"type": "tier", "tiers": [0, 18]},
        seen={"timeframes": ["date"], "sql": "${TABLE}.seen + 1", "measures": ["max"]},
        sent_at={"datatype": "epoch"},
    )
    view = project.view_of("age integer, seen date, sent_at bigint", tables=rules)
    assert (view.measures, view.sql("max_seen")) == ({"count", "max_seen"}, "MAX(t.seen + 1)")
    assert view["sent_time"]["datatype"] == "epoch"


def test_a_rule_that_matches_nothing_is_reported(project):
    rules = {"ordrs": {"label": "x"}, "orders": {"columns": {"emial": {"exclude": True}}}}
    plan = project.build(table("orders", "email text"), tables=rules)
    assert sorted(finding.fix for finding in plan.findings) == [
        'Did you mean "email"?',
        'Did you mean "orders"?',
    ]


def test_a_key_rule_with_a_missing_column_is_an_error_unless_it_is_a_glob(project):
    assert project.view_of("code text", ["code"], tables={"*": {"primary_key": ["id"]}}).key == "code"
    with pytest.raises(SettingsError, match="primary_key names id"):
        project.view_of("code text", tables={"t": {"primary_key": ["id"]}})


def test_a_rule_that_names_a_missing_field_stops_the_run_or_where_looker_passes_over_it_the_merge(project):
    with pytest.raises(SettingsError, match=r"t\.coupon, which does not exist"):
        project.view_of("id integer", tables={"t": {"columns": {"id": {"order_by_field": "coupon"}}}})
    assert project.files() == {}
    plan = project.plan(table("t", "id integer"), tables={"t": {"drill_fields": ["id", "coupon"]}})
    assert (held(plan), codes(plan)) == (["breakage"], ["unknown-field"])


def test_a_measure_that_does_not_fit_is_reported(project):
    plan = project.build(table("t", "s text"), tables=columns(s={"measures": ["sum", "count_distinct"]}))
    assert (codes(plan), project.view("t").measures) == (["measure-unfit"], {"count", "count_distinct_s"})


def test_rules_pick_by_tag(project):
    people = table("people", "id integer, ssn text, pay integer")
    people.columns[1].tags = frozenset({"pii", "pii="})
    people.columns[2].tags = frozenset({"class", "class=secret"})
    secret = table("secret", "id integer", tags=frozenset({"private"}))
    rules = {
        "*": {"columns": {"tag:PII": {"exclude": True}, "tag:class=secret": {"measures": []}}},
        "tag:private": {"exclude": True},
    }
    project.build(people, secret, tables=rules)
    assert {name: set(view.fields) for name, view in project.views().items()} == {"people": {"id", "pay", "count"}}


@pytest.mark.parametrize("line_break", ["\n", "\r\n"])
def test_sql_of_several_lines_reaches_the_file_unchanged(project, duck, line_break):
    duck.run("CREATE TABLE t AS SELECT 'x' AS a, DATE '2024-01-01' AS d")
    sql = "${TABLE}.a || 'one\n\n  two'\n|| 'three'"
    day = {"sql": "${TABLE}.d + LENGTH('\n')::INT", "timeframes": "date", "measures": "max"}
    project.generate(duck, tables=columns(a={"sql": sql.replace("\n", line_break)}, d=day))
    assert sql.encode() in project.files()["base/main/t.view.lkml"]
    assert project.view("t").query(duck, "a", "max_d") == [("xone\n\n  twothree", date(2024, 1, 2))]
