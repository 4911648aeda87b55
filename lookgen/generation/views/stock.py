"""Tells how much of a view's file lookgen itself wrote, and so need not read again."""

from functools import lru_cache

from lookgen.generation.views.job import TableJob
from lookgen.lookml.built_ins import BUILT_IN
from lookgen.lookml.editing import Quoted, Value
from lookgen.lookml.language import DEFINED_BY, GRANTS
from lookgen.settings.options import ColumnOptions, TableOptions
from lookgen.stored.record import ViewRecord

_BUILT_IN = {key: BUILT_IN[kind] for key, kind in DEFINED_BY.items() if kind in BUILT_IN}
_NAMING_A_DEFINITION = (GRANTS, *_BUILT_IN)


def is_stock(job: TableJob, record: ViewRecord) -> bool:
    """Whether no template, rule or dbt definition has put SQL, Liquid or a reference in the file, or cut it."""
    has_pattern = job.options.sql_table_name or job.config.settings.sql_table_name
    is_renamed = job.options.renamed or job.options.explore_name
    if (
        job.has_users_template
        or has_pattern
        or is_renamed
        or job.table.metrics
        or (record.history and record.history.never)
    ):
        return False
    return _are_plain(job.options) and not any(
        leaf.column.expression or leaf.options.paths or leaf.options.split or not _are_plain(leaf.options)
        for leaf in job.flattener.leaves
    )


def follows_its_record(job: TableJob) -> bool:
    """Whether each field reads just the column that the record gives for it, and has that column's grants."""
    if job.has_users_template or job.table.metrics or _may_read(job.options):
        return False
    return not any(leaf.column.expression or leaf.within or _may_read(leaf.options) for leaf in job.flattener.leaves)


@lru_cache(maxsize=1024)
def _may_read(options: ColumnOptions | TableOptions) -> bool:
    others = ((key, value) for key, value in options.parameters.items() if key not in _NAMING_A_DEFINITION)
    return not all(_is_plain(*each) for each in others)


@lru_cache(maxsize=1024)
def _are_plain(options: ColumnOptions | TableOptions) -> bool:
    """Whether the options can neither be invalid nor refer to anything."""
    return not (options.omit or options.grants) and all(_is_plain(*each) for each in options.parameters.items())


def _is_plain(key: str, value: Value) -> bool:
    if isinstance(value, tuple):
        return all(_is_plain("", each) for each in value)
    if isinstance(value, Quoted):
        return "{" not in value.text
    return isinstance(value, bool) or (isinstance(value, str) and value in _BUILT_IN.get(key, ()))
