"""Give names their values: a function's variables, the top level of a file that is only read, or live globals."""

import __future__

import ast
import builtins
import inspect
import math
import re
import sys
from collections import Counter
from collections.abc import Callable, KeysView, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cache, reduce
from numbers import Rational, Real
from types import CodeType, FunctionType, ModuleType
from typing import Protocol

from ..functions import FALSE, TRUE, negative
from ..terms import INFINITY, Term, number
from .axes import Identity
from .bindings import bound_names, defaults_in, imported
from .effects import ARRAY, FROZEN, OBJECT, Depth, Effects
from .library import LIBRARY
from .values import NO_MEMORY, Array, FixedArray, Named, Tuple, Unreadable, may_be_bool, memory_of, rational

_KNOWN_MODULES = "builtins", "collections", "enum", "fractions", "numbers", "numpy", "sympy", "typing"
_OPERATOR = re.compile(r"get|keys|values|items|__(?!new|init|repr|str|format|[gs]etattr|getnewargs)\w+__")
_OF_MODULES = "torch.nn.modules.module"  # the home of the methods that every PyTorch module has


class Scope(Protocol):
    """Whatever gives names their values."""

    def find(self, name: str, /) -> object: ...


@dataclass(frozen=True, eq=False)
class Function:
    """A function whose source is at hand, and the scope that its free names are looked up in."""

    definition: ast.FunctionDef
    scope: Scope
    live_defaults: dict[str, object] | None = None  # A live function's defaults already have their values.
    owner: "Instance | None" = None  # the `self` of a method
    home: "Class | None" = None  # the class that defines a method

    @property
    def arguments(self) -> list[ast.arg]:
        """The named arguments that a caller may give, so without the `self` of an object's method."""
        named = [*self.definition.args.posonlyargs, *self.definition.args.args, *self.definition.args.kwonlyargs]
        return named[1:] if self.owner else named

    @property
    def defaults(self) -> Mapping[str, object]:
        """Each default, by its argument's name: a value if the function is live, and otherwise an expression."""
        return defaults_in(self.definition.args) if self.live_defaults is None else self.live_defaults

    def annotation(self, name: str) -> str:
        hints = (ast.unparse(x.annotation) for x in self.arguments if x.arg == name and x.annotation)
        return next(hints, "").strip("'")

    def takes_text(self, name: str) -> bool:
        """Tell whether an argument's default or its annotation is that of text."""
        default = self.defaults.get(name)
        return self.annotation(name) == "str" or isinstance(getattr(default, "value", default), str)


@dataclass(frozen=True, eq=False)
class Class:
    definition: ast.ClassDef
    scope: Scope


@dataclass(eq=False)
class Instance:
    """An object. `member` looks a name up in its class, and gives NotImplemented if it is not there."""

    member: Callable[[str], object]
    attributes: dict[str, object] = field(default_factory=dict)
    is_being_built: bool = False  # Attributes may be assigned only while `__init__` runs.


@dataclass(frozen=True)
class Property:
    """A live object's property. It is read like a method, since it need not give the same value twice."""

    getter: Function


@dataclass(frozen=True)
class Local:
    """A function's variables, in front of the scope that it was defined in."""

    variables: dict[str, object]
    outer: Scope

    def find(self, name: str) -> object:
        if name not in self.variables:
            return self.outer.find(name)
        if isinstance(value := self.variables[name], Unreadable):
            raise value
        return value

    def copy(self) -> "Local":
        return Local(dict(self.variables), self.outer)


class File:
    """The top level of a file that is not run. A name must be given its value once there, and never be changed."""

    def __init__(self, tree: ast.Module, effects: Effects, evaluate: Callable[[str, ast.expr, Scope], object]) -> None:
        self._tree, self._effects, self._evaluate, self.find = tree, effects, evaluate, cache(self._find)
        self._bindings = Counter(bound_names(tree.body))
        for (name, _), times in Counter(pair for each in tree.body for pair in imported(each)).items():
            self._bindings[name] -= times - 1  # `import torch` and `import torch.nn` give torch one value.
        self._bindings.update(name for each in ast.walk(tree) if isinstance(each, ast.Global) for name in each.names)
        self._bindings.update(effects.patched)

    def _find(self, name: str) -> object:
        if self._effects.is_open:
            raise Unreadable("an import of *, globals(), exec or a hook on classes could give any name another meaning")
        if not self._bindings[name]:
            return Named(f"builtins.{name}")
        may_be_the_builtin = hasattr(builtins, name) and self._effects.mentions(name)  # It may be used earlier.
        for statement in self._tree.body if self._bindings[name] == 1 and not may_be_the_builtin else ():
            if (value := self._value_in(statement, name)) is not NotImplemented:
                return value
        raise Unreadable(f"{name} is not simply given one value at the top of the file")

    def _value_in(self, statement: ast.stmt, name: str) -> object:
        match statement:
            case ast.FunctionDef() if statement.name == name:
                return Function(statement, self)
            case ast.ClassDef() if statement.name == name:
                return Class(statement, self)
            case ast.Assign([ast.Name(found)], value) | ast.AnnAssign(ast.Name(found), _, ast.expr() as value):
                return self._evaluate(name, value, self) if found == name else NotImplemented
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(parts)) if len(targets) == len(parts):
                if any(isinstance(each, ast.Starred) for each in (*targets, *parts)):
                    return NotImplemented
                for target, part in zip(targets, parts, strict=True):
                    if isinstance(target, ast.Name) and target.id == name:
                        return self._evaluate(name, part, self)
            case ast.Import() | ast.ImportFrom():
                return imports(statement).get(name, NotImplemented)
        return NotImplemented


