import re
import shutil
from pathlib import Path

import pytest

import lookgen
from lookgen import SettingsError
from tests.support.workspace import codes


@pytest.mark.parametrize(
    "fields",
    [
        "dimension: id { primary_key: yes type: number sql: ${TABLE}.id ;; }",
        'dimension: AMOUNT { type: number sql: ${TABLE}."AMOUNT" ;; } dimension: paid { sql: ${TABLE}.paid ;; }',
        "dimension: country {}",
        "dimension: status { sql: ${TABLE}.status_code ;; } dimension: status_code { sql: ${TABLE}.status ;; }",
        "dimension: made { type: date sql: ${TABLE}.made_at ;; }",
        "dimension_group: day { type: time timeframes: [time, week] sql: ${TABLE}.day ;; }",
        "dimension_group: at { type: time sql: ${TABLE}.status ;; convert_tz: no }",
        "dimension_group: loaded { type: time timeframes: [date] sql: ${TABLE}._fivetran_synced ;; }",
        "dimension: town { type: string sql: ${TABLE}.geo.city ;; } measure: count { type: count }",
    ],
)
def test_what_only_selects_a_column_leaves_the_hand_written_file(team, fields):
    assert team.view(fields) == ""


@pytest.mark.parametrize(
    ("fields", "kept"),
    [
        (
            "dimension: ssn { sql: ${TABLE}.ssn ;; required_access_grants: [hr] }",
            "dimension: ssn { required_access_grants: [hr] }",
        ),
        ("dimension: ssn { type: string sql: md5(${TABLE}.ssn) ;; }", "dimension: ssn { sql: md5(${TABLE}.ssn) ;; }"),
        (
            "dimension: a { sql: ${TABLE}.ssn ;; } dimension: b { sql: ${TABLE}.ssn ;; }",
            "dimension: b { sql: ${TABLE}.ssn ;; }",
        ),
        ("dimension: status { primary_key: yes }", "dimension: status { primary_key: yes }"),
        ("dimension: count { sql: ${TABLE}.count ;; }", "dimension: count { sql: ${TABLE}.count ;; }"),
        (
            "measure: count { type: count_distinct sql: ${TABLE}.id ;; }",
            "measure: count { type: count_distinct sql: ${TABLE}.id ;; }",
        ),
        ("dimension: gone { hidden: yes }", "dimension: gone { sql: ${TABLE}.gone ;; hidden: yes }"),
        ("measure: gone { hidden: yes }", "measure: gone { # lookgen: ignore orphaned-refinement\n hidden: yes }"),
        ("dimension: ssn { # why\n sql: ${TABLE}.ssn ;;\n}", "dimension: ssn { # why\n}"),
    ],
)
def test_what_differs_stays(team, fields, kept):
    assert team.view(fields) == kept


@pytest.mark.parametrize(
    "table",
    [
        '"MAIN"."Orders"',
        "`main.orders`",
        "@{schema}.orders",
        "(select * from main.orders)",
        '( "main"."orders" )',
        "{{ _user_attributes['schema'] }}.orders",
        "{% if _user_attributes['env'] == 'x' %} dev.orders {% else %} main.orders {% endif %}",
        "\n-- if prod -- main.orders\n-- if dev -- dev.orders\n",
    ],
)
def test_a_view_is_matched_by_the_table_that_it_reads(team, table):
    team.duck.run("CREATE SCHEMA dev; CREATE TABLE dev.orders (id INT)")
    team.project.write("manifest.lkml", 'constant: schema { value: "main" }')
    team.view("", table)
    assert [path for path in team.project.files() if path.endswith("/v.view.lkml")] == [
        "base/main/v.view.lkml",
        "views/v.view.lkml",
    ]


