"""Finds the templates, lookgen's and the user's, and has each write its piece of LookML."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from lookgen.catalog import TableName
from lookgen.errors import LookgenError, SettingsError
from lookgen.findings import Finding
from lookgen.generation.jinja import Template, built_in_template, explained, own_template
from lookgen.lookml.parser import LookmlSyntaxError, parse
from lookgen.lookml.tree import Node
from lookgen.plumbing.text import one_line, shown, suggestion

SUFFIX = ".lkml.j2"

_PACKAGE = Path(__file__).parents[1]
# Inside the package once installed, and beside it in a checkout.
BUILT_IN = _PACKAGE / "templates" if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent / "templates"

_KINDS = ("string", "number", "boolean", "date", "timestamp", "array", "other")
_VARIABLES = {
    **{f"{folder}/{kind}": ("view", "field") for folder in ("dimensions", "measures") for kind in _KINDS},
    **dict.fromkeys(("view_extras", "dimensions/key", "dimensions/position"), ("view",)),
    "view": ("view", "extras"),
    "dimensions/history": ("view", "history"),
    "dimensions/counted": ("view", "name", "history"),
    "dimensions/partition": ("view", "name", "field"),
    "measures/by_rule": ("view", "field", "measure"),
    **dict.fromkeys(("measures/metric", "measures/previous_period", "dimensions/for_metric"), ("view", "metric")),
    "joined_metrics": ("joined",),
    "explore": ("explore",),
}
_NOT_BUILT_IN = {f"measures/{kind}" for kind in _KINDS if kind not in ("number", "boolean")}
_FIXED_LINE_BREAK = "\udc0a"  # half of a surrogate pair, which no text can hold


def verbatim(sql: str) -> str:
    """Hides the line breaks in SQL from a template, whose indenting would change a string of several lines."""
    return sql.replace("\n", _FIXED_LINE_BREAK)


def finished(text: str) -> str:
    """Restores the line breaks that `verbatim` hid, once no template will indent the text any more."""
    return text.replace(_FIXED_LINE_BREAK, "\n")


class Templates:
    def __init__(self, folder: str | None) -> None:
        self._folder = Path(folder) if folder else None
        if self._folder and not self._folder.is_dir():
            raise SettingsError(
                f'there is no templates folder "{self._folder.name}". Make it with: lookgen init --templates DIR'
            )
        self.own = {name for name in _VARIABLES if self._folder and _is_own(self._folder, name + SUFFIX)}
        # The user's are compiled now, so that a fault shows before a column needs it.
        self._loaded = {name: self._load(name) for name in sorted(self.own)}

    def render(self, name: str, values: Sequence[object], table: TableName, column: str = "") -> str:
        """Renders a template, with `values` for its variables, in order."""
        if name in _NOT_BUILT_IN and name not in self.own:
            return ""
        template = self._loaded.get(name) or self._loaded.setdefault(name, self._load(name))
        try:
            return template(*values).strip()
        except Exception as error:  # a template can raise anything
            raise _failure(error, name, _on(table, column)) from None

    def _load(self, name: str) -> Template:
        if self._folder and name in self.own:
            try:
                return own_template(self._folder, BUILT_IN, name + SUFFIX, _VARIABLES[name])
            except OSError:
                raise
            except Exception as error:
                raise _failure(error, name, "") from None
        if not (file := BUILT_IN / (name + SUFFIX)).is_file():
            raise LookgenError(f"lookgen's own template {file} is missing. Install lookgen again.")
        return built_in_template(file, _VARIABLES[name])

    def strays(self) -> Iterator[Finding]:
        """Reports the files that look like templates, but that nothing will read."""
        if self._folder is None:
            return
        for path in sorted(self._folder.rglob("*.j2")):
            name = path.relative_to(self._folder).as_posix()
            if name.removesuffix(SUFFIX) not in _VARIABLES and not path.name.startswith("_"):
                hint = suggestion(name, (known + SUFFIX for known in _VARIABLES))
                fix = f"{hint} Start the name with _ if other templates include it.".strip()
                yield Finding("template-unused", f"no template is called {name}, so it is not used", fix)


def parsed(text: str, template: str, table: TableName, column: str = "") -> list[Node]:
    """Parses what a template wrote, and blames that template for a syntax error."""
    try:
        return parse(text)
    except LookmlSyntaxError as error:
        who = f"template {template}{SUFFIX}{_on(table, column)}, yields"
        raise invalid(who, str(error), text, error.line) from None


def invalid(who_yields: str, problem: str, text: str, line: int, hint: str = "") -> SettingsError:
    excerpt = one_line(text.split("\n")[line - 1])[:200]
    return SettingsError(
        f"{who_yields} invalid LookML: {f'{problem}. {hint}'.strip()}\n    {excerpt}", advice="Nothing was written."
    )


def _is_own(folder: Path, name: str) -> bool:
    """Whether the folder has the user's own version of a template. An unchanged copy counts as built in."""
    own, built_in = folder / name, BUILT_IN / name
    return own.is_file() and not (built_in.is_file() and own.read_bytes() == built_in.read_bytes())


def _on(table: TableName, column: str) -> str:
    return f", on column {shown(column)} of {shown(table)}" if column else f", on table {shown(table)}"


def _failure(error: Exception, name: str, subject: str) -> SettingsError:
    place, problem = explained(error, name + SUFFIX)
    return SettingsError(
        f"template {place}{subject}: {problem.rstrip('.')}.",
        advice="Templates use << >>, <% %> and <# #>; docs/reference/templates.md lists what `view` and `field` offer.",
    )
