"""`--fix` makes the edits that take no decision."""

import pytest

import lookgen
from tests.support.workspace import codes

DECORATED = """\
include: "/base/shop/orders.view.lkml"

view: +orders {
  # What the buyer said.
  dimension: note {
    label: "Remark"
    html: <i>{{ value }}</i> ;;
  }

  dimension: remark { sql: ${TABLE}.note ;; }

  measure: count { drill_fields: [id, note, remark] }
  set: detail {
    fields: [
      id,
      note,
      amt
    ]
  }
}
"""
MENDED = """\
include: "/base/shop/orders.view.lkml"

view: +orders {
  # What the buyer said.
  measure: count { drill_fields: [id] }
  set: detail {
    fields: [
      id,
      amt
    ]
  }
}
"""
DROP_NOTE = "ALTER TABLE shop.orders DROP note"


@pytest.fixture
def decorated(shop):
    shop.project.write("views/more.lkml", DECORATED)
    shop.edit("views/derived.lkml", " AND note <> 'amt'", "")
    shop.edit("lookgen.yml", "      cost:\n", "      note: {group_label: Words}\n      cost:\n")
    return shop.started()


@pytest.mark.parametrize("is_generated_first", [False, True])
def test_a_dropped_column_takes_its_decorations_with_it(decorated, is_generated_first):
    decorated.engine.run(DROP_NOTE)
    if is_generated_first:
        assert "`lookgen generate --fix` mends" in decorated.generate().summary
    result = decorated.generate(fix=True)
    assert (set(codes(result)), result.needs_person) == ({"fixed"}, False)
    assert decorated.text("views/more.lkml") == MENDED
    assert decorated.text("lookgen.yml") == decorated.files["lookgen.yml"].decode().replace(
        "      note: {group_label: Words}\n", ""
    )
    decorated.assert_is_sound()


def test_a_field_with_logic_of_its_own_is_named_and_stays(decorated):
    decorated.project.write("views/logic.lkml", "view: +orders {\n  dimension: loud { sql: upper(${note}) ;; }\n}\n")
    decorated.engine.run(DROP_NOTE)
    result = decorated.generate(fix=True)
    errors = [str(each) for each in result.findings if each.severity == "error"]
    assert errors == ["views/logic.lkml:2: dimension loud uses orders.note, which was dropped"]
    assert "loud" in decorated.text("views/logic.lkml")
    assert decorated.text("views/more.lkml") == MENDED


def test_a_dropped_table_takes_its_refinement_its_include_and_its_rule_with_it(shop):
    shop.engine.run("CREATE TABLE shop.gifts (id INT, wrap TEXT)")
    shop.project.write(
        "gifts.lkml", 'include: "/base/shop/gifts.view"\n\nview: +gifts {\n  dimension: wrap { hidden: yes }\n}\n'
    )
    plain = {path: shop.text(path) for path in ("shop.model.lkml", "lookgen.yml")}
    shop.edit("shop.model.lkml", "\n\naccess_grant", '\ninclude: "/gifts.lkml"\n\naccess_grant')
    shop.edit("lookgen.yml", "  users:\n", "  gifts: {label: Presents}\n  users:\n")
    shop.started().engine.run("DROP TABLE shop.gifts")
    assert not shop.generate(fix=True).needs_person
    assert {path: shop.text(path) for path in plain} == plain
    assert "gifts.lkml" not in shop.project.files()
    shop.assert_is_sound()


def test_a_reader_gets_the_grant_that_it_lacks(shop):
    shop.project.write(
        "views/more.lkml", "view: +orders {\n  dimension: margin {\n    sql: ${TABLE}.cost * 2 ;;\n  }\n}\n"
    )
    assert codes(shop.started().generate(fix=True)) == ["fixed"]
    assert "margin {\n    required_access_grants: [finance]\n    sql:" in shop.text("views/more.lkml")
    shop.assert_is_sound()


def test_what_may_be_mistyped_renamed_or_protecting_is_not_removed(decorated):
    decorated.project.write(
        "views/slip.lkml", 'include: "/views/refund.lkml"\nview: +orders { dimension: cots { label: "C" } }'
    )
    decorated.edit(
        "lookgen.yml", "      cost:\n", "      iban: {exclude: true}\n      user_di: {hidden: true}\n      cost:\n"
    )
    files = decorated.project.files()
    assert "fixed" not in codes(decorated.generate(fix=True))
    decorated.engine.run("ALTER TABLE shop.orders RENAME note TO notes")
    assert "fixed" not in codes(decorated.generate(fix=True))
    assert all(decorated.project.files()[path] == files[path] for path in files if not path.startswith("base/"))


def test_a_preview_shows_the_edits_and_writes_nothing(decorated):
    decorated.engine.run(DROP_NOTE)
    assert "-      note: {group_label: Words}" in decorated.generate(fix=True, diff=True).diff
    assert decorated.project.files() == decorated.files


