"""Only numbers that mean something are offered."""

import pytest

from tests.support.workspace import codes, held, table

LABELS = """
    customer_sk date_key order_number CUSTKEY invoice_no id_rssd concept_id_1 status_code http_status reports_to
    zip zip5 postcode customer_zip_code_prefix phone home_phone_2 mobile birth_year year_of_birth day_of_week DayOfWeek
    week_number_of_year fiscal_period check_in_year year_built event_timestamp_micros lat pickup_longitude latitude_e7
    rank sales_rank rank_by_revenue total_rank sort_order row_num
"""
AMOUNTS = """
    number_of_items keystrokes revenue_last_year saleslastyear num_orders no_of_items unique_ids paid amount_paid
    days_since_signup years_employed clicks_7_day sales_year_to_date phone_calls key_presses lines_of_code shares
    response_time duration_second flat_rate_fee rate_limit_hits long_term_debt customers_in_region unit_price
"""
RATES = """
    tax_rate discount_pct percent_complete margin_percentage debt_ratio TAXRATE rate_of_return exchange_rate_usd
    bounce_rate_last_month revenue_per_day avg_price market_share probability
"""


@pytest.mark.parametrize(
    ("names", "prefixes"),
    [(LABELS, []), (AMOUNTS, ["avg", "sum"]), (RATES, ["avg"])],
    ids=["labels", "amounts", "rates"],
)
def test_a_numbers_name_decides_its_measures(project, names, prefixes):
    project.build(*(table(f"t{place}", {name: "integer"}) for place, name in enumerate(names.split())))
    found = {
        name: sorted(measure[:3] for measure in project.view(f"t{place}").measures - {"count"})
        for place, name in enumerate(names.split())
    }
    assert found == dict.fromkeys(names.split(), prefixes)


def test_what_is_offered_gives_the_right_values_and_a_rule_overrides_the_guess(project, duck):
    duck.run("""
        CREATE TABLE t AS FROM (VALUES (1990, 0.25, 3, 10), (2000, 0.75, 4, -4))
        AS t (birth_year, tax_rate, number_of_items, net_position)
    """)
    rules = {"t": {"columns": {"net_position": {"measures": ["sum"]}}}}
    project.generate(duck, tables=rules)
    view = project.view("t")
    assert {name: view.values(duck, name) for name in view.measures} == {
        "count": [2],
        "avg_tax_rate": [0.5],
        "sum_number_of_items": [7],
        "avg_number_of_items": [3.5],
        "sum_net_position": [6],
    }
    assert project.generate(duck, tables=rules).outcome == "unchanged"
    project.generate(duck)
    assert "sum_net_position" not in project.view("t")


def test_a_member_goes_by_its_own_name_and_an_element_by_its_arrays(project, duck):
    duck.run("""
        CREATE TABLE t (
            id INT PRIMARY KEY, geo STRUCT(lat DOUBLE), zip STRUCT(fee INT), tag_ids INT[], years INT[], fees INT[]
        )
    """)
    project.generate(duck)
    sums = {f"{name}.{each}" for name, view in project.views().items() for each in view.measures if "sum" in each}
    assert sums == {"t.sum_zip__fee", "t__fees.sum_value"}


def test_a_column_keeps_its_measures_when_a_rule_names_it_like_a_label(project):
    project.view_of("x integer")
    view = project.view_of("x integer", tables={"t": {"columns": {"x": {"name": "x_code"}}}})
    assert view.measures == {"count", "sum_x_code", "avg_x_code"}


def test_a_loaders_columns_are_hidden_and_get_no_measures(project):
    loaders = {
        "_fivetran_synced": "timestamp",
        "_FIVETRAN_DELETED": "boolean",
        "_sdc_batched_size": "integer",
        "_airbyte_raw_id": "text",
        "_dlt_load_id": "text",
        "__hevo__ingested": "bigint",
    }
    project.build(table("t", loaders | {"_total": "integer", "stitch_count": "integer", "loaded": "text"}))
    view = project.view("t")
    shown = {name for name, field in view.fields.items() if field.get("hidden") != "yes"}
    assert shown - view.measures == {"total", "stitch_count", "loaded"}
    assert view.measures == {"count", "sum_total", "avg_total", "sum_stitch_count", "avg_stitch_count"}


