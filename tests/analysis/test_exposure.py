import pytest

import lookgen

PROJECT = """
access_grant: hr { user_attribute: team allowed_values: ["hr"] }
view: staff {
  sql_table_name: hr.staff ;;
  dimension: id { primary_key: yes type: number html: {{ pay._value }} ;; }
  dimension: region {}
  dimension: pay { type: number required_access_grants: [hr] }
  measure: mean_pay { type: average sql: ${pay} ;; }
}
view: teams { dimension: id { primary_key: yes } dimension: budget { type: number } }
view: vault { required_access_grants: [hr] dimension: id {} }
"""


@pytest.fixture
def widened(tmp_path):
    """What is said of the access that some more LookML widens."""

    def run(addition, to=""):
        for side, text in (("old", PROJECT + to), ("new", PROJECT + to + addition)):
            (tmp_path / side).mkdir(exist_ok=True)
            (tmp_path / side / "m.model.lkml").write_text(text)
        result = lookgen.diff(tmp_path / "old", tmp_path / "new")
        assert result.changes
        assert result.findings == []
        return " ".join(change.message for change in result.changes if change.kind == "access-widened")

    return run


@pytest.mark.parametrize(
    "field",
    [
        "dimension: x { sql: 1 ;; html: {{ pay._value }} ;; }",
        'dimension: x { sql: 1 ;; link: { label: "{{ staff.pay._rendered_value }}" url: "u" } }',
        "dimension: x { sql: {{ pay._sql }} ;; }",
        "measure: x { type: list list_field: pay }",
        'measure: x { type: count filters: { field: pay value: ">5" } }',
        'dimension: x { case: { when: { sql: ${TABLE}.pay > 5 ;; label: "high" } } }',
        "dimension: x { type: location sql_latitude: ${TABLE}.pay ;; sql_longitude: 1 ;; }",
    ],
)
def test_a_new_field_needs_the_grants_of_what_it_shows_by_any_means(widened, field):
    assert "staff.pay requires hr" in widened(f"view: +staff {{ {field} }}")


@pytest.mark.parametrize(
    "field", ["measure: x { type: count drill_fields: [pay] }", "measure: x { type: max sql: ${id} ;; }"]
)
def test_a_drill_and_the_html_of_a_field_that_is_read_show_nothing(widened, field):
    assert widened(f"view: +staff {{ {field} }}") == ""


def test_a_guarded_field_is_known_by_the_alias_of_its_view(widened):
    explore = "explore: teams { join: boss { from: staff sql_on: 1 = 1 ;; } }"
    assert "staff.pay requires hr" in widened("view: +teams { dimension: x { sql: ${boss.pay} ;; } }", explore)


@pytest.mark.parametrize(
    ("view", "says"),
    [
        ("extends: [staff] dimension: pay { required_access_grants: [] }", "staff.pay requires hr"),
        ("extends: [vault] required_access_grants: []", "view vault requires hr"),
        ("extends: [staff] measure: x { type: max sql: ${pay} ;; }", "staff.pay requires hr"),
    ],
)
def test_a_new_view_may_not_open_what_the_view_that_it_extends_guards(widened, view, says):
    assert says in widened(f"view: copy {{ {view} }}")


def test_a_new_view_that_inherits_its_grants_opens_nothing(widened):
    assert widened('view: copy { extends: [staff, vault] dimension: pay { label: "P" } dimension: x {} }') == ""
    assert widened('view: copy { extends: [staff] measure: mean_pay { label: "P" } }') == ""


FILTERED = "access_filter: { field: region user_attribute: region }"


@pytest.mark.parametrize(
    ("to", "addition"),
    [
        (f"explore: staff {{ {FILTERED} }}", "view: copy { extends: [staff] } explore: copy {}"),
        (f"explore: staff {{ {FILTERED} }}", "view: copy { sql_table_name: hr.staff ;; } explore: copy {}"),
        (f"view: safe {{ extends: [staff] }} explore: safe {{ {FILTERED} }}", "explore: staff {}"),
        (
            "explore: teams { join: staff { required_access_grants: [hr] sql_on: 1 = 1 ;; } }",
            "explore: +teams { join: again { from: staff sql_on: 1 = 1 ;; } }",
        ),
        (
            "explore: teams { join: staff { sql_on: ${staff.region} = '{{ _user_attributes['region'] }}' ;; } }",
            "explore: staff {}",
        ),
    ],
)
def test_a_new_explore_or_join_may_not_go_round_a_guard(widened, to, addition):
    assert "without the guard that explore" in widened(addition, to)


