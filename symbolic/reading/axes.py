"""The operations that run along an array's axes: sums, softmax, indexing and changes of shape.

Their arguments have the libraries' own names, so a keyword that is not modelled is refused.
"""

from dataclasses import dataclass, replace
from functools import reduce

from ..categories import INDEX, K, at, folded
from ..functions import minus, over
from ..terms import MINUS_ONE, ONE, ZERO, Term, node, number, substitute, subterms, symbol
from . import values
from .softmax import LARGEST_LOGIT, tidied
from .values import BATCH, BUT_LAST, CLASS, LOGITS, OUTCOME, SIZE, Array, Total, Unreadable, array, numeric, rational

LABEL, ONE_HOT, PROBABILITY = folded("add", [OUTCOME, MINUS_ONE]), at("r", CLASS), at("p", CLASS)
ROWS = values.Listed(values.EACH, BATCH)  # the value of range(N) or arange(N)
WHOLE, CUT = slice(None), slice(-1)
LAST = Array(MINUS_ONE)


@dataclass(frozen=True)
class Identity:
    """An identity matrix, whose rows are one-hot outcomes."""

    size: object


def lengths(input: object) -> tuple[object, ...]:
    """Return an array's `shape`, as the code sees it."""
    return values.Tuple(SIZE if axis is BATCH else Array(axis) for axis in array(input).shape)


def dimensions(input: object) -> Array:
    return Array(number(len(array(input).shape)), memory=values.NO_MEMORY)


def count(input: object) -> object:
    """Return the number of entries in an array."""
    return reduce(values.multiply, (Array(ONE), *lengths(input)))


def axis_of(length: object) -> Term:
    """Return the axis that has this length. For a fixed number, the reader checks later that it is 1 or K."""
    if length == SIZE:
        return BATCH
    if (fixed := rational(length)) is not None and fixed.q == 1:
        return number(fixed)
    if numeric(length) not in (K, BUT_LAST):
        raise Unreadable("a length must be that of the batch, or the number of classes")
    return numeric(length)


def position(axis: object, rank: int) -> int:
    """Return the place, counted from 0, of the axis that an argument such as `axis=-1` names."""
    place = rational(axis)
    if place is None or array(axis).is_float or values.is_condition(axis) or not -rank <= place < rank:
        raise Unreadable("the array has no such axis")
    return int(place) % rank


def reduced(is_sum: bool, input: object, axis: object = None, keepdim: object = None, **named: object) -> object:
    """Return a sum or a mean. If it runs over the batch, it is a `Total`."""
    axis, keepdim = named.pop("dim", axis), _is_set(named.pop("keepdims", keepdim))
    if named:
        raise Unreadable(f"the argument {min(named)} is not modelled")
    if isinstance(input, Total) and axis is None:
        return input
    term, shape = numeric(input), list(array(input).shape)
    places = range(len(shape)) if axis is None else [position(axis, len(shape))]
    gone = {shape[place] for place in places}
    for classes in gone - {BATCH, ONE}:
        term = _summed(term, classes) if is_sum else over(_summed(term, classes), classes)
    for place in reversed(places):
        shape[place : place + 1] = [ONE] if keepdim else []
    if BATCH not in gone:
        return Array(term, tuple(shape), array(input).is_float or not is_sum)
    if shape:
        raise Unreadable("this runs down the batch, so one forecast's score could depend on the rest of its batch")
    return Total(ONE if rational(term) == 1 else term, 1 if is_sum else 0)


def dot(a: object, b: object) -> object:
    if len(array(a).shape) != 1 or array(a).shape != array(b).shape or all(map(values.may_be_bool, (a, b))):
        raise Unreadable("a dot product is known only of two flat arrays of numbers")
    return reduced(True, values.multiply(a, b))


def _summed(term: Term, last: Term = K) -> Term:
    return node("Sum", _at_class(term, INDEX), INDEX, ONE, last)


def _at_class(term: Term, place: Term) -> Term:
    """Return the entry of an array's term for one class."""
    may_not_exist = place.symbols <= {K.name} and place not in (ONE, number(2), K, folded("add", [K, MINUS_ONE]))
    if may_not_exist and any(CLASS in part.args and part.op != "at" for part in subterms(term)):
        raise Unreadable("there may be no class with this number")  # An entry such as p[4] is checked later.
    return substitute(term, {CLASS: place})


