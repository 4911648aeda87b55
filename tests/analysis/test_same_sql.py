import random
import subprocess
import sys

import duckdb
import pytest
from sqlglot.parser import Parser

from lookgen.analysis.compare.sql import inputs_of, meaning_of, table_meaning
from lookgen.analysis.verify.compiling import may_start_a_statement
from lookgen.warehouse.dialects import DIALECTS, dialect_named
from lookgen.warehouse.tokens import Sort, names_in, tokens_of

EVERY = [None, *(dialect.name for dialect in DIALECTS)]


def syntax_of(dialect):
    return dialect_named(dialect).sql if dialect else None


def are_same(old, new, dialect):
    return meaning_of(old, syntax_of(dialect)) == meaning_of(new, syntax_of(dialect))


@pytest.mark.parametrize("dialect", EVERY)
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("cast(${TABLE}.a as decimal(10,2))", "CAST( ${TABLE}.A AS DECIMAL(10, 2) )"),
        ("extract(year from ${a}) + interval '1' day", "EXTRACT(YEAR FROM ${a}) + INTERVAL '1' DAY"),
        ("select a, t.b total from s.t t", "SELECT\n  A,\n  t.B AS TOTAL -- why\nFROM s.t AS t"),
        ("select a from t join u using (id) order by a", "SELECT a FROM t INNER JOIN u USING (ID) ORDER BY a ASC"),
        ("select a from t left join u on t.a=u.a", "SELECT a FROM t LEFT OUTER JOIN u ON (t.a = u.a)"),
        ("select a from t where a>1 and b!=-2 or c", "SELECT a FROM t WHERE ((a > 1) AND (b <> -2)) OR c"),
        ("sum(a) over (order by b rows unbounded preceding)", "SUM(A) OVER (ORDER BY B ROWS UNBOUNDED PRECEDING)"),
        ("${TABLE}.a", "(${TABLE}.a)"),
        ("${a} + ${b} * 2", "((${a}) + (${b} * 2))"),
        ("${a} - ${b} - 1", "(${a} - ${b}) - 1"),
        ("{% raw %} select a from t {% endraw %}", "SELECT A FROM t"),
        ("count(distinct a)", "COUNT(DISTINCT(a))"),
        ("case when a then'x' end", "CASE WHEN (a) THEN 'x' END"),
        ("${a.x} = ${b.x} and ${a.y} = ${b.y}", "(${b.y} = ${a.y}) AND (${a.x} = ${b.x})"),
        (
            "select a from t where {% condition f %} b {% endcondition %}",
            "SELECT A\nFROM t\nWHERE {% condition f %} B {% endcondition %}",
        ),
        ("{% if x %} a::int {% else %} max(b) {% endif %}", "{% if x %} a::INT {% else %} MAX(b) {% endif %}"),
    ],
)
def test_a_formatters_work_is_the_same_sql(old, new, dialect):
    assert are_same(old, new, dialect)


