import random
import shutil

import pytest

import lookgen
from lookgen import SettingsError
from tests.support.workspace import codes

VIEW = """# Ours
view: v {
\tsql_table_name: orders ;; # the big one

\t# Finance asked for this.
\tdimension: state {
\t\tlabel: "State" # short
\t\tsql: ${TABLE}.status_code ;;
\t}

\tdimension: id {
\t\ttype: number
\t\tsql: ${TABLE}.id ;;
\t}

\tmeasure: most { type: max sql: ${id} ;; }
}
"""
UNDONE = """# Ours
view: v {
\tsql_table_name: orders ;; # the big one

\t# Finance asked for this.
\tdimension: state {
\t\ttype: string
\t\tlabel: "State" # short
\t\tsql: ${TABLE}."status_code" ;;
\t}

\tdimension: id {
\t\ttype: number
\t\tsql: ${TABLE}."id" ;;
\t}

\tdimension: tax {
\t\ttype: number
\t\thidden: yes
\t\tsql: ${TABLE}."tax" ;;
\t}

\tmeasure: most { type: max sql: ${id} ;; }
}
"""


@pytest.mark.parametrize(("mark", "newline"), [("", "\n"), ("\ufeff", "\r\n")])
def test_a_view_comes_back_plain_in_its_own_layout_with_the_fields_that_arrived(team, mark, newline):
    team.adopt({"views/v.view.lkml": mark + VIEW.replace("\n", newline)})
    team.project.write("lookgen.adopted.yml", mark + team.text("lookgen.adopted.yml").replace("\n", newline))
    team.duck.run("ALTER TABLE orders ADD tax DOUBLE; INSERT INTO orders (id) VALUES (7)")
    result = team.undo("v")
    assert team.text("views/v.view.lkml") == mark + UNDONE.replace("\n", newline)
    assert team.text("lookgen.adopted.yml").endswith(f"tables:{newline}  main.orders: {{handwritten: v}}{newline}")
    assert (result.deleted, "No generated view remains" in result.summary) == (["base/main/v.view.lkml"], True)
    assert team.project.verify(team.duck).outcome == "passed"


def test_a_preview_or_a_failure_writes_nothing(team, monkeypatch):
    team.adopt({"views/v.view.lkml": VIEW})
    before = team.project.files()
    assert "-view: +v {\n+view: v {" in lookgen.adopt("v", undo=True, diff=True, project=team.project.root).diff
    monkeypatch.setattr(shutil, "copymode", lambda *_: (team.project.root / "nowhere").stat())
    with pytest.raises(lookgen.LookgenError, match="cannot write"):
        lookgen.adopt("v", undo=True, project=team.project.root)
    assert team.project.files() == before


def test_later_refinements_stay_and_their_includes_lead_to_the_plain_view(team):
    team.adopt({"views/v.view.lkml": VIEW})
    later = 'include: "{}"\nview: +v {{ dimension: state {{ label: "Later" }} }}\nview: heir {{ extends: [v] }}\n'
    team.project.write("views/z.lkml", later.format("../base/main/v.view"))
    team.undo()
    assert team.text("views/z.lkml") == later.format("/views/v.view.lkml")


def test_what_a_refinement_took_in_from_the_generated_field_is_spelled_out(team):
    team.view("dimension: status {} dimension_group: made { type: time timeframes: [date] sql: ${TABLE}.made_at ;; }")
    fields = "dimension: status { sql: upper(${EXTENDED}) ;; } dimension_group: made { timeframes: [EXTENDED*, year] }"
    team.project.write("views/v.view.lkml", f'include: "/base/main/v.view"\nview: +v {{ final: yes {fields} }}')
    team.undo()
    text = team.text("views/v.view.lkml")
    assert ('upper(${TABLE}."status")' in text, "[date, year]" in text, "final" in text) == (True, True, False)


