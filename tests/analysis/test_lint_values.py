"""Filter expressions, the values of parameters, slips within SQL, and parts that do not fit one another."""

import pytest

from tests.analysis.test_language import found, in_view
from tests.support.workspace import codes, table

MODEL = (
    "view: a { dimension: id { type: number } dimension: s {} dimension: ok { type: yesno } measure: n { type: count } "
    "dimension_group: d { type: time } parameter: p {} } explore: a {}\n"
)
HOURLY = 'interval_trigger: "1 hour"'


def filtered(text):
    return in_view(f"measure: x {{ type: count filters: [{text}] }}")


def field(text, key="dimension"):
    return in_view(f"{key}: x {{ {text} }}")


def derived(text):
    return f"view: c {{ derived_table: {{ {text} }} }} explore: c {{}}"


def asserting(expression):
    query = "explore_source: a { column: total { field: a.n } }"
    return f"test: t {{ {query} assert: x {{ expression: {expression} ;; }} }}"


@pytest.mark.parametrize(
    "text",
    [
        *(
            filtered(f'id: "{each}"')
            for each in ("", "-NULL", "NOT 1, 2", "(0, inf)", "[1, 5)", ">=1 AND <1e3", "1 to 5")
        ),
        *(filtered(f'd_date: "{each}"') for each in ("3 days ago for 2 days", "FY2024-Q1", "before 2024/01/01 12:00")),
        filtered('ok: "Yes", s: "abc", d_month_name: "May", d_day_of_week: "-Monday"'),
        field('type: unquoted allowed_value: { label: "{{" value: "a_b" } default_value: "a^_b"', "parameter"),
        field("sql: ':)' || \"(\" -- it's fine\n ;;"),
        field("sql: {% if id._in_query %} ( {% else %} ( {% endif %} 1 ) ;;"),
        field("sql: {% condition p %} {% date_start d_date %} {% endcondition p %} {{ }} {% # any words %} ;;"),
        field("html: {% liquid\n assign total = 1\n %}{{ total }} {{ s._value }} ;; drill_fields: [d]"),
        derived(f'explore_source: a {{ column: d_date {{}} sorts: [d_date: desc] }} increment_key: "d_date" {HOURLY}'),
        derived("sql: SELECT {% parameter a.p %} ;; materialized_view: no"),
        asserting("${a.n} = 1 AND ${total} = 1"),
    ],
)
def test_what_fits_is_no_finding(project, text):
    assert found(project, MODEL + text) == []


@pytest.mark.parametrize(
    ("code", "text"),
    [
        *(
            ("invalid-filter", filtered(each))
            for each in ('id: "many"', 'id: ">"', 'id: "[1, 5"', 'd_month_num: "May"')
        ),
        ("invalid-filter", 'explore: +a { always_filter: { filters: [a.id: "many"] } }'),
        ("invalid-filter", derived('explore_source: a { filters: [a.n: "many"] }')),
        ("invalid-filter", field('type: number default_value: "many"', "filter")),
        ("unknown-field", filtered('d: "7 days"')),
        ("unknown-field", derived("explore_source: a { column: day { field: a.d } }")),
        ("unknown-field", derived(f'explore_source: a {{ column: id {{}} }} increment_key: "gone" {HOURLY}')),
        ("unknown-field", asserting("${a.id} = 1")),
        ("invalid-value", derived("explore_source: a { limit: -1 }")),
        ("invalid-value", derived("explore_source: a { sorts: [a.id: down] }")),
        ("conflicting-parameters", derived(f'sql_create: ${{SQL_TABLE_NAME}} ;; increment_key: "id" {HOURLY}')),
        ("wrong-sort-of-field", "explore: +a { query: q { dimensions: [s] pivots: [n] } }"),
    ],
)
def test_what_cannot_work_is_an_error(project, code, text):
    assert found(project, MODEL + text) == [(code, "error", 2)]


@pytest.mark.parametrize(
    ("code", "text"),
    [
        ("invalid-filter", filtered('ok: "true"')),
        ("invalid-filter", filtered('d_date: "last 7 dayz"')),
        ("unfit-value", field('type: unquoted allowed_value: { value: "a b" }', "parameter")),
        ("unfit-value", field('type: number default_value: "many"', "parameter")),
        ("unfit-value", field('allowed_value: { value: "a" } default_value: "b"', "parameter")),
        ("unfit-value", field("type: tier tiers: [10, 5]")),
        ("unfit-value", field("alias: [s]")),
        ("unfit-value", "explore: +a { fields: [-a.s] }"),
        *(("malformed-sql", field(f"sql: {each} ;;")) for each in ("$TABLE.x", "{TABLE}.x", "(1", "'a", "1; ", "@{c")),
        ("malformed-sql", asserting("${a.n} == 1")),
        ("wrong-sort-of-field", field("sql: {% parameter s %} ;;")),
        ("wrong-sort-of-field", field("sql: {% date_start id %} ;;")),
        ("wrong-sort-of-field", field("type: percent_of_total sql: ${id} ;;", "measure")),
        ("wrong-sort-of-field", derived(f'explore_source: a {{}} increment_key: "d_day_of_week" {HOURLY}')),
        ("liquid-error", field("html: {% if value %} a {% else if link %} b {% endif %} ;;")),
        ("liquid-error", field("html: {% if a.s.in_query %} a {% endif %} ;;")),
        ("unknown-variable", field("html: {{ i }} ;;")),
        ("unknown-explore", field("suggest_explore: gone suggest_dimension: s")),
        ("conflicting-parameters", derived(f"sql: SELECT {{% parameter a.p %}} ;; {HOURLY}")),
        ("conflicting-parameters", derived(f"explore_source: a {{ bind_all_filters: yes }} {HOURLY}")),
        ("missing-parameter", derived(f"sql_create: CREATE TABLE t ;; {HOURLY}")),
        ("missing-parameter", field('action: { label: "a" }')),
        ("missing-parameter", "explore: +a { always_filter: {} }"),
    ],
)
def test_what_looker_may_let_pass_is_a_warning(project, code, text):
    assert found(project, MODEL + text) == [(code, "warning", 2)]


@pytest.mark.parametrize(
    ("code", "text"),
    [
        ("duplicate-definition", "elements: [{name: a}, {name: a}]"),
        ("unfit-value", "rows: [{elements: [gone]}]"),
        ("unfit-value", "elements: [{name: a, listen: {Gone: a.s}}]"),
        ("missing-parameter", "filters: [{name: f, type: field_filter}]"),
    ],
)
def test_a_dashboards_parts_must_fit_unless_it_extends_another(project, code, text):
    assert found(project, f"- dashboard: d\n  {text}", "d.dashboard.lookml") == [(code, "warning", 2)]
    assert found(project, f"- dashboard: d\n  {text}\n  extends: e\n- dashboard: e", "d.dashboard.lookml") == []


def test_a_templates_faulty_filter_is_reported_and_does_not_stop_the_run(project, tmp_path):
    (tmp_path / "view_extras.lkml.j2").write_text('measure: x { type: count filters: [n: "many"] }')
    assert codes(project.plan(table("t", "n integer"), templates=tmp_path)) == ["invalid-filter"]
