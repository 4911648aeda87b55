"""A column, a table or a schema has another name in the warehouse."""

import shlex

import pytest

import lookgen
from lookgen.analysis.holds import holds_for
from tests.support.dbt import DbtTarget
from tests.support.workspace import codes

RENAME_AMT = "ALTER TABLE shop.orders RENAME amt TO amount"
CHANGES = {
    "column shop.orders.amt amount": lambda shop: shop.engine.run(RENAME_AMT),
    "column shop.orders.cost outlay": lambda shop: shop.engine.run("ALTER TABLE shop.orders RENAME cost TO outlay"),
    "column shop.orders.created_at made": lambda shop: shop.engine.run(
        "ALTER TABLE shop.orders RENAME created_at TO made"
    ),
    "column shop.orders.labels marks": lambda shop: shop.engine.run("ALTER TABLE shop.orders RENAME labels TO marks"),
    "column shop.orders.address place": lambda shop: shop.engine.run("ALTER TABLE shop.orders RENAME address TO place"),
    "column shop.orders.user_id buyer_id": lambda shop: shop.engine.run(
        "ALTER TABLE shop.orders RENAME user_id TO buyer_id"
    ),
    "column shop.users.email mail": lambda shop: shop.engine.run("ALTER TABLE shop.users RENAME email TO mail"),
    "column raw.refunds.amt refunded": lambda shop: shop.engine.run("ALTER TABLE raw.refunds RENAME amt TO refunded"),
    "table shop.orders shop.fct_orders": lambda shop: shop.engine.run("ALTER TABLE shop.orders RENAME TO fct_orders"),
    "table shop.users shop.people": lambda shop: shop.engine.run("ALTER TABLE shop.users RENAME TO people"),
    "table raw.refunds raw.returns": lambda shop: shop.engine.run("ALTER TABLE raw.refunds RENAME TO returns"),
    "schema shop sales": lambda shop: shop.move_schema("shop", "sales"),
    "schema raw landing": lambda shop: shop.move_schema("raw", "landing"),
}


def fields(shop):
    shown = (lookgen.show(view, project=shop.project.root).objects[0] for view in ("orders", "users", "refunds"))
    return {
        (view.name, block.name): {each.name: each.value for each in block.parameters if each.name != "sql"}
        for view in shown
        for block in view.blocks
    }


def total_paid(shop):
    sql = shop.text("views/derived.lkml").partition("sql:")[2].partition(";;")[0]
    return shop.engine.run(f"SELECT id, credit, amt::INT FROM ({sql}\n) ORDER BY id")


@pytest.mark.parametrize("is_generated_first", [False, True])
@pytest.mark.parametrize("command", CHANGES)
def test_users_see_no_difference_and_one_hold_says_what_was_repointed(shop, command, is_generated_first):
    before = fields(shop.started())
    CHANGES[command](shop)
    if is_generated_first and "user_id" not in command:  # a run stops at the join that needs that
        shop.generate(allow_mass_deletion=True, **({"schemas": "sales", "prune": True} if "sales" in command else {}))
    result = shop.rename(*command.split())
    assert (codes(result), result.needs_person) == ([], False)
    assert fields(shop) == before
    assert total_paid(shop) == [(1, 7, 10), (2, 9, 30)]
    shop.assert_is_sound()
    diff = shop.diff()
    assert len(holds_for(diff.changes, diff.findings, False)) == 1


@pytest.mark.parametrize("command", [each for each in CHANGES if "address" not in each and "labels" not in each])
def test_a_run_gives_the_command_once_in_place_of_every_error(shop, command):
    shop.started()
    CHANGES[command](shop)
    try:
        errors = [each for each in shop.generate(diff=True).findings if each.code != "rule-unused"]
        said = "\n".join(
            f"{each.code} {each.fix}" for each in errors if each.severity == "error" or each.code == "possible-rename"
        )
    except lookgen.NeedsPersonError as stop:
        said = str(stop).splitlines()[1]
    except lookgen.SettingsError as stop:  # a rule cannot do without the column
        said = str(stop).splitlines()[-1]
    (line,) = said.splitlines()
    assert shlex.split(line.split("`")[1]) == ["lookgen", "rename", *command.split()]


