"""Merges the places that settings come from.

Weakest first: what was adopted, the Looker project's lookgen.yml, the caller's file, the environment, and flags
or keywords.
"""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from lookgen.errors import SettingsError, noting
from lookgen.findings import Finding
from lookgen.plumbing.text import listed
from lookgen.settings import values
from lookgen.settings.model import ADOPTED_FILE, FILE_NAME, READERS, SECRET_VARIABLES, SHARED, Settings
from lookgen.settings.search import file_in, files_below, files_over, projects_below

VARIABLES = {"warehouse": "LOOKGEN_WAREHOUSE", "looker_url": "LOOKERSDK_BASE_URL", **SECRET_VARIABLES}
_FILE_DATABASE = re.compile(r"(\w+:///)(?!:memory:|\w{2,}:)([^?]+)(.*)")


@dataclass(frozen=True, repr=False)
class CallerSettings:
    """What whoever started the run asked for."""

    given: dict[str, Any]
    file: Path | None
    flags: frozenset[str]  # the keys that came as flags or keywords
    drafts: Mapping[Path, bytes] = field(default_factory=dict)  # what to read in place of some files, by real path

    @property
    def settings(self) -> Settings:
        return Settings(**self.given)

    def with_drafts(self, drafts: Mapping[Path, bytes]) -> "CallerSettings":
        """Gives the settings as they would be if some files held something else."""
        given = self.given
        if self.file and self.file.resolve() in drafts:
            saved, drafted = (_read_file(self.file, str(self.file), drafts=each) for each in (self.drafts, drafts))
            rules = {"tables": (*drafted.get("tables", ()), *given.get("tables", ())[len(saved.get("tables", ())) :])}
            given = (
                given | {key: drafted[key] for key in (drafted.keys() & SHARED) - self.flags - {"templates"}} | rules
            )
        return replace(self, given=given, drafts=drafts)

    def files_for(self, project: Path, within: Path | None = None) -> list[Path]:
        """Lists the files whose rules count, weakest first. For a clone, those are only the ones `within` it."""
        own = (path for path in files_over(project, within) if not self._is_another_projects(path, project))
        paths = (project / ADOPTED_FILE, *own, *([self.file] if self.file and not within else []))
        return list(dict.fromkeys(path.resolve() for path in paths if path.is_file()))

    def over_project(self, project: Path, within: Path | None) -> tuple[Settings, list[Finding]]:
        """Gives these settings laid over the project's own files. In a clone, their paths must stay `within` it.

        Whoever can edit the project must not gain the job's access, so they only select and shape.
        """
        adopted = _adopted(project / ADOPTED_FILE, self.drafts)
        layers = [adopted]
        findings = []
        paths = files_over(project, within)
        if within and not (paths or self.file):
            _refuse_misplaced(project)
        if (first := project.resolve() / FILE_NAME) in self.drafts and not first.exists():
            paths.append(first)
        for path in (path for path in paths if not self._is_another_projects(path, project)):
            entries, is_callers = _read_file(path, _shown(path), drafts=self.drafts), self._is_callers(path)
            layers.append({"withheld": entries.get("exclude", ())})
            if is_callers:
                continue
            layers.append(self._shared(entries, path, within))
            if ignored := sorted(entries.keys() - SHARED - self.given.keys() - {"project"}):
                message = f"only the job may set {listed(ignored)}, so the project's value is ignored"
                fix = "Give it as a flag or a keyword, or in the job's own file."
                findings.append(Finding("setting-ignored", message, fix, path.name))
        # adopt had the dialect from the warehouse, while the one in a file may be init's guess.
        known = {key: adopted[key] for key in adopted.keys() & {"dialect"} - self.flags}
        return Settings(**_merge(*layers, self.given, known)), findings

    def project_in(self, clone: Path) -> Path:
        """Finds the project's folder in a clone, as the job names it, or else as the repository's own file does."""
        own = file_in(clone)
        name = self.given.get("project") or (_read_file(own, _shown(own)).get("project") if own else None)
        if not (name or (clone / self.settings.base).is_dir()) and (found := projects_below(clone)):
            raise SettingsError(
                f"the repository has a Looker project with its own {FILE_NAME} in {listed(found)}, "
                "whose rules this run would not follow.",
                advice="Set --project to that folder, or to . for the root.",
            )
        root = (clone / (name or ".")).resolve()
        if not root.is_relative_to(clone) or ".git" in root.relative_to(clone).parts or not root.is_dir():
            raise SettingsError(f'for sync, project is a folder in the repository, which has no "{name}".')
        return root

    def _is_callers(self, path: Path) -> bool:
        return self.file is not None and path.exists() and path.samefile(self.file)

    def _is_another_projects(self, path: Path, project: Path) -> bool:
        """Whether a file that stands above the project's folder says that it is for some other folder."""
        name = "." if path.parent == project.resolve() else _read_file(path, _shown(path)).get("project", ".")
        named = (path.parent / name).resolve()
        if project.resolve().is_relative_to(named):
            return False
        if self._is_callers(path) or named.is_dir():
            return True
        raise SettingsError(
            f'the {path.name} above the project says project: "{name}", which is no folder, '
            "so its rules would not be followed.",
            advice="Mend that, with / between folders, or remove it.",
        )

    def _shared(self, entries: dict[str, Any], path: Path, within: Path | None) -> dict[str, Any]:
        shared = {key: value for key, value in entries.items() if key in SHARED - {"exclude"}}
        if "templates" in shared and "templates" not in self.given:
            folder = (path.parent / shared["templates"]).resolve()
            if within and not folder.is_relative_to(within):
                raise SettingsError(f"{_shown(path)}: templates must be a folder in the repository.")
            shared["templates"] = str(folder)
        return shared


