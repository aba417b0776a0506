"""The values that a Python expression can stand for, and the arithmetic on them.

Python counts classes from 0, and formulas count outcomes from 1, so a label is `OUTCOME` − 1.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import zip_longest
from typing import TypeVar

from flint import fmpq

from ..categories import K, Y, folded
from ..functions import FALSE, HOLDS, TRUE, minus, over
from ..names import listed_value
from ..parser import CONDITIONS, as_number
from ..terms import INFINITY, MINUS_ONE, ONE, ZERO, P, R, Term, build, derivative, node, substitute, subterms, symbol

# An axis is named by its length: `BATCH`, `K`, `BUT_LAST` (the classes, cut by [:-1]) or `ONE`.
# The entries that a mask picks lie along `PICKED`.
BATCH, BUT_LAST, PICKED = symbol("N"), minus(K, ONE), symbol("the number picked")
CLASS, OUTCOME, LOGITS = symbol("the class"), symbol("the outcome"), symbol("the logits")
OF_REPORT = frozenset({"p", "P", LOGITS.name})
_OF_EXAMPLE = OF_REPORT | {"r", "R", OUTCOME.name}
_PARTIAL = {"log", "log2", "log10", "log1p", "sqrt", "asin", "acos", "atanh"}
_FEWEST_EXAMPLES = 10  # A test of whether the batch is smaller than this guards a special case, and is taken to fail.
T = TypeVar("T")
Shape = tuple[Term, ...]
Memory = frozenset[object]  # a token for each array of which a value may be a view
NO_MEMORY: Memory = frozenset()  # that of one of Python's own numbers, which nothing can change in place
OF_A_TABLE: Memory = frozenset([object()])  # that of a view into a table, which the reader takes never to change


def new_memory() -> Memory:
    return frozenset([object()])


class Unreadable(Exception):
    """A refusal to read some code. It holds the reason, and the reader adds the file and the line."""


@dataclass(frozen=True)
class Array:
    """An array, or with no axes a number.

    `term` is the formula for any one entry. It stands for one example of the batch, and for the class `CLASS`.
    """

    term: Term
    shape: Shape = ()
    is_float: bool = False  # If not, it may hold integers, which would truncate what is assigned into it.
    memory: Memory = field(default_factory=new_memory, compare=False)
    may_be_bool: bool = field(default=False, compare=False)  # The code may hold a truth value where `term` is a number.


@dataclass(frozen=True)
class Total:
    """A sum or a mean over the batch: the mean of `term` over N examples, times N to the `power`."""

    term: Term
    power: int
    memory: Memory = field(default_factory=new_memory, compare=False)


class Tuple(tuple[object, ...]):
    """A Python tuple. A plain `tuple` stands for any sequence of a fixed length, which may be a list."""


class Keys(tuple[object, ...]):
    """The keys of a dictionary. `in` finds one by its hash."""


class FixedArray(tuple[object, ...]):
    """An array that a library made from a sequence of a fixed length."""


@dataclass(frozen=True)
class Listed:
    """A Python list with `item` at each place along an axis. It is no array: + and * would join and repeat it."""

    item: object
    axis: Term


class Growing(Listed):
    """A list that the loop in progress appends to. `item` is what this turn appended."""


@dataclass(frozen=True)
class Named:
    """A name in a library, such as numpy.log. A PyTorch layer is its function, with its keywords as `settings`."""

    path: str
    settings: tuple[tuple[str, object], ...] = ()
    is_layer: bool = False


RAISES = object()  # what a function gives where it raises an exception
EACH = object()  # the place of any one example in the batch
SIZE = Total(ONE, 1)  # the number of examples in the batch


@contextmanager
def in_progress(stack: list[T], *items: T) -> Iterator[None]:
    """Keep these items on one of the reader's stacks for a while. A reading may go on after a refusal is caught."""
    depth = len(stack)
    stack += items
    try:
        yield
    finally:
        del stack[depth:]


def array(value: object) -> Array:
    """Return the value if it is a number or an array, and refuse anything else."""
    if isinstance(value, Total):
        raise Unreadable(
            "this is a root over the batch, or another curve, so it does not score each forecast on its own"
        )
    if not isinstance(value, Array):
        raise Unreadable("a number is needed here")
    return value


def unlisted(value: object) -> object:
    """Convert a list of numbers to the array that a library would make of it. Any other value is unchanged."""
    if isinstance(value, Listed) and isinstance(item := unlisted(value.item), Array):
        if set(item.shape) == {ONE}:
            raise Unreadable("a row with one entry may or may not become a number here. Flatten the array first")
        is_float, memory = item.is_float and item.term in (P, R), new_memory() | item.memory  # Rows may be views.
        whole = Array(item.term, (value.axis, *item.shape), is_float, memory, item.may_be_bool)
        return replace(whole, shape=broadcast(whole))
    return value


