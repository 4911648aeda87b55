"""Tells whether two names, as people write them, mean the same table."""

from collections.abc import Mapping
from fnmatch import fnmatchcase

from lookgen.analysis.lineage.snippets import words_in
from lookgen.analysis.lineage.tracing import FILLER
from lookgen.analysis.resolve.constants import filled
from lookgen.analysis.resolve.objects import View
from lookgen.lookml.liquid import branches
from lookgen.stored.record import ViewRecord, is_generated
from lookgen.warehouse.queries import table_named
from lookgen.warehouse.trace import Parts


def is_same_table(written: Parts, name: Parts) -> bool:
    """Whether two names may mean one table. What one leaves out, or leaves to Looker or a wildcard, may be anything."""
    pairs = zip(reversed(written), reversed(name), strict=False)
    return all(_fits(mine, its) or _fits(its, mine) for mine, its in pairs if mine and its)


def is_pattern(part: str) -> bool:
    return FILLER in part or "*" in part


def _fits(pattern: str, part: str) -> bool:
    pattern, part = pattern.lower(), part.lower()
    if not is_pattern(pattern):
        return pattern == part
    return fnmatchcase(part, pattern.replace("[", "[[]").replace("?", "[?]").replace(FILLER, "*"))


def folded(name: Parts) -> Parts:
    """Puts a table's name in lower case, less its empty parts. A name with no parts left may mean any table."""
    return tuple(map(str.lower, filter(None, name))) or (FILLER,)


def spelled(name: Parts) -> str:
    return ".".join(name).replace(FILLER, "*")


def word_of(name: str) -> str:
    """Gives a word that any SQL with that name must have, however it is quoted, or nothing if there is none."""
    return max((word for word in words_in(name) if FILLER not in word), key=len, default="")


def names_of(record: ViewRecord, constants: Mapping[str, str]) -> list[Parts]:
    """Lists the names of a generated view's table. Its `sql_table_name` may give it another, as in production."""
    if f".{record.table}".endswith("." + record.sql_table_name.replace('"', "").replace("`", "")):  # as most do
        return [folded(record.table)]
    renderings = branches(filled(record.sql_table_name, constants, is_quoted=False), FILLER) or ()
    spellings = (name for name in map(table_named, renderings) if name and name[-1] != FILLER)
    # One that only leaves out the catalog or the schema would stand for their namesakes too.
    return [folded(record.table), *(folded(name) for name in spellings if not is_same_table(name, record.table))]


def own_record(view: View | None) -> ViewRecord | None:
    """Gives a view's record, if the view still reads the table that it was generated from."""
    if view is None or view.record is None or view.derived_table:
        return None
    node = view.block.parameters.get("sql_table_name")
    return view.record if node is None or is_generated(node.source.text) else None
