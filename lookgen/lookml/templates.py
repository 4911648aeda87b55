"""Finds and runs the templates. A user's own run in Jinja's sandbox."""

import traceback
from collections.abc import Callable, Iterator
from functools import cache
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
from jinja2 import nodes
from jinja2.compiler import CodeGenerator, Frame

from lookgen.errors import SettingsError
from lookgen.findings import Finding
from lookgen.text import one_line, suggestion

SUFFIX = ".lkml.j2"

Subject = Callable[[], str]  # put into words only if a template fails
ColumnTemplate = Callable[[Any, Any], str]  # of a view and a field

_PACKAGE = Path(__file__).parents[1]
# Inside the package once installed, and beside it in a checkout.
BUILT_IN = _PACKAGE / "templates" if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent / "templates"

# Jinja's usual delimiters are Liquid's, and LookML is full of Liquid.
_OPTIONS: dict[str, Any] = {
    "variable_start_string": "<<",
    "variable_end_string": ">>",
    "block_start_string": "<%",
    "block_end_string": "%>",
    "comment_start_string": "<#",
    "comment_end_string": "#>",
    "trim_blocks": True,
    "lstrip_blocks": True,
    "undefined": jinja2.StrictUndefined,
    "auto_reload": False,
}
_KINDS = ("string", "number", "boolean", "date", "timestamp", "array", "other")
_SHAPING_VIEWS = {"view", "measures/metric", *(f"dimensions/{n}" for n in ("key", "position", "history", "partition"))}
_NAMES = {
    *_SHAPING_VIEWS,
    *("view_extras", "explore", "measures/by_rule"),
    *(f"{folder}/{kind}" for folder in ("dimensions", "measures") for kind in _KINDS),
}


class PlainColumn(NamedTuple):
    """The templates of a kind of column, where neither is the user's."""

    dimension: ColumnTemplate
    measures: ColumnTemplate | None


class _DirectCode(CodeGenerator):
    """Compiles the built-in templates to plain attribute access and calls, without Jinja's fallbacks.

    A test holds that they give the same bytes in the sandbox.
    """

    def visit_Getattr(self, node: nodes.Getattr, frame: Frame) -> None:
        self.visit(node.node, frame)
        self.write(f".{node.attr}")

    def visit_Call(self, node: nodes.Call, frame: Frame, forward_caller: bool = False) -> None:
        if forward_caller or node.kwargs or node.dyn_args or node.dyn_kwargs:
            super().visit_Call(node, frame, forward_caller=forward_caller)
            return
        self.visit(node.node, frame)
        self.write("(")
        for argument in node.args:
            self.visit(argument, frame)
            self.write(", ")
        self.write(")")


class _BuiltIn(jinja2.Environment):
    code_generator_class = _DirectCode


def _environment(kind: type[jinja2.Environment], *folders: Path) -> jinja2.Environment:
    return kind(loader=jinja2.FileSystemLoader(folders, encoding="utf-8-sig"), **_OPTIONS)


def _indent(text: str, width: int) -> str:
    """Blank lines stay blank."""
    line_start = "\n" + " " * width
    indented = text.replace("\n", line_start).replace(f"{line_start}\n", "\n\n")
    return indented.replace(f"{line_start}\n", "\n\n") if "\n\n\n" in text else indented


@cache
def _built_in() -> jinja2.Environment:
    environment = _environment(_BuiltIn, BUILT_IN)
    environment.globals.clear()  # they would be copied for every call
    environment.filters["join"] = lambda items, between: between.join(items)
    environment.filters["last"] = itemgetter(-1)
    environment.filters["indent"] = _indent
    return environment


@cache
def _built_in_template(name: str) -> jinja2.Template | None:
    return _built_in().get_template(name + SUFFIX) if (BUILT_IN / (name + SUFFIX)).is_file() else None


