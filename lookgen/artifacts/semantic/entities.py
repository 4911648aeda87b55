"""Turns entities into keys and joins."""

from collections.abc import Mapping
from dataclasses import replace

from lookgen.artifacts.model import ProjectModel, bare
from lookgen.artifacts.semantic.layer import SemanticLayer, SemanticModel, sql_of
from lookgen.catalog import ForeignKey, History


def add_entities(layer: SemanticLayer, models: Mapping[str, ProjectModel]) -> None:
    """Gives the models the keys and joins that entities declare, ahead of those that tests give."""
    for semantic in layer.models:
        if model := models.get(semantic.model_id):
            _add_keys(semantic, model)
    for semantic in layer.models:
        if model := models.get(semantic.model_id):
            _add_joins(model, _joins_of(semantic, layer, models))


def _add_keys(semantic: SemanticModel, model: ProjectModel) -> None:
    entities = semantic.entities.values()
    model.computed |= {each.column: each.sql for each in entities if each.is_computed}
    if semantic.validity and not model.history:
        start, end = (bare(sql_of(semantic.dimensions[name])) for name in semantic.validity)
        model.history = History(start, end, tuple(bare(each.column) for each in entities if each.type == "natural"))
    if not model.history:
        model.keys = [*((each.column,) for each in entities if each.type == "primary"), *model.keys]
    model.unique += [(each.column,) for each in entities if each.finds_one_row and not model.history]


def _joins_of(semantic: SemanticModel, layer: SemanticLayer, models: Mapping[str, ProjectModel]) -> list[ForeignKey]:
    time = semantic.dimensions.get(semantic.time_of({}))
    joins = []
    for name, entity in semantic.entities.items():
        for target in layer.targets(semantic, name):
            if other := models.get(target.model_id):
                at = bare(sql_of(time)) if time and target.validity else ""
                theirs = bare(target.entities[name].column)
                joins.append(ForeignKey((entity.column,), other.name, (theirs,), at=at, is_entity=True))
    return joins


def _add_joins(model: ProjectModel, joins: list[ForeignKey]) -> None:
    """Adds the entities' joins. A test that says the same keeps its spelling, by which the view may know the join."""
    new = {_sense(join): join for join in joins}
    columns, keys = {sense[0] for sense in new}, []
    for key in model.foreign_keys:
        if new.pop(_sense(key), None) or key.is_entity:
            keys.append(replace(key, is_entity=True))
        else:
            keys.append(replace(key, is_overruled=_sense(key)[0] in columns))
    model.foreign_keys = [*keys, *new.values()]


def _sense(key: ForeignKey) -> tuple[object, ...]:
    own, theirs = (tuple(bare(name).lower() for name in names) for names in (key.columns, key.target_columns))
    return own, key.target, theirs
