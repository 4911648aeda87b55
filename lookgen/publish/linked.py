"""Reads what a clone has through links and submodules. It asks git, so no link leads to the machine's files."""

import posixpath
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from lookgen.errors import LookgenError
from lookgen.plumbing.text import one_line
from lookgen.project.files import Linked, Unread, is_lookml, is_passed_over
from lookgen.publish.git import LINK, SUBMODULE, Git
from lookgen.publish.remote import submodule_remote

_MOST_LINKS = 40  # on the way to one file
_MOST_SUBMODULES = 50


class _Entry(NamedTuple):
    mode: str
    object: str
    git: Git
    tree: str
    path: str  # in that tree


class _NoWayError(Exception):
    """A link or a submodule cannot be followed. The arguments are the problem and the fix."""


def read_linked(git: Git, tree: str, project: str, *, submodules: bool) -> Linked:
    """Reads the files that a project, which is a folder of the tree, has through links and submodules."""
    with ExitStack() as cleanup:
        return _Tree(git, tree, cleanup, submodules).linked(posixpath.normpath(f"/{project}").strip("/"))


class _Tree:
    """A commit's files, by path from the top of the clone. A submodule is fetched when a path first leads into it."""

    def __init__(self, git: Git, tree: str, cleanup: ExitStack, may_fetch: bool) -> None:
        self._cleanup, self._may_fetch, self._fetches = cleanup, may_fetch, 0
        self._entries: dict[str, _Entry] = {}
        self._failed: dict[str, _NoWayError] = {}
        self._add(git, tree, "")

    def linked(self, project: str) -> Linked:
        found = Linked()
        pending, seen = [("", project)], {project}
        for shown, folder in pending:
            for name, entry in self._within(folder):
                path, is_plain = posixpath.join(shown, name), entry.mode not in (LINK, SUBMODULE)
                if (is_plain and not (shown and is_lookml(path))) or any(map(is_passed_over, path.split("/"))):
                    continue
                try:
                    real = self._follow(posixpath.join(folder, name))
                except _NoWayError as error:
                    if is_lookml(path) or entry.mode == SUBMODULE or not posixpath.splitext(path)[1]:
                        found.unread.append(Unread(path, *error.args))
                    continue
                if target := self._entries.get(real):
                    found.files |= {path: target.git.text_of(target.object)} if is_lookml(path) else {}
                elif is_lookml(path):
                    found.unread.append(Unread(path, "this link leads to no file", "Mend it or remove it."))
                elif entry.mode == SUBMODULE or not any(
                    _is_within(real, each) or _is_within(each, real) for each in seen
                ):
                    seen.add(real)  # a folder that is read already is not read again under another name
                    pending.append((path, real))
        return found

    def _within(self, folder: str) -> list[tuple[str, _Entry]]:
        start = f"{folder}/" if folder else ""
        return [(path.removeprefix(start), each) for path, each in self._entries.items() if path.startswith(start)]

    def _follow(self, path: str) -> str:
        """Resolves the links in a path."""
        done: list[str] = []
        rest, links = path.split("/"), 0
        while rest:
            name = rest.pop(0)
            if name == ".." and not done:
                raise _NoWayError("this link leads out of the repository", "Commit what it leads to.")
            done = done[:-1] if name == ".." else done if name in ("", ".") else [*done, name]
            entry = self._entries.get(here := "/".join(done))
            if entry and entry.mode == SUBMODULE:
                self._open(here, entry)
            elif entry and entry.mode == LINK:
                target, links = entry.git.text_of(entry.object), links + 1
                if links > _MOST_LINKS:
                    raise _NoWayError("this link leads in a circle", "Mend it or remove it.")
                done, rest = ([], [".."]) if target.startswith("/") else (done[:-1], [*target.split("/"), *rest])
        return "/".join(done)

    def _open(self, path: str, entry: _Entry) -> None:
        if path not in self._failed:
            try:
                self._add(self._fetch(entry), entry.object, f"{path}/")
                del self._entries[path]
                return
            except LookgenError as error:
                reason = one_line(error.message).rstrip(".")
                problem = f"submodule {path} is not read: {reason}"
                self._failed[path] = _NoWayError(problem, "Check its LookML by eye.")
        raise self._failed[path]

    def _fetch(self, entry: _Entry) -> Git:
        if not self._may_fetch:  # its address is from the clone, and the token is the job's
            raise LookgenError("the job does not set `submodules`")
        self._fetches += 1
        if self._fetches > _MOST_SUBMODULES:
            raise LookgenError(f"there are more than {_MOST_SUBMODULES}")
        remote = submodule_remote(entry.git.remote, _address_of(entry))
        if remote is None:
            raise LookgenError("its address is not on the repository's own host, and the job goes to no other")
        folder = self._cleanup.enter_context(TemporaryDirectory(prefix="lookgen-", ignore_cleanup_errors=True))
        git = self._cleanup.enter_context(closing(Git(Path(folder).resolve(), remote)))
        git.fetch(entry.object, options=["--depth=1"])
        return git

    def _add(self, git: Git, tree: str, prefix: str) -> None:
        for path, (mode, target) in git.entries(tree).items():
            self._entries[prefix + path] = _Entry(mode, target, git, tree, path)


def _address_of(submodule: _Entry) -> str:
    if listing := submodule.git.entries(submodule.tree).get(".gitmodules"):
        lines = submodule.git.paths("config", "--no-includes", "--list", f"--blob={listing.object}")
        given = {key: value for key, _, value in (line.partition("\n") for line in lines)}
        for key, value in given.items():
            if key.endswith(".path") and value.rstrip("/") == submodule.path:
                return given.get(f"{key.removesuffix('.path')}.url", "")
    raise LookgenError(".gitmodules does not give its address")


def _is_within(path: str, folder: str) -> bool:
    return not folder or f"{path}/".startswith(f"{folder}/")
