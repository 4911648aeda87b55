from pathlib import Path

from lookgen.analysis.checks import survey_project
from lookgen.analysis.local import load_sources, seen_from_here
from lookgen.analysis.sources import syntax_error
from lookgen.commands.boundary import public, without_collecting
from lookgen.lookml.inspection import check_view
from lookgen.lookml.outline import LookmlSyntaxError
from lookgen.result import Outcome, Result
from lookgen.settings.layers import project_folder
from lookgen.text import counted


@public
@without_collecting()
def lint(*, config: str | Path | None = None, project: str | Path | None = None) -> Result:
    """Checks a Looker project's LookML, offline. The result needs a person if there are faults."""
    root = project_folder(config, project)
    sources, findings = load_sources(root)
    findings += survey_project(sources).faults.values()
    for path, record in sources.generated.items():
        try:
            check_view(sources.files[path], record.view)  # a hand may have been at it
        except LookmlSyntaxError as error:
            findings.append(sources.fault(path) or syntax_error(path, error))
    files = counted(len(sources.files), "file")
    if not findings:
        return Result(Outcome.PASSED, f"No faults in {files}.", counts={"files": len(sources.files)})
    findings = seen_from_here(findings, root)
    summary = f"{counted(len(findings), 'fault')} in {files}."
    return Result(Outcome.FAILED, summary, findings=findings, counts={"files": len(sources.files)})