def test_only_the_tokens_that_mean_the_column_change(shop):
    shop.started().engine.run(RENAME_AMT)
    shop.rename("column", "shop.orders.amt", "amount")
    changed = {
        line.strip()
        for path, content in shop.project.files().items()
        for line in set(content.decode().splitlines()) - set(shop.files[path].decode().splitlines())
        if not path.startswith("base/")
    }
    assert changed == {
        "amount: {value_format_name: usd, name: amt}  # before tax",
        "sql_on: ${refunds.order_id} = ${original.id} AND original.amount > refunds.amt ;;",
        "WITH paid AS (SELECT user_id, amount AS amt FROM shop.orders WHERE orders.amount > 0 AND note <> 'amt')",
        "derived_table: { sql: SELECT * FROM ${orders.SQL_TABLE_NAME} AS o WHERE o.amount > 20 ;; }",
        "dimension: amt { type: number sql: ${TABLE}.amount ;; }",
        "sql: ${TABLE}.amount * 2 ;;  # amt, twice",
    }


@pytest.mark.parametrize("is_generated_first", [False, True])
def test_a_column_that_a_shared_rule_excludes_stays_out(shop, is_generated_first):
    shop.started().engine.run("ALTER TABLE shop.users RENAME ssn TO tax_number")
    if is_generated_first:
        assert shop.generate().needs_person
    shop.rename("column", "shop.users.ssn", "tax_number")
    assert "tax_number" not in shop.text("base/shop/users.view.lkml")
    assert "ssn: {exclude: true}  # never" in shop.text("lookgen.yml")
    assert shop.diff().changes == []
    assert shop.generate(check=True).outcome == "unchanged"


def test_a_table_that_a_glob_guarded_or_a_list_excluded_stays_so(shop):
    shop.engine.run("CREATE TABLE shop.hr_pay (id INT, pay INT); CREATE TABLE shop.secrets (id INT, code TEXT)")
    shop.edit(
        "lookgen.yml", "tables:\n", 'exclude:\n  - secrets\ntables:\n  "hr_*": {required_access_grants: [finance]}\n'
    )
    shop.started().engine.run("ALTER TABLE shop.hr_pay RENAME TO wages; ALTER TABLE shop.secrets RENAME TO vault")
    shop.rename("table", "shop.hr_pay", "wages")
    shop.rename("table", "shop.secrets", "vault")
    assert "exclude:\n  - vault\n" in shop.text("lookgen.yml")
    assert sorted(shop.project.views()) == ["hr_pay", "orders", "orders__labels", "users"]
    assert "required_access_grants: [finance]" in shop.text("base/shop/hr_pay.view.lkml")
    shop.assert_is_sound()


@pytest.mark.parametrize(
    ("sql", "reason"),
    [
        ("SELECT 1 AS n FROM shop.orders JOIN raw.refunds USING (amt)", "another table's column"),
        ("SELECT amt AS n FROM (SELECT * FROM shop.orders UNION ALL SELECT * FROM raw.refunds)", "another table's"),
        ("SELECT * FROM shop.orders UNION ALL BY NAME SELECT 1 AS amt", "another table's column"),
        ("SELECT cost * 2 AS amount FROM shop.orders ORDER BY amt", "gives the old or the new name"),
        ("SELECT struct_pack(amt) AS n FROM shop.orders", "a member of a struct"),
        ("SELECT k, v FROM shop.orders UNPIVOT (v FOR k IN (amt, cost))", "makes a value"),
        ("SELECT amt AS n FROM shop.orders AS t(a, b, c, amt)", "gives the old or the new name"),
        ("SELECT amt FROM shop.orders WHERE WHERE", "cannot be parsed"),
        ("SELECT @{COLUMN} AS n FROM shop.orders", "a constant"),
    ],
)
def test_what_is_not_sure_is_listed_and_left(shop, sql, reason):
    shop.project.write("manifest.lkml", 'constant: COLUMN { value: "amt" }')
    shop.project.write("views/doubt.lkml", f"view: doubt {{\n  derived_table: {{ sql: {sql} ;; }}\n}}\n")
    shop.started().engine.run(RENAME_AMT)
    left = [each for each in shop.rename("column", "shop.orders.amt", "amount").findings if each.code == "rename-left"]
    assert [(each.place, each.line, reason in each.message) for each in left] == [("views/doubt.lkml", 2, True)]
    assert shop.project.files()["views/doubt.lkml"] == shop.files["views/doubt.lkml"]


