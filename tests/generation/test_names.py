import pytest

from lookgen.lookml.spelling import lookml_name
from tests.support.workspace import codes, table


@pytest.mark.parametrize(
    ("source", "name"),
    [
        ("CustomerID", "customer_id"),
        ("HTTPStatus", "http_status"),
        ("OrderIDs", "order_ids"),
        ("ORDER_ID", "order_id"),
        ("Address2Line", "address2_line"),
        ("Order Total", "order_total"),
        ("préço", "preco"),
        ("2fa_enabled", "column_2fa_enabled"),
        ("_loaded_at", "loaded_at"),
        ("stg_shop__orders", "stg_shop__orders"),
        ("Growth %", "growth_percent"),
        ("Сумма", "summa"),
    ],
)
def test_a_source_name_is_spelled_as_a_lookml_name(source, name):
    assert lookml_name(source, "column") == name


def test_odd_names_are_distinct_and_the_sql_has_the_real_one(project):
    view = project.view_of(dict.fromkeys(["Order Total", "user_id", "UserId", 'say "hi"'], "text"))
    assert {name: field["sql"] for name, field in view.fields.items() if name != "count"} == {
        "order_total": '${TABLE}."Order Total"',
        "user_id": '${TABLE}."user_id"',
        "user_id_column": '${TABLE}."UserId"',
        "say_hi": '${TABLE}."say ""hi"""',
    }


def test_a_name_in_another_script_keeps_its_spelling_as_the_label(project):
    view = project.view_of({"金额": "integer"})
    assert (view["jin_e"]["label"], view["sum_jin_e"]["label"]) == ("金额", "Sum 金额")


def test_the_row_count_keeps_count(project):
    view = project.view_of("count integer")
    assert view["count"]["type"] == "count"
    assert view["count_column"]["sql"] == '${TABLE}."count"'


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ("ship_date date, ship_time timestamp", {"ship_date": "ship_date", "ship_time_time": "ship_time"}),
        (
            "joined_date date, joined_year integer",
            {"joined_date": "joined_date", "joined_year": "joined_year"},
        ),
        (
            "login text, login_timestamp timestamp",
            {"login": "login", "login_timestamp_time": "login_timestamp"},
        ),
        ("login text, login_at timestamp", {"login": "login", "login_at_time": "login_at"}),
        ("seen_at timestamp, seen_date date", {"seen_date": "seen_date", "seen_at_time": "seen_at"}),
        ("seen_at timestamp, seen_date text", {"seen_date": "seen_date", "seen_at_date": "seen_at"}),
    ],
)
def test_clashing_time_columns_are_all_kept(project, columns, expected):
    view = project.view_of(columns)
    assert {name: view.sql(name) for name in expected} == {k: f't."{v}"' for k, v in expected.items()}


def test_a_column_beats_a_measure_among_newcomers(project):
    view = project.view_of("x integer, sum_x text")
    assert (view["sum_x"]["is"], view["sum_x_measure"]["sql"]) == ("dimension", "${x}")


def test_a_name_stays_with_whoever_has_it(project):
    project.view_of("x integer, UserId text, joined_date date")
    view = project.view_of("x integer, UserId text, joined_date date, sum_x text, user_id text, joined_year text")
    assert view["sum_x"]["sql"] == "${x}"
    assert view.sql("user_id") == 't."UserId"'
    assert view.sql("joined_year") == 't."joined_date"'
    assert {"sum_x_column", "user_id_column", "joined_year_column"} <= view.fields.keys()


def test_a_fallback_stays_when_the_clash_is_gone(project):
    project.view_of("x integer, sum_x text, user_id text, UserId text")
    view = project.view_of("x integer, UserId text")
    assert set(view.fields) == {"count", "x", "sum_x_measure", "avg_x", "user_id_column"}


def test_tables_of_one_name_all_fall_back(project):
    project.build(*(table(name, "id integer") for name in ("a.orders", "b.orders", "x.c.lines", "y.c.lines")))
    assert set(project.views()) == {"a_orders", "b_orders", "x_c_lines", "y_c_lines"}


def test_a_view_keeps_its_name_when_a_namesake_arrives(project):
    project.build(table("b.orders", "id integer"))
    project.build(table("a.orders", "id integer"), table("b.orders", "id integer"))
    assert set(project.files()) == {"base/b/orders.view.lkml", "base/a/a_orders.view.lkml"}


def test_a_view_outside_the_selection_keeps_its_name(project):
    tables = table("a.orders", "id integer"), table("b.orders", "id integer")
    project.build(*tables, schemas="a")
    project.build(*tables, schemas="b")
    assert set(project.views()) == {"orders", "b_orders"}


def test_the_users_own_settings_do_rename(project):
    orders = table("orders", "created_at timestamp, paid_ts timestamp")
    project.build(orders)
    project.build(orders, view_name="{schema}_{table}", time_suffixes=["_ts"])
    assert list(project.files()) == ["base/public/public_orders.view.lkml"]
    assert {"created_at_date", "paid_date"} <= project.view("public_orders").fields.keys()


def test_a_very_long_name_still_makes_a_file(project):
    project.build(table("名" * 200, "id integer"), table("名" * 201, "id integer"))
    assert len(project.views()) == 2


def test_a_schema_that_windows_cannot_hold_gets_another_folder(project):
    project.build(table("aux.t", "id integer"))
    assert list(project.files()) == ["base/aux_/t.view.lkml"]


@pytest.mark.parametrize("name", ["a;;b", "${x}", "@{x}", "{{ x", "{% x", "a\nb"])
def test_a_name_that_lookml_cannot_write_is_left_out_with_a_word(project, name):
    plan = project.build(table("t", {"id": "integer", name: "text"}), table(["db", "s", name], "id integer"))
    assert codes(plan) == ["column-skipped", "table-skipped"]
    assert {name: set(view.fields) for name, view in project.views().items()} == {"t": {"id", "count"}}
