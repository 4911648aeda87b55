"""Writes a model as Dataform's SQLX."""

import json
import re
from typing import Any

from lookgen.migration.fields import COLUMN
from lookgen.migration.model import Increment, NewModel

PROJECT_FILE = "workflow_settings.yaml"
SUFFIXES = (".sqlx", ".sql")

# As Dataform's own lexer divides a file.
_TOKEN = re.compile(
    r"""(?P<comment>--[^\n]*|/\*.*?\*/)
      | (?P<string>'''.*?'''|\"\"\".*?\"\"\"|'(?>(?:\\[\\']|[^'])*)'?|"(?>(?:\\[\\"]|[^"])*)"?)
      | \$\{ | (?:config|js|_operations|incremental_where|")\ \{""",
    re.VERBOSE | re.DOTALL,
)


def files_of(model: NewModel, schema: str) -> dict[str, str]:
    *database, dataset = (part.strip('`"') for part in schema.split("."))
    config: dict[str, Any] = {"type": model.materialization, "database": "".join(database), "schema": dataset}
    config |= {
        "description": model.description,
        "columns": {name.strip('"`'): text for name, text in model.columns.items()},
    }
    config["bigquery"] = {"clusterBy": model.clusters} if model.clusters else {}
    for column, datatype in model.partitions[:1]:
        config["bigquery"]["partitionBy"] = column if datatype == "date" else f"DATE({column})"
    files = {}
    if COLUMN.fullmatch(model.key):
        config["assertions"] = {"uniqueKey": [model.key], "nonNull": [model.key]}
    elif model.key:  # the built-in assertions take only columns
        keys = f"SELECT {_literal(model.key)} AS key_value FROM {_ref(model.name)}"
        faults = f"SELECT key_value FROM ({keys})\nGROUP BY key_value HAVING COUNT(*) > 1 OR key_value IS NULL"
        files[f"{model.name}_key.sqlx"] = f"{_config({'type': 'assertion'})}\n\n{faults}\n"
    return {f"{model.name}.sqlx": f"{_config(config)}\n\n{_sql(model)}\n", **files}


def _literal(sql: str) -> str:
    def escaped(token: re.Match[str]) -> str:
        if token["comment"]:  # where a backslash is JavaScript's, and `---` alone ends a statement
            return "-- -" if token[0].rstrip() == "---" else token[0].replace("\\", "\\\\")
        if token["string"] or token[0] == "${":
            return token[0].replace("${", '${"$"}{')
        return token[0].removesuffix("{") + '${"{"}'

    return _TOKEN.sub(escaped, sql)


def _ref(name: str) -> str:
    return f'${{ref("{name}")}}'


def _js(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _config(entries: dict[str, Any]) -> str:
    def written(value: object) -> str:
        if not isinstance(value, dict):
            return _js(value)
        lines = (f"    {key if key.isidentifier() else _js(key)}: {_js(each)}" for key, each in value.items())
        return "{\n" + ",\n".join(lines) + "\n  }"

    return "config {\n" + ",\n".join(f"  {key}: {written(value)}" for key, value in entries.items() if value) + "\n}"


def _sql(model: NewModel) -> str:
    increment = model.increment
    if increment is None:
        return model.query.written(_literal, _ref, lambda time: "TRUE")
    kind = "DATE" if increment.is_daily_or_longer else "TIMESTAMP"

    def is_recent(time: str, start: str = f"{kind}_SUB(increment_start, INTERVAL 1 DAY)") -> str:
        unless_first = '${when(incremental(), "", "TRUE OR ")}'
        return f'({unless_first}{kind}({time}) >= ${{when(incremental(), "{start}", "NULL")}})'

    sql = model.query.written(_literal, _ref, is_recent)
    last = f") AS increment\nWHERE {is_recent(_literal(increment.time), 'increment_start')}"
    return f"{_operations(increment, kind)}\n\nSELECT * FROM (\n\n{sql}\n\n{last}"


def _operations(increment: Increment, kind: str) -> str:
    """Writes the operations around an increment. Dataform runs them and its INSERT as one script and transaction."""
    time, unit = f"{kind}({increment.time})", increment.unit.upper()
    start = f"{kind}_SUB({kind}_TRUNC(MAX({time}), {unit}), INTERVAL {increment.offset} {unit})"
    declare = f"DECLARE increment_start DEFAULT (SELECT IFNULL({start}, '1900-01-01') FROM "
    before = (
        (declare, f" WHERE {time} <= CURRENT_{kind}());"),
        ("BEGIN TRANSACTION;",),
        ("DELETE FROM ", f" WHERE {time} >= increment_start;"),
    )
    return f"{_block('pre_operations', *before)}\n\n{_block('post_operations', ('COMMIT TRANSACTION;',))}"


def _block(name: str, *statements: tuple[str, ...]) -> str:
    """Writes a block of statements for incremental runs. The table's own name goes between a statement's parts."""
    lines = (f"  ${{when(incremental(), {' + self() + '.join(map(_js, parts))})}}\n" for parts in statements)
    return f"{name} {{\n{''.join(lines)}}}"
