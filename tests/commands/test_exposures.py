"""What `lookgen exposures` tells dbt of Looker."""

import json
import os
import subprocess

import pytest
import yaml
from click.testing import CliRunner

import lookgen
from lookgen.cli import main
from tests.support.dbt import DbtTarget
from tests.support.engines import tool
from tests.support.git_host import reply
from tests.support.looker_api import PROJECT, query
from tests.support.workspace import codes

MODEL = """connection: "shop"
include: "/base/**/*.lkml"
include: "/ours.lkml"
include: "/*.dashboard"
explore: orders {
  join: buyer { from: users sql_on: ${buyer.id} = ${orders.id} ;; }
  join: regions { sql_on: ${regions.id} = ${buyer.id} ;; }
  join: rates { sql_on: ${rates.id} = ${orders.id} ;; }
}
"""
ORDERS, USERS, REGIONS, RATES = (f"ref('{name}')" for name in ("orders", "users", "regions", "rates"))


@pytest.fixture
def target(tmp_path, project):
    target = DbtTarget(tmp_path / "target", project)
    for name in ("orders", "users", "regions", "rates"):
        target.model(name)
    target.generate()
    target.manifest["sources"]["source.shop.crm.leads"] = {
        **{"name": "leads", "source_name": "crm", "resource_type": "source", "package_name": "shop"},
        **{"database": "lake", "schema": "raw", "identifier": "CRM_LEADS"},
    }
    project.write("shop.model.lkml", MODEL)
    return target


@pytest.fixture
def exposed(project, target):
    def run(ours="", **settings):
        project.write("ours.lkml", ours)
        run.result = lookgen.exposures(project=project.root, dbt=target.save(), **settings)
        return {each["name"].removeprefix("looker_"): each for each in yaml.safe_load(run.result.summary)["exposures"]}

    return run


def test_an_explore_depends_on_the_model_of_each_of_its_views(exposed):
    assert exposed("explore: base { extension: required from: users }", owner="BI <bi@example.com>") == {
        "explore_shop__orders": {
            "name": "looker_explore_shop__orders",
            "label": "Orders",
            "type": "analysis",
            "owner": {"name": "BI", "email": "bi@example.com"},
            "depends_on": [ORDERS, RATES, REGIONS, USERS],
        }
    }


@pytest.mark.parametrize(
    ("view", "expected"),
    [
        ("sql_table_name: RAW.crm_leads ;;", ["source('crm', 'leads')"]),
        ("sql_table_name: other.users ;;", []),
        ("sql_table_name: {% if x %} main.users {% else %} main.rates {% endif %} ;;", [RATES, USERS]),
        (
            "derived_table: { sql: WITH rates AS (SELECT 1 FROM ${users.SQL_TABLE_NAME}) SELECT * FROM rates ;; }",
            [USERS],
        ),
        ("derived_table: { sql: SELECT (SELECT MAX(id) FROM main.rates) AS n FROM main.users ;; }", [RATES, USERS]),
        ("derived_table: { sql: NOT SQL AT ALL ((( main.users ;; }", [USERS]),
        ("derived_table: { explore_source: orders { column: id { field: rates.id } } }", [ORDERS, RATES]),
        ("derived_table: { explore_source: orders { column: id { field: regions.id } } }", [ORDERS, REGIONS, USERS]),
        ("extends: [users] dimension: n { sql: (SELECT 1 FROM lake.main.rates) ;; }", [RATES, USERS]),
    ],
)
def test_it_follows_what_people_wrote(exposed, view, expected):
    assert exposed(f"view: v {{ {view} }} explore: v {{}}")["explore_shop__v"]["depends_on"] == expected
    assert codes(exposed.result) == ["table-not-in-dbt"] * (not expected)


