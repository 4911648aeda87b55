"""Tells the hand edits in a person's commit that also changes a file's record, as a run of `generate` does."""

from collections.abc import Iterable, Iterator

from lookgen.planning.deeds import Deed, Version, deeds_between
from lookgen.stored.record import ExploreRecord, Record

_FOLLOWING_THE_RECORD = ("drill_fields:", "sql_table_name:")


def undoing_edits(way_back: Iterable[Deed], theirs: Version, planned: Version) -> Iterator[Deed]:
    """Yields the deeds that would undo an edit: those that no difference between the two records accounts for.

    `way_back` leads from their version of the file to the one before it, and `planned` is what the run would write.
    """
    was, now = _blocks(theirs.record), _blocks(planned.record)
    arriving = {each.digest: each for each in deeds_between([theirs], [planned]) if each.arrives}
    for deed in way_back:
        if not deed.lines:
            if deed.is_whole and deed.digest in arriving:  # they took the column out, and the warehouse has it
                yield deed
        elif was.get(_block_of(deed)) == now.get(_block_of(deed)) and (
            theirs.record == planned.record or not deed.lines[-1].startswith(_FOLLOWING_THE_RECORD)
        ):
            yield deed
    # A field that they took out as it came was in neither version, but their record lists it.
    blocks = (each for each in arriving.values() if each.is_block and len(each.lines) == 2)
    yield from (each for each in blocks if _block_of(each) in was)


def _blocks(record: Record) -> dict[tuple[str, str], object]:
    """Maps each field or join that a record lists, by its view and its name, to what the record says of it."""
    if isinstance(record, ExploreRecord):
        return {(record.view, join.name): join for join in record.joins.values()}
    found: dict[tuple[str, str], object] = {}
    for view in record.all_views:
        found |= {(view.view, name): view.key for name in (*view.dimensions, *view.measures)}
        found |= {(view.view, name): each for each in view.columns if each.fields for name in (each.name, *each.fields)}
    return found


def _block_of(deed: Deed) -> tuple[str, str]:
    return deed.view, deed.lines[1].partition(": ")[2] if deed.lines[1:] else ""
