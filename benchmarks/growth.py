"""Inputs that are large in one way only, each at a size and at a tenth of it. SCALE multiplies the sizes."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from benchmarks.measure import Run, in_turn
from benchmarks.reading import SCALE
from benchmarks.runs import LOOKGEN, Row, commit_all, times
from lookgen.analysis.resolve.model import MAX_EXTENDS
from tests.support.looker_api import LookerStandIn, query

_MODEL = 'connection: "shop"\ninclude: "/*.view"\n'


class Growth(NamedTuple):
    work: str  # with a place for the size
    size: int
    run: Callable[[Path, int], Run]


def _view(name: str, body: str = "") -> str:
    return f"view: {name} {{\n  sql_table_name: shop.{name} ;;\n  dimension: id {{ primary_key: yes }}\n{body}}}\n"


def _write(project: Path, views: str, model: str = "") -> None:
    project.mkdir(exist_ok=True)
    (project / "all.view.lkml").write_text(views)
    (project / "shop.model.lkml").write_text(_MODEL + model)


def _asking(project: Path, says: str, *question: str, exit_code: int = 0) -> Run:
    return Run([LOOKGEN, *question, "--project", project], did_its_job=lambda said: says in said, exit_code=exit_code)


def _union(project: Path, size: int) -> Run:
    sql = "\nUNION ALL ".join(f"SELECT id, total FROM shop.orders_{number}" for number in range(size))
    _write(project, f"view: orders {{\n  derived_table: {{ sql: {sql} ;; }}\n  dimension: total {{}}\n}}\n")
    return _asking(project, "total", "uses", "shop.orders_1.total")


def _extends(project: Path, size: int) -> Run:
    heirs = (f"view: v{n + 1} {{\n  extends: [v{n}]\n  dimension: d{n} {{}}\n}}\n" for n in range(size))
    _write(project, _view("v0") + "".join(heirs))
    is_refused = size > MAX_EXTENDS
    return _asking(project, "deep" if is_refused else "No faults", "lint", exit_code=3 * is_refused)


def _models(project: Path, size: int) -> Run:
    _write(project, "")
    for number in range(size):
        (project / f"v{number}.view.lkml").write_text(_view(f"v{number}"))
        (project / f"m{number}.model.lkml").write_text(f"{_MODEL}explore: v{number} {{}}\n")
    return _asking(project, "No faults", "lint")


def _fields(project: Path, size: int) -> Run:
    chain = "".join(f"  dimension: d{n + 1} {{ sql: ${{d{n}}} + 1 ;; }}\n" for n in range(size))
    _write(project, _view("orders", "  dimension: d0 {}\n" + chain))
    return _asking(project, f"d{size}", "uses", "orders.d0")


def _joins(project: Path, size: int) -> Run:
    joins = "".join(
        f"  join: v{n} {{\n    relationship: many_to_one\n    sql_on: ${{orders.id}} = ${{v{n}.id}} ;;\n  }}\n"
        for n in range(size)
    )
    _write(project, _view("orders") + "".join(_view(f"v{n}") for n in range(size)), f"explore: orders {{\n{joins}}}\n")
    return _asking(project, "join", "uses", "orders.id")


def _new_fields(project: Path, size: int) -> Run:
    _joins(project, size)
    model, views = project / "shop.model.lkml", project / "all.view.lkml"
    model.write_text(model.read_text().replace("orders {\n", "orders {\n  sql_always_where: ${orders.id} > 0 ;;\n", 1))
    commit_all(project)
    views.write_text(views.read_text().replace("yes }", "yes }\n  dimension: note {}"))
    return _asking(project, "all harmless", "diff", "HEAD")


def _select(project: Path, size: int) -> Run:
    columns = ",\n".join(f"total + {n} AS c{n}" for n in range(size))
    table = f"  derived_table: {{ sql: SELECT {columns} FROM shop.orders ;; }}\n"
    fields = "".join(f"  dimension: c{n} {{}}\n" for n in range(size))
    _write(project, f"view: orders {{\n{table}{fields}}}\n", "explore: orders {}\n")
    return _asking(project, f"{2 * size:,} uses", "uses", "shop.orders.total")


def _derived(project: Path, size: int) -> Run:
    body = "  derived_table: { sql: SELECT id FROM ${orders.SQL_TABLE_NAME} ;; }\n  dimension: id {}\n"
    _write(project, _view("orders") + "".join(f"view: v{n} {{\n{body}}}\n" for n in range(size)))
    return _asking(project, f"{2 * size + 1:,} uses", "uses", "shop.orders.id")


def _braces(project: Path, size: int) -> Run:
    _write(project, _view("orders", '  dimension: note { label: "Note" }\n'))
    commit_all(project)
    braces = "{{ " * size
    _write(project, _view("orders", f'  dimension: note {{\n    label: "{braces}"\n    html: {braces} ;;\n  }}\n'))
    return _asking(project, "never closed", "diff", "HEAD", exit_code=3)


_GROWTHS = {
    "union": Growth("`uses` on one UNION ALL of {:,} branches", 30_000, _union),
    "extends": Growth("`lint` of a chain of {:,} views that extend one another", 2000, _extends),
    "includes": Growth("`lint` of {:,} models that each include as many views", 2000, _models),
    "fields": Growth("`uses` on a chain of {:,} fields", 3000, _fields),
    "joins": Growth("`uses` on an explore with {:,} joins", 3000, _joins),
    "new_fields": Growth("`diff` of a new field in each of a guarded explore's {:,} views", 1000, _new_fields),
    "select": Growth("`uses` on a query that selects {:,} columns", 3000, _select),
    "derived": Growth("`uses` on a column that {:,} derived tables pass on", 3000, _derived),
    "braces": Growth("`diff` of text that has `{{{{` {:,} times", 30_000, _braces),
}


def growth(folder: Path) -> Iterator[Row]:
    for name, (work, size, run) in _GROWTHS.items():
        sizes = int(size * SCALE) // 10, int(size * SCALE)
        yield _row(work.format(sizes[1]), *(run(folder / f"{name}{each}", each) for each in sizes))


def usage(folder: Path) -> Iterator[Row]:
    size = int(1000 * SCALE)
    with LookerStandIn(folder / "few") as few, LookerStandIn(folder / "many") as many:
        runs = _removals(folder / "small", size // 10, few), _removals(folder / "large", size, many)
        yield _row(f"`diff` of {size:,} removals, with {90 * size:,} queries in a stand-in for Looker", *runs)


def _removals(project: Path, size: int, looker: LookerStandIn) -> Run:
    """Each view loses a field that all have, and has an explore that joins the next."""

    def write(fields: str) -> None:
        for n in range(size):
            (project / f"v{n}.view.lkml").write_text(_view(f"v{n}", fields))

    join = "join: v{1} {{ relationship: one_to_one sql_on: ${{v{0}.id}} = ${{v{1}.id}} ;; }}"
    _write(project, "", "".join(f"explore: v{n} {{ {join.format(n, (n + 1) % size)} }}\n" for n in range(size)))
    write("  dimension: note {}\n")
    commit_all(project)
    write("")
    for n in range(size):
        looker.history += ((query(f"v{n}.note", f"v{n}.f{row}", explore=f"v{n}"), 1, 0) for row in range(90))
    run = _asking(project, "90 ", "diff", "HEAD", "--looker-url", looker.origin, exit_code=3)
    keys = f"LOOKERSDK_CLIENT_ID={looker.client_id}", f"LOOKERSDK_CLIENT_SECRET={looker.client_secret}"
    return replace(run, command=["env", *keys, *run.command])


def _row(work: str, tenth: Run, whole: Run) -> Row:
    small, large = in_turn(tenth, whole)
    memory = f"{large.megabytes / small.megabytes:.2f} times its memory"
    return work, large, f"{times(large, small, 'a tenth of that')}, and {memory}"


CASES = {case.__name__: case for case in (growth, usage)}
