"""Seeded tables, as dbt artifacts and as SQL, and hand-written LookML that uses their views."""

import json
import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from lookgen.stored.record import split_record

_WORDS = """account address agent balance batch billing brand budget campaign carrier channel claim contract cost
country coupon credit customer delivery device discount employee event fee fiscal gross invoice item lead ledger
location margin net order owner partner payment plan policy price product refund region revenue sales session shipment
source store supplier tax team ticket total trial unit user vendor visit"""
WORDS = _WORDS.split()
# A column's ending, its type on Snowflake and on PostgreSQL, and how common it is.
KINDS = (
    (("name", "status", "type", "code", "url", "note"), "TEXT", "text", 35),
    (("id",), "NUMBER", "bigint", 12),
    (("amount", "count", "quantity", "usd"), "NUMBER", "numeric(18, 2)", 20),
    (("rate", "score"), "FLOAT", "double precision", 5),
    (("flag", "is_active"), "BOOLEAN", "boolean", 8),
    (("date",), "DATE", "date", 7),
    (("at", "time"), "TIMESTAMP_NTZ", "timestamp", 11),
    (("json",), "VARIANT", "jsonb", 2),
)
_ON_BIGQUERY = {
    **{"text": "STRING", "bigint": "INT64", "numeric(18, 2)": "NUMERIC", "double precision": "FLOAT64"},
    **{"boolean": "BOOL", "date": "DATE", "timestamp": "TIMESTAMP", "jsonb": "JSON"},
}
COMMENTS = (
    "",
    "",
    "The {} of the {}.",
    "The {} as it stood when the {} was last loaded. NULL before the migration.",
    'One of "{}" or "{}".',
    "Préparé par {}:\nsee the {} handbook.",
)


class Column(NamedTuple):
    name: str
    snowflake: str
    postgres: str
    comment: str


class Table(NamedTuple):
    schema: str
    name: str
    columns: list[Column]


def tables(count: int, width: int = 30, *, clashing: bool = False) -> Iterator[Table]:
    dice = random.Random(0)
    for number in range(count):
        columns = {"id": Column("id", "NUMBER", "bigint", "The key.")}
        while len(columns) < width:
            endings, *types, _ = dice.choices(KINDS, [kind[-1] for kind in KINDS])[0]
            name = "_".join([*dice.sample(WORDS, dice.choice((1, 1, 2, 3))), dice.choice(endings)])
            if dice.random() < 0.02:
                name = name.replace("_", " ")
            comment = dice.choice(COMMENTS).format(*dice.sample(WORDS, 2))
            for each in (name, f"{name}!", f"sum_{name}", f"{name}_date") if clashing else (name,):
                columns[each] = Column(each, *types, comment)
        name = f"{dice.choice(('fct', 'dim', 'agg'))}_{dice.choice(WORDS)}_{number}"
        yield Table(f"mart_{WORDS[number % 20]}", name, list(columns.values())[:width])


