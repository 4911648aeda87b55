"""Reads from lookgen's source which codes it can report.

A code is whatever is passed for a parameter or a field called `code`, of a function or a class that leads to a Finding.
"""

import ast
from collections import defaultdict

from lookgen.result.changes import HARMLESS, ChangeKind

# These give a change's kind as the code. Annotations only dress a change up as a finding.
_OF_CHANGES = {"holds.py": {kind.value for kind in ChangeKind if kind not in HARMLESS}, "annotations.py": set()}


def emitted_codes(sources):
    """Gives each code with a place that reports it. A code that cannot be read from the source counts as its text."""
    trees = {path: ast.parse(text) for path, text in sources.items()}
    calls = {path: [node for node in ast.walk(tree) if isinstance(node, ast.Call)] for path, tree in trees.items()}
    takers, constants, found = _takers(trees), defaultdict(list), {}
    for tree in trees.values():
        for name, value in _assignments(tree.body):
            constants[name].append(value)
    for path, tree in trees.items():
        functions = list(_functions(tree))
        for call in calls[path]:
            name = _called(call)
            places = {place for home, place in takers[name].items() if home == path or not name.startswith("_")}
            given = [each.value for each in call.keywords if each.arg == "code" and places]
            for value in given or [call.args[place] for place in places if place < len(call.args)]:
                around = [node for node in functions if node.lineno <= call.lineno <= node.end_lineno]
                for code in _values(value, path, around, functions, constants):
                    found.setdefault("held-" * (name == "hold") + code, f"{path}:{call.lineno}")
    return found


def _takers(trees):
    """By name and file, the place of `code` among the arguments of each callable that passes it on to a Finding."""
    takers, candidates = defaultdict(dict), []
    for path, tree in trees.items():
        for node in (each for each in ast.walk(tree) if isinstance(each, ast.FunctionDef | ast.ClassDef)):
            if isinstance(node, ast.FunctionDef):
                names = [each.arg for each in node.args.args if each.arg != "self"]
            else:
                names = [each.target.id for each in node.body if isinstance(each, ast.AnnAssign)]
                if "Finding" in map(ast.unparse, node.bases):
                    takers[node.name][path] = 0
            if "code" in names and node.name in ("Finding", "Fault", "Slip", "LintRule"):
                takers[node.name][path] = names.index("code")
            elif "code" in names and isinstance(node, ast.FunctionDef):
                candidates.append((path, node, names.index("code")))
    for _ in range(3):  # as deep as such functions call one another
        for path, node, place in candidates:
            if any(takers[_called(each)] for each in ast.walk(node) if isinstance(each, ast.Call)):
                takers[node.name][path] = place
    return takers


def _values(node, path, around, functions, constants):
    def of(*nodes):
        return {code for each in nodes for code in _values(each, path, around, functions, constants)}

    match node:
        case ast.Constant(text):
            return {text} - {None}
        case ast.IfExp():
            return of(node.body, node.orelse)
        case ast.Tuple():  # of a code and its message
            return of(node.elts[0])
        case ast.Call() if called := [each for each in functions if each.name == _called(node)]:
            return of(*(each.value for each in ast.walk(called[0]) if isinstance(each, ast.Return)))
        case ast.Dict():
            return of(*node.values)
        case ast.Subscript():
            return of(node.value)
        case ast.Attribute(attr="code"):
            return set()
        case ast.Attribute(ast.Name("ChangeKind"), name):
            return {ChangeKind[name].value}
        case ast.Attribute(attr="kind") if path.name in _OF_CHANGES:
            return _OF_CHANGES[path.name]
        case ast.JoinedStr() if ast.unparse(node) == "f'held-{code}'":
            return set()
        case ast.Name(name):
            own = [value for each in around for key, value in _assignments(ast.walk(each)) if key == name]
            if own or name in constants:
                return of(*own or constants[name])
            if name == "code" and any(each.arg == name for function in around for each in function.args.args):
                return set()
    return {ast.unparse(node)}


def _assignments(nodes):
    """Yields each name that is assigned, with its value. Of several names at once, only the first can be a code."""
    for node in (each for each in nodes if isinstance(each, ast.Assign | ast.NamedExpr)):
        target = node.targets[0] if isinstance(node, ast.Assign) else node.target
        yield getattr(getattr(target, "elts", [target])[0], "id", ""), node.value


def _functions(tree):
    return (node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef))


def _called(call):
    return getattr(call.func, "id", None) or getattr(call.func, "attr", "")
