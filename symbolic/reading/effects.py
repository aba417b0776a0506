"""Tell which of a file's tables could be changed by code that the reader does not read.

The reader follows only what a rule's own function uses. The rest of the file runs when it is imported, and may change a
list or an array under another name. So any statement there that is not plainly harmless puts all that it can reach at
risk.
"""

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator

from .library import LIBRARY, METHODS

# These functions and methods leave whatever they are given as it was.
_LOOKING = """len print super __init__ register_buffer isinstance bisect bisect_left bisect_right zip enumerate range
    sorted min max sum str repr format type tuple dict join numpy std get keys values items index"""
_LOOKING_AT_ALL = frozenset(_LOOKING.split())
_LOOKING_AT_ONE = {path.rpartition(".")[2] for path in (*LIBRARY, *METHODS)}  # A second argument may be NumPy's `out`.
_MAIN_GUARD = "__name__ == '__main__'"


def only_looks(call: ast.Call) -> bool:
    """Tell whether a call plainly changes none of its arguments, nor the object whose method it is."""
    name = getattr(call.func, "attr", None) or getattr(call.func, "id", None)
    is_known = name in _LOOKING_AT_ALL or (name in _LOOKING_AT_ONE and len(call.args) < 2)
    return is_known and all(each.arg not in ("out", None) for each in call.keywords)


def bound_names(statements: list[ast.stmt]) -> Iterator[str]:
    """Yield a name each time that these statements give it a value, in their own scope."""
    pending: list[ast.AST] = list(statements)
    while pending:
        match each := pending.pop():
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
                yield name
                continue
            case ast.Name(name, ast.Store() | ast.Del()) | ast.ExceptHandler(_, str(name)) | ast.MatchAs(_, str(name)):
                yield name
            case ast.alias():
                yield each.asname or each.name.partition(".")[0]
            case ast.comprehension(_, items, tests):  # Its own variable is local to it, but one that := binds is not.
                pending += [items, *tests]
                continue
        pending += ast.iter_child_nodes(each)


def assigned_into(tree: ast.AST) -> Iterator[str]:
    """Yield the name of each table or object that this code assigns into, or calls an unknown method of."""
    for part in ast.walk(tree):
        match part:
            case ast.Subscript(base, _, ast.Store() | ast.Del()) | ast.Attribute(base, _, ast.Store() | ast.Del()):
                yield from _root(base)
            case ast.Call(ast.Attribute(base)) if not only_looks(part):
                yield from _root(base)


def patched(tree: ast.AST) -> Iterator[str]:
    """Yield each name that is given a new attribute, as in `np.log = ...`. Renaming a function changes nothing."""
    for part in ast.walk(tree):
        match part:
            case ast.Attribute(ast.Name(name), own, ast.Store()) if own not in ("__name__", "__qualname__", "__doc__"):
                yield name
            case ast.Call(ast.Name("setattr"), [ast.Name(name), *_]):
                yield name


class Importing:
    """What runs when a file, or the body of a class, is first executed."""

    def __init__(self, body: list[ast.stmt]) -> None:
        self._definitions: dict[str, list[ast.stmt]] = defaultdict(list)
        self._run = list(_run_at_once(body))
        for statement in dict.fromkeys([*body, *(each for each in self._run if isinstance(each, ast.stmt))]):
            for name in dict.fromkeys(bound_names([statement])):
                self._definitions[name].append(statement)

    def at_risk(self) -> set[str]:
        """Return the names whose values could be changed. A call of the file's own function is harmless if that is."""
        changing = [each for each in self._run if self._may_change(each)]
        calling = [each for each in self._run if any(map(self._is_own_call, ast.walk(each)))]
        if any(map(self._may_change, self._reached(calling))):
            changing += calling
        code = {name for name, statements in self._definitions.items() if all(map(_is_code, statements))}
        return self._names(changing) - code

    def used_before(self, statement: ast.stmt) -> set[str]:
        """Return the names that may be used before this statement has run."""
        return self._names([each for each in self._run if getattr(each, "lineno", 0) < statement.lineno])

    def _names(self, trees: Iterable[ast.AST]) -> set[str]:
        parts = (part for tree in self._reached(trees) for part in ast.walk(tree))
        return {part.id for part in parts if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Load)}

    def _reached(self, trees: Iterable[ast.AST]) -> list[ast.AST]:
        """Return this code with the definitions of the values that it names, and of the functions that it calls."""
        found, followed = list(trees), set[tuple[str, bool]]()
        for tree in found:
            for part in ast.walk(tree):
                is_called = isinstance(part, ast.Call)
                for name in _root(part) if is_called or isinstance(part, ast.Name) else ():
                    if (name, is_called) not in followed:
                        followed.add((name, is_called))
                        found += [x for x in self._definitions.get(name, ()) if _is_code(x) == is_called]
        return found

    def _is_own_call(self, part: ast.AST) -> bool:
        name = getattr(getattr(part, "func", None), "id", "")
        return any(map(_is_code, self._definitions.get(name, ())))

    def _may_change(self, tree: ast.AST) -> bool:
        for part in ast.walk(tree):
            match part:
                case ast.Attribute(ast.Name("self")):
                    pass
                case ast.AugAssign() | ast.Subscript(ctx=ast.Store() | ast.Del()) | ast.Attribute(ctx=ast.Store()):
                    return True
                case ast.Call() if not (self._is_own_call(part) or only_looks(part)):
                    return True
        return False


def _run_at_once(body: list[ast.stmt]) -> Iterator[ast.AST]:
    """Yield the statements that run on import, and the defaults that are worked out then."""
    for statement in body:
        match statement:
            case ast.FunctionDef(args=spec) | ast.AsyncFunctionDef(args=spec):
                yield from filter(None, [*spec.defaults, *spec.kw_defaults])
            case ast.ClassDef(body=members):
                yield from _run_at_once(members)
            case ast.If(test, _, otherwise) if ast.unparse(test) == _MAIN_GUARD:
                yield from otherwise
            case _:
                yield statement


def _is_code(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)


def _root(tree: ast.AST) -> list[str]:
    """Return the name that an expression starts from, such as the a of a.b[c]()."""
    match tree:
        case ast.Attribute(base) | ast.Subscript(base) | ast.Call(base):
            return _root(base)
    return [tree.id] if isinstance(tree, ast.Name) else []
