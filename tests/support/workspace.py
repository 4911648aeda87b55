"""A Looker project on disk, and a short way to generate it from tables that no engine holds."""

import lookgen
from lookgen.analysis.holds import holds_for
from lookgen.catalog import Column, Table, TableName
from lookgen.pipeline.run import Run
from lookgen.planning.apply import apply
from lookgen.settings.layers import load
from lookgen.warehouse import databricks, postgres
from lookgen.warehouse.reading import Reading
from tests.support.explore import Explore
from tests.support.looker import views_in


def table(name, columns, key=(), dialect=postgres, **details):
    """`columns` is `"id integer, name text"`, or maps each name to a type, or to a type and a comment."""
    if isinstance(columns, str):
        columns = dict(column.strip().split(" ", 1) for column in columns.split(", "))
    parts = ["db", "public", *name.split(".")] if isinstance(name, str) else name
    parts = parts[-3:] if len(parts) != 4 else ["db", *parts[-2:]]
    made = []
    for column, spec in columns.items():
        type_text, comment = (spec, "") if isinstance(spec, str) else spec
        made.append(Column(column, dialect.SQL.parse_type(type_text), comment))
    return Table(TableName(*parts), made, primary_key=tuple(key), **details)


def spark_table(name, columns, **details):
    return table(name, columns, dialect=databricks, **details)


class Workspace:
    def __init__(self, root):
        self.root = root
        root.mkdir(parents=True)

    def write(self, path, text):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_bytes(text.encode() if isinstance(text, str) else text)

    def files(self):
        paths = sorted(path for path in self.root.rglob("*") if path.is_file())
        return {path.relative_to(self.root).as_posix(): path.read_bytes() for path in paths}

    def views(self):
        texts = (text.decode() for path, text in self.files().items() if path.endswith(".view.lkml"))
        return {name: view for text in texts for name, view in views_in(text).items()}

    def view(self, name):
        return self.views()[name]

    def generate(self, engine, **settings):
        return engine.call(lookgen.generate, project=str(self.root), **settings)

    def verify(self, engine, **settings):
        return engine.call(lookgen.verify, project=str(self.root), **settings)

    def lint(self):
        return lookgen.lint(project=self.root).findings

    def explore(self, name):
        (text,) = (text for path, text in self.files().items() if path.endswith(f"/{name}.explore.lkml"))
        return Explore(text.decode(), self.views())

    def plan(self, *given, dialect=postgres, **keywords):
        def read(settings):
            selected = [each for each in given if settings.selection.covers(each.name)]
            others = [each for each in given if not settings.selection.covers(each.name)]
            schemas = [each.name[:2] for each in given]
            return Reading(selected, settings.selection, schemas, dialect.SQL, unselected=others)

        return Run(load(None, keywords, local_project=True), self.root, read).checked_plan()

    def build(self, *given, **keywords):
        plan = self.plan(*given, **keywords)
        apply(plan)
        return plan

    def view_of(self, columns, key=(), **keywords):
        """The view of a table `t`, after a run with these columns."""
        self.build(table("t", columns, key), **keywords)
        return self.view("t")


def codes(result):
    return sorted(finding.code for finding in result.findings)


def held(plan, merge_removals=False):
    """The reasons for which a sync would not merge it."""
    codes = (hold.code.removeprefix("held-") for hold in holds_for(plan.changes, plan.findings, merge_removals))
    return list(dict.fromkeys(codes))
