"""What a person refused stays refused, whatever becomes of the place where they said so."""

import pytest

from tests.publish.test_lanes import MORE_NEWS, NEWS, USERS, by_hand, codes_of, held, open_pulls, plain_git
from tests.support.forges import first_is_quick, on_any_one
from tests.support.job import ADD, BRANCH, DROP, ORDERS

CROWD = ";".join(f"ALTER TABLE orders ADD c{number} TEXT" for number in range(151))
SECRET = "ALTER TABLE users ADD ssn TEXT"


def close(job, description=None):
    (pull,) = open_pulls(job)
    job.service.close_by_hand(pull, description)
    return pull


def refuse(job, tmp_path, how, change):
    if how == "declined":
        job.sync(change)
        close(job)
    else:
        job.merge(change)
        by_hand(job, tmp_path, {"reverted": "revert --no-edit HEAD", "pushed away": "reset --hard HEAD~"}[how])


@on_any_one
def test_a_large_one_that_is_closed_after_a_harmless_merge_holds_just_what_it_had(job):
    job.begin_merged()
    job.held(CROWD, DROP)
    held(job, NEWS)
    close(job)
    result = held(job, "ALTER TABLE orders ADD coupon TEXT", MORE_NEWS)
    assert (codes_of(result), len(result.holds), result.harmless_part.written) == (["held-declined"], 151, [USERS])


@pytest.mark.parametrize("description", first_is_quick("Not wanted.", ""))
def test_a_description_that_is_replaced_changes_nothing(job, description):
    job.begin_merged()
    job.sync(ADD)
    close(job, description)
    job.repository.git("update-ref", "-d", f"refs/heads/{BRANCH}")
    assert job.merge().outcome == "declined"
    assert codes_of(held(job, NEWS)) == ["held-declined"]
    close(job, description)
    assert (job.merge(MORE_NEWS).outcome, open_pulls(job)) == ("merged", [])
    assert "note" not in job.repository.read(ORDERS)


@on_any_one
def test_where_the_service_has_lost_the_commits_the_description_tells(job):
    job.begin_merged()
    job.sync(ADD)
    close(job).head = "1" * 40
    assert job.merge().outcome == "declined"
    assert held(job, NEWS).written == [ORDERS]


@on_any_one
def test_where_nothing_tells_what_was_closed_all_waits_until_a_person_merges(job):
    job.begin_merged()
    job.held(DROP)
    held(job, NEWS)
    close(job, "No.").head = "1" * 40
    assert job.held("ALTER TABLE orders ADD coupon TEXT", MORE_NEWS) == ["held-declined"]
    job.service.merge_by_hand()
    assert job.merge(ADD).outcome == "merged"


@on_any_one
def test_a_declined_description_waits_and_another_one_does_not(job):
    job.merge("COMMENT ON COLUMN users.id IS 'Old'")
    job.sync("COMMENT ON COLUMN users.id IS 'Rude'")
    close(job, "No.")
    (hold,) = held(job, ADD).holds
    assert hold.message.endswith('users: dimension id gains `description: "Rude"`')
    assert job.merge("COMMENT ON COLUMN users.id IS 'Kind'").outcome == "merged"


@on_any_one
@pytest.mark.parametrize("how", first_is_quick("reverted", "pushed away", "declined"))
def test_a_refusal_follows_the_project_from_folder_to_folder(job, tmp_path, how):
    job.repository.commit({"bi/shop.model.lkml": 'connection: "shop"'})
    job.settings["project"] = "bi"
    job.merge()
    refuse(job, tmp_path, how, NEWS)
    for old, new in (("bi", "looker"), ("looker", "bi")):
        by_hand(job, tmp_path, f"mv {old} {new}", "commit -m Move")
        result = held(job, f"ALTER TABLE orders ADD to_{new} TEXT", project=new)
        assert (result.written, result.harmless_part.written) == ([USERS], [ORDERS])


@on_any_one
@pytest.mark.parametrize(
    ("move", "settings"), [("mv base made", {"base": "made"}), ("mv base/main base/shop", {})], ids=["base", "within"]
)
def test_a_revert_follows_the_generated_files_and_moving_them_refuses_nothing(job, tmp_path, move, settings):
    job.begin_merged()
    refuse(job, tmp_path, "reverted", NEWS)
    by_hand(job, tmp_path, move, "commit -m Move")
    result = held(job, DROP, merge_removals=True, **settings)
    assert (codes_of(result), len(result.harmless_part.written)) == (["held-reverted"], 1)


@on_any_one
def test_a_revert_follows_the_generated_files_into_a_folder_that_stood_ready(job, tmp_path):
    job.begin_merged()
    job.repository.commit({"made/README.md": "Generated views will go here."})
    refuse(job, tmp_path, "reverted", NEWS)
    by_hand(job, tmp_path, "mv base/main base/withheld.lookgen base/withheld.lookgen.lkml made -k", "commit -m Move")
    assert job.held(base="made") == ["held-reverted"]


@on_any_one
def test_a_refused_column_that_comes_back_and_is_renamed_waits_again(job, tmp_path):
    job.begin_merged()
    refuse(job, tmp_path, "reverted", NEWS)
    assert job.held("ALTER TABLE users DROP nick", "ALTER TABLE users ADD level INT") == ["held-was-withheld"]
    job.service.merge_by_hand(*open_pulls(job))
    assert job.held(NEWS) == ["held-reverted"]
    assert job.held("ALTER TABLE users RENAME nick TO handle") == ["held-was-withheld"]


@on_any_one
def test_a_revert_of_the_very_first_merge_follows_the_project(job, tmp_path):
    job.repository.commit({"bi/shop.model.lkml": 'connection: "shop"'})
    job.merge(project="bi")
    by_hand(job, tmp_path, "revert --no-edit HEAD", "mv bi looker", "commit -m Move")
    assert set(job.held(project="looker")) == {"held-reverted"}


