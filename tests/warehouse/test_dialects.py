import subprocess
import sys
from pathlib import Path

import pytest

import lookgen
from lookgen.warehouse.dialects import DIALECTS
from tests.support.dbt import DbtTarget


@pytest.mark.parametrize("dialect", [each for each in DIALECTS if each.name != "duckdb"], ids=lambda each: each.name)
def test_a_missing_driver_names_the_extra_that_installs_it(dialect, monkeypatch):
    def no_driver(*_, **__):
        raise ImportError

    monkeypatch.setattr("sqlalchemy.create_engine", no_driver)
    with pytest.raises(lookgen.LookgenError, match=rf'pip install "\.\[{dialect.name}\]"'):
        lookgen.generate(warehouse=f"{dialect.schemes[0]}://me:secret@127.0.0.1/db?http_path=x")


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import sqlalchemy; sqlalchemy.Gone", "AttributeError: module 'sqlalchemy' has no attribute 'Gone'"),
        ("from sqlalchemy import Gone", "ImportError: cannot import name 'Gone'"),
        ("import its_dependency", "ModuleNotFoundError: No module named 'its_dependency'"),
        ("raise OSError('libssl.so.1: timed out')", "OSError: libssl.so.1: timed out"),
        (
            "paramstyle, __version__, Error = 'format', '1.4.6', OSError\ndef connect(**_): import its_client",
            "ModuleNotFoundError: No module named 'its_client'",
        ),
    ],
)
def test_a_driver_that_cannot_be_imported_is_reported_with_the_cause(source, cause):
    Path("pymysql.py").write_text(source)  # the folder of a run is first on its path
    command = [sys.executable, "-m", "lookgen", "generate", "--warehouse", "mysql://me@127.0.0.1/db"]
    ran = subprocess.run(command, capture_output=True, text=True, check=False)
    assert ran.returncode == 1
    assert f"the MySQL driver (mysql+pymysql) is installed, but cannot be imported: {cause}" in ran.stderr
    assert "credentials" not in ran.stderr


def test_a_dialect_that_sqlalchemy_does_not_know_is_not_installed():
    with pytest.raises(lookgen.LookgenError, match=r"driver \(mysql\+absent\) is not installed"):
        lookgen.generate(warehouse="mysql+absent://me@127.0.0.1/db")


@pytest.mark.parametrize("dialect", DIALECTS, ids=lambda each: each.name)
def test_each_dialect_is_named_wherever_the_warehouses_are_listed(dialect):
    lists = {
        "pyproject.toml": f"\n{dialect.name} = [",
        ".ci/check-extras": f" {dialect.name}",
        "docs/reference/warehouses.md": f"{dialect.schemes[0]}://",
        "lookgen/warehouse/queries.py": f'"{dialect.sql.grammar}"',
    }
    assert [path for path, text in lists.items() if text not in (Path(__file__).parents[2] / path).read_text()] == []


def test_any_other_url_gets_the_list():
    with pytest.raises(lookgen.SettingsError) as raised:
        lookgen.generate(warehouse="oracle://127.0.0.1")
    assert str(raised.value).count("://") == len(DIALECTS)


@pytest.mark.parametrize(
    ("adapter", "type_text", "sql"),
    [
        ("snowflake", "number(38, 2)", 't."N"'),
        ("bigquery", "INT64", "t.`N`"),
        ("redshift", "numeric(9,2)", 't."N"'),
        ("mariadb", "int(11) unsigned", "t.`N`"),
        ("trino", "decimal(9,2)", 't."N"'),
    ],
)
def test_each_dialect_serves_dbt_artifacts_too(project, tmp_path, adapter, type_text, sql):
    dbt = DbtTarget(tmp_path / "target", project)
    dbt.manifest["metadata"]["adapter_type"] = adapter
    dbt.model("t", f"N {type_text.replace(', ', ',')}")
    assert dbt.generate().findings == []
    assert (project.view("t")["n"]["type"], project.view("t").sql("n")) == ("number", sql)