def test_extends_in_both_directions_and_refinements_go_on_working(team):
    files = {
        "views/a.lkml": 'view: common { extension: required dimension: status { type: number description: "Ours" } }',
        "views/b.lkml": "view: v { extends: [common] sql_table_name: orders ;; dimension: status {} }",
        "views/c.lkml": 'view: child { extends: [v] } view: +v { dimension: status { label: "S" } } explore: child {}',
    }
    assert team.adopt(files).counts["adopted"] == 1


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        (
            {"views/v.lkml": 'view: +v { label: "Later" } view: v { sql_table_name: orders ;; label: "First" }'},
            "this would change: view v: label",
        ),
        ({"views/v.lkml": "view: v { sql_table_name: orders ;; dimension: +state {} }"}, "+state has a +"),
        ({"views/v.lkml": "view: v { sql_table_name: orders ;; set: +s { fields: [] } }"}, "has a +"),
        ({"views/a.lkml": "view: orders {}"}, "its table's is orders"),
        ({"other/v.lkml": "view: v { derived_table: { sql: SELECT 1 ;; } }"}, "another view of that name"),
        ({"views/v.lkml": "view: v { sql_table_name: elsewhere.main.orders ;; }"}, "was not found, only"),
        ({"views/v.lkml": "view: v { sql_table_name: (SELECT * FROM orders WHERE paid) ;; }"}, "not the name of a"),
        ({"views/v.lkml": "view: v { sql_table_name: (SELECT 1) ;; }"}, "not the name of a table"),
    ],
)
def test_a_view_that_would_differ_is_left_untouched_with_the_reason(team, files, reason):
    files = {"views/v.lkml": 'view: v { sql_table_name: orders ;; label: "First" }'} | files
    (finding,) = team.adopt(files).findings
    assert (finding.code, reason in finding.message) == ("view-left", True), finding
    assert team.text("views/v.lkml") == files["views/v.lkml"]


@pytest.mark.parametrize("ending", ["", "final: yes"])
def test_a_refinement_that_is_included_before_the_view_still_has_the_last_word(team, ending):
    early, late = f'view: +v {{ label: "Later" {ending} }}', 'view: +w { label: "Last" }'
    team.duck.run("CREATE TABLE w (id INT)")
    views = 'view: v { sql_table_name: orders ;; label: "First" } view: w { label: "First" }'
    assert team.adopt({"views/a.lkml": early, "views/v.lkml": views, "views/z.lkml": late}).views == 2
    assert (team.text("views/a.lkml"), team.text("views/z.lkml")) == (f'include: "/views/v.lkml"\n\n{early}', late)


def test_a_refinement_that_the_views_file_includes_gets_no_circular_include(team):
    refinement = "view: +v { measure: n { type: count } }"
    files = {
        "other/a.lkml": refinement,
        "views/v.lkml": 'include: "/other/a.lkml" view: v { sql_table_name: orders ;; }',
    }
    assert (team.adopt(files).views, team.text("other/a.lkml")) == (1, refinement)


def test_lines_may_end_in_a_carriage_return_alone(team):
    text = "# Ours\rview: v {\r  sql_table_name: orders ;;\r  dimension: status {\r    type: string\r  }\r}\r"
    assert team.adopt({"views/v.lkml": text}).counts["lines_removed"] == 1
    assert team.text("views/v.lkml").endswith("# Ours\rview: +v {\r  sql_table_name: orders ;;\r}\r")


def test_constants_stay_even_where_the_generated_view_has_their_value(team):
    team.project.write("manifest.lkml", 'constant: home { value: "memory.main" } constant: c { value: "status" }')
    view = "view: v { sql_table_name: @{home}.orders ;; dimension: status { sql: ${TABLE}.@{c} ;; } }"
    assert team.adopt({"views/v.lkml": view}).findings == []
    assert team.text("views/v.lkml").endswith(view.replace("view: v", "view: +v"))


def test_the_warehouses_dialect_beats_one_that_init_guessed_but_not_a_flag(team, monkeypatch):
    team.project.write("lookgen.yml", "dialect: snowflake")
    monkeypatch.chdir(team.project.root)
    assert team.view("dimension: country { sql: ${TABLE}.country ;; }") == ""
    assert lookgen.diff(team.before, dialect="snowflake").needs_person


def test_nothing_appears_until_a_column_or_a_table_arrives(team):
    team.duck.run("CREATE TABLE payroll (pay INT, who TEXT)")
    team.view("dimension: status {}", explores=True)
    assert sorted(team.project.files()) == [
        "base/main/v.view.lkml",
        "base/withheld.lookgen",
        "base/withheld.lookgen.lkml",
        "lookgen.adopted.yml",
        "m.model.lkml",
        "views/v.view.lkml",
    ]
    team.duck.run("ALTER TABLE orders ADD tax DOUBLE; CREATE TABLE shops (id INT)")
    changes = team.project.generate(team.duck).changes
    assert {(change.view, change.fields, change.harmless) for change in changes} == {
        ("v", ("tax",), True),
        ("shops", (), True),
    }
    assert "dimension: tax {\n    type: number\n    hidden: yes" in team.text("base/main/v.view.lkml")


