import pytest

import lookgen
from lookgen.errors import SettingsError
from tests.support.workspace import codes, held, table


@pytest.mark.parametrize(
    ("field", "is_silent"),
    [
        ("type: sum  # lookgen: ignore misplaced-type", True),
        ("type: sum  #lookgen:ignore unknown-field, misplaced-type because Looker takes it", True),
        ("sql: 1 +\n ${gone} -- lookgen: ignore unknown-field\n ;;", True),
        ("sql: ${gone}\n + 1 ;; # lookgen: ignore unknown-field", True),
        ("# lookgen: ignore misplaced-type\n # since Looker takes it\n type: sum", True),
        ("} dimension: y { # lookgen: ignore misplaced-type\n hidden: yes\n type: sum", True),
        ("}\n # lookgen: ignore misplaced-type\n dimension: y {\n type: sum", True),
        ("sql: ${gone} +\n 1 /* lookgen: ignore unknown-field */ ;;", True),
        ("type: sum  # lookgen: ignore[misplaced-type]", True),
        ("type: sum  # Lookgen ignore: misplaced_type", True),
        ("required_fields: [\n gone # lookgen: ignore unknown-field\n]", True),
        ("required_fields: [\n gone, # lookgen: ignore unknown-field\n lost\n]", False),
        ("# lookgen: ignore misplaced-type\n hidden: yes\n type: sum", False),
        ("type: sum\n # lookgen: ignore misplaced-type", False),
        ("type: sum  # lookgen: ignore unknown-field", False),
        ("type: sum\n hidden: yes # lookgen: ignore misplaced-type", False),
        ('type: sum description: "# lookgen: ignore misplaced-type"', False),
    ],
)
def test_a_comment_silences_its_codes_in_the_statement_that_it_goes_with(project, field, is_silent):
    project.write("v.view.lkml", f"view: v {{ dimension: x {{\n{field}\n}} }}")
    assert (project.lint() == []) == is_silent


def test_a_code_in_the_projects_settings_is_silent_in_lint_and_diff(project, tmp_path):
    (tmp_path / "before").mkdir()
    project.write("v.view.lkml", "view: v { dimension: x { sparkle: yes type: sum } }")
    assert lookgen.diff(tmp_path / "before", project=project.root).needs_person
    project.write("lookgen.yml", "ignore: [misplaced-type, unknown-parameter]")
    assert project.lint() == []
    assert not lookgen.diff(tmp_path / "before", project=project.root).needs_person


def test_what_is_silenced_neither_stops_a_run_nor_holds_it(project, tmp_path):
    (tmp_path / "view_extras.lkml.j2").write_text("dimension: x { type: sum sparkle: yes }")
    with pytest.raises(SettingsError):
        project.plan(table("t", "a text"), templates=tmp_path)
    plan = project.plan(table("t", "a text"), templates=tmp_path, ignore="misplaced-type, unknown-parameter")
    assert (held(plan), codes(plan)) == ([], [])


@pytest.mark.parametrize("code", ["held-access-widened", "syntax-error", "table-unreadable"])
def test_a_hold_or_something_unread_cannot_be_silenced(project, code):
    with pytest.raises(SettingsError, match="cannot be ignored"):
        lookgen.lint(project=project.root, ignore=[code])


def test_a_code_that_does_not_exist_is_told_with_the_nearest_one(project):
    project.write("v.view.lkml", "view: v {}")
    results = (
        lookgen.lint(project=project.root, ignore="unknown-feild, unfit-value"),
        lookgen.diff(project.root, project=project.root, ignore="unknown-feild"),
        project.plan(table("t", "a text"), ignore="unknown-feild"),
    )
    for result in results:
        told = [(each.message, each.fix) for each in result.findings if each.code == "unknown-code"]
        assert told == [("ignore has unknown-feild, which is not a finding's code", 'Did you mean "unknown-field"?')]
    assert not results[0].needs_person
