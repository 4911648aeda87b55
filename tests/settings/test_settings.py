from pathlib import Path

import pytest

from lookgen import SettingsError
from lookgen.catalog import TableName
from lookgen.catalog.selection import Selection
from lookgen.settings.layers import load


def settings_from(text, **keywords):
    Path("lookgen.yml").write_bytes(text.encode() if isinstance(text, str) else text)
    return load(None, keywords, local_project=True).settings


@pytest.mark.parametrize(
    "text",
    [
        "schemas: [marts]\nprune: true\n",
        "\ufeffschemas:\r\n  - marts\r\nprune: true\r\n",
        "schemas: marts\nprune: yes\n",
        "---\nschemas: 'marts '  # ours\nprune: \"True\"\nexclude:\n",
        "schemas: marts\nprune: on\n".encode("utf-16"),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(text):
    settings = settings_from(text)
    assert (settings.schemas, settings.prune, settings.exclude) == (("marts",), True, ())


def test_names_that_yaml_would_take_for_other_things_stay_names():
    settings = settings_from(
        "schemas: [no, 2024, 010]\nconnect_args: {port: 1, tls: no}\n"
        "tables: {t: {columns: {on: &a {value_format: 0.00}, null: {<<: *a}}}}"
    )
    assert settings.schemas == ("no", "2024", "010")
    assert settings.connect_args == {"port": 1, "tls": False}
    assert {rule.key: rule.options.text("value_format") for rule in settings.tables[0].columns} == {
        "on": "0.00",
        "null": "0.00",
    }


def test_a_flag_beats_the_environment_which_beats_the_file(monkeypatch):
    assert settings_from("warehouse: a://").warehouse == "a://"
    monkeypatch.setenv("LOOKGEN_WAREHOUSE", "b://")
    assert settings_from("warehouse: a://").warehouse == "b://"
    assert settings_from("warehouse: a://", warehouse="c://").warehouse == "c://"


def test_paths_in_a_file_are_relative_to_it(tmp_path):
    file = tmp_path / "job.yml"
    file.write_text("templates: mine\nrepo: r.git\nwarehouse: duckdb:///w.duckdb")
    settings = load(file, {}, local_project=True).settings
    assert (settings.project, settings.templates, settings.repo, settings.warehouse) == (
        str(tmp_path),
        str(tmp_path / "mine"),
        str(tmp_path / "r.git"),
        f"duckdb:///{tmp_path}/w.duckdb",
    )


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("schema: marts", 'unknown setting "schema" in lookgen.yml. Did you mean "schemas"'),
        (
            "tables: {t: {columns: {c: {hiden: yes}}}}",
            'in lookgen.yml: tables: t: columns: c. Did you mean "hidden"',
        ),
        ("prune: maybe", "prune must be true or false"),
        ("timeframes: [moth]", 'Did you mean "month"'),
        ("view_name: '{tabel}'", 'Did you mean "table"'),
        ("view_name: {table}", "put it in quotes"),
        ("view_name: '{schema}'", "with {table} in it"),
        ("tables: {t: {name: My Orders}}", "letters, digits and _"),
        ("tables: {t: {columns: {c: {sql: a ;; b}}}}", 'free of ";;"'),
        ("tables: {t: {columns: {c: {primary_key: yes}}}}", "belongs on the table"),
        ("tables:\n  t: {}\n  t: {}", 'lookgen.yml:3: "t" is given twice'),
        ("tables:\n  *: {}", "lookgen.yml:2: .* in quotes"),
        ("tables:\n\tt: {}", "not tabs"),
        ("- a", "`key: value`"),
        ("repo_token: hunter2", "set LOOKGEN_REPO_TOKEN"),
        ("warehouse: postgresql://me:hunter2@host: x", "lookgen.yml:1"),
        ("warehouse:postgresql://me:hunter2@host: x", 'unknown setting "warehouse"'),
        (b"schemas: caf\xe9", "not UTF-8"),
        ("a: " + "[" * 5000, "nested too deeply"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_mistake_is_named_and_no_secret_is_repeated(text, complaint):
    with pytest.raises(SettingsError, match=complaint) as raised:
        settings_from(text)
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    ("glob", "matches"),
    [
        *[(glob, True) for glob in ("ORDERS", "ord*", "stg_a.*", "*.orders", "db.*.orders", "*")],
        *[(glob, False) for glob in ("stg_*", "db.orders", "*a*", "x.db.stg_a.orders")],
    ],
)
def test_a_glob_is_about_as_many_parts_as_it_has(glob, matches):
    assert Selection(include=(glob,)).covers(TableName("db", "stg_a", "orders")) is matches


def test_a_blank_selection_does_not_widen_the_one_beneath():
    assert settings_from("schemas: marts", schemas="").schemas == ("marts",)
