"""A file that is shaped like a checked one goes unchecked, and no fault slips through by that."""

import os
import random
import re
from dataclasses import replace

import pytest

from lookgen import SettingsError
from lookgen.analysis.lint import project as lint
from lookgen.generation.templates import BUILT_IN
from lookgen.generation.views.abridged import Abridged
from lookgen.project import checking
from lookgen.project.samples import Sampling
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
            plan = project.plan(*tables(), **settings)
        except SettingsError as error:
            return str(error)
        return dict(plan.texts), [replace(each, line=None) for each in plan.changes], plan.findings

    return run


def check_everything(monkeypatch):
    monkeypatch.setattr(checking, "sample", lambda *_: Sampling(set(), set()))
    monkeypatch.setattr(Abridged, "_cut_out", lambda self, run: None)


@pytest.mark.parametrize("is_first_run", [True, False])
@pytest.mark.parametrize("shaping", SOUND)
def test_few_files_are_checked_where_all_are_alike(project, outcome, monkeypatch, shaping, is_first_run):
    if not is_first_run:
        project.build(*tables())
    checked, check = [], checking.check_validity
    monkeypatch.setattr(checking, "check_validity", lambda paths, *more: checked.extend(paths) or check(paths, *more))
    sampled = outcome(shaping)
    assert (sampled[2], 0 < len(checked) < 15) == ([], True)
    check_everything(monkeypatch)
    assert outcome(shaping) == sampled


@pytest.mark.parametrize("is_first_run", [True, False])
@pytest.mark.parametrize("shaping", FAULTY)
def test_a_fault_that_only_some_files_have_is_found_in_each(project, outcome, monkeypatch, shaping, is_first_run):
    if not is_first_run:
        project.build(*tables())
    sampled = outcome(shaping)
    assert isinstance(sampled, str) or sampled[2]
    check_everything(monkeypatch)
    assert outcome(shaping) == sampled


@pytest.mark.parametrize(
    ("peoples", "found"),
    [
        ("", []),
        ("explore: t3 {}", ["duplicate-explore"]),
        ("view: +t3 { dimension: id { hidden: yes } }", []),
    ],
)
def test_a_generated_explore_is_checked_only_where_people_have_had_a_hand(project, monkeypatch, peoples, found):
    project.write("shop.model.lkml", f'connection: "c"\ninclude: "/base/**/*.lkml"\n{peoples}')
    checked, check = set(), lint.check_explore
    monkeypatch.setattr(lint, "check_explore", lambda each, lookup: checked.add(each.name) or check(each, lookup))
    plan = project.build(*tables(), explores=["*"])
    assert (checked, codes(plan)) == ({"t3"} if peoples else set(), found)


NAMES = ["amount", "name", "first", "first_date", "sum_amount", "count", "detail*", "is_paid", "<< view.name >>.id"]
STATEMENTS = [
    *("drill_fields: [NAME]", 'filters: [NAME: "yes"]', "order_by_field: NAME", "suggest_dimension: NAME"),
    *("html: {{ NAME._value }} ;;", 'label: "{{ NAME }}"', "html: {% if NAME._in_query %} a {% endif %} ;;"),
    *(
        "primary_key: yes",
        "value_format_name: other",
        "required_access_grants: [shared]",
        "hidden: yes",
        "alias: [NAME]",
    ),
]
BLOCKS = [
    *("dimension: OWN { sql: SQL ;; MORE }", "measure: OWN { type: sum sql: SQL ;; MORE }"),
    *("measure: OWN { type: number sql: SQL ;; MORE }", "dimension_group: OWN { type: time sql: SQL ;; MORE }"),
    *("set: detail { fields: [NAME] }", "filter: OWN { sql: {% condition OWN %} SQL {% endcondition %} ;; }"),
]


def random_templates(dice):
    def block(own, sql):
        text = dice.choice(BLOCKS).replace("MORE", dice.choice([*STATEMENTS, *[""] * 6]))
        text = text.replace("OWN", dice.choice(own)).replace("SQL", dice.choice([*sql, "${NAME}"]))
        return re.sub("NAME", lambda _: dice.choice(NAMES), text)

    of_column = ['<< view.claim("my_" ~ field.name) >>'] * 3 + ["<< field.name >>_date", "weight"]
    templates = {
        f"measures/{dice.choice(['string', 'date', 'number'])}": block(of_column, ["<< field.ref >>"] * 3),
        "view_extras": block(["mine", "mine", "weight", "created", "day_date"], ["1", "${id}"]),
    }
    return dict(dice.sample(sorted(templates.items()), dice.choice([1, 1, 2])))


@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", "40"))))
def test_any_templates_give_what_checking_every_file_does(outcome, monkeypatch, seed):
    shaping = random_templates(random.Random(seed))
    sampled = outcome(shaping)
    check_everything(monkeypatch)
    assert outcome(shaping) == sampled