def test_a_line_that_a_view_of_another_table_inherits_is_left(shop):
    shop.project.write("views/heir.lkml", "view: credit { extends: [refunds] sql_table_name: shop.users ;; }")
    shop.started().engine.run("ALTER TABLE raw.refunds RENAME amt TO refunded")
    result = shop.rename("column", "raw.refunds.amt", "refunded")
    assert [(each.place, each.line) for each in result.findings if each.code == "rename-left"] == [
        ("views/refunds.lkml", 6)
    ]
    assert '${TABLE}."amt"' in shop.text("views/refunds.lkml")


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("sql_table_name: @{RAW}.refunds ;;", "sql_table_name: @{RAW}.refunds ;;"),
        ('sql_table_name: "memory"."raw"."refunds" ;;', 'sql_table_name: "memory"."landing"."refunds" ;;'),
        ("sql_table_name: RAW.REFUNDS ;;", "sql_table_name: LANDING.REFUNDS ;;"),
        (
            "sql_table_name:\n-- if prod -- raw.refunds\n-- if dev -- dev.refunds\n;;",
            "sql_table_name:\n-- if prod -- landing.refunds\n-- if dev -- dev.refunds\n;;",
        ),
        (
            "sql_table_name: {% if _model._name == 'raw' %}raw{% else %}dev{% endif %}.refunds ;;",
            "sql_table_name: {% if _model._name == 'raw' %}landing{% else %}dev{% endif %}.refunds ;;",
        ),
        (
            "derived_table: { sql: SELECT raw.refunds.amt, raw.id FROM raw.refunds, shop.users raw ;; }",
            "derived_table: { sql: SELECT landing.refunds.amt, raw.id FROM landing.refunds, shop.users raw ;; }",
        ),
    ],
)
def test_a_schema_is_followed_however_it_is_written(shop, written, expected):
    shop.project.write("manifest.lkml", 'constant: RAW { value: "raw" }')
    shop.project.write("views/other.lkml", f"view: other {{ {written} }}")
    shop.started().move_schema("raw", "landing")
    assert "rename-left" not in codes(shop.rename("schema", "raw", "landing"))
    assert shop.text("views/other.lkml") == f"view: other {{ {expected} }}"
    assert ("landing" in shop.text("manifest.lkml")) == ("@{RAW}" in written)


def test_a_name_that_needs_quotes_gets_them(shop):
    shop.started().engine.run('ALTER TABLE shop.orders RENAME amt TO "Order ""Total"""')
    shop.rename("column", "shop.orders.amt", 'Order "Total"')
    assert total_paid(shop) == [(1, 7, 10), (2, 9, 30)]
    shop.assert_is_sound()


