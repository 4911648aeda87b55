"""Where the tables that a developer or CI has built are in production."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from lookgen.catalog import ForeignKey, Table, TableName

Schema = tuple[str, str]  # with its catalog


@dataclass(frozen=True)
class Environment:
    """A rule that maps the schemas in which tables are built to those that they have in production.

    Each side is `catalog.schema` or `schema`. The last stars of `built` fill in those of `production`.
    """

    built: str
    production: str

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        return re.compile("([^.]*?)".join(map(re.escape, self.built.split("*"))), re.IGNORECASE)

    def schema_for(self, schema: Schema, unquoted: Callable[[str], str]) -> Schema | None:
        found = self._pattern.fullmatch(".".join(schema) if "." in self.built else schema[1])
        if found is None:
            return None
        # What is typed in lower case means what it would in SQL, which on Snowflake is upper case.
        first, *rest = (unquoted(each) if each.islower() else each for each in self.production.split("*"))
        carried = found.groups()[len(found.groups()) - len(rest) :]
        catalog, _, name = "".join([first, *map(str.__add__, carried, rest)]).rpartition(".")
        return catalog or schema[0], name

    def leads(self, built: str, production: str) -> bool:
        """Whether this rule maps the catalog `built` to the catalog `production`."""
        sides = [each.rpartition(".")[0] for each in (self.built, self.production)]
        found = Environment(*sides).schema_for(("", built), str) if all(sides) else None
        return found is not None and found[1].lower() == production.lower()


class Environments:
    """The rules that map built schemas to production's, of which the first that matches counts."""

    def __init__(self, given: Sequence[Environment], unquoted: Callable[[str], str]) -> None:
        self.given, self._unquoted = given, unquoted

    def schema(self, built: Schema) -> Schema:
        return next(filter(None, (each.schema_for(built, self._unquoted) for each in self.given)), built)

    def leads(self, built: str, production: str) -> bool:
        return bool(built) and any(each.leads(built, production) for each in self.given)

    def name(self, built: TableName) -> TableName:
        return TableName(*self.schema(built[:2]), built.table) if self.given else built

    def keys(self, built: Sequence[ForeignKey]) -> list[ForeignKey]:
        return [replace(key, target=key.target and self.name(key.target)) for key in built]

    def tables(self, built: Sequence[Table]) -> list[Table]:
        """Gives tables their names in production, in place.

        Where production's own table was read too, the one that was built wins.
        """
        if not self.given:
            return list(built)
        moved = sorted(built, key=lambda table: self.name(table.name) != table.name)
        for table in moved:
            table.name = self.name(table.name)
            table.foreign_keys = self.keys(table.foreign_keys)
        return list({table.name: table for table in moved}.values())
