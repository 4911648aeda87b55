"""Reads a project's LookML as a git revision has it, without touching the working tree."""

import hashlib
import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryFile

from lookgen.errors import LookgenError, SettingsError
from lookgen.project.files import is_lookml, is_of_a_tree, read_text
from lookgen.text import one_line

_SUBMODULE, _LINK = "160000", "120000"


def commit_of(folder: Path, revision: str) -> str | None:
    """None if the folder's repository has no such commit, or if it is in none."""
    try:
        return _git(folder, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}").decode().strip()
    except SettingsError:
        return None


def merge_base(folder: Path, one: str, other: str) -> str | None:
    """Where the two commits' histories part. None if the clone has no commit that they share."""
    try:
        return _git(folder, "merge-base", one, other).decode().strip()
    except SettingsError:
        return None


def remote_of(folder: Path) -> str:
    """The address of origin, or else of the first remote. It may hold a secret."""
    listing = os.fsdecode(_git(folder, "config", "--local", "-z", "--get-regexp", r"^remote\..*\.url$"))
    addresses = dict(entry.partition("\n")[::2] for entry in listing.split("\0") if entry)
    return addresses.get("remote.origin.url") or next(iter(addresses.values()))


def lookml_outside(folder: Path) -> list[str]:
    """What its repository tracks elsewhere, by path from the repository's root."""
    listing = _git(folder, "ls-files", "-z", "--full-name", "--", ":/", ":(exclude).")
    return [path for path in os.fsdecode(listing).split("\0") if is_lookml(path)]


def files_at(folder: Path, commit: str, known: Mapping[str, str] = {}) -> dict[str, str]:
    """Of that folder of the repository, by path from it. Links are followed, and so are submodules that are here.

    A file that has the text in `known` is not asked of git.
    """
    files: dict[str, str] = {}
    paths, same = [], {}
    for entry in filter(None, os.fsdecode(_git(folder, "ls-tree", "-r", "-z", commit)).split("\0")):
        about, _, path = entry.partition("\t")
        mode, _, target = about.split()
        if mode == _SUBMODULE and (folder / path / ".git").exists():
            files |= {f"{path}/{each}": text for each, text in files_at(folder / path, target).items()}
        elif mode != _SUBMODULE and is_of_a_tree(path) and "\n" not in path:
            paths.append(path)
            if mode != _LINK and path in known and _is_blob(known[path], target):
                same[path] = known[path]
    prefix = os.fsdecode(_git(folder, "rev-parse", "--show-prefix")).removesuffix("\n")
    asked = os.fsencode("".join(f"{commit}:{prefix}{path}\n" for path in paths if path not in same))
    answers = BytesIO(_git(folder, "cat-file", "--batch", "--follow-symlinks", given=asked))
    for path in paths:
        if path in same:
            files[path] = same[path]
            continue
        *kind, size = answers.readline().split()
        if size == b"missing":
            raise LookgenError(f"git does not have {path} of commit {commit[:10]}. Fetch it, and run again.")
        content = answers.read(int(size) + 1)[:-1]
        if kind[-1] == b"blob":  # else it is a link that leads out of the repository, or nowhere
            files[path] = read_text(BytesIO(content))
    return files


def versions_in(folder: Path, base: str) -> dict[str, list[str]]:
    """The blobs that each file under `base` has been, newest first, by its name alone."""
    options = ("--first-parent", "--raw", "--root", "--no-abbrev", "--no-renames", "--no-show-signature", "--no-follow")
    parts = os.fsdecode(_git(folder, "log", *options, "--diff-filter=AM", "--format=", "-z", "--", base)).split("\0")
    versions: dict[str, list[str]] = {}
    for about, path in zip(parts[::2], parts[1::2], strict=False):
        versions.setdefault(path.rpartition("/")[2], []).append(about.split()[3])
    return versions


def texts_of(folder: Path, blobs: Sequence[str]) -> Iterator[str]:
    """Empty for one that the clone lacks."""
    answers = BytesIO(_git(folder, "cat-file", "--batch", given="".join(f"{blob}\n" for blob in blobs).encode()))
    for _ in blobs:
        size = answers.readline().split()[-1]
        yield read_text(BytesIO(answers.read(int(size) + 1)[:-1])) if size.isdigit() else ""


def _is_blob(text: str, name: str) -> bool:
    content = text.encode()
    digest = hashlib.new("sha1" if len(name) == 40 else "sha256", b"blob %d\0" % len(content), usedforsecurity=False)
    digest.update(content)
    return digest.hexdigest() == name


def _git(folder: Path, *arguments: str, given: bytes = b"") -> bytes:
    if not shutil.which(os.environ.get("GIT_PYTHON_GIT_EXECUTABLE", "git")):
        raise LookgenError("git is not installed, or not on the PATH, so only folders can be compared.")
    from git import Git  # importing it runs git

    with TemporaryFile() as standard_input:
        standard_input.write(given)
        standard_input.seek(0)
        status, output, complaint = Git(folder).execute(
            [Git.GIT_PYTHON_GIT_EXECUTABLE or "git", *arguments],
            istream=standard_input,
            with_extended_output=True,
            with_exceptions=False,
            stdout_as_string=False,
            strip_newline_in_stdout=False,
        )
    if status != 0:
        raise SettingsError(f"git {arguments[0]} failed in {folder}: {one_line(complaint)}")
    return bytes(output)
