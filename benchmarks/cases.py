"""Plain runs, beside other generators and at growing sizes."""

import os
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks import inputs
from benchmarks.measure import Figure, Run, in_turn, once
from benchmarks.runs import LOOKGEN, ROOT, Row, commit_all, first_run, from_nothing, remove, times
from tests.support.git_host import git
from tests.support.postgres import postgres_server

_COUNT_QUERIES = """
import sys, lookgen, sqlalchemy
sqlalchemy.event.listen(sqlalchemy.Engine, "before_cursor_execute", lambda *_: print("query"))
lookgen.generate(warehouse=sys.argv[1], project=sys.argv[2], check=True)
"""
_LOAD_ALL = (
    "import sys, lkml, pathlib\nfor path in pathlib.Path(sys.argv[1]).rglob('*.lkml'): lkml.load(path.read_text())"
)


def peers(folder: Path) -> Iterator[Row]:
    first, out = first_run(folder, list(inputs.tables(2000))), folder / "out"
    written: dict[Path, int] = {}

    def stamps() -> dict[Path, int]:
        return {path: path.stat().st_mtime_ns for path in out.rglob("*.lkml")}

    looker_gen, dbt2looker = (ROOT / ".venv" / name / "bin" / name for name in ("looker-gen", "dbt2looker"))
    ours, unchanged, second, third = in_turn(
        first,
        Run(first.command, lambda: written.update(stamps()), lambda _: stamps() == written),
        from_nothing([looker_gen, "gen", "-d", folder, "-o"], folder / "theirs", 2000),
        from_nothing(
            [dbt2looker, "--project-dir", folder, "--target-dir", folder / "target", "--output-dir"],
            folder / "theirs",
            2000,
        ),
    )
    yield "2,000 dbt models of 30 columns, first run", ours, ""
    yield "looker-gen on the same", second, times(second, ours, "lookgen's")
    yield "dbt2looker on the same", third, times(third, ours, "lookgen's")
    yield "Nothing changed; no file is touched", unchanged, times(unchanged, ours, "the first run")


def bigquery(folder: Path) -> Iterator[Row]:
    """Compares with go-dbt2lookml too, if GO_DBT2LOOKML has the path of that program."""
    dbt = inputs.write_dbt(folder, list(inputs.tables(2000)), on_bigquery=True)
    runs = [from_nothing([LOOKGEN, "generate", "--dbt", dbt, "--project"], folder / "out", 2000)]
    if program := os.environ.get("GO_DBT2LOOKML"):
        runs.append(from_nothing([program, "--target-dir", dbt / "target", "--output-dir"], folder / "theirs", 2000))
    ours, *peer = in_turn(*runs)
    yield "2,000 BigQuery models of 30 columns, first run", ours, ""
    for figure in peer:
        yield "go-dbt2lookml on the same", figure, times(figure, ours, "lookgen's")


def manifest(folder: Path) -> Iterator[Row]:
    (figure,) = in_turn(first_run(folder, list(inputs.tables(2000)), megabytes=100))
    size = (folder / "target/manifest.json").stat().st_size / 1e6
    yield f"2,000 models in a manifest of {size:.0f} MB", figure, f"memory {figure.megabytes / size:.2f} times its size"


def many(folder: Path) -> Iterator[Row]:
    small, large = in_turn(*(first_run(folder / str(count), list(inputs.tables(count))) for count in (2000, 20_000)))
    yield "20,000 dbt models", large, times(large, small, "2,000")


def postgres(folder: Path) -> Iterator[Row]:
    runs, queries = [], []
    with postgres_server() as server:
        for count in (2000, 20_000):
            inputs.create_tables(database := server.new_database(), list(inputs.tables(count)))
            runs.append(
                from_nothing(
                    [LOOKGEN, "generate", "--warehouse", database.warehouse, "--project"], folder / "out", count
                )
            )
            counting = [sys.executable, "-c", _COUNT_QUERIES, database.warehouse, folder / "none"]
            queries.append(subprocess.check_output(counting, text=True).count("query"))
        small, large = in_turn(*runs)
    yield "2,000 tables in PostgreSQL", small, f"{queries[0]} queries"
    yield "20,000 tables in PostgreSQL", large, f"{times(large, small, '2,000')}; {queries[1]} queries"


def wide(folder: Path) -> Iterator[Row]:
    for clashing in (False, True):
        given = {width: list(inputs.tables(1, width, clashing=clashing)) for width in (1200, 12_000)}
        small, large = in_turn(*(first_run(folder / f"{width}{clashing}", each) for width, each in given.items()))
        yield f"One table of 12,000 columns{', with clashing names' * clashing}", large, times(large, small, "1,200")


def project(folder: Path) -> Iterator[Row]:
    given, work, remote = list(inputs.tables(10_000)), folder / "old/out", folder / "looker.git"
    once(first_run(folder / "old", given))
    inputs.write_refinements(work, given[:500])
    commit_all(work)
    for table in given[::1000]:
        table.columns.append(inputs.Column("newcomer", "TEXT", "text", ""))
    dbt = inputs.write_dbt(folder / "new", given)

    def fresh_remote() -> None:
        remove(remote)
        git(folder, "clone", "--bare", work, remote)

    def changed_ten(said: str) -> bool:
        return "10 views changed" in said

    def with_one_change() -> None:
        git(work, "checkout", ".")
        inputs.add_a_field(work, given[1])

    def asking(says: str, *question: str) -> Run:
        return Run([LOOKGEN, *question, "--project", work], with_one_change, lambda said: says in said)

    name = given[1].name
    sync, generate, clone, lint, *questions = in_turn(
        Run([LOOKGEN, "sync", "--dbt", dbt, "--repo", remote], fresh_remote, changed_ten),
        Run([LOOKGEN, "generate", "--dbt", dbt, "--project", work], partial(git, work, "checkout", "."), changed_ten),
        Run(["git", "clone", "--depth=1", remote.as_uri(), folder / "clone"], partial(remove, folder / "clone")),
        asking("No faults in 10,501 files", "lint"),
        asking("1 change", "diff", "HEAD"),
        asking(f"view: {name}", "show", name),
        asking("id_known", "uses", f"{name}.id"),
    )
    load = once(Run([sys.executable, "-c", _LOAD_ALL, work]))  # it takes minutes
    both = Figure(generate.seconds + clone.seconds, 0)
    yield "`generate`: 10,000 views, ten changed, 500 hand-written files", generate, ""
    yield "A shallow clone of that project", clone, ""
    yield "`sync` of the same", sync, times(sync, both, "those two together")
    yield "lkml loading every file of it, once", load, ""
    yield "`lint` of it", lint, times(lint, load, "lkml's")
    works = "`diff` of one new field", "`show` of one view", "`uses` of one `id`, which every table has"
    for question, figure in zip(works, questions, strict=True):
        yield question, figure, times(figure, lint, "that lint")


def start(folder: Path) -> Iterator[Row]:
    ours, click = in_turn(Run([LOOKGEN, "--help"]), Run([sys.executable, "-c", "import click"]), rounds=31)
    yield "`lookgen --help`", ours, times(ours, click, "`import click`")


CASES = {case.__name__: case for case in (peers, bigquery, manifest, many, postgres, wide, project, start)}
