from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from lookgen.plumbing.text import utf16_length
from lookgen.report.markdown import as_text, describe
from tests.support.workspace import table

MARKUP = [
    "`",
    "``",
    "*",
    "_",
    "[a](b)",
    "<b>",
    "@me",
    "#1",
    "!",
    '"',
    " ",
    "a",
    "\\",
    "(",
    ")",
    ".",
    "http://x.y",
]


@given(st.lists(st.sampled_from(MARKUP), max_size=8).map("".join))
def test_any_text_stays_text(text):
    (inline,) = MarkdownIt().parseInline(as_text(f"column {text} is added"))
    assert {token.type for token in inline.children} <= {"text", "code_inline"}
    outside_code = "".join(token.content for token in inline.children if token.type == "text")
    assert not set(outside_code) & set("@#<[*_`/")


def test_a_long_description_fits_and_leads_with_what_matters(project):
    project.build(table("orders", "id integer, coupon text, n integer"))
    added = [table(f"😀{index}" * 5, "id integer") for index in range(300)]
    text = describe(project.plan(table("orders", "id integer, n bigint"), *added), [], 4000, utf16_length)
    assert 3000 < len(text.encode("utf-16-le")) // 2 <= 4000
    assert text.index("### Removed") < text.index("coupon") < text.index("### Retyped") < text.index("### Added")
    assert text.rstrip().endswith("more")
