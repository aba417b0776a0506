"""The functions of Python, NumPy, SciPy, PyTorch and JAX that the reader knows, and what each does to values.

Their arguments have the libraries' own names, so a keyword that is not modelled is refused. The tests compare every
entry with the real function.
"""

import ast
from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce

from ..functions import TRUE, minus, negative, over
from ..terms import HALF, INFINITY, ONE, PI, ZERO, P, R, Term, node, number, substitute
from . import axes, values
from .axes import LAST
from .softmax import LARGEST_LOGIT
from .values import (
    OF_REPORT,
    Array,
    Listed,
    Named,
    Total,
    Unreadable,
    array,
    may_lack_a_value,
    numeric,
    pointwise,
    rational,
)

Meaning = Callable[..., object]
FLOAT, DEVICE = Named("builtins.float"), Named("torch.device")
DETACHED = "detached"  # This operation marks a part that became a plain number, and so lost its gradient.
_ZERO, _ONE, _TWO = Array(ZERO), Array(ONE), Array(number(2))
_LOWEST_LOG = number(-100)  # PyTorch's binary cross-entropy clamps each logarithm here.
_MOST_DECIMALS = 20
_INFINITIES = {"inf": Array(INFINITY), "-inf": Array(negative(INFINITY))}


def _float(term: Term) -> Array:
    return Array(term, (), True, values.NO_MEMORY)


def _unary(make: str | Callable[[Term], Term]) -> Meaning:
    return lambda input: pointwise(make, input)


def _binary(make: str | Callable[[Term, Term], Term]) -> Meaning:
    return lambda input, other: pointwise(make, input, other)


def _compared(op: str, input: object, other: object) -> Array:
    return values.compare(op, array(input), array(other))


def _builtin_extreme(op: str, first: object, *others: object) -> object:
    """Python's own `max` and `min`."""
    if op == "Max" and {first, *others} == {values.SIZE, _ONE}:
        return values.SIZE  # The batch is not empty.
    if not others and not (isinstance(first, tuple) and first):
        return axes.extreme(op, first)
    if (found := pointwise(op, *(first if isinstance(first, tuple) else [first]), *others)).shape:
        raise Unreadable("Python's max and min do not compare arrays entry by entry")
    parts = list(values.parts_of([first, *others]))  # They return one of these, and not a copy.
    is_float, may_be_bool = all(array(x).is_float for x in parts), any(map(values.may_be_bool, parts))
    return Array(found.term, (), is_float, values.memory_of(parts), may_be_bool)


def _extreme_of_numbers(op: str, input: object, other: object) -> object:
    """`fmax` and `fmin`."""
    return pointwise(op, input, other)


def drops_nan(meaning: Meaning) -> bool:
    """Tell whether a function or a method is a maximum or a minimum that may pass over a NaN."""
    return getattr(meaning, "func", None) in (_builtin_extreme, _extreme_of_numbers)


def _torch_extreme(op: str, input: object, dim: object = None, **kept: object) -> object:
    """PyTorch's `max` and `min`. A tensor in second place is compared with, and an integer is an axis."""
    if dim is not None and (array(dim).is_float or array(dim).shape or not array(input).shape):
        return _binary(op)(input, dim, **kept)
    if dim is not None and (array(dim).memory or rational(dim) is None):
        raise Unreadable("this may be an axis, or a tensor to compare with")
    best = axes.extreme(op, input, dim, **kept)
    return best if dim is None else (best, axes.extreme(f"arg{op.lower()}", input, dim, **kept))


def _extreme_method(op: str, input: object, **named: object) -> object:
    """An array's `max` and `min`. The axis must be a keyword, whose name tells PyTorch's meaning from NumPy's."""
    return _torch_extreme(op, input, **named) if "dim" in named else axes.extreme(op, input, **named)


def is_extreme_method(meaning: Meaning) -> bool:
    return getattr(meaning, "func", None) is _extreme_method


def is_whole(term: Term) -> bool:
    """Tell whether a term is plainly an integer, whatever the report and the outcome are."""
    parts = term.args[::2] if term.op == "Piecewise" else term.args if term.op in ("add", "mul") else ()
    return term in (R, values.OUTCOME, axes.ONE_HOT) or term.is_integer or (bool(parts) and all(map(is_whole, parts)))


