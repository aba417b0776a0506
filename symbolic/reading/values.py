"""What a Python expression can stand for, and arithmetic on those values.

A number that may depend on the report and the outcome is a `Term`. An array is the term for any one of its entries.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from flint import fmpq

from ..categories import folded
from ..functions import FALSE, HOLDS, TRUE, negative, over
from ..parser import CONDITIONS, as_number
from ..terms import ONE, ZERO, P, R, Term, build, node, substitute, subterms, symbol


class Unreadable(Exception):
    """The reason, to which the reader adds the line."""


@dataclass(frozen=True)
class Total:
    """The mean of `term` over a batch of n examples, times n to the `power`."""

    term: Term
    power: int


@dataclass(frozen=True)
class Listed:
    """A Python list with `term` for each example. It is no array: + and * would join and repeat it."""

    term: object


@dataclass(frozen=True)
class Examples:
    """What `zip`, `enumerate` or `range` gives on a batch: `item` for each example."""

    item: object


class EmptyList:
    """A variable that was given `[]`, for a loop over the batch to fill."""


RAISES = object()  # what a function gives where it raises an exception
OUTCOME = symbol("the outcome")  # with K outcomes
EXAMPLE = {P: symbol("one report"), R: symbol("one outcome")}  # stand for those inside a loop over the batch
EACH = object()  # the place of any one example in the batch
SIZE = Total(ONE, 1)  # of the batch
_FEWEST_EXAMPLES = 10  # A test of whether the batch is smaller than this guards a special case, and is taken to fail.


def unlisted(value: object) -> object:
    return value.term if isinstance(value, Listed) and not isinstance(value.term, tuple) else value


def example_of(batch: object) -> object:
    if isinstance(batch, Listed) and isinstance(batch.term, tuple):
        return tuple(substitute(numeric(each), EXAMPLE) for each in batch.term)
    if isinstance(item := unlisted(batch), Term) and item.symbols & {"p", "r"}:
        return substitute(item, EXAMPLE)
    raise Unreadable("a loop must be over a fixed table, or over the examples of the batch")


def depends_on_report(value: object) -> bool:
    return any(part.symbols & {"p", EXAMPLE[P].name} for part in terms_in(value))


def terms_in(value: object) -> Iterator[Term]:
    if isinstance(value, Term):
        yield value
    elif isinstance(value, Total | Listed):
        yield from terms_in(value.term)
    elif isinstance(value, dict | list | tuple):
        for each in value.values() if isinstance(value, dict) else value:
            yield from terms_in(each)


def numeric(value: object) -> Term:
    if isinstance(value, Total):
        raise Unreadable("this is not linear in a batch's total, so it does not score each forecast on its own")
    if not isinstance(value, Term):
        raise Unreadable("a number is needed here")
    return as_number(value)


def rational(value: object) -> fmpq | None:
    """The value, if arithmetic alone shows it to be a fixed rational."""
    if value in (TRUE, FALSE):
        return fmpq(value is TRUE)
    if isinstance(value, Term) and all(part.op in ("num", "add", "mul", "pow") for part in subterms(value)):
        with suppress(ZeroDivisionError):
            return substitute(value, {}, build).value
    return None


def is_condition(value: object) -> bool:
    return isinstance(value, Term) and value.op in CONDITIONS


def is_whole(term: Term) -> bool:
    if term.op == "Piecewise":
        return all(map(is_whole, term.args[::2]))
    return term in (R, EXAMPLE[R]) or term.is_integer or (term.op in ("add", "mul") and all(map(is_whole, term.args)))


def truth(value: object) -> Term:
    if isinstance(value, Term) and is_condition(value):
        return value
    if value == SIZE or isinstance(value, Listed):
        return TRUE
    if value is None or isinstance(value, str | tuple | dict):
        return TRUE if value else FALSE
    return node("==", numeric(value), ONE) if value in (R, EXAMPLE[R]) else compare("!=", value, ZERO)


def negation(test: Term) -> Term:
    return folded("not", [test])


def compare(op: str, left: object, right: object) -> Term:
    if op in ("==", "!=") and any(each is None or isinstance(each, str) for each in (left, right)):
        for each in left, right:
            require_known(each)
        if any(isinstance(each, Term) and each.symbols for each in (left, right)) and None not in (left, right):
            raise Unreadable("the report and the outcome must be numbers, and here one is compared with text")
        return TRUE if (left == right) == (op == "==") else FALSE
    if SIZE in (left, right) or (SIZE,) in (left, right):
        return TRUE if HOLDS[op](_length(left, op), _length(right, op)) else FALSE
    if (a := rational(left)) is not None and (b := rational(right)) is not None:
        return TRUE if HOLDS[op](a, b) else FALSE
    return node(op, *(ONE if x is TRUE else ZERO if x is FALSE else numeric(x) for x in (left, right)))


def require_known(value: object) -> None:
    """A name from another file, or a property, could be anything, None and text included."""
    if not (value is None or isinstance(value, str | tuple | dict | Term | Total | Listed | partial)):
        raise Unreadable("this value is not known, so neither is the answer to the test")


def _length(value: object, op: str) -> fmpq:
    """A length of exactly 2 or 3 may be that of a list of classes, so only an empty batch is tested for equality."""
    if value in (SIZE, (SIZE,)):
        return fmpq(_FEWEST_EXAMPLES + 1)
    if (count := rational(value)) is None or count > (0 if op in ("==", "!=") else _FEWEST_EXAMPLES):
        raise Unreadable("the rule would change with the size of the batch")
    return count


def choose(test: Term, this: object, that: object) -> object:
    if test in (TRUE, FALSE) or this == that:
        return that if test is FALSE else this
    if isinstance(this, tuple) and isinstance(that, tuple) and len(this) == len(that):
        return tuple(choose(test, *pair) for pair in zip(this, that, strict=True))
    if isinstance(this, dict) and isinstance(that, dict) and this.keys() == that.keys():
        return {key: choose(test, this[key], that[key]) for key in this}
    if isinstance(this, Listed) and isinstance(that, Listed):
        return Listed(choose(test, this.term, that.term))
    if isinstance(this, Term) and isinstance(that, Term) and is_condition(this) and is_condition(that):
        return folded("or", [folded("and", [test, this]), folded("and", [negation(test), that])])
    last = numeric(that)
    return node("Piecewise", numeric(this), test, *(last.args if last.op == "Piecewise" else (last, TRUE)))


def add(left: object, right: object) -> object:
    if is_condition(left) and is_condition(right):
        raise Unreadable("Python adds two truth values as numbers, and NumPy does not: convert them to floats first")
    if not (isinstance(left, Total) or isinstance(right, Total)):
        return node("add", numeric(left), numeric(right))
    powers = {each.power for each in (left, right) if isinstance(each, Total)}
    powers |= {0 for each in (left, right) if isinstance(each, Term) and each is not ZERO}
    if len(powers) > 1:
        raise Unreadable("this adds a sum to a mean or a number, so the rule would change with the size of the batch")
    return Total(node("add", _total(left).term, _total(right).term), powers.pop())


def subtract(left: object, right: object) -> object:
    return add(left, opposite(right))


def opposite(value: object) -> object:
    return Total(negative(value.term), value.power) if isinstance(value, Total) else negative(numeric(value))


def multiply(left: object, right: object) -> object:
    if is_condition(left) and is_condition(right):
        return folded("and", [truth(left), truth(right)])
    if not (isinstance(left, Total) or isinstance(right, Total)):
        return node("mul", numeric(left), numeric(right))
    a, b = _total(left), _total(right)
    if _varies(a.term) and _varies(b.term):
        numeric(a)
    return Total(node("mul", a.term, b.term), a.power + b.power)


def divide(left: object, right: object) -> object:
    if not (isinstance(left, Total) or isinstance(right, Total)):
        return over(numeric(left), numeric(right))
    a, b = _total(left), _total(right)
    if _varies(b.term):
        numeric(b)
    return Total(a.term if b.term is ONE else over(a.term, b.term), a.power - b.power)


def reduced(value: object, power: int) -> object:
    """A mean, with a `power` of 0, or a sum. A total is one number, so it stays as it is."""
    return value if isinstance(value, Total) else Total(numeric(value), power)


def _total(value: object) -> Total:
    if isinstance(value, Total):
        return value
    if _varies(term := numeric(value)):
        raise Unreadable("this makes one forecast's score depend on the rest of its batch")
    return Total(term, 0)


def _varies(term: Term) -> bool:
    return bool(term.symbols & {"p", "r", OUTCOME.name, *(each.name for each in EXAMPLE.values())})
