"""What the views of one table share."""

from collections.abc import Mapping

from msgspec import Struct

from lookgen.catalog import Table
from lookgen.findings import Finding
from lookgen.generation.config import RunConfig
from lookgen.generation.views.leaves import Flattener
from lookgen.generation.views.outlines import UsersPart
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
    users_parts: dict[str, list[UsersPart]] = {}  # by view
    has_doubts: bool = False  # whether the file has to be checked, whatever the outline of those

    def warn(self, code: str, message: str, fix: str = "") -> None:
        self.findings.append(Finding(code, message, fix, str(self.table.name)))