def _refuse_misplaced(project: Path) -> None:
    for path in files_below(project):
        name = path.relative_to(project).as_posix()
        if _read_file(path, name).keys() & {"tables", "exclude", "secret_columns"}:
            raise SettingsError(
                f"the repository has rules in {name}, which this run would not follow.",
                advice="Move the file to the top of the Looker project, or name a copy of it with --config.",
            )


def _shown(path: Path) -> str:
    return f"the project's {path.name}"


def load(
    config: str | Path | None,
    keywords: Mapping[str, Any],
    *,
    local_project: bool,
    faults: list[SettingsError] | None = None,
) -> CallerSettings:
    """Reads the caller's settings from their file, the environment and the keywords.

    `local_project` says whether `project` is a folder on this machine, or one in the repository.

    Given `faults`, what is wrong is noted there and left out.
    """
    path, from_file, environment = None, {}, {}
    with noting(faults):
        path = Path(config) if config else file_in(Path())
        from_file = _anchored(_read_file(path, str(path), faults), path.parent, local_project) if path else {}
    if local_project and not config:
        # The file may be that of a checkout under review, whose author must not choose where the keys go.
        from_file.pop("looker_url", None)
    for key, variable in VARIABLES.items():
        if os.environ.get(variable, "").strip():
            with noting(faults):
                environment[key] = READERS[key](os.environ[variable], variable)
    flags = values.read_each(keywords, "", READERS, faults)
    return CallerSettings(_merge(from_file, environment, flags), path, frozenset(flags))


def local_settings(config: str | Path | None, **keywords: Any) -> Settings:
    """Gives the merged settings for a command that reads a project in a local folder."""
    caller = load(config, keywords, local_project=True)
    return caller.over_project(Path(caller.settings.project), within=None)[0]


def project_folder(config: str | Path | None, project: str | Path | None) -> Path:
    return Path(load(config, {"project": project}, local_project=True).settings.project)


def _read_file(
    path: Path, shown_as: str, faults: list[SettingsError] | None = None, drafts: Mapping[Path, bytes] = {}
) -> dict[str, Any]:
    from lookgen.settings.file import read_file, read_text  # PyYAML, only if there is a file

    draft = drafts.get(path.resolve())
    return read_file(path, shown_as, faults) if draft is None else read_text(draft, shown_as, faults)


def _adopted(path: Path, drafts: Mapping[Path, bytes]) -> dict[str, Any]:
    if not path.is_file():
        return {}
    from lookgen.settings.adopted import read_adopted

    return read_adopted(drafts.get(path.resolve(), path.read_bytes()))


def _merge(*layers: dict[str, Any]) -> dict[str, Any]:
    merged = {key: value for layer in layers for key, value in layer.items()}
    # These add up, so that a job's one entry cannot switch off what the project keeps from people.
    for key in merged.keys() & {"tables", "secret_columns", "withheld", "ignore"}:
        merged[key] = tuple(entry for layer in layers for entry in layer.get(key, ()))
    return merged


def _anchored(entries: dict[str, Any], folder: Path, local_project: bool) -> dict[str, Any]:
    """Makes the paths in a file relative to that file."""
    paths = ["templates", "dbt", "dataform"]
    if local_project:
        entries = {"project": ".", **entries}
        paths.append("project")
    if ":" not in entries.get("repo", ":"):
        paths.append("repo")
    anchored = {key: str(folder / entries[key]) for key in paths if key in entries}
    if database := _FILE_DATABASE.fullmatch(entries.get("warehouse", "")):
        scheme, file, options = database.groups()
        if scheme.startswith("duckdb"):
            anchored["warehouse"] = f"{scheme}{folder / file}{options}"
    return entries | anchored
