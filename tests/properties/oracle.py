"""Runs every field of every explore for several users, and says what they see and which rows they get."""

from contextlib import suppress
from decimal import Decimal
from typing import NamedTuple

import duckdb

from tests.properties.models import InvalidError
from tests.properties.queries import Explore
from tests.properties.warehouse import canaries_in, warehouse

USERS = {
    "sales": {"department": "sales", "region": "north"},  # has no grant
    "hr": {"department": "hr", "region": "south"},
    "finance": {"department": "finance", "region": "north"},
}
_FAILURES = (InvalidError, duckdb.Error)


class Query(NamedTuple):
    model: str
    user: str
    explore: str
    parameters: tuple
    fields: tuple

    def __str__(self):
        given = "".join(f" with {name} = {value}" for name, value in self.parameters)
        return f"{', '.join(self.fields)} in {self.model}/{self.explore}{given}, for {self.user}"

    def opened_in(self, models):
        model = models.get(self.model) or InvalidError("the model is gone")
        return Explore(model, self.explore, USERS[self.user], self.parameters)


def sights(models):
    """For each model and user, the canaries that can be seen, each with one query that shows it."""
    seen = {(model, user): {} for model in models for user in USERS}
    for query, explore in _queries(models):
        with suppress(InvalidError):
            granted = list(filter(explore.is_granted, query.fields))
            shown = {other: name for name in granted for other in explore.shown_with(name)}
            for name, value in _cells(explore, list(shown | dict.fromkeys(granted))):
                for canary in canaries_in(value):
                    by = name if name in granted else f"the Liquid of {shown[name]}"
                    seen[query.model, query.user].setdefault(canary, query._replace(fields=(by,)))
    return seen


def new_sights(before, after):
    """The canaries that somebody has come to see. A new model is open only to those who have every model."""
    for (model, user), seen in after.items():
        models = [model] if (model, user) in before else [each for each, _ in before]
        known = {canary for each in models for canary in before[each, user]}
        yield from ((canary, query) for canary, query in sorted(seen.items()) if canary not in known)


def answers(models):
    """The rows of each view of each explore, and the totals of each explore. It raises if one cannot run."""
    rows, totals = {}, {}
    for model in models.values():
        if isinstance(model, InvalidError):
            raise model
    for query, explore in _queries(models):
        rows[query] = _rows(explore, query.fields)
        if not query.parameters:
            measures = [name for name in query.fields if explore.field(name)["kind"] == "measures"]
            totals.setdefault(query._replace(fields=()), []).extend(measures)
    for query, measures in totals.items():
        if measures:
            rows[query._replace(fields=tuple(measures))] = _rows(query.opened_in(models), measures)
    return rows


def changed_answers(before, models):
    """A sentence for each query that now fails or gives other rows. A further grant is allowed, so none is applied."""
    for query, rows in before.items():
        try:
            explore = query.opened_in(models)
            offered = {name for alias in explore.views for name in explore.offered(alias)}
            if gone := [name for name in query.fields if name not in offered]:
                raise InvalidError(f"{gone[0]} is no longer offered")
            for name in query.fields:
                explore.is_granted(name)  # raises if the model lacks a grant's definition
            now = _rows(explore, query.fields)
        except _FAILURES as error:
            yield f"{query._replace(fields=('a query',))} fails: {str(error).splitlines()[0]}"
            continue
        if now != rows:
            yield _difference(query, rows, now)


def _difference(query, rows, now):
    for place, name in enumerate(query.fields):
        was, became = (sorted((row[place] for row in each), key=repr) for each in (rows, now))
        if was != became:
            return f"{query._replace(fields=(name,))} was {was!s:.150}, and is {became!s:.150}"
    return f"{query} pairs its values in another way"


def _queries(models):
    """One for all the fields of each view, so that its key is among them and a measure shows single rows."""
    for model_name, model in models.items():
        for user in USERS:
            for name in () if isinstance(model, InvalidError) else model.explores:
                explore = Explore(model, name, USERS[user])
                for alias, view in explore.views.items():
                    asked = ("dimensions", "dimension_groups", "measures")
                    fields = tuple(each for each in explore.offered(alias) if explore.field(each)["kind"] in asked)
                    choices = [
                        ((parameter["name"], allowed["value"]),)
                        for parameter in view.get("parameters", ())
                        for allowed in parameter["allowed_values"]
                    ]
                    for choice in [(), *choices] if fields else ():
                        query = Query(model_name, user, name, choice, fields)
                        yield query, query.opened_in(models)


def _cells(explore, names):
    """Each field's name with each of its values. A broken field does not hide what the others show."""

    def cells(names):
        return [cell for row in warehouse().run(explore.sql(names)) for cell in zip(names, row, strict=True)]

    with suppress(*_FAILURES):
        return cells(names) if names else []
    found, keys = [], [name for name in names if name.endswith(".id")][:1]
    for name in names:
        with suppress(*_FAILURES):
            found += cells([name, *keys])
    return found


def _rows(explore, names):
    def comparable(value):
        return round(float(value), 4) if isinstance(value, int | float | Decimal) else value

    return sorted((tuple(map(comparable, row)) for row in warehouse().run(explore.sql(names))), key=repr)
