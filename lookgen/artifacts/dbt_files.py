"""Decodes the few keys of dbt's artifacts that lookgen reads. All others are skipped, so any version opens."""

import re
from codecs import BOM_UTF8
from math import inf
from pathlib import Path
from sys import intern
from typing import Any, TypeVar

import msgspec

from lookgen.errors import LookgenError
from lookgen.plumbing.text import shown


class _Lenient(msgspec.Struct, gc=False):
    """Decodes a part of an artifact in which every key may be missing or null."""


class Config(_Lenient):
    meta: dict[str, Any] | None = None
    tags: Any = None
    materialized: str | None = None
    unique_key: Any = None
    incremental_strategy: str | None = None
    incremental_predicates: Any = None
    where: str | None = None
    severity: str | None = None
    predicates: Any = None
    fail_calc: str | None = None
    error_if: str | None = None
    snapshot_meta_column_names: dict[str, str | None] | None = None
    dbt_valid_to_current: str | None = None
    partition_by: Any = None
    require_partition_filter: Any = None
    access: Any = None


class Constraint(_Lenient):
    type: str | None = None
    columns: list[str] | None = None
    to: str | None = None
    to_columns: list[str] | None = None
    expression: str | None = None


class ColumnConfig(_Lenient):
    meta: dict[str, Any] | None = None
    tags: Any = None


class NodeColumn(_Lenient):
    description: str | None = None
    meta: dict[str, Any] | None = None
    tags: Any = None
    policy_tags: Any = None
    quote: Any = None
    config: ColumnConfig | None = None
    constraints: list[Constraint] | None = None


class TestMetadata(_Lenient):
    name: str = ""
    namespace: str | None = None
    kwargs: dict[str, Any] | None = None


class DependsOn(_Lenient):
    nodes: list[str] | None = None


class ManifestNode(_Lenient):
    name: str = ""
    resource_type: str = ""
    package_name: str = ""
    original_file_path: str = ""
    database: str | None = None
    schema: str | None = None
    alias: str | None = None
    identifier: str | None = None
    source_name: str | None = None
    version: Any = None
    latest_version: Any = None
    access: Any = None
    time_spine: Any = None
    source_meta: dict[str, Any] | None = None
    description: str | None = None
    meta: dict[str, Any] | None = None
    tags: Any = None
    config: Config | None = None
    columns: dict[str, NodeColumn] | None = None
    constraints: list[Constraint] | None = None
    depends_on: DependsOn | None = None
    test_metadata: TestMetadata | None = None
    attached_node: str | None = None
    raw_code: str | None = None
    compiled_code: str | None = None
    column_comments: dict[str, str] | None = msgspec.field(default=None, name="")  # no key of dbt's

    def __post_init__(self) -> None:
        """Lets go of what is most of a manifest, while the rest is still being read.

        That is the code, what recurs or is empty, and the columns that have only a description.
        Columns go by the names that dbt puts in SQL.
        """
        if not (self.config and self.config.materialized == "metric_view"):
            self.raw_code = self.compiled_code = None
        self.resource_type, self.package_name = intern(self.resource_type), intern(self.package_name)
        self.database, self.schema = intern(self.database or ""), intern(self.schema or "")
        self.meta, self.tags = self.meta or None, self.tags or None
        comments, annotated = {}, {}
        for written, column in (self.columns or {}).items():
            name, config = f'"{written}"' if column.quote is True else intern(written), column.config
            comments[name] = intern(column.description or "")
            has_config = config and (config.meta or config.tags)
            if has_config or column.meta or column.tags or column.policy_tags or column.constraints:
                annotated[name] = column
        self.column_comments, self.columns = comments or None, annotated or None

    @property
    def parents(self) -> list[str]:
        return (self.depends_on and self.depends_on.nodes) or []


