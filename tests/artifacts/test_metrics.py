from datetime import date

import pytest

from lookgen.report.markdown import describe_diff
from tests.support.workspace import codes

PAID = "{{ Dimension('order__status') }} = 'paid'"
LAST_MONTH = {"offset_window": {"count": 1, "granularity": "month"}}
MEASURES = {
    "total": ("sum", "amount"),
    "rows": ("count", "1"),
    "priced": ("count", "amount"),
    "gifts": ("sum_boolean", "is_gift"),
    "mean": ("average", "COALESCE(amount, 0) -- none is free"),
    "buyers": ("count_distinct", '"BUYER"'),
    "middle": ("median", "amount"),
    "latest": ("max", "day"),
    "mystery": ("sum", "amount * rate"),
    "last_status": ("max", "UPPER(status)"),
    "unclear": ("sum", "DATEDIFF(day, day, day)"),
}


def where(sql):
    return {"filter": {"where_filters": [{"where_sql_template": sql}]}}


LATE = where("{{ Dimension('order__day') }} > '2024-01-01'")


def simple(measure, **use):
    return {"type": "simple", "type_params": {"measure": {"name": measure, **use}}}


def derived(expr, *inputs):
    return {"type": "derived", "type_params": {"expr": expr, "metrics": list(inputs)}}


@pytest.fixture
def generate(dbt, duck):
    duck.run("""
        CREATE TABLE orders AS FROM (VALUES
            (1, 7, 'paid', 10, TRUE, DATE '2024-01-01'), (2, 7, 'paid', 30, NULL, DATE '2024-01-02'),
            (3, 8, 'open', 5, TRUE, DATE '2024-01-03'), (4, 9, 'open', NULL, FALSE, DATE '2024-01-03')
        ) AS t (id, buyer, status, amount, is_gift, day)
    """)
    orders = {
        "name": "orders",
        "depends_on": {"nodes": [dbt.model("orders")]},
        "entities": [{"name": "order", "type": "primary", "expr": "id"}, {"name": "buyer", "type": "foreign"}],
        "dimensions": [
            {"name": "status", "type": "categorical"},
            {"name": "day", "type": "time", "type_params": {"time_granularity": "day"}},
        ],
        "measures": [{"name": name, "agg": agg, "expr": expr} for name, (agg, expr) in MEASURES.items()],
    }
    percentile = {"agg": "percentile", "expr": "amount"}
    orders["measures"] += [
        {"name": "picked", **percentile, "agg_params": {"percentile": 0.5, "use_discrete_percentile": True}},
        {"name": "fine", **percentile, "agg_params": {"percentile": 0.999}},
        {"name": "stock", "agg": "sum", "expr": "amount", "non_additive_dimension": {"name": "day"}},
    ]
    orders["defaults"] = {"agg_time_dimension": "day"}
    other = {"name": "other", "measures": [{"name": "elsewhere", "agg": "sum"}]}
    dbt.manifest["semantic_models"] = {"a": orders, "b": other}

    def run(metric, name="m", **settings):
        metrics = {"total": simple("total"), "rows": simple("rows"), "far": simple("elsewhere"), name: metric}
        metrics["late"] = simple("rows") | where("{{ TimeDimension('metric_time', 'day') }} > '2024-01-01'")
        dbt.manifest["metrics"] = {key: {"name": key, **value} for key, value in metrics.items()}
        return dbt.generate(warehouse=duck.warehouse, **settings)

    return run


@pytest.mark.parametrize(
    ("metric", "value"),
    [
        (simple("priced"), 3),
        (simple("gifts"), 2),
        (simple("gifts") | {"filter": {"where_filters": None}}, 2),
        (simple("mean"), 11.25),
        (simple("buyers"), 3),
        (simple("middle"), 10),
        (simple("latest"), date(2024, 1, 3)),
        (simple("total") | where("{{ TimeDimension('order__day', 'month') }} = '2024-01-01'"), 45),
        (simple("total") | where("{{ Dimension('order__day').grain('month') }} = '2024-01-02'"), 0),
        (simple("total") | where(PAID), 40),
        (simple("rows", **where("{{ Entity('buyer') }} = 7 OR {{ Entity('buyer') }} = 8")) | where(PAID), 2),
        (simple("total") | where("{{ TimeDimension('order__day', 'day') }} > '2024-01-01'"), 35),
        (simple("total", fill_nulls_with=-1) | where("{{ Dimension('order__status') }} = 'none'"), -1),
        (
            {
                "type": "ratio",
                "type_params": {"numerator": {"name": "rows", **where(PAID)}, "denominator": {"name": "rows"}},
            },
            0.5,
        ),
        (derived("total - 2 * paid", {"name": "total"}, {"name": "total", "alias": "paid", **where(PAID)}), -35),
        (derived("total - none", {"name": "total"}, {"name": "total", "alias": "none", **where("1 = 0")}), None),
        (derived('"total" - "rows"', {"name": "total"}, {"name": "rows"}), 41),
        (derived("total / rows", {"name": "total"}, {"name": "rows"}) | where(PAID), 20),
        (
            {
                "type": "simple",
                "type_params": {
                    "expr": "amount",
                    "metric_aggregation_params": {"semantic_model": "orders", "agg": "max"},
                },
            },
            30,
        ),
    ],
)
def test_a_metrics_measure_gives_its_number(generate, project, duck, metric, value):
    assert generate(metric).findings == []
    assert project.view("orders").values(duck, "m") == [value]
    assert generate(metric).outcome == "unchanged"


