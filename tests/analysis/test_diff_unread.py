"""What `diff` could not read is not harmless."""

import shutil
from pathlib import Path

import pytest

import lookgen
from tests.support.git_host import git

MODEL = 'connection: "c"\ninclude: "/**/*.view.lkml"\nexplore: v {}\n'
VIEW = "view: v { dimension: a {} dimension: b {} }"
LESS = "view: v { dimension: a {} }"


def commit(files, folder="."):
    for path, content in files.items():
        Path(folder, path).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, path).write_bytes(content.encode(errors="surrogateescape"))
    for arguments in (("init", "--quiet"), ("add", "--all"), ("commit", "--message", "Next")):
        git(Path(folder).resolve(), *arguments)


def project_in(folder):
    return {f"{folder}/m.model.lkml": MODEL.replace("/**", "/views"), f"{folder}/views/v.view.lkml": VIEW}


def kinds(project="."):
    """Those of the last commit's changes that are not harmless. The working tree must give the same answer."""
    results = [lookgen.diff(*sides, project=project) for sides in (["HEAD~1"], ["HEAD~1", "HEAD"])]
    found = [{change.kind for change in result.changes if not change.harmless} for result in results]
    assert found[0] == found[1] and all(result.needs_person == bool(found[0]) for result in results)
    return found[0]


@pytest.mark.parametrize(("old", "new"), [("bi", "looker"), (".", "bi"), ("bi", "."), ("bi", "bi/main")])
def test_a_project_whose_folder_has_moved_is_not_all_new(old, new):
    commit(project_in(old))
    git(Path.cwd(), "rm", "-r", ".")
    commit(project_in(new) | {f"{new}/views/v.view.lkml": LESS})
    assert "unreadable" in kinds(new)


def test_a_new_project_beside_another_is_harmless():
    commit(project_in("bi"))
    commit(project_in("finance"))
    assert kinds("finance") == set()


@pytest.fixture
def submodule():
    commit({"v.view.lkml": "view: v { dimension: b {} }"}, "hub")
    commit({"m.model.lkml": 'connection: "c"\ninclude: "/**/*.view.lkml"\n'})


def empty(folder):
    shutil.rmtree(folder)
    Path(folder).mkdir()


@pytest.mark.parametrize(("is_checked_out", "kind"), [(True, "fields-removed"), (False, "unreadable")])
def test_a_submodule_that_is_bumped_is_read_or_held(submodule, is_checked_out, kind):
    commit({"v.view.lkml": "view: v {}"}, "hub")
    commit({})
    if not is_checked_out:
        empty("hub")
    assert kinds() == {kind}


def test_a_submodule_that_is_removed_is_held(submodule):
    shutil.rmtree("hub")
    commit({})
    assert kinds() == {"unreadable"}


def test_a_submodule_that_lacks_the_old_commit_is_held(submodule):
    empty("hub")
    commit({"v.view.lkml": "view: v {}"}, "hub")
    commit({})
    assert kinds() == {"unreadable"}


def test_a_submodule_that_is_absent_and_unchanged_is_only_mentioned(submodule):
    empty("hub")
    commit({"w.view.lkml": "view: w {}"})
    assert kinds() == set()
    assert [(each.code, each.place) for each in lookgen.diff("HEAD~1").findings] == [("lookml-unread", "hub")]


@pytest.mark.parametrize(("edit", "found"), [("shared/v.view.lkml", {"unreadable"}), ("README.md", set())])
def test_a_change_behind_a_link_to_a_folder_is_held(edit, found):
    Path("bi").mkdir()
    Path("bi/views").symlink_to("../shared")
    commit({"bi/m.model.lkml": MODEL, "shared/v.view.lkml": VIEW})
    commit({edit: LESS})
    assert kinds("bi") == found


def test_a_file_that_git_has_only_a_link_to_is_not_new(tmp_path):
    (tmp_path / "v.view.lkml").write_text(LESS)
    Path("v.view.lkml").symlink_to(tmp_path / "v.view.lkml")
    commit({"m.model.lkml": MODEL})
    assert lookgen.diff("HEAD").needs_person


def test_a_file_with_a_line_break_in_its_name_is_read():
    commit({"a\nb.view.lkml": VIEW})
    commit({"a\nb.view.lkml": LESS})
    assert kinds() == {"fields-removed"}


@pytest.mark.parametrize("is_relative", [False, True])
def test_the_variables_of_a_git_hook_do_not_hide_the_project(monkeypatch, tmp_path, is_relative):
    commit(project_in("bi"))
    commit({"bi/views/v.view.lkml": LESS})
    git(Path.cwd(), "worktree", "add", str(tmp_path / "tree"))
    folder = Path.cwd() / ".git/worktrees/tree"
    monkeypatch.chdir(tmp_path / "tree")
    monkeypatch.setenv("GIT_DIR", "../cwd/.git/worktrees/tree" if is_relative else str(folder))
    monkeypatch.setenv("GIT_INDEX_FILE", str(folder / "index"))
    assert kinds("bi") == {"fields-removed"}


def test_a_change_in_bytes_that_are_not_utf8_is_a_change():
    for letter in ("\udce9", "\udce8"):
        commit({"v.view.lkml": f"view: v {{ dimension: a {{ sql: 'caf{letter}' ;; }} }}"})
    assert len(kinds()) == 1


def test_a_change_past_the_size_limit_is_held(monkeypatch):
    for module in ("project.files", "analysis.resolve.sources"):
        monkeypatch.setattr(f"lookgen.{module}.MAX_CHARACTERS", 100)
    commit({"m.model.lkml": MODEL, "v.view.lkml": " " * 200 + VIEW})
    commit({"v.view.lkml": " " * 200 + LESS})
    assert kinds() == {"unreadable"}


def test_nothing_is_harmless_while_the_old_ledger_cannot_be_read():
    commit({"v.view.lkml": LESS, "base/withheld.lookgen": "<<<<<<< HEAD\n"})
    Path("v.view.lkml").write_text(VIEW)
    result = lookgen.diff("HEAD")
    assert (result.needs_person, [each.code for each in result.findings]) == (True, ["damaged-record"])


@pytest.mark.parametrize("side", ["HEAD", "HEAD...", "HEAD..HEAD"])
def test_gits_own_words_are_given_for_a_checkout_that_another_user_owns(monkeypatch, side):
    commit(project_in("bi"))
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    with pytest.raises(lookgen.LookgenError, match=r"safe\.directory"):
        lookgen.diff(side, project="bi")
    assert lookgen.diff("bi", "bi").outcome == "unchanged"


def test_a_run_warns_when_git_will_not_read_the_history(monkeypatch, duck):
    commit(project_in("bi"))
    duck.run("CREATE TABLE newcomer (id INT)")

    def warnings():
        result = lookgen.generate(project="bi", warehouse=duck.warehouse, diff=True)
        return [each.message for each in result.findings if each.code == "history-unread"]

    assert warnings() == []
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    assert ["safe.directory" in each for each in warnings()] == [True]


def test_only_a_shallow_clone_is_called_that(tmp_path):
    commit(project_in("."))
    commit({"README.md": ""})
    git(tmp_path, "clone", "--depth=1", Path.cwd().as_uri(), "shallow")
    for project in (Path.cwd(), tmp_path / "shallow"):
        with pytest.raises(lookgen.SettingsError) as caught:
            lookgen.diff("HEAD~2", project=project)
        assert ("clone is shallow" in str(caught.value)) == (project.name == "shallow")
