"""A sync leaves alone what it does not read, and misses nothing by that."""

import pytest

from lookgen import LookgenError
from lookgen.publish.clone import Clone, temporary_repository
from lookgen.publish.remote import parse_remote
from lookgen.settings.model import DEFAULT_AUTHOR
from tests.support.forges import on_any_one
from tests.support.git_host import Repository, reply
from tests.support.job import ADD, BRANCH, ORDERS
from tests.support.workspace import codes


def test_a_clone_has_every_folder_but_only_the_files_and_contents_that_may_be_read(tmp_path):
    read = ["LookGen.YAML", "bi/a.lkml", "bi/d.dashboard.lookml", "t[1]/measures/string.lkml.j2", "t[1]/parts/_a.txt"]
    repository = Repository(tmp_path / "looker.git")
    repository.commit({"app/main.py": "Old"})
    old = repository.git("rev-parse", "main:app/main.py")
    repository.commit(dict.fromkeys([*read, "app/main.py", "bi/README.md"], "New"))
    with temporary_repository(parse_remote(str(repository.path), None), DEFAULT_AUTHOR) as git:
        clone = Clone(git, BRANCH, None)
        clone.fetch_history()
        files = (path.relative_to(clone.root).as_posix() for path in clone.root.rglob("*") if path.is_file())
        assert sorted(path for path in files if not path.startswith(".git/")) == read
        assert (clone.root / "app").is_dir()
        assert clone.git("rev-list", "--count", "HEAD") == "2"
        assert not clone.git.succeeds("cat-file", "-e", old)
        assert clone.git.text_of(old) == "Old"


def test_files_that_differ_only_in_bytes_that_are_not_utf_8_have_different_texts(tmp_path):
    repository = Repository(tmp_path / "looker.git")
    repository.commit({"m.model.lkml": ""})
    with temporary_repository(parse_remote(str(repository.path), None), DEFAULT_AUTHOR) as git:
        clone = Clone(git, BRANCH, None)
        (clone.root / "a").write_bytes(b"caf\xe9")
        (clone.root / "b").write_bytes(b"caf\xe8")
        first, second = map(clone.git.text_of, clone.git("hash-object", "-w", "a", "b").split())
    assert first != second


@on_any_one
def test_files_that_are_not_checked_out_are_kept_and_merged(job):
    job.repository.commit({"bi/README.md": "1\n2\n3\n4\n", "bi/mine/_a.txt": "# Ours", "app/main.py": "Code"})
    job.sync(project="bi")
    templates = {"bi/mine/view_extras.lkml.j2": '<% include "_a.txt" %>', "bi/lookgen.yml": "templates: mine"}
    job.repository.commit({"bi/README.md": "One\n2\n3\n4\n", **templates}, BRANCH)
    job.repository.commit({"bi/README.md": "1\n2\n3\nFour\n"})
    job.sync(project="bi")
    assert [job.repository.read(path, BRANCH) for path in ("bi/README.md", "app/main.py")] == [
        "One\n2\n3\nFour",
        "Code",
    ]
    assert "# Ours" in job.repository.read(f"bi/{ORDERS}", BRANCH)


@on_any_one
def test_a_file_in_the_way_is_never_replaced(job):
    job.repository.commit({"base/main": "Mine", "base.v2": "Mine"})
    assert codes(job.sync()) == ["path-taken", "path-taken"]
    with pytest.raises(LookgenError, match=r"base\.v2"):
        job.sync(base="base.v2")
    assert list(job.repository.branches()) == ["main"]


@on_any_one
def test_old_versions_come_in_one_request_and_an_edit_is_not_missed_when_that_fails(job):
    def watch(request):
        if blobs := [blob for blob in old if blob.encode() in request.body]:
            asked.append(blobs)
            return reply(503, {}) if len(asked) == 1 else None
        return None

    job.begin_merged()
    old, asked = [], []
    for _ in range(3):
        old.append(job.repository.git("rev-parse", f"main:{ORDERS}"))
        job.repository.commit({ORDERS: job.repository.read(ORDERS).replace("{\n", f"{{\n# {len(old)}\n", 1) + "\n"})
    job.service.intercept = watch
    assert job.held(ADD) == ["held-edited"]
    assert asked == [old[1:]] * 2  # the first came with what lookgen remembers of its merge
