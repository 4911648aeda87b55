import re

import pytest
from click.testing import CliRunner

import lookgen
from lookgen.cli import main


@pytest.fixture
def root(project):
    project.write("shared.lkml", "explore: orders { join: users {} } explore: orders_old {}")
    project.write("a.model.lkml", 'include: "shared.lkml" explore: +orders { join: pay { relationship: one_to_one } }')
    project.write("b.model.lkml", 'include: "shared.lkml"')
    project.write("loose.lkml", "explore: draft {} explore: +orders { join: unseen {} }")
    return project.root


def titles(result):
    return re.findall(r'subgraph \w+ \["(.*)"\]', result.summary)


def test_one_explore_is_drawn_as_its_model_sees_it(root):
    assert CliRunner().invoke(main, ["graph", "orders", "--model", "b", "--project", str(root)]).stdout == (
        'flowchart LR\n  subgraph e0 ["orders"]\n    e0_0["orders"]\n    e0_1["users"]\n'
        "    e0_0 -->|many_to_one| e0_1\n  end\n"
    )


def test_an_explore_is_drawn_once_for_each_way_in_which_models_see_it(root):
    assert titles(lookgen.graph("orders", project=root)) == ["orders in a", "orders in b"]
    assert titles(lookgen.graph(explores="*_old", project=root)) == ["orders_old"]
    everything = lookgen.graph(project=root)
    assert titles(everything) == ["draft", "orders in a", "orders in b", "orders_old"]
    assert "unseen" not in everything.summary


def test_a_mistyped_explore_gets_the_nearest_name(root):
    with pytest.raises(lookgen.SettingsError, match='Did you mean "orders"'):
        lookgen.graph("ordres", project=root)
