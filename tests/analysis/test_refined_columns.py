"""What a run says when a column goes or moves from under people's refinements."""

import pytest

from tests.support.workspace import codes, held, table

COLUMNS = "id integer, fee numeric, paid_at timestamp"
MODEL = """connection: "c"
include: "/base/**/*.lkml"
explore: t {}
view: +t {
  dimension: fee { label: "Fee" value_format_name: eur }
  dimension_group: paid { label: "Paid" }
  measure: sum_fee { label: "Fees" }
"""
READERS = "measure: total { type: sum sql: ${fee} ;; }\ndimension: day { sql: ${paid_date} ;; }\n"


def test_a_dropped_column_is_reported_as_that_with_all_its_readers(project):
    project.write("m.model.lkml", MODEL + READERS + "}")
    project.build(table("t", COLUMNS))
    plan = project.plan(table("t", "id integer"))
    assert [(each.kind, each.column) for each in plan.changes] == [
        ("fields-removed", "fee"),
        ("fields-removed", "paid_at"),
    ]
    assert {"fee", "sum_fee"} <= set(plan.changes[0].fields)
    assert sorted((each.line, each.code) for each in plan.findings) == [
        *((line, "orphaned-refinement") for line in (5, 6, 7)),
        *((line, "unknown-field") for line in (8, 9)),
    ]
    assert held(plan, merge_removals=True) == ["breakage"]


@pytest.mark.parametrize(
    ("moved", "rules"),
    [
        (table("t", COLUMNS.replace("fee", "fee_")), {"t": {"columns": {"fee_": {"name": "fee"}}}}),
        (table("t", COLUMNS), {"t": {"columns": {"fee": {"sql": "${TABLE}.id"}}}}),
        (table("facts", COLUMNS), {"facts": {"name": "t"}}),
    ],
)
def test_a_label_or_a_format_is_no_error_when_its_fields_sql_changes(project, moved, rules):
    project.write("m.model.lkml", MODEL + "}")
    project.build(table("t", COLUMNS))
    plan = project.plan(moved, tables=rules, allow_mass_deletion=True)
    assert "field-changed" not in codes(plan)
    assert held(plan) == ["repointed"]


def test_a_field_that_has_sql_of_its_own_stays_and_its_change_names_the_dropped_column(project):
    project.write("m.model.lkml", MODEL + "dimension: id { sql: ${TABLE}.id + 1 ;; } }")
    project.build(table("t", COLUMNS))
    plan = project.plan(table("t", COLUMNS.removeprefix("id integer, ")))
    assert codes(plan) == ["dropped-column"]
    assert [each.message.partition(", so")[0] for each in plan.changes] == [
        "column id is removed from under its refinement"
    ]
