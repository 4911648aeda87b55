"""data/format-1 is as the first release left it: base/, lookgen.yml, and a full copy of the templates."""

import shutil
from pathlib import Path

import pytest

STORED = Path(__file__).parent / "data/format-1"


@pytest.fixture
def stored(project, duck):
    shutil.copytree(STORED, project.root, dirs_exist_ok=True)
    duck.run((STORED / "warehouse.sql").read_text())
    return project


def test_a_project_of_the_first_release_keeps_its_names_and_changes_only_in_its_history(stored, duck):
    names = {name: set(view.fields) for name, view in stored.views().items()}
    result = stored.generate(duck)
    assert sorted(result.written) == [
        "base/main/plans.view.lkml",
        "base/withheld.lookgen",
        "base/withheld.lookgen.lkml",
    ]
    assert {name: set(view.fields) for name, view in stored.views().items()} == names
    assert (stored.view("plans")["as_of"]["datatype"], result.findings, stored.lint()) == ("timestamp", [], [])
    assert stored.generate(duck).outcome == "unchanged"


def test_a_ledger_of_format_1_still_protects_and_old_faults_hold_nothing(project, duck):
    """data/ledger-1 is as the last release with that format left it."""
    shutil.copytree(STORED.parent / "ledger-1", project.root, dirs_exist_ok=True)
    duck.run((project.root / "warehouse.sql").read_text())
    duck.run("CREATE VIEW staff_pay AS SELECT id, bonus FROM staff")
    preview = project.generate(duck, diff=True)
    assert any("bonus" in each.message for each in preview.changes if not each.harmless)
    duck.run("DROP VIEW staff_pay")
    result = project.generate(duck)
    assert (result.needs_person, [each.code for each in result.findings]) == (False, ["unknown-column"])
    assert b"# format 2" in project.files()["base/withheld.lookgen"]
    assert project.generate(duck).outcome == "unchanged"


def test_new_defaults_decide_only_for_newcomers(stored, duck):
    shutil.rmtree(stored.root / "templates")
    (stored.root / "templates").mkdir()
    duck.run("ALTER TABLE customers ADD join_year INT; ALTER TABLE customers ADD _fivetran_deleted BOOLEAN")
    stored.generate(duck)
    customers = stored.view("customers")
    assert {name for name in customers.measures if "year" in name} == {"sum_birth_year", "avg_birth_year"}
    assert customers["fivetran_deleted"]["hidden"] == "yes"
    assert "hidden" not in stored.view("orders")["fivetran_synced_date"]
    assert stored.generate(duck).outcome == "unchanged"
