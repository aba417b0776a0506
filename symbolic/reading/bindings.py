"""Tell which names some code gives a value to."""

import ast
from collections.abc import Iterator


def bound_names(statements: list[ast.stmt]) -> Iterator[str]:
    """Yield a name each time that these statements give it a value, in their own scope."""
    pending: list[ast.AST] = list(statements)
    while pending:
        match each := pending.pop():
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
                yield name
                pending += [x for x in ast.iter_child_nodes(each) if x not in each.body]  # A default may hold a :=.
                continue
            case ast.comprehension(_, items, tests):  # Its own variable is local to it, but one that := binds is not.
                pending += [items, *tests]
                continue
        yield from bound_by(each)
        pending += ast.iter_child_nodes(each)


def bound_by(part: ast.AST) -> list[str]:
    """Return the name that this one part of the code gives a value to, if any."""
    match part:
        case ast.Name(name, ast.Store() | ast.Del()) | ast.ExceptHandler(_, str(name)) | ast.MatchAs(_, str(name)):
            return [name]
        case ast.MatchStar(str(name)) | ast.MatchMapping(rest=str(name)):
            return [name]
        case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
            return [name]
        case ast.alias(name, other):
            return [other or name.partition(".")[0]]
    return []


def imported(statement: ast.AST) -> list[tuple[str, str]]:
    """Return each name that an import binds, with the path of what it stands for."""
    match statement:
        case ast.ImportFrom(module, names, level):
            return [(each.asname or each.name, f"{'.' * level}{module or ''}.{each.name}") for each in names]
        case ast.Import(names):
            return [(name, each.name if each.asname else name) for each in names for name in bound_by(each)]
    return []


def defaults_in(spec: ast.arguments) -> dict[str, ast.expr]:
    """Return each default of a function, by its argument's name."""
    names, trees = [*spec.posonlyargs, *spec.args, *spec.kwonlyargs], [*spec.defaults, *spec.kw_defaults]
    return {each.arg: tree for each, tree in zip(names[::-1], trees[::-1], strict=False) if tree}
