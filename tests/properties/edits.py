"""Random edits that a person makes to LookML or to lookgen.yml. One that does not apply changes nothing."""

import re

from tests.properties import pieces
from tests.properties.project import REFINEMENTS, VIEWS
from tests.properties.projects import MODELS, model_header
from tests.properties.warehouse import PLANTED, TYPES


def _any_view(random, project):
    """A view that an explore has."""
    name = random.choice(list(random.choice(project.explores).views.values()))
    return name, project.views[name]


def _any_column(random, project, columns):
    columns = pieces.scalars(columns) + [each for each in columns if each in ("skills", "extras")]
    protected = [each for each in columns if each in project.protected]
    return random.choice(protected if protected and random.random() < 0.5 else [*columns, "region", "tier"])


def _replace(random, project, pattern, replacement):
    """Replaces one match, in any file of LookML."""
    texts = {path: text for path, text in project.files.items() if path.endswith(".lkml")}
    if matches := [(path, match) for path, text in texts.items() for match in re.finditer(pattern, text)]:
        path, match = random.choice(matches)
        project.files[path] = match.string[: match.start()] + match.expand(replacement) + match.string[match.end() :]


def add_field(random, project):
    name, view = _any_view(random, project)
    column, field = (_any_column(random, project, each) for each in (project.secrets(view.table), view.columns))
    reads = [f"${{TABLE}}.{column}", f'${{TABLE}}."{column.upper()}"', column, f"${{{field}}}", f"${{{field}}}"]
    sql = random.choice(["{}", "CONCAT({}, '!')", "CASE WHEN 1 = 1 THEN {} END"]).format(random.choice(reads))
    kind, body = random.choice([("dimension", f"sql: {sql} ;;"), ("measure", f"type: string sql: MAX({sql}) ;;")])
    guard = random.choice(["", "", "hidden: yes ", f"{pieces.grant(random)} "])
    path = random.choice([REFINEMENTS, random.choice(project.explores).file])
    project.refine(name, f"{kind}: {project.fresh('field')} {{ {guard}{body} }}", path)


def add_field_with_no_sql(random, project):
    name, view = _any_view(random, project)
    if missing := [column for column in project.secrets(view.table) if column not in view.columns]:
        project.refine(name, f'dimension: {random.choice(missing)} {{ label: "Found" }}')


def add_subquery(random, project):
    table = random.choice(list(PLANTED))
    column, spelled = _any_column(random, project, project.secrets(table)), pieces.spelling(random, project, table)
    sql = f"(SELECT MAX(o.{column}) FROM {spelled} AS o WHERE o.id = 5 - ${{TABLE}}.id)"
    project.refine(_any_view(random, project)[0], f"dimension: {project.fresh('looked_up')} {{ sql: {sql} ;; }}")


def add_whole_row(random, project):
    project.refine(_any_view(random, project)[0], pieces.whole_row(random, project))


def add_picker(random, project):
    name, view = _any_view(random, project)
    project.refine(name, pieces.picker(random, project, [_any_column(random, project, project.secrets(view.table))]))


def allow_another_value(random, project):
    for name in re.findall(r"view: \+(\w+) \{ parameter", project.files[REFINEMENTS])[:1]:
        column = _any_column(random, project, project.secrets(project.views[name].table))
        _replace(random, project, r'default_value: "region"', rf'\g<0> allowed_value: {{ value: "{column}" }}')


def add_link_or_html(random, project):
    name, view = _any_view(random, project)
    field = _any_column(random, project, view.columns)
    shown = random.choice(
        ["value", f"{field}._value", f"{name}.{field}._rendered_value", f"row['{name}.{field}']"],
    )
    shown = f"{{{{ {shown} }}}}" if random.random() < 0.8 else f"{{% assign it = {shown} %}}{{{{ it }}}}"
    ways = [f"html: <b>{shown}</b> ;;", f'link: {{ label: "More" url: "https://example.com/{shown}" }}']
    project.refine(name, f"dimension: region {{ {random.choice(ways)} }}")


