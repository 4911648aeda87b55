"""The table of harmless changes, row by row and both ways."""

import duckdb
import pytest

import lookgen
from lookgen.lookml.language import BLOCKS, only_presents
from tests.support.workspace import Workspace

SHOP = """
connection: "shop"
include: "*.dashboard"
access_grant: hr { user_attribute: team allowed_values: ["hr"] }
datagroup: nightly { sql_trigger: SELECT CURRENT_DATE ;; }
view: orders {
  dimension: id { primary_key: yes type: number }
  dimension: status {}
  dimension: user_id { type: number }
  dimension_group: made { type: time timeframes: [date, month] }
  parameter: unit { allowed_value: { value: "a" } allowed_value: { value: "b" } }
  parameter: free {}
  measure: count { type: count }
  measure: total { type: sum sql: ${TABLE}.amount ;; }
}
view: users {
  dimension: id { primary_key: yes type: number }
  dimension: city {}
  measure: count { type: count }
}
view: items { dimension: id { primary_key: yes } dimension: price {} measure: count { type: count } }
explore: orders { join: users { sql_on: ${orders.user_id} = ${users.id} ;; } }
"""
JOIN = "explore: +orders { join: items { relationship: one_to_many sql_on: ${orders.id} = ${items.id} ;; } }"


@pytest.fixture
def diff(tmp_path_factory):
    """Takes what each side has beside SHOP: text for the model, or files."""

    def run(before, after, **options):
        sides = [Workspace(tmp_path_factory.mktemp("side") / "project") for _ in range(2)]
        for side, files in zip(sides, (before, after), strict=True):
            files = {"m.model.lkml": files} if isinstance(files, str) else files
            for path, text in (files | {"m.model.lkml": SHOP + files.get("m.model.lkml", "")}).items():
                side.write(path, text)
        return lookgen.diff(*(side.root for side in sides), **options)

    return run


def verdict(result):
    """It is held only by a change, since a fault would hide what is being tested."""
    return "held" if any(not change.harmless and not change.adds_fault for change in result.changes) else result.outcome


def orders(text):
    return f"view: +orders {{ {text} }}\n"


def status(text):
    return orders(f"dimension: status {{ {text} }}")


def link(url):
    return f'link: {{ label: "L" url: "{url}" }}'


def test_what_presents_is_a_parameter_of_some_block():
    known = {key for grammar in BLOCKS.values() for key in grammar.parameters}
    assert all(grammar.presents <= known for grammar in BLOCKS.values())
    assert (only_presents("link", "label"), only_presents("when", "label")) == (True, False)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("", status(link("/x/{{ value }}"))),
        (status(link("/x")), status(link("/y") + link("/z"))),
        ("", status("html: <b>{{ rendered_value }} {{ status._value }} {{ orders.status._value }}</b> ;;")),
        ("", status("html: {{ row['orders.id'] }} {{ _filters['orders.id'] }} {{ id._in_query }} ;;")),
        ("", status("html: {{ unit._parameter_value }} {% parameter unit %} {{ _user_attributes['id'] }} ;;")),
        ("", status("html: {{ total._rendered_value }} ;;")),
        (status("html: {{ id._value }} ;;"), status("html: <b>{{ id._value }}</b> ;;" + link("/{{ id._value }}"))),
        (status("required_fields: [id]"), status("required_fields: [id] html: {{ id._value }} ;;")),
        ("", status('tags: ["a"] map_layer_name: countries suggestions: ["a"] drill_fields: [id]')),
        ("", 'explore: +orders { tags: ["a"] hidden: yes join: users { view_label: "U" } }'),
        ("", 'map_layer: m { file: "a.json" } named_value_format: f { value_format: "0" }'),
        ('map_layer: m { file: "a.json" }', 'map_layer: m { url: "b" property_key: "k" }'),
        ('named_value_format: f { value_format: "0" }', 'named_value_format: f { value_format: "0.0" }'),
    ],
)
@pytest.mark.parametrize("way", [1, -1])
def test_presentation_is_harmless_to_add_change_or_remove(diff, one, other, way):
    assert verdict(diff(*(one, other)[::way])) == "passed"


