"""Has the warehouse compile the conditions that an explore adds to its queries."""

from collections import Counter
from collections.abc import Iterator

from lookgen.analysis.lint.faults import error_at
from lookgen.analysis.resolve.objects import Explore
from lookgen.analysis.verify.compiling import Compiler, Query, select, selections
from lookgen.analysis.verify.field_sql import NeedsLookerError
from lookgen.analysis.verify.query_sql import QuerySql, unfiltered
from lookgen.errors import QueryError
from lookgen.findings import Finding
from lookgen.lookml.blocks import Block
from lookgen.lookml.tree import Node

_CLAUSES = {"sql_always_where": "AND", "sql_where": "AND", "sql_always_having": "HAVING", "sql_having": "HAVING"}


def conditions_of(explore: Explore) -> Iterator[tuple[str, Block, Node]]:
    """Yields each condition that an explore adds to its queries, with the alias and the block that it belongs to."""
    for alias, block in ((explore.base, explore.block), *explore.joins.items()):
        yield from ((alias, block, block.parameters[key]) for key in _CLAUSES if block.get(key).strip())


def failing_conditions(explore: Explore, whole: QuerySql, query: Query) -> Iterator[Finding]:
    """Yields a finding for each of an explore's conditions that does not compile in `whole`, which has all its joins.

    A condition that only Looker can render is passed over.
    """
    for alias, block, node in conditions_of(explore):
        reader = Block([node])  # under which the fields that it reads are noted
        try:
            condition = whole.fields[alias].substitute(unfiltered(node.value), reader)
            if condition.strip():
                select(query, f"COUNT(*) {whole.source}\nWHERE 1 = 0 {_CLAUSES[node.key]} ({condition}\n) LIMIT 0")
        except NeedsLookerError:
            continue
        except QueryError as error:
            if not _has_another_cause(reader, whole, Compiler(query, whole.source)):
                yield error_at(node, "sql-failed", f"the {node.key} of {block}: {error}")


def _has_another_cause(reader: Block, whole: QuerySql, compiler: Compiler) -> bool:
    """Whether a condition's tables, or a field that it reads, fail too. Those are reported where they are declared."""
    read = (each for sql in whole.fields.values() for each in selections(sql.uses.get(reader, ()), sql, Counter()))
    return bool(compiler.complaint() or compiler.failing(read))
