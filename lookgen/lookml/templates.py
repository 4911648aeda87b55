"""Finds and runs the templates. A user's own run in Jinja's sandbox."""

import traceback
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from jinja2.sandbox import ImmutableSandboxedEnvironment

from lookgen.errors import SettingsError
from lookgen.findings import Finding
from lookgen.text import one_line, suggestion

SUFFIX = ".lkml.j2"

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
_NAMES = {
    *("view", "view_extras", "explore", "measures/by_rule", "measures/metric"),
    *(f"dimensions/{name}" for name in ("key", "position", "history", "partition")),
    *(f"{folder}/{kind}" for folder in ("dimensions", "measures") for kind in _KINDS),
}


def _environment(kind: type[jinja2.Environment], *folders: Path) -> jinja2.Environment:
    return kind(loader=jinja2.FileSystemLoader(folders, encoding="utf-8-sig"), **_OPTIONS)


@cache
def _built_in() -> dict[str, jinja2.Template]:
    environment = _environment(jinja2.Environment, BUILT_IN)
    return {name: environment.get_template(name) for name in environment.list_templates()}


class Templates:
    def __init__(self, folder: str | None) -> None:
        self._folder = Path(folder) if folder else None
        if self._folder and not self._folder.is_dir():
            raise SettingsError(
                f'there is no templates folder "{self._folder.name}". Make it with: lookgen init --templates DIR'
            )
        self._templates = dict(_built_in())
        self._own: set[str] = set()
        if self._folder:
            sandbox = _environment(ImmutableSandboxedEnvironment, self._folder, BUILT_IN)
            self._own = {name + SUFFIX for name in _NAMES if (self._folder / (name + SUFFIX)).is_file()}
            for name in sorted(self._own):  # now, so that a fault shows before a column needs it
                try:
                    self._templates[name] = sandbox.get_template(name)
                except (jinja2.TemplateError, UnicodeDecodeError) as error:
                    raise SettingsError(_explain(error, name, "")) from None

    @property
    def custom(self) -> bool:
        return bool(self._own)

    def render(self, name: str, subject: object, /, **values: object) -> str:
        """A template that does not exist yields nothing. `subject` is for the error."""
        template = self._templates.get(name + SUFFIX)
        if template is None:
            return ""
        try:
            return template.render(values).strip()
        except Exception as error:  # a template can raise anything
            raise SettingsError(_explain(error, name + SUFFIX, f", on {subject}")) from None

    def strays(self) -> Iterator[Finding]:
        """Files that look like templates but that nothing will read."""
        if self._folder is None:
            return
        for path in sorted(self._folder.rglob("*.j2")):
            name = path.relative_to(self._folder).as_posix()
            if name not in self._own and not path.name.startswith("_"):
                hint = suggestion(name, (known + SUFFIX for known in _NAMES))
                fix = f"{hint} Start the name with _ if other templates include it.".strip()
                yield Finding("template-unused", f"no template is called {name}, so it is not used", fix)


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