@pytest.mark.parametrize(
    "text",
    [
        status("html: {{ id._value }} ;;"),
        status("html: {% if id == 1 %}x{% endif %} ;;"),
        status(link("/{{ users.city._value }}")),
        status(link("/{{ users.count._value }}")),
        orders("measure: total { html: {{ status._rendered_value }} ;; }"),
        orders("dimension_group: made { html: {{ made_date._value }} ;; }"),
        status('action: { label: "A" url: "u" }'),
        *map(status, ("order_by_field: id", "required_fields: [id]", "full_suggestions: yes", "can_filter: no")),
        *map(status, ("bypass_suggest_restrictions: yes", "alpha_sort: yes", "case_sensitive: no")),
        orders('parameter: unit { default_value: "b" }'),
        orders('parameter: free { allowed_value: { value: "a" } }'),
    ],
)
@pytest.mark.parametrize("way", [1, -1])
def test_what_alters_a_query_is_never_presentation(diff, text, way):
    assert verdict(diff(*("", text)[::way])) == "held"


def test_html_that_shows_a_measure_brings_what_that_measure_brings(diff):
    before = orders("measure: total { html: {{ id._value }} ;; }")
    assert verdict(diff(before, before + status("html: {{ total._value }} ;;"))) == "held"


@pytest.mark.parametrize(
    ("old", "new", "default", "expected"),
    [("ab", "abc", "", "passed"), ("abc", "ab", "", "held"), ("ab", "cab", "", "held"), ("ab", "cab", "a", "passed")],
)
def test_a_further_allowed_value_is_harmless_unless_it_becomes_the_default(diff, old, new, default, expected):
    def parameter(values):
        allowed = " ".join(f'allowed_value: {{ value: "{value}" }}' for value in values)
        return orders(f"parameter: p {{ {allowed} " + f'default_value: "{default}"' * bool(default) + " }")

    assert verdict(diff(parameter(old), parameter(new))) == expected


def table(sql, name="d"):
    return f"view: {name} {{ derived_table: {{ sql: {sql} ;; }} dimension: a {{}} }}\n"


def both(template):
    """`«...»` marks what only the new SQL has."""
    parts = template.replace("»", "«").split("«")
    return "".join(parts[::2]), "".join(parts)


SAME_ROWS = [
    "SELECT a«, b» FROM t",
    "SELECT «b, c AS x, »a FROM t WHERE b > 1",
    "SELECT a, «COALESCE(b, 0) * 2 AS x, »c FROM t ORDER BY 1 LIMIT 2",
    "SELECT a«, t.b, CASE WHEN b > 1 THEN 'x' END y» FROM t",
    "SELECT a«, SUM(b) OVER (PARTITION BY a) AS x, ROW_NUMBER() OVER (ORDER BY b) AS y» FROM t",
    "SELECT a, COUNT(*) AS n«, SUM(b) AS x, a + 1 AS y» FROM t GROUP BY 1 ORDER BY 2",
    "SELECT a«, b» FROM t GROUP BY a, b",
    "SELECT MAX(a) AS a«, MIN(b) AS b» FROM t",
    "SELECT a«, b» FROM t UNION ALL SELECT a«, c» FROM t UNION ALL SELECT b«, 0 AS z» FROM t",
    "WITH s AS (SELECT a«, b» FROM t) SELECT a«, b» FROM s",
    "WITH s AS (SELECT a«, b» FROM t) SELECT a FROM s",
    "WITH s AS (SELECT a«, b» FROM t), f AS (SELECT * FROM s) SELECT * FROM f",
    "SELECT *«, a + 1 AS x» FROM (SELECT a FROM t) s",
    "SELECT s.a«, s.b» FROM (SELECT a«, b» FROM t) s JOIN t ON s.a = t.a WHERE s.a IN (SELECT a FROM t)",
]


@pytest.mark.parametrize("template", SAME_ROWS)
def test_a_derived_table_may_select_more_if_its_rows_stay(diff, template):
    old, new = both(template)
    result = diff(table(old), table(new))
    assert (verdict(result), len(result.changes)) == ("passed", 1)
    with duckdb.connect() as db:
        db.sql("CREATE TABLE t AS FROM (VALUES (1, 1, 5), (1, 2, 5), (2, 3, 6), (2, 3, 7)) v(a, b, c)")
        before = db.sql(old)
        assert sorted(before.fetchall()) == sorted(db.sql(new).select(*before.columns).fetchall())


@pytest.mark.parametrize(
    "template",
    [
        "SELECT a«, b» FROM t WHERE {% condition orders.status %} c {% endcondition %}",
        "{% raw %} SELECT a«, b» FROM t {% endraw %}",
        "SELECT a«, b» FROM {% if orders.id._in_query %} t {% else %} u {% endif %}",
        "SELECT a«, b -- why\n» FROM ${orders.SQL_TABLE_NAME} WHERE c = {% parameter orders.unit %}",
    ],
)
def test_a_derived_table_with_liquid_may_select_more(diff, template):
    assert verdict(diff(*map(table, both(template)))) == "passed"


