"""What an existing Looker project tells of the settings that suit it."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, count
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from lookgen.analysis.lineage.tracing import FILLER
from lookgen.analysis.resolve.project import ResolvedProject
from lookgen.catalog import TableName
from lookgen.lookml.blocks import Block
from lookgen.lookml.tree import Node
from lookgen.lookml.vocabulary import DATE_TIMEFRAMES, TIMEFRAMES, USUAL_TIMEFRAMES
from lookgen.plumbing.text import counted
from lookgen.project.handwritten import TableView
from lookgen.settings.model import Settings
from lookgen.stored.record import ViewRecord
from lookgen.warehouse.quoting import dialect_by_quoting


class Suggested(NamedTuple):
    setting: str
    value: bool | str | list[str]
    reason: str
    is_set: bool = True  # else it is written as a comment, for a person to decide


def suggestions(root: Path, project: ResolvedProject, views: list[TableView]) -> Iterator[Suggested]:
    sources = project.sources
    records = {path: each for path, each in sources.records.items() if isinstance(each, ViewRecord)}
    # One with no sql_table_name is as often an array's view, or a bag of fields.
    tables = [name for view in views if view.sql_table_name for name in view.tables]
    yield from _selection(tables + [each.table for each in records.values()])
    yield from _base(root, records)
    fields = [child for view in views for child in view.node.children or ()]
    if dialect := dialect_by_quoting((view.sql_table_name for view in views), (each.get("sql") for each in fields)):
        yield Suggested("dialect", dialect.name, f"The views quote names as {dialect.title} does.")
    if not records:  # whose time groups another setting would change
        yield from _timeframes([each for each in fields if each.key == "dimension_group"])


def _selection(tables: list[TableName]) -> Iterator[Suggested]:
    """A list that lacks the connection's own catalog or schema would shut out the views that rely on it."""
    named = [each.catalog for each in tables if each.catalog and FILLER not in each.catalog]
    catalogs = _distinct(named)
    if catalogs:
        yield _listing("catalog", catalogs, len(named), len(tables), is_set=len(named) == len(tables))
    placed = [each for each in tables if any(map(str.isalnum, each.schema.replace(FILLER, "")))]
    if placed:
        with_catalog = len(catalogs) > 1 and len(named) == len(tables)
        globs = (f"{each.catalog}." * with_catalog + each.schema.replace(FILLER, "*") for each in placed)
        yield _listing("schema", _distinct(globs), len(placed), len(tables), is_set=len(placed) > len(tables) / 2)


def _listing(noun: str, names: list[str], known: int, tables: int, *, is_set: bool) -> Suggested:
    reason = f"The {noun}s that the views read."
    if known < tables:
        reason += f" Looker picks the {noun} in {tables - known:,} of {counted(tables, 'table name')}: add that one"
        reason += "." if is_set else ", and uncomment."
    return Suggested(f"{noun}s", names, reason, is_set)


def _distinct(names: Iterable[str]) -> list[str]:
    return sorted({name.lower(): name for name in sorted(names)}.values(), key=str.lower)


def _base(root: Path, generated: Iterable[str]) -> Iterator[Suggested]:
    folders = Counter(PurePosixPath(path).parent.parent.as_posix() for path in generated if path.count("/") > 1)
    if folders:
        name, reason = folders.most_common(1)[0][0], "The generated views are there."
    else:
        taken = {each.name.lower() for each in root.iterdir()}
        names = chain((Settings.base, "generated"), (f"generated_{number}" for number in count(2)))
        name = next(each for each in names if each not in taken)
        reason = f"The name {Settings.base} is in use, and lookgen needs a folder of its own."
    if name != Settings.base:
        yield Suggested("base", name, reason)


def _timeframes(groups: list[Node]) -> Iterator[Suggested]:
    lists = [frames for group in groups if (frames := Block([group]).items("timeframes"))]
    uses = Counter(map(frozenset, lists))

    def agreeing(frames: Iterable[str]) -> int:
        """A date's group has the same list, but for the times of day."""
        return sum(uses[each] for each in {frozenset(frames), frozenset(frames).intersection(DATE_TIMEFRAMES)})

    known = (frames for frames in lists if set(frames).issubset(TIMEFRAMES))
    best = max(chain([list(USUAL_TIMEFRAMES)], known), key=agreeing)
    if set(best) != set(USUAL_TIMEFRAMES):
        reason = f"The commonest list, in {agreeing(best):,} of {counted(len(lists), 'time group')}."
        yield Suggested("timeframes", list(dict.fromkeys(best)), reason)