def _rounded(op: str, input: object) -> Array:
    found = pointwise(lambda x: x if is_whole(x) else node(op, x), input)
    # Some versions of NumPy round an array of integers to that same array.
    return replace(found, is_float=False, memory=found.memory if array(input).is_float else array(input).memory)


def _round(input: object, ndigits: object = _ZERO, *, decimals: object = None) -> object:
    places = rational(ndigits if decimals is None else decimals)
    if places is None or places.q != 1 or abs(places) > _MOST_DECIMALS:
        raise Unreadable("the number of decimals must be a small whole number")
    whole = _rounded("round", input)
    return replace(pointwise("round", input, Array(number(places))), memory=whole.memory) if places else whole


def _clip(input: object, min: object = None, max: object = None, **named: object) -> object:
    ends = ("Max", named.pop("a_min", min)), ("Min", named.pop("a_max", max))
    if named or all(end is None for _, end in ends):
        raise Unreadable("a clip is known with an end or two, and no other argument")
    for op, end in ends:
        input = input if end is None else pointwise(op, input, end)
    return input


def _logit(input: object, eps: object = None) -> object:
    if eps is not None and ((fixed := rational(eps)) is None or fixed > HALF.value):
        raise Unreadable("eps must be a fixed number, and at most 1/2")
    chance = input if eps is None else _clip(input, eps, values.subtract(_ONE, eps))
    return pointwise(lambda x: node("log", over(x, minus(ONE, x))), chance)


def _times_log(op: str, x: Term, y: Term) -> Term:
    """Return x·log(y) as `xlogy` defines it, which is 0 wherever x is, unless y is NaN."""
    zero = node("mul", ZERO, y) if may_lack_a_value(y) else ZERO
    return node("Piecewise", zero, node("==", x, ZERO), node("mul", x, node(op, y)), TRUE)


def _where(condition: object, input: object, other: object) -> object:
    test = values.truth(array(condition))
    if not test.shape and values.may_be_bool(input) != values.may_be_bool(other):
        raise Unreadable("this mixes a truth value with a number: convert it to a float first")
    found = values.choose(Array(test.term, values.broadcast(test, array(input), array(other))), input, other)
    return replace(array(found), memory=values.new_memory())


def _select(condlist: object, choicelist: object, default: object = _ZERO) -> object:
    """Return the first choice whose condition holds, as `np.select` does."""
    if not (isinstance(condlist, tuple) and isinstance(choicelist, tuple) and len(condlist) == len(choicelist)):
        raise Unreadable("the conditions and the choices must be lists of one length")
    for test, choice in zip(reversed(condlist), reversed(choicelist), strict=True):
        default = _where(test, choice, default)
    return default


def _place_in(op: str, a: object, x: object) -> object:
    """Return the place at which x would be inserted in the rising list `a`, as `bisect` does."""
    cuts = [cut for each in a if (cut := rational(each)) is not None] if isinstance(a, tuple) else []
    if not (isinstance(a, tuple) and a) or len(cuts) < len(a) or cuts != sorted(cuts):
        raise Unreadable("the list must hold fixed numbers that rise")
    *places, last = (Array(number(place)) for place in range(len(a) + 1))
    return _select(tuple(values.compare(op, x, cut) for cut in a), tuple(places), last)


def _is_close(a: object, b: object, rtol: object = Array(ONE / 10**5), atol: object = Array(ONE / 10**8)) -> Array:
    if may_lack_a_value(numeric(a)) or may_lack_a_value(numeric(b)):
        raise Unreadable("one of these could be infinite, and then it is close only to itself")
    room = values.add(atol, values.multiply(rtol, _unary("Abs")(b)))
    return values.compare("<=", _unary("Abs")(values.subtract(a, b)), room)


def _is_finite(input: object) -> Array:
    if numeric(input) not in (P, R, axes.LABEL) and numeric(input).op != "at":
        raise Unreadable("only the report and the outcome themselves are known to be finite")
    return Array(TRUE, array(input).shape)


def _is_infinite(input: object) -> Array:
    return values.logical("not", _is_finite(input))


def asks_if_finite(meaning: Meaning) -> bool:
    """Tell whether a function or a method is `isfinite` or `isinf`, which are read as if no report were infinite."""
    return getattr(meaning, "func", meaning) in (_is_finite, _is_infinite)


