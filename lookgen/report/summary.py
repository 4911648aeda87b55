"""Sums up a plan in one line."""

from lookgen.catalog import TableName
from lookgen.planning.plan import Plan
from lookgen.plumbing.text import counted
from lookgen.stored.record import EXPLORE_SUFFIX, VIEW_SUFFIX


def tally(plan: Plan) -> str:
    parts = (_tally(plan, "view", VIEW_SUFFIX), _tally(plan, "explore", EXPLORE_SUFFIX))
    return "; ".join(filter(None, parts)) or _ledger_news(plan) or "no view changed"


def _ledger_news(plan: Plan) -> str:
    """Says in a few words what a plan's ledger has to tell."""
    if plan.ledger is None:
        return ""
    old, new = plan.project.ledger, plan.ledger
    tables = len(reshaped_tables(plan))
    parts = [f"the columns of {counted(tables, 'table')}"] * bool(tables)
    parts += ["what is withheld"] * (old.entries != new.entries)
    return f"{' and '.join(parts)} noted in the ledger" if parts else ""


def reshaped_tables(plan: Plan) -> list[TableName]:
    """Lists the tables under written SQL of which the ledger learns something."""
    shapes = plan.ledger.shapes if plan.ledger else {}
    return sorted(table for table, shape in shapes.items() if shape != plan.project.ledger.shapes.get(table))


def _tally(plan: Plan, noun: str, suffix: str) -> str:
    written = [path for path in plan.writes if path.endswith(suffix)]
    added = sum(path not in plan.project.files for path in written)
    counts = {"added": added, "changed": len(written) - added, "removed": sum(p.endswith(suffix) for p in plan.deletes)}
    parts = [(number, verb) for verb, number in counts.items() if number]
    return ", ".join(
        f"{counted(number, noun) if index == 0 else f'{number:,}'} {verb}" for index, (number, verb) in enumerate(parts)
    )