def test_files_keep_their_line_breaks_their_mark_and_their_bytes(shop):
    def as_windows_saves(content):
        return b"\xef\xbb\xbf# caf\xe9\r\n" * content.startswith(b"include") + content.replace(b"\n", b"\r\n")

    own = [path for path in shop.started().files if not path.startswith("base/")]
    shop.engine.run("ALTER TABLE shop.orders RENAME TO fct_orders; ALTER TABLE shop.fct_orders RENAME amt TO amount")
    results = []
    for respelled in (bytes, as_windows_saves):
        for path, content in shop.files.items():
            shop.project.write(path, respelled(content) if path in own else content)
        shop.rename("table", "shop.orders", "fct_orders")
        shop.rename("column", "shop.fct_orders.amt", "amount")
        results.append([shop.project.files()[path] for path in own])
    assert results[1] == list(map(as_windows_saves, results[0]))
    assert b"${TABLE}.amount * 2" in b"".join(results[1])


def test_a_project_that_has_nothing_generated_gets_nothing(project, duck_in_memory):
    duck_in_memory.run("CREATE TABLE sales (id INT, amount INT); CREATE TABLE other (id INT)")
    project.write("sales.view.lkml", "view: sales {\n  dimension: amt {\n    type: number\n  }\n}\n")
    duck_in_memory.call(lookgen.rename, kind="column", old="main.sales.amt", new="amount", project=project.root)
    expected = b"view: sales {\n  dimension: amt {\n    sql: ${TABLE}.amount ;;\n    type: number\n  }\n}\n"
    assert project.files() == {"sales.view.lkml": expected}


@pytest.mark.parametrize(
    ("command", "problem"),
    [
        ("column shop.orders.amt amount", "still has the column amt"),
        ("column shop.orders.gone amout", 'has no column amout. Did you mean "amt"'),
        ("column amt amount", "with its table"),
        ("column shop.ordrs.amt amount", 'no table shop.ordrs in what this run reads. Did you mean "orders"'),
        ("table shop.orders users", "still has the table"),
        ("schema shop raw", "still has orders, users"),
        ("schema shop nowhere", "has no table that this run reads"),
        ("colum a b", 'Did you mean "column"'),
    ],
)
def test_a_rename_that_has_not_happened_is_refused(shop, command, problem):
    with pytest.raises(lookgen.SettingsError, match=problem):
        shop.started().rename(*command.split())
    assert shop.project.files() == shop.files


def test_a_preview_writes_nothing(shop):
    shop.started().move_schema("shop", "sales")
    result = shop.rename("schema", "shop", "sales", diff=True)
    assert '+include: "/base/sales/*.view"' in result.diff
    assert (result.outcome, shop.project.files()) == ("preview", shop.files)


QUERIES = [
    "SELECT DISTINCT(amt) FROM shop.orders",
    "SELECT x.amt FROM (SELECT (amt), id FROM shop.orders) x",
    "SELECT l.amt FROM shop.orders o, LATERAL (SELECT o.amt) l",
    "SELECT amt AS amount FROM shop.orders ORDER BY amount",
    "SELECT -amt AS amt FROM shop.orders WHERE amt > 20",
    "SELECT * EXCLUDE (amt) FROM shop.orders",
    "SELECT (SELECT max(amt) FROM shop.orders WHERE id = order_id) AS n, amt FROM raw.refunds",
    "SELECT count(*) AS orders FROM shop.orders WHERE orders.id = 1",
    "SELECT orders IS NULL AS n FROM shop.orders",
    "WITH sales AS (SELECT 5 AS id) SELECT sales.id FROM shop.orders, sales",
]


@pytest.mark.parametrize(
    ("change", "command"),
    [(RENAME_AMT, "column shop.orders.amt amount"), ("ALTER TABLE shop.orders RENAME TO sales", "table orders sales")],
)
def test_queries_give_the_same_names_and_rows_afterwards(shop, change, command):
    def results():
        queries = (line.partition("sql:")[2].partition(";;")[0] for line in shop.text("views/q.lkml").splitlines())
        return [(shop.engine.run(f"DESCRIBE {sql}"), sorted(shop.engine.run(sql), key=repr)) for sql in queries]

    views = (f"view: q{place} {{ derived_table: {{ sql: {sql} ;; }} }}\n" for place, sql in enumerate(QUERIES))
    shop.project.write("views/q.lkml", "".join(views))
    before = results()
    shop.started().engine.run(change)
    assert "rename-left" not in codes(shop.rename(*command.split()))
    assert results() == before


