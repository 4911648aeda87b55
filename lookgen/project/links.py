"""Finds the folders of a local project that may hold LookML, but are not read."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from lookgen.project.files import Unread, is_passed_over, lookml_paths
from lookgen.project.revisions.checkout import top_of


def unread_folders(root: Path) -> Iterator[Unread]:
    """Yields the empty submodules, and the links to folders of LookML outside the project.

    A submodule that is checked out, and a link to a file, are read like any other.
    """
    top = root.resolve()
    repository = top_of(top) or top
    listing = repository / ".gitmodules"
    text = listing.read_text(encoding="utf-8", errors="replace") if listing.is_file() else ""
    for folder in (repository / path for path in re.findall(r'(?m)^\s*path\s*=\s*"?(.*?)"?\s*$', text)):
        if folder.is_relative_to(top) and folder.is_dir() and not any(folder.iterdir()):
            yield unchecked_submodule(folder.relative_to(top).as_posix())
    for link in folder_links(top):
        if not link.resolve().is_relative_to(top) and any(lookml_paths(link)):
            problem = "this link leads to a folder of LookML outside the project, which is not read"
            yield Unread(link.relative_to(top).as_posix(), problem, "Link its files one by one.")


def unchecked_submodule(path: str) -> Unread:
    return Unread(path, "this submodule is not checked out", "Run `git submodule update --init --recursive`.")


def folder_links(root: Path) -> Iterator[Path]:
    for parent, names, _ in os.walk(root):
        names[:] = [name for name in names if not is_passed_over(name)]
        yield from (link for name in names if (link := Path(parent, name)).is_symlink())
