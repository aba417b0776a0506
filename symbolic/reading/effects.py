"""Tell whether the rest of a file could change a value that the rule uses.

Code can change a table only if it holds the table, and it gets hold of one only by mentioning one of its names. So
every mention in code that may run on import must be of a kind that is known only to look. Names are told apart by their
spelling alone, which can only make a table seem less safe.
"""

import ast
import math
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from .bindings import bound_by, defaults_in, imported
from .library import LIBRARY, METHODS, is_message, may_work_in_place

_MAIN_GUARD = "__name__ == '__main__'"
_DEFINITIONS = ast.FunctionDef, ast.AsyncFunctionDef
_SHOWING = {"len", "print", "str", "repr", "isinstance"}  # These keep nothing of what they are given.
_COPYING = {"list", "tuple", "set", "sorted", "sum", "min", "max", "enumerate", "zip"}  # These keep its entries.
_LOOKING_METHODS = {"get", "keys", "values", "items", "index", "count", *METHODS} - {"add"}
_NAMESPACES = {"globals", "vars", "locals"}
_REFLECTION = "globals", "exec", "__defaults__", "__kwdefaults__", "__code__"


class Depth(NamedTuple):
    """How much of a value can be changed. A list of numbers has one level, a list of lists two, and a number none."""

    levels: float
    has_arrays: bool = False  # An entry of an array may be a view, through which the array can still be changed.

    @property
    def entry(self) -> "Depth":
        return self._replace(levels=max(self.levels - 1, self.has_arrays))


FROZEN, ARRAY, OBJECT = Depth(0), Depth(1, True), Depth(math.inf, True)
_FLAT = Depth(1)


class Effects:
    """What the code of a file could do to its values, before the rule is called."""

    def __init__(self, module: ast.Module) -> None:
        everything, running = list(ast.walk(module)), _run_on_import(module)
        self._parents = {child: part for part in running for child in ast.iter_child_nodes(part)}
        self._mentions: dict[str, list[ast.AST]] = defaultdict(list)
        for part in filter(_spelling, running):
            self._mentions[_spelling(part)].append(part)
        self._bindings: dict[str, list[ast.AST]] = defaultdict(list)
        for part in everything:
            for name in [part.arg] if isinstance(part, ast.arg) else bound_by(part):
                self._bindings[name].append(part)
        self._paths = dict(pair for part in everything for pair in imported(part))
        self._assigned_into = {name for part in everything for name in _changed_by(part)}
        self.patched = {name for part in everything for name in _patched_by(part)}
        inside = [x for part in everything if isinstance(part, ast.ClassDef) for x in ast.walk(part)]
        stores = {x for x in running if isinstance(x, ast.Attribute) and not isinstance(x.ctx, ast.Load)}
        self._replaced = {x.attr for x in stores - set(filter(_is_of_self, inside))}

    @property
    def is_open(self) -> bool:
        """Whether the file could give a name a value without mentioning it."""
        return bool(self._bindings["*"] or _NAMESPACES & self._assigned_into) or any(map(self.mentions, _REFLECTION))

    def mentions(self, name: str) -> bool:
        """Tell whether code that may run on import uses this name, as a variable or as an attribute."""
        return bool(self._mentions[name])

    def could_replace(self, member: str, owner: str) -> bool:
        """Tell whether a member of a class could be given another value."""
        return self.mentions(owner) and (member in self._replaced or any(map(self.mentions, ("setattr", "delattr"))))

    def could_change(self, name: str, depth: Depth) -> bool:
        """Tell whether the table or the object that has this name could be changed."""
        return depth != FROZEN and (name in self._assigned_into or self._is_lost(name, depth, {}))

    def _is_lost(self, name: str, depth: Depth, seen: dict[str, Depth]) -> bool:
        """Tell whether some mention of a name does more than look. `seen` has the names that are being followed."""
        if name in seen:
            return depth > seen[name]
        seen[name] = depth
        return any(self._escapes(part, depth, seen) for part in self._mentions[name])

    def _escapes(self, part: ast.AST, depth: Depth, seen: dict[str, Depth]) -> bool:
        """Tell whether the value of this part of the code is changed, or goes where it cannot be followed."""
        if depth == FROZEN:
            return False
        match parent := self._parents[part]:
            case ast.AugAssign():
                return True
            case _ if not isinstance(getattr(part, "ctx", ast.Load()), ast.Load):
                return False  # The name is given another value, which leaves the table as it was.
            case ast.Expr() | ast.Compare() | ast.FormattedValue() | ast.If() | ast.UnaryOp(ast.Not() | ast.USub()):
                return False
            case ast.Subscript(table, key, ast.Load()):
                return table is part and self._escapes(parent, depth if type(key) is ast.Slice else depth.entry, seen)
            case ast.BinOp():  # Arithmetic makes a new array. A sum of lists is new too, but shares their entries.
                return depth.levels > 1 and self._escapes(parent, depth, seen)
            case ast.IfExp() | ast.BoolOp():
                return self._escapes(parent, depth, seen)
            case ast.Assign(targets):
                return any(self._is_lost_as(target, depth, seen) for target in targets)
            case ast.AnnAssign(target):
                return self._is_lost_as(target, depth, seen)
            case ast.For(target) | ast.comprehension(target):
                return self._is_lost_as(target, depth.entry, seen)
            case ast.List() | ast.Tuple() | ast.Dict():
                return self._escapes(parent, depth._replace(levels=depth.levels + 1), seen)
            case ast.Attribute(_, "shape" | "ndim" | "dtype" | "device") if depth == ARRAY:
                return False
            case ast.Attribute(_, method) if method in _LOOKING_METHODS and depth != OBJECT:
                if depth == _FLAT:
                    return False
                call = self._parents[parent]  # What it returns may be a view, or for `items` pairs that hold entries.
                held = depth._replace(levels=depth.levels + (method == "items"))
                return getattr(call, "func", None) is not parent or self._escapes(call, held, seen)
            case ast.arguments():
                return any(self._is_lost(x, depth, seen) for x, tree in defaults_in(parent).items() if tree is part)
            case ast.Call(function) if function is part:  # Only a layer or an object can be called.
                return depth != ARRAY
            case ast.Call() | ast.keyword(str()):
                call = parent if isinstance(parent, ast.Call) else self._parents[parent]
                return not isinstance(call, ast.Call) or self._escapes_in(call, part, depth, seen)
        return True

    def _is_lost_as(self, target: ast.expr, depth: Depth, seen: dict[str, Depth]) -> bool:
        """Follow a value into the target of an assignment or a loop."""
        if depth == FROZEN:
            return False
        if isinstance(target, ast.Tuple):
            return any(self._is_lost_as(each, depth.entry, seen) for each in target.elts)
        is_named = isinstance(target, ast.Name) or _is_of_self(target)
        return not is_named or self._is_lost(_spelling(target), depth, seen)

    def _escapes_in(self, call: ast.Call, argument: ast.AST, depth: Depth, seen: dict[str, Depth]) -> bool:
        """Follow an argument into a call."""
        root, _, rest = ast.unparse(call.func).partition(".")
        bindings = self._bindings[root]
        if is_message(call) or (root in _SHOWING and not (bindings or rest)):
            return False
        if root in _COPYING and not (bindings or rest):  # Of several lists, `max` and `sum` may return one itself.
            return depth != _FLAT or not (root == "zip" or call.args == [argument])
        match bindings:
            case [ast.FunctionDef(_, spec, _, [])] if not rest and ast.Starred not in map(type, call.args):
                names = dict(zip(call.args, (x.arg for x in (*spec.posonlyargs, *spec.args)), strict=False))
                names |= {x.value: str(x.arg) for x in call.keywords if not spec.kwarg}
                return argument not in names or self._is_lost(names[argument], depth, seen)
        is_library = all(isinstance(x, ast.alias) for x in bindings) and root in self._paths
        if not (is_library and f"{self._paths[root]}.{rest}".rstrip(".") in LIBRARY):
            return True
        # The libraries change no list of numbers, and keep none. Of an array they may return a view.
        return depth != _FLAT and (may_work_in_place(call) or self._escapes(call, depth, seen))


