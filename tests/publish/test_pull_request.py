"""One branch and one pull request, over many runs."""

import json
import re

import pytest

from lookgen import LookgenError, NeedsPersonError, SettingsError
from tests.support.forges import on_any_one, only_on
from tests.support.git_host import git, reply
from tests.support.job import ADD, BRANCH, ORDERS

ADD_MORE = "ALTER TABLE orders ADD more TEXT"
FIX = {"refinements/orders.lkml": "# A fix\n"}


def test_the_first_run_opens_a_pull_request_with_only_base_in_it(job):
    result = job.sync()
    (pull,) = job.service.pulls
    assert (result.outcome, pull.is_open) == ("proposed", True)
    assert result.pull_request.endswith("/1")
    assert job.repository.git("diff", "--name-only", "main", BRANCH).split() == [
        ORDERS,
        "base/main/users.view.lkml",
    ]
    assert "view orders" in pull.description


@pytest.mark.over_http
def test_a_second_run_writes_nothing_even_if_the_target_has_moved(job):
    job.sync()
    job.repository.commit(FIX)
    writes = job.writes()
    assert job.sync().outcome == "proposed"
    assert job.writes() == writes


def test_a_later_change_updates_the_same_pull_request(job):
    job.begin_merged()
    job.sync(ADD)
    job.sync(ADD_MORE)
    _, pull = job.service.pulls
    assert "column note" in pull.description
    assert "column more" in pull.description
    assert job.repository.git("rev-list", "--count", f"main..{BRANCH}") == "1"


def test_a_pull_request_that_is_no_longer_needed_is_closed_and_may_come_back(job):
    job.begin_merged()
    job.sync(ADD)
    assert job.sync("ALTER TABLE orders DROP note").outcome == "closed"
    assert (job.service.pulls[-1].is_open, list(job.repository.branches())) == (False, ["main"])
    assert job.sync(ADD).outcome == "proposed"


@pytest.mark.over_http
def test_a_pull_request_that_a_person_closed_stays_closed_until_the_output_changes(job):
    job.sync()
    job.service.close_by_hand()
    job.repository.commit(FIX)
    writes = job.writes()
    assert job.merge().outcome == "declined"
    assert job.writes() == writes
    assert job.sync(ADD).outcome == "proposed"
    assert [pull.is_open for pull in job.service.pulls] == [False, True]


@on_any_one
def test_later_runs_add_to_a_persons_commit_and_do_not_merge_it(job):
    job.sync()
    theirs = job.repository.commit(FIX, BRANCH)
    assert job.held() == ["held-commit"]
    assert job.repository.branches()[BRANCH] == theirs
    job.repository.commit({"other.lkml": ""})
    assert job.held(ADD) == ["held-commit"]
    job.repository.git("merge-base", "--is-ancestor", theirs, BRANCH)
    assert {*FIX, "other.lkml"} < set(job.repository.files(BRANCH))
    assert "note" in job.repository.read(ORDERS, BRANCH)
    tip = job.repository.branches()[BRANCH]
    job.sync()
    assert job.repository.branches()[BRANCH] == tip


@on_any_one
def test_a_persons_commit_keeps_the_pull_request_open_when_the_change_is_undone(job):
    job.begin_merged()
    job.sync(ADD)
    job.repository.commit(FIX, BRANCH)
    job.sync("ALTER TABLE orders DROP note")
    assert job.service.pulls[-1].is_open
    assert job.repository.git("diff", "--name-only", "main", BRANCH).split() == list(FIX)


@pytest.mark.parametrize("squash", [True, False])
def test_the_branch_starts_afresh_once_a_persons_commit_is_merged(job, squash):
    job.sync()
    job.repository.commit(FIX, BRANCH)
    job.service.merge_by_hand(squash=squash, delete_branch=False)
    job.repository.commit({"refinements/orders.lkml": "# Changed since\n"})
    assert job.merge(ADD).outcome == "merged"
    assert job.repository.read("refinements/orders.lkml") == "# Changed since"


@on_any_one
def test_a_persons_commit_that_conflicts_is_left_alone(job):
    job.sync()
    theirs = job.repository.commit(FIX, BRANCH)
    job.repository.commit({"refinements/orders.lkml": "# Another\n"})
    with pytest.raises(NeedsPersonError, match=r"conflicts .* refinements/orders.lkml"):
        job.sync(ADD)
    assert job.repository.branches()[BRANCH] == theirs


@on_any_one
def test_a_commit_pushed_during_the_run_is_not_overwritten(job):
    job.sync()
    theirs = []

    def push_first(request):
        if request.query.get("service") == "git-receive-pack" and not theirs:
            theirs.append(job.repository.commit(FIX, BRANCH))

    job.service.intercept = push_first
    job.sync(ADD)
    assert [job.repository.git("rev-parse", f"{BRANCH}^")] == theirs


def test_a_narrower_run_does_not_drop_anothers_pending_changes(job):
    job.begin_merged()
    job.sync(ADD)
    branches = job.repository.branches()
    with pytest.raises(SettingsError, match=r"(?s)\(orders\).*own --branch"):
        job.sync(include="users")
    assert (job.repository.branches(), job.service.pulls[-1].is_open) == (branches, True)
    for _ in range(2):
        assert job.sync("ALTER TABLE users ADD IF NOT EXISTS x INT", include="users", branch="a+b#c").commit
    assert [pull.source for pull in job.service.pulls if pull.is_open] == [BRANCH, "a+b#c"]


