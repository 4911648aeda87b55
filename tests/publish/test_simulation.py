"""Daily runs, with random schema changes, people's commits and faults. `make simulate` runs a whole year."""

import os
import random
import re
from collections import Counter
from functools import partial

import pytest

import lookgen
from tests.support.faults import FAULTS, STEPS
from tests.support.git_host import git
from tests.support.job import BRANCH
from tests.support.looker import views_in

DAYS = int(os.environ.get("SIMULATED_DAYS", "30"))
# Chosen to clash with each other, and with the names made from each other.
TABLES = ("main.orders", "main.users", "main.Order Lines", "main.order_lines", "ops.users", "ops.events")
COLUMNS = {
    **dict.fromkeys(("amount", "sum_amount", "Sum Amount", "count", "total", "Total!", "avg_total"), "INT"),
    **dict.fromkeys(("created", "created_date", "name", "Name?", "count_paid"), "TEXT"),
    **{"created_at": "TIMESTAMP", "created_time": "TIMESTAMP", "paid": "BOOLEAN"},
}


class World:
    def __init__(self, job, folder):
        self.job, self.folder, self.dice = job, folder, random.Random(job.service.name)
        self.names, self.written, self.seen = {}, set(), Counter()
        job.duck.run("CREATE SCHEMA ops; CREATE TABLE ops.anchor (id INT); CREATE TABLE anchor (id INT)")
        git(folder.parent, "clone", "--quiet", job.repository.path, folder)

    def columns(self):
        return set(self.job.duck.run("SELECT table_schema, table_name, column_name FROM information_schema.columns"))

    def change_the_warehouse(self):
        schema, table = self.dice.choice(TABLES).split(".")
        column, existing, name = self.dice.choice(list(COLUMNS)), self.columns(), f'{schema}."{table}"'
        if (schema, table, "id") not in existing:
            self.job.duck.run(f"CREATE TABLE {name} (id INT)")
        elif self.dice.random() < 0.05:
            self.job.duck.run(f"DROP TABLE {name}")
        elif (schema, table, column) not in existing:
            self.job.duck.run(f'ALTER TABLE {name} ADD "{column}" {COLUMNS[column]}')
        elif self.dice.random() < 0.5:
            self.job.duck.run(f'ALTER TABLE {name} DROP "{column}"')

    def let_people_work(self, day):
        service, roll = self.job.service, self.dice.random()
        is_open = bool(service.pulls) and service.pulls[-1].is_open
        # What the service merges later is unchecked, as the docs say. So nobody refines while that is pending.
        if roll < 0.15 and self.names and not (is_open and service.pulls[-1].merges_itself):
            (schema, *_), (view, fields) = self.dice.choice(sorted(self.names.items()))
            text = f'include: "/base/{schema}/{view}.view"\n'
            text += f"view: +{view} {{ dimension: d{day} {{ sql: ${{{min(fields)}}} ;; }} }}"
            self.job.repository.commit({f"refinements/{day}.lkml": text})
        elif roll < 0.3:
            self.written.add(f"notes/{day}.md")
            self.job.repository.commit({f"notes/{day}.md": "Mine"}, BRANCH if is_open else "main")

    def run(self, fault_rate=0.3):
        if self.dice.random() < fault_rate:
            fault = FAULTS[self.dice.choice(sorted(FAULTS.keys() - {"stalled"}))]
            step, service = self.dice.choice(STEPS), self.job.service
            self.job.once(step, partial(fault, service))
            if self.dice.random() < 0.3:  # all night
                service.intercept = lambda request: (
                    fault(service, request) if service.step_of(request) == step else None
                )
        try:
            result = self.job.merge(merge_removals=True)
        except lookgen.LookgenError as error:
            assert error.exit_code != 2, error
            result = error.result
        self.job.service.intercept = lambda request: None
        self.job.service.settle()
        self.seen[result.outcome.value if result else "failed"] += 1
        return result

    def review(self, result):
        """As a person would: takes out what broke, and merges."""
        if broken := {finding.place: None for finding in result.findings if finding.severity == "error"}:
            self.job.repository.commit(broken, BRANCH)
        self.job.service.merge_by_hand()

    def check_the_target(self):
        git(self.folder, "pull", "--quiet", "--ff-only")
        assert lookgen.lint(project=self.folder).findings == []
        names = {}
        for path in self.folder.glob("base/*/*.view.lkml"):
            view = next(iter(views_in(path.read_text()).values()))
            _, schema, table = re.findall('"(.*?)"', view.parameters["sql_table_name"])
            for name, field in view.fields.items():
                for column in re.findall(r'^\$\{TABLE\}\."(.*)"$', field.get("sql", "")):
                    names.setdefault((schema, table, column), (view.name, set()))[1].add(name)
        for column in names.keys() & self.names.keys():
            assert names[column][0] == self.names[column][0] and names[column][1] >= self.names[column][1], column
        self.names = names


@pytest.mark.engines
def test_the_target_stays_valid_and_ends_complete_with_no_name_moved(job, tmp_path):
    job.settings["deploy_url"] = job.service.deploy_url
    world, service = World(job, tmp_path / "target"), job.service
    for day in range(DAYS):
        for _ in range(world.dice.choice([0, 1, 1, 2, 4])):
            world.change_the_warehouse()
        world.let_people_work(day)
        service.policy_met = world.dice.random() < 0.8
        result = world.run()
        if result and result.outcome == "held" and world.dice.random() < 0.5:
            world.review(result)
        elif result and result.outcome == "waiting" and world.dice.random() < 0.5:
            service.meet_policy()
        assert sum(pull.is_open for pull in service.pulls) <= 1
        world.check_the_target()

    service.policy_met = True
    if (result := world.run(fault_rate=0)).outcome == "held":
        world.review(result)
    assert job.merge().outcome == "unchanged"
    world.check_the_target()
    print(service.name, dict(world.seen))
    assert world.names.keys() == world.columns()
    assert world.written <= set(job.repository.files())
    assert lookgen.verify(project=world.folder, warehouse=job.duck.warehouse).findings == []
    assert job.repository.git("diff", service.deploys[-1], "main", "--", "base") == ""
    assert world.seen["merged"] and world.seen["held"]
