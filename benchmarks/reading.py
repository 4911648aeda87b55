"""The cases that read LookML. SCALE multiplies their sizes."""

import os
import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from benchmarks import inputs
from benchmarks.measure import Run, in_turn, once
from benchmarks.runs import LOOKGEN, Row, commit_all, times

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


def exposures(folder: Path) -> Iterator[Row]:
    count = int(2000 * SCALE)
    project, given = _generated(folder, count)
    inputs.write_refinements(project, given[: count // 4])
    exposing = _saying("ref(", "exposures", "--project", project, "--dbt", inputs.write_dbt(folder / "new", given))
    run, lint = in_turn(exposing, _saying("No faults", "lint", "--project", project))
    yield f"`exposures`: {count:,} views, {count // 4:,} hand-written files", run, times(run, lint, "`lint`")


CASES = {case.__name__: case for case in (models, drift, exposures)}