@pytest.mark.parametrize(
    "template",
    [
        "SELECT DISTINCT a«, b» FROM t",
        "SELECT «DISTINCT b, »a FROM t",
        "SELECT a«, b» FROM t UNION SELECT a«, b» FROM u",
        "SELECT a«, b» FROM t UNION ALL SELECT a«, b» FROM u UNION SELECT a«, b» FROM v",
        "SELECT a«, b» FROM t EXCEPT ALL SELECT a«, b» FROM u",
        "SELECT a«, b» FROM t UNION ALL SELECT «b, »a FROM u",
        "SELECT a«, b» FROM t UNION ALL SELECT a FROM u",
        "SELECT a, COUNT(*) AS n«, b» FROM t GROUP BY ALL",
        "SELECT a«, b», COUNT(*) AS n FROM t GROUP BY a«, b»",
        "SELECT a, COUNT(*) AS n«, b» FROM t GROUP BY a",
        "SELECT «MAX(b) AS x, »a FROM t GROUP BY 1",
        "SELECT a, «b, »c FROM t ORDER BY 2 LIMIT 1",
        "SELECT «b, »a FROM t ORDER BY ALL LIMIT 1",
        "SELECT «b, »a FROM t ORDER BY {% parameter orders.unit %} LIMIT 1",
        *(f"SELECT a«, {call} AS x» FROM t" for call in ("UNNEST(b)", "explode(b)", "generate_series(1, 2)")),
        *(f"SELECT a«, {call} AS x» FROM t" for call in ("json_object_keys(b)", "my_function(b)", "list(b)")),
        "SELECT 1 AS a«, COUNT(*) AS n» FROM t",
        "SELECT 1 AS a«, SUM(COUNT(*)) OVER () AS n» FROM t",
        "SELECT a«, (SELECT b FROM u) AS x» FROM t",
        "SELECT a«, c AS b» FROM t ORDER BY b LIMIT 1",
        "SELECT a«, c AS b» FROM t WHERE b > 1",
        "SELECT a«, b AS A» FROM t",
        "SELECT a«, b AS x, c AS x» FROM t",
        "SELECT *«, a + 1 AS x» FROM t",
        "SELECT a«, b» FROM t« WHERE b > 1»",
        "SELECT a«, u.b» FROM t« JOIN u USING (a)»",
        "SELECT a«, b + 1» FROM t",
        "SELECT a«, b» FROM t WHERE «(»{% parameter orders.unit %}«)» * 2 > 1",
        "WITH s AS (SELECT a«, b» FROM t) SELECT DISTINCT * FROM s",
        "WITH s AS (SELECT a«, b» FROM t) SELECT * FROM s NATURAL JOIN u",
        "WITH s AS (SELECT a«, b» FROM t) SELECT * FROM s JOIN u USING (a)",
        "WITH s AS (SELECT a«, b» FROM t) SELECT s.a, b«, 1 AS x» FROM s JOIN u USING (a)",
        "WITH s AS (SELECT a«, b» FROM t) SELECT a, HASH(s) AS h«, b» FROM s",
        "WITH s AS (SELECT a«, b» FROM t) SELECT COUNT(DISTINCT s.*) AS a«, 1 AS x» FROM s",
        "WITH s AS (SELECT a«, b» FROM t) SELECT * FROM s PIVOT (COUNT(*) FOR a IN (1, 2))",
        "WITH s AS (SELECT a«, b» FROM t) SELECT * FROM s UNION ALL SELECT * FROM u",
        "WITH s(a) AS (SELECT «b, »a FROM t) SELECT a«, 1 AS x» FROM s",
        "SELECT a«, b» FROM t WHERE a IN (SELECT a«, b» FROM u)",
        "SELECT {% if orders.id._in_query %} {% else %} DISTINCT {% endif %} a«, b» FROM t",
        "SELECT a«, {% parameter orders.unit %} AS x» FROM t",
        "SELECT\n-- if prod -- DISTINCT\na«, b» FROM t",
    ],
)
def test_a_further_column_is_held_where_rows_or_names_may_change(diff, template):
    assert verdict(diff(*map(table, both(template)))) == "held"


def test_a_liquid_tag_that_moves_beside_a_further_column_is_held(diff):
    sql = "SELECT a{} FROM t WHERE c {{% if orders.id._in_query %}} AND d {} AND e {}".format
    assert verdict(diff(table(sql("", "{% endif %}", "")), table(sql(", b", "", "{% endif %}")))) == "held"


D = "${d.SQL_TABLE_NAME}"


