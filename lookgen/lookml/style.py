"""What is the same for every view of a run, and rendering with it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from lookgen.errors import SettingsError
from lookgen.lookml.inspection import Declared, declared_in
from lookgen.lookml.outline import LookmlSyntaxError
from lookgen.lookml.templates import SUFFIX, Templates
from lookgen.settings.model import Settings
from lookgen.sql import SqlSyntax


@dataclass(frozen=True)
class Style:
    settings: Settings
    sql: SqlSyntax
    templates: Templates
    inputs: tuple[str, ...]

    def piece(self, template: str, subject: object, declared: Declared | None = None, /, **values: object) -> str:
        """Renders part of a file. With a user's template, only reading that tells which fields it declares."""
        text = self.templates.render(template, subject, **values)
        if text and self.templates.custom:
            with refusing_invalid(f"template {template}{SUFFIX}, on {subject}, yields", text):
                found = declared_in(text)
            if declared:
                declared.dimensions += found.dimensions
                declared.measures += found.measures
        return text


@contextmanager
def refusing_invalid(who_yields: str, text: str) -> Iterator[None]:
    try:
        yield
    except LookmlSyntaxError as error:
        line = text.split("\n")[error.line - 1].strip()[:200]
        raise SettingsError(f"{who_yields} invalid LookML: {error}.\n    {line}\nNothing was written.") from None
