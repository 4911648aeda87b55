import re
from pathlib import Path

import lookgen


def test_no_pattern_repeats_a_group_possessively():
    """Before Python 3.11.5 that matches wrongly. An atomic group around a greedy repeat means the same."""
    files = Path(lookgen.__file__).parent.rglob("*.py")
    lines = ((path.name, line) for path in files for line in path.read_text().splitlines())
    assert [each for each in lines if re.search(r"(?<!\\)\)(?:[*+?]|\{[\d,]+\})\+", each[1])] == []
