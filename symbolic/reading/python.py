"""Read Python's expressions and calls, with a symbol in place of the report and another in place of the outcome."""

import ast
import re
from collections.abc import Callable, Iterator, KeysView, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial

from ...common.errors import InputError
from ..categories import K, folded
from ..functions import FALSE, TRUE
from ..terms import INFINITY, ONE, Term, subterms
from . import axes, library, loops, objects, scopes, statements, values
from .bindings import bound_names
from .effects import FROZEN, OBJECT, Effects
from .operators import attribute, look_up, operate, relate
from .scopes import Class, Function, Instance, Local, Scope
from .values import BATCH, RAISES, Array, Named, Unreadable, in_progress, is_condition, logical

MOST_STEPS = 20_000  # Each `if` in a row can double the work.
_SLICES = {":": axes.WHOLE, ":-1": axes.CUT, "...": ..., "np.newaxis": None, "jnp.newaxis": None}
# Only these go through an iterator. NumPy takes one for a single object.
_ITERATE = {f"builtins.{name}" for name in ("sum", "max", "min", "list", "any", "all")}
_ITERATE |= {"math.fsum", "statistics.mean", "statistics.fmean"}
_GIVE_NUMBERS = library.METHODS["item"], library.METHODS["dim"]  # These methods return Python's own.
# A constant such as np.log(2) is one of NumPy's numbers, and not an array that could be changed.
_A_NUMBER = re.compile(r"([-+*/(). \d]|(?<=\d)e|(np|numpy)\.(log|exp|sqrt|float)\d*\()+")
_ABOUT_SHAPES = re.compile(r"\.(ndim\b|dim\(\)|size\(\)(?!\[)|shape\b(?!\[))")


