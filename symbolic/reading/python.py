"""Work through Python's expressions and calls, with a symbol for the report and one for the outcome."""

import ast
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from itertools import pairwise
from typing import cast

from ...common.errors import InputError
from ..categories import folded
from ..functions import FALSE, TRUE
from ..terms import P, R, Term
from . import loops, objects, statements, values
from .library import ARRAY_MAKERS, HARMLESS_DECORATORS, LIBRARY, Known
from .operators import attribute, look_up, operate, relate, table_key
from .scopes import METHOD, REBOUND, Class, Function, Instance, Local, Scope, bound_names, defaults_of, from_python
from .values import RAISES, EmptyList, Total, Unreadable, choose, is_condition, negation, truth, unlisted
from .vectors import Classes

MOST_STEPS = 20_000  # Each `if` in a row can double the work.
_STOPS_GRADIENT = (Known("jax.lax.stop_gradient"), Known("torch.detach"))


class Reader:
    """One reading of some code. `guards` are the conditions under which it raises, and `decimals` its numbers as typed.

    With `has_lists`, the arguments are taken to be lists, so that `if not labels` asks whether the batch is empty.
    With `classes`, there are K outcomes.
    """

    def __init__(self, where: str, has_arrays: bool, has_lists: bool = False, classes: Classes | None = None) -> None:
        self.classes = classes
        self.has_arrays, self.has_lists, self._where, self._steps = has_arrays, has_lists, where, 0
        self.guards: list[Term] = []
        self.decimals: dict[Term, str] = {}
        # Where it stands.
        self.path: list[Term] = []  # the tests that lead here
        self.arguments: list[object] = []  # of the calls in progress
        self.mask: Term | None = None  # of the assignment in progress
        self.is_looping = False
        # What it has met.
        self.takes_batch = self.has_looped = self.tests_outcome = self.wants_whole = self.stops_gradient = False
        self.has_constant_array = self.has_array_like_outcomes = False

    def value(self, tree: ast.expr, scope: Scope) -> object:
        with self.at(tree):
            return self._value(tree, scope)

    def iterable(self, tree: ast.expr, scope: Scope) -> object:
        """A value that is used on the spot, and so may be an iterator."""
        with self.at(tree):
            if isinstance(tree, ast.GeneratorExp):
                return loops.comprehension(self, tree, scope)
            if isinstance(tree, ast.Call) and (over := loops.ITERATORS.get(self._path_of(tree.func, scope))):
                return self.call(over, [self.iterable(each, scope) for each in tree.args], self._keywords(tree, scope))
        return self.value(tree, scope)

    @contextmanager
    def at(self, tree: ast.expr | ast.stmt) -> Iterator[None]:
        self._steps += 1
        try:
            if self._steps > MOST_STEPS:
                raise Unreadable("the code has too many ways through it")
            yield
        except Unreadable as reason:
            text = ast.unparse(getattr(tree, "loop", tree)).partition("\n")[0]
            raise InputError(f"{self._where}, line {tree.lineno}: cannot read {text[:80]!r}: {reason}") from None

    def truth(self, value: object) -> Term:
        if value in (P, R) and self.has_lists:
            return TRUE
        self.tests_outcome |= value in (P, R)
        return truth(value)

    def either(self, test: Term, this: Callable[[], object], that: Callable[[], object]) -> object:
        """Follow both ways, if the test depends on the report or the outcome."""
        if test is TRUE or test in self.path:
            return this()
        if test is FALSE or negation(test) in self.path:
            return that()
        results = []
        for condition, way in (test, this), (negation(test), that):
            self.path.append(condition)
            results.append(way())
            self.path.pop()
        legal = [each for each in results if each is not RAISES]
        return choose(test, *legal) if len(legal) == 2 else legal[0] if legal else RAISES

    def call(self, function: object, arguments: list[object], keywords: Mapping[str, object]) -> object:
        if isinstance(function, Instance):
            return self.call(objects.entry(function), arguments, keywords)
        if isinstance(function, Class):
            return objects.instance(self, function, arguments, keywords)
        if isinstance(function, Function):
            return self._call(function, arguments, keywords)
        if function in _STOPS_GRADIENT and len(arguments) == 1:
            self.stops_gradient = True
            return arguments[0]
        known = self.classes and self.classes.function(function, arguments)
        try:
            result = (known or self._known(function))(*map(unlisted, arguments), **keywords)
        except TypeError:
            raise Unreadable("this function is not known with these arguments") from None
        if self.classes:
            return self.classes.closed(result)
        name = function.path.rpartition(".")[2] if isinstance(function, Known) else ""
        self.has_constant_array |= name in ARRAY_MAKERS and isinstance(result, Term) and not result.symbols
        self.has_array_like_outcomes |= name.endswith("_like") and not values.depends_on_report(arguments)
        self.takes_batch |= isinstance(result, Total) or (name in ARRAY_MAKERS and result in (P, R))
        return result

    def _known(self, function: object) -> Callable[..., object]:
        known = (LIBRARY | loops.RANGE).get(function.path) if isinstance(function, Known) else function
        if callable(known):
            return known
        name = function.path.removeprefix("builtins.") if isinstance(function, Known) else "what is called"
        if isinstance(function, Known) and function.path in loops.ITERATORS:
            raise Unreadable(f"{name} can be gone through only once, so loop over it on the spot, or make it a list")
        if isinstance(function, Known) and function.path.startswith("builtins.") and "." in name:
            raise Unreadable(f"{name.partition('.')[0]} is not imported")
        raise Unreadable(f"{name} is not a function that is known to score each forecast on its own")

    def _call(self, function: Function, arguments: list[object], keywords: Mapping[str, object]) -> object:
        definition, spec = function.definition, function.definition.args
        for decorator in getattr(definition, "decorator_list", ()):
            is_plain_call = isinstance(decorator, ast.Call) and not decorator.args
            if self._path_of(decorator.func if is_plain_call else decorator, function.scope) not in HARMLESS_DECORATORS:
                raise Unreadable(f"the decorator {ast.unparse(decorator)} could change what the function gives")
        names = [each.arg for each in (*spec.posonlyargs, *spec.args)]
        arguments = [function.owner, *arguments] if function.owner else arguments
        given = dict(zip(names, arguments, strict=False))
        every = [*names, *(each.arg for each in spec.kwonlyargs)]
        if len(arguments) > len(names) or not set(keywords) <= set(every) - set(given):
            raise Unreadable("the arguments do not fit the function")
        given |= keywords
        given |= {name: self._default(function, name) for name in every if name not in given}
        body: list[ast.stmt] = (
            definition.body
            if isinstance(definition.body, list)
            else [ast.copy_location(ast.Return(definition.body), definition)]
        )
        counts = [*every, *bound_names(body), *(each.arg for each in (spec.vararg, spec.kwarg) if each)]
        looped = list(bound_names([each for part in body for each in ast.walk(part) if isinstance(each, ast.For)]))
        variables: dict[str, object] = {name: Unreadable(f"{name} has no value here") for name in counts}
        variables[REBOUND] = tuple(name for name in variables if counts.count(name) > 1 or name in looped)
        variables[METHOD] = function
        self.arguments.append(list(given.values()))
        result = statements.run(self, body, Local(variables | given, function.scope))
        self.arguments.pop()
        return result

    def _default(self, function: Function, name: str) -> object:
        if function.defaults is not None and name in function.defaults:
            return function.defaults[name]
        if function.defaults is None and (tree := defaults_of(function).get(name)):
            return self.value(tree, objects.body_of(function.home) if function.home else function.scope)
        return Unreadable(f"the argument {name} has no value. Give it one with --param {name}=VALUE")

    def nested(self, definition: ast.FunctionDef | ast.Lambda, scope: Scope) -> Function:
        """It may not use a variable that could change before it is called."""
        if not isinstance(scope, Local):
            return Function(definition, scope)
        variables = dict(scope.variables)
        for name in cast(tuple[str, ...], variables.get(REBOUND, ())):
            variables[name] = Unreadable(f"{name} has more than one value, so an inner function cannot use it")
        return Function(definition, Local(variables, scope.outer))

    def _value(self, tree: ast.expr, scope: Scope) -> object:
        value = partial(self.value, scope=scope)
        match tree:
            case ast.Constant(constant):
                return self._constant(constant)
            case ast.Name(name):
                if isinstance(found := scope.find(name), EmptyList):
                    raise Unreadable("a list may only start empty, and be filled by a loop over the batch")
                return found
            case ast.Attribute(owner, name):
                return self._attribute(owner, name, scope)
            case ast.Set(items) if all(isinstance(each, ast.Constant) for each in items):
                return dict.fromkeys(map(table_key, map(value, items))).keys()  # which only `in` takes
            case ast.Tuple(items) | ast.List(items):
                return tuple(map(value, items))
            case ast.Dict(keys, items) if all(keys):
                return {table_key(value(key)): value(item) for key, item in zip(keys, items, strict=True) if key}
            case ast.Subscript(table, key):
                return self._entry(value(table), key, scope)
            case ast.UnaryOp(ast.Not(), operand):
                return negation(self.truth(value(operand)))
            case ast.UnaryOp(ast.Invert(), operand):
                if not (self.has_arrays and is_condition(mask := value(operand))):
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
                    return self.either(self.truth(head), lambda: head, more)
                return self.either(self.truth(head), more, lambda: head)
            case ast.Compare(left, relations, others):
                sides = pairwise(map(value, [left, *others]))
                return folded("and", [relate(each, *pair) for each, pair in zip(relations, sides, strict=True)])
            case ast.IfExp(test, this, that):
                return self.either(self.truth(value(test)), partial(value, this), partial(value, that))
            case ast.Call(function, arguments):
                called = value(function)
                read = self.value if isinstance(called, Function | Class | Instance) else self.iterable
                result = self.call(called, [read(each, scope) for each in arguments], self._keywords(tree, scope))
                if result is RAISES:
                    raise Unreadable("this call always raises an exception")
                return result
            case ast.Lambda():
                return self.nested(tree, scope)
            case ast.ListComp():
                return loops.comprehension(self, tree, scope)
            case ast.GeneratorExp():
                raise Unreadable("a generator can be used only once, so make it a list")
        raise Unreadable("this kind of expression is not known")

    def _constant(self, constant: object) -> object:
        found = from_python(constant)
        if isinstance(constant, float) and isinstance(found, Term) and found.op == "num" and not found.is_integer:
            self.decimals[found] = repr(constant)
        return found

    def _entry(self, table: object, key: ast.expr, scope: Scope) -> object:
        if self.classes and (found := self.classes.subscript(self, table, key, scope)) is not NotImplemented:
            return found
        place = self.value(key, scope)
        return table if self.mask and place is self.mask and isinstance(table, Term) else look_up(table, place)

    def _attribute(self, tree: ast.expr, name: str, scope: Scope) -> object:
        if name.startswith("__") and not name.endswith("__"):
            raise Unreadable("Python gives a name that starts with __ another meaning in each class")
        if isinstance(tree, ast.Call) and isinstance(tree.func, ast.Name) and tree.func.id == "super":
            found = objects.inherited(self, tree, name, scope)
        elif isinstance(owner := self.value(tree, scope), Class):
            found = objects.member(self, objects.lineage(self, owner)[0], name, None)
        elif self.classes and (found := self.classes.attribute(owner, name)) is not NotImplemented:
            return found
        elif name == "detach" and isinstance(owner, Term | Total):
            found = partial(self.call, _STOPS_GRADIENT[1], [owner], {})
        else:
            return attribute(owner, name)
        if found is NotImplemented:
            raise Unreadable(f".{name} is not known here")
        return found

    def _keywords(self, call: ast.Call, scope: Scope) -> dict[str, object]:
        if not all(each.arg for each in call.keywords):
            raise Unreadable("arguments passed with ** are not known")
        return {str(each.arg): self.value(each.value, scope) for each in call.keywords}

    def _path_of(self, tree: ast.expr, scope: Scope) -> str:
        """The library's name for it, if it has one."""
        is_dotted = isinstance(tree, ast.Name) or (
            isinstance(tree, ast.Attribute) and not any(isinstance(each, ast.Call) for each in ast.walk(tree))
        )
        return found.path if is_dotted and isinstance(found := self.value(tree, scope), Known) else ""
