"""Read a function's statements. Where a test depends on the report or the outcome, both ways are read to the end."""

import ast
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, TypeGuard

from ...common.errors import InputError
from ..categories import folded
from ..functions import FALSE, TRUE
from ..terms import Term, node, substitute, subterms
from . import axes, loops, values
from .importing import root_of
from .library import LIBRARY, METHODS, as_list, is_message, is_whole, may_work_in_place
from .operators import operate
from .scopes import Function, Instance, Local, Scope, imports
from .values import CLASS, PICKED, RAISES, Array, Growing, Named, Unreadable, choose, is_condition, logical

if TYPE_CHECKING:
    from .python import Reader

_INTEGERS = re.compile(
    r"(?i)[(\[{]?('?(\w+\.)*(\w*int|long|short|bool)\w*'?[,| ]*)+[)\]}]?"
)  # as in isinstance(p, np.integer)
_MACHINERY = re.compile(r"__\w+__|_\w+_(hooks\w*|impl)|_(modules|parameters|buffers)")
_NARROW = "int8|int16|float16|half|short"
_WITH_VARIABLES = ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp, ast.Lambda
_TESTS_OF_TYPES = "isinstance", "hasattr", "is_tensor", "isscalar", "is_floating_point"
# These functions and methods leave whatever they are given as it was. `add` changes a set.
_LOOKING_BUILTINS = {"len", "print", "zip", "enumerate", "range", "sorted", "min", "max", "sum", "str", "repr", "type"}
_LOOKING_BUILTINS |= {"isinstance", "hasattr"}
_PACKAGES = {path.partition(".")[0] for path in LIBRARY} | {"os"}
_LOOKING = {path.rpartition(".")[2] for path in (*LIBRARY, *METHODS)} - {"add"}
_LOOKING |= {"numpy", "std", "keys", "values", "items", "tuple", "dict", *_TESTS_OF_TYPES}


def run(reader: "Reader", statements: list[ast.stmt], scope: Local) -> object:
    """Return the value that the statements return: None if they return nothing, and `RAISES` if they always raise."""
    for place, statement in enumerate(statements):
        rest = statements[place + 1 :]
        with reader.at(statement):
            match statement:
                case ast.Return(result):
                    return reader.value(result, scope) if result else None
                case ast.Raise():
                    reader.guards.append(folded("and", reader.tests_passed))
                    return RAISES
                case ast.Assert(test) | ast.If(test, [ast.Raise()], []):
                    asked = reader.asks_if_finite
                    refusal = _for_some_example(reader, test, isinstance(statement, ast.If), scope)
                    reader.asks_if_finite = asked
                    reader.guards.append(folded("and", [*reader.tests_passed, refusal]))
                    if refusal is TRUE:
                        return RAISES
                case ast.If(test, body, otherwise):
                    ways = (partial(run, reader, [*each, *rest], scope.copy()) for each in (body, otherwise))
                    return reader.branch(test, scope, *ways)
                case ast.For(_, items):
                    if any(isinstance(part, ast.GeneratorExp) for part in ast.walk(items)):
                        raise Unreadable("a generator is worked out as the loop goes. Make it a list first")
                    if isinstance(table := reader.iterable(items, scope), tuple | dict):
                        return run(reader, [loops.Turn(statement, tuple(table)), *rest], scope)
                    loops.along_axis(reader, statement, as_list(table), scope)
                case loops.Turn(loop=loop, items=items):
                    scope.variables[f"the items to come in line {loop.lineno}"] = items[1:]  # `is_shared` sees these.
                    if items:
                        assign(reader, loop.target, items[0], scope)
                    following = [*loop.body, loops.Turn(loop, items[1:])] if items else loop.orelse
                    return run(reader, [*following, *rest], scope)
                case ast.Continue() | ast.Break():
                    turn = next((i for i, each in enumerate(rest) if isinstance(each, loops.Turn)), None)
                    if turn is None:
                        raise Unreadable("this is outside any loop")
                    return run(reader, rest[turn + 1 :] if isinstance(statement, ast.Break) else rest[turn:], scope)
                case ast.Match(ast.Name() as subject, cases):
                    return run(reader, [*_as_ifs(subject, cases), *rest], scope)
                case _:
                    _perform(reader, statement, scope)
    return None