def test_a_model_that_has_the_view_without_its_refinement_keeps_it_so(team):
    team.adopt({"views/v.view.lkml": VIEW})
    team.project.write("bare.model.lkml", 'connection: "c"\ninclude: "/base/**/*.view.lkml"\nexplore: v {}\n')
    team.undo()
    assert '*.view.lkml"\ninclude: "/handwritten/main/v.view.lkml"\n' in team.text("bare.model.lkml")
    assert team.text("handwritten/main/v.view.lkml").startswith("view: v {")
    assert team.text("views/v.view.lkml").startswith('include: "/handwritten/main/v.view.lkml"')


def test_a_model_that_only_had_the_view_through_a_wildcard_does_not_keep_it_from_its_file(team):
    team.adopt({"views/v.view.lkml": VIEW})
    team.project.write("other.model.lkml", 'connection: "c"\ninclude: "/base/**/*.view.lkml"\n')
    result = lookgen.adopt("v", undo=True, project=team.project.root)
    assert [path for path in result.written if path.endswith(".lkml")] == ["views/v.view.lkml"]


def test_the_views_of_arrays_and_the_generated_explore_come_along(team):
    team.project.write("m.model.lkml", 'connection: "c"\ninclude: "/views/*"\ninclude: "/base/**/*.explore.lkml"\n')
    team.adopt({"views/v.view.lkml": VIEW})
    team.duck.run("ALTER TABLE orders ADD lines STRUCT(sku TEXT)[]")
    team.undo()
    assert "\nview: v__lines {\n" in team.text("views/v.view.lkml")
    assert team.text("handwritten/main/v.explore.lkml").startswith('include: "/views/v.view.lkml"\n\nexplore: v {')


def test_a_generated_explore_keeps_its_joins_to_the_view_in_a_refinement(team):
    team.duck.run(
        "CREATE TABLE lands (id INT PRIMARY KEY);"
        "CREATE TABLE shops (id INT PRIMARY KEY, land_id INT REFERENCES lands);"
        "CREATE TABLE tills (id INT PRIMARY KEY);"
        "CREATE TABLE sales (id INT PRIMARY KEY, shop_id INT REFERENCES shops, till_id INT REFERENCES tills)"
    )
    team.project.write("m.model.lkml", 'connection: "c"\ninclude: "/base/**/*.explore.lkml"\n')
    team.undo("shops", explores=True, exclude="orders")
    joins = team.text("handwritten/main/sales.explore.lkml")
    assert ["explore: +sales" in joins, "join: shops" in joins, "join: lands" in joins] == [True] * 3
    assert "join: tills" in team.text("base/main/sales.explore.lkml")


def test_protections_outlast_the_adoption(team):
    team.view("dimension: status {} dimension: country {}")
    rules = "tables: {v: {columns: {ssn: {exclude: true}, country: {required_access_grants: [hr]}}}}"
    team.project.write("lookgen.yml", rules)
    assert codes(team.undo()) == ["rule-unused"]
    assert "required_access_grants: [hr]" in team.text("views/v.view.lkml")
    shutil.copytree(team.project.root, team.before, dirs_exist_ok=True)
    team.project.write("views/z.lkml", "view: +v { dimension: ssn { sql: ${TABLE}.ssn ;; } }")
    assert lookgen.diff(team.before, team.project.root).needs_person


def test_all_means_the_adopted_views_and_the_rest_of_the_rules_stay_as_they_are(team):
    team.duck.run("CREATE TABLE w (id INT); CREATE TABLE x (id INT)")
    team.adopt({"views/v.view.lkml": VIEW, "views/w.lkml": "view: w { dimension: id {} }"})
    rules = team.text("lookgen.adopted.yml").replace("  main.w:", "  # Ours\n  main.w:")
    team.project.write("lookgen.adopted.yml", rules)
    team.duck.run("CREATE TABLE shops (id INT)")
    team.undo("v")
    assert team.text("lookgen.adopted.yml").endswith(rules[rules.index("  # Ours") :])
    assert (team.undo().views, [*team.project.views()]) == (1, ["shops", "v"])


