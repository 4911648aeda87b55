import pytest

from lookgen import NeedsPersonError
from tests.support.forges import on_any_one
from tests.support.job import BRANCH, DROP

PATH = "refinements/orders.lkml"
REFINEMENT = 'include: "/base/main/orders.view"\nview: +orders {\n  dimension: code { sql: ${%s} ;; }\n}\n'


@pytest.fixture(autouse=True)
def refined(job):
    job.begin_merged()
    job.repository.commit({PATH: REFINEMENT % "coupon"})


@on_any_one
def test_breakage_leads_the_pull_request_and_is_held_even_with_merge_removals(job):
    assert job.held(DROP, merge_removals=True) == ["held-breakage"]
    first_item = job.service.pulls[-1].description.split("\n- ")[1]
    assert first_item.startswith(f"`{PATH}:3`: dimension code uses `orders.coupon`, which was dropped")


@on_any_one
def test_breakage_needs_a_person_without_auto_merge_too(job):
    with pytest.raises(NeedsPersonError, match=f"{PATH}:3") as raised:
        job.sync(DROP)
    assert (raised.value.result.outcome, job.service.pulls[-1].is_open) == ("proposed", True)


@on_any_one
def test_a_fix_on_the_branch_counts_and_so_does_a_wrong_one(job):
    job.held(DROP)
    job.repository.commit({PATH: REFINEMENT % "amuont"}, BRANCH)
    assert job.held(merge_removals=True) == ["held-breakage", "held-repointed", "held-commit"]
    job.repository.commit({PATH: REFINEMENT % "amount"}, BRANCH)
    assert job.held(merge_removals=True) == ["held-repointed"]
    assert "This breaks" not in job.service.pulls[-1].description


@on_any_one
def test_lookml_merged_since_cancels_auto_complete(job):
    job.service.policy_met = False
    assert job.merge("ALTER TABLE orders ADD net INT").outcome == "waiting"
    job.repository.commit({"net.lkml": "view: +orders { dimension: net { sql: 1 ;; } }"})
    assert job.held() == ["held-breakage", "held-kind-changed"]
    assert not job.service.pulls[-1].merges_itself
