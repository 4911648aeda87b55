"""A warehouse that changes and a team that works, for the simulation. It knows the LookML by another parser."""

import json
import random
import re
from collections import Counter
from functools import cache
from posixpath import normpath
from typing import NamedTuple

import yaml

import lookgen
from tests.support.git_host import git
from tests.support.job import BRANCH
from tests.support.looker import views_in

# Chosen to clash with each other, and with the names made from each other.
TABLES = ("main.orders", "main.users", "main.Order Lines", "main.order_lines", "ops.users", "ops.events")
SECRET = "ssn"
LEDGER = "base/withheld.lookgen"
COLUMNS = {
    **dict.fromkeys(("amount", "sum_amount", "Sum Amount", "count", "total", "Total!", "avg_total"), "INT"),
    **dict.fromkeys(("created", "created_date", "name", "Name?", "count_paid", SECRET), "TEXT"),
    **{"created_at": "TIMESTAMP", "created_time": "TIMESTAMP", "paid": "BOOLEAN"},
}
# A rule's key also picks what would be given that name, so the team pastes no rule for these.
AMBIGUOUS = re.compile(r'[".](order_lines|sum_amount|total|name|created)"')


class View(NamedTuple):
    path: str
    name: str
    text: str
    columns: dict  # the fields of each


class Move(NamedTuple):
    """A column that arrives or goes. With no column, it is the table."""

    table: str
    column: str
    arrives: bool


def columns_of(views):
    return {table: set(view.columns) for table, view in views.items()}


def moves(before, after):
    """Each side gives the columns of each table."""
    found = {Move(table, "", table in after) for table in before.keys() ^ after.keys()}
    for table in before.keys() & after.keys():
        found |= {Move(table, column, column in after[table]) for column in before[table] ^ after[table]}
    return found


