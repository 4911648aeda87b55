"""Finds the references to views, fields and sets in LookML."""

import re
from collections.abc import Iterator
from enum import Enum, auto

from msgspec import Struct
from msgspec.structs import replace

from lookgen.lookml.language import BLOCKS_WITHOUT_LIQUID, FIELD_LISTS, WITH_LIQUID
from lookgen.lookml.tree import Node
from lookgen.lookml.vocabulary import FIELD_KEYS


class Wants(Enum):
    FIELD = auto()
    LISTED = auto()  # a field, or a whole dimension group
    SET = auto()
    VIEW = auto()
    FIELD_OR_VIEW = auto()


class Reference(Struct, frozen=True, gc=False):
    view: str  # empty if it is not qualified
    name: str
    wants: Wants
    node: Node
    position: int = 0  # in the node's value
    parameter: str = ""  # that lists it, such as drill_fields
    may_be_a_variable: bool = False  # a plain name in Liquid, which Looker takes for nothing if it is no field

    @property
    def is_in_sql(self) -> bool:
        """Whether the field's own SQL is put there, as it is for ${field} and is not for Liquid."""
        return self.wants is Wants.FIELD and is_sql(self.node.key) and self.node.value.startswith("${", self.position)

    @property
    def wants_a_value(self) -> bool:
        """Whether it asks for the field's value in a row. In `html` or a link, Looker then selects that field too."""
        use = _LIQUID_USE.match(self.node.value, self.position)
        if self.wants is not Wants.FIELD or self.node.value.startswith("{%", self.position):
            return False
        return not use or not (use["index"] or use["property"] in _OF_THE_QUERY)

    @property
    def line(self) -> int:
        return self.node.line_in_value(self.position)

    def __str__(self) -> str:
        return ".".join(filter(None, (self.view, self.name))) + "*" * (self.wants is Wants.SET)


_LISTED = re.compile(r"\w+(\.\w+)?\*?")
_SUBSTITUTION = re.compile(r"\$\{(?!TABLE\})\s*(\w+(?:\.\w+)?)(?:::\w+)?\s*\}")
# Before Liquid, a $ is a dollar sign.
_BROKEN_SUBSTITUTION = re.compile(r"\$\{(?![{%]|\s*(?:[\w.:]|@\{\w+\})+\s*\})[^{}$;]{0,200}(\})?")
_NOT_A_FIELD = ("TABLE", "SQL_TABLE_NAME", "EXTENDED")
_LIQUID_WITHOUT_CODE = re.compile(
    r"\{%-?\s*(raw|comment)\s*-?%\}.*?(?:\{%-?\s*end\1\s*-?%\}|\Z)|\{%-?\s*(?:#|end|else\b).*?(?:%\}|\Z)", re.DOTALL
)
TABLE_OF_VIEW = re.compile(r"\$\{\s*(\w+)\.SQL_TABLE_NAME\s*\}")
LIQUID_TAG = re.compile(r"\{\{.*?(?:\}\}|\Z)|\{%.*?(?:%\}|\Z)", re.DOTALL)
_LIQUID_VARIABLE = re.compile(r"(?:\{%-?\s*|\n[ \t]*)(?:assign|capture|for|tablerow|increment|decrement)\s+(\w+)")
_NAME = r"[A-Za-z0-9]\w*(?:\.[A-Za-z0-9]\w*)?"
_LIQUID_USE = re.compile(
    rf"""^\{{%-?\s*(?:condition|parameter|date_start|date_end)\s+(?P<tag>{_NAME})(?![\w.])
       | \b(?:_filters|row)\[\s*\\?['"](?P<index>{_NAME})\\?['"]\s*\]
       | '[^']*' | \\?"[^"]*"
       | (?<![\w.])(?P<owner>{_NAME})\._(?P<property>
            in_query|name|sql|is_filtered|is_selected|link|(?:rendered_|linked_|filterable_|parameter_)?value)\b
       | ^\{{%-?\s*\w+ | \|\s*\w+  # the name of a tag or a filter
       | \n[ \t]*(?:assign|echo|if|elsif|else|unless|case|when|for|end(?:if|unless|case|for))\b  # in {{% liquid %}}
       | (?<![\w.])(?P<plain>(?!\d){_NAME})(?!\w|\s*:)""",
    re.VERBOSE,
)
_OF_THE_QUERY = ("in_query", "name", "sql", "is_filtered", "is_selected", "parameter_value")
LIQUID_VARIABLES = ("value", "rendered_value", "filterable_value", "linked_value", "link", "row")
_LIQUID_WORDS = frozenset(
    {
        *("and", "or", "not", "contains", "in", "true", "false", "nil", "null", "empty", "blank"),
        *("reversed", "continue", "forloop", "tablerowloop", *LIQUID_VARIABLES),
    }
)