@on_any_one
@pytest.mark.over_http
def test_a_dry_run_changes_nothing(job):
    result = job.merge(dry_run=True)
    assert (result.outcome, job.writes()) == ("preview", [])
    assert "+view: orders {" in result.diff


def test_a_large_change_fits_in_the_description(job):
    job.sync("".join(f"CREATE TABLE a_table_with_a_long_name_{index} (id INT);" for index in range(90)))
    assert "92 views added" in job.service.pulls[0].description


@on_any_one
def test_a_job_for_another_folder_or_with_prune_does_not_drop_pending_changes(job):
    job.repository.commit({"b/x.lkml": ""})
    job.sync()
    for settings in ({"project": "b"}, {"include": "users", "prune": True}):
        with pytest.raises(SettingsError, match="own --branch"):
            job.sync(**settings)


@on_any_one
def test_a_persons_copy_of_a_generated_file_stays_and_their_edit_of_one_is_reported(job):
    job.begin_merged()
    job.sync(ADD)
    text = job.repository.read(ORDERS, BRANCH) + "\n"
    copy = text.replace("view: orders {", "view: big {")
    job.repository.commit({"views/big.view.lkml": copy, ORDERS: text.replace("type: count", "type: sum")}, BRANCH)
    found = [(finding.code, finding.place) for finding in job.sync().findings if finding.severity != "note"]
    assert found == [("edit-overwritten", ORDERS)]
    assert job.repository.read("views/big.view.lkml", BRANCH) == copy.strip()


@only_on("azure")
def test_a_branch_that_lookgen_never_wrote_to_is_not_deleted(job):
    job.merge(forge="git")
    job.repository.git("branch", "develop", "main")
    assert job.sync(forge="git", branch="develop").outcome == "unchanged"
    assert "develop" in job.repository.branches()


def test_title_labels_reviewers_and_author_are_settings(job):
    author = "Analyst <analyst@example.com>"
    result = job.sync(title="BI: {changes}", labels="bi, bot", reviewers=["ana", "gone", "bo"], commit_author=author)
    (pull,) = job.service.pulls
    assert (pull.title, pull.labels, pull.reviewers) == ("BI: 2 views added", ["bi", "bot"], ["ana", "bo"])
    assert [finding.message[:26] for finding in result.findings] == ["no review is asked of gone"]
    assert job.repository.git("log", "-1", "--format=%an <%ae> %cn %s", BRANCH) == f"{author} Analyst {pull.title}"
    assert job.merge(ADD).outcome == "merged"  # the commit was still lookgen's own


@only_on("github")
def test_a_commit_that_a_person_amended_is_theirs(job, tmp_path):
    job.sync()
    git(tmp_path, "clone", "--branch", BRANCH, job.repository.path, "work")
    (tmp_path / "work/shop.model.lkml").write_text(mine := 'connection: "shop"  # Mine')
    git(tmp_path / "work", "commit", "--all", "--amend", "--no-edit")
    git(tmp_path / "work", "push", "--force")
    assert job.held(ADD) == ["held-commit"]
    assert job.repository.read("shop.model.lkml", BRANCH) == mine


@on_any_one
def test_text_from_the_warehouse_mentions_nobody_and_runs_nothing(job):
    job.sync('CREATE TABLE "@all fixes #1" ("/merge" INT)')
    job.service.merge_by_hand()
    job.sync('ALTER TABLE orders ADD "@ana" INT; ALTER TABLE orders ADD "x\n/close" INT; DROP TABLE "@all fixes #1"')
    pull = job.service.pulls[-1]
    outside_code = re.sub("`[^`]*`", "", pull.title + pull.description)
    assert "@ana" in pull.description
    assert not re.search(r"@|#\d|/close", outside_code)


def test_a_job_for_another_target_does_not_push_into_an_open_pull_request(job):
    job.sync()
    job.repository.git("branch", "dev", "main")
    branches = job.repository.branches()
    with pytest.raises(SettingsError, match='open into "main"'):
        job.sync(ADD, target_branch="dev")
    assert job.repository.branches() == branches


def test_json_that_is_not_the_apis_is_an_error_of_lookgens(job):
    odd = reply(200, {"message": "maintenance"})
    job.service.intercept = lambda request: (
        odd if request.method == "GET" and job.service.step_of(request) == "list" else None
    )
    with pytest.raises(LookgenError, match="not its API's"):
        job.sync()


@only_on("azure")
@pytest.mark.parametrize(
    ("name", "count", "title"),
    [("t", 60, "{changes}"), ("t", 145, "x" * 140), ("注文 <&'>", 145, "😀" * 140)],
    ids=["small tables", "longest marker and title", "other scripts"],
)
def test_a_person_can_complete_the_largest_pull_request(job, name, count, title):
    job.sync(";".join(f'CREATE TABLE "{name}{number}" (id INT)' for number in range(count)), title=title)
    (pull,) = job.service.pulls
    options = {
        "mergeCommitMessage": f"Merged PR 1234567: {pull.title}\n\n{pull.description}\n\nRelated work items: #1234567",
        "mergeStrategy": "noFastForward",
        "bypassReason": "",
        "autoCompleteIgnoreConfigIds": [],
    }
    flags = "bypassPolicy deleteSourceBranch squashMerge transitionWorkItems triggeredByAutoComplete"
    as_json = re.sub("[<>&']", "u0003c", json.dumps(options | dict.fromkeys(flags.split(), False)))
    assert 3000 < len(as_json) < 4000
    assert pull.description.rstrip().endswith(" more")
