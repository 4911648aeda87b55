import dataclasses
import typing

import pytest

import lookgen
from lookgen.report.markdown import describe
from lookgen.report.terminal import lines
from tests.support.workspace import table

COMMANDS = [name for name in lookgen.__all__ if name.islower() and name not in ("__version__", "load")]


def printed(result):
    return [text for text, _ in lines(result)]


def test_one_finding_in_many_places_is_printed_once_and_the_result_has_them_all(project, duck_in_memory):
    duck_in_memory.run(";".join(f"CREATE TABLE t{n} (id INT)" for n in range(40)))
    project.write("views.lkml", "\n".join(f"view: t{n} {{}}" for n in range(40)))
    result = project.generate(duck_in_memory)
    assert len(result.findings) == len(result.as_dict()["findings"]) == 40
    assert sum("[view-handwritten]" in line for line in printed(result)) == 1
    assert (
        "  There are 39 more like this, in memory.main.t1, memory.main.t10, memory.main.t11 and elsewhere."
        in "\n".join(printed(result))
    )


def test_faults_that_differ_are_each_printed(project):
    project.write("v.lkml", "\n".join(f"view: v{n} {{ dimension: d {{ sql: ${{gone_{n}}} ;; }} }}" for n in range(20)))
    assert sum("[unknown-field]" in line for line in printed(lookgen.lint(project=project.root))) == 20


def test_a_standing_warning_does_not_come_between_a_reader_and_the_news(project):
    project.build(table("t", "id integer, old blorp"))
    plan = project.plan(table("t", "id integer, old blorp, fresh blorp"))
    result = plan.result(lookgen.GenerateResult, lookgen.Outcome.PREVIEW, "Done.")
    order = [
        name for line in printed(result) for name in ("column old has", "is added", "column fresh has") if name in line
    ]
    assert order == ["column old has", "is added", "column fresh has"]
    news, _, standing = describe(plan, [], 4000, len).partition("### Warnings, as on earlier runs")
    assert ("column fresh has" in news, "column old has" in news, "column old has" in standing) == (True, False, True)


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_an_exported_result_of_its_own(name):
    kind = typing.get_type_hints(getattr(lookgen, name))["return"]
    assert kind is getattr(lookgen, f"{name.title()}Result")
    assert len(dataclasses.fields(kind)) - len(dataclasses.fields(lookgen.Result)) <= 6


def test_init_previews(project):
    result = lookgen.init(config=project.root / "lookgen.yml", diff=True)
    assert (result.outcome, project.files(), "+++ " in result.diff) == ("preview", {}, True)
