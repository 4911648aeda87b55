"""Composes the lookgen.yml that `init` writes, from what it learns of the project and its surroundings."""

import shlex
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import suppress
from os.path import relpath
from pathlib import Path, PurePath

from lookgen.errors import LookgenError
from lookgen.plumbing.text import one_line
from lookgen.project.revisions.revision import remote_of
from lookgen.project.surveying.dbt_survey import PROJECT_FILE, DbtProject
from lookgen.project.surveying.survey import Suggested
from lookgen.publish.remote import parse_remote

_OPENING = """\
# lookgen's settings. Every one is optional, and a flag of the same name beats it.
# The warehouse's URL holds a secret, so give it as LOOKGEN_WAREHOUSE and not here."""
_SELECTION = {"catalogs": "[analytics]", "schemas": "[marts]", "exclude": '["tmp_*", "*_backup"]'}
_RULES = """\
# Names, keys and exclusions. Later rules win.
# tables:
#   "*":
#     columns:
#       "_fivetran_*": {hidden: true}
#   marts.fct_orders:
#     name: orders
#     primary_key: [order_id]
#     columns:
#       amount: {value_format_name: usd, measures: [sum, max]}
"""


def starter(suggested: Sequence[Suggested], templates_line: str) -> str:
    given = {each.setting for each in suggested}
    heading = "What to read. By default, everything but the system's own tables."
    examples = "".join(f"\n# {key}: {value}" for key, value in _SELECTION.items() if key not in given)
    own = (
        f"# {one_line(each.reason)}\n{textwrap.indent(as_yaml(each), '' if each.is_set else '# ')}"
        for each in suggested
    )
    templates = f"# Templates in this folder are used in place of the built-in ones.\n{templates_line}"
    return "\n\n".join([_OPENING, *own, f"# {heading}{examples}", templates, _RULES])


def as_yaml(suggested: Suggested) -> str:
    import yaml

    entry, style = {suggested.setting: suggested.value}, None if isinstance(suggested.value, list) else False
    return yaml.safe_dump(entry, default_flow_style=style, allow_unicode=True, width=100).strip()


def path_from(folder: Path, target: str | Path) -> str:
    return PurePath(relpath(target, folder)).as_posix()


def project_near(folder: Path) -> Path:
    """Gives the folder itself, unless it has no LookML and just one subfolder has a manifest."""
    below = list(folder.glob("[!.]*/manifest.lkml"))
    return below[0].parent if len(below) == 1 and not any(folder.glob("*.lkml")) else folder


def has_lookml(folder: Path) -> bool:
    """Whether the folder has LookML near its top. It looks no deeper, so that a home folder is not searched whole."""
    return any(any(folder.glob("[!.]*/" * depth + "*.lkml")) for depth in range(3))


def for_dbt(dbt: DbtProject, config: Path, *, is_the_jobs: bool, has_views: bool) -> Iterator[Suggested]:
    """Suggests the settings for a dbt project. Only the job's own file may name dbt's folder.

    Beside views that people wrote, the rest is theirs to decide.
    """
    if is_the_jobs:
        yield Suggested("dbt", path_from(config.parent, dbt.target), "Where dbt writes its manifest and catalog.")
    else:
        reason = f"A dbt project is nearby. To read its models, give --dbt {shlex.quote(path_from(Path(), dbt.target))}"
        yield Suggested("dbt", path_from(config.parent, dbt.target), reason, is_set=False)
    explores = Suggested("explores", True, "An explore for each of those models, with the joins that dbt declares.")
    yield from (each._replace(is_set=not has_views) for each in (*dbt.selection(), explores))


def first_model_file(name: str, base: str) -> str:
    return (
        f'# Give the name that the connection has in Looker, under Admin > Connections.\nconnection: "{name}"\n\n'
        f'# The views and explores that lookgen writes.\ninclude: "/{base}/**/*.lkml"\n'
    )


def for_the_job(project: Path) -> Iterator[Suggested]:
    """Suggests the job's settings as comments, since a project's own file may not give them."""
    with suppress(LookgenError):  # no git, no remote, or one that sync could not use
        if (remote := parse_remote(remote_of(project), None)).host:
            reason = f"Where git pushes to. For sync, give --repo {shlex.quote(remote.url)}"
            yield Suggested("repo", remote.url, reason, is_set=False)


def dbt_project_near(project: Path) -> DbtProject | None:
    """Finds the nearest dbt project in the repository or beside it, and none if several are as near."""
    folders = [project, *project.parents]
    top = next((at for at, folder in enumerate(folders) if (folder / ".git").exists()), 0)
    for folder in folders[: top + 2]:
        if found := [*folder.glob(PROJECT_FILE)] or [*folder.glob(f"[!.]*/{PROJECT_FILE}")]:
            return DbtProject(found[0].parent) if len(found) == 1 else None
    return None
