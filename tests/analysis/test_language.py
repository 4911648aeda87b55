import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lookgen
from lookgen.errors import SettingsError
from lookgen.lookml.grammar import Shape
from lookgen.lookml.language import BLOCKS
from lookgen.settings.parameters import FIELD_PARAMETERS, VIEW_PARAMETERS
from tests.support.workspace import Workspace, held, table

VIEW = "view: a { dimension: id {} measure: n { type: count } }\n"


def found(project, text, path="m.model.lkml"):
    project.write(path, text)
    return [(each.code, each.severity, each.line) for each in project.lint()]


def in_view(text):
    return f"view: +a {{ {text} }}"


def derived(text):
    return in_view(f"derived_table: {{ sql: {{% incrementcondition %}} d {{% endincrementcondition %}} ;; {text} }}")


def in_explore(text):
    return f"explore: a {{ {text} }}"


@pytest.mark.parametrize(
    ("text", "code", "says"),
    [
        (in_view("dimension: x { required_access_grant: [g] }"), "unknown-parameter", '"required_access_grants"'),
        (in_view("dimention: x { type: nonsense }"), "unknown-parameter", '"dimension"'),
        (in_view("dimension: x { type: tier teirs: [1] }"), "unknown-parameter", '"tiers"'),
        (in_view('dimension: x { link: { label: "a" urll: "b" } }'), "unknown-parameter", '"url"'),
        (in_explore("join: b { from: a relationshp: one_to_one }"), "unknown-parameter", '"relationship"'),
        (in_view("dimension: x { type: teir tiers: [1] }"), "unknown-value", '"tier"'),
        (in_view("dimension: x { type: Number }"), "unknown-value", '"number"'),
        (in_view("measure: x { type: avg sql: 1 ;; }"), "unknown-value", '"average"'),
        (in_view("dimension_group: x { type: time timeframes: [raw, mnth] }"), "unknown-value", '"month"'),
        (
            in_view("dimension_group: x { type: duration intervals: [days] sql_start: 1 ;; sql_end: 2 ;; }"),
            "unknown-value",
            '"day"',
        ),
        (in_explore("join: b { from: a type: left }"), "unknown-value", '"left_outer"'),
        ("week_start_day: mondy", "unknown-value", '"monday"'),
        (in_view("dimension: x { type: sum }"), "misplaced-type", "of measure"),
        (in_view("dimension: x { type: time }"), "misplaced-type", "dimension_group"),
        (in_view("measure: x { type: tier }"), "misplaced-type", "dimension"),
        (in_view('dimension: x { filters: [id: "1"] }'), "misplaced-parameter", "measure"),
        (in_view("measure: x { type: count primary_key: yes }"), "misplaced-parameter", "dimension"),
        (in_view("join: b {}"), "misplaced-parameter", "explore"),
        (in_explore("relationship: one_to_one"), "misplaced-parameter", "join"),
        ("dimension: x {}", "misplaced-parameter", "view"),
        ('constant: c { value: "x" }', "misplaced-parameter", "manifest"),
        (in_view("dimension: x { hidden: true }"), "invalid-value", "yes or no"),
        (in_view("dimension: x { label: Name }"), "invalid-value", "quotes"),
        (in_view("dimension: x { drill_fields: id }"), "invalid-value", "a list"),
        (in_view("dimension: x { type: tier tiers: [low] }"), "invalid-value", "[0, 10]"),
        (in_view("measure: x { type: count filters: [id: 1] }"), "invalid-value", 'field: "value"'),
        (in_view("dimension: x { label: @{c} { a: b } }"), "invalid-value", "quotes"),
        (in_view("dimension: { type: number }"), "invalid-value", "a name"),
        (in_view("dimension: unit-price {}"), "invalid-name", "unit-price"),
        (in_view("dimension: x { type: tier }"), "missing-parameter", "needs tiers"),
        (in_view("dimension: x { type: location sql_latitude: 1 ;; }"), "missing-parameter", "sql_longitude"),
        (in_view("measure: x { type: percentile sql: 1 ;; }"), "missing-parameter", "needs percentile"),
        (in_view("measure: x { type: list }"), "missing-parameter", "list_field"),
        (in_view('derived_table: { persist_for: "1 hour" }'), "missing-parameter", "explore_source"),
        (in_explore("access_filter: { field: a.id }"), "missing-parameter", "user_attribute"),
        ("access_grant: g { user_attribute: u }", "missing-parameter", "allowed_values"),
        (in_view('measure: x { type: number sql: 1 ;; filters: [id: "1"] }'), "unfit-parameter", "filters"),
        (in_view("dimension_group: x { type: time primary_key: yes }"), "unfit-parameter", "several fields"),
        (in_view("measure: x { type: percentile percentile: 900 sql: 1 ;; }"), "invalid-value", "0 to 100"),
        (in_explore('persist_for: "nightly"'), "invalid-value", "24 hours"),
        (derived('partition_keys: ["id"]'), "missing-parameter", "needs datagroup_trigger"),
        (derived('increment_key: "id" persist_for: "1 hour"'), "missing-parameter", "or interval_trigger"),
        (derived('increment_key: "day" interval_trigger: "1 hour"'), "unknown-field", "a.day"),
        (derived('distribution: "id" distribution_style: all persist_for: "1 hour"'), "conflicting-parameters", "both"),
        (in_view("dimension: x { sql: ${id + 1 ;; }"), "invalid-substitution", "never closed"),
        (in_view("dimension: x { sql: {% if ${id} == 1 %} 1 {% endif %} ;; }"), "liquid-error", "without ${ }"),
        (in_view("dimension: x { sql: {% if {{ value }} == 1 %} 1 {% endif %} ;; }"), "liquid-error", "without {{ }}"),
        (in_view("dimension: x { html: {% if value = 1 %} 1 {% endif %} ;; }"), "liquid-error", "operator"),
        (in_view("dimension: x { html: {{ _user_atributes['a'] }} ;; }"), "liquid-error", '"_user_attributes"'),
        (in_view("dimension: x { html: {{ id._valeu }} ;; }"), "liquid-error", '"_value"'),
        (in_view("dimension: x { html: {{ renderd_value }} ;; }"), "unknown-variable", '"rendered_value"'),
        (in_view("dimension: x { html: {{ a.no_such_field }} ;; }"), "unknown-field", "a.no_such_field"),
    ],
)
def test_what_looker_refuses_is_one_error_that_says_what_to_write(project, text, code, says):
    assert found(project, VIEW + text) == [(code, "error", 2)]
    (finding,) = project.lint()
    assert says in f"{finding.message} {finding.fix}"


