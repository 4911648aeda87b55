import pytest

from lookgen import LookgenError, NeedsPersonError, SettingsError
from tests.support.forges import on_any_one, only_on
from tests.support.git_host import reply
from tests.support.job import ADD, BRANCH, DROP, ORDERS

NO_WAREHOUSE = {"warehouse": "duckdb:////nowhere/x.duckdb"}


@pytest.mark.over_http
def test_additions_are_merged_and_the_next_run_does_nothing(job):
    result = job.merge()
    assert (result.outcome, result.deployed) == ("merged", False)
    assert result.summary.startswith("Merged, not deployed")
    assert job.repository.git("diff", result.commit, "main") == ""
    assert list(job.repository.branches()) == ["main"]
    writes = job.writes()
    assert job.merge().outcome == "unchanged"
    assert job.writes() == writes


@on_any_one
def test_a_removal_is_held_with_the_pull_request_open(job):
    job.begin_merged()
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
    job.begin_merged()
    job.service.policy_met = False
    assert job.held(DROP, merge_removals=True) == ["held-policy"]
    assert not job.service.pulls[-1].merges_itself


def test_auto_complete_is_cancelled_before_a_push(job):
    job.begin_merged()
    job.service.policy_met = False
    job.merge(ADD)
    at_push = []

    def watch(request):
        if request.path.endswith("git-receive-pack"):
            at_push.append(job.service.pulls[-1].merges_itself)

    job.service.intercept = watch
    assert job.held(DROP) == ["held-fields-removed"]
    assert (at_push, job.service.pulls[-1].merges_itself) == ([False], False)


@on_any_one
def test_auto_complete_is_cancelled_when_a_person_commits(job):
    job.service.policy_met = False
    job.merge()
    job.repository.commit({"x.lkml": ""}, BRANCH)
    assert job.held() == ["held-commit"]
    assert not job.service.pulls[-1].merges_itself


def test_only_the_commit_that_was_pushed_is_merged(job):
    job.once("merge", lambda _: job.repository.commit({"x.lkml": ""}, BRANCH) and None)
    assert job.held() == ["held-commit"]


@pytest.mark.parametrize("method", ["squash", "merge"])
def test_the_merge_method_and_message_are_settings(job, method):
    job.merge(merge_method=method, commit_message="chore: {changes}")
    parents, subject = job.repository.git("log", "-1", "--format=%P%n%s", "main").split("\n")
    assert (len(parents.split()), subject) == (1 if method == "squash" else 2, "chore: 2 views added")


@pytest.mark.parametrize(
    ("service", "settings"),
    [("azure", {}), ("github", {}), ("gitlab", {"commit_message": "chore: views\n\n{columns}"})],
    indirect=["service"],
)
def test_the_merged_commit_names_the_columns(job, settings):
    job.begin_merged()
    job.merge("ALTER TABLE orders ADD note TEXT", **settings)
    assert job.repository.git("log", "-1", "--format=%b", "main").startswith("Columns added:\n- orders: note")


@only_on("github", "gitlab")
def test_a_branch_that_must_be_up_to_date_is_rebuilt(job):
    job.service.needs_up_to_date = True
    job.sync()
    job.repository.commit({"x.lkml": ""})
    assert (job.merge().outcome, len(job.service.pulls)) == ("merged", 1)


@only_on("github")
def test_where_auto_merge_is_not_allowed_the_merge_is_held_with_that_reason(job):
    job.service.policy_met = job.service.allows_auto_merge = False
    with pytest.raises(NeedsPersonError, match="review or check is missing; Auto merge is not allowed"):
        job.merge()


@only_on("gitlab")
def test_a_role_that_may_not_merge_is_not_taken_for_a_bad_token(job):
    job.service.may_merge = False
    with pytest.raises(NeedsPersonError, match="role may not merge"):
        job.merge()


@only_on("azure")
def test_a_merge_that_never_finishes_is_not_called_merged(job, monkeypatch):
    job.once("merge", lambda _: monkeypatch.setattr("lookgen.network.retries.POLL_LIMIT", 0))
    monkeypatch.setattr(job.service, "complete", lambda pull: None)
    with pytest.raises(LookgenError, match="has not finished the merge"):
        job.merge(deploy_url=job.service.deploy_url)
    assert job.service.deploys == []


