"""What Looker is found to use, through `generate`, `diff` and `uses`."""

import json
import shutil
from datetime import UTC, datetime

import pytest
import requests
from click.testing import CliRunner

import lookgen
from lookgen.cli import main
from tests.support.git_host import reply
from tests.support.looker_api import PROJECT, query

MODEL = """connection: "shop"
include: "/base/**/*.view"
include: "/ours.lkml"
explore: orders {
  join: buyer { from: users sql_on: ${buyer.id} = ${orders.user_id} ;; relationship: many_to_one }
}
explore: users { join: bought { from: orders sql_on: ${bought.user_id} = ${users.id} ;; relationship: one_to_many } }
"""
DROP = "ALTER TABLE orders DROP coupon"


@pytest.fixture
def change(project, duck, looker):
    """Gives the one change that is not harmless."""
    duck.run("CREATE TABLE orders (id INT PRIMARY KEY, user_id INT, amount DECIMAL(9, 2), coupon TEXT, sent_at DATE)")
    duck.run("CREATE TABLE users (id INT PRIMARY KEY, coupon TEXT); CREATE TABLE notes (body TEXT)")
    project.write("shop.model.lkml", MODEL)
    project.write("ours.lkml", "")
    project.generate(duck)

    def run(statement=DROP, **settings):
        duck.run(statement)
        result = project.generate(duck, diff=True, **{"looker_url": looker.origin} | settings)
        (found,) = (each for each in result.changes if not each.harmless)
        return found

    return run


def users_of(usage):
    assert usage.doubts == ()
    return {each.field: [f"{saved.kind} {saved.title}" for saved in each.content] for each in usage.fields}


def test_a_field_is_found_in_every_part_of_a_query_and_under_every_alias(change, looker):
    custom = [{"measure": "n", "based_on": "orders.id", "filters": {"orders.coupon": "x"}}]
    for title, saved in {
        "alias": query("bought.coupon", explore="users"),
        "based": query(dynamic_fields=json.dumps([{"measure": "n", "based_on": "orders.coupon"}])),
        "custom": query(dynamic_fields=json.dumps(custom)),
        "either": query(filter_expression='${orders.coupon} = "a" OR ${orders.id} = 1'),
        "field": query("orders.coupon"),
        "filter": query("orders.id", filters={"orders.coupon": "-NULL"}),
        "sort": query("orders.id", sorts=["orders.coupon desc 0"]),
    }.items():
        looker.add_look(title, saved)
    titles = ["alias", "based", "custom", "either", "field", "filter", "sort"]
    assert users_of(change().usage) == {"orders.coupon": [f"Look {title}" for title in titles]}


def test_content_that_system_activity_has_not_caught_up_with_is_found(change, looker):
    edited, _ = looker.add_look("edited", query("orders.id")), looker.add_look("old", query("orders.id"))
    looker.stop_refreshing()
    edited |= {"query": query("orders.coupon"), "updated_at": datetime.now(UTC).isoformat()}
    looker.add_look("imported", query("orders.coupon"))
    looker.add_dashboard("new", query("orders.coupon"))
    tile = looker.add_dashboard("of a Look", query("orders.id"))["dashboard_elements"][-1]
    tile |= {"result_maker": None, "look": {"query": query("orders.coupon")}}
    users = ["Look edited", "Look imported", "dashboard new", "dashboard of a Look"]
    assert sorted(users_of(change().usage)["orders.coupon"]) == users
    assert [each.path[-8:] for each in looker.requests if each.path[-1].isdigit()] == ["/looks/1", "/looks/3"]


def test_new_content_that_cannot_be_asked_for_is_a_doubt(change, looker, monkeypatch):
    monkeypatch.setattr("lookgen.looker.content.MOST_RECENT_LOOKS", 1)
    looker.stop_refreshing()
    merged = looker.add_dashboard("merged", [query("orders.id"), query("orders.coupon")])
    for title in "ab":
        looker.add_look(title, query("orders.id"))
    tiles, looks = change().usage.doubts
    assert ("behind on 2 Looks" in looks, f"merged tile of dashboard {merged['id']}" in tiles) == (True, True)