@pytest.mark.parametrize(
    "text",
    [
        in_view('measure: x { type: sum value_format_name: "usd" }'),
        in_view("measure: x { type: count drill_fields: [] }"),
        in_view('dimension: x { synonyms: "one" } dimension: y { synonyms: ["one", "two"] }'),
        in_view("filter: x { type: date sql: {% condition %} ${id} {% endcondition %} ;; }"),
        in_view("dimension_group: x { type: time timeframes: [date] primary_key: yes }"),
        in_view("dimension: x { sql: '${{ id._value }}' -- ${ is no substitution here\n ;; }"),
        in_view("dimension: x { html: {% assign t = '${TABLE}' %}{{ t }} ;; }"),
        in_explore("autogenerate_primary_keys: yes"),
        derived('partition_keys: ["id"]') + in_view('derived_table: { persist_for: "1 hour" }'),
        "view: m { derived_analytic_model: { sql: NODE TABLES (a) ;; publish_as_db_analytic_model: yes } }",
        "explore: a { join: b { from: a sql_on: TRUE ;; } }"
        "view: m { derived_analytic_model: { model_source: a { fields: [a.id, b.n] join: +b { foreign_key: id } } } }",
        in_view("measure: x { type: time timeframes: [date] sql: MAX(1) ;; }"),
        in_view("dimension: 1st.try { type: date_month_name datatype: epoch }"),
        in_view("dimension: x { type: tier tiers: [-1.5, 0, 1e3] }") + in_view("dimension: x { type: number }"),
        in_view("dimension: x { type: tier }") + in_view("dimension: x { tiers: [1] }"),
        in_view("dimension_group: x { type: custom_calendar based_on_calendar: a } set: s { fields: [x_custom_year] }"),
        in_explore("always_filter: { filters: { field: id } }"),
        "view: p { dimension: x { type: tier } } view: c { extends: [p] dimension: x { tiers: [1] } }",
        'include: "//far/*.view"\nview: +far { dimension: x { type: tier } derived_table: { persist_for: "1 hour" } }',
    ],
)
def test_what_looker_takes_is_no_finding(project, text):
    assert found(project, VIEW + text) == []


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("dimension: x { sparkle: { anything: yes } }", "unknown-parameter"),
        ("dimension: x { type: embedding }", "unknown-value"),
        ('dimension: x { description_url: "a" }', "unknown-parameter"),
        ('dimension_group: x { link: { label: "a" url: "b" } }', "misplaced-parameter"),
        ('synonyms: ["one"]', "misplaced-parameter"),
        ("filter: x { type: unquoted }", "misplaced-type"),
        ('derived_table: { sql: SELECT 1 ;; indexes: ["id"] }', "missing-parameter"),
        ('derived_table: { sql: SELECT 1 ;; persist_for: "1 hour" sql_trigger_value: 1 ;; }', "conflicting-parameters"),
        ("dimension: x { drill_fields: [gone] }", "unknown-field"),
        ("set: s { fields: [id, gone] }", "unknown-field"),
        ("dimension: x { html: {{ value | uri_encode }} ;; }", "liquid-error"),
        ("dimension: x { html: {{ value + 1 }} ;; }", "liquid-error"),
        ("dimension: x { html: {{ sparkle }} ;; }", "unknown-variable"),
        ("dimension: x { sql: ${i d} ;; }", "invalid-substitution"),
        ("dimension: x { type: number tiers: [1] }", "unfit-parameter"),
        ('dimension: x { link: { label: "a" } }', "missing-parameter"),
    ],
)
def test_what_looker_may_take_is_a_warning_that_passes(project, text, code):
    assert found(project, VIEW + in_view(text)) == [(code, "warning", 2)]
    result = lookgen.lint(project=project.root)
    assert (result.needs_person, result.summary) == (False, "No faults in 1 file, and 1 warning.")


