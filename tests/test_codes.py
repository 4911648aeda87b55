"""The source, the list of codes and docs/reference/findings.md have the same codes."""

import re
from pathlib import Path

import pytest

from lookgen.findings.codes import CODES, CODES_BY_TOPIC
from tests.findings_page import PAGE, page
from tests.support.emitted_codes import emitted_codes

PACKAGE = Path(__file__).parents[1] / "lookgen"


def test_the_list_has_just_the_codes_that_the_source_reports():
    emitted = emitted_codes({path.relative_to(PACKAGE): path.read_text() for path in PACKAGE.rglob("*.py")})
    unlisted = {code: place for code, place in emitted.items() if code not in CODES}
    assert not unlisted, "Write each code out in full, add its line to lookgen/findings/codes.py, and run `make docs`."
    assert CODES.keys() - emitted.keys() == set(), "Nothing reports these."


def test_the_page_is_made_from_the_list():
    assert PAGE.read_text(encoding="utf-8") == page(), "Run `make docs`."


def test_each_code_is_listed_once_with_one_sentence_for_its_cause_and_one_for_its_mend():
    assert len(CODES) == sum(map(len, CODES_BY_TOPIC.values()))
    texts = [text for code in CODES.values() for text in (code.cause, code.mend)]
    assert [text for text in texts if not text.endswith(".") or re.search(r"\. |\|", text)] == []


@pytest.mark.parametrize(
    ("source", "codes"),
    [
        ("Finding('new', 'It is new.')", {"new"}),
        ("Finding(message='m', code='new-one' if x else 'new-two')", {"new-one", "new-two"}),
        ("NEW = 'new-one'\ndef f(): return Finding(NEW)", {"new-one"}),
        ("def warn(self, table, code): Finding(code)\njob.warn(table, 'new-one')", {"new-one"}),
        ("def hold(code): Finding(f'held-{code}')\nhold('new')", {"held-new"}),
        ("class Hold(Finding): pass\nHold('held-new')", {"held-new"}),
        ("Finding(f'unknown-{key}')", {"f'unknown-{key}'"}),
        ("def f():\n for code in codes(): Finding(code)", {"code"}),
    ],
)
def test_no_way_of_reporting_a_code_goes_unseen(source, codes):
    assert emitted_codes({Path("a.py"): f"class Finding:\n code: str\n{source}"}).keys() == codes
