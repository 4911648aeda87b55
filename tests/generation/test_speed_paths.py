"""What makes a run quick changes nothing of what it gives."""

import gc
import logging
import os
import random
import signal
import threading
from difflib import get_close_matches
from functools import partial
from itertools import permutations

import pytest
from jinja2.filters import do_indent

from lookgen import SettingsError
from lookgen.analysis.lineage import near
from lookgen.analysis.resolve.sources import Sources
from lookgen.catalog.selection import Globs, path_matches
from lookgen.cli.progress import progress
from lookgen.commands.running import public
from lookgen.generation.jinja import indented
from lookgen.planning.withheld import _near
from lookgen.plumbing import forking
from lookgen.stored.record import split_record
from tests.support.workspace import codes, spark_table, table


def test_indexed_globs_match_what_each_would_by_itself():
    dice = random.Random(0)

    def word(letters):
        return "".join(dice.choices(letters, k=dice.randint(1, 5)))

    patterns = [word([*"aAb_.**?", "[ab]", "["]) for _ in range(300)]
    globs = Globs(enumerate(patterns))
    for path in ([word("aBb_.[") for _ in range(dice.randint(1, 3))] for _ in range(300)):
        assert sorted(globs.matching(path)) == [at for at, each in enumerate(patterns) if path_matches(each, path)]


def test_several_processes_give_what_one_does(project, monkeypatch):
    tables = [spark_table(f"t{number}", {"id": "int", "ssn": "string"}, key=["id"]) for number in range(6)]
    # Both arrays want the view a__b__c.
    tables += [spark_table(name, {"id": "int", array: "array<int>"}) for name, array in (("a", "b__c"), ("a__b", "c"))]
    rules = {"t5": {"columns": {"ssn": {"exclude": True}, "gone": {"hidden": True}}}}
    alone = project.plan(*tables, tables=rules)
    monkeypatch.setattr(forking, "_processes", lambda items: 4)
    together = project.build(*tables, tables=rules)
    assert (together.texts, together.changes, codes(together)) == (alone.texts, alone.changes, codes(alone))
    assert project.plan(*tables, tables=rules).paths == []
    with pytest.raises(SettingsError, match="no such column"):
        project.plan(*tables, tables={"a__b": {"primary_key": "nope"}})


def test_a_process_that_dies_leaves_its_share_to_the_run(monkeypatch):
    monkeypatch.setattr(forking, "_processes", lambda items: 3)
    run = os.getpid()

    def square(number):
        if number == 25 and os.getpid() != run:
            os.kill(os.getpid(), signal.SIGKILL)
        return number * number, os.getpid()

    squares, processes = zip(*forking.on_all_cores(square, range(200)), strict=True)
    assert (list(squares), len(set(processes))) == ([number * number for number in range(200)], 2)


def test_the_spinner_has_no_thread_while_views_are_rendered(monkeypatch):
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    before, seen = threading.active_count(), []
    with progress(str):
        for name in ("warehouse.reader", "generation.tables", "publish.clone"):
            logging.getLogger(f"lookgen.{name}").info("Working")
            seen.append(threading.active_count() - before)
    assert (seen, threading.active_count()) == ([1, 0, 1], before)


def test_blocks_are_indented_as_jinja_would():
    dice = random.Random(0)
    for _ in range(500):
        text = "".join(dice.choices(["a", " ", "\n", "\n", "\r", "\r\n", "\u2028", "é"], k=12)).strip()
        assert indented(text, 2) == do_indent(text, 2)


def test_a_mistyped_rule_is_given_the_name_that_it_meant_among_thousands(project):
    words = ["account", "billing", "customer", "order", "refund", "region", "shipment", "status", "vendor"]
    columns = {"_".join(each): "text" for each in permutations(words, 3)}
    rules = {"t": {"columns": {key: {"hidden": True} for key in ("oder_refund_status", "order_refund_statsu")}}}
    findings = project.plan(table("t", columns), tables=rules).findings
    assert [each.fix for each in findings] == ['Did you mean "order_refund_status"?'] * 2


