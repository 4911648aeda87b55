"""Changing people's files, where something goes wrong on the way."""

import os
import shutil
from pathlib import Path

import pytest

import lookgen
from lookgen import LookgenError, NeedsPersonError
from lookgen.project.editing import journal
from lookgen.project.editing.edits import FileEdits, editing
from tests.support.git_host import git

ROOT = Path("bi")
A, B, GONE, NEW = (ROOT / f"{name}.lkml" for name in ("a", "b", "gone", "new/new"))
OLD = {A: b"view: a {\n}\n", B: b"view: b {\n}\n", GONE: b"view: gone {}\n"}


@pytest.fixture
def edits():
    ROOT.mkdir()
    for path, content in OLD.items():
        path.write_bytes(content)
    changed = {path: (OLD[path], OLD[path].replace(b"view: ", b"view: new_")) for path in (A, B)}
    return FileEdits({NEW: b"view: new {}\n"}, changed, {GONE: OLD[GONE]})


def files(root=ROOT):
    return {ROOT / path.relative_to(root): path.read_bytes() for path in root.rglob("*") if path.is_file()}


def interrupt(edits, before):
    """Leaves things as a kill does, just before that file is changed."""
    swap = journal.swap

    def stop(path, *others, **keywords):
        return swap(path, *others, **keywords) if path.name != before.name else pytest.exit("killed")

    with pytest.MonkeyPatch.context() as patch, pytest.raises(pytest.exit.Exception):
        patch.setattr(journal, "swap", stop)
        patch.setattr(journal, "settle", lambda *_: None)
        edits.write(ROOT)


def test_files_are_made_changed_and_deleted_and_keep_their_permissions_and_links(edits):
    A.chmod(0o640)
    B.rename("b.lkml")
    B.symlink_to("../b.lkml")
    edits.write(ROOT)
    assert files() == {A: edits.edited[A][1], B: edits.edited[B][1], NEW: edits.created[NEW]}
    assert (A.stat().st_mode & 0o777, B.is_symlink()) == (0o640, True)


@pytest.mark.parametrize("path", [A, GONE, ROOT / "other.lkml", ROOT / "lookgen.yml", ROOT / "lookgen.adopted.yml"])
def test_an_edit_is_refused_if_anything_that_it_rests_on_has_changed(edits, path):
    with editing(ROOT, None, is_preview=False) as editor, pytest.raises(LookgenError, match=f"{path.name} changed"):
        path.write_bytes(b"# mine")
        editor.write(edits)
    assert files() == OLD | {path: b"# mine"}


@pytest.mark.parametrize(("call", "path"), [("replace", B), ("unlink", GONE), ("hardlink_to", NEW)])
def test_a_save_in_the_instant_before_a_file_is_changed_is_kept(edits, monkeypatch, call, path):
    original, saves = getattr(Path, call), [b"# mine"]

    def save_first(*paths, **keywords):
        if saves and path.resolve() in paths[: 1 + (call == "replace")]:
            path.write_bytes(saves.pop())
        return original(*paths, **keywords)

    monkeypatch.setattr(Path, call, save_first)
    with pytest.raises(LookgenError, match=f"{path.name} changed"):
        edits.write(ROOT)
    assert files() == OLD | {path: b"# mine"}


def test_a_file_system_without_hard_links_will_do(edits, monkeypatch):
    monkeypatch.setattr(Path, "hardlink_to", lambda *_: os.close(-1))
    edits.write(ROOT)
    assert files().keys() == {A, B, NEW}


def test_a_failed_write_names_its_path_and_leaves_nothing(edits):
    edits.created[ROOT / "a.lkml/below"] = b""
    with pytest.raises(LookgenError, match=r"cannot write .*bi/a\.lkml/below"):
        edits.write(ROOT)
    assert (files(), NEW.parent.exists()) == (OLD, False)


@pytest.mark.parametrize(
    "command",
    [
        lambda duck: lookgen.lint(project=ROOT),
        lambda duck: lookgen.diff(ROOT, ROOT),
        lambda duck: lookgen.migrate(project=ROOT),
        lambda duck: lookgen.generate(project=ROOT, warehouse=duck.warehouse, check=True),
        lambda duck: lookgen.adopt(all=True, project=ROOT, warehouse=duck.warehouse, diff=True),
    ],
)
def test_any_command_undoes_an_interrupted_edit_and_says_so(edits, duck, caplog, command):
    duck.run("CREATE TABLE orders (id INT)")
    interrupt(edits, before=B)
    command(duck)
    assert (files(), NEW.parent.exists()) == (OLD, False)
    assert "An edit of 4 files was interrupted, and is now undone." in caplog.messages


def test_a_save_from_an_editor_that_still_had_the_old_text_does_not_finish_the_edit(edits):
    interrupt(edits, before=B)
    A.write_bytes(OLD[A] + b"# mine\n")
    lookgen.lint(project=ROOT)
    assert files() == OLD | {A: OLD[A] + b"# mine\n"}


def test_saves_on_both_sides_of_an_interrupted_edit_need_a_person_whose_advice_works(edits):
    for arguments in (("init",), ("add", "."), ("commit", "--message", "Start")):
        git(Path.cwd(), *arguments)
    interrupt(edits, before=B)
    for path in (A, B):
        path.write_bytes(path.read_bytes() + b"# mine\n")
    with pytest.raises(NeedsPersonError, match=r"a\.lkml was saved with it, and b\.lkml without"):
        lookgen.lint(project=ROOT)
    assert A.read_bytes().endswith(b"# mine\n") and journal.FOLDER not in git(Path.cwd(), "status", "-uall")
    git(Path.cwd(), "stash", "-u", "--", str(A))
    lookgen.lint(project=ROOT)
    assert files() == OLD | {B: OLD[B] + b"# mine\n"}


def test_a_copy_of_the_project_is_mended_by_itself(edits):
    interrupt(edits, before=B)
    shutil.copytree(ROOT, "copy", copy_function=shutil.copy)
    lookgen.lint(project="copy")
    assert (files(Path("copy")), A.read_bytes()) == (OLD, edits.edited[A][1])


@pytest.mark.parametrize("outside", ["models/m.sql", "bi/.git/config"])
def test_a_journal_that_came_with_a_checkout_reaches_nothing_outside_the_project(edits, outside):
    edits.created[Path(outside)] = b"SELECT 1"
    interrupt(edits, before=B)
    os.utime(ROOT / journal.FOLDER / ".gitignore", (0, 0))
    with pytest.raises(NeedsPersonError, match="another copy"):
        lookgen.lint(project=ROOT)
    assert Path(outside).exists()


def test_a_damaged_journal_needs_a_person(edits):
    interrupt(edits, before=B)
    (ROOT / journal.FOLDER / "journal").write_bytes(b"?")
    with pytest.raises(NeedsPersonError, match="cannot be read"):
        lookgen.lint(project=ROOT)
