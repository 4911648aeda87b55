"""Every command, at the usual size and at ten times it, from the command line and from Python."""

import shutil
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks import inputs
from benchmarks.measure import Run, in_turn, once
from benchmarks.runs import LOOKGEN, Row, commit_all, remove, times
from tests.support.git_host import git
from tests.support.postgres import postgres_server

_SIZES = (200, 2000)
_CALL = "import lookgen; result = lookgen.{}(*{!r}, **{!r}); print(result.summary)"
_WITH_A_THREAD = "import threading; threading.Thread(target=threading.Event().wait, daemon=True).start(); "


class Job(NamedTuple):
    command: str
    says: str  # if it has done its job
    arguments: tuple[str, ...]
    keywords: dict[str, object]
    before: Callable[[], object] = lambda: None

    def typed(self) -> Run:
        flags = (f"--{key}" if value is True else f"--{key}={value}" for key, value in self.keywords.items())
        return self._run(LOOKGEN, self.command, *self.arguments, *flags)

    def called(self, opening: str = "") -> Run:
        keywords = {key: value if value is True else str(value) for key, value in self.keywords.items()}
        return self._run(sys.executable, "-c", opening + _CALL.format(self.command, self.arguments, keywords))

    def _run(self, *command: str | Path) -> Run:
        return Run(command, self.before, lambda said: self.says in said)


def commands(folder: Path) -> Iterator[Row]:
    with postgres_server() as server:
        jobs = []
        for count in _SIZES:
            given, database = list(inputs.tables(count)), server.new_database()
            inputs.create_tables(database, given)
            jobs.append(_jobs(folder / str(count), given, database.warehouse))
        for work, small in jobs[0].items():
            large = jobs[1][work]
            usual, typed, called, beside = in_turn(
                small.typed(), large.typed(), large.called(), large.called(_WITH_A_THREAD)
            )
            python = (
                f"{times(called, typed, 'as long')} from Python, and {beside.seconds / typed.seconds:.2f} in a notebook"
            )
            yield work, typed, f"{times(typed, usual, f'{usual.seconds:.2f} s')}; {python}"


def _jobs(folder: Path, given: list[inputs.Table], warehouse: str) -> dict[str, Job]:
    project, remote, scratch = folder / "looker", folder / "looker.git", folder / "scratch"
    once(Run([LOOKGEN, "generate", "--warehouse", warehouse, "--project", project]))
    inputs.write_by_hand(project, folder / "by_hand", len(given) // 4)
    inputs.write_refinements(project, given[: len(given) // 20])
    inputs.write_derived_tables(project, given[: len(given) // 20])
    commit_all(project)
    name, here, source = given[1].name, {"project": project}, {"warehouse": warehouse}
    inputs.add_a_field(project, given[1])

    def fresh_remote() -> None:
        remove(remote)
        git(folder, "clone", "--bare", project, remote)

    def by_hand() -> None:
        remove(scratch)
        shutil.copytree(folder / "by_hand", scratch)

    fresh, moved = {"project": scratch}, {"to": "dbt", "out": folder / "models", "schema": "marts"}
    return {
        "`generate`, first run": Job("generate", "views added", (), source | fresh, partial(remove, scratch)),
        "`generate`, nothing changed": Job("generate", "up to date", (), source | here),
        "`sync`, nothing changed": Job("sync", "Nothing to do", (), source | {"repo": remote}, fresh_remote),
        "`lint`": Job("lint", "No faults", (), here),
        "`diff` of one new field": Job("diff", "1 change", ("HEAD",), here),
        "`show` of one view": Job("show", name, (name,), here),
        "`uses` of one column": Job("uses", "use", (f"{name}.id",), here),
        "`graph`": Job("graph", name, (), here),
        "`migrate` of one derived table": Job("migrate", "Would move 1", (f"{name}_totals",), here | moved),
        "`verify`": Job("verify", "", (), source | here),
        "`doctor`": Job("doctor", "", (), source | here),
        "`init`": Job("init", "lookgen.yml", (), fresh | {"config": scratch / "lookgen.yml"}, by_hand),
        "`adopt` of a view for one table in four": Job("adopt", "Adopted", (), source | fresh | {"all": True}, by_hand),
    }


CASES = {"commands": commands}
