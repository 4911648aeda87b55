"""What the views of one table share."""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from lookgen.catalog import Table
from lookgen.findings import Finding
from lookgen.generation.config import RunConfig
from lookgen.generation.context import FieldContext
from lookgen.generation.views.leaves import Flattener
from lookgen.settings.options import TableOptions

RefinedGrants = Mapping[str, Mapping[str, tuple[str, ...]]]  # by view and dimension, or "" for the whole view


class UsersPart(Struct, gc=False):
    """What a user's template wrote, or a rule changed, for one column or else for the whole view."""

    text: str  # a column's stencil, or the view abridged
    field: FieldContext | None
    built_in: Sequence[str] = ()  # the fields in it that are lookgen's own


class TableJob(Struct):
    table: Table
    options: TableOptions
    config: RunConfig
    flattener: Flattener
    grains: dict[str, set[str]]  # timeframes that roll-ups need, by lower-case column or group
    refined_grants: RefinedGrants
    findings: list[Finding] = []
    users_parts: dict[str, list[UsersPart]] = {}  # by view
    has_unclaimed_names: bool = False  # and so perhaps one twice
    has_doubts: bool = False  # whether the file has to be checked, whatever the outline of those

    def warn(self, code: str, message: str, fix: str = "") -> None:
        self.findings.append(Finding(code, message, fix, str(self.table.name)))