def test_sync_puts_the_edits_in_a_commit_of_their_own_and_never_merges_them(decorated, azure):
    settings = {"repo": azure.url, "repo_token": azure.token, "auto_merge": True, "merge_removals": True, "fix": True}
    azure.repository.commit({path: content.decode() for path, content in decorated.files.items()})
    decorated.engine.run(f"{DROP_NOTE}; ALTER TABLE shop.users ADD city TEXT; ALTER TABLE shop.users ADD age INT")
    heads = []
    for _ in range(2):
        with pytest.raises(lookgen.NeedsPersonError) as held:
            decorated.engine.call(lookgen.sync, **settings)
        heads.append(held.value.result.commit)
        assert [each.code for each in held.value.result.holds] == ["held-fixed"]
    git = azure.repository.git
    assert heads[0] == heads[1]
    assert git("show", "--format=", "--name-only", heads[0]).split() == ["lookgen.yml", "views/more.lkml"]
    assert git("show", f"{heads[0]}:views/more.lkml").strip() == MENDED.strip()
    assert azure.repository.read("views/more.lkml") == DECORATED.strip()
    assert "city" in azure.repository.read("base/shop/users.view.lkml")


def test_a_dry_run_of_sync_names_files_as_the_project_does(decorated, azure):
    azure.repository.commit({path: content.decode() for path, content in decorated.files.items()})
    decorated.engine.run(DROP_NOTE)
    result = decorated.engine.call(lookgen.sync, repo=azure.url, repo_token=azure.token, fix=True, dry_run=True)
    assert "\n--- views/more.lkml\n" in result.diff


WRAP = "dimension: wrap { sql: ${TABLE}.wrap ;; }"
GIFTS = "sql_table_name: raw.gifts ;;"
BOXES = "sql_table_name: raw.boxes ;;"
JOIN = "sql_on: 1 = 1 ;; relationship: many_to_one"


@pytest.mark.parametrize(
    ("lookml", "is_removed"),
    [
        (f"view: a {{ {GIFTS} {WRAP} }}", True),
        (f"view: a {{ {GIFTS} {WRAP} }} view: b {{ extends: [a] }}", True),
        (f"view: a {{ {BOXES} {WRAP} }} view: b {{ extends: [a] {GIFTS} }}", False),
        (f"view: a {{ {GIFTS} {WRAP} }} view: b {{ extends: [a] {BOXES} }}", False),
        (f"view: a {{ {GIFTS} {WRAP} }} view: +a {{ {WRAP.replace('.wrap', '.id')} }} view: b {{ {BOXES} }}", False),
        (f"view: a {{ {GIFTS} {WRAP.replace('.wrap', '.id')} }} view: b {{ extends: [a] {WRAP} }}", False),
        (f"view: a {{ sql_table_name: raw.{{% if x %}}gifts{{% else %}}boxes{{% endif %}} ;; {WRAP} }}", False),
        (f"view: a {{ {GIFTS} {WRAP.replace('sql:', 'primary_key: yes sql:')} }}", False),
        (f"view: a {{ {GIFTS} {WRAP} dimension: loud {{ sql: upper(${{wrap}}) ;; }} }}", False),
        (f"view: a {{ {GIFTS} {WRAP} }} explore: e {{ from: a sql_always_where: ${{e.wrap}} <> '' ;; }}", False),
        (f"view: a {{ {BOXES} {WRAP.replace('.wrap', '.warp')} }}", False),
        (
            f"view: a {{ {BOXES} {WRAP} set: s {{ fields: [j.wrap] }} }} view: b {{ {GIFTS} }}"
            f"explore: a {{ join: j {{ from: a {JOIN} }} }} explore: e {{ from: a join: j {{ from: b {JOIN} }} }}",
            False,
        ),
    ],
)
def test_a_line_is_removed_only_if_nothing_that_works_needs_it(shop, lookml, is_removed):
    shop.engine.run("CREATE TABLE raw.gifts (id INT, wrap TEXT); CREATE TABLE raw.boxes (id INT, wrap TEXT)")
    shop.project.write("views/gifts.lkml", lookml)
    shop.started().engine.run("ALTER TABLE raw.gifts DROP wrap")
    result = shop.generate(fix=True)
    assert shop.text("views/gifts.lkml") == (lookml.replace(f" {WRAP}", "") if is_removed else lookml)
    assert "--fix" not in result.summary


def test_a_rule_for_a_table_that_another_job_reads_stays(shop):
    shop.edit("lookgen.yml", "  users:\n", "  hr.staff: {label: Staff}\n  shop.gifts: {label: Presents}\n  users:\n")
    assert "fixed" not in codes(shop.started().generate(fix=True, include="orders"))
    shop.generate(fix=True)
    assert ("hr.staff" in shop.text("lookgen.yml"), "shop.gifts" in shop.text("lookgen.yml")) == (True, False)


