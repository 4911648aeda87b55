"""A small project that uses each way in which LookML and the settings can name something."""

import shutil

import lookgen
from tests.support.workspace import codes

WAREHOUSE = """
CREATE SCHEMA shop; CREATE SCHEMA raw;
CREATE TABLE shop.users (id INT PRIMARY KEY, amt INT, email TEXT, ssn TEXT);
CREATE TABLE shop.orders (
    id INT, user_id INT, amt DECIMAL(9, 2), cost DECIMAL(9, 2), note TEXT, created_at TIMESTAMP,
    address STRUCT(zip TEXT, city TEXT), labels TEXT[]);
CREATE TABLE raw.refunds (order_id INT, amt INT, reason TEXT);
INSERT INTO shop.users VALUES (1, 7, 'a@example.com', '1'), (2, 9, 'b@example.com', '2');
INSERT INTO shop.orders VALUES
    (1, 1, 10, 4, 'x', '2024-01-01', {zip: '1', city: 'A'}, ['p']), (2, 2, 30, 5, 'y', '2024-02-01', NULL, []);
INSERT INTO raw.refunds VALUES (1, 3, 'late');
"""

FILES = {
    "lookgen.yml": """\
# The shop.
schemas: [shop]
explores: [orders]
tables:
  "*":
    columns:
      "*_at": {convert_tz: false}
      ssn: {exclude: true}  # never
  shop.orders:
    primary_key: [id]
    joins:
      buyer: {to: users, columns: [user_id]}
    columns:
      amt: {value_format_name: usd}  # before tax
      cost:
        required_access_grants: [finance]
  users:
    columns:
      email:
        sql: md5(${TABLE}.email)
""",
    "shop.model.lkml": """\
connection: "shop"
include: "/base/shop/*.view"
include: "/base/shop/orders.explore.lkml"  # generated
include: "/views/*.lkml"
include: "/sales.dashboard"

access_grant: finance { user_attribute: team allowed_values: ["finance"] }

explore: refunds {
  join: orders {
    relationship: many_to_one
    sql_on: ${refunds.order_id} = ${orders.id} AND ${orders.amt} > 0 ;;
  }
  join: original {
    from: orders
    relationship: many_to_one
    fields: [original.amt, original.money*]
    sql_on: ${refunds.order_id} = ${original.id} AND original.amt > refunds.amt ;;
  }
}

explore: totals {}
explore: big_orders {}
explore: by_month {}
""",
    "views/orders.lkml": """\
include: "/base/shop/orders.view.lkml"

view: +orders {
  dimension: amt { label: "Amount" }
  measure: sum_amt { description: "All of it" }
  dimension: doubled {
    type: number
    sql: ${TABLE}.amt * 2 ;;  # amt, twice
    html: {{ amt._rendered_value }} twice ;;
  }
  measure: revenue_each {
    type: number
    sql: ${sum_amt} / ${count} ;;
    drill_fields: [id, amt, created_date]
  }
  set: money { fields: [amt, sum_amt] }
}

view: +users {
  dimension: credit { type: number sql: ${TABLE}.amt ;; }
}
""",
    "views/refunds.lkml": """\
view: refunds {
  sql_table_name: raw.refunds ;;
  dimension: order_id { type: number sql: ${TABLE}.order_id ;; }
  dimension: amt {
    type: number
    sql: ${TABLE}."amt" ;;
  }
  dimension: share { type: number sql: ${amt} / ${orders.amt} ;; }
  dimension: reason { sql: ${TABLE}.reason ;; }
  measure: total { type: sum sql: ${refunds.amt} ;; }
}
""",
    "views/derived.lkml": """\
view: totals {
  derived_table: {
    sql:
      -- amt of shop.orders
      WITH paid AS (SELECT user_id, amt FROM shop.orders WHERE orders.amt > 0 AND note <> 'amt')
      SELECT u.id, u.amt AS credit, sum(paid.amt) AS amt
      FROM paid JOIN shop.users u ON u.id = paid.user_id
      GROUP BY 1, 2 ;;
  }
  dimension: id { type: number }
  dimension: amt { type: number sql: ${TABLE}.amt ;; }
}

view: big_orders {
  derived_table: { sql: SELECT * FROM ${orders.SQL_TABLE_NAME} AS o WHERE o.amt > 20 ;; }
  dimension: amt { type: number sql: ${TABLE}.amt ;; }
}

view: by_month {
  derived_table: {
    explore_source: orders {
      column: month { field: orders.created_month }
      column: amt { field: orders.sum_amt }
    }
  }
  dimension: amt { type: number }
}
""",
    "sales.dashboard.lookml": """\
- dashboard: sales
  title: Ça va
  filters:
  - {name: big, type: field_filter, model: shop, explore: orders, field: orders.amt}
  elements:
  - name: orders.amt
    model: shop
    explore: refunds
    fields: [orders.amt, refunds.amt, original.amt]
    sorts: [orders.amt desc]
    filters:
      orders.created_date: 7 days
    series_labels:
      orders.amt: Paid
""",
}


class Shop:
    def __init__(self, project, engine):
        self.project, self.engine = project, engine
        engine.run(WAREHOUSE)
        for path, text in FILES.items():
            project.write(path, text)

    def started(self):
        """Generates, and keeps a copy to compare with."""
        self.generate()
        self.before = shutil.copytree(self.project.root, self.project.root.with_name("before"))
        self.files = self.project.files()
        return self

    def text(self, path):
        return (self.project.root / path).read_text()

    def edit(self, path, old, new):
        assert old in self.text(path)
        self.project.write(path, self.text(path).replace(old, new))

    def generate(self, **settings):
        return self.project.generate(self.engine, **settings)

    def rename(self, kind, old, new, **settings):
        return self.engine.call(lookgen.rename, kind=kind, old=old, new=new, project=self.project.root, **settings)

    def move_schema(self, old, new):
        self.engine.run(f"CREATE SCHEMA {new}")
        for (table,) in self.engine.run(f"SELECT table_name FROM duckdb_tables() WHERE schema_name = '{old}'"):
            ((definition,),) = self.engine.run(
                f"SELECT sql FROM duckdb_tables() WHERE schema_name = '{old}' AND table_name = '{table}'"
            )
            self.engine.run(definition.replace(f"{old}.", f"{new}.", 1))
            self.engine.run(f"INSERT INTO {new}.{table} FROM {old}.{table}")
        self.engine.run(f"DROP SCHEMA {old} CASCADE")

    def diff(self):
        return lookgen.diff(self.before, self.project.root, dialect="duckdb")

    def assert_is_sound(self):
        """Every field compiles, nothing is at fault, and the next run has nothing to do or to say."""
        assert [str(each) for each in self.project.lint()] == []
        assert set(codes(self.project.verify(self.engine))) <= {"fields-skipped"}
        again = self.generate(diff=True)
        assert (again.diff, codes(again)) == ("", [])
