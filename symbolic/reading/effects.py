"""Tell whether the rest of a file could change a value that the rule uses.

Code can change a table only if it holds the table, and it gets hold of one only by mentioning one of its names. So
every mention in code that may run on import must be of a kind that is known only to look. Variables are told apart by
their spelling alone, which can only make a table seem less safe.
"""

import ast
import math
from collections import defaultdict
from typing import NamedTuple

from .bindings import bound_by, bound_names, defaults_in
from .importing import Importing, root_of
from .library import LIBRARY, METHODS, is_message, may_work_in_place

# These builtins keep nothing of what they are given, and the next keep only its entries.
_SHOWING = {f"builtins.{name}" for name in ("len", "print", "str", "repr", "isinstance", "float", "int", "bool")}
_COPYING = {f"builtins.{x}" for x in ("list", "tuple", "set", "dict", "sorted", "sum", "min", "max")}
_LOOKING_METHODS = {"get", "keys", "values", "items", "index", "count", "std", *METHODS} - {"add"}
_OF_LIBRARIES = {path.rpartition(".")[2] for path in LIBRARY}
_NAMESPACES = {"globals", "vars", "locals"}


class Depth(NamedTuple):
    """How much of a value can be changed. A list of numbers has one level, a list of lists two, and a number none."""

    levels: float
    has_arrays: bool = False  # An entry of an array may be a view, through which the array can still be changed.
    has_dictionaries: bool = False

    @property
    def entry(self) -> "Depth":
        return self._replace(levels=max(self.levels - 1, self.has_arrays))

    @property
    def container(self) -> "Depth":
        return self._replace(levels=self.levels + 1)

    @property
    def is_flat(self) -> bool:
        """Whether this is a list or a dictionary whose entries cannot be changed."""
        return self.levels == 1 and not self.has_arrays


FROZEN, ARRAY, OBJECT = Depth(0), Depth(1, True), Depth(math.inf, True)
Seen = dict[str, Depth]  # the names that a value has been followed into


