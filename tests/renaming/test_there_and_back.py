"""Any renames, taken back in the opposite order, leave every byte as it was."""

import random

import pytest

COLUMNS = {
    "orders": ["id", "user_id", "amt", "cost", "note", "created_at", "address", "labels"],
    "users": ["amt", "email", "ssn"],
    "refunds": ["order_id", "amt", "reason"],
}
FIELDS = {
    "orders": ["amt", "cost", "created", "note", "doubled", "revenue_each", "user_id"],
    "users": ["email", "amt", "credit"],
    "refunds": ["amt", "share", "total", "order_id"],
    "totals": ["amt"],
}


def renames(choose):
    """Yields four, each of a thing by the name that it has by then."""
    tables = {"orders": ["shop", "orders"], "users": ["shop", "users"], "refunds": ["raw", "refunds"]}
    columns, fields = ({key: list(names) for key, names in each.items()} for each in (COLUMNS, FIELDS))
    views = {name: name for name in FIELDS}
    for letter in "wxyz":
        kind, new = choose(["column", "column", "table", "schema", "field", "field", "view"]), f"new_{letter}"
        key = choose(list(views if kind in ("field", "view") else tables))
        if kind in ("column", "field"):
            names, owner = (columns[key], ".".join(tables[key])) if kind == "column" else (fields[key], views[key])
            old = choose(names)
            names[names.index(old)] = new
            yield kind, f"{owner}.", old, new
        elif kind == "table":
            yield kind, f"{tables[key][0]}.", tables[key][1], new
            tables[key][1] = new
        elif kind == "schema":
            yield kind, "", (old := tables[key][0]), new
            tables = {key: [new if schema == old else schema, name] for key, (schema, name) in tables.items()}
        else:
            yield kind, "", views[key], new
            views[key] = new


def carry_out(shop, kind, owner, old, new):
    if kind == "column":
        shop.engine.run(f"ALTER TABLE {owner[:-1]} RENAME {old} TO {new}")
    elif kind == "table":
        shop.engine.run(f"ALTER TABLE {owner}{old} RENAME TO {new}")
    elif kind == "schema":
        shop.move_schema(old, new)
    result = shop.rename(kind, owner + old, new)
    assert [str(each) for each in (*result.findings, *result.holds)] == []


@pytest.mark.parametrize("seed", range(12))
def test_renames_that_are_taken_back_give_the_same_files(shop, seed):
    steps = list(renames(random.Random(seed).choice))
    shop.started()
    for step in steps:
        carry_out(shop, *step)
    assert shop.project.files() != shop.files
    assert (shop.project.lint(), shop.generate(diff=True).diff) == ([], "")
    for kind, owner, old, new in reversed(steps):
        carry_out(shop, kind, owner, new, old)
    assert {path: content.decode() for path, content in shop.project.files().items()} == {
        path: content.decode() for path, content in shop.files.items()
    }
