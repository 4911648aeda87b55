"""A ledger that is not as lookgen left it is noticed, and what it remembers reaches the target at once."""

import shutil

import pytest

import lookgen
from lookgen.stored.record import UnreadableRecordError, read_record
from tests.publish.test_lanes import NEWS, USERS, codes_of, held
from tests.support.forges import on_any_one
from tests.support.job import DROP

LEDGER, SEAL = "base/withheld.lookgen", "base/withheld.lookgen.lkml"
RULES = "tables: {users: {columns: {'*_private': {exclude: true}}}}"
PRIVATE, RENAME = "ALTER TABLE users ADD mood_private TEXT", "ALTER TABLE users RENAME mood_private TO vibe"
DAMAGES = {
    "a line is lost": lambda lines: lines[:2] + lines[3:],
    "it is cut short": lambda lines: lines[:-1],
    "it is edited": lambda lines: [line.replace("excluded", "omitted") for line in lines],
    "both sides of a merge are kept": lambda lines: lines + lines[2:],
    "it is emptied": lambda _: [],
    "it is deleted": lambda _: None,
}


@pytest.fixture
def withholding(project, duck, tmp_path):
    """A project with an excluded column, and a copy of it in `whole`."""
    project.write("lookgen.yml", RULES)
    duck.run("CREATE TABLE users (id INT, mood_private TEXT)")
    project.generate(duck)
    shutil.copytree(project.root, tmp_path / "whole")
    return project


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_ledger_stops_a_run_and_fails_diff_until_it_is_restored(withholding, duck, tmp_path, damage):
    path = withholding.root / LEDGER
    lines = DAMAGES[damage](path.read_text().splitlines(keepends=True))
    path.unlink() if lines is None else path.write_text("".join(lines))
    with pytest.raises(lookgen.LookgenError, match=f"git checkout COMMIT -- {LEDGER}"):
        withholding.generate(duck)
    assert "damaged-record" in {each.code for each in lookgen.diff(tmp_path / "whole", withholding.root).findings}
    shutil.copy(tmp_path / "whole" / LEDGER, path)
    assert withholding.generate(duck).outcome == "unchanged"


def test_deleting_the_seal_too_starts_afresh_and_is_not_harmless(withholding, duck, tmp_path):
    for path in (LEDGER, SEAL):
        (withholding.root / path).unlink()
    assert lookgen.diff(tmp_path / "whole", withholding.root).outcome == "held"
    assert withholding.generate(duck).written == [LEDGER, SEAL]


def test_the_seal_is_put_back_and_is_a_record_that_earlier_releases_stop_at(withholding, duck):
    (withholding.root / SEAL).unlink()
    assert SEAL in withholding.generate(duck).written
    with pytest.raises(UnreadableRecordError, match="newer lookgen"):  # they read every .lkml file in this way
        read_record(withholding.files()[SEAL].decode(), SEAL)


@pytest.mark.parametrize(("adopted", "column"), [("tables: {}", "nick"), (None, "_fivetran_synced")])
def test_all_that_the_first_release_would_pass_over_brings_a_seal(project, duck, adopted, column):
    duck.run("CREATE TABLE users (id INT)")
    assert SEAL not in project.generate(duck).written
    if adopted:
        project.write("lookgen.adopted.yml", adopted)
    duck.run(f"ALTER TABLE users ADD {column} TIMESTAMP")
    assert SEAL in project.generate(duck).written


@on_any_one
def test_an_excluded_column_that_arrives_during_a_hold_is_known_under_its_next_name(job):
    job.repository.commit({"lookgen.yml": RULES})
    job.merge()
    job.held(DROP)
    assert LEDGER in held(job, PRIVATE).harmless_part.written
    assert "held-was-withheld" in codes_of(held(job, RENAME))
    assert "vibe" not in job.repository.read(USERS)


@on_any_one
@pytest.mark.parametrize("how", ["deleted with its seal", "taken back"])
def test_sync_knows_from_history_what_a_whole_ledger_has_lost(job, how):
    job.repository.commit({"lookgen.yml": RULES})
    job.merge("ALTER TABLE users ADD age_private INT")
    earlier = job.repository.read(LEDGER) + "\n"
    job.merge(PRIVATE)
    job.repository.commit({LEDGER: earlier} if how == "taken back" else {LEDGER: None, SEAL: None})
    for night in ([RENAME], []):
        assert codes_of(held(job, *night)) == ["held-was-withheld"]
    job.service.merge_by_hand(next(pull for pull in job.service.pulls if pull.is_open))
    assert job.merge(NEWS).outcome == "merged"
