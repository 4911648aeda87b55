def check_types(project, engine, cases):
    """Each case maps SQL for a value to its LookML type and what selecting and grouping it gives."""
    selects = ", ".join(f"{sql} AS c{index}" for index, sql in enumerate(cases))
    engine.run(f"CREATE TABLE t AS SELECT {selects}")
    assert project.generate(engine, include="t").findings == []
    view = project.view("t")
    names = [f"c{index}" if f"c{index}" in view else f"c{index}_raw" for index in range(len(cases))]
    (row,) = view.query(engine, *names)
    found = {sql: (view[name]["type"], str(value)) for sql, name, value in zip(cases, names, row, strict=True)}
    assert found == cases
    texts = [view.sql(name) for name in names if view[name]["type"] == "string"]
    matches = " AND ".join(f"{sql} LIKE '%'" for sql in texts)
    assert engine.run(f"SELECT COUNT(*) FROM t AS t WHERE {matches}") == [(1,)]
