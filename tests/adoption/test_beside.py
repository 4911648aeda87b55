"""Views that lean on an adopted one, and views that people write for a table which lookgen has too."""

import shutil

import pytest

import lookgen
from tests.support.workspace import codes

V = "view: v { sql_table_name: orders ;; dimension: status {} }"
THEIRS = """view: NAME {
  sql_table_name: main.orders ;;
  dimension: id { type: number sql: ${TABLE}.id ;; }
  dimension: country { label: "Land" sql: ${TABLE}.country ;; }
  dimension_group: day { type: time timeframes: [raw, date, week, month, quarter, year] sql: ${TABLE}.day ;; }
  measure: lands { type: count_distinct sql: ${country} ;; }
}
explore: theirs { from: NAME }
"""


@pytest.mark.parametrize(
    "others",
    [
        "view: heir { extends: [v] dimension: stub { hidden: yes } }",
        "view: heir { extends: [v] dimension: hubs.latitude { hidden: yes } dimension: ssn {} }",
        "view: heir { extends: [v] dimension_group: stub { type: time timeframes: [date] } }",
        "view: heir { extends: [v] measure: stub { hidden: yes } }",
        "view: heir { extends: [mid] dimension: stub {} } view: mid { extends: [v] dimension: stub { hidden: yes } }",
        "view: heir { extends: [v, mixin] } view: mixin { extension: required dimension: stub { hidden: yes } }",
        "view: heir { extends: [v] } view: +v { dimension: stub { hidden: yes } }",
        "view: heir { extends: [v] } view: +v { extends: [up] } view: up { extension: required dimension: stub {} }",
    ],
)
def test_a_field_with_no_sql_in_a_view_that_builds_on_it_does_not_keep_a_view_from_being_adopted(team, others):
    result = team.adopt({"views/v.lkml": V, "views/z.lkml": f"{others}\r\nexplore: heir {{}}"})
    assert (result.views, "view-left" in codes(result)) == (1, False), result.findings
    assert "orphaned-refinement" not in [each.code for each in team.project.lint()]


@pytest.mark.parametrize(
    ("files", "place"),
    [
        ({"views/v.lkml": "\nview: v {\n  sql_table_name: nowhere ;;\n}"}, "views/v.lkml:3"),
        ({"views/v.lkml": "view: v {\n  sql_table_name: orders ;;\n  extends: [far]\n}"}, "views/v.lkml:3"),
        ({"views/v.lkml": "view: v {\n  sql_table_name: orders ;;\n\n  set: +s {}\n}"}, "views/v.lkml:4"),
        ({"other/x.lkml": "\n\nview: v { derived_table: { sql: SELECT 1 ;; } }"}, "other/x.lkml:3"),
        ({"lookgen.adopted.yml": "tables:\n  main.x: {}\n  main.orders: {exclude: true}"}, "lookgen.adopted.yml:3"),
        (
            {
                "views/v.lkml": 'view: +v { label: "B" }\nview: v {\n  sql_table_name: orders ;;\n'
                '  dimension: status {}\n  label: "A"\n}'
            },
            "views/v.lkml:5",
        ),
    ],
)
def test_the_reason_for_leaving_a_view_is_at_the_line_of_its_cause_and_no_run_advises_adopting_it(team, files, place):
    (finding,) = team.adopt({"views/v.lkml": V} | files).findings
    assert f"{finding.place}:{finding.line}".endswith(place)
    assert not any("lookgen adopt" in each.fix for each in team.generate(diff=True).findings)


def test_a_run_says_why_a_view_cannot_be_adopted_and_how_to_keep_it(team):
    team.project.write("views/v.lkml", "view: v { sql_table_name: orders ;;\n set: +s {} }")
    (finding,) = team.generate().findings
    assert "has a + that only a view or an explore may have (views/v.lkml:2)" in finding.fix
    team.project.write("lookgen.yml", finding.fix.split("`")[1])
    assert (team.generate().findings, team.generate().views) == ([], 0)


