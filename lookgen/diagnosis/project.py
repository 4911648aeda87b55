"""Whether Looker's users could get to the generated views."""

from collections.abc import Sequence

from lookgen.analysis.resolve.project import ResolvedProject
from lookgen.catalog import Table
from lookgen.diagnosis.examination import Examination
from lookgen.lookml.spelling import folder_name, lookml_name
from lookgen.planning.reach import nothing_to_explore, views_not_included
from lookgen.plumbing.packing import PackedFiles
from lookgen.plumbing.text import counted, listed
from lookgen.project.files import Project
from lookgen.result.items import Health
from lookgen.settings.model import Settings
from lookgen.stored.record import VIEW_SUFFIX


def examine_project(exam: Examination, project: Project, tables: Sequence[Table], settings: Settings) -> None:
    base = project.base
    mend = f'Add include: "/{base}/**/*.lkml" to a model.'
    if not project.resolved.models:
        fix = f"Check that --project is the Looker project's folder. {mend}"
        exam.add("project", Health.WARNING, "there is no model file in the project", fix)
        return
    # Before the first run, empty files stand where it would write.
    names = [table.name[1:] for table in tables] or [("schema", "table")]
    paths = set(project.generated) or {
        f"{base}/{folder_name(schema)}/{lookml_name(table, 'table')}{VIEW_SUFFIX}" for schema, table in names
    }
    resolved = ResolvedProject(
        PackedFiles.of((path, "") for path in paths) | project.files, project.records, project.resolved
    )
    including = [name for name, model in resolved.models.items() if any(map(model.includes_file, paths))]
    if including:
        seen = sum(map(resolved.is_in_a_model, paths))
        state = f"{seen:,} of {counted(len(paths), 'generated view')}" if project.generated else "not written yet"
        exam.add("project", Health.OK, f"{base}/ is included by model {listed(including)} ({state})")
        findings = list(views_not_included(resolved, base, project.generated))
        if project.generated or not settings.explores:  # else the first run writes them
            findings += nothing_to_explore(resolved, base)
        exam.add_findings("project", (each for each in findings if each.code not in settings.ignore))
    else:
        message = f"no model ({listed(list(resolved.models))}) includes {base}/, so Looker would show no generated view"
        if count := len(project.handwritten_views):
            mend += f" To hand over any of the {counted(count, 'hand-written view')}, see lookgen adopt --all --diff."
        exam.add("project", Health.FAILED, message, mend)
    exam.add_findings("project", resolved.sources.faults_so_far())