@pytest.mark.parametrize(
    ("adapter", "written", "expected"),
    [
        (
            "snowflake",
            'SELECT "AMT", amt::number(9, 2), id FROM lake.main.orders',
            'SELECT "AMOUNT" AS "AMT", amount::number(9, 2) AS amt, id FROM sea.sales.orders',
        ),
        (
            "bigquery",
            "SELECT CAST(amt AS INT64), STRUCT(amt, id) AS s FROM `lake.main.orders`",
            "SELECT CAST(amount AS INT64) AS amt, STRUCT(amount AS amt, id) AS s FROM `sea.sales.orders`",
        ),
        (
            "databricks",
            "SELECT struct(amt) AS s, named_struct('amt', amt) AS n FROM `lake`.main.orders",
            "SELECT struct(amount AS amt) AS s, named_struct('amt', amount) AS n FROM `sea`.sales.orders",
        ),
    ],
)
def test_each_warehouse_keeps_its_spelling_and_the_names_that_it_implies(project, tmp_path, adapter, written, expected):
    def built(*names):
        catalog, schema, table, column = map(str.upper if adapter == "snowflake" else str, names)
        target = DbtTarget(tmp_path / "-".join(names), project)
        target.manifest["metadata"]["adapter_type"] = adapter
        target.model("orders", f"{column} numeric, ID numeric", database=catalog, schema=schema, alias=table)
        return target.save()

    project.write("q.lkml", f"view: q {{ derived_table: {{ sql: {written} ;; }} }}")
    lookgen.generate(project=project.root, dbt=built("lake", "main", "orders", "amt"))
    lookgen.rename(
        "column", "orders.amt", "amount", project=project.root, dbt=built("lake", "main", "orders", "amount")
    )
    lookgen.rename(
        "schema", "lake.main", "sea.sales", project=project.root, dbt=built("sea", "sales", "orders", "amount")
    )
    assert project.files()["q.lkml"].decode() == f"view: q {{ derived_table: {{ sql: {expected} ;; }} }}"


@pytest.mark.parametrize("field", ["remark", "memo"])
def test_the_same_command_again_changes_nothing(shop, field):
    shop.started().rename("field", "orders.note", field)
    shop.engine.run("ALTER TABLE shop.orders RENAME note TO memo")
    shop.rename("column", "shop.orders.note", "memo")
    assert shop.rename("column", "shop.orders.note", "memo").outcome == "unchanged"


def test_two_columns_that_rules_need_are_renamed_one_after_the_other(shop):
    before = fields(shop.started())
    shop.engine.run("ALTER TABLE shop.orders RENAME id TO number; ALTER TABLE shop.orders RENAME user_id TO buyer")
    (waiting,) = shop.rename("column", "shop.orders.id", "number").findings
    assert "`lookgen rename column shop.orders.user_id buyer`" in waiting.fix
    assert codes(shop.rename("column", "shop.orders.user_id", "buyer")) == []
    assert fields(shop) == before
    shop.assert_is_sound()


@pytest.mark.parametrize(
    ("change", "command", "problem"),
    [
        (RENAME_AMT, "column shop.orders.atm amount", 'had no column atm. Did you mean "amt"'),
        ("ALTER TABLE shop.orders DROP note", "column shop.orders.note cost", "has fields of both"),
        ("ALTER TABLE shop.orders RENAME TO sales", "table shop.ordres sales", 'Did you mean "shop.orders"'),
        ("SELECT 1", "table shop.gifts users", "this refines view users"),
    ],
)
def test_a_wrong_name_takes_no_field_or_view_away(shop, change, command, problem):
    shop.started().engine.run(change)
    with pytest.raises(lookgen.LookgenError, match=problem):
        shop.rename(*command.split())
    assert shop.project.files() == shop.files