def _is_set(flag: object) -> bool:
    if flag is not None and (not values.is_condition(flag) or rational(flag) is None):
        raise Unreadable("keepdim must be True or False")
    return flag is not None and rational(flag) == 1


def _along_classes(input: object, axis: object, dim: object = None) -> Term:
    """Return an array's term, after checking that the axis is that of the classes. No axis means every axis."""
    shape, axis = array(input).shape, dim if axis is None else axis
    if shape[-1:] != (K,) or (len(shape) > 1 if axis is None else position(axis, len(shape)) != len(shape) - 1):
        raise Unreadable("this must run over the classes of each forecast, and not over the batch")
    return numeric(input)


def _per_forecast(term: Term, input: object, keepdim: object = None, keepdims: object = None) -> Array:
    """Return the result of reducing the input over its classes, with that axis dropped or kept."""
    shape = array(input).shape[:-1]
    return Array(term, (*shape, ONE) if _is_set(keepdim) or _is_set(keepdims) else shape, array(input).is_float)


def softmax(input: object, axis: object = None, *, dim: object = None) -> Array:
    weight = node("exp", _along_classes(input, axis, dim))
    return Array(tidied(over(weight, _summed(weight))), array(input).shape, is_float=True)


def log_softmax(input: object, axis: object = None, *, dim: object = None) -> Array:
    shares = softmax(input, axis, dim=dim)
    return replace(shares, term=node("log", shares.term))


def logsumexp(input: object, axis: object = None, *, dim: object = None, **kept: object) -> Array:
    return _per_forecast(node("log", _summed(node("exp", _along_classes(input, axis, dim)))), input, **kept)


def cumsum(input: object, axis: object = None, *, dim: object = None) -> Array:
    def running(term: Term) -> Term:
        varying = [arg for arg in term.args if CLASS.name in arg.symbols]
        if term in (PROBABILITY, ONE_HOT):
            return at(term.args[0].name.upper(), CLASS)
        if (term.op == "add" and len(varying) == len(term.args)) or (term.op == "mul" and len(varying) == 1):
            return node(term.op, *[running(arg) if arg in varying else arg for arg in term.args])
        raise Unreadable("a running sum is known only of the probabilities and of the one-hot outcome")

    return Array(running(tidied(_along_classes(input, axis, dim))), array(input).shape, array(input).is_float)


def norm(input: object, order: object = None, axis: object = None, **named: object) -> Array:
    order, entry = named.pop("p", named.pop("ord", order)), _along_classes(input, axis, named.pop("dim", None))
    if (power := number(2).value if order is None else rational(order)) is None or power < 1:
        raise Unreadable("a norm's order must be a number, and at least 1")
    whole = _summed(node("pow", entry if power == 2 else node("Abs", entry), number(power)))
    return _per_forecast(node("sqrt", whole) if power == 2 else node("pow", whole, number(1 / power)), input, **named)


def extreme(op: str, input: object, axis: object = None, *, dim: object = None, **kept: object) -> Array:
    """Return the largest or the smallest entry over the classes, or its place. `op` is Max, Min, argmax or argmin."""
    entry, is_place = tidied(_along_classes(input, axis, dim)), op.startswith("arg")
    if is_place and entry in (PROBABILITY, node("log", PROBABILITY), node("at", LOGITS, CLASS)):
        term = minus(node(op, symbol("p")), ONE)
    elif (op, entry) in (("argmax", ONE_HOT), ("Max", node("at", LOGITS, CLASS))):
        term = LABEL if is_place else LARGEST_LOGIT
    elif entry is PROBABILITY:
        term = node(op, symbol("p"))
    else:
        raise Unreadable(f"{op.lower()} is known only of the probabilities themselves")
    return replace(_per_forecast(term, input, **kept), is_float=not is_place)


def one_hot(label: object, num_classes: object = None) -> Array:
    if num_classes is None or not set(array(label).shape) <= {BATCH, ONE} or CLASS.name in numeric(label).symbols:
        raise Unreadable("one_hot needs a label for each forecast, and the number of classes")
    if rational(label) not in (None, 0, 1, -1, -2):  # Out of range, one library raises, one clamps and one gives zeros.
        raise Unreadable("there may be no class with this number")
    place = _place_of(label)
    term = ONE_HOT if place is OUTCOME else numeric(Array(node("==", CLASS, place)))
    return Array(term, (*array(label).shape, _of_classes(num_classes)))


