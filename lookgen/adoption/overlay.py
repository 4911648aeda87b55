"""Lays a hand-written view over a generated one that is in use, and so has to stay as it is."""

from lookgen.adoption.decisions import Decisions
from lookgen.adoption.likeness import HOW_IT_IS_SELECTED, Likeness, Side
from lookgen.analysis.resolve.objects import View
from lookgen.lookml.blocks import Block
from lookgen.lookml.tree import Node
from lookgen.warehouse.syntax import SqlSyntax


def laid_over(view: View, generated: Node, syntax: SqlSyntax, *, has_users: bool) -> Decisions:
    """Decides what a hand-written view must gain and lose to lie over a generated one.

    A view that `has_users` of its own states each default that the generated view would otherwise replace.
    One that has none only ever clashed with the generated view, whose users keep what it does not state.
    """
    written, beneath = Side(view, syntax), Side(View(view.name, Block([generated])), syntax)
    likeness = Likeness(written, beneath)
    gained, needless = likeness.unstated_sql(), likeness.needless()
    if not has_users and "{" not in view.block.get("sql_table_name"):
        gained.pop(written.itself, None)
        needless[written.itself].add("sql_table_name")
    for part in (each for each in written.stated if each in beneath.stated and each != written.itself):
        for key in likeness.surplus(part) if has_users else ():
            if key in (*HOW_IT_IS_SELECTED, "hidden") and (parameter := written.parameters(part).get(key)):
                gained.setdefault(part, []).append(f"{key}: {parameter.text}")
    keys = {key.name for key in view.keys}
    for other in (each for each in beneath.view.keys if keys and each.name not in keys):
        if (own := (other.key, other.name)) not in written.stated:
            gained.setdefault(written.itself, []).append(f"{other.key}: {other.name} {{ primary_key: no }}")
        elif "primary_key" not in written.stated[own].parameters:
            gained.setdefault(own, []).append("primary_key: no")
    extends = generated.value if generated.value != view.name else ""
    if extends:
        gained.setdefault(written.itself, []).append(f"extends: [{extends}]")
    return Decisions({}, needless, gained, extends)