class Effects:
    """What the code of a file could do to its values, before the rule is called."""

    def __init__(self, module: ast.Module) -> None:
        self._importing = Importing(module)
        running = self._importing.parts
        self._parents = {child: part for part in running for child in ast.iter_child_nodes(part)}
        self._mentions: dict[str, list[ast.expr]] = defaultdict(list)  # An attribute is spelled with its dot.
        self._members, self._replaced, self._added = set[str](), set[str](), set[str]()
        methods = [x for each in running if isinstance(each, ast.ClassDef) for x in each.body if _has_own_self(x)]
        of_an_object = {x for each in methods for x in ast.walk(each)}
        starting = {x for each in methods if getattr(each, "name", "") == "__init__" for x in ast.walk(each)}
        for part in running:
            is_used = isinstance(getattr(part, "ctx", None), ast.Load) or type(self._parents.get(part)) is ast.AugAssign
            match part:
                case ast.Name(name) if is_used:
                    self._mentions[name].append(part)
                case ast.Attribute(_, name) if is_used:
                    self._mentions[f".{name}"].append(part)
                case ast.ClassDef(body=body):
                    self._members.update(bound_names(body))
                case ast.MatchClass(kwd_attrs=names):
                    self._replaced.update(names)
            match part:
                case ast.Attribute(ast.Name("self"), name) if _is_stored(part) and part in of_an_object:
                    self._replaced.update(() if part in starting else [name])
                case ast.Attribute(_, name) if _is_stored(part):
                    self._added.add(name)
        # A plain change counts wherever it is, since it may well be made before the rule is called.
        self._changed = {name: x.lineno for x in ast.walk(module) if isinstance(x, ast.expr) for name in _changed_by(x)}
        self.patched = set(map(_patched_by, ast.walk(module)))

    @property
    def is_open(self) -> bool:
        """Whether the file could give a name a value without mentioning it."""
        is_reflective = self.mentions("globals") or self.mentions("exec") or _NAMESPACES & self._changed.keys()
        return bool(is_reflective) or any(map(self._importing.binds, ("*", "__init_subclass__", "__set_name__")))

    def binds(self, name: str) -> bool:
        return self._importing.binds(name)

    def mentions(self, name: str) -> bool:
        """Tell whether code that may run on import uses this name."""
        return bool(self._mentions[name])

    def could_add(self, member: str, owner: str) -> bool:
        """Tell whether a class could be given a member of this name."""
        return self.mentions(owner) and member in self._added

    def could_change(self, member: str, owner: str, depth: Depth) -> bool:
        """Tell whether a member that a class has could be changed, or be given another value."""
        is_set = member in self._replaced | self._added or self.mentions("setattr") or self.mentions("delattr")
        return self.mentions(owner) and (is_set or bool(self.line_that_changes(f".{member}", depth)))

    def line_that_changes(self, name: str, depth: Depth) -> int | None:
        """Return a line through which the table or the object of this name could be changed, if there is one."""
        if not depth.levels:
            return None
        lines = (part.lineno for part in self._mentions[name] if self._escapes(part, depth, {name: depth}))
        return self._changed.get(name) or next(lines, None)

    def _escapes(self, part: ast.AST, depth: Depth, seen: Seen) -> bool:
        """Tell whether the value of this part of the code is changed, or goes where it cannot be followed."""
        if depth.levels in (0, math.inf):  # Whatever is done with an object may run its own code.
            return bool(depth.levels)
        match parent := self._parents[part]:
            case ast.Expr() | ast.Compare() | ast.FormattedValue() | ast.If():
                return False
            case ast.Assert(test):
                return test is not part
            case ast.Subscript(table, key, ast.Load()):
                return table is part and self._escapes(parent, depth if type(key) is ast.Slice else depth.entry, seen)
            case ast.BinOp() | ast.UnaryOp(ast.Not() | ast.USub()):  # A sum of lists is new, but shares their entries.
                return depth.levels > 1 and self._escapes(parent, depth, seen)
            case ast.IfExp() | ast.BoolOp():
                return self._escapes(parent, depth, seen)
            case ast.List() | ast.Tuple() | ast.Dict():
                return self._escapes(parent, depth.container, seen)
            case ast.Starred() | ast.keyword(None):
                return not depth.is_flat
            case ast.Assign(targets):
                return any(self._escapes_into(target, depth, seen) for target in targets)
            case ast.AnnAssign(target):
                return self._escapes_into(target, depth, seen)
            case ast.For(target) | ast.comprehension(target):
                return self._escapes_into(target, depth.entry, seen)
            case ast.arguments():
                return any(self._escapes_as(x, depth, seen) for x, tree in defaults_in(parent).items() if tree is part)
            case ast.Attribute(_, "shape" | "size" | "ndim" | "dtype" | "device", ast.Load()):
                return False
            case ast.Attribute(_, method, ast.Load()) if method in _LOOKING_METHODS:
                call = self._parents[parent]  # It may return a view, or with `items` pairs that hold the entries.
                held, is_called = depth.container if method == "items" else depth, getattr(call, "func", None) is parent
                return not depth.is_flat and (not is_called or self._escapes(call, held, seen))
            case ast.Call(function) if function is part:  # This is a layer, and calling it leaves it as it was.
                return False
            case ast.Call() | ast.keyword(str()):
                call = parent if isinstance(parent, ast.Call) else self._parents[parent]
                return not isinstance(call, ast.Call) or self._escapes_in(call, part, depth, seen)
        return True

    def _escapes_into(self, target: ast.expr, depth: Depth, seen: Seen) -> bool:
        """Follow a value into the target of an assignment or a loop."""
        if isinstance(target, ast.Tuple):
            return any(self._escapes_into(each, depth.entry, seen) for each in target.elts)
        return bool(depth.levels) and (not isinstance(target, ast.Name) or self._escapes_as(target.id, depth, seen))

    def _escapes_as(self, name: str, depth: Depth, seen: Seen) -> bool:
        """Follow a value to each mention of another name for it."""
        if name in seen:
            return name in self._members or depth.levels > seen[name].levels
        seen[name] = depth
        is_lost = name in self._changed or name in self._members  # A member of a class is reached without its name.
        return is_lost or any(self._escapes(part, depth, seen) for part in self._mentions[name])

    def _escapes_in(self, call: ast.Call, argument: ast.AST, depth: Depth, seen: Seen) -> bool:
        """Follow an argument into a call."""
        path = self._importing.path_of(call.func)
        is_logged = is_message(call) and not self._importing.binds(getattr(call.func, "attr", ""))
        if path in _SHOWING or is_logged or isinstance(getattr(call.func, "value", None), ast.Constant):  # "".format
            return False
        if path in ("builtins.zip", "builtins.enumerate") or (path in _COPYING and call.args == [argument]):
            return not depth.is_flat
        if path in LIBRARY and not path.startswith("builtins."):  # Of several lists, `max` returns one itself.
            if depth == ARRAY:  # The result may be a view.
                return may_work_in_place(call, path) or self._escapes(call, depth, seen)
            # NumPy copies a list of numbers. It may keep anything else as an object, and a layer keeps its settings.
            return depth != Depth(1) or argument not in call.args or path.startswith("torch.nn.")
        if (helper := self._importing.function(call.func)) and ast.Starred not in map(type, call.args):
            names = dict(zip(call.args, (x.arg for x in (*helper.posonlyargs, *helper.args)), strict=False))
            names |= {each.value: str(each.arg) for each in call.keywords if not helper.kwarg}
            return argument not in names or self._escapes_as(names[argument], depth, seen)
        return True


def _has_own_self(part: ast.AST) -> bool:
    """Tell whether this is a plain method, in which `self` is always an object and never a class."""
    match part:
        case ast.FunctionDef(_, ast.arguments([], [ast.arg("self"), *_]), body, []):
            inside = (x for statement in body for x in ast.walk(statement))
            return not any("self" in (*bound_by(x), getattr(x, "arg", "")) for x in inside)
    return False


def _is_stored(part: ast.Attribute | ast.Subscript) -> bool:
    return not isinstance(part.ctx, ast.Load)


def _changed_by(part: ast.expr) -> list[str]:
    """Return the names of what this part assigns into, or calls an unknown method of, such as the a and b of a.b[c]."""
    match part:
        case ast.Subscript(base) | ast.Attribute(base) if _is_stored(part):
            return [root_of(base), *_attributes_in(base)]
        case ast.Call(ast.Attribute(base, method)) if method not in _LOOKING_METHODS:
            return [root_of(base), *_attributes_in(base)]
    return []


def _attributes_in(tree: ast.expr) -> list[str]:
    return [part.attr for part in ast.walk(tree) if isinstance(part, ast.Attribute)]


def _patched_by(part: ast.AST) -> str:
    """Return a name that this part gives a new attribute, as in `np.log = ...`, or else ""."""
    match part:
        case ast.Attribute(base, "__defaults__" | "__kwdefaults__"):
            return root_of(base)
        case ast.Attribute(base, name) if _is_stored(part) and name not in ("__name__", "__qualname__", "__doc__"):
            return root_of(base) if isinstance(base, ast.Name) or name in _OF_LIBRARIES else ""
        case ast.Call(ast.Name("setattr"), [ast.Name(name), *_]):
            return name
    return ""
