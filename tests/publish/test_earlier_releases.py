"""What the two earlier releases left in pull requests, trailers and refs is still read."""

import json

import pytest

from lookgen.lookml.spelling import short_hash
from tests.publish.test_lanes import NEWS, USERS, by_hand, codes_of, held
from tests.support.forges import on_any_one
from tests.support.job import ADD, BRANCH, ORDERS

FINGERPRINT = "0123456789abcdef0123"


def with_trailers_of(release, job):
    """Makes the branch's commit again, as that release would have."""
    git = job.repository.git
    tree, base = git("rev-parse", f"{BRANCH}^{{tree}}", "main").split()
    message = f"Update\n\nLookgen-Tree: {tree}" + f"\nLookgen-Base: {base}" * (release == "second")
    git("update-ref", f"refs/heads/{BRANCH}", git("commit-tree", tree, "-p", base, "-m", message))


@on_any_one
@pytest.mark.parametrize(
    ("release", "marker", "has_commits"),
    [("first", "", True), ("second", " with ", True), ("second", " of {digest}", False)],
)
def test_a_pull_request_that_was_closed_then_still_holds_just_what_it_had(job, release, marker, has_commits):
    job.begin_merged()
    job.sync(ADD)
    with_trailers_of(release, job)
    table = tuple(json.loads(job.repository.read(ORDERS).split("format 1\n# ")[1].split("\n")[0])["table"])
    digest = short_hash(repr(("fields-added", (table, ""), "", "", "note")), 7)
    job.service.close_by_hand(description=f"<!-- lookgen change {FINGERPRINT}{marker.format(digest=digest)} -->\n")
    if not has_commits:
        job.service.pulls[-1].head = "1" * 40
    result = held(job, NEWS)
    assert (codes_of(result), result.harmless_part.written) == (["held-declined"], [USERS])


@on_any_one
@pytest.mark.parametrize("release", ["first", "second"])
def test_a_secret_that_waited_then_stays_held_under_a_new_name(job, release):
    job.begin_merged()
    job.held("ALTER TABLE users ADD ssn TEXT")
    with_trailers_of(release, job)
    assert job.held("ALTER TABLE users RENAME ssn TO ref") == ["held-was-withheld"]


@on_any_one
def test_a_merge_that_the_second_release_recorded_is_missed_when_it_is_pushed_away(job, tmp_path):
    job.begin_merged()
    job.merge(NEWS)
    git = job.repository.git
    versions = {USERS: git("rev-parse", f"main~:{USERS}", f"main:{USERS}").split()}
    memory = git("commit-tree", "main^{tree}", "-m", f"The generated files\n\n{json.dumps(versions)}")
    git("update-ref", "refs/lookgen/merged/main", memory)
    by_hand(job, tmp_path, "reset --hard HEAD~")
    assert job.held() == ["held-reverted"]
