"""A question reads only the files that it needs, and gets the answer that reading them all would give."""

import gc
import random
from pathlib import Path
from weakref import WeakSet

import pytest

import lookgen
from lookgen.analysis.access.paths import Access
from lookgen.analysis.drift import faults
from lookgen.analysis.lineage.state import State
from lookgen.analysis.lint import new_faults
from lookgen.analysis.lint.project import lint_files
from lookgen.analysis.readers import naming
from lookgen.analysis.readers.fields import Field, FieldReaders, fields_of
from lookgen.analysis.readers.uses import Uses
from lookgen.analysis.resolve import sources
from lookgen.analysis.resolve.model import Model
from lookgen.analysis.verdict import verdict
from lookgen.plumbing import forking
from lookgen.project.local import resolve_files
from tests.support.git_host import git
from tests.support.workspace import table

VIEWS = [f"v{number}" for number in range(12)]
ALIASES = [*VIEWS, "buyer", "seller", "@{far}"]


def _view(dice, name):
    def reference():
        owner = dice.choice(["", "", "", f"{dice.choice(ALIASES)}."])
        return f"${{{owner}{dice.choice('abc')}}}"

    def raw():
        return f"{dice.choice(['${TABLE}', '${TABLE}', dice.choice(ALIASES).upper()])}.{dice.choice('abc')}"

    parts = [
        f"dimension: {field} {{ sql: {reference() if dice.random() < 0.3 else raw()} ;; }}"
        for field in dice.sample("abc", 2)
    ]
    rare = (
        f"extends: [{dice.choice(VIEWS)}]",
        "extension: required",
        "required_access_grants: [staff]",
        f"derived_table: {{ sql: select * from ${{{dice.choice(VIEWS)}.SQL_TABLE_NAME}} ;; }}",
        f"derived_table: {{ explore_source: {dice.choice(VIEWS)} {{ column: {dice.choice('abc')} {{}} }} }}",
    )
    return f"view: {name} {{ {' '.join([*parts, *(each for each in rare if dice.random() < 0.1)])} }}\n"


def _explore(dice):
    name, alias = dice.choice(VIEWS), dice.choice(ALIASES[:-1])
    source = f"from: {dice.choice(VIEWS)}" * (alias not in VIEWS)
    more = dice.choice(["", "", "", f"extends: [{dice.choice(VIEWS)}]", "required_access_grants: [staff]"])
    return f"explore: {name} {{ {more} join: {alias} {{ {source} sql_on: ${{{name}.a}} = ${{{alias}.b}} ;; }} }}\n"


def _project(dice):
    files = {f"views/{name}.view.lkml": _view(dice, name) for name in VIEWS if dice.random() < 0.9}
    files |= {f"more/r{number}.lkml": _view(dice, f"+{dice.choice(VIEWS)}") for number in range(2)}
    files |= {f"more/e{number}.lkml": _explore(dice) for number in range(4)}
    files["loose.lkml"] = _explore(dice) + _view(dice, "buyer") * (dice.random() < 0.5)
    files["manifest.lkml"] = 'constant: far { value: "v3" }'
    for number in range(3):
        grant = 'access_grant: staff { user_attribute: team allowed_values: ["a"] }' * (dice.random() < 0.6)
        own = dice.choice(["", "", _explore(dice), _view(dice, f"+{dice.choice(VIEWS)}")])
        views = dice.choice(["*", "*", "*", "v1*"])
        files[f"m{number}.model.lkml"] = f'include: "/views/{views}"\ninclude: "/more/*"\n{grant}\n{own}'
    return files


@pytest.mark.parametrize("seed", range(3))
def test_a_change_has_the_new_faults_that_a_check_of_every_file_finds(seed, monkeypatch):
    dice, narrowed, faulty = random.Random(seed), 0, 0
    for _ in range(30):
        files, other = _project(dice), _project(dice)
        path = dice.choice(sorted({*files, *other}))
        edited = {each: text for each, text in (files | {path: other.get(path, "")}).items() if text}

        def reviewed(files=files, edited=edited):
            old, _ = resolve_files(files)
            return verdict(old, resolve_files(edited, old)[0])

        quick = reviewed()
        with monkeypatch.context() as patch:
            patch.setattr(new_faults, "affected", lambda *given: given[-1])
            thorough = reviewed()
        assert (quick.findings, quick.changes) == (thorough.findings, thorough.changes), (files, path, edited.get(path))
        narrowed += len(quick.linted.faults) < len(thorough.linted.faults)
        faulty += bool(quick.findings)
    assert narrowed
    assert faulty


