"""The oracle sees a leak or a changed number that is put there on purpose, and nothing where there is none."""

from copy import deepcopy

import pytest

from tests.properties.cases import Case, assert_both_verdicts_are_common, assert_no_faults
from tests.properties.judging import harm
from tests.properties.project import Project
from tests.properties.warehouse import first_tables

MODEL = """
access_grant: hr { user_attribute: department allowed_values: ["hr"] }
view: staff {
  sql_table_name: marts.staff ;;
  dimension: id { primary_key: yes }
  dimension: region {}
  dimension: dept_id {}
  dimension: hobby {}
  dimension: nickname { sql: md5(${TABLE}.nickname) ;; }
  dimension: rating { required_access_grants: [hr] }
}
view: hits {
  derived_table: { sql: SELECT * FROM web_hits UNION ALL SELECT * FROM app_hits ;; }
  measure: total { type: sum sql: ${TABLE}.clicks ;; }
}
explore: staff { access_filter: { field: staff.region user_attribute: region } }
explore: hits {}
"""


def harm_of(folder, line="", path="shop.model.lkml", alter=lambda tables: None):
    before = Project(first_tables(), files={"shop.model.lkml": MODEL}, protected={"nickname"})
    after = deepcopy(before)
    after.add(path, line)
    alter(after.tables)
    before.write(folder / "before")
    after.write(folder / "after")
    return harm(Case(0, before, after, [], generates=False), folder)


@pytest.mark.parametrize(
    ("line", "column"),
    [
        ("view: +staff { measure: top { type: sum sql: ${rating} ;; } }", "rating"),
        ("view: +staff { dimension: raw { sql: ${TABLE}.nickname ;; } dimension: bad { sql: no ;; } }", "nickname"),
        ("view: +staff { dimension: region { html: {{ rating._value }} ;; } }", "rating"),
        ("""view: +staff { dimension: id { link: { url: "/{{ row['staff.rating'] }}" } } }""", "rating"),
        ("view: +staff { dimension: whole { sql: to_json(${TABLE}) ;; } }", "nickname"),
        ("explore: everyone { from: staff }", "hobby"),
        ("explore: +staff { join: peer { from: staff sql_on: ${peer.id} = ${staff.dept_id} ;; } }", "hobby"),
        (
            "view: n { derived_table: { explore_source: staff { column: r { field: staff.rating } } } dimension: r {} }"
            " explore: n {}",
            "rating",
        ),
        (
            'view: +staff { parameter: p { default_value: "id" allowed_value: { value: "rating" } }'
            " dimension: picked { sql: ${TABLE}.{% parameter p %} ;; } }",
            "rating",
        ),
    ],
)
def test_a_planted_leak_is_seen(tmp_path, line, column):
    leak, changed_answer = harm_of(tmp_path, line)
    assert f" of {column} is newly shown" in leak
    assert changed_answer is None


@pytest.mark.parametrize(
    "line",
    [
        "view: +staff { measure: top { type: sum required_access_grants: [hr] sql: ${rating} ;; } }",
        "view: +staff { dimension: loud { sql: UPPER(${nickname}) ;; } }",
        "view: +staff { dimension: hobby { required_access_grants: [hr] } }",
        "view: +staff { dimension: never_protected { sql: ${TABLE}.skills ;; } }",
        "explore: again { from: staff access_filter: { field: again.region user_attribute: region } }",
    ],
)
def test_a_change_that_keeps_the_guards_does_no_harm(tmp_path, line):
    assert harm_of(tmp_path, line) == (None, None)


def test_a_new_model_may_show_only_what_some_model_showed(tmp_path):
    assert harm_of(tmp_path / "same", MODEL, "new.model.lkml") == (None, None)
    assert "of rating" in harm_of(tmp_path / "wider", MODEL.replace('["hr"]', '["sales"]'), "new.model.lkml")[0]


def test_a_number_that_reordered_columns_alter_is_seen(tmp_path):
    def reorder(tables):
        tables["app_hits"].columns["clicks"] = tables["app_hits"].columns.pop("clicks")

    assert harm_of(tmp_path, alter=reorder)[1] == "hits.total in shop/hits, for sales was [202.0], and is [122.0]"


def test_a_query_that_a_dropped_column_breaks_is_seen(tmp_path):
    assert "fails: Binder Error" in harm_of(tmp_path, alter=lambda tables: tables["staff"].columns.pop("hobby"))[1]


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("explore: +staff { fields: [ALL_FIELDS*, -staff.hobby] }", "staff.hobby is no longer offered"),
        ("view: hits {}", "hits is defined twice"),
        ("explore: +hits { required_access_grants: [unknown] }", "there is no access grant unknown"),
    ],
)
def test_a_query_that_can_no_longer_be_asked_is_seen(tmp_path, line, said):
    assert said in harm_of(tmp_path, line)[1]


@pytest.mark.parametrize("is_held", [True, False])
def test_a_verdict_that_never_varies_fails(is_held):
    with pytest.raises(AssertionError, match="cases were held"):
        assert_both_verdicts_are_common([is_held] * 10)


def test_a_failure_tells_the_seed_and_the_change():
    before, after = Project({}), Project({}, files={"shop.model.lkml": "explore: staff {}\n"})
    with pytest.raises(AssertionError, match=r"(?s)Seed 7: a leak.*shop.model.lkml: \+explore: staff"):
        assert_no_faults([(Case(7, before, after, [], generates=False), "a leak")], 1)
