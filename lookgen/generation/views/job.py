"""What the views of one table share."""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from lookgen.catalog import Table
from lookgen.findings import Finding
from lookgen.generation.config import RunConfig
from lookgen.generation.views.leaves import Flattener
from lookgen.settings.options import TableOptions


class Refined(Struct, frozen=True):
    """What people's own LookML keeps from Looker's users in one generated view."""

    grants: Mapping[str, tuple[str, ...]] = {}  # by dimension, or "" for the whole view
    masks: frozenset[str] = frozenset()  # the dimensions whose SQL hides their column's value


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

    def warn(self, code: str, message: str, fix: str = "") -> None:
        self.findings.append(Finding(code, message, fix, str(self.table.name)))
