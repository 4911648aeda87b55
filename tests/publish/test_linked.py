"""LookML that the repository has through symbolic links and submodules."""

from pathlib import Path

import pytest

from lookgen import NeedsPersonError
from lookgen.publish.remote import parse_remote, submodule_remote
from tests.support.git_host import GitHost, Repository, git
from tests.support.job import ADD, DROP, Job

READER = "view: d { derived_table: { sql: SELECT coupon FROM main.orders ;; } }"
BYSTANDER = READER.replace("coupon", "amount")


@pytest.fixture
def job(azure, duck_in_memory):
    job = Job(azure, duck_in_memory, over_http=False)
    job.begin_merged()
    job.settings["submodules"] = True
    return job


def add_submodule(repository, path, address, commit):
    repository.commit({".gitmodules": f'[submodule "it"]\n\tpath = {path}\n\turl = {address}\n'})
    git(repository.path.parent, "clone", "--quiet", repository.path, work := repository.path.parent / "linking")
    git(work, "update-index", "--add", "--cacheinfo", f"160000,{commit},{path}")
    git(work, "commit", "--quiet", "--message", "Add a submodule")
    git(work, "push", "--quiet")


def errors(job):
    with pytest.raises(NeedsPersonError) as raised:
        job.merge(DROP, merge_removals=True)
    assert raised.value.result.outcome == "held"
    return [(each.code, each.place) for each in raised.value.result.findings if each.severity == "error"]


def test_a_linked_file_is_read_as_what_it_leads_to(job):
    job.repository.commit({".shared/d.txt": READER, "views/d.view.lkml": Path("../.shared/d.txt")})
    assert job.merge(ADD).outcome == "merged"
    assert errors(job) == [("dropped-column", "views/d.view.lkml")]
    assert job.repository.git("ls-tree", "main", "views/d.view.lkml").startswith("120000")


def test_a_linked_folder_is_read_once(job):
    job.repository.commit({"lib/d.lkml": READER, "bi/lib": Path("../lib"), "bi/up": Path(".."), "bi/m.model.lkml": ""})
    job.settings["project"] = "bi"
    job.merge()
    assert errors(job) == [("dropped-column", "lib/d.lkml")]


@pytest.mark.parametrize("target", ["{outside}", "../../{outside}", "d.lkml", "nothing.lkml"])
def test_a_link_that_leads_to_no_file_of_the_repository_holds_only_a_removal(job, tmp_path, target):
    (outside := tmp_path / "outside.lkml").write_text(READER)
    job.repository.commit({"d.lkml": Path(target.format(outside=outside))})
    assert job.merge(ADD).outcome == "merged"
    assert errors(job) == [("lookml-unread", "d.lkml")]


@pytest.mark.parametrize("lookml", [READER, BYSTANDER])
def test_a_submodule_on_the_same_host_is_read_at_its_commit(job, lookml):
    job.over_http = True  # so it needs the token
    # The stand-in serves one repository, so the submodule is another branch of it.
    commit = job.repository.commit(dict.fromkeys(job.repository.files()) | {"d.view.lkml": lookml}, "shared")
    job.repository.commit({"d.view.lkml": None}, "shared")
    add_submodule(job.repository, "shared", "./", commit)
    if lookml == READER:
        assert errors(job) == [("dropped-column", "shared/d.view.lkml")]
    else:
        assert job.merge(DROP, merge_removals=True).outcome == "merged"


def test_a_submodule_beside_a_local_repository_is_read(job):
    commit = Repository(job.repository.path.parent / "shared.git").commit({"d.view.lkml": READER})
    add_submodule(job.repository, "shared", "../shared.git", commit)
    job.settings |= {"repo": str(job.repository.path), "forge": "git"}
    assert errors(job) == [("dropped-column", "shared/d.view.lkml")]


def test_only_the_job_can_lend_its_token_to_a_submodule(job):
    add_submodule(job.repository, "shared", "./", job.repository.branches()["main"])
    job.repository.commit({"lookgen.yml": "submodules: true"})
    del job.settings["submodules"]
    assert errors(job) == [("lookml-unread", "shared")]


def test_a_submodule_on_another_host_is_never_asked_for_and_holds_a_removal(job, tmp_path):
    with GitHost(tmp_path / "other") as other:
        add_submodule(job.repository, "shared", other.url, other.repository.commit({"d.view.lkml": BYSTANDER}))
        assert job.merge(ADD).outcome == "merged"
        assert errors(job) == [("lookml-unread", "shared")]
        assert other.requests == []
    assert "own host" in job.service.pulls[-1].description


def test_a_submodule_that_cannot_be_fetched_holds_a_removal(job):
    add_submodule(job.repository, "shared", "./", "1" * 40)
    assert errors(job) == [("lookml-unread", "shared")]


@pytest.mark.parametrize(
    ("repo", "address", "expected"),
    [
        ("https://example.com/bi/looker", "../shared.git", "https://example.com/bi/shared.git"),
        ("https://example.com/bi/looker", "git@example.com:bi/shared", "https://example.com/bi/shared"),
        ("https://example.com/bi/looker", "https://me:pw@example.com/x", "https://example.com/x"),
        ("https://example.com/bi/looker", "../../../../example.org/x", "https://example.com/example.org/x"),
        ("git@example.com:bi/looker", "https://example.com/bi/shared", "git@example.com:bi/shared"),
        ("https://example.com/bi/looker", "https://example.com.example.org/x", None),
        ("https://example.com/bi/looker", "https://example.com:8443/x", None),
        ("https://example.com/bi/looker", "http://example.com/x", None),
        ("https://example.com/bi/looker", "/srv/git/x", None),
        ("https://example.com/bi/looker", "ext::anything", None),
        ("https://example.com/bi/looker", "../x?y=1", None),
        ("git@example.com:bi/looker", "../../-x", None),
    ],
)
def test_only_the_path_of_a_submodules_address_is_used(repo, address, expected):
    remote = submodule_remote(parse_remote(repo, "token"), address)
    assert (remote and remote.url) == expected
