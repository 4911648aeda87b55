"""Changes that show only in a file's text: those that a rule, a template or a hand has made."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping

from lookgen.lookml.inspection import parameters_by_field
from lookgen.lookml.outline import LookmlSyntaxError
from lookgen.project.change import Change, ChangeKind
from lookgen.text import listed

_TELLING = re.compile(r"[^#]*?\b(?:sql|type|required_access_grants|measure|dimension\w*|filter|parameter):")
_COLUMN = re.compile(r"""\$\{TABLE\}\.(?:"([^"]*)"|`([^`]*)`|(\w+))|(\$\{[\w.]+\})""")


def edits(view: str, old_text: str, new_text: str, explained: set[str]) -> Iterator[Change]:
    """`explained` are the fields whose change the records already tell."""
    old_lines, new_lines = Counter(old_text.split("\n")), Counter(new_text.split("\n"))
    if not any(
        count > new_lines[line] and _TELLING.match(line) for line, count in old_lines.items() - new_lines.items()
    ):
        return  # nothing that matters was taken out, so the slower reading is not needed
    try:
        old, new = parameters_by_field(old_text, view), parameters_by_field(new_text, view)
    except LookmlSyntaxError:
        return  # broken by hand, so nothing could use it
    if gone := tuple(sorted(old.keys() - new.keys() - explained)):
        yield Change(ChangeKind.FIELDS_REMOVED, view, f"{view} loses {listed(gone, None)}", "", gone)
    changed: dict[tuple[ChangeKind, str], list[str]] = {}
    for name in (name for name in old if name in new):
        if lost := sorted(_grants(old[name]) - _grants(new[name])):
            changed.setdefault((ChangeKind.ACCESS_WIDENED, f"no longer needs {listed(lost)}"), []).append(name)
        if name and name not in explained:
            if (was := old[name].get("type")) != (now := new[name].get("type")):
                changed.setdefault((ChangeKind.KIND_CHANGED, f"was of type {was}, and is {now}"), []).append(name)
            elif _sources(old[name]) != _sources(new[name]):
                changed.setdefault((ChangeKind.REPOINTED, "reads other columns or fields"), []).append(name)
    for (kind, what), names in changed.items():
        fields = tuple(filter(None, names))
        yield Change(kind, view, f"{view}: {listed(fields) or 'the view'} {what}", "", fields)


def _grants(parameters: Mapping[str, str]) -> set[str]:
    return set(re.findall(r"\w+", parameters.get("required_access_grants", "")))


def _sources(parameters: Mapping[str, str]) -> set[str]:
    return {"".join(parts).lower() for parts in _COLUMN.findall(parameters.get("sql", ""))}
