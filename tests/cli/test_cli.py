import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

import lookgen
from lookgen.cli import main
from lookgen.settings.model import READERS
from tests.support.job import Job

ROOT = Path(__file__).parents[2]


@pytest.fixture
def shop(duck, monkeypatch):
    duck.run("CREATE SCHEMA marts; CREATE TABLE marts.orders (id INT)")
    monkeypatch.setenv("LOOKGEN_WAREHOUSE", duck.warehouse)
    return duck


def test_check_and_diff_write_nothing(cli, shop):
    assert cli("generate", "--check").exit_code == 3
    diff = cli("generate", "--diff")
    assert (diff.exit_code, "+++ b/base/marts/orders.view.lkml" in diff.stdout) == (0, True)
    assert list(Path.cwd().iterdir()) == []
    assert cli("generate").exit_code == 0
    assert cli("generate", "--check").exit_code == 0


def test_json_is_the_whole_of_standard_output(cli, shop):
    document = json.loads(cli("generate", "--json").stdout)
    assert (document["outcome"], document["written"]) == ("written", ["base/marts/orders.view.lkml"])
    assert "no schema matches" in json.loads(cli("generate", "--json", "--schema", "x").stdout)["error"]


def test_a_flag_can_switch_off_what_the_file_switches_on(cli, shop):
    cli("generate")
    shop.run("DROP TABLE marts.orders")
    Path("lookgen.yml").write_text("allow_mass_deletion: yes")
    assert cli("generate", "--no-allow-mass-deletion").exit_code == 3
    assert cli("generate").exit_code == 0


@pytest.mark.parametrize(
    ("arguments", "code", "complaint"),
    [
        (["--schema", "mart"], 2, 'Did you mean "marts"'),
        (["--schema", "marts", "--schema", "nope"], 2, 'matches "nope"'),
        (["--catalog", "lakes"], 2, 'Did you mean "lake"'),
        (["--include", "nope"], 2, "no table that passes"),
        (["--base", "../base"], 2, "inside the project"),
        (["--templates", "nope"], 2, "no templates folder"),
        (["--templates", "x" * 300], 1, "name too long"),
        (["--config", "nope.yml"], 2, "cannot read nope.yml"),
        (["--warehouse", "nonsense"], 2, "not a SQLAlchemy URL"),
        (["--warehouse", "oracle://x"], 2, "It reads Databricks"),
        (["--warehouse", "postgresql+pg8000://127.0.0.1:1/x"], 1, r'pip install ".\[postgres\]"'),
    ],
)
def test_bad_input_gets_a_short_message_and_changes_nothing(cli, shop, arguments, code, complaint):
    ran = cli("generate", *arguments)
    assert (ran.exit_code, ran.stdout) == (code, "")
    assert re.search(complaint, ran.stderr)
    assert len(ran.stderr.splitlines()) <= 3
    assert list(Path.cwd().iterdir()) == []


def test_a_held_merge_exits_3_and_says_why(cli, azure, duck, monkeypatch):
    Job(azure, duck).merge()
    duck.run("ALTER TABLE orders DROP coupon")
    monkeypatch.setenv("LOOKGEN_REPO_TOKEN", azure.token)
    ran = cli("sync", "--warehouse", duck.warehouse, "--repo", azure.url, "--auto-merge")
    assert (ran.exit_code, ran.stderr) == (3, "")
    assert "held: orders: column coupon is removed" in ran.stdout


@pytest.mark.parametrize("flag", ["--diff", "--json"])
def test_a_name_cannot_command_a_ci_system_or_a_terminal(cli, shop, flag):
    shop.run('CREATE TABLE marts."##vso[task.complete]" (id INT, "\x1b[2J" INT)')
    output = cli("generate", flag).stdout
    assert "task.complete" in output
    assert not re.search("##vso|\x1b", output)


