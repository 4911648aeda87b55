# Databricks notebook source
# MAGIC %md
# MAGIC Brings the Looker project's generated views in step with Unity Catalog.
# MAGIC A held merge raises, so the job turns red.

# COMMAND ----------

# MAGIC %pip install /Volumes/analytics/tools/wheels/lookgen-0.3.0-py3-none-any.whl

# COMMAND ----------

# MAGIC %restart_python

# COMMAND ----------

import lookgen

scope = dbutils.widgets.get("secret_scope")

result = lookgen.sync(
    warehouse=spark,
    catalogs=dbutils.widgets.get("catalogs"),
    schemas=dbutils.widgets.get("schemas"),
    repo=dbutils.widgets.get("repo"),
    repo_token=dbutils.secrets.get(scope, "repo-token"),
    auto_merge=True,
    deploy_url=dbutils.widgets.get("deploy_url"),
    deploy_secret=dbutils.secrets.get(scope, "deploy-secret"),
)
result  # noqa: B018 - the last value in a cell is shown, as a table