def is_sql(key: str) -> bool:
    return key.startswith(("sql", "expression"))


def runs_liquid(key: str, parent: str) -> bool:
    """Whether Looker runs Liquid in a parameter. `parent` is the key of the block or list that it is in."""
    if key == "description":
        return parent in FIELD_KEYS
    if not parent or parent in BLOCKS_WITHOUT_LIQUID:
        return False
    return key in WITH_LIQUID or key.startswith("sql") or key == "default_value" or parent == "filters"


def reference(text: str, wants: Wants, node: Node, position: int = 0, parameter: str = "") -> Reference:
    view, _, name = text.rpartition(".")
    return Reference(view, name, wants, node, position, parameter)


def aliases_in(sql: str) -> list[str]:
    """Lists each word that a dot follows, which may be a view's alias."""
    return re.findall(r"(?<![\w.])(\w+)\.", sql)


def references_in(node: Node) -> Iterator[Reference]:
    if node.key in FIELD_LISTS:
        yield from _listed(node)
    elif "{" in node.value and (node.key in WITH_LIQUID or is_sql(node.key)):
        if node.key not in WITH_LIQUID or node.key == "html":
            yield from substitutions_in(node)
        if "{{" in node.value or "{%" in node.value:
            yield from _in_liquid(node)


def _listed(node: Node) -> Iterator[Reference]:
    for item in node.listed:
        text = (item.key if item is not node and item.key else item.value).strip().removeprefix("-")
        if _LISTED.fullmatch(text) and not text.endswith(("ALL_FIELDS*", "EXTENDED*")):
            wants = Wants.SET if text.endswith("*") else Wants.LISTED
            yield reference(text.removesuffix("*"), wants, item, parameter=node.key)


def substitutions_in(node: Node) -> Iterator[Reference]:
    for match in _SUBSTITUTION.finditer(node.value):
        view, _, name = match[1].rpartition(".")
        if name not in _NOT_A_FIELD:
            yield Reference("" if view == "TABLE" else view, name, Wants.FIELD, node, match.start())
        elif view:
            yield Reference("", view, Wants.VIEW, node, match.start())


def broken_substitution(sql: str) -> re.Match[str] | None:
    """Finds the first `${` that lacks a name and a `}`. The match's group is the `}`, if it is closed all the same."""
    return _BROKEN_SUBSTITUTION.search(re.sub(r"--.*", _blank, sql) if "--" in sql else sql)


def _in_liquid(node: Node) -> Iterator[Reference]:
    text = _LIQUID_WITHOUT_CODE.sub(_blank, node.value)
    if is_sql(node.key):
        text = re.sub(r"(?m)^[ \t]*--.*", _blank, text)
    variables = set(_LIQUID_VARIABLE.findall(text))
    for tag in LIQUID_TAG.finditer(text):
        for use in _LIQUID_USE.finditer(tag[0]):
            plain = use["plain"] if (use["plain"] or "").partition(".")[0] not in _LIQUID_WORDS else None
            name = use["tag"] or use["index"] or use["owner"] or plain
            if name and name.partition(".")[0] not in variables:
                either = use["property"] in ("in_query", "name", "is_filtered", "is_selected")
                wants = Wants.FIELD_OR_VIEW if either and "." not in name else Wants.FIELD
                yield replace(reference(name, wants, node, tag.start() + use.start()), may_be_a_variable=bool(plain))


def variables_in(text: str) -> set[str]:
    """Gives the variables that some Liquid sets, and those of Looker's that it uses."""
    tags = " ".join(LIQUID_TAG.findall(text))
    used = (use["plain"].partition(".")[0] for use in _LIQUID_USE.finditer(tags) if use["plain"])
    return {*_LIQUID_VARIABLE.findall(tags), *(name for name in used if name in LIQUID_VARIABLES)}


def _blank(match: re.Match[str]) -> str:
    return " " * len(match[0])