def write_dbt(folder: Path, given: list[Table], megabytes: int = 0, *, on_bigquery: bool = False) -> Path:
    """Writes Snowflake's artifacts, or BigQuery's. `megabytes` pads them with tests, macros and SQL, as in life."""
    nodes, built, macros = {}, {}, {}
    stored = str if on_bigquery else str.upper
    for table in given:
        id_, schema = f"model.shop.{table.name}", table.schema
        sql = "select\n" + ",\n".join(f"    source.{column.name}" for column in table.columns) + "\nfrom source"
        common = {
            "package_name": "shop",
            "database": "analytics",
            "schema": schema,
            "tags": [],
            "meta": {},
            "columns": {},
        }
        nodes[id_] = common | {
            **{"unique_id": id_, "resource_type": "model", "name": table.name, "alias": table.name},
            **{"relation_name": f"analytics.{schema}.{table.name}", "description": f"One row for each {table.name}."},
            **{"path": f"{schema}/{table.name}.sql", "original_file_path": f"models/{schema}/{table.name}.sql"},
            **{"config": {"materialized": "table", "meta": {}}, "raw_code": sql, "compiled_code": sql},
            "columns": {
                each.name: {"name": each.name, "description": each.comment, "meta": {}, "data_type": None, "tags": []}
                for each in table.columns
            },
        }
        tests = [("unique", "id"), ("not_null", "id")]
        tests += [("not_null", each.name) for each in table.columns[1:12] if megabytes]
        for test, column in tests:
            nodes[f"test.shop.{test}_{table.name}_{column}"] = common | {
                **{"unique_id": f"test.shop.{test}_{table.name}_{column}", "resource_type": "test", "name": test},
                **{"attached_node": id_, "depends_on": {"nodes": [id_]}, "config": {"severity": "ERROR", "meta": {}}},
                **{"test_metadata": {"name": test, "kwargs": {"column_name": column}}},
                "compiled_code": sql if megabytes else "",
            }
        built[id_] = {
            "metadata": {
                "type": "BASE TABLE",
                "database": stored("analytics"),
                "schema": stored(schema),
                "name": stored(table.name),
            },
            "columns": {
                stored(each.name): {
                    "type": _ON_BIGQUERY[each.postgres] if on_bigquery else each.snowflake,
                    **{"index": place, "name": stored(each.name), "comment": None},
                }
                for place, each in enumerate(table.columns, 1)
            },
        }
    for number in range((megabytes * 1_000_000 - len(json.dumps(nodes))) // 2000):
        macros[f"macro.shop.m{number}"] = {"macro_sql": "{% if x %} select 1 {% endif %}\n" * 59}
    (folder / "target").mkdir(parents=True)
    (folder / "dbt_project.yml").write_text("name: shop\ntarget-path: target\nmodel-paths: [models]\n")
    for name, content in (("manifest/v12", {"nodes": nodes, "macros": macros}), ("catalog/v1", {"nodes": built})):
        about = {"dbt_schema_version": f"https://schemas.getdbt.com/dbt/{name}.json", "dbt_version": "1.10.0"}
        about |= {"adapter_type": "bigquery" if on_bigquery else "snowflake", "project_name": "shop"}
        (folder / "target" / f"{name.partition('/')[0]}.json").write_text(json.dumps({"metadata": about, **content}))
    return folder


def create_tables(database: Any, given: list[Table]) -> None:
    for start in range(0, len(given), 200):
        database.run("".join(map(_create_sql, given[start : start + 200])))
    database.run("ANALYZE")


def _create_sql(table: Table) -> str:
    name = f"{table.schema}.{table.name}"
    columns = ", ".join(f'"{each.name}" {each.postgres}' for each in table.columns)
    comments = (
        f'COMMENT ON COLUMN {name}."{each.name}" IS $${each.comment}$$;' for each in table.columns if each.comment
    )
    schema = f"CREATE SCHEMA IF NOT EXISTS {table.schema};"
    return " ".join([schema, f"CREATE TABLE {name} ({columns}, PRIMARY KEY (id));", *comments])


def write_refinements(project: Path, given: list[Table]) -> None:
    """A model, and a file for each table, with fields of its own and an explore."""
    (project / "refinements").mkdir(parents=True)
    (project / "shop.model.lkml").write_text(
        'connection: "shop"\ninclude: "/base/**/*.view"\ninclude: "/refinements/*"\n'
    )
    for table, other in zip(given, given[1:] + given[:1], strict=True):
        plain = [each.name for each in table.columns if each.snowflake in ("TEXT", "NUMBER") and " " not in each.name]
        fields = "".join(
            f'\n  dimension: {name} {{\n    group_label: "Details"\n  }}\n'
            f'\n  measure: {name}_known {{\n    type: number\n    description: "The share that has one."\n'
            f"    sql: COUNT(${{{name}}}) / NULLIF(${{count}}, 0) ;;\n  }}\n"
            for name in plain[:8]
        )
        (project / "refinements" / f"{table.name}.lkml").write_text(
            f'include: "/base/{table.schema}/{table.name}.view"\n\nview: +{table.name} {{{fields}}}\n\n'
            f"explore: {table.name} {{\n  join: {other.name} {{\n    relationship: many_to_one\n"
            f"    sql_on: ${{{table.name}.id}} = ${{{other.name}.id}} ;;\n  }}\n}}\n"
        )


def add_a_field(project: Path, table: Table) -> None:
    """Edits a table's refinement in a way that has to be checked for access, as a new label need not be."""
    file = project / "refinements" / f"{table.name}.lkml"
    field = "\n  dimension: next_id {\n    type: number\n    sql: ${id} + 1 ;;\n  }\n"
    file.write_text(file.read_text().replace(f"+{table.name} {{", f"+{table.name} {{{field}", 1))


def write_derived_tables(project: Path, given: list[Table]) -> None:
    for table in given:
        (project / "refinements" / f"{table.name}_totals.lkml").write_text(
            f"view: {table.name}_totals {{\n  derived_table: {{\n"
            f"    sql: SELECT id, COUNT(*) AS total FROM {table.schema}.{table.name} GROUP BY id ;;\n  }}\n"
            "  dimension: id { primary_key: yes }\n  dimension: total { type: number }\n}\n"
        )


def write_by_hand(generated: Path, project: Path, count: int) -> None:
    """A project with that many of the generated views as its own, each a little changed."""
    (project / "views").mkdir(parents=True)
    (project / "shop.model.lkml").write_text('connection: "shop"\ninclude: "/views/*.view"\n')
    for file in sorted(generated.rglob("*.view.lkml"))[:count]:
        view = split_record(file.read_text())[0].partition("\n\n")[2]
        (project / "views" / file.name).write_text(view.replace("The key.", "Our key."))