class World:
    def __init__(self, job, folder, seed):
        self.job, self.service, self.repository, self.clone = job, job.service, job.repository, folder
        self.project = "."  # its folder in the repository
        self.disguised = set()  # each table and new name of a column that was held or refused, until a person merges it
        self.shaken = set()  # tables in which something that was held or refused is gone, and newcomers may be doubted
        self.seen_excluded = set()  # the tables and columns that a finished run has seen a rule exclude
        self.is_ledger_damaged = False
        self.dice, self.done, self.day = random.Random(seed), Counter(), 0
        self.rules, self.notes = {}, set()
        self.refinements = {}  # the table and column that each file uses
        self.refused = {}  # how each move was refused, until a person accepts it
        self.doubtful = set()  # moves that lookgen may take for refused, or not
        self.edits = {}  # a line that a person put in a table's view
        self.kept_edits = set()  # those lines, where a person declined to lose them
        self.published = set()  # tables that have ever had a view on the target
        self.late = []  # each night and harmless move that did not merge then
        self.merges = []  # lookgen's, on the target
        self._view = cache(self._read_view)
        job.duck.run("CREATE SCHEMA ops; CREATE TABLE ops.anchor (id INT); CREATE TABLE anchor (id INT)")
        git(folder.parent, "clone", "--quiet", self.repository.path, folder)

    @property
    def folder(self):
        return self.clone / self.project

    def views(self, commit="main"):
        listing = (line.split(None, 3) for line in self.repository.git("ls-tree", "-r", commit).splitlines())
        return dict(self._view(blob, path) for _, _, blob, path in listing if path.endswith(".view.lkml"))

    def _read_view(self, blob, path):
        text, columns = self.repository.git("cat-file", "blob", blob) + "\n", {}
        view = next(iter(views_in(text).values()))
        for name, field in view.fields.items():
            for column in re.findall(r'^\$\{TABLE\}\."(.*)"$', field.get("sql", "")):
                columns.setdefault(column, set()).add(name)
        table = ".".join(re.findall('"(.*?)"', view.parameters["sql_table_name"])[1:])
        return table, View(path[path.index("base/") :], view.name, text, columns)

    def moves_between(self, first, second):
        return moves(columns_of(self.views(first)), columns_of(self.views(second)))

    def moves_in(self, pull):
        return self.moves_between(self.repository.git("merge-base", "main", pull.source), pull.source)

    def tables(self):
        found = {}
        sql = "SELECT table_schema || '.' || table_name, column_name FROM information_schema.columns"
        for table, column in self.job.duck.run(sql):
            found.setdefault(table, set()).add(column)
        return found

    def wanted(self):
        """The warehouse, less what the team's rules exclude."""
        found = self.tables()
        for key, rule in self.rules.items():
            if (table := key.partition(".")[2]) in found:
                found[table] -= set(rule.get("columns", ()))
                if rule.get("exclude"):
                    del found[table]
        return found

    def may_be_renamed(self, move):
        """Whether something that a rule excluded is gone, and this may be its new name."""
        tables, rules = self.tables(), {key.partition(".")[2]: rule for key, rule in self.rules.items()}
        if move.column:
            return not tables[move.table].issuperset(rules.get(move.table, {}).get("columns", ()))
        return not tables.keys() >= rules.keys() or move.table in rules

    def open_pull(self, branch=BRANCH):
        return next((pull for pull in self.service.between(branch) if pull.is_open), None)

    def change_the_warehouse(self):
        table, column = self.dice.choice(TABLES), self.dice.choice(list(COLUMNS))
        existing, name, roll = self.tables().get(table), '{}."{}"'.format(*table.split(".")), self.dice.random()
        if existing is None:
            key = " PRIMARY KEY" * (table == "main.orders")  # as it was at first
            self._change("tables added", f'CREATE TABLE {name} (id INT{key}, "{column}" {COLUMNS[column]})')
        elif roll < 0.03:
            self._change("tables dropped", f"DROP TABLE {name}")
        elif column not in existing:
            self._change("columns added", f'ALTER TABLE {name} ADD "{column}" {COLUMNS[column]}')
        elif roll < 0.5:
            self._change("columns dropped", f'ALTER TABLE {name} DROP "{column}"')

    def rename_what_waits(self):
        """Gives a column that is held, refused or excluded a name that tells nothing."""
        tables, published = self.tables(), columns_of(self.views())
        waiting = {(move.table, move.column) for move in self.refused if move.arrives and move not in self.doubtful}
        if pull := self.open_pull():
            waiting |= {(move.table, SECRET) for move in self.moves_in(pull) if move.column == SECRET and move.arrives}
        rules = ((key.partition(".")[2], rule) for key, rule in self.rules.items() if not rule.get("exclude"))
        waiting |= {(table, column) for table, rule in rules for column in rule.get("columns", ())} & self.seen_excluded
        waiting = [
            (table, column)
            for table, column in sorted(waiting)
            if table in published and column in tables.get(table, ()) and column not in published[table]
        ]
        if waiting := [each for each in waiting if each[0] not in self.shaken]:
            table, column = self.dice.choice(waiting)
            name, new = '{}."{}"'.format(*table.split(".")), f"x{self.day}"
            self._change("columns renamed", f'ALTER TABLE {name} RENAME "{column}" TO {new}')
            self.disguised.add(Move(table, new, arrives=True))

    def move_the_project(self):
        """While nothing is open, as a careful team would."""
        if not any(pull.is_open for pull in self.service.pulls):
            old, self.project = self.folder, f"looker{self.day}"
            paths = [path for path in old.iterdir() if path.name not in (".git", "notes")]
            self.folder.mkdir()
            git(self.clone, "mv", "-k", *paths, self.folder)
            self._commit("Move")
            self.job.settings["project"], self.merges = self.project, []
            self._did("moved the project", self.project)

    def damage_the_ledger(self):
        if (path := self.folder / LEDGER).exists() and not any(pull.merges_itself for pull in self.service.pulls):
            lines = path.read_text().splitlines(keepends=True)
            del lines[self.dice.randrange(len(lines))]
            path.unlink() if self.dice.random() < 0.5 else path.write_text("".join(lines))
            self._commit("Tidy")
            self.is_ledger_damaged = True
            self._did("damaged the ledger")

    def restore_the_ledger(self):
        git(self.folder, "checkout", "HEAD~", "--", LEDGER)
        self._commit("Restore")
        self.is_ledger_damaged = False

    def _change(self, what, sql):
        self.job.duck.run(sql)
        self._did(what, sql)

    def _did(self, what, *details):
        self.done[what] += 1
        print(f"day {self.day}: {what}", *details)

    def pull(self):
        git(self.clone, "pull", "--quiet", "--ff-only")

    def _commit(self, message):
        git(self.clone, "add", "--all")
        git(self.folder, "commit", "--quiet", "--allow-empty", "--message", message)
        git(self.folder, "push", "--quiet")

    def _write(self, path, text):
        (self.folder / path).parent.mkdir(exist_ok=True)
        (self.folder / path).write_text(text)
        self._commit("By hand")

    def _accept(self, earlier):
        """What a person has put on the target is no longer refused."""
        before, after = self.views(earlier), self.views()
        for move in list(self.refused):
            if has_happened(move, columns_of(before), columns_of(after)):
                del self.refused[move]
        self.disguised -= {move for move in self.disguised if has_happened(move, columns_of(before), columns_of(after))}
        self.edits = {table: line for table, line in self.edits.items() if table in after and line in after[table].text}

    def merge_by_hand(self, result):
        """Takes out what broke first."""
        places = {normpath(f"{self.project}/{each.place}"): each.place for each in result.findings}
        broken = {path: own for path, own in places.items() if own in self.refinements}
        if broken := {path: own for path, own in broken.items() if path in self.repository.files(BRANCH)}:
            self.repository.commit(dict.fromkeys(broken), BRANCH)
        pull, earlier = self.open_pull(), self.repository.branches()["main"]
        pull.method, pull.deletes_branch = self.dice.choice(["squash", "merge"]), self.dice.random() < 0.7
        self.service.complete(pull)
        self.refinements = {path: use for path, use in self.refinements.items() if path not in broken.values()}
        self._accept(earlier)
        self._did("merged by hand", pull.number)

    def decline(self, pull, description=None):
        refused = self.moves_in(pull)
        if pull.source == BRANCH and (other := self.open_pull(f"{BRANCH}-harmless")):
            self.doubtful |= self.moves_in(other) if description else set()
            refused -= self.moves_in(other)  # which is a question of its own
        for move in refused:
            self.refused.setdefault(move, set()).add("declined")
        self.kept_edits |= set(self.edits.values())
        self.notes &= set(self.repository.files())
        self.service.close_by_hand(pull, description)
        self._did("declined, replacing the description" if description else "declined", pull.number, refused)

    def settle(self, result):
        """Pastes the rules that the holds give."""
        given = {rule for hold in result.holds for rule in re.findall(r"`(tables: .*?exclude: true}+)`", hold.fix)}
        for text in sorted(rule for rule in given if not AMBIGUOUS.search(rule)):
            for key, rule in yaml.safe_load(text)["tables"].items():
                own = self.rules.setdefault(key, {})
                own |= rule | ({"columns": own.get("columns", {}) | rule["columns"]} if "columns" in rule else {})
            self._write("lookgen.yml", json.dumps({"tables": self.rules}))
            self._did("settled by a rule", text)

    def take_back(self, *, by_force):
        """Reverts one of the last merges, or pushes the very last away, unless that conflicts or breaks LookML."""
        head = git(self.folder, "rev-parse", "HEAD")
        merges = [each for each in self.merges[-3:] if each == head or not by_force]
        if not merges:
            return
        merge = self.dice.choice(merges)
        undone = self.moves_between(f"{merge}~", merge)
        paths = git(self.clone, "diff", "--name-only", f"{merge}~", merge).split("\n")
        is_used = any(move.table == table for move in undone for table, _ in self.refinements.values())
        if is_used or not undone or git(self.clone, "diff", "--name-only", merge, "HEAD", "--", *paths):
            return
        if by_force:
            git(self.folder, "reset", "--quiet", "--hard", "HEAD~")
            git(self.folder, "push", "--quiet", "--force")
        else:
            git(self.folder, "revert", "--no-edit", "--mainline", "1", merge)
            git(self.folder, "push", "--quiet")
        self.merges.remove(merge)
        if not by_force:
            self._accept(head)
        for move in undone:
            self.refused.setdefault(move, set()).add("pushed away" if by_force else "reverted")
        self._did("pushed away" if by_force else "reverted", undone)

    def edit(self):
        if views := sorted(each for each in self.views().items() if each[0] not in self.edits):
            table, view = self.dice.choice(views)
            line = self.edits[table] = self.dice.choice([f"# Asked on day {self.day}", f'label: "Day {self.day}"'])
            self._write(view.path, view.text.replace("dimension: id {\n", f"dimension: id {{\n    {line}\n", 1))
            self._did("edited", table, line)

    def refine(self):
        if views := sorted(self.views().items()):
            table, view = self.dice.choice(views)
            column, path = self.dice.choice(sorted(view.columns)), f"refinements/{self.day}.lkml"
            field = f"dimension: d{self.day} {{ sql: ${{{min(view.columns[column])}}} ;; }}"
            self._write(path, f'include: "/{view.path}"\nview: +{view.name} {{ {field} }}')
            self.refinements[path] = table, column
            self._did("refined", table, column)

    def write_a_note(self):
        self.notes.add(path := f"notes/{self.day}.md")
        self.repository.commit({path: "Mine"}, branch := BRANCH if self.open_pull() else "main")
        self._did("other commits", branch)

    def overtake(self):
        """Commits to the target while a run is about to merge."""
        self.repository.commit({f"notes/{self.day}-at-night.md": "Mine"})
        self._did("commits during a run")

    def generate(self):
        """On their own machine, and kept unless it breaks their LookML. What it removes looks like a revert."""
        earlier = git(self.folder, "rev-parse", "HEAD")
        try:
            findings = lookgen.generate(project=self.folder, warehouse=self.job.duck.warehouse).findings
        except lookgen.NeedsPersonError:
            findings = None
        if findings is None or any(each.place in self.refinements for each in findings):
            git(self.folder, "reset", "--quiet", "--hard")
            git(self.folder, "clean", "--quiet", "--force", "-d")
            return
        self._commit("Generate")
        done = self.moves_between(earlier, "main")
        self.doubtful |= {move._replace(arrives=not move.arrives) for move in done} | (done & self.refused.keys())
        self._accept(earlier)
        self._did("generated", done)


def has_happened(move, before, after):
    """A column also comes and goes with its table."""
    without, within = (before, after) if move.arrives else (after, before)
    with_table = move.table not in without and move.column in within.get(move.table, ())
    return with_table or move in moves(before, after)