def test_what_only_resembles_a_use_is_none(change, looker):
    looker.add_look("another view's", query("buyer.coupon", "orders.coupon_code", "back_orders.coupon"))
    looker.add_look("a value", query("orders.id", filters={"orders.id": "orders.coupon"}))
    looker.add_look("trash", query("orders.coupon"), deleted=True)
    looker.add_dashboard("trash", query("orders.coupon"), filters=["orders.coupon"], deleted=True)
    looker.add_look("of an explore that is gone", query("orders.coupon", explore="old"))
    looker.history.append((query("orders.coupon"), 4, 91))
    assert users_of(change().usage) == {}


def test_dashboards_schedules_and_alerts_are_named_with_links_and_queries_are_counted(change, looker):
    merged = looker.add_dashboard(
        "merged", query("orders.id"), [query("users.id", explore="users"), query("orders.coupon")]
    )
    looker.add_dashboard("filtered", query("orders.id"), filters=["orders.coupon"])
    looker.add_dashboard("wired", query("orders.id"), listen=["orders.coupon"])
    coded = looker.add_dashboard("coded", query("orders.coupon"), lookml="shop::coded")
    plain = looker.add_look("plain", query("orders.id"))
    _, other, tile = (each["id"] for each in merged["dashboard_elements"])
    looker.plans += [
        {"id": "1", "name": "weekly", "dashboard_id": merged["id"]},
        {"id": "2", "name": "narrowed", "look_id": plain["id"], "filters_string": "?f%5Borders.coupon%5D=a"},
        {"id": "3", "name": "untouched", "look_id": plain["id"], "filters_string": "?orders.id=1"},
    ]
    link = coded["dashboard_elements"][1]["lookml_link_id"]
    looker.alerts += [
        {"id": "1", "custom_title": "on the tile", "dashboard_element_id": tile},
        {"id": "2", "custom_title": "beside it", "dashboard_element_id": other, "field": {"name": "orders.id"}},
        {"id": "3", "field": {"title": "in code"}, "lookml_dashboard_id": "shop::coded", "lookml_link_id": link},
    ]
    looker.history += [
        (query("orders.coupon", sorts=["orders.coupon"]), 7, 3),
        (query(filters={"orders.coupon": "a"}), 5, 89),
    ]
    looker.longest_page = 1
    (used,) = change().usage.fields
    board = f"/dashboards/{merged['id']}"
    assert used.queries == 12
    assert [each.title for each in used.content[:4]] == ["coded", "filtered", "merged", "wired"]
    assert [(each.kind, each.title, each.url.removeprefix(looker.origin)) for each in used.content[4:]] == [
        ("schedule", "narrowed", f"/looks/{plain['id']}"),
        ("schedule", "weekly", board),
        ("alert", "in code", "/dashboards/shop::coded"),
        ("alert", "on the tile", board),
    ]


def test_fields_that_read_a_changed_field_or_its_column_count(change, project, looker):
    project.write(
        "ours.lkml",
        """view: +orders {
          dimension: net { sql: ${amount} / 2 ;; }
          measure: total_net { type: sum sql: ${net} ;; }
          dimension: raw { sql: ${TABLE}.amount ;; }
          dimension: drills { sql: 1 ;; drill_fields: [amount] }
        }""",
    )
    for name in ("total_net", "raw", "drills", "sum_amount"):
        looker.add_look(name, query(f"orders.{name}"))
    found = users_of(change("ALTER TABLE orders ALTER amount TYPE INT").usage)
    assert list(found) == ["orders.raw", "orders.sum_amount", "orders.total_net"]


def test_a_field_that_a_join_rests_on_affects_all_of_that_join(change, looker):
    looker.add_look("joined", query("buyer.coupon"))
    looker.add_look("not joined", query("orders.id"))
    assert users_of(change("ALTER TABLE orders ALTER user_id TYPE TEXT").usage) == {"users.coupon": ["Look joined"]}