def test_a_column_that_waits_to_be_named_gets_its_field_back_or_is_listed(shop):
    shop.edit("lookgen.yml", "tables:\n", "new_columns: ask\ntables:\n")
    shop.started().engine.run("ALTER TABLE shop.orders RENAME note TO memo; ALTER TABLE shop.orders RENAME cost TO fee")
    shop.generate()
    shop.rename("column", "shop.orders.cost", "fee")
    assert fields(shop)["orders", "cost"]["required_access_grants"]
    (left,) = (
        each for each in shop.rename("column", "shop.orders.note", "memo").findings if each.code == "rename-left"
    )
    assert '"memo": {name: note}' in left.fix


def test_what_is_left_is_not_taken_for_another_rename(shop):
    shop.project.write(
        "views/q.lkml", "view: q { derived_table: { sql: SELECT struct_pack(amt) s FROM shop.orders ;; } }"
    )
    shop.started().engine.run(RENAME_AMT)
    assert set(codes(shop.rename("column", "shop.orders.amt", "amount"))) == {"dropped-column", "rename-left"}


@pytest.mark.parametrize("is_generated_first", [False, True])
def test_an_adopted_view_follows_its_table_and_its_column(project, duck_in_memory, is_generated_first):
    def run(command, **settings):
        return duck_in_memory.call(command, project=project.root, **settings)

    duck_in_memory.run(
        "CREATE TABLE hubs (id INT, opened DATE, city TEXT, a INT, b INT, c INT); CREATE TABLE t (x INT)"
    )
    fields = 'dimension: id { type: number } dimension: opened { sql: ${TABLE}."OPENED"::TEXT ;; }'
    project.write("hubs.view.lkml", f"view: places {{ sql_table_name: main.hubs ;; {fields} }}")
    project.write("m.model.lkml", 'include: "/hubs.view.lkml"\nexplore: places {}')
    run(lookgen.adopt, all=True)
    for statement, kind, old, new in (
        ("ALTER TABLE hubs RENAME TO dim_hubs", "table", "main.hubs", "dim_hubs"),
        ("ALTER TABLE dim_hubs RENAME opened TO since", "column", "main.dim_hubs.opened", "since"),
    ):
        duck_in_memory.run(statement)
        if is_generated_first:
            errors = [each.code for each in run(lookgen.generate, fix=True).findings if each.severity == "error"]
            assert errors == ["possible-rename"]
        assert not run(lookgen.rename, kind=kind, old=old, new=new).needs_person
        assert (list(project.views()), project.lint()) == (["places", "+places"], [])
    assert '${TABLE}."SINCE"::TEXT' in (project.root / "hubs.view.lkml").read_text()
    assert run(lookgen.verify).counts["failed"] == 0


def test_a_column_that_looks_secret_is_not_asked_about_again_when_its_table_is_renamed(shop):
    shop.engine.run("CREATE TABLE shop.staff (id INT, salary INT, password TEXT)")
    shop.started().engine.run("ALTER TABLE shop.staff RENAME TO people")
    shop.rename("table", "shop.staff", "people")
    diff = shop.diff()
    assert [each.code for each in holds_for(diff.changes, diff.findings, False)] == ["held-repointed"]


def test_a_rename_after_a_run_says_that_the_old_fields_are_back_and_names_the_file_that_it_creates(project, duck):
    duck.run("CREATE TABLE orders (id INT, status TEXT)")
    project.generate(duck)
    duck.run("ALTER TABLE orders RENAME status TO state")
    dropped = project.generate(duck).changes[0]
    assert dropped.message == "orders: column status is removed, and with it the field status"
    result = duck.call(lookgen.rename, kind="column", old="orders.status", new="state", project=project.root)
    assert [each.message for each in result.changes] == [
        "orders drops what was made for state as a new column: state",
        "orders has its old fields back, which now read state: status",
    ]
    assert result.summary == "Renamed column orders.status to state, in 2 files, with a new lookgen.yml."
