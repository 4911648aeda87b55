"""Entities, dimensions, rules and protections. test_metricflow.py compares the numbers with MetricFlow's."""

import pytest

import lookgen
from tests.artifacts.test_metrics import derived, simple, where
from tests.support.questions import Questions
from tests.support.workspace import codes

VIP = where("{{ Dimension('customer__tier') }} = 'vip'")
MODEL = 'connection: "c"\ninclude: "/base/**/*.lkml"\naccess_grant: hr { user_attribute: team allowed_values: ["hr"] }'
WITH_ORDERS = """explore: +customers {
  join: orders { relationship: one_to_many sql_on: ${customers.id} = ${orders.customer_id} ;; }
}"""


def meta(**rule):
    return {"config": {"meta": {"lookgen": rule}}}


class Shop:
    def __init__(self, dbt, duck):
        self.dbt, self.duck, self.others = dbt, duck, {}
        duck.run("""
            CREATE TABLE customers AS FROM (VALUES (1, 'vip', 5), (2, NULL, 7), (3, 'vip', 9)) AS t (id, tier, credit);
            CREATE TABLE staged AS FROM customers;
            CREATE TABLE orders AS FROM (VALUES
                (1, 1, 'paid', 10, TRUE, TIMESTAMP '2024-01-01 03:00'), (2, 1, NULL, 30, FALSE, '2024-02-02 03:00'),
                (3, 2, 'paid', 5, TRUE, '2024-02-03 03:00')
            ) AS t (id, customer_id, status, amount, is_gift, placed_at)
        """)
        ids = self.ids = {
            name: dbt.model(name, description=f"All {name}.") for name in ("customers", "orders", "staged")
        }
        dbt.test(ids["staged"], "unique", "id")
        dbt.test(ids["orders"], "relationships", "customer_id", None, [ids["staged"]], to="ref('staged')", field="id")
        self.customers = {
            "name": "customers",
            "depends_on": {"nodes": [ids["customers"]]},
            "entities": [{"name": "customer", "type": "primary", "expr": "id"}],
            "dimensions": [{"name": "tier", "type": "categorical"}],
            "measures": [{"name": "credit", "agg": "sum"}],
        }
        self.orders = {
            "name": "orders",
            "depends_on": {"nodes": [ids["orders"]]},
            "entities": [
                {"name": "order", "type": "primary", "expr": "id"},
                {"name": "customer", "type": "foreign", "expr": "customer_id"},
            ],
            "dimensions": [
                {"name": "status", "type": "categorical", "expr": "coalesce(status, 'open')", "label": "{{ State }}"},
                {"name": "placed_at", "type": "time", "type_params": {"time_granularity": "day"}},
                {"name": "is_big", "type": "categorical", "expr": "amount > 9", "description": "Ten or more."},
            ],
            "measures": [
                {"name": "total", "agg": "sum", "expr": "amount"},
                {"name": "rows", "agg": "sum", "expr": "1"},
            ],
        }
        self.metrics = {
            "revenue": simple("total"),
            "sales": simple("rows"),
            "limit": simple("credit"),
            "basket": derived("revenue / sales", {"name": "revenue"}, {"name": "sales"}),
            "vip_revenue": simple("total") | VIP,
            "headroom": derived("lim - revenue", {"name": "limit", "alias": "lim"}, {"name": "revenue"}),
        }

    def generate(self, *, is_semantic=True, explores=True, **settings):
        self.dbt.manifest["semantic_models"] = (
            {"a": self.customers, "b": self.orders, **self.others} if is_semantic else {}
        )
        metrics = {name: {"name": name, **each} for name, each in self.metrics.items()}
        self.dbt.manifest["metrics"] = metrics if is_semantic else {}
        return self.dbt.generate(warehouse=self.duck.warehouse, explores=explores, **settings)


@pytest.fixture
def shop(dbt, duck):
    return Shop(dbt, duck)


def joined(project, explore):
    return Questions(project, explore).views.get(f"{explore}__joined_metrics", {})


