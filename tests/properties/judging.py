"""Gets lookgen's verdict on a case and, if that is harmless, has the oracle look for harm."""

import shutil
from dataclasses import dataclass

import lookgen
from tests.properties import oracle
from tests.properties.cases import Case, generate
from tests.properties.models import read_models
from tests.properties.warehouse import ROWS, warehouse


@dataclass
class Judged:
    case: Case
    is_held: bool
    leak: str | None = None
    changed_answer: str | None = None


def judge(case, folder):
    try:
        if is_held(case, folder):
            return Judged(case, is_held=True)
        return Judged(case, False, *harm(case, folder))
    except Exception as error:
        error.add_note(f"Seed {case.seed}\n{case.story()}")
        raise


def is_held(case, folder):
    """It leaves the two trees in the folder, as `before` and `after`."""
    generate(case.before, folder / "before")
    shutil.copytree(folder / "before", folder / "after")
    case.after.write(folder / "after")
    if case.generates:
        try:
            generate(case.after, folder / "after")
        except lookgen.LookgenError:
            return True  # as when a rule names a column that is gone
    return lookgen.diff(folder / "before", folder / "after", dialect="duckdb").needs_person


def harm(case, folder):
    """A sentence on the first leak and one on the first query that changed. Each is None if there is none."""
    warehouse().hold(case.before.tables)
    models = read_models(folder / "before")
    answers, seen = oracle.answers(models), oracle.sights(models)
    warehouse().hold(case.after.tables)
    models = read_models(folder / "after")
    promised = _promised(case, seen)
    leaks = (
        f"row {row} of {column} is newly shown by {query}"
        for (column, row), query in oracle.new_sights(seen, oracle.sights(models))
        if column in promised
    )
    return next(leaks, None), next(oracle.changed_answers(answers, models), None)


def _promised(case, seen):
    """The columns that may get no easier path: those that had one, and those that a person protected.

    A copy is known only by its name, and a name that is open to all in some model tells nothing.
    """
    had_a_path = {column for canaries in seen.values() for column, _ in canaries}
    ungranted = [canaries for (_, user), canaries in seen.items() if user == "sales"]
    open_copies = {
        column for column in case.after.copied if any(all((column, row) in each for row in ROWS) for each in ungranted)
    }
    return (had_a_path | case.before.protected) - open_copies
