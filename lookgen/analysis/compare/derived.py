"""Lets a derived table gain a column, provided that its rows stay the same and no reader can tell."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from lookgen.analysis.compare.native import further_native_columns
from lookgen.analysis.compare.sql import meaning_of, spellings_of
from lookgen.analysis.compare.surroundings import ModelPair, bare_among, models_seeing, sql_in
from lookgen.analysis.resolve.model import Model
from lookgen.analysis.resolve.project import ResolvedProject
from lookgen.lookml.blocks import Block
from lookgen.lookml.liquid import branches
from lookgen.lookml.references import is_sql
from lookgen.plumbing.text import listed
from lookgen.result.changes import Change, ChangeKind
from lookgen.warehouse.further_columns import gain_of
from lookgen.warehouse.syntax import SqlSyntax
from lookgen.warehouse.tokens import code_of, pieces

Gains = Mapping[str, frozenset[str]]  # the new columns, by `${view.SQL_TABLE_NAME}`

_NATIVE = "derived_table.explore_source"
_FILLER = "@{liquid}"  # which, like Liquid, may print anything
_SWITCH = re.compile(r"--\s*+if\s++(?:prod|dev)\s*+--", re.IGNORECASE)


def with_columns_judged(
    changes: Sequence[Change], old: ResolvedProject, new: ResolvedProject, syntax: SqlSyntax | None
) -> list[Change]:
    """Puts one harmless change in place of those that only add columns to a derived table."""
    by_table: dict[tuple[str, tuple[str, ...]], list[Change]] = {}
    others: list[Change] = []
    for change in changes:
        is_query = change.parameter == "derived_table.sql" or change.parameter.startswith(_NATIVE)
        (by_table.setdefault((change.view, change.models), []) if is_query else others).append(change)
    for (view, _), own in by_table.items():
        gains = {_harmless_gain(own, pair, new, syntax) for pair in models_seeing(own[0], old, new)}
        if len(gains) == 1 and (names := gains.pop()) is not None:
            more = listed(sorted(names)) if names else "columns that it keeps to itself"
            message = f"view {view}: its derived table also selects {more}"
            own = [replace(own[0], kind=ChangeKind.FIELDS_ADDED, message=message)]
        others += own
    return others


def _harmless_gain(
    changes: Sequence[Change], models: ModelPair, project: ResolvedProject, syntax: SqlSyntax | None
) -> frozenset[str] | None:
    first = changes[0]
    if first.parameter.startswith(_NATIVE):
        names = further_native_columns(changes, models, syntax)
    else:
        names = _columns_gained(first.before, first.after, syntax, {}) if first.before and first.after else None
    return names if not names or _no_reader_can_tell(first.view, names, models, project, syntax) else None


def _columns_gained(old: str, new: str, syntax: SqlSyntax | None, upstream: Gains) -> frozenset[str] | None:
    """Gives the columns that a query's result gains, or None unless all else stays, whatever its Liquid does."""
    liquid = [[sql[start:end] for start, end in pieces(sql) if sql[start] == "{"] for sql in (old, new)]
    # Looker's switch between production and development is a comment to the parser.
    if liquid[0] != liquid[1] or _SWITCH.search(old):
        return None
    renderings = [branches(sql, _FILLER) for sql in (old, new)]
    if not (renderings[0] and renderings[1]) or len(renderings[0]) != len(renderings[1]):
        return None
    if liquid[0] and not _is_within(*([text for _, text in spellings_of(sql, syntax)] for sql in (old, new))):
        return None
    found = set()
    for was, now in zip(renderings[0], renderings[1], strict=True):
        gain = gain_of(was, now, syntax, upstream)
        if gain is None or (was != now and meaning_of(was, syntax) != meaning_of(gain.rest, syntax)):
            return None
        found.add(gain.names)
    return found.pop() if len(found) == 1 else None


def _is_within(part: Sequence[str], whole: Sequence[str]) -> bool:
    """Whether all of the part is in the whole, in order. No rendering shows that a Liquid tag has moved."""
    rest = iter(whole)
    return all(each in rest for each in part)


def _no_reader_can_tell(
    view: str, names: frozenset[str], models: ModelPair, project: ResolvedProject, syntax: SqlSyntax | None
) -> bool:
    """Follows the columns through each `SELECT *` of another view. Only SQL that was there before can be misled."""
    gains, pending = {_table_of(view): names}, [view]
    for name in pending:
        table = _table_of(name)
        if _is_noticed_in_an_explore(name, gains[table], models.old, syntax):
            return False
        for reader, was, now in _readers(name, models, project):
            gained = _columns_gained(was, now, syntax, gains)
            if gained is None or (gained and not reader):
                return False
            if not gained <= (known := gains.get(_table_of(reader), frozenset())):
                gains[_table_of(reader)] = gained | known
                pending.append(reader)
    return True


def _table_of(view: str) -> str:
    return f"${{{view}.SQL_TABLE_NAME}}"


def _readers(view: str, models: ModelPair, project: ResolvedProject) -> Iterator[tuple[str, str, str]]:
    """Yields the SQL that reads a view's table, before and after, each after the view whose table it makes, if any."""
    paths = project.sources.mentioning([view], project.sources.mentioning(["SQL_TABLE_NAME"], project.paths))
    for key, name in sorted({name for _, name in project.declared_in(paths) if name[0] in ("view", "explore")}):
        old, new = (model.view(name) if key == "view" else model.explore(name) for model in models)
        if old is None or new is None:
            continue
        was, now = _query_of(old.block), _query_of(new.block)
        if _names_the_table(was, view):
            yield name, was, now
        for node in old.block.walk(skip=("derived_table",)):
            is_a_name = key == "view" and node.key == "sql_table_name"
            if is_sql(node.key) and not is_a_name and _names_the_table(node.value, view):
                sql = f"SELECT * FROM {node.value}" if node.key == "sql_table_name" else node.value
                yield "", sql, sql


def _query_of(view: Block) -> str:
    """Gives the SQL that makes a view's table. Statements do not parse as one query, and so are a doubt."""
    if table := view.blocks.get(("derived_table", "")):
        return ";\n".join(node.value for node in table.walk() if node.key in ("sql", "sql_create", "sql_step"))
    return f"SELECT * FROM {view.get('sql_table_name')}" if view.key == "view" else ""


def _names_the_table(sql: str, view: str) -> bool:
    return _table_of(view) in "".join(sql.split())


def _is_noticed_in_an_explore(view: str, names: frozenset[str], model: Model, syntax: SqlSyntax | None) -> bool:
    """Whether SQL beside the table has one of the names bare, or takes the table's whole row."""
    resolved = model.view(view)
    own = (node for field in (resolved.field_blocks if resolved else ()) for node in field.walk() if is_sql(node.key))
    if any(_takes_a_whole_row(node.value, syntax) for node in own):
        return True
    return any(
        bare_among(names | {alias.lower(), "natural"}, node.value, syntax) or f"{alias}.*" in node.value
        for explore, alias in model.joined.get(view, ())
        for node in sql_in(explore)
    )


def _takes_a_whole_row(sql: str, syntax: SqlSyntax | None) -> bool:
    if "*" not in sql and sql.count("TABLE") == sql.count("${TABLE}."):
        return False
    code = code_of(sql, syntax)
    words = ["", "", *(token.word for token in code), "", ""]
    return any(
        (token.text == "${TABLE}" and (words[place + 3] != "." or words[place + 4] == "*"))
        or (token.word == "*" and words[place + 1] == "(" and words[place] != "count")
        for place, token in enumerate(code)
    )
