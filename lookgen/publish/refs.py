"""What a remote has, and which of its branches is the target."""

import re
from typing import NamedTuple

from lookgen.errors import LookgenError, SettingsError
from lookgen.plumbing.text import listed, suggestion
from lookgen.publish.git import Git

HEADS = "refs/heads/"


class Refs(NamedTuple):
    target: str
    default: str  # empty if the remote has none
    branches: list[str]
    own: set[str]  # those under refs/lookgen/


def merged_ref(target: str) -> str:
    """Names the ref that has the generated files as lookgen last merged them into the target."""
    return f"refs/lookgen/merged/{target}"


def read_refs(git: Git, branch: str, asked_target: str | None) -> Refs:
    """Lists the remote's refs and picks the target. It raises an error if `branch` could not be pushed there."""
    url = git.remote.url
    if not git.succeeds("check-ref-format", HEADS + branch):
        raise SettingsError(f'branch cannot be "{branch}", which git does not allow as a name.')
    listing = git("ls-remote", "--symref", "--", url, "HEAD", f"{HEADS}*", "refs/lookgen/*")
    heads = re.findall(rf"(?m)^[0-9a-f]+\t{HEADS}(.+)$", listing)
    if not heads:
        raise LookgenError(f"{url} is empty. Commit the Looker project to it first; one file will do.")
    found = re.search(rf"(?m)^ref: {HEADS}(.+)\tHEAD$", listing)
    default = found[1] if found else ""
    target = asked_target or default
    if target not in heads:
        problem = f'has no branch "{target}".{suggestion(target, heads)}' if asked_target else "has no default branch."
        raise SettingsError(f"{url} {problem} Set --target-branch to one of: {listed(heads)}.")
    if target == branch:
        raise SettingsError(f'branch and target_branch are both "{branch}". lookgen needs its own.')
    for head in heads:
        if branch.startswith(f"{head}/") or head.startswith(f"{branch}/"):
            raise SettingsError(f'git cannot have a branch "{branch}" beside "{head}". Set --branch.')
    return Refs(target, default, heads, set(re.findall(r"(?m)^[0-9a-f]+\t(refs/lookgen/.+)$", listing)))
