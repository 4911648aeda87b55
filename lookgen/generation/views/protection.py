"""Collects what the rules keep from people in a table's view, and what in it is marked as secret."""

from functools import lru_cache

from msgspec import Struct

from lookgen.generation.views.job import TableJob
from lookgen.generation.views.leaves import Leaf
from lookgen.secrecy.secret_names import why_listed, why_marked
from lookgen.settings.options import NO_COLUMN_OPTIONS, ColumnOptions
from lookgen.settings.rules import TableRule
from lookgen.stored.delta import table_delta
from lookgen.stored.ledger import How
from lookgen.stored.record import ViewRecord


class ProtectedColumn(Struct, frozen=True):
    path: str
    how: How
    grants: tuple[str, ...]
    sql: str  # of the rule that may be a mask
    by_name: bool  # a rule picks it by its exact name


class TableProtection(Struct):
    """Holds a table's protected and secret columns, by their dotted paths."""

    columns: list[ProtectedColumn] = []
    secret: dict[str, str] = {}  # open ones that a tag, a rule or `secret_columns` marks so, each with the reason
    cleared: list[str] = []  # those that a rule says are not
    unmatched: list[str] = []  # keys of the rules that would protect a column, but find none


@lru_cache(maxsize=1024)
def protects(options: ColumnOptions) -> bool:
    return bool(options.exclude or options.grants or "sql" in options.parameters)


def protects_any(rule: TableRule) -> bool:
    return bool(rule.options.exclude or rule.options.grants) or any(protects(each.options) for each in rule.columns)


def protection_of(job: TableJob, previous: ViewRecord | None, record: ViewRecord) -> TableProtection:
    """Lists a view's protected and secret columns. A tag counts whenever it comes.

    A setting marks only new columns, since its author knows the old ones.
    """
    found, patterns = TableProtection(), job.config.settings.secret_columns
    notable = [leaf for leaf in job.flattener.leaves if patterns or _is_notable(leaf)]
    is_asked = patterns or any(leaf.options.secret for leaf in notable)
    came = {each.column for each in table_delta(previous, record).came} if is_asked and previous != record else ()
    for leaf in notable:
        options, name = leaf.options, leaf.column.name
        if protects(options):
            found.columns.append(_protected(leaf))
        if options.secret is False:
            found.cleared.append(name)
        elif leaf.claim.name and not (options.grants or job.options.grants) and job.options.secret is not False:
            why = _why_a_setting_marks(leaf, patterns) if name in came else ""
            if why := why or why_marked(leaf.column.tags):
                found.secret[name] = why
    return found


def _is_notable(leaf: Leaf) -> bool:
    return leaf.options is not NO_COLUMN_OPTIONS or bool(leaf.column.tags)


def _why_a_setting_marks(leaf: Leaf, patterns: tuple[str, ...]) -> str:
    return "a rule says so" if leaf.options.secret else why_listed(leaf.claim.spelled, leaf.column.tags, patterns)


def _protected(leaf: Leaf) -> ProtectedColumn:
    options, sql = leaf.options, leaf.options.parameters.get("sql")
    how = How.MASKED if sql else How.GUARDED
    if options.exclude:
        excluding = [rule for rule in leaf.rules if rule.options.exclude]
        how = How.OMITTED if excluding and all(rule.is_bound for rule in excluding) else How.EXCLUDED
    by_name = any(rule.is_exact and protects(rule.options) for rule in leaf.rules)
    return ProtectedColumn(leaf.column.name, how, options.grants, str(getattr(sql, "text", sql or "")), by_name)
