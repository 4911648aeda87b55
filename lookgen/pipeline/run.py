"""Plans a run: reads the tables and the project, works out the plan, and checks it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from lookgen.adoption.advice import advise
from lookgen.catalog.selection import path_matches
from lookgen.errors import LookgenError
from lookgen.findings import Finding
from lookgen.generation.config import RunConfig
from lookgen.generation.templates import Templates
from lookgen.pipeline.tables import Reader, read_selection
from lookgen.planning.checking import check_plan, check_reach
from lookgen.planning.elsewhere import tables_astray, tables_elsewhere
from lookgen.planning.plan import Plan
from lookgen.planning.planner import make_plan
from lookgen.planning.recreated import repointed_since_deletion
from lookgen.plumbing.text import listed
from lookgen.project.editing.drafts import Draft
from lookgen.project.files import Linked, Project, checked_base, load_project
from lookgen.settings.layers import CallerSettings
from lookgen.settings.model import Settings
from lookgen.warehouse.reading import Reading

if TYPE_CHECKING:
    from lookgen.planning.mending import Mended


@dataclass
class Run:
    """Plans a run in one folder, as the project is or as some edits would leave it."""

    caller: CallerSettings
    root: Path
    reader: Reader
    within: Path | None = None  # the clone, which the project's own settings must not reach out of
    linked: Linked | None = None
    before: Project | None = None  # what changes are judged against, if that is not the folder as it is
    _project: Project = field(init=False)  # as it is on disk

    def plan(self, draft: Draft | None = None) -> Plan:
        """Gives a plan that is not checked yet."""
        caller = self.caller.with_drafts(draft.contents) if draft else self.caller
        settings, findings = caller.over_project(self.root, self.within)
        edited = draft.over(self._project) if draft else None
        project, reading, config = read_sources(self.root, settings, self.linked, self.reader, project=edited)
        self._project = self._project if draft else project
        plan = make_plan(project, reading, config)
        if not draft:  # its trial edits the files as they are on disk
            advise(plan, reading, config)
        plan.exposures += [] if self.within else repointed_since_deletion(plan)
        plan.findings += findings
        check_reach(plan)
        return plan

    def checked_plan(self) -> Plan:
        plan = self.plan()
        return self.check(plan) if plan.paths else plan

    def check(self, plan: Plan) -> Plan:
        check_plan(plan, self.before or self._project, plan.reading.sql if plan.reading else None)
        return plan

    def mend(self, plan: Plan, check: Callable[[Plan], object]) -> "Mended":
        """Makes the edits that a checked plan's findings carry. `check` is for each plan that follows."""
        from lookgen.planning.mending import mend  # late, since few runs need these
        from lookgen.project.editing.rule_files import RuleFiles

        def plan_again(draft: Draft) -> Plan:
            check(again := self.plan(draft))
            return again

        draft = Draft(self.root)
        return mend(plan, draft, RuleFiles(draft, self.caller.files_for(self.root, self.within)), plan_again)


def read_sources(
    root: Path,
    settings: Settings,
    linked: Linked | None = None,
    reader: Reader = read_selection,
    further: Sequence[tuple[str, str]] = (),
    project: Project | None = None,
) -> tuple[Project, Reading, RunConfig]:
    """Reads the project and the tables. `further` are the schemas and names of tables to read though not selected."""
    # Local faults come first: a warehouse may take minutes to wake.
    templates, base = Templates(settings.templates), checked_base(root, settings.base)
    reading = reader(settings)
    # The project is read only now, into the memory that the read has given back.
    project = project or load_project(root, base, linked)
    read = {table.name[1:] for table in (*reading.tables, *reading.unselected) if table.columns} if further else ()
    further = [each for each in further if not any(path_matches(".".join(each), name) for name in read)]
    if settings.warehouse is not None and (tables := [*tables_elsewhere(project, reading), *further]):
        reading = _with_tables_elsewhere(reading, tables, settings, reader)
    if reading.selection.schemas and not further and (astray := tables_astray(project, reading)):
        reading = _with_tables_elsewhere(reading, [*tables_elsewhere(project, reading), *astray], settings, reader)
    return project, reading, RunConfig(settings, reading.sql, templates, reading.inputs)


def _with_tables_elsewhere(
    reading: Reading, tables: Sequence[tuple[str, str]], settings: Settings, reader: Reader
) -> Reading:
    """Reads the columns of tables that get no view. A login need not be able to, so a failure stops nothing."""
    catalogs = {catalog for catalog, _ in reading.schemas if catalog and reading.selection.models}
    only_these = Settings(
        warehouse=settings.warehouse,
        connect_args=settings.connect_args,
        environments=settings.environments,
        catalogs=settings.catalogs or tuple(sorted(catalogs)),
        schemas=tuple(sorted({schema for schema, _ in tables})),
        include=tuple(map(".".join, tables)),
    )
    try:
        return replace(reading, elsewhere=reader(only_these))
    except LookgenError as error:
        reason = error.message.rstrip(".")
        message = f"your SQL also reads tables in {listed(only_these.schemas)}, which are not checked: {reason}"
        return replace(reading, findings=[*reading.findings, Finding("schema-unwatched", message)])
