"""A run and `doctor` say when Looker's users cannot get to the generated views."""

import pytest

import lookgen
from tests.support.git_host import git
from tests.support.workspace import codes

VIEWS = 'include: "/base/**/*.view.lkml"\n'


@pytest.fixture(autouse=True)
def orders(duck):
    duck.run("CREATE TABLE orders (id INT)")


def line_to_add(fix):
    return fix.removeprefix("Add ").partition(" to a model")[0]


def warnings_of_doctor(project, duck):
    diagnoses = lookgen.doctor(project=project.root, warehouse=duck.warehouse).diagnoses
    return [each for each in diagnoses if (each.part, each.status) == ("project", "warning")]


@pytest.mark.parametrize(
    ("model", "settings", "code"),
    [
        ('include: "/base/main/orders.view.lkml" explore: orders {}', {}, "view-not-included"),
        (VIEWS, {}, "nothing-to-explore"),
        (VIEWS + "explore: e { extension: required view_name: orders }", {}, "nothing-to-explore"),
        (VIEWS, {"explores": True}, "nothing-to-explore"),
    ],
)
def test_the_line_that_a_run_and_doctor_give_settles_it(project, duck, model, settings, code):
    project.generate(duck)
    project.write("m.model.lkml", model)
    duck.run("CREATE TABLE users (id INT)")
    result = project.generate(duck, **settings)
    assert (codes(result), result.needs_person) == ([code], False)
    assert [each.fix for each in warnings_of_doctor(project, duck)] == [result.findings[0].fix]
    project.write("m.model.lkml", f"{model}\n{line_to_add(result.findings[0].fix)}")
    assert (warnings_of_doctor(project, duck), project.lint()) == ([], [])


def test_explores_may_be_in_a_project_that_is_not_here(project, duck):
    project.write("m.model.lkml", VIEWS + 'include: "//hub/*.lkml"')
    assert codes(project.generate(duck)) == []


def test_a_project_with_no_model_hears_of_it_as_views_arrive(project, duck):
    assert project.generate(duck).summary.endswith('include: "/base/**/*.lkml" and explore: orders {}')
    duck.run("ALTER TABLE orders ADD note TEXT")
    assert "explore" not in project.generate(duck).summary


def test_sync_says_so_too(project, duck, tmp_path):
    project.write("m.model.lkml", 'connection: "c"')
    for arguments in (("init", "--initial-branch=main"), ("add", "."), ("commit", "--message", "Start")):
        git(project.root, *arguments)
    git(tmp_path, "clone", "--bare", project.root, "bare.git")
    result = lookgen.sync(warehouse=duck.warehouse, repo=str(tmp_path / "bare.git"), auto_merge=True)
    assert (result.outcome, codes(result)) == ("merged", ["nothing-to-explore", "view-not-included"])
