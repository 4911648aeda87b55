"""Reads a folder's models as Looker does, with includes, constants, refinements and `extends`, and none of lookgen."""

import re
from dataclasses import dataclass
from functools import lru_cache

import lkml

_FIELDS = ("dimensions", "dimension_groups", "measures", "parameters", "filters")
_ADDING_UP = ("links", "allowed_values", "access_filters", "extends__all", "filters__all")
_parse = lru_cache(maxsize=500)(lkml.load)


class InvalidError(Exception):
    """Looker would refuse the model, or could not write the query."""


@dataclass
class Model:
    views: dict
    explores: dict
    grants: dict


def read_models(folder):
    """Each model by its name. One that Looker would refuse is the error instead."""
    texts = {f"/{path.relative_to(folder).as_posix()}": path.read_text() for path in folder.rglob("*.lkml")}
    for constant in _parse(texts.get("/manifest.lkml", "")).get("constants", ()):
        texts = {path: text.replace(f"@{{{constant['name']}}}", constant["value"]) for path, text in texts.items()}
    models = {}
    for path in sorted(path for path in texts if path.endswith(".model.lkml")):
        name = path[1:].removesuffix(".model.lkml")
        try:
            models[name] = _model(list(_included(path, texts, set())))
        except InvalidError as error:
            models[name] = error
    return models


def _included(path, texts, seen):
    seen.add(path)
    document = _parse(texts[path])
    for pattern in document.get("includes", ()):
        expression = re.escape(pattern).replace(r"/\*\*/", "/(?:.+/)?").replace(r"\*", "[^/]*")
        matches = sorted(each for each in texts if re.fullmatch(expression + r"(\.lkml)?", each))
        if not matches and "*" not in pattern:
            raise InvalidError(f"{path} includes {pattern}, which is missing")
        for match in matches:
            if match not in seen:
                yield from _included(match, texts, seen)
    yield document


def _model(documents):
    def every(key):
        return [block for document in documents for block in document.get(key, ())]

    views = {name: view | {"fields": _fields(view)} for name, view in _resolved(every("views")).items()}
    return Model(views, _resolved(every("explores")), _by_name(every("access_grants")))


def _by_name(blocks):
    named = {}
    for block in blocks:
        if block["name"] in named:
            raise InvalidError(f"{block['name']} is defined twice")
        named[block["name"]] = block
    return named


def _resolved(blocks):
    named = _by_name(block for block in blocks if not block["name"].startswith("+"))
    for block in blocks:
        if block["name"].startswith("+") and (name := block["name"][1:]) in named:
            named[name] = _merged(named[name], block) | {"name": name}

    def extended(name):
        inherited = {}
        for parents in named[name].get("extends__all", ()):
            for parent in filter(named.__contains__, parents):
                inherited = _merged(inherited, extended(parent))
        return _merged(inherited, named[name])

    return {name: extended(name) for name in named}


def _merged(earlier, later):
    merged = dict(earlier)
    for key, value in later.items():
        if key in (*_FIELDS, "joins"):
            blocks = _by_name(earlier.get(key, ()))
            blocks |= {name: _merged(blocks.get(name, {}), block) for name, block in _by_name(value).items()}
            merged[key] = list(blocks.values())
        elif key in _ADDING_UP:
            merged[key] = earlier.get(key, []) + value
        else:
            merged[key] = value
    return merged


def _fields(view):
    fields = []
    for kind in _FIELDS:
        for block in view.get(kind, ()):
            field = {"sql": f"${{TABLE}}.{block['name']}", **block, "kind": kind}
            frames = block.get("timeframes", ())
            fields += [field | {"name": f"{block['name']}_{frame}", "frame": frame} for frame in frames] or [field]
    return _by_name(fields)