def _sum(items: object) -> object:
    return reduce(values.add, (_ZERO, *items)) if isinstance(items, tuple) else axes.reduced(True, items, _ZERO)


def _length(items: object) -> object:
    if isinstance(items, tuple | dict):
        return Array(number(len(items)), memory=values.NO_MEMORY)
    return _shape_of(Array(ZERO, (items.axis,)) if isinstance(items, Listed) else items, _ZERO)


def _shape_of(input: object, dim: object = None) -> object:
    return axes.lengths(input) if dim is None else axes.lengths(input)[axes.position(dim, len(array(input).shape))]


def as_list(items: object) -> Listed:
    """Return an array as a list along its first axis, which is what a loop over it sees."""
    if isinstance(items, Listed):
        return items
    if not (isinstance(items, Array) and items.shape):
        raise Unreadable("a loop must be over a fixed table, the examples of a batch or the classes of a forecast")
    return Listed(replace(items, shape=items.shape[1:]), items.shape[0])


def dtype_of(input: object) -> Named:
    """Return an array's type, as far as the source fixes it."""
    if values.is_condition(input):
        return Named("builtins.bool")
    if values.may_be_bool(input):
        raise Unreadable("this may hold truth values or numbers: convert it to floats first")
    return FLOAT if isinstance(input, Array) and input.is_float else Named("a type that may be an integer")


def _converted(input: object, dtype: object = None, *, device: object = None) -> object:
    """Convert an array to a type. Floats of 32 bits or more are taken as reals, and such integers as unbounded."""
    if isinstance(input, tuple) and (len(input) == 1 or any(map(values.is_condition, input))):
        raise Unreadable("an array made from a list is read as that list, so it must hold several numbers")
    if not isinstance(input, tuple | Total):
        array(input)
    if dtype in (None, DEVICE, "cpu", "cuda"):
        return values.FixedArray(map(_converted_row, input)) if isinstance(input, tuple) else input
    kind = dtype.path.rpartition(".")[2] if isinstance(dtype, Named) else dtype
    if kind in ("float", "double", "float32", "float64"):
        return (
            input if isinstance(input, Total) else Array(numeric(input), array(input).shape, True, array(input).memory)
        )
    if kind in ("int", "long", "int32", "int64") or (dtype == dtype_of(_ZERO) and is_whole(numeric(input))):
        return replace(_rounded("trunc", _converted(input, FLOAT)), memory=array(input).memory)
    if kind in ("bool", "bool_"):
        return replace(values.truth(array(input)), memory=array(input).memory)
    raise Unreadable("the type must be fixed by the source, as bool, or a float or an integer of at least 32 bits")


def _converted_row(entry: object) -> object:
    return _converted(entry) if isinstance(entry, tuple | str | None) else entry


def _to(input: object, *targets: object, dtype: object = None, device: object = None) -> object:
    """PyTorch's `to` and `type_as`, whose arguments are devices, types, or tensors whose type is copied."""
    if any(isinstance(each, Array) for each in targets[1:]):
        raise Unreadable("give `non_blocking` and `copy` by name")
    for target in (*targets, dtype):
        input = _converted(input, dtype_of(target) if isinstance(target, Array | Total) else target)
    return input


def _copied(input: object, dtype: object = None, *, device: object = None) -> object:
    found = _converted(input, dtype)
    return replace(found, memory=values.new_memory()) if isinstance(found, Array) else found


def _filled(entry: Term, size: object, *, dtype: object = FLOAT, device: object = None) -> object:
    shape = tuple(map(axes.axis_of, size if isinstance(size, tuple) else [size]))
    return _converted(Array(entry, shape), dtype)


def _filled_like(entry: Term, input: object, *, dtype: object = None, device: object = None) -> object:
    return _filled(entry, axes.lengths(input), dtype=dtype or dtype_of(input))


def without_gradient(input: object) -> object:
    """Refuse to stop a gradient of the report. The largest logit may be detached, since it cancels anyway."""
    if any(part.term.symbols & OF_REPORT and part.term is not LARGEST_LOGIT for part in values.parts_of(input)):
        raise Unreadable("this stops a gradient, so training may not optimise the value that the code computes")
    return input


