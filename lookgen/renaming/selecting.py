"""Keeps the settings that list tables and schemas picking the same ones, under their new names."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from lookgen.catalog.selection import Globs, Selection, globs_of
from lookgen.project.editing.rule_files import Known, RuleFiles, RulePlace
from lookgen.renaming.moves import Move
from lookgen.renaming.table_rules import Rewrite, Succession
from lookgen.settings import values
from lookgen.settings.model import Settings

Patterns = tuple[str, ...]


class MovedSelection(NamedTuple):
    move: Move
    changed: Sequence[Succession]
    others: Sequence[Known]

    def of(self, given: Selection) -> Selection:
        return replace(
            given,
            catalogs=self._catalogs(given.catalogs),
            schemas=self._schemas(given.schemas),
            include=self._tables(given.include),
            exclude=self._tables(given.exclude),
            withheld=self._tables(given.withheld),
        )

    def write_to(self, files: RuleFiles) -> None:
        lists = {"catalogs": self._catalogs, "schemas": self._schemas, "include": self._tables, "exclude": self._tables}
        for key, carry in lists.items():
            carry_list(files, key, carry)

    def _tables(self, patterns: Patterns) -> Patterns:
        """A selection goes by the names in the warehouse alone."""
        changed = [Succession(Known(each.old.path), Known(each.new.path)) for each in self.changed]
        return carried(patterns, changed, [Known(each.path) for each in self.others], self.move.pattern)

    def _schemas(self, patterns: Patterns) -> Patterns:
        if not self.move.is_of_a_schema:
            return patterns
        kept, (old, new) = _schemas_after(self.move, patterns), self.move
        is_lost = globs_of(patterns).matching(old[:2]) and not globs_of(kept).matching(new[:2])
        return (*kept, new.schema) if is_lost else kept

    def _catalogs(self, patterns: Patterns) -> Patterns:
        """The old catalog stays, if other tables are in it."""
        old, new = self.move.old.catalog.lower(), self.move.new.catalog
        names = [each.lower() for each in patterns]
        if not new or old not in names or new.lower() in names:
            return patterns
        if any(each.path[0].lower() == old for each in self.others):
            return (*patterns, new)
        return tuple(new if each.lower() == old else each for each in patterns)


def reaching_the_new_name(settings: Settings, move: Move) -> Settings:
    """Gives settings under which a run reads the tables that have moved, wherever it read them before."""
    new = move.new
    schemas = (*settings.schemas, new.schema) if move.is_of_a_schema else settings.schemas
    return replace(
        settings,
        catalogs=settings.catalogs and tuple(dict.fromkeys(filter(None, (*settings.catalogs, new.catalog)))),
        schemas=settings.schemas and schemas,
        include=settings.include and (*settings.include, f"{new.schema}.{new.table or '*'}"),
    )


def carry_list(files: RuleFiles, key: str, carry: Callable[[Patterns], Patterns]) -> None:
    """Changes a setting that lists names or globs, in each file that has it. `carry` may rewrite them, and add more."""
    for place in (RulePlace(path, (key,)) for path in files.paths):
        written = files.value(place)
        old = values.names(written or (), key)
        if old and (new := carry(old)) != old:
            files.set(place, ", ".join(new) if isinstance(written, str) else list(new))


def carried(patterns: Patterns, changed: Sequence[Succession], others: Sequence[Known], rewrite: Rewrite) -> Patterns:
    """Gives patterns that pick the tables which some others did."""
    before = globs_of(patterns)
    shared = {patterns[place] for other in others for place in _picking(before, other)}
    kept = tuple(each if each in shared else rewrite(each) for each in patterns)
    after = globs_of(kept)
    lost = (each for each in changed if _picking(before, each.old) and not _picking(after, each.new))
    return (*kept, *(".".join(each.new.path[1:]) for each in lost))


def _schemas_after(move: Move, patterns: Patterns) -> Patterns:
    return tuple(move.pattern(f"{each}.*").removesuffix(".*") for each in patterns)


def _picking(patterns: Globs, thing: Known) -> list[int]:
    """Gives the places of the patterns that pick something by any of its names."""
    paths = ((*thing.path[:-1], name) for name in (thing.path[-1], *thing.aliases))
    return [place for path in paths for place in patterns.matching(path)]
