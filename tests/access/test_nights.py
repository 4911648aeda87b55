"""Changes in the warehouse and in the rules, over one night or several, to a project that protects something."""

import shutil
from typing import NamedTuple

import pytest

import lookgen
from lookgen.result.changes import EXPOSURES
from tests.support.workspace import held, table

HR = "required_access_grants: [hr]"
MODEL = 'connection: "c" include: "/base/**/*.view" access_grant: hr { user_attribute: d allowed_values: ["hr"] }\n'
WITH_EXPLORES = 'include: "/base/**/*.explore"\n'
STAFF = "id integer, dept_id integer, nick text, grade integer, extra jsonb"
TABLES = {"staff": STAFF, "depts": "id integer, title text, region text"}
TO_STAFF = "join: staff { relationship: one_to_many sql_on: ${staff.dept_id} = ${depts.id} ;; }"
BY_REGION = "access_filter: { field: depts.region user_attribute: region }"


class Start(NamedTuple):
    lookml: str = ""
    rules: dict = {}  # noqa: RUF012


def on_staff(**columns):
    return {"staff": {"columns": {key.replace("__", "."): options for key, options in columns.items()}}}


def refined(parameters, more=""):
    return f"view: +staff {{ dimension: grade {{ {parameters} }} }} {more}"