@pytest.mark.parametrize(
    ("call", "error"),
    [
        ({"views": "vv"}, "there is no view vv"),
        ({}, "name the views to give back"),
        ({"all": True, "add_columns": True}, "adds nothing"),
    ],
)
def test_wrong_usage_is_named(team, call, error):
    with pytest.raises(SettingsError, match=error):
        lookgen.adopt(undo=True, project=team.project.root, **call)


def test_a_view_whose_generated_file_has_a_persons_lines_stays(team):
    team.adopt({"views/v.view.lkml": VIEW})
    team.project.write("base/main/v.view.lkml", "# Mine\n" + team.text("base/main/v.view.lkml"))
    result = lookgen.adopt("v", undo=True, project=team.project.root)
    assert (codes(result), result.written, result.needs_person) == (["view-left"], [], True)


COLUMNS = {
    "id": "number",
    "Amount": "number",
    "country": "string",
    "paid": "yesno",
    "status": "string",
    "ssn": "string",
}
EXTRAS = ['label: "A # b"', "hidden: yes", "required_access_grants: [hr]", "# why\n", 'link: { label: "L" url: "u" }']


def random_view(choose):
    gap = choose.choice([" ", "\n  ", "\n\t\t"])
    fields = ["measure: count { type: count }", "# --- Ours ---\n", "set: some { fields: [] }"][: choose.randrange(4)]
    for column, kind in choose.sample(sorted(COLUMNS.items()), choose.randint(1, 6)):
        sql = choose.choice(['sql: ${TABLE}."%s" ;;', 'sql: coalesce(${TABLE}."%s",\n NULL) ;;']) % column
        parts = [f"type: {kind}", sql, *choose.sample(EXTRAS, choose.randrange(3))]
        choose.shuffle(parts)
        fields.append(f"dimension: {choose.choice(['', 'our_'])}{column.lower()} {{{gap}{gap.join(parts)}{gap}}}")
    frames = ", ".join(choose.sample(["date", "week", "month", "year"], 2))
    fields.append(f"dimension_group: made {{ type: time timeframes: [{frames}] sql: ${{TABLE}}.made_at ;; }}")
    choose.shuffle(fields)
    text = f"view: v {{{gap}sql_table_name: orders ;;{gap}{gap.join(fields)}{gap}}}" + choose.choice(["", " # end\n"])
    return text.replace("\n", choose.choice(["\n", "\r\n"]))


@pytest.mark.parametrize("seed", range(8))
def test_any_view_is_the_same_after_adopt_and_undo_and_can_be_adopted_again(team, seed, tmp_path):
    written = random_view(random.Random(seed))
    team.project.write("views/v.view.lkml", written)
    shutil.copytree(team.project.root, tmp_path / "start")
    assert team.adopt({}).views == 1
    first = team.text("base/main/v.view.lkml")
    assert team.undo().views == 1
    text = team.text("views/v.view.lkml")
    assert {each.parameter for each in lookgen.diff(tmp_path / "start", team.project.root).changes} <= {"description"}
    assert (text.count("#"), "+v" in text, "include" in text) == (written.count("#"), False, False)
    assert team.adopt({}).views == 1
    assert team.text("base/main/v.view.lkml") == first


def test_a_constant_in_the_generated_view_is_given_back_as_a_constant(team):
    team.project.write("manifest.lkml", 'constant: S { value: "main" }')
    team.project.write("m.model.lkml", 'include: "/base/**/*.lkml" include: "/views/*.lkml"')
    team.project.write("views/orders.view.lkml", 'view: +orders {\n  label: "O"\n}\n')
    team.undo("orders", sql_table_name="@{S}.{table}")
    assert "sql_table_name: @{S}." in team.text("views/orders.view.lkml")
