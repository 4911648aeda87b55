import json
import socket
from pathlib import Path

import pytest
from click.testing import CliRunner

import lookgen
from lookgen.cli import main
from lookgen.diagnosis.examination import Examination
from tests.support.dbt import DbtTarget
from tests.support.git_host import reply
from tests.support.job import Job
from tests.support.looker_api import query

MODEL = {"shop.model.lkml": 'connection: "shop"\ninclude: "/base/**/*.lkml"\n'}


def said(result, part):
    return "\n".join(f"{each.status}: {each.message} {each.fix}" for each in result.diagnoses if each.part == part)


def failing(result):
    return list(dict.fromkeys(each.part for each in result.diagnoses if each.status == "failed"))


def test_an_errors_advice_is_its_fix_however_many_lines_its_message_has():
    error = lookgen.LookgenError("it said:\nno.", advice="Ask again.")
    exam = Examination()
    exam.add_error("warehouse", error, "Not this.")
    exam.add_error("looker", lookgen.LookgenError("it said:\nno."), "This.")
    assert str(error) == "it said:\nno.\nAsk again."
    assert [(each.message, each.fix) for each in exam.lines([])] == [
        ("it said: no", "Ask again."),
        ("it said: no", "This."),
    ]


@pytest.fixture
def job(service, duck):
    job = Job(service, duck)
    job.repository.commit(MODEL)
    return job


@pytest.fixture
def shop(duck, project):
    duck.run("CREATE TABLE users (id INT PRIMARY KEY); CREATE TABLE orders (id INT, buyer INT REFERENCES users (id))")
    project.write(*next(iter(MODEL.items())))
    return {"warehouse": duck.warehouse, "project": project.root}


@pytest.fixture
def closed_port():
    with socket.socket() as held:  # bound, and not listening
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


def test_a_sound_job_passes_and_nothing_is_changed(job):
    refs = job.repository.git("for-each-ref")
    result = lookgen.doctor(**job.settings, auto_merge=True, deploy_url=job.service.deploy_url)
    assert (result.outcome, result.needs_person) == ("passed", False)
    passed = [each.part for each in result.diagnoses if each.status == "ok"]
    assert passed == ["lookgen", "settings", "warehouse", "repository", "push", "pull requests", "merge", "project"]
    assert (job.repository.git("for-each-ref"), job.writes(), job.service.deploys) == (refs, [], [])
    assert list(Path().iterdir()) == []


def test_a_merge_method_that_is_not_allowed_is_named_before_any_pull_request(job):
    job.service.methods = {"squash"}
    result = lookgen.doctor(**job.settings, auto_merge=True, merge_method="merge")
    assert failing(result) == ["merge"]
    assert "Set merge_method to squash." in said(result, "merge")
    assert not lookgen.doctor(**job.settings, merge_method="merge").needs_person


def test_a_token_that_may_only_read_fails_the_push_alone(job):
    job.service.intercept = lambda request: request.query.get("service") == "git-receive-pack" and reply(403, {})
    result = lookgen.doctor(**job.settings)
    assert failing(result) == ["push"]
    assert "write access" in said(result, "push")


def test_the_repositorys_own_settings_select_the_tables(azure, duck):
    job = Job(azure, duck)
    job.repository.commit({"lookgen.yml": "include: orders\nauto_merge: true\nbase: made\n", **MODEL})
    result = lookgen.doctor(**job.settings)
    assert "1 table in 1 schema" in said(result, "warehouse")
    assert "only the job may set auto_merge" in said(result, "settings")
    assert 'Add include: "/made/**/*.lkml"' in said(result, "project")


def test_a_webhook_that_would_deploy_another_branch_fails(azure, duck):
    job = Job(azure, duck)
    result = lookgen.doctor(**job.settings, deploy_url=f"{azure.deploy_url}/branch/release")
    assert 'would deploy "release"' in said(result, "deploy")


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_when_all_fails_each_part_is_named_once_tried_and_no_secret_is_shown(
    azure, looker, closed_port, monkeypatch, pauses, flags
):
    secrets = {"LOOKGEN_REPO_TOKEN": "hunter-1", "LOOKGEN_DEPLOY_SECRET": "hunter-2"}
    secrets |= {"LOOKERSDK_CLIENT_SECRET": "hunter-3"}
    secrets["LOOKGEN_WAREHOUSE"] = f"postgresql://me:hunter-4@127.0.0.1:{closed_port}/shop?sslpassword=hunter-5"
    for name, value in secrets.items():
        monkeypatch.setenv(name, value)
    Path("lookgen.yml").write_text("repo_token: hunter-6\ntemplates: hunter-1\ndbt: nowhere\nforge: azure\n")
    repo, hook = azure.url.replace("//", "//me:hunter-7@"), f"{azure.deploy_url}?key=hunter-8"
    arguments = ["doctor", "--repo", repo, "--deploy-url", hook, "--looker-url", looker.origin, *flags]
    ran = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert (ran.exit_code, pauses) == (3, [])
    assert "To mend: settings, templates, warehouse, dbt, repository, pull requests, looker." in ran.output
    assert "hunter" not in ran.output
    if flags:
        assert json.loads(ran.stdout)["diagnoses"][0].keys() == {"part", "status", "message", "fix"}


