"""The installation, and where the settings come from."""

import os
import platform
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lookgen.diagnosis.examination import Examination
from lookgen.errors import SettingsError
from lookgen.generation.templates import Templates
from lookgen.plumbing.text import counted, listed
from lookgen.result.items import Health
from lookgen.settings.layers import VARIABLES, CallerSettings, load
from lookgen.settings.model import ADOPTED_FILE, FILE_NAME, Settings
from lookgen.settings.search import files_over
from lookgen.version import __version__


def examine_installation(exam: Examination) -> None:
    with exam.trying("lookgen"):
        where = f"Python {platform.python_version()} and {platform.system()}"
        exam.add("lookgen", Health.OK, f"version {__version__}, on {where}")


def examine_settings(exam: Examination, config: str | Path | None, keywords: Mapping[str, Any]) -> CallerSettings:
    """Gives the settings that can be read. With a repository it reads them as `sync` does, else as `generate`."""
    faults: list[SettingsError] = []
    caller = load(config, keywords, local_project=False, faults=faults)
    if not caller.settings.repo:
        caller = load(config, keywords, local_project=True, faults=[])
    sources = [f"{caller.file} is in force" if caller.file else f"there is no {FILE_NAME} here"]
    if variables := [name for name in VARIABLES.values() if os.environ.get(name, "").strip()]:
        sources.append(f"the environment gives {listed(variables)}")
    if caller.flags:
        sources.append(f"the command gives {listed(sorted(caller.flags), None)}")
    for fault in faults:
        exam.add_error("settings", fault, "The other parts are tried without it.")
    if not faults:
        exam.add("settings", Health.OK, "; ".join(sources))
    return caller


def with_project_settings(exam: Examination, caller: CallerSettings, root: Path, within: Path | None) -> Settings:
    """Adds the project's own settings to the caller's, or gives only the caller's if that fails."""
    with exam.trying("settings", "The other parts are tried without the project's own settings."):
        paths = files_over(root, within)
        others = [path for path in paths if not (caller.file and caller.file.exists() and path.samefile(caller.file))]
        if others != paths and exam.has("settings", Health.FAILED):
            return caller.settings  # its faults have been named
        settings, findings = caller.over_project(root, within)
        others += [path for path in [root / ADOPTED_FILE] if path.is_file()]
        if others:
            names = listed([Path(os.path.relpath(path, within or root)).as_posix() for path in others])
            exam.add("settings", Health.OK, f"the {'repository' if within else 'project'} has {names}")
        exam.add_findings("settings", findings)
        return settings
    return caller.settings


def examine_templates(exam: Examination, settings: Settings) -> None:
    if settings.templates:
        with exam.trying("templates"):
            exam.add("templates", Health.OK, f"{counted(len(Templates(settings.templates).own), 'file')} of your own")
