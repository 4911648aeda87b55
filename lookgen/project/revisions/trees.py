"""Reads one state of a project, from a folder or a commit, and keeps account of what could not be read."""

import hashlib
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

from lookgen.errors import LookgenError
from lookgen.project.editing.turns import make_whole
from lookgen.project.files import Unread, is_lookml, is_of_a_tree, is_passed_over, read_files, read_text
from lookgen.project.links import folder_links, unchecked_submodule, unread_folders
from lookgen.project.revisions.checkout import ask_git, top_of
from lookgen.project.revisions.revision import commit_of
from lookgen.settings.model import ADOPTED_FILE, FILE_NAME

_SUBMODULE, _LINK = "160000", "120000"
_SETTINGS = (FILE_NAME, ADOPTED_FILE)


class Gap(NamedTuple):
    """A part of a state that may hold LookML, and was not read."""

    unread: Unread
    identity: str | None  # the same in two states only if the part is; None if that cannot be told


@dataclass
class ProjectTree:
    files: dict[str, str] = field(default_factory=dict)  # by path from the project's folder
    gaps: list[Gap] = field(default_factory=list)
    outside: set[str] = field(default_factory=set)  # a commit's other LookML, by path from the repository's root
    is_commit: bool = False
    settings: dict[str, bytes] = field(default_factory=dict)  # the project's own files of settings and rules

    def add_submodule(self, path: str, tree: "ProjectTree") -> None:
        self.files |= {f"{path}/{each}": text for each, text in tree.files.items()}
        self.gaps += (Gap(each._replace(path=f"{path}/{each.path}"), identity) for each, identity in tree.gaps)


class _GitEntry(NamedTuple):
    mode: str
    object: str
    path: str


def tree_in(folder: Path) -> ProjectTree:
    make_whole(folder)
    tree = ProjectTree(read_files(folder))
    for name in _SETTINGS:
        with suppress(OSError):
            tree.settings[name] = (folder / name).read_bytes()
    for link in folder_links(folder):
        tree.gaps += _linked_folder(link.relative_to(folder).as_posix(), read_files(link))
    with suppress(LookgenError):  # without git, it cannot be told which commits the submodules are at
        tree.gaps += list(_absent_submodules(folder))
    known = {each.unread.path for each in tree.gaps}
    tree.gaps += (Gap(each, None) for each in unread_folders(folder) if each.path not in known)
    return tree


def tree_at(folder: Path, commit: str, known: Mapping[str, str] = {}) -> ProjectTree:
    """Reads a folder as a commit has it, through links to files and the submodules that are here.

    A file that has the text in `known` is not asked of git.
    """
    prefix = os.fsdecode(ask_git(folder, "rev-parse", "--show-prefix")).removesuffix("\n")
    tree, asked = ProjectTree(is_commit=True), {}
    for mode, target, full_path in _listing(folder, "ls-tree", "-r", "-z", "--full-tree", commit):
        path = full_path.removeprefix(prefix)
        if mode in (_LINK, _SUBMODULE) and prefix.startswith(f"{full_path}/"):
            problem = "the project's folder is in a link or a submodule in one commit"
            tree.gaps.append(Gap(Unread(".", problem, "Check that commit out elsewhere, and compare folders."), None))
        elif not full_path.startswith(prefix):
            tree.outside.update([full_path] if is_lookml(full_path) else [])
        elif _is_hidden(path):
            continue
        elif mode == _SUBMODULE:
            _read_submodule(tree, folder, path, target)
        elif mode == _LINK and "\n" in full_path:  # git takes a line for each name
            tree.gaps.append(Gap(Unread(path, "this link has a line break in its name", "Rename it."), None))
        elif mode == _LINK:
            asked[path] = f"{commit}:{full_path}"
        elif path in known and _is_blob(known[path], target):
            tree.files[path] = known[path]
        elif is_of_a_tree(path) or path in _SETTINGS:
            asked[path] = target
    for path, kind, content in _objects(folder, asked):
        if kind == "blob" and is_of_a_tree(path):
            tree.files[path] = read_text(BytesIO(content))
        elif kind == "blob" and path in _SETTINGS:
            tree.settings[path] = content
        elif kind == "tree":
            tree.gaps += _linked_folder(path, _files_of_tree(folder, asked[path]))
        elif kind != "blob":
            tree.gaps += _link_to_elsewhere(folder, path, kind, os.fsdecode(content))
    return tree


