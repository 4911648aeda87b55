"""MetricFlow and the generated explores give equal answers, on a project that real dbt builds."""

import json
import random
import shutil
import subprocess
from datetime import datetime, timedelta
from decimal import Decimal
from pathlib import Path

import pytest

import lookgen
from tests.support.duck import Duck
from tests.support.engines import tool
from tests.support.questions import Questions
from tests.support.workspace import Workspace

pytestmark = [pytest.mark.engines, pytest.mark.xdist_group("metricflow")]

TESTS = Path(__file__).parents[1]
OF_TRIPS = """
    trip_count distance mean_miles measured_trips unmeasured_trips active_riders median_miles p90_miles shortest latest
    open_trips lost_riders lost_miles march_trips early_miles lost_share kept_riders
"""
JOINED_TO_TRIPS = "free_miles odd_trips free_median wet_riders wet_share"
ACROSS_MODELS = "margin done_margin"
LOOKING_BACK = "distance growth lost_before share_change"
FIELDS = {
    "trip__status": "trips.status",
    "trip__reach": "trips.reach",
    "trip__started_at__day": "trips.started_date",
    "trip__started_at__week": "trips.started_week",
    "metric_time__month": "trips.started_month",
    "rider__plan": "riders.plan",
    "rider__joined_on__month": "riders.joined_on_month",
    "rider__region__climate": "regions.climate",
    "region__climate": "regions.climate",
    "trip__rider__plan": "riders.plan",
    "charge__kind": "charges.kind",
}
# An explore, metrics, and the dimensions to group them by.
QUESTIONS = [
    ("trips", f"{OF_TRIPS} {JOINED_TO_TRIPS} {ACROSS_MODELS}", ""),
    ("trips", f"{OF_TRIPS} {JOINED_TO_TRIPS} {ACROSS_MODELS}", "trip__reach trip__started_at__week"),
    ("trips", f"{OF_TRIPS} {JOINED_TO_TRIPS}", "rider__plan rider__region__climate trip__status"),
    ("trips", f"trip_count {ACROSS_MODELS}", "trip__status trip__started_at__day"),
    ("trips", LOOKING_BACK, "metric_time__month"),
    ("trips", LOOKING_BACK, "metric_time__month rider__plan trip__reach"),
    ("charges", "revenue", "charge__kind trip__status trip__rider__plan"),
    ("riders", "rider_count", "region__climate rider__plan"),
    ("riders", "rider_count revenue_per_rider", ""),
    ("riders", f"{OF_TRIPS} ticket_count", "rider__plan rider__joined_on__month"),
]
# As a person would join them, so that a rider with no trip or ticket gives a row of NULLs.
BY_HAND = """explore: +riders {
  join: trips { type: full_outer relationship: one_to_many sql_on: ${riders.rider_id} = ${trips.rider_id} ;; }
  join: tickets { type: full_outer relationship: one_to_many sql_on: ${riders.rider_id} = ${tickets.rider_id} ;; }
}"""


def load(duck):
    """Each foreign key may be NULL or lead nowhere, and some keys have no rows that refer to them."""
    pick = random.Random(26).choice

    def time(days):
        return str(datetime(2024, 1, 1) + timedelta(days=pick(range(days)), hours=pick(range(24))))

    riders, trips, amounts = [*range(1, 15), 99, None], [*range(1, 90), 998, 999], [*range(1, 25), None, None, None]
    statuses = ["done"] * 6 + ["open", "lost", None]
    tables = {
        "regions (code TEXT, climate TEXT)": [("n", "wet"), ("s", "dry"), ("e", None), ("w", "wet")],
        "riders (rider_id INT, region_code TEXT, plan TEXT, joined_on DATE)": [
            (each, pick(["n", "N", "s", "e", "x", None]), pick(["pro", "free", None]), time(300)) for each in range(24)
        ],
        "trips (trip_id INT, rider_id INT, status TEXT, miles INT, started_at TIMESTAMP)": [
            (each, pick(riders), pick(statuses), pick(amounts), time(150)) for each in range(120)
        ],
        "charges (trip_id INT, line INT, kind TEXT, amount INT, charged_on DATE)": [
            (pick(trips), each, pick(["fare", "tip", None]), pick(amounts), time(150)) for each in range(200)
        ],
        "tickets (rider_id INT, opened_on DATE)": [(pick(riders), time(150)) for _ in range(20)],
    }
    for table, rows in tables.items():
        values = ", ".join(map(repr, rows)).replace("None", "NULL")
        duck.run(f"CREATE TABLE {table}; INSERT INTO {table.split()[0]} VALUES {values}")


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = shutil.copytree(TESTS / "data/semantic", tmp_path_factory.mktemp("semantic") / "dbt")
    duck, project = Duck(folder / "lake.duckdb"), Workspace(folder.parent / "looker")
    load(duck)
    (folder / "questions.json").write_text(json.dumps([(each[1].split(), each[2].split()) for each in QUESTIONS]))
    script = [tool("dbt/bin/python"), "-P", TESTS / "support/metricflow_answers.py", duck.path, "questions.json", "run"]
    ran = subprocess.run(script, cwd=folder, capture_output=True, text=True, check=False)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    result = lookgen.generate(project=project.root, dbt=folder, warehouse=duck.warehouse, explores=True)
    return duck, project, result, json.loads((folder / "answers.json").read_text())


def plain(value):
    if isinstance(value, int | float | Decimal):
        return round(float(value), 6)
    return value and str(value).removesuffix(" 00:00:00")


@pytest.mark.parametrize("place", range(len(QUESTIONS)))
def test_an_explore_gives_metricflows_answer(built, place):
    duck, project, _, answers = built
    name, metrics, dimensions = QUESTIONS[place]
    explore = Questions(project, name, BY_HAND * (name == "riders"))
    for metric in metrics.split():
        offered = (each for each in explore.views if "fields" not in explore.joins.get(each, ()))
        alias = next(each for each in offered if metric in explore.views[each].measures)
        rows = explore.ask(duck, f"{alias}.{metric}", *(FIELDS[each] for each in dimensions.split()))
        ours = {tuple(map(plain, group)): plain(value) for group, value in rows.items()}
        theirs = {tuple(plain(row[each]) for each in dimensions.split()): plain(row[metric]) for row in answers[place]}
        # With no rows, Looker's sum and count are 0. And it shows no period that has rows only in the one before.
        of_no_rows = 0 if explore.views[alias][metric]["type"] in ("sum", "sum_distinct", "count_distinct") else None
        of_no_rows = -1 if metric == "lost_miles" else of_no_rows
        groups = ours.keys() if metrics == LOOKING_BACK else ours.keys() | theirs.keys()
        expected = {group: of_no_rows if theirs.get(group) is None else theirs[group] for group in groups}
        assert {group: ours.get(group, of_no_rows) for group in groups} == expected, metric
        assert any(value is not None for value in theirs.values()), metric


def test_only_the_metrics_that_cannot_be_exact_are_skipped_and_the_lookml_is_sound(built):
    duck, project, result, _ = built
    skipped = sorted(each.message.split()[1] for each in result.findings if each.code == "metric-skipped")
    assert skipped == ["distance_so_far", "p90_picked"]
    project.write("rentals.model.lkml", 'connection: "lake"\ninclude: "/base/**/*.lkml"')
    assert project.lint() == []
    assert project.verify(duck, keys=True).outcome == "passed"