def test_a_new_view_is_fit_to_look_at(shop, project):
    assert shop.generate().findings == []
    orders, explore = project.view("orders"), Questions(project, "orders")
    assert {name for name in orders.measures if "hidden" not in orders[name]} == {
        "count",
        "revenue",
        "sales",
        "basket",
    }
    assert (orders.key, "hidden" in orders["id"], orders["customer_id"]["hidden"]) == ("id", False, "yes")
    assert orders["revenue"]["drill_fields"] == ["id", "placed_date", "is_big", "status"]
    assert (orders["is_big"]["type"], orders["is_big"]["description"]) == ("yesno", "Ten or more.")
    assert (orders["status"]["label"], "placed_time" in orders) == ("{ { State }}", False)
    assert list(explore.joins) == ["customers", "orders__joined_metrics"]
    assert project.explore("orders").block.find("description").value == "All orders."
    assert shop.generate().outcome == "unchanged"


def test_a_view_that_is_there_keeps_its_fields_and_joins_and_gets_the_right_numbers(shop, project, duck):
    shop.generate(is_semantic=False)
    project.write("shop.model.lkml", MODEL + "\nexplore: own { from: orders }")
    had = set(project.view("orders").fields)
    shop.generate()
    orders, explore = project.view("orders"), Questions(project, "orders")
    assert had <= set(orders.fields)
    assert ("hidden" in orders["customer_id"], {"staged", "customers"} <= set(explore.joins)) == (False, True)
    assert explore.ask(duck, "orders.sum_amount", "orders.status") == {("paid",): 15, ("open",): 30}
    assert [each.day for (each,) in sorted(explore.ask(duck, "orders.count", "orders.placed_date"))] == [1, 2, 3]
    assert project.lint() == []


def test_a_metric_that_needs_joins_brings_an_explore_only_to_a_new_view(shop, project, duck):
    shop.generate(is_semantic=False, explores=False, include=["customers"])
    (finding,) = (each for each in shop.generate(explores=False).findings if each.code == "metric-skipped")
    assert finding.message == "metric headroom is skipped, because it needs the joins of a generated explore"
    assert Questions(project, "orders").ask(duck, "orders__joined_metrics.vip_revenue") == {(): 40}


def test_a_narrower_run_keeps_the_metrics_that_need_other_tables(shop):
    shop.generate()
    assert [shop.generate(include=[name]).outcome for name in ("orders", "customers")] == ["unchanged"] * 2


def test_a_new_metric_across_a_join_is_harmless(shop, project):
    later = {name: shop.metrics.pop(name) for name in ("vip_revenue", "headroom")}
    project.write("shop.model.lkml", MODEL)
    shop.generate()
    shop.metrics |= later
    result = shop.generate()
    assert ([each.message for each in result.changes if not each.harmless], result.findings) == ([], [])


def test_a_dimension_does_not_redefine_a_column_that_a_join_compares(shop, project, duck):
    shop.orders["dimensions"].append({"name": "customer_id", "type": "categorical", "expr": "customer_id + 1"})
    shop.generate()
    answer = Questions(project, "orders").ask(duck, "orders.revenue", "orders.customer_id_dimension", "customers.id")
    assert answer == {(2, 1): 40, (3, 2): 5}


def test_an_expr_that_cannot_be_used_is_reported(shop, project):
    shop.generate(is_semantic=False)
    shop.orders["dimensions"] += [
        {"name": "amount", "type": "categorical", "expr": "case when amount > 9 then 'big' end"},
        {"name": "is_gift", "type": "categorical", "expr": "lag(is_gift) over (order by id)"},
    ]
    assert codes(shop.generate()) == ["dimension-skipped"] * 2
    assert project.view("orders")["is_gift"]["hidden"] == "yes"


def test_a_model_with_validity_dimensions_is_joined_at_the_time_of_the_row(shop, project, duck):
    duck.run("ALTER TABLE customers ADD since DATE DEFAULT '2024-02-01'; ALTER TABLE customers ADD till DATE")
    duck.run("INSERT INTO customers VALUES (1, 'new', 0, '2023-01-01', '2024-02-01')")
    shop.customers["entities"][0]["type"] = "natural"
    shop.customers["dimensions"] += [
        {"name": name, "type": "time", "type_params": {"time_granularity": "day", "validity_params": {key: True}}}
        for name, key in (("since", "is_start"), ("till", "is_end"))
    ]
    shop.orders["defaults"] = {"agg_time_dimension": "placed_at"}
    shop.metrics = {"revenue": simple("total")}
    shop.generate()
    assert project.explore("orders").query(duck, "customers.tier", "orders.revenue") == [
        ("new", 10),
        ("vip", 30),
        (None, 5),
    ]