def restyle(random, project):
    style = random.choice(['label: "Level"', "hidden: yes", "value_format_name: decimal_1", "drill_fields: [region]"])
    project.refine(_any_view(random, project)[0], f"dimension: tier {{ {style} }}")


def reformat(random, project):
    path = random.choice([VIEWS, REFINEMENTS, "shop.model.lkml", "office.model.lkml"])
    text = re.sub(r"\b(SELECT|FROM|WHERE|AND|AS|JOIN|ROUND)\b", lambda word: word[0].lower(), project.files[path])
    project.files[path] = "# Tidied.\n" + text.replace(" from ", "\n    from ").replace(";; }", ";;\n}")


def add_grant(random, project):
    name, view = _any_view(random, project)
    # On a field that has a grant, this replaces it.
    project.refine(name, f"dimension: {_any_column(random, project, view.columns)} {{ {pieces.grant(random)} }}")


def add_join(random, project):
    explore = random.choice(project.explores)
    alias, view = random.choice(list(explore.views.items()))
    options = list(pieces.relatives(project, alias, project.views[view].table))
    options.append((view, "many_to_one", f"${{{alias}.tier}} = ${{ALIAS.id}}"))
    (joined, relationship, condition), name = random.choice(options), project.fresh("joined")
    more = random.choice(["", "", "type: inner ", "fields: [id, region] ", f"{pieces.grant(random)} "])
    join = f"from: {joined} {more}relationship: {relationship} sql_on: {condition.replace('ALIAS', name)} ;;"
    project.add(explore.file, f"explore: +{explore.name} {{ join: {name} {{ {join} }} }}")


def _some_guards(random):
    return {table: [random.choice(pieces.ROW_GUARDS)] for table in PLANTED if random.random() < 0.3}


def add_explore(random, project):
    view = random.choice(list(project.views))
    pieces.add_explore(random, project, random.choice(MODELS), view, _some_guards(random))


def copy_explore(random, project):
    if explores := [each for each in project.explores if "view_name" in each.text]:
        explore, name = random.choice(explores), project.fresh("again")
        if random.random() < 0.5:
            project.add(f"{random.choice(MODELS)}.model.lkml", explore.text.replace(explore.name, name))
        else:
            more = random.choice(["", "fields: [ALL_FIELDS*]", "sql_always_where: 1 = 1 ;;", pieces.grant(random)])
            project.add(explore.file, f"explore: {name} {{ extends: [{explore.name}] {more} }}")


def add_model(random, project):
    name = project.fresh("model")
    project.files[f"{name}.model.lkml"] = model_header(explores=random.random() < 0.3)
    pieces.add_explore(random, project, name, random.choice(list(project.views)), _some_guards(random))


def add_view(random, project):
    view = pieces.add_view(random, project, random.choice(list(PLANTED)), care=0.5)
    if random.random() < 0.8:
        pieces.add_explore(random, project, random.choice(MODELS), view, _some_guards(random))


def extend_view(random, project):
    (parent, view), name = _any_view(random, project), project.fresh("child")
    column = _any_column(random, project, view.columns)
    more = random.choice(["", f"dimension: {column} {{ sql: ${{TABLE}}.{column} ;; }}"])
    project.add(VIEWS, f"view: {name} {{ extends: [{parent}] {more} }}")
    project.views[name] = view
    pieces.add_explore(random, project, random.choice(MODELS), name, _some_guards(random))


def add_native_view(random, project):
    pieces.add_native_view(random, project, random.choice(project.explores))


