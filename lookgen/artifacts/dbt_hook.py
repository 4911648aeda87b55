"""Runs a dbt command before lookgen's own work, and finds what it wrote."""

import os
import re
import shlex
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from lookgen.artifacts.dbt_files import Manifest, read_artifact
from lookgen.errors import CommandFailedError, LookgenError, SettingsError
from lookgen.settings import values
from lookgen.settings.model import SECRET_VARIABLES

_SHARED_FLAGS = ("--project-dir", "--profiles-dir", "--profile", "--target", "-t", "--target-path", "--vars")


def run_dbt(command: str | Sequence[str], target: str | None, *, needs_catalog: bool) -> str:
    """Returns the target folder. `target` is the `dbt` setting, if there is one."""
    words = _words_of(command)
    # It may be started through another program, as in `uv run dbt build`.
    start = next((place for place, word in enumerate(words, 1) if Path(word).stem in ("dbt", "dbtf")), None)
    if start is None and target is None:
        raise SettingsError(
            f'"{words[0][:60]}" is not dbt. To run it first all the same, name the target folder with --dbt.'
        )
    if start is None:
        _run(words)
        return target or ""
    flags = dict(_shared_flags(words[start:]))
    project = Path(flags.get("--project-dir") or _variable("PROJECT_DIR") or _enclosing_project())
    folder = project / (flags.get("--target-path") or _variable("TARGET_PATH") or _configured_target(project))
    before = _last_written(folder / "manifest.json")
    _run(words)
    if needs_catalog:
        _write_catalog(words[:start], [word for flag in flags.items() for word in flag], folder)
    if _last_written(folder / "manifest.json") == before:
        raise LookgenError(f"dbt wrote no manifest.json in {folder}. Run a command that does, without --no-write-json.")
    return str(folder)


def _words_of(command: str | Sequence[str]) -> list[str]:
    # No message repeats it: --vars may hold a secret.
    try:
        words = shlex.split(command) if isinstance(command, str) else values.texts(command, "command")
    except ValueError:
        raise SettingsError("command has a quote that is never closed, or ends in a backslash.") from None
    if not (words and words[0].strip()):
        raise SettingsError('command is blank. Give one such as "dbt build", or leave it out.')
    if any("\0" in word for word in words):
        raise SettingsError("command has a NUL character, which no program can be given.")
    return list(words)


def _write_catalog(dbt: list[str], flags: list[str], folder: Path) -> None:
    """Has dbt list all that is built in catalog.json. It does not compile, and so leaves run_results.json alone."""
    if not ((folder / "manifest.json").is_file() and read_artifact(folder, Manifest).metadata.is_dbt_2):
        _run([*dbt, "docs", "generate", "--no-compile", *flags], "dbt docs generate")
        return
    before = _last_written(folder / "catalog.json")
    _run([*dbt, "parse", "--write-catalog", *flags], "dbt parse --write-catalog")
    if _last_written(folder / "catalog.json") == before:
        raise LookgenError(
            f"dbt parse --write-catalog wrote no catalog.json in {folder}.",
            advice="Upgrade dbt, or give `warehouse`, and the columns are read from there.",
        )


def _last_written(artifact: Path) -> int | None:
    return artifact.stat().st_mtime_ns if artifact.exists() else None


def _run(words: list[str], what: str = "") -> None:
    environment = {name: value for name, value in os.environ.items() if name not in SECRET_VARIABLES.values()}
    try:
        # Under --json, standard output is kept for the result.
        status = subprocess.run(words, env=environment, stdout=2 if sys.stdout is sys.stderr else None).returncode
    except OSError as error:
        raise LookgenError(f"cannot run {words[0]}: {error.strerror}. Is it installed, and on the PATH?") from None
    if status != 0:
        # The arguments are not repeated: --vars may hold a secret.
        what = what or Path(words[0]).name
        code = status if status > 0 else 128 - status
        raise CommandFailedError(f"{what} failed with exit code {code}, so nothing was generated or published.", code)


def _shared_flags(arguments: list[str]) -> Iterator[tuple[str, str]]:
    for word, following in zip(arguments, [*arguments[1:], ""], strict=True):
        flag, joined, value = word.partition("=")
        if word.startswith("-t") and len(word) > 2 and not joined:
            yield "-t", word[2:]
        elif flag in _SHARED_FLAGS:
            yield flag, value if joined else following


def _variable(name: str) -> str | None:
    return os.environ.get(f"DBT_ENGINE_{name}") or os.environ.get(f"DBT_{name}")


def _enclosing_project() -> Path:
    here = Path.cwd()
    return next((folder for folder in (here, *here.parents) if (folder / "dbt_project.yml").is_file()), here)


def _configured_target(project: Path) -> str:
    path = project / "dbt_project.yml"
    text = path.read_text(encoding="utf-8-sig", errors="replace") if path.is_file() else ""
    setting = re.search(r"""(?m)^target-path:\s*['"]?([^'"#\n{]+)""", text)
    return setting[1].strip() if setting else "target"
