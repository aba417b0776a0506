"""Tell which of a file's tables could be changed by code that the reader does not read.

The reader follows only what a rule's own function uses. The rest of the file runs when it is imported, and may change a
list or an array under another name. So any statement there that is not plainly harmless puts all that it can reach at
risk.
"""

import ast
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator

from .library import LIBRARY, METHODS

# These functions and methods leave whatever they are given as it was.
_LOOKING = """len print super isinstance bisect bisect_left bisect_right zip enumerate range sorted min max sum str repr
    format type tuple dict join numpy std get keys values items index hasattr is_tensor isscalar is_floating_point"""
_LOOKING_AT_ALL = frozenset(_LOOKING.split())
# These do so if they are given one argument. A second may be NumPy's `out`, and `add` changes a set.
_LOOKING_AT_ONE = {path.rpartition(".")[2] for path in (*LIBRARY, *METHODS)} - {"add"}
_LIBRARIES = {path.partition(".")[0] for path in LIBRARY}
_STARTING = "super().__init__", "self.register_buffer"
ANY_NAME = "*"
_MAIN_GUARD = "__name__ == '__main__'"


def only_looks(call: ast.Call, own: Container[str] = ()) -> bool:
    """Tell whether a call plainly changes none of its arguments, nor the object whose method it is.

    `own` has the file's own functions, methods and unknown imports, which may be named like harmless ones.
    """
    name = getattr(call.func, "attr", None) or getattr(call.func, "id", "")
    # A second argument may be NumPy's `out`, even for `sum` and `max`, or PyTorch's `inplace`.
    is_of_arrays = name in _LOOKING_AT_ONE and (isinstance(call.func, ast.Attribute) or name not in _LOOKING_AT_ALL)
    are_numbers = all(isinstance(each, ast.Constant) and each.value is not True for each in call.args[1:])
    is_known = are_numbers if is_of_arrays else name in _LOOKING_AT_ALL
    is_known &= not any(each in own for each in (name, *_root(call.func)))
    keywords = [each.arg for each in call.keywords if getattr(each.value, "attr", "") != "get"]
    is_in_place = any(keyword in ("out", "inplace", "key", None) for keyword in keywords)
    return (is_known and not is_in_place) or ast.unparse(call.func) in _STARTING


def defined_names(trees: Iterable[ast.AST]) -> set[str]:
    """Return the name of each function and method in this code, and of all that it imports from an unknown module."""
    found = set()
    for part in (part for tree in trees for part in ast.walk(tree)):
        match part:
            case ast.FunctionDef(name):
                found.add(name)
            case ast.Import(names) | ast.ImportFrom(_, names):
                homes = (str(getattr(part, "module", each.name)).partition(".")[0] for each in names)
                found |= {x.asname or x.name for x, home in zip(names, homes, strict=True) if home not in _LIBRARIES}
    return found


def bound_names(statements: list[ast.stmt]) -> Iterator[str]:
    """Yield a name each time that these statements give it a value, in their own scope."""
    pending: list[ast.AST] = list(statements)
    while pending:
        match each := pending.pop():
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
                yield name
                pending += [x for x in ast.iter_child_nodes(each) if x not in each.body]  # A default may hold a :=.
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
    own = defined_names([tree])
    for part in ast.walk(tree):
        match part:
            case ast.Subscript(base, _, ast.Store() | ast.Del()) | ast.Attribute(base, _, ast.Store() | ast.Del()):
                yield from _root(base)
            case ast.Call(ast.Attribute(base)) if not only_looks(part, own):
                yield from _root(base)


def patched(tree: ast.AST) -> Iterator[str]:
    """Yield each name that is given a new attribute, as in `np.log = ...`. Renaming a function changes nothing."""
    for part in ast.walk(tree):
        match part:
            case ast.Attribute(ast.Name(name), own, ast.Store() | ast.Del()) if own not in (
                "__name__",
                "__qualname__",
                "__doc__",
            ):
                yield name
            case ast.Call(ast.Name("setattr"), [ast.Name(name), *_]):
                yield name
            case ast.Attribute(ast.Name(name), "__defaults__" | "__kwdefaults__"):
                yield name


def set_attributes(tree: ast.AST) -> frozenset[str]:
    """Return the attributes that are set on anything but a method's `self`. With `setattr`, that is `ANY_NAME`."""
    found, inside = set(), {x for each in ast.walk(tree) if isinstance(each, ast.ClassDef) for x in ast.walk(each)}
    for part in ast.walk(tree):
        match part:
            case ast.Attribute(base, name, ast.Store() | ast.Del()) if (
                ast.unparse(base) != "self" or part not in inside
            ):
                found.add(name)
            case ast.Name("setattr" | "delattr"):
                found.add(ANY_NAME)
    return frozenset(found)