def test_another_view_of_a_guarded_table_may_have_the_same_guard(widened):
    addition = f"view: copy {{ extends: [staff] }} explore: copy {{ {FILTERED} }}"
    assert widened(addition, f"explore: staff {{ {FILTERED} }}") == ""


def test_an_explore_that_lists_its_fields_or_a_join_that_does_keeps_the_rest_from_people(widened):
    assert "teams.budget, which every" in widened("explore: teams {}", "explore: t { from: teams fields: [t.id] }")
    assert "teams.budget" in widened(
        "explore: teams {}", "explore: staff { join: teams { fields: [id] sql_on: 1 = 1 ;; } }"
    )


@pytest.mark.parametrize(
    ("field", "is_held"),
    [
        ("measure: x { type: sum sql: ${budget} ;; }", True),
        ("dimension: x { sql: ${TABLE}.budget / 12 ;; }", True),
        ("measure: x { type: count_distinct sql: ${id} ;; }", False),
    ],
)
def test_a_new_field_may_not_show_what_an_explore_leaves_out(widened, field, is_held):
    explore = "explore: t { from: teams fields: [ALL_FIELDS*, -t.budget] }"
    says = "explore t gains t.x, but it shows teams.budget, which every explore that has its view leaves out"
    assert widened(f"view: +teams {{ {field} }}", explore) == (says if is_held else "")


def test_a_new_timeframe_shows_nothing_if_the_explore_offers_others(widened):
    group = "view: +teams {{ dimension_group: made {{ type: time timeframes: [{}] }} }}"
    explore = "explore: teams { fields: [ALL_FIELDS*, -teams.made_raw] }"
    assert widened(group.format("raw, date, year"), group.format("raw, date") + explore) == ""


def test_a_guard_is_the_same_under_other_aliases(widened):
    explore = "explore: {0} {{ from: staff sql_always_where: ${{{0}.id}} = ${{teams.id}} ;; "
    explore += "join: teams {{ type: cross }} }}"
    assert widened(explore.format("z"), explore.format("a")) == ""


def joined(*aliases, view="staff"):
    return " ".join(f"join: {alias} {{ from: {view} sql_on: 1 = 1 ;; }}" for alias in aliases)


@pytest.mark.parametrize(
    "guard", ["access_filter: { field: %s.region user_attribute: region }", "sql_always_where: ${%s.region} = 1 ;;"]
)
def test_a_filter_on_one_alias_does_not_guard_another(widened, guard):
    to = f"explore: staff {{ {guard % 'staff'} }}"
    both = f"explore: teams {{ {joined('a', 'b')} {guard % 'a'} }}"
    assert widened(both, to).count("would reach") == 1
    assert "staff, as b, without the guard" in widened(both, to)
    assert "staff, as b," in widened(f"explore: +staff {{ {joined('b')} }}", to)
    assert "would reach staff without" in widened(f"explore: x {{ from: staff {joined('a')} {guard % 'a'} }}", to)
    assert widened(f"explore: teams {{ {joined('a')} {guard % 'a'} }}", to) == ""


def test_a_filter_on_a_joined_view_guards_one_alias_of_the_explores_own(widened):
    to = f"explore: teams {{ {joined('a')} access_filter: {{ field: a.region user_attribute: region }} }}"
    assert "teams, as again," in widened(f"explore: +teams {{ {joined('again', view='teams')} }}", to)


def test_a_second_alias_may_have_its_own_filter_a_grant_or_a_join_that_people_already_have(widened):
    filters = " ".join(f"access_filter: {{ field: {alias}.region user_attribute: region }}" for alias in "ab")
    assert widened(f"explore: teams {{ {joined('a', 'b')} {filters} }}", f"explore: staff {{ {FILTERED} }}") == ""
    assert widened(f"explore: +staff {{ {joined('b')} }}", "explore: staff { required_access_grants: [hr] }") == ""
    to = f"explore: staff {{ view_name: staff {FILTERED} join: boss {{ from: staff foreign_key: staff.id }} }}"
    assert widened("explore: again { extends: [staff] }", to) == ""
    assert "staff, as b," in widened(f"explore: +staff {{ {joined('b')} }}", to)


