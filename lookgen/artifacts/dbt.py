"""Reads a dbt project's models from its manifest, and their columns from its catalog."""

from collections.abc import Callable
from functools import partial
from hashlib import md5
from pathlib import Path
from typing import Any

from lookgen.artifacts.dbt_files import Catalog, Config, Manifest, Node, NodeColumn, read_artifact
from lookgen.artifacts.dbt_keys import add_keys, as_list
from lookgen.artifacts.dbt_metrics import add_metrics
from lookgen.artifacts.model import Model
from lookgen.artifacts.scope import Artifacts
from lookgen.catalog import Column, History, Note, Partition, Table, TableName, Type
from lookgen.errors import SettingsError

_RESOURCES = ("model", "seed", "snapshot", "source")
_NO_CONFIG = Config()


def target_folder(setting: str) -> Path:
    """People also name the manifest itself, or the project."""
    path = Path(setting)
    if path.is_file():
        return path.parent
    return path / "target" if (path / "dbt_project.yml").is_file() else path


def read_manifest(folder: Path) -> tuple[Artifacts, str]:
    """Also gives the name of dbt's adapter."""
    manifest = read_artifact(folder, Manifest)
    nodes = manifest.nodes | manifest.sources
    models = {
        id_: _model(id_, node)
        for id_, node in nodes.items()
        if node.resource_type in _RESOURCES and (node.config or _NO_CONFIG).materialized != "ephemeral"
    }
    adapter = manifest.metadata.adapter_type or ""
    add_keys(models, nodes, adapter)
    exposures = {exposure.name: exposure.parents for exposure in manifest.exposures.values()}
    metrics = partial(add_metrics, list(manifest.semantic_models.values()), list(manifest.metrics.values()))
    return Artifacts("dbt", list(models.values()), _own_package(manifest), exposures, metrics), adapter


def read_catalog(folder: Path, parse_type: Callable[[str], Type]) -> list[Table]:
    catalog = read_artifact(folder, Catalog)
    tables = {}
    for entry in (*catalog.sources.values(), *catalog.nodes.values()):
        about = entry.metadata
        table = Table(TableName(about.database or "", about.schema, about.name), comment=about.comment or "")
        for name, column in entry.columns.items():
            # BigQuery lists each nested field again, under a dotted name.
            if "." in name and name.partition(".")[0] in entry.columns:
                table.nested[name.lower()] = Note(column.comment or "")
            else:
                table.columns.append(Column(name, parse_type(column.type or ""), column.comment or ""))
        tables[table.name] = table
    return list(tables.values())


def _own_package(manifest: Manifest) -> str | None:
    """Older manifests give only a hash of the project's name."""
    about = manifest.metadata
    packages = {node.package_name for node in manifest.nodes.values()}
    hashed = (name for name in packages if md5(name.encode(), usedforsecurity=False).hexdigest() == about.project_id)
    return about.project_name or next(hashed, None)


def _model(id_: str, node: Node) -> Model:
    config = node.config or _NO_CONFIG
    meta = (node.meta or {}) | (config.meta or {})
    model = Model(
        id=id_,
        name=TableName(node.database or "", node.schema or "", node.identifier or node.alias or node.name),
        own_name=node.name,
        resource=f"{node.resource_type}s",
        package=node.package_name,
        path=node.original_file_path,
        tags=_tags(node.tags, config.tags),
        comment=node.description or "",
        meta=_entries(meta.get("lookgen"), f"{id_}: meta.lookgen"),
        history=_history(config) if node.resource_type == "snapshot" else None,
        partition=_partition(config),
    )
    column_rules = {}
    for name, column in (node.columns or {}).items():
        model.notes[name] = Note(column.description or "", _tags(column.tags, column.config and column.config.tags))
        if rule := _column_meta(column, meta).get("lookgen"):
            column_rules[name.strip('"`')] = rule
    if column_rules:
        model.meta["columns"] = _entries(model.meta.get("columns"), f"{id_}: meta.lookgen: columns") | column_rules
    return model


def _column_meta(column: NodeColumn, model_meta: dict[str, Any]) -> dict[str, Any]:
    """dbt 2 copies the model's meta to a column that has none of its own."""
    own = (column.config and column.config.meta) or {}
    return own if column.meta == model_meta else (column.meta or {}) | own


def _entries(value: object, where: str) -> dict[str, Any]:
    if value and not isinstance(value, dict):
        raise SettingsError(f"{where} must be a set of `key: value` entries.")
    return dict(value) if isinstance(value, dict) else {}


def _tags(*lists: object) -> frozenset[str]:
    return frozenset(tag.lower() for tags in lists if tags for tag in as_list(tags))


def _history(config: Config) -> History:
    def column(default: str) -> str:
        return (config.snapshot_meta_column_names or {}).get(default) or default

    return History(
        valid_from=column("dbt_valid_from"),
        valid_to=column("dbt_valid_to"),
        entity=tuple(as_list(config.unique_key)),
        version=column("dbt_scd_id"),
        current=config.dbt_valid_to_current or "",
        deleted=column("dbt_is_deleted") if config.hard_deletes == "new_record" else "",
    )


def _partition(config: Config) -> Partition | None:
    by = config.partition_by
    if isinstance(by, dict) and isinstance(by.get("field"), str):
        return Partition(by["field"], required=config.require_partition_filter is True)
    return None
