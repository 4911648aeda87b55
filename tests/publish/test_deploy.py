from contextlib import nullcontext, suppress

import pytest

from lookgen import LookgenError, NeedsPersonError
from tests.support.forges import first_is_quick, on_any_one, only_on
from tests.support.git_host import reply
from tests.support.job import ADD, DROP, ORDERS
from tests.support.workspace import codes


@pytest.fixture(autouse=True)
def with_webhook(job):
    job.service.deploy_secret = "hook"
    job.settings |= {"deploy_url": job.service.deploy_url, "deploy_secret": "hook"}


@pytest.mark.over_http
def test_looker_is_told_once_after_a_merge_and_not_of_peoples_own_commits(job):
    assert job.merge().summary.startswith("Merged and deployed")
    merged = job.repository.branches()["main"]
    job.repository.commit({"x.lkml": ""})
    assert (job.merge().deployed, job.service.deploys) == (False, [merged])
    assert all("Authorization" not in each.headers for each in job.service.requests if "webhooks" in each.path)


@on_any_one
def test_a_merge_that_completes_later_is_deployed_by_the_next_run(job):
    job.service.policy_met = False
    assert (job.merge().outcome, job.service.deploys) == ("waiting", [])
    job.service.meet_policy()
    assert not job.merge(dry_run=True).deployed
    assert job.merge().summary.startswith("Deployed an earlier merge. Nothing to do")
    assert (job.service.deploys, list(job.repository.branches())) == ([job.repository.branches()["main"]], ["main"])


@only_on("github")
def test_a_persons_merge_is_deployed_even_by_a_run_that_is_held(job):
    job.sync()
    job.service.merge_by_hand()
    job.held(DROP)
    assert job.service.deploys == [job.repository.branches()["main"]]


@only_on("github")
@pytest.mark.parametrize(
    "answer", [reply(403, {}), reply(307, {}, Location="/elsewhere"), reply(200, {"operations": [{"error": True}]})]
)
@pytest.mark.over_http
def test_a_refused_deploy_says_that_the_merge_stands_and_is_tried_by_the_next_run(job, answer):
    job.once("deploy", lambda _: answer)
    with pytest.raises(LookgenError, match="merged, but not deployed") as raised:
        job.merge()
    assert (raised.value.exit_code, raised.value.result.outcome) == (1, "merged")
    assert "webhooks" in job.service.requests[-1].path
    assert job.merge().deployed


@only_on("github")
def test_where_a_deploy_cannot_be_recorded_only_a_runs_own_merge_is_deployed(job):
    job.repository.git("config", "receive.hideRefs", "refs/lookgen")
    for is_deployed in (True, False):
        result = job.merge()
        unrecorded = ["deploy-not-recorded", *["merge-not-recorded"] * is_deployed]
        assert (result.deployed, codes(result)) == (is_deployed, unrecorded)


@only_on("github")
def test_advanced_deploy_mode_is_given_the_commit(job):
    job.merge(ADD, deploy_url=job.service.deploy_url + "/ref/{commit}")
    (path,) = (request.path for request in job.service.requests if "webhooks" in request.path)
    assert path.endswith(f"/deploy/ref/{job.repository.branches()['main']}")


@only_on("github")
def test_a_run_that_stops_still_deploys_an_earlier_merge_and_says_so(job):
    job.sync()
    job.service.merge_by_hand()
    with pytest.raises(LookgenError, match=r"(?s)would be deleted.*Deployed an earlier merge"):
        job.merge("DROP TABLE orders; DROP TABLE users")
    assert job.service.deploys == [job.repository.branches()["main"]]


@only_on("github")
def test_a_branch_that_cannot_be_deleted_just_now_does_not_stop_the_deploy(job):
    def refuse_pushes_once_merged(request):
        return reply(503, {}) if job.service.step_of(request) == "push" and job.service.pulls else None

    job.service.intercept = refuse_pushes_once_merged
    assert job.merge().deployed