class Importing:
    """What runs when a file, or the body of a class, is first executed."""

    def __init__(self, body: list[ast.stmt]) -> None:
        self._definitions: dict[str, list[ast.stmt]] = defaultdict(list)
        self._own = defined_names(body)
        self._run = list(_run_at_once(body, set(bound_names(list(filter(_is_code, body))))))
        for statement in dict.fromkeys([*body, *(each for each in self._run if isinstance(each, ast.stmt))]):
            for name in dict.fromkeys(bound_names([statement])):
                self._definitions[name].append(statement)

    def at_risk(self) -> set[str]:
        """Return the names whose values could be changed.

        A function that is handed on may be called under another name. If nothing that it leads to changes anything,
        that is harmless, and so is a plain call of it.
        """
        changing = [each for each in self._run if self._may_change(each)]
        calling = [each for each in self._run if any(map(self._is_own_call, ast.walk(each)))]
        reached = self._reached([*changing, *calling], _whole)
        called = self._reached(calling, _whole)
        if any(self._may_change(each, is_plain=each not in called) for each in reached if each not in changing):
            return _names(reached)
        return _names(self._reached(changing, _used))

    def used_before(self, statement: ast.stmt) -> set[str]:
        """Return the names that may be used before this statement has run."""
        return _names(self._reached([x for x in self._run if getattr(x, "lineno", 0) < statement.lineno], _whole))

    def _reached(self, trees: Iterable[ast.AST], parts: Callable[[ast.stmt, bool], list[ast.AST]]) -> list[ast.AST]:
        """Return this code with those `parts` of the definition of each name that it calls or mentions."""
        found, followed = list(trees), set[tuple[str, bool]]()
        for tree in found:
            for part in ast.walk(tree):
                is_called = isinstance(part, ast.Call)
                for name in _root(part) if is_called or isinstance(part, ast.Name) else ():
                    if (name, is_called) not in followed:
                        followed.add((name, is_called))
                        found += [x for each in self._definitions.get(name, ()) for x in parts(each, is_called)]
        return found

    def _is_own_call(self, part: ast.AST) -> bool:
        name = getattr(getattr(part, "func", None), "id", "")
        return any(map(_is_code, self._definitions.get(name, ())))

    def _may_change(self, tree: ast.AST, is_plain: bool = False) -> bool:
        """Tell whether code could change a table. `is_plain` passes over `x += ...` and most library calls."""
        for part in ast.walk(tree):
            match part:
                case ast.AugAssign(ast.Name()) if is_plain:
                    pass
                case ast.Call(ast.Attribute(_, name) | ast.Name(name)) if is_plain and name in _LOOKING_AT_ONE:
                    if any(each.arg in ("out", "inplace") for each in part.keywords):
                        return True
                case ast.Attribute(ast.Name("self")) if isinstance(tree, ast.ClassDef):
                    pass
                case ast.AugAssign() | ast.Subscript(ctx=ast.Store() | ast.Del()) | ast.Attribute(ctx=ast.Store()):
                    return True
                case ast.Call() if not (self._is_own_call(part) or only_looks(part, self._own)):
                    return True
        return False


def _run_at_once(body: list[ast.stmt], own: Container[str]) -> Iterator[ast.AST]:
    """Yield the statements that run on import, and the defaults and decorators that are worked out then."""
    for statement in body:
        for decorator in getattr(statement, "decorator_list", ()):
            is_own = any(name in own for name in _root(decorator))  # It may call what it decorates.
            given: list[ast.expr] = [ast.Name(name, ast.Load()) for name in bound_names([statement]) if is_own]
            yield ast.copy_location(ast.Call(decorator, given, []), decorator)
        match statement:
            case ast.FunctionDef(args=spec) | ast.AsyncFunctionDef(args=spec):
                yield from filter(None, [*spec.defaults, *spec.kw_defaults])
            case ast.ClassDef(body=members):
                yield from _run_at_once(members, own)
            case ast.If(test, _, otherwise) if ast.unparse(test) == _MAIN_GUARD:
                yield from otherwise
            case _:
                yield statement


def _names(trees: Iterable[ast.AST]) -> set[str]:
    parts = (part for tree in trees for part in ast.walk(tree))
    return {part.id for part in parts if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Load)}


def _whole(definition: ast.stmt, is_called: bool) -> list[ast.AST]:
    """Return a definition where its name is mentioned, which it also is in every call."""
    return [] if is_called else [definition]


def _used(definition: ast.stmt, is_called: bool) -> list[ast.AST]:
    """Return the parts of a definition whose tables may come out where its name is called, or is only mentioned."""
    if isinstance(definition, ast.ClassDef) and not is_called:
        return [*definition.bases, *(each for each in definition.body if not _is_code(each))]
    return [definition] if _is_code(definition) == is_called else []


def _is_code(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)


def _root(tree: ast.AST) -> list[str]:
    """Return the name that an expression starts from, such as the a of a.b[c]()."""
    match tree:
        case ast.Attribute(base) | ast.Subscript(base) | ast.Call(base):
            return _root(base)
    return [tree.id] if isinstance(tree, ast.Name) else []
