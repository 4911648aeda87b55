import shutil

import pytest

import lookgen

MODEL = """connection: "c"
include: "/views/*.lkml"
access_grant: hr { user_attribute: d allowed_values: ["hr"] }
explore: v {}
"""
TABLE = """CREATE TABLE orders (id INT PRIMARY KEY, "Amount" DOUBLE, country TEXT, day DATE, made_at TIMESTAMP,
    paid BOOLEAN, status TEXT, status_code TEXT, count INT, tags TEXT[], geo STRUCT(city TEXT, zip TEXT), ssn TEXT,
    _fivetran_synced TIMESTAMP); COMMENT ON COLUMN orders.status IS 'Where it is'"""


class Team:
    def __init__(self, project, duck, before):
        self.project, self.duck, self.before = project, duck, before
        duck.run(TABLE)
        project.write("m.model.lkml", MODEL)

    def adopt(self, files, *views, **settings):
        """Checks the promise, whatever else the test does."""
        for path, text in files.items():
            self.project.write(path, text)
        shutil.copytree(self.project.root, self.before, dirs_exist_ok=True)
        call = {"project": self.project.root, "warehouse": self.duck.warehouse, **settings}
        result = lookgen.adopt(views, all=not views, **call)
        seen = lookgen.diff(self.before, self.project.root)
        assert not seen.needs_person
        if not call.pop("add_columns", False):
            assert {(change.parameter, change.before) for change in seen.changes} <= {("description", None)}
        if result.views:
            assert lookgen.generate(check=True, **call).outcome == "unchanged"
        assert lookgen.adopt(views, all=not views, **call).written == []
        return result

    def undo(self, *views, **settings):
        """Checks the promise, with no warehouse at hand."""
        self.generate(**settings)
        shutil.rmtree(self.before, ignore_errors=True)
        shutil.copytree(self.project.root, self.before)
        faults = self.faults()
        result = lookgen.adopt(views, all=not views, undo=True, project=self.project.root, **settings)
        assert [each.message for each in result.findings if each.severity == "error"] == []
        assert [change.message for change in lookgen.diff(self.before, self.project.root).changes] == []
        assert self.faults() <= faults
        run = self.generate(diff=True, **settings)
        assert (run.diff, run.findings) == ("", [])
        assert lookgen.adopt(views, all=not views, undo=True, project=self.project.root, **settings).written == []
        return result

    def generate(self, **settings):
        return self.project.generate(self.duck, **settings)

    def faults(self):
        return {each.message for each in self.project.lint()}

    def view(self, fields, table="orders", **settings):
        result = self.adopt({"views/v.view.lkml": f"view: v {{ sql_table_name: {table} ;; {fields} }}"}, **settings)
        assert result.counts["adopted"] == 1, result.findings
        return self.text("views/v.view.lkml").split(";;", 1)[1].removesuffix("}").strip()

    def text(self, path):
        return self.project.files()[path].decode()


@pytest.fixture
def team(project, duck_in_memory, tmp_path):
    return Team(project, duck_in_memory, tmp_path / "before")
