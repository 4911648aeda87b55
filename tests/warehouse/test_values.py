"""Generated SQL, run on each real engine."""

from datetime import date, datetime

import pytest

ENGINES = ["duck", "postgres", pytest.param("spark", marks=pytest.mark.engines)]


@pytest.fixture(params=ENGINES)
def engine(request):
    return request.getfixturevalue(request.param)


def view_of(project, engine, definition, rows, **rule):
    engine.run(f"CREATE TABLE t ({definition.replace(chr(34), engine.quote)})")
    engine.run(f"INSERT INTO t VALUES {rows}")
    assert project.generate(engine, tables={"t": rule}).findings == []
    return project.view("t")


def test_measures_give_the_right_numbers(project, engine):
    rows = "(TRUE, TRUE, 1, 0.10), (FALSE, TRUE, 2, 0.25), (FALSE, NULL, 2, NULL), (NULL, FALSE, NULL, 1.00)"
    rule = {"n": {"measures": ["sum", "avg", "min", "max", "median", "count", "count_distinct"]}}
    view = view_of(project, engine, 'ok BOOLEAN, "html" BOOLEAN, n INT, price DECIMAL(9, 2)', rows, columns=rule)
    expected = {
        **{"count": 4, "avg_ok": 1 / 3, "count_ok": 1, "avg_html": 2 / 3, "count_html": 2},
        **{"sum_n": 5, "avg_n": 5 / 3, "min_n": 1, "max_n": 2, "median_n": 2, "count_n": 3},
        **{"count_distinct_n": 2, "sum_price": 1.35, "avg_price": 0.45},
    }
    assert view.measures == expected.keys()
    assert [float(value) for value in view.query(engine, *expected)[0]] == pytest.approx(list(expected.values()))


def test_odd_names_read_their_own_columns(project, engine):
    columns = '"Order Total" INT, "préço" INT, "2fa" INT, "select" INT, "a""b" INT, "50% :x" INT, "count" INT'
    view = view_of(project, engine, columns, "(1, 2, 3, 4, 5, 6, 7)")
    names = "order_total", "preco", "column_2fa", "select", "a_b", "column_50_percent_x", "count_column"
    assert view.query(engine, *names) == [(1, 2, 3, 4, 5, 6, 7)]


def test_times_keep_their_values(project, engine):
    rows = "(DATE '2020-01-02', TIMESTAMP '2020-01-02 03:04:05'), (DATE '2021-01-01', NULL)"
    view = view_of(project, engine, "born DATE, seen_at TIMESTAMP", rows, columns={"*": {"measures": ["max"]}})
    ((born, seen),) = view.query(engine, "max_born", "max_seen")
    assert (born, seen) == (date(2021, 1, 1), datetime(2020, 1, 2, 3, 4, 5))


def test_a_compound_key_is_distinct_and_never_null_whatever_its_parts_hold(project, engine):
    parts = ["'a'", "'a|'", "'|a'", "'|'", "''", "NULL", "'~0'", "'~'", "'~|'"]
    rows = ", ".join(f"({a}, {b}, {n})" for a in parts for b in parts for n in (1, "NULL"))
    view = view_of(project, engine, "a VARCHAR(9), b VARCHAR(9), n INT", rows, primary_key=["a", "b", "n"])
    keys = view.values(engine, view.key)
    assert len(keys) == len(parts) ** 2 * 2
    assert None not in keys
