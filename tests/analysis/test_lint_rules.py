"""A rule that is added to the list runs wherever lint does."""

import pytest

from lookgen.analysis.lint.rule import LintRule, On, Violation
from lookgen.analysis.lint.rules import RULES
from tests.support.workspace import held, table


def fields_called_tmp(view, lookup):
    for field in view.field_blocks:
        if field.name.startswith("tmp_"):
            yield Violation(field.node, f"{field} looks temporary")


@pytest.fixture
def with_a_new_rule():
    RULES.append(LintRule("looks-temporary", On.VIEW, fields_called_tmp))
    yield
    RULES.pop()


def test_a_new_rule_reports_each_violation_in_a_handwritten_file(project, with_a_new_rule):
    project.write("v.view.lkml", "view: v {\n dimension: tmp_a {}\n dimension: b {}\n dimension: tmp_c {}\n}")
    assert [(each.code, each.line) for each in project.lint()] == [("looks-temporary", 2), ("looks-temporary", 4)]


def test_a_new_rule_holds_a_run_whose_stock_file_goes_against_it(project, with_a_new_rule):
    plan = project.plan(table("t", "tmp_a text", "b text"))
    assert all(file.is_stock for file in plan.writes.values())
    assert [each.message for each in plan.findings if each.code == "looks-temporary"] == [
        "dimension tmp_a looks temporary"
    ]
    assert held(plan)


def test_a_new_rule_sees_a_stock_file_that_changes_and_lint_sees_one_that_does_not(project, with_a_new_rule):
    old = table("old", "tmp_a text")
    project.build(old, table("t", "b text"))
    plan = project.build(old, table("t", "b text, tmp_c text"))
    assert [each.message for each in plan.findings] == ["dimension tmp_c looks temporary"]
    assert [each.code for each in project.lint()] == ["looks-temporary"] * 2
