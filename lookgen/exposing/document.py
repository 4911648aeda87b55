"""Writes exposures as the YAML that dbt reads."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from math import inf

from lookgen.lookml.spelling import short_hash
from lookgen.plumbing.text import one_line
from lookgen.result.items import DbtExposure

_HEADER = "# Written by `lookgen exposures`. Run that again, rather than edit this file."
_STARTS_JINJA = re.compile(r"\{(?=[{%#])")


def with_fit_names(exposures: Iterable[DbtExposure]) -> list[DbtExposure]:
    """Sorts them, and gives each a name that dbt accepts and that no other has."""
    pairs = [(re.sub(r"\W", "_", each.name, flags=re.ASCII).lower(), each) for each in exposures]
    claims, spellings = Counter(name for name, _ in pairs), Counter(each.name for _, each in pairs)

    def suffix(exposure: DbtExposure) -> str:
        """Hashes the name alone where that tells it apart, so that an edit does not rename the exposure."""
        return short_hash(exposure.name if spellings[exposure.name] == 1 else repr(exposure), 6)

    named = (replace(each, name=name if claims[name] == 1 else f"{name}_{suffix(each)}") for name, each in pairs)
    return sorted({each.name: each for each in named}.values(), key=lambda each: each.name)


def as_document(exposures: Sequence[DbtExposure]) -> str:
    """Writes the YAML in ASCII alone, so that a shell saves the same bytes in any locale."""
    lines = [_HEADER, "version: 2", "exposures:" if exposures else "exposures: []"]
    for exposure in exposures:
        first, *others = _lines(exposure)
        lines += [f"- {first}", *(f"  {line}" for line in others)]
    return "\n".join(lines)


def _lines(exposure: DbtExposure) -> Iterator[str]:
    for key, value in vars(exposure).items():
        if isinstance(value, dict):
            yield from (f"{key}:", *(f"  {name}: {_scalar(text)}" for name, text in value.items()))
        elif isinstance(value, list):
            yield from (f"{key}:" if value else f"{key}: []", *(f"- {_scalar(text)}" for text in value))
        elif value:
            yield f"{key}: {_scalar(value)}"


@lru_cache(maxsize=1 << 14)  # most recur, and PyYAML is slow to write
def _scalar(text: str) -> str:
    """Writes a string for YAML. dbt renders it as Jinja, so a brace that would open a tag is printed by one."""
    import yaml

    literal = _STARTS_JINJA.sub("{{ '{' }}", one_line(text))
    return yaml.safe_dump([literal], width=inf).removeprefix("- ").rstrip("\n")
