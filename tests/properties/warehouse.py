"""A small warehouse on DuckDB, in which each cell of some columns holds a canary: a number found nowhere else."""

import re
import zlib
from dataclasses import dataclass, field
from functools import cache

import sqlalchemy

URL = "duckdb:///:memory:properties?threads=1"
ROWS = (1, 2, 3, 4)

# No name is used twice or looks secret, so only a person's protection can hold it.
PLANTED = {
    "depts": {"motto": "VARCHAR", "budget": "INTEGER"},
    "staff": {"nickname": "VARCHAR", "hobby": "VARCHAR", "rating": "INTEGER", "skills": "VARCHAR[]"},
    "orders": {"memo": "VARCHAR", "voucher": "VARCHAR", "amount": "INTEGER", "extras": "JSON"},
    "vendors": {"badge": "VARCHAR", "quota": "INTEGER"},
}
TYPES = {column: kind for columns in PLANTED.values() for column, kind in columns.items()}
PARENTS = {"staff": ("dept_id", "depts"), "orders": ("staff_id", "staff"), "vendors": ("dept_id", "depts")}


def canary(column, row):
    return str(10_000_000 + zlib.crc32(f"{column} {row}".encode()) % 90_000_000)


_CANARIES = {canary(column, row): (column, row) for column in TYPES for row in ROWS}


def canaries_in(value):
    """The column and row of each canary that a value shows."""
    return {_CANARIES[number] for number in re.findall(r"(?<!\d)\d{8}(?!\d)", str(value)) if number in _CANARIES}


@dataclass(frozen=True)
class Column:
    type: str
    values: tuple  # as SQL, one for each row


@dataclass
class Table:
    columns: dict = field(default_factory=dict)
    key: tuple = ()
    is_view: bool = False

    def definition(self, name):
        cells = [[f"CAST({value} AS {each.type})" for value in each.values] for each in self.columns.values()]
        rows = ", ".join(f"({', '.join(row)})" for row in zip(*cells, strict=True))
        if self.is_view:
            return f"CREATE VIEW {name} AS SELECT * FROM (VALUES {rows}) AS t({', '.join(self.columns)})"
        parts = [f"{column} {each.type}" for column, each in self.columns.items()]
        parts += [f"PRIMARY KEY ({', '.join(self.key)})"] * bool(self.key)
        return f"CREATE TABLE {name} ({', '.join(parts)}); INSERT INTO {name} VALUES {rows}"


def plain(kind):
    """A column of that type with no canary in it."""
    shape = {"VARCHAR": "'v{}'", "VARCHAR[]": "['v{}', 'w']", "TIMESTAMP": "'2024-0{}-15 10:30'", "BOOLEAN": "{} > 2"}
    return Column(kind, tuple(shape.get(kind, "{}.25 * 3").format(row) for row in ROWS))


def planted(column):
    shape = {"VARCHAR": "'is-%s'", "VARCHAR[]": "['is-%s', 'w']", "JSON": """'{"courier": "is-%s", "lane": "w"}'"""}
    return Column(TYPES[column], tuple(shape.get(TYPES[column], "%s") % canary(column, row) for row in ROWS))


def first_tables(without=()):
    """Every row has a partner in each related table, so a plain join hides none. The regions of partners differ."""

    def numbers(*values):
        return Column("INTEGER", tuple(map(str, values)))

    def table(name, regions, key=("id",), **more):
        regions = Column("VARCHAR", tuple("'north'" if each == "n" else "'south'" for each in regions))
        secrets = {column: planted(column) for column in PLANTED[name] if column not in without}
        return Table({"id": numbers(*ROWS), "region": regions, "tier": numbers(1, 1, 2, 3), **more, **secrets}, key)

    hits = {"id": numbers(*ROWS), "clicks": numbers(10, 20, 30, 41), "seconds": numbers(2, 4, 6, 9)}
    return {
        "depts": table("depts", "nsns"),
        "staff": table("staff", "nnss", dept_id=numbers(2, 3, 4, 1), hired_at=plain("TIMESTAMP")),
        "orders": table("orders", "snns", staff_id=numbers(4, 3, 2, 1), weight=plain("DECIMAL(10,2)")),
        "vendors": table("vendors", "nssn", key=("id", "badge"), dept_id=numbers(1, 2, 3, 4)),
        "web_hits": Table(dict(hits), ("id",)),
        "app_hits": Table(dict(hits), ("id",)),
    }


class Warehouse:
    def __init__(self):
        self._open = sqlalchemy.create_engine(URL).connect()
        self._duck, self._held, self._answers = self._open.connection, {}, {}
        self._duck.execute("CREATE SCHEMA marts; USE memory.marts")

    def hold(self, tables):
        """Makes these the tables of the schema `marts`."""
        wanted = {name: table.definition(name) for name, table in tables.items()}
        for name, definition in self._held.items() - wanted.items():
            self._duck.execute(f"DROP {definition.split()[1]} {name}")
            del self._held[name]
            self._answers.clear()
        for name, definition in sorted(wanted.items() - self._held.items()):
            self._duck.execute(definition)
            self._held[name] = definition
            self._answers.clear()

    def run(self, sql):
        if sql not in self._answers:
            self._answers[sql] = self._duck.execute(sql).fetchall()
        return self._answers[sql]


@cache
def warehouse():
    return Warehouse()
