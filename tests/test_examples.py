"""The files in examples/, run against the stand-ins."""

import json
import os
import runpy
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from tests.support.forges import only_on
from tests.support.job import DROP, ORDERS, Job
from tests.support.looker_api import query
from tests.support.spark import CATALOG

pytestmark = pytest.mark.engines

EXAMPLES = Path(__file__).parents[1] / "examples"


def shell(script, **variables):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    subprocess.run(["sh", "-c", script], env=os.environ | variables | {"PATH": path}, check=True)


def test_the_cron_script_merges(azure, duck):
    Job(azure, duck)
    script = f"{EXAMPLES}/command-line/sync.sh {azure.url}"
    shell(script, LOOKGEN_WAREHOUSE=duck.warehouse, LOOKGEN_REPO_TOKEN=azure.token)
    assert ORDERS in azure.repository.files()


@pytest.mark.parametrize("has_webhook", [True, False])
def test_the_pipelines_sync_step_merges_and_deploys(azure, duck, has_webhook):
    Job(azure, duck)
    azure.deploy_secret = "hook"
    step = yaml.safe_load((EXAMPLES / "azure-pipelines/azure-pipelines.yml").read_text())["steps"][-1]
    variables = {
        "$(warehouseUrl)": duck.warehouse,
        "$(System.AccessToken)": azure.token,
        "$(deploySecret)": "hook",
        "$(deployUrl)": azure.deploy_url if has_webhook else "$(deployUrl)",
    }
    environment = {name: variables.get(value, value) for name, value in step["env"].items()}
    shell(step["script"], BUILD_REPOSITORY_URI=azure.url, **environment)
    assert (ORDERS in azure.repository.files(), len(azure.deploys)) == (True, has_webhook)


@pytest.mark.parametrize("service", ["azure", "github"], indirect=True)
def test_the_sync_step_is_given_lookers_key(service, duck, looker):
    job = Job(service, duck)
    job.merge()
    duck.run(DROP)
    if service.name == "azure":
        step = yaml.safe_load((EXAMPLES / "azure-pipelines/azure-pipelines.yml").read_text())["steps"][-1]
        names = "warehouseUrl System.AccessToken lookerUrl lookerClientId lookerClientSecret"
        given = {"BUILD_REPOSITORY_URI": service.url}
    else:
        step = yaml.safe_load((EXAMPLES / "github-actions/lookgen.yml").read_text())["jobs"]["sync"]["steps"][-1]
        names = "secrets.LOOKGEN_WAREHOUSE github.token vars.LOOKERSDK_BASE_URL"
        names += " secrets.LOOKERSDK_CLIENT_ID secrets.LOOKERSDK_CLIENT_SECRET"
        given = {"GITHUB_SERVER_URL": service.origin, "GITHUB_API_URL": f"{service.origin}/api/v3"}
    values = duck.warehouse, service.token, looker.origin, looker.client_id, looker.client_secret
    known = dict(zip(names.split(), values, strict=True))
    given = {"LOOKERSDK_CLIENT_ID": "", "LOOKERSDK_CLIENT_SECRET": "", "GITHUB_REPOSITORY": "acme/looker", **given}
    given |= {name: known.get(value.strip("$(){ }"), "") for name, value in step["env"].items()}
    job.repository.commit({"shop.model.lkml": 'connection: "shop"\ninclude: "/base/**/*.view"\nexplore: orders {}'})
    looker.add_look("Coupons", query("orders.coupon"))
    with pytest.raises(subprocess.CalledProcessError, match="status 3"):
        shell(step.get("script") or step["run"], **given)
    assert f"{looker.origin}/looks/1" in service.pulls[-1].description


@only_on("github")
def test_the_workflows_sync_step_merges_and_deploys(service, duck):
    Job(service, duck)
    step = yaml.safe_load((EXAMPLES / "github-actions/lookgen.yml").read_text())["jobs"]["sync"]["steps"][-1]
    known = {"secrets.LOOKGEN_WAREHOUSE": duck.warehouse, "github.token": service.token}
    known |= {"secrets.LOOKGEN_DEPLOY_SECRET": "", "vars.DEPLOY_URL": service.deploy_url}
    environment = {name: known.get(value.strip("${ }"), "") for name, value in step["env"].items()}
    environment |= {"GITHUB_SERVER_URL": service.origin, "GITHUB_API_URL": f"{service.origin}/api/v3"}
    shell(step["run"], GITHUB_REPOSITORY="acme/looker", **environment)
    assert (ORDERS in service.repository.files(), len(service.deploys)) == (True, 1)


@only_on("gitlab")
def test_the_gitlab_jobs_script_merges_and_deploys(service, duck, tmp_path):
    Job(service, duck)
    script = yaml.safe_load((EXAMPLES / "gitlab-ci/gitlab-ci.yml").read_text())["lookgen"]["script"]
    own = {"LOOKGEN_WAREHOUSE": duck.warehouse, "LOOKGEN_REPO_TOKEN": service.token, "DEPLOY_URL": service.deploy_url}
    given = {"CI_PROJECT_URL": service.url.removesuffix(".git"), "CI_API_V4_URL": f"{service.origin}/api/v4"}
    shell("\n".join(script), TMPDIR=str(tmp_path), **own, **given)
    assert (ORDERS in service.repository.files(), len(service.deploys)) == (True, 1)


def test_the_notebook_merges_and_deploys(azure, spark):
    azure.repository.commit({"shop.model.lkml": ""})
    azure.deploy_secret = "hook"
    spark.run("CREATE TABLE orders (id INT)")
    (task,) = json.loads((EXAMPLES / "databricks/job.json").read_text())["tasks"]
    assert (task["max_retries"], task["disable_auto_optimization"]) == (0, True)  # or a held sync is run again
    ours = {"catalogs": CATALOG, "schemas": "main", "repo": azure.url, "deploy_url": azure.deploy_url}
    parameters = {name: ours.get(name, value) for name, value in task["notebook_task"]["base_parameters"].items()}
    secrets = {("bi", "repo-token"): azure.token, ("bi", "deploy-secret"): "hook"}
    dbutils = SimpleNamespace(
        widgets=SimpleNamespace(get=parameters.__getitem__),
        secrets=SimpleNamespace(get=lambda *key: secrets[key]),
    )
    runpy.run_path(EXAMPLES / "databricks/lookgen_sync.py", {"spark": spark.warehouse, "dbutils": dbutils})
    assert (ORDERS in azure.repository.files(), len(azure.deploys)) == (True, 1)
