import pytest

from lookgen.analysis.resolve import sources
from tests.support.workspace import codes, held, table

INCLUDE = 'include: "/base/**/*.view"\n'
DROP, RETYPE = "ALTER TABLE orders DROP coupon", "ALTER TABLE orders ALTER coupon TYPE INT"
DROP_TABLE = "DROP TABLE orders"
USE = "view: +orders { dimension: d { sql: ${coupon} ;; } }"
READ = 'view: +orders { dimension: d { sql: TRIM(${TABLE}."COUPON") ;; } }'


@pytest.fixture
def change(project, duck_in_memory):
    duck_in_memory.run("CREATE TABLE orders (id INT, coupon TEXT, made_at TIMESTAMP); CREATE TABLE users (id INT)")
    project.generate(duck_in_memory)

    def run(statement, **settings):
        duck_in_memory.run(statement)
        return project.generate(duck_in_memory, **settings)

    return run


def errors(result):
    return [(each.code, each.place, each.line) for each in result.findings if each.severity == "error"]


@pytest.mark.parametrize(
    ("lookml", "statement", "code"),
    [
        (USE, DROP, "unknown-field"),
        ("explore: users { join: o { from: orders sql_on: ${o.coupon} ;; } }", DROP, "unknown-field"),
        ("view: big { extends: [orders] drill_fields: [coupon] }", DROP, "unknown-field"),
        (
            "explore: orders { fields: [made_time] }",
            "ALTER TABLE orders ALTER made_at TYPE DATE",
            "unknown-field",
        ),
        ('view: +orders { dimension: coupon { label: "x" } }', DROP, "orphaned-refinement"),
        (READ, DROP, "dropped-column"),
        (
            "view: mine { sql_table_name: main.orders ;; dimension: d { sql: ${TABLE}.coupon ;; } }",
            DROP,
            "dropped-column",
        ),
        ("explore: orders { sql_always_where: orders.coupon > '' ;; }", DROP, "dropped-column"),
        ("view: +orders { dimension: d { sql: TRIM(coupon) ;; } }", DROP, "dropped-column"),
        ("view: +orders { dimension: d { sql: 'it\\'s' || ${TABLE}.coupon || 'x' ;; } }", DROP, "dropped-column"),
        ("view: o { sql_table_name: orders ;; dimension: coupon {} }", DROP, "dropped-column"),
        ("view: o { sql_table_name: orders ;; } explore: o { sql_always_where: o.coupon ;; }", DROP, "dropped-column"),
        ("view: o { sql_table_name: main.orders ;; }", DROP_TABLE, "dropped-column"),
        ("view: +orders { dimension: coupon { sql: TRIM(${EXTENDED}) ;; } }", DROP, "orphaned-refinement"),
        ('include: "//x/y" view: +orders { extends: [y] drill_fields: [coupon] }', DROP, "unknown-field"),
        ('include: "//x/y" explore: +y { join: orders {} }', DROP_TABLE, "unknown-view"),
        ('include: "//x/y" explore: y {}', "CREATE TABLE y (id INT)", "name-collision"),
        (USE + "view: o { extends: [orders] dimension: coupon { sql: 1 ;; } }", DROP, "unknown-field"),
        ("view: +orders { dimension: id { alias: [net] } }", "ALTER TABLE orders ADD net INT", "name-collision"),
        ("view: +orders {}", DROP_TABLE, "unknown-view"),
        ('explore: orders {} include: "//other/x"', DROP_TABLE, "unknown-view"),
        ('include: "/base/main/orders.view.lkml"', DROP_TABLE, "missing-include"),
        (USE, RETYPE, "field-changed"),
        (READ, RETYPE, "field-changed"),
        (
            "view: +orders { dimension: net { sql: 1 ;; } }",
            "ALTER TABLE orders ADD net INT",
            "name-collision",
        ),
        (
            "view: +orders { measure: net { type: count } }",
            "ALTER TABLE orders ADD net INT",
            "duplicate-field",
        ),
        (
            "view: +orders { dimension: k { primary_key: yes sql: 1 ;; } }",
            "ALTER TABLE orders ADD PRIMARY KEY (id)",
            "two-primary-keys",
        ),
    ],
)
def test_a_change_that_breaks_lookml_is_reported_and_one_that_does_not_is_silent(
    project, change, lookml, statement, code
):
    project.write("m.model.lkml", INCLUDE + lookml)
    assert set(codes(change("ALTER TABLE orders ADD unrelated INT"))) <= {"view-handwritten"}
    result = change(statement)
    assert (errors(result), result.needs_person) == ([(code, "m.model.lkml", 2)], True)


def test_old_faults_do_not_block(project, change):
    project.write("r.lkml", INCLUDE + "view: +orders { dimension: d { sql: ${never} ;; } } view: +nothing {}")
    assert not change(DROP).needs_person


def test_a_wider_type_of_the_same_kind_breaks_nothing(project, change):
    project.write("r.lkml", INCLUDE + "view: +orders { dimension: d { sql: ${id} ;; } }")
    assert change("ALTER TABLE orders ALTER id TYPE BIGINT").findings == []


