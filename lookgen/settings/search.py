"""Finds settings files, under the names and in the places where people put them."""

import re
from pathlib import Path

from lookgen.errors import SettingsError
from lookgen.plumbing.text import listed
from lookgen.settings.model import FILE_NAME

_NAME = re.compile(r"\.?lookgen\.ya?ml(\.txt|\.ya?ml)?", re.IGNORECASE)


def file_in(folder: Path) -> Path | None:
    found = sorted(path for path in folder.glob("*[Ll]*") if _NAME.fullmatch(path.name) and path.is_file())
    if len(found) > 1:
        names = listed([path.name for path in found])
        raise SettingsError(f"one folder has {names}, and only one can count. Join them into {FILE_NAME}.")
    return found[0] if found else None


def files_over(project: Path, repository: Path | None) -> list[Path]:
    """Lists the settings files in the project's folder and above it, up to the repository's root, outermost first."""
    project = project.resolve()
    folders = [project, *project.parents]
    top = repository or next((folder for folder in folders if (folder / ".git").exists()), project)
    return [file for folder in reversed(folders) if folder.is_relative_to(top) and (file := file_in(folder))]


def files_below(project: Path) -> list[Path]:
    """Lists the settings files in subfolders where they count for nothing, since no model is in or under them."""
    files = (path for path in project.glob("*/**/*[Ll]*") if _NAME.fullmatch(path.name) and path.is_file())
    own = (path for path in files if not {".git", "imported_projects"} & set(path.relative_to(project).parts))
    return sorted(path for path in own if not any(path.parent.rglob("*.model.lkml")))


def projects_below(root: Path) -> list[str]:
    """Lists the subfolders that have both a settings file and a model."""
    above_models = {folder for model in root.rglob("*.model.lkml") for folder in model.relative_to(root).parents}
    own = (folder for folder in above_models if folder.parts and "imported_projects" not in folder.parts)
    return sorted(folder.as_posix() for folder in own if file_in(root / folder))