@only_on("azure")
def test_plain_git_pushes_the_branch_and_fast_forwards_on_request(job):
    assert job.sync(forge="git").outcome == "proposed"
    job.repository.commit({"x.lkml": ""})
    result = job.merge(forge="git")
    assert job.repository.branches() == {"main": result.commit}
    assert (job.service.pulls, "x.lkml" in job.repository.files()) == ([], True)
    with pytest.raises(NeedsPersonError):
        job.merge(DROP, forge="git")


@only_on("azure")
def test_plain_git_starts_afresh_after_a_squash(job):
    job.sync(forge="git")
    job.repository.commit({"x.lkml": ""}, BRANCH)
    assert job.held(forge="git") == ["held-commit"]
    job.repository.merge("main", BRANCH, squash=True)
    assert job.merge(ADD, forge="git").outcome == "merged"


@on_any_one
def test_auto_complete_is_cancelled_when_the_guard_stops_the_run(job):
    job.begin_merged()
    job.service.policy_met = False
    job.merge(ADD)
    with pytest.raises(NeedsPersonError, match="would be deleted"):
        job.merge("DROP TABLE orders; DROP TABLE users")
    assert not job.service.pulls[-1].merges_itself


@only_on("azure")
def test_plain_git_withdraws_a_branch_that_it_may_not_delete(job):
    job.repository.forbid_force()
    job.merge(forge="git")
    job.sync(ADD, forge="git")
    assert job.sync("ALTER TABLE orders DROP note", forge="git").outcome == "closed"
    assert (job.repository.git("diff", "main", BRANCH), job.sync(forge="git").outcome) == ("", "unchanged")


@on_any_one
def test_auto_complete_is_cancelled_when_the_projects_settings_stop_the_run(job):
    job.service.policy_met = False
    job.merge()
    assert job.sync().outcome == "waiting"
    job.repository.commit({"lookgen.yml": "include: [orders]"})
    with pytest.raises(SettingsError, match="outside this run's selection"):
        job.merge()
    assert not job.service.pulls[-1].merges_itself


@pytest.mark.parametrize(
    ("service", "fault"),
    [("azure", {"command": ["false"]}), ("github", NO_WAREHOUSE), ("gitlab", NO_WAREHOUSE)],
    indirect=["service"],
)
def test_auto_complete_is_cancelled_when_a_run_cannot_finish(job, fault):
    job.service.policy_met = False
    job.merge()
    assert job.service.pulls[-1].merges_itself
    with pytest.raises(LookgenError):
        job.merge(**fault)
    assert not job.service.pulls[-1].merges_itself


@only_on("azure")
def test_auto_complete_is_not_left_on_a_commit_that_slipped_in(job):
    def slip_in(request):
        if request.path.lower().endswith("connectiondata"):
            job.repository.commit({"x.lkml": ""}, BRANCH)

    job.service.policy_met, job.service.intercept = False, slip_in
    assert (job.held(), job.service.pulls[-1].merges_itself) == (["held-commit"], False)


@only_on("github")
def test_a_run_that_waits_gives_the_services_reason(job):
    job.service.policy_met = False
    assert all("a required review or check is missing" in run().summary for run in (job.merge, job.merge, job.sync))


def test_a_week_of_waiting_needs_a_person(job):
    job.service.policy_met = False
    job.merge()
    job.service.pulls[-1].opened = "2020-01-01T00:00:00Z"
    with pytest.raises(NeedsPersonError, match="over 7 days"):
        job.merge()


def test_a_draft_stays_one_and_is_not_merged(job):
    job.sync()
    job.service.pulls[-1].is_draft = True
    assert (job.held(ADD), job.service.pulls[-1].is_draft) == (["held-draft"], True)


@on_any_one
def test_a_merge_that_did_not_happen_is_not_claimed(job):
    def close_and_exclude(request):
        job.service.close_by_hand()
        job.duck.run("ALTER TABLE orders DROP note")
        return reply(503, {})

    job.merge()
    job.once("merge", close_and_exclude)
    assert job.merge(ADD).outcome == "unchanged"
