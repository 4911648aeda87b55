"""Writes docs/reference/findings.md from the list of codes. `make docs` runs this."""

from pathlib import Path

from lookgen.findings.codes import CODES_BY_TOPIC, Code

PAGE = Path(__file__).parents[1] / "docs/reference/findings.md"

_OPENING = """\
<!-- `make docs` writes this page from lookgen/findings/codes.py. -->
# Findings and holds

A finding is something that you should know of a run, and a hold is a reason why
[a merge waits for a person](../guides/unattended.md#when-a-merge-is-held). Each ends in its code, in brackets.

You can [silence a finding](checks.md#silencing-a-finding) by its code, unless this page says otherwise. You cannot
silence a hold.
"""


def page() -> str:
    heading = "\n## {}\n\n| Code | Cause | Mend |\n|---|---|---|\n"
    return _OPENING + "".join(
        heading.format(topic) + "".join(map(_row, codes)) for topic, codes in CODES_BY_TOPIC.items()
    )


def _row(code: Code) -> str:
    facts = (
        code.cause,
        code.details,
        "It holds no merge." * code.breaks_nothing,
        "A new one holds a merge even as a warning." * code.not_understood,
        "It cannot be silenced." * code.cannot_be_ignored,
    )
    return f"| `{code.name}` | {' '.join(filter(None, facts))} | {code.mend} |\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8", newline="\n")
