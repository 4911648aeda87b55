"""A rule's `sql` may be a mask, so no field reads the stored column round it, or shows an excluded part."""

import pytest

from lookgen.catalog import Column, ColumnRef, Metric
from lookgen.warehouse import databricks
from tests.support.workspace import codes, spark_table, table

TABLE = """CREATE TABLE t (id int, email text, home STRUCT(city text, geo STRUCT(zone text)), doc json,
    PRIMARY KEY (id, email));
    INSERT INTO t VALUES (1, 'raw', {city: 'raw', geo: {zone: 'raw'}}, '{"a": "raw"}')"""
MASK = {"sql": "'***'"}
HASH = {"sql": "md5(${TABLE}.email)", "one_to_one": True}
EXCLUDED = {"exclude": True}
DOCUMENT = """CAST('{"a": "open", "b": {"c": "raw"}}' AS JSON)"""
PATHS = {"paths": {"a": "string"}}


def values(project, duck):
    view = project.view("t")
    return {
        name: duck.run(f"SELECT {view.sql(name)} FROM t")[0][0] for name in view.fields if name not in view.measures
    }


def test_no_key_member_or_path_shows_a_masked_column(project, duck):
    duck.run(TABLE)
    rules = {"email": MASK, "home": MASK, "home.city": {"sql": "'own'"}, "doc": MASK | PATHS}
    result = project.generate(duck, tables={"t": {"columns": rules}})
    assert values(project, duck) == {"id": 1, "email": "***", "doc": "***", "home__city": "own"}
    assert codes(result) == ["column-masked"] * 3


def test_a_mask_also_takes_away_the_key_and_the_fields_that_came_before_it(project, duck):
    duck.run(TABLE)
    project.generate(duck, tables={"t": {"columns": {"doc": PATHS}}})
    result = project.generate(duck, tables={"t": {"columns": {"email": MASK, "home": MASK, "doc": MASK | PATHS}}})
    assert values(project, duck) == {"id": 1, "email": "***", "doc": "***"}
    assert codes(result) == ["column-masked"] * 4


@pytest.mark.parametrize("is_first_run", [True, False])
@pytest.mark.parametrize(
    ("paths", "rules", "left"),
    [
        (["a", "b.c"], {"doc.b.c": EXCLUDED}, {"doc__a": "open"}),
        (["a", "b.c"], {"c": EXCLUDED}, {"doc__a": "open"}),
        (["a", "b.c"], {"doc__b__c": MASK}, {"doc__a": "open", "doc__b__c": "***"}),
        (["a", "b.c"], {"doc.b": MASK}, {"doc__a": "open"}),
        (["a", "b", "b.c"], {"doc.b.c": EXCLUDED}, {"doc__a": "open"}),
        (["a", "b"], {"doc.b.c": EXCLUDED}, {"doc__a": "open"}),
        ([], {"DOC.b.c": EXCLUDED}, {}),
        ([], {"doc.b.*": EXCLUDED}, {}),
    ],
)
def test_no_field_shows_a_withheld_path_within_more_json(project, duck, paths, rules, left, is_first_run):
    duck.run(f"CREATE TABLE t AS SELECT 1 AS id, {DOCUMENT} AS doc")
    declared = {"doc": {"paths": dict.fromkeys(paths, "string")}} if paths else {}
    if not is_first_run:
        project.generate(duck, tables={"t": {"columns": declared}})
    result = project.generate(duck, tables={"t": {"columns": declared | rules}})
    assert (values(project, duck), set(codes(result))) == ({"id": 1, **left}, {"column-masked"})


def test_a_rule_can_show_the_rest_of_the_json(project, duck):
    duck.run(f"CREATE TABLE t AS SELECT {DOCUMENT} AS doc")
    rules = {"doc": {"sql": """json_merge_patch(${TABLE}.doc, '{"b": null}')"""}, "doc.b": EXCLUDED}
    assert project.generate(duck, tables={"t": {"columns": rules}}).findings == []
    assert values(project, duck) == {"doc": '{"a":"open"}'}


def test_json_takes_the_grant_of_a_path_that_has_no_field(project):
    rules = {"doc": {"paths": {"b": "string"}}, "doc.b.c": {"required_access_grants": ["hr"]}}
    view = project.view_of("doc json", tables={"t": {"columns": rules}})
    assert [view[name]["required_access_grants"] for name in ("doc", "doc__b")] == [["hr"]] * 2


