"""Reads a dbt project's models from its manifest, and their columns from its catalog."""

from collections.abc import Callable, Iterator, Sequence
from hashlib import md5
from pathlib import Path
from sys import intern

from lookgen.artifacts.borrowed.definitions import deeply_merged
from lookgen.artifacts.borrowed.translation import add_borrowed, add_declared_keys, read_borrowed
from lookgen.artifacts.dbt_files import (
    Catalog,
    ColumnConfig,
    Config,
    Manifest,
    ManifestNode,
    Metadata,
    read_artifact,
    refuse_if_empty,
)
from lookgen.artifacts.dbt_keys import ModelFinder, add_keys, as_list
from lookgen.artifacts.dbt_metric_views import without_jinja
from lookgen.artifacts.dbt_unread_meta import unread_meta
from lookgen.artifacts.metriql import add_metriql, read_metriql
from lookgen.artifacts.model import ProjectModel, bare
from lookgen.artifacts.scope import Artifacts
from lookgen.artifacts.semantic.entities import add_entities
from lookgen.artifacts.semantic.layer import SemanticLayer
from lookgen.artifacts.semantic.metrics import add_semantics
from lookgen.catalog import NO_TAGS, POLICY_TAG, Column, History, Note, Partition, Table, TableName, Type
from lookgen.errors import LookgenError, SettingsError
from lookgen.findings import Finding
from lookgen.warehouse.bigquery import INGESTION_TIME
from lookgen.warehouse.metric_views import mark_metric_view
from lookgen.warehouse.syntax import SqlSyntax

_RESOURCES = {"model": "models", "seed": "seeds", "snapshot": "snapshots", "source": "sources"}
_KNOWN_SCHEMAS = (*range(13), 20)  # some releases of Fusion call version 12 that
_NO_CONFIG, _NO_COLUMN_CONFIG = Config(), ColumnConfig()


def target_folder(setting: str) -> Path:
    """Finds dbt's target folder from a path to that folder, to the manifest or to the project."""
    path = Path(setting)
    if path.is_file() and path.name != "manifest.json":
        raise SettingsError(f"dbt must be the folder that holds manifest.json, and {path} is another file.")
    if path.is_file():
        return path.parent
    return path / "target" if (path / "dbt_project.yml").is_file() else path


def read_manifest(folder: Path) -> tuple[Artifacts, str]:
    """Reads a manifest's models, and the name of dbt's adapter."""
    manifest = read_artifact(folder, Manifest)
    nodes = manifest.nodes | manifest.sources
    models = {id_: _model(id_, node, manifest.metadata.is_dbt_2) for id_, node in built_nodes(manifest).items()}
    adapter = manifest.metadata.adapter_type or ""
    finder = ModelFinder(models, nodes)
    add_keys(models, nodes, adapter, finder)
    by_name = {name: model for model in models.values() if (name := _bare_name(model, nodes[model.id]))}
    add_declared_keys(models.values(), by_name)
    exposures = {exposure.name: exposure.parents for exposure in manifest.exposures.values()}
    layer = SemanticLayer(manifest.semantic_models, manifest.metrics)
    add_entities(layer, models)

    def metrics(tables: Sequence[Table], sql: SqlSyntax) -> Iterator[Finding]:
        yield from add_semantics(layer, tables, sql)
        for table in tables:
            if table.columns and (annotations := models[table.id].metriql):
                yield from add_metriql(table, annotations, finder.table_of, sql)
            if table.columns and (borrowed := models[table.id].borrowed):
                yield from add_borrowed(table, borrowed, by_name, sql)

    findings = [*_unknown_version(manifest.metadata), *unread_meta(manifest, models, layer)]
    return Artifacts("dbt", list(models.values()), own_package(manifest), exposures, metrics, findings), adapter


def built_nodes(manifest: Manifest) -> dict[str, ManifestNode]:
    """Gives the models, seeds, snapshots and sources that stand for a table, by id."""
    return {
        id_: node
        for id_, node in (manifest.nodes | manifest.sources).items()
        if node.resource_type in _RESOURCES and (node.config or _NO_CONFIG).materialized != "ephemeral"
    }


def table_of(node: ManifestNode) -> TableName:
    return TableName(node.database or "", node.schema or "", node.identifier or node.alias or node.name)


def read_catalog(folder: Path, parse_type: Callable[[str], Type], models: Sequence[ProjectModel]) -> list[Table]:
    catalog = read_artifact(folder, Catalog)
    if models:
        refuse_if_empty(catalog, folder)
    for model in models:
        schema = (model.built_as or model.name).schema
        if (entry := catalog.nodes.get(model.id)) and entry.metadata.schema.lower() != schema.lower():
            raise LookgenError(
                f"catalog.json has {model.own_name} in {entry.metadata.schema}, but the manifest has it in "
                f"{schema}, so they are from different targets.",
                advice="`dbt docs generate` writes both again.",
            )
    tables = {}
    for entry in (*catalog.sources.values(), *catalog.nodes.values()):
        about, columns = entry.metadata, entry.columns()
        table = Table(
            TableName(intern(about.database or ""), intern(about.schema), about.name), comment=about.comment or ""
        )
        for name, column in columns.items():
            # BigQuery lists each nested field again, under a dotted name.
            if "." in name and name.partition(".")[0] in columns:
                table.nested[name.lower()] = Note(column.comment or "")
            else:
                table.columns.append(Column(intern(name), parse_type(column.type or ""), column.comment or ""))
        if (about.type or "").lower() == "metric_view":
            mark_metric_view(table, "catalog.json does not mark them")
        tables[table.name] = table
    return list(tables.values())


