"""Finds the project that the current folder is part of."""

import os
from pathlib import Path

from lookgen.analysis.resolve.sources import MANIFESTS
from lookgen.errors import SettingsError
from lookgen.project.revisions.checkout import top_of
from lookgen.project.revisions.revision import lookml_outside
from lookgen.settings.layers import project_folder
from lookgen.settings.search import file_in


def enclosing_project() -> Path:
    """Finds the nearest folder of the repository with a manifest or settings, or else gives the current one.

    Where that is in doubt, it raises an error and does not guess.
    """
    here = Path.cwd().resolve()
    top = top_of(here) or here
    for folder in (each for each in (here, *here.parents) if each.is_relative_to(top)):
        file = file_in(folder)
        project = project_folder(file, None).resolve() if file else folder
        if (file or (folder / MANIFESTS[0]).is_file()) and (folder == here or here.is_relative_to(project)):
            return Path(os.path.relpath(project))
    if here != top and (outside := lookml_outside(here)):
        raise SettingsError(
            f"this folder may be only a part of the Looker project, since the repository also has {outside[0]}.",
            advice=f"Set --project to its folder: {os.path.relpath(top)} for the whole repository, or . for this one.",
        )
    return Path()
