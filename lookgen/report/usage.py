"""Words what Looker says of the fields that go or change, as sentences."""

from collections.abc import Callable, Iterable, Iterator

from lookgen.plumbing.text import counted
from lookgen.result.changes import Change
from lookgen.result.usage import HISTORY_DAYS, SavedContent, Usage

_MOST_CONTENT = 10


def of_changes(changes: Iterable[Change]) -> Usage | None:
    """Adds up the usage of all the changes, and gives None if Looker was not asked."""
    usages = [change.usage for change in changes if change.usage]
    fields = dict.fromkeys(field for usage in usages for field in usage.fields)
    doubts = dict.fromkeys(doubt for usage in usages for doubt in usage.doubts)
    return Usage(tuple(fields), tuple(doubts)) if usages else None


def sentences(usage: Usage | None, text: Callable[[str], str], link: Callable[[SavedContent], str]) -> Iterator[str]:
    """Words the usage as sentences. `text` and `link` write for the medium."""
    if usage is None:
        return
    if not usage.may_be_in_use:
        yield text(f"No use was found, in the saved content that lookgen can see or in {HISTORY_DAYS} days of queries.")
    for each in sorted(usage.fields, key=lambda each: (-len(each.content), -each.queries, each.field)):
        named = [f"{saved.kind} {link(saved)}" for saved in each.content[:_MOST_CONTENT]]
        more = f" and {len(each.content) - len(named):,} more" if len(each.content) > len(named) else ""
        start = text(f"{each.field} was queried {counted(each.queries, 'time')} in {HISTORY_DAYS} days")
        yield f"{start}, and is used by {', '.join(named)}{more}." if named else f"{start}."
    yield from (text(f"There may be other uses. {doubt}") for doubt in usage.doubts)
