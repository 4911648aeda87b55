"""Makes each top-level CTE of a model a model of its own."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from lookgen.lookml.spelling import lookml_name
from lookgen.migration.model import RANDOM, NewModel, Query, Ref
from lookgen.warehouse.queries import parse_statement
from lookgen.warehouse.tokens import Sort, Token, code_of

if TYPE_CHECKING:
    from sqlglot import exp


class UnsplittableError(Exception):
    """A model's CTEs cannot become models. The message says why."""


class _Step(NamedTuple):
    name: str  # as it is written
    comments: str  # before it
    whole: str
    body: str
    stands_alone: bool  # whether its body may follow a WITH, and names its own columns


def split(model: NewModel) -> list[NewModel]:
    """Gives a view for each CTE, and then the model. Each reads the others under the names that they had as CTEs."""
    tokens, tree = code_of(model.query.text), _parse(model.query.text)
    clause = tree.args.get("with_") or tree.args.get("with")
    if clause is None or tokens[0].text.upper() != "WITH":
        return [model]
    if clause.args.get("recursive") or any(_reads(cte, cte.alias) and _is_union(cte) for cte in clause.expressions):
        raise UnsplittableError("its WITH may be recursive")
    ctes, text = list(clause.expressions), model.query.text
    spans = list(_steps(text, tokens, len(ctes)))
    if any(RANDOM.search(step.body) for step, _ in spans):
        raise UnsplittableError("a CTE has random values, which would differ at each read of a view")
    clause.pop()
    names = [f"{model.name}__{lookml_name(cte.alias, 'step')}" for cte in ctes]
    if len(set(names)) < len(names):
        raise UnsplittableError("two of its CTEs would have the same name")

    def query(before: str, reader: "exp.Expr", earlier: int, own: list[str], rest: str) -> Query:
        made = Query("", list(model.query.slots))
        imports = [
            f"{spans[place][0].name} as (select * from {made.word_for(Ref(names[place]))})"
            for place in range(earlier)
            if _reads(reader, ctes[place].alias)
        ]
        clauses = "with " + ",\n".join(imports + own) if imports or own else ""
        made.text = "\n\n".join(filter(None, (before, clauses, rest)))
        return made

    models = []
    for place, (step, _) in enumerate(spans):
        own, rest = ([], step.body) if step.stands_alone else ([step.whole], f"select * from {step.name}")
        models.append(NewModel(names[place], query(step.comments, ctes[place], place, own, rest)))
    leading, last = text[: tokens[0].start].strip(), text[spans[-1][1] :].strip()
    return [*models, replace(model, query=query(leading, tree, len(ctes), [], last))]


def _parse(sql: str) -> "exp.Query":
    from sqlglot import exp

    tree, _ = parse_statement(sql) or (None, "")
    if not isinstance(tree, exp.Query) or any(token.sort is Sort.UNREAD for token in code_of(sql)):
        raise UnsplittableError("sqlglot cannot parse it")
    return tree


def _reads(tree: "exp.Expr", name: str) -> bool:
    from sqlglot import exp

    return any(table.name.lower() == name.lower() and not table.db for table in tree.find_all(exp.Table))


def _is_union(cte: "exp.Expr") -> bool:
    return bool(cte.this.key == "union")


def _steps(text: str, tokens: list[Token], count: int) -> Iterator[tuple[_Step, int]]:
    """Cuts each CTE from the text, and yields it with its end. sqlglot would write the SQL in its own way."""
    marks = [token.word for token in tokens]
    at, previous_end = 1, 0
    for _ in range(count):
        name, keyword = at, marks.index("as", at + 1)
        opening = closing = marks.index("(", keyword)
        depth = 1
        while depth:
            closing += 1
            depth += {"(": 1, ")": -1}.get(marks[closing], 0)
        start, end = tokens[name].start, tokens[closing].end
        around_comma = (
            text[previous_end : tokens[at - 1].start] if previous_end else "",
            text[tokens[at - 1].end : start],
        )
        body = text[tokens[opening].end : end - 1]
        is_plain = keyword == name + 1 and tokens[opening + 1].text.upper() not in ("WITH", "(")
        comments = "\n".join(filter(None, map(str.strip, around_comma)))
        has_long_string = any(
            each.sort in (Sort.STRING, Sort.QUOTED) and "\n" in each.text for each in tokens[opening:closing]
        )
        body = body.strip() if has_long_string else textwrap.dedent(re.sub(r"^[ \t]*\n", "", body)).strip()
        yield _Step(text[start : tokens[name].end], comments, text[start:end], body, is_plain), end
        at, previous_end = closing + 2, end
