"""The harmless part of a held run merges, and what a person refused does not."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial

import pytest
import yaml

import lookgen
from lookgen import NeedsPersonError
from tests.support.faults import FAULTS
from tests.support.forges import first_is_quick, on_any_one, only_on
from tests.support.git_host import git
from tests.support.job import ADD, BRANCH, DROP, ORDERS

USERS = "base/main/users.view.lkml"
NEWS, MORE_NEWS = "ALTER TABLE users ADD nick TEXT", "ALTER TABLE users ADD town TEXT"


def held(job, *statements, **settings):
    with pytest.raises(NeedsPersonError) as raised:
        job.merge(*statements, **settings)
    return raised.value.result


def codes_of(result):
    return sorted({hold.code for hold in result.holds})


def open_pulls(job):
    return [pull for pull in job.service.pulls if pull.is_open]


def by_hand(job, tmp_path, *commands):
    work = tmp_path / f"hand{len(list(tmp_path.iterdir()))}"
    git(tmp_path, "clone", "--quiet", job.repository.path, work)
    for command in commands:
        git(work, *command.split())
    git(work, "push", "--quiet", "--force", "origin", "HEAD:main")


def plain_git(job):
    return {"repo": str(job.repository.path), "forge": "git"}


@pytest.mark.over_http
def test_a_held_view_stops_no_other(job):
    job.begin_merged()
    result = held(job, DROP, NEWS)
    assert ("nick" in job.repository.read(USERS), "coupon" in job.repository.read(ORDERS)) == (True, True)
    assert (result.written, result.harmless_part.written, bool(result.merged_commit)) == ([ORDERS], [USERS], True)
    assert job.repository.git("diff", "--name-only", "main", BRANCH) == ORDERS

    branches, writes = job.repository.branches(), len(job.writes())
    assert held(job).harmless_part is None
    assert (job.repository.branches(), len(job.writes())) == (branches, writes)
    held(job, MORE_NEWS)
    assert job.repository.git("rev-parse", f"{BRANCH}~") == job.repository.branches()["main"]
    assert len(open_pulls(job)) == 1


@on_any_one
def test_a_removal_that_breaks_lookml_is_told_from_those_that_do_not(job):
    job.merge("CREATE TABLE a (id INT, x TEXT); CREATE TABLE z (id INT, x TEXT)")
    job.repository.commit({"r.lkml": "view: +orders { dimension: c { sql: ${coupon} ;; } }"})
    result = held(job, DROP, "ALTER TABLE a DROP x", "ALTER TABLE z DROP x", merge_removals=True)
    assert (result.written, len(result.harmless_part.written)) == ([ORDERS], 2)


@on_any_one
def test_what_depends_on_a_held_view_waits_with_it(job):
    job.merge(explores=True)
    tables = "CREATE TABLE vault (id INT PRIMARY KEY, ssn TEXT); CREATE TABLE keys (id INT REFERENCES vault (id))"
    result = held(job, tables, "ALTER TABLE orders RENAME TO order_list", explores=True)
    assert result.harmless_part.written == ["base/main/keys.view.lkml"]


@on_any_one
def test_the_harmless_lane_forgets_no_protection_and_takes_no_unreviewed_rule(job):
    rule = "tables: {orders: {columns: {coupon: {exclude: true}}}}"
    job.repository.commit({"lookgen.yml": rule})
    job.merge("CREATE TABLE shops (id INT)")
    held(job, "ALTER TABLE orders RENAME coupon TO voucher", NEWS)
    job.repository.commit({"lookgen.yml": rule.replace("{orders", "{users: {label: Mine}, orders")}, BRANCH)
    result = held(job, "ALTER TABLE shops ADD town TEXT")
    assert (result.harmless_part.written, codes_of(result)) == (
        ["base/main/shops.view.lkml"],
        ["held-commit", "held-was-withheld"],
    )


@on_any_one
def test_a_harmless_part_that_waits_on_a_policy_is_withdrawn_when_it_no_longer_holds(job):
    job.begin_merged()
    job.service.policy_met = False
    assert held(job, DROP, NEWS).harmless_part.outcome == "waiting"
    held(job, "ALTER TABLE users RENAME nick TO ssn")
    assert [(pull.source, pull.merges_itself) for pull in open_pulls(job)] == [(BRANCH, False)]


@pytest.mark.engines
def test_a_declined_column_outlasts_a_hundred_pull_requests_and_a_rule_settles_it(job):
    job.begin_merged()
    job.sync(ADD)
    job.service.close_by_hand()
    assert job.merge().outcome == "declined"
    pulls = job.service.pulls
    pulls += [replace(pulls[0], number=len(pulls) + later + 1) for later in range(120)]

    result = held(job, NEWS)
    assert (codes_of(result), "nick" in job.repository.read(USERS)) == (["held-declined"], True)
    job.service.close_by_hand()
    assert (job.merge(MORE_NEWS).outcome, open_pulls(job), "note" in job.repository.read(ORDERS)) == (
        "merged",
        [],
        False,
    )
    rule = yaml.safe_load(result.holds[0].fix.split("`")[1])
    assert job.merge("ALTER TABLE orders ADD tax INT", **rule).outcome == "merged"


@on_any_one
@pytest.mark.parametrize("undo", ["revert --no-edit HEAD", "reset --hard HEAD~"])
@pytest.mark.parametrize("change", first_is_quick(ADD, DROP, "CREATE TABLE shops (id INT)"))
def test_a_merge_that_a_person_took_back_is_not_made_again(job, tmp_path, undo, change):
    job.begin_merged()
    job.settings |= {"merge_removals": True, **({} if change == ADD else plain_git(job))}
    (path,) = job.merge(change).written
    by_hand(job, tmp_path, undo)
    assert job.held() == ["held-reverted"]
    assert held(job, NEWS).written == [path]
    assert job.held() == ["held-reverted"]


@on_any_one
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("dimension: coupon {", "dimension: coupon {\n    hidden: yes"),
        ("dimension: coupon {", "# Ask finance.\n  dimension: coupon {"),
        ("# end of record", "# end of record\nview: mine {}"),
    ],
)
def test_an_edit_by_hand_is_not_written_over(job, old, new):
    job.begin_merged()
    job.repository.commit({ORDERS: job.repository.read(ORDERS).replace(old, new)})
    assert job.held(merge_removals=True) == ["held-edited"]


@on_any_one
def test_an_edit_that_is_amended_into_lookgens_commit_is_not_written_over(job):
    job.begin_merged()
    job.merge(NEWS)
    git = job.repository.git
    message, parent = git("log", "-1", "--format=%B", "main"), git("rev-parse", "main^")
    job.repository.commit({USERS: job.repository.read(USERS).replace("nick {", "nick {\n    hidden: yes") + "\n"})
    git("update-ref", "refs/heads/main", git("commit-tree", "main^{tree}", "-p", parent, "-m", message))
    assert job.held() == ["held-edited"]
    job.service.merge_by_hand()
    assert job.merge(MORE_NEWS).outcome == "merged"


@on_any_one
def test_the_refinement_that_a_hold_gives_settles_an_edit(job):
    job.repository.commit({"shop.model.lkml": 'include: "/base/**/*.lkml" include: "/r*.lkml"'})
    job.merge()
    job.repository.commit({ORDERS: job.repository.read(ORDERS).replace('${TABLE}."coupon" ;;', "'***' ;;", 1)})
    job.repository.commit({"r.lkml": held(job).holds[0].fix.split("`")[1]})
    assert job.merge().outcome == "merged"


def test_what_a_person_merged_by_hand_is_no_refusal(job):
    job.begin_merged()
    job.merge(ADD)
    job.held("ALTER TABLE orders DROP note")
    job.service.merge_by_hand()
    assert job.merge(ADD).outcome == "merged"


@on_any_one
@pytest.mark.parametrize("has_commit", [False, True])
@pytest.mark.parametrize(
    "rewrite", [["reset --hard HEAD~"], ["checkout --orphan new", "rm -f secret.txt", "commit -m New"]]
)
def test_the_branch_brings_back_nothing_that_was_pushed_out_of_the_target(job, tmp_path, rewrite, has_commit):
    job.begin_merged()
    job.repository.commit({"secret.txt": "hunter2"})
    job.held(DROP)
    if has_commit:
        job.repository.commit({"mine.md": "Mine"}, BRANCH)
    by_hand(job, tmp_path, *rewrite)
    assert job.held() == ["held-fields-removed", *["held-commit"] * has_commit]
    assert job.repository.git("log", BRANCH, "--", "secret.txt") == ""
    assert ("mine.md" in job.repository.files(BRANCH)) == has_commit


def test_a_persons_commit_goes_with_the_pull_request_that_they_closed(job):
    job.sync()
    job.repository.commit({"mine.md": "Mine"}, BRANCH)
    job.sync()
    job.service.catch_up(job.service.pulls[-1])
    job.service.close_by_hand()
    job.sync("CREATE TABLE shops (id INT)")
    assert "mine.md" not in job.repository.files(BRANCH)


@on_any_one
@pytest.mark.over_http
def test_a_dry_run_says_what_would_merge_first_and_writes_nothing(job):
    job.begin_merged()
    writes = len(job.writes())
    result = job.merge(DROP, NEWS, dry_run=True)
    assert result.summary.startswith("Would merge the harmless part first: 1 view changed.")
    assert (result.as_dict()["harmless_part"]["written"], len(job.writes())) == ([USERS], writes)


@on_any_one
@pytest.mark.parametrize("has_hold", [False, True])
def test_a_merge_whose_reply_is_lost_is_reported_and_remembered(job, tmp_path, has_hold):
    job.begin_merged()
    job.once("merge", partial(FAULTS["reply lost"], job.service))
    assert (held(job, DROP, NEWS).harmless_part if has_hold else job.merge(NEWS)).outcome == "merged"
    by_hand(job, tmp_path, "reset --hard HEAD~")
    assert "held-reverted" in job.held()


@only_on("github")
def test_a_hold_in_the_harmless_lane_is_told(job):
    job.begin_merged()
    job.service.policy_met = job.service.allows_auto_merge = False
    assert job.held(DROP, NEWS) == ["held-fields-removed", "held-policy"]


@on_any_one
def test_two_runs_at_once_merge_the_harmless_part_once(job):
    job.begin_merged()
    job.duck.run(f"{DROP}; {NEWS}")
    together = threading.Barrier(2)

    def meet(request):
        if job.service.step_of(request) == "push":
            with suppress(threading.BrokenBarrierError):
                together.wait(20)
                together.abort()

    job.service.intercept = meet
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda _: held(job), range(2)))
    assert [codes_of(result) for result in results] == [["held-fields-removed"]] * 2
    assert [pull.state for pull in job.service.pulls[1:]] == ["merged", "open"]


@on_any_one
@pytest.mark.parametrize("how", ["declined", "revert --no-edit HEAD"])
def test_a_refused_column_does_not_return_with_its_table(job, tmp_path, how):
    job.begin_merged()
    if how == "declined":
        job.sync(NEWS)
        job.service.close_by_hand()
    else:
        job.merge(NEWS)
        by_hand(job, tmp_path, how)
    assert job.merge("DROP TABLE users", merge_removals=True).outcome == "merged"
    assert '{"nick": {exclude: true}}' in held(job, "CREATE TABLE users (id INT, nick TEXT)").holds[0].fix


@on_any_one
@pytest.mark.parametrize("how", ["declined", "reverted"])
def test_a_column_whose_removal_was_refused_does_not_go_with_its_table(job, tmp_path, how):
    job.begin_merged()
    if how == "declined":
        job.sync(DROP)
        job.service.close_by_hand()
    else:
        job.merge(DROP, merge_removals=True)
        by_hand(job, tmp_path, "revert --no-edit HEAD")
    assert job.held("DROP TABLE orders", merge_removals=True) == [f"held-{how}"]


@on_any_one
def test_a_reverted_column_is_known_by_itself_and_not_by_its_name(job, tmp_path):
    job.begin_merged()
    job.merge('ALTER TABLE users ADD "Nick!" TEXT')
    job.merge(ADD)
    by_hand(job, tmp_path, "revert --no-edit HEAD~")
    assert job.held('ALTER TABLE users DROP "Nick!"', NEWS) == ["held-was-withheld"]  # since it may be a rename
    job.service.merge_by_hand()
    assert job.held('ALTER TABLE users ADD "Nick!" TEXT') == ["held-reverted"]


@on_any_one
@pytest.mark.parametrize("change", ["ALTER TABLE users DROP nick", "DROP TABLE users"])
def test_a_forced_push_is_noticed_when_the_file_has_been_so_before(job, tmp_path, change):
    job.begin_merged()
    job.settings["merge_removals"] = True
    job.merge(NEWS)
    job.merge(change)
    by_hand(job, tmp_path, "reset --hard HEAD~")
    assert job.held() == ["held-reverted"]


@on_any_one
@pytest.mark.over_http
def test_a_forced_push_is_noticed_where_the_token_itself_may_not_force(job, tmp_path):
    job.begin_merged()  # whose record has no parent, as in earlier releases
    job.repository.guard_own_refs('git merge-base --is-ancestor "$2" "$3"')
    assert job.merge(NEWS).findings == job.merge(MORE_NEWS).findings == []
    by_hand(job, tmp_path, "reset --hard HEAD~")
    assert job.held() == ["held-reverted"]


@on_any_one
@pytest.mark.over_http
def test_a_merge_that_cannot_be_recorded_says_so_in_either_lane(job):
    job.begin_merged()
    job.repository.guard_own_refs("false")
    for result in (job.merge(NEWS), held(job, DROP, MORE_NEWS)):
        (finding,) = result.findings
        assert (finding.code, finding.fix) == ("merge-not-recorded", "Let the token push to refs/lookgen/merged/main.")
        assert result.merged_commit


@on_any_one
@pytest.mark.parametrize("how", ["declined", "reset --hard HEAD~"])
def test_a_refusal_ends_when_a_person_merges_it_after_all(job, tmp_path, how):
    job.begin_merged()
    job.settings["merge_removals"] = True
    if how == "declined":
        job.sync(NEWS)
        job.service.close_by_hand()
    else:
        job.merge(NEWS)
        by_hand(job, tmp_path, how)
    job.held(MORE_NEWS)
    job.service.merge_by_hand()
    assert job.merge("ALTER TABLE users DROP town", "ALTER TABLE users DROP nick").outcome == "merged"
    assert job.merge(NEWS).outcome == "merged"


@on_any_one
@pytest.mark.parametrize("squash", [False, True])
def test_an_edit_that_is_merged_with_the_pull_request_stands(job, squash):
    job.begin_merged()
    job.sync(NEWS)
    text = job.repository.read(USERS, BRANCH).replace("dimension: nick {", "dimension: nick {\n    hidden: yes")
    job.repository.commit({USERS: text + "\n"}, BRANCH)
    job.service.merge_by_hand(squash=squash)
    assert job.held() == ["held-edited"]


@on_any_one
def test_running_generate_by_hand_refuses_nothing(job, tmp_path):
    job.begin_merged()
    git(tmp_path, "clone", "--quiet", job.repository.path, "own")
    job.duck.run(f"{NEWS}; {DROP}")
    lookgen.generate(project=tmp_path / "own", warehouse=job.duck.warehouse)
    job.repository.commit({path: (tmp_path / "own" / path).read_text() for path in (USERS, ORDERS)})
    changes = "ALTER TABLE users DROP nick", "ALTER TABLE orders ADD note TEXT"
    assert job.merge(*changes, merge_removals=True).outcome == "merged"


@on_any_one
def test_lanes_and_reverts_work_in_a_subfolder_with_merge_commits_and_no_force(job, tmp_path):
    job.repository.commit({"bi/shop.model.lkml": 'connection: "shop"'})
    job.repository.forbid_force()
    job.settings |= {"project": "bi", "merge_method": "merge"}
    job.merge()
    held(job, DROP, NEWS)
    held(job, MORE_NEWS)
    assert "town" in job.repository.read(f"bi/{USERS}")
    by_hand(job, tmp_path, "revert --no-edit --mainline 1 HEAD")
    assert job.held() == ["held-reverted", "held-fields-removed"]


@on_any_one
def test_an_accepted_column_may_return_with_the_fields_that_it_had_when_it_was_reverted(job, tmp_path):
    total, namesake = "ALTER TABLE users ADD total INT", "ALTER TABLE users ADD avg_total TEXT"
    job.settings["merge_removals"] = True
    job.merge(namesake)
    job.merge(total)
    by_hand(job, tmp_path, "revert --no-edit HEAD")
    assert "held-reverted" in codes_of(held(job, "ALTER TABLE users DROP avg_total"))
    job.service.merge_by_hand()
    assert job.merge("ALTER TABLE users DROP total").outcome == "merged"
    assert job.merge(namesake).outcome == "merged"
    assert job.merge(total).outcome == "merged"


@on_any_one
@pytest.mark.parametrize(
    ("declined", "company", "undoing"),
    [
        pytest.param("DROP count_paid", ["ADD paid BOOLEAN"], "ADD count_paid TEXT", id="its name passes on"),
        pytest.param("ADD nick TEXT", [f"ADD c{number} TEXT" for number in range(151)], "DROP nick", id="in a crowd"),
    ],
)
@pytest.mark.engines
def test_a_refusal_ends_in_whatever_company_a_person_merges_it(job, declined, company, undoing):
    def alter(*changes):
        return ";".join(f"ALTER TABLE users {each}" for each in changes)

    job.settings["merge_removals"] = True
    job.merge(alter("ADD count_paid TEXT"))
    job.sync(alter(declined))
    job.service.close_by_hand()
    assert "held-declined" in job.held(alter(*company))
    job.service.merge_by_hand()
    assert job.merge(alter(undoing)).outcome == "merged"
    assert job.merge(alter(declined)).outcome == "merged"


@on_any_one
@pytest.mark.engines
def test_a_declined_column_is_accepted_with_its_table(job):
    job.begin_merged()
    job.settings["merge_removals"] = True
    job.sync(NEWS)
    job.service.close_by_hand()
    job.merge("DROP TABLE users")
    assert job.held("CREATE TABLE users (id INT, nick TEXT)") == ["held-declined"]
    job.service.merge_by_hand()
    job.merge("ALTER TABLE users DROP nick")
    assert job.merge(NEWS).outcome == "merged"


@on_any_one
@pytest.mark.parametrize(
    ("declined", "again"),
    [
        ("ALTER TABLE users DROP count_paid; ALTER TABLE users ADD paid BOOLEAN", "ALTER TABLE users DROP paid"),
        ('ALTER TABLE users RENAME count_paid TO "Count paid"', "ALTER TABLE users ADD count_paid TEXT"),
    ],
)
def test_a_column_is_declined_though_the_pull_request_told_only_of_its_name(job, declined, again):
    job.merge("ALTER TABLE users ADD count_paid TEXT")
    job.sync(declined)
    job.service.close_by_hand()
    assert job.held(again, merge_removals=True) == ["held-declined"]


@on_any_one
def test_the_removal_of_a_table_stays_declined_when_its_columns_have_changed(job):
    job.begin_merged()
    job.sync("DROP TABLE users")
    job.service.close_by_hand()
    assert job.merge("CREATE TABLE users (id INT, nick TEXT)").outcome == "merged"
    assert job.held("DROP TABLE users", merge_removals=True) == ["held-declined"]