def test_a_compound_key_is_not_counted_where_a_join_found_no_row(shop, project, duck):
    shop.generate(tables={"orders": {"primary_key": ["id", "customer_id"]}})
    assert Questions(project, "customers", WITH_ORDERS).ask(duck, "orders.count") == {(): 3}


def test_two_semantic_models_of_one_table_share_its_view(shop, project, duck):
    shop.customers |= {"depends_on": shop.orders["depends_on"], "dimensions": [], "entities": []}
    shop.customers["measures"][0]["expr"] = "2 * amount"
    del shop.metrics["vip_revenue"]
    shop.generate()
    assert project.view("orders").values(duck, "headroom") == [45]


def test_on_bigquery_a_computed_time_is_declared_as_it_is_stored(shop, dbt, project):
    times = {
        "local": "cast(placed_at as datetime)",
        "day": "date(placed_at)",
        "known": "coalesce(placed_at, placed_at)",
    }
    shop.orders["dimensions"] = [{"name": name, "type": "time", "expr": expr} for name, expr in times.items()]
    dbt.model("orders", "id INT64, customer_id INT64, amount INT64, placed_at TIMESTAMP")
    dbt.manifest["metadata"]["adapter_type"] = "bigquery"
    dbt.manifest["semantic_models"] = {"a": shop.orders}
    dbt.generate()
    assert [project.view("orders")[f"{name}_date"]["datatype"] for name in times] == ["datetime", "date", "timestamp"]


def test_relationships_where_gives_a_join(shop, dbt, project):
    arguments = {"to": "ref('staged')", "field": "id", "from_condition": "id > 1", "namespace": "dbt_utils"}
    dbt.test(shop.ids["customers"], "relationships_where", "id", None, [shop.ids["staged"]], **arguments)
    shop.generate(is_semantic=False)
    assert list(project.explore("customers").joins) == ["staged"]


def test_a_metric_of_two_models_says_whose_dates_it_goes_by(shop, project):
    shop.generate()
    described = joined(project, "customers")["headroom"]["description"]
    assert described == "By date, Orders rows count at the date of their Customers row."
    assert "description" not in joined(project, "orders")["vip_revenue"]


def test_a_rules_parameters_are_written_in_one_order_however_it_lists_them(shop, project):
    given = {"label": "L", "group_label": "G", "tags": ["t"], "synonyms": ["s"], "value_format_name": "usd"}
    shop.generate(tables={"orders": {"metrics": {"vip_revenue": dict(reversed(given.items()))}}})
    written = [key for key in joined(project, "orders")["vip_revenue"] if key in given.keys() - {"label"}]
    assert written == sorted(written)


def test_rules_and_meta_reach_metrics(shop, project):
    shop.metrics["sales"] |= meta(group_label="Volume", synonyms=["orders"], label="Old") | {"tags": ["kpi"]}
    shop.metrics["basket"]["type_params"]["is_private"] = True
    shop.orders["measures"][1] |= meta(value_format_name="decimal_0")
    shop.orders["dimensions"][0] |= meta(group_label="States")
    shop.orders |= meta(label="Sales")
    metrics = {"tag:kpi": {"label": "New"}, "vip_*": {"drill_fields": ["orders.status"]}, "revenu": {"hidden": True}}
    money = {name: {"value_format_name": "usd"} for name in ("amount", "credit")}
    (finding,) = shop.generate(tables={"*": {"columns": money}, "orders": {"metrics": metrics}}).findings
    assert (finding.code, "revenue" in finding.fix) == ("rule-unused", True)
    orders, vip = project.view("orders"), joined(project, "orders")["vip_revenue"]
    shown = [orders["sales"][key] for key in ("group_label", "synonyms", "label", "value_format_name")]
    assert shown == ["Volume", ["orders"], "New", "decimal_0"]
    assert (orders["status"]["group_label"], orders.parameters["label"]) == ("States", "Sales")
    assert (orders["basket"]["hidden"], vip["drill_fields"]) == ("yes", ["orders.status"])
    measures = (orders["revenue"], vip, joined(project, "customers")["headroom"], orders["basket"])
    assert [each.get("value_format_name") for each in measures] == ["usd", "usd", "usd", None]


