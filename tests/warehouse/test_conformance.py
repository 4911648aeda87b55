"""The same awkward tables on every engine: created, read, generated, queried, and the values asserted."""

import json

import pytest

SLOW = ("spark", "mariadb", "trino", "snowflake", "zetasql")
ENGINES = ["duck", "postgres", "redshift", *(pytest.param(name, marks=pytest.mark.engines) for name in SLOW)]
WITH_SPLIT = [each for each in ENGINES if each != "redshift"]
WITH_NESTED = ["duck", "postgres", *(pytest.param(n, marks=pytest.mark.engines) for n in ("spark", "trino", "zetasql"))]


def on(engines):
    return pytest.mark.parametrize("engine", engines, indirect=True)


@pytest.fixture
def engine(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def build(project, engine):
    def run(columns, rows, /, **rule):
        engine.create("t", columns, rows)
        assert project.generate(engine, tables={"t": rule}).findings == []
        verified = project.verify(engine, keys=True)
        assert (verified.findings, project.lint()) == ([], [])
        return project.view("t")

    return run


def numbers(rows):
    return [None if value is None else float(value) for row in rows for value in row]


def unordered(rows):
    return sorted(rows, key=lambda row: [str(value) for value in row])


@on(ENGINES)
def test_measures_give_the_right_numbers(build, engine):
    columns = {"ok": "boolean", "html": "boolean", "n": "int", "price": "money"}
    rows = [(True, True, 1, 0.10), (False, True, 2, 0.25), (False, None, None, None), (None, False, None, None)]
    view = build(columns, rows, columns={"n": {"measures": ["sum", "avg", "min", "max", "count", "count_distinct"]}})
    expected = {"count": 4, "avg_ok": 1 / 3, "count_ok": 1, "avg_html": 2 / 3, "count_html": 2}
    expected |= {"sum_n": 3, "avg_n": 1.5, "min_n": 1, "max_n": 2, "count_n": 2, "count_distinct_n": 2}
    expected |= {"sum_price": 0.35, "avg_price": 0.175}
    assert view.measures == expected.keys()
    assert numbers(view.query(engine, *expected)) == pytest.approx(list(expected.values()))


@on(ENGINES)
def test_a_row_with_any_mark_of_deletion_is_left_out(build, engine):
    marks = {"_fivetran_deleted": "boolean", "__deleted": "text", "_ab_cdc_deleted_at": "text"}
    rows = [(1, False, "false", None), (2, None, None, ""), (4, True, None, None), (8, False, "true", None)]
    view = build({"n": "int", **marks}, [*rows, (16, False, None, "2024-01-01")])
    assert numbers(view.query(engine, "count", "sum_n")) == [2, 3]


@on(ENGINES)
def test_odd_names_read_their_own_columns(build, engine):
    names = {"Order Total": "order_total", "préço": "preco", "2fa": "column_2fa", "select": "select"}
    names |= {f"a{engine.quote}b": "a_b", "50% :x": "column_50_percent_x", "count": "count_column"}
    view = build(dict.fromkeys(names, "int"), [tuple(range(len(names)))])
    assert numbers(view.query(engine, *names.values())) == list(range(len(names)))


@on(ENGINES)
def test_times_keep_their_values(build, engine):
    rows = [("2020-01-02", "2020-01-02 03:04:05"), ("2021-01-01", None)]
    view = build({"born": "date", "seen_at": "timestamp"}, rows, columns={"*": {"measures": ["max"]}})
    ((born, seen),) = view.query(engine, "max_born", "max_seen")
    assert (str(born), str(seen)[:10], view["born_date"]["datatype"]) == ("2021-01-01", "2020-01-02", "date")


@on(ENGINES)
def test_a_compound_key_is_distinct_and_not_null_whatever_its_parts_hold(build, engine):
    parts = ["a", "a|", "|a", "", None, "~0", "~"]
    rows = [(a, b, 1 if a == b else None) for a in parts for b in parts]
    view = build({"a": "text", "b": "text", "n": "int"}, rows, primary_key=["a", "b", "n"])
    keys = view.values(engine, view.key)
    assert (len(keys), None in keys) == (len(rows), False)


@on(ENGINES)
@pytest.mark.parametrize("key", [["ok", "seen"], ["ok"]])
def test_a_key_tells_apart_booleans_and_times_within_a_millisecond(build, engine, key):
    times = ["2020-01-02 03:04:05.000001", "2020-01-02 03:04:05.000002"][: len(key)]
    rows = [(ok, seen) for ok in (True, False) for seen in times]
    view = build({"ok": "boolean", "seen": engine.fine_timestamp}, rows, primary_key=key)
    assert len(view.values(engine, view.key)) == len(rows)


@on(ENGINES)
def test_a_time_in_json_keeps_its_offset(build, engine):
    times = ("2020-01-01T23:00:00-08:00", "2020-01-02T08:00:00+01:00", "2020-01-02T07:00:00Z", "2021-06-01 12:00:00")
    rows = [(json.dumps({"at": at}),) for at in times]
    view = build({"doc": "json"}, rows, columns={"doc": {"paths": {"at": "timestamp"}}})
    assert sorted(count for at, count in view.query(engine, "doc__at_raw", "count") if at) == [1, 3]


@on(ENGINES)
def test_paths_pull_typed_values_out_of_json(build, engine):
    document = {"plan": {"tier": "pro", "seats": 3, "is trial": False, "since": "2020-01-02"}}
    paths = {"plan.tier": "string", "plan.seats": "number", "plan.is trial": "boolean", "plan.since": "date"}
    rows = [(json.dumps(document),), ('{"plan": {"tier": null, "seats": 4}}',), (None,)]
    view = build({"doc": "json"}, rows, columns={"doc": {"paths": paths}})
    assert numbers(view.query(engine, "sum_doc__plan__seats", "avg_doc__plan__is_trial")) == [7, 0]
    assert set(view.values(engine, "doc__plan__tier")) == {"pro", None}
    assert set(map(str, view.values(engine, "doc__plan__since_raw"))) == {"2020-01-02", "None"}


@on(WITH_SPLIT)
def test_a_split_column_is_an_array(build, project, engine):
    rows = [(1, "a|b.c|a"), (2, ""), (3, None)]
    build({"id": "int", "events": "text"}, rows, primary_key="id", columns={"events": {"split": "|"}})
    explore = project.explore("t")
    found = explore.query(engine, "t.id", "t__events.position", "t__events.value")
    childless = [(2, None, None), (3, None, None)] if engine.keeps_childless_parents else []
    assert unordered(found) == [(1, 1, "a"), (1, 2, "b.c"), (1, 3, "a"), *childless]
    assert numbers(explore.query(engine, "t__events.count")) == [3]


@on(WITH_NESTED)
def test_a_struct_is_flattened_to_any_depth(build, engine):
    columns = {"ship to": {"order": "int", "geo x": {"lat": "money", "is ok": "boolean"}}}
    view = build(columns, [((1, (1.5, True)),), ((2, None),), (None,)], columns={"lat": {"measures": ["sum"]}})
    found = view.query(engine, "sum_ship_to__order", "sum_ship_to__geo_x__lat", "avg_ship_to__geo_x__is_ok", "count")
    assert numbers(found) == [3, 1.5, 1, 3]
    assert (view["ship_to__geo_x__lat"]["group_label"], view["ship_to__geo_x__lat"]["group_item_label"]) == (
        "ship to geo x",
        "Lat",
    )


@on(WITH_NESTED)
def test_arrays_unnest_without_losing_a_parent_or_inflating_its_sum(build, project, engine):
    columns = {"id": "int", "total": "int", "items": [{"sku": "text", "qty": "int", "tags": ["text"]}]}
    rows = [(1, 10, [("a", 1, ["x", "y"]), ("a", 2, [])]), (2, 10, []), (3, 5, None), (4, 1, [("b", None, ["x"])])]
    build(columns, rows, primary_key="id")
    explore = project.explore("t")
    assert {join["relationship"] for join in explore.joins.values()} == {"one_to_many"}
    assert numbers(explore.query(engine, "t__items.count", "t__items.sum_qty")) == [3, 3]
    assert numbers(explore.query(engine, "t__items__tags.count")) == [3]
    assert unordered(explore.query(engine, "t.id", "t__items__tags.primary_key", "t__items__tags.value")) == [
        *((1, "1|1|1", "x"), (1, "1|1|2", "y"), (1, None, None)),
        *((2, None, None), (3, None, None), (4, "4|1|1", "x")),
    ]
    # Across a one-to-many join, Looker adds each value once for each primary key.
    for key, value, total in (("t.id", "t.total", 26), ("t__items.primary_key", "t__items.qty", 3)):
        assert sum(each or 0 for _, each in explore.query(engine, key, value, every_join=True)) == total


@on(WITH_NESTED)
def test_arrays_with_an_excluded_member_still_unnest(build, project, engine):
    columns = {"id": "int", "people": [{"cards": [{"pin": "int", "bank": "text"}]}]}
    build(columns, [(1, [([(1234, "a")],)])], primary_key="id", columns={"pin": {"exclude": True}})
    assert project.explore("t").query(engine, "t__people__cards.bank") == [("a",)]


@on(ENGINES)
@pytest.mark.parametrize("datatype", ["date", "yyyymmdd", "epoch"])
def test_the_current_version_is_the_one_that_is_valid_now(build, project, engine, datatype):
    def stored(year):
        return year and {"date": f"{year}-01-01", "yyyymmdd": year * 10000 + 101}.get(
            datatype, (year - 1970) * 31557600
        )

    years = [(1, 2020, 2021), (1, 2021, 2037), (1, 2037, None), (2, 2020, None), (3, 2022, 2037)]
    rows = [(entity, stored(start), stored(end)) for entity, start, end in years]
    kind, history = "date" if datatype == "date" else "int", {"valid_from": "since", "valid_to": "until", "key": "id"}
    rules = {name: {"datatype": datatype} for name in ("since", "until")}
    build({"id": "int", "since": kind, "until": kind}, rows, history=history, columns=rules)
    assert numbers(project.explore("t").query(engine, "t.count", filters={"t.as_of": "2020-06-01 00:00:00"})) == [2]
    assert numbers(project.explore("t").query(engine, "t.count")) == [3]