def _as_ifs(subject: ast.Name, cases: list[ast.match_case]) -> list[ast.stmt]:
    """Rewrite a `match` as the chain of `if` and `elif` that does the same."""
    chain: list[ast.stmt] = []
    for case in reversed(cases):
        test = _matches(subject, case.pattern)
        test = ast.BoolOp(ast.And(), [test, case.guard]) if case.guard else test
        chain = [ast.fix_missing_locations(ast.copy_location(ast.If(test, case.body, chain), case.pattern))]
    return chain


def _matches(subject: ast.expr, pattern: ast.pattern) -> ast.expr:
    """Rewrite one pattern of a `match` as a test."""
    match pattern:
        case ast.MatchValue(value):
            return ast.Compare(subject, [ast.Eq()], [value])
        case ast.MatchAs(None, None):
            return ast.Constant(True)
        case ast.MatchOr(patterns):
            return ast.BoolOp(ast.Or(), [_matches(subject, each) for each in patterns])
    raise Unreadable("only numbers, text and _ are known as cases")


def _for_some_example(reader: "Reader", test: ast.expr, holds: bool, scope: Local) -> Term:
    """Return the condition on one example under which a guard's test holds, or else fails, for its batch.

    A guard raises as soon as one example is illegal, which is why `any` and `all` are known here and nowhere else.
    """
    match test:
        case ast.UnaryOp(ast.Not(), inner):
            return _for_some_example(reader, inner, not holds, scope)
        case ast.BoolOp(operator, parts) if isinstance(operator, ast.Or) == holds:
            found: list[Term] = []
            for part in parts:
                if TRUE not in found:  # Python stops at the first part that settles the test.
                    found.append(_for_some_example(reader, part, holds, scope))
            return folded("or", found)
        case ast.Call(function, arguments, []) if re.search(rf"\b{'any' if holds else 'all'}$", ast.unparse(function)):
            if isinstance(function, ast.Attribute) and not arguments:
                arguments = [function.value]
            elif len(arguments) != 1 or not reader.library_path(function, scope):
                raise Unreadable("only a library's own `any` and `all` are known")
            read = reader.iterable if reader.library_path(function, scope).startswith("builtins.") else reader.value
            each = values.unlisted(read(arguments[0], scope))
            tests = map(values.array, each if isinstance(each, tuple) else [each])
            return folded("or", [(values.truth(x) if holds else logical("not", x)).term for x in tests])
    is_own = any(isinstance(part, ast.Call) and _is_own(reader, part, scope) for part in ast.walk(test))
    if all(map(_is_about_types, parts := getattr(test, "values", [test]))) and not is_own:
        if re.fullmatch(rf"\S+ {'!=' if holds else '=='} \S*({_NARROW})\S*", ast.unparse(test)):
            raise Unreadable("it takes only a type of under 32 bits, which overflows or rounds")
        _read_calls_in(reader, test, scope)
        for piece in ast.walk(test):  # An attribute of the user's own object may be a property, which runs.
            match piece:
                case ast.Attribute(ast.Name(owner)) if isinstance(scope.variables.get(owner), Instance):
                    reader.value(piece, scope)
        reader.wants_whole |= all(_stops_floats(reader, part, holds, scope) for part in parts)
        return FALSE  # A check of types says nothing else of which reports are legal.
    return reader.test(test, scope) if holds else folded("not", [reader.test(test, scope)])


