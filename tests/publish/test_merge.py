import pytest

from lookgen import LookgenError, NeedsPersonError
from lookgen.publish import azure
from tests.support.git_host import reply
from tests.support.job import BRANCH, ORDERS

ADD, DROP = "ALTER TABLE orders ADD note TEXT", "ALTER TABLE orders DROP coupon"


def test_additions_are_merged_and_the_next_run_does_nothing(job):
    result = job.merge()
    assert (result.outcome, result.deployed) == ("merged", False)
    assert result.summary.startswith("Merged, not deployed")
    assert job.repository.git("diff", result.commit, "main") == ""
    assert list(job.repository.branches()) == ["main"]
    writes = job.writes()
    assert job.merge().outcome == "unchanged"
    assert job.writes() == writes


def test_a_removal_is_held_with_the_pull_request_open(job):
    job.merge()
    assert job.held(DROP) == ["held-fields-removed"]
    assert job.service.pulls[-1].is_open
    assert "column coupon is removed" in job.service.pulls[-1].description
    assert job.merge(merge_removals=True).outcome == "merged"


def test_an_addition_waits_on_policies_and_never_bypasses_them(job):
    job.service.policy_met = False
    assert job.merge().outcome == "waiting"
    assert job.merge().outcome == "waiting"
    assert ORDERS not in job.repository.files()
    job.service.meet_policy()
    assert ORDERS in job.repository.files()


def test_only_pure_additions_are_left_to_auto_complete(job):
    job.merge()
    job.service.policy_met = False
    assert job.held(DROP, merge_removals=True) == ["held-policy"]
    assert not job.service.pulls[-1].merges_itself


def test_auto_complete_is_cancelled_before_a_push(job):
    job.merge()
    job.service.policy_met = False
    job.merge(ADD)
    at_push = []

    def watch(request):
        if request.path.endswith("git-receive-pack"):
            at_push.append(job.service.pulls[-1].merges_itself)

    job.service.intercept = watch
    assert job.held(DROP) == ["held-fields-removed"]
    assert (at_push, job.service.pulls[-1].merges_itself) == ([False], False)


def test_auto_complete_is_cancelled_when_a_person_commits(job):
    job.service.policy_met = False
    job.merge()
    job.repository.commit({"x.lkml": ""}, BRANCH)
    assert job.held() == ["held-commit"]
    assert not job.service.pulls[-1].merges_itself


def test_only_the_commit_that_was_pushed_is_merged(job):
    def slip_in(request):
        if job.service.is_merge(request):
            job.repository.commit({"x.lkml": ""}, BRANCH)

    job.service.intercept = slip_in
    assert job.held() == ["held-branch-moved"]


def test_a_merge_that_never_finishes_is_not_called_merged(job, monkeypatch):
    monkeypatch.setattr(azure, "MERGE_LIMIT", 1)
    monkeypatch.setattr(job.service, "_complete", lambda pull: None)
    with pytest.raises(LookgenError, match="has not finished the merge"):
        job.merge(deploy_url=job.service.deploy_url)
    assert job.service.deploys == []


def test_looker_is_told_after_the_merge(job):
    job.service.deploy_secret = "hook"
    result = job.merge(deploy_url=job.service.deploy_url, deploy_secret="hook")
    assert (result.deployed, job.service.deploys) == (True, [job.repository.branches()["main"]])
    assert "Authorization" not in job.service.requests[-1].headers


@pytest.mark.parametrize(
    "answer",
    [
        reply(403, {}),
        reply(307, {}, Location="/elsewhere"),
        (200, {"Content-Type": "text/html"}, b"<html>Sign in"),
    ],
)
def test_a_refused_deploy_fails_and_says_that_the_merge_stands(job, answer):
    job.service.intercept = lambda request: answer if "webhooks" in request.path else None
    with pytest.raises(LookgenError, match="merged, but not deployed") as raised:
        job.merge(deploy_url=job.service.deploy_url)
    assert (raised.value.exit_code, raised.value.result.outcome) == (1, "merged")
    assert "webhooks" in job.service.requests[-1].path


def test_plain_git_pushes_the_branch_and_fast_forwards_on_request(job):
    assert job.sync(forge="git").outcome == "proposed"
    job.repository.commit({"x.lkml": ""})
    result = job.merge(forge="git")
    assert job.repository.branches() == {"main": result.commit}
    assert (job.service.pulls, "x.lkml" in job.repository.files()) == ([], True)
    with pytest.raises(NeedsPersonError):
        job.merge(DROP, forge="git")


def test_plain_git_starts_afresh_after_a_squash(job):
    job.sync(forge="git")
    job.repository.commit({"x.lkml": ""}, BRANCH)
    assert job.held(forge="git") == ["held-commit"]
    job.repository.merge("main", BRANCH, squash=True)
    assert job.merge(ADD, forge="git").outcome == "merged"


def test_auto_complete_is_cancelled_when_the_guard_stops_the_run(job):
    job.merge()
    job.service.policy_met = False
    job.merge(ADD)
    with pytest.raises(NeedsPersonError, match="would be deleted"):
        job.merge("DROP TABLE orders; DROP TABLE users")
    assert not job.service.pulls[-1].merges_itself