def arange(size: object, *, device: object = None) -> object:
    return ROWS if size == SIZE else Array(minus(CLASS, ONE), (_of_classes(size),))


def _of_classes(length: object) -> Term:
    if (axis := axis_of(length)) in (BATCH, BUT_LAST, ONE):
        raise Unreadable("this length must be the number of classes")
    return axis


def _place_of(index: object) -> Term:
    """Return the outcome, from 1 to K, that a Python index picks."""
    fixed = rational(index)
    place = folded("add", [numeric(index), ONE, K if fixed is not None and fixed < 0 else ZERO])
    is_class = fixed is not None or place in (OUTCOME, CLASS) or place.op in ("argmax", "argmin")
    if not is_class or array(index).is_float or values.may_be_bool(index):
        raise Unreadable("the index must be one class. One beside the outcome may not exist, or may wrap round")
    return place


def gathered(input: object, index: object, axis: object) -> Array:
    """Pick one class in each row, as `gather` and `take_along_axis` do."""
    if array(index).shape != (*array(input).shape[:-1], ONE):
        raise Unreadable("the index must have one column, with a class for each forecast")
    term = _at_class(_along_classes(input, axis), _place_of(index))
    return Array(term, array(index).shape, array(input).is_float, may_be_bool=values.may_be_bool(input))


def indexed(table: Array, keys: list[object]) -> Array:
    """Index an array, as in `table[:, None]`, `table[..., :-1]`, `table[y]` and `table[arange(N), y]`."""
    if keys[:1] == [...]:
        keys = [WHOLE] * (len(table.shape) - sum(key is not None for key in keys[1:])) + keys[1:]
    term, axes, shape = table.term, list(table.shape), list[Term]()
    for key in keys:
        axis = ONE if key is None else axes.pop(0) if axes else None
        if axis and (key is None or key == WHOLE or (key == ROWS and axis is BATCH and not shape)):
            shape.append(axis)
        elif key == CUT and axis is K:
            shape.append(BUT_LAST)
        elif axis is K and isinstance(key, Array) and key.shape in ((), (BATCH,) if keys[:-1] == [ROWS] else ()):
            values.broadcast(key, Array(ZERO, tuple(shape)))
            term = _at_class(term, _place_of(key))
        elif not ((key is values.EACH and axis is BATCH) or (axis is ONE and key == Array(ZERO))):
            raise Unreadable("an array can be indexed only by one class for each forecast. For a mask, use `where`")
    return replace(table, term=term, shape=(*shape, *axes))


def reshaped(input: object, *sizes: object) -> Array:
    """Give an array another shape. Only axes of length 1 may be added or removed."""
    if not sizes:
        raise Unreadable("this needs a shape")
    sizes = sizes[0] if len(sizes) == 1 and isinstance(sizes[0], tuple) else sizes
    shape, long_axes = list(map(axis_of, sizes)), [axis for axis in array(input).shape if axis is not ONE]

    def long_ones() -> list[Term]:
        return [K if axis.op == "num" and axis.value > 1 else axis for axis in shape if axis is not ONE]

    if MINUS_ONE in shape:
        shape[shape.index(MINUS_ONE)] = next((axis for axis in long_axes if axis not in long_ones()), ONE)
    if long_ones() != long_axes:
        raise Unreadable("this shape mixes forecasts or classes that were apart")
    return replace(array(input), shape=tuple(shape))


def squeezed(input: object, axis: object = None, *, dim: object = None) -> Array:
    shape, axis = array(input).shape, dim if axis is None else axis
    places = range(len(shape)) if axis is None else [position(axis, len(shape))]
    if any(shape[place] is BUT_LAST for place in places):
        raise Unreadable("with two outcomes, this would also remove the axis of the classes but the last")
    return replace(array(input), shape=tuple(x for i, x in enumerate(shape) if x is not ONE or i not in places))


def widened(input: object, axis: object = None, *, dim: object = None) -> Array:
    """Add an axis of length 1, as `unsqueeze` and `expand_dims` do."""
    shape = array(input).shape
    place = position(dim if axis is None else axis, len(shape) + 1)
    return replace(array(input), shape=(*shape[:place], ONE, *shape[place:]))
