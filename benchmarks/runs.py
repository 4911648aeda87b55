"""What the cases share. A case makes its inputs in a folder, and yields rows."""

import shutil
import sys
from functools import partial
from pathlib import Path

from benchmarks import inputs
from benchmarks.measure import Figure, Run
from tests.support.git_host import git

Row = tuple[str, Figure, str]  # the work, its figure, and how that compares

ROOT = Path(__file__).parents[1]
LOOKGEN = Path(sys.executable).with_name("lookgen")


def remove(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)


def commit_all(project: Path) -> None:
    for arguments in (("init", "--initial-branch=main"), ("add", "."), ("commit", "--message", "Start"), ("gc",)):
        git(project, "-c", "gc.auto=0", *arguments)


def from_nothing(command: list[str | Path], out: Path, views: int) -> Run:
    return Run([*command, out], partial(remove, out), lambda _: len(list(out.rglob("*.view.lkml"))) == views)


def first_run(folder: Path, given: list[inputs.Table], megabytes: int = 0) -> Run:
    dbt = inputs.write_dbt(folder, given, megabytes)
    return from_nothing([LOOKGEN, "generate", "--dbt", dbt, "--project"], folder / "out", len(given))


def times(figure: Figure, other: Figure, what: str) -> str:
    return f"{figure.seconds / other.seconds:.2f} times {what}"
