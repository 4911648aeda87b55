"""Loads Jinja templates. A user's own runs in the sandbox."""

import re
import traceback
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment

from lookgen.generation.context import FieldContext, ViewContext
from lookgen.plumbing.text import one_line

Template = Callable[..., str]  # it takes the values of its variables, in order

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
_BEFORE_A_LINE = re.compile(r"\n(?!\n)")
_OTHER_LINE_BREAKS = "\r\v\f\x1c\x1d\x1e\x85\u2028\u2029"
_OFFERED = {
    kind: frozenset(name for name in (*dir(kind), *kind.__annotations__) if not name.startswith("_"))
    for kind in (FieldContext, ViewContext)
}


class _PlainCalls(Context):
    def call(self, function: Callable[..., Any], /, *arguments: Any, **scope: Any) -> Any:
        return function(*arguments)


class _Trusting(jinja2.Environment):
    """Renders the built-in templates, which read only attributes that exist, and pass no keyword to a function."""

    context_class = _PlainCalls
    getattr = staticmethod(getattr)  # type: ignore[assignment]


class _Sandbox(ImmutableSandboxedEnvironment):
    """Renders users' templates, and skips the checks for what lookgen itself offers, which is known to be safe."""

    def getattr(self, obj: Any, attribute: str) -> Any:
        return getattr(obj, attribute) if attribute in _OFFERED.get(type(obj), ()) else super().getattr(obj, attribute)

    def getitem(self, obj: Any, argument: Any) -> Any:
        is_offered = isinstance(argument, str) and argument in _OFFERED.get(type(obj), ())
        return getattr(obj, argument) if is_offered else super().getitem(obj, argument)

    def call(self, context: Context, function: Any, /, *arguments: Any, **keywords: Any) -> Any:
        if getattr(function, "__func__", None) is ViewContext.claim and len(arguments) == 1:
            return function(*arguments)
        return super().call(context, function, *arguments, **keywords)


def indented(blocks: str, width: int) -> str:
    """Indents text that ends in no line break as Jinja's `indent` does, but without a step for each line."""
    if any(map(blocks.__contains__, _OTHER_LINE_BREAKS)):
        blocks = "\n".join(blocks.splitlines())
    return _BEFORE_A_LINE.sub("\n" + " " * width, blocks)


@cache
def built_in_template(file: Path, variables: tuple[str, ...]) -> Template:
    """Compiles it as a macro, which takes a third as long to call as a template does to render."""
    environment, source = _Trusting(**_OPTIONS), file.read_text(encoding="utf-8")
    environment.filters |= {"indent": indented, "join": lambda texts, between: between.join(texts)}
    template = environment.from_string(f"<% macro write({', '.join(variables)}) %>{source}<% endmacro %>")
    macro: Template = vars(template.module)["write"]
    return macro


def own_template(folder: Path, built_in: Path, name: str, variables: tuple[str, ...]) -> Template:
    loader = jinja2.FileSystemLoader((folder, built_in), encoding="utf-8-sig")
    template = _Sandbox(loader=loader, **_OPTIONS).get_template(name)
    return lambda *values: template.render(zip(variables, values, strict=True))


def explained(error: Exception, name: str) -> tuple[str, str]:
    """Says where in the template of that name an error arose, and what is wrong."""
    place, problem = name, one_line(str(error))
    if isinstance(error, jinja2.TemplateSyntaxError):
        return f"{error.name or name}:{error.lineno}", error.message or ""
    if isinstance(error, UnicodeDecodeError):
        problem = "it is not UTF-8 text"
    elif isinstance(error, jinja2.TemplateNotFound):
        problem = f"there is no template {error.name}"
    elif isinstance(error, jinja2.UndefinedError):  # Jinja names the class, which means nothing to a template's author
        problem = re.sub(r"'lookgen\.[\w.]*\.(\w+?)(?:Context)? object'", lambda found: found[1].lower(), problem)
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename.endswith(name)]
    return f"{name}:{lines[-1]}" if lines else place, problem