def detached(input: object) -> object:
    """Mark a tensor's value as a plain number. The reading is refused later if only part of its result is so marked."""
    if isinstance(input, tuple):
        return type(input)(map(detached, input))
    if isinstance(input, Array | Total) and input.term.symbols & OF_REPORT and not values.is_condition(input):
        return replace(input, term=node(DETACHED, input.term))
    return input


def _plain(input: Array | Total) -> object:
    return detached(replace(input, memory=values.NO_MEMORY))


def _item(input: object) -> object:
    return _plain(input if isinstance(input, Total) else axes.squeezed(input))


def _to_list(input: object) -> Listed:
    if len(array(input).shape) > 1:
        raise Unreadable("only a flat array can be made a list")
    return as_list(_plain(array(input)))


def gives_plain_number(path: str) -> bool:
    """Tell whether a library's function takes and gives single Python numbers, which carry no gradient."""
    return path in (FLOAT.path, "builtins.int", "builtins.bool") or path.startswith(("math.", "statistics."))


def attached(term: Term) -> Term:
    """Remove the marks that `detached` made."""
    return substitute(term, {}, lambda op, *args: args[0] if op == DETACHED else node(op, *args))


def _mixed(target: Term, if_one: Term, if_zero: Term) -> Term:
    """Weigh the loss for each outcome by a target, which may be a fraction."""
    return node("add", node("mul", target, if_one), node("mul", minus(ONE, target), if_zero))


def _with_reduction(loss: object, reduction: object, weight: object = None) -> object:
    if reduction not in ("none", "mean", "sum"):
        raise Unreadable("the reduction must be 'none', 'mean' or 'sum'")
    loss = loss if weight is None else values.multiply(weight, loss)
    return loss if reduction == "none" else axes.reduced(reduction == "sum", loss)


def _bce(input: object, target: object, weight: object = None, *, reduction: object = "mean") -> object:
    def loss(p: Term, hit: Term) -> Term:
        return negative(_mixed(hit, *(node("Max", node("log", x), _LOWEST_LOG) for x in (p, minus(ONE, p)))))

    return _with_reduction(pointwise(loss, input, target), reduction, weight)


def _bce_with_logits(
    input: object, target: object, weight: object = None, *, reduction: object = "mean", pos_weight: object = None
) -> object:
    one = values.multiply(pos_weight or _ONE, _unary("softplus")(values.opposite(input)))
    return _with_reduction(pointwise(_mixed, target, one, _unary("softplus")(input)), reduction, weight)


def _mse(input: object, target: object, *, reduction: object = "mean") -> object:
    return _with_reduction(values.power(values.subtract(input, target), _TWO), reduction)


def _l1(input: object, target: object, *, reduction: object = "mean") -> object:
    return _with_reduction(_unary("Abs")(values.subtract(input, target)), reduction)


def _huber(input: object, target: object, reduction: object = "mean", delta: object = _ONE) -> object:
    def loss(gap: Term, edge: Term) -> Term:
        inner, outer = node("mul", HALF, gap, gap), node("mul", edge, minus(gap, node("mul", HALF, edge)))
        return node("Piecewise", inner, node("<", gap, edge), outer, TRUE)

    return _with_reduction(pointwise(loss, _l1(input, target, reduction="none"), delta), reduction)


def _smooth_l1(input: object, target: object, *, reduction: object = "mean", beta: object = _ONE) -> object:
    absolute = _l1(input, target, reduction="none")
    if rational(beta) == 0:
        return _with_reduction(absolute, reduction)
    scaled = values.divide(_huber(input, target, "none", beta), beta)
    return _with_reduction(values.choose(values.compare("==", beta, _ZERO), absolute, scaled), reduction)


def _one_hot_of_jax(x: object, num_classes: object) -> Array:
    if (rational(x) or 0) < 0:
        raise Unreadable("here a negative label does not count from the end")
    return axes.one_hot(x, num_classes)


def _with_classes_second(input: object) -> object:
    if len(array(input).shape) > 2:
        raise Unreadable("with more than two axes, PyTorch takes the second for the classes, and not the last")
    return input


def _nll(
    input: object, target: object, weight: object = None, *, reduction: object = "mean", ignore_index: object = LAST
) -> object:
    if weight is not None or (rational(ignore_index) or 0) >= 0:
        raise Unreadable("class weights, and an ignore_index that could be a class, are not modelled")
    picked = axes.squeezed(axes.gathered(_with_classes_second(input), axes.widened(target, LAST), LAST), LAST)
    return _with_reduction(values.opposite(picked), reduction)


