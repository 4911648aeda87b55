import pytest

import lookgen
from lookgen.warehouse.connection import Connection

INCLUDE = 'include: "/base/**/*.view"\n'


@pytest.fixture(params=["duck", "postgres", pytest.param("spark", marks=pytest.mark.engines)])
def verify(request, project):
    engine = request.getfixturevalue(request.param)
    engine.run("CREATE TABLE t (id INT, n INT, ok BOOLEAN, made_at TIMESTAMP)")
    engine.run("INSERT INTO t VALUES (1, 5, TRUE, NULL), (2, 5, FALSE, NULL), (3, NULL, NULL, NULL)")
    project.generate(engine, tables={"t": {"primary_key": "id"}})
    warehouse = engine.warehouse

    def run(lookml, **options):
        project.write("r.lkml", INCLUDE + lookml)
        return lookgen.verify(project=project.root, warehouse=warehouse, **options)

    run.engine = engine
    return run


def test_sound_fields_pass_and_those_that_need_looker_are_skipped(verify, project):
    project.write("manifest.lkml", 'constant: RATE { value: "2" }')
    result = verify(
        """view: +t {
          dimension: doubled { sql: ${n} * @{RATE} -- twice ;; }
          dimension: day { sql: ${made_date} ;; }
          dimension: size { case: { when: { sql: t.n > 1 ;; label: "Big" } } }
          measure: share { type: number sql: ${sum_n} / ${count} ;; }
          dimension: liquid { sql: {% parameter p %} ;; }
          dimension: through_liquid { sql: ${liquid} ;; }
          dimension: joined { sql: ${other.x} ;; }
        }
        view: parent { dimension: id {} }
        view: child { extends: [parent] sql_table_name: t ;; }
        view: derived { derived_table: { sql: SELECT 1 ;; } dimension: x {} }""",
        keys=True,
    )
    assert (result.outcome, result.counts) == (
        "passed",
        {"passed": 14, "failed": 0, "skipped": 4, "joins": 0, "keys": 1},
    )


def test_a_failure_is_narrowed_to_its_field(verify):
    result = verify(
        """view: +t {
          dimension: bad { sql: ${TABLE}.no_such_column ;; }
          measure: sum_bad { type: sum sql: ${bad} ;; }
        }
        view: +t { measure: once { type: sum_distinct sql: ${n} ;; sql_distinct_key: ${TABLE}.nope ;; } }
        view: gone { sql_table_name: no_such_table ;; dimension: x {} }"""
    )
    assert [(each.code, each.place, each.line) for each in result.findings] == [
        ("sql-failed", "r.lkml", 3),
        ("sql-failed", "r.lkml", 6),
        ("sql-failed", "r.lkml", 7),
    ]
    assert "no_such_column" in result.findings[0].message
    assert (result.needs_person, result.counts) == (True, {"passed": 9, "failed": 4, "skipped": 0, "joins": 0})


def test_keys_are_proved_only_on_request(verify):
    lookml = "view: +t { dimension: id { primary_key: no } dimension: n { primary_key: yes } }"
    assert verify(lookml).outcome == "passed"
    (finding,) = verify(lookml, keys=True).findings
    assert finding.message == "the primary key n of t is NULL in 1 row and repeats in 1 row, of 3"


def test_one_select_is_sent_for_a_view_and_nothing_else_ever(verify, monkeypatch):
    sent, query = [], Connection.query
    monkeypatch.setattr(Connection, "query", lambda self, sql: sent.append(sql) or query(self, sql))
    assert verify("view: +t { dimension: x { sql: 'a;b' ;; } }").outcome == "passed"
    assert len(sent) == 1
    assert verify("view: +t { dimension: x { sql: 1); DROP TABLE t; SELECT (1 ;; } }").outcome == "failed"
    assert all(sql.startswith("SELECT") and "DROP" not in sql for sql in sent)
