"""Work through a function's statements. Where a test depends on the report or the outcome, both ways run to the end."""

import ast
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from ...common.errors import InputError
from ..categories import folded
from ..functions import FALSE, TRUE
from ..terms import P, Term, node
from . import loops, objects
from .library import Known
from .operators import is_about_shapes, operate
from .scopes import Function, Local, Scope, imports
from .values import (
    EXAMPLE,
    RAISES,
    EmptyList,
    Unreadable,
    choose,
    is_condition,
    negation,
    truth,
    unlisted,
)
from .vectors import CLASS, is_vector, place_of

if TYPE_CHECKING:
    from .python import Reader

_LOGS, _MESSAGES = ("logging", "logger", "log", "warnings"), ("debug", "info", "warn", "warning")
_CANNOT_FAIL = ("float", "int", "bool", "min", "max", "abs")  # on a number


def run(reader: "Reader", statements: list[ast.stmt], scope: Local) -> object:
    """What they return."""
    for place, statement in enumerate(statements):
        rest = statements[place + 1 :]
        with reader.at(statement):
            match statement:
                case ast.Return(result):
                    return reader.value(result, scope) if result else None
                case ast.Raise():
                    reader.guards.append(folded("and", reader.path))
                    return RAISES
                case ast.Assert(test) | ast.If(test, [ast.Raise()], []):
                    refusal = _for_some_example(reader, test, isinstance(statement, ast.If), scope)
                    reader.guards.append(folded("and", [*reader.path, refusal]))
                    if refusal is TRUE:
                        return RAISES
                case ast.If(test, body, otherwise):
                    ways = (partial(run, reader, [*each, *rest], scope.copy()) for each in (body, otherwise))
                    return _branch(reader, test, scope, *ways)
                case ast.For(_, items):
                    if isinstance(table := reader.iterable(items, scope), tuple | dict):
                        return run(reader, [loops.Turn(statement, tuple(table)), *rest], scope)
                    loops.over_batch(reader, statement, table, scope)
                case loops.Turn(loop=loop, items=items):
                    if items:
                        assign(reader, loop.target, items[0], scope)
                    following = [*loop.body, loops.Turn(loop, items[1:])] if items else loop.orelse
                    return run(reader, [*following, *rest], scope)
                case ast.Continue() | ast.Break():
                    turn = next((i for i, each in enumerate(rest) if isinstance(each, loops.Turn)), None)
                    if turn is None:
                        raise Unreadable("this is outside any loop")
                    return run(reader, rest[turn + isinstance(statement, ast.Break) :], scope)
                case ast.With() | ast.Try() | ast.Match():
                    return run(reader, [*_plainly(reader, statement, scope), *rest], scope)
                case _:
                    _perform(reader, statement, scope)
    return None


def _plainly(reader: "Reader", statement: ast.stmt, scope: Scope) -> list[ast.stmt]:
    """Simpler statements that do the same."""
    match statement:
        case ast.With([ast.withitem(ast.Call(function, [], []), None)], body):
            if reader.value(function, scope) == Known("torch.no_grad"):
                reader.stops_gradient = True
                return body
        case ast.Try(body, _, otherwise, []) if all(_cannot_fail(x, scope) for part in body for x in ast.walk(part)):
            return [*body, *otherwise]
        case ast.Match(subject, cases) if isinstance(subject, ast.Name):
            chain: list[ast.stmt] = []
            for case in reversed(cases):
                test = _matches(subject, case.pattern)
                test = ast.BoolOp(ast.And(), [test, case.guard]) if case.guard else test
                chain = [ast.fix_missing_locations(ast.copy_location(ast.If(test, case.body, chain), case.pattern))]
            return chain
    raise Unreadable(
        "`with` is known only for torch.no_grad, `try` only around conversions, and `match` only on a name"
    )


