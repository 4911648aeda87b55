import re
import subprocess
from pathlib import Path

import pytest
import yaml

import lookgen
from tests.support.workspace import table


@pytest.fixture
def init(project):
    """Gives the settings that it writes for a project with a view of each of these tables."""

    def run(*tables, fields=""):
        for number, name in enumerate(tables):
            project.write(f"views/v{number}.view.lkml", f"view: v{number} {{ sql_table_name: {name} ;; {fields} }}")
        lookgen.init(config=project.root / "lookgen.yml")
        return yaml.safe_load(project.files()["lookgen.yml"]) or {}

    return run


def test_it_prints_what_the_docs_show_and_its_settings_work(project, duck, monkeypatch, cli):
    duck.run("CREATE SCHEMA marts; CREATE SCHEMA finance; CREATE SCHEMA dev")
    duck.run("; ".join(f"CREATE TABLE {name} (id INT)" for name in ("marts.a", "marts.new", "finance.b", "dev.c")))
    project.write("base/v.lkml", "view: a { sql_table_name: marts.a ;; } view: b { sql_table_name: finance.b ;; }")
    page = (Path(__file__).parents[2] / "docs/settings.md").read_text()
    monkeypatch.chdir(project.root)
    assert cli("init").output == re.search(r"\$ lookgen init\n(.*?)```", page, re.DOTALL)[1]
    assert project.generate(duck).written == [
        "generated/marts/new.view.lkml",
        "generated/withheld.lookgen",
        "generated/withheld.lookgen.lkml",
    ]


@pytest.mark.parametrize(
    ("tables", "expected"),
    [
        (["db.marts.a", "DB.MARTS.b", "db.hr.c"], {"catalogs": ["db"], "schemas": ["hr", "marts"]}),
        (["one.marts.a", "two.hr.b"], {"catalogs": ["one", "two"], "schemas": ["one.marts", "two.hr"]}),
        (["db.marts.a", "hr.b"], {"schemas": ["hr", "marts"]}),
        (["{{ _user_attributes['env'] }}_marts.a"], {"schemas": ["*_marts"]}),
        (["{{ _user_attributes['schema'] }}.a", "b", "marts.c"], {}),
        (["{% if x %} hr.a {% else %} marts.a {% endif %}"], {"schemas": ["hr", "marts"]}),
        (['"a: #b".t', '"no".t'], {"schemas": ["a: #b", "no"]}),
        (["(SELECT 1 FROM hr.a)"], {}),
    ],
)
def test_it_selects_what_the_views_read_unless_that_would_shut_views_out(init, tables, expected):
    assert init(*tables) == expected


@pytest.mark.parametrize(
    ("name", "column", "dialect"),
    [
        ("`my-project.marts.a`", "id", "bigquery"),
        ("`lake`.`marts`.`a`", "`id`", None),
        ('"MARTS"."A"', "id", "snowflake"),
        ("MARTS.A", '"ID"', "snowflake"),
        ("marts.a", '"id"', None),
        ('"marts"."a"', '"ID"', None),
        ("MARTS.A", "ID", None),
    ],
)
def test_it_names_the_dialect_only_where_quoting_tells(init, name, column, dialect):
    assert init(name, fields=f"dimension: id {{ sql: ${{TABLE}}.{column} ;; }}").get("dialect") == dialect


@pytest.mark.parametrize(
    ("lists", "expected"),
    [
        (["time, date, month", "date, month", "year"], ["time", "date", "month"]),
        (["raw, date, week, month, quarter, year"] * 2 + ["date"], None),
        (["date, fortnight"], None),
    ],
)
def test_it_takes_the_timeframes_that_most_groups_have(init, lists, expected):
    groups = (f"dimension_group: g{at} {{ type: time timeframes: [{each}] }}" for at, each in enumerate(lists))
    assert init("s.t", fields=" ".join(groups)).get("timeframes") == expected


def test_base_is_a_name_that_is_free_in_any_letter_case(init, project):
    project.write("Base/a.lkml", "")
    project.write("generated/notes.md", "")
    assert init("s.t")["base"] == "generated_2"


@pytest.mark.parametrize("base", ["base", "auto/views"])
def test_generated_views_keep_their_folder(init, project, base):
    project.build(table("t", "id integer"), base=base)
    project.write("shop.model.lkml", "")
    assert init().get("base", "base") == base


@pytest.mark.parametrize(
    ("remote", "expected"),
    [
        ("https://ana:s3cret@example.com/bi/looker.git", ["https://example.com/bi/looker.git"]),
        ("https://s3cret@example.com/bi/looker.git?token=s3cret", ["https://example.com/bi/looker.git"]),
        ("git@example.com:bi/looker.git", ["git@example.com:bi/looker.git"]),
        ("ssh://ana:s3cret@example.com/looker.git", []),
    ],
)
def test_it_offers_the_remote_without_its_secret(project, remote, expected):
    for arguments in (["init", "--quiet"], ["remote", "add", "upstream", remote]):
        subprocess.run(["git", *arguments], cwd=project.root, check=True)
    project.write("shop.model.lkml", "")
    result = lookgen.init(config=project.root / "lookgen.yml")
    text = project.files()["lookgen.yml"].decode()
    assert re.findall(r"(?m)^# repo: (.*)", text) == expected
    assert "s3cret" not in text + str(result.as_dict())
    assert "lookgen generate --diff --config" in result.summary


def test_it_finds_the_project_below_and_dbt_beside_it(project, monkeypatch):
    project.write("bi/manifest.lkml", 'constant: S { value: "marts" }')
    project.write("bi/a.view.lkml", "view: a { sql_table_name: @{S}.a ;; }")
    project.write("bi/broken.view.lkml", "view: b {")
    project.write("transform/dbt_project.yml", "")
    monkeypatch.chdir(project.root)
    lookgen.init()
    text = project.files()["lookgen.yml"].decode()
    assert yaml.safe_load(text) == {"project": "bi", "schemas": ["marts"]}
    assert "\n# dbt: transform/target\n" in text


def test_it_refuses_a_project_with_no_lookml_and_a_second_settings_file(project, monkeypatch):
    monkeypatch.chdir(project.root)
    with pytest.raises(lookgen.SettingsError, match="no LookML"):
        lookgen.init(project="nowhere")
    project.write("lookgen.yaml", "")
    with pytest.raises(lookgen.SettingsError, match="yaml already exists"):
        lookgen.init()
    assert list(project.files()) == ["lookgen.yaml"]
