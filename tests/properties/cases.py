"""Turns a seed into a project and a change to it, and tells their story."""

import difflib
import os
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass
from random import Random

import lookgen
from tests.properties.edits import LOOKML_EDITS, SETTINGS_EDITS
from tests.properties.project import Project
from tests.properties.projects import random_project
from tests.properties.warehouse import URL, warehouse
from tests.properties.warehouse_changes import WAREHOUSE_CHANGES

ANY_CHANGE = LOOKML_EDITS | SETTINGS_EDITS | WAREHOUSE_CHANGES
_FEWEST_FOR_SHARES = 8
_STORIES = 3


@dataclass
class Case:
    seed: int
    before: Project
    after: Project
    in_warehouse: list  # a sentence for each change there
    generates: bool  # a person who edits only LookML may not run lookgen

    def story(self):
        old, new = self.before.texts(), self.after.texts()
        lines = ["The project:"]
        for path, text in old.items():
            lines += [f"  {path}", *(f"    {line}" for line in text.splitlines())]
        lines.append("The change:")
        for path, text in new.items():
            edits = list(difflib.unified_diff(old.get(path, "").splitlines(), text.splitlines(), n=0))[2:]
            lines += [f"  {path}: {line}" for line in edits if not line.startswith("@@")]
        lines += [f"  in the warehouse, {sentence}" for sentence in self.in_warehouse]
        return "\n".join(lines + ["  and then lookgen runs"] * self.generates)


def seeds(default):
    """`PROPERTY_SEEDS` is how many to run, or a range such as `200-399`. `PROPERTY_SEED` replays one."""
    if seed := os.environ.get("PROPERTY_SEED"):
        return [int(seed)]
    first, _, last = os.environ.get("PROPERTY_SEEDS", str(default)).partition("-")
    return list(range(int(first), int(last) + 1) if last else range(int(first)))


def random_case(seed, choices=ANY_CHANGE):
    random = Random(seed)
    before = random_project(random)
    while True:
        after = deepcopy(before)
        changes = random.choices(list(choices), list(choices.values()), k=random.choice([1, 1, 1, 2, 2]))
        # People edit first, so that they name only tables and columns that lookgen has seen.
        changes = sorted(dict.fromkeys(changes), key=WAREHOUSE_CHANGES.__contains__)
        in_warehouse = list(filter(None, [change(random, after) for change in changes]))
        if in_warehouse or after.texts() != before.texts():
            generates = any(change not in LOOKML_EDITS for change in changes) or random.random() < 0.5
            return Case(seed, before, after, in_warehouse, generates)


def generate(project, folder):
    """Writes the project's files and generates the rest. A run that needs a person has still written them."""
    warehouse().hold(project.tables)
    project.write(folder)
    with suppress(lookgen.NeedsPersonError):
        lookgen.generate(warehouse=URL, project=str(folder))


def assert_no_faults(faults, total):
    """`faults` pairs each failing case with a sentence. The shortest stories are told."""
    if faults:
        lines = [f"{len(faults)} of {total} seeds fail. Set PROPERTY_SEED to replay one."]
        lines += [f"seed {case.seed}: {fault}" for case, fault in faults]
        for case, fault in sorted(faults, key=lambda each: len(each[0].story()))[:_STORIES]:
            lines += ["", f"Seed {case.seed}: {fault}", case.story()]
        raise AssertionError("\n".join(lines))


def assert_both_verdicts_are_common(held):
    """A verdict that held everything would pass every property, and changes that are all harmless would test none."""
    print(f"{sum(held)} of {len(held)} cases were held")
    if len(held) >= _FEWEST_FOR_SHARES:
        assert 0.2 <= sum(held) / len(held) <= 0.8, f"{sum(held)} of {len(held)} cases were held"
