"""What a repository may demand of a merge, and what a token may be refused."""

import pytest

from lookgen import NeedsPersonError, SettingsError
from tests.support.forges import only_on
from tests.support.job import ADD, DROP, ORDERS
from tests.support.workspace import codes

with_queues = only_on("github", "gitlab")


@only_on("github")
def test_a_team_that_the_token_cannot_see_is_skipped(job, pauses):
    job.service.may_read_teams = False
    result = job.merge(reviewers=["acme/data", "ana"])
    assert (result.outcome, codes(result), job.service.pulls[0].reviewers) == ("merged", ["reviewer-skipped"], ["ana"])
    assert "members" in result.findings[0].fix
    assert max(pauses, default=0) < 2


@only_on("azure", "github")
def test_a_label_that_the_token_cannot_create_is_skipped(job):
    job.service.known_labels = {"bot"}
    result = job.merge(labels=["new", "bot"])
    assert (result.outcome, codes(result), job.service.pulls[0].labels) == ("merged", ["label-skipped"], ["bot"])


@pytest.mark.parametrize("policy_met", [True, False])
def test_a_forbidden_merge_method_is_held_and_names_the_setting(job, policy_met):
    job.service.methods, job.service.policy_met = {"squash"}, policy_met
    with pytest.raises(NeedsPersonError, match="merge_method is merge") as raised:
        job.merge(merge_method="merge")
    assert (raised.value.result.holds[0].fix, job.service.pulls[0].merges_itself) == (
        "Set merge_method to squash.",
        False,
    )
    job.service.policy_met = True
    assert job.merge().outcome == "merged"


@only_on("github")
@pytest.mark.parametrize("uses_rulesets", [True, False])
@pytest.mark.parametrize(
    ("rule", "value", "complaint"),
    [("needs_signatures", True, "signed commits"), ("methods", {"merge"}, "merge_method")],
)
def test_a_rule_that_no_wait_will_meet_ends_the_waiting(job, uses_rulesets, rule, value, complaint):
    job.service.uses_rulesets, job.service.policy_met = uses_rulesets, False
    assert job.merge().outcome == "waiting"
    setattr(job.service, rule, value)
    with pytest.raises(NeedsPersonError, match=complaint):
        job.merge()
    assert not job.service.pulls[0].merges_itself


@only_on("azure")
def test_azure_can_merge_semi_linearly(job):
    job.service.methods = {"semi-linear"}
    assert job.merge(merge_method="semi-linear").outcome == "merged"


@only_on("github")
def test_github_cannot(job):
    with pytest.raises(SettingsError, match="no semi-linear"):
        job.merge(merge_method="semi-linear")


@only_on("gitlab")
def test_a_push_rules_complaint_is_passed_on(job):
    job.service.push_rule = "Commit message does not follow the pattern"
    with pytest.raises(NeedsPersonError, match="does not follow the pattern"):
        job.merge()


@only_on("azure")
@pytest.mark.parametrize("key", ["creationDate", "title", "isDraft", "repository"])
def test_a_reply_may_lack_what_is_optional(job, key):
    job.service.leaves_out, job.service.policy_met = [key], False
    assert [job.merge().outcome for _ in range(2)] == ["waiting", "waiting"]


@only_on("github")
def test_a_server_that_knows_no_queues_merges(job):
    job.service.knows_queues = False
    assert job.merge().outcome == "merged"


@with_queues
@pytest.mark.over_http
def test_an_addition_joins_the_queue_once_and_never_goes_past_it(job):
    job.service.has_queue, job.service.others_queued = True, 2
    assert (job.merge().outcome, job.service.pulls[0].is_queued) == ("waiting", True)
    writes = job.writes()
    assert (job.merge().outcome, job.writes()) == ("waiting", writes)
    assert ORDERS not in job.repository.files()


@with_queues
def test_an_addition_that_waits_on_a_check_does_not_go_past_the_queue_either(job):
    job.service.has_queue, job.service.policy_met = True, False
    assert (job.merge().outcome, job.service.pulls[0].merges_itself) == ("waiting", True)
    assert not any(request.path.endswith("/merge") for request in job.service.requests)


@with_queues
def test_it_leaves_the_queue_before_a_push(job):
    job.begin_merged()
    job.service.has_queue = True
    job.merge(ADD)
    at_push = []
    job.once("push", lambda _: at_push.append(job.service.pulls[-1].is_queued))
    job.merge("ALTER TABLE orders ADD more TEXT")
    assert (at_push, job.service.pulls[-1].is_queued) == ([False], True)


@with_queues
def test_any_other_change_goes_through_an_empty_queue_while_the_run_watches(job):
    job.begin_merged()
    job.service.has_queue, job.service.others_queued, job.service.queue_acts = True, 1, job.service.complete
    assert job.held(DROP, merge_removals=True) == ["held-unsettled"]
    job.service.others_queued = 0
    assert job.merge(merge_removals=True).outcome == "merged"
    assert "coupon" not in job.repository.read(ORDERS)


@with_queues
@pytest.mark.parametrize("complaint", ["dropped it", "in time"])
def test_such_a_change_is_not_left_in_the_queue(job, complaint, monkeypatch):
    job.begin_merged()
    job.sync(DROP)
    job.service.catch_up(job.service.pulls[-1])
    job.service.has_queue = True
    if complaint == "in time":
        monkeypatch.setattr("lookgen.network.retries.POLL_LIMIT", 0)
    else:
        job.service.queue_acts = job.service.drop_from_queue
    with pytest.raises(NeedsPersonError, match=complaint):
        job.merge(merge_removals=True)
    assert not job.service.pulls[-1].is_queued


@with_queues
def test_it_is_checked_again_if_the_target_moves_while_it_is_queued(job):
    def use_the_field(pull):
        job.service.queue_acts = None
        uses = 'include: "/base/main/*.view"\nview: +orders { dimension: c { sql: ${coupon} ;; } }'
        job.repository.commit({"x.lkml": uses})

    job.merge()
    job.service.has_queue, job.service.queue_acts = True, use_the_field
    with pytest.raises(NeedsPersonError, match="need mending"):
        job.merge(DROP, merge_removals=True)
    assert not job.service.pulls[-1].is_queued
