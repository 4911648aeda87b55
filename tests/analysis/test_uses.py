import json

import pytest
from click.testing import CliRunner

import lookgen
from lookgen.cli import main
from tests.support.workspace import table

MODEL = """view: orders {
  sql_table_name: marts.orders ;;
  dimension: discount { type: number }
  dimension: net { sql: ${TABLE}.amount - ${discount} ;; }
  measure: total { type: sum sql: ${net} ;; }
  measure: cheap { type: count filters: [discount: ">0"] }
  measure: count { type: count drill_fields: [discount] }
  dimension_group: made { type: time timeframes: [date, year] sql: ${TABLE}.made_at ;; }
}
view: coupons { sql_table_name: marts.coupons ;; dimension: discount {} }
view: daily {
  derived_table: { sql: SELECT id, sum("discount") AS given FROM ${orders.SQL_TABLE_NAME} GROUP BY 1 ;; }
  dimension: given {}
  dimension: id {}
}
view: rollup {
  derived_table: { explore_source: sales { column: sum { field: sales.total } column: count {} } }
  dimension: sum {}
  dimension: count {}
}
explore: sales { from: orders sql_always_where: ${sales.made_year} > 2000 ;; }
"""
DASHBOARD = """- dashboard: kpis
  elements:
  - model: m
    explore: sales
    fields: [sales.count]
    sorts: [sales.cheap desc]
"""


@pytest.fixture
def uses(project):
    project.write("m.model.lkml", MODEL)
    project.write("kpis.dashboard.lookml", DASHBOARD)

    def ask(name, **keywords):
        return [str(use).rpartition("/")[2] for use in lookgen.uses(name, project=project.root, **keywords).uses]

    return ask


def test_a_column_is_followed_through_fields_and_derived_tables(uses):
    assert uses("marts.orders.discount") == [
        "m.model.lkml:3: dimension orders.discount",
        "m.model.lkml:12: view daily",
        "kpis.dashboard.lookml:6: dashboard kpis, through orders.discount > orders.cheap",
        "m.model.lkml:4: dimension orders.net, through orders.discount",
        "m.model.lkml:5: measure orders.total, through orders.discount > orders.net",
        "m.model.lkml:6: measure orders.cheap, through orders.discount",
        "m.model.lkml:7: measure orders.count, through orders.discount",
        "m.model.lkml:13: dimension daily.given, through daily",
        "m.model.lkml:17: view rollup, through orders.discount > orders.net > orders.total",
        "m.model.lkml:18: dimension rollup.sum, through orders.discount > orders.net > orders.total > rollup",
    ]


def test_a_field_may_be_named_by_its_alias_and_a_timeframe_stands_for_itself(uses):
    assert uses("sales.net")[0] == uses("orders.net")[0] == "m.model.lkml:5: measure orders.total"
    assert uses("orders.made_year") == uses("orders.made") == ["m.model.lkml:21: explore sales"]
    assert uses("orders.made_date") == []


def test_a_table_is_followed_through_the_views_that_read_it(uses):
    assert uses("marts.orders") == [
        "m.model.lkml:2: view orders",
        "kpis.dashboard.lookml:5: dashboard kpis, through orders",
        "kpis.dashboard.lookml:6: dashboard kpis, through orders",
        "m.model.lkml:12: view daily, through orders",
        "m.model.lkml:17: view rollup, through orders",
        "m.model.lkml:18: dimension rollup.sum, through orders > rollup",
        "m.model.lkml:19: dimension rollup.count, through orders > rollup",
        "m.model.lkml:21: explore sales, through orders",
    ]


def test_the_dialect_decides_what_is_a_name(uses):
    assert "m.model.lkml:12: view daily" not in uses("marts.orders.discount", dialect="bigquery")


def test_sql_that_cannot_be_parsed_is_listed_as_a_doubt(project, uses):
    project.write("x.lkml", "view: x { derived_table: { sql: SELECT made_at FROM marts.orders WHERE ((( ;; } }")
    assert "x.lkml:1: view x, perhaps: the SQL cannot be parsed" in uses("marts.orders.made_at")


def test_a_generated_view_is_a_use_and_leads_to_others(project):
    project.build(table("orders", "id integer, discount integer"), table("coupons", "discount integer"))
    project.write("r.lkml", "view: +orders { dimension: twice { sql: 2 * ${discount} ;; } }")
    result = lookgen.uses("public.orders.discount", project=project.root)
    found = {use.name: use.through for use in result.uses}
    assert (found["orders.discount"], found["orders.twice"]) == ([], ["orders.discount"])
    assert not any(name.startswith("coupons") for name in found)
    assert "<td" in result._repr_html_().partition("r.lkml:1")[2]


@pytest.mark.parametrize(
    ("name", "complaint"),
    [("public.orders.discont", '"public.orders.discount"'), ("a..b", "not a name"), ("x.y", "no table")],
)
def test_a_name_that_is_not_there_is_an_error(project, name, complaint):
    project.build(table("orders", "id integer, discount integer"))
    with pytest.raises(lookgen.SettingsError, match=complaint):
        lookgen.uses(name, project=project.root)


def test_the_command_prints_json(project, uses):
    ran = CliRunner().invoke(main, ["uses", "marts.coupons.discount", "--project", str(project.root), "--json"])
    document = json.loads(ran.stdout)
    assert (ran.exit_code, document["counts"]) == (0, {"direct": 1, "indirect": 0})
    (use,) = document["uses"]
    assert use.pop("place").endswith("m.model.lkml")
    assert use == {
        "kind": "dimension",
        "name": "coupons.discount",
        "line": 10,
        "through": [],
        "certain": True,
        "explores": [],
    }