def test_a_timeframe_and_any_field_of_a_removed_view_count(change, duck, project, looker):
    looker.add_look("monthly", query("orders.sent_month"))
    assert list(users_of(change("ALTER TABLE orders DROP sent_at").usage)) == ["orders.sent_month"]
    project.generate(duck)
    looker.add_look("buyers", query("buyer.count"))
    assert users_of(change("DROP TABLE users").usage) == {"users.count": ["Look buyers"]}


def test_another_project_counts_only_where_it_imports_the_view(change, looker):
    looker.add_explore("spoke", "sales", "spoke", sale=("orders", PROJECT), big=("big_orders", PROJECT))
    looker.add_explore("other", "orders", "other", orders=("orders", "other"))
    looker.add_look("imported", query("sale.coupon", model="spoke", explore="sales"))
    looker.add_look("extended", query("big.coupon", model="spoke", explore="sales"))
    looker.add_look("namesake", query("orders.coupon", model="other"))
    assert users_of(change().usage) == {"big.coupon": ["Look extended"], "orders.coupon": ["Look imported"]}


def at(path, answer):
    return lambda looker: setattr(looker, "intercept", lambda request: answer if path in request.path else None)


def unreadable_explore(looker):
    looker.models["spoke"] = ("spoke", ["sales"])
    looker.add_look("unknown", query("sale.coupon", model="spoke", explore="sales"))


def cut_off_fields(looker):
    looker.longest_text = 30
    looker.add_look("long", query("orders.id", "orders.amount", "orders.coupon"))


@pytest.mark.parametrize(
    ("arrange", "words"),
    [
        (lambda looker: setattr(looker, "client_secret", "rotated"), "Check LOOKERSDK_CLIENT_ID"),
        (lambda looker: looker.models.clear(), "none of the project's models"),
        (lambda looker: looker.history.extend([(query("orders.id"), 1, 1)] * 5000), "stops at 5,000 rows"),
        (unreadable_explore, "describe explore sales of model spoke: HTTP 404"),
        (cut_off_fields, "cut off a long query of explore orders"),
        (at("/login", (200, {"Content-Type": "text/html"}, b"<html>")), "not its API's"),
        (at("/login", (302, {"Location": "/elsewhere"}, b"")), "HTTP 302"),
        (at("/queries", reply(200, [{"looker_error": "A database error"}])), "A database error"),
        (at("/queries", reply(200, [{"look.id": 1}])), "not its API's"),
        (at("/queries", reply(429, {})), "too many requests"),
        (at("/queries", (None, {}, b"")), "the connection failed"),
        (at("/scheduled_plans", reply(200, {})), "not its API's"),
        (at("/dashboards/search", reply(200, [{"id": "1"}])), "not its API's"),
        (at("/alerts", reply(403, {"message": "No, secret-8Rk2VbN7"})), "alerts: HTTP 403, No, ***"),
    ],
)
def test_what_looker_does_not_tell_in_full_may_be_in_use(change, looker, arrange, words):
    arrange(looker)
    usage = change().usage
    assert usage.may_be_in_use
    assert words in usage.doubts[0]
    assert "secret-8Rk2VbN7" not in repr(usage)


@pytest.mark.parametrize("silent_at", ["/login", "/lookml_models", "/queries/run/json", "/dashboards/search"])
def test_a_looker_that_falls_silent_is_waited_for_six_minutes_at_most(change, looker, monkeypatch, silent_at):
    waits, request = [], requests.request

    def fall_silent(method, url, timeout, **options):
        if waits or url.endswith(silent_at):
            waits.append(timeout)
            raise requests.Timeout
        return request(method, url, timeout=timeout, **options)

    monkeypatch.setattr(requests, "request", fall_silent)
    assert "no answer came" in change().usage.doubts[0]
    assert waits == ([300, 60] if silent_at == "/queries/run/json" else [60] * 5)


def test_without_its_keys_looker_is_not_called_and_the_use_is_in_doubt(change, looker, monkeypatch):
    monkeypatch.delenv("LOOKERSDK_CLIENT_SECRET")
    assert "set LOOKERSDK_CLIENT_ID and" in change().usage.doubts[0]
    assert looker.requests == []


