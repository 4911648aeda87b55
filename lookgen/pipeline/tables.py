"""Reads the tables that the settings select, from a warehouse, from artifacts or from both."""

import logging
from collections.abc import Callable, Hashable, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path

from lookgen.artifacts.dataform import read_dataform
from lookgen.artifacts.dbt import read_catalog, read_manifest, target_folder
from lookgen.artifacts.dbt_hook import run_dbt
from lookgen.artifacts.scope import choose, combine, where_to_look
from lookgen.catalog.environments import Environments
from lookgen.catalog.selection import Selection
from lookgen.errors import SettingsError
from lookgen.network.retries import retrying, unless_silent
from lookgen.settings.layers import CallerSettings
from lookgen.settings.model import Settings
from lookgen.settings.rules import first_tag_rule
from lookgen.warehouse.connecting import connect
from lookgen.warehouse.connection import Connection
from lookgen.warehouse.dialect import Row
from lookgen.warehouse.dialects import dialect_for_adapter
from lookgen.warehouse.reader import read
from lookgen.warehouse.reading import Reading

log = logging.getLogger(__name__)

Reader = Callable[[Settings], Reading]
_Opening = Callable[..., AbstractContextManager[Connection]]


def after_command(caller: CallerSettings, command: str | Sequence[str]) -> CallerSettings:
    """Runs dbt, if there is a command, and points `dbt` at what it wrote."""
    if not command:
        return caller
    job = caller.settings
    target = run_dbt(command, job.dbt, needs_catalog=job.warehouse is None)
    return replace(caller, given=caller.given | {"dbt": target})


def read_warehouse(
    settings: Settings, selection: Selection, *, for_models: bool, opening: _Opening = connect
) -> Reading:
    log.info("Connecting to the warehouse")
    tag_rule = first_tag_rule(settings.tables)

    def attempt(report_life: Callable[[], None]) -> Reading:
        with opening(settings.warehouse, settings.connect_args) as connection:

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


def what_is_read(settings: Settings) -> Hashable:
    """Gives all of the settings that a project's own files can alter, and that a reading hangs on."""
    models = settings.resources, settings.tags, settings.folders, settings.exposures, settings.packages
    return settings.selection, settings.environments, models, first_tag_rule(settings.tables)


def reading_once(read_anew: Reader = read_selection) -> Reader:
    """Gives a reader for one job that plans several times, which reads again only if the selection differs."""
    readings: dict[Hashable, Reading] = {}

    def reader(settings: Settings) -> Reading:
        if (key := what_is_read(settings)) not in readings:
            readings[key] = read_anew(settings)
        return readings[key]

    return reader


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