GRANT, EXCLUDE = {"required_access_grants": ["hr"]}, {"exclude": True}
# However a column is protected, the same changes reach a person.
PROTECTING_GRADE = {
    "excluded": Start(rules=on_staff(grade=EXCLUDE)),
    "rule's grant": Start(rules=on_staff(grade=GRANT)),
    "rule's mask": Start(rules=on_staff(grade={"sql": "md5(${TABLE}.grade)"})),
    "rule's bands": Start(rules=on_staff(grade={"sql": "floor(${TABLE}.grade / 10)"})),
    "refinement's grant": Start(refined(HR)),
    "refinement's mask": Start(refined("sql: md5(${TABLE}.grade) ;;")),
    "refinement's null": Start(refined("sql: NULL ;;")),
    "refinement's attribute": Start(refined("sql: {% if _user_attributes['d'] == 'hr' %} ${TABLE}.grade {% else %} 0 {% endif %} ;;")),
    "heir's grant": Start(f"view: people {{ extends: [staff] dimension: grade {{ {HR} }} }} explore: people {{}}"),
    "left out": Start("explore: people { view_name: staff fields: [staff.id, staff.nick] }"),
}  # fmt: skip
RENAMED = STAFF.replace("grade", "band")
COPYING_GRADE = {
    "copy": [{"staff_copy": STAFF}],
    "narrow copy": [{"report": "id integer, grade integer"}],
    "longer name": [{"report": "id integer, staffGrade integer"}],
    "plural": [{"report": "id integer, grades integer[]"}],
    "beside it": [{"staff": f"{STAFF}, grade_2024 integer"}],
    "in another table": [{"depts": f"{TABLES['depts']}, max_grade integer"}],
    "renamed": [{"staff": RENAMED}],
    "table renamed": [{"staff": None, "workers": STAFF}],
    "copy after a quiet night": [{"desks": "id integer"}, {"report": "id integer, grade integer"}],
}
BESIDE_GRADE = {
    "column": [{"staff": f"{STAFF}, floor integer"}],
    "like word": [{"staff": f"{STAFF}, upgraded boolean"}],
    "table": [{"desks": "id integer, nick text, floor integer, wing text"}],
    "column elsewhere": [{"depts": f"{TABLES['depts']}, opened date"}],
    "wider type": [{"staff": STAFF.replace("dept_id integer", "dept_id bigint")}],
}
GUARDING_STAFF = {
    "explore's grant": Start(f"{WITH_EXPLORES} explore: depts {{ {HR} {TO_STAFF} }}"),
    "access filter": Start(f"{WITH_EXPLORES} explore: depts {{ {BY_REGION} {TO_STAFF} }}"),
    "condition": Start(f"{WITH_EXPLORES} explore: depts {{ sql_always_where: ${{region}} = 'n' ;; {TO_STAFF} }}"),
    "view's grant": Start(f"view: +staff {{ {HR} }} explore: staff {{}}"),
}
DROPPED_THEN_RENAMED = [{"staff": STAFF.replace("grade integer, ", "")}, {"staff": RENAMED}]
ARRAY = [{"staff": f"{STAFF}, skills text[]"}]
PEOPLE = f"view: people {{ sql_table_name: public.hires ;; dimension: level {{ {HR} }} }} explore: people {{}}"
PATHS = {"paths": {"faith": "string", "desk": "string"}}
LEAKS = {
    **{f"{how}: {what}": (start, nights) for how, start in PROTECTING_GRADE.items() for what, nights in COPYING_GRADE.items()},
    **{f"{how}: dropped, then renamed": (start, DROPPED_THEN_RENAMED) for how, start in PROTECTING_GRADE.items() if how != "left out"},
    **{f"{how}: table dropped, then back": (start, [{"staff": None}, {"workers": STAFF}]) for how, start in PROTECTING_GRADE.items() if start.rules},
    **{f"{how}: both renamed": (start, [{"staff": None, "workers": RENAMED}]) for how, start in PROTECTING_GRADE.items() if "sql" not in start.lookml},
    **{f"{how}: copy": (start, [{"staff_copy": STAFF}]) for how, start in GUARDING_STAFF.items()},
    **{f"{how}: array": (start, ARRAY) for how, start in GUARDING_STAFF.items() if how != "view's grant"},
    "a rule names a view of people's table": (Start(PEOPLE, {"hires": {"name": "new_hires"}}), [{"hires": "id integer, level integer"}]),
    "a copy of people's table": (Start(PEOPLE), [{"report": "id integer, level integer"}]),
    "a copy of an excluded path": (Start(rules=on_staff(extra=PATHS, extra__faith=EXCLUDE)), [{"report": "id integer, faith text"}]),
    "a copy of the column around an excluded path": (Start(rules=on_staff(extra=PATHS, extra__faith=EXCLUDE)), [{"report": "id integer, extra jsonb"}]),
    "a copy of the column around a guarded path": (Start(rules=on_staff(extra=PATHS, extra__faith=GRANT)), [{"report": "id integer, extra jsonb"}]),
    "a copy of a common name": (Start(rules={"hires": {"columns": {"name": EXCLUDE}}}), [{"hires": "name text, id integer"}, {"report": "name text"}]),
    "a common name with its table's": (Start(rules={"hires": {"columns": {"name": EXCLUDE}}}), [{"hires": "name text, id integer"}, {"report": "hire_name text"}]),
    "a table named like an excluded one": (Start(rules={"staff": EXCLUDE}), [{"staff_v2": "a integer"}]),
    "a table named like a guarded one": (GUARDING_STAFF["view's grant"], [{"staff_v2": "a integer"}]),
    "a copy whose first columns are harmless": (PROTECTING_GRADE["excluded"], [{"report": "id integer"}, {"report": "id integer, grade integer"}]),
    "a copy of a column that came excluded": (Start(rules=on_staff(floor=EXCLUDE)), [{"staff": f"{STAFF}, floor integer", "report": "floor integer"}]),
    "a copy of an excluded table": (Start(rules={"staff": EXCLUDE}), [{"report": "id integer, grade integer"}]),
    "a copy of a table that a rule guards": (Start(rules={"staff": GRANT}), [{"report": "id integer, grade integer"}]),
    "a copy with another grant": (Start('access_grant: any { user_attribute: d allowed_values: ["hr", "x"] }', on_staff(grade=GRANT) | {"report": {"required_access_grants": ["any"]}}), [{"report": "id integer, grade integer"}]),
    "a new column where an explore lists its fields, and another view shows all": (Start(f"{WITH_EXPLORES} explore: depts {{ {TO_STAFF} fields: [ALL_FIELDS*, -staff.grade] }}"), ARRAY),
    "a rule's SQL reads an excluded column": (Start(rules=on_staff(grade=EXCLUDE, floor={"sql": "${TABLE}.grade"})), [{"staff": f"{STAFF}, floor integer"}]),
    "a rule's SQL reads another table": (Start(rules=on_staff(grade=GRANT) | {"desks": {"columns": {"a": {"sql": "(SELECT max(grade) FROM public.staff)"}}}}), [{"desks": "a integer"}]),
    "a rule points a new view at a protected table": (Start(rules=on_staff(grade=EXCLUDE) | {"desks": {"sql_table_name": "public.staff", "columns": {"a": {"sql": "${TABLE}.grade"}}}}), [{"desks": "a integer"}]),
    "a new table's explore joins a guarded one": (Start(f"{WITH_EXPLORES} explore: people {{ from: staff {HR} }}", {"desks": {"joins": {"staff": {"to": "staff", "columns": ["staff_id"]}}}}), [{"desks": "id integer, staff_id integer"}]),
    "people mask a column before it comes": (Start("view: +staff { dimension: m { sql: md5(${TABLE}.floor) ;; } }"), [{"staff": f"{STAFF}, floor text"}]),
}  # fmt: skip
HARMLESS = {
    **{f"{how}: {what}": (start, nights) for how, start in (PROTECTING_GRADE | GUARDING_STAFF).items() for what, nights in BESIDE_GRADE.items()},
    "a newcomer after one was accepted": (PROTECTING_GRADE["refinement's mask"], [*DROPPED_THEN_RENAMED, {"staff": f"{RENAMED}, floor integer"}]),
    "a column after a copy was accepted": (PROTECTING_GRADE["excluded"], [{"report": "grade integer"}, {"report": "grade integer, top_grade integer"}]),
    "a glob's table is copied": (Start(rules={"st*": EXCLUDE}), [{"workers": STAFF}]),
    "a name that only contains a common one": (Start(rules={"hires": {"columns": {"name": EXCLUDE}}}), [{"hires": "name text, id integer"}, {"report": "file_name text"}]),
    "an excluded table's common names": (Start(rules={"hires": EXCLUDE}), [{"hires": "name text, created_at date"}, {"report": "name text, created_at date"}]),
    "a rule covers the copy": (Start(rules={"*": {"columns": {"grade": GRANT}}}), [{"staff_copy": STAFF}]),
    "a rule excludes the copy": (Start(rules={"*": {"columns": {"grade": EXCLUDE}}}), [{"staff_copy": STAFF}]),
    "a rule masks the copy": (Start(rules={"*": {"columns": {"nick": {"sql": "md5(${TABLE}.nick)"}}}}), [{"staff_copy": STAFF}]),
    "the name is open elsewhere": (Start(rules=on_staff(id=GRANT)), [{"desks": "id integer, floor integer"}]),
    "a refinement only tidies": (Start(refined("sql: coalesce(${TABLE}.grade, 0) ;;")), [{"report": "id integer, grade integer"}]),
    "an array in a guarded view": (GUARDING_STAFF["view's grant"], ARRAY),
    "a table that shares a key": (GUARDING_STAFF["access filter"], [{"desks": "id integer, dept_id integer"}]),
    "a column named like a filtered one": (GUARDING_STAFF["access filter"], [{"staff": f"{STAFF}, region text"}]),
}  # fmt: skip


