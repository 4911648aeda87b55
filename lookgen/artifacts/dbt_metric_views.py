"""Gets the YAML out of a model that is materialized as a metric view."""

import re

_JINJA = re.compile(r"\{\{.*?(?:\}\}|\Z)|\{%.*?(?:%\}|\Z)|\{#.*?(?:#\}|\Z)", re.DOTALL)


def without_jinja(code: str) -> str:
    """Takes the Jinja out of code that dbt has not compiled. A name that Jinja would have made is then missing."""
    return _JINJA.sub(_stand_in, code)


def _stand_in(jinja: re.Match[str]) -> str:
    """Gives a placeholder for an expression within a line, and nothing for one that starts a line, as config() does."""
    is_value = jinja[0].startswith("{{") and jinja.string[jinja.start() - 1 : jinja.start()] not in ("", "\n")
    return "_jinja_" if is_value else ""