@pytest.mark.parametrize("seed", range(3))
def test_a_review_is_the_same_when_files_are_freed_and_few_earlier_ones_are_linted(seed, monkeypatch):
    dice, module = random.Random(seed), new_faults
    for _ in range(15):
        files = _project(dice)
        edited = files | dict(dice.sample(sorted(_project(dice).items()), 8))

        def reviewed(files=files, edited=edited):
            old, _ = resolve_files(files)
            found = verdict(old, resolve_files(edited, old)[0])
            return found.changes, found.findings, found.linted.faults

        with monkeypatch.context() as patch:
            patch.setattr(sources, "MOST_KEPT", 0)
            quick = reviewed()
        with monkeypatch.context() as patch:
            patch.setattr(module, "_earlier_faults", lambda _, old, paths, new: lint_files(old, paths))
            assert quick == reviewed(), (files, edited)


@pytest.mark.parametrize("seed", range(3))
def test_models_that_share_files_have_the_faults_that_a_check_of_each_finds(seed, monkeypatch):
    dice = random.Random(seed)
    for files in (_project(dice) for _ in range(20)):
        quick = lint_files(resolve_files(files)[0], sorted(files)).faults
        with monkeypatch.context() as patch:
            patch.setattr(Model, "outlook", lambda model, _: model)
            assert quick == lint_files(resolve_files(files)[0], sorted(files)).faults, files


@pytest.mark.parametrize("seed", range(3))
def test_a_field_has_the_references_that_reading_every_file_finds(seed, monkeypatch):
    dice, count = random.Random(seed), 0
    for files in (_project(dice) for _ in range(10)):
        project, _ = resolve_files(files)
        thorough = FieldReaders(project)
        with monkeypatch.context() as patch:
            patch.setattr(sources, "MOST_SEARCHES", 0)
            thorough.of([Field("", "", None)])  # which now reads them all
        for view in filter(None, map(project.models["m0"].view, dice.sample(VIEWS, 3))):
            fields = fields_of(view, view.field_blocks[0])
            found, expected = (
                {(each.reference, each.subject) for _, each in readers.of(fields)}
                for readers in (FieldReaders(project), thorough)
            )
            assert found == expected, (files, view.name)
            count += len(found)
    assert count


@pytest.mark.parametrize("seed", range(3))
def test_a_column_has_the_uses_that_reading_every_file_finds(seed, monkeypatch):
    dice, count = random.Random(seed), 0

    def uses(files, parts):
        project, _ = resolve_files(files)
        readers = naming.readers_near(parts, project, None)
        return Uses(project, readers).of(naming.referents(parts, project, readers))

    for files in (_project(dice) for _ in range(6)):
        parts = dice.choice([(dice.choice(VIEWS),), (dice.choice(VIEWS), "c")])
        found = uses(files, parts)
        with monkeypatch.context() as patch:
            patch.setattr(naming, "MOST_SEARCHES", -1)
            assert found == uses(files, parts), (files, parts)
        count += len(found)
    assert count


@pytest.fixture
def parsed(project, monkeypatch):
    """Of twenty generated views, each with an `id` and a refinement, the files that get parsed."""
    project.build(*(table(f"t{number}x", "id integer, amount numeric") for number in range(20)))
    project.write("m.model.lkml", 'include: "/base/**/*.view"\ninclude: "/own/*"')
    for number in range(20):
        project.write(f"own/r{number}.lkml", f"view: +t{number}x {{ dimension: twice {{ sql: 2 * ${{id}} ;; }} }}")
    for arguments in (("init",), ("add", "."), ("commit", "--message", "Start")):
        git(project.root, *arguments)
    names, parse = [], sources.parse
    monkeypatch.setattr(sources, "parse", lambda text, path: names.append(Path(path).name) or parse(text, path))
    return lambda: sorted(name for name in names if name.endswith(".view.lkml"))


