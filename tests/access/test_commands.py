"""What the commands tell a person about access."""

import pytest
from click.testing import CliRunner

import lookgen
from lookgen.cli import main
from lookgen.stored.ledger import FORMAT, Ledger, digest, digests, write_ledger
from tests.access.test_nights import BY_REGION, HR, MODEL, STAFF, TO_STAFF, on_staff, refined
from tests.support.workspace import held, table

FIRST_HEADER = write_ledger(Ledger()).partition(f"format {FORMAT}")[0] + "format 1\n"


def test_generate_exits_3_when_it_has_exposed_what_was_protected(project, duck):
    def generate():
        return CliRunner().invoke(main, ["generate", "--warehouse", duck.warehouse, "--project", str(project.root)])

    duck.run("CREATE TABLE staff (id INT, name TEXT, salary INT)")
    project.write("lookgen.yml", "tables: {staff: {columns: {salary: {exclude: true}}}}")
    assert generate().exit_code == 0
    duck.run("CREATE VIEW staff_pay AS SELECT id, name, salary FROM staff")
    exposing = generate()
    assert (exposing.exit_code, "staff_pay would publish column salary" in exposing.output) == (3, True)
    assert generate().exit_code == 0


@pytest.mark.parametrize("tag", ["pii", "restricted"])
@pytest.mark.parametrize("on_the_table", [False, True])
def test_what_becomes_tagged_reaches_a_person_once(project, tag, on_the_table):
    def tagged(columns):
        staff = table("staff", columns)
        (staff if on_the_table else staff.columns[2]).tags = frozenset([tag])
        return staff

    project.build(table("staff", STAFF))
    assert held(project.build(tagged(STAFF))) == ["was-withheld"]
    assert project.plan(tagged(STAFF)).paths == []
    assert held(project.plan(tagged(f"{STAFF}, floor integer"))) == []


def test_uses_names_the_explores_that_offer_a_reader_and_their_guards(project):
    explores = f"explore: staff {{}} explore: depts {{ {BY_REGION} {TO_STAFF} }}"
    project.write("m.model.lkml", MODEL + refined(HR, explores))
    for _ in range(2):
        project.build(table("staff", STAFF), table("depts", "id integer, region text"))
    uses = lookgen.uses("public.staff.grade", project=project.root).uses
    assert {str(offer) for use in uses for offer in use.offers} == {
        "in explore m.depts, behind access_filter: depts.region by region and grant hr",
        "in explore m.staff, behind grant hr",
    }


@pytest.mark.parametrize("protection", [{"exclude": True}, {"required_access_grants": ["hr"]}])
def test_a_field_of_peoples_that_stays_open_when_its_column_is_protected_gets_a_warning(project, protection):
    project.write("m.model.lkml", MODEL + "view: +staff { dimension: twice { sql: 2 * ${TABLE}.grade ;; } }")
    project.build(table("staff", STAFF))
    plan = project.build(table("staff", STAFF), tables=on_staff(grade=protection))
    for findings in (plan.findings, project.lint()):
        (warning,) = (each for each in findings if each.code == "unguarded-reader")
        assert (warning.severity, warning.message.partition(",")[0]) == ("warning", "staff.twice is itself unguarded")


@pytest.mark.parametrize(
    ("entry", "copy", "is_held"),
    [
        ('"whole":"excluded"', "id integer, grade integer", True),
        (f'"excluded":["{digest("grade")}"]', "id integer, grade integer", True),
        (f'"guarded":["{digest("grade")}"]', "id integer, grade integer", True),
        ('"whole":"excluded","by_glob":true', "id integer, grade integer", False),
        ('"whole":"excluded"', "id integer, name text, floor integer", False),
    ],
)
def test_a_ledger_in_the_first_format_still_holds_a_copy(project, entry, copy, is_held):
    depts, columns = table("depts", "id integer"), '","'.join(digests(["id", "name", "grade"]))
    project.build(depts)
    line = f'{{"schema":["db","hr"],"table":"{digest("db.hr.staff")}",{entry},"columns":["{columns}"]}}'
    project.write("base/withheld.lookgen", f"{FIRST_HEADER}{line}\n")
    assert held(project.plan(depts, table("report", copy), schemas=["public"])) == ["was-withheld"] * is_held


@pytest.mark.parametrize("in_the_first_format", [False, True])
def test_what_adopt_left_out_only_stays_out_of_that_view(project, duck, in_the_first_format):
    duck.run("CREATE TABLE staff (id INT, grade INT)")
    project.write("m.model.lkml", f'{MODEL} include: "/staff.view"')
    project.write("staff.view.lkml", "view: staff { sql_table_name: main.staff ;; dimension: id { type: number } }")
    duck.call(lookgen.adopt, all=True, project=str(project.root))
    if in_the_first_format:
        line = f'{{"schema":["lake","main"],"table":"{digest("lake.main.staff")}","excluded":["{digest("grade")}"]}}'
        project.write("base/withheld.lookgen", f"{FIRST_HEADER}{line}\n")
    duck.run("CREATE TABLE report (grade INT)")
    assert project.generate(duck).holds == []
    assert ("grade" in project.view("staff").fields, "grade" in project.view("report").fields) == (False, True)


def test_a_hold_on_one_field_does_not_hide_that_a_new_column_beside_it_looks_secret(project):
    rules = on_staff(grade={"exclude": True}, floor={"sql": "${TABLE}.grade"})
    project.build(table("staff", STAFF), tables=rules)
    plan = project.plan(table("staff", f"{STAFF}, floor integer, ssn text"), tables=rules)
    assert held(plan) == ["looks-secret", "was-withheld"]