@pytest.mark.parametrize(
    ("left_out", "new", "is_held"),
    [
        ("raw time", "hour", True),
        ("raw time", "minute15", True),
        ("raw time", "hour_of_day", True),
        ("time", "hour", True),
        ("raw time date", "day_of_week", True),
        ("raw time date", "quarter", False),
        ("raw time", "week", False),
        ("raw", "hour", False),
        ("month", "millisecond", False),
    ],
)
def test_a_new_timeframe_may_not_be_finer_than_those_that_an_explore_keeps_to(widened, left_out, new, is_held):
    group = "view: +teams {{ dimension_group: made {{ type: time timeframes: [raw, time, date, month, {}] }} }}"
    explore = (
        f"explore: teams {{ fields: [ALL_FIELDS*{''.join(f', -teams.made_{each}' for each in left_out.split())}] }}"
    )
    assert (f"gains teams.made_{new}," in widened(group.format(new), group.format("") + explore)) == is_held


@pytest.mark.parametrize(("timeframe", "is_held"), [("raw", True), ("time", True), ("date", False)])
def test_a_new_field_may_not_read_a_timeframe_that_is_left_out(widened, timeframe, is_held):
    to = """view: +teams { dimension_group: made { type: time timeframes: [raw, time, date] } }
        explore: teams { fields: [ALL_FIELDS*, -teams.made_raw, -teams.made_time] }"""
    assert bool(widened(f"view: +teams {{ dimension: x {{ sql: ${{made_{timeframe}}} ;; }} }}", to)) == is_held


def derived(source, fields="dimension: pay {}"):
    return f"view: d {{ derived_table: {{ {source} }} {fields} }} explore: d {{}}"


GUARDED_PAY = "dimension: id {} dimension: pay { required_access_grants: [hr] }"


@pytest.mark.parametrize(
    "addition",
    [
        "view: +staff { dimension: x { sql: pay ;; } }",
        'view: +staff { measure: x { type: max sql: staff."PAY" ;; } }',
        "view: +teams { dimension: x { sql: (SELECT max(s.pay) FROM hr.staff s) ;; } }",
        "view: copy { sql_table_name: hr.staff ;; dimension: pay {} }",
        "view: copy { extends: [staff] dimension: region { sql: pay ;; } }",
        derived("sql: SELECT pay FROM ${staff.SQL_TABLE_NAME} ;;"),
        derived("sql: SELECT * FROM hr.staff ;;"),
        derived("sql: WITH s AS (SELECT pay * 2 AS p FROM hr.staff) SELECT p FROM s ;;", "dimension: p {}"),
        derived("sql: SELECT id FROM hr.staff WHERE pay > 9 ;;", "dimension: id {}"),
        derived("sql: SELECT id, pay FROM hr.staff WHERE pay > 9 ;;", GUARDED_PAY),
        derived("sql: SELECT pay FROM hr.staff ;;", GUARDED_PAY + " dimension: x { sql: pay ;; }"),
        derived("explore_source: staff { column: pay {} }"),
        derived("explore_source: staff { column: m { field: staff.mean_pay } }", "dimension: m {}"),
        derived('explore_source: staff { column: id {} filters: [staff.pay: ">9"] }', "dimension: id {}"),
        derived("explore_source: staff { column: pay {} derived_column: p { sql: pay ;; } }", "dimension: p {}"),
    ],
)
def test_new_sql_needs_the_grants_of_the_columns_that_it_is_traced_to(widened, addition):
    assert "pay requires hr" in widened(addition, "explore: staff {}")


@pytest.mark.parametrize(
    "addition",
    [
        "view: +staff { dimension: x { sql: pay ;; required_access_grants: [hr] } }",
        "view: +staff { dimension: x { sql: 'pay' ;; } }",
        "view: +teams { dimension: x { sql: pay ;; } }",
        derived("sql: SELECT pay FROM hr.vendors ;;"),
        derived("sql: SELECT * FROM hr.staff ;;", "dimension: id {}"),
        derived("sql: SELECT id, pay FROM hr.staff ;;", GUARDED_PAY),
        derived("sql: SELECT id FROM hr.staff WHERE pay > 9 ;;", "required_access_grants: [hr] dimension: id {}"),
        derived("explore_source: staff { column: id {} column: pay {} }", GUARDED_PAY),
    ],
)
def test_new_sql_that_keeps_the_grant_or_reads_another_column_opens_nothing(widened, addition):
    assert widened(addition, "explore: staff {}") == ""