@pytest.mark.parametrize(
    ("value", "key"), [(f"[{DOCUMENT}]", "l.b"), (f"[{DOCUMENT}]", "l.value.b"), (f"[{{j: {DOCUMENT}}}]", "l.j.b")]
)
def test_an_array_shows_no_withheld_path_of_its_elements(project, duck, value, key):
    duck.run(f"CREATE TABLE t AS SELECT 1 AS id, {value} AS l")
    project.generate(duck, tables={"t": {"primary_key": "id", "columns": {key: EXCLUDED}}})
    fields = [f"t__l.{name}" for name in project.view("t__l").fields if name != "count"]
    assert (values(project, duck), project.explore("t").query(duck, *fields)) == ({"id": 1}, [("1|1", 1)])


@pytest.mark.parametrize("key", ["email", "id, email"])
@pytest.mark.parametrize(("mask", "has_key"), [(MASK, False), (HASH, True)])
def test_a_masked_key_and_the_joins_to_it_stay_only_if_the_mask_is_one_to_one(project, duck, key, mask, has_key):
    duck.run(f"CREATE TABLE t (id int, email text, PRIMARY KEY ({key})); INSERT INTO t VALUES (1, 'raw'), (1, 'raw2')")
    duck.run(f"CREATE TABLE u (id int, email text, n int, FOREIGN KEY ({key}) REFERENCES t ({key}))")
    duck.run("INSERT INTO u VALUES (1, 'raw', 5)")
    project.generate(duck, explores=["u"])
    result = project.generate(duck, explores=["u"], tables={"*": {"columns": {"email": mask}}})
    view, explore = project.view("t"), project.explore("u")
    keys = [each for name in view.fields if view[name].get("primary_key") for each in view.values(duck, name)]
    assert (len(set(keys)), "raw" in str(keys), "t" in explore.joins) == (2 * has_key, False, has_key)
    assert explore.query(duck, "u.sum_n", every_join=True) == [(5,)]
    assert codes(result) == ([] if has_key else ["column-masked", "join-skipped"])


def test_another_declared_key_takes_the_place_of_a_masked_one(project):
    made = table("t", "id integer, email text", ["email"], other_keys=[("id",)])
    project.build(made)
    project.build(made, tables={"t": {"columns": {"email": MASK}}})
    assert project.view("t").key == "id"


@pytest.mark.parametrize(
    ("source", "rules"),
    [("email", {"email": MASK}), ("home", {"city": EXCLUDED}), ("doc", {"doc.a": EXCLUDED}), ("l", {"l.x": MASK})],
)
def test_what_dbt_computes_from_a_withheld_value_goes(project, source, rules):
    columns = {"id": "int", "email": "string", "home": "struct<city:string>", "doc": "variant"}
    made = spark_table("t", columns | {"l": "array<struct<x:int>>"}, key=["id"])
    text = ("CAST(", ColumnRef(source), " AS STRING)")
    made.columns.append(Column("copy", made.columns[1].type, expression=text))
    made.metrics += [Metric("last", "max", (ColumnRef("email" if source == "email" else "copy"),))]
    project.build(made, dialect=databricks)
    assert {"copy", "last"} <= project.view("t").fields.keys()
    plan = project.build(made, dialect=databricks, tables={"t": {"columns": rules}})
    assert {"copy", "last"}.isdisjoint(project.view("t").fields)
    assert set(codes(plan)) == {"column-masked", "metric-skipped"}


def test_a_historys_fields_read_its_dates_through_their_mask(project, duck):
    duck.run("CREATE TABLE t AS SELECT 1 AS id, DATE '2020-06-15' AS since, CAST(NULL AS DATE) AS until")
    rule = {"history": {"valid_from": "since", "valid_to": "until"}}
    project.generate(duck, tables={"t": rule | {"columns": {"since": {"sql": "date_trunc('year', ${TABLE}.since)"}}}})
    assert project.explore("t").query(duck, "t.count", filters={"t.as_of": "2020-03-01 00:00:00"}) == [(1,)]


@pytest.mark.parametrize("is_first_run", [True, False])
@pytest.mark.parametrize(
    "rules",
    [
        {"people.email": MASK},
        {"people": {"sql": "[{'email': '***', 'age': 1}]"}},
        {"people": {"sql": "[{'email': '***', 'age': 1}]"}, "people.age": {"exclude": True}},
    ],
)
def test_an_array_shows_neither_a_masked_member_nor_what_its_own_mask_hides(project, duck, rules, is_first_run):
    duck.run("CREATE TABLE t (id int PRIMARY KEY, people STRUCT(email text, age int)[])")
    duck.run("INSERT INTO t VALUES (1, [{email: 'raw', age: 1}])")
    if not is_first_run:
        project.generate(duck)
    project.generate(duck, tables={"t": {"columns": rules}})
    assert "raw" not in str(values(project, duck))
    assert project.explore("t").query(duck, "t__people.email") == [("***",)]