def _is_about_types(test: ast.expr) -> bool:
    match test:
        case ast.UnaryOp(ast.Not(), inner):
            return _is_about_types(inner)
        case ast.Call(ast.Name(name) | ast.Attribute(_, name)):
            return name in _TESTS_OF_TYPES
        case ast.Compare(ast.Attribute(_, name), [_]):
            return name in ("dtype", "device")
    return False


def _stops_floats(reader: "Reader", test: ast.expr, holds: bool, scope: Scope) -> bool:
    """Tell whether a test of types holds, or else fails, if the report is a float."""
    match test:
        case ast.UnaryOp(ast.Not(), inner):
            return _stops_floats(reader, inner, not holds, scope)
        case ast.Call(ast.Name("isinstance"), [name, kinds]):
            if re.search(r"\bfloat\b", ast.unparse(kinds)) if holds else _INTEGERS.fullmatch(ast.unparse(kinds)):
                return _is_report(reader.value(name, scope))
        case ast.Call(ast.Attribute(owner, "is_floating_point"), arguments) if holds:
            return _is_report(reader.value([*arguments, owner][0], scope))
        case ast.Compare(ast.Attribute(name, "dtype"), [relation], [kinds]):
            if isinstance(relation, ast.NotEq | ast.NotIn | ast.IsNot) == holds and _INTEGERS.fullmatch(
                ast.unparse(kinds)
            ):
                return _is_report(reader.value(name, scope))
    return False


def _is_report(value: object) -> bool:
    """Tell whether a value is made from the report, or is an outcome that may be any real number."""
    parts = [each for each in values.parts_of(value) if isinstance(each, Array)]
    return any(x.term.symbols & values.OF_REPORT or (x.term.op == "at" and x.is_float) for x in parts)


def _perform(reader: "Reader", statement: ast.stmt, scope: Local) -> None:
    """Read a statement that only changes variables, and does not decide which statement comes next."""
    match statement:
        case ast.Pass() | ast.Expr(ast.Constant()) | ast.AnnAssign(ast.Name() | ast.Attribute(ast.Name()), value=None):
            pass
        case ast.Expr(ast.Call() as call):
            _call_for_effect(reader, call, scope)
        case ast.Assign([ast.Name(name)], ast.List([])) | ast.AnnAssign(ast.Name(name), _, ast.List([])):
            scope.variables[name] = loops.EmptyList(len(reader.loops))
        case ast.Assign([ast.Subscript(ast.Name(name), mask)], source):
            _change(reader, name, mask, lambda _: reader.value(source, scope), scope)
        case ast.AugAssign(ast.Name(name) | ast.Subscript(ast.Name(name)) as target, operator, source):
            index = getattr(target, "slice", None)
            _change(reader, name, index, lambda old: operate(operator, old, reader.value(source, scope)), scope)
        case ast.AnnAssign(target, _, ast.expr() as source):
            assign(reader, target, reader.value(source, scope), scope)
        case ast.Assign(targets, source):
            value = reader.value(source, scope)
            for each in targets:
                assign(reader, each, value, scope)
        case ast.Import() | ast.ImportFrom():
            scope.variables.update(imports(statement))
        case _:
            raise Unreadable("this kind of statement is not known")


def _call_for_effect(reader: "Reader", call: ast.Call, scope: Local) -> None:
    """Read a call whose result is unused. Most such calls change something in place, and are refused."""
    is_own = _is_own(reader, call, scope)
    match call.func, call.args:
        case _ if is_message(call) and not is_own:
            _read_calls_in(reader, call, scope)
        case ast.Name("print"), _ if scope.find("print") == Named("builtins.print"):
            _read_calls_in(reader, call, scope)
        case ast.Attribute(ast.Name(name), "append"), [item] if reader.loops and name in scope.variables:
            if scope.find(name) != loops.EmptyList(len(reader.loops) - 1):
                raise Unreadable("a list must start empty, and gain one number for each example")
            scope.variables[name] = Growing(values.array(reader.value(item, scope)), reader.loops[-1])
        case ast.Attribute(owner, "register_buffer"), [ast.Constant(str(name)), source] if not is_own:
            assign(reader, ast.Attribute(owner, name), reader.value(source, scope), scope)
        case function, _ if isinstance(reader.callee(function, scope), Function):
            reader.value(call, scope)  # Its result is unused, but its guards count.
        case ast.Attribute(ast.Call(ast.Name("super")), "__init__") as function, _:
            _read_calls_in(reader, ast.Tuple([*call.args, *(each.value for each in call.keywords)]), scope)
            reader.call(reader.callee(function, scope), [], {})  # A plain base makes no use of its arguments.
        case _:
            raise Unreadable("this call could change an array in place")