@pytest.mark.parametrize("dialect", EVERY)
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("(a + b) * c", "a + b * c"),
        ("a - (b - c)", "a - b - c"),
        ("a * (b / c)", "a * b / c"),
        ("(a or b) and c", "a or b and c"),
        ("not (a and b)", "not a and b"),
        ("(not a) is null", "not a is null"),
        ("(a || b) + c", "a || b + c"),
        ("(a + b)::int", "a + b::int"),
        ("(-a)::text", "-a::text"),
        ("a between b and (c and d)", "a between b and c and d"),
        ("(${TABLE}.a).b", "${TABLE}.a.b"),
        ("({{ x }}) * 2", "{{ x }} * 2"),
        ("(@{x}) * 2", "@{x} * 2"),
        ("(${a} = ${b} and ${c}) = ${d}", "${a} = ${b} and ${c} = ${d}"),
        ("select a from t order by (1)", "select a from t order by 1"),
        ("(select a from t limit 1) union all (select b from u) limit 1", "select a from t union all select b from u"),
        ("select a, b from t", "select a b from t"),
        ("select a from t join u using (a)", "select a from t join u using a"),
        ("with c as (select 1) select * from c", "with c (select 1) select * from c"),
        ("select a as year from t", "select a year from t"),
        ("select a from t", "select a from t;"),
        ("max(a)", "max(a"),
        ("cast(a as int)", "cast(a as bigint)"),
        ("cast(a as float)", "cast(a as double)"),
        ("log(a)", "ln(a)"),
        ("1.0", "1.00"),
        ("1e5", "1 e5"),
        ("a = 'x'", "a = 'X'"),
        ("'a  b'", "'a b'"),
        ("'a -- b'", "'a '"),
        ("${TABLE}.v:Key", "${TABLE}.v:key"),
        ("select v:a[0].Key::string from t", "select v:a[0].key::string from t"),
        ("${payload}.Key", "${payload}.key"),
        ("select t.j.Key from t", "select t.j.key from t"),
        ("select e.Key from t, unnest(t.j) as e", "select e.key from t, unnest(t.j) as e"),
        ("select to_json(s) from (select a as Key from t) s", "select to_json(s) from (select a as key from t) s"),
        ("${a}", "${A}"),
        ("{{ a }}", "{{ A }}"),
        ("t_{{ a }}", "t_ {{ a }}"),
        ("a -- {% if x %}\n + b -- {% endif %}", "a + b"),
        ("a -- b\n {%- if x %} + 1 {% endif %}", "a\n {%- if x %} + 1 {% endif %}"),
        ("{% if x %}'a{% else %}'b{% endif %}  c' || ''", "{% if x %}'a{% else %}'b{% endif %} c' || ''"),
        ("select /*+ one */ a from t", "select /*+ other */ a from t"),
        ("-- if prod -- a\n-- if dev -- b", "-- if prod -- c\n-- if dev -- b"),
        ("'never closed  a", "'never closed a"),
    ],
)
def test_sql_that_may_give_another_result_is_different(old, new, dialect):
    assert not are_same(old, new, dialect)


@pytest.mark.parametrize(
    ("old", "new", "same_in"),
    [
        ("select a from s.Orders", "select a from s.orders", "databricks snowflake redshift postgres trino duckdb"),
        ("select a from Orders", "select a from orders", "databricks snowflake redshift postgres trino duckdb"),
        ("select T.a from s T", "select t.a from s t", "databricks snowflake bigquery redshift postgres trino duckdb"),
        ('select "A" from t', 'select "a" from t', "redshift trino duckdb"),
        ("select a, from t", "select a from t", "snowflake bigquery duckdb"),
        ("select a # it's\nfrom t", "select a from t", "bigquery mysql"),
        ("select a // b\nfrom t", "select a from t", "snowflake"),
    ],
)
def test_the_dialect_decides_what_may_differ(old, new, same_in):
    assert {dialect for dialect in EVERY if are_same(old, new, dialect)} == set(same_in.split())


@pytest.mark.parametrize("dialect", [None, "bigquery"])
def test_a_tables_name_keeps_its_case_however_it_is_written(dialect):
    syntax = syntax_of(dialect)
    for name in ("Orders", "my-project.sales.Orders", "`p.s.Orders`", "Orders -- why", "{{ s }}.Orders"):
        assert table_meaning(name, syntax) != table_meaning(name.lower(), syntax)
        assert not are_same(f"select a from {name}", f"select a from {name.lower()}", dialect)
    assert table_meaning("s.t -- why", syntax) == table_meaning("s.t", syntax)


def test_where_warehouses_end_a_string_differently_the_rest_is_taken_as_written():
    assert not are_same(r"'a\'  b' || 'c\' || d", r"'a\' b' || 'c\' || d", None)


