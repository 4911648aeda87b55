"""What a table's view keeps from people, and what it newly shows them."""

from functools import lru_cache

from msgspec import Struct

from lookgen.generation.views.job import TableJob
from lookgen.generation.views.leaves import Leaf
from lookgen.record import ViewRecord
from lookgen.secret_names import why_secret
from lookgen.settings.options import NO_COLUMN_OPTIONS, ColumnOptions
from lookgen.settings.rules import TableRule


class Protection(Struct):
    """Columns are named by their dotted paths."""

    excluded: list[str] = []
    guarded: list[str] = []  # by a grant, or by SQL that may be a mask
    by_name: list[str] = []  # those of both that a rule picks by their exact name
    secret: dict[str, str] = {}  # newcomers that look so, each with the reason
    unmatched: list[str] = []  # keys of the rules that would protect a column, but find none


@lru_cache(maxsize=1024)
def protects(options: ColumnOptions) -> bool:
    return bool(options.exclude or options.grants or "sql" in options.parameters)


def protects_any(rule: TableRule) -> bool:
    return bool(rule.options.exclude or rule.options.grants) or any(protects(each.options) for each in rule.columns)


def protection_of(job: TableJob, previous: ViewRecord | None, record: ViewRecord) -> Protection:
    found = Protection()
    for leaf in job.flattener.leaves:
        if leaf.options is not NO_COLUMN_OPTIONS and protects(leaf.options):
            (found.excluded if leaf.options.exclude else found.guarded).append(leaf.column.name)
            if any(rule.is_exact and protects(rule.options) for rule in leaf.rules):
                found.by_name.append(leaf.column.name)
    if previous != record and job.options.secret is not False:
        had = {each.column.lower() for view in previous.all_views for each in view.columns} if previous else ()
        for leaf in job.flattener.leaves:
            if leaf.claim.name and (why := _why_secret(leaf, job)) and leaf.column.name.lower() not in had:
                found.secret[leaf.column.name] = why
    return found


def _why_secret(leaf: Leaf, job: TableJob) -> str:
    options, claim = leaf.options, leaf.claim
    if options.secret is not None:
        why = "a rule says so" * options.secret
    else:
        patterns = job.config.settings.secret_columns
        why = why_secret(claim.spelled, claim.kind, leaf.column.tags, patterns, job.table.name.table)
    return "" if why and options.grants else why
