import pytest

from lookgen import LookgenError
from tests.support.forges import only_on
from tests.support.git_host import reply
from tests.support.job import ADD, DROP


@pytest.fixture(autouse=True)
def with_webhook(job):
    job.service.deploy_secret = "hook"
    job.settings |= {"deploy_url": job.service.deploy_url, "deploy_secret": "hook"}


def test_looker_is_told_once_after_a_merge_and_not_of_peoples_own_commits(job):
    assert job.merge().summary.startswith("Merged and deployed")
    merged = job.repository.branches()["main"]
    job.repository.commit({"x.lkml": ""})
    assert (job.merge().deployed, job.service.deploys) == (False, [merged])
    assert all("Authorization" not in each.headers for each in job.service.requests if "webhooks" in each.path)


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
def test_a_refused_deploy_says_that_the_merge_stands_and_is_tried_by_the_next_run(job, answer):
    job.once("deploy", lambda _: answer)
    with pytest.raises(LookgenError, match="merged, but not deployed") as raised:
        job.merge()
    assert (raised.value.exit_code, raised.value.result.outcome) == (1, "merged")
    assert "webhooks" in job.service.requests[-1].path
    assert job.merge().deployed


@only_on("github")
def test_where_a_deploy_cannot_be_recorded_every_run_deploys(job):
    job.repository.git("config", "receive.hideRefs", "refs/lookgen")
    assert [finding.code for finding in job.merge().findings] == ["deploy-not-recorded"]
    assert job.merge().deployed


@only_on("github")
def test_advanced_deploy_mode_is_given_the_commit(job):
    job.merge(ADD, deploy_url=job.service.deploy_url + "/ref/{commit}")
    (path,) = (request.path for request in job.service.requests if "webhooks" in request.path)
    assert path.endswith(f"/deploy/ref/{job.repository.branches()['main']}")


@only_on("github")
def test_a_run_that_stops_still_deploys_an_earlier_merge(job):
    job.merge(deploy_url="")
    with pytest.raises(LookgenError, match="would be deleted"):
        job.merge("DROP TABLE orders; DROP TABLE users")
    assert job.service.deploys == [job.repository.branches()["main"]]


@only_on("github")
def test_a_branch_that_cannot_be_deleted_just_now_does_not_stop_the_deploy(job):
    def refuse_pushes_once_merged(request):
        return reply(503, {}) if job.service.step_of(request) == "push" and job.service.pulls else None

    job.service.intercept = refuse_pushes_once_merged
    assert job.merge().deployed
