import re
from pathlib import Path

import pytest
import yaml

import lookgen
from lookgen import SettingsError
from lookgen.catalog import Note
from lookgen.warehouse import databricks
from tests.support.workspace import Workspace, codes, spark_table, table

DOCS = Path(__file__).parents[2] / "docs/guides/templates.md"
EVERY_KIND = "id integer, n numeric, s text, b boolean, d date, ts timestamp, j json, count text, sum_n text"


@pytest.fixture
def templates(tmp_path):
    return Workspace(tmp_path / "templates")


def documented(name):
    return re.search(rf"`{re.escape(name)}`:\n\n```\w*\n(.*?)```", DOCS.read_text(), re.DOTALL)[1]


def test_the_documented_distinct_count_gets_a_free_name_and_keeps_it(project, templates):
    templates.write("measures/string.lkml.j2", documented("measures/string.lkml.j2"))
    view = project.view_of("a text", templates=templates.root)
    assert (view["distinct_a"]["type"], view["distinct_a"]["sql"]) == ("count_distinct", "${a}")
    view = project.view_of("a text, distinct_a date, Distinct_A integer", templates=templates.root)
    assert view["distinct_a"]["sql"] == "${a}"


def test_the_documented_date_filter_goes_only_to_views_with_a_date(project, templates):
    templates.write("view_extras.lkml.j2", documented("view_extras.lkml.j2"))
    project.build(table("a", "born date"), table("b", "id integer"), templates=templates.root)
    assert project.view("a")["date_filter"]["sql"] == ("{% condition date_filter %} ${born_raw} {% endcondition %}")
    assert "date_filter" not in project.view("b")


def test_copied_templates_give_the_same_bytes(project, templates, tmp_path):
    everything = table("t", EVERY_KIND, ["id", "d"])
    rules = {"t": {"columns": {"d": {"measures": ["max"]}}}}
    project.build(everything, tables=rules)
    lookgen.init(templates=templates.root)
    for path, text in templates.files().items():  # so that each runs in the sandbox, and not as the built-in one
        templates.write(path, b"<# Ours. #>\n" + text)
    assert project.plan(everything, templates=templates.root, tables=rules).paths == []


def test_a_field_that_a_template_drops_counts_as_removed(project, templates):
    project.view_of("n integer")
    templates.write("measures/number.lkml.j2", "")
    (change,) = project.build(table("t", "n integer"), templates=templates.root).changes
    assert (change.kind, change.fields) == ("fields-removed", ("sum_n", "avg_n"))


def test_a_field_that_a_template_names_itself_keeps_its_name(project, templates):
    templates.write("view_extras.lkml.j2", "parameter: pick { type: string }")
    project.view_of("a text", templates=templates.root)
    view = project.view_of("a text, pick text", templates=templates.root)
    assert (view["pick"]["is"], view.sql("pick_column")) == ("parameter", 't."pick"')


def test_a_byte_order_mark_and_crlf_change_nothing(project, templates):
    templates.write("view_extras.lkml.j2", "filter: f {\n  type: string\n}\n")
    project.view_of("a text", templates=templates.root)
    templates.write("view_extras.lkml.j2", "\ufefffilter: f {\r\n  type: string\r\n}\r\n")
    assert project.plan(table("t", "a text"), templates=templates.root).paths == []


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("\n<< field.nmae >>", r"string.lkml.j2:2, on column a of db.public.t: .*nmae"),
        ("<% if %>", r"string.lkml.j2:1: Expected an expression"),
        ("<< field.__class__.__init__.__globals__ >>", "unsafe"),
        ("<% include '../../etc/passwd' %>", "there is no template"),
        ("measure: x { type: count", "never closed"),
        ("measure: x { type: count } }", "closes nothing"),
        ('measure: x { label: "x }', "string is never closed"),
        ("measure: x { type: }", "not `key: value`"),
        ("measure: x { sql: 1 }", "no ;; at its end"),
        ("measure: x {\n sql: 1\n}\nmeasure: y {\n sql: 2 ;;\n}", "no ;; at its end"),
        ("measure: << field.name >> { type: count }", "declared twice"),
        ("dimension: x { primary_key: yes }", "more than one primary key"),
        ("measure: x { type: sum sql: ${nope} ;; }", "t.nope, which does not exist"),
        ("measure: {{ field.name }} { type: count }", "invalid LookML"),
        ("measure: x { type: cout_distinct sql: 1 ;; }", 'Did you mean "count_distinct"'),
        ("measure: x { type: tier sql: 1 ;; }", "a type of dimension"),
        ("measure: x { type: percentile sql: 1 ;; }", "needs percentile"),
        ("measure: x { type: sum }", "measure x needs sql"),
        ("measure: x { type: count hidden: true }", "takes yes or no"),
        ("measure: x { tpye: sum sql: 1 ;; }", "tpye is not LookML"),
        (b"# caf\xe9", "not UTF-8"),
    ],
)
def test_a_broken_template_stops_the_run_before_anything_is_written(project, templates, text, complaint):
    templates.write("measures/string.lkml.j2", text)
    with pytest.raises(SettingsError, match=complaint):
        project.build(table("first", "n integer"), table("t", "a text", ["a"]), templates=templates.root)
    assert project.files() == {}


def test_a_misnamed_template_is_reported(project, templates):
    templates.write("measure/string.lkml.j2", "")
    plan = project.build(table("t", "a text"), templates=templates.root)
    assert codes(plan) == ["template-unused"]
    assert "measures/string.lkml.j2" in plan.findings[0].fix


