"""What templates see, as `view`, `field` and `measure`. Every value is ready to be placed."""

import dataclasses
import re
from dataclasses import dataclass

from lookgen.lookml.field_names import Claims
from lookgen.lookml.spelling import lookml_name


@dataclass(slots=True)
class Field:
    name: str
    kind: str
    column: str
    sql_type: str
    sql: str
    ref: str
    operand: str
    label: str
    description: str
    timeframes: tuple[str, ...]
    convert_tz: bool
    primary_key: bool
    hidden: bool
    measures: tuple[str, ...]
    suggestions: tuple[str, ...]

    @property
    def parameters(self) -> list[str]:
        """The lines that every kind of dimension has in common."""
        lines = []
        if self.primary_key:
            lines.append("primary_key: yes")
        if self.hidden:
            lines.append("hidden: yes")
        if self.label:
            lines.append(f'label: "{self.label}"')
        if self.description:
            lines.append(f'description: "{self.description}"')
        if self.suggestions:
            lines.append('suggestions: ["' + '", "'.join(self.suggestions) + '"]')
        return lines

    @property
    def filterable(self) -> bool:
        """In `filters: [sql: "yes"]` a parser sees the start of SQL, not a field."""
        return not re.fullmatch(r"(sql|expression)(_\w+)?|html", self.name)


@dataclass(frozen=True)
class Measure:
    """One that a rule asks for, beyond those that its kind's template has."""

    prefix: str
    title: str
    type: str
    sql: str
    convert_tz: bool = True


@dataclass(frozen=True)
class MetricMeasure:
    name: str
    type: str
    sql: str
    label: str
    description: str
    hidden: bool


@dataclass
class View:
    name: str
    catalog: str
    schema: str
    table: str
    sql_table_name: str
    label: str
    comment_lines: list[str]
    fields: list[Field]
    drill_fields: list[str]
    key_name: str  # of the hidden key dimension, if the key needs one
    key_sql: str
    _claims: Claims  # of whichever column is being rendered; else of the view
    dimensions: list[str] = dataclasses.field(default_factory=list)
    measures: list[str] = dataclasses.field(default_factory=list)

    def claim(self, wanted: str) -> str:
        """A name that no other field has: `wanted` if possible, and the same one on every run."""
        return self._claims.claim(lookml_name(str(wanted), "field"))