@cache
def _built_in_function(name: str) -> ColumnTemplate | None:
    """As the function behind a macro, a template takes a tenth of the time."""
    path = BUILT_IN / (name + SUFFIX)
    if not path.is_file():
        return None
    module = _built_in().from_string(f"<% macro render(view, field) %>{path.read_text()}<% endmacro %>").module
    macro = vars(module)["render"]
    function: ColumnTemplate = getattr(macro, "_func", macro)  # that is private to Jinja, and the macro does the same
    return function


class Templates:
    def __init__(self, folder: str | None) -> None:
        self._folder = Path(folder) if folder else None
        if self._folder and not self._folder.is_dir():
            raise SettingsError(
                f'there is no templates folder "{self._folder.name}". Make it with: lookgen init --templates DIR'
            )
        self._own = dict(_own_templates(self._folder)) if self._folder else {}
        self.shape_views = not _SHAPING_VIEWS.isdisjoint(self._own)
        self.plain_columns = {
            kind: PlainColumn(dimension, _built_in_function(f"measures/{kind}"))
            for kind in _KINDS
            if self._own.keys().isdisjoint((f"dimensions/{kind}", f"measures/{kind}"))
            and (dimension := _built_in_function(f"dimensions/{kind}"))
        }

    def is_own(self, name: str) -> bool:
        return name in self._own

    def render(self, name: str, subject: Subject, /, **values: object) -> str:
        """A template that does not exist yields nothing."""
        template = self._own.get(name) or _built_in_template(name)
        if template is None:
            return ""
        try:
            return template.render(values).strip()
        except Exception as error:  # a template can raise anything
            raise SettingsError(_explain(error, name + SUFFIX, f", on {subject()}")) from None

    def strays(self) -> Iterator[Finding]:
        """Files that look like templates but that nothing will read."""
        if self._folder is None:
            return
        for path in sorted(self._folder.rglob("*.j2")):
            name = path.relative_to(self._folder).as_posix()
            if name.removesuffix(SUFFIX) not in _NAMES and not path.name.startswith("_"):
                hint = suggestion(name, (known + SUFFIX for known in _NAMES))
                fix = f"{hint} Start the name with _ if other templates include it.".strip()
                yield Finding("template-unused", f"no template is called {name}, so it is not used", fix)


def _own_templates(folder: Path) -> Iterator[tuple[str, jinja2.Template]]:
    """Compiled now, so that a fault shows before a column needs it. An unchanged copy counts as built in."""
    from jinja2.sandbox import ImmutableSandboxedEnvironment

    sandbox = _environment(ImmutableSandboxedEnvironment, folder, BUILT_IN)
    for name in sorted(_NAMES):
        own, built_in = folder / (name + SUFFIX), BUILT_IN / (name + SUFFIX)
        if own.is_file() and not (built_in.is_file() and own.read_bytes() == built_in.read_bytes()):
            try:
                template = sandbox.get_template(name + SUFFIX)
            except (jinja2.TemplateError, UnicodeDecodeError) as error:
                raise SettingsError(_explain(error, name + SUFFIX, "")) from None
            template.globals = dict(template.globals)  # a ChainMap is slow to copy
            yield name, template


def _explain(error: Exception, name: str, subject: str) -> str:
    place, problem = name, one_line(str(error))
    if isinstance(error, jinja2.TemplateSyntaxError):
        place, problem = f"{error.name or name}:{error.lineno}", error.message or ""
    elif isinstance(error, UnicodeDecodeError):
        problem = "it is not UTF-8 text"
    elif isinstance(error, jinja2.TemplateNotFound):
        problem = f"there is no template {error.name}"
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename.endswith(name)]
    if lines and place == name:
        place = f"{name}:{lines[-1]}"
    return (
        f"template {place}{subject}: {problem.rstrip('.')}.\n"
        "Templates use << >>, <% %> and <# #>; docs/templates.md lists what `view` and `field` offer."
    )