def _cross_entropy(
    input: object, target: object, *, reduction: object = "mean", label_smoothing: object = _ZERO, **named: object
) -> object:
    logs = axes.log_softmax(_with_classes_second(input), LAST)
    if array(target).shape == logs.shape and not any(named.values()):
        loss = values.opposite(axes.reduced(True, values.multiply(target, logs), LAST))
    else:
        loss = _nll(logs, target, reduction="none", **named)
    if (fixed := rational(label_smoothing)) is None or fixed < 0:  # PyTorch ignores a negative one.
        label_smoothing = _clip(label_smoothing, _ZERO)
    if rational(label_smoothing) != 0:
        uniform = values.multiply(label_smoothing, axes.reduced(False, logs, LAST))
        loss = values.subtract(values.multiply(values.subtract(_ONE, label_smoothing), loss), uniform)
    return _with_reduction(loss, reduction)


def reduces(meaning: Meaning) -> bool:
    """Tell whether a function or a method would take a mean, a sum or a count over a batch, if it were given one."""
    losses = _bce, _bce_with_logits, _mse, _l1, _huber, _smooth_l1
    return getattr(meaning, "func", meaning) in (axes.reduced, axes.count, *losses)


def _layer(path: str, **settings: object) -> Named:
    """Build a PyTorch layer, which is its function with some keywords already given."""
    return Named(f"torch.nn.functional.{path}", tuple(settings.items()), is_layer=True)


