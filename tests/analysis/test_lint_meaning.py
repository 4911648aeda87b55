"""Liquid, a model's definitions, and the sort of field that each use calls for."""

import pytest

import lookgen
from lookgen.lookml.liquid import branches
from tests.analysis.test_lint import in_model, lint
from tests.support.workspace import table

MEASURES = "measure: n { type: count } measure: share { type: percent_of_total sql: ${n} ;; }"


def in_a(text):
    return f"view: +a {{ {MEASURES} {text} }}"


@pytest.mark.parametrize(
    "text",
    [
        in_a("dimension: x { sql: {% condition p %} 1 {% endcondition %} {% parameter p %} {% date_start p %} ;; }"),
        in_a("dimension: x { sql: {% if (id._in_query or p._in_query) and id._value == 1 %} 1 {% endif %} ;; }"),
        in_a('dimension: x { link: { label: "x" url: "{{ value | encode_uri | replace: \\"a\\", \'b\' | shiny }}" } }'),
        in_a("dimension: x { sql: '}}' || '%}' ;; value_format_name: usd_0 map_layer_name: countries }"),
        in_a("measure: m { type: number sql: ${n} / MAX(${id}) ;; } dimension: x { html: {{ n._value }} ;; }"),
        in_a("dimension: x.y {} dimension: z { sql: ${x.y} ;; drill_fields: [x.y] }"),
        'explore: a { description: "{% not liquid here" }',
        "view: c { derived_table: { sql: {% incrementcondition %} d {% endincrementcondition %} ;; } }",
        'named_value_format: k { value_format: "0" } ' + in_a("dimension: x { value_format_name: k }"),
        'datagroup: d { max_cache_age: "1 hour" } persist_with: d explore: a { persist_with: d }',
        "explore: a {} view: c { derived_table: { explore_source: a { "
        "derived_column: r { sql: 1 ;; } sorts: [a.r: desc] } } }",
        "view: c { derived_table: { sql: SELECT 1 ;; sortkeys: [c.id] sql_trigger_value: 1 ;; } }",
        'include: "//hub/*" persist_with: theirs',
    ],
)
def test_what_looker_accepts_raises_no_alarm(project, text):
    assert in_model(project, text) == []


@pytest.mark.parametrize(
    ("code", "text"),
    [
        ("liquid-error", in_a("dimension: x {\n html: {% if value %} a ;; }")),
        ("liquid-error", in_a("dimension: x { sql: 1\n {% endif %} ;; }")),
        ("liquid-error", in_a("dimension: x { sql: 1\n {% paramter p %} ;; }")),
        ("liquid-error", in_a("dimension: x {\n sql: {% condition p %} 1 ;; }")),
        ("liquid-error", in_a("dimension: x { html: a\n {{ value | url_encod }} ;; }")),
        ("liquid-error", in_a('dimension: x {\n label: "{{ value" }')),
        ("liquid-error", in_a('dimension: x { link: { label: "x"\n url: "{{ ${id} }}" } }')),
        ("unknown-constant", "view: c { sql_table_name:\n @{SCHEMA}.c ;; }"),
        ("unknown-datagroup", "\npersist_with: nightly"),
        ("unknown-datagroup", "explore: a {\n persist_with: nightly }"),
        ("unknown-datagroup", "view: c { derived_table: { sql: SELECT 1 ;;\n datagroup_trigger: nightly } }"),
        (
            "unknown-datagroup",
            "explore: a { aggregate_table: t { query: { dimensions: [id] } "
            "materialization: {\n datagroup_trigger: x } } }",
        ),
        ("unknown-named-value-format", in_a("dimension: x { type: number\n value_format_name: decimal_9 }")),
        ("unknown-map-layer", in_a("dimension: x {\n map_layer_name: contries }")),
        ("duplicate-definition", 'datagroup: d { max_cache_age: "1 hour" }\ndatagroup: d { max_cache_age: "2 hours" }'),
        ("wrong-sort-of-field", in_a("dimension: x {\n sql: ${n} ;; }")),
        ("wrong-sort-of-field", in_a("measure: x { type: sum\n sql: ${n} ;; }")),
        ("wrong-sort-of-field", in_a("measure: x { type: number\n sql: ${share} ;; }")),
        ("wrong-sort-of-field", in_a('measure: x { type: count\n filters: [n: ">1"] }')),
        ("wrong-sort-of-field", in_a("dimension: x {\n label_from_parameter: id }")),
        ("wrong-sort-of-field", in_a("") + "explore: a { query: q {\n dimensions: [n] } }"),
        (
            "wrong-sort-of-field",
            in_a("") + "view: +b { dimension: x {\n sql: ${a.n} ;; } } explore: b { join: a { sql_on: 1 ;; } }",
        ),
        ("unknown-view", "explore: a {\n always_join: [b] }"),
        (
            "unknown-explore",
            "explore: a { extension: required } test: t {\n explore_source: a {} assert: x { expression: 1 ;; } }",
        ),
        (
            "filters-not-bindable",
            "view: c { derived_table: { explore_source: a { column: id {} bind_all_filters: yes } } } "
            "explore: a { join: c { sql_on: 1 ;; } } explore: b {\n join: c { sql_on: 1 ;; } }",
        ),
    ],
    ids=lambda value: value[-40:],
)
def test_a_fault_is_reported_at_its_line(project, code, text):
    assert in_model(project, text) == [(code, "m.model.lkml", 3)]


