import duckdb

from tests.support.engines import Engine


class Duck(Engine):
    text = "VARCHAR"

    def __init__(self, path):
        self.path = path
        self.warehouse = f"duckdb:///{path}"

    def run(self, sql):
        with duckdb.connect(self.path, config={"autoinstall_known_extensions": False}) as connection:
            return connection.execute(sql).fetchall()

    def struct_type(self, members):
        return f"STRUCT({self.members(members)})"
