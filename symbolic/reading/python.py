"""Work through Python's syntax tree with a symbol for the report and one for the outcome.

Where a test depends on those, both ways are followed to the end of the function.
"""

import ast
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from itertools import pairwise
from typing import cast

from ...common.errors import InputError
from ..functions import FALSE, TRUE
from ..terms import P, R, Term
from . import values
from .library import ARRAY_MAKERS, HARMLESS_DECORATORS, LIBRARY, Known
from .operators import attribute, is_about_shapes, look_up, operate, relate, table_key
from .scopes import Class, Function, Instance, Local, Scope, bound_names, from_python, imports
from .values import (
    Listed,
    Total,
    Unreadable,
    choose,
    is_condition,
    joined,
    negation,
    truth,
    unlisted,
)

MOST_STEPS = 20_000  # Each `if` in a row can double the work.
RAISES = object()  # what a function gives where it raises an exception
_BASES = (Known("torch.nn.Module"), Known("builtins.object"))


class Reader:
    """`guards` are the conditions under which the code raises. `decimals` are its numbers, as they were typed."""

    def __init__(self, where: str, has_arrays: bool) -> None:
        self.guards: list[Term] = []
        self.decimals: dict[Term, str] = {}
        self._where, self._has_arrays, self._steps = where, has_arrays, 0
        self._is_looping = self._has_constant_array = False
        self.takes_batch = self.tests_outcome = False  # `if labels` may then ask whether the batch is empty
        self._path: list[Term] = []  # the tests that lead here
        self._arguments: list[object] = []  # of the calls in progress

    def call(self, function: object, arguments: list[object], keywords: Mapping[str, object]) -> object:
        if isinstance(function, Instance):
            return self.call(self.entry(function), arguments, keywords)
        if isinstance(function, Class):
            return self._instance(function, arguments, keywords)
        if isinstance(function, Function):
            return self._call(function, arguments, keywords)
        known = LIBRARY.get(function.path) if isinstance(function, Known) else function
        if not callable(known):
            name = function.path.removeprefix("builtins.") if isinstance(function, Known) else "what is called"
            if isinstance(function, Known) and function.path.startswith("builtins.") and "." in name:
                raise Unreadable(f"{name.partition('.')[0]} is not imported")
            raise Unreadable(f"{name} is not a function that is known to score each forecast on its own")
        try:
            result = known(*map(unlisted, arguments), **keywords)
        except TypeError:
            raise Unreadable("this function is not known with these arguments") from None
        makes_array = isinstance(function, Known) and function.path.rpartition(".")[2] in ARRAY_MAKERS
        self._has_constant_array |= makes_array and isinstance(result, Term) and not result.symbols
        self.takes_batch |= isinstance(result, Total) or (makes_array and result is R)
        return result

    def entry(self, instance: Instance) -> Function:
        """What calling it calls."""
        for name in "__call__", "forward":
            found = instance.methods(name)
            if isinstance(found, Function) and getattr(found.definition, "name", "") in ("__call__", "forward"):
                return found
        raise Unreadable("the class has neither `forward` nor `__call__`")

    def value(self, tree: ast.expr, scope: Scope) -> object:
        with self._at(tree):
            return self._value(tree, scope)

    def run(self, statements: list[ast.stmt], scope: Local) -> object:
        """What they return."""
        for place, statement in enumerate(statements):
            with self._at(statement):
                match statement:
                    case ast.Return(result):
                        return self.value(result, scope) if result else None
                    case ast.Raise():
                        self.guards.append(joined("and", self._path))
                        return RAISES
                    case ast.Assert(test) | ast.If(test, [ast.Raise()], []) if is_about_shapes(test):
                        continue
                    case ast.Assert(test):
                        self.guards.append(joined("and", [*self._path, negation(self._truth(self.value(test, scope)))]))
                    case ast.If(test, body, otherwise):
                        ways = ([*each, *statements[place + 1 :]] for each in (body, otherwise))
                        runs = [partial(self.run, each, Local(dict(scope.variables), scope.outer)) for each in ways]
                        return self._either(self._truth(self.value(test, scope)), *runs)
                    case _:
                        self._perform(statement, scope)
        return None

    @contextmanager
    def _at(self, tree: ast.expr | ast.stmt) -> Iterator[None]:
        self._steps += 1
        try:
            if self._steps > MOST_STEPS:
                raise Unreadable("the code has too many ways through it")
            yield
        except Unreadable as reason:
            text = ast.unparse(tree).partition("\n")[0]
            raise InputError(f"{self._where}, line {tree.lineno}: cannot read {text[:80]!r}: {reason}") from None

    def _truth(self, value: object) -> Term:
        if value is P:
            raise Unreadable("this could ask whether a batch is empty, or whether the report is 0")
        self.tests_outcome |= value is R and not self._is_looping
        return truth(value)

    def _either(self, test: Term, this: Callable[[], object], that: Callable[[], object]) -> object:
        if test is TRUE or test in self._path:
            return this()
        if test is FALSE or negation(test) in self._path:
            return that()
        results = []
        for condition, way in (test, this), (negation(test), that):
            self._path.append(condition)
            results.append(way())
            self._path.pop()
        legal = [each for each in results if each is not RAISES]
        return choose(test, *legal) if len(legal) == 2 else legal[0] if legal else RAISES

    def _perform(self, statement: ast.stmt, scope: Local) -> None:
        match statement:
            case ast.Pass() | ast.Expr(ast.Constant()) | ast.AnnAssign(value=None):
                pass
            case ast.Expr(ast.Call(ast.Attribute(ast.Call(ast.Name("super")), "__init__"))):
                pass  # The only bases allowed have nothing that matters here.
            case ast.Expr(ast.Call(ast.Name("print"))) if scope.find("print") == Known("builtins.print"):
                pass
            case ast.Expr(ast.Call(ast.Attribute(owner, "register_buffer"), [ast.Constant(str(name)), source])):
                self._assign(ast.Attribute(owner, name), self.value(source, scope), scope)
            case ast.Assign(_, ast.GeneratorExp()):
                raise Unreadable("a generator can be used only once, so make it a list")
            case ast.Assign([target], source) | ast.AnnAssign(target, _, ast.expr() as source):
                self._assign(target, self.value(source, scope), scope)
            case ast.AugAssign(ast.Name(name) as target, operator, source):
                old = scope.find(name)
                others = [x for other, x in scope.variables.items() if other != name] + self._arguments[1:]
                may_be_array = isinstance(old, Term) and (old.symbols or self._has_constant_array)
                if self._has_arrays and may_be_array and _holds(others, old):
                    raise Unreadable("on an array, this would also change another name for it. Write x = x + y")
                self._assign(target, operate(operator, old, self.value(source, scope)), scope)
            case ast.FunctionDef(name):
                scope.variables[name] = self._nested(statement, scope)
            case ast.Import() | ast.ImportFrom():
                scope.variables.update(imports(statement))
            case _:
                raise Unreadable("only assignments, `if`, `return`, `assert` and `raise` are known as statements")

    def _assign(self, target: ast.expr, value: object, scope: Local) -> None:
        match target:
            case ast.Name(name):
                scope.variables[name] = value
            case ast.Tuple(parts) if isinstance(value, tuple) and len(value) == len(parts):
                for part, each in zip(parts, value, strict=True):
                    self._assign(part, each, scope)
            case ast.Attribute(ast.Name(owner), name) if isinstance(instance := scope.find(owner), _Building):
                if self._path:
                    raise Unreadable("this depends on a value that is not fixed. Give each parameter one value")
                instance.attributes[name] = value
            case _:
                raise Unreadable("only names, and attributes in `__init__`, can be assigned to")

    def _nested(self, definition: ast.FunctionDef | ast.Lambda, scope: Scope) -> Function:
        """It may not use a variable that could change before it is called."""
        frozen = Local(dict(scope.variables), scope.outer) if isinstance(scope, Local) else scope
        if isinstance(frozen, Local):
            for name in cast(tuple[str, ...], frozen.variables.get(_REBOUND, ())):
                frozen.variables[name] = Unreadable(
                    f"{name} has more than one value, so an inner function cannot use it"
                )
        return Function(definition, frozen)

    def _call(self, function: Function, arguments: list[object], keywords: Mapping[str, object]) -> object:
        definition, spec = function.definition, function.definition.args
        for decorator in getattr(definition, "decorator_list", ()):
            is_plain_call = isinstance(decorator, ast.Call) and not decorator.args
            found = self.value(decorator.func if is_plain_call else decorator, function.scope)
            if not (isinstance(found, Known) and found.path in HARMLESS_DECORATORS):
                raise Unreadable(f"the decorator {ast.unparse(decorator)} could change what the function gives")
        names = [each.arg for each in (*spec.posonlyargs, *spec.args)]
        arguments = [function.owner, *arguments] if function.owner else arguments
        given = dict(zip(names, arguments, strict=False))
        every = [*names, *(each.arg for each in spec.kwonlyargs)]
        if len(arguments) > len(names) or not set(keywords) <= set(every) - set(given):
            raise Unreadable("the arguments do not fit the function")
        given |= keywords
        given |= {name: self.default(function, name) for name in every if name not in given}
        body: list[ast.stmt] = (
            definition.body
            if isinstance(definition.body, list)
            else [ast.copy_location(ast.Return(definition.body), definition)]
        )
        counts = [*every, *bound_names(body), *(each.arg for each in (spec.vararg, spec.kwarg) if each)]
        variables: dict[str, object] = {name: Unreadable(f"{name} has no value here") for name in counts}
        variables[_REBOUND] = tuple(name for name in variables if counts.count(name) > 1)
        self._arguments.append(list(given.values()))
        result = self.run(body, Local(variables | given, function.scope))
        self._arguments.pop()
        return result

    def default(self, function: Function, name: str) -> object:
        if function.defaults is not None and name in function.defaults:
            return function.defaults[name]
        if function.defaults is None and (tree := defaults_of(function).get(name)):
            return self.value(tree, function.scope)
        return Unreadable(f"the argument {name} has no value. Give it one with --param {name}=VALUE")

    def _instance(self, made: Class, arguments: list[object], keywords: Mapping[str, object]) -> Instance:
        definition = made.definition
        if definition.decorator_list or any(self.value(base, made.scope) not in _BASES for base in definition.bases):
            raise Unreadable("the class has a decorator, or a base other than torch.nn.Module")
        members, names = methods_of(made), list(bound_names(definition.body))

        def method(owner: Instance, name: str) -> object:
            if name not in names:
                return NotImplemented
            if name not in members or names.count(name) > 1:
                raise Unreadable(f"{name} is neither a method nor set in `__init__`")
            is_static = any(ast.unparse(each) == "staticmethod" for each in members[name].decorator_list)
            return Function(members[name], made.scope, owner=None if is_static else owner)

        building: Instance = _Building(lambda name: method(building, name))
        if "__init__" in members and self.call(method(building, "__init__"), arguments, keywords) is RAISES:
            raise Unreadable("`__init__` raises an exception")
        instance: Instance = Instance(lambda name: method(instance, name), building.attributes)
        return instance

    def _value(self, tree: ast.expr, scope: Scope) -> object:
        value = partial(self.value, scope=scope)
        match tree:
            case ast.Constant(constant):
                found = from_python(constant)
                if (
                    isinstance(constant, float)
                    and isinstance(found, Term)
                    and found.op == "num"
                    and not found.is_integer
                ):
                    self.decimals[found] = repr(constant)
                return found
            case ast.Name(name):
                return scope.find(name)
            case ast.Attribute(owner, name):
                return attribute(value(owner), name)
            case ast.Tuple(items) | ast.List(items):
                return tuple(map(value, items))
            case ast.Dict(keys, items) if all(keys):
                return {table_key(value(key)): value(item) for key, item in zip(keys, items, strict=True) if key}
            case ast.Subscript(table, key):
                return look_up(value(table), value(key))
            case ast.UnaryOp(ast.Not(), operand):
                return negation(self._truth(value(operand)))
            case ast.UnaryOp(ast.Invert(), operand):
                if not (self._has_arrays and is_condition(mask := value(operand))):
                    raise Unreadable("~ is known only on a comparison of arrays")
                return negation(truth(mask))
            case ast.UnaryOp(operator, operand):
                return values.opposite(value(operand)) if isinstance(operator, ast.USub) else value(operand)
            case ast.BinOp(left, operator, right):
                return operate(operator, value(left), value(right))
            case ast.BoolOp(operator, [first, *rest]):
                more = partial(value, ast.copy_location(ast.BoolOp(operator, rest), tree) if rest[1:] else rest[0])
                head = value(first)
                if isinstance(operator, ast.Or):
                    return self._either(self._truth(head), lambda: head, more)
                return self._either(self._truth(head), more, lambda: head)
            case ast.Compare(left, relations, others):
                sides = pairwise(map(value, [left, *others]))
                return joined("and", [relate(each, *pair) for each, pair in zip(relations, sides, strict=True)])
            case ast.IfExp(test, this, that):
                return self._either(self._truth(value(test)), partial(value, this), partial(value, that))
            case ast.Call(function, arguments, keywords) if all(each.arg for each in keywords):
                named_arguments = {str(each.arg): value(each.value) for each in keywords}
                if (result := self.call(value(function), list(map(value, arguments)), named_arguments)) is RAISES:
                    raise Unreadable("this call always raises an exception")
                return result
            case ast.Lambda():
                return self._nested(tree, scope)
            case ast.ListComp(item, [loop]) | ast.GeneratorExp(item, [loop]) if not loop.ifs:
                inner = Local({}, scope)
                self._assign(loop.target, self._each_example(loop.iter, scope), inner)
                self._is_looping = self.takes_batch = True
                each = self.value(item, inner)
                self._is_looping = False
                if isinstance(each, Total):
                    raise Unreadable("a total inside a loop could pair each forecast with every outcome")
                return Listed(each)
        raise Unreadable("this kind of expression is not known")

    def _each_example(self, tree: ast.expr, scope: Scope) -> object:
        is_zip = isinstance(tree, ast.Call) and self.value(tree.func, scope) == Known("builtins.zip")
        parts = tuple(
            unlisted(self.value(each, scope))
            for each in (tree.args if isinstance(tree, ast.Call) and is_zip else [tree])
        )
        if not all(isinstance(each, Term) and each.symbols & {"p", "r"} for each in parts) or self._is_looping:
            raise Unreadable("only one loop, over the batch's examples, is known")
        return parts if is_zip else parts[0]


class _Building(Instance):
    """While its `__init__` runs."""


_REBOUND = "rebound names"  # no variable can be called this


def defaults_of(function: Function) -> dict[str, ast.expr | None]:
    spec = function.definition.args
    positional = zip(reversed([*spec.posonlyargs, *spec.args]), reversed(spec.defaults), strict=False)
    return {name.arg: tree for name, tree in (*positional, *zip(spec.kwonlyargs, spec.kw_defaults, strict=True))}


def methods_of(made: Class) -> dict[str, ast.FunctionDef]:
    return {each.name: each for each in made.definition.body if isinstance(each, ast.FunctionDef)}


def _holds(container: object, value: object) -> bool:
    parts = (
        container.values() if isinstance(container, dict) else container if isinstance(container, list | tuple) else ()
    )
    return container is value or any(_holds(each, value) for each in parts)
