"""Reads the output of `dataform compile --json`. It has no types, so it only adds to a warehouse read."""

import json
import re
from pathlib import Path

import msgspec

from lookgen.artifacts.model import ProjectModel
from lookgen.artifacts.scope import Artifacts
from lookgen.catalog import POLICY_TAG, Note, Partition, TableName
from lookgen.errors import LookgenError
from lookgen.plumbing.text import one_line

_CURE = "`dataform compile --json > graph.json` writes the right file."
_GROUP_BY = re.compile(r"\bGROUP BY\s+(.+?)\s*\)\s*AS\s+data\b", re.DOTALL)


class _Target(msgspec.Struct, frozen=True):
    name: str
    schema: str = ""
    database: str = ""


class _Column(msgspec.Struct):
    path: list[str]
    description: str = ""
    tags: list[str] = []
    policy_tags: list[str] = msgspec.field(default=[], name="bigqueryPolicyTags")

    @property
    def note(self) -> Note:
        return Note(tags=frozenset([*map(str.lower, self.tags), *[POLICY_TAG] * bool(self.policy_tags)]))


class _Descriptor(msgspec.Struct):
    description: str = ""
    columns: list[_Column] = []


class _BigQuery(msgspec.Struct, rename="camel"):
    partition_by: str = ""
    require_partition_filter: bool = False


class _Action(msgspec.Struct, rename="camel"):
    target: _Target
    canonical_target: _Target | None = None
    parent_action: _Target | None = None
    file_name: str = ""
    tags: list[str] = []
    disabled: bool = False
    has_output: bool = False
    query: str = ""
    action_descriptor: _Descriptor = msgspec.field(default_factory=_Descriptor)
    bigquery: _BigQuery = msgspec.field(default_factory=_BigQuery)


class _Errors(msgspec.Struct, rename="camel"):
    compilation_errors: list[dict[str, object]] = []


class _Graph(msgspec.Struct, rename="camel"):
    project_config: dict[str, object]
    tables: list[_Action] = []
    operations: list[_Action] = []
    declarations: list[_Action] = []
    assertions: list[_Action] = []
    graph_errors: _Errors = msgspec.field(default_factory=_Errors)


def read_dataform(path: Path) -> Artifacts:
    graph = _read_graph(path)
    built = [
        action for action in (*graph.tables, *(o for o in graph.operations if o.has_output)) if not action.disabled
    ]
    models = {action.target: _model(action, "sources") for action in graph.declarations}
    models |= {action.target: _model(action, "models") for action in built}
    for assertion in sorted(graph.assertions, key=lambda each: each.target.name):
        model = models.get(assertion.parent_action) if assertion.parent_action else None
        columns = _GROUP_BY.search(assertion.query)  # the key survives only as SQL
        if model and columns and "_assertions_uniqueKey_" in assertion.target.name and not assertion.disabled:
            model.keys.append(tuple(name.strip() for name in columns[1].split(",")))
    return Artifacts("dataform", list(models.values()))


def _read_graph(path: Path) -> _Graph:
    if not path.is_file():
        raise LookgenError(f"there is no file {path}.", advice=_CURE)
    try:
        graph = msgspec.convert(json.loads(path.read_bytes()), _Graph)  # json reads PowerShell's UTF-16 too
    except msgspec.ValidationError as error:
        raise LookgenError(f"{path} is not a compiled Dataform project ({error}).", advice=_CURE) from None
    except (ValueError, RecursionError):
        raise LookgenError(f"{path} is cut short, or is not JSON.", advice=_CURE) from None
    for fault in graph.graph_errors.compilation_errors:
        raise LookgenError(
            f"{path} is incomplete, because Dataform could not compile {fault.get('fileName')}: "
            f"{one_line(str(fault.get('message')))}",
            advice=f"Mend that. {_CURE}",
        )
    return graph


def _model(action: _Action, resource: str) -> ProjectModel:
    target, lasting, about = action.target, action.canonical_target or action.target, action.action_descriptor
    # The column, out of an expression such as DATE(created_at) or TIMESTAMP_TRUNC(created_at, DAY).
    partition = re.match(r"(?:\w+\()*\s*`?(\w+)", action.bigquery.partition_by)
    return ProjectModel(
        id=f"dataform..{lasting.schema}.{lasting.name}",
        name=TableName(target.database, target.schema, target.name),
        own_name=lasting.name,
        resource=resource,
        path=action.file_name,
        tags=frozenset(map(str.lower, action.tags)),
        comment=about.description,
        comments={".".join(c.path): c.description for c in about.columns},
        notes={".".join(c.path): c.note for c in about.columns},
        partition=Partition(partition[1], action.bigquery.require_partition_filter) if partition else None,
    )
