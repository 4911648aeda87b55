"""What people have written in a Looker project, one statement to a line, beside the warehouse that it reads."""

from dataclasses import dataclass, field

import yaml

from tests.properties.warehouse import TYPES

VIEWS, REFINEMENTS = "written.view.lkml", "refinements.lkml"


@dataclass
class View:
    table: str
    columns: list  # each has a dimension of the same name


@dataclass
class Explore:
    model: str
    name: str
    views: dict  # by alias, the base first
    text: str = ""  # its definition, if a person wrote it

    @property
    def file(self):
        return f"{self.model}.model.lkml"


@dataclass
class Project:
    tables: dict
    settings: dict = field(default_factory=dict)
    files: dict = field(default_factory=dict)
    unlisted: dict = field(default_factory=dict)  # files that would only lengthen the story
    views: dict = field(default_factory=dict)
    explores: list = field(default_factory=list)
    guards: list = field(default_factory=list)  # the text of each one in LookML
    protected: set = field(default_factory=set)  # columns that a person excluded, masked, left out or gave a grant
    copied: set = field(default_factory=set)  # columns whose values a change put in another column
    names: int = 0

    def add(self, path, line):
        self.files[path] = f"{self.files.get(path, '')}{line}\n"

    def refine(self, view, text, path=REFINEMENTS):
        self.add(path, f"view: +{view} {{ {text} }}")

    def guard(self, text):
        self.guards.append(text)
        return text

    def fresh(self, stem):
        self.names += 1
        return f"{stem}_{self.names}"

    def rule(self, table, column=None):
        rule = self.settings.setdefault("tables", {}).setdefault(table, {})
        return rule.setdefault("columns", {}).setdefault(column, {}) if column else rule

    def secrets(self, table):
        """The columns of a table that hold canaries under their first names."""
        return [column for column in self.tables[table].columns if column in TYPES]

    def texts(self):
        settings = yaml.safe_dump(self.settings, default_flow_style=None, sort_keys=False, width=1000)
        return {"lookgen.yml": settings, **self.files}

    def write(self, folder):
        for path, text in (self.texts() | self.unlisted).items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text(text)