def test_a_reader_may_pass_a_further_column_on_in_the_same_change(diff):
    assert verdict(diff(*both(table("SELECT a«, b» FROM t") + table(f"SELECT a«, b» FROM {D}", "r")))) == "passed"


@pytest.mark.parametrize(
    ("reader", "expected"),
    [
        (table(f"SELECT DISTINCT a FROM {D}", "r"), "passed"),
        (table(f"SELECT * FROM {D}", "r"), "passed"),
        (table(f"SELECT u.b, COUNT(*) AS a FROM {D} x JOIN u USING (a) GROUP BY 1", "r"), "passed"),
        (table(f"SELECT DISTINCT * FROM {D}", "r"), "held"),
        (table(f"SELECT *, 1 AS b FROM {D}", "r"), "held"),
        (table(f"SELECT b FROM {D} x JOIN u USING (a)", "r"), "held"),
        (table(f"SELECT * FROM {D} UNION ALL SELECT * FROM u", "r"), "held"),
        (table(f"SELECT * FROM {D}", "r") + table("SELECT DISTINCT * FROM ${r.SQL_TABLE_NAME}", "s"), "held"),
        (f"view: r {{ sql_table_name: {D} ;; dimension: j {{ sql: TO_JSON(${{TABLE}}) ;; }} }}", "held"),
        (status(f"sql: 1 IN (SELECT * FROM {D}) ;;"), "held"),
        (status("sql: b ;;") + "explore: +orders { join: d { sql_on: 1 = 1 ;; } }", "held"),
        (status("sql: ${TABLE}.b ;;") + "explore: +orders { join: d { sql_on: 1 = 1 ;; } }", "passed"),
    ],
)
def test_a_further_column_is_held_if_a_reader_can_tell(diff, reader, expected):
    assert verdict(diff(*(table(sql) + reader for sql in both("SELECT a«, b» FROM t")))) == expected


@pytest.mark.parametrize(
    ("more", "beside", "expected"),
    [
        ("column: total {}", "", "passed"),
        ("column: n { field: users.count }", "", "passed"),
        ("derived_column: r { sql: RANK() OVER (ORDER BY status) ;; }", "", "passed"),
        ("derived_column: r { sql: UNNEST(status) ;; }", "", "held"),
        ("column: id {}", "", "held"),
        ("column: total {} limit: 5", "", "held"),
        ("column: total {}", orders("measure: total { required_fields: [id] }"), "held"),
        ("column: total {}", status("sql: {% if total._in_query %} 1 {% else %} 2 {% endif %} ;;"), "held"),
        ("column: n { field: users.count }", "explore: +orders { join: users { type: inner } }", "held"),
        ("column: n { field: items.count }", JOIN, "held"),
    ],
)
def test_a_native_derived_table_may_gain_a_measure(diff, more, beside, expected):
    view = "view: n {{ derived_table: {{ explore_source: orders {{ column: status {{}} {} }} }} }}\n".format
    assert verdict(diff(view("") + beside, view(more) + beside)) == expected


ROLL_UP = "aggregate_table: a { query: { measures: [total] } materialization: { datagroup_trigger: nightly } }"
NEW = orders("dimension: fresh {}")


@pytest.mark.parametrize(
    ("before", "added"),
    [
        (status("sql: {% if items._in_query %} 1 {% else %} 2 {% endif %} ;;"), JOIN),
        (status("sql: items.price ;;"), JOIN),
        (status("sql: price ;;"), JOIN),
        ("explore: +orders { always_join: [items] }", JOIN),
        ("explore: +orders { join: users { required_joins: [items] } }", JOIN),
        ("explore: +orders { sql_always_where: ${items.id} > 0 ;; }", JOIN),
        ("", "explore: +orders { join: orders { from: users sql_on: 1 = 1 ;; } }"),
        (status("alias: [fresh]"), NEW),
        (status("alias: [fresh]"), orders("dimension: fresh { sql: ${TABLE}.status ;; }")),
        (orders("dimension: z { alias: [old] }"), orders("dimension: id { alias: [old] }")),
        ("", orders("dimension: fresh { alias: [status] }")),
        (status("sql: {% if fresh %} 1 {% else %} 2 {% endif %} ;;"), NEW),
        (status("sql: {% assign fresh = 1 %} {{ fresh }} ;;"), NEW),
        (status("html: {{ value }} ;;"), orders("dimension: value {}")),
        (table("SELECT {% parameter orders.p %} AS a"), orders('parameter: p { default_value: "1" }')),
        (status("required_fields: [made]"), orders("dimension_group: made { timeframes: [date, month, year] }")),
        (status("required_fields: [ALL_FIELDS*]"), NEW),
        (
            status("required_fields: [users.s*]") + "view: +users { set: s { fields: [id] } }",
            "view: +users { set: s { fields: [id, city] } }",
        ),
        (
            "explore: +orders { cancel_grouping_fields: [s*] }" + orders("set: s { fields: [id] }"),
            orders("set: s { fields: [id, status] }"),
        ),
        ("", orders("filter: f { sql: ${id} > 1 ;; }")),
        ("", orders('filter: f { default_value: "x" }')),
        ("", f"explore: +orders {{ {ROLL_UP} }}"),
    ],
)
def test_an_addition_that_reaches_existing_queries_is_held(diff, before, added):
    assert verdict(diff(before, before + added)) == "held"