def settle(team, name, model):
    """Follows the run's advice, and gives what Looker's users see of that."""
    team.project.write("m.model.lkml", f'connection: "c"\ninclude: "/views/*"\n{model}')
    team.generate()
    team.project.write("views/theirs.lkml", THEIRS.replace("NAME", name))
    (advice,) = team.generate().findings
    assert advice.fix.endswith(f"run: lookgen adopt {name}")
    shutil.copytree(team.project.root, team.before)
    call = {"project": team.project.root, "warehouse": team.duck.warehouse}
    result = lookgen.adopt(name, **call)
    assert (result.views, result.needs_person) == (1, False)
    run = team.generate()
    assert (run.outcome, run.findings, team.project.lint(), lookgen.adopt(name, **call).written) == (
        "unchanged",
        [],
        [],
        [],
    )
    assert team.project.verify(team.duck).outcome == "passed"
    assert "dimension: id" not in team.text("views/theirs.lkml")
    return result


def fields_of(team, view):
    (described,) = (each for each in lookgen.show(view, project=team.project.root).objects if each.kind == "view")
    return {block.name for block in described.blocks}


@pytest.mark.parametrize(("name", "model"), [("orders", ""), ("sales", ""), ("sales", 'include: "/base/**/*.view"')])
def test_a_colleagues_view_takes_the_place_of_a_generated_one_that_nothing_uses(team, name, model):
    settle(team, name, model)
    assert [path for path in team.project.files() if path.startswith("base/main")] == [f"base/main/{name}.view.lkml"]
    assert fields_of(team, name) == {"id", "country", "day", "lands"}


@pytest.mark.parametrize(("name", "opening"), [("orders", "view: +orders {"), ("sales", "extends: [orders]")])
def test_a_colleagues_view_is_laid_over_a_generated_one_that_is_in_use(team, name, opening):
    result = settle(team, name, 'include: "/base/**/*.view"\nexplore: orders {}')
    assert (result.findings, ("convert_tz: yes" in team.text("views/theirs.lkml"))) == ([], name == "sales")
    assert opening in team.text("views/theirs.lkml")
    assert (team.before / "base/main/orders.view.lkml").read_text() == team.text("base/main/orders.view.lkml")
    assert fields_of(team, name) >= {"lands", "sum_amount"}


def test_where_each_view_has_a_model_of_its_own_both_keep_their_meaning(team):
    team.project.write("other.model.lkml", 'connection: "c"\ninclude: "/base/**/*.view"')
    assert settle(team, "orders", "").counts["left"] == 0
    changes = lookgen.diff(team.before, team.project.root).changes
    assert ({each.models for each in changes}, [each.kind for each in changes if not each.harmless]) == (
        {("m",)},
        ["key-added"],
    )


def test_a_colleagues_view_is_left_if_it_would_lift_a_rules_mask(team):
    team.project.write("lookgen.yml", "tables: {orders: {columns: {country: {sql: 'md5(${TABLE}.country)'}}}}")
    team.project.write(
        "m.model.lkml", 'connection: "c"\ninclude: "/views/*"\ninclude: "/base/**/*.view"\nexplore: orders {}'
    )
    team.generate()
    team.project.write("views/theirs.lkml", THEIRS.replace("NAME", "orders"))
    result = lookgen.adopt("orders", project=team.project.root, warehouse=team.duck.warehouse)
    assert (codes(result), result.written) == (["view-left"], []), result.findings


def test_a_field_that_people_had_written_is_no_newcomer_however_it_is_named(team):
    team.duck.run("CREATE TABLE staff (pay INT); ALTER TABLE orders ADD has_pay BOOLEAN")
    staff = "view: staff { dimension: pay { type: number required_access_grants: [hr] } } explore: staff {}"
    view = "view: v { sql_table_name: orders ;; dimension: has_pay { type: yesno sql: ${TABLE}.has_pay ;; } }"
    assert team.adopt({"views/staff.lkml": staff, "views/v.lkml": view}, "v").views == 1
