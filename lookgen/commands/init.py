import json
import os
import shlex
from contextlib import nullcontext
from pathlib import Path

from lookgen.commands.running import public
from lookgen.commands.starter import (
    as_yaml,
    dbt_project_near,
    first_model_file,
    for_dbt,
    for_the_job,
    has_lookml,
    path_from,
    project_near,
    starter,
)
from lookgen.errors import SettingsError
from lookgen.findings import Finding, Severity
from lookgen.generation.templates import BUILT_IN
from lookgen.plumbing.text import counted, one_line
from lookgen.project.editing.edits import FileEdits
from lookgen.project.editing.turns import taking_turns
from lookgen.project.handwritten import table_views
from lookgen.project.local import resolve_files, resolve_folder
from lookgen.project.surveying.dbt_survey import PROJECT_FILE, DbtProject
from lookgen.project.surveying.survey import Suggested, suggestions
from lookgen.result import Outcome
from lookgen.result.kinds import InitResult
from lookgen.settings.model import FILE_NAME, Settings
from lookgen.settings.search import file_in

_NEW_PROJECT = "looker"


@public
def init(
    *,
    config: str | Path | None = None,
    project: str | Path | None = None,
    templates: str | Path | None = None,
    diff: bool = False,
) -> InitResult:
    """Writes a short commented lookgen.yml, and copies the templates to `templates`. Overwrites nothing.

    In an existing Looker project, the file has the settings that suit its views. In or beside a dbt project, it
    has those that suit dbt's models, and a new Looker project gets a model's file too. With `diff` nothing is written.
    """
    path = Path(config or file_in(Path()) or FILE_NAME)
    with nullcontext() if diff else taking_turns(path.parent):
        if path.exists() and templates is None:
            raise SettingsError(f"{path} already exists, and is left as it is.")
        suggested, advice, model = ([], "", {}) if path.exists() else _survey(project, path)
        result = _write(path, starter(suggested, _templates_line(templates, path)), templates, model, is_preview=diff)
    for each in suggested:
        message = one_line(as_yaml(each)) + ("" if each.is_set else ", as a comment")
        result.findings.append(Finding("setting-proposed", message, each.reason, severity=Severity.NOTE))
    result.summary += advice
    return result


def _survey(project: str | Path | None, config: Path) -> tuple[list[Suggested], str, dict[Path, bytes]]:
    """Gives the settings, what to do next, and a model's file if the project is to have its first."""
    here = config.parent
    root, is_in_dbt = Path(project) if project else project_near(here), (here / PROJECT_FILE).is_file()
    dbt = DbtProject(here) if is_in_dbt else dbt_project_near(root.resolve())
    is_new = not has_lookml(root) and not (project and root.is_dir() and any(root.rglob("*.lkml")))
    if is_new and not (project or dbt):
        return [], "", {}
    if is_new and is_in_dbt and not project:
        root = here / _NEW_PROJECT
    resolved = resolve_files({})[0] if is_new and dbt else resolve_folder(root)[0]
    views = list(table_views(resolved))
    suggested = list(suggestions(root, resolved, views)) if root.is_dir() else []
    if (folder := path_from(here, root)) != ".":
        suggested.insert(0, Suggested("project", folder, "The Looker project's folder."))
    flag = "" if config == Path(FILE_NAME) else f" --config {shlex.quote(str(config))}"
    command = "adopt --all" if views else "generate"
    advice = f" Next, set LOOKGEN_WAREHOUSE and run lookgen doctor{flag}, then: lookgen {command} --diff{flag}"
    model = {}
    if dbt:
        has_views = bool(resolved.whole.names("view"))
        suggested += for_dbt(dbt, config, is_the_jobs=is_in_dbt, has_views=has_views)
        if not has_views:
            flag += "" if is_in_dbt else f" --dbt {shlex.quote(path_from(Path(), dbt.target))}"
            advice = f" Next, run dbt build and dbt docs generate, then: lookgen generate{flag}"
        if not (has_views or resolved.models):
            base = next((str(each.value) for each in suggested if each.setting == "base"), Settings.base)
            model[root / f"{dbt.name}.model.lkml"] = first_model_file(dbt.name, base).encode()
    return [*suggested, *(for_the_job(root) if root.is_dir() else ())], advice, model


def _write(
    path: Path, settings: str, templates: str | Path | None, model: dict[Path, bytes], *, is_preview: bool
) -> InitResult:
    files = dict(model)
    if templates is not None:
        sources = sorted(BUILT_IN.rglob("*.j2"))
        files |= {Path(templates) / source.relative_to(BUILT_IN): source.read_bytes() for source in sources}
    files[path] = settings.encode(errors="replace")  # last, so that it never names templates that are not there yet
    result, edits = InitResult(Outcome.UNCHANGED, "Nothing was written."), FileEdits()
    for target, content in files.items():
        if os.path.lexists(target):
            fix = f"Add to it: {_templates_line(templates, path)}" if target == path else ""
            kept = Finding("file-kept", "it exists, and is left as it is", fix, str(target), severity=Severity.NOTE)
            result.findings.append(kept)
        else:
            edits.created[target] = content
    if is_preview:
        result.diff = edits.diff()
    else:
        edits.write(path.parent)
    result.written = sorted(map(str, edits.created))
    if result.written:
        parts = [str(each) for each in (path, *model) if each in edits.created]
        copies = len(result.written) - len(parts)
        parts += [f"{counted(copies, 'template')} in {templates}"] * bool(copies)
        result.outcome, verb = (Outcome.PREVIEW, "Would write") if is_preview else (Outcome.WRITTEN, "Wrote")
        result.summary = f"{verb} {' and '.join(parts)}."
    return result


def _templates_line(templates: str | Path | None, config: Path) -> str:
    if templates is None:
        return "# templates: templates"
    return f"templates: {json.dumps(path_from(config.parent, templates))}"