def _cannot_fail(part: ast.AST, scope: Scope) -> bool:
    if isinstance(part, ast.Call):
        return any(
            isinstance(part.func, ast.Name) and scope.find(part.func.id) == Known(f"builtins.{x}") for x in _CANNOT_FAIL
        )
    return isinstance(part, ast.Assign | ast.Name | ast.Constant | ast.Load | ast.Store)


def _matches(subject: ast.expr, pattern: ast.pattern) -> ast.expr:
    match pattern:
        case ast.MatchValue(value):
            return ast.Compare(subject, [ast.Eq()], [value])
        case ast.MatchAs(None, None):
            return ast.Constant(True)
        case ast.MatchOr(patterns):
            return ast.BoolOp(ast.Or(), [_matches(subject, each) for each in patterns])
    raise Unreadable("only numbers, text and _ are known as cases")


def _for_some_example(reader: "Reader", test: ast.expr, holds: bool, scope: Scope) -> Term:
    """What one example must meet for a guard's test to hold, or to fail. Only here are `any` and `all` known."""
    match test:
        case ast.UnaryOp(ast.Not(), inner):
            return _for_some_example(reader, inner, not holds, scope)
        case ast.BoolOp(operator, parts) if isinstance(operator, ast.Or) == holds:
            found: list[Term] = []
            for part in parts:
                found += [] if TRUE in found else [_for_some_example(reader, part, holds, scope)]
            return folded("or", found)
        case ast.Call(ast.Name("isinstance"), [subject, kinds]) if not holds and _is_whole_only(kinds):
            reader.wants_whole |= reader.value(subject, scope) in (P, EXAMPLE[P])
        case ast.Call(function, arguments, []) if ast.unparse(function).rpartition(".")[2] == (
            "any" if holds else "all"
        ):
            is_method = isinstance(function, ast.Attribute) and not arguments
            if is_method or (len(arguments) == 1 and isinstance(reader.value(function, scope), Known)):
                each = unlisted(reader.iterable(arguments[0] if arguments else vars(function)["value"], scope))
                tests = list(map(truth, each if isinstance(each, tuple) else [each]))
                return folded("or", tests if holds else list(map(negation, tests)))
    if is_about_shapes(test):
        return FALSE
    condition = reader.truth(reader.value(test, scope))
    return condition if holds else negation(condition)


def _is_whole_only(kinds: ast.expr) -> bool:
    names = [ast.unparse(each).rpartition(".")[2].lower() for each in getattr(kinds, "elts", [kinds])]
    return all(name.startswith(("int", "bool")) for name in names)


def _branch(
    reader: "Reader", test: ast.expr, scope: Scope, this: Callable[[], object], that: Callable[[], object]
) -> object:
    """A test of types or shapes that cannot be answered is no matter, if both ways give and refuse the same."""
    try:
        condition = reader.truth(reader.value(test, scope))
    except InputError:
        if not is_about_shapes(test):
            raise
        reader.path.append(TRUE)  # so that neither way may change an object
        earlier, results = list(reader.guards), []
        for way in this, that:
            reader.guards = []
            results.append((way(), set(reader.guards) - {FALSE}))
        reader.guards += earlier
        reader.path.pop()
        if results[0] != results[1]:
            raise
        return results[0][0]
    return reader.either(condition, this, that)