def test_the_calls_are_none_for_an_addition_and_few_for_a_thousand_looks(change, project, duck, looker):
    duck.run("ALTER TABLE orders ADD note TEXT")
    assert project.generate(duck, looker_url=looker.origin).changes
    assert looker.requests == []
    change()
    few = len(looker.requests)
    for number in range(1000):
        looker.add_look(str(number), query("orders.coupon"))
    duck.run("ALTER TABLE users DROP coupon")
    changes = project.generate(duck, looker_url=f"{looker.origin}/api/4.0/").changes
    assert [len(used.content) for each in changes for used in each.usage.fields] == [1000]
    assert (few, len(looker.requests)) == (11, 11 + 13)  # two more pages of Looks
    assert looker.is_signed_out


@pytest.mark.parametrize(
    ("old", "new", "used"),
    [
        ("join: buyer", "join: customer", ["users.coupon"]),
        ("explore: orders {", "explore: orders { fields: [ALL_FIELDS*, -orders.amount]", ["orders.amount"]),
        ("explore: users {", "explore: people { from: users", ["orders.coupon"]),
        ('"shop"', '"copy"', ["orders.amount", "orders.coupon", "users.coupon"]),
    ],
)
def test_diff_tells_what_uses_a_join_an_explore_or_a_model(change, project, looker, tmp_path, old, new, used):
    looker.add_look("a", query("buyer.coupon", "orders.amount"))
    looker.add_look("b", query("bought.coupon", explore="users"))
    before = shutil.copytree(project.root, tmp_path / "before")
    project.write("shop.model.lkml", MODEL.replace(old, new))
    result = lookgen.diff(before, project.root, looker_url=looker.origin, markdown=True)
    assert [name for each in result.changes if each.usage for name in users_of(each.usage)] == used
    assert f"`{used[0]}` was queried 0 times in 90 days, and is used by Look [" in result.summary


def test_a_project_without_models_learns_who_imports_its_explore(looker, project, tmp_path):
    project.write("manifest.lkml", f'project_name: "{PROJECT}"')
    project.write("a.lkml", "view: a { dimension: x {} }")
    after = shutil.copytree(project.root, tmp_path / "after")
    project.write("b.lkml", 'include: "a.lkml"\nexplore: a {}')
    looker.add_explore("spoke", "a", "spoke", a=("a", PROJECT))
    looker.add_look("theirs", query("a.x", model="spoke", explore="a"))
    (removal,) = lookgen.diff(project.root, after, looker_url=looker.origin).changes
    assert users_of(removal.usage) == {"a.x": ["Look theirs"]}


def test_uses_prints_what_looker_has_of_a_column(change, project, looker, monkeypatch):
    look = looker.add_look("Revenue", query("bought.sum_amount", explore="users"))
    looker.history.append((look["query"], 3, 1))
    monkeypatch.setenv("LOOKERSDK_BASE_URL", f'"{looker.origin}"')
    arguments = ["uses", "main.orders.amount", "--project", str(project.root)]
    line = f'orders.sum_amount was queried 3 times in 90 days, and is used by Look "Revenue" ({looker.origin}/looks/1).'
    assert f"looker: {line}" in CliRunner().invoke(main, arguments).output.splitlines()
    assert json.loads(CliRunner().invoke(main, [*arguments, "--json"]).output)["usage"]["fields"][0]["queries"] == 3


def test_a_checkouts_own_file_cannot_say_where_the_keys_go(change, project, looker, monkeypatch):
    project.write("lookgen.yml", f"looker_url: {looker.origin}")
    monkeypatch.chdir(project.root)
    assert lookgen.uses("orders.coupon").usage is None
    assert looker.requests == []
    assert lookgen.uses("orders.coupon", config="lookgen.yml").usage is not None
    project.write("lookgen.yml", "looker_client_secret: abc")
    with pytest.raises(lookgen.SettingsError, match="set LOOKERSDK_CLIENT_SECRET instead"):
        lookgen.uses("orders.coupon")