@pytest.mark.parametrize(
    ("name", "text", "complaint"),
    [
        ("dimensions/number", "dimension: << field.name >>_x {}", "t.n, which does not exist"),
        ("view_extras", "derived_table: { sql: SELECT 1 ;; }", "cannot have both"),
    ],
)
def test_a_template_that_breaks_the_rest_of_the_view_stops_the_run(project, templates, name, text, complaint):
    templates.write(f"{name}.lkml.j2", text)
    with pytest.raises(SettingsError, match=complaint):
        project.build(table("t", "first_name text, n integer"), templates=templates.root)


def test_a_template_may_extend_import_and_include_others(project, templates):
    templates.write("_base.j2", "measure: << view.claim('n') >> { <% block body %><% endblock %> }")
    templates.write("_macros.j2", "<% macro sql(field) %>sql: << field.ref >> ;;<% endmacro %>")
    templates.write("_type.j2", "type: << 'max' if field.name == 'a' else 'min' >> ")
    body = "<% from '_macros.j2' import sql %><% include '_type.j2' %><< sql(field) >>"
    for text in (f"<% extends '_base.j2' %><% block body %>{body}<% endblock %>", f"measure: n {{ {body} }}"):
        templates.write("measures/number.lkml.j2", text)
        assert project.view_of("a integer", templates=templates.root)["n"] == {
            "is": "measure",
            "type": "max",
            "sql": "${a}",
        }


def test_the_documented_variables_give_percentiles_to_the_columns_that_ask(project, templates):
    templates.write("measures/number.lkml.j2", documented("measures/number.lkml.j2"))
    rules = yaml.safe_load(re.search(r"```yaml\n(.*?)```", DOCS.read_text(), re.DOTALL)[1])
    project.build(table("orders", "net_amount numeric, weight numeric"), templates=templates.root, **rules)
    found = {name: field for name, field in project.view("orders").fields.items() if field["type"] == "percentile"}
    assert {name: (field["percentile"], field["group_label"]) for name, field in found.items()} == {
        "p50_net_amount": ("50", "Finance"),
        "p90_net_amount": ("90", "Finance"),
    }


def seen_by_templates(project, templates, value, *tables, **settings):
    """What an expression over `each` comes to, for each view and column."""
    line = f"<% for each in [view] + view.fields | list %>\n# seen << each.name >>: << {value} >>\n<% endfor %>"
    templates.write("view_extras.lkml.j2", line)
    plan = project.build(*tables, templates=templates.root, **settings)
    return dict(re.findall(r"# seen (\w+): ?(.*)", "".join(plan.texts.values())))


def test_a_template_sees_the_tags_of_a_table_a_column_and_what_a_column_is_in(project, templates):
    columns = {"a": "int", "b": "int", "s": "struct<inner:struct<x:int>,y:int>"}
    tagged = spark_table("t", columns, tags=frozenset({"gold"}), nested={"s.inner": Note(tags=frozenset({"deep"}))})
    tagged.columns[0].tags, tagged.columns[2].tags = frozenset({"pii", 'pii="{{x}}"'}), frozenset({"hr", "hr="})
    seen = seen_by_templates(project, templates, "each.tags | join(' ')", tagged, dialect=databricks)
    assert seen == {"t": "gold", "a": r"pii pii=\"{ {x}}\"", "b": "", "s__inner__x": "deep hr", "s__y": "hr"}


def test_a_template_sees_the_grants_of_rules_and_refinements(project, templates):
    refinement = "view: +t { dimension: b { required_access_grants: [legal] } }"
    project.write("r.lkml", f'include: "/base/**/*.view"\n{refinement}')
    rules = {"t": {"required_access_grants": ["staff"], "columns": {"a": {"required_access_grants": ["hr"]}}}}
    columns = table("t", "a text, b text, c text")
    seen = seen_by_templates(project, templates, "each.grants | join(' ')", columns, tables=rules)
    assert seen == {"t": "staff", "a": "hr", "b": "legal", "c": ""}


def test_variables_add_up_reach_a_structs_members_and_stay_text(project, templates):
    rules = {
        "*": {"vars": {"a": 1, "b": 1}, "columns": {"*": {"vars": {"a": 'say "hi"'}}}},
        "t": {"vars": {"b": 2}, "columns": {"s": {"vars": {"b": "{{ value }}"}}}},
    }
    columns = spark_table("t", {"n": "int", "s": "struct<x:int>"})
    value = "each.vars.a ~ ' ' ~ each.vars.get('b', '-')"
    seen = seen_by_templates(project, templates, value, columns, dialect=databricks, tables=rules)
    assert seen == {"t": "1 2", "n": r"say \"hi\" -", "s__x": r"say \"hi\" {{ value }}"}


@pytest.mark.parametrize("no", ["false", False])
def test_a_variable_that_is_false_is_false_in_a_template(project, templates, no):
    rules = {"t": {"vars": {"on": no}, "columns": {"a": {"vars": {"on": "true"}}}}}
    seen = seen_by_templates(project, templates, "'y' if each.vars.on else 'n'", table("t", "a text"), tables=rules)
    assert seen == {"t": "n", "a": "y"}


@pytest.mark.parametrize(
    ("given", "complaint"),
    [("x", "vars must be a set of"), ({"a b": 1}, 'which "a b" is not'), ({"a": [[[[[1]]]]]}, "nested at most")],
)
def test_variables_of_the_wrong_shape_are_refused(project, given, complaint):
    with pytest.raises(SettingsError, match=complaint):
        project.view_of("a text", tables={"t": {"vars": given}})


def test_an_install_that_lost_its_templates_writes_nothing(project, monkeypatch, tmp_path):
    monkeypatch.setattr("lookgen.generation.templates.BUILT_IN", tmp_path / "gone")
    with pytest.raises(lookgen.LookgenError, match="Install lookgen again"):
        project.build(table("a", "id integer"))
    assert not list(project.root.rglob("*.lkml"))
