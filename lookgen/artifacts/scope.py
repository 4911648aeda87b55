"""Chooses a project's models, and pairs each with the table that was built for it."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from msgspec import Struct

from lookgen.artifacts.expressions import UntranslatableError, computed_column, over_columns
from lookgen.artifacts.model import ColumnFinder, ProjectModel, add_keys, enrich
from lookgen.catalog import Column, Kind, Table, TableName
from lookgen.catalog.selection import ModelScope, Selection, glob_matches
from lookgen.errors import SettingsError
from lookgen.findings import Finding, Severity
from lookgen.findings.codes import TABLE_UNREADABLE
from lookgen.plumbing.text import listed, shown, suggestion
from lookgen.settings.model import Settings
from lookgen.warehouse.reading import Reading
from lookgen.warehouse.syntax import SqlSyntax


class Artifacts(Struct):
    tool: str  # also the name of its setting
    models: list[ProjectModel]
    package: str | None = ""  # the project's own; None if it cannot be told
    exposures: Mapping[str, Collection[str]] = {}  # the models of each
    add_metrics: Callable[[Sequence[Table], SqlSyntax], Iterable[Finding]] = lambda tables, sql: ()
    findings: Sequence[Finding] = ()


def choose(artifacts: Artifacts, settings: Settings) -> list[ProjectModel]:
    packages = _packages(artifacts, settings)
    return [model for model in _in_any_package(artifacts, settings) if model.package in packages]


def _packages(artifacts: Artifacts, settings: Settings) -> set[str]:
    """Gives the project's own package and those asked for. A project that only installs packages gives them all."""
    every = {model.package for model in artifacts.models}
    if artifacts.package is None or _is_all_packages(artifacts, settings):
        return every | {artifacts.package or ""}
    return {artifacts.package, *(name for name in every if _any(settings.packages, [name]))}


def _is_all_packages(artifacts: Artifacts, settings: Settings) -> bool:
    has_own = any(model.resource == "models" and model.package == artifacts.package for model in artifacts.models)
    return not has_own and not settings.packages and "models" in settings.resources


def _mention_packages(artifacts: Artifacts, settings: Settings) -> Iterator[Finding]:
    installed = {model.package for model in _in_any_package(artifacts, settings)} - {artifacts.package}
    if left_out := sorted(installed - _packages(artifacts, settings)):
        message = f"the models of installed packages are left out: {listed(left_out)}"
        yield Finding("packages-left-out", message, "To take them, name them in `packages`.", severity=Severity.NOTE)
    elif installed and artifacts.package and _is_all_packages(artifacts, settings):
        message = f"the project has no models of its own, so its packages' are taken: {listed(sorted(installed))}"
        yield Finding("packages-taken", message, "To choose among them, set `packages`.", severity=Severity.NOTE)


def _in_any_package(artifacts: Artifacts, settings: Settings) -> list[ProjectModel]:
    """Selects models whatever their package. Each setting narrows the choice, and within one any match will do."""
    models = artifacts.models
    _check("tags", settings.tags, {tag for model in models for tag in model.tags})
    _check("folders", settings.folders, {folder for model in models for folder in _folders(model)})
    _check("exposures", settings.exposures, artifacts.exposures)
    _check("packages", settings.packages, {model.package for model in models})
    exposed = {each for name, ids in artifacts.exposures.items() if _any(settings.exposures, [name]) for each in ids}
    selection = settings.selection
    return [
        model
        for model in models
        if model.resource in settings.resources
        and (not settings.tags or _any(settings.tags, model.tags))
        and (not settings.folders or _any(settings.folders, _folders(model)))
        and (not settings.exposures or model.id in exposed)
        and selection.is_about(model.name)
    ]


def where_to_look(models: Sequence[ProjectModel], settings: Settings) -> Selection:
    names = [model.built_as or model.name for model in models if not settings.selection.withholds(model.name)]
    catalogs = {name.catalog for name in names}
    schemas = set(map(_schema_pattern, names))
    places = (model.built_as or model.name for model in models)
    return Selection(
        settings.catalogs if "" in catalogs else tuple(sorted(catalogs)),
        tuple(sorted(schemas)),
        built=frozenset((name.schema.lower(), name.table.lower()) for name in places),
    )


def _schema_pattern(name: TableName) -> str:
    """Gives a pattern for a table's schema, with its catalog unless that has a dot, as a few BigQuery projects do."""
    path = f"{name.catalog}.{name.schema}"
    return path if name.catalog and path.count(".") == 1 else name.schema


