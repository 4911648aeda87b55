"""Tells whether a change to a field's parameter leaves every query's rows as they were."""

from lookgen.analysis.compare.parameters import acting_parts
from lookgen.analysis.resolve.objects import View
from lookgen.lookml.blocks import Block
from lookgen.lookml.language import only_presents
from lookgen.lookml.references import is_sql, references_in
from lookgen.lookml.tree import Node

Field = tuple[Block, View]


def is_restyling(key: str, old: Field, new: Field) -> bool:
    before, after = (acting_parts(block, key) for block, _ in (old, new))
    if key == "allowed_value":
        # The first one shuts out all other values, and stands in where there is no default.
        has_same_default = before[:1] == after[:1] or "default_value" in new[0].parameters
        is_shown_alike = bool(before) and set(before) <= set(after) and has_same_default
    else:
        is_shown_alike = only_presents(new[0].key, key) or (key == "action" and before == after)
    if not is_shown_alike:
        return False
    differing = _pulled_in(*old, key) ^ _pulled_in(*new, key)
    return not differing or differing <= _pulled_in(*old) & _pulled_in(*new)


def pulls_in_a_dimension(field: Block, view: View) -> bool:
    """Whether selecting a field may have Looker group by another as well."""
    return bool(_pulled_in(field, view))


def _pulled_in(field: Block, view: View, key: str = "") -> set[str]:
    """Gives the fields that Looker selects with this one, for one parameter or all, and that may change the rows.

    A measure that reads only its own view adds no group and no join.
    """
    found: set[str] = set()
    seen, pending = {field}, [(field, key)]
    for block, wanted in pending:
        for name, is_selected in _needs(block, view, wanted, is_own=block is field):
            other = view.fields.get(name)
            if other and other.key == "measure" and other is not field:
                pending += [(other, "")] * (other not in seen)
                seen.add(other)
            elif other and not is_selected:  # a dimension within an aggregate may still bring a join
                pending += [(other, "sql")] * (other not in seen)
                seen.add(other)
            elif (other is None and "." in name) or (other and other.key.startswith("dimension")):
                found.update([name] * (name != field.name))
    return found


def _needs(field: Block, view: View, key: str, *, is_own: bool) -> list[tuple[str, bool]]:
    """Lists the fields that a field names, each with whether it is selected and not just read."""
    found = []
    for node in _nodes(field, key):
        is_read = is_sql(node.key) or node.key in ("filters", "field")
        for each in references_in(node) if not (is_read and is_own) else ():
            name = each.name if each.view in ("", view.name) else f"{each.view}.{each.name}"
            if is_read or node.key == "required_fields" or (not each.parameter and each.wants_a_value):
                found.append((name, not is_read))
    return found


def _nodes(field: Block, key: str) -> list[Node]:
    if not key:
        return list(field.walk())
    entries = (node for entry in field.repeated.get(key, ()) for node in Block([entry]).walk())
    return [*entries, *filter(None, [field.parameters.get(key)])]