_COMPARISONS = {"eq equal": "==", "ne not_equal": "!=", "gt greater": ">", "lt less": "<"}
_COMPARISONS |= {"ge greater_equal": ">=", "le less_equal": "<="}
# What a name means in every library that has it, unless `_EXCEPTIONS` says otherwise. Spellings may share an entry.
_SPELLINGS: dict[str, object] = {
    **{x: _unary(x) for x in ("sqrt", "exp", "expm1", "log", "log2", "log10", "log1p", "sign", "erf", "erfc")},
    **{x: _unary(x) for x in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "softplus")},
    **{f"a{x} arc{x}": _unary(f"a{x}") for x in ("sin", "cos", "tan", "sinh", "tanh")},
    **{names: partial(_compared, op) for names, op in _COMPARISONS.items()},
    **{x: partial(_converted, dtype=x) for x in ("float", "double", "float32", "float64", "int", "long", "bool")},
    **{"pi": _float(PI), "e": _float(node("exp", ONE)), "inf": _float(INFINITY)},
    **{"floor": partial(_rounded, "floor"), "ceil": partial(_rounded, "ceiling"), "trunc": partial(_rounded, "trunc")},
    **{"add": values.add, "subtract sub": values.subtract, "multiply mul": values.multiply, "pow power": values.power},
    **{"divide div true_divide": values.divide, "negative neg": values.opposite, "abs fabs absolute": _unary("Abs")},
    **{"maximum": _binary("Max"), "minimum": _binary("Min"), "clip clamp": _clip, "round around": _round},
    **{f"f{op.lower()}": partial(_extreme_of_numbers, op) for op in ("Max", "Min")},
    **{"where": _where, "select": _select, "isclose": _is_close, "isfinite": _is_finite, "logit": _logit},
    **{"sum": partial(axes.reduced, True), "mean average": partial(axes.reduced, False), "fsum": _sum, "dot": axes.dot},
    **{"max amax": partial(axes.extreme, "Max"), "min amin": partial(axes.extreme, "Min"), "cumsum": axes.cumsum},
    **{"argmax": partial(axes.extreme, "argmax"), "argmin": partial(axes.extreme, "argmin"), "norm": axes.norm},
    **{"softmax": axes.softmax, "log_softmax": axes.log_softmax, "logsumexp": axes.logsumexp, "one_hot": axes.one_hot},
    **{"reshape view": axes.reshaped, "squeeze": axes.squeezed, "unsqueeze expand_dims": axes.widened},
    **{"zeros": partial(_filled, ZERO), "ones": partial(_filled, ONE), "arange": axes.arange, "len": _length},
    **{"zeros_like": partial(_filled_like, ZERO), "ones_like": partial(_filled_like, ONE), "size": _shape_of},
    **{"asarray as_tensor": _converted, "array astype": _copied, "to type_as": _to, "numel": axes.count},
    **{"binary_cross_entropy": _bce, "binary_cross_entropy_with_logits": _bce_with_logits, "mse_loss": _mse},
    **{"l1_loss": _l1, "huber_loss": _huber, "smooth_l1_loss": _smooth_l1, "nll_loss": _nll},
    **{"cross_entropy": _cross_entropy, "detach stop_gradient": without_gradient, "item": _item},
    **{"xlogy": _binary(partial(_times_log, "log")), "xlog1py": _binary(partial(_times_log, "log1p"))},
    **{"bisect bisect_right": partial(_place_in, "<"), "bisect_left searchsorted": partial(_place_in, "<=")},
    "digitize": lambda x, bins: _place_in("<", bins, x),
    "rint": partial(_rounded, "round"),
    "square": lambda input: values.power(input, _TWO),
    "exp2": _unary(lambda x: node("pow", number(2), x)),
    "rsqrt": _unary(lambda x: node("pow", x, -HALF)),
    "hypot": _binary(lambda a, b: node("sqrt", node("add", *(node("pow", x, number(2)) for x in (a, b))))),
    "logaddexp": _binary(lambda a, b: node("log", node("add", node("exp", a), node("exp", b)))),
    "sigmoid expit": _unary("sigmoid"),
    "logsigmoid log_sigmoid log_expit": _unary(lambda x: negative(node("softplus", negative(x)))),
    "relu": _unary(lambda x: node("Max", x, ZERO)),
    "clamp_min": lambda input, min: _clip(input, min),
    "clamp_max": lambda input, max: _clip(input, None, max),
    "isnan": lambda input: _is_infinite(input),
    "isinf": _is_infinite,
    "logical_not": lambda input: values.logical("not", array(input)),
    "logical_and": lambda input, other: values.logical("and", array(input), array(other)),
    "logical_or": lambda input, other: values.logical("or", array(input), array(other)),
    "gather": lambda input, dim, index: axes.gathered(input, index, dim),
    "take_along_axis": lambda arr, indices, axis: axes.gathered(arr, indices, axis),
    "eye": lambda size, *, device=None: axes.Identity(size),
    "flatten ravel": lambda input: axes.reshaped(input, LAST),
    "contiguous cpu": lambda input: input,
    "clone copy": lambda input: _copied(input),
    "tensor": lambda data, dtype=None, device=None: detached(_copied(data, dtype)),
    "tolist": _to_list,
    "list": lambda items: tuple(items) if isinstance(items, tuple) else as_list(items),
    "dim": axes.dimensions,
    "fmean": lambda data: values.divide(_sum(data), _length(data)),
}
_MEANINGS = {name: meaning for names, meaning in _SPELLINGS.items() for name in names.split()}

_ELEMENTARY = "sqrt exp exp2 expm1 log log2 log10 log1p sin cos tan sinh cosh tanh asin acos atan asinh atanh pow"
_ELEMENTARY += " floor ceil trunc isfinite isnan isinf"
_OF_ARRAYS = f"""{_ELEMENTARY} arcsin arccos arctan arcsinh arctanh abs absolute sign square negative add subtract
    multiply divide true_divide maximum minimum fmax fmin clip round hypot logaddexp isclose logical_not logical_and
    logical_or not_equal greater less greater_equal less_equal sum mean dot cumsum max min amax amin argmax argmin
    reshape squeeze ravel"""
_MAKERS = "pi e inf where zeros ones zeros_like ones_like arange eye"
_OF_NUMPY = f"""{_OF_ARRAYS} {_MAKERS} fabs power around rint equal average select expand_dims take_along_axis copy
    array asarray float32 float64"""
_OF_TENSORS = f"""{_OF_ARRAYS} neg sub mul div clamp clamp_min clamp_max rsqrt eq ne gt lt ge le erf erfc sigmoid logit
    relu xlogy softmax log_softmax logsumexp norm gather unsqueeze flatten clone detach numel"""