def combine(artifacts: Artifacts, chosen: Sequence[ProjectModel], built: Reading, settings: Settings) -> Reading:
    """Pairs the chosen models with their tables. One that is not built still counts, so that its view is left alone."""
    by_name = defaultdict(list)
    for table in built.tables:
        by_name[table.name.schema.lower(), table.name.table.lower()].append(table)

    def tables_named(name: TableName) -> list[Table]:
        alike = by_name[name.schema.lower(), name.table.lower()]
        found = [table for table in alike if name.catalog.lower() in ("", table.name.catalog.lower())]
        return [table for table in found if table.name == name] or found

    def columns_of(name: TableName) -> list[Column]:
        return [column for table in tables_named(name)[:1] for column in table.columns]

    tables, findings = [], [*built.findings, *artifacts.findings, *_mention_packages(artifacts, settings)]
    # A source may name a table that is also a model's.
    wanted = [model for model in chosen if not settings.selection.withholds(model.name)]
    findings += _missing_schemas(wanted, built)
    for model in sorted(wanted, key=lambda model: (model.resource == "sources", model.id)):
        if model.fault:
            raise SettingsError(model.fault)
        found = tables_named(model.name)
        if len(found) != 1:
            why = "it is not built yet, or not in this catalog.json" if not found else "several tables have its name"
            tables.append(
                Table(
                    model.name,
                    unusable=why,
                    unoffered=model.unoffered,
                    id=model.id,
                    aliases=(model.own_name,),
                    tags=model.tags,
                    meta=model.meta,
                )
            )
        elif not found[0].id:
            findings += _add_computed(found[0], model, built.sql)
            findings += enrich(found[0], model, built.sql, columns_of)
            tables.append(found[0])
    findings += artifacts.add_metrics(tables, built.sql)
    scope = ModelScope(
        frozenset(model.id for model in chosen),
        frozenset(model.id for model in artifacts.models),
        _leavers(artifacts, built, settings),
    )
    for model in artifacts.models:
        if len(found := tables_named(model.name)) == 1 and not found[0].id:
            add_keys(found[0], model, ColumnFinder(found[0].columns, built.sql))
    others = {table.name: table for table in (*built.tables, *built.unselected) if not table.id}
    unbuilt = (
        model.name for model in artifacts.models if not by_name[model.name.schema.lower(), model.name.table.lower()]
    )
    selected = {table.name for table in tables}
    others |= {name: Table(name) for name in unbuilt if name not in selected}
    return replace(
        built,
        unselected=list(others.values()),
        tables=sorted(tables, key=lambda table: table.name),
        selection=replace(
            settings.selection, models=scope, unread=built.selection.unread, passed_over=built.selection.passed_over
        ),
        schemas=sorted({model.name[:2] for model in artifacts.models}),
        inputs=(*built.inputs, artifacts.tool),
        findings=findings,
    )


def _add_computed(table: Table, model: ProjectModel, sql: SqlSyntax) -> Iterator[Finding]:
    for name, text in model.computed.items():
        try:
            value = over_columns(text, table.columns, sql)
            table.columns.append(computed_column(name, value, table.columns, sql, Kind.STRING))
        except UntranslatableError as reason:
            message = f"the entity {shown(text)} gives no key or join, because {reason}"
            yield Finding("join-skipped", message, "Work it out in the model.", str(table.name))


def _missing_schemas(models: Sequence[ProjectModel], built: Reading) -> Iterator[Finding]:
    """Reports the models' schemas that the warehouse did not show, as after a lost grant or a partial build."""
    if not built.selection.schemas:  # no warehouse was asked
        return
    seen = {(each.lower(), schema.lower()) for catalog, schema in built.schemas for each in (catalog, "")}
    for catalog, schema in sorted({model.name[:2] for model in models if model.built_as in (None, model.name)}):
        if not ((catalog.lower(), schema.lower()) in seen or built.selection.is_unread(catalog, schema)):
            message = f"schema {shown(TableName(catalog, schema, ''))} is not built, or this login may not see it"
            fix = "Its views are left as they are. Mend that, or leave it out of the selection."
            yield Finding(TABLE_UNREADABLE, message, fix, severity=Severity.ERROR)


def _leavers(artifacts: Artifacts, built: Reading, settings: Settings) -> Callable[[TableName, str], bool]:
    """Gives a test of whether a view's model has left the project. It holds no reference to the large artifacts."""
    if artifacts.tool == "dataform":  # its ids do not say whose they are, so the table must be seen to be gone
        read, present = built.selection, {table.name for table in built.tables}
        return lambda table, model: (
            model.startswith("dataform.") and bool(read.schemas) and read.covers(table) and table not in present
        )
    own = _packages(artifacts, settings)
    return lambda table, model: (package := model.split(".")[1]) in own or _any(settings.packages, [package])


def _folders(model: ProjectModel) -> set[str]:
    """Gives the folders that select a model, such as `models/marts` and `marts/core` for `models/marts/core/x.sql`."""
    parts = model.path.replace("\\", "/").split("/")[:-1]
    return {"/".join(parts[start:end]) for start in (0, 1) for end in range(start + 1, len(parts) + 1)}


def _any(globs: Iterable[str], names: Iterable[str]) -> bool:
    return any(glob_matches(glob.replace("\\", "/").strip("/"), name) for glob in globs for name in names)


def _check(setting: str, globs: Iterable[str], known: Collection[str]) -> None:
    for glob in globs:
        if not _any([glob], known):
            raise SettingsError(
                f'{setting} has "{glob}", which matches nothing in the project.{suggestion(glob, known)}',
                advice=f"It has: {listed(sorted(known), 20) or 'none'}.",
            )
