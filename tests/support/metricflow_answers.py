"""Asks MetricFlow questions about the dbt project in the current folder. It runs in dbt's own environment.

The arguments are a DuckDB file, a JSON file of questions, and any dbt command to run first. Each question is a list of
metrics and a list of dimensions. The rows that answer them go to answers.json.
"""

import json
import sys
from pathlib import Path

import duckdb
from dbt.cli.main import dbtRunner
from metricflow.engine.metricflow_engine import MetricFlowEngine, MetricFlowQueryRequest
from metricflow.protocols.sql_client import SqlEngine
from metricflow.sql.render.duckdb_renderer import DuckDbSqlPlanRenderer
from metricflow_semantics.model.dbt_manifest_parser import parse_manifest_from_dbt_generated_manifest
from metricflow_semantics.model.semantic_manifest_lookup import SemanticManifestLookup


class DuckDialect:
    """All that MetricFlow needs of a client in order to write SQL."""

    sql_engine_type, sql_plan_renderer = SqlEngine.DUCKDB, DuckDbSqlPlanRenderer()


def main(database, questions, *command):
    if command and not dbtRunner().invoke(list(command)).success:
        sys.exit("dbt failed")
    manifest = parse_manifest_from_dbt_generated_manifest(Path("target/semantic_manifest.json").read_text())
    engine, answers = MetricFlowEngine(SemanticManifestLookup(manifest), DuckDialect()), []
    with duckdb.connect(database) as connection:
        for metrics, dimensions in json.loads(Path(questions).read_text()):
            request = MetricFlowQueryRequest.create(metric_names=metrics, group_by_names=dimensions)
            rows = connection.execute(engine.explain(request).sql_statement.sql).fetchall()
            names = [column[0] for column in connection.description]
            answers.append([dict(zip(names, row, strict=True)) for row in rows])
    Path("answers.json").write_text(json.dumps(answers, default=str))


if __name__ == "__main__":
    main(*sys.argv[1:])
