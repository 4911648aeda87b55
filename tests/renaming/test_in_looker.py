"""A field or a view gets another name in Looker."""

import pytest

import lookgen
from lookgen.analysis.holds import holds_for
from lookgen.project.local import resolve_folder
from tests.support.workspace import codes


def saved_queries(shop):
    """Every name by which a saved query can ask for a field, with that field's type."""
    model = resolve_folder(shop.project.root)[0].models["shop"]
    return {
        (explore.name, alias, name, block.get("type"))
        for explore in model.explores
        for alias, view in explore.views.items()
        for name, block in view.fields.items()
    }


@pytest.mark.parametrize(
    "command",
    [
        "field orders.amt revenue",
        "field orders.created placed",
        "field orders.sum_amt revenue",
        "field orders.count orders_placed",
        "field orders.doubled twice",
        "field orders.user_id buyer_id",
        "field orders.address__zip postcode",
        "field orders__labels.value label_text",
        "field refunds.amt refunded",
        "field totals.id buyer",
        "view orders sales",
        "view users people",
        "view refunds returns",
        "view totals sums",
    ],
)
def test_saved_content_goes_on_working_and_the_new_name_is_there(shop, command):
    kind, old, new = command.split()
    before = saved_queries(shop.started())
    assert codes(shop.rename(kind, old, new)) == []
    assert saved_queries(shop) >= before
    name = f"{old.partition('.')[0]}.{new}" if kind == "field" else new
    assert lookgen.show(name, project=shop.project.root).objects[0].name == name
    shop.assert_is_sound()
    diff = shop.diff()
    assert len(holds_for(diff.changes, diff.findings, False)) <= 1


def test_references_follow_through_aliases_liquid_sets_and_dashboards(shop):
    shop.started().rename("field", "orders.amt", "revenue")
    assert "fields: [original.revenue, original.money*]" in shop.text("shop.model.lkml")
    assert "original.amt > refunds.amt" in shop.text("shop.model.lkml")  # those are columns
    assert "sql: ${amt} / ${orders.revenue} ;;" in shop.text("views/refunds.lkml")
    for line in (
        "{{ revenue._rendered_value }}",
        "set: money { fields: [revenue, sum_revenue] }",
        "measure: sum_revenue {",
    ):
        assert line in shop.text("views/orders.lkml")
    tile = shop.text("sales.dashboard.lookml")
    for line in ("name: orders.amt", "[orders.revenue, refunds.amt, original.revenue]", "orders.revenue: Paid"):
        assert line in tile


def test_a_field_is_renamed_in_the_view_that_declares_it_and_in_every_heir(shop):
    shop.project.write("views/heir.lkml", 'view: late { extends: [refunds] dimension: amt { label: "Late" } }')
    shop.started().rename("field", "late.amt", "refunded")
    assert 'dimension: refunded { label: "Late" }' in shop.text("views/heir.lkml")
    assert "dimension: refunded {\n    alias: [amt]\n" in shop.text("views/refunds.lkml")
    assert "sql: ${refunds.refunded} ;;" in shop.text("views/refunds.lkml")


def test_a_new_column_does_not_take_the_name_that_saved_content_uses(shop):
    shop.started().rename("field", "orders.note", "remark")
    shop.engine.run("ALTER TABLE shop.orders RENAME note TO memo")
    shop.rename("column", "shop.orders.note", "memo")
    shop.engine.run("ALTER TABLE shop.orders ADD note INT")
    shop.generate()
    assert ("orders", "orders", "note", "string") in saved_queries(shop)
    assert ("orders", "orders", "note_column", "number") in saved_queries(shop)


def test_a_measure_that_was_named_keeps_its_name_when_its_dimension_is_renamed(shop):
    shop.started().rename("field", "orders.sum_amt", "takings")
    before = saved_queries(shop)
    shop.rename("field", "orders.amt", "revenue")
    assert saved_queries(shop) >= before
    assert "measure: takings {" in shop.text("base/shop/orders.view.lkml")


