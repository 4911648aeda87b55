"""Where a generated view says the same as a hand-written one, and where it says more."""

from functools import cached_property

from lookgen.analysis.compare.parameters import Parameter, parameters_of
from lookgen.analysis.compare.sql import inputs_of
from lookgen.analysis.resolve import defaults
from lookgen.analysis.resolve.objects import View
from lookgen.lookml.blocks import Block
from lookgen.lookml.vocabulary import FIELD_KEYS
from lookgen.warehouse.syntax import SqlSyntax

Part = tuple[str, str]  # the key and name of a field, a set or the view itself

DIMENSIONS = ("dimension", "dimension_group")
MEMBERS = (*FIELD_KEYS, "set")
HOW_IT_IS_SELECTED = ("type", "datatype", "convert_tz")


class Side:
    """The hand-written view or the generated one, part by part."""

    def __init__(self, view: View, syntax: SqlSyntax) -> None:
        self.view, self._syntax = view, syntax
        self.itself: Part = ("view", view.name)
        self._parameters: dict[Part, dict[str, Parameter]] = {}

    @cached_property
    def stated(self) -> dict[Part, Block]:
        """Gives the view and its members as its own definition has them, without what it inherits."""
        own = Block([self.view.block.node])
        return {self.itself: own} | {(each.key, each.name): each for each in own.each(*MEMBERS)}

    def parameters(self, part: Part) -> dict[str, Parameter]:
        """Gives a part's parameters, with those that it inherits and Looker's defaults."""
        if part not in self._parameters:
            view = self.view
            block = view.block if part == self.itself else view.block.blocks[part]
            given = defaults.of_view(view) if part == self.itself else defaults.of_field(block, view)
            found = self._parameters[part] = parameters_of(block, given, self._syntax, skip=MEMBERS, view=view)
            if frames := block.items("timeframes"):
                found["timeframes"] = Parameter(repr(sorted(set(frames))), "")
        return self._parameters[part]

    def meaning(self, part: Part, key: str) -> str | None:
        parameter = self.parameters(part).get(key)
        return parameter.meaning if parameter else None

    def inputs(self, part: Part) -> set[str]:
        return {name for each in self.parameters(part).values() for name in inputs_of(each.text, self._syntax)}


class Likeness:
    def __init__(self, written: Side, generated: Side) -> None:
        self.written, self.generated = written, generated

    def agrees(self, part: Part, key: str) -> bool:
        return self.written.meaning(part, key) == self.generated.meaning(part, key)

    def surplus(self, part: Part) -> list[str]:
        """Names the generated parameters that would show through the refinement. A first description is allowed."""
        generated = self.generated.stated[part]
        covered = {*self.written.stated[part].parameters, "sql", "sql_table_name"}  # see unstated_sql
        if "description" not in self.written.parameters(part):
            covered.add("description")
        showing = [key for key in generated.parameters if key not in covered and not self.agrees(part, key)]
        return [*showing, *generated.repeated]

    def needless(self) -> dict[Part, set[str]]:
        """Names, for each part, the hand-written parameters that the generated view says just as well."""
        # A default that is spelled out may be there to undo what a parent says.
        implied = () if len(self.written.view.block.layers) > 1 else HOW_IT_IS_SELECTED
        return {
            part: {key for key in own.parameters.keys() & {*generated.parameters, *implied} if self.agrees(part, key)}
            for part, own in self.written.stated.items()
            if (generated := self.generated.stated.get(part))
        }

    def unstated_sql(self) -> dict[Part, list[str]]:
        """Spells out the SQL that was left to a default or a parent, where a generated view would replace that."""
        written, found = self.written, {}
        if "sql_table_name" not in written.stated[written.itself].parameters:
            table = written.view.block.get("sql_table_name") or written.view.name
            found[written.itself] = [f"sql_table_name: {table} ;;"]
        for part, own in written.stated.items():
            if own.key in DIMENSIONS and "sql" not in own.parameters and (sql := written.parameters(part).get("sql")):
                is_overridden = part in self.generated.stated and not self.agrees(part, "sql")
                looks_orphaned = part not in self.generated.stated and sql.node is None
                if is_overridden or looks_orphaned:
                    found[part] = [f"sql: {sql.text} ;;"]
        return found