def _perform(reader: "Reader", statement: ast.stmt, scope: Local) -> None:
    match statement:
        case ast.Pass() | ast.Expr(ast.Constant()) | ast.AnnAssign(value=None):
            pass
        case ast.Expr(ast.Call() as call):
            _call_for_effect(reader, call, scope)
        case ast.Assign([ast.Name(name)], ast.List([])) | ast.AnnAssign(ast.Name(name), _, ast.List([])):
            scope.variables[name] = EmptyList()
        case ast.Assign([ast.Subscript(ast.Name(name), mask)], source):
            _change(reader, name, mask, lambda _: reader.value(source, scope), scope)
        case ast.AugAssign(ast.Name(name) | ast.Subscript(ast.Name(name)) as target, operator, source):
            mask = getattr(target, "slice", ast.copy_location(ast.Constant(True), target))
            _change(reader, name, mask, lambda old: operate(operator, old, reader.value(source, scope)), scope)
        case ast.AnnAssign(target, _, ast.expr() as source):
            assign(reader, target, reader.value(source, scope), scope)
        case ast.Assign(targets, source):
            value = reader.value(source, scope)
            for each in targets:
                assign(reader, each, value, scope)
        case ast.FunctionDef(name):
            scope.variables[name] = reader.nested(statement, scope)
        case ast.Import() | ast.ImportFrom():
            scope.variables.update(imports(statement))
        case _:
            raise Unreadable("this kind of statement is not known")


def _call_for_effect(reader: "Reader", call: ast.Call, scope: Local) -> None:
    match call.func, call.args:
        case ast.Attribute(ast.Call(ast.Name("super")) as parent, "__init__"), _:
            objects.start_base(reader, parent, call, scope)
        case ast.Attribute(ast.Name(name), method), _ if name in _LOGS and method in _MESSAGES:
            pass
        case ast.Name("print"), _ if scope.find("print") == Known("builtins.print"):
            pass
        case ast.Attribute(ast.Name(name), "append"), [item] if reader.is_looping and name in scope.variables:
            scope.variables[name] = loops.appended(scope.find(name), reader.value(item, scope))
        case ast.Attribute(owner, "register_buffer"), [ast.Constant(str(name)), source]:
            assign(reader, ast.Attribute(owner, name), reader.value(source, scope), scope)
        case function, _ if isinstance(reader.value(function, scope), Function):
            reader.value(call, scope)  # for its guards
        case _:
            raise Unreadable("this call could change an array in place")


def _change(reader: "Reader", name: str, mask: ast.expr, new: Callable[[object], object], scope: Local) -> None:
    """Change a variable in place, where the mask holds. In the new value, x[mask] is x."""
    old, where = scope.find(name), reader.value(mask, scope)
    if is_vector(old) and not is_condition(where) and not (is_vector(where) or isinstance(where, tuple)):
        where = node("==", CLASS, place_of(where))  # one class of one forecast
    if not (isinstance(where, Term) and is_condition(where)) or (where is not TRUE and not isinstance(old, Term)):
        raise Unreadable("part of an array can be assigned to only through a comparison")
    if where is not TRUE and reader.has_array_like_outcomes:
        raise Unreadable("an array that is made like the outcomes may hold only whole numbers. Use `where`")
    others = [x for other, x in scope.variables.items() if other != name] + reader.arguments[1:]
    may_be_array = isinstance(old, Term) and (old.symbols or reader.has_constant_array)
    if reader.has_arrays and may_be_array and not reader.is_looping and _holds(others, old):
        raise Unreadable("on an array, this could also change another name for it. Write x = x + y, or use `where`")
    reader.mask = None if where is TRUE else where
    scope.variables[name] = choose(where, new(old), old)
    reader.mask = None


def assign(reader: "Reader", target: ast.expr, value: object, scope: Local) -> None:
    match target:
        case ast.Name(name):
            scope.variables[name] = value
        case ast.Tuple(parts) if isinstance(value, tuple) and len(value) == len(parts):
            for part, each in zip(parts, value, strict=True):
                assign(reader, part, each, scope)
        case ast.Attribute(ast.Name(owner), name) if isinstance(instance := scope.find(owner), objects.Building):
            if reader.path:
                raise Unreadable("this depends on a value that is not fixed. Give each parameter one value")
            instance.attributes[name] = value
        case _:
            raise Unreadable("only names, and attributes in `__init__`, can be assigned to")


def _holds(container: object, value: object) -> bool:
    parts = (
        container.values() if isinstance(container, dict) else container if isinstance(container, list | tuple) else ()
    )
    return container is value or any(_holds(each, value) for each in parts)
