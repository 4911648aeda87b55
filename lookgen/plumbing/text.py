"""Wording that messages share."""

import codecs
import re
from bisect import bisect
from collections.abc import Iterable, Sequence
from difflib import get_close_matches, unified_diff
from itertools import takewhile

# These include the overrides of text direction, which make a reviewer see something else than is there.
CONTROL_CHARACTERS = r"\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufeff"
_LONGEST_VALUE = 120
_NEIGHBOURS = 6
_BLANKS = re.compile(f"[ {CONTROL_CHARACTERS}]+")
_CONTROL = re.compile(f"(?![\n\t])[{CONTROL_CHARACTERS}]")
_LOG_COMMAND = re.compile(r"(#)(#(?:vso)?\[)|^(\s*:)(:)", re.IGNORECASE | re.MULTILINE)

KEEPING_BAD_BYTES = "lookgen-keeping-bad-bytes"  # for `errors` in decoding


def _bad_bytes_spelled_out(error: UnicodeError) -> tuple[str, int]:
    """Spells out the bytes that are not UTF-8, so that two texts which differ only in those still differ."""
    assert isinstance(error, UnicodeDecodeError)
    return "".join(f"\ufffd{byte:02X}" for byte in error.object[error.start : error.end]), error.end


codecs.register_error(KEEPING_BAD_BYTES, _bad_bytes_spelled_out)


def inert(text: str) -> str:
    """Defuses the control characters and the CI log commands in a text.

    Names and comments come from the warehouse, and must not drive a terminal or a CI system's log.
    """
    return _LOG_COMMAND.sub(lambda match: " ".join(filter(None, match.groups())), _CONTROL.sub(" ", text))


def one_line(text: str) -> str:
    return (text if text.isprintable() and "  " not in text else _BLANKS.sub(" ", text)).strip()


def shown(name: object) -> str:
    """Writes a name as a message gives it: in quotes if it would not read as one word."""
    text = str(name)
    return text if re.fullmatch(r"[\w./-]+", text) else f'"{one_line(text)}"'


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or f'{noun}s'}"


def listed(names: Sequence[object], most: int | None = 8) -> str:
    head = ", ".join(map(shown, names[:most]))
    return head if most is None or len(names) <= most else f"{head} and {len(names) - most:,} more"


def either(words: Sequence[str]) -> str:
    return " or ".join(filter(None, (", ".join(words[:-1]), words[-1])))


def with_article(noun: str) -> str:
    return f"{'an' if noun[0] in 'aeio' else 'a'} {noun}"


def contrasted(before: str | None, after: str | None, at: tuple[int, int] | None = None) -> str:
    """Words an old and a new value as the end of a sentence.

    Of long ones, it gives the part where they begin to differ.

    `at` says where that is in each, if an earlier difference does not matter.
    """
    old, new = (one_line(text or "") for text in (before, after))
    if old == new:  # they differ only in blanks
        old, new, at = repr(before or "")[1:-1], repr(after or "")[1:-1], None
    skipped = [len(one_line((text or "")[:place])) for text, place in zip((before, after), at or (0, 0), strict=True)]
    shared = _shared_start(old[skipped[0] :], new[skipped[1] :])
    is_long = max(len(old), len(new)) > _LONGEST_VALUE
    was, now = (
        "not set" if given is None else excerpt(text, max(0, skip + shared - 30) if is_long else 0)
        for given, text, skip in zip((before, after), (old, new), skipped, strict=True)
    )
    return f"was {was}, and is now {now}"


def _shared_start(one: str, other: str) -> int:
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False)))


def excerpt(text: str, start: int = 0) -> str:
    part = "…" * bool(start) + text[start : start + _LONGEST_VALUE] + "…" * (len(text) > start + _LONGEST_VALUE)
    return f'"{part}"' if "`" in part or not part else f"`{part}`"


def file_diff(old: str, new: str, old_name: str, new_name: str) -> str:
    before, after = ([f"{line}\n" for line in text.splitlines()] for text in (old, new))
    return "".join(unified_diff(before, after, old_name if old else "/dev/null", new_name if new else "/dev/null"))


def suggestion(typed: str, known: Iterable[str]) -> str:
    """Gives a sentence that names the nearest known word, with a leading space, or nothing."""
    nearest = get_close_matches(typed.lower(), sorted(known), n=1)
    return f' Did you mean "{nearest[0]}"?' if nearest else ""


def is_typo_of(typed: str, known: str) -> bool:
    """Whether two words differ only in capitals and underscores, and by one wrong, extra, missing or swapped letter."""
    one, other = (word.lower().replace("_", "") for word in (typed, known))
    shared = _shared_start(one, other)
    one, other = one[shared:], other[shared:]
    is_swapped = one[:2] == other[1::-1] and one[2:] == other[2:]
    is_numbered = (one[:1] + other[:1]).isdigit()  # as hour2 and hour5 are
    return not is_numbered and (is_swapped or one[1:] in (other, other[1:]) or one == other[1:])


class Vocabulary:
    """Suggests among thousands of names. A mistyped one keeps its start or its end, so few need to be compared."""

    def __init__(self, known: Iterable[str]) -> None:
        self._by_start = sorted(set(known))
        self._by_end = sorted(name[::-1] for name in self._by_start)

    def suggestion(self, typed: str) -> str:
        def around(names: list[str], name: str) -> list[str]:
            return names[max(0, (place := bisect(names, name)) - _NEIGHBOURS) : place + _NEIGHBOURS]

        if len(self._by_start) <= 10 * _NEIGHBOURS:
            return suggestion(typed, self._by_start)
        ending_alike = (name[::-1] for name in around(self._by_end, typed.lower()[::-1]))
        return suggestion(typed, {*around(self._by_start, typed.lower()), *ending_alike})


def utf16_length(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2
