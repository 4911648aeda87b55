"""A plan in one line."""

from lookgen.project.plan import Plan
from lookgen.text import counted


def tally(plan: Plan) -> str:
    added = sum(path not in plan.project.files for path in plan.writes)
    counts = {"added": added, "changed": len(plan.writes) - added, "removed": len(plan.deletes)}
    parts = [(number, verb) for verb, number in counts.items() if number]
    if not parts:
        return "no view changed"
    return ", ".join(
        f"{counted(number, 'view') if index == 0 else f'{number:,}'} {verb}"
        for index, (number, verb) in enumerate(parts)
    )