def test_meta_that_would_do_nothing_is_refused_or_reported(shop, dbt):
    dbt.model("step", None, config={"materialized": "ephemeral", "meta": {"lookgen": {"hidden": True}}})
    shop.orders["measures"].append({"name": "spare", "agg": "sum", "expr": "1", **meta(hidden=True)})
    shop.metrics["sales"]["meta"] = {"lookgen.hidden": True}
    (finding,) = shop.generate().findings
    assert finding.message == 'meta.lookgen does nothing on "measure spare", "metric sales", "model step"'
    shop.metrics["sales"] |= meta(sql="2")
    with pytest.raises(lookgen.SettingsError, match='"sql" in metric sales'):
        shop.generate()


HR = {"required_access_grants": ["hr"]}


@pytest.mark.parametrize(
    ("rules", "refinement", "guarded"),
    [
        ({"customers": {"columns": {"tier": HR}}}, "", {"vip_revenue"}),
        ({}, "view: +customers { dimension: tier { required_access_grants: [hr] } }", {"vip_revenue"}),
        ({"customers": HR}, "", {"vip_revenue", "headroom"}),
        ({}, "view: +customers { required_access_grants: [hr] }", {"vip_revenue", "headroom"}),
        ({"orders": {"columns": {"amount": HR}}}, "", {"revenue", "basket", "vip_revenue", "headroom"}),
        ({"orders": {"metrics": {"revenue": HR}}}, "", {"revenue", "basket", "headroom"}),
    ],
)
def test_a_metric_needs_the_grants_of_all_that_it_reads(shop, project, rules, refinement, guarded):
    shop.generate()
    project.write("shop.model.lkml", f"{MODEL}\n{refinement}")
    shop.generate(tables=rules)
    views = (project.view("orders"), joined(project, "orders"), joined(project, "customers"))
    metrics = {name: view[name] for view in views for name in shop.metrics if name in view}
    assert {name for name, field in metrics.items() if "required_access_grants" in field} == guarded
    assert project.lint() == []


@pytest.mark.parametrize("rule", [{"exclude": True}, {"sql": "md5(${TABLE}.tier)"}])
def test_a_metric_does_not_filter_on_an_excluded_or_masked_column_through_a_join(shop, project, rule):
    assert set(codes(shop.generate(tables={"customers": {"columns": {"tier": rule}}}))) == {"metric-skipped"}
    assert (joined(project, "orders"), [name for name in project.view("customers").fields if "vip" in name]) == ({}, [])


def test_a_private_model_and_the_time_spine_get_a_view_only_if_asked_or_already_there(shop, dbt, project):
    shop.generate(is_semantic=False, include=["staged"])
    nodes = dbt.manifest["nodes"]
    nodes[shop.ids["staged"]]["access"] = nodes[shop.ids["orders"]]["access"] = "private"
    nodes[shop.ids["customers"]]["time_spine"] = {"standard_granularity_column": "id"}
    assert codes(shop.generate(is_semantic=False)) == ["model-left-out"] * 2
    assert set(project.views()) == {"staged"}
    shop.generate(is_semantic=False, tables={"orders": {"exclude": False}})
    assert set(project.views()) == {"staged", "orders"}


