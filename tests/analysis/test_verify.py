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
        view: derived { derived_table: { sql: SELECT 1 AS x ;; } dimension: x {} }""",
        keys=True,
    )
    assert (result.outcome, result.counts) == (
        "passed",
        {"passed": 15, "failed": 0, "skipped": 3, "joins": 0, "keys": 1},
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


def test_a_bare_name_that_a_join_makes_ambiguous_fails(verify):
    view = "view: +t { dimension: twice { sql: n * 2 ;; } }"
    assert verify(view).outcome == "passed"
    (finding,) = verify(
        view + "explore: t { join: other { from: t fields: [] sql_on: ${t.id} = ${other.id} ;; } }"
    ).findings
    assert finding.message.startswith("dimension twice of t, with the joins of explore t: ")


def test_a_measure_that_aggregates_nothing_fails_unless_it_requires_its_dimension(verify):
    (finding,) = verify("view: +t { measure: bare { type: number sql: ${n} ;; } }").findings
    assert finding.message.startswith("measure bare of t: ")
    assert verify("view: +t { measure: bare { type: number sql: ${n} ;; required_fields: [n] } }").findings == []


@pytest.mark.parametrize(
    ("explore", "lines"),
    [
        ("sql_always_where: ${n} > 1 AND {% condition t.n %} ${TABLE}.n {% endcondition %} ;;", []),
        ("sql_always_having: ${count} > 1 ;; sql_always_where: {{ _user_attributes['a'] }} = nope ;;", []),
        ("sql_always_where: ${TABLE}.nope > 1 ;;", [2]),
        ("sql_always_where: {%if t.n._is_filtered%} ${n} > 1 AND {%endif%} nope ;;", [2]),
        ("sql_always_having: SUM(nope) > 1 ;;", [2]),
        ("sql_always_where: n > 1 ;; join: u { from: t sql_on: ${t.id} = ${u.id} ;; }", [2]),
        ("join: u { from: t sql_on: ${t.id} = ${u.id} ;;\n sql_where: ${u.n} > u.nope ;; }", [3]),
        ("sql_always_where: ${bad} > 1 ;; }\n view: +t { dimension: bad { sql: nope ;; }", [3]),
    ],
)
def test_the_conditions_of_an_explore_are_compiled_with_its_joins(verify, explore, lines):
    assert [each.line for each in verify(f"explore: t {{ {explore} }}").findings] == lines


DERIVED = """explore: t {}
view: big { derived_table: { sql: SELECT n FROM ${t.SQL_TABLE_NAME} WHERE {% condition f %} n {% endcondition %} ;; }
  filter: f {} dimension: n { primary_key: yes } }
view: again { derived_table: { sql: SELECT big.n FROM ${big.SQL_TABLE_NAME} ;; } dimension: n {} }
view: native { derived_table: { explore_source: t { column: n {} column: rows_seen { field: t.count }
  derived_column: more { sql: rows_seen + 1 ;; } } } dimension: more {} }"""


@pytest.mark.parametrize(
    ("old", "new", "line"), [("SELECT big.n", "SELECT big.nope", 5), ("dimension: more {}", "dimension: less {}", 7)]
)
def test_derived_tables_are_compiled_with_those_that_they_read(verify, old, new, line):
    result = verify(DERIVED, keys=True)
    assert (result.counts["skipped"], [each.code for each in result.findings]) == (0, ["key-not-unique"])
    assert [(each.code, each.line) for each in verify(DERIVED.replace(old, new)).findings] == [("sql-failed", line)]


def test_a_derived_table_cannot_change_data(verify):
    verify("view: d { derived_table: { sql: DELETE FROM t RETURNING id ;; } dimension: id {} }")
    (finding,) = verify(
        "view: +t { dimension: id { primary_key: no } dimension: n { primary_key: yes } }", keys=True
    ).findings
    assert finding.message.endswith("of 3")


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
