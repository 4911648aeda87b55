"""A resolved model for other tools: `lookgen.load` and `lookgen show --flat`."""

import copy
import json
import shutil

import lkml
import pytest
from click.testing import CliRunner

import lookgen
from lookgen.cli import main

MODEL = "m.model.lkml"
PLAIN = r"""
connection: "c"
datagroup: daily { max_cache_age: "24 hours" sql_trigger: SELECT 1 ;; }
access_grant: hr { user_attribute: d allowed_values: ["hr", "a b"] }
test: t { explore_source: v { column: n {} } assert: a { expression: ${v.n} > 0 ;; } }
explore: v {
  access_filter: { field: v.d user_attribute: d }
  always_filter: { filters: [v.d: "-NULL"] }
  join: j { from: v sql_on: ${j.d} = ${v.d} ;; fields: [] }
  aggregate_table: r { query: { dimensions: [d] filters: [v.d: "x"] } materialization: { datagroup_trigger: daily } }
  query: q { measures: [n] sorts: [v.n: desc] }
}
view: v {
  derived_table: { create_process: { sql_step: SELECT 1 ;; sql_step: SELECT '#', "a;b" ;; } persist_for: "1 hour" }
  filter: f { type: string }
  parameter: p { allowed_value: { label: "A" value: "a" } allowed_value: { value: "b" } }
  dimension: d {
    label: "Say \"é\" \\ ;; } # ##[x] \\"
    sql: ${TABLE}.d
      ::text ;;
    html: <a href="x">{{ value }}</a> ;;
    link: { label: "l" url: "https://example.com/?a={{ value }}" }
    action: { label: "a" url: "u" param: { name: "n" value: "v" } }
  }
  dimension: c { case: { when: { sql: 1 ;; label: "x" } else: "y" } }
  measure: n { type: count filters: [d: "a,b", c: "-x"] }
  measure: o { type: count filters: { field: d value: "a" } }
  set: s { fields: [d, -c] }
}
"""
LAYERED = {
    "manifest.lkml": r'constant: S { value: "\"my schema\"" }',
    MODEL: 'include: "/*.view" explore: e { from: child } explore: +e { join: parent2 { sql_on: 1 ;; } }',
    "a.view.lkml": """
        view: parent { extension: required dimension: d { label: "P" sql: a ;; link: { label: "1" url: "u" } } }
        view: parent2 { sql_table_name: @{S}.t ;; }
        view: child { extends: [parent, parent2] dimension: d { sql: ${EXTENDED} + 1 ;; } }""",
    "b.view.lkml": 'view: +child { final: yes dimension: d { label: "R" link: { label: "2" url: "u" } } }',
    "other.lkml": 'view: +child { label: "In no model" }',
}
IMPORTING = {
    MODEL: """include: "//hub/*.view"
        view: +theirs { dimension: d { link: { label: "1" url: "u" } } }
        view: middle { extends: [theirs] label: "M" }
        view: ours { extends: [middle] }"""
}
MISREAD = {MODEL: 'view: v { dimension: name {} measure: n { type: count filters: [name: "a b", v.name: "c"] } }'}
UNKNOWN = {
    MODEL: """view: v { dimension: d { synonyms: ["gross sales"] novel: "a b" sql: 1 -- why
        ;; } } explore: v { join: j { from: v sql_on: 1 ;; sql_having: 2 > 1 ;; } }"""
}


def written(project, files):
    for path, text in files.items():
        project.write(path, text)
    return project.root


def views(model):
    return {view["name"]: view for view in model["views"]}


def changes_with(text, root, tmp_path):
    flat = shutil.copytree(root, tmp_path / "flat")
    (flat / MODEL).write_text(text)
    return [change.message for change in lookgen.diff(root, flat).changes]


@pytest.mark.parametrize("saved", [PLAIN, "\ufeff" + PLAIN.replace("\n", "\r\n")])
def test_a_model_with_nothing_to_resolve_loads_as_lkml_loads_it(project, saved):
    model = lookgen.load(written(project, {MODEL: saved.encode()}))
    assert model == lkml.load(PLAIN) == json.loads(json.dumps(model))


def test_refinements_extends_and_constants_are_applied(project):
    model = lookgen.load(written(project, LAYERED))
    links = [{"label": "1", "url": "u"}, {"label": "2", "url": "u"}]
    assert views(model)["child"] == {
        "name": "child",
        "sql_table_name": '"my schema".t',
        "dimensions": [{"name": "d", "label": "R", "sql": "a + 1", "links": links}],
    }
    assert views(model)["parent"]["extension"] == "required"
    assert model["explores"] == [{"name": "e", "from": "child", "joins": [{"name": "parent2", "sql_on": "1"}]}]
    assert "includes" not in model


