"""The cases that read LookML. SCALE multiplies their sizes."""

import os
import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from benchmarks import inputs
from benchmarks.measure import Run, in_turn, once
from benchmarks.runs import LOOKGEN, Row, commit_all, times
from tests.support.git_host import git

SCALE = float(os.environ.get("SCALE", "1"))


def _generated(folder: Path, count: int) -> tuple[Path, list[inputs.Table]]:
    given = list(inputs.tables(count))
    once(Run([LOOKGEN, "generate", "--dbt", inputs.write_dbt(folder, given), "--project", folder / "looker"]))
    return folder / "looker", given


def _saying(words: str, *arguments: str | Path) -> Run:
    return Run([LOOKGEN, *arguments], did_its_job=lambda said: words in said)


def models(folder: Path) -> Iterator[Row]:
    """Each model includes every refinement, with its explore."""
    count, runs = int(1000 * SCALE), []
    for views, copies in ((count // 10, 5), (count, 1), (count, 50)):
        project, given = _generated(folder / f"{views}-{copies}", views)
        inputs.write_refinements(project, given)
        for number in range(1, copies):
            shutil.copy(project / "shop.model.lkml", project / f"shop_{number}.model.lkml")
        runs.append(_saying("No faults", "lint", "--project", project))
    commit_all(project)
    inputs.add_a_field(project, given[1])
    small, alone, lint, diff = in_turn(*runs, _saying("1 change", "diff", "HEAD", "--project", project))
    memory = f"{lint.megabytes / alone.megabytes:.2f} times its memory"
    compared = f"{times(lint, small, 'a tenth of each')}; {times(lint, alone, 'one model')}, and {memory}"
    yield f"`lint` of {count:,} refinements in 50 models", lint, compared
    yield "`diff` of a new field in one of them", diff, times(diff, lint, "that lint")


def drift(folder: Path) -> Iterator[Row]:
    """A run in which ten tables have gained a column, with people's files and without."""
    count = int(2000 * SCALE)
    project, given = _generated(folder, count)
    bare = shutil.copytree(project, folder / "bare")
    inputs.write_refinements(project, given[: count // 4])
    for table in given[:: count // 10][:10]:
        table.columns.append(inputs.Column("newcomer", "TEXT", "text", ""))
    checking = "generate", "--check", "--dbt", inputs.write_dbt(folder / "new", given), "--project"
    runs = (replace(_saying("10 views changed", *checking, each), exit_code=3) for each in (project, bare))
    run, alone, lint = in_turn(*runs, _saying("No faults", "lint", "--project", project))
    compared = f"{times(run, lint, '`lint`')}; {times(run, alone, 'the run without those files')}"
    yield f"`generate` and its check for drift: {count:,} views, {count // 4:,} hand-written files", run, compared


def editing(folder: Path) -> Iterator[Row]:
    """The commands that edit people's files. Each starts from the same commit."""
    count = int(2000 * SCALE)
    project, given = _generated(folder, count)
    inputs.write_refinements(project, given[: count // 4])
    name, columns = given[1].name, given[1].columns
    # A measure of people's reads the first of these, and the last only gets a label.
    _, used, *_, labelled = (each for each in columns if each.snowflake in ("TEXT", "NUMBER") and " " not in each.name)
    label = f'view: +{name} {{\n  dimension: {labelled.name} {{\n    label: "Ours"\n  }}\n}}\n'
    (project / "refinements" / "labels.lkml").write_text(label)
    commit_all(project)

    def warehouse(state: str, columns: list[inputs.Column]) -> Path:
        return inputs.write_dbt(folder / state, [given[0], given[1]._replace(columns=columns), *given[2:]])

    def start_again() -> None:
        git(project, "reset", "--hard")
        git(project, "clean", "-d", "--force")

    def run(says: str, *arguments: str | Path) -> Run:
        return replace(_saying(says, *arguments, "--project", project), before=start_again)

    renamed = warehouse("renamed", [each._replace(name="renamed") if each is used else each for each in columns])
    dropped = warehouse("dropped", [each for each in columns if each is not labelled])
    runs = {
        "`rename column`": run("Renamed", "rename", "column", f"{name}.{used.name}", "renamed", "--dbt", renamed),
        "`rename field`": run("Renamed", "rename", "field", f"{name}.{used.name}", "renamed", "--dbt", folder),
        "`rename view`": run("Renamed", "rename", "view", name, "renamed", "--dbt", folder),
        "`generate --fix` of a dropped column": run("Fixed 1 finding", "generate", "--fix", "--dbt", dropped),
    }
    lint, *figures = in_turn(run("No faults", "lint"), *runs.values())
    yield f"`lint`: {count:,} views, {count // 4:,} hand-written files", lint, ""
    for work, figure in zip(runs, figures, strict=True):
        yield work, figure, times(figure, lint, "that lint")


def exposures(folder: Path) -> Iterator[Row]:
    count = int(2000 * SCALE)
    project, given = _generated(folder, count)
    inputs.write_refinements(project, given[: count // 4])
    exposing = _saying("ref(", "exposures", "--project", project, "--dbt", inputs.write_dbt(folder / "new", given))
    run, lint = in_turn(exposing, _saying("No faults", "lint", "--project", project))
    yield f"`exposures`: {count:,} views, {count // 4:,} hand-written files", run, times(run, lint, "`lint`")


CASES = {case.__name__: case for case in (models, drift, editing, exposures)}
