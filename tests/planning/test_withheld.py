"""What was kept from people stays kept."""

import pytest
import yaml

from lookgen import LookgenError
from lookgen.catalog import Kind
from lookgen.lookml.spelling import lookml_name
from lookgen.secrecy.secret_names import why_secret
from tests.support.workspace import held, table

MODEL = 'connection: "c"\ninclude: "/base/**/*.lkml"\naccess_grant: hr { user_attribute: d allowed_values: ["hr"] }\n'
PROTECTIONS = [{"exclude": True}, {"required_access_grants": ["hr"]}, {"sql": "'***'"}]
TEAMS = table("teams", "id integer, title text")


def staff(column="home_town", name="staff", tags=()):
    made = table(name, f"id integer, name text, {column} text")
    made.columns[-1].tags = frozenset(tags)
    return made


def on_column(key, options):
    return {"staff": {"columns": {key: options}}}


def advised(plan):
    (change,) = (each for each in plan.changes if each.fix)
    return yaml.safe_load(change.fix.split("`")[1])["tables"]


@pytest.fixture(autouse=True)
def model(project):
    project.write("m.model.lkml", MODEL)


@pytest.mark.parametrize("protection", PROTECTIONS)
@pytest.mark.parametrize("key", ["home_town", "home_*"])
def test_a_protected_column_that_is_renamed_is_held_with_the_rule_that_settles_it(project, key, protection):
    rules = on_column(key, protection)
    project.build(staff(), tables=rules)
    plan = project.plan(staff("origin"), tables=rules)
    assert "was-withheld" in held(plan, merge_removals=True)
    assert held(project.build(staff("origin"), tables=advised(plan)), merge_removals=True) == []
    assert "origin" not in project.view("staff").fields


@pytest.mark.parametrize("how", [{"tables": {"staff": {"exclude": True}}}, {"exclude": ["staff"]}])
def test_an_excluded_table_that_is_renamed_is_held(project, how):
    project.build(TEAMS, staff(), **how)
    plan = project.plan(TEAMS, staff(name="people"), **how)
    assert held(plan) == ["was-withheld"]
    assert held(project.plan(TEAMS, staff(name="people"), tables=advised(plan))) == []


def test_a_column_that_loses_its_tag_is_held(project):
    rules = {"*": {"columns": {"tag:gdpr": {"exclude": True}}}}
    project.build(staff(tags=["gdpr"]), tables=rules)
    assert held(project.plan(staff(), tables=rules)) == ["was-withheld"]


@pytest.mark.parametrize("rules", [on_column("home_town", {"exclude": True}), {"staff": {"exclude": True}}])
def test_emptied_settings_are_held_until_a_person_merges(project, rules):
    project.build(TEAMS, staff(), tables=rules)
    assert held(project.plan(TEAMS, staff())) == ["was-withheld"]
    project.build(TEAMS, staff())
    assert project.plan(TEAMS, staff()).paths == []


def test_a_rule_for_a_column_that_is_published_already_is_remembered_too(project):
    project.build(TEAMS, staff())
    project.build(TEAMS, staff(), tables=on_column("home_town", {"exclude": True}))
    assert held(project.plan(TEAMS, staff())) == ["was-withheld"]


def test_a_copy_of_a_table_does_not_publish_its_withheld_column(project):
    rules = on_column("home_town", {"exclude": True})
    project.build(staff(), tables=rules)
    assert held(project.plan(staff(), staff(name="staff_backup"), tables=rules)) == ["was-withheld"]


def test_a_narrower_run_forgets_nothing(project):
    rules = on_column("home_town", {"exclude": True})
    project.build(TEAMS, staff(), tables=rules)
    project.build(table("teams", "id integer, title text, motto text"), staff(), include=["teams"])
    assert held(project.plan(table("teams", "id integer, title text, motto text"), staff())) == ["was-withheld"]


def test_newcomers_flow_beside_a_protection_that_still_applies(project):
    rules = on_column("home_town", {"exclude": True})
    project.build(staff(), tables=rules)
    assert held(project.plan(staff("home_town text, floor"), TEAMS, tables=rules)) == []


def test_with_no_memory_a_rule_that_matches_nothing_holds_newcomers(project):
    rules = on_column("home_town", {"exclude": True})
    project.build(staff(), tables=rules)
    for path in project.root.glob("base/withheld.lookgen*"):
        path.unlink()
    assert held(project.plan(staff("origin"), tables=rules)) == ["was-withheld"]