def test_sql_may_still_read_a_column_that_a_rule_excludes(project, change):
    project.write("r.lkml", INCLUDE + READ)
    result = change("SELECT 1", tables={"orders": {"columns": {"coupon": {"exclude": True}}}})
    assert [(each.code, each.severity) for each in result.findings] == [("unguarded-reader", "warning")]


def test_a_file_that_cannot_be_parsed_counts_when_there_is_a_change(project, change):
    project.write("r.lkml", "view: +orders {")
    assert change("SELECT 1").findings == []
    assert errors(change("ALTER TABLE orders ADD x INT")) == [("syntax-error", "r.lkml", 1)]


def test_a_likely_rename_stands_for_the_faults_that_come_of_it(project, change):
    project.write("r.lkml", INCLUDE + USE)
    (finding,) = change("ALTER TABLE orders RENAME coupon TO voucher", diff=True).findings
    assert (finding.code, finding.severity, finding.place) == ("possible-rename", "error", "r.lkml")
    assert codes(change("SELECT 1", diff=True, ignore="possible-rename")) == ["unknown-field"]


@pytest.mark.usefixtures("stock_is_skipped")
def test_only_what_differs_and_what_people_lean_on_is_parsed(project, change, monkeypatch):
    change("CREATE TABLE unused (id INT)")
    parsed, parse = [], sources.parse
    monkeypatch.setattr(sources, "parse", lambda text, path: parsed.append(path) or parse(text, path))
    project.write("r.lkml", INCLUDE + USE + "explore: users {}")
    change("SELECT 1")
    change(DROP + "; CREATE TABLE newcomer (id INT)")
    assert set(parsed) == {"base/main/orders.view.lkml", "base/main/users.view.lkml", "r.lkml"}


def test_a_constant_is_read_as_what_it_holds(project, change):
    project.write("manifest.lkml", 'constant: CODE { value: "${TABLE}.coupon" } constant: S { value: "main" }')
    project.write("r.lkml", "view: o { sql_table_name: @{S}.orders ;; dimension: d { sql: @{CODE} ;; } }")
    assert errors(change(DROP)) == [("dropped-column", "r.lkml", 1)]


def test_a_field_that_people_have_overridden_does_not_change_with_its_column(project, change):
    project.write("r.lkml", INCLUDE + USE + "view: +orders { dimension: coupon { sql: 'x' ;; } }")
    assert change(RETYPE).findings == []


def test_an_old_fault_only_warns_when_its_view_arrives(project, change):
    project.write("r.lkml", INCLUDE + "view: +orders { dimension: d { sql: ${later.nope} ;; } }")
    result = change("CREATE TABLE later (id INT)")
    assert (codes(result), result.needs_person) == (["unknown-field"], False)


def test_a_clash_among_generated_fields_names_the_lines_that_they_are_on(project, change):
    project.write("r.lkml", INCLUDE + "view: +orders { dimension_group: made { timeframes: [date, minute] } }")
    (fault,) = (each for each in change("ALTER TABLE orders ADD made_minute INT").findings if each.severity == "error")
    lines = dict(enumerate(project.files()[fault.place].decode().split("\n"), 1))
    other = int(fault.message.rpartition("on line ")[2])
    assert (lines[fault.line], lines[other]) == ("  dimension: made_minute {", "  dimension_group: made {")


def with_html(project, view, html):
    users = table("users", "id integer")
    project.build(table("orders", "id integer, coupon text, value text, upcase text"), users)
    explore = "explore: orders { join: users { sql_on: ${users.id} = ${orders.id} ;; relationship: many_to_one } }"
    refinement = f"view: +{view} {{ dimension: id {{ html: {html} ;; }} }}"
    project.write("shop.model.lkml", f'connection: "c"\ninclude: "/base/**/*.view"\n{explore}\n{refinement}')
    assert project.lint() == []
    return project.plan(table("orders", "id integer"), users)


@pytest.mark.parametrize(
    ("view", "html"),
    [
        ("orders", "{{ coupon }}"),
        ("orders", "{{orders.coupon|upcase}}"),
        ("users", "{{ orders.coupon }}"),
        ("orders", "{% if value and coupon == 'x' %}!{% endif %}"),
        ("orders", "{{ value | append: coupon }}"),
    ],
)
def test_a_dropped_column_that_only_plain_liquid_reads_is_held(project, view, html):
    plan = with_html(project, view, html)
    assert any("orders.coupon, which was dropped" in finding.message for finding in plan.findings)
    assert held(plan, merge_removals=True)


@pytest.mark.parametrize(
    "html",
    [
        "{{ value | upcase }} {{ 'coupon' }} {{ no.thing }} {{ _user_attributes['coupon'] }}",
        "{% assign coupon = 1.5 %}{{ coupon }}",
        "{% raw %}{{ coupon }}{% endraw %} coupon",
    ],
)
def test_liquids_own_words_and_variables_are_no_readers(project, html):
    assert held(with_html(project, "orders", html), merge_removals=True) == []
