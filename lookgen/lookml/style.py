"""What is the same for every view of a run, and rendering with it."""

from dataclasses import dataclass

from lookgen.errors import SettingsError
from lookgen.lookml.inspection import Declared, declared_in
from lookgen.lookml.outline import LookmlSyntaxError
from lookgen.lookml.templates import SUFFIX, Subject, Templates
from lookgen.settings.model import Settings
from lookgen.sql import SqlSyntax


@dataclass(frozen=True)
class Style:
    settings: Settings
    sql: SqlSyntax
    templates: Templates
    inputs: tuple[str, ...]

    def piece(self, template: str, subject: Subject, declared: Declared | None = None, /, **values: object) -> str:
        """Renders part of a file. With a user's template, only reading that tells which fields it declares."""
        text = self.templates.render(template, subject, **values)
        if text and self.templates.is_own(template):
            try:
                found = declared_in(text)
            except LookmlSyntaxError as error:
                raise invalid(f"template {template}{SUFFIX}, on {subject()}, yields", text, error) from None
            if declared:
                declared.add(found)
        return text


def invalid(who_yields: str, text: str, error: LookmlSyntaxError) -> SettingsError:
    line = text.split("\n")[error.line - 1].strip()[:200]
    return SettingsError(f"{who_yields} invalid LookML: {error}.\n    {line}\nNothing was written.")