def test_a_diff_of_one_file_parses_only_the_view_that_it_refines(project, parsed):
    project.write("own/r7.lkml", "view: +t7x { dimension: twice { sql: 2 * ${gone} ;; } }")
    result = lookgen.diff("HEAD", project=project.root)
    assert [finding.code for finding in result.findings] == ["unknown-field"]
    assert parsed() == ["t7x.view.lkml"]


def test_the_uses_of_a_column_that_every_table_has_are_found_by_parsing_one_view(project, parsed):
    assert "t7x.twice" in [use.name for use in lookgen.uses("t7x.id", project=project.root).uses]
    assert parsed() == ["t7x.view.lkml"]


@pytest.mark.parametrize(
    ("edit", "code"),
    [
        ("type: numbr", "unknown-value"),
        ("type: number type: number", "duplicate-parameter"),
        ("label: a", "invalid-value"),
    ],
)
def test_a_field_that_a_person_has_edited_in_a_generated_file_is_checked(project, edit, code):
    project.build(*(table(name, "amount numeric") for name in ("one", "two")))
    (file,) = project.root.rglob("two.view.lkml")
    file.write_text(file.read_text().replace("type: number", edit, 1))
    assert [finding.code for finding in lookgen.lint(project=project.root).findings] == [code]


def _views(count, sql="${TABLE}.a"):
    return {
        f"v{number}.view.lkml": f"view: v{number} {{ dimension: a {{ sql: {sql} ;; }} }}" for number in range(count)
    }


@pytest.fixture
def trees(monkeypatch):
    """For each parse of a view's file, its path and how many such trees were alive."""
    seen, alive, parse = [], WeakSet(), sources.parse

    def watched(text, path):
        nodes = parse(text, path)
        if path.endswith(".view.lkml"):
            alive.add(nodes[0].source)
            seen.append((path, len(alive)))
        return nodes

    monkeypatch.setattr(sources, "parse", watched)
    monkeypatch.setattr(sources, "MOST_KEPT", 0)
    gc.disable()  # so that a cycle would keep a tree
    yield seen
    gc.enable()


def test_lint_parses_each_view_once_and_keeps_it_only_until_its_explore_is_checked(trees):
    files = _views(20, "${gone}") | {f"v{number}.view_explore.lkml": f"explore: v{number} {{}}" for number in range(20)}
    project, _ = resolve_files(files | {"z.model.lkml": 'include: "*.lkml"'})
    assert len(lint_files(project, project.paths).faults) == 20
    assert sorted(path for path, _ in trees) == sorted(_views(20))
    assert max(alive for _, alive in trees) == 1


def test_a_review_of_every_view_holds_one_at_a_time_and_lints_none_that_is_known_to_be_sound(trees, stock_is_skipped):
    old, _ = resolve_files(_views(20))
    new, _ = resolve_files(_views(20, "${TABLE}.b"), old)
    assert len(verdict(old, new, stock=new.paths).changes) == 20
    assert len(trees) == 2 * 20
    assert max(alive for _, alive in trees) == 2


def test_a_comparison_that_is_spread_over_cores_finds_the_same(monkeypatch):
    def reviewed():
        old, _ = resolve_files(_views(60))
        edited = _views(60, "${TABLE}.b") | {"v35.view.lkml": "view: v35 {"}
        found = verdict(old, resolve_files(edited, old)[0])
        return found.changes, found.findings

    alone = reviewed()
    monkeypatch.setattr(forking, "_processes", lambda _: 2)
    assert reviewed() == alone
    assert len(alone[0]) == 60


_LEADING_ELSEWHERE = (
    "dimension: d { sql: a ;; }",
    "dimension: d { sql: (select max(a) from v1 where b = ${TABLE}.b) ;; }",
    "dimension: d { sql: a b c ${TABLE}.c ;; }",
    "dimension: d { html: {{ buyer.a._value }} ;; }",
    "dimension: d { order_by_field: buyer.b }",
    "dimension: d { suggest_explore: v1 suggest_dimension: a }",
    "measure: d { type: count filters: [seller.a: yes] }",
    "measure: d { type: count drill_fields: [seller.a] }",
    "dimension: d { required_access_grants: [staff] }",
)


