"""`lint --since` and `diff` in a project that already has faults, rules and a history."""

from pathlib import Path

import pytest
from click.testing import CliRunner

import lookgen
from lookgen.cli import main
from tests.support.git_host import git
from tests.support.workspace import codes, table

MODEL = 'connection: "c"\ninclude: "/base/**/*.lkml"\ninclude: "/v/*.lkml"\n'
GUARDED = "explore: orders { access_filter: { field: orders.id user_attribute: id } }\n"
OLD_FAULT = "view: a { dimension: x { sql: ${gone} ;; } }\n"


def commit(project):
    git(project.root, "add", ".")
    git(project.root, "commit", "--message", "Next")


@pytest.fixture(autouse=True)
def history(project, monkeypatch):
    project.build(table("orders", "id integer"), table("users", "id integer"))
    project.write("m.model.lkml", MODEL + GUARDED)
    project.write("v/a.lkml", OLD_FAULT)
    git(project.root, "init", "--initial-branch=main")
    commit(project)
    monkeypatch.chdir(project.root)


def test_lint_since_reports_new_faults_alone_though_old_ones_have_moved(project):
    project.write("v/bad.lkml", "explore: { :")
    commit(project)
    project.write("v/bad.lkml", "\n\nexplore: { :")
    project.write("v/a.lkml", f"\n\n{OLD_FAULT}")
    assert (lookgen.lint().needs_person, lookgen.lint(since="main").findings) == (True, [])
    project.write("v/b.lkml", "view: b { dimension: y { sql: ${nope} ;; } }")
    project.write("v/c.lkml", "view: c { dimension: }")
    result = lookgen.lint(since="main")
    assert [(each.code, each.place) for each in result.findings] == [
        ("unknown-field", "v/b.lkml"),
        ("syntax-error", "v/c.lkml"),
    ]
    assert result.summary.startswith("2 new faults")


def test_a_fault_that_a_colleague_has_mended_since_the_branch_began_is_not_new(project):
    git(project.root, "branch", "topic")
    project.write("v/a.lkml", "view: a {}")
    commit(project)
    git(project.root, "checkout", "topic")
    assert lookgen.lint(since="main").findings == []


def test_lint_refuses_an_unknown_revision():
    with pytest.raises(lookgen.SettingsError, match='"nope" is not a git revision'):
        lookgen.lint(since="nope")


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("lookgen.yml", "tables: {orders: {columns: {id: {label: X}}}}", ["rules-not-applied"]),
        ("lookgen.adopted.yml", "tables: {db.public.orders: {label: X}}", ["rules-not-applied"]),
        ("lookgen.yml", "timeframes: [date]", ["rules-not-applied"]),
        ("lookgen.yml", "# A comment.\nauto_merge: true\ntables: {orders: {new_columns: ask}}", []),
    ],
)
def test_diff_says_when_rules_have_changed_and_the_views_have_not(project, name, text, expected):
    project.write(name, text)
    assert codes(lookgen.diff("main")) == expected
    commit(project)
    assert codes(lookgen.diff("main~..main")) == expected
    assert codes(lookgen.diff("main")) == []


def test_a_rule_counts_as_applied_once_its_own_view_is_written_again(project):
    project.build(table("orders", "id integer"), table("users", "id integer, nick text"))
    project.write("lookgen.yml", "tables: {orders: {label: X}}")
    assert codes(lookgen.diff("main")) == ["rules-not-applied"]
    project.build(table("orders", "id integer"), table("users", "id integer"), tables={"orders": {"label": "X"}})
    assert codes(lookgen.diff("main")) == []


def test_an_old_syntax_error_holds_a_change_but_is_not_called_new(project):
    project.write("v/bad.lkml", "view: bad { dimension: }")
    assert "1 new fault" in lookgen.diff("main").summary
    commit(project)
    project.write("v/z.lkml", "view: z {}")
    result = lookgen.diff("main")
    assert (result.summary, result.outcome) == ("1 change, all harmless; 1 file still cannot be read.", "held")


def test_an_explore_that_opens_a_way_is_listed_once_and_annotated(project):
    Path("m.model.lkml").write_text(MODEL + GUARDED + "explore: everybody { from: orders }\nexplore: users {}")
    changes = lookgen.diff("main").changes
    assert [(each.explore, each.harmless) for each in changes] == [("everybody", False), ("users", True)]
    result = CliRunner().invoke(main, ["diff", "main", "--annotations", "github"])
    assert result.exit_code == 3
    assert result.output.startswith("::error file=m.model.lkml,line=5,title=access-widened::explore everybody")