def _unknown_version(about: Metadata) -> Iterator[Finding]:
    if about.schema_number not in _KNOWN_SCHEMAS:
        message = f"manifest.json has schema v{about.schema_number}, which is newer than any that lookgen knows"
        fix = "Upgrade lookgen. Until then, check that no description, key or join is missing."
        yield Finding("manifest-newer", message, fix)


def own_package(manifest: Manifest) -> str | None:
    """Finds the project's own package. Older manifests give only a hash of its name."""
    about = manifest.metadata
    packages = {node.package_name for node in manifest.nodes.values()}
    hashed = (name for name in packages if md5(name.encode(), usedforsecurity=False).hexdigest() == about.project_id)
    return about.project_name or next(hashed, None)


def _model(id_: str, node: ManifestNode, inherits: bool) -> ProjectModel:
    """Reads one node. `inherits` is for dbt 2, which copies a model's meta and tags to a column that has none."""
    config = node.config or _NO_CONFIG
    meta = (node.meta or {}) | (config.meta or {})
    model = ProjectModel(
        id=id_,
        name=table_of(node),
        own_name=node.name,
        resource=_RESOURCES[node.resource_type],
        package=node.package_name,
        path=node.original_file_path,
        tags=_tags(node.tags, config.tags),
        comment=node.description or "",
        comments=node.column_comments or {},
        history=_history(config) if node.resource_type == "snapshot" else None,
        partition=_partition(config),
        unoffered=_why_unoffered(node),
    )
    if config.materialized == "metric_view":
        model.metric_view = without_jinja(node.compiled_code or node.raw_code or "")
    if model.partition and model.partition.column == INGESTION_TIME.name:
        model.pseudo_columns = (INGESTION_TIME,)
    column_meta, layered, column_rules = {}, {}, {}
    for name, column in (node.columns or {}).items():
        own = column.config or _NO_COLUMN_CONFIG
        tags = _tags(own.tags, None if inherits else column.tags)
        if column.policy_tags:
            tags |= {POLICY_TAG}
        if own.meta or (column.meta and not inherits):
            entries = column_meta[bare(name)] = ({} if inherits else column.meta or {}) | (own.meta or {})
            layered[bare(name)] = deeply_merged(None if inherits else column.meta, own.meta)
            tags |= {f"meta.{key}".lower() for key, value in entries.items() if value is True}
            if entries.get("lookgen"):
                column_rules[name] = entries["lookgen"]
        model.notes[name] = Note(tags=tags)
    rule = meta.get("lookgen") or {}
    if isinstance(rule, dict) and isinstance(rule.get("columns") or {}, dict):
        model.meta, model.column_meta = rule, column_rules
    else:
        model.fault = f"{id_}: meta.lookgen, and its columns, must be sets of `key: value` entries."
    model.metriql = read_metriql(meta, column_meta)
    if node.resource_type in ("model", "seed"):
        model.borrowed = read_borrowed(model, deeply_merged(node.meta, config.meta), layered)
    return model


def _why_unoffered(node: ManifestNode) -> str:
    if "private" in (node.access, (node.config or _NO_CONFIG).access):
        return "its access is private"
    return "it is the time spine" if node.time_spine or node.name == "metricflow_time_spine" else ""


def _bare_name(model: ProjectModel, node: ManifestNode) -> str:
    """Gives the name by which a ref() with no version finds the model, or nothing if no such ref() does."""
    return node.name if model.resource != "sources" and str(node.version) == str(node.latest_version) else ""


def _tags(*lists: object) -> frozenset[str]:
    return frozenset(tag.lower() for tags in lists for tag in as_list(tags or None)) if any(lists) else NO_TAGS


def _history(config: Config) -> History:
    def column(default: str) -> str:
        return (config.snapshot_meta_column_names or {}).get(default) or default

    return History(
        valid_from=column("dbt_valid_from"),
        valid_to=column("dbt_valid_to"),
        entity=tuple(as_list(config.unique_key)),
        version=column("dbt_scd_id"),
        current=config.dbt_valid_to_current or "",
        deleted=column("dbt_is_deleted"),
    )


def _partition(config: Config) -> Partition | None:
    by = config.partition_by
    if isinstance(by, dict) and isinstance(by.get("field"), str):
        # dbt then writes the field's value to the partition's time, and the table has no such column.
        column = INGESTION_TIME.name if by.get("time_ingestion_partitioning") else bare(by["field"])
        return Partition(column, required=config.require_partition_filter is True)
    return None
