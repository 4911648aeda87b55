"""Asks git about the repository that a local folder is in."""

import os
import shutil
import subprocess
from pathlib import Path

from lookgen.errors import LookgenError
from lookgen.plumbing.text import one_line

# git sets these for a hook. They hold only at the top of that repository, and not in a subfolder or a submodule.
_OF_ONE_REPOSITORY = ("GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY")
_OF_PATHS = ("GIT_LITERAL_PATHSPECS", "GIT_GLOB_PATHSPECS", "GIT_NOGLOB_PATHSPECS", "GIT_ICASE_PATHSPECS")


def top_of(folder: Path) -> Path | None:
    """Gives the root of the working tree that a folder is in, if it is in one."""
    folder = folder.resolve()
    return next((each for each in (folder, *folder.parents) if (each / ".git").exists()), None)


def ask_git(folder: Path, *arguments: str, given: bytes = b"") -> bytes:
    """Gives git's output. If git fails, the error has git's own words, which often say what to do."""
    output = ask_git_whether(folder, *arguments, given=given)
    if output is None:
        raise LookgenError(f"git {arguments[0]} found nothing in {folder}.")
    return output


def ask_git_whether(folder: Path, *arguments: str, given: bytes = b"") -> bytes | None:
    """Gives git's output, or None if git answers no, as it does when there is no such commit."""
    program = shutil.which(os.environ.get("GIT_PYTHON_GIT_EXECUTABLE", "git"))
    if not program:
        raise LookgenError("git is not installed, or not on the PATH, so only folders can be compared.")
    command = [str(Path(program).absolute()), *arguments]
    ran = subprocess.run(command, cwd=folder, env=_environment(folder), input=given, capture_output=True, check=False)
    if ran.returncode not in (0, 1):
        said = one_line(os.fsdecode(ran.stderr)).removeprefix("fatal: ")
        raise LookgenError(f"git {arguments[0]} failed in {folder}: {said}")
    return None if ran.returncode else ran.stdout


def _environment(folder: Path) -> dict[str, str]:
    environment = {name: value for name, value in os.environ.items() if name not in _OF_PATHS}
    if top_of(folder):
        return {name: value for name, value in environment.items() if name not in _OF_ONE_REPOSITORY}
    if "GIT_DIR" in environment:  # only the variables say where the repository is, and they start from here
        environment |= {name: str(Path(environment.get(name, ".")).resolve()) for name in ("GIT_DIR", "GIT_WORK_TREE")}
    return environment
