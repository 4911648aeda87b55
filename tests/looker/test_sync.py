"""What Looker says decides a merge."""

import pytest

import lookgen
from tests.support.git_host import reply
from tests.support.job import ADD, BRANCH, DROP, ORDERS, Job
from tests.support.looker_api import query

MODEL = 'connection: "shop"\ninclude: "/base/**/*.view"\nexplore: orders {}\n'


@pytest.fixture
def job(azure, duck_in_memory, looker):
    job = Job(azure, duck_in_memory, over_http=False)
    job.begin_merged()
    job.repository.commit({"shop.model.lkml": MODEL})
    job.settings |= {"looker_url": looker.origin, "merge_removals": True}
    looker.remote = job.repository
    return job


def error(message, line=1, severity="error"):
    return {"severity": severity, "kind": "error", "message": message, "file_path": "bi/a.lkml", "line_number": line}


def test_a_removal_that_nothing_uses_merges(job, looker):
    looker.add_look("Revenue", query("orders.sum_amount"))
    assert job.merge(DROP).outcome == "merged"
    assert "No use was found" in job.service.pulls[-1].description


def test_a_removal_in_use_is_held_and_the_pull_request_links_to_what_uses_it(job, looker):
    looker.add_look("Coupons](x) @ana", query("orders.coupon"))
    looker.history.append((query("orders.coupon"), 1200, 5))
    assert job.held(DROP, "ALTER TABLE orders DROP amount") == ["held-fields-removed"]
    text = job.service.pulls[-1].description
    link = f"[`Coupons](x`) `@ana`]({looker.origin}/looks/1)"
    assert f"- `orders.coupon` was queried 1,200 times in 90 days, and is used by Look {link}.\n" in text
    assert "Looker shows it in use" in text
    assert "### Removed\n- orders: column amount is removed" in text


def test_a_removal_is_held_when_it_was_only_queried_or_looker_fails(job, looker):
    looker.history.append((query("orders.coupon"), 1, 5))
    assert job.held(DROP) == ["held-fields-removed"]
    looker.history.clear()
    looker.intercept = lambda request: reply(503, {})
    assert job.held() == ["held-fields-removed"]
    assert "Looker could not tell whether it is in use" in job.service.pulls[-1].description


def test_an_unused_removal_still_waits_without_merge_removals(job):
    assert job.held(DROP, merge_removals=False) == ["held-fields-removed"]


def test_a_run_that_starts_again_does_not_ask_again(job, looker):
    job.once("merge", lambda request: reply(503, {}))
    assert job.merge(DROP).outcome == "merged"
    assert sum(map(job.service.is_merge, job.service.requests)) == 3
    assert len(looker.requests) == 11


def test_the_clone_cannot_name_a_looker(job, looker):
    job.repository.commit({"lookgen.yml": f"looker_url: {looker.origin}\nlooker_validate: true"})
    result = job.merge(DROP, looker_url=None)
    assert [finding.code for finding in result.findings] == ["setting-ignored"]
    assert looker.requests == []


def test_old_errors_and_new_warnings_do_not_hold_and_the_workspace_is_put_back(job, looker):
    looker.add_look("Mended", query("orders.note"))
    looker.add_look("Broken", query("orders.never"))
    looker.lookml_errors = lambda files: [error("old", len(str(files))), error(str(files), severity="warning")]
    assert job.merge(ADD, looker_validate=True).outcome == "merged"
    assert [each.path.rpartition("/")[2] for each in looker.requests].count("validate") == 2
    assert (looker.branch, looker.is_signed_out) == ("dev-personal", True)


def test_a_new_lookml_error_holds_until_the_branch_is_without_it(job, looker):
    looker.lookml_errors = lambda files: [error("Bad note", 7)] * ("note" in str(files))
    assert job.held(ADD, looker_validate=True) == ["held-looker-lookml"]
    assert "at `a.lkml:7`: Bad note" in job.service.pulls[-1].description
    assert job.merge("ALTER TABLE orders RENAME note TO remark", looker_validate=True).outcome == "merged"


