"""A fault in hand-written SQL is a hold once, whether or not any view changes with it."""

import pytest

import lookgen
from lookgen.stored.ledger import FILE_NAME
from tests.support.forges import FORGES
from tests.support.job import BRANCH, Job

LEDGER = f"base/{FILE_NAME}"
MINE = "mine.view.lkml"
ORDERS = "view: my_orders { sql_table_name: main.orders ;; measure: total { type: sum sql: ${TABLE}.amount ;; } }\n"
USERS = "view: my_users { sql_table_name: main.users ;; dimension: id {} }\n"
TYPO = "view: typo { derived_table: { sql: SELECT amuont FROM main.orders JOIN main.users USING (id) ;; } }\n"
GHOST = "view: ghost { sql_table_name: main.ghosts ;; }\n"
DROP = "ALTER TABLE orders DROP amount"


@pytest.fixture
def job(tmp_path, duck):
    """Both tables have hand-written views, so that none is generated."""
    with FORGES["github"](tmp_path / "service") as service:
        job = Job(service, duck, over_http=False)
        job.repository.commit({MINE: ORDERS + USERS})
        yield job


def ended(job, *statements, auto_merge=True):
    try:
        return job.sync(*statements, auto_merge=auto_merge)
    except lookgen.NeedsPersonError as error:
        return error.result


def faults(result):
    return sorted((each.code, each.severity) for each in result.findings if each.place == MINE)


def is_quiet(job, *statements):
    before = job.repository.branches(), len(job.service.pulls)
    return (
        ended(job, *statements).outcome == "unchanged" and (job.repository.branches(), len(job.service.pulls)) == before
    )


def test_old_faults_are_listed_on_the_first_run_and_hold_nothing(job):
    job.repository.commit({MINE: ORDERS + USERS + TYPO + GHOST})
    result = job.merge()
    assert (result.outcome, result.written) == ("merged", [LEDGER, f"{LEDGER}.lkml"])
    assert set(faults(result)) == {("unknown-column", "warning"), ("unknown-table", "warning")}
    assert is_quiet(job)


def test_old_faults_hold_nothing_though_the_first_run_is_split(job):
    job.repository.commit({MINE: ORDERS + USERS + TYPO, "lookgen.yml": "exclude: [users]"})
    result = ended(job, "CREATE TABLE logins (password TEXT); CREATE TABLE plans (id INT)")
    assert result.harmless_part.outcome == "merged"
    assert set(faults(result.harmless_part)) == {("unknown-column", "warning")}
    assert faults(result) == faults(ended(job)) == []


def test_a_change_that_no_sql_rests_on_makes_no_commit(job):
    job.merge()
    assert is_quiet(job, "ALTER TABLE orders DROP coupon; ALTER TABLE users ADD age INT")


@pytest.mark.parametrize("auto_merge", [True, False])
def test_a_new_fault_waits_in_one_pull_request_until_merging_accepts_it(job, auto_merge):
    job.merge()
    result = ended(job, DROP, auto_merge=auto_merge)
    assert (result.needs_person, result.written, faults(result)) == (True, [LEDGER], [("dropped-column", "error")])
    pull = job.service.pulls[-1]
    assert pull.title == "Update generated views: the columns of 1 table noted in the ledger"
    assert "No LookML changes" in pull.description and "amount" in pull.description
    assert ended(job, auto_merge=auto_merge).commit == result.commit
    job.service.merge_by_hand()
    assert ended(job).outcome == "unchanged" and is_quiet(job)


def test_a_harmless_change_merges_beside_a_fault_and_does_not_accept_it(job):
    job.merge()
    result = ended(job, f"{DROP}; CREATE TABLE plans (id INT)")
    assert (result.harmless_part.outcome, result.outcome, result.written) == ("merged", "held", [LEDGER])
    assert faults(ended(job)) == [("dropped-column", "error")]


def test_new_sql_is_watched_while_another_fault_waits(job):
    job.duck.run("CREATE TABLE plans (price INT)")
    job.repository.commit({"plans.view.lkml": "view: plans { sql_table_name: main.plans ;; }"})
    job.merge()
    job.repository.commit({MINE: ORDERS + USERS + "view: +plans { dimension: price {} }"})
    ended(job, DROP)
    job.service.close_by_hand()
    assert ("field-changed", "error") in faults(ended(job, "ALTER TABLE plans ALTER price TYPE TEXT"))


def test_a_new_protection_reaches_the_target_while_a_fault_waits(job):
    job.merge("CREATE TABLE staff (id INT)")
    job.repository.commit({"lookgen.yml": "tables: {staff: {columns: {bonus: {exclude: true}}}}"})
    result = ended(job, f"{DROP}; ALTER TABLE staff ADD bonus INT")
    assert LEDGER in result.harmless_part.written and result.harmless_part.outcome == "merged"
    assert faults(result) == [("dropped-column", "error")]


def test_a_closed_pull_request_is_not_opened_again_but_a_further_fault_is_told(job):
    job.merge()
    ended(job, DROP)
    job.service.close_by_hand()
    assert ended(job).outcome == "declined"
    assert ended(job, "ALTER TABLE users RENAME id TO key").outcome == "held"


def test_a_fault_that_the_warehouse_takes_back_is_withdrawn(job):
    job.merge()
    ended(job, DROP)
    assert ended(job, "ALTER TABLE orders ADD amount INT").outcome == "closed"


def test_a_fix_on_the_target_ends_the_hold(job):
    job.merge()
    ended(job, DROP)
    job.repository.commit({MINE: ORDERS.replace("amount", "id") + USERS})
    assert not ended(job).needs_person and is_quiet(job)


def test_a_fix_on_the_branch_clears_the_fault_and_waits_to_be_merged(job):
    job.merge()
    ended(job, DROP)
    job.repository.commit({MINE: ORDERS.replace("amount", "id") + USERS}, BRANCH)
    result = ended(job)
    assert faults(result) == [] and "held-commit" in [each.code for each in result.holds]
    job.service.merge_by_hand()
    assert not ended(job).needs_person and is_quiet(job)


def test_a_read_that_finds_nothing_changes_nothing(job):
    job.merge()
    before = job.repository.branches()
    with pytest.raises(lookgen.LookgenError):
        job.merge("DROP TABLE orders; DROP TABLE users")
    assert job.repository.branches() == before
