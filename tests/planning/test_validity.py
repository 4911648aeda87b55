"""Every file that a user's templates or rules have shaped is checked in full."""

import random

import pytest

from lookgen import SettingsError
from lookgen.analysis.lint import language
from lookgen.analysis.lint import project as lint
from lookgen.analysis.lint.rule import LintPass, On
from lookgen.generation.templates import BUILT_IN
from lookgen.planning import validity
from lookgen.planning.plan import Plan
from tests.support.workspace import codes, table

MEASURE = 'measure: << view.claim("n_" ~ field.name) >> { type: count_distinct %s }'
VIEW = (BUILT_IN / "view.lkml.j2").read_text()
DEFINITIONS = """
named_value_format: NAME { value_format: "0" }
access_grant: NAME { user_attribute: team allowed_values: ["a"] }
"""
DATE_FILTER = """
<% set dates = view.fields | selectattr("timeframes") | list %>
<% if dates %>
filter: << view.claim("period") >> { type: date sql: {% condition period %} << dates[0].ref >> {% endcondition %} ;; }
<% endif %>
"""


def in_view(statement):
    return VIEW.replace("  <% if view.label %>", f"  {statement}\n  <% if view.label %>")


def on_columns(glob, **parameters):
    return {"tables": {"*": {"columns": {glob: parameters}}}}


SOUND = [
    {"measures/string": MEASURE % "sql: << field.ref >> ;; value_format_name: shared"},
    {"measures/string": MEASURE % 'sql: << field.ref >> ;; link: { label: "<< field.title >>" url: "{{ value }}" }'},
    {"view_extras": DATE_FILTER},
    {"view": in_view('view_label: "<< view.schema >>"')},
    {"view": in_view("set: detail { fields: [<< view.drill_fields | join(', ') >>] }")},
    {"view": VIEW.replace("  ", "    ").replace("indent(2)", "indent(4)")},
    on_columns("*", html="<b>{{ value }}</b>"),
    on_columns("*", required_access_grants=["shared"]),
    {"tables": {}, "sql_table_name": "{{ _user_attributes['db'] }}.{schema}.{table}"},
    {"tables": {"*": {"hidden": True, "drill_fields": ["id"]}}},
]
# Each is sound in the first table, and at fault in some later one.
FAULTY = [
    {"measures/string": MEASURE % "sql: << field.ref >> || ${amount} ;;"},
    {"measures/string": MEASURE % "sql: << field.ref >> ;; drill_fields: [amount]"},
    {"measures/string": MEASURE % 'sql: << field.ref >> ;; filters: [is_paid: "yes"]'},
    {"measures/string": MEASURE % "sql: << field.ref >> ;; html: {{ amount._value }} ;;"},
    {"measures/string": MEASURE % "sql: << field.ref >> ;; value_format_name: first_schemas_own"},
    {"measures/string": "measure: kinds { type: count_distinct sql: << field.ref >> ;; }"},
    {"measures/string": MEASURE % 'sql: << field.ref >> ;; hidden: << "yes" if field.name == "status" else "nay" >>'},
    {"dimensions/string": "dimension: << field.name >> { sql: << field.sql >> || ${status} ;; }"},
    {"dimensions/number": '<% if field.name != "weight" %>dimension: << field.name >> { type: number }<% endif %>'},
    {"view_extras": "dimension: weight { sql: 1 ;; }"},
    {"view_extras": "measure: paid { type: sum sql: ${amount} ;; }"},
    {"view": in_view("set: detail { fields: [amount] }")},
    {"view": VIEW.replace("<% if view.dimensions %>", '<% if view.name != "t9" %>')},
    on_columns("status", required_access_grants=["first_schemas_own"]),
    on_columns("status", suggest_dimension="amount"),
    on_columns("status", drill_fields=["first"]),
    {"view_extras": "dimension_group: created { type: time timeframes: [date] sql: CURRENT_DATE ;; }"},
    {"dimensions/string": "dimension: << field.name >> { html: @{<< field.name >>_html} ;; }"},
    {"measures/string": MEASURE % "sql: << field.ref >> ;; html: {{ '<< field.description >>' }} ;;"},
    {"measures/string": MEASURE % """sql: << field.ref >> ;; link: { label: "L" url: "{{ '<< field.note >>' }}" }"""},
    {
        "view_extras": '<% if view.name != "t9" %>set: detail { fields: [id] }<% endif %>',
        "measures/string": MEASURE % "sql: << field.ref >> ;; drill_fields: [detail*]",
    },
    {"tables": {}, "sql_table_name": "@{SCHEMA_{schema}}.{table}"},
    on_columns("status", drill_fields=["amount"]),
    {"tables": {"*": {"drill_fields": ["amount"]}}},
]