def test_the_memory_gives_away_no_name_and_a_damaged_one_stops_the_run(project):
    project.build(staff(), tables=on_column("home_town", {"exclude": True}))
    text = project.files()["base/withheld.lookgen"]
    assert b"home_town" not in text
    project.write("base/withheld.lookgen", text.replace(b"\n", b"\r\n"))
    assert held(project.plan(staff())) == ["was-withheld"]
    project.write("base/withheld.lookgen", text + b"<<<<<<< HEAD\n")
    with pytest.raises(LookgenError, match="restore it from git"):
        project.plan(staff())


def test_names_that_look_secret():
    secrets = """ssn customer_ssn password_hash CreditCardNumber cardnumber APIKey iban passport_no refresh_token cvv
        smtp_pass emp_sin_num acc_number encrypted_ca_key card__number
        NationalIDNumber bank_account_number drivers_license user_pwd client_secret token"""
    others = """lesson_count tokens_used has_password password_changed_at secretary shipping card_type business_name
        company pinned routing_rule tax_amount cost_per_token uses_transient_token boarding_pass public_key"""
    found = [name for name in f"{secrets} {others}".split() if why_secret(lookml_name(name, "x"), Kind.STRING, (), ())]
    assert found == secrets.split()


@pytest.mark.parametrize(
    ("column", "tags", "settings", "is_held"),
    [
        ("ssn", [], {}, True),
        ("ssn", [], {"tables": on_column("ssn", {"secret": False})}, False),
        ("ssn", [], {"tables": on_column("ssn", {"required_access_grants": ["hr"]})}, False),
        ("ssn", [], {"tables": on_column("ssn", {"hidden": True})}, True),
        ("x", ["pii"], {}, True),
        ("x", ["pii", "pii=false"], {}, False),
        ("x", ["class.us_ssn"], {}, True),
        ("shoe_size", [], {}, False),
        ("shoe_size", [], {"secret_columns": ["*shoe*"]}, True),
    ],
)
def test_a_newcomer_that_looks_secret_is_held_once(project, column, tags, settings, is_held):
    project.build(table("staff", "id integer, name text"))
    assert held(project.build(staff(column, tags=tags), **settings)) == ["looks-secret"] * is_held
    assert held(project.plan(staff(f"floor text, {column}", tags=tags), **settings)) == []


def test_all_that_is_made_from_a_column_takes_the_grant_of_its_refinement(project):
    pay = table("staff", "id integer, salary numeric, bonus numeric, nick text", key=["id", "nick"])
    project.build(pay)
    refined = " ".join(f"dimension: {name} {{ required_access_grants: [hr] }}" for name in ("salary", "nick"))
    project.write("m.model.lkml", f"{MODEL} view: +staff {{ {refined} }}")
    assert held(project.build(pay)) == []
    fields = project.view("staff").fields
    guarded = {name for name, field in fields.items() if field.get("required_access_grants")}
    (key,) = (name for name, field in fields.items() if field.get("primary_key"))
    assert guarded == {"sum_salary", "avg_salary", key}


def test_a_field_of_a_users_template_takes_the_grants_of_what_it_reads(project):
    extras = """
        measure: top { type: max sql: ${salary} ;; }
        measure: twice { type: number sql: 2 * ${top} ;; }
        measure: raw { type: min sql: ${TABLE}."salary" ;; }
        measure: rich { type: count filters: [salary: ">9"] }
        measure: heads { type: count drill_fields: [salary] }"""
    project.write("mine/view_extras.lkml.j2", extras)
    rules = on_column("salary", {"required_access_grants": ["hr"], "measures": []})
    project.build(table("staff", "id integer, salary numeric"), tables=rules, templates=str(project.root / "mine"))
    guarded = {name for name, field in project.view("staff").fields.items() if field.get("required_access_grants")}
    assert guarded == {"salary", "top", "twice", "raw", "rich"}


def test_a_first_run_over_several_schemas_that_nobody_chose_is_held(project):
    tables = TEAMS, table("dev_ana.orders", "id integer")
    assert (held(project.plan(*tables)), held(project.plan(*tables, schemas=["*"]))) == (["schema-added"], [])
    assert held(project.plan(TEAMS)) == []