def numeric(value: object) -> Term:
    """Return an array's term as a number, so that a condition is 1 or 0."""
    term = array(value).term
    return R if term is node("==", R, ONE) else as_number(term)


def rational(value: object) -> fmpq | None:
    """Return the value of a number or a term, if arithmetic alone shows it to be a fixed rational."""
    term = value.term if isinstance(value, Array) and not value.shape else value
    if term in (TRUE, FALSE):
        return fmpq(term is TRUE)
    found = line(term) if isinstance(term, Term) and not term.symbols else None
    return found[0] if found else None


def parts_of(value: object) -> Iterator[Array | Total]:
    """Yield every number, array and total in a value, however deep in lists and tables they are."""
    if isinstance(value, Array | Total):
        yield value
    elif isinstance(value, Listed):
        yield from parts_of(value.item)
    elif isinstance(value, Named | partial):  # A layer holds its settings, and a method its owner.
        yield from parts_of(value.settings if isinstance(value, Named) else value.args)
    elif isinstance(value, dict | list | tuple):
        for each in value.values() if isinstance(value, dict) else value:
            yield from parts_of(each)


def as_views(table: object) -> object:
    """Mark each entry of a fixed tensor as a view into it."""
    if isinstance(table, FixedArray):
        return FixedArray(map(as_views, table))
    return replace(table, memory=table.memory | OF_A_TABLE) if isinstance(table, Array) else table


def memory_of(value: object) -> Memory:
    return NO_MEMORY.union(*(part.memory for part in parts_of(value)))


def varies(term: Term) -> bool:
    """Tell whether a term may differ from one example of the batch to another."""
    return bool(term.symbols & _OF_EXAMPLE)


def may_lack_a_value(term: Term) -> bool:
    """Tell whether a term has an infinity, or a logarithm, a root or a reciprocal of something that varies."""
    parts = [part for part in subterms(term) if varies(part) or Y.name in part.symbols]
    has_root = any(x.op == "pow" and not (x.args[1].is_integer and x.args[1].value >= 0) for x in parts)
    return has_root or any(part.op in _PARTIAL for part in parts) or INFINITY in subterms(term)


def is_condition(value: object) -> bool:
    return isinstance(value, Array) and value.term.op in CONDITIONS


def may_be_bool(value: object) -> bool:
    return isinstance(value, Array) and (value.may_be_bool or is_condition(value))


def broadcast(*arrays: Array) -> Shape:
    """Return the shape of an entrywise result. Shapes that would pair one forecast with another are refused."""
    columns = [set(axes) - {ONE} for axes in zip_longest(*(each.shape[::-1] for each in arrays), fillvalue=ONE)]
    shape = tuple(next(iter(axes), ONE) for axes in reversed(columns))
    class_axes = shape.count(K) + shape.count(BUT_LAST)
    if any(len(axes) > 1 for axes in columns) or shape.count(BATCH) > 1 or class_axes > 1:
        raise Unreadable("the shapes do not line up, as (N,) and (N, 1) do not, so it could pair different forecasts")
    for each in arrays:
        is_one_example = varies(each.term) and BATCH not in each.shape
        is_one_class = CLASS.name in each.term.symbols and not {K, BUT_LAST} & set(each.shape)
        if (is_one_example and BATCH in shape) or (is_one_class and class_axes):
            raise Unreadable("a whole array is used inside a loop, which could pair each forecast with every outcome")
    return shape


def pointwise(make: str | Callable[..., Term], *operands: object) -> Array:
    """Apply a function of terms, or the operation of that name, to each entry."""
    arrays = list(map(array, operands))
    if all(map(may_be_bool, arrays)):
        raise Unreadable("arithmetic on truth values differs between Python and NumPy: convert them to floats first")
    term = node(make, *map(numeric, arrays)) if isinstance(make, str) else make(*map(numeric, arrays))
    memory = new_memory() if memory_of(arrays) else NO_MEMORY
    return Array(term, broadcast(*arrays), any(each.is_float for each in arrays), memory)


def logical(op: str, *operands: object) -> Array:
    """Join values, as conditions, with "and", "or" or "not"."""
    tests = list(map(truth, operands))
    return Array(folded(op, [each.term for each in tests]), broadcast(*tests))


def truth(value: object) -> Array:
    """Return the condition under which Python, or an array entry by entry, takes a value as true."""
    if value == SIZE or isinstance(value, Listed):
        return Array(TRUE)
    if value is None or (isinstance(value, str | tuple | dict) and not isinstance(value, FixedArray)):
        return Array(TRUE if value else FALSE)
    if is_condition(value):
        return array(value)
    return compare("==", value, Array(ONE)) if array(value).term is R else compare("!=", value, Array(ZERO))


