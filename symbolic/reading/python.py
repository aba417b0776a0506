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
from ..terms import ZERO, P, R, Term
from . import loops, values
from .classes import fields_of, is_dataclass, lineage, member
from .library import ARRAY_MAKERS, HARMLESS_DECORATORS, LIBRARY, Known
from .operators import attribute, is_about_shapes, look_up, operate, relate, table_key
from .scopes import Class, Function, Instance, Local, Scope, bound_names, from_python, imports
from .values import (
    EmptyList,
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
_OVER_ITEMS: dict[str, object] = {
    "builtins.zip": loops.zipped,
    "builtins.enumerate": loops.numbered,
    "builtins.range": loops.counted,
}
_STOPS_GRADIENT = (Known("jax.lax.stop_gradient"), Known("torch.detach"))


class Reader:
    """`guards` are the conditions under which the code raises. `decimals` are its numbers, as they were typed."""

    def __init__(self, where: str, has_arrays: bool) -> None:
        self.guards: list[Term] = []
        self.decimals: dict[Term, str] = {}
        self._where, self._has_arrays, self._steps = where, has_arrays, 0
        self._is_looping = self._has_constant_array = False
        self.takes_batch = self.tests_outcome = False  # `if labels` may then ask whether the batch is empty
        self.has_lists = self.has_looped = False  # whether the arguments are taken to be lists, and are seen to be
        self.wants_whole = self.stops_gradient = False  # The first is set by a test that the report is an int.
        self._path: list[Term] = []  # the tests that lead here
        self._arguments: list[object] = []  # of the calls in progress

    def start_again_with_lists(self) -> None:
        self.guards, self._path, self._arguments = [], [], []
        self.has_lists, self.has_looped, self.tests_outcome, self._is_looping = True, False, False, False

    def call(self, function: object, arguments: list[object], keywords: Mapping[str, object]) -> object:
        if isinstance(function, Instance):
            return self.call(self.entry(function), arguments, keywords)
        if isinstance(function, Class):
            return self._instance(function, arguments, keywords)
        if isinstance(function, Function):
            return self._call(function, arguments, keywords)
        if function in _STOPS_GRADIENT and len(arguments) == 1:
            self.stops_gradient = True
            return arguments[0]
        known = (LIBRARY | _OVER_ITEMS).get(function.path) if isinstance(function, Known) else function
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
        for name in ("__call__", "forward") if instance.calls_forward else ("__call__",):
            found = instance.methods(name)
            if isinstance(found, Function) and getattr(found.definition, "name", "") in ("__call__", "forward"):
                return found
        raise Unreadable("the class has no `__call__`, nor a `forward` on a known base. Name a method, as CLASS.METHOD")

    def value(self, tree: ast.expr, scope: Scope) -> object:
        with self._at(tree):
            return self._value(tree, scope)

    def run(self, statements: list[ast.stmt], scope: Local) -> object:
        """What they return."""
        for place, statement in enumerate(statements):
            rest = statements[place + 1 :]
            with self._at(statement):
                match statement:
                    case ast.Return(result):
                        return self.value(result, scope) if result else None
                    case ast.Raise():
                        self.guards.append(joined("and", self._path))
                        return RAISES
                    case ast.Assert(test) | ast.If(test, [ast.Raise()], []):
                        refusal = self._for_some_example(test, isinstance(statement, ast.If), scope)
                        self.guards.append(joined("and", [*self._path, refusal]))
                        if refusal is TRUE:
                            return RAISES
                    case ast.If(test, body, otherwise):
                        ways = ([*each, *rest] for each in (body, otherwise))
                        runs = [partial(self.run, each, Local(dict(scope.variables), scope.outer)) for each in ways]
                        return self._branch(test, scope, *runs)
                    case ast.With([ast.withitem(ast.Call(function, [], []), None)], body):
                        if self.value(function, scope) != Known("torch.no_grad"):
                            raise Unreadable("only `with torch.no_grad()` is known")
                        self.stops_gradient = True
                        return self.run([*body, *rest], scope)
                    case ast.For(_, items, _, []):
                        if isinstance(table := self.value(items, scope), tuple | dict):
                            return self.run([loops.Turn(statement, tuple(table)), *rest], scope)
                        self._over_batch(statement, loops.example_of(table), scope)
                    case loops.Turn(loop=loop, items=items):
                        if items:
                            self._assign(loop.target, items[0], scope)
                            return self.run([*loop.body, loops.Turn(loop, items[1:]), *rest], scope)
                    case ast.Continue() | ast.Break():
                        turn = next(i for i, each in enumerate(rest) if isinstance(each, loops.Turn))
                        return self.run(rest[turn + isinstance(statement, ast.Break) :], scope)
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
            text = ast.unparse(tree.loop if isinstance(tree, loops.Turn) else tree).partition("\n")[0]
            raise InputError(f"{self._where}, line {tree.lineno}: cannot read {text[:80]!r}: {reason}") from None

    def _truth(self, value: object) -> Term:
        if value in (P, R) and self.has_lists and not self._is_looping:
            return TRUE  # The batch is not empty.
        if value is P:
            raise Unreadable("this could ask whether a batch is empty, or whether the report is 0")
        self.tests_outcome |= value is R and not self._is_looping
        return truth(value)

    def _for_some_example(self, test: ast.expr, holds: bool, scope: Scope) -> Term:
        """What one example must meet for a guard's test to hold, or to fail. Only here are `any` and `all` known."""
        match test:
            case ast.UnaryOp(ast.Not(), inner):
                return self._for_some_example(inner, not holds, scope)
            case ast.BoolOp(operator, parts) if isinstance(operator, ast.Or) == holds:
                found: list[Term] = []
                for part in parts:
                    found += [] if TRUE in found else [self._for_some_example(part, holds, scope)]
                return joined("or", found)
            case ast.Call(ast.Name("isinstance"), [subject, ast.Name("int")]) if not holds:
                self.wants_whole |= self.value(subject, scope) is P
            case ast.Call(ast.Name(name) | ast.Attribute(_, name), [inner], []) | ast.Call(
                ast.Attribute(inner, name), [], []
            ):
                if name == ("any" if holds else "all") and self._is_quantifier(test.func, inner, scope):
                    each = truth(unlisted(self.value(inner, scope)))
                    return each if holds else negation(each)
        if is_about_shapes(test):
            return FALSE
        condition = self._truth(self.value(test, scope))
        return condition if holds else negation(condition)

    def _is_quantifier(self, function: ast.expr, subject: ast.expr, scope: Scope) -> bool:
        is_method = isinstance(function, ast.Attribute) and function.value is subject
        return is_method or isinstance(self.value(function, scope), Known)

    def _branch(self, test: ast.expr, scope: Scope, this: Callable[[], object], that: Callable[[], object]) -> object:
        """A test of types or shapes that cannot be answered is no matter, if both ways give the same."""
        try:
            condition = self._truth(self.value(test, scope))
        except InputError:
            if is_about_shapes(test) and (result := this()) == that():
                return result
            raise
        return self._either(condition, this, that)

    def _over_batch(self, loop: ast.For, example: object, scope: Local) -> None:
        """The body is read once, for any one example. What it adds up becomes a total, and what it appends a list."""
        if self._is_looping:
            raise Unreadable("only one loop over the batch's examples is known")
        names = loops.accumulators(loop, scope.variables)
        before = [scope.find(name) for name in names]
        for name in bound_names([loop]):
            scope.variables[name] = Unreadable(f"{name} could carry a value from one example to another")
        inner = Local(dict(scope.variables), scope.outer)
        inner.variables.update(
            {x: old if isinstance(old, EmptyList) else ZERO for x, old in zip(names, before, strict=True)}
        )
        self._assign(loop.target, example, inner)
        result = ast.Return(ast.Tuple([ast.Name(name, ast.Load()) for name in names], ast.Load()))
        self._is_looping = self.takes_batch = self.has_looped = True
        parts = self.run(
            [*loop.body, loops.Turn(loop, ()), ast.fix_missing_locations(ast.copy_location(result, loop))], inner
        )
        self._is_looping = False
        if not isinstance(parts, tuple):
            raise Unreadable("the loop always raises an exception")
        for name, old, part in zip(names, before, parts, strict=True):
            scope.variables[name] = (
                part if isinstance(part, Listed) else values.add(old, Total(values.numeric(part), 1))
            )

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
            case ast.Expr(ast.Call(ast.Attribute(ast.Call(ast.Name("super")), "__init__")) as call):
                self._start_base(call, scope)
            case ast.Expr(ast.Call(ast.Attribute(ast.Name("logging" | "logger" | "log" | "warnings"), method))) if (
                method in _MESSAGES
            ):
                pass
            case ast.Expr(ast.Call(ast.Attribute(ast.Name(name), "append"), [item], [])) if (
                self._is_looping and name in scope.variables
            ):
                scope.variables[name] = loops.appended(scope.find(name), self.value(item, scope))
            case ast.Expr(ast.Call(ast.Name("print"))) if scope.find("print") == Known("builtins.print"):
                pass
            case ast.Expr(ast.Call(ast.Attribute(owner, "register_buffer"), [ast.Constant(str(name)), source])):
                self._assign(ast.Attribute(owner, name), self.value(source, scope), scope)
            case ast.Expr(ast.Call(function)) if isinstance(self.value(function, scope), Function):
                self.value(statement.value, scope)  # for its guards, since a function can change nothing here
            case ast.Assign(_, ast.GeneratorExp()):
                raise Unreadable("a generator can be used only once, so make it a list")
            case ast.AnnAssign(target, _, ast.expr() as source):
                self._assign(target, self.value(source, scope), scope)
            case ast.Assign(targets, source):
                value = self.value(source, scope)
                for each in targets:
                    self._assign(each, value, scope)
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
                raise Unreadable(
                    "only assignments, `if`, `for`, `return`, `assert` and `raise` are known as statements"
                )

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
        looped = list(bound_names([each for part in body for each in ast.walk(part) if isinstance(each, ast.For)]))
        variables[_REBOUND] = tuple(name for name in variables if counts.count(name) > 1 or name in looped)
        variables[_METHOD] = function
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
        classes, is_open = lineage(made, self.value)

        def members(owner: Instance, name: str) -> object:
            found = member(classes, name, owner, self.value)
            if is_open and not isinstance(found, Function) and found is not NotImplemented:
                raise Unreadable(f"the base class could change {name}")
            return found

        building: Instance = _Building(lambda name: members(building, name))
        if (start := building.methods("__init__")) is not NotImplemented:
            if self.call(start, arguments, keywords) is RAISES:
                raise Unreadable("`__init__` raises an exception")
        elif arguments or not set(keywords) <= set(self.settings_of(made)):
            raise Unreadable("the arguments do not fit the class")
        else:
            building.attributes.update(keywords)
        instance: Instance = Instance(lambda name: members(instance, name), building.attributes, not is_open)
        return instance

    def settings_of(self, made: Class) -> list[str]:
        """The names of the values that an object of the class is built from."""
        classes = lineage(made, self.value)[0]
        if isinstance(start := member(classes, "__init__", None, self.value), Function):
            spec = start.definition.args
            return [each.arg for each in (*spec.posonlyargs, *spec.args, *spec.kwonlyargs)][1:]
        return [name for each in classes if is_dataclass(each, self.value) for name in fields_of(each)]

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
                return self._attribute(owner, name, scope)
            case ast.List([]):
                return EmptyList()
            case ast.Set(items) if all(isinstance(each, ast.Constant) for each in items):
                return frozenset(map(value, items))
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
                return self._comprehension(item, loop, scope)
        raise Unreadable("this kind of expression is not known")

    def _comprehension(self, item: ast.expr, loop: ast.comprehension, scope: Scope) -> object:
        def on(each: object) -> object:
            self._assign(loop.target, each, inner := Local({}, scope))
            return self.value(item, inner)

        if isinstance(table := self.value(loop.iter, scope), tuple | dict):
            return tuple(map(on, table))
        if self._is_looping:
            raise Unreadable("only one loop over the batch's examples is known")
        self._is_looping = self.takes_batch = self.has_looped = True
        each = on(loops.example_of(table))
        self._is_looping = False
        if isinstance(each, Total):
            raise Unreadable("a total inside a loop could pair each forecast with every outcome")
        return Listed(each)

    def _attribute(self, tree: ast.expr, name: str, scope: Scope) -> object:
        if isinstance(tree, ast.Call) and isinstance(tree.func, ast.Name) and tree.func.id == "super":
            found = self._inherited(name, scope)[0]
        elif isinstance(owner := self.value(tree, scope), Class):
            found = member(lineage(owner, self.value)[0], name, None, self.value)
        elif name == "detach" and isinstance(owner, Term | Total):
            found = partial(self.call, _STOPS_GRADIENT[1], [owner], {})
        else:
            return attribute(owner, name)
        if found is NotImplemented:
            raise Unreadable(f".{name} is not known here")
        return found

    def _inherited(self, name: str, scope: Scope) -> tuple[object, bool]:
        """What `super()` finds, and whether there is a base that cannot be read."""
        method = scope.find(_METHOD)
        if not (isinstance(method, Function) and method.home and method.owner):
            raise Unreadable("super() is known only in a method of a class in the file")
        classes, is_open = lineage(method.home, self.value)
        return member(classes[1:], name, method.owner, self.value), is_open

    def _start_base(self, call: ast.Call, scope: Local) -> None:
        start, is_open = self._inherited("__init__", scope)
        if start is not NotImplemented:
            self.value(call, scope)
        elif is_open and isinstance(method := scope.find(_METHOD), Function) and method.owner:
            method.owner.attributes.clear()  # The base could change any of them.


class _Building(Instance):
    """While its `__init__` runs."""


_REBOUND, _METHOD = "rebound names", "this function"  # No variable can be called these.
_MESSAGES = ("debug", "info", "warn", "warning")


def defaults_of(function: Function) -> dict[str, ast.expr | None]:
    spec = function.definition.args
    positional = zip(reversed([*spec.posonlyargs, *spec.args]), reversed(spec.defaults), strict=False)
    return {name.arg: tree for name, tree in (*positional, *zip(spec.kwonlyargs, spec.kw_defaults, strict=True))}


def _holds(container: object, value: object) -> bool:
    parts = (
        container.values() if isinstance(container, dict) else container if isinstance(container, list | tuple) else ()
    )
    return container is value or any(_holds(each, value) for each in parts)