def _is_hidden(path: str) -> bool:
    return any(map(is_passed_over, path.split("/")))


def _listing(folder: Path, *arguments: str) -> Iterator[_GitEntry]:
    for entry in filter(None, os.fsdecode(ask_git(folder, *arguments)).split("\0")):
        about, _, path = entry.partition("\t")
        mode, *others = about.split()
        yield _GitEntry(mode, max(others, key=len), path)  # beside the hash there is a type or a stage


def _objects(folder: Path, names: Mapping[str, str]) -> Iterator[tuple[str, str, bytes]]:
    """Gives each path with its kind and content. A link that cannot be followed has the reason as its kind."""
    asked = os.fsencode("".join(f"{name}\n" for name in names.values()))
    answers = BytesIO(ask_git(folder, "cat-file", "--batch", "--follow-symlinks", given=asked))
    for path in names:
        *_, kind, size = answers.readline().split()
        if size == b"missing":
            raise LookgenError(f"git does not have that commit's {path}. Fetch it, and run again.")
        yield path, kind.decode(), answers.read(int(size) + 1)[:-1]


def _read_submodule(tree: ProjectTree, folder: Path, path: str, commit: str) -> None:
    if not (folder / path / ".git").exists():
        tree.gaps.append(Gap(unchecked_submodule(path), commit))
    elif not commit_of(folder / path, commit):
        unread = Unread(path, f"this submodule lacks commit {commit[:10]}", "Run `git fetch` in it.")
        tree.gaps.append(Gap(unread, commit))
    else:
        tree.add_submodule(path, tree_at(folder / path, commit))


def _absent_submodules(folder: Path, within: str = "") -> Iterator[Gap]:
    for mode, commit, path in _listing(folder, "ls-files", "--stage", "-z"):
        if mode != _SUBMODULE or _is_hidden(path):
            continue
        if (folder / path / ".git").exists():
            yield from _absent_submodules(folder / path, f"{within}{path}/")
        else:
            yield Gap(unchecked_submodule(within + path), commit)


def _files_of_tree(folder: Path, name: str) -> dict[str, str]:
    """Reads the LookML in the folder that a link of a commit leads to."""
    found = ask_git(folder, "cat-file", "--batch-check", "--follow-symlinks", given=os.fsencode(f"{name}\n"))
    listing = _listing(folder, "ls-tree", "-r", "-z", "--full-tree", found.split()[0].decode())
    blobs = {each.path: each.object for each in listing if each.mode != _SUBMODULE and is_of_a_tree(each.path)}
    return {path: read_text(BytesIO(content)) for path, _, content in _objects(folder, blobs)}


def _linked_folder(path: str, files: Mapping[str, str]) -> Iterator[Gap]:
    if files:
        unread = Unread(path, "this link leads to a folder of LookML", "Link its files one by one.")
        yield Gap(unread, hashlib.sha256(ascii(sorted(files.items())).encode()).hexdigest())


def _link_to_elsewhere(folder: Path, path: str, kind: str, target: str) -> Iterator[Gap]:
    """Accounts for a link of a commit that leads out of the repository, or nowhere."""
    leads_out = kind == "symlink"
    if is_of_a_tree(path):
        problem = f"this link leads {'out of the repository' if leads_out else 'nowhere'}"
        yield Gap(Unread(path, problem, "Commit the file itself."), target if leads_out else kind)
    elif leads_out and (there := (top_of(folder) or folder) / target).is_dir():
        yield from _linked_folder(path, read_files(there))


def _is_blob(text: str, name: str) -> bool:
    content = text.encode()
    digest = hashlib.new("sha1" if len(name) == 40 else "sha256", b"blob %d\0" % len(content), usedforsecurity=False)
    digest.update(content)
    return digest.hexdigest() == name