@pytest.mark.parametrize(
    "word", ["limit", "offset", "cols", "reversed", "continue", "required", "with", "for", "as", "in", "if", "else"]
)
def test_a_word_that_only_the_liquid_library_reserves_is_a_name(project, word):
    uses = "{{ a.W._parameter_value }} {% if W._parameter_value == 'W' %} {% parameter W %} {% endif %}"
    own = (
        "{% assign W = value | split: ',' %}{{ W.size }}{% for x in W limit: 2 reversed %}{{ x | plus: W }}{% endfor %}"
    )
    fields = f"parameter: W {{}} dimension: x {{ sql: {uses} ;; }} dimension: y {{ html: {own} ;; }}"
    assert found(project, VIEW + in_view(fields.replace("W", word))) == []


def test_what_a_view_says_of_other_files_is_an_error_only_where_an_explore_uses_it(project):
    project.write("v.view.lkml", VIEW + "view: p { derived_table: { sql: SELECT 1 ;; datagroup_trigger: daily } }")
    project.write("o.model.lkml", 'include: "*.view" explore: p {} datagroup: daily { max_cache_age: "1 hour" }')
    assert found(project, 'include: "*.view" explore: a {}') == [("unknown-datagroup", "warning", 2)]
    through = "view: q { sql_table_name: ${p.SQL_TABLE_NAME} ;; } explore: q {}"
    assert found(project, f'include: "*.view" {through}') == [("unknown-datagroup", "error", 2)]


def test_each_faulty_line_is_one_finding_however_many_views_extend_it(project):
    links = '\n link: { lable: "a" url: "b" }' * 2
    text = f"view: p {{ dimension: x {{ type: tier }} dimension: y {{ {links} }} }} explore: p {{}}"
    findings = found(project, text + " view: c { extends: [p] } view: d { extends: [c] }")
    assert findings == [("missing-parameter", "error", 1), *(("unknown-parameter", "error", line) for line in (2, 3))]


def test_a_manifest_has_its_own_parameters(project):
    text = 'project_name: "p"\nremote_dependency: a-b { url: "u" }\n'
    text += 'constant: c { value: "v" export: non }\nconnection: "x"'
    assert found(project, text, "manifest.lkml") == [("unknown-value", "error", 3), ("misplaced-parameter", "error", 4)]