class Metadata(_Lenient):
    dbt_schema_version: str = ""
    dbt_version: str = ""
    adapter_type: str | None = None
    project_name: str | None = None
    project_id: str | None = None

    @property
    def is_dbt_2(self) -> bool:
        """Whether dbt 2, Fusion or a later release wrote the file. Hosted dbt 1 gives a date for its version."""
        return bool(re.match(r"(?:[2-9]|\d\d)\.", self.dbt_version))

    @property
    def schema_number(self) -> int:
        found = re.search(r"/v(\d{1,9})", self.dbt_schema_version)
        return int(found[1]) if found else 0


class Manifest(_Lenient):
    metadata: Metadata = msgspec.field(default_factory=Metadata)
    nodes: dict[str, ManifestNode] = {}
    sources: dict[str, ManifestNode] = {}
    exposures: dict[str, ManifestNode] = {}
    saved_queries: dict[str, ManifestNode] = {}
    semantic_models: dict[str, dict[str, Any]] = {}
    metrics: dict[str, dict[str, Any]] = {}


class CatalogColumn(_Lenient):
    index: float | None = None  # some adapters write 1.0
    type: str | None = None
    comment: str | None = None


class CatalogTable(_Lenient):
    database: str | None = None
    schema: str = ""
    name: str = ""
    type: str | None = None
    comment: str | None = None


class CatalogEntry(_Lenient):
    metadata: CatalogTable
    undecoded: msgspec.Raw = msgspec.field(default=msgspec.Raw(b"{}"), name="columns")

    def columns(self) -> dict[str, CatalogColumn]:
        """Decodes the columns, in the table's own order. Doing so for one table at a time spares memory."""
        try:
            columns = _COLUMNS.decode(self.undecoded)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise LookgenError(
                f"catalog.json has columns that lookgen cannot read, for {shown(self.metadata.name)} ({error}).",
                advice=f"{_MADE_BY['catalog']} writes it.",
            ) from None
        return dict(sorted(columns.items(), key=lambda pair: inf if pair[1].index is None else pair[1].index))


class Catalog(_Lenient):
    metadata: Metadata = msgspec.field(default_factory=Metadata)
    nodes: dict[str, CatalogEntry] = {}
    sources: dict[str, CatalogEntry] = {}
    errors: Any = None  # what went wrong as dbt read the warehouse


Artifact = TypeVar("Artifact", Manifest, Catalog)

_COLUMNS = msgspec.json.Decoder(dict[str, CatalogColumn], strict=False)
_MADE_BY = {"manifest": "`dbt parse`", "catalog": "`dbt docs generate` (from dbt 2 on, `dbt parse --write-catalog`)"}


def refuse_if_empty(catalog: Catalog, folder: Path) -> None:
    """Refuses a catalog with no column in it, which says nothing of which models are built."""
    if any(entry.columns() for entry in (*catalog.nodes.values(), *catalog.sources.values())):
        return
    cause = (
        "dbt met errors as it read the warehouse, which the file lists"
        if catalog.errors
        else "dbt writes it so with --empty-catalog, before anything is built, or if its login sees no table"
    )
    raise LookgenError(
        f"{folder / 'catalog.json'} is empty, so no model's columns are known. {cause}.",
        advice=f"{_MADE_BY['catalog']} writes it again. Or give `warehouse`, and the columns are read from there.",
    )


def read_artifact(folder: Path, kind: type[Artifact]) -> Artifact:
    name = kind.__name__.lower()
    path = folder / f"{name}.json"
    cure = f"{_MADE_BY[name]} writes it, in the dbt project's target folder, which is what `dbt` should name."
    if not path.is_file():
        alternative = "\nOr give `warehouse`, and the columns are read from there." if kind is Catalog else ""
        raise LookgenError(f"there is no {path}.", advice=f"{cure}{alternative}")
    try:
        artifact = msgspec.json.decode(path.read_bytes().removeprefix(BOM_UTF8), type=kind)
        if f"/{name}/" in artifact.metadata.dbt_schema_version:
            return artifact
        problem = f"is not a dbt {name}"
    except msgspec.ValidationError as error:
        problem = f"is not a dbt {name} that lookgen can read ({error})"
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        problem = f"is cut short, or is not JSON ({error})"
    raise LookgenError(f"{path} {problem}.", advice=cure)