def test_content_that_only_the_validator_finds_holds(job, looker):
    looker.add_look("Coupons", query("orders.coupon"))
    looker.intercept = lambda request: reply(200, []) if request.path.endswith(("/json", "/looks/search")) else None
    assert job.held(DROP, looker_validate=True) == ["held-looker-content"]
    assert "Look 1 (Coupons) would break" in job.service.pulls[-1].description


def test_a_token_that_expires_does_not_get_production_validated_instead(job, looker):
    looker.lookml_errors = lambda files: [error("Bad note")] * ("note" in str(files))
    pending = [looker.expire_tokens]
    looker.intercept = lambda request: pending.pop()() if pending and request.path.endswith("/validate") else None
    assert job.held(ADD, looker_validate=True) == ["held-looker-lookml"]


def test_somebody_else_in_the_workspace_voids_the_validation(job, looker):
    def switch(request):
        if request.path.endswith("/content_validation"):
            looker.repository.git("branch", "theirs", BRANCH)
            looker.branch = "theirs"

    looker.intercept = switch
    assert job.held(ADD, looker_validate=True) == ["held-looker-unchecked"]
    assert looker.branch == "theirs"


def test_a_validator_that_fails_or_skips_a_model_holds(job, looker):
    looker.not_validated = [{"name": "shop"}]
    assert job.held(ADD, looker_validate=True) == ["held-looker-unchecked"]
    looker.requests.clear()
    looker.intercept = lambda request: reply(504, {}) if request.path.endswith("/validate") else None
    assert job.held(looker_validate=True) == ["held-looker-unchecked"]
    assert sum(each.path.endswith("/validate") for each in looker.requests) == 1
    assert looker.branch == "dev-personal"


@pytest.mark.parametrize(("method", "status"), [("GET", 404), ("PUT", 422)])
def test_a_user_with_no_copy_of_the_project_is_told_to_make_one(job, looker, method, status):
    looker.intercept = lambda request: (
        reply(status, {}) if request.method == method and request.path.endswith("/git_branch") else None
    )
    assert job.held(ADD, looker_validate=True) == ["held-looker-unchecked"]
    assert "Create Developer Copy" in job.service.pulls[-1].description


def test_a_project_that_the_models_do_not_give_can_be_named(job, looker):
    looker.models.clear()
    assert job.held(ADD, looker_validate=True) == ["held-looker-unchecked"]
    assert job.merge(looker_validate=True, looker_project="bi").outcome == "merged"


def test_nothing_is_validated_unless_a_merge_is_due(job, looker):
    job.merge(looker_validate=True)
    job.sync(ADD, looker_validate=True)
    assert looker.requests == []
    with pytest.raises(lookgen.SettingsError, match="looker_validate needs looker_url"):
        job.merge(looker_validate=True, looker_url=None)


def test_each_lane_is_judged_on_one_answer_and_the_one_that_merges_is_validated(job, looker):
    job.merge("ALTER TABLE users ADD nickname TEXT")
    looker.add_look("Coupons", query("orders.coupon"))
    with pytest.raises(lookgen.NeedsPersonError):
        job.merge(DROP, "ALTER TABLE users DROP nickname", looker_validate=True)
    assert "nickname" not in job.repository.read("base/main/users.view.lkml")
    assert "coupon" in job.repository.read(ORDERS)
    assert sum("/queries" in each.path for each in looker.requests) == 3
    checked_out = [each.json["name"] for each in looker.requests if each.method == "PUT"]
    assert checked_out == [f"{BRANCH}-harmless", "dev-personal"]


def test_the_demo_leaves_the_looker_of_the_environment_alone(looker, monkeypatch, tmp_path):
    monkeypatch.setenv("LOOKERSDK_BASE_URL", looker.origin)
    assert lookgen.demo(folder=tmp_path / "demo").steps[-1][1].outcome == "held"
    assert looker.requests == []