class Live:
    """The closure and the globals of a function that the user passed as an object."""

    def __init__(self, function: FunctionType) -> None:
        self._function = function

    def find(self, name: str) -> object:
        function = self._function
        if name in function.__code__.co_freevars and function.__closure__:
            with suppress(ValueError):  # The cell is empty.
                return from_python(function.__closure__[function.__code__.co_freevars.index(name)].cell_contents)
            raise Unreadable(f"{name} has no value yet")
        return from_python(function.__globals__[name]) if name in function.__globals__ else Named(f"builtins.{name}")


def as_definition(tree: ast.FunctionDef | ast.Lambda) -> ast.FunctionDef:
    """Write a lambda as the `def` that does the same, so that there is one kind of function to read."""
    if isinstance(tree, ast.FunctionDef):
        return tree
    body = ast.copy_location(ast.Return(tree.body), tree)
    return ast.copy_location(ast.FunctionDef("<lambda>", tree.args, [body], []), tree)


def imports(statement: ast.Import | ast.ImportFrom) -> dict[str, object]:
    """Return the value of each name that an import binds."""
    return {name: named(path) for name, path in imported(statement)}


def named(path: str) -> object:
    """Return the value of a library's constant, such as math.pi. Any other path is kept as a name."""
    return found if isinstance(found := LIBRARY.get(path), Array) else Named(path)


def depth_of(value: object) -> Depth:
    """Tell how much of a value could be changed in place."""
    match value:
        case Array() if not value.memory:
            return FROZEN
        case Named(is_layer=True):  # A method such as `to` converts the tensors of a layer in place.
            return OBJECT if memory_of(value) else ARRAY
        case Array() | FixedArray() | Identity():
            return ARRAY
        case tuple() | dict() | KeysView():
            entries = [FROZEN, *map(depth_of, value.values() if isinstance(value, dict) else value)]
            if isinstance(value, Tuple) and max(entries) == FROZEN:
                return FROZEN
            levels, has_arrays, has_dictionaries = map(max, zip(*entries, strict=True))
            return Depth(levels + 1, has_arrays, has_dictionaries or isinstance(value, dict))
        case None | str() | Named() | Class() | Function(owner=None):
            return FROZEN
    return OBJECT


def table_key(value: object) -> object:
    """Return the key under which a dictionary holds a value. Equal numbers, such as True and 1, share one key."""
    if value is None or isinstance(value, str):
        return value
    if (key := rational(value)) is None:
        raise Unreadable("a table's keys must be fixed numbers or text")
    return Array(number(key), may_be_bool=may_be_bool(value))


def from_python(value: object) -> object:
    """Convert a constant in the source, or a live object, to the reader's kind of value."""
    if isinstance(value, str | Real | list | tuple | dict) and _has_own_operators(type(value)):
        raise Unreadable(f"a {type(value).__name__} has operators of its own, which are not known")
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, bool):
        return Array(TRUE if value else FALSE, memory=NO_MEMORY)
    if isinstance(value, Real) and re.fullmatch(r"(int|float)(32|64)", str(getattr(value, "dtype", "int64"))):
        return Array(_exact(value), (), not isinstance(value, Rational), NO_MEMORY)
    if isinstance(value, list | tuple):
        return (Tuple if isinstance(value, tuple) else tuple)(map(from_python, value))
    if isinstance(value, dict) and not hasattr(type(value), "__missing__"):
        return {table_key(from_python(key)): from_python(each) for key, each in value.items()}
    if isinstance(value, ModuleType):
        return Named(value.__name__)
    if path := _library_path(value):
        return Named(path)
    if isinstance(value, FunctionType):
        return _live_function(value, None)
    if inspect.ismethod(value) and isinstance(value.__func__, FunctionType):
        return _live_function(value.__func__, _live_instance(value.__self__))
    if isinstance(inspect.getattr_static(type(value), "__call__", None), FunctionType):
        return _live_instance(value)
    raise Unreadable(f"a {type(value).__name__} is not known. Give the function, and its arguments as parameters=")