_SPECIAL = "expit logit erf erfc xlogy xlog1py softmax log_softmax logsumexp"
_LAYERS = {"BCELoss": "binary_cross_entropy", "BCEWithLogitsLoss": "binary_cross_entropy_with_logits"}
_LAYERS |= {"MSELoss": "mse_loss", "L1Loss": "l1_loss", "HuberLoss": "huber_loss", "SmoothL1Loss": "smooth_l1_loss"}
_LAYERS |= {"CrossEntropyLoss": "cross_entropy", "NLLLoss": "nll_loss", "Sigmoid": "sigmoid"}
_LAYERS |= {"LogSigmoid": "logsigmoid", "Softmax": "softmax", "LogSoftmax": "log_softmax"}
_NAMES = {
    "builtins": "abs pow round int bool list len",
    "math": f"{_ELEMENTARY} pi e inf fabs erf erfc hypot fsum",
    "statistics": "fmean",
    "bisect": "bisect bisect_left bisect_right",
    "numpy": f"{_OF_NUMPY} searchsorted digitize",
    "numpy.linalg": "norm",
    "scipy.special": f"{_SPECIAL} log_expit",
    "torch": f"{_OF_TENSORS} {_MAKERS} tensor as_tensor",
    "torch.linalg": "norm",
    "torch.special": _SPECIAL,
    "torch.nn.functional": f"relu softplus one_hot {' '.join(_LAYERS.values())}",
    "jax.numpy": _OF_NUMPY,
    "jax.numpy.linalg": "norm",
    "jax.lax": "stop_gradient",
    "jax.nn": "sigmoid log_sigmoid relu softplus logsumexp",
    "jax.scipy.special": _SPECIAL,
}
_EXCEPTIONS: dict[str, object] = {
    **{f"builtins.{op.lower()}": partial(_builtin_extreme, op) for op in ("Max", "Min")},
    **{f"torch.{op.lower()}": partial(_torch_extreme, op) for op in ("Max", "Min")},
    **{f"torch.nn.{name}": partial(_layer, path) for name, path in _LAYERS.items()},
    "builtins.float": lambda x: _copied(_INFINITIES.get(x, x) if isinstance(x, str) else x, FLOAT),
    "builtins.sum": _sum,
    "math.log": lambda x, base=None: values.divide(_unary("log")(x), _ONE if base is None else _unary("log")(base)),
    "statistics.mean": _MEANINGS["fmean"],
    "sys.float_info.epsilon": _float(number(1, 2**52)),
    "jax.nn.one_hot": _one_hot_of_jax,
    "jax.nn.softmax": lambda x, axis=LAST: axes.softmax(x, axis),
    "jax.nn.log_softmax": lambda x, axis=LAST: axes.log_softmax(x, axis),
}
LIBRARY = {f"{module}.{x}": _MEANINGS[x] for module, names in _NAMES.items() for x in names.split()} | _EXCEPTIONS

_ONLY_METHODS = "float double int long bool astype to type_as item tolist view contiguous cpu copy size dim"
METHODS = {name: _MEANINGS[name] for name in f"{_OF_TENSORS} {_ONLY_METHODS}".split()}
METHODS |= {op.lower(): partial(_extreme_method, op) for op in ("Max", "Min")}

# These decorators change how a function is run, and not what it gives. numba and TorchScript have their own meanings.
HARMLESS_DECORATORS = {"builtins.staticmethod", "functools.cache", "functools.lru_cache", "jax.jit", "torch.compile"}
_LOGS, _MESSAGES = ("logging", "logger", "log", "warnings"), ("debug", "info", "warn", "warning")


def is_message(call: ast.Call) -> bool:
    """Tell whether a call writes to a log."""
    owner, _, method = ast.unparse(call.func).partition(".")
    return owner in _LOGS and method in _MESSAGES


def may_work_in_place(call: ast.Call, path: str) -> bool:
    """Tell whether a call of one of these functions could change an array.

    A later argument may be NumPy's `out`, even for `sum` and `max`, or PyTorch's `inplace`. `key` is any function.
    """
    is_relu = path.endswith("relu")
    are_numbers = all(isinstance(x, ast.Constant) and x.value is not True and not is_relu for x in call.args[1:])
    has_star = any(isinstance(each, ast.Starred) for each in call.args)
    return has_star or not are_numbers or any(each.arg in ("out", "inplace", "key", None) for each in call.keywords)