@pytest.mark.parametrize("has_key", [True, False])
def test_no_measure_takes_anything_from_a_row_that_a_join_did_not_find(shop, dbt, project, duck, has_key):
    shop.orders["entities"], shop.metrics = shop.orders["entities"][:has_key], {"sales": simple("rows")}
    lightdash = {"n": {"type": "count", "sql": "1"}, "mean": {"type": "average", "sql": "COALESCE(${TABLE}.amount, 0)"}}
    dbt.manifest["nodes"][shop.ids["orders"]]["meta"] = {
        "metrics": lightdash,
        "metriql": {"measures": {"all_rows": {"aggregation": "count"}}},
    }
    columns = {
        "amount": {"sql": "COALESCE(${TABLE}.amount, 0)", "measures": ["avg", "count", "count_distinct"]},
        "is_gift": {"sql": "COALESCE(${TABLE}.is_gift, TRUE)", "measures": ["count"]},
    }
    expected = {"sales": 3, "n": 3, "all_rows": 3, "mean": 15}
    by_rule = {"avg_amount": 15, "count_amount": 3, "count_distinct_amount": 3, "count_is_gift": 2}
    for rules, values in (({}, expected), (columns, by_rule)):
        shop.generate(tables={"orders": {"columns": rules}})
        explore = Questions(project, "customers", WITH_ORDERS)
        assert {name: explore.ask(duck, f"orders.{name}")[()] for name in values} == values
    before = project.view("orders")["sales"]
    duck.run("ALTER TABLE orders ADD note TEXT")
    shop.generate(tables={"orders": {"columns": columns}})
    assert project.view("orders")["sales"] == before


@pytest.mark.parametrize("rule", [HR, {"exclude": True}, {"sql": "FALSE"}])
def test_a_metric_keeps_the_protection_of_a_computed_dimension_that_it_filters_on(shop, project, rule):
    shop.customers["dimensions"].append({"name": "is_rich", "type": "categorical", "expr": "credit > 6"})
    big, rich = (where(f"{{{{ Dimension('{name}') }}}}") for name in ("order__is_big", "customer__is_rich"))
    shop.metrics |= {"big": simple("rows") | big, "rich": simple("rows") | rich}
    shop.metrics["big_basket"] = shop.metrics["basket"] | big
    shop.generate(tables={"*": {"columns": {"is_big": rule, "is_rich": rule}}})
    views = (project.view("orders"), joined(project, "orders"))
    found = [view[name] for view in views for name in ("big", "rich", "big_basket") if name in view]
    assert [each.get("required_access_grants") for each in found] == [["hr"]] * 3 * (rule is HR)


def test_a_new_dimension_does_not_show_what_a_refinement_masks(shop, project):
    shop.generate(is_semantic=False)
    project.write("shop.model.lkml", MODEL + "\nview: +orders { dimension: amount { sql: NULL ;; } }")
    shop.metrics = {}
    assert codes(shop.generate()) == ["column-masked"]
    assert "is_big" not in project.view("orders")


def test_a_filter_tells_apart_two_entities_that_lead_to_one_table(shop, project, duck):
    roles = [{"name": "is_rich", "type": "categorical", "expr": "credit > 6"}]
    shop.customers["dimensions"] += roles
    payer = {"name": "payer", "type": "primary", "expr": "id"}
    payers = shop.customers | {"name": "payers", "entities": [payer], "dimensions": roles, "measures": []}
    shop.orders["entities"].append({"name": "payer", "type": "foreign", "expr": "4 - id"})
    both = where("{{ Dimension('payer__is_rich') }} AND NOT {{ Dimension('customer__is_rich') }}")
    shop.metrics, shop.others = {"treats": simple("total") | both}, {"c": payers}
    assert shop.generate().findings == []
    assert Questions(project, "orders").ask(duck, "orders__joined_metrics.treats") == {(): 40}


def test_a_metric_that_needs_joins_is_renamed_in_dbt(shop, project):
    shop.generate()
    with pytest.raises(lookgen.SettingsError, match="Rename the metric in dbt"):
        lookgen.rename("field", "orders__joined_metrics.vip_revenue", "vip_sales", project=project.root)


def test_metrics_take_the_rows_that_dbt_takes_though_a_loader_marks_some_as_deleted(shop, project, duck):
    for name in ("orders", "customers"):
        duck.run(f"ALTER TABLE {name} ADD _fivetran_deleted BOOLEAN; UPDATE {name} SET _fivetran_deleted = id = 1")
    shop.metrics = {"revenue": simple("total")}
    shop.generate()
    assert Questions(project, "orders").ask(duck, "orders.revenue", "customers.tier") == {("vip",): 40, (None,): 5}
    assert (project.view("orders").measures, project.view("customers").measures) == ({"revenue"}, set())
    shop.generate(tables={"orders": {"deleted": "_fivetran_deleted"}})
    assert project.view("orders").query(duck, "revenue", "count") == [(35, 2)]