def test_one_wrong_setting_leaves_the_rest_of_the_file_in_force(shop, project):
    project.write("lookgen.yml", f"warehouse: {shop['warehouse']}\nmerge_method: sqash\nschema: main\n")
    result = lookgen.doctor(config=project.root / "lookgen.yml")
    assert failing(result) == ["settings"]
    assert [each.status for each in result.diagnoses if each.part == "settings"] == ["failed"] * 2
    assert "2 tables in 1 schema, with 1 primary key, 1 foreign key and 0 tags" in said(result, "warehouse")


def test_a_fault_that_nobody_foresaw_hides_nothing_and_repeats_nothing(shop, monkeypatch):
    def crash(*_, **__):
        raise KeyError("hunter2")

    monkeypatch.setattr("lookgen.pipeline.tables.read", crash)
    result = lookgen.doctor(**shop)
    assert failing(result) == ["warehouse"]
    assert said(result, "project").startswith("ok")
    assert "unexpected KeyError" in result._repr_html_()
    assert "hunter2" not in result._repr_html_()


def test_a_selection_that_matches_nothing_lists_the_schemas(shop):
    result = lookgen.doctor(**shop, schemas="mart")
    assert failing(result) == ["warehouse"]
    assert "lake.main" in said(result, "warehouse")


@pytest.mark.parametrize(
    ("include", "status"),
    [("/base/main/orders.view", "ok"), ("/mine.lkml", "ok"), ("/base/*.lkml", "failed"), ("*.view", "failed")],
)
def test_whether_a_model_includes_base_is_the_same_before_and_after_the_first_run(shop, project, include, status):
    project.write("shop.model.lkml", f'include: "{include}"')
    project.write("mine.lkml", 'include: "/base/*/*.view"')
    assert said(lookgen.doctor(**shop), "project").startswith(status)
    lookgen.generate(**shop)
    files = project.files()
    assert said(lookgen.doctor(**shop), "project").startswith(status)
    assert project.files() == files


def test_dbt_and_the_warehouse_each_answer_for_themselves(shop, project, tmp_path):
    target = DbtTarget(tmp_path / "target", project)
    orders = target.model("orders")
    target.test(orders, "unique", "id"), target.test(orders, "not_null", "id")
    target.model("later", built=None)
    result = lookgen.doctor(**shop, dbt=target.save())
    assert "2 models selected and 1 built, with 1 primary key" in said(result, "dbt")
    assert "no view for lake.main.later" in said(result, "dbt")
    assert "2 tables in 1 schema, with 1 primary key" in said(result, "warehouse")
    assert failing(lookgen.doctor(project=project.root, dbt=target.folder)) == []
    assert failing(lookgen.doctor(**shop | {"warehouse": "duckdb:///gone.duckdb"}, dbt=target.folder)) == ["warehouse"]
    (target.folder / "manifest.json").write_text("{")
    assert failing(lookgen.doctor(**shop, dbt=target.folder)) == ["dbt"]


def test_looker_is_only_read_and_what_its_user_cannot_see_is_named(shop, looker):
    looker.add_look("Sales", query("orders.id"))
    result = lookgen.doctor(**shop, looker_url=looker.origin, looker_validate=True)
    assert failing(result) == []
    assert "sees 1 saved item" in said(result, "looker")
    assert {request.method for request in looker.requests} == {"GET", "POST", "DELETE"}
    assert looker.is_signed_out
    looker.models = {}
    looker.intercept = lambda request: request.path.endswith("/scheduled_plans") and reply(403, {})
    lines = said(lookgen.doctor(**shop, looker_url=looker.origin), "looker")
    assert "did not list schedules" in lines
    assert "none of the project's models: shop" in lines


def test_a_table_that_the_login_sees_but_may_not_read_is_named(postgres, project):
    postgres.run("CREATE ROLE visitor LOGIN; CREATE TABLE pay (id INT); CREATE TABLE t (id INT)")
    postgres.run("GRANT SELECT ON t TO visitor")
    result = lookgen.doctor(warehouse=postgres.url_for("visitor"), project=project.root)
    assert f"warning: the login may not read {postgres.name}.public.pay Grant" in said(result, "warehouse")
