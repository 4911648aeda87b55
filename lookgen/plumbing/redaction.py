"""Keeps secrets out of the messages that drivers, git and services hand back."""

import re
from collections.abc import Iterable, Iterator, Mapping
from urllib.parse import quote

_SECRET_KEY = re.compile("pass|pwd|secret|token|key|credential|authorization", re.IGNORECASE)


def redact(text: str, secrets: Iterable[str | None]) -> str:
    spellings = {form for secret in secrets if secret for form in (secret, quote(secret, safe=""))}
    for secret in sorted(spellings, key=len, reverse=True):
        # A password of a letter or two would otherwise blank out parts of ordinary words.
        pattern = re.escape(secret) if len(secret) > 3 else rf"(?<!\w){re.escape(secret)}(?!\w)"
        text = re.sub(pattern, "***", text)
    return text


def secrets_in(options: Mapping[str, object]) -> Iterator[str]:
    """Yields the values of the driver options whose names suggest a secret."""
    for key, value in options.items():
        if isinstance(value, Mapping):
            yield from secrets_in(value)
        elif isinstance(value, str | int) and _SECRET_KEY.search(str(key)):
            yield str(value)
