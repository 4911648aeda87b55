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