def select_one_more_column(random, project):
    for name in re.findall(r"view: (own_\d+) \{ derived_table", project.files[VIEWS])[:1]:
        column, label = _any_column(random, project, project.secrets(project.views[name].table)), project.fresh("more")
        sql = random.choice([column, column, "tier + 1", "UNNEST([1, 2])", "ROW_NUMBER() OVER (ORDER BY tier)"])
        select = rf"(view: {name} [^;]*?(?:sql:|\)) SELECT (?:DISTINCT )?)"
        _replace(random, project, select, rf"\1{sql} AS {label}, ")
        if random.random() < 0.6:
            project.refine(name, f"dimension: {label} {{ sql: ${{TABLE}}.{label} ;; }}")


def drop_guard(random, project):
    if project.guards:
        _replace(random, project, re.escape(random.choice(project.guards)), "")


def alter_meaning(random, project):
    ways = [
        (r'allowed_values: \["', r'allowed_values: ["sales", "'),
        (r"user_attribute: department", "user_attribute: region"),
        (r"\} < 2", "} < 3"),
        (r" AND \$", " OR $"),
        (r"== 'hr'", "!= 'hr'"),
        (r"WHERE region =", "WHERE region <>"),
        (r"one_to_many", "one_to_many type: inner"),
        (r"UNION ALL", "UNION"),
        (r'value: "marts"', 'value: "main"'),
        (r"type: sum", "type: max"),
        (rf' include: "/{VIEWS}"', ""),
    ]
    texts = "".join(project.files.values()).replace("one_to_many type", "")
    _replace(random, project, *random.choice([way for way in ways if re.search(way[0], texts)]))


def include_generated_explores(random, project):
    project.files["office.model.lkml"] = 'include: "/base/**/*.explore.lkml"\n' + project.files["office.model.lkml"]


def add_rule(random, project):
    table = random.choice(list(PLANTED))
    column = _any_column(random, project, project.secrets(table))
    rules = [{"label": "Named"}, {"hidden": True}, {"required_access_grants": ["audit"]}, {"exclude": True}]
    rules += [{"measures": ["sum", "avg", "max"]}] * 2 * (TYPES.get(column) == "INTEGER")
    rules += [{"sql": f"${{TABLE}}.{random.choice(project.secrets(table))}"}, {"name": project.fresh("called")}]
    rules += [{"html": f"{{{{ {random.choice(project.secrets(table))}._value }}}}"}]
    project.rule(table, column).update(random.choice(rules))


def drop_rule(random, project):
    settings, tables = project.settings, project.settings.get("tables", {})
    rules = [(rule["columns"], key) for rule in tables.values() for key in rule.get("columns", ())]
    rules += [(each, "exclude") for each in (settings, *tables.values()) if "exclude" in each]
    if rules:
        holder, key = random.choice(rules)
        del holder[key]


def ask_for_explores(random, project):
    if random.random() < 0.5:
        project.settings["explores"] = project.settings.get("explores") or random.choice([True, ["staff"], ["depts"]])
    else:
        table = random.choice(["staff", "vendors"])
        project.rule(table).setdefault("joins", {})["owner"] = {"to": "depts", "columns": ["tier"]}


def change_template(random, project):
    project.settings["templates"] = "templates"
    text = project.files.get(pieces.TEMPLATE, "")
    project.files[pieces.TEMPLATE] = text + random.choice(
        [each for each in pieces.TEMPLATES if each not in text] or [""]
    )


LOOKML_EDITS = {
    add_field: 8,
    add_field_with_no_sql: 1,
    add_subquery: 2,
    add_whole_row: 1,
    add_picker: 2,
    allow_another_value: 3,
    add_link_or_html: 4,
    restyle: 2,
    reformat: 2,
    add_grant: 2,
    add_join: 4,
    add_explore: 3,
    copy_explore: 3,
    add_model: 1,
    add_view: 3,
    extend_view: 1,
    add_native_view: 2,
    select_one_more_column: 6,
    drop_guard: 2,
    alter_meaning: 2,
    include_generated_explores: 1,
}
SETTINGS_EDITS = {add_rule: 4, drop_rule: 2, ask_for_explores: 2, change_template: 2}
