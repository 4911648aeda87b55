"""What a harmless verdict promises, checked on random projects by running their queries."""

import shutil

import pytest

from tests.properties.cases import assert_both_verdicts_are_common, assert_no_faults, random_case, seeds
from tests.properties.judging import judge


@pytest.fixture(
    scope="module",
    params=[pytest.param(seeds(70), id="few"), pytest.param(range(1000, 1500), id="many", marks=pytest.mark.engines)],
)
def judged(request, tmp_path_factory):
    results = []
    for seed in request.param:
        folder = tmp_path_factory.mktemp(f"seed-{seed}-")
        results.append(last := judge(random_case(seed), folder))
        if not (last.leak or last.changed_answer):
            shutil.rmtree(folder)
    return results


def test_after_a_harmless_verdict_nobody_sees_a_canary_that_they_could_not_see_before(judged):
    assert_no_faults([(each.case, each.leak) for each in judged if each.leak], len(judged))
    assert_both_verdicts_are_common([each.is_held for each in judged])


def test_after_a_harmless_verdict_every_query_still_runs_and_gives_the_same_rows(judged):
    assert_no_faults([(each.case, each.changed_answer) for each in judged if each.changed_answer], len(judged))
    assert_both_verdicts_are_common([each.is_held for each in judged])
