"""First runs with a user's own rules and templates, and on inputs that once grew faster than their size."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks import inputs
from benchmarks.measure import Run, in_turn, once
from benchmarks.runs import ROOT, Row, first_run, times

_DISTINCT_COUNT = """
measure: << view.claim("distinct_" ~ field.name) >> {
  type: count_distinct
  sql: << field.ref >> ;;
}
"""
_THREE = {"*_id": {"hidden": True}, "*_amount": {"value_format_name": "usd"}, "*": {"group_label": "Fields"}}
_GRANTED = {"*_name": {"required_access_grants": ["pii"]}}
_GLOBS = {f"{word}_*{end}": {"label": word} for word in inputs.WORDS[:50] for end in ("name", "code", "usd", "at")}


def rules(folder: Path) -> Iterator[Row]:
    plain = first_run(folder, given := list(inputs.tables(2000)))
    gone: dict[str, object] = {f"fct_gone_{number}": {"label": "x"} for number in range(500)}
    gone["*"] = {"columns": {f"gone_{number}_name": {"hidden": True} for number in range(500)}}
    for_each = {table.name: {"label": "x", "columns": {table.columns[1].name: {"hidden": True}}} for table in given}
    view = (ROOT / "templates/view.lkml.j2").read_text().replace("name >> {\n", "name >> {\n  suggestions: no\n", 1)
    string = (ROOT / "templates/dimensions/string.lkml.j2").read_text().replace("  sql:", "  can_filter: yes\n  sql:")
    variants = {
        'With three `"*"` column rules, one of which picks every column': {"tables": {"*": {"columns": _THREE}}},
        "With 200 column globs": {"tables": {"*": {"columns": _GLOBS}}},
        "With 500 table globs that match nothing": {"tables": {f"no_{n}_*": {"label": "x"} for n in range(500)}},
        "With 500 named tables and 500 named columns that do not exist": {"tables": gone},
        "With a rule for each table, and for one of its columns": {"tables": for_each},
        "With an access grant on columns of nearly every table": {"tables": {"*": {"columns": _GRANTED}}},
        "With a pattern for `sql_table_name`": {"sql_table_name": "{{ _user_attributes['db'] }}.{schema}.{table}"},
        "With an explore for each view": {"explores": ["*"]},
        "With a template of your own for text columns": {"dimensions/string": string},
        "With a template that adds a measure for every text column": {"measures/string": _DISTINCT_COUNT},
        "With a template of your own for the view": {"view": view},
    }
    runs = [_with(plain, folder / str(place), variant) for place, variant in enumerate(variants.values())]
    rewriting = Run(runs[0].command, partial(once, plain), lambda said: "2,000 views changed" in said)
    first, *others, rewritten = in_turn(plain, *runs, rewriting)
    for work, figure in zip(variants, others, strict=True):
        yield work, figure, times(figure, first, "the plain run")
    yield "Rewriting every view, after those three rules are added", rewritten, times(rewritten, first, "the plain run")


def _with(plain: Run, folder: Path, variant: dict[str, object]) -> Run:
    """`variant` is settings, or one template by its name."""
    ((name, value),) = variant.items()
    is_template = name not in ("tables", "explores", "sql_table_name")
    file = folder / (f"{name}.lkml.j2" if is_template else "lookgen.yml")
    file.parent.mkdir(parents=True)
    file.write_text(str(value) if is_template else json.dumps(variant))
    flag: list[str | Path] = ["--templates", folder] if is_template else ["--config", file]
    return Run([*plain.command, *flag], plain.before, plain.did_its_job)


def arrays(folder: Path) -> Iterator[Row]:
    def table(width: int) -> list[inputs.Table]:
        columns = (inputs.Column(f"list_{number}", "ARRAY(NUMBER)", "", "") for number in range(width))
        return [inputs.Table("marts", "events", [inputs.Column("id", "NUMBER", "", ""), *columns])]

    small, large = in_turn(*(first_run(folder / str(width), table(width)) for width in (400, 4000)))
    yield "One table of 4,000 array columns", large, times(large, small, "400")


CASES = {case.__name__: case for case in (rules, arrays)}
