"""What the README and the tutorial show is what happens."""

import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest

import lookgen
from lookgen.settings import rules
from lookgen.settings.parameters import FIELD_PARAMETERS, VIEW_PARAMETERS
from tests.support.engines import tool
from tests.support.explore import Explore
from tests.support.looker import views_in

ROOT = Path(__file__).parents[1]


def follow(page, **variables):
    """Runs a page's commands in one shell, and checks that they print what it shows."""
    lines = "".join(re.findall(r"```console\n(.*?)```", page, re.DOTALL)).splitlines()
    script = "\n".join(line[2:] for line in lines if line.startswith(("$ ", "> ")))
    environment = os.environ | variables
    environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{environment['PATH']}"
    ran = subprocess.run(
        ["bash", "-c", script], env=environment, capture_output=True, text=True, timeout=240, check=False
    )
    assert (ran.stdout.splitlines(), ran.stderr) == ([line for line in lines if not line.startswith(("$ ", "> "))], "")


@pytest.mark.engines
def test_the_tutorial_gives_the_output_that_it_shows():
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        page = (ROOT / "docs/tutorials/first-sync.md").read_text().replace("8321", str(free.getsockname()[1]))
    identity = {f"GIT_{role}_{part}": "a@example.com" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")}
    follow(page, **identity)


@pytest.mark.engines
def test_the_dbt_tutorial_gives_the_output_that_it_shows_and_its_explore_gives_that_answer():
    page, path = (
        (ROOT / "docs/tutorials/dbt.md").read_text(),
        f"{tool('dbt/bin/dbt').parent}{os.pathsep}{os.environ['PATH']}",
    )
    follow(page, PATH=path, DO_NOT_TRACK="1", DBT_SEND_ANONYMOUS_USAGE_STATS="false")
    base = Path("looker/base/main")
    views = views_in("".join(each.read_text() for each in base.glob("*.view.lkml")))
    sql = Explore((base / "rides.explore.lkml").read_text(), views).sql(["stations.district", "rides.sum_fare"], {})
    with duckdb.connect("bikes.duckdb") as database:
        assert "".join(f"\n{name}: ${fare:.2f}" for name, fare in database.execute(sql).fetchall()) + "\n```" in page


def test_the_readme_shows_a_real_view_and_a_real_pull_request(azure, duck):
    readme = (ROOT / "README.md").read_text()
    table, view = (re.search(rf"```{name}\n(.*?)(?:  # ...\n)?```", readme, re.DOTALL)[1] for name in ("sql", "lookml"))
    settings = {"warehouse": duck.warehouse, "repo": azure.url, "repo_token": azure.token, "auto_merge": True}
    duck.run(table)
    azure.repository.commit({"shop.model.lkml": ""})
    lookgen.sync(**settings)
    assert view in azure.repository.read("base/main/orders.view.lkml")
    azure.repository.commit({"orders.lkml": "view: +orders { measure: net { type: sum sql: ${discount} ;; } }"})
    duck.run("ALTER TABLE orders ADD channel TEXT; ALTER TABLE orders DROP discount")
    with pytest.raises(lookgen.NeedsPersonError):
        lookgen.sync(**settings)
    assert "\n".join(re.findall(r"(?m)^> ?(.*)", readme)) in azure.pulls[-1].description


def anchors_of(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text().lower())
    return [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]


def test_every_link_between_pages_leads_somewhere():
    broken = []
    for path in (*ROOT.glob("*.md"), *ROOT.glob("docs/*/*.md")):
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", path.read_text()):
            linked = path.parent / target if target else path
            if not linked.exists() or (anchor and anchor not in anchors_of(linked)):
                broken.append(f"{path.relative_to(ROOT)}: {target}#{anchor}")
    assert broken == []


def test_the_readme_leads_to_every_page():
    linked = set(re.findall(r"\]\((docs/[^)#]*)", (ROOT / "README.md").read_text()))
    assert linked == {path.relative_to(ROOT).as_posix() for path in ROOT.glob("docs/**/*.md")}


def test_no_two_classes_have_one_name():
    names = [
        name for path in (ROOT / "lookgen").rglob("*.py") for name in re.findall(r"(?m)^class (\w+)", path.read_text())
    ]
    assert sorted(names) == sorted(set(names))


def test_every_option_of_a_rule_is_documented():
    page = (ROOT / "docs/reference/rules.md").read_text()
    options = {*rules._COLUMN_READERS, *rules._TABLE_READERS} - {*FIELD_PARAMETERS, *VIEW_PARAMETERS}
    assert [name for name in sorted(options) if f"`{name}`" not in page] == []
