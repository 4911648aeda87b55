from lookgen.catalog.selection import Selection
from lookgen.warehouse.connecting import connect
from lookgen.warehouse.reader import read


def read_tables(warehouse, key=lambda name: name.table):
    with connect(warehouse, None) as connection:
        return {key(table.name): table for table in read(connection, Selection()).tables}


def check_types(project, engine, cases):
    """Each case maps SQL for a value, or a type and that, to its LookML type and what selecting it gives."""
    if all(isinstance(case, tuple) for case in cases):
        engine.run(f"CREATE TABLE t ({', '.join(f'c{index} {of}' for index, (of, _) in enumerate(cases))})")
        engine.run(f"INSERT INTO t VALUES ({', '.join(value for _, value in cases)})")
    else:
        engine.run(f"CREATE TABLE t AS SELECT {', '.join(f'{sql} AS c{index}' for index, sql in enumerate(cases))}")
    assert project.generate(engine, include="t").findings == []
    view = project.view("t")
    names = [f"c{index}" if f"c{index}" in view else f"c{index}_raw" for index in range(len(cases))]
    (row,) = view.query(engine, *names)
    found = {sql: (view[name]["type"], str(value)) for sql, name, value in zip(cases, names, row, strict=True)}
    assert found == cases
    texts = [view.sql(name) for name in names if view[name]["type"] == "string"]
    matches = " AND ".join(f"{sql} LIKE '%'" for sql in texts)
    assert engine.run(f"SELECT COUNT(*) FROM t AS t WHERE {matches}") == [(1,)]