def test_the_table_has_every_block_and_parameter_that_it_names():
    for grammar in BLOCKS.values():
        nested = (Shape.BLOCK, Shape.NAMED, Shape.FILTERS, Shape.SORTS)
        assert {key for key, takes in grammar.parameters.items() if takes.shape in nested} <= BLOCKS.keys()
        needed = {key for needs in (grammar.needs, *grammar.needs_by_type.values()) for group in needs for key in group}
        assert needed | grammar.only_for.keys() <= grammar.parameters.keys()
        types = {*grammar.needs_by_type, *(kind for kinds in grammar.only_for.values() for kind in kinds)}
        assert not types or types <= grammar.choices("type")


@pytest.mark.parametrize(
    "text",
    [
        "type: embedding sql: 1 ;;",
        "type: count type: count",
        "type: count suggestions: []",
        'type: count link: { label: "a" url: "b" sparkle: no }',
    ],
)
def test_a_templates_unknown_word_holds_the_merge(project, tmp_path, text):
    project.write("m.model.lkml", 'include: "/base/**/*.view"')
    (tmp_path / "view_extras.lkml.j2").write_text(f"measure: x {{ {text} }}")
    assert held(project.plan(table("t", "a text"), templates=tmp_path)) == ["parameter-changed"]


def test_a_rule_for_every_column_reaches_only_the_fields_that_take_it(project):
    rule = {"link": {"label": "Docs", "url": "https://example.com"}, "convert_tz": False, "style": "integer"}
    columns = {"*": rule, "age": {"type": "tier", "tiers": [0, 18]}}
    view = project.view_of("a text, age integer, seen timestamp", tables={"*": {"columns": columns}})
    assert [rule.keys() & view[name].keys() for name in ("a", "age", "seen_date")] == [
        {"link"},
        {"link", "style"},
        {"convert_tz"},
    ]


@pytest.mark.parametrize(
    ("rule", "complaint"),
    [({"style": "intger"}, '"integer"'), ({"tiers": ["low"]}, "numbers"), ({"type": "tier"}, "needs tiers")],
)
def test_a_rule_that_is_not_lookml_stops_the_run(project, rule, complaint):
    with pytest.raises(SettingsError, match=complaint):
        project.view_of("a integer", tables={"*": {"columns": {"a": rule}}})


BY_SHAPE = {Shape.STRING: "Text", Shape.STRINGS: ["a"], Shape.YES_NO: True, Shape.NUMBERS: [0, 5], Shape.WORDS: ["t.k"]}
BY_KEY = {
    **{"sql": "1", "html": "{{ value }}", "link": {"label": "a", "url": "b"}, "required_access_grants": ["g"]},
    **{
        "value_format_name": "usd",
        "map_layer_name": "countries",
        "suggest_persist_for": "1 hour",
        "synonyms": "one",
        "suggest_explore": "t",
    },
    **dict.fromkeys(("order_by_field", "suggest_dimension"), "t.k"),
}


def rules(block, keys, **more):
    def value(key):
        takes = BLOCKS[block].parameters[key]
        return st.sampled_from(sorted(takes.choices) or [BY_KEY.get(key) or BY_SHAPE[takes.shape]])

    return st.fixed_dictionaries({}, optional={key: value(key) for key in sorted(keys)} | more)


COLUMN_RULES = rules(
    "dimension",
    FIELD_PARAMETERS.keys() - {"label_from_parameter"},  # which needs a parameter that people write
    type=st.sampled_from(["string", "number", "yesno", "zipcode", "tier", "bin"]),
    measures=st.lists(st.sampled_from(["sum", "avg", "min", "max", "median", "count", "count_distinct"])),
)
COLUMNS = "k text, c_text text, c_n integer, c_flag boolean, c_day date, c_seen timestamp, c_json json, c_list text[]"


@settings(max_examples=60)
@given(rules("view", VIEW_PARAMETERS), COLUMN_RULES, COLUMN_RULES)
def test_whatever_rules_say_the_lookml_lints_clean(of_table, of_all, of_some):
    columns = {"c_*": {**of_all, "tiers": [1]}, "c_[nd]*": of_some}
    with tempfile.TemporaryDirectory() as folder:
        project = Workspace(Path(folder) / "looker")
        grant = 'access_grant: g { user_attribute: u allowed_values: ["a"] }'
        project.write("m.model.lkml", f'include: "/base/**/*.explore"\n{grant}')
        project.build(table("t", COLUMNS), tables={"t": {**of_table, "columns": columns}})
        assert project.lint() == []
