"""Rules go on saying the same, however the settings file is written."""

import random

import pytest

from lookgen.project.editing.drafts import Draft
from lookgen.project.editing.rule_files import RuleFiles, RulePlace
from lookgen.settings.file import plain_values
from tests.support.workspace import codes

GUARD = "{required_access_grants: [finance]}"
BOTH = f"{{pay: {GUARD}, iban: {{exclude: true}}}}"
RULES = [
    f"a: &all {{columns: {BOTH}}}\n  b: *all",
    f"b: &all\n    columns: {BOTH}\n  a: *all",
    f"b: &all {{columns: {BOTH}}}\n  a:\n    <<: *all\n    label: A",
    f"a:\n    columns: &both\n      pay: {GUARD}\n      iban: {{exclude: true}}\n  b: {{columns: *both}}",
    f"b: {{columns: &both {BOTH}}}\n  a:\n    columns: {{<<: *both, id: {{hidden: true}}}}",
    f"b: {{columns: {{pay: &g {GUARD}, iban: &out {{exclude: true}}}}}}\n  a: {{columns: {{pay: *g, iban: *out}}}}",
    f'a: {{columns: {{iban: {{exclude: false}}}}}}\n  "?": {{columns: {BOTH}}}',
]


@pytest.mark.parametrize("rules", RULES)
def test_protections_carry_over_for_one_table_and_stay_for_the_other(shop, rules):
    shop.engine.run("CREATE TABLE shop.a (id INT, pay INT, iban TEXT); CREATE TABLE shop.b AS FROM shop.a")
    shop.edit("lookgen.yml", "  users:\n", f"  {rules}\n  users:\n")
    shop.started()
    for change, command in (
        ("shop.a RENAME pay TO wage", "column shop.a.pay wage"),
        ("shop.a RENAME TO staff", "table shop.a staff"),
        ("shop.staff RENAME iban TO account", "column shop.staff.iban account"),
    ):
        shop.engine.run(f"ALTER TABLE {change}")
        assert not shop.rename(*command.split()).needs_person
    view = shop.text("base/shop/a.view.lkml")
    assert (view.count("required_access_grants: [finance]"), "iban" in view, "account" in view) == (3, False, False)
    assert shop.project.files()["base/shop/b.view.lkml"] == shop.files["base/shop/b.view.lkml"]
    assert set(codes(shop.generate(check=True))) <= {"rule-unused"}


def test_a_rule_that_is_copied_does_not_come_to_outrank_the_tables_own(shop):
    shop.engine.run("CREATE TABLE shop.hr_rank (id INT, grade INT)")
    rules = '  "hr_*": {columns: {"*": {hidden: true}}}\n  hr_rank: {columns: {id: {hidden: false}}}\n'
    shop.edit("lookgen.yml", "  users:\n", f"{rules}  users:\n")
    shop.started().engine.run("ALTER TABLE shop.hr_rank RENAME TO ranks")
    shop.rename("table", "shop.hr_rank", "ranks")
    assert [change.kind for change in shop.diff().changes] == ["repointed"]


TANGLED = """\
# Kept.
tables:
  a: &all
    label: 'A'  # a note
    columns: &both
      x: &guard {required_access_grants: &grants [one, two], hidden: true}
      "y":
        sql: |
          md5(${TABLE}.y)

  b: *all
  c:
    <<: *all
    joins: {j: {to: a, columns: [x]}, k: {to: b, columns: x}}
  d:
    columns: {<<: *both, z: *guard, w: {required_access_grants: *grants}}
    primary_key:
    - x
    - y
"""


def places_in(files, place):
    for each in files.within(place):
        yield each
        yield from places_in(files, each)


@pytest.mark.parametrize("seed", range(150))
def test_any_changes_to_the_values_are_what_the_file_then_says(tmp_path, seed):
    (path := tmp_path / "lookgen.yml").write_text(TANGLED)
    choose, draft = random.Random(seed).choice, Draft(tmp_path)
    files, tables = RuleFiles(draft, [path]), RulePlace(path, ("tables",))
    for step in range(choose([1, 2, 5])):
        place = choose(list(places_in(files, tables)))
        match choose(["remove", "rekey", "reword", "set", "add"]):
            case "remove":
                files.remove(place)
            case "rekey":
                files.rekey({place: f"new {step}"})
            case "reword":
                files.reword(place, lambda text: text.replace("x", "ex").replace("y", "why"))
            case "set":
                files.set(place, choose([True, "a: b", ["p"], {"q": {"r": "s"}}]))
            case "add":
                files.set(place.parent.at(f"more{step}", "name"), "m")
    wanted = files.value(tables)
    files.save()
    assert plain_values(draft.text(path).encode()) == {"tables": wanted}
    assert draft.text(path).startswith("# Kept.\n")


@pytest.mark.parametrize("place", ["lookgen.yml", "jobs/nightly.yml"])
def test_a_file_above_the_project_or_given_with_config_is_edited_where_it_is(shop, place):
    (path := shop.project.root.parent / place).parent.mkdir(exist_ok=True)
    (shop.project.root / "lookgen.yml").rename(path)
    shop.generate(config=path)
    shop.engine.run("ALTER TABLE shop.users RENAME ssn TO tax_number")
    assert codes(shop.rename("column", "shop.users.ssn", "tax_number", config=path)) == []
    assert path.read_text().endswith("      tax_number: {exclude: true}\n")
    assert shop.generate(config=path, check=True).outcome == "unchanged"