def test_liquid_is_checked_once_its_constants_are_filled_in(project):
    manifest = 'constant: open { value: "{% if value %}" } constant: close { value: "{% endif %}" }'
    view = "view: v { dimension: x { html: @{open} a @{close} ;; }\n dimension: y { html: @{open} ;; } }"
    assert lint(project, {"manifest.lkml": manifest, "v.view.lkml": view}) == [("liquid-error", "v.view.lkml", 2)]


def test_a_view_that_one_model_leaves_unused_may_rely_on_an_alias_of_another(project):
    project.write("n.model.lkml", 'include: "/*.view" explore: c { join: a { from: b sql_on: 1 ;; } }')
    project.write("c.view.lkml", "view: c { dimension: x { sql: ${a.key} ;; } }")
    assert in_model(project, "explore: a {}") == []


def test_a_drill_into_a_view_that_is_not_joined_is_only_a_warning(project):
    assert len(in_model(project, "explore: a {} view: +a { set: s { fields: [b.gone, nowhere.id] } }")) == 2
    assert not lookgen.lint(project=project.root).needs_person


def test_a_refinement_that_breaks_a_generated_field_is_the_one_at_fault(project):
    project.build(table("t", "day date, n integer", key=["day"]))
    model = 'include: "/base/**/*.lkml"\nview: +t { dimension_group: day {\n timeframes: [month] } }'
    assert lint(project, {"m.model.lkml": model}) == [("unknown-field", "m.model.lkml", 3)]


def test_a_linked_file_counts_where_its_link_is(project, tmp_path):
    project.write("shared/v.txt", "view: v {}")
    (project.root / "v.view.lkml").symlink_to("shared/v.txt")
    assert lint(project, {"m.model.lkml": 'include: "v.view"\nexplore: v {}'}) == []


def test_branches_take_every_way_through_liquid_and_keep_their_lines():
    text = "{% if a %}x\n{% else %}{% case c %} {% when 1 %}y{% else %}{{ z }}{% endcase %}{% endif %}\nend"
    assert branches(text, "?") == ["x\n\nend", "\ny\nend", "\n?\nend"]


JOINED = "explore: a { join: b { sql_on: 1 = 1 ;; } }"
ABSTRACT = "view: c { extension: required }"


def reading(name, other):
    return f"view: {name} {{ derived_table: {{ sql: SELECT * FROM ${{{other}.SQL_TABLE_NAME}} ;; }} }}"


@pytest.mark.parametrize(
    ("code", "text"),
    [
        ("conflicting-parameters", "view: c { sql_table_name: c ;; derived_table: { sql: SELECT 1 ;; } }"),
        ("conflicting-parameters", "explore: a {} view: c { derived_table: { sql: 1 ;; explore_source: a {} } }"),
        ("duplicate-parameter", in_a("dimension: x { type: number type: string }")),
        ("duplicate-definition", "view: c { set: s { fields: [] } set: s { fields: [] } }"),
        ("duplicate-join", "explore: a { join: a { sql_on: 1 = 1 ;; } }"),
        ("missing-parameter", "explore: a { join: b {} }"),
        ("missing-parameter", "explore: a { join: b { foreign_key: id } }"),
        ("missing-parameter", "explore: a { aggregate_table: t { query: { dimensions: [id] } materialization: {} } }"),
        ("unfit-parameter", in_a("measure: x { type: count sql: ${id} ;; }")),
        ("unknown-view", ABSTRACT + " explore: c {}"),
        ("unknown-view", ABSTRACT + " explore: a { join: c { sql_on: 1 = 1 ;; } }"),
        ("wrong-sort-of-field", in_a("") + " explore: a { sql_always_where: ${n} > 1 ;; }"),
        ("circular-reference", in_a("set: s { fields: [t*] } set: t { fields: [s*] }")),
        ("circular-reference", reading("c", "d") + reading("d", "e") + reading("e", "c")),
        (
            "circular-reference",
            in_a("dimension: x { sql: ${b.y} ;; }") + JOINED + " view: +b { dimension: y { sql: ${a.x} ;; } }",
        ),
        (
            "circular-reference",
            "explore: a { join: b { sql_on: ${c.key} ;; } join: c { from: b sql_on: ${b.key} ;; } }",
        ),
    ],
)
def test_parts_that_cannot_hold_together_are_one_finding(project, code, text):
    assert [found for found, _, _ in in_model(project, text)] == [code]


@pytest.mark.parametrize(
    "text",
    [
        "explore: a { join: b { type: cross } }",
        JOINED + " explore: +a { join: b { fields: [] } }",
        "view: c { sql_table_name: c ;; } view: +c { derived_table: { sql: SELECT 1 ;; } }",
        in_a("measure: x { type: sum sql: ${id} ;; }") + " view: +a { measure: x { type: count } }",
        in_a("dimension: x { sql: ${b.y} ;; }") + JOINED + " view: +b { dimension: y { sql: ${a.id} ;; } }",
        in_a("") + " explore: a { sql_always_having: ${n} > 1 ;; }",
    ],
)
def test_parts_that_only_seem_to_clash_raise_no_alarm(project, text):
    assert in_model(project, text) == []


def test_a_manifest_may_have_many_visualizations(project):
    assert lint(project, {"manifest.lkml": 'visualization: { id: "a" } visualization: { id: "b" }'}) == []
