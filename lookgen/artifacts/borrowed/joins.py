"""Translates another tool's joins into join rules."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from lookgen.artifacts.borrowed.definitions import JoinMeta, ModelMeta
from lookgen.artifacts.expressions import UntranslatableError
from lookgen.artifacts.model import ProjectModel

_FIELD = r"\$\{\s*(\w+)\.(\w+)\s*\}"
_EQUALITY = re.compile(rf"[\s(]*{_FIELD}\s*=\s*{_FIELD}[\s)]*")


class KeyedJoin(NamedTuple):
    target: ProjectModel
    fields: tuple[str, ...]  # as the tool calls them
    target_columns: tuple[str, ...]


def keyed(join: JoinMeta, base: ModelMeta, models: Mapping[str, ProjectModel]) -> KeyedJoin:
    """Turns another tool's join into one on keys. `models` are the project's, by name."""
    if join.obstacle:
        raise UntranslatableError(join.obstacle)
    if join.relationship.endswith("many"):
        raise UntranslatableError("it leads to many rows")
    if (target := models.get(join.model)) is None:
        raise UntranslatableError(f"the project has no model {join.model}")
    pairs = []
    for part in re.split(r"\band\b", join.sql_on, flags=re.IGNORECASE):
        if not (equality := _EQUALITY.fullmatch(part)):
            raise UntranslatableError("its sql_on is more than fields that are equal")
        sides = {equality[1]: equality[2], equality[3]: equality[4]}
        theirs, own = sides.pop(join.alias, None), sides.get(base.explore_name or base.name)
        if not (own and theirs):
            raise UntranslatableError(f"it does not start from {base.name} alone")
        pairs.append((own, _column(theirs, target)))
    return KeyedJoin(target, *map(tuple, zip(*pairs, strict=True)))


def _column(field: str, model: ProjectModel) -> str:
    """Finds a field's column by name alone, since its table may be outside the run. The explore checks it."""
    return model.borrowed.column_of(field) if model.borrowed else field
