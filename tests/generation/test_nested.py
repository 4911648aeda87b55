import pytest

from lookgen.warehouse import databricks
from tests.support.workspace import codes, spark_table


@pytest.fixture
def build(project):
    def run(columns, *others, rules=None, key=("id",)):
        tables = spark_table("t", {"id": "int"} | columns, key=key), *(spark_table(name, "id int") for name in others)
        return project.build(*tables, dialect=databricks, tables={"t": {"columns": rules}})

    return run


def test_a_rule_on_a_struct_or_on_a_last_name_covers_the_leaves(build, project):
    columns = {
        "a": "struct<email:string,id:int>",
        "b": "struct<x:int,y:struct<z:int>>",
        "c": "array<struct<email:string>>",
    }
    rules = {
        "email": {"exclude": True},
        "id": {"name": "code"},
        "b": {"name": "box", "hidden": True},
        "b.x": {"hidden": False},
    }
    assert build(columns, rules=rules).findings == []
    view = project.view("t")
    dimensions = {name: field.get("hidden") for name, field in view.fields.items() if name not in view.measures}
    assert dimensions == {"code": None, "a__id": None, "box__x": "no", "box__y__z": "yes"}
    assert "email" not in project.view("t__c")


def test_grants_on_an_array_guard_its_view_and_those_within(build, project):
    build({"a": "array<array<int>>"}, rules={"a": {"required_access_grants": "hr"}})
    for name in ("t__a", "t__a__value"):
        assert project.view(name).parameters["required_access_grants"] == ["hr"]


def test_an_arrays_view_and_a_table_keep_whichever_name_they_had(build, project):
    build({"a": "array<int>"}, "t__b")
    build({"a": "array<int>", "b": "array<int>"}, "t__a", "t__b")
    has_table = {name: "sql_table_name" in view.parameters for name, view in project.views().items()}
    assert has_table == {"t": True, "t__a": False, "t__b": True, "public_t__a": True, "t__b_array": False}
    assert build({"a": "array<int>", "b": "array<int>"}, "t__a", "t__b").paths == []


def test_a_parent_with_no_key_is_told_the_rule_to_add(build):
    (finding,) = build({"a": "array<int>"}, key=()).findings
    assert (finding.code, 't": {primary_key:' in finding.fix) == ("array-without-key", True)


def test_a_member_that_comes_is_an_addition_and_one_that_goes_is_a_removal(build):
    build({"a": "array<struct<x:string>>"})
    assert [(c.kind, c.view) for c in build({"a": "array<struct<x:string,y:string>>"}).changes] == [
        ("fields-added", "t__a")
    ]
    assert [(c.kind, c.fields) for c in build({"a": "array<struct<y:string>>"}).changes] == [("fields-removed", ("x",))]


def test_the_explore_goes_with_the_last_array(build, project):
    build({"a": "array<int>"})
    assert [change.kind for change in build({}).changes] == ["view-removed", "view-removed", "fields-removed"]
    assert list(project.files()) == ["base/public/t.view.lkml"]


def test_members_that_are_no_longer_printed_keep_their_fields_at_every_depth(build, project):
    build({"s": "struct<a:int,b:struct<c:date>,d:array<struct<e:int>>>"})
    plan = build({"s": "struct<a:int,... 2 more fields>"})
    assert (plan.paths, codes(plan)) == ([], ["type-cut-short"])


def test_a_column_with_a_dot_is_not_taken_for_a_member(build, project):
    build({"a": "struct<b:string>", "a.b": "string"})
    assert (project.view("t").sql("a__b"), project.view("t").sql("a_b")) == ("t.`a`.`b`", "t.`a.b`")


def test_sql_that_reads_a_dropped_member_is_reported(project, duck):
    duck.run("CREATE TABLE t (id INT, address STRUCT(city TEXT, zip TEXT))")
    project.generate(duck)
    project.write("r.lkml", "view: +t { dimension: z { sql: ${TABLE}.address.zip ;; } }")
    duck.run("ALTER TABLE t DROP address.zip")
    assert codes(project.generate(duck)) == ["dropped-column"]


def test_no_field_shows_a_member_or_a_key_without_its_grant(build, project):
    guarded = {"required_access_grants": "pii"}
    build({"a": "array<struct<b:array<struct<ssn:string>>>>"}, rules={"ssn": guarded, "id": guarded})
    assert ("a" in project.view("t"), "b" in project.view("t__a")) == (False, False)
    assert project.view("t__a__b")["primary_key"]["required_access_grants"] == ["pii"]


def test_long_names_of_arrays_stay_distinct_as_aliases(project, postgres):
    postgres.create("a" * 30, {"id": "int", "b" * 40: [{"c": ["int"], "d": ["int"]}]}, [(1, [])])
    project.generate(postgres)
    assert project.verify(postgres).counts["joins"] == 3