def test_add_columns_brings_in_all_but_what_a_grant_guards(team):
    team.view("dimension: masked { sql: right(${TABLE}.ssn, 4) ;; required_access_grants: [hr] }", add_columns=True)
    generated = team.text("base/main/v.view.lkml")
    assert ("dimension: amount" in generated, "ssn" in generated) == (True, False)


def test_rules_for_every_table_add_nothing_to_an_adopted_view(team):
    rules = {"*": {"label": "All", "columns": {"*": {"group_label": "G", "measures": ["count_distinct"]}}}}
    assert team.view("dimension: status {}", tables=rules) == ""


def test_a_file_saved_on_windows_keeps_its_bytes(team):
    text = "\ufeff# caf\udce9\r\nview: v {\r\n  sql_table_name: orders ;;\r\n\r\n"
    text += "  dimension: status {}\r\n\r\n  measure: n { type: count }\r\n}\r\n"
    team.adopt({"views/v.lkml": text.encode(errors="surrogateescape")})
    expected = text.replace("# caf", 'include: "/base/main/v.view.lkml"\r\n\r\n# caf').replace("view: v", "view: +v")
    expected = expected.replace("  dimension: status {}\r\n\r\n", "")
    assert team.project.files()["views/v.lkml"] == expected.encode(errors="surrogateescape")


def test_views_are_adopted_one_after_another(team):
    team.duck.run("CREATE SCHEMA crm; CREATE TABLE crm.people (id INT)")
    files = {
        "views/v.lkml": "view: v { sql_table_name: orders ;; }",
        "views/p.lkml": "view: people { dimension: x {} }",
    }
    assert team.adopt(files, "v").views == 1
    on_windows = {"lookgen.adopted.yml": team.text("lookgen.adopted.yml").replace("\n", "\r\n")}
    assert (codes(result := team.adopt(on_windows, "peo*")), result.views) == (["column-missing"], 1)
    assert "\n" not in team.text("lookgen.adopted.yml").replace("\r\n", "")
    with pytest.raises(SettingsError, match='Did you mean "people"'):
        team.adopt({}, "poeple")


def test_a_preview_or_a_failure_writes_nothing(team, monkeypatch):
    team.project.write("views/v.lkml", "view: v { sql_table_name: orders ;; }")
    before, call = team.project.files(), {"project": team.project.root, "warehouse": team.duck.warehouse}
    assert "+view: +v" in lookgen.adopt("v", diff=True, **call).diff
    monkeypatch.setattr(shutil, "copymode", lambda *_: Path("/nowhere").stat())
    with pytest.raises(lookgen.LookgenError, match=r"cannot write .*views/v\.lkml"):
        lookgen.adopt("v", **call)
    assert (team.project.files(), (team.project.root / "base").exists()) == (before, False)


@pytest.mark.parametrize("name", ["x" * 1100, "é" * 600, "\t" * 600, "<<", "a: b #c"], ids=lambda name: ascii(name[:3]))
def test_a_column_and_a_table_of_any_name_can_be_left_out(team, name):
    team.duck.run(f'ALTER TABLE orders ADD "{name}" INT; CREATE TABLE "{name}" (id INT)')
    assert team.view("dimension: status {}") == ""


def test_generate_makes_no_second_view_and_points_to_adopt(team):
    team.project.write("views/v.lkml", 'view: v { sql_table_name: "Main".ORDERS ;; }')
    result = team.project.generate(team.duck)
    assert (result.views, "lookgen adopt v" in result.findings[0].fix) == (0, True)


def test_the_guide_shows_what_really_happens(team):
    guide = (Path(__file__).parents[2] / "docs/guides/adopt.md").read_text()
    before, after = re.findall(r"```lookml\n(.*?)```", guide, re.DOTALL)
    team.duck.run("CREATE SCHEMA shop")
    team.duck.run(
        "CREATE TABLE shop.orders (id INT, status_code TEXT, amount INT, created_at TIMESTAMP, card_digits TEXT)"
    )
    team.adopt({"views/orders.view.lkml": before, "m.model.lkml": 'include: "/views/*"'}, "Orders", schemas="shop")
    assert team.text("views/orders.view.lkml") == after
    assert team.text("lookgen.adopted.yml").endswith(re.findall(r"```yaml\n(.*?)```", guide, re.DOTALL)[0])