def _has_own_operators(kind: type) -> bool:
    """Tell whether the user's subclass of a number or a container, unlike a named tuple, changes how it behaves."""
    own = [each for each in kind.__mro__ if each.__module__.partition(".")[0] not in _KNOWN_MODULES]
    members = {name for each in own for name, member in vars(each).items() if callable(member)}
    return any(map(_OPERATOR.fullmatch, members))


def _exact(value: Real) -> Term:
    """Convert a Python number to a term. A float is taken as the decimal that it prints as."""
    if isinstance(value, Rational):
        return number(int(value.numerator), int(value.denominator))
    if math.isnan(value):
        raise Unreadable("NaN is not a number")
    if math.isinf(value):
        return INFINITY if float(value) > 0 else negative(INFINITY)
    return number(*Fraction(str(value)).as_integer_ratio())


def _library_path(value: object) -> str | None:
    """Return a live function's name in `LIBRARY`, if it has one. This imports nothing, not even lazily."""
    for path in LIBRARY:
        top, *rest = path.split(".")
        if reduce(lambda module, name: getattr(module, "__dict__", {}).get(name), rest, sys.modules.get(top)) is value:
            return path
    return None


def _live_instance(value: object) -> Instance:
    def member(name: str) -> object:
        stored = inspect.getattr_static(value, name, NotImplemented)
        if name == "__call__" and stored is not inspect.getattr_static(type(value), name):
            raise Unreadable("the object has a `__call__` of its own, which Python passes over")
        if type(stored) is property and isinstance(stored.fget, FunctionType):
            return Property(_live_function(stored.fget, instance))
        getter = "__getattr__" if stored is NotImplemented else "__get__"
        hooks = getattr(type(value if stored is NotImplemented else stored), getter, None), type(value).__getattribute__
        if any(isinstance(each, FunctionType) and each.__module__ not in (_OF_MODULES, "functools") for each in hooks):
            raise Unreadable(f".{name} is worked out by code that is not read")
        try:
            found = getattr(value, name, NotImplemented)
        except Exception as error:  # A cached property is the user's code, so it may raise anything.
            raise Unreadable(f".{name} raises {type(error).__name__}") from None
        if name == "__call__" and getattr(found, "__module__", "") == _OF_MODULES:  # This runs `forward` and any hooks.
            has_hooks = any(each for key, each in vars(value).items() if re.fullmatch(r"_(for|back)ward\w*hooks", key))
            has_hooks |= bool(getattr(value, "_compiled_call_impl", None))
            if has_hooks or getattr(value, "_call_impl", found).__module__ != _OF_MODULES:
                raise Unreadable("the module has a hook, which could change its value or its gradient")
            return NotImplemented
        return found if found is NotImplemented else from_python(found)

    instance = Instance(member)
    return instance


def _live_function(function: FunctionType, owner: Instance | None) -> Function:
    """Find a live function's source, by its name and its line."""
    code, module = function.__code__, ast.Module([], [])
    with suppress(OSError, SyntaxError):
        module = ast.parse("".join(inspect.findsource(code)[0]))
    trees = [as_definition(each) for each in ast.walk(module) if isinstance(each, ast.FunctionDef | ast.Lambda)]
    named_alike = [each for each in trees if each.name == code.co_name]
    found = [x for x in named_alike if (x.decorator_list[0] if x.decorator_list else x).lineno == code.co_firstlineno]
    if len(found) != 1:
        raise Unreadable(f"the source of {code.co_name} cannot be found, or shares its line with another function's")
    if "@pytest_ar" not in function.__globals__ and not _compiles_to(module, code):  # pytest rewrites what it imports.
        raise Unreadable(f"the source of {code.co_name} has changed since it was run")
    found[0].decorator_list = []  # The decorators have already run, and this function is what came of them.
    names = reversed(code.co_varnames[: code.co_argcount])
    defaults = dict(zip(names, reversed(function.__defaults__ or ()), strict=False)) | (function.__kwdefaults__ or {})
    return Function(found[0], Live(function), {name: from_python(x) for name, x in defaults.items()}, owner)


def _compiles_to(module: ast.Module, live: CodeType) -> bool:
    """Tell whether the source still gives the live function's code. Compiling it runs none of it.

    A notebook compiles each statement on its own, which gives other instructions, so that is tried too.
    """
    flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT | live.co_flags & __future__.annotations.compiler_flag
    ways = module, *(ast.Module([statement], []) for statement in module.body)
    with suppress(SyntaxError):
        return any(_contains(compile(each, live.co_filename, "exec", flags, dont_inherit=True), live) for each in ways)
    return False


def _contains(code: object, inner: CodeType) -> bool:
    return isinstance(code, CodeType) and (code == inner or any(_contains(each, inner) for each in code.co_consts))
