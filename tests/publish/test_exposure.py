"""Whole syncs that could publish what they should not."""

import pytest

from lookgen import SettingsError
from tests.publish.test_lanes import codes_of, held
from tests.support.forges import only_on
from tests.support.job import BRANCH, ORDERS

pytestmark = only_on("azure")
RULE = "tables: {orders: {columns: {coupon: {exclude: true}}}}\n"


def test_the_pull_request_leads_with_what_looks_secret(job):
    job.begin_merged()
    assert job.held("ALTER TABLE orders DROP coupon", "ALTER TABLE users ADD ssn TEXT")[0] == "held-looks-secret"
    first_section = job.service.pulls[-1].description.split("\n#")[1]
    assert "Check who may see this" in first_section
    assert "ssn" in first_section


def test_a_rename_in_the_warehouse_does_not_get_round_a_rule(job):
    job.repository.commit({"lookgen.yml": RULE})
    job.merge()
    assert job.held("ALTER TABLE orders RENAME coupon TO voucher") == ["held-was-withheld"]


@pytest.mark.parametrize(
    "limit", ["access_filter: { field: orders.id user_attribute: id }", "sql_always_where: 1=0 ;;"]
)
def test_a_new_explore_does_not_go_round_a_filter(job, limit):
    job.merge(explores=True)
    job.repository.commit({"shop.model.lkml": f'include: "/base/**/*.lkml"\nexplore: +orders {{ {limit} }}'})
    new = "CREATE TABLE refunds (id INT PRIMARY KEY, order_id INT REFERENCES orders (id))"
    assert set(job.held(new, explores=True)) == {"held-access-widened"}


def test_the_projects_exclude_removes_a_view_and_a_flag_only_narrows_the_run(job):
    job.begin_merged()
    job.merge(exclude=["orders"])
    assert "view: orders" in job.repository.read(ORDERS, "main")
    job.repository.commit({"lookgen.yml": "exclude: [orders]"})
    assert job.held() == ["held-view-removed"]
    assert job.merge(merge_removals=True).deleted == [ORDERS]


@pytest.mark.parametrize(
    ("files", "settings", "folder"),
    [
        ({"lookgen.yaml": RULE}, {}, ""),
        ({"lookgen.yml.yml": RULE.replace("\n", "\r\n")}, {}, ""),
        ({"lookgen.yml": RULE + "project: ."}, {"project": "bi"}, "bi/"),
        ({".lookgen.yml": RULE}, {}, ""),
        ({"lookgen.yml": RULE}, {"project": "bi"}, "bi/"),
        ({"lookgen.yml": RULE + "project: bi"}, {"project": "bi"}, "bi/"),
        ({"lookgen.yml": RULE + "project: bi"}, {}, "bi/"),
        ({"lookgen.yml": RULE, "bi/lookgen.yml": "explores: false"}, {"project": "bi"}, "bi/"),
    ],
)
def test_rules_are_followed_wherever_people_put_them(job, files, settings, folder):
    job.repository.commit({"bi/bi.model.lkml": 'connection: "shop"', **files})
    job.sync(**settings)
    assert "coupon" not in job.repository.read(folder + ORDERS, BRANCH)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"lookgen.yml": "", "lookgen.yaml": RULE}, "only one can count"),
        ({"bi/lookgen.yml": RULE, "bi/bi.model.lkml": ""}, "Set --project"),
        ({"lookgen.yml": "", "bi/lookgen.yml": RULE, "bi/bi.model.lkml": ""}, "Set --project"),
        ({"config/lookgen.yml": RULE}, "rules in config/lookgen.yml"),
    ],
)
def test_rules_that_would_not_be_followed_stop_the_run(job, files, message):
    job.repository.commit(files)
    with pytest.raises(SettingsError, match=message):
        job.merge()


def test_a_file_above_the_project_that_names_no_folder_stops_the_run(job):
    job.repository.commit({"lookgen.yml": RULE + "project: old", "bi/bi.model.lkml": ""})
    with pytest.raises(SettingsError, match="which is no folder"):
        job.merge(project="bi")


def test_a_misspelt_exclude_holds_the_table_that_it_meant(job):
    job.repository.commit({"lookgen.yml": "exclude: [order]"})
    assert job.held(include=["orders"]) == ["held-was-withheld"]


@pytest.mark.parametrize(
    "lookml",
    [
        "view: mine { extends: [orders] } explore: mine { access_filter: { field: mine.id user_attribute: id } }",
        "view: mine { sql_table_name: main.ORDERS ;; } explore: mine { sql_always_where: 1=0 ;; }",
        "explore: mine { from: users join: orders { sql_on: ${orders.id} = {{ _user_attributes['id'] }} ;; } }",
    ],
)
def test_a_new_explore_does_not_go_round_a_filter_that_is_put_another_way(job, lookml):
    job.merge()
    job.repository.commit({"shop.model.lkml": f'include: "/base/**/*.lkml"\n{lookml}'})
    new = "CREATE TABLE refunds (id INT PRIMARY KEY, order_id INT REFERENCES orders (id))"
    assert codes_of(held(job, new, explores=["refunds"])) == ["held-access-widened"]
    assert [path for path in job.repository.files() if path.endswith(".explore.lkml")] == []
