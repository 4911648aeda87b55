"""`sync` and `diff` give one verdict on the same two trees, whatever shortcuts either takes."""

import shutil
import subprocess
from random import Random

import pytest

import lookgen
from lookgen.findings import Severity
from tests.properties import cases
from tests.properties.edits import SETTINGS_EDITS
from tests.properties.warehouse import URL, Table, plain, warehouse
from tests.properties.warehouse_changes import WAREHOUSE_CHANGES

BRANCH = "lookgen/sync"
CHANGES = WAREHOUSE_CHANGES | SETTINGS_EDITS


def git(folder, *arguments):
    identity = ["-c", "user.name=Ana", "-c", "user.email=ana@example.com"]
    return subprocess.run(["git", "-C", folder, *identity, *arguments], check=True, capture_output=True).stdout


def verdict(result):
    """Whether it needs a person, the kinds of change with whether each is harmless, and the codes of the errors."""
    kinds = {f"{change.kind}{'' if change.harmless else ' (held)'}" for change in result.changes}
    errors = {finding.code for finding in result.findings if finding.severity is Severity.ERROR}
    is_held = result.needs_person or not all(change.harmless for change in result.changes)
    return {"held": is_held, "kinds": sorted(kinds), "errors": sorted(errors)}


def sync(repository, **settings):
    try:
        return lookgen.sync(warehouse=URL, repo=str(repository), forge="git", **settings)
    except lookgen.NeedsPersonError as error:
        return error.result


def compare(case, folder):
    """Whether `diff` holds what `sync` pushed, and a sentence if the two disagree."""
    before, after, repository = folder / "before", folder / "after", folder / "remote.git"
    cases.generate(case.before, before)
    case.after.write(before)  # a person's edit is on the target branch when the job starts
    git(before, "init", "--initial-branch=main")
    git(before, "add", ".")
    git(before, "commit", "--message=Start")
    git(folder, "clone", "--bare", before, repository)
    warehouse().hold(case.after.tables)
    try:
        # Only sync sees the warehouse. Where it suspects a rename, it says that in place of the errors.
        proposed = sync(repository, ignore=["possible-rename"])
    except lookgen.LookgenError:
        return True, None  # as when a rule names a column that is gone
    has_pushed = git(repository, "branch", "--list", BRANCH)
    git(folder, "clone", "--branch", BRANCH if has_pushed else "main", repository, after)
    ours, theirs = verdict(proposed), verdict(lookgen.diff(before, after, dialect="duckdb"))
    if ours != theirs:
        return theirs["held"], f"sync says {ours}, and diff says {theirs}"
    # Only a run that may merge shows what sync does about its verdict.
    unattended = sync(repository, auto_merge=True, dry_run=True)
    if bool(unattended.needs_person or unattended.holds) != theirs["held"]:
        return theirs["held"], f"with auto_merge, sync says {unattended.summary!r}, and diff says {theirs}"
    return theirs["held"], None


def assert_they_agree(given, folder):
    held, faults = [], []
    for case in given:
        is_held, fault = compare(case, folder / str(case.seed))
        held.append(is_held)
        if fault:
            faults.append((case, fault))
        else:
            shutil.rmtree(folder / str(case.seed))
    cases.assert_no_faults(faults, len(given))
    cases.assert_both_verdicts_are_common(held)


def enlarged(case, size):
    """With that many more tables, each of which gains a column. People refine 60, which is more than stay parsed."""
    random = Random(case.seed)
    for number in range(size):
        name, columns = f"bulk_{number}", {"id": plain("INTEGER"), "shade": plain("VARCHAR")}
        case.before.tables[name] = Table(columns)
        case.after.tables[name] = Table(columns | {"size": plain(random.choice(["INTEGER", "VARCHAR"]))})
        for project in (case.before, case.after) if number < 60 else ():
            refinement = f'view: +{name} {{ dimension: shade {{ label: "Tint" }} }}'
            project.unlisted[f"bulk/{name}.lkml"] = f'include: "/base/marts/{name}.view.lkml" {refinement}\n'
    for project in (case.before, case.after):
        project.add("shop.model.lkml", 'include: "/bulk/*.lkml"')
        if case.seed % 2 == 0:
            project.settings.pop("templates", None)  # a file is stock only without them
    case.in_warehouse.append(f"each of {size} more tables gains a column")
    return case


def test_sync_gives_the_verdict_that_diff_gives_on_the_same_two_trees(tmp_path):
    assert_they_agree([cases.random_case(seed, CHANGES) for seed in cases.seeds(20)], tmp_path)


# Work is spread over processes from 200 files, and light work from 1,000.
@pytest.mark.engines
@pytest.mark.parametrize(("size", "seeds"), [(210, cases.seeds(2)[:12]), (1050, cases.seeds(1)[:2])])
def test_sync_and_diff_agree_at_a_size_where_the_shortcuts_are_in_use(size, seeds, tmp_path):
    assert_they_agree([enlarged(cases.random_case(seed, CHANGES), size) for seed in seeds], tmp_path)


def test_a_sync_that_overlooks_a_change_is_noticed(tmp_path, monkeypatch):
    case, real = cases.random_case(0, CHANGES), lookgen.sync
    case.after.tables["parcels"] = Table({"id": plain("INTEGER")})

    def overlooking(**settings):
        result = real(**settings)
        result.changes = [change for change in result.changes if change.kind != "view-added"]
        return result

    monkeypatch.setattr(lookgen, "sync", overlooking)
    assert "view-added" in compare(case, tmp_path)[1].partition("diff says")[2]