def compare(op: str, left: object, right: object) -> Array:
    """Return the condition `left op right`. It is decided at once where it does not depend on the forecast."""
    if op in ("==", "!=") and isinstance(left, Tuple) and isinstance(right, Tuple):
        pairs = [compare("==", *pair) for pair in zip(left, right, strict=False)]
        same = logical("and", *pairs) if len(left) == len(right) else Array(FALSE)
        return same if op == "==" else logical("not", same)
    if op in ("==", "!=") and any(each is None or isinstance(each, str) for each in (left, right)):
        if not all(each is None or isinstance(each, str | tuple | dict | Array | Listed) for each in (left, right)):
            raise Unreadable("this value is not known, so neither is the answer to the test")
        if any(part.term.symbols for part in parts_of([left, right])) and None not in (left, right):
            raise Unreadable("the report and the outcome must be numbers, and here one is compared with text")
        if any(isinstance(x, FixedArray | Listed) or (isinstance(x, Array) and x.shape) for x in (left, right)):
            raise Unreadable("this compares each entry of an array with None. Use `is`")
        texts = [each for each in (left, right) if isinstance(each, str)]
        if len(texts) == 1 and listed_value(texts[0]) != texts[0]:
            raise Unreadable("this compares a value with text that spells one. If text is meant, give it in quotes")
        return Array(TRUE if (left == right) == (op == "==") else FALSE)
    if SIZE in (left, right):
        return Array(TRUE if HOLDS[op](_batch_length(left, op), _batch_length(right, op)) else FALSE)
    test = node(op, numeric(left), numeric(right))
    if (gap := rational(minus(*test.args))) is not None or test.args[0] is test.args[1] is K:
        test = TRUE if HOLDS[op](gap or 0, 0) else FALSE
    elif test.symbols and test.symbols <= {OUTCOME.name, K.name}:
        test = _for_every_label(test)
    return Array(test, broadcast(array(left), array(right)))


def _for_every_label(test: Term) -> Term:
    """Decide a comparison that is linear in the label and K, if it has one answer for all 1 ≤ y ≤ K, K ≥ 2."""
    gap, size = minus(*test.args), P + 2
    if any(part.op not in ("num", "sym", "add", "mul") for part in subterms(gap)):
        return test
    # The gap lies between its values at the first outcome and the last, which are lines in K − 2.
    ends = [line(substitute(gap, {K: size, OUTCOME: outcome})) for outcome in (ONE, size)]
    if None in ends or derivative(substitute(gap, {OUTCOME: P}, build)).op != "num":
        return test
    signs = {int(x > 0) - int(x < 0) for start, slope in filter(None, ends) for x in (start, slope or start)}
    answers = {HOLDS[test.op](sign, 0) for sign in range(min(signs), max(signs) + 1)}
    return test if len(answers) > 1 else TRUE if True in answers else FALSE


def line(term: Term) -> tuple[fmpq, fmpq] | None:
    """Return a term's value at p = 0 and its slope, if it is a straight line in p."""
    if all(each.op in ("num", "sym", "add", "mul", "pow") for each in subterms(term)):
        with suppress(ZeroDivisionError):
            simpler = substitute(term, {}, build)
            start, slope = substitute(simpler, {P: ZERO}, build), derivative(simpler)
            if start.op == slope.op == "num":
                return start.value, slope.value
    return None


def _batch_length(value: object, op: str) -> fmpq:
    """Return the number that stands for one side of a comparison with the batch's length.

    A length of exactly 2 or 3 may be meant for a list of classes, so a test of equality is allowed only against 0.
    """
    if value == SIZE:
        return fmpq(_FEWEST_EXAMPLES + 1)
    if (count := rational(value)) is None or count > (0 if op in ("==", "!=") else _FEWEST_EXAMPLES):
        raise Unreadable("the rule would change with the size of the batch")
    return count