def test_a_rule_shows_a_loaders_column(project):
    rules = {"t": {"columns": {"_fivetran_deleted": {"hidden": False, "measures": ["count"]}}}}
    view = project.view_of("_fivetran_deleted boolean", tables=rules)
    assert (view["fivetran_deleted"]["hidden"], view.measures) == ("no", {"count", "count_fivetran_deleted"})


def test_measures_are_grouped_and_say_what_they_aggregate(project):
    columns = {"net_fee": ("integer", 'In "cents" {{ x }}'), "paid": "boolean", "city": "text"}
    rules = {"t": {"columns": {"city": {"label": "Town", "measures": ["count_distinct"]}}}}
    view = project.view_of(columns, tables=rules)
    assert {name: (view[name]["group_label"], view[name]["description"]) for name in view.measures - {"count"}} == {
        "sum_net_fee": ("Sums", 'Sum of Net Fee. In "cents" { { x }}'),
        "avg_net_fee": ("Averages", 'Average of Net Fee. In "cents" { { x }}'),
        "avg_paid": ("Averages", "Share of rows where Paid is yes, among those with a value."),
        "count_paid": ("Counts", "Number of rows where Paid is yes."),
        "count_distinct_city": ("Counts", "Number of distinct values of Town."),
    }


@pytest.fixture
def carts(duck):
    duck.run("CREATE TABLE t AS FROM (VALUES (1, 10, TRUE), (2, 50, FALSE)) AS t (id, fee, paid)")

    def add_array(name):
        duck.run(f"ALTER TABLE t ADD {name} INT[]; UPDATE t SET {name} = [1, 2, 3] WHERE id = 1")

    return add_array


def test_an_arrays_parent_gets_its_sums_only_once_it_has_a_key(project, duck, carts):
    carts("weights")
    assert codes(project.generate(duck)) == ["array-without-key"]
    assert project.view("t").measures == set()
    assert project.explore("t").query(duck, "t__weights.sum_value") == [(6,)]
    assert project.generate(duck).outcome == "unchanged"
    project.generate(duck, tables={"t": {"primary_key": ["id"]}})
    assert project.explore("t").query(duck, "t.sum_fee") == [(60,)]


def test_with_no_key_arrays_that_multiply_each_other_get_no_sums(project, duck, carts):
    carts("weights")
    carts("sizes")
    project.generate(duck)
    assert [view.measures for view in project.views().values()] == [set()] * 3


@pytest.mark.parametrize("rules", [{}, {"fee": {"measures": ["sum"]}, "paid": {"measures": []}}])
def test_with_no_key_a_new_array_is_not_joined_to_sums_that_exist(project, duck, carts, rules):
    project.generate(duck, tables={"t": {"columns": rules}}, explores=True)
    carts("weights")
    assert codes(project.generate(duck, tables={"t": {"columns": rules}}, explores=True)) == ["array-without-key"]
    assert project.explore("t").query(duck, "t.sum_fee", every_join=True) == [(60,)]
    project.generate(duck, tables={"t": {"columns": rules, "primary_key": ["id"]}})
    assert project.explore("t").query(duck, "t__weights.sum_value") == [(6,)]


def test_with_no_key_a_second_array_is_not_joined_to_the_sums_of_the_first(project, duck, carts):
    carts("weights")
    project.generate(duck)
    carts("sizes")
    project.generate(duck)
    assert project.explore("t").query(duck, "t__weights.sum_value", every_join=True) == [(6,)]


def test_a_group_does_not_take_the_name_of_a_dropped_column(project):
    project.view_of("created_at timestamp, created_month integer")
    assert held(project.build(table("t", "created_at timestamp"))) == ["fields-removed"]
    assert "created_month" not in project.view("t")
    assert project.build(table("t", "created_at timestamp")).paths == []


def test_a_group_gains_a_freed_timeframe_only_from_a_rule_that_names_it(project):
    project.view_of("created_at timestamp, created_month integer")
    frames = ["date", "month", "hour"]
    view = project.view_of("created_at timestamp", timeframes=frames)
    assert view["created_date"]["timeframes"] == ["date", "hour"]
    view = project.view_of("created_at timestamp", tables={"t": {"columns": {"created_at": {"timeframes": frames}}}})
    assert view["created_date"]["timeframes"] == frames


def test_a_column_that_comes_back_gets_its_name_back(project):
    for columns in (
        "created_at date, created_year integer",
        "created_at date",
        "created_at date, created_year integer",
    ):
        view = project.view_of(columns)
    assert view["created_year"]["type"] == "number"
