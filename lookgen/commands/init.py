import json
import os
import shlex
from pathlib import Path

from lookgen.commands.running import public
from lookgen.commands.starter import as_yaml, for_the_job, has_lookml, path_from, project_near, starter
from lookgen.errors import SettingsError
from lookgen.findings import Finding, Severity
from lookgen.generation.templates import BUILT_IN
from lookgen.project.edits import FileEdits
from lookgen.project.handwritten import table_views
from lookgen.project.local import resolve_folder
from lookgen.project.survey import Suggested, suggestions
from lookgen.project.turns import taking_turns
from lookgen.result import Outcome, Result
from lookgen.settings.model import FILE_NAME
from lookgen.settings.search import file_in
from lookgen.text import counted, one_line


@public
def init(
    *, config: str | Path | None = None, project: str | Path | None = None, templates: str | Path | None = None
) -> Result:
    """Writes a short commented lookgen.yml, and copies the templates to `templates`. Overwrites nothing.

    In an existing Looker project, the file has the settings that suit its views.
    """
    path = Path(config or file_in(Path()) or FILE_NAME)
    with taking_turns(path.parent):
        if path.exists() and templates is None:
            raise SettingsError(f"{path} already exists, and is left as it is.")
        root = Path(project) if project else project_near(path.parent)
        is_surveyed = not path.exists() and (project or has_lookml(root))
        suggested, advice = _survey(root, path) if is_surveyed else ([], "")
        result = _write(path, starter(suggested, _templates_line(templates, path)), templates)
    for each in suggested:
        message = one_line(as_yaml(each)) + ("" if each.is_set else ", as a comment")
        result.findings.append(Finding("setting-proposed", message, each.reason, severity=Severity.NOTE))
    result.summary += advice
    return result


def _survey(root: Path, config: Path) -> tuple[list[Suggested], str]:
    """The settings, and what to do next."""
    resolved = resolve_folder(root)[0]
    views = list(table_views(resolved))
    suggested = [*suggestions(root, resolved, views), *for_the_job(root, config)]
    if (folder := path_from(config.parent, root)) != ".":
        suggested.insert(0, Suggested("project", folder, "The Looker project's folder."))
    flag = "" if config == Path(FILE_NAME) else f" --config {shlex.quote(str(config))}"
    command = "adopt --all" if views else "generate"
    return suggested, f" Next, set LOOKGEN_WAREHOUSE and run lookgen doctor{flag}, then: lookgen {command} --diff{flag}"


def _write(path: Path, settings: str, templates: str | Path | None) -> Result:
    files: dict[Path, bytes] = {}
    if templates is not None:
        sources = sorted(BUILT_IN.rglob("*.j2"))
        files |= {Path(templates) / source.relative_to(BUILT_IN): source.read_bytes() for source in sources}
    files[path] = settings.encode(errors="replace")  # last, so that it never names templates that are not there yet
    result, edits = Result(Outcome.UNCHANGED, "Nothing was written."), FileEdits()
    for target, content in files.items():
        if os.path.lexists(target):
            fix = f"Add to it: {_templates_line(templates, path)}" if target == path else ""
            kept = Finding("file-kept", "it exists, and is left as it is", fix, str(target), severity=Severity.NOTE)
            result.findings.append(kept)
        else:
            edits.created[target] = content
    edits.write(path.parent)
    result.written = sorted(map(str, edits.created))
    if result.written:
        copies = sum(name != str(path) for name in result.written)
        parts = [str(path)] * (str(path) in result.written)
        parts += [f"{counted(copies, 'template')} in {templates}"] * bool(copies)
        result.outcome, result.summary = Outcome.WRITTEN, f"Wrote {' and '.join(parts)}."
    return result


def _templates_line(templates: str | Path | None, config: Path) -> str:
    if templates is None:
        return "# templates: templates"
    return f"templates: {json.dumps(path_from(config.parent, templates))}"
