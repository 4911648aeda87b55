"""Writes a model as dbt's SQL and YAML."""

import json
import re
from typing import Any

import yaml

from lookgen.migration.fields import COLUMN
from lookgen.migration.model import Increment, NewModel

PROJECT_FILE = "dbt_project.yml"
SUFFIXES = (".sql", ".py", ".csv")  # of the files that define a table

_SINCE = """\
{{# Each run works out the rows from the start of the last {unit} that the table has, and {offset} before it. #}}
{{# It keeps the older rows, and replaces the table in one step, so that no query sees it with a period missing. #}}
{{% set time = {time} %}}
{{% set built = load_relation(this) if execute and not should_full_refresh() else none %}}
{{% set is_increment = built is not none and built.is_table %}}
{{% if is_increment %}}
  {{% set last = dbt.date_trunc("{unit}", "max(" ~ time ~ ")") %}}
  {{% set start = "cast(" ~ dbt.dateadd("{step}", -{steps}, last) ~ " as {kind})" %}}
  {{% set so_far = " where cast(" ~ time ~ " as date) <= current_date" %}}
  {{% set found = run_query("select " ~ start ~ " from " ~ this ~ so_far)[0][0] %}}
  {{% set found = found or modules.datetime.date(1900, 1, 1) %}}
  {{% set since = found.strftime("'{format}'") %}}
  {{% set day_before = (found - modules.datetime.timedelta(days=1)).strftime("'{format}'") %}}
  {{% set columns = get_quoted_csv(adapter.get_columns_in_relation(this) | map(attribute="name")) %}}
{{% endif %}}
"""
# A hook that deletes would not do: on BigQuery, Snowflake and Databricks it shares no transaction with the insert.
_OLD_AND_NEW = """\
select {{ columns if is_increment else "*" }} from (

%s

) as increment
{%% if is_increment %%}
where ({{ time }}) >= {{ since }}
union all
select {{ columns }} from {{ this }}
where ({{ time }}) < {{ since }} or ({{ time }}) is null
{%% endif %%}
"""


def files_of(model: NewModel, schema: str) -> dict[str, str]:
    """Gives the model's SQL and YAML files by name. `schema` is not used, since dbt chooses that itself."""
    about = _about(model)
    text = yaml.safe_dump({"version": 2, "models": [about]}, sort_keys=False, allow_unicode=True, width=110)
    return {f"{model.name}.sql": _sql(model), f"{model.name}.yml": text}


def _literal(text: str) -> str:
    return re.sub(r"\{(?=[{%#])", "{{ '{' }}", text)


def _sql(model: NewModel) -> str:
    def is_recent(time: str) -> str:
        test = f"{{% if is_increment %}}({time}) >= {{{{ day_before }}}}{{% else %}}1 = 1{{% endif %}}"
        return test if model.increment else "1 = 1"

    sql = model.query.written(_literal, lambda name: f"{{{{ ref('{name}') }}}}", is_recent)
    config = [f"materialized='{'table' if model.is_table else 'view'}'"]
    if model.partitions:
        (first, *_), columns = model.partitions, [each.column for each in model.partitions]
        by_time = {"field": first.column, "data_type": first.datatype}
        config.append(f"partition_by={by_time!r} if target.type == 'bigquery' else {columns!r}")
    if model.clusters:
        config.append(f"cluster_by={model.clusters!r}")
    if model.increment is None:
        return f"{_config(config)}\n\n{sql}\n"
    kind = "date" if model.increment.is_daily_or_longer else "timestamp"
    return f"{_since(model.increment, kind)}\n{_config(config)}\n\n{_OLD_AND_NEW % sql}"


def _since(increment: Increment, kind: str) -> str:
    # Not every warehouse adds quarters.
    step, steps = ("month", increment.offset * 3) if increment.unit == "quarter" else (increment.unit, increment.offset)
    values = increment._asdict() | {"time": json.dumps(increment.time)}
    return _SINCE.format(
        **values, step=step, steps=steps, kind=kind, format="%Y-%m-%d" if kind == "date" else "%Y-%m-%d %H:%M:%S"
    )


def _config(entries: list[str]) -> str:
    listed = entries[0] if len(entries) == 1 else "".join(f"\n    {entry}," for entry in entries) + "\n"
    return f"{{{{ config({listed}) }}}}"


def _about(model: NewModel) -> dict[str, Any]:
    about: dict[str, Any] = {"name": model.name}
    if model.description:
        about["description"] = _literal(model.description)
    is_column = COLUMN.fullmatch(model.key)
    if model.key and not is_column:
        about["data_tests"] = [
            {test: {"name": f"{test}_{model.name}_key", "column_name": f"({_literal(model.key)})"}}
            for test in ("unique", "not_null")
        ]
    for name in dict.fromkeys([*([model.key] if is_column else []), *model.columns]):
        column: dict[str, Any] = {"name": _literal(name.strip('"`'))} | ({"quote": True} if name[0] in '"`' else {})
        if name in model.columns:
            column["description"] = _literal(model.columns[name])
        if name == model.key:
            column["data_tests"] = ["unique", "not_null"]
        about.setdefault("columns", []).append(column)
    return about