def choose(test: Array, this: object, that: object) -> object:
    """Return the value that is `this` where the test holds, and `that` elsewhere."""
    memory = new_memory() if test.shape else memory_of([this, that])  # `where` copies, and an `if` does not.
    if not test.shape:
        if test.term in (TRUE, FALSE):
            return this if test.term is TRUE else that
        if isinstance(this, tuple) and isinstance(that, tuple) and (type(this), len(this)) == (type(that), len(that)):
            return type(this)(choose(test, *pair) for pair in zip(this, that, strict=True))
        if this is that or (this == that and type(this) is type(that) and not isinstance(this, dict)):
            this = replace(this, may_be_bool=True) if isinstance(this, Array) and may_be_bool(that) else this
            return replace(this, memory=memory) if isinstance(this, Array | Total) else this
        if isinstance(this, Listed) and isinstance(that, Listed) and this.axis is that.axis:
            is_along_it = varies(test.term) if this.axis is BATCH else CLASS.name in test.term.symbols
            if is_along_it and not (isinstance(this, Growing) and isinstance(that, Growing)):
                raise Unreadable("a whole list is chosen inside a loop along it")
            return replace(this, item=choose(test, this.item, that.item))
        if array(this).shape != array(that).shape:
            raise Unreadable("the two ways give different shapes")
    if is_condition(this) and is_condition(that):
        otherwise = that if test == this else logical("and", logical("not", test), that)
        either = logical("or", test if test == this else logical("and", test, this), otherwise)
        return replace(logical("and", test, this) if test == that else either, memory=memory)
    first, last = numeric(this), numeric(that)
    if test.term in (TRUE, FALSE) or (first, last) == (ONE, ZERO):
        term = first if test.term is TRUE else last if test.term is FALSE else numeric(test)
    else:
        term = node("Piecewise", first, test.term, *(last.args if last.op == "Piecewise" else (last, TRUE)))
    shape, is_float = broadcast(test, array(this), array(that)), array(this).is_float and array(that).is_float
    return Array(term, shape, is_float, memory, (all if test.shape else any)(map(may_be_bool, (this, that))))


def add(left: object, right: object) -> object:
    if not (isinstance(left, Total) or isinstance(right, Total)):
        return pointwise(lambda a, b: b if a is ZERO else a if b is ZERO else node("add", a, b), left, right)
    a, b = _as_total(left), _as_total(right)
    if len(powers := {each.power for each in (a, b) if each.term is not ZERO}) > 1:
        raise Unreadable("this adds a sum to a mean or a number, so the rule would change with the size of the batch")
    return Total(folded("add", [a.term, b.term]), max(powers, default=0))


def subtract(left: object, right: object) -> object:
    if is_condition(left) and is_condition(right) and broadcast(array(left), array(right)):
        raise Unreadable("arrays of truth values cannot be subtracted: convert them to floats first")
    return add(left, opposite(right))


def opposite(input: object) -> object:
    return multiply(Array(MINUS_ONE, memory=NO_MEMORY), input)


def multiply(left: object, right: object) -> object:
    if is_condition(left) and is_condition(right) and broadcast(array(left), array(right)):
        return logical("and", left, right)  # Only in an array is the product a truth value. Python's own is an integer.
    if may_be_bool(left) and may_be_bool(right):  # Their product is the same number, whichever they are.
        number = replace(array(left), term=numeric(left), may_be_bool=False)
        return replace(pointwise(_product, number, right), may_be_bool=True)
    if not (isinstance(left, Total) or isinstance(right, Total)):
        return pointwise(_product, left, right)
    a, b = _as_total(left), _as_total(right)
    if varies(a.term) and varies(b.term):
        raise Unreadable("this multiplies two of a batch's totals, so it does not score each forecast on its own")
    return Total(_product(a.term, b.term), a.power + b.power)


def _product(a: Term, b: Term) -> Term:
    """Multiply, and tidy away a factor of ±1. A factor of 0 stays, since it must not hide one that has no value."""
    is_unit = ONE in (a, b) or (a is MINUS_ONE and b.op in ("num", "mul"))
    return folded("mul", [a, b]) if is_unit and ZERO not in (*a.args, *b.args) else node("mul", a, b)


def divide(left: object, right: object) -> object:
    if not (isinstance(left, Total) or isinstance(right, Total)):
        return replace(pointwise(lambda a, b: a if b is ONE else over(a, b), left, right), is_float=True)
    a, b = _as_total(left), _as_total(right)
    if varies(b.term):
        raise Unreadable("this is a ratio over the batch, so it does not score each forecast on its own")
    return Total(a.term if b.term is ONE else over(a.term, b.term), a.power - b.power)


def power(input: object, exponent: object) -> Array:
    is_whole = not (array(input).is_float or array(exponent).is_float)
    may_be_negative = numeric(exponent) is not R and ((fixed := rational(exponent)) is None or fixed < 0)
    may_be_a_librarys = any(x.shape or x.memory for x in map(array, (input, exponent)))
    if is_whole and may_be_negative and may_be_a_librarys:
        raise Unreadable("a negative power of integers differs between libraries: convert them to floats first")
    if may_be_bool(input) and may_be_a_librarys:
        raise Unreadable("NumPy raises truth values to a power in 8 bits: convert them to floats first")
    return pointwise("pow", input, exponent)


def _as_total(value: object) -> Total:
    """Treat a constant as a total, so that it can be combined with one."""
    if isinstance(value, Total):
        return value
    if varies(term := numeric(value)) or array(value).shape or CLASS.name in term.symbols:
        raise Unreadable("this makes one forecast's score depend on the rest of its batch")
    return Total(term, 0)