def tables():
    dice = random.Random(0)
    others = ["amount numeric", "is_paid boolean", "name text", "weight numeric", "created_at timestamp", "day date"]
    yield table("a.t0", "id integer, status text, amount numeric, is_paid boolean, first_at timestamp", ["id"])
    for number in range(1, 30):
        columns = ", ".join(["id integer", "status text", *dice.sample(others, 3)])
        made = table(f"{'ab'[number % 2]}.t{number}", columns, ["id"])
        made.columns[1].comment = "The customer's" if number > 25 else "Now"
        yield made


@pytest.fixture
def outcome(project):
    for schema, own in (("a", "first_schemas_own"), ("b", "other")):
        definitions = "".join(DEFINITIONS.replace("NAME", name) for name in ("shared", own))
        project.write(f"{schema}.model.lkml", f'connection: "c"\ninclude: "/base/{schema}/*.view"\n{definitions}')

    constants = ("SCHEMA_a", "status_html")
    project.write("manifest.lkml", "".join(f'constant: {name} {{ value: "a" }}\n' for name in constants))

    def run(shaping):
        for name in shaping.keys() - {"tables"}:
            project.write(f"mine/{name}.lkml.j2", shaping[name])
        settings = shaping if "tables" in shaping else {"templates": str(project.root / "mine")}
        try:
            return project.plan(*tables(), **settings)
        except SettingsError as error:
            return str(error)

    return run


@pytest.mark.parametrize("is_first_run", [True, False])
@pytest.mark.parametrize("shaping", SOUND)
def test_a_sound_file_is_linted_once(project, outcome, monkeypatch, shaping, is_first_run):
    if not is_first_run:
        project.build(*tables())
    linted, check = [], language.check_words
    for caller in (language, validity):
        monkeypatch.setattr(caller, "check_words", lambda path, *more: linted.append(path) or check(path, *more))
    plan = outcome(shaping)
    views = [path for path in linted if path.startswith("base/")]
    assert sorted(views) == sorted(plan.writes)
    assert {each.code for each in plan.findings} <= {"nothing-to-explore"}


@pytest.mark.parametrize("is_first_run", [True, False])
@pytest.mark.parametrize("shaping", FAULTY)
def test_a_fault_that_only_some_files_have_is_found(project, outcome, shaping, is_first_run):
    if not is_first_run:
        project.build(*tables())
    found = outcome(shaping)
    assert "invalid LookML" in found if isinstance(found, str) else found.findings


def test_a_refinement_does_not_excuse_a_fault(project, outcome):
    project.write("r.lkml", 'include: "/base/a/t0.view"\nview: +t0 { dimension: extra {} }')
    extras = '<% if view.name == "t0" %>measure: m { type: sum sql: ${extra} ;; }<% endif %>'
    assert "t0.extra, which does not exist" in outcome({"view_extras": extras})


@pytest.mark.parametrize(
    ("rule", "is_stock"),
    [
        ({}, True),
        ({"label": "T", "hidden": True, "primary_key": ["id", "a"]}, True),
        ({"columns": {"id": {"value_format_name": "usd", "name": "n"}, "a": {"exclude": True}}}, True),
        ({"label": "{{ _view._name }}"}, False),
        ({"drill_fields": ["a"]}, False),
        ({"sql_table_name": "x.{table}"}, False),
        ({"required_access_grants": ["g"]}, False),
        ({"columns": {"a": {"sql": "1"}}}, False),
        ({"columns": {"a": {"split": ","}}}, False),
        ({"columns": {"a": {"paths": {"b": "string"}}}}, False),
        ({"columns": {"id": {"value_format_name": "ours"}}}, False),
        ({"columns": {"list.value": {"html": "x"}}}, False),
    ],
)
def test_a_view_is_stock_unless_a_rule_could_make_it_invalid_also_when_unchanged(project, monkeypatch, rule, is_stock):
    seen, write = [], Plan.write
    monkeypatch.setattr(Plan, "write", lambda plan, path, file: seen.append((path, file)) or write(plan, path, file))
    for _ in range(2):
        project.build(table("t", "id integer, a text, list text[]", ["id"]), tables={"t": rule})
    assert [file.is_stock for path, file in seen if path.endswith(".view.lkml")] == [is_stock] * 2


@pytest.mark.parametrize(
    ("peoples", "found"),
    [
        ("", []),
        ("explore: t3 {}", ["duplicate-explore"]),
        ("view: +t3 { dimension: id { hidden: yes } }", []),
    ],
)
@pytest.mark.usefixtures("stock_is_skipped")
def test_a_generated_explore_is_checked_only_where_people_have_had_a_hand(project, monkeypatch, peoples, found):
    project.write("shop.model.lkml", f'connection: "c"\ninclude: "/base/**/*.lkml"\n{peoples}')
    checked = set()
    spy = LintPass(On.EXPLORE, lambda explore, _: checked.add(explore.name), stock_passes=True)
    monkeypatch.setattr(lint, "RULES", (*lint.RULES, spy))
    plan = project.build(*tables(), explores=["*"])
    assert (checked, codes(plan)) == ({"t3"} if peoples else set(), found)