def _run_on_import(module: ast.Module) -> list[ast.AST]:
    """Return each part of the code that may run on import.

    That is the top level, and the body of each function that is decorated, or whose own or whose class's name such code
    mentions.
    """
    bodies: dict[str, list[ast.AST]] = defaultdict(list)
    for part in ast.walk(module):
        if isinstance(part, _DEFINITIONS):
            bodies[part.name] += part.body
        elif isinstance(part, ast.ClassDef):
            bodies[part.name] += [line for x in ast.walk(part) if isinstance(x, _DEFINITIONS) for line in x.body]
    found: dict[ast.AST, None] = {}
    pending: list[ast.AST] = [module]
    while pending:
        if (part := pending.pop()) in found:
            continue
        found[part] = None
        is_put_off = isinstance(part, _DEFINITIONS) or (type(part) is ast.If and ast.unparse(part.test) == _MAIN_GUARD)
        later = set(getattr(part, "body", ())) if is_put_off else ()
        pending += [child for child in ast.iter_child_nodes(part) if child not in later]
        is_decorated = bool(getattr(part, "decorator_list", ()))
        pending += bodies.pop(bound_by(part)[0] if is_decorated else _spelling(part), [])
    return list(found)


def _spelling(part: ast.AST) -> str:
    """Return the name that this part of the code mentions, as a variable or as an attribute, or else ""."""
    return part.id if isinstance(part, ast.Name) else part.attr if isinstance(part, ast.Attribute) else ""


def _is_of_self(part: ast.AST) -> bool:
    return isinstance(part, ast.Attribute) and isinstance(part.value, ast.Name) and part.value.id == "self"


def _changed_by(part: ast.AST) -> Iterator[str]:
    """Yield the names of what this part assigns into, or calls an unknown method of.

    Such code may run later, so it counts wherever it is.
    """
    match part:
        case ast.Subscript(base, _, ast.Store() | ast.Del()) | ast.Attribute(base, _, ast.Store() | ast.Del()):
            pass
        case ast.Call(ast.Attribute(base, name)) if name not in _LOOKING_METHODS:
            pass
        case _:
            return
    while isinstance(base, ast.Attribute | ast.Subscript | ast.Call):
        yield _spelling(base)
        base = base.func if isinstance(base, ast.Call) else base.value
    yield _spelling(base)


def _patched_by(part: ast.AST) -> Iterator[str]:
    """Yield a name that is given a new attribute, as in `np.log = ...`. Renaming a function changes nothing."""
    match part:
        case ast.Attribute(_, "__name__" | "__qualname__" | "__doc__"):
            pass
        case ast.Attribute(ast.Name(name), _, ast.Store() | ast.Del()):
            yield name
        case ast.Call(ast.Name("setattr"), [ast.Name(name), *_]):
            yield name