def last_night(project, start, nights):
    """The plan of the last night. A person has merged all before it."""
    tables, settings = dict(TABLES), {"tables": start.rules, "schemas": ["*"], "allow_mass_deletion": True}
    project.write("m.model.lkml", MODEL + start.lookml)
    for night in ({}, {}, *nights):
        tables |= night
        plan = project.build(
            *(table(name, columns, ["id"] * columns.startswith("id ")) for name, columns in tables.items() if columns),
            **settings,
        )
    return plan


@pytest.mark.parametrize("sql", ["${TABLE}.grade", "to_json(${TABLE})", "(SELECT max(grade) FROM public.staff)"])
@pytest.mark.parametrize("how", ["excluded", "rule's mask", "refinement's mask"])
def test_a_template_may_not_read_round_a_protection(project, how, sql):
    start, staff = PROTECTING_GRADE[how], table("staff", STAFF)
    last_night(project, start, [])
    project.write("mine/view_extras.lkml.j2", f"dimension: x {{ sql: {sql} ;; }}")
    plan = project.plan(staff, tables=start.rules, templates=str(project.root / "mine"), include=["staff"])
    assert any(change.kind in EXPOSURES for change in plan.changes)


@pytest.mark.parametrize("name", LEAKS)
def test_what_may_be_a_way_round_a_protection_is_held(project, name):
    assert any(change.kind in EXPOSURES for change in last_night(project, *LEAKS[name]).changes)


@pytest.mark.parametrize("name", HARMLESS)
def test_ordinary_changes_flow_beside_a_protection(project, name):
    plan = last_night(project, *HARMLESS[name])
    assert plan.changes
    assert held(plan) == []


@pytest.mark.parametrize("how", GUARDING_STAFF)
@pytest.mark.parametrize(("column", "is_held"), [("grade integer", True), ("dept_id integer", False)])
def test_a_namesake_that_came_with_no_explore_is_judged_when_it_gets_one(
    project, tmp_path_factory, how, column, is_held
):
    start, earlier = GUARDING_STAFF[how], tmp_path_factory.mktemp("earlier")
    plan = last_night(project, start, [{"desks": f"{column}, floor integer, wing text, seats integer"}])
    assert not any(change.kind in EXPOSURES for change in plan.changes)
    shutil.copytree(project.root, earlier, dirs_exist_ok=True)
    project.write("m.model.lkml", f"{MODEL}{start.lookml} explore: desks {{}}")
    assert any(change.kind in EXPOSURES for change in lookgen.diff(earlier, project.root).changes) == is_held


def test_the_rule_that_a_hold_suggests_keeps_out_all_that_it_holds(project):
    names = [f"grade_{year}" for year in range(2020, 2028)]
    columns = ", ".join(f"{name} integer" for name in names)
    plan = last_night(project, PROTECTING_GRADE["excluded"], [{"staff": f"{STAFF}, {columns}", "report": columns}])
    fixes = {change.view: change.fix for change in plan.changes if change.kind in EXPOSURES}
    assert all(f'"{name}": {{exclude: true}}' in fixes["staff"] for name in names)
    assert 'report": {exclude: true}' in fixes["report"]


def test_a_first_view_of_a_table_is_no_copy_of_what_a_derived_table_reads_from_it(project):
    query = "SELECT title, sum(grade) AS total FROM public.staff JOIN public.depts ON dept_id = depts.id GROUP BY 1"
    daily = f"view: daily {{ derived_table: {{ sql: {query} ;; }} dimension: title {{}} dimension: total {{}} }}"
    project.write("m.model.lkml", f"{MODEL}{daily} explore: daily {{ {HR} }}")
    plan = project.build(table("staff", "dept_id integer, grade integer"), table("depts", "id integer, title text"))
    assert [change.message for change in plan.changes if change.kind in EXPOSURES] == []