def test_a_column_that_is_dropped_and_later_comes_back_under_another_name_is_held_once(project):
    rules, bare = on_column("home_town", {"exclude": True}), table("staff", "id integer, name text")
    project.build(staff(), tables=rules)
    assert held(project.build(bare, TEAMS, tables=rules)) == []
    assert project.plan(bare, TEAMS, tables=rules).paths == []
    assert held(project.build(staff("origin"), TEAMS, tables=rules)) == ["was-withheld"]
    assert held(project.plan(staff("origin text, floor"), TEAMS, tables=rules)) == []


@pytest.mark.parametrize(
    "how", [{"tables": {"staff": {"exclude": True}}}, {"tables": on_column("home_town", PROTECTIONS[0])}]
)
def test_a_table_that_is_dropped_and_later_comes_back_under_another_name_is_held(project, how):
    others = TEAMS, table("desks", "code text")
    project.build(TEAMS, staff(), **how)
    project.build(*others, **how)
    assert held(project.plan(*others, staff(name="people"), **how)) == ["was-withheld"]


@pytest.mark.parametrize(
    ("column", "is_held"), [("home_town_new", True), ("old_home_town", True), ("home_town_v2", True), ("town", False)]
)
def test_another_version_of_a_withheld_column_is_held(project, column, is_held):
    rules = on_column("home_town", {"exclude": True})
    project.build(staff(), tables=rules)
    assert held(project.plan(staff(f"home_town text, {column}"), tables=rules)) == ["was-withheld"] * is_held


@pytest.mark.parametrize(
    ("how", "is_held"),
    [
        ({"exclude": ["staff"]}, True),
        ({"tables": {"staff": {"exclude": True}}}, True),
        ({"tables": {"staff": {"required_access_grants": ["hr"]}}}, True),
        ({"exclude": ["st*"]}, False),
        ({"tables": {"st*": {"exclude": True}}}, False),
    ],
)
def test_a_copy_of_a_withheld_table_is_held_unless_a_glob_excluded_that(project, how, is_held):
    project.build(TEAMS, staff(), **how)
    assert held(project.plan(TEAMS, staff(), staff(name="people"), **how)) == ["was-withheld"] * is_held


def test_a_scratch_table_that_goes_does_not_hold_a_newcomer_of_the_same_types(project):
    project.build(staff(), table("tmp_1", "k integer, v text"), exclude=["tmp_*"])
    assert held(project.plan(staff(), TEAMS, exclude=["tmp_*"])) == []


def test_a_vague_name_is_read_with_its_tables_and_a_surrogate_key_is_no_credential(project):
    assert held(project.plan(table("credit_cards", "id integer, number text"))) == ["looks-secret"]
    assert held(project.plan(table("orders", "license_key integer, number text"))) == []


GUARDED = "dimension: salary { required_access_grants: [hr] }"


@pytest.mark.parametrize(
    ("lookml", "is_guarded"),
    [
        (f"view: g {{ extension: required {GUARDED} }} view: +staff {{ extends: [g] }}", True),
        (f"view: people {{ extends: [staff] {GUARDED} }} explore: people {{}}", True),
        (f"view: people {{ extends: [staff] {GUARDED} }} explore: people {{}} explore: staff {{}}", False),
    ],
)
def test_measures_take_a_grant_that_comes_through_extends_unless_the_column_is_open_elsewhere(
    project, lookml, is_guarded
):
    pay = table("staff", "id integer, salary numeric")
    project.build(pay)
    project.write("m.model.lkml", MODEL + lookml)
    assert held(project.build(pay)) == []
    assert bool(project.view("staff").fields["sum_salary"].get("required_access_grants")) == is_guarded


def test_a_json_column_takes_the_grants_of_its_paths(project):
    columns = {"j": {"paths": {"pay": "string", "desk": "string"}}, "j.pay": PROTECTIONS[1]}
    fields = project.view_of("id integer, j jsonb", tables={"t": {"columns": columns}}).fields
    assert {name for name, field in fields.items() if field.get("required_access_grants")} == {"j", "j__pay"}


@pytest.mark.parametrize("by_rule", [True, False])
def test_a_partition_filter_takes_the_grants_of_its_column(project, by_rule):
    rule = {"partition_column": "day", "columns": {"day": {"required_access_grants": ["hr"]} if by_rule else {}}}
    if not by_rule:
        refinement = "view: +t { dimension_group: day { required_access_grants: [hr] } }"
        project.write("r.lkml", f'include: "/base/**/*.view"\n{refinement}')
    view = project.view_of("id integer, day date", tables={"t": rule})
    assert view["partition_filter"]["required_access_grants"] == ["hr"]