def _read_calls_in(reader: "Reader", message: ast.AST, scope: Local) -> None:
    """Read each call in a message that could change a variable. The rest of the message has no effect."""
    if isinstance(message, _WITH_VARIABLES):  # Its own variable may be a view of one of the function's.
        names = [x.arg if isinstance(x, ast.arg) else x.id for x in ast.walk(message) if _is_bound(x)]
        scope = Local(scope.variables | {x: Unreadable(f"this could change {x}") for x in names}, scope.outer)
    if isinstance(message, ast.Subscript | ast.Attribute) and isinstance(message.ctx, ast.Store):
        raise Unreadable("a loop in this message assigns into something")
    guards = len(reader.guards)
    for part in ast.iter_child_nodes(message):
        has_variable = any(isinstance(x, ast.Name) and _is_the_users(x.id, scope) for x in ast.walk(part))
        if isinstance(part, ast.Call) and has_variable and not (_only_looks(part) and _is_known(reader, part, scope)):
            reader.value(part, scope)
        else:
            _read_calls_in(reader, part, scope)
    if any(guard is not FALSE for guard in reader.guards[guards:]):
        raise Unreadable("a guard in this message may not be reached")


def _only_looks(call: ast.Call) -> bool:
    """Tell whether a call plainly changes none of its arguments, nor the object whose method it is."""
    name = ast.unparse(call.func).rpartition(".")[2]
    if name in ("format", "join", "get") or (isinstance(call.func, ast.Name) and name in _LOOKING_BUILTINS):
        return not any(each.arg in ("key", None) for each in call.keywords)
    return name in _LOOKING and not may_work_in_place(call, name)


def _is_known(reader: "Reader", call: ast.Call, scope: Local) -> bool:
    """Tell whether a call is of a library's function, or of a method of an array or a text, whatever it is named."""
    root, is_method = root_of(call.func), isinstance(call.func, ast.Attribute)
    if is_method and (not root or root in scope.variables or "(" in ast.unparse(call.func)):
        return not _is_own(reader, call, scope)
    with suppress(InputError, Unreadable):
        if is_method and isinstance(scope.find(root), str | tuple | dict | Array):
            return True
        return reader.library_path(call.func, scope).partition(".")[0] in _PACKAGES
    return False


def _is_the_users(name: str, scope: Local) -> bool:
    """Tell whether a name may be anything but a library, or one of its functions."""
    with suppress(InputError, Unreadable):
        return name in scope.variables or not isinstance(scope.find(name), Named)
    return True


def _is_bound(part: ast.AST) -> TypeGuard[ast.arg | ast.Name]:
    return isinstance(part, ast.arg) or (isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store))


def _is_own(reader: "Reader", call: ast.Call, scope: Local) -> bool:
    """Tell whether a call is of the user's own function, which may have the name of a harmless one."""
    count = len(reader.guards)
    try:
        return isinstance(reader.callee(call.func, scope), Function | Instance)
    except (InputError, Unreadable):
        return False
    finally:
        del reader.guards[count:]  # The code may never reach this call.


