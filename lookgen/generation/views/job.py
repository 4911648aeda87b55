"""What the views of one table share."""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from lookgen.catalog import Table
from lookgen.findings import Finding
from lookgen.generation.config import RunConfig
from lookgen.generation.views.leaves import Flattener
from lookgen.settings.options import TableOptions

RefinedGrants = Mapping[str, Mapping[str, tuple[str, ...]]]  # by view and dimension, or "" for the whole view


class TableJob(Struct):
    table: Table
    options: TableOptions
    config: RunConfig
    flattener: Flattener
    grains: dict[str, set[str]]  # timeframes that roll-ups need, by lower-case column or group
    refined_grants: RefinedGrants
    findings: list[Finding] = []
    has_users_template: bool = False  # one has written part of the file

    def render(self, template: str, values: Sequence[object], column: str = "") -> str:
        templates = self.config.templates
        self.has_users_template |= template in templates.own
        return templates.render(template, values, self.table.name, column)

    def warn(self, code: str, message: str, fix: str = "") -> None:
        self.findings.append(Finding(code, message, fix, str(self.table.name)))