def test_what_is_in_an_absent_project_is_still_included_refined_and_extended(project):
    model = lookgen.load(written(project, IMPORTING))
    assert model["includes"] == ["//hub/*.view"]
    assert views(model).keys() == {"+theirs", "middle", "ours"}
    assert views(model)["ours"] == {"name": "ours", "label": "M", "extends__all": [["theirs"]]}


def test_a_dashboard_stays_an_include(project):
    files = {MODEL: 'include: "d/*.dashboard"', "d/a.dashboard.lookml": "- dashboard: a\n  title: A\n"}
    assert lookgen.load(written(project, files)) == {"includes": ["/d/a.dashboard.lookml"]}


@pytest.mark.parametrize("files", [{MODEL: PLAIN}, LAYERED, IMPORTING, MISREAD])
def test_lkml_writes_the_dictionary_as_the_same_model(project, tmp_path, files):
    model = lookgen.load(written(project, files))
    dumped = lkml.dump(copy.deepcopy(model))
    assert lkml.load(dumped) == model
    assert changes_with(dumped, project.root, tmp_path) == []


@pytest.mark.parametrize("files", [{MODEL: PLAIN}, LAYERED, IMPORTING, MISREAD, UNKNOWN])
def test_what_is_printed_is_the_same_model(project, tmp_path, files):
    ran = CliRunner().invoke(main, ["show", "--flat", "--project", str(written(project, files))])
    assert ran.exit_code == 0
    assert changes_with(ran.stdout, project.root, tmp_path) == []


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("parent2", 'view: parent2 {\n  sql_table_name: "my schema".t ;;\n}'),
        ("e.parent2", "join: parent2 {\n  sql_on: 1 ;;\n}"),
        ("parent.d", 'dimension: d {\n  label: "P"\n  sql: a ;;\n  link: {\n    label: "1"\n    url: "u"\n  }\n}'),
    ],
)
def test_one_name_is_printed_by_itself(project, name, text):
    assert lookgen.show(name, flat=True, project=written(project, LAYERED)).summary == text


def test_one_of_several_models_must_be_named_unless_they_agree_on_what_is_asked(project):
    files = {"a.model.lkml": 'include: "v.view" view: +v { label: "A" }', "b.model.lkml": 'include: "v.view"'}
    root = written(project, files | {"v.view.lkml": "view: v {} view: w {}"})
    with pytest.raises(lookgen.SettingsError, match="2 models: a, b"):
        lookgen.load(root)
    with pytest.raises(lookgen.SettingsError, match="a, b do not all have the same v"):
        lookgen.show("v", flat=True, project=root)
    with pytest.raises(lookgen.SettingsError, match="no model c"):
        lookgen.load(root, model="c")
    assert [views(lookgen.load(root, model=name))["v"].get("label") for name in "ab"] == ["A", None]
    assert lookgen.show("w", flat=True, project=root).summary == "view: w {}"


def test_a_project_with_no_model_is_taken_whole(project):
    root = written(project, {"a.view.lkml": "view: v {}", "b.lkml": 'view: +v { label: "B" }'})
    assert lookgen.load(root) == {"views": [{"name": "v", "label": "B"}]}


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({MODEL: 'include: "*.view"', "v.view.lkml": "view: v {"}, r"v\.view\.lkml:1: this block is never closed"),
        ({MODEL: "view: v { sql_table_name: @{T} ;; }", "manifest.lkml": 'constant: T { value: "a ;; b" }'}, ";;"),
        ({MODEL: "view: v { novel: a {} novel: b {} }"}, '"novel"'),
    ],
)
def test_a_model_is_never_given_in_part(project, files, cause):
    with pytest.raises(lookgen.LookgenError, match=cause):
        lookgen.load(written(project, files))


def test_show_needs_a_name_or_flat(project):
    with pytest.raises(lookgen.SettingsError, match="--flat"):
        lookgen.show(project=written(project, LAYERED))


def test_an_adopted_view_loads_as_it_did_before(project, duck):
    duck.run("CREATE TABLE orders (id INT PRIMARY KEY, status TEXT, secret TEXT)")
    view = """view: orders { sql_table_name: main.orders ;;
        dimension: id { primary_key: yes type: number sql: ${TABLE}."id" ;; }
        dimension: status { type: string label: "State" sql: ${TABLE}."status" ;; }
        measure: n { type: count filters: [status: "paid"] } }"""
    root = written(project, {MODEL: 'include: "*.view" explore: orders {}', "orders.view.lkml": view})
    before = lookgen.load(root)
    assert lookgen.adopt(all=True, project=root, warehouse=duck.warehouse).counts["adopted"] == 1
    assert "dimension: id" not in (root / "orders.view.lkml").read_text()
    assert lookgen.load(root) == before
