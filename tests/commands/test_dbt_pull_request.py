"""The check of a dbt pull request, and narrowing what a dbt project gives."""

import pytest
from click.testing import CliRunner

from lookgen.cli import main
from lookgen.errors import NeedsPersonError
from tests.support.dbt import DbtTarget
from tests.support.looker_api import query
from tests.support.workspace import codes


@pytest.fixture
def target(tmp_path, project):
    target = DbtTarget(tmp_path / "target", project)
    target.model("orders", "id integer, coupon text", columns={"old": {}, "coupon": {}})
    target.model("users", original_file_path="models/marts/users.sql")
    project.write("shop.model.lkml", 'connection: "c"\ninclude: "/base/**/*.lkml"')
    assert codes(target.generate(explores=True)) == ["column-not-built"]
    return target


def check(target, *flags):
    given = ["--project", str(target.project.root), "--dbt", str(target.save()), "--explores", "--diff", *flags]
    return CliRunner().invoke(main, ["generate", *given])


@pytest.mark.parametrize(("explore", "code"), [("orders", 3), ("users", 0)])
def test_it_exits_3_only_if_a_dropped_model_is_in_use(target, looker, explore, code):
    looker.add_dashboard("Sales", query(f"{explore}.id", explore=explore))
    del target.manifest["nodes"]["model.shop.orders"]
    result = check(target, "--looker-url", looker.origin, "--markdown")
    assert (result.exit_code, "[Sales](" in result.stdout, "### This breaks" in result.stdout) == (
        code,
        code > 0,
        code > 0,
    )


def test_it_exits_3_if_looker_cannot_tell(target, looker, monkeypatch):
    monkeypatch.setenv("LOOKERSDK_CLIENT_SECRET", "wrong")
    del target.manifest["nodes"]["model.shop.orders"]
    assert check(target, "--looker-url", looker.origin).exit_code == 3


def test_the_comment_has_only_this_changes_findings(target):
    target.model("orders", "id integer, coupon text, fee integer", columns={"old": {}})
    target.model("plans", columns={"missing": {}})
    comment = check(target, "--markdown").stdout
    assert comment.startswith("**What changes in Looker.**")
    assert ("plans documents missing" in comment, "documents old" in comment, "@@" in comment) == (True, False, False)
    target.model("orders", "id integer", columns={"coupon": {}})
    assert "orders documents coupon" in check(target, "--markdown").stdout


def test_prune_alone_narrows_a_run_to_the_marts_but_models_that_are_gone_still_stop_it(target):
    ids = [target.model(f"stg_{number}") for number in range(16)]
    target.generate()
    for id_ in ids[:8]:
        del target.manifest["nodes"][id_]
    with pytest.raises(NeedsPersonError, match="8 of 18 views"):
        target.generate(folders="marts", prune=True)
    target.generate(allow_mass_deletion=True)
    assert target.generate(folders="marts", prune=True).views == 1
