"""What a lint rule is. rules.py lists them."""

from collections.abc import Callable, Iterable
from enum import Enum, auto
from typing import Any, NamedTuple

from lookgen.analysis.lint.faults import Fault, Subject
from lookgen.analysis.lint.lookup import Lookup
from lookgen.findings import FileEdit, Severity
from lookgen.lookml.tree import Node


class On(Enum):
    """What a rule looks at. Its function is given one of those, and the Lookup of a model that has it."""

    FILE = auto()  # a path
    DECLARATION = auto()  # the Subject of a view, explore, test, grant, datagroup, format or map layer
    VIEW = auto()  # a View, with its refinements and parents. It is checked once, however many models have it
    VIEW_IN_MODEL = auto()  # a View, again in each model, unless it names nothing outside itself
    EXPLORE = auto()  # an Explore
    TEST = auto()  # a Block, as are the next two
    DATAGROUP = auto()
    DASHBOARD = auto()
    MODEL = auto()  # a Model, once all in it has been checked


class Violation(NamedTuple):
    """One place that goes against a rule."""

    node: Node
    message: str
    fix: str = ""
    severity: Severity = Severity.ERROR
    line: int | None = None  # if it is not the node's first
    # These two tell it from others, and from those that an earlier state of the project had.
    subject: Subject | None = None  # by default, what the rule looks at
    target: str | None = None  # by default, the message
    missing: str = ""
    edits: tuple[FileEdit, ...] = ()


class LintRule(NamedTuple):
    """A function that yields violations, with the code that they are reported under."""

    code: str
    on: On
    find: Callable[[Any, Lookup], Iterable[Violation]]
    stock_passes: bool = False  # no file that lookgen writes from its own templates can go against it

    def run(self, thing: Any, subject: Subject, lookup: Lookup) -> None:
        for each in self.find(thing, lookup):
            fault = Fault(self.code, each.subject or subject, each.message if each.target is None else each.target)
            lookup.report.add(
                fault,
                each.node,
                each.message,
                each.fix,
                each.line,
                each.severity,
                missing=each.missing,
                edits=each.edits,
            )


class LintPass(NamedTuple):
    """A function that follows every reference, or looks up every word, and itself reports whichever code fits."""

    on: On
    check: Callable[[Any, Lookup], object]
    stock_passes: bool = False

    def run(self, thing: Any, subject: Subject, lookup: Lookup) -> None:
        self.check(thing, lookup)