@on_any_one
def test_a_refusal_in_one_project_is_none_in_its_neighbour(job, tmp_path):
    job.repository.commit({f"{each}/shop.model.lkml": 'connection: "shop"' for each in "ab"})
    for each in "ab":
        job.merge(project=each, branch=each)
    job.merge(NEWS, project="a", branch="a")
    by_hand(job, tmp_path, "revert --no-edit HEAD")
    assert job.merge(project="b", branch="b").outcome == "merged"


@on_any_one
def test_a_merge_that_was_pushed_away_outlasts_later_merges_of_its_view(job, tmp_path):
    job.begin_merged()
    job.settings["merge_removals"] = True
    refuse(job, tmp_path, "pushed away", NEWS)
    assert job.merge("ALTER TABLE users DROP nick", "COMMENT ON TABLE users IS 'People'").outcome == "merged"
    assert job.merge("COMMENT ON TABLE users IS 'All people'").outcome == "merged"
    job.repository.git("prune")
    assert job.held(NEWS) == ["held-reverted"]
    job.service.merge_by_hand()
    job.merge("ALTER TABLE users DROP nick")
    assert job.merge(NEWS).outcome == "merged"


@on_any_one
def test_a_reverted_type_is_not_merged_again(job, tmp_path):
    job.begin_merged()
    refuse(job, tmp_path, "reverted", "ALTER TABLE orders ALTER amount TYPE BIGINT")
    assert job.held() == ["held-reverted"]


@on_any_one
@pytest.mark.parametrize("has_pulls", first_is_quick(True, False))
def test_a_held_column_stays_held_under_each_new_name_until_a_person_merges(job, has_pulls):
    job.begin_merged()
    job.settings |= {} if has_pulls else plain_git(job)
    assert job.held(SECRET) == ["held-looks-secret"]
    for night in (["ALTER TABLE users RENAME ssn TO ref"], [], ["ALTER TABLE users RENAME ref TO tag"]):
        assert job.held(*night) == ["held-was-withheld"]
    assert held(job, ADD).harmless_part.written == [ORDERS]
    job.repository.merge("main", BRANCH, squash=True)
    assert job.merge(NEWS).outcome == "merged"


@on_any_one
def test_a_held_column_that_is_copied_and_then_dropped_stays_held(job):
    job.begin_merged()
    job.held(SECRET, "ALTER TABLE users ADD ref TEXT")
    assert job.held("ALTER TABLE users DROP ssn") == ["held-was-withheld"]


@on_any_one
def test_a_held_column_of_a_new_table_stays_held_under_a_new_name(job):
    job.begin_merged()
    job.held("CREATE TABLE staff (id INT, ssn TEXT)")
    assert set(job.held("ALTER TABLE staff RENAME ssn TO ref")) == {"held-was-withheld"}


@on_any_one
@pytest.mark.parametrize("rule", ["exclude", "secret"])
def test_a_rule_for_a_held_column_frees_those_that_waited_with_it(job, rule):
    job.begin_merged()
    job.held(SECRET, NEWS)
    assert job.merge(tables={"users": {"columns": {"ssn": {rule: rule == "exclude"}}}}).outcome == "merged"


@on_any_one
@pytest.mark.parametrize("how", first_is_quick("declined", "reverted", "pushed away"))
def test_a_refused_column_stays_held_under_a_new_name_until_a_person_merges(job, tmp_path, how):
    job.begin_merged()
    refuse(job, tmp_path, how, NEWS)
    assert job.held("ALTER TABLE users RENAME nick TO handle") == ["held-was-withheld"]
    job.service.merge_by_hand()
    assert job.merge(MORE_NEWS).outcome == "merged"


@on_any_one
@pytest.mark.parametrize("how", first_is_quick("declined", "reverted"))
def test_a_refused_table_stays_held_under_a_new_name(job, tmp_path, how):
    job.begin_merged()
    refuse(job, tmp_path, how, "CREATE TABLE plans (id INT, goal TEXT)")
    result = held(job, "ALTER TABLE plans RENAME TO aims", "CREATE TABLE shops (id INT, town TEXT)")
    assert (codes_of(result), result.written) == (["held-was-withheld"], ["base/main/aims.view.lkml"])


@on_any_one
@pytest.mark.over_http
def test_nothing_is_deployed_for_a_harmless_part_that_was_closed(job):
    job.begin_merged()
    job.settings["deploy_url"] = job.service.deploy_url
    job.once("create", lambda _: job.repository.commit({"lookgen.yml": "exclude: ['use*']"}) and None)
    result = held(job, DROP, "CREATE TABLE uses (id INT)")
    assert (result.merged_commit, result.harmless_part, job.service.deploys) == (None, None, [])
    assert "Merged" not in result.summary


@on_any_one
@pytest.mark.over_http
@pytest.mark.parametrize("obstacle", ["a hook", "a branch beneath it", "a lock"])
def test_the_held_pull_request_opens_though_the_harmless_branch_is_refused(job, obstacle):
    job.begin_merged()
    if obstacle == "a branch beneath it":
        job.repository.commit({"mine.md": "Mine"}, f"{BRANCH}-harmless/mine")
    else:
        job.repository.guard_refs("*-harmless", "false" if obstacle == "a hook" else "echo cannot lock ref; false")
    result = held(job, DROP, NEWS)
    assert ([each.code for each in result.findings], result.merged_commit) == (["harmless-part-refused"], None)
    assert ([pull.source for pull in open_pulls(job)], result.written) == ([BRANCH], [ORDERS, USERS])