def test_init_writes_a_file_whose_examples_work_and_overwrites_nothing(cli, shop):
    assert cli("init").exit_code == 0
    text = Path("lookgen.yml").read_text()
    assert cli("generate").exit_code == 0
    assert cli("init").exit_code == 2
    assert cli("init", "--templates", "templates").exit_code == 0
    assert Path("lookgen.yml").read_text() == text
    Path("lookgen.yml").write_text(re.sub(r"(?m)^# (?=[a-z]+:|  )", "", text))
    assert "left alone" not in cli("generate", "--catalog", "lake", "--check").output
    assert cli("generate", "--catalog", "lake").exit_code == 0


def test_help_imports_no_large_library():
    script = "import sys, lookgen.cli; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert not {"sqlalchemy", "jinja2", "git", "lkml", "azure", "rich", "yaml"} & set(loaded.split())


def test_every_command_flag_and_setting_is_documented():
    commands, settings = ((ROOT / "docs/reference" / name).read_text() for name in ("command-line.md", "settings.md"))
    for name, command in main.commands.items():
        assert f"`lookgen {name}" in commands
        assert callable(getattr(lookgen, name))
        for option in command.params:
            assert option.name in READERS or option.opts[0] in commands or option.name.upper() in commands
    assert [name for name in READERS if f"`{name}`" not in settings] == []


@pytest.mark.parametrize(
    ("system", "line"),
    [
        (
            "github",
            "::error file=a%2C;b.lkml,line=2,title=unknown-view::this refines view x, which does not exist.",
        ),
        (
            "azure",
            "##vso[task.logissue type=error;sourcepath=a,%3Bb.lkml;linenumber=2;code=unknown-view]this ",
        ),
    ],
)
def test_lint_annotates_for_a_ci_system(cli, system, line):
    Path("a,;b.lkml").write_text("\nview: +x {}")
    ran = cli("lint", "--annotations", system)
    assert (ran.exit_code, ran.stdout.startswith(line)) == (3, True)


def test_lint_of_a_folder_without_lookml_is_not_a_pass(cli):
    assert cli("lint").exit_code == 2


def test_an_error_in_python_issues_no_ci_command_either():
    assert str(lookgen.LookgenError("##vso[task.complete]\n::error::x")) == "# #vso[task.complete]\n: :error::x"


def test_diff_exits_3_only_for_what_is_not_harmless(cli):
    for folder, text in (("a", "view: v {}"), ("b", "view: v { dimension: d {} }")):
        Path(folder).mkdir()
        Path(folder, "m.model.lkml").write_text(text)
    ran = [cli("diff", *sides, "--json") for sides in ("aa", "ab", "ba")]
    verdicts = [[change["harmless"] for change in json.loads(each.stdout)["changes"]] for each in ran]
    assert ([each.exit_code for each in ran], verdicts) == ([0, 0, 3], [[], [True], [False]])


@pytest.mark.parametrize("name", main.commands)
def test_help_has_no_long_list_and_ends_with_an_example(cli, name):
    *sections, example = cli(name, "--help").stdout.split("\n\n")
    assert example.startswith("Example:") and f"lookgen {name}" in example
    assert max(section.count("\n  --") for section in sections) <= 10


def test_help_has_every_command_under_a_purpose_and_on_one_line(cli):
    listing = cli("--help").stdout.partition("\nStart:\n")[2].partition("\nExample:")[0]
    rows = [line for line in listing.splitlines() if line.startswith(" ")]
    assert sorted(row.split()[0] for row in rows) == sorted(main.commands)
    assert all(len(row) <= 80 and row.endswith(".") and not row.endswith("...") for row in rows)


def test_syncs_help_leads_with_six_options(cli):
    leading = cli("sync", "--help").stdout.partition("Most runs need only these:\n")[2].partition("\n\n")[0]
    assert re.findall(r"(?m)^  (--[\w-]+)", leading) == [
        "--warehouse",
        "--schema",
        "--dbt",
        "--repo",
        "--auto-merge",
        "--diff",
    ]