def test_brackets_that_are_taken_for_redundant_change_no_result():
    chance = random.Random(1)
    forms = [
        *(f"{{}} {operator} {{}}" for operator in ("+", "-", "*", "/", "%", "=", "<", "and", "or", "||", "&", "^")),
        *("not {}", "- {}", "{} is null", "{} is not null", "{}::int", "{} between {} and {}", "{} not in ({}, 2)"),
        *("coalesce({}, {})", "case when {} then {} end", "{} is distinct from {}"),
    ]

    def written(depth):
        """With every bracket, and without some."""
        if not depth or chance.random() < 0.2:
            return (name := chance.choice("abc")), name
        form, parts = chance.choice(forms), [written(depth - 1) for _ in range(3)]
        full, bare = (form.format(*each) for each in zip(*parts, strict=True))
        return f"({full})", f"({bare})" if chance.random() < 0.4 else bare

    def result(sql):
        try:
            return repr(db.sql(f"select {sql} from (values (1, 0, 3), (5, 2, null), (0, 7, 2)) t(a, b, c)").fetchall())
        except duckdb.Error:
            return None

    pairs = [pair for pair in (written(3) for _ in range(500)) if pair[0] != pair[1] and are_same(*pair, "duckdb")]
    assert len(pairs) > 50
    with duckdb.connect() as db:
        assert [pair for pair in pairs if result(pair[0]) != result(pair[1])] == []


def test_inputs_are_found_in_strings_and_not_in_comments():
    assert inputs_of("${TABLE}.A || '${b}' -- ${c}", None) == {"${TABLE}.a", "${b}"}


def test_lookers_pieces_are_whole_tokens():
    found = [
        (token.sort, token.text) for token in tokens_of("${a.b} t_@{c} {{ 'it\"s' }} '{{ x['y'] }}' /* z */ , 'open")
    ]
    assert found == [
        (Sort.SUBSTITUTION, "${a.b}"),
        (Sort.OPAQUE, "t_@{c}"),
        (Sort.OPAQUE, "{{ 'it\"s' }}"),
        (Sort.STRING, "'{{ x['y'] }}'"),
        (Sort.COMMENT, "/* z */"),
        (Sort.MARK, ","),
        (Sort.UNREAD, "'open"),
    ]


def test_names_in_strings_comments_and_substitutions_are_not_names():
    assert names_in("a.b + f(c) + ${d.e} + 'g.h' + \"i\".j -- k.l") == ({"c"}, {"a", "i"})


@pytest.mark.parametrize(
    "sql",
    [
        *("1; DROP t", "'a'; DROP t", "1 --x; DROP t", "1 -- x\r; DROP t", "1 -- x\r'\n; DROP t --'", "'open; DROP t"),
        *(r"'a\'; DROP t --'", "$$'$$; DROP t --'", "/* ' */; DROP t --'", "'{{'; DROP t --}}'", "1 # '\n; DROP t --'"),
        *('""" " """; DROP t --"', "SHOW a; DROP t", "{# ; #}"),
    ],
)
def test_a_semicolon_that_some_warehouse_may_act_on_is_seen(sql):
    assert may_start_a_statement(sql)


@pytest.mark.parametrize("sql", ["a", "'a;b'", '"a;b"', "a -- b; c\r\n"])
def test_a_semicolon_in_a_plain_string_or_comment_starts_nothing(sql):
    assert not may_start_a_statement(sql)


def test_the_parser_gives_up_before_its_work_outgrows_the_text(monkeypatch):
    steps, advance = [], Parser._advance
    monkeypatch.setattr(Parser, "_advance", lambda *given, **named: (steps.append(1), advance(*given, **named))[1])
    sql = "select a from t" + " join u" * 40
    assert are_same(sql, sql.replace("join", "JOIN"), "postgres")
    assert len(steps) < 200 * len(sql)


def test_equal_or_plain_sql_is_compared_without_sqlglot(tmp_path):
    view = """view: v {{
      derived_table: {{ sql: SELECT a, b -- why\n FROM t ;; }}
      dimension: a {{ label: "{0}" sql: ${{TABLE}}.{0} ;; }}
      dimension: b {{ label: "{0}" case: {{ when: {{ sql: ${{a}} > 1 ;; label: "x" }} }} }}
    }}"""
    for side in ("a", "A"):
        (tmp_path / f"{side}{side == 'a'}").mkdir()
        (tmp_path / f"{side}{side == 'a'}" / "m.model.lkml").write_text(view.format(side))
    script = "import lookgen, sys; print(lookgen.diff('aTrue', 'AFalse').outcome, 'sqlglot' in sys.modules)"
    ran = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert ran.stdout.split() == ["passed", "False"]