@pytest.mark.parametrize(
    ("before", "added"),
    [
        (status("sql: ${TABLE}.items || 'items.price' || ${TABLE}.price -- items\n ;;"), JOIN),
        (status("sql: {{ _user_attributes['fresh'] | fresh }} ;;"), NEW),
        ("view: +users { dimension: city { html: {{ fresh }} {{ value }} ;; } }", NEW),
        (status("drill_fields: [made]"), orders("dimension_group: made { timeframes: [date, month, year] }")),
        ("explore: +orders { cancel_grouping_fields: [ALL_FIELDS*] fields: [ALL_FIELDS*] }", NEW),
        ("", orders('filter: f {} parameter: p { default_value: "1" }')),
        ("", f"explore: other {{ from: orders {ROLL_UP} }}"),
    ],
)
def test_an_addition_that_no_existing_query_meets_is_harmless(diff, before, added):
    assert verdict(diff(before, before + added)) == "passed"


def board(tile="", filters="", model=""):
    tiles = f"[{{name: t, explore: orders, fields: [orders.id, orders.count], {tile}}}]"
    return {"d.dashboard.lookml": f"- dashboard: d\n  elements: {tiles}\n  filters: [{filters}]", "m.model.lkml": model}


def test_a_new_dashboard_filter_is_held_if_a_tile_listens_to_it(diff):
    tile, added = "listen: {F: orders.status}", "{name: %s, type: string_filter, default_value: x}"
    assert [verdict(diff(board(tile), board(tile, added % name))) for name in "FG"] == ["held", "passed"]


def test_a_tile_must_show_the_same_fields(diff):
    assert verdict(diff(board(), board("hidden_fields: [orders.id]"))) == "held"
    assert verdict(diff(board(), board("hidden_fields: [], limit_displayed_rows: false, type: pie"))) == "passed"


def test_a_new_field_that_a_dashboard_already_filters_on_is_held(diff):
    tile = "filters: {orders.fresh: x}"
    assert verdict(diff(board(tile), board(tile, model=NEW))) == "held"


GRANT = "required_access_grants: [hr]"


@pytest.mark.parametrize(
    "grant",
    [
        f"view: +users {{ dimension: city {{ {GRANT} }} }}",
        f"view: +users {{ {GRANT} }}",
        f"explore: +orders {{ join: users {{ {GRANT} }} }}",
    ],
)
@pytest.mark.parametrize(
    ("tile", "filters", "expected"),
    [
        ("filters: {users.city: x}", "", "held"),
        ("listen: {F: users.city}", "", "held"),
        ("filter_expression: '${users.city} = 1'", "", "held"),
        ("", "{name: F, type: field_filter, explore: orders, field: users.city}", "held"),
        ("filters: {orders.status: x}, sorts: [users.city]", "", "passed"),
    ],
)
def test_a_further_grant_is_held_if_a_dashboard_filters_on_it(diff, grant, tile, filters, expected):
    assert verdict(diff(board(tile, filters), board(tile, filters, grant))) == expected


def test_a_further_grant_is_held_if_one_model_lacks_it(diff):
    def files(grant):
        view = {"v.view.lkml": f"view: v {{ dimension: a {{ {grant} }} }}"}
        return view | dict.fromkeys(("m.model.lkml", "other.model.lkml"), 'include: "v.view"')

    assert [(each.models, each.kind) for each in diff(files(""), files(GRANT)).changes] == [
        (("other",), "grant-undefined"),
        (("m",), "access-narrowed"),
    ]


def test_an_unreadable_file_that_no_model_includes_holds_nothing_and_hides_nothing(diff):
    broken = {"copy.view.lkml": "view: orders { dimension: {"}
    result = diff("", broken)
    assert (result.needs_person, "syntax-error" in [each.code for each in result.findings]) == (False, True)
    assert verdict(diff("", broken | {"m.model.lkml": status("sql: 1 ;;")})) == "held"