def test_ruling_out_unlike_names_loses_no_like_one():
    dice = random.Random(0)
    names = ["".join(dice.choices("abcd_é", k=dice.randint(1, 9))) for _ in range(60)]
    names += [name + dice.choice(["x", "xy", "a"]) for name in names]
    for name in names:
        assert _near(name, names) == [each for each in names if get_close_matches(name, [each], cutoff=0.85)]


def test_a_stencil_gives_what_editing_each_columns_own_text_does(project, monkeypatch):
    dice = random.Random(0)
    words = ["type", "sql", "e", "date", "id", "count", "min", "label", "sum", "Sums", "yes", "value", "amount", "zip"]
    kinds, comments = ["text", "numeric", "boolean", "date", "timestamp"], [*words, "", "a ;; b", 'x" label: "y', "} #"]
    tables = [
        table(f"t{number}", {name: (dice.choice(kinds), dice.choice(comments)) for name in dice.sample(words, 5)})
        for number in range(40)
    ]
    project.write(
        "mine/measures/string.lkml.j2",
        "# << field.description >>\nmeasure: << view.claim(field.name ~ '_kinds') >> "
        '{ type: count_distinct label: "<< field.title >>" sql: << field.ref >> ;; }',
    )
    everywhere = {"hidden": True, "label": "L", "value_format_name": "usd", "measures": ["sum", "min", "count"]}
    settings = {"templates": str(project.root / "mine"), "tables": {"*": {"columns": {"*": everywhere}}}}
    with_stencils = project.plan(*tables, **settings)
    monkeypatch.setattr("lookgen.generation.views.column_blocks.stencil_of", lambda text, field: None)
    assert dict(project.plan(*tables, **settings).texts) == dict(with_stencils.texts)


def test_a_run_reads_no_stock_file_that_it_leaves_as_it_is(project, monkeypatch):
    others = [table(name, {"id": "integer"}) for name in ("users", "items")]
    project.build(table("orders", {"id": "integer"}), *others)
    scanned = []
    monkeypatch.setattr(near, "split_record", lambda text: scanned.append(text) or split_record(text))
    plan = project.plan(table("orders", {"id": "integer", "total": "integer"}), *others)
    assert [change.column for change in plan.changes] == ["total"]
    assert {"view: orders" in text for text in scanned} == {True}


@pytest.mark.parametrize(("callers", "within"), [(700, 100_000), (0, 0), (500_000, 500_000)])
def test_a_command_collects_garbage_seldom_and_gives_the_caller_its_own_pace_back(request, callers, within):
    request.addfinalizer(partial(gc.set_threshold, *gc.get_threshold()))
    gc.set_threshold(callers, 7, 8)
    assert (public(gc.get_threshold)()[0], gc.get_threshold()) == (within, (callers, 7, 8))


@pytest.mark.parametrize("orders", [{"id": "int"}, {"id": "int", "user_id": "string", "ssn_copy": "string"}])
def test_knowing_which_files_are_stock_decides_nothing(project, monkeypatch, orders):
    users = spark_table("users", {"id": "int", "ssn": "string", "orders": "array<struct<total:int>>"}, key=["id"])
    project.build(users, spark_table("orders", {"id": "int", "user_id": "int"}))
    project.write(
        "shop.model.lkml",
        """include: "/base/**/*.view"
        access_grant: hr { user_attribute: team allowed_values: ["hr"] }
        explore: users { join: orders { relationship: one_to_many sql_on: ${users.id} = ${orders.user_id} ;; } }
        view: +users {
          dimension: ssn { required_access_grants: [hr] }
          dimension: buyer { sql: (SELECT MAX(o.user_id) FROM lake.shop.orders o) ;; }
        }""",
    )
    project.build(users, spark_table("orders", {"id": "int", "user_id": "int"}))

    def verdict():
        plan = project.plan(users, spark_table("orders", orders), spark_table("total", {"id": "int"}))
        return plan.changes, plan.findings

    changes, findings = verdict()
    assert any(each.place == "shop.model.lkml" for each in findings)
    monkeypatch.setattr(Sources, "is_stock", lambda sources, path: path in sources.stock)
    assert verdict() == (changes, findings)
