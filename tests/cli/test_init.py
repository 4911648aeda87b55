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
    page = (Path(__file__).parents[2] / "docs/reference/command-line.md").read_text()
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


@pytest.mark.parametrize(
    ("models", "expected"),
    [
        ("staging/stg_a marts/core/a utils/b", {"folders": ["marts"]}),
        ("sales/01_staging/a sales/03_Gold/b hr/marts/c", {"folders": ["hr/marts", "sales/03_Gold"]}),
        ("staging/a intermediate/b finance/c", {"folders": ["finance"]}),
        ("staging/stg_a orders", {"resources": ["models"], "exclude": ["stg_*"]}),
        ("orders", {}),
    ],
)
def test_in_a_dbt_project_it_proposes_the_marts_and_a_model_that_includes_them(project, monkeypatch, models, expected):
    project.write("dbt_project.yml", "\ufeffname: Big-Shop\r\ntarget-path: out\r\nmodel-paths: [sql]\r\n")
    for name in models.split():
        project.write(f"sql/{name}.sql", "select 1")
    monkeypatch.chdir(project.root)
    assert lookgen.init().written == ["looker/big_shop.model.lkml", "lookgen.yml"]
    settings = yaml.safe_load(project.files()["lookgen.yml"])
    assert settings == {"project": "looker", "dbt": "out", "explores": True, **expected}
    assert b'include: "/base/**/*.lkml"' in project.files()["looker/big_shop.model.lkml"]


@pytest.mark.parametrize(("lookml", "is_set"), [("", True), ("explore: a {}", True), ("view: a {}", False)])
def test_beside_a_dbt_project_it_leaves_peoples_model_and_views_to_them(project, monkeypatch, lookml, is_set):
    project.write("dbt/dbt_project.yml", "name: [")
    project.write("dbt/models/marts/a.sql", "")
    project.write("bi/ours.model.lkml" if lookml else "bi/README.md", lookml)
    monkeypatch.chdir(project.root / "bi")
    assert lookgen.init().written == ["dbt.model.lkml"] * (not lookml) + ["lookgen.yml"]
    settings = yaml.safe_load(project.files()["bi/lookgen.yml"])
    assert settings == ({"folders": ["marts"], "explores": True} if is_set else None)
