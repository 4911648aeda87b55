"""Which hand-written SQL a new column, teams.region, breaks. DuckDB says what the right answer is."""

import duckdb
import pytest

from tests.support.workspace import held, table

STAFF, TEAMS = "id integer, team_id integer, region text", "id integer, title text"
JOIN = "join: teams { sql_on: ${staff.team_id} = ${teams.id} ;; }"
BOTH = "staff s JOIN teams t ON s.team_id = t.id"


@pytest.fixture
def add(project):
    def run(lookml):
        project.build(table("staff", STAFF), table("teams", TEAMS))
        project.write("m.model.lkml", f'include: "/base/**/*.view"\n{lookml}')
        plan = project.plan(table("staff", STAFF), table("teams", f"{TEAMS}, region text"))
        found = [(each.code, each.line) for each in plan.findings]
        assert found in ([], [("added-column", 2)])
        assert bool(held(plan)) == bool(found)
        return bool(found)

    return run


def is_disturbed(sql):
    with duckdb.connect() as db:
        db.execute(f"CREATE TABLE staff ({STAFF}); CREATE TABLE teams ({TEAMS})")
        db.execute("INSERT INTO staff VALUES (1, 1, 'EU'); INSERT INTO teams VALUES (1, 'a')")
        before = db.sql(sql).fetchall()
        db.execute("ALTER TABLE teams ADD region text DEFAULT 'US'")
        try:
            return db.sql(sql).fetchall() != before
        except duckdb.BinderException:
            return True


@pytest.mark.parametrize(
    "sql",
    [
        f"SELECT region FROM {BOTH}",
        f"SELECT s.region FROM {BOTH}",
        f"SELECT s.region AS region FROM {BOTH} ORDER BY region",
        f"SELECT 'region' FROM {BOTH}",
        "SELECT region FROM staff WHERE team_id IN (SELECT id FROM teams)",
        "SELECT id FROM staff WHERE EXISTS (SELECT 1 FROM teams WHERE region = 'EU')",
        "WITH s AS (SELECT team_id, region FROM staff) SELECT region FROM s JOIN teams ON team_id = id",
        "WITH s AS (SELECT team_id, region FROM staff) SELECT s.region FROM s JOIN teams ON team_id = id",
        "SELECT region FROM (SELECT *, 'x' AS region FROM teams) AS q",
        "SELECT * FROM teams UNION ALL SELECT 0, 'none'",
        "SELECT id FROM (SELECT * FROM teams UNION ALL SELECT * FROM teams) AS q",
        "SELECT id, title FROM teams UNION ALL SELECT 0, 'none'",
    ],
)
def test_a_derived_table_holds_a_new_column_just_when_that_changes_its_result(add, sql):
    assert add(f"view: d {{ derived_table: {{ sql: {sql} ;; }} }}") == is_disturbed(sql)


@pytest.mark.parametrize(
    ("lookml", "is_held"),
    [
        (f"explore: staff {{ sql_always_where: region = 'EU' ;; {JOIN} }}", True),
        (f"explore: staff {{ sql_always_where: staff.region = 'EU' AND ${{region}} = 'EU' ;; {JOIN} }}", False),
        ("explore: staff { sql_always_where: region = 'EU' ;; }", False),
        (f"view: +staff {{ dimension: x {{ sql: upper(region) ;; }} }} explore: staff {{ {JOIN} }}", True),
        (f"view: +teams {{ dimension: x {{ sql: ${{TABLE}}.region ;; }} }} explore: staff {{ {JOIN} }}", False),
        ("view: d { derived_table: { sql: SELECT region FROM teams ;; } }", False),
    ],
)
def test_a_bare_name_is_in_doubt_only_where_another_table_shares_the_query(add, lookml, is_held):
    assert add(lookml) == is_held
