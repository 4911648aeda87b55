"""Random changes to the warehouse. Each returns a sentence that says what it did, or nothing if it does not apply."""

from dataclasses import replace

from tests.properties.project import VIEWS
from tests.properties.warehouse import PLANTED, Table, plain

_RETYPES = {
    "INTEGER": ["BIGINT", "BIGINT", "DECIMAL(18,2)", "DOUBLE", "VARCHAR"],
    "DECIMAL(10,2)": ["DECIMAL(18,4)", "DECIMAL(18,4)", "INTEGER"],
    "TIMESTAMP": ["DATE", "VARCHAR"],
}


def _any_table(random, project):
    """Most often one that people's SQL reads and no generated view shows, since drift there is easiest to miss."""
    written = project.files[VIEWS].lower()
    weights = [1 + (name in written) * (1 if name in project.views else 4) for name in project.tables]
    return random.choices(list(project.tables.items()), weights)[0]


def _any_secret(random, project):
    names = [name for name in PLANTED if name in project.tables]
    secrets = [(name, column) for name in names for column in project.secrets(name)]
    protected = [each for each in secrets if each[1] in project.protected]
    return random.choice(protected if protected and random.random() < 0.6 else secrets)


def _containing(random, name):
    return random.choice([f"{name}_v2", f"old_{name}", f"raw_{name}_copy", f"{name}_backup"])


def add_column(random, project):
    name, table = _any_table(random, project)
    column, kind = project.fresh("extra"), random.choice(["VARCHAR", "INTEGER", "BOOLEAN", "TIMESTAMP", "VARCHAR[]"])
    table.columns[column] = plain(kind)
    return f"{name} gains {column} {kind}"


def add_column_with_a_name_in_use(random, project):
    name, table = _any_table(random, project)
    column = random.choice([each for each in ("tier", "seconds", "spread", "count") if each not in table.columns])
    table.columns[column] = plain("INTEGER")
    return f"{name} gains {column} INTEGER"


def add_table(random, project):
    name = project.fresh("things")
    if random.random() < 0.2:
        name = random.choice([each for each in ("traffic", "own_1", name) if each not in project.tables])
    project.tables[name] = Table({"id": plain("INTEGER"), "colour": plain("VARCHAR")}, ("id",))
    return f"there is a new table {name} (id, colour)"


def drop_column(random, project):
    name, table = _any_table(random, project)
    if columns := [each for each in list(table.columns)[1:] if each not in table.key]:
        del table.columns[column := random.choice(columns)]
        return f"{name}.{column} is dropped"
    return None


def rename_column(random, project):
    name, table = _any_table(random, project)
    old = random.choice(list(table.columns))
    new = random.choice([project.fresh("renamed"), project.fresh(old)])
    table.columns = {new if each == old else each: column for each, column in table.columns.items()}
    table.key = tuple(new if each == old else each for each in table.key)
    return f"{name}.{old} is renamed to {new}"


def retype_column(random, project):
    name, table = _any_table(random, project)
    if columns := [each for each, column in table.columns.items() if column.type in _RETYPES]:
        old = table.columns[column := random.choice(columns)]
        kind = random.choice(_RETYPES[old.type])
        table.columns[column] = replace(old, type=kind, values=tuple(f"CAST({x} AS {old.type})" for x in old.values))
        return f"{name}.{column} goes from {old.type} to {kind}"
    return None


def reorder_columns(random, project):
    name, table = _any_table(random, project)
    table.columns = dict(random.sample(list(table.columns.items()), len(table.columns)))
    return f"the columns of {name} are now in the order {', '.join(table.columns)}"


def rename_table(random, project):
    old, _ = _any_table(random, project)
    new = random.choice([project.fresh("moved"), project.fresh(old)])
    project.tables[new] = project.tables.pop(old)
    return f"table {old} is renamed to {new}"


def copy_table(random, project):
    old, table = _any_table(random, project)
    if (new := _containing(random, old)) in project.tables:
        return None
    project.tables[new] = Table(dict(table.columns), random.choice([table.key, ()]))
    project.copied |= set(table.columns)
    return f"table {old} is copied to {new}"


def copy_column(random, project):
    source, column = _any_secret(random, project)
    name = random.choice([source, source, _any_table(random, project)[0]])
    project.tables[name].columns[new := _containing(random, column)] = project.tables[source].columns[column]
    project.copied.add(column)
    return f"{source}.{column} is copied to {name}.{new}"


def copy_column_to_a_new_view(random, project):
    source, column = _any_secret(random, project)
    name, new = project.fresh("extract"), random.choice([column, _containing(random, column)])
    project.tables[name] = Table({"id": plain("INTEGER"), new: project.tables[source].columns[column]}, is_view=True)
    project.copied.add(column)
    return f"a new warehouse view {name} has {source}.{column} as {new}"


WAREHOUSE_CHANGES = {
    add_column: 5,
    add_column_with_a_name_in_use: 4,
    add_table: 2,
    drop_column: 3,
    rename_column: 2,
    retype_column: 5,
    reorder_columns: 4,
    rename_table: 1,
    copy_table: 2,
    copy_column: 2,
    copy_column_to_a_new_view: 2,
}