def test_versions_and_packages_are_named_and_a_private_model_is_not(exposed, target):
    target.model("plans", version=1, alias="plans_v1")
    target.model("plans", version="2b", alias="plans_v2b")
    target.model("fees", package="stripe")
    target.model("secret", access="private")
    ours = "view: v { derived_table: { sql: SELECT 1 FROM plans_v1, plans_v2b, fees, secret ;; } } explore: v {}"
    found = exposed(ours)["explore_shop__v"]["depends_on"]
    assert found == ["ref('plans', v='2b')", "ref('plans', v=1)", "ref('stripe', 'fees')"]
    assert codes(exposed.result) == ["model-private"]


def test_explores_whose_names_dbt_would_confuse_keep_theirs_through_an_edit(exposed):
    before = exposed("explore: Orders { from: users }")
    assert len(before) == 2
    assert exposed('explore: Orders { from: rates label: "Other" }').keys() == before.keys()


def test_a_manifest_of_another_target_serves(exposed, target):
    for name in ("orders", "users", "regions", "rates", "fees"):
        target.model(name, schema="dev_ana")
    found = exposed("view: v { sql_table_name: main.fees ;; } explore: v {}", environments={"dev_*": "main"})
    assert (len(found["explore_shop__orders"]["depends_on"]), found["explore_shop__v"]["depends_on"]) == (
        4,
        ["ref('fees')"],
    )
    assert len(exposed()["explore_shop__orders"]["depends_on"]) == 4


def test_a_lookml_dashboard_depends_on_what_its_queries_join(exposed, project):
    project.write(
        "a.dashboard.lookml",
        """
- {dashboard: parent, extension: required, elements: [{name: a, explore: orders, fields: [orders.id]}]}
- {dashboard: child, title: "Sales", extends: parent, elements: [{name: a, fields: [regions.id]}]}
- {dashboard: merged, elements: [{name: a, merged_queries: [{model: shop, explore: orders, filters: {rates.id: 1}}]}]}
- {dashboard: plain, elements: [{name: a, model: shop, explore: orders, fields: [orders.count]}, {name: b, type: text}]}
""",
    )
    found = exposed(looker_url="https://bi.example.com:19999")
    assert {name: each["depends_on"] for name, each in found.items() if each["type"] == "dashboard"} == {
        "dashboard_shop__child": [ORDERS, REGIONS, USERS],
        "dashboard_shop__merged": [ORDERS, RATES],
        "dashboard_shop__plain": [ORDERS],
    }
    assert found["dashboard_shop__child"]["url"] == "https://bi.example.com/dashboards/shop::child"
    assert found["explore_shop__orders"]["url"] == "https://bi.example.com/explore/shop/orders"
    assert codes(exposed.result) == ["exposure-incomplete"]
    for always in ("sql_always_where: ${rates.id} > 0 ;;", 'always_filter: { filters: [rates.id: "1"] }'):
        assert exposed(f"explore: +orders {{ {always} }}")["dashboard_shop__plain"]["depends_on"] == [ORDERS, RATES]


def test_a_saved_dashboard_has_its_address_and_owner(exposed, looker):
    looker.users = [{"id": "7", "display_name": "Ana", "email": "ana@example.com"}]
    sales = looker.add_dashboard("Sales", query("buyer.id"))
    sales["user_id"] = "7"
    merged = looker.add_dashboard("Merged", [query("orders.id"), query("rates.id")])
    merged |= {"user_id": "8", "user_name": "Ben"}
    looker.add_dashboard("Trash", query("orders.id"), deleted=True)
    looker.add_explore("hr", "staff", "other", staff=("staff", "other"))
    looker.add_dashboard("Another project's", query("staff.id", model="hr", explore="staff"))
    looker.add_explore("spoke", "people", "other", people=("users", PROJECT))
    looker.add_dashboard("Imports ours", query("people.id", model="spoke", explore="people"))
    found = exposed(looker_url=looker.origin)
    assert {
        each["label"]: (each["owner"], each["depends_on"]) for each in found.values() if each["type"] == "dashboard"
    } == {
        "Sales": ({"name": "Ana", "email": "ana@example.com"}, [ORDERS, USERS]),
        "Merged": ({"name": "Ben"}, [ORDERS, RATES]),
        "Imports ours": ({"name": "Looker"}, [USERS]),
    }
    assert found[f"dashboard_{sales['id']}"]["url"] == f"{looker.origin}/dashboards/{sales['id']}"
    first = exposed.result.summary
    looker.dashboards.reverse()
    exposed(looker_url=looker.origin)
    assert (exposed.result.summary, looker.is_signed_out) == (first, True)


