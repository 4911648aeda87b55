"""Checks out only the files that a sync could read, since a repository may hold much else."""

import os
import posixpath
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from lookgen.generation.templates import SUFFIX

# As in .gitignore, the last one that matches decides.
_PATTERNS = (
    "*",
    "!*.*",  # a file with no ending may be where a generated folder would go
    "*.lkml",
    "*.lookml",
    "*.j2",
    "*[Ll][Oo][Oo][Kk][Gg][Ee][Nn]*",  # settings, what was adopted, and the ledger
    ".gitattributes",
)


def narrow_checkout(root: Path, paths: Iterable[str]) -> None:
    """Limits the checkout to the files that a sync could read.

    That takes in all of any folder with templates, since the settings that name the folder are not read yet.
    """
    templates = {re.sub(r"/((dimensions|measures)/)?[^/]*$", "", f"/{path}") for path in paths if path.endswith(SUFFIX)}
    patterns = [*_PATTERNS, *(re.sub(r"[\\*\[\r\n]", "?", folder) + "/**" for folder in templates)]
    (root / ".git" / "info").mkdir(exist_ok=True)
    (root / ".git" / "info" / "sparse-checkout").write_bytes(os.fsencode("\n".join(patterns)))


def make_folders(root: Path, paths: Iterable[str]) -> None:
    """Makes the folder of every path, since a setting may name one in which nothing is checked out."""
    for folder in set(map(posixpath.dirname, paths)):
        with suppress(FileExistsError, NotADirectoryError):  # the other side of a merge has a file there
            (root / folder).mkdir(parents=True, exist_ok=True)
