"""Which of BigQuery's date shards get a view. Each table holds one row, so a sum tells which were read."""

import pytest

import lookgen
from tests.support.bigquery import BigQueryStandIn, run_on_duckdb
from tests.support.dbt import DbtTarget
from tests.support.workspace import codes

TWO = {"budget_20240101": 1, "budget_20240102": 2}


@pytest.fixture
def bigquery(monkeypatch):
    return BigQueryStandIn(lambda sql: run_on_duckdb(sql.replace("`", '"')), monkeypatch)


@pytest.fixture
def generate(project, bigquery):
    def run(amounts, **settings):
        for name, amount in amounts.items():
            bigquery.create(name, {"amount": "int", "owner": "text"}, [(amount, "a")])
        return project.generate(bigquery, **settings)

    return run


@pytest.fixture
def sums(project, bigquery):
    return lambda: {name: view.query(bigquery, "sum_amount")[0][0] for name, view in project.views().items()}


@pytest.mark.parametrize(
    "amounts",
    [
        {"budget_20240101": 1},
        {"budget_20240101": 1, "budget_2024_final": 4},
        TWO | {"budget_2024_final": 4},
        TWO | {"budget_20240102_copy": 4},
        TWO | {"budget": 4},
        {"report_12345678": 1, "report_12345679": 2},
    ],
)
def test_tables_that_are_no_clean_series_get_a_view_each(generate, sums, amounts):
    generate(amounts)
    assert sums() == amounts


def test_a_series_is_one_view_that_a_new_shard_does_not_change(generate, sums):
    assert generate(TWO | {"budget_intraday_20240103": 8, "budget_notes": 16}).findings == []
    assert generate({"budget_20240103": 4}).outcome == "unchanged"
    assert sums() == {"budget": 7, "budget_intraday": 8, "budget_notes": 16}


@pytest.mark.parametrize(
    "settings",
    [
        {"exclude": "budget_20240103"},
        {"exclude": "*03"},
        {"include": list(TWO)},
        {"include": "budget_2024010[12]"},
        {"tables": {"budget_20240103": {"exclude": True}}},
    ],
)
def test_no_view_reads_a_shard_that_is_left_out(generate, sums, settings):
    generate(TWO | {"budget_20240103": 4}, **settings)
    assert sums() == TWO


def test_a_wildcard_does_not_go_round_a_rule_for_one_shard(generate, project):
    result = generate(TWO, tables={"budget_20240101": {"columns": {"owner": {"exclude": True}}}})
    assert codes(result) == ["wildcard-too-wide"]
    assert [name for name, view in project.views().items() if "owner" in view] == ["budget_20240102"]


def test_the_rules_for_a_series_apply_to_a_shard_with_its_own_view(generate, project):
    generate({"budget_20240101": 1}, tables={"budget": {"columns": {"owner": {"exclude": True}}}})
    assert "owner" not in project.view("budget_20240101")


def test_a_lone_table_keeps_its_view_when_it_becomes_a_series(generate, sums):
    generate({"budget_20240101": 1})
    generate({"budget_20240102": 2})
    assert sums() == {"budget_20240101": 1, "budget": 3}


def test_a_wildcard_keeps_its_view_when_one_shard_is_left(generate, project, monkeypatch):
    generate(TWO)
    later = BigQueryStandIn(run_on_duckdb, monkeypatch)
    later.describe("budget_20240102", {"amount": "INT64", "owner": "STRING"})
    assert project.generate(later).outcome == "unchanged"


@pytest.mark.parametrize(
    ("amounts", "settings", "expected"),
    [
        ({"budget_2024_final": 4}, {}, {"budget": 3, "budget_2024_final": 4}),
        ({"budget_2024_old": 4, "budget_2024": 8}, {}, {"budget": 3, "budget_2024_old": 4, "budget_2024": 8}),
        ({}, {"exclude": "budget_20240101"}, {"budget": 2}),
        ({}, {"tables": {"budget_20240101": {"exclude": True}}}, {"budget": 2}),
        (
            {},
            {"tables": {"budget_20240101": {"columns": {"owner": {"exclude": True}}}}},
            {"budget": 2, "budget_20240101": 1},
        ),
    ],
)
def test_a_live_wildcard_filters_out_what_it_should_not_read(generate, project, sums, amounts, settings, expected):
    generate(TWO)
    fields = project.view("budget").fields.keys()
    result = generate(amounts, **settings)
    assert (codes(result), sums(), project.view("budget").fields.keys()) == (["wildcard-too-wide"], expected, fields)
    assert not all(change.harmless for change in result.changes)
    assert generate({"budget_20240103": 16}, **settings).outcome == "unchanged"
    assert sums()["budget"] == expected["budget"] + 16


def test_a_narrowed_wildcard_still_has_each_shards_date_and_keeps_out_the_next_copy(generate, project, bigquery, sums):
    generate(TWO)
    generate({"budget_2024_final": 4})
    bigquery.create("budget_20240102_copy", {"amount": "int", "owner": "text"}, [(8, "a")])
    source = project.view("budget").parameters["sql_table_name"]
    assert sorted(bigquery.run(f"SELECT _TABLE_SUFFIX FROM {source}")) == [("240101",), ("240102",)]
    assert sums()["budget"] == 3


def test_dbt_may_name_a_shard_or_a_wildcard(generate, project, bigquery, sums, tmp_path):
    for name, amount in (TWO | {"events_20240101": 4}).items():
        bigquery.create(name, {"amount": "int"}, [(amount,)])
    dbt = DbtTarget(tmp_path / "target", project)
    dbt.model("budget_20240101", database="my-project", schema="d")
    dbt.model("events", alias="events_*", database="my-project", schema="d")
    assert dbt.generate(warehouse=bigquery.warehouse).findings == []
    assert sums() == {"budget_20240101": 1, "events": 4}


@pytest.mark.parametrize("wildcard", ["budget_*", "budget_20*"])
def test_a_hand_written_view_of_a_series_gets_no_second_one_and_can_be_adopted(project, bigquery, generate, wildcard):
    project.write("v.lkml", f"view: v {{ sql_table_name: `d.{wildcard}` ;; dimension: owner {{}} }}")
    assert codes(generate(TWO)) == ["view-handwritten"]
    assert bigquery.call(lookgen.adopt, project=str(project.root), all=True).counts["adopted"] == 1
    assert generate({"budget_20240103": 4}).outcome == "unchanged"
