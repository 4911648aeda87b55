import lkml
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lookgen.lookml.parser import LookmlSyntaxError, may_declare, may_declare_any, parse

TEXT = """# Above.
view: +orders { # Beside.
  label: "A \\"b\\" # c"
  dimension: id {
    sql: a; # b
      'c' ;;
    filters: [, x: "1", # Within.
      y: "2",]
  }
}
"""


def test_each_part_knows_its_value_its_line_and_its_text():
    (view,) = parse(TEXT, "o.lkml")
    label, dimension = view.children
    sql, filters = dimension.children
    assert (view.name, view.is_refinement, view.path) == ("orders", True, "o.lkml")
    assert [(node.line, node.value) for node in (label, sql)] == [(3, 'A \\"b\\" # c'), (5, "a; # b\n      'c'")]
    assert [(item.line, item.key, item.value) for item in filters.items] == [(7, "x", "1"), (8, "y", "2")]
    assert TEXT[dimension.start : dimension.end].splitlines()[::5] == ["dimension: id {", "  }"]
    assert list(view.comments()) == ["# Beside.", "# Within."]


GAPS = st.sampled_from([" ", "\n", "  # view: no {\n", "\n\n"])
WORDS = st.sampled_from(["a", "b_1", "yes"])
VALUES = st.one_of(
    st.tuples(st.just("type"), WORDS).map("type: {0[1]}".format),
    st.sampled_from(['label: "view: q {"', 'description: "# ;; }"', "sql: a; '#' } ;;", "tags: [a, b]"]),
)
FIELDS = st.builds(
    lambda name, values, gap: f"dimension: {name} {{ {gap.join(values)} }}",
    WORDS,
    st.lists(VALUES, max_size=3, unique_by=lambda value: value.partition(":")[0]),
    GAPS,
)
FILES = st.lists(st.builds("view: {0} {{{1}{2}{1}}}".format, WORDS, GAPS, FIELDS), max_size=3).map("\n".join)


@given(FILES)
def test_it_reads_what_lkml_reads(text):
    def plain(node):
        if node.children is not None:
            return {"name": node.value} | {each.key: plain(each) for each in node.children}
        return node.value if node.items is None else [item.value for item in node.items]

    theirs = [{"name": view["name"], "dimension": view["dimensions"][0]} for view in lkml.load(text).get("views", [])]
    assert list(map(plain, parse(text))) == theirs
    assert {view["name"] for view in theirs} <= set(may_declare(text, "view"))


@pytest.mark.parametrize("gap", ["", " ", "\n", " # why\n"])
def test_one_pass_finds_any_of_several_keys_whatever_stands_before_its_colon(gap):
    keys = "test", "extends"
    assert may_declare_any(f"view: a {{ extends{gap}: [b] }}", keys)
    assert not may_declare_any('view: a { label: "test extends" }', keys)


def test_lists_that_read_alike_each_have_their_own_places():
    first, second = parse("tags: [a, b]\ntags: [a, b]")
    assert [item.line for item in (*first.items, *second.items)] == [1, 1, 2, 2]


@pytest.mark.parametrize(
    "text", ['label: "' + '\\"' * 200_000, "sql: " + "; " * 200_000, "a: [" + "b, " * 200_000], ids=len
)
def test_a_huge_value_that_never_ends_is_refused(text):
    with pytest.raises(LookmlSyntaxError):
        parse(text)
