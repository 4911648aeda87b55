from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from lookgen.commands.running import public
from lookgen.diagnosis.examination import Examination
from lookgen.diagnosis.looker import examine_looker
from lookgen.diagnosis.project import examine_project
from lookgen.diagnosis.repository import examine_deploy, examine_repository
from lookgen.diagnosis.setup import examine_installation, examine_settings, examine_templates, with_project_settings
from lookgen.diagnosis.sources import examine_sources
from lookgen.network.retries import without_retrying
from lookgen.plumbing.text import counted
from lookgen.project.files import load_project
from lookgen.publish.clone import Clone
from lookgen.result import Outcome
from lookgen.result.items import Diagnosis, Health
from lookgen.result.kinds import DoctorResult
from lookgen.settings.layers import CallerSettings
from lookgen.settings.model import SECRET_VARIABLES


@public
def doctor(*, config: str | Path | None = None, **settings: Any) -> DoctorResult:
    """Tries each configured part, changing nothing, and says how to mend what fails. It shows no secret.

    A part that fails raises nothing: see `needs_person` and `diagnoses`. Any setting may be given as a keyword.
    """
    exam = Examination()
    examine_installation(exam)
    caller = examine_settings(exam, config, settings)
    job = caller.settings
    with without_retrying(), ExitStack() as stack:
        clone = examine_repository(exam, job, stack)
        root = _project_folder(exam, caller, clone)
        merged = with_project_settings(exam, caller, root, clone.root if clone else None) if root else job
        examine_templates(exam, merged)
        tables, project = examine_sources(exam, merged), None
        if root:
            with exam.trying("project"):
                linked = clone.linked(root, submodules=job.submodules) if clone else None
                project = load_project(root, merged.base, linked)
                examine_project(exam, project, tables, merged)
        examine_deploy(exam, job, clone)
        examine_looker(exam, job, project.resolved if project else None)
    return _concluded(exam.lines([getattr(job, name) for name in SECRET_VARIABLES]))


def _project_folder(exam: Examination, caller: CallerSettings, clone: Clone | None) -> Path | None:
    """Finds the Looker project, in the repository if there is one, since that is all that `sync` sees."""
    if caller.settings.repo and not clone:
        exam.add("project", Health.SKIPPED, "it is in the repository, which cannot be read")
        return None
    with exam.trying("project"):
        return caller.project_in(clone.root) if clone else Path(caller.settings.project)
    return None


def _concluded(lines: list[Diagnosis]) -> DoctorResult:
    tally = Counter(each.status for each in lines)
    failing = list(dict.fromkeys(each.part for each in lines if each.status is Health.FAILED))
    warnings = f", with {counted(tally[Health.WARNING], 'warning')}" * bool(tally[Health.WARNING])
    summary = f"To mend: {', '.join(failing)}." if failing else f"All that was tried works{warnings}."
    counts = {str(status): tally[status] for status in Health}
    return DoctorResult(Outcome.FAILED if failing else Outcome.PASSED, summary, counts=counts, diagnoses=lines)
