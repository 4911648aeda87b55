import pytest

from lookgen.analysis.holds import holds_for, only_adds
from lookgen.analysis.verdict import verdict
from lookgen.catalog import ForeignKey
from lookgen.project.local import resolve_files
from lookgen.warehouse import databricks, postgres
from tests.support.workspace import held, table

COLUMNS = {"id": "integer", "n": "integer", "note": "text"}
other = table("other", "id integer")


def t(key=("id",), name="t", **changes):
    return table(name, {column: kind for column, kind in (COLUMNS | changes).items() if kind}, key)


@pytest.mark.parametrize(
    ("after", "settings", "reasons", "even_with_removals", "pure"),
    [
        ([t()], {}, [], [], True),
        ([t(extra="text"), t(name="new")], {}, [], [], True),
        ([t(n="bigint")], {}, [], [], False),
        ([t(note=("text", "A comment"))], {}, [], [], False),
        ([t(note=None)], {}, ["fields-removed"], [], False),
        ([], {}, ["view-removed"], [], False),
        ([t()], {"tables": {"t": {"name": "u"}}}, ["view-removed"], [], False),
        ([t(note="boolean")], {}, ["kind-changed"], ["kind-changed"], False),
        ([t(note=None, Note="text")], {}, ["repointed"], ["repointed"], False),
        ([t(name="T")], {}, ["repointed"], ["repointed"], False),
        ([t()], {"sql_table_name": "dev.{table}"}, ["repointed"], ["repointed"], False),
        ([t(key=["note"])], {}, ["key-changed"], ["key-changed"], False),
        ([t(key=[])], {}, ["key-changed"], ["key-changed"], False),
        ([t(), t(name="dev_me.x")], {}, ["schema-added"], ["schema-added"], False),
    ],
)
def test_what_is_held(project, after, settings, reasons, even_with_removals, pure):
    assert held(project.build(t(), other)) == []
    plan = project.plan(*after, other, **settings)
    assert held(plan) == reasons
    assert held(plan, merge_removals=True) == even_with_removals
    assert only_adds(plan.changes) is pure


@pytest.mark.parametrize(
    ("before", "after", "reasons"),
    [
        ({"required_access_grants": ["hr"]}, {}, ["access-widened"]),
        ({}, {"required_access_grants": ["hr"]}, []),
        ({}, {"type": "number"}, ["kind-changed"]),
        ({}, {"sql": "${TABLE}.id"}, ["repointed"]),
        ({}, {"sql": "TRIM(${TABLE}.note)"}, ["sql-changed"]),
    ],
)
def test_what_a_rule_changes_is_held_like_what_the_warehouse_changes(project, before, after, reasons):
    project.build(t(), tables={"t": {"columns": {"note": before}}})
    plan = project.plan(t(), tables={"t": {"columns": {"note": after}}})
    assert held(plan, merge_removals=True) == reasons


def test_a_field_that_a_hand_added_to_a_generated_file_counts_as_removed(project):
    project.build(t())
    ((path, text),) = project.files().items()
    project.write(path, text.replace(b"  measure: count {", b"  measure: mine {}\n  measure: count {"))
    assert [(change.kind, change.fields) for change in project.plan(t()).changes] == [("fields-removed", ("mine",))]


def rules(**columns):
    return {"tables": {"t": {"columns": columns}}}


@pytest.mark.parametrize(
    ("before", "after", "reasons"),
    [
        (
            rules(n={"required_access_grants": "hr"}),
            rules(note={"required_access_grants": "hr"}),
            ["t.n, t.sum_n, t.avg_n: required_access_grants was `[hr]`, and is now not set"],
        ),
        (
            rules(n={"sql": "1"}, note={"sql": "2"}),
            rules(n={"sql": "2"}, note={"sql": "1"}),
            ["t.n: sql was `1`, and is now `2`", "t.note: sql was `2`, and is now `1`"],
        ),
        (
            rules(note={"sql": "'***'"}),
            {},
            [
                "t.note would be open to more people: it shows what t.note masks",
                "t.note: sql was `'***'`, and is now `${TABLE}.\"note\"`",
            ],
        ),
        (
            {},
            rules(note={"label": "L", "hidden": True}, n={"value_format_name": "usd", "measures": "sum, avg, max"}),
            [],
        ),
    ],
)
def test_each_hold_names_the_field_and_its_values(project, before, after, reasons):
    project.build(t(), **before)
    plan = project.plan(t(), **after)
    assert [hold.message for hold in holds_for(plan.changes, plan.findings, True)] == reasons


