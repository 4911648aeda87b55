"""Finds the `meta.lookgen` of a dbt project that stands where it can do nothing."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from lookgen.artifacts.dbt_files import ColumnConfig, Config, Manifest, ManifestNode
from lookgen.artifacts.semantic.layer import SemanticLayer, get, own_rule
from lookgen.findings import Finding
from lookgen.plumbing.text import listed


def unread_meta(manifest: Manifest, tables: Collection[str], layer: SemanticLayer) -> Iterator[Finding]:
    """Reports each `meta.lookgen` that does nothing. `tables` are the ids of the nodes that are tables."""
    nodes = manifest.nodes | manifest.sources | manifest.exposures | manifest.saved_queries
    places = [place for id_, node in nodes.items() for place in _in_node(node, is_table=id_ in tables)]
    if places := sorted({*places, *_in_layer(layer)}):
        fix = (
            "Make it `lookgen: {key: value}`, on a table, a column, a metric, or a semantic model or its members. "
            "A measure reaches Looker only through a metric that uses it."
        )
        yield Finding("meta-ignored", f"meta.lookgen does nothing on {listed(places, 20)}", fix)


def _in_node(node: ManifestNode, *, is_table: bool) -> Iterator[str]:
    name = f"{node.resource_type.replace('_', ' ')} {node.name}"
    if _is_unread(node.meta, (node.config or Config()).meta, is_read=is_table):
        yield name
    if _is_unread(node.source_meta, is_read=False) and "lookgen" not in ((node.config or Config()).meta or {}):
        yield f"source {node.source_name}"
    for column, about in (node.columns or {}).items():
        if _is_unread(about.meta, (about.config or ColumnConfig()).meta, is_read=is_table):
            yield f"column {column} of {name}"


def _in_layer(layer: SemanticLayer) -> Iterator[str]:
    used = {get(each, "type_params", "measure", "name") for each in layer.metrics.values()}
    for model in layer.models:
        members = {"dimension": "dimensions", "entity": "entities", "measure": "measures"}
        if _is_unread(get(model.about, "config", "meta"), is_read=True):
            yield f"semantic model {model.name}"
            continue
        for noun, member in ((noun, each) for noun, key in members.items() for each in model.about.get(key) or ()):
            is_read = noun != "measure" or member["name"] in used or own_rule(member) == own_rule(model.about)
            if _is_unread(get(member, "config", "meta"), is_read=is_read):
                yield f"{noun} {member['name']}"
    for name, metric in layer.metrics.items():
        if _is_unread(metric.get("meta"), get(metric, "config", "meta"), is_read=True):
            yield f"metric {name}"


def _is_unread(*metas: Mapping[str, Any] | None, is_read: bool) -> bool:
    """Whether one has a key that is meant for lookgen, and is misplaced, misspelt or only says `false`."""
    return any(
        not is_read or key != "lookgen" or value is False
        for meta in metas
        for key, value in (meta or {}).items()
        if key.lower().startswith("lookgen") and value not in (None, {})
    )
