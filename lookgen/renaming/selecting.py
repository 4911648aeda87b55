"""Keeps the settings that list tables and schemas picking the same ones, under their new names."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from lookgen.project.rule_files import Known, RuleFiles, RulePlace
from lookgen.renaming.moves import Move
from lookgen.renaming.table_rules import Rewrite, Succession
from lookgen.selection import Selection, path_matches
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
        is_lost = _any_picks(patterns, Known(old[:2])) and not _any_picks(kept, Known(new[:2]))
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
    return replace(
        settings,
        catalogs=settings.catalogs and tuple(dict.fromkeys(filter(None, (*settings.catalogs, new.catalog)))),
        schemas=settings.schemas and (*settings.schemas, *[new.schema] * move.is_of_a_schema),
        include=settings.include and (*settings.include, f"{new.schema}.{new.table or '*'}"),
    )


def carry_list(files: RuleFiles, key: str, carry: Callable[[Patterns], Patterns]) -> None:
    """Changes a setting that lists names or globs, in each file that has it. `carry` may rewrite them, and add more."""
    for place in (RulePlace(path, (key,)) for path in files.paths):
        if files.is_editable(place) and (old := values.names(files.value(place) or (), key)):
            new = carry(old)
            files.reword(place, partial(_each_name, names=dict(zip(old, new, strict=False))))
            for name in new[len(old) :]:
                tree = files.tree(place.path)
                files.edit(place.path, [tree.addition(tree.nodes[place.keys], name)])


def carried(patterns: Patterns, changed: Sequence[Succession], others: Sequence[Known], rewrite: Rewrite) -> Patterns:
    """Gives patterns that pick the tables which some others did."""
    shared = {each for each in patterns if rewrite(each) != each and any(_any_picks([each], other) for other in others)}
    kept = [each if each in shared else rewrite(each) for each in patterns]
    lost = (each for each in changed if _any_picks(patterns, each.old) and not _any_picks(kept, each.new))
    return (*kept, *(".".join(each.new.path[1:]) for each in lost))


def _schemas_after(move: Move, patterns: Patterns) -> Patterns:
    return tuple(move.pattern(f"{each}.*").removesuffix(".*") for each in patterns)


def _any_picks(patterns: Sequence[str], thing: Known) -> bool:
    paths = [(*thing.path[:-1], name) for name in (thing.path[-1], *thing.aliases)]
    return any(path_matches(pattern, path) for pattern in patterns for path in paths)


def _each_name(text: str, names: dict[str, str]) -> str:
    return ",".join(part.replace(part.strip(), names.get(part.strip(), part.strip())) for part in text.split(","))
