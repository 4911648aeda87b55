import shlex

import pytest

from tests.support.workspace import table

ORDERS = "id integer, amount numeric, coupon text, made_at timestamp, shop text"
OTHER = table("users", "user_id integer")


def hints(plan):
    return [each for each in plan.findings if each.code == "possible-rename"]


@pytest.mark.parametrize(
    ("name", "columns"),
    [("sales", ORDERS), ("sales", f"{ORDERS}, note text"), ('Orders "v2"', ORDERS), ("marts.fct_orders", ORDERS)],
)
def test_a_renamed_table_comes_with_the_command_that_keeps_its_views_name(project, name, columns):
    project.build(table("orders", ORDERS), OTHER)
    tables = table(name, columns), OTHER
    (hint,) = hints(project.plan(*tables))
    assert hint.message.startswith("table db.public.orders may have been renamed")
    assert shlex.split(hint.fix.split("`")[1]) == ["lookgen", "rename", "table", "public.orders", tables[0].name.short]


@pytest.mark.parametrize(
    ("before", "after", "settings"),
    [
        (table("orders", ORDERS), table("orders_log", "id integer, event text, who text"), {}),
        (table("colours", "id integer, name text"), table("teams", "id integer, name text"), {}),
        (table("orders", ORDERS), table("marts.orders", ORDERS), {}),  # which has the name anyway
        (table("orders", ORDERS), table("sales", ORDERS), {"exclude": "orders", "prune": True}),
    ],
)
def test_a_table_that_is_unlike_the_lost_one_or_needs_no_rule_gets_no_hint(project, before, after, settings):
    project.build(before, OTHER)
    assert hints(project.plan(after, OTHER, **settings)) == []


def test_each_of_many_renamed_tables_is_paired_with_its_own(project):
    def tables(prefix):
        return [table(f"{prefix}t{n}", f"id integer, a{n // 2} text, b text") for n in range(60)]

    project.build(*tables(""))
    found = {each.message for each in hints(project.plan(*tables("x_"), allow_mass_deletion=True))}
    assert found == {f"table db.public.t{n} may have been renamed db.public.x_t{n}" for n in range(60)}
