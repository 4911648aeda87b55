import json
from pathlib import Path

import pytest

from lookgen import LookgenError
from lookgen.artifacts.dataform import read_dataform
from lookgen.catalog import Partition
from tests.support.dataform import compile_project

ORDERS = """config {
  type: "table", tags: ["looker"], description: "One row for each line.",
  columns: { note: "Free text", address: { description: "Where to", columns: { city: "Its city" } } },
  assertions: { uniqueKey: ["order_id", "line"], nonNull: ["note"] },
  bigquery: { partitionBy: "DATE(made_at)", requirePartitionFilter: true }
}
SELECT 1
"""


@pytest.mark.engines
def test_a_real_compiled_project_adds_to_a_warehouse_read(project, duck):
    files = {"orders.sqlx": ORDERS, "staging.sqlx": 'config { type: "view" }\nSELECT 1'}
    Path("graph.json").write_text(json.dumps(compile_project(Path.cwd(), files)), encoding="utf-16")
    duck.run("CREATE TABLE orders (order_id INT, line INT, note TEXT, address STRUCT(city TEXT), made_at TIMESTAMP)")
    assert project.generate(duck, dataform="graph.json", tags="looker").findings == []
    (view,) = project.views().values()
    assert (view["count"]["drill_fields"], view["note"]["description"]) == (["order_id", "line"], "Free text")
    orders = read_dataform(Path("graph.json")).models[0]
    assert (orders.partition, orders.comments["address.city"]) == (Partition("made_at", True), "Its city")


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ('{"tables": [', "cut short"),
        ('{"nodes": {}}', "not a compiled Dataform project"),
        ('{"projectConfig": {}, "graphErrors": {"compilationErrors": [{"fileName": "a.sqlx"}]}}', "compile a.sqlx"),
    ],
)
def test_a_bad_graph_is_named_with_the_command_that_makes_it(project, duck, content, complaint):
    Path("graph.json").write_text(content)
    with pytest.raises(LookgenError, match=f"(?s){complaint}.*dataform compile --json"):
        project.generate(duck, dataform="graph.json")


def test_a_view_goes_only_with_its_table_since_it_may_be_another_projects(project, duck):
    def generate(name):
        graph = {"projectConfig": {}, "tables": [{"target": {"database": "lake", "schema": "main", "name": name}}]}
        Path("graph.json").write_text(json.dumps(graph))
        return project.generate(duck, dataform="graph.json")

    duck.run("CREATE TABLE a (id INT); CREATE TABLE b (id INT)")
    generate("a")
    assert generate("b").deleted == []
    duck.run("DROP TABLE a")
    assert generate("b").deleted == ["base/main/a.view.lkml"]