def test_an_adopted_rule_that_protects_stays(shop):
    shop.engine.run("CREATE TABLE shop.gifts (id INT, code TEXT)")
    adopted = "tables:\n  shop.gifts: {name: gifts, columns: {code: {exclude: true}}}\n"
    adopted += "  shop.orders: {columns: {note: {required_access_grants: [finance]}}}\n"
    shop.project.write("lookgen.adopted.yml", adopted)
    shop.started().engine.run(f"DROP TABLE shop.gifts; {DROP_NOTE}")
    shop.generate(fix=True)
    assert shop.text("lookgen.adopted.yml") == adopted


def test_mended_changes_that_a_person_declined_are_not_proposed_again(decorated, azure):
    settings = {"repo": azure.url, "repo_token": azure.token, "fix": True}
    azure.repository.commit({path: content.decode() for path, content in decorated.files.items()})
    decorated.engine.run(DROP_NOTE)
    assert decorated.engine.call(lookgen.sync, **settings).outcome == "proposed"
    azure.close_by_hand()
    assert [decorated.engine.call(lookgen.sync, **settings).outcome for _ in range(2)] == ["declined"] * 2


def test_an_adopted_view_goes_with_its_table_and_old_faults_elsewhere_stay(project, duck_in_memory):
    duck_in_memory.run("CREATE TABLE hubs (id INT, city TEXT); CREATE TABLE t (x INT)")
    project.write("hubs.view.lkml", 'view: hubs {\n  sql_table_name: hubs ;;\n  dimension: city { label: "Town" }\n}\n')
    project.write("t.view.lkml", other := "view: t { dimension: never_there { sql: ${TABLE}.never_there ;; } }")
    project.write(
        "m.model.lkml", 'include: "/hubs.view.lkml"\ninclude: "/t.view.lkml"\nexplore: hubs {}\nexplore: t {}\n'
    )
    duck_in_memory.call(lookgen.adopt, views="hubs", project=project.root)
    duck_in_memory.run("DROP TABLE hubs")
    assert not project.generate(duck_in_memory, fix=True).needs_person
    assert {
        path: text.decode() for path, text in project.files().items() if path.endswith(("view.lkml", "model.lkml"))
    } == {
        "m.model.lkml": 'include: "/t.view.lkml"\nexplore: t {}\n',
        "t.view.lkml": other,
    }


def test_a_wrong_guess_at_a_rename_says_how_to_let_fix_mend_the_drop(decorated):
    decorated.engine.run(f"{DROP_NOTE}; ALTER TABLE shop.orders ADD channel TEXT")
    (guess,) = [each for each in decorated.generate(fix=True, diff=True).findings if each.severity == "error"]
    assert "may have been renamed channel. The old name is still used here" in guess.message
    assert "If not, add `--ignore possible-rename`. Without that, `--fix` leaves" in guess.fix
    assert set(codes(decorated.generate(fix=True, ignore="possible-rename"))) == {"fixed"}
    assert decorated.text("views/more.lkml") == MENDED
    assert "note:" not in decorated.text("lookgen.yml")


@pytest.fixture
def discounted(shop):
    shop.engine.run("ALTER TABLE shop.orders ADD discount INT")
    shop.project.write("views/net.lkml", "view: +orders { measure: net { type: sum sql: ${amt} - ${discount} ;; } }")
    shop.started().engine.run("ALTER TABLE shop.orders DROP discount")
    return shop


def test_fix_says_why_it_leaves_a_reader_with_logic_of_its_own(discounted, azure):
    azure.repository.commit({path: content.decode() for path, content in discounted.files.items()})
    with pytest.raises(lookgen.NeedsPersonError) as held:
        discounted.engine.call(lookgen.sync, repo=azure.url, repo_token=azure.token, auto_merge=True, fix=True)
    for result in (held.value.result, discounted.generate(fix=True), discounted.generate(fix=True)):
        (left,) = [each for each in result.findings if each.code == "unknown-field"]
        assert left.fix.startswith("`--fix` leaves this to you. It edits nothing that has logic of its own")


@pytest.mark.parametrize(("name", "advice"), [("discount", ""), ("cuont", 'Did you mean "count"?')])
def test_another_field_is_suggested_for_a_typo_and_not_for_what_was_dropped(discounted, name, advice):
    discounted.generate()
    discounted.project.write("views/net.lkml", f"view: +orders {{ measure: net {{ sql: ${{{name}}} ;; }} }}")
    assert [each.fix for each in discounted.project.lint() if each.code == "unknown-field"] == [advice]


def test_another_view_is_not_suggested_for_one_that_may_have_been_dropped(project):
    project.write("v.lkml", "view: orders {} explore: order_items {} explore: ordrs {}")
    assert sorted(each.fix for each in project.lint()) == ["", 'Did you mean "orders"?']
