"""The verdict's two promises, over seeded random projects and changes. They are checked without lookgen's resolver."""

import random
import re
import shutil

import looker_cst
import pytest

from lookgen.catalog import ForeignKey, TableName
from tests.support.workspace import Workspace, held, table

TABLES, COLUMNS = ("a", "b", "c"), ("x", "y", "z", "sum_x")
TYPES = ("integer", "bigint", "numeric(9,2)", "text", "boolean", "date", "timestamp")
RULES = (
    *({"sql": sql} for sql in ("1", "2", '${TABLE}."y"')),
    {},  # stands for SQL that reads another view
    *({"name": name} for name in ("x", "y", "w")),
    *({"label": "L"}, {"hidden": True}, {"exclude": True}, {"required_access_grants": "hr"}, {"type": "string"}),
    *({"measures": "max"}, {"convert_tz": False}, {"timeframes": "raw, year"}, {"required_access_grants": "other"}),
)
PEOPLES = (
    "view: +{t} {{ dimension: d{n} {{ sql: ${{{c}}} ;; }} }}",
    "view: +{t} {{ dimension: d{n} {{ sql: ${{{u}.{c}}} ;; }} }}",
    "view: +{t} {{ dimension: {c} {{ sql: 7 ;; }} }}",
    'view: +{t} {{ dimension: {c} {{ label: "Mine" }} }}',
    "view: +{t} {{ measure: {c} {{ type: count }} }}",
    "view: +{t} {{ measure: m{n} {{ type: sum sql: ${{{c}_raw}} ;; drill_fields: [brief*] }} }}",
    "view: +{t} {{ dimension: k{n} {{ primary_key: yes sql: 1 ;; }} }}",
    "view: v{n} {{ extends: [{t}] dimension: e {{ sql: ${{sum_{c}}} ;; }} }}",
    "explore: e{n} {{ from: {t} join: j {{ from: {u} sql_on: ${{e{n}.id}} = ${{j.{c}}} ;; }} }}",
    "explore: +{t} {{ sql_always_where: ${{{u}.{c}}} ;; }}",
)
EXTRAS = ("", "set: brief { fields: [count] }", "set: short { fields: [count] }", "dimension: t { sql: 1 ;; }")
SHOWN_ONLY = {"label", "description", "hidden", "drill_fields", "timeframes", "required_access_grants"}


class World:
    def __init__(self, dice):
        self.dice, self.tables, self.keys, self.links, self.rules = dice, {}, set(), set(), {}
        self.extras, self.explores = "", set()
        for _ in range(14):
            self.change()

    def change(self):
        pick = self.dice.choice
        name, column = pick(TABLES), pick(COLUMNS)
        columns = self.tables.setdefault(name, {})
        match pick(["type"] * 5 + ["rule"] * 3 + ["drop", "drop table", "key", "link", "extras", "explore"]):
            case "type":
                columns[column] = pick(TYPES)
            case "rule":
                rule = pick(RULES)
                self.rules[name, column] = (
                    {"sql": f"${{{pick([t for t in TABLES if t != name])}.x}}"} if rule == {} else rule
                )
            case "drop":
                columns.pop(column, None)
            case "drop table" if len(self.tables) > 1:
                del self.tables[name]
            case "key":
                self.keys ^= {name}
            case "link":
                self.links ^= {(name, pick(TABLES))}
            case "extras":
                self.extras = pick(EXTRAS)
            case "explore":
                self.explores ^= {name}

    def build(self, project, templates):
        tables = []
        for name, columns in self.tables.items():
            links = sorted(target for source, target in self.links if source == name)
            keys = [ForeignKey((f"{each}_id",), TableName("db", "public", each), ()) for each in links]
            every = {"id": "integer"} | columns | {f"{each}_id": "integer" for each in links}
            tables.append(table(name, every, ["id"] * (name in self.keys), foreign_keys=keys))
        rules = {name: {"columns": {c: rule for (t, c), rule in self.rules.items() if t == name}} for name in TABLES}
        templates.write("view_extras.lkml.j2", self.extras)
        own = templates.root if self.extras else None
        return project.build(
            *tables, tables=rules, explores=sorted(self.explores), templates=own, allow_mass_deletion=True
        )


def answers(project):
    """All that a query's SQL is made from, by explore or view, and then by part."""
    found, parents = {}, {}
    texts = (text for path, text in project.files().items() if path.endswith(".lkml"))
    for text in texts:  # base/ comes before the model, whose refinements are last
        for block in looker_cst.parse(text.decode()).children:
            if (block.name or "").startswith("+") and (block.key, block.name[1:]) not in found:
                continue  # it refines nothing
            parts = found.setdefault((block.key, (block.name or "").lstrip("+")), {})
            for child in block.children if block.key in ("view", "explore") else ():
                if child.key == "extends":
                    parents[block.name] = child.value[0]
                elif child.name is None:
                    parts[child.key] = child.value
                elif (child.key, child.name) not in parts and {each.key for each in child.children} == {"label"}:
                    continue  # it labels a column that is not there, so no query can use it
                elif child.key != "set":
                    parts.setdefault((child.key, child.name), {}).update(
                        {each.key: each.value for each in child.children}
                    )
    for child, parent in parents.items():
        found["view", child] = found["view", parent] | found["view", child] if ("view", parent) in found else {}
    flat = {}
    for name, parts in ((name, parts) for name, parts in found.items() if parts):
        flat[name, "keys"] = [part for part, given in parts.items() if "primary_key" in (given or ())]
        for part, given in parts.items():
            is_field = isinstance(given, dict)
            defaults = {"type": "string", "sql": f'${{TABLE}}."{part[1]}"'}
            sql = defaults | {k: v for k, v in given.items() if k not in SHOWN_ONLY} if is_field else given
            flat |= {(name, part, frame): sql for frame in (given.get("timeframes", [""]) if is_field else [""])}
    return flat


def faults(findings):
    """Without why a name is missing, or the line in a generated file, which are not what the fault is."""
    return {(each.place, re.split(", which|, but| twice", each.message)[0]) for each in findings}


@pytest.mark.parametrize("seed", [0, 1, *(pytest.param(seed, marks=pytest.mark.engines) for seed in range(2, 6))])
def test_every_new_fault_is_reported_and_a_harmless_change_alters_no_query(tmp_path, seed):
    dice, seen = random.Random(seed), set()
    for _ in range(16):
        shutil.rmtree(tmp_path / "looker", ignore_errors=True)
        shutil.rmtree(tmp_path / "templates", ignore_errors=True)
        project, templates, world = Workspace(tmp_path / "looker"), Workspace(tmp_path / "templates"), World(dice)
        world.build(project, templates)
        lines = (
            dice.choice(PEOPLES).format(t=dice.choice(TABLES), u=dice.choice(TABLES), c=dice.choice(COLUMNS), n=number)
            for number in range(dice.randrange(5))
        )
        project.write("m.model.lkml", 'include: "/base/**/*.lkml"\naccess_grant: hr {}\n' + "\n".join(lines))
        for _ in range(6):
            old_faults, old_answers = faults(project.lint()), answers(project)
            world.change()
            plan = world.build(project, templates)
            new_faults = faults(each for each in project.lint() if each.code != "unguarded-reader") - old_faults
            assert new_faults <= faults(plan.findings)
            if plan.paths and not held(plan):
                new_answers = answers(project)
                assert {key: new_answers.get(key) for key in old_answers} == old_answers
            seen |= {"faulty"} if new_faults else {"held" if held(plan) else "merged" if plan.paths else "same"}
    assert seen == {"faulty", "held", "merged", "same"}
