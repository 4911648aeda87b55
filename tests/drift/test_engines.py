"""A run reports a change just when the engine shows that it breaks a query or alters its result."""

import pytest

from lookgen.findings import Severity
from tests.drift.cases import HARMFUL, HARMLESS, ONLY_ON_POSTGRES, VIEWS, WAREHOUSE

# How the tables stand to the run: the settings, and whether each has a hand-written view.
STANDINGS = {
    "generated": ({}, False),
    "by hand": ({}, True),
    "excluded": ({"exclude": ["orders", "archive", "recent", "users"]}, False),
    "not included": ({"include": ["other"]}, False),
}


def answer(engine, query):
    try:
        return sorted(map(tuple, engine.run(query)))
    except Exception:
        return None


def is_reported(project, engine, schema, case, standing):
    """It also checks that nothing is reported before the change, or for a second time."""
    settings, by_hand = STANDINGS[standing]
    engine.run(f"{WAREHOUSE}; CREATE TABLE other (id INT)")
    project.write("m.model.lkml", f'connection: "c"\ninclude: "/base/**/*.view"\n{case.lookml}')
    if by_hand:
        project.write("mine.view.lkml", VIEWS.replace("{schema}", schema))
    elif standing == "generated":  # the case's own views would else stand in for them
        (project.root / "m.model.lkml").rename(project.root / "aside")
        project.generate(engine)
        (project.root / "aside").rename(project.root / "m.model.lkml")
    first = project.generate(engine, **settings)
    assert not first.needs_person and not [each for each in first.findings if each.code.startswith("unknown-")]
    before = answer(engine, case.query)
    engine.run(case.change)
    result = project.generate(engine, **settings)
    assert before is not None and project.generate(engine, **settings).outcome == "unchanged"
    errors = [each for each in result.findings if each.severity is Severity.ERROR and each.place == "m.model.lkml"]
    return answer(engine, case.query) != before, bool(errors and result.needs_person)


def in_turn(cases):
    """Each case has one standing in the quick suite, and the others among the slow tests."""
    return [
        pytest.param(name, standing, marks=[] if (at - place) % len(STANDINGS) == 0 else [pytest.mark.engines])
        for at, name in enumerate(cases)
        for place, standing in enumerate(STANDINGS)
    ]


@pytest.mark.parametrize(("name", "standing"), in_turn(HARMFUL | HARMLESS))
def test_on_duckdb(project, duck_in_memory, name, standing):
    is_harmful = name in HARMFUL
    assert is_reported(project, duck_in_memory, "main", (HARMFUL | HARMLESS)[name], standing) == (
        is_harmful,
        is_harmful,
    )


@pytest.mark.parametrize("name", ["a division", "a division of a sum of longer numbers", "a column's letter case"])
def test_what_only_postgres_minds_is_no_alarm_on_duckdb(project, duck_in_memory, name):
    assert is_reported(project, duck_in_memory, "main", ONLY_ON_POSTGRES[name], "by hand") == (False, False)


@pytest.mark.parametrize(
    "name", [*ONLY_ON_POSTGRES, *(pytest.param(name, marks=pytest.mark.engines) for name in HARMFUL | HARMLESS)]
)
def test_on_postgres(project, postgres, name):
    case, is_harmful = (HARMFUL | ONLY_ON_POSTGRES | HARMLESS)[name], name not in HARMLESS
    assert is_reported(project, postgres, "public", case, "by hand") == (is_harmful, is_harmful)