def test_an_explore_that_extends_another_keeps_its_own_view(shop):
    shop.edit(
        "shop.model.lkml",
        "explore: totals {}",
        "explore: totals {}\nexplore: more { extends: [totals] view_name: users }",
    )
    before = saved_queries(shop.started())
    shop.rename("view", "totals", "sums")
    assert saved_queries(shop) == before


def test_a_hand_written_field_needs_no_warehouse(shop):
    lookgen.rename("field", "refunds.reason", "cause", project=shop.started().project.root)
    assert "dimension: cause { alias: [reason] sql: ${TABLE}.reason ;; }" in shop.text("views/refunds.lkml")


@pytest.mark.parametrize(
    ("command", "problem"),
    [
        ("field orders.amt cost", "already has dimension cost"),
        ("field orders.amt created_date", "already has dimension_group created"),
        ("field orders.created_date day", "is a name of dimension_group created"),
        ("field orders.amnt x", 'has no field amnt. Did you mean "amt"'),
        ("field orders.amt 1st", "cannot be a field's name"),
        ("view orders users", "there is a view users already"),
        ("view ordrs sales", 'Did you mean "orders"'),
    ],
)
def test_a_name_that_cannot_be_given_is_refused(shop, command, problem):
    with pytest.raises(lookgen.SettingsError, match=problem):
        shop.started().rename(*command.split())
    assert shop.project.files() == shop.files


@pytest.mark.parametrize("command", ["field orders.amt revenue", "view orders sales"])
def test_faults_that_were_there_before_stop_no_rename(shop, command):
    shop.project.write("views/torn.lkml", "view: torn { dimension: a { sql: ${orders.amt} }")
    shop.project.write("views/old.lkml", "view: old { measure: n { type: count drill_fields: [orders.long_gone] } }")
    shop.project.write("old.model.lkml", 'connection: "c"\ninclude: "/base/**/*.view"\ninclude: "/views/*.lkml"')
    result = shop.started().rename(*command.split())
    assert (result.outcome, sorted(codes(result))) == ("written", ["rename-left", "syntax-error"])


def test_a_rename_that_would_break_something_writes_nothing(shop):
    shop.project.write(
        "templates/view_extras.lkml.j2",
        '<% if view.name == "orders" %>set: old { fields: [amt] }\ndimension: revenue { sql: 1 ;; }<% endif %>',
    )
    shop.started()
    with pytest.raises(lookgen.LookgenError):
        shop.rename("field", "orders.amt", "revenue", templates=shop.project.root / "templates")
    assert shop.project.files() == shop.files


def test_a_field_that_guards_an_explore_can_be_renamed(shop):
    guarded = "explore: totals { access_filter: { field: totals.id user_attribute: buyer } }"
    shop.edit("shop.model.lkml", "explore: totals {}", guarded)
    assert not shop.started().rename("field", "totals.id", "buyer").needs_person
    assert "access_filter: { field: totals.buyer " in shop.text("shop.model.lkml")


def test_a_fault_that_was_there_before_does_not_stop_a_rename(shop):
    shop.edit("views/refunds.lkml", "${TABLE}.reason", "${nowhere}")
    assert codes(shop.started().rename("view", "refunds", "returns")) == []


def test_a_bound_filter_and_a_merged_query_follow_the_explore_that_they_name(shop):
    bound = "bind_filters: { from_field: refunds.amt to_field: orders.amt }"
    shop.edit("views/derived.lkml", "column: month", f"{bound} column: month")
    join = "join: by_month { relationship: many_to_one sql_on: 1 = 1 ;; }"
    shop.edit("shop.model.lkml", "explore: refunds {", f"explore: refunds {{ {join}")
    merged = """\
  - name: merged
    merged_queries:
    - {model: shop, explore: refunds, fields: [refunds.amt]}
    - model: shop
      explore: totals
      join_fields:
      - {field_name: totals.amt, source_field_name: refunds.amt}
"""
    shop.project.write("sales.dashboard.lookml", shop.text("sales.dashboard.lookml") + merged)
    assert codes(shop.started().rename("field", "refunds.amt", "refunded")) == []
    assert bound.replace("refunds.amt", "refunds.refunded") in shop.text("views/derived.lkml")
    assert shop.text("sales.dashboard.lookml").endswith(merged.replace("refunds.amt", "refunds.refunded"))
