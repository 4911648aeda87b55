"""Writes exposures as the YAML that dbt reads."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, replace
from math import inf
from typing import Any

from lookgen.lookml.spelling import short_hash
from lookgen.result import DbtExposure
from lookgen.text import one_line

_HEADER = "# Written by `lookgen exposures`. Run that again, rather than edit this file.\n"
_STARTS_JINJA = re.compile(r"\{(?=[{%#])")


def with_fit_names(exposures: Iterable[DbtExposure]) -> list[DbtExposure]:
    """Sorts them, and gives each a name that dbt accepts and that no other has."""
    pairs = [(re.sub(r"\W", "_", each.name, flags=re.ASCII).lower(), each) for each in exposures]
    claims = Counter(name for name, _ in pairs)
    named = (
        replace(each, name=name if claims[name] == 1 else f"{name}_{short_hash(repr(each), 6)}") for name, each in pairs
    )
    return sorted({each.name: each for each in named}.values(), key=lambda each: each.name)


def as_document(exposures: Iterable[DbtExposure]) -> str:
    """It is all ASCII, so that a shell saves the same bytes in any locale."""
    import yaml

    entries = [{key: value for key, value in asdict(each).items() if value != ""} for each in exposures]
    document = {"version": 2, "exposures": _as_text(entries)}
    return _HEADER + yaml.safe_dump(document, sort_keys=False, width=inf).rstrip("\n")


def _as_text(value: Any) -> Any:
    """dbt renders every string as Jinja, so a brace that would open a tag is printed by one."""
    if isinstance(value, dict):
        return {key: _as_text(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_as_text, value))
    return _STARTS_JINJA.sub("{{ '{' }}", one_line(value))