def test_nothing_is_printed_if_looker_cannot_list_its_dashboards(project, target, looker, monkeypatch):
    read = looker._read
    monkeypatch.setattr(looker, "_read", lambda path, asked: reply(403, {}) if "dash" in path else read(path, asked))
    given = ["--project", str(project.root), "--dbt", str(target.folder), "--looker-url", looker.origin]
    result = CliRunner().invoke(main, ["exposures", *given])
    assert (result.exit_code, result.stdout) == (1, "")


def test_only_yaml_is_on_standard_output_and_a_file_that_cannot_be_read_needs_a_person(project, target):
    project.write("ours.lkml", "explore: broken {")
    result = CliRunner().invoke(main, ["exposures", "--project", str(project.root), "--dbt", str(target.folder)])
    assert (result.exit_code, len(yaml.safe_load(result.stdout)["exposures"])) == (3, 1)
    assert "syntax-error" in result.stderr


def test_it_says_that_it_needs_dbt(project):
    with pytest.raises(lookgen.SettingsError, match="Set --dbt"):
        lookgen.exposures(project=project.root)


@pytest.mark.engines
def test_dbt_parses_them_and_takes_text_for_text(project, tmp_path):
    shop, text = tmp_path / "shop", "{{ env_var('X') }} {% raw %} {{{# é \\ \"q\": 1 }}"
    for name, content in {
        "dbt_project.yml": "{name: shop, profile: shop}",
        "profiles.yml": "shop: {target: a, outputs: {a: {type: duckdb, path: shop.duckdb}}}",
        "models/plans_v1.sql": "select 1 as id",
        "models/plans_v2.sql": "select 1 as id",
        "models/secret.sql": "select 1 as id",
        "models/m.yml": """{groups: [{name: g, owner: {name: G}}], sources: [{name: crm, tables: [{name: leads}]}],
        models: [{name: plans, versions: [{v: 1}, {v: 2}]}, {name: secret, config: {access: private, group: g}}]}""",
        "dbt_packages/stripe/dbt_project.yml": "{name: stripe}",
        "dbt_packages/stripe/models/fees.sql": "select 1 as id",
    }.items():
        (shop / name).parent.mkdir(parents=True, exist_ok=True)
        (shop / name).write_text(content)

    def parse():
        quiet = os.environ | {"DO_NOT_TRACK": "1", "DBT_SEND_ANONYMOUS_USAGE_STATS": "false"}
        subprocess.run([tool("dbt/bin/dbt"), "--warn-error", "parse"], cwd=shop, env=quiet, check=True, timeout=180)
        return json.loads((shop / "target/manifest.json").read_text())["exposures"].values()

    parse()
    quoted = json.dumps(text, ensure_ascii=False)
    project.write(
        "my-shop.model.lkml",
        f"""view: v {{ derived_table: {{ sql: SELECT 1 FROM plans_v1, fees, secret, crm.leads ;; }} }}
        explore: v {{ label: {quoted} description: {quoted} }} explore: V {{ from: v label: "123" }}""",
    )
    (shop / "models/looker.yml").write_text(lookgen.exposures(project=project.root, dbt=shop, owner=text).summary)
    found = {each["label"]: each for each in parse()}
    assert (set(found), found[text]["description"], found[text]["owner"]["name"]) == ({text, "123"}, text, text)
    assert sorted(found[text]["depends_on"]["nodes"]) == [
        "model.shop.plans.v1",
        "model.stripe.fees",
        "source.shop.crm.leads",
    ]