@pytest.mark.parametrize(
    ("metric", "reason"),
    [
        (simple("picked"), "between two values"),
        (simple("fine"), "percentile 99, and not 99.9"),
        (simple("stock"), "first or last day"),
        (simple("last_status"), "only of a number"),
        (simple("mystery"), "what rate is"),
        (simple("unclear"), "what day is"),
        (simple("total") | where("{{ Dimension('buyer__status') }} = 'x'"), "cannot follow Dimension('buyer__status')"),
        (simple("total") | where("{{ TimeDimension('order__day', 'fiscal_year') }} = 1"), "to a fiscal_year"),
        (simple("total") | where("{{ Metric('rows', group_by=['buyer']) }} > 1"), "lacks the filter"),
        (simple("total") | where("{{ Dimension('order__status') }} = ';;'"), "LookML would read"),
        (simple("total") | {"type": "cumulative"}, "rows that a query shows"),
        (derived("total", {"name": "total", "offset_window": {"count": 2, "granularity": "week"}}), "not 2 weeks"),
        (derived("total", {"name": "total", **LAST_MONTH}) | LATE, "filter on day picks the earlier"),
        (derived("late", {"name": "late", **LAST_MONTH}), "filter on day picks the earlier"),
        (derived("total + far", {"name": "total"}, {"name": "far"}), "no entity joins"),
        (derived("m + total", {"name": "m"}, {"name": "total"}), "in a circle"),
    ],
)
def test_a_metric_that_cannot_be_exact_is_skipped_with_the_reason(generate, project, metric, reason):
    (finding,) = generate(metric).findings
    assert (finding.code, reason in finding.message + finding.fix) == ("metric-skipped", True)
    assert not [name for name in project.view("orders").fields if name.split("__")[0] == "m"]
    assert generate(metric).findings == []


def test_the_nearest_lookml_can_be_pasted_as_it_is(generate, project):
    result = generate(simple("picked") | where(PAID), "amount")
    (finding,) = result.findings
    project.write("shop.model.lkml", 'connection: "c"\ninclude: "/base/**/*.lkml"\n' + finding.fix.partition("\n")[2])
    assert project.lint() == []
    assert "measure: amount_measure { type: median " in finding.fix
    assert "\n\n      view: +orders {\n" in describe_diff(result)


@pytest.mark.parametrize(("name", "measure"), [("amount", "amount_measure"), ("count", "count_measure")])
def test_a_metric_does_not_take_anothers_name(generate, project, duck, name, measure):
    generate(simple("total"), name)
    assert project.view("orders").query(duck, measure, "count") == [(45, 4)]


def test_a_columns_exclusion_and_grants_reach_its_metrics(generate, project):
    rules = {"amount": {"required_access_grants": "hr"}, "buyer": {"exclude": True}}
    assert codes(generate(simple("buyers"), tables={"orders": {"columns": rules}})) == ["metric-skipped"]
    assert project.view("orders")["total"]["required_access_grants"] == ["hr"]


def test_a_metric_that_an_arrays_join_would_multiply_needs_a_key(generate, dbt, project, duck):
    del dbt.manifest["semantic_models"]["a"]["entities"][0]
    duck.run("ALTER TABLE orders ADD tags TEXT[] DEFAULT ['a', 'b']")
    assert set(codes(generate(simple("buyers")))) == {"array-without-key", "metric-skipped"}
    assert project.view("orders").measures == {"m"}
    assert project.explore("orders").query(duck, "orders.m", every_join=True) == [(3,)]