def _change(reader: "Reader", name: str, index: ast.expr | None, new: Callable[[object], object], scope: Local) -> None:
    """Change a variable in place: all of it, or where a mask holds, or at one class of each forecast.

    `new` works out the new value from the old one.
    """
    old = scope.find(name)
    if is_shared(reader, name, scope):
        raise Unreadable("on an array, this could also change another name for it. Write x = x + y, or use `where`")
    if index is None:
        if values.may_be_bool(old) and values.array(old).shape:
            raise Unreadable("an array of truth values stays one when it is changed in place")
        scope.variables[name] = new(old)
        return
    old, keys = values.array(old), reader.keys(index, scope)
    if is_condition(where := keys[0]) and len(keys) == 1:
        if reader.masks:
            raise Unreadable("entries that one mask picks may be assigned through another. Use `where`")
        guards = len(reader.guards)
        with values.in_progress(reader.masks, where):
            value = values.array(new(replace(old, shape=(PICKED,))))
        if any(guard is not FALSE for guard in reader.guards[guards:]):
            raise Unreadable("a guard on the way may see only the entries that the mask picks")
        if reader.loops or value.shape not in ((), (PICKED,)) or PICKED.name in value.term.symbols:
            raise Unreadable("outside loops, a mask takes one number, or one for each entry that it picks. Use `where`")
    else:
        place = axes.indexed(Array(CLASS, old.shape), keys).term
        where = Array(node("==", CLASS, place), old.shape)
        value = values.array(new(part := axes.indexed(old, keys)))
        if value.shape not in ((), part.shape) or place is CLASS:
            raise Unreadable("only one number for each forecast can be assigned to a class")
        # At that class, the entry is the array's own, and the prover sees more in that form.
        if part.term.symbols and not any(each.op == "Sum" for each in subterms(value.term)):
            value = replace(value, term=substitute(value.term, {part.term: old.term}))
    value = replace(value, shape=old.shape) if value.shape or CLASS.name in value.term.symbols else value
    is_kept = old.is_float or (is_whole(values.numeric(value)) and not values.may_be_bool(old))
    if values.array(where).shape != old.shape or not is_kept:
        raise Unreadable("the array may hold only whole numbers, or has another shape than the mask. Use `where`")
    scope.variables[name] = replace(values.array(choose(values.array(where), value, old)), is_float=old.is_float)


def is_shared(reader: "Reader", name: str, scope: Local) -> bool:
    """Tell whether changing a variable in place could change another too. Python's own numbers never change."""
    if not isinstance(old := scope.find(name), Array | values.Total):
        return False
    others = [x for other, x in scope.variables.items() if other != name] + reader.arguments[1:] + reader.constants
    can_change = (isinstance(old, Array) and old.shape) or reader.has_tensors or reader.has_libraries
    return bool(can_change and old.memory & (values.memory_of(others) | values.OF_A_TABLE))


def assign(reader: "Reader", target: ast.expr, value: object, scope: Local) -> None:
    """Give a value to a name, to a tuple of names, or to an attribute of an object that is being built."""
    match target:
        case ast.Name(name):
            scope.variables[name] = value
        case ast.Tuple(parts) if isinstance(value, tuple) and len(value) == len(parts):
            for part, each in zip(parts, value, strict=True):
                assign(reader, part, each, scope)
        case ast.Attribute(ast.Name(x), name) if isinstance(owner := scope.find(x), Instance) and owner.is_being_built:
            if reader.tests_passed:
                raise Unreadable("this depends on a value that is not fixed. Give each parameter one value")
            if reader.loops:
                raise Unreadable("an attribute could carry a value from one turn of the loop to another")
            if isinstance(owner.member(name), Function) or _MACHINERY.fullmatch(name):
                raise Unreadable(f"this replaces {name}, which is a method or a part of how objects work")
            is_module = isinstance(value, Instance) or (isinstance(value, Named) and value.is_layer)
            if is_module and owner.member(name) is not NotImplemented:
                raise Unreadable(f"PyTorch keeps a module aside, so the class's own {name} would still be found first")
            owner.attributes[name] = value
        case _:
            raise Unreadable("only names, and attributes in `__init__`, can be assigned to")
