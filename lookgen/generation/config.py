"""Holds what is the same for every table of a run."""

from msgspec import Struct

from lookgen.generation.templates import Templates
from lookgen.settings.model import Settings
from lookgen.stored.ledger import Ledger
from lookgen.warehouse.syntax import SqlSyntax


class RunConfig(Struct, frozen=True):
    settings: Settings
    sql: SqlSyntax
    templates: Templates
    inputs: tuple[str, ...]  # such as the warehouse and dbt
    ledger: Ledger = Ledger()  # as the last run left it