@pytest.mark.parametrize("seed", range(3))
def test_models_that_share_a_view_s_readers_have_those_that_each_finds_by_itself(seed):
    dice, shared = random.Random(seed), 0
    for files in (_project(dice) for _ in range(8)):
        for number, field in enumerate(_LEADING_ELSEWHERE):
            files[f"more/f{number}.lkml"] = f"view: +{VIEWS[number]} {{ {field} }}"
        rows = dice.choice(["sql_table_name: other ;;", "sql: , unnest(v1.a) as v11 ;;"])
        files["m1.model.lkml"] += f"explore: more {{ view_name: v1 join: v11 {{ {rows} }} }}"
        files["m2.model.lkml"] += "explore: more { view_name: v0 join: buyer { from: v10 } join: seller { from: v9 } }"
        project, _ = resolve_files(files)
        for name in VIEWS:
            access, found = Access(State(project, None)), []
            for model in project.models.values():
                if view := model.view(name):
                    found.append(access.readers(view, model))
                    assert set(found[-1]) == set(Access(State(project, None)).readers(view, model)), (files, name)
            shared += len(found) - len(set(map(id, found)))
    assert shared


def test_drift_is_sought_only_in_the_views_and_explores_that_may_read_a_changed_table(project, monkeypatch):
    tables = [table(name, "id integer, amount numeric") for name in ("one", "two", "three")]
    project.build(*tables)
    project.write(
        "m.model.lkml",
        'include: "/base/**/*.view"\n'
        "view: +two { dimension: half { sql: ${TABLE}.amount / 2 ;; } }\n"
        "view: +three { dimension: half { sql: one.amount / 2 ;; } }\n"
        "explore: two { sql_always_where: ${two.amount} > 0 ;; }\n"
        "explore: three { join: one { sql_on: ${three.id} = ${one.id} ;; relationship: one_to_one } }\n",
    )
    checked = set()
    monkeypatch.setattr(faults, "_CHECKS", [lambda site, _: checked.add(site.subject[:2]) or ()])
    project.build(table("one", "id integer"), *tables[1:])
    assert checked - {("view", "one")} == {("view", "three"), ("explore", "three")}


@pytest.mark.parametrize("order", [list, reversed])
@pytest.mark.parametrize(("heirs", "codes"), [(100, set()), (101, {"circular-reference"})])
def test_a_chain_of_extends_is_refused_past_its_limit_in_either_order(order, heirs, codes):
    views = ["view: v0 { dimension: a {} }", *(f"view: v{n + 1} {{ extends: [v{n}] }}" for n in range(heirs))]
    files = {"m.model.lkml": "\n".join(order(views))}
    assert {fault.code for fault in lint_files(resolve_files(files)[0], files).faults} == codes


def test_a_long_way_to_a_use_keeps_its_start_and_its_last_step(project):
    chain = " ".join(f"dimension: d{n + 1} {{ sql: ${{d{n}}} ;; }}\n" for n in range(30))
    project.write("m.model.lkml", f"view: v {{ dimension: d0 {{}}\n{chain} }}")
    through = {use.name: use.through for use in lookgen.uses("v.d1", project=project.root).uses}
    assert through["v.d22"] == [f"v.d{n}" for n in range(2, 22)]
    assert through["v.d30"] == [*(f"v.d{n}" for n in range(2, 20)), "...", "v.d29"]


def test_the_index_of_words_finds_the_files_that_a_search_finds(monkeypatch):
    files = _project(random.Random(0))
    questions = [["v1"], ["v3", "buyer"], ["v1.a"], ["V1"], ["nothing"]]
    searched = [resolve_files(files)[0].sources.mentioning(each, files) for each in questions]
    monkeypatch.setattr(sources, "_MOST_SCANS", 0)
    assert [resolve_files(files)[0].sources.mentioning(each, files) for each in questions] == searched
    assert searched[0]
