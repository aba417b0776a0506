"""Read the two kinds of loop: over a fixed table, and along an axis, which is the batch or the classes.

A loop over a table is unrolled. A loop along an axis is read once, for any one place on that axis.
"""

import ast
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ..categories import K
from ..functions import TRUE, minus
from ..terms import ONE, ZERO, Term, number
from . import axes, statements, values
from .bindings import bound_names
from .library import as_list
from .scopes import Local, Scope
from .values import BATCH, BUT_LAST, CLASS, EACH, SIZE, Array, Listed, Unreadable

if TYPE_CHECKING:
    from .python import Reader

_LONGEST_RANGE = 1000


@dataclass
class EmptyList:
    """The value of a variable that was given `[]`, until a loop along an axis fills it."""

    depth: int  # how many loops were in progress. The loop that fills it must start later.


class Turn(ast.stmt):
    """A marker that follows a loop's body, and holds the items still to come. `continue` and `break` jump to it."""

    def __init__(self, loop: ast.For, items: tuple[object, ...]) -> None:
        self.loop, self.items, self.lineno = loop, items, loop.lineno


def comprehension(reader: "Reader", tree: ast.ListComp | ast.GeneratorExp, scope: Scope) -> object:
    """Return a comprehension's value: a tuple if it is over a fixed table, and otherwise a `Listed`."""
    loop, *others = tree.generators
    if others:
        raise Unreadable("a comprehension is known only with one loop")

    def on(item: object) -> object:
        statements.assign(reader, loop.target, item, inner := Local({}, scope))
        if any(reader.test(test, inner) is not TRUE for test in loop.ifs):
            raise Unreadable("this could leave some items out")
        return reader.value(tree.elt, inner)

    if isinstance(table := reader.iterable(loop.iter, scope), tuple | dict):
        return tuple(map(on, table))
    items = as_list(table)
    return Listed(_along(reader, items.axis, lambda: on(items.item)), items.axis)


def along_axis(reader: "Reader", loop: ast.For, items: Listed, scope: Local) -> None:
    """Read a `for` along an axis. What its body adds up becomes a sum, and what it appends becomes a list."""
    names = _accumulators(loop)
    before = {name: scope.find(name) for name in names}
    for name, old in before.items():
        is_number = values.rational(old) is not None and not values.may_be_bool(old)
        if statements.is_shared(reader, name, scope) or not (is_number or isinstance(old, EmptyList)):
            raise Unreadable("a total must start as a fixed number of its own, or another name for it could change too")
    for name in bound_names([loop]):
        scope.variables[name] = Unreadable(f"{name} could carry a value from one example to another")
    inner = scope.copy()
    for name in (x for x, old in scope.variables.items() if isinstance(old, EmptyList)):
        inner.variables[name] = Unreadable(f"{name} is used inside the loop that fills it")
    inner.variables.update({x: old if isinstance(old, EmptyList) else Array(ZERO) for x, old in before.items()})
    inner.variables[f"the items in line {loop.lineno}"] = items  # `is_shared` sees these.
    statements.assign(reader, loop.target, items.item, inner)
    result = ast.copy_location(ast.Return(ast.Tuple([ast.Name(name, ast.Load()) for name in names], ast.Load())), loop)
    body = [*loop.body, Turn(loop, ()), ast.fix_missing_locations(result)]
    if not isinstance(parts := _along(reader, items.axis, lambda: statements.run(reader, body, inner)), tuple):
        raise Unreadable("the loop always raises an exception")
    for (name, old), part in zip(before.items(), parts, strict=True):
        if not isinstance(part, Listed):
            part = values.add(old, axes.reduced(True, values.unlisted(Listed(part, items.axis)), Array(ZERO)))
        elif part.axis is not items.axis:
            raise Unreadable("a list must start empty, and gain one number for each example")
        scope.variables[name] = Listed(part.item, part.axis) if isinstance(part, Listed) else part


def _along(reader: "Reader", axis: Term, read: Callable[[], object]) -> object:
    """Call `read` as the body of a loop along the axis, and refuse a result that has that axis itself."""
    if (axis is BATCH) in [each is BATCH for each in reader.loops]:
        raise Unreadable("only one loop at a time is known over the batch, and one over the classes")
    with values.in_progress(reader.loops, axis):
        result = read()
    for part in values.parts_of(result):
        if isinstance(part, values.Total) or any((each is BATCH) == (axis is BATCH) for each in part.shape):
            raise Unreadable("a whole array is used inside a loop, which could pair each forecast with every outcome")
    return result


def _accumulators(loop: ast.For) -> list[str]:
    """Return the variables that a loop only adds to, or appends to. No other may outlast one turn."""
    parts = [part for statement in loop.body for part in ast.walk(statement)]
    if loop.orelse or any(isinstance(part, ast.Return | ast.Break) for part in parts):
        raise Unreadable("a loop over the batch may not stop early")
    uses = []
    for part in parts:
        match part:
            case ast.AugAssign(ast.Name(x), ast.Add() | ast.Sub()) | ast.Call(ast.Attribute(ast.Name(x), "append")):
                uses.append(x)
            case ast.Subscript(ctx=ast.Store()):
                raise Unreadable("a loop over the batch or the classes may not assign to part of an array")
    mentions = [part.id for part in (*parts, *ast.walk(loop.target)) if isinstance(part, ast.Name)]
    return [name for name in dict.fromkeys(uses) if uses.count(name) == mentions.count(name)]


def _zipped(*parts: object, strict: object = None) -> object:
    """Python's `zip`."""
    if len(tables := [part for part in parts if isinstance(part, tuple)]) == len(parts):
        return tuple(zip(*tables, strict=False))
    if len({as_list(part).axis for part in parts}) > 1:
        raise Unreadable("these do not run along the same axis")
    return Listed(tuple(as_list(part).item for part in parts), as_list(parts[0]).axis)


def _numbered(items: object) -> object:
    """Python's `enumerate`."""
    if isinstance(items, tuple):
        return _zipped(range_of(Array(number(len(items)))), items)
    axis = as_list(items).axis
    return _zipped(range_of(SIZE if axis is BATCH else Array(axis)), items)


def range_of(*ends: object) -> object:
    """Python's `range`."""
    if ends in ((SIZE,), (Array(K),), (Array(BUT_LAST),)):
        return Listed(EACH if ends == (SIZE,) else Array(minus(CLASS, ONE)), axes.axis_of(ends[0]))
    whole = [int(x) for x in map(values.rational, ends) if x is not None and x.q == 1 and abs(x) <= _LONGEST_RANGE]
    if len(whole) < len(ends) or whole[2:] == [0]:
        raise Unreadable("a range must be of the batch's length, of the classes, or of small whole numbers")
    return tuple(Array(number(k), memory=values.NO_MEMORY) for k in range(*whole))


ITERATORS = {"builtins.zip": _zipped, "builtins.enumerate": _numbered}