@dataclass
class Reader:
    """One reading of some code. It works out what each expression stands for, and collects the guards on the way."""

    where: str  # the file or the function, for messages
    size: int | None = None  # the number of outcomes, if the user gave it
    has_shapes: bool = False  # whether the user gave the arguments' shapes
    has_libraries: bool = False  # whether the file uses NumPy, PyTorch or JAX, whose numbers can change in place
    has_tensors: bool = False  # whether the report may be a PyTorch tensor, which can lose its gradient
    may_be_a_batch: bool = False  # whether the report is taken for one number, only for want of any sign of a batch
    effects: Effects = field(default_factory=lambda: Effects(ast.Module([], [])))  # those of the rest of the file
    is_formula: bool = False  # In a typed formula, functions such as `log` take arrays too.
    guards: list[Term] = field(default_factory=list)  # the conditions under which the code raises an exception
    decimals: dict[Term, str] = field(default_factory=dict)  # each decimal in the code, as it was typed
    wants_whole: bool = False  # whether a guard lets only integers be the report
    asks_if_finite: bool = False  # whether the value, and not just a guard, depends on that
    calls_a_library: bool = False  # whether it calls one whose log(0) is infinite, where that of `math` raises
    drops_nan: bool = False  # whether it calls a `max` or a `min` that may pass over a NaN
    tests_passed: list[Term] = field(default_factory=list)  # the conditions that lead to the statement being read
    arguments: list[object] = field(default_factory=list)  # the arguments of each call in progress
    loops: list[Term] = field(default_factory=list)  # the axes of the loops in progress
    compiled: list[bool] = field(default_factory=lambda: [False])  # whether JAX compiles each call
    masks: list[object] = field(default_factory=list)  # the masks of the assignments in progress
    constants: list[object] = field(default_factory=list)  # the values that outlast a call
    cached: dict[ast.AST, object] = field(default_factory=dict)  # the types that each cached function has been given
    steps: int = 0

    def value(self, tree: ast.expr, scope: Scope) -> object:
        """Return what an expression stands for: one of the kinds in `values`, a function, text, a table or None."""
        with self.at(tree):
            if not isinstance(found := self._value(tree, scope), Array):
                return found
            if not found.shape:  # In compiled code every integer is the library's own, and no longer Python's.
                is_boxed = self.compiled[-1] and not (found.memory or found.is_float)
                return replace(found, memory=values.new_memory()) if is_boxed else found
            found = replace(found, shape=tuple(map(self._axis, found.shape)))
            return replace(found, shape=values.broadcast(found))

    def constant(self, name: str, tree: ast.expr, scope: Scope) -> object:
        """Like `value`, for a default or a constant of a file or a class, which may not be changed in place."""
        with in_progress(self.compiled, False):
            self.constants.append(found := self.value(tree, scope))
        is_number = isinstance(found, Array) and _A_NUMBER.fullmatch(ast.unparse(tree))
        if line := self.effects.line_that_changes(name, FROZEN if is_number else scopes.depth_of(found)):
            raise Unreadable(f"the code in line {line} could change {name}. A tuple of numbers cannot be changed")
        return found

    def _axis(self, length: Term) -> Term:
        """Name an axis whose length the code gave as a number. That number must be 1, or the number of outcomes."""
        if length.op != "num" or length is ONE:
            return length
        if length.value < 1:
            raise Unreadable("this length must be the number of classes")
        if int(length.value) != self.size:
            raise Unreadable(f"if this has an entry for each class, give --outcomes {length.value}")
        return K

    def iterable(self, tree: ast.expr, scope: Scope) -> object:
        """Like `value`, for an expression that is used on the spot, and so may be an iterator."""
        with self.at(tree):
            if isinstance(tree, ast.GeneratorExp):
                return loops.comprehension(self, tree, scope)
            if isinstance(tree, ast.Call) and (over := loops.ITERATORS.get(self.library_path(tree.func, scope))):
                return self.call(over, [self.iterable(each, scope) for each in tree.args], self._keywords(tree, scope))
        return self.value(tree, scope)

    @contextmanager
    def at(self, tree: ast.expr | ast.stmt) -> Iterator[None]:
        """Count a step of the reading, and add this line and its text to any refusal that is raised inside."""
        self.steps += 1
        try:
            if self.steps > MOST_STEPS:
                raise Unreadable("the code has too many ways through it")
            yield
        except Unreadable as reason:
            text = ast.unparse(getattr(tree, "loop", tree)).partition("\n")[0]
            raise InputError(f"{self.where}, line {tree.lineno}: cannot read {text[:80]!r}: {reason}") from None

    def test(self, tree: ast.expr, scope: Scope) -> Term:
        """Return the condition under which Python takes an expression as true."""
        return _condition(self.value(tree, scope))

    def branch(self, test: ast.expr, scope: Scope, this: Callable[[], object], that: Callable[[], object]) -> object:
        """Read an `if`. Code that tests a shape takes more than one, so the user must say which."""
        if not self.has_shapes and _ABOUT_SHAPES.search(ast.unparse(test)):
            raise Unreadable("the result depends on a shape that is not fixed. Give --shapes")
        return self._either(self.test(test, scope), this, that)

    def _either(self, test: Term, this: Callable[[], object], that: Callable[[], object]) -> object:
        """Read `this` if the test holds and `that` if not. If the test could go either way, join the two results."""
        if test is TRUE or test in self.tests_passed:
            return this()
        if test is FALSE or folded("not", [test]) in self.tests_passed:
            return that()
        results = []
        for condition, way in (test, this), (folded("not", [test]), that):
            with in_progress(self.tests_passed, condition):
                results.append(way())
        legal = [each for each in results if each is not RAISES]
        return values.choose(Array(test), *legal) if len(legal) == 2 else legal[0] if legal else RAISES

    def call(self, function: object, arguments: list[object], keywords: Mapping[str, object]) -> object:
        """Return what calling a function, a class or an object gives."""
        if isinstance(function, Instance):
            return self.call(objects.called_method(function), arguments, keywords)
        if isinstance(function, Class):
            return objects.build(self, function, arguments, keywords)
        if isinstance(function, Function):
            return self._call(function, arguments, keywords)
        path, settings = (function.path, dict(function.settings)) if isinstance(function, Named) else ("", {})
        if path == "torch.as_tensor" and arguments and isinstance(arguments[0], tuple | values.Listed):
            path = "torch.tensor"  # A list is copied, and its tensors lose their gradients.
        self.asks_if_finite |= library.asks_if_finite(meaning := self._meaning(function, path))
        operands = [*getattr(meaning, "args", ()), *arguments, *keywords.values()]  # A method holds its own array.
        self._require_key(*operands)
        parts = list(values.parts_of(operands))
        if path == "statistics.mean" and self.has_libraries and not all(x.is_float for x in parts if type(x) is Array):
            raise Unreadable("this rounds a mean of NumPy's integers down. Use `fmean`")
        self.drops_nan |= library.drops_nan(meaning) and any(x.term.symbols & values.OF_REPORT for x in parts)
        self.calls_a_library |= path.startswith(("numpy.", "scipy.", "torch.", "jax."))
        if self.has_tensors and "axis" in keywords and library.is_extreme_method(meaning):
            raise Unreadable("on a tensor this also returns the places. Write dim=, or use `amax`")
        if self.may_be_a_batch and library.reduces(meaning):
            raise Unreadable("this may run over a batch. Annotate both arguments, as arrays or as numbers")
        try:
            is_of_a_table = dict in map(type, operands[:1])
            keeps_lists = path == "builtins.list" or is_of_a_table or meaning in loops.ITERATORS.values()
            result = meaning(*(arguments if keeps_lists else map(values.unlisted, arguments)), **settings, **keywords)
        except TypeError:
            raise Unreadable("this function is not known with these arguments") from None
        if isinstance(result, values.FixedArray) and path.startswith("torch."):
            return values.as_views(result)
        if not library.gives_plain_number(path):
            is_plain = path.startswith("builtins.") or getattr(meaning, "func", None) in _GIVE_NUMBERS
            is_boxed = isinstance(result, Array) and not result.memory and not is_plain
            return replace(values.array(result), memory=values.new_memory()) if is_boxed else result
        if isinstance(result, Array):
            if result.shape and not self.is_formula:
                raise Unreadable("this function takes only one number, and not an array")
            result = replace(result, memory=values.NO_MEMORY)
        return library.detached(result) if self.has_tensors and path != "builtins.int" else result

    def _meaning(self, function: object, path: str) -> Callable[..., object]:
        """Return what a library's function, or a method of an array or a table, does to values."""
        if callable(known := loops.range_of if path == "builtins.range" else library.LIBRARY.get(path, function)):
            return known
        name = path.removeprefix("builtins.") or "what is called"
        if path in loops.ITERATORS:
            raise Unreadable(f"{name} can be gone through only once, so loop over it on the spot, or make it a list")
        if path.startswith("builtins.") and "." in name:
            raise Unreadable(f"{name.partition('.')[0]} is not imported")
        raise Unreadable(f"{name} is not a function that is known to score each forecast on its own")

    def _call(self, function: Function, arguments: list[object], keywords: Mapping[str, object]) -> object:
        """Read the body of a function in the user's source, with its arguments bound."""
        body, spec = function.definition.body, function.definition.args
        decorators = {self._decorator(each, objects.scope_of(function)) for each in function.definition.decorator_list}
        if "builtins.staticmethod" in decorators and function.owner:
            raise Unreadable("a static method is known only if it is written @staticmethod")
        is_compiled = self.compiled[-1] or "jax.jit" in decorators
        if any(isinstance(part, ast.NamedExpr | ast.Yield | ast.YieldFrom) for part in ast.walk(function.definition)):
            raise Unreadable("`yield` and := are not known")
        names = [each.arg for each in function.arguments]
        given = dict(zip(names, arguments, strict=False))
        by_name = set(names) - set(given) - {each.arg for each in spec.posonlyargs if spec.kwarg}
        if len(arguments) > len(names) - len(spec.kwonlyargs) or not set(keywords) <= by_name:
            raise Unreadable("the arguments do not fit the function")
        if texts := [x for x, value in keywords.items() if isinstance(value, Array) and function.takes_text(x)]:
            raise Unreadable(f"{texts[0]} takes text, so put its value in quotes, as in {texts[0]}='2'")
        given |= keywords
        given |= {name: self._default(function, name) for name in names if name not in given}
        if function.owner and (spec.posonlyargs or spec.args):
            given[(*spec.posonlyargs, *spec.args)[0].arg] = function.owner
        local_names = [*bound_names(body), *(each.arg for each in (spec.vararg, spec.kwarg) if each)]
        variables: dict[str, object] = {name: Unreadable(f"{name} has no value here") for name in local_names}
        if not self.effects.binds("super"):
            variables["super"] = partial(objects.parent_of, self, function)
        with in_progress(self.arguments, list(given.values())), in_progress(self.compiled, is_compiled):
            result = statements.run(self, body, Local(variables | given, function.scope))
        if "jax.jit" in decorators and scopes.depth_of((*given.values(), result)).has_dictionaries:
            raise Unreadable("JAX sorts a dictionary that goes into or out of a compiled function")
        if any("cache" in path for path in decorators):  # It gives the same array again, to whoever calls it.
            self.constants += [result, given]
            is_exposed = self.effects.mentions(function.definition.name)
            fixed = [each for each in values.parts_of(given) if isinstance(each, Array) and not each.term.symbols]
            types = [(each.is_float, values.may_be_bool(each)) for each in fixed]
            is_exposed |= self.cached.setdefault(function.definition, types) != types  # To a cache, 2 is 2.0.
            if is_exposed or function.home or OBJECT in map(scopes.depth_of, given.values()):
                raise Unreadable(f"what {function.definition.name} keeps in its cache could be changed, or be stale")
        return result

    def _decorator(self, tree: ast.expr, scope: Scope) -> str:
        path = self.library_path(tree.func if isinstance(tree, ast.Call) and not tree.args else tree, scope)
        settings = [self.value(each.value, scope) for each in getattr(tree, "keywords", ()) if path]
        if path not in library.HARMLESS_DECORATORS or any(isinstance(x, Function | Class | Instance) for x in settings):
            raise Unreadable(f"the decorator {ast.unparse(tree)} could change the value or its gradient")
        return path

    def _default(self, function: Function, name: str) -> object:
        if name not in function.defaults:
            return Unreadable(f"the argument {name} has no value. Give it one with --param {name}=VALUE")
        if isinstance(default := function.defaults[name], ast.expr):
            return self.constant(name, default, objects.scope_of(function))
        return default

    def _value(self, tree: ast.expr, scope: Scope) -> object:
        value = partial(self.value, scope=scope)
        match tree:
            case ast.Constant(constant):
                return self._literal(constant)
            case ast.Name(name):
                if isinstance(found := scope.find(_public(name)), loops.EmptyList):
                    raise Unreadable("a list may only start empty, and be filled by a loop over the batch")
                return found
            case ast.Attribute(owner, name):
                return self._attribute(owner, name, scope, is_called=False)
            case ast.Set(items) if all(isinstance(each, ast.Constant) for each in items):
                return dict.fromkeys(map(scopes.table_key, map(value, items))).keys()  # Only `in` takes this.
            case ast.Tuple(items) | ast.List(items):
                return (values.Tuple if isinstance(tree, ast.Tuple) else tuple)(map(value, items))
            case ast.Dict(keys, items) if all(keys):
                return {scopes.table_key(value(key)): value(item) for key, item in zip(keys, items, strict=True) if key}
            case ast.Subscript(table, key):
                found = self._subscript(value(table), self.keys(key, scope))
                is_new = isinstance(table, ast.Call) and self.library_path(table.func, scope).endswith(".eye")
                return replace(values.array(found), memory=values.new_memory()) if is_new else found
            case ast.UnaryOp(ast.Not(), operand):
                return logical("not", Array(self.test(operand, scope)))
            case ast.UnaryOp(ast.Invert(), operand):
                if not (is_condition(mask := value(operand)) and values.array(mask).shape):
                    raise Unreadable("~ is known only on a comparison of arrays")
                return logical("not", mask)
            case ast.UnaryOp(operator, operand):
                if is_condition(found := value(operand)) and values.array(found).shape:
                    raise Unreadable("an array of truth values takes no sign: convert it to floats first")
                if isinstance(operator, ast.USub):
                    return values.opposite(found)
                if values.may_be_bool(found):
                    raise Unreadable("a sign makes Python's truth value a number, and not NumPy's. Use int()")
                return found
            case ast.BinOp(left, operator, right):
                is_compiled = self.compiled[-1] and any(isinstance(part, ast.Name) for part in ast.walk(tree))
                with in_progress(self.compiled, is_compiled):  # Python itself works out 10**-7.
                    return operate(operator, value(left), value(right))
            case ast.BoolOp(operator, [first, *rest]):
                more = partial(value, ast.copy_location(ast.BoolOp(operator, rest), tree) if rest[1:] else rest[0])
                test = _condition(known := value(first))
                ways = (lambda: known), more
                return self._either(test, *(ways if isinstance(operator, ast.Or) else ways[::-1]))
            case ast.Compare(left, relations, others):
                return self._chain(value(left), relations, others, scope)
            case ast.IfExp(test, this, that):
                return self.branch(test, scope, partial(value, this), partial(value, that))
            case ast.Call(function, arguments):
                called = self.callee(function, scope)
                read = self.iterable if isinstance(called, Named) and called.path in _ITERATE else self.value
                result = self.call(called, [read(each, scope) for each in arguments], self._keywords(tree, scope))
                if result is RAISES:
                    raise Unreadable("this call always raises an exception")
                return result
            case ast.Lambda() if not isinstance(scope, Local):  # Inside a function, its variables could change later.
                return Function(scopes.as_definition(tree), scope)
            case ast.ListComp():
                return loops.comprehension(self, tree, scope)
            case ast.GeneratorExp():
                raise Unreadable("only Python's own functions, such as `sum`, go through a generator. Make it a list")
        raise Unreadable("this kind of expression is not known")

    def _chain(self, left: object, relations: list[ast.cmpop], others: list[ast.expr], scope: Scope) -> Array:
        """Read a < b < c. Python works out c only if a < b, which matters if that could raise."""
        tests = list[Array]()
        for relation, tree in zip(relations, others, strict=True):
            with in_progress(self.tests_passed, *(test.term for test in tests)):
                right = self.value(tree, scope)
            self._require_key(right, left)
            tests.append(relate(relation, left, right))
            self.asks_if_finite |= INFINITY in subterms(tests[-1].term) and values.varies(tests[-1].term)
            left = right
        if any(test.shape for test in tests[:-1]):
            raise Unreadable("a chain of comparisons raises an exception on arrays. Join them with &")
        return logical("and", *tests)

    def _literal(self, constant: object) -> object:
        found = scopes.from_python(constant)
        if isinstance(constant, float) and (term := values.numeric(found)).op == "num" and not term.is_integer:
            self.decimals[term] = repr(constant)
        return found

    def keys(self, index: ast.expr, scope: Scope) -> list[object]:
        """Return what stands between the square brackets of a subscript, with one key for each axis."""
        parts = index.elts if isinstance(index, ast.Tuple) and index.elts else [index]
        return [_SLICES[ast.unparse(x)] if ast.unparse(x) in _SLICES else self.value(x, scope) for x in parts]

    def _subscript(self, table: object, keys: list[object]) -> object:
        """Index a table or an array. A mask must keep every row, or be that of the assignment `w[m] = 2 * p[m]`."""
        if isinstance(table, Array) and is_condition(mask := keys[0]) and len(keys) == 1:
            if [mask] == self.masks[-1:] and values.array(mask).shape == table.shape:
                return replace(table, shape=(values.PICKED,), memory=values.new_memory())
            if mask == Array(TRUE, (BATCH,)) and table.shape[:1] == (BATCH,):
                return replace(table, memory=values.new_memory())
        self._require_key(table, keys[0])
        return look_up(table, keys)

    def _require_key(self, table: object = None, key: object = None, *_: object) -> None:
        is_tensor = self.has_tensors and any(x.memory for x in values.parts_of(key))
        if is_tensor and isinstance(table, dict | KeysView | values.Keys):
            raise Unreadable("a dictionary or a set never finds a tensor by its value. Use int() or .item()")

    def callee(self, tree: ast.expr, scope: Scope) -> object:
        """Like `value`, for an expression that is about to be called."""
        if not isinstance(tree, ast.Attribute):
            return self.value(tree, scope)
        with self.at(tree):
            return self._attribute(tree.value, tree.attr, scope, is_called=True)

    def _attribute(self, tree: ast.expr, name: str, scope: Scope, is_called: bool) -> object:
        if isinstance(owner := self.value(tree, scope), Class):
            owner = Instance(partial(objects.member, self, owner, owner=None))
        found = attribute(owner, _public(name), is_called)
        if isinstance(found, Function):  # If it is a property, then merely naming it runs it.
            for decorator in found.definition.decorator_list:
                self._decorator(decorator, objects.scope_of(found))
        return self.call(found.getter, [], {}) if isinstance(found, scopes.Property) else found

    def _keywords(self, call: ast.Call, scope: Scope) -> dict[str, object]:
        if not all(each.arg for each in call.keywords):
            raise Unreadable("arguments passed with ** are not known")
        return {str(each.arg): self.value(each.value, scope) for each in call.keywords}

    def library_path(self, tree: ast.expr, scope: Scope) -> str:
        """Return the library's name for an expression, such as "numpy.log" for `np.log`, or "" if it has none."""
        is_dotted = all(isinstance(each, ast.Name | ast.Attribute | ast.Load) for each in ast.walk(tree))
        return found.path if is_dotted and isinstance(found := self.callee(tree, scope), Named) else ""


def _condition(value: object) -> Term:
    if (test := values.truth(value)).shape:
        raise Unreadable("it tests the truth of a whole batch or array. To ask if that is empty, use len")
    return test.term


def _public(name: str) -> str:
    if name.startswith("__") and not name.endswith("__"):
        raise Unreadable("Python gives a name that starts with __ another meaning in each class")
    return name
