"""Works out which table, column, view or field a person means by a name."""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

from lookgen.analysis.lineage.sites import sites_in
from lookgen.analysis.lineage.state import State
from lookgen.analysis.lineage.tables import is_pattern, is_same_table, names_of, word_of
from lookgen.analysis.lint.affected import ways_to
from lookgen.analysis.readers.fields import Field, descendants, fields_of
from lookgen.analysis.readers.sql import SqlReaders, Target
from lookgen.analysis.resolve.model import Model
from lookgen.analysis.resolve.objects import View
from lookgen.analysis.resolve.project import ResolvedProject, with_heirs
from lookgen.analysis.resolve.sources import MOST_SEARCHES
from lookgen.stored.record import ViewRecord
from lookgen.warehouse.syntax import SqlSyntax
from lookgen.warehouse.trace import Parts

_FOLDING = bytes(range(128)).lower() + b"?" * 128


class Referent(NamedTuple):
    kind: str
    table: Target = Target()
    column: str = ""
    fields: tuple[Field, ...] = ()
    views: tuple[tuple[View, Model], ...] = ()
    is_known: bool = True  # False for a column that the table's generated view lacks


def readers_near(parts: Parts, project: ResolvedProject, syntax: SqlSyntax | None) -> SqlReaders:
    """Gathers the SQL that could read what a name means.

    A column is sought by the name of its table or view, since nearly every table has an `id`.
    """
    tables = ((end, list(_generated(parts[:end], "", project))) for end in range(min(len(parts), 3), 0, -1))
    end, found = next(((end, found) for end, found in tables if found), (len(parts), []))
    words = {*map(word_of, parts[:end]), *(word for each in found for word in each.table.words)}
    of_generated = {word_of(parts[0])} if not found and of_lookml(parts, project) else words
    paths, state = _files_near(project, words, of_generated), State(project, syntax)
    return SqlReaders(state, sites_in(project, [*paths, *project.imported_paths], state.snippets))


def _files_near(project: ResolvedProject, words: set[str], of_generated: set[str]) -> list[str]:
    """Lists the files that have one of the words or may pass rows on, and the files that name a view in those."""
    sources, folded_word = project.sources, cache(_folded)

    def has(path: str, sought: Iterable[str]) -> bool:
        return any(map(_folded(sources.filled(path)).__contains__, map(folded_word, sought)))

    def is_near(path: str) -> bool:
        if (record := sources.records.get(path)) is None:
            return has(path, (*words, ".sql_table_name", "derived_table", "select"))
        own = of_generated.difference(map(str.lower, record.table[:2])) | of_generated & {record.table[2].lower()}
        return has(path, (*own, ".sql_table_name"))

    near = set(filter(is_near, project.paths))
    views = {name for path in (*near, *project.imported_paths) for name in sources.declares(path) if name[0] == "view"}
    peoples = [path for path in project.paths if path not in sources.records and path not in near]
    if len(views) > MOST_SEARCHES:
        near.update(peoples)
    else:  # SQL may give a view's alias in any letter case
        names = {name.lower() for name in ways_to([name for _, name in with_heirs(views, project)], project)}
        others = [path for path in sources.records if path not in sources.plain]
        near.update(path for path in (*peoples, *others) if has(path, names))
    return [path for path in project.paths if path in near]


def _folded(text: str) -> bytes:
    """Puts text in lower case, with all letters but English ones made alike. That is far quicker than str.lower()."""
    return text.encode("latin-1", "replace").translate(_FOLDING)


def referents(parts: Parts, project: ResolvedProject, readers: SqlReaders) -> list[Referent]:
    """Lists all that a name may mean: `orders.discount` may be both a column and a field."""
    in_lookml, in_warehouse = of_lookml(parts, project), _of_warehouse(parts, project, readers)
    if len(parts) == 1:
        return in_warehouse or in_lookml
    return [*(each for each in in_warehouse if each.is_known or not in_lookml), *in_lookml]


def _of_warehouse(parts: Parts, project: ResolvedProject, readers: SqlReaders) -> list[Referent]:
    """Lists the tables or columns that a name may mean.

    The longest start of the name that is a table counts. What follows is a column, and perhaps its members.
    """
    splits = [(parts[:end], ".".join(parts[end:]).lower()) for end in range(min(len(parts), 3), 0, -1)]
    for table, column in splits:
        if generated := list(_generated(table, column, project)):
            return generated
    # Where only SQL that cannot be parsed mentions it, schema.table is the likeliest.
    for is_sure in (True, False):
        for table, column in splits if is_sure else sorted(splits, key=lambda split: len(split[0]) != 2):
            if any(reader.is_sure or not is_sure for reader in readers.of_table(Target((table,)))):
                return [Referent("column" if column else "table", Target((table,)), column)]
    return []


def _generated(table: Parts, column: str, project: ResolvedProject) -> Iterator[Referent]:
    for record in project.sources.generated_views.values():
        if record.array or not _may_be_called(record, table[-1]):
            continue
        target = Target(tuple(names_of(record, project.sources.constants())))
        if not any(is_same_table(table, name) for name in target.names):
            continue
        had = (f"{each.column.lower()}." for view in record.all_views for each in view.columns)
        is_known = not column or any(each.startswith(f"{column}.") for each in had)
        yield Referent("column" if column else "table", target, column, is_known=is_known)


def _may_be_called(record: ViewRecord, name: str) -> bool:
    """Whether a record's table may have that name, which is far quicker to tell than what its names are.

    Quotes, wildcards, constants and Liquid leave it in doubt, and so give True.
    """
    spelled = f"{record.table[-1]} {record.sql_table_name}".lower()
    return name.lower() in spelled or not name.isidentifier() or is_pattern(name + spelled) or "{" in spelled


def of_lookml(parts: Parts, project: ResolvedProject) -> list[Referent]:
    owner, name = parts[0], ".".join(parts[1:])
    views: list[tuple[View, Model]] = []
    for model in (*project.models.values(), project.whole):
        aliased = (explore.view_names[owner] for explore in model.explores_by_alias.get(owner, ()))
        names = [owner] if model.exists("view", owner) else dict.fromkeys(aliased)
        views += ((view, model) for each in names for view in descendants(each, model))
    if not name:
        return [Referent("view", views=tuple(views))] if views else []
    fields: list[Field] = []
    for view, _ in views:
        if block := view.fields.get(name) or view.block.blocks.get(("dimension_group", name)):
            is_timeframe = block.key == "dimension_group" and name != block.name
            fields += (each for each in fields_of(view, block) if not is_timeframe or each.name == name)
    return [Referent("field", fields=tuple(fields))] if fields else []
