"""Holds what the views of one table share."""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from lookgen.catalog import Table
from lookgen.findings import Finding, Severity
from lookgen.generation.config import RunConfig
from lookgen.generation.views.leaves import Flattener
from lookgen.settings.options import TableOptions


class WrittenField(Struct, frozen=True):
    """Describes a dimension or a group that people write where they refine or extend a generated view."""

    name: str
    names: frozenset[str]  # with a group's timeframes spelled out
    heir: str  # the view that has it; empty in a refinement
    has_sql: bool
    column: str  # in lower case, if its SQL only selects one
    is_hidden: bool
    is_hidden_everywhere: bool  # by a refinement that every model of the view has


class Refined(Struct, frozen=True):
    """Holds what people's own LookML says of one generated view."""

    grants: Mapping[str, tuple[str, ...]] = {}  # by dimension, or "" for the whole view
    masks: frozenset[str] = frozenset()  # the dimensions whose SQL hides their column's value
    fields: Mapping[str, Sequence[WrittenField]] = {}  # by name
    selecting: Mapping[str, Sequence[WrittenField]] = {}  # by the column that they only select


Refinements = Mapping[str, Refined]  # by view
UNREFINED = Refined()


class TableJob(Struct):
    table: Table
    options: TableOptions
    config: RunConfig
    flattener: Flattener
    grains: dict[str, set[str]]  # timeframes that roll-ups need, by lower-case column or group
    refinements: Refinements
    findings: list[Finding] = []
    has_users_template: bool = False  # one has written part of the file

    def render(self, template: str, values: Sequence[object], column: str = "") -> str:
        templates = self.config.templates
        self.has_users_template |= template in templates.own
        return templates.render(template, values, self.table.name, column)

    def warn(self, code: str, message: str, fix: str = "", severity: Severity = Severity.WARNING) -> None:
        self.findings.append(Finding(code, message, fix, str(self.table.name), severity=severity))
