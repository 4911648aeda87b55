"""Makes a random project in which every query runs.

Only a guard hides a canary here. A sum or a fixed WHERE in a derived table would hide some too, but promises nothing.
"""

from tests.properties import pieces
from tests.properties.project import REFINEMENTS, VIEWS, Explore, Project, View
from tests.properties.warehouse import PARENTS, PLANTED, TYPES, first_tables

MODELS = ("shop", "office")


def random_project(random):
    project = Project(first_tables(without=[column for column in ("skills", "extras") if random.random() < 0.6]))
    project.settings["schemas"] = ["marts"]
    project.views = {name: View(name, pieces.plain_columns(name) + project.secrets(name)) for name in PLANTED}
    has_explores = random.random() < 0.5
    _start_files(random, project, has_explores)
    _exclude_tables(random, project)
    policies = {table: [] for table in PLANTED}
    for table, view in project.views.items():
        for column in project.secrets(table):
            if random.random() < 0.45:
                _protect(random, project, view, column, policies)
    for table in PLANTED:
        if random.random() < 0.4:
            policies[table].append(random.choice(pieces.ROW_GUARDS))
    if has_explores:
        _generate_explores(random, project, policies)
    _write_views(random, project)
    for model in MODELS:
        for _ in range(random.choice([0, 1]) if has_explores and model == "shop" else random.choice([1, 2, 2])):
            view = random.choices(list(project.views), [1 if name in PLANTED else 2 for name in project.views])[0]
            pieces.add_explore(random, project, model, view, policies if random.random() < 0.9 else {})
    _add_oddities(random, project)
    return project


def model_header(explores, auditors='"finance", "hr"'):
    return (
        f'connection: "duck" include: "/{REFINEMENTS}"' + ' include: "/base/**/*.explore.lkml"' * explores + "\n"
        'access_grant: hr { user_attribute: department allowed_values: ["hr"] }\n'
        f"access_grant: audit {{ user_attribute: department allowed_values: [{auditors}] }}\n"
    )


def _start_files(random, project, has_explores):
    project.add("manifest.lkml", 'project_name: "shop" constant: schema { value: "marts" }')
    project.add(VIEWS, 'include: "/base/**/*.view.lkml"')
    project.add(REFINEMENTS, f'include: "/base/**/*.view.lkml" include: "/{VIEWS}"')
    # Without `explores`, a table with an array still gets one.
    project.files["shop.model.lkml"] = model_header(has_explores or random.random() < 0.6, '"finance"')
    project.files["office.model.lkml"] = model_header(False)
    if random.random() < 0.3:
        project.settings["templates"] = "templates"
        project.files[pieces.TEMPLATE] = random.choice(pieces.TEMPLATES)


def _exclude_tables(random, project):
    if random.random() < 0.5:
        project.settings["exclude"] = ["*_hits"]
    if random.random() < 0.25:
        if random.random() < 0.5:
            project.rule("vendors")["exclude"] = True
        else:
            project.settings.setdefault("exclude", []).append("vendors")
        del project.views["vendors"]
        project.protected |= set(PLANTED["vendors"])
    elif random.random() < 0.2:
        del project.views["vendors"]  # it gets a hand-written view instead


def _protect(random, project, view, column, policies):
    ways = ["exclude", "grant rule", "grant"]
    ways += ["mask rule", "mask"] * bool(pieces.scalars([column])) + ["leave out"] * (TYPES[column] == "VARCHAR")
    way, key = random.choice(ways), column
    if way == "leave out":
        policies[view.table].append(column)
        return
    project.protected.add(column)
    table = view.table if random.random() < 0.8 else "*"
    if column == "extras" and way != "grant":
        project.rule(table, column)["paths"] = {"courier": "string", "lane": "string"}
        key = "extras.courier"
    path = REFINEMENTS if random.random() < 0.85 else f"{random.choice(MODELS)}.model.lkml"
    if way == "exclude":
        project.rule(table, key)["exclude"] = True
        view.columns.remove(column)
    elif way == "grant rule":
        project.rule(table, key)["required_access_grants"] = [random.choice(["hr", "audit"])]
    elif way == "mask rule":
        project.rule(table, key)["sql"] = pieces.mask(random, column)
    else:
        guard = pieces.grant(random) if way == "grant" else f"sql: {pieces.mask(random, column)} ;;"
        project.refine(view.table, f"dimension: {column} {{ {project.guard(guard)} }}", path)


def _generate_explores(random, project, policies):
    project.settings["explores"] = True
    linked = {table: PARENTS[table] for table in ("staff", "orders") if random.random() < 0.6}
    for table, (column, parent) in linked.items():
        project.rule(table)["joins"] = {parent: {"to": parent, "columns": [column]}}
    for table in project.views:
        chain = [table]
        while chain[-1] in linked:
            chain.append(linked[chain[-1]][1])
        explore = Explore("shop", table, {each: each for each in chain})
        project.explores.append(explore)
        if guards := pieces.guarded(random, project, explore, policies, {}):
            project.add(explore.file, f"explore: +{table} {{ {guards} }}")


def _write_views(random, project):
    generated = list(project.views)
    for _ in range(random.choice([0, 1, 1, 2])):
        table = random.choice(list(PLANTED))
        pieces.add_view(random, project, table, care=0.9)
        if table in generated:
            project.rule(table)["name"] = table  # or else the hand-written view stands in for the generated one
    if "vendors" not in generated and not project.protected >= set(PLANTED["vendors"]):
        pieces.add_view(random, project, "vendors", care=0.9)
    if random.random() < 0.3:
        name, parent = project.fresh("child"), random.choice(generated)
        guard = project.guard(pieces.grant(random)) if random.random() < 0.4 else ""
        project.add(VIEWS, f"view: {name} {{ extends: [{parent}] {guard} }}")
        project.views[name] = View(parent, list(project.views[parent].columns))


def _add_oddities(random, project):
    if random.random() < 0.25:
        pieces.add_native_view(random, project, random.choice(project.explores))
    if random.random() < 0.4:
        sql = random.choice(
            [
                "SELECT * FROM marts.web_hits UNION ALL SELECT * FROM app_hits",
                "SELECT clicks FROM web_hits NATURAL JOIN marts.app_hits",
                "SELECT clicks FROM marts.web_hits WHERE EXISTS (SELECT 1 FROM depts WHERE seconds > 4)",
            ]
        )
        total = "measure: clicks_total { type: sum sql: ${TABLE}.clicks ;; }"
        project.add(VIEWS, f"view: traffic {{ derived_table: {{ sql: {sql} ;; }} {total} }}")
        project.add("office.model.lkml", "explore: traffic {}")
    name, view = random.choice(list(project.views.items()))
    if random.random() < 0.2:
        columns = [each for each in pieces.scalars(view.columns) if each not in project.protected]
        project.refine(name, pieces.picker(random, project, columns[:1] or ["tier"]))
    elif random.random() < 0.08:
        project.refine(name, pieces.whole_row(random, project))
    if random.random() < 0.3:
        project.refine(name, "measure: spread { type: max sql: ${tier} * 2 ;; }")
