"""The two kinds of loop that can be read: over a fixed table, and over the examples of a batch.

Inside a loop over the batch, the one example has symbols of its own, so that it cannot be mistaken for the whole batch.
"""

import ast
from collections.abc import Callable
from typing import TYPE_CHECKING

from ..categories import K
from ..functions import TRUE, minus
from ..terms import ONE, ZERO, Term, node, number, substitute
from . import statements, values
from .scopes import REBOUND, Local, Scope, bound_names
from .values import EACH, EXAMPLE, SIZE, EmptyList, Examples, Listed, Total, Unreadable, example_of
from .vectors import CLASS, ITEM, is_vector, summed

if TYPE_CHECKING:
    from .python import Reader

_LONGEST_RANGE = 1000


class Turn(ast.stmt):
    """Stands after a loop's body, for the items that are still to come."""

    def __init__(self, loop: ast.For, items: tuple[object, ...]) -> None:
        self.loop, self.items, self.lineno = loop, items, loop.lineno


def comprehension(reader: "Reader", tree: ast.ListComp | ast.GeneratorExp, scope: Scope) -> object:
    loop, *others = tree.generators
    if others or any(isinstance(part, ast.Lambda) for part in ast.walk(tree)):
        raise Unreadable("a comprehension is known only with one loop, and no lambda")

    def on(item: object) -> object:
        statements.assign(reader, loop.target, item, inner := Local({}, scope))
        if any(reader.truth(reader.value(test, inner)) is not TRUE for test in loop.ifs):
            raise Unreadable("this could leave some items out")
        return reader.value(tree.elt, inner)

    if isinstance(table := reader.iterable(loop.iter, scope), tuple | dict):
        return tuple(map(on, table))
    each = _for_each_example(reader, lambda: on(_item(table)))
    return Listed(_over_classes(each) if reader.classes else each)


def over_batch(reader: "Reader", loop: ast.For, batch: object, scope: Local) -> None:
    """The body is read once, for any one example. What it adds up becomes a total, and what it appends a list."""
    names = _accumulators(loop)
    before = [scope.find(name) for name in names]
    for name in bound_names([loop]):
        scope.variables[name] = Unreadable(f"{name} could carry a value from one example to another")
    inner = scope.copy()
    inner.variables.update(
        {x: old if isinstance(old, EmptyList) else ZERO for x, old in zip(names, before, strict=True)}
    )
    inner.variables[REBOUND] = (*names, *bound_names([loop]))
    statements.assign(reader, loop.target, _item(batch), inner)
    result = ast.copy_location(ast.Return(ast.Tuple([ast.Name(name, ast.Load()) for name in names], ast.Load())), loop)
    body = [*loop.body, Turn(loop, ()), ast.fix_missing_locations(result)]
    parts = _for_each_example(reader, lambda: statements.run(reader, body, inner))
    if not isinstance(parts, tuple):
        raise Unreadable("the loop always raises an exception")
    for name, old, part in zip(names, before, parts, strict=True):
        if isinstance(part, Listed):
            scope.variables[name] = Listed(_over_classes(part.term)) if reader.classes else part
        elif reader.classes:
            scope.variables[name] = values.add(old, summed(_over_classes(part)))
        else:
            scope.variables[name] = _added(old, values.numeric(part))


def appended(items: object, item: object) -> Listed:
    if not isinstance(items, EmptyList) or not isinstance(item, Term):
        raise Unreadable("a list must start empty, and gain one number for each example")
    return Listed(item)


def _added(start: object, each: Term) -> object:
    is_count = values.rational(start) == 0 and values.rational(each) == 1
    return SIZE if is_count else values.add(start, Total(each, 1))


def _for_each_example(reader: "Reader", read: Callable[[], object]) -> object:
    if reader.is_looping:
        raise Unreadable("only one loop over the batch's examples is known")
    if reader.classes and reader.classes.is_batched:
        raise Unreadable("a loop is known only over the classes of one forecast")
    reader.is_looping = reader.takes_batch = reader.has_looped = True
    result = read()
    reader.is_looping = False
    return result if reader.classes else _as_batch(result)


def _over_classes(each: object) -> Term:
    """The array whose entries a loop over the classes has worked out."""
    if is_vector(each) or ITEM.name not in (term := values.numeric(each)).symbols:
        raise Unreadable("each turn of a loop over the classes must give one number, for its own class")
    return substitute(term, {ITEM: CLASS})


def _as_batch(value: object) -> object:
    if isinstance(value, tuple):
        return tuple(map(_as_batch, value))
    if isinstance(value, Listed):
        return Listed(_as_batch(value.term))
    if isinstance(value, Total) or (isinstance(value, Term) and value.symbols & {"p", "r"}):
        raise Unreadable("the whole batch is used inside a loop, which could pair each forecast with every outcome")
    return substitute(value, {one: whole for whole, one in EXAMPLE.items()}) if isinstance(value, Term) else value


def _item(batch: object) -> object:
    if is_vector(array := values.unlisted(batch)):
        return substitute(values.numeric(array), {CLASS: ITEM})
    return batch.item if isinstance(batch, Examples) else example_of(batch)


def _accumulators(loop: ast.For) -> list[str]:
    """The variables that a loop over the batch only adds to, or appends to. Nothing else may outlast one example."""
    parts = [part for statement in loop.body for part in ast.walk(statement)]
    if loop.orelse or any(isinstance(part, ast.Return | ast.Break) for part in parts):
        raise Unreadable("a loop over the batch may not stop early")
    uses = [name for name in map(_accumulated_by, parts) if name]
    mentions = [part.id for part in (*parts, *ast.walk(loop.target)) if isinstance(part, ast.Name)]
    return [name for name in dict.fromkeys(uses) if uses.count(name) == mentions.count(name)]


def _accumulated_by(part: ast.AST) -> str | None:
    match part:
        case ast.AugAssign(ast.Name(name), ast.Add() | ast.Sub()):
            return name
        case ast.Expr(ast.Call(ast.Attribute(ast.Name(name), "append"))):
            return name
    return None


def _zipped(*parts: object, strict: object = None) -> object:
    tables = [part for part in parts if isinstance(part, tuple)]
    return tuple(zip(*tables, strict=False)) if len(tables) == len(parts) else Examples(tuple(map(_item, parts)))


def _numbered(items: object) -> object:
    if isinstance(items, tuple):
        return _zipped(_counted(number(len(items))), items)
    item = _item(items)
    is_class = any(ITEM.name in term.symbols for term in values.terms_in(item))
    return Examples((minus(ITEM, ONE) if is_class else EACH, item))


def _counted(*ends: object) -> object:
    if ends == (SIZE,):
        return Examples(EACH)
    if ends in ((K,), (minus(K, ONE),)):
        return Examples(minus(ITEM, ONE) if ends == (K,) else node("but last", minus(ITEM, ONE)))
    whole = [int(x.value) for x in ends if isinstance(x, Term) and x.is_integer and abs(x.value) <= _LONGEST_RANGE]
    if len(whole) < len(ends) or whole[2:] == [0]:
        raise Unreadable("a range must be of the batch's length, or of small whole numbers")
    return tuple(ONE * k for k in range(*whole))


def _reversed(items: object) -> object:
    if not isinstance(items, tuple):
        raise Unreadable("only a fixed table can be reversed")
    return items[::-1]


ITERATORS: dict[str, Callable[..., object]] = {
    "builtins.zip": _zipped,
    "builtins.enumerate": _numbered,
    "builtins.reversed": _reversed,
}
RANGE: dict[str, object] = {"builtins.range": _counted}
