from pathlib import Path

import pytest

import lookgen
from tests.support.duck import Duck
from tests.support.looker import views_in

ROOT = Path(__file__).parents[2]
BASE_EXAMPLE = ROOT / "base_example"


def contents(folder):
    return {path.relative_to(folder): path.read_text() for path in folder.rglob("*") if path.is_file()}


def test_base_example_is_the_demos_real_output(tmp_path, monkeypatch, capfd):
    """`make base-example` writes it again."""
    monkeypatch.setenv("LOOKGEN_WAREHOUSE", "postgresql://127.0.0.1:1/not-for-the-demo")
    result = lookgen.demo(folder=tmp_path / "demo")
    assert [step.outcome for _, step in result.steps] == ["merged", "unchanged", "merged", "held"]
    assert str(result.steps[-1][1].findings[0]) == (
        "refinements/orders.lkml:11: measure net_revenue uses orders.discount, which was dropped"
    )
    assert contents(tmp_path / "demo/looker/base") == contents(BASE_EXAMPLE)
    assert lookgen.graph(project=tmp_path / "demo/looker").summary in (ROOT / "docs/reference/explores.md").read_text()
    assert capfd.readouterr() == ("", "")
    orders = views_in((BASE_EXAMPLE / "shop/orders.view.lkml").read_text())["orders"]
    totals = orders.query(Duck(tmp_path / "demo/warehouse.duckdb"), "status", "sum_amount")
    assert totals == [("paid", 100), ("returned", 25)]


def test_the_demo_does_not_write_in_a_folder_that_has_files(tmp_path):
    with pytest.raises(lookgen.SettingsError, match="not empty"):
        lookgen.demo(folder=tmp_path)


def test_a_result_shows_as_a_table_in_which_names_are_text(project, duck):
    duck.run('CREATE TABLE "<b>" (id INT)')
    table = project.generate(duck)._repr_html_()
    assert (table.startswith("<table>"), "&lt;b&gt;" in table, "<b>" in table) == (True, True, False)
