"""What git knows of a local project: its commits, its remote and the earlier versions of its files."""

import os
from collections.abc import Iterator, Sequence
from io import BytesIO
from pathlib import Path

from lookgen.project.files import is_lookml, read_text
from lookgen.project.revisions.checkout import ask_git, ask_git_whether


def commit_of(folder: Path, revision: str) -> str | None:
    """Gives the commit that a revision names, or None if the folder's repository has no such commit."""
    found = ask_git_whether(folder, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
    return found.decode().strip() if found else None


def merge_base(folder: Path, one: str, other: str) -> str | None:
    """Gives the commit at which two histories part, or None if the clone has no commit that they share."""
    found = ask_git_whether(folder, "merge-base", one, other)
    return found.decode().strip() if found else None


def is_shallow(folder: Path) -> bool:
    return ask_git(folder, "rev-parse", "--is-shallow-repository").strip() == b"true"


def remote_of(folder: Path) -> str:
    """Gives the address of origin, or else of the first remote. It may hold a secret."""
    listing = os.fsdecode(ask_git(folder, "config", "--local", "-z", "--get-regexp", r"^remote\..*\.url$"))
    addresses = dict(entry.partition("\n")[::2] for entry in listing.split("\0") if entry)
    return addresses.get("remote.origin.url") or next(iter(addresses.values()))


def lookml_outside(folder: Path) -> list[str]:
    """Lists the LookML that the repository tracks outside a folder, by path from the repository's root."""
    listing = ask_git(folder, "ls-files", "-z", "--full-name", "--", ":/", ":(exclude).")
    return [path for path in os.fsdecode(listing).split("\0") if is_lookml(path)]


def versions_in(folder: Path, base: str) -> dict[str, list[str]]:
    """Lists the blobs that each file under `base` has been, newest first, by the file's name alone."""
    options = ("--first-parent", "--raw", "--root", "--no-abbrev", "--no-renames", "--no-show-signature", "--no-follow")
    parts = os.fsdecode(ask_git(folder, "log", *options, "--diff-filter=AM", "--format=", "-z", "--", base)).split("\0")
    versions: dict[str, list[str]] = {}
    for about, path in zip(parts[::2], parts[1::2], strict=False):
        versions.setdefault(path.rpartition("/")[2], []).append(about.split()[3])
    return versions


def texts_of(folder: Path, blobs: Sequence[str]) -> Iterator[str]:
    """Yields the text of each blob, which is empty for one that the clone lacks."""
    answers = BytesIO(ask_git(folder, "cat-file", "--batch", given="".join(f"{blob}\n" for blob in blobs).encode()))
    for _ in blobs:
        size = answers.readline().split()[-1]
        yield read_text(BytesIO(answers.read(int(size) + 1)[:-1])) if size.isdigit() else ""
