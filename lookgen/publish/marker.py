"""The comment that starts a pull request's description, and lists what closing that pull request declines.

The branch's commits say the same, so the list is a copy, for when the service no longer has them.
"""

import re
from collections.abc import Iterable
from itertools import islice

from lookgen.planning.deeds import DIGEST_LENGTH, Deed

OPENING = "<!-- lookgen change "
WITHDRAWN = "Closed by lookgen: the target branch matches the warehouse again."
_LIST = re.compile(rf"{OPENING}list: (?P<digests>[0-9a-f]*) -->")
_MOST_DIGESTS = 130  # a description on Azure DevOps has only about 3,400 characters


def marker_for(deeds: Iterable[Deed]) -> str:
    digests = sorted(each.digest for each in islice(deeds, _MOST_DIGESTS + 1))
    return f"{OPENING}list: {''.join(digests) if len(digests) <= _MOST_DIGESTS else 'too long'} -->"


def listed_in(description: str) -> frozenset[str] | None:
    """Reads the digests in a description. Gives None if the list was too long, is an earlier release's, or is gone."""
    found = _LIST.search(description)
    return frozenset(re.findall(f".{{{DIGEST_LENGTH}}}", found["digests"])) if found else None


def is_cut_short(description: str) -> bool:
    """Whether a description ends within lookgen's comment, as it may in a list of pull requests."""
    return OPENING in description and " -->" not in description