@only_on("github")
def test_the_first_run_with_a_webhook_does_not_deploy_peoples_commits(job):
    job.merge(deploy_url="")
    job.repository.commit({"x.lkml": ""})
    assert (codes(job.merge()), codes(job.merge()), job.service.deploys) == (["deploy-not-due"], [], [])
    assert job.merge(ADD).deployed


@only_on("github")
def test_a_mended_address_deploys_what_the_wrong_one_did_not_and_no_more(job):
    with pytest.raises(LookgenError, match="merged, but not deployed"):
        job.merge(deploy_url=f"{job.service.origin}/wrong")
    assert job.merge().deployed
    job.repository.commit({"x.lkml": ""})
    assert not job.merge(deploy_url=job.service.deploy_url + "/branch/main").deployed


@only_on("github")
@pytest.mark.parametrize("path", ["mine.view.lkml", "base/main/mine.view.lkml", "d.dashboard.lookml", ORDERS])
@pytest.mark.parametrize("change", first_is_quick(DROP, "SELECT 1", "DROP TABLE orders; DROP TABLE users"))
def test_a_commit_that_does_not_parse_is_not_deployed_until_it_is_mended(job, path, change):
    job.sync()
    job.service.merge_by_hand()
    sound = job.repository.read(ORDERS) + "\n" if path == ORDERS else None
    job.repository.commit({path: sound.replace("{\n", "{{\n", 1) if sound else "- view: x {\n  ["})
    with pytest.raises(NeedsPersonError, match=f"not deployed, because {path} does not parse"):
        job.sync(change)
    assert job.service.deploys == []
    job.repository.commit({path: sound})
    with suppress(NeedsPersonError):
        job.sync()
    assert job.service.deploys == [job.repository.branches()["main"]]


@only_on("github")
def test_a_commit_that_lands_before_a_second_try_is_checked_too(job):
    job.once("deploy", lambda _: job.repository.commit({"x.lkml": "view: x {"}) and reply(503, {}))
    with pytest.raises(NeedsPersonError, match=r"(?s)Merged, not deployed.*x.lkml does not parse"):
        job.merge()
    assert job.service.deploys == []


@only_on("github")
@pytest.mark.parametrize(
    ("ending", "production", "is_deployed"),
    [
        ("", None, False),
        ("", "develop", True),
        ("/branch/main", None, False),
        ("/branch/develop", None, True),
        ("/ref/v1", "develop", False),
        ("/ref/{commit}", None, True),
    ],
)
def test_the_webhook_is_called_only_if_it_deploys_the_target(job, ending, production, is_deployed):
    job.repository.commit({"x.lkml": ""}, "develop")
    settings = {"target_branch": "develop", "production_branch": production}
    with nullcontext() if is_deployed else pytest.raises(NeedsPersonError, match=r"(?s)Merged, not dep.*would deploy"):
        assert job.merge(deploy_url=job.service.deploy_url + ending, **settings).deployed
    assert len(job.service.deploys) == is_deployed


@only_on("github")
@pytest.mark.parametrize("answer", [(200, {}, b""), (200, {}, b"OK"), reply(200, {"status": "up"}), reply(202, [])])
def test_an_answer_that_is_not_lookers_is_no_evidence_of_a_deploy(job, answer):
    job.once("deploy", lambda _: answer)
    result = job.merge()
    assert (result.deployed, codes(result)) == (False, ["deploy-unconfirmed"])
    assert result.summary.startswith("Merged, not deployed")
    assert job.merge().deployed


@only_on("github")
def test_a_wrong_secret_is_named_as_a_cause(job):
    with pytest.raises(LookgenError, match=r"HTTP 500.*LOOKGEN_DEPLOY_SECRET"):
        job.merge(deploy_secret="wrong")


@only_on("github")
def test_the_harmless_part_of_a_held_run_is_deployed(job):
    job.merge()
    with pytest.raises(NeedsPersonError, match="The harmless part is deployed") as raised:
        job.merge(DROP, "ALTER TABLE users ADD note TEXT")
    assert (raised.value.result.deployed, job.service.deploys[-1]) == (True, job.repository.branches()["main"])
