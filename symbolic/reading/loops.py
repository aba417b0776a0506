"""The two kinds of loop that can be read: over a fixed table, and over the examples of a batch."""

import ast
from dataclasses import dataclass

from ..terms import ONE, Term
from .scopes import bound_names
from .values import EACH, EmptyList, Listed, Total, Unreadable, unlisted


@dataclass(frozen=True)
class Examples:
    """What `zip`, `enumerate` or `range` gives on a batch: `item` for each example."""

    item: object


class Turn(ast.stmt):
    """Stands after a loop's body, for the items that are still to come."""

    def __init__(self, loop: ast.For, items: tuple[object, ...]) -> None:
        self.loop, self.items, self.lineno = loop, items, loop.lineno


def example_of(batch: object) -> object:
    if isinstance(batch, Examples):
        return batch.item
    if isinstance(item := unlisted(batch), Term) and item.symbols & {"p", "r"}:
        return item
    raise Unreadable("a loop must be over a fixed table, or over the examples of the batch")


def zipped(*parts: object, strict: object = None) -> object:
    tables = [part for part in parts if isinstance(part, tuple)]
    return tuple(zip(*tables, strict=False)) if len(tables) == len(parts) else Examples(tuple(map(example_of, parts)))


def numbered(items: object) -> object:
    return zipped(counted(ONE * len(items)), items) if isinstance(items, tuple) else Examples((EACH, example_of(items)))


def counted(*ends: object) -> object:
    if ends == (Total(ONE, 1),):
        return Examples(EACH)
    whole = [int(end.value) for end in ends if isinstance(end, Term) and end.is_integer and abs(end.value) <= 1000]
    if len(whole) < len(ends) or whole[2:] == [0]:
        raise Unreadable("a range must be of the batch's length, or of small whole numbers")
    return tuple(ONE * k for k in range(*whole))


def accumulators(loop: ast.For, variables: dict[str, object]) -> list[str]:
    """The variables that a loop over the batch only adds to, or appends to. Nothing else may outlast one example."""
    parts = [part for statement in loop.body for part in ast.walk(statement)]
    if any(isinstance(part, ast.Return | ast.Break) for part in parts):
        raise Unreadable("a loop over the batch may not stop early")
    uses = [name for name in map(_accumulated_by, parts) if name]
    mentions = [part.id for part in parts if isinstance(part, ast.Name)]
    found = [name for name in dict.fromkeys(uses) if uses.count(name) == mentions.count(name)]
    for name in found:
        if isinstance(value := variables.get(name), EmptyList) and sum(x is value for x in variables.values()) > 1:
            raise Unreadable(f"the list {name} has another name too")
    return [name for name in found if name not in bound_names([ast.Expr(loop.target)])]


def _accumulated_by(part: ast.AST) -> str | None:
    match part:
        case ast.AugAssign(ast.Name(name), ast.Add() | ast.Sub()):
            return name
        case ast.Expr(ast.Call(ast.Attribute(ast.Name(name), "append"))):
            return name
    return None


def appended(items: object, item: object) -> Listed:
    if not isinstance(items, EmptyList) or not isinstance(item, Term):
        raise Unreadable("a list must start empty, and gain one number for each example")
    return Listed(item)