@pytest.mark.parametrize(
    ("dialect", "old", "new", "merges"),
    [
        (databricks, "timestamp", "timestamp_ntz", False),
        (databricks, "decimal(10,2)", "int", False),
        (databricks, "decimal(10,2)", "decimal(10,0)", False),
        (databricks, "decimal(10,2)", "decimal(10,4)", False),
        (databricks, "decimal(10,2)", "double", False),
        (databricks, "bigint", "double", False),
        (databricks, "bigint", "int", False),
        (databricks, "double", "float", False),
        (databricks, "string", "varchar(5)", False),
        (postgres, "timestamp with time zone", "timestamp without time zone", False),
        (postgres, "timestamp(6) without time zone", "timestamp(0) without time zone", False),
        (postgres, "text", "citext", False),
        (postgres, "numeric", "numeric(10,2)", False),
        (databricks, "int", "bigint", True),
        (databricks, "int", "decimal(18,2)", True),
        (databricks, "decimal(10,2)", "decimal(18,4)", True),
        (databricks, "float", "double", True),
        (databricks, "varchar(5)", "string", True),
        (postgres, "character varying(5)", "character varying(50)", True),
        (postgres, "character varying", "text", True),
        (postgres, "text", "character varying", True),
        (postgres, "numeric(10,2)", "numeric", True),
    ],
)
def test_a_new_type_merges_only_if_it_gives_the_same_numbers(project, dialect, old, new, merges):
    project.build(table("t", {"x": old}, dialect=dialect), dialect=dialect)
    plan = project.plan(table("t", {"x": new}, dialect=dialect), dialect=dialect)
    assert held(plan) == ([] if merges else ["type-changed"])
    assert [(change.before, change.after) for change in plan.changes] == [(old, new)]


def test_a_whole_number_that_gains_a_fraction_is_held_where_people_calculate_with_it(project, request):
    postgres = request.getfixturevalue("postgres")
    postgres.run("CREATE TABLE t (n INT); INSERT INTO t VALUES (3)")
    project.generate(postgres)
    project.write("r.lkml", "view: +t { dimension: half { type: number sql: ${n} / 2 ;; } }")
    assert postgres.run("SELECT n / 2 FROM t") == [(1,)]
    postgres.run("ALTER TABLE t ALTER n TYPE NUMERIC(18, 2)")
    assert postgres.run("SELECT n / 2 FROM t") == [(1.5,)]
    result = project.generate(postgres)
    assert (held(result), [(each.code, each.place) for each in result.findings]) == (
        ["breakage"],
        [("field-changed", "r.lkml")],
    )


def test_a_templates_set_that_people_use_cannot_be_renamed_unseen(project, tmp_path):
    extras = tmp_path / "view_extras.lkml.j2"
    extras.write_text("set: brief { fields: [id] }")
    project.build(t(), templates=tmp_path)
    project.write("r.lkml", "view: +t { measure: count { drill_fields: [brief*] } }")
    extras.write_text("set: short { fields: [id] }")
    plan = project.plan(t(), templates=tmp_path)
    assert (held(plan), str(plan.findings[0])) == (
        ["breakage"],
        "r.lkml:1: measure count uses set t.brief, which does not exist",
    )


@pytest.mark.parametrize(("includes", "reasons"), [("*.lkml", ["breakage"]), ("*.view", [])])
def test_a_new_explore_must_join_all_that_its_views_read(project, includes, reasons):
    teams, staff = table("teams", "id integer, title text", ["id"]), table("staff", "id integer", ["id"])
    project.build(teams, staff)
    project.write(
        "m.model.lkml",
        f'include: "/base/**/{includes}"\nview: +staff {{ dimension: team {{ sql: ${{teams.title}} ;; }} }}',
    )
    shifts = table("shifts", "staff_id integer", foreign_keys=[ForeignKey(("staff_id",), staff.name, ())])
    assert held(project.plan(teams, staff, shifts, explores="shifts")) == reasons


def test_a_rules_sql_that_reads_another_view_is_checked_when_that_changes(project):
    rule = rules(note={"sql": "${other.gone}"})
    project.build(t(), table("other", "id integer, gone text"), **rule)
    assert held(project.plan(t(), other, **rule), merge_removals=True) == ["breakage"]


@pytest.mark.parametrize(
    ("model", "reasons"),
    [("access_grant: hr {}", []), ("", ["breakage", "grant-undefined"]), ('include: "//far/x"', ["grant-undefined"])],
)
def test_a_further_grant_merges_only_if_every_model_defines_it(project, model, reasons):
    project.build(t())
    project.write("a.model.lkml", 'include: "/base/*/*"\naccess_grant: hr {}')
    project.write("b.model.lkml", f'include: "/base/*/*"\n{model}')
    assert held(project.plan(t(), **rules(note={"required_access_grants": "hr"}))) == reasons


def test_sql_that_names_a_table_by_empty_quotes_is_judged_like_any_other():
    view = "view: mails { sql_table_name: s.mails ;; dimension: sender { sql: ${TABLE}.``from`` ;; } }\n"
    model = 'access_grant: staff { user_attribute: team allowed_values: ["a"] }\n' + view
    model += "explore: mails { required_access_grants: [staff] }\n"
    old, _ = resolve_files({"m.model.lkml": model})
    new, _ = resolve_files({"m.model.lkml": model + "explore: open { from: mails }"}, old)
    assert [each.explore for each in verdict(old, new).changes if not each.harmless] == ["open"]
