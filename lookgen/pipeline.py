"""From settings to a plan. This is the only module that knows every stage."""

import logging
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from lookgen.adoption.advice import advise
from lookgen.artifacts.dataform import read_dataform
from lookgen.artifacts.dbt import read_catalog, read_manifest, target_folder
from lookgen.artifacts.dbt_hook import run_dbt
from lookgen.artifacts.scope import choose, combine, where_to_look
from lookgen.catalog.environments import Environments
from lookgen.catalog.selection import Selection, path_matches
from lookgen.errors import LookgenError, SettingsError
from lookgen.findings import Finding
from lookgen.generation.config import RunConfig
from lookgen.generation.templates import Templates
from lookgen.network.retries import retrying, unless_silent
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
from lookgen.settings.rules import first_tag_rule
from lookgen.warehouse.connecting import connect
from lookgen.warehouse.dialect import Row
from lookgen.warehouse.dialects import dialect_for_adapter
from lookgen.warehouse.reader import read
from lookgen.warehouse.reading import Reading

if TYPE_CHECKING:
    from lookgen.planning.mending import Mended

log = logging.getLogger(__name__)

Reader = Callable[[Settings], Reading]


def after_command(caller: CallerSettings, command: str | Sequence[str]) -> CallerSettings:
    """Runs dbt, if there is a command, and points `dbt` at what it wrote."""
    if not command:
        return caller
    job = caller.settings
    target = run_dbt(command, job.dbt, needs_catalog=job.warehouse is None)
    return replace(caller, given=caller.given | {"dbt": target})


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


def read_warehouse(settings: Settings, selection: Selection, *, for_models: bool) -> Reading:
    log.info("Connecting to the warehouse")
    tag_rule = first_tag_rule(settings.tables)

    def attempt(report_life: Callable[[], None]) -> Reading:
        with connect(settings.warehouse, settings.connect_args) as connection:

            def execute(sql: str) -> Sequence[Row]:
                report_life()
                return connection.execute(sql)

            needed = None if for_models and not connection.dialect.has_tags else tag_rule
            return read(
                replace(connection, execute=execute), selection, needed, () if for_models else settings.environments
            )

    if isinstance(settings.warehouse, str):
        return retrying(lambda: unless_silent(attempt, "the warehouse"))
    # The caller's engine or session may belong to the caller's thread, and has its own time limits.
    return retrying(lambda: attempt(lambda: None))


def read_selection(settings: Settings, from_warehouse: Callable[..., Reading] = read_warehouse) -> Reading:
    return (_read_models if settings.dbt or settings.dataform else _read_tables)(settings, from_warehouse)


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


def reading_once() -> Reader:
    """For one job that plans in several clones, where only what the project's own settings select can differ."""
    readings: dict[object, Reading] = {}

    def reader(settings: Settings) -> Reading:
        models = settings.resources, settings.tags, settings.folders, settings.exposures, settings.packages
        key = settings.selection, settings.environments, models, first_tag_rule(settings.tables)
        if key not in readings:
            readings[key] = read_selection(settings)
        return readings[key]

    return reader


@contextmanager
def reading_ahead(settings: Settings) -> Iterator[Reader]:
    """Starts on dbt's artifacts while the caller waits for a clone. If the project selects otherwise, they are reread.

    A warehouse is never asked on a guess, since that may take minutes, cost money, or prompt for a second sign-in.
    """
    once = reading_once()
    with ThreadPoolExecutor(1) as background:
        if settings.dbt and settings.warehouse is None:
            background.submit(once, settings)  # a fault here is met again by the run's own read

        def reader(settings: Settings) -> Reading:
            background.shutdown()
            return once(settings)

        yield reader


def _read_tables(settings: Settings, from_warehouse: Callable[..., Reading]) -> Reading:
    for name in ("tags", "folders", "exposures", "packages"):
        if getattr(settings, name):
            raise SettingsError(f"{name} picks models, but neither `dbt` nor `dataform` is given.")
    return from_warehouse(settings, settings.selection, for_models=False)


def _read_models(settings: Settings, from_warehouse: Callable[..., Reading]) -> Reading:
    if settings.dbt and settings.dataform:
        raise SettingsError("dbt and dataform are both given. Run lookgen once for each.")
    log.info("Reading the models")
    folder, adapter = target_folder(settings.dbt or ""), ""
    if settings.dataform:
        artifacts = read_dataform(Path(settings.dataform))
    else:
        artifacts, adapter = read_manifest(folder)
    # The manifest says where each model was built, so nothing else is read in its place.
    unquoted = dialect_for_adapter(adapter).sql.unquoted if adapter and settings.environments else str
    environments = Environments(settings.environments, unquoted)
    for model in artifacts.models if environments.given else ():
        model.move_to_production(environments)
    chosen = choose(artifacts, settings)
    if settings.dataform or settings.warehouse is not None:
        built = from_warehouse(settings, where_to_look(chosen, settings), for_models=True)
    else:
        dialect = dialect_for_adapter(adapter)
        built = Reading(read_catalog(folder, dialect.sql.parse_type, chosen), Selection(), [], dialect.sql, inputs=())
    return combine(artifacts, chosen, replace(built, tables=environments.tables(built.tables)), settings)
