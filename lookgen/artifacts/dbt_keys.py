"""Reads keys, joins and accepted values, from a dbt project's constraints, tests and configs."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from msgspec import Struct, structs

from lookgen.artifacts.dbt_files import Config, Constraint, ManifestNode, TestMetadata
from lookgen.artifacts.model import ProjectModel, bare, one_or_many
from lookgen.catalog import ForeignKey, Note, TableName
from lookgen.findings import Finding
from lookgen.warehouse.dialects import DIALECTS
from lookgen.warehouse.syntax import KEYWORDS
from lookgen.warehouse.tokens import Sort, code_of

_MERGE_BY_DEFAULT = ("snowflake", "bigquery", "databricks")
_REFERENCE = re.compile(r"\b(ref|source)\s*\(([^)]*)\)")
# What dbt renders before it runs a test. The manifest has it as it was typed.
_UNRENDERED = re.compile(r"\{[{%#]|^\s*(?:env_var|ref|var|source|doc)\s*\(.+\)\s*$")
_EXPRESSION = re.compile(r"""^(?!["`][^"`]*["`]$).*?(?:\(|\|\||\+)""", re.DOTALL)
_JOINING = frozenset(("||", "concat", "concat_ws"))
_PICKING = frozenset(("case", "if", "iff", "nullif"))  # which may leave rows out of a test, by giving NULL
_NOT_OF_ONE_ROW = frozenset(("over", "select", "random", "rand", "uuid", "generate_uuid", "uuid_string"))


class _Evidence(Struct):
    column: Callable[[str], str]  # the same for all the ways to write one column's name
    declared: list[tuple[str, ...]] = []
    tested_keys: list[tuple[str, ...]] = []
    combinations: list[tuple[str, ...]] = []
    unique_together: list[tuple[str, ...]] = []  # where NULLs may repeat
    expressions: dict[str, set[str]] = {}  # the tests of each
    unique: set[str] = set()
    not_null: set[str] = set()


def as_list(value: object) -> list[str]:
    return [str(item) for item in one_or_many(value)]


def add_keys(
    models: Mapping[str, ProjectModel], nodes: Mapping[str, ManifestNode], adapter: str, finder: "ModelFinder"
) -> None:
    identity = _column_identity(adapter)
    evidence: defaultdict[str, _Evidence] = defaultdict(lambda: _Evidence(identity))
    for id_, node in sorted(nodes.items()):
        if id_ in models:
            for constraint in node.constraints or ():
                _read_constraint(constraint, tuple(constraint.columns or ()), models[id_], evidence[id_], finder)
            for name, column in (node.columns or {}).items():
                for constraint in column.constraints or ():
                    _read_constraint(constraint, (name,), models[id_], evidence[id_], finder, on_column=True)
        elif node.test_metadata and (model := finder.tested_by(node)):
            _read_test(node, model, evidence[model.id], finder)
    for id_, model in models.items():
        found = evidence[id_]
        if model.history:
            model.keys = [(model.history.version,)]
            continue
        single = sorted(found.unique & found.not_null, key=_likeliest_key)
        model.keys = [*found.declared, *found.tested_keys, *((name,) for name in single)]
        model.keys += sorted(found.combinations, key=len)
        model.keys += [key for key in found.unique_together if found.not_null.issuperset(map(identity, key))]
        model.keys += _tested_expressions(found.expressions)
        model.not_null = sorted(found.not_null)
        model.merge_key = _merge_key(nodes[id_].config or Config(), adapter)
        model.unique = [(name,) for name in sorted(found.unique)] + found.unique_together


def _tested_expressions(tests: Mapping[str, set[str]]) -> Iterator[tuple[str, ...]]:
    """Yields the columns of SQL that tells every row from the others, since they then do that too."""
    for sql, names in sorted(tests.items()):
        code = code_of(sql)
        words = ["", *(token.word for token in code), ""]
        columns = dict.fromkeys(
            token.text
            for token, before, after in zip(code, words, words[2:], strict=False)
            if token.sort in (Sort.WORD, Sort.QUOTED) and token.word not in KEYWORDS
            if after != "(" and before not in ("as", "::")
        )
        is_concatenation = len(columns) > 1 and _JOINING.intersection(words) and _PICKING.isdisjoint(words)
        is_plain = _NOT_OF_ONE_ROW.isdisjoint(words) and not _UNRENDERED.search(sql)
        if "unique" in names and columns and is_plain and (is_concatenation or "not_null" in names):
            yield tuple(columns)


def _merge_key(config: Config, adapter: str) -> tuple[str, ...]:
    """Gives the `unique_key` of a model that merges. Even a merge lets in duplicates that come in one batch.

    Under delete+insert, the key is often a date that repeats.
    """
    strategy = config.incremental_strategy or ("merge" if adapter in _MERGE_BY_DEFAULT else "")
    if (
        config.materialized == "incremental"
        and strategy == "merge"
        and not (config.incremental_predicates or config.predicates)
    ):
        return tuple(as_list(config.unique_key))
    return ()


def _column_identity(adapter: str) -> Callable[[str], str]:
    """Gives a function that spells all names of one column alike, in quotes so that none is folded again."""
    sql = next((dialect.sql for dialect in DIALECTS if adapter in dialect.adapters), None)
    return lambda name: f'"{sql.fold_column(sql.stored_name(name))}"' if sql else bare(name).lower()


def _likeliest_key(column: str) -> tuple[bool, bool, str]:
    name = bare(column).lower()
    return name != "id", not name.endswith("id"), name


def _read_constraint(
    constraint: Constraint,
    columns: tuple[str, ...],
    model: ProjectModel,
    found: _Evidence,
    finder: "ModelFinder",
    on_column: bool = False,
) -> None:
    if constraint.type == "primary_key":
        # Marked on several columns, it is one key of them all.
        found.declared = [found.declared[0] + columns if on_column and found.declared else columns]
    elif constraint.type == "not_null":
        found.not_null.update(map(found.column, columns))
    elif constraint.type == "unique" and len(columns) == 1:
        found.unique.add(found.column(columns[0]))
    elif constraint.type == "unique":
        found.unique_together.append(columns)
    elif constraint.type == "foreign_key":
        target, target_columns = constraint.to or "", constraint.to_columns or []
        if written := re.fullmatch(r"\s*(.+?)\s*\(([^()]*)\)\s*", "" if target else constraint.expression or ""):
            target, target_columns = written[1], written[2].split(",")
        model.foreign_keys.append(ForeignKey(columns, finder.table_of(target), tuple(map(str.strip, target_columns))))


def _read_test(test: ManifestNode, model: ProjectModel, found: _Evidence, finder: "ModelFinder") -> None:
    about = test.test_metadata or TestMetadata()
    name, given = about.name, about.kwargs or {}
    arguments: dict[str, Any] = given | given["arguments"] if isinstance(given.get("arguments"), dict) else given
    column = str(arguments.get("column_name") or "")
    config = test.config or Config()
    # One that looks at only some rows, or lets some fail, proves nothing about the rest.
    proves = not config.where and (config.severity or "error").lower() == "error"
    proves &= (config.error_if or "!=0").replace(" ", "") in ("!=0", ">0")
    proves &= (config.fail_calc or "count(*)").replace(" ", "").lower() == "count(*)"
    is_constraint = about.namespace in (None, "dbt_constraints")
    if name in ("unique", "not_null") and proves and _EXPRESSION.search(column):
        found.expressions.setdefault(" ".join(column.split()), set()).add(name)
    elif name in ("unique", "not_null") and proves:
        (found.unique if name == "unique" else found.not_null).add(found.column(column))
    elif name == "unique_combination_of_columns" and proves:
        found.combinations.append(_columns(arguments, "combination_of_columns"))
    elif name in ("primary_key", "unique_key") and is_constraint and proves:
        key = _columns(arguments, "column_names", "column_name")
        _read_constraint(Constraint(type="unique"), key, model, found, finder)
        if name == "primary_key":
            found.tested_keys.append(key)
    elif name == "accepted_values" and not config.where and arguments.get("quote", True) is True:
        if noted := next((each for each in model.comments if found.column(each) == found.column(column)), None):
            model.notes[noted] = structs.replace(
                model.notes.get(noted, Note()), values=_accepted(arguments.get("values"))
            )
    elif name in ("relationships", "relationships_where") or (name == "foreign_key" and is_constraint):
        own = _columns(arguments, "fk_column_names", "fk_column_name", "column_name")
        theirs = _columns(arguments, "pk_column_names", "pk_column_name", "field")
        if own and theirs and (to := arguments.get("pk_table_name") or arguments.get("to")):
            model.foreign_keys.append(ForeignKey(own, finder.table_of(str(to), among=test.parents), theirs))
        else:
            message = f"the test {test.name} lacks its column, to or field, so it gives no join"
            model.findings.append(Finding("join-skipped", message, "Give it its arguments.", str(model.name)))


def _columns(arguments: Mapping[str, Any], *keys: str) -> tuple[str, ...]:
    """Gives the columns in the first of these arguments that the test has."""
    names = as_list(next(filter(None, map(arguments.get, keys)), None))
    return tuple(f'"{bare(name)}"' if arguments.get("quote_columns") is True else name for name in names)


def _accepted(values: object) -> tuple[str, ...]:
    """Gives a test's accepted values, except NULL.

    It gives none if one is unknown, since Looker would never suggest that one.
    """
    given = [value for value in values if value is not None] if isinstance(values, list) else []
    if any(isinstance(value, bool | list | dict) or _UNRENDERED.search(str(value)) for value in given):
        return ()
    # dbt puts each between quotes as it is, so people escape a quote in it.
    return tuple(dict.fromkeys(re.sub(r"['\\]'", "'", str(value)) for value in given))


class ModelFinder:
    def __init__(self, models: Mapping[str, ProjectModel], nodes: Mapping[str, ManifestNode]) -> None:
        self._models, self._nodes = models, {id_: nodes[id_] for id_ in models}  # it outlasts the tests' nodes
        self._by_name = defaultdict(list)
        self._by_table: dict[str, ProjectModel] = {}
        for model in models.values():
            self._by_name[model.own_name].append(model)
            self._by_table |= {".".join(model.name[start:]).lower(): model for start in (0, 1)}

    def tested_by(self, test: ManifestNode) -> ProjectModel | None:
        """Finds the model that a test is on, which old manifests and tests on sources do not say outright."""
        if test.attached_node or len(test.parents) == 1:
            return self._models.get(test.attached_node or test.parents[0])
        arguments = (test.test_metadata and test.test_metadata.kwargs) or {}
        return self._referred(str(arguments.get("model")), test.parents)

    def table_of(self, text: str, among: list[str] | None = None) -> TableName | None:
        """Finds the table that a ref(), a source() or a relation's name stands for."""
        model = self._referred(text, among) or self._by_table.get(re.sub('["`]', "", text).lower())
        return model.name if model else None

    def _referred(self, text: str, among: list[str] | None) -> ProjectModel | None:
        call = _REFERENCE.search(text)
        if call is None:
            return None
        positional, *version = re.split(r",\s*(?:v|version)\s*=", call[2])
        names = re.findall(r"""['"]([^'"]+)['"]""", positional) or [""]
        for model in self._by_name.get(names[-1], ()):
            node = self._nodes[model.id]
            wanted = version[0].strip(" '\"") if version else str(node.latest_version)
            if (
                (among is None or model.id in among)
                and (model.resource == "sources") == (call[1] == "source")
                and (len(names) == 1 or names[0] == (node.source_name or node.package_name))
                and (node.version is None or str(node.version) == wanted)
            ):
                return model
        return None
