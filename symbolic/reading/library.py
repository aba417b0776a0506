"""The functions of `math`, NumPy, SciPy, PyTorch and JAX that are known, each with the meaning in its own docs.

Arguments have those libraries' names, so a keyword that would change the meaning is refused.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce

from ..categories import folded
from ..functions import FALSE, TRUE, minus, negative, over
from ..terms import HALF, INFINITY, MINUS_ONE, ONE, PI, ZERO, P, R, Term, node, number
from . import values
from .values import SIZE, Total, Unreadable, choose, is_whole, numeric, rational, reduced, truth


@dataclass(frozen=True)
class Known:
    """A name in a library, such as numpy.log or torch.float32."""

    path: str


def _function(op: str) -> Callable[..., Term]:
    return lambda *arguments: node(op, *map(numeric, arguments))


def _unary(op: str) -> Callable[[object], Term]:
    return lambda input: node(op, numeric(input))


def _binary(op: str) -> Callable[[object, object], Term]:
    return lambda input, other: node(op, numeric(input), numeric(other))


def _builtin_extreme(op: str) -> Callable[..., object]:
    def extreme(first: object, *others: object) -> object:
        if op == "Max" and others in ((ONE,), (SIZE,)) and {first, *others} == {SIZE, ONE}:
            return SIZE  # The batch is not empty.
        if not others and not (isinstance(first, tuple) and first):
            raise Unreadable("this makes one forecast's score depend on the rest of its batch")
        return _function(op)(*first) if isinstance(first, tuple) and not others else _function(op)(first, *others)

    return extreme


def _of_two(op: str) -> Callable[[object, object], Term]:
    """PyTorch takes a whole number in second place as an axis."""

    def extreme(input: object, other: object) -> Term:
        if numeric(other).is_integer:
            raise Unreadable("the second argument may be an axis. Use clamp, maximum or minimum")
        return _binary(op)(input, other)

    return extreme


def _rounding(op: str) -> Callable[[object], Term]:
    return lambda input: x if is_whole(x := numeric(input)) else node(op, x)


def _round(input: object, ndigits: object = ZERO, decimals: object = None) -> Term:
    places = rational(ndigits if decimals is None else decimals)
    if places is None or places.q != 1 or abs(places) > 20:
        raise Unreadable("the number of decimals must be a small whole number")
    return node("round", numeric(input), number(places)) if places else node("round", numeric(input))


def _clip(input: object, min: object = None, max: object = None, a_min: object = None, a_max: object = None) -> Term:
    clipped = numeric(input)
    for op, ends in ("Max", (min, a_min)), ("Min", (max, a_max)):
        for end in ends:
            clipped = clipped if end is None else node(op, clipped, numeric(end))
    return clipped


def _log(x: object, base: object = None) -> Term:
    return node("log", numeric(x)) if base is None else over(node("log", numeric(x)), node("log", numeric(base)))


def _logit(input: object, eps: object = None) -> Term:
    x = numeric(input) if eps is None else _clip(input, eps, minus(ONE, numeric(eps)))
    return node("log", over(x, minus(ONE, x)))


def _softplus(input: object) -> Term:
    return node("softplus", numeric(input))


def _log_sigmoid(input: object) -> Term:
    return negative(_softplus(negative(numeric(input))))


def _reduction(power: int) -> Callable[..., object]:
    def reduction(input: object, axis: object = None, dim: object = None) -> object:
        if any(each not in (None, ZERO) for each in (axis, dim)):
            raise Unreadable("this axis may run over classes. Only one report for each example is known")
        return reduced(input, power)

    return reduction


def _torch_loss(loss: Term, weight: object, reduction: object) -> object:
    return with_reduction(loss if weight is None else node("mul", numeric(weight), loss), reduction)


def with_reduction(loss: Term, reduction: object) -> object:
    if reduction not in ("none", "mean", "sum"):
        raise Unreadable("the reduction must be 'none', 'mean' or 'sum'")
    return loss if reduction == "none" else Total(loss, int(reduction == "sum"))


def _mixed(target: object, if_one: Term, if_zero: Term) -> Term:
    return node("add", node("mul", numeric(target), if_one), node("mul", minus(ONE, numeric(target)), if_zero))


def _cross_entropy(input: object, target: object, weight: object = None, *, reduction: object = "mean") -> object:
    """PyTorch clamps each logarithm at −100."""
    one, zero = (node("Max", node("log", x), number(-100)) for x in (numeric(input), minus(ONE, numeric(input))))
    return _torch_loss(negative(_mixed(target, one, zero)), weight, reduction)


def _cross_entropy_of_logits(
    input: object, target: object, weight: object = None, *, reduction: object = "mean", pos_weight: object = None
) -> object:
    one = _softplus(negative(numeric(input)))
    one = one if pos_weight is None else node("mul", numeric(pos_weight), one)
    return _torch_loss(_mixed(target, one, _softplus(input)), weight, reduction)


def _squared_error(input: object, target: object, *, reduction: object = "mean") -> object:
    return _torch_loss(node("pow", minus(numeric(input), numeric(target)), number(2)), None, reduction)


def _absolute_error(input: object, target: object, *, reduction: object = "mean") -> object:
    return _torch_loss(node("Abs", minus(numeric(input), numeric(target))), None, reduction)


def _huber(input: object, target: object, reduction: object = "mean", delta: object = ONE) -> object:
    gap, edge = node("Abs", minus(numeric(input), numeric(target))), numeric(delta)
    inner, outer = node("mul", HALF, gap, gap), node("mul", edge, minus(gap, node("mul", HALF, edge)))
    return _torch_loss(node("Piecewise", inner, node("<", gap, edge), outer, TRUE), None, reduction)


def _smooth_l1(input: object, target: object, *, reduction: object = "mean", beta: object = ONE) -> object:
    return values.divide(_huber(input, target, reduction, beta), beta)


def _focal(
    inputs: object, targets: object, alpha: object = HALF / 2, gamma: object = ONE * 2, reduction: object = "none"
) -> object:
    """torchvision's, in which a negative alpha weights nothing."""
    hit = _mixed(targets, node("sigmoid", numeric(inputs)), node("sigmoid", negative(numeric(inputs))))
    weight = choose(values.compare(">=", alpha, ZERO), _mixed(targets, numeric(alpha), minus(ONE, numeric(alpha))), ONE)
    weight = node("mul", numeric(weight), node("pow", minus(ONE, hit), numeric(gamma)))
    return _cross_entropy_of_logits(inputs, targets, weight, reduction=reduction)


def _select(condlist: object, choicelist: object, default: object = ZERO) -> object:
    if not (isinstance(condlist, tuple) and isinstance(choicelist, tuple) and len(condlist) == len(choicelist)):
        raise Unreadable("the conditions and the choices must be lists of one length")
    for test, choice in zip(reversed(condlist), reversed(choicelist), strict=True):
        default = choose(truth(test), choice, default)
    return default


def _places_before(op: str) -> Callable[[object, object], object]:
    """Where x would go in a rising list."""

    def place(a: object, x: object) -> object:
        cuts = [cut for each in a if (cut := rational(each)) is not None] if isinstance(a, tuple) else []
        if not isinstance(a, tuple) or len(cuts) < len(a) or cuts != sorted(cuts):
            raise Unreadable("the list must hold fixed numbers that rise")
        tests = tuple(values.compare(op, x, number(cut)) for cut in cuts)
        return _select(tests, tuple(map(number, range(len(cuts)))), number(len(cuts)))

    return place


def _is_close(a: object, b: object, rtol: object = ONE / 10**5, atol: object = ONE / 10**8) -> Term:
    room = node("add", numeric(atol), node("mul", numeric(rtol), node("Abs", numeric(b))))
    return node("<=", node("Abs", minus(numeric(a), numeric(b))), room)


def _is_finite(input: object) -> Term:
    if input not in (P, R, *values.EXAMPLE.values()):
        raise Unreadable("only the report and the outcome themselves are known to be finite")
    return TRUE


def _dot(a: object, b: object) -> object:
    if not (numeric(a).symbols & {"p", "r"} and numeric(b).symbols & {"p", "r"}):
        raise Unreadable("only a product of two batches is known")
    return reduced(values.multiply(a, b), 1)


def _mean(data: object) -> object:
    return values.divide(_sum(data), number(len(data))) if isinstance(data, tuple) and data else reduced(data, 0)


def _layer(loss: Callable[..., object]) -> Callable[..., object]:
    return lambda **settings: partial(loss, **settings)


def _converted(input: object, dtype: object = None, device: object = None) -> object:
    if dtype in (Known("torch.device"), "cpu", "cuda"):
        return input
    kind = dtype.path.rpartition(".")[2] if isinstance(dtype, Known) else dtype
    if kind is None:
        return input
    if isinstance(kind, str) and kind.startswith(("float", "double")):
        return input if isinstance(input, Total) else numeric(input)
    if isinstance(kind, str) and kind.startswith(("int", "long")):
        return _rounding("trunc")(input)
    if kind in ("bool", "bool_"):
        return truth(input)
    raise Unreadable("the type must be a float, an integer or bool")


def _flattened(input: object, *shape: object) -> object:
    if shape not in ((), (MINUS_ONE,)):
        raise Unreadable("only flattening is known, since other shapes could pair each forecast with every outcome")
    return input


def _sum(items: object) -> object:
    return reduce(values.add, (ZERO, *items)) if isinstance(items, tuple) else reduced(items, 1)


def _size(input: object, dim: object = ZERO) -> Total:
    if not (isinstance(input, values.Listed) or numeric(input).symbols & {"p", "r"}) or dim is not ZERO:
        raise Unreadable("only the length of the batch is known")
    return SIZE


def _in(modules: str, functions: dict[str, object]) -> dict[str, object]:
    """Several spellings may share an entry."""
    return {
        f"{module}.{name}": x for module in modules.split() for names, x in functions.items() for name in names.split()
    }


_SAME_NAME = "sqrt exp expm1 log2 log10 log1p sin cos tan sinh cosh tanh"
_ELEMENTARY: dict[str, object] = {name: _unary(name) for name in _SAME_NAME.split()}
_ELEMENTARY |= {f"a{x} arc{x}": _unary(f"a{x}") for x in ("sin", "cos", "tan", "sinh", "tanh")}
_ELEMENTARY |= {"floor": _rounding("floor"), "ceil": _rounding("ceiling"), "trunc": _rounding("trunc")}
_ELEMENTARY |= {"abs fabs absolute": _unary("Abs"), "pi": PI, "e": node("exp", ONE), "inf": INFINITY}
_ELEMENTARY |= {"isfinite": _is_finite, "isnan isinf": lambda input: values.negation(_is_finite(input))}
_ELEMENTARY["exp2"] = lambda input: node("pow", number(2), numeric(input))
_ELEMENTARY["pow power"] = lambda input, exponent: node("pow", numeric(input), numeric(exponent))
_OF_ARRAYS: dict[str, object] = {
    "log": _unary("log"),
    "sign": _unary("sign"),
    "square": lambda input: node("pow", numeric(input), number(2)),
    "dot": _dot,
    "negative neg": values.opposite,
    "add": values.add,
    "subtract sub": values.subtract,
    "multiply mul": values.multiply,
    "divide div true_divide": values.divide,
    "maximum fmax": _binary("Max"),
    "minimum fmin": _binary("Min"),
    "clip clamp": _clip,
    "clamp_min": lambda input, min: _clip(input, min),
    "clamp_max": lambda input, max: _clip(input, None, max),
    "round around rint": _round,
    "logaddexp": lambda a, b: node("log", node("add", node("exp", numeric(a)), node("exp", numeric(b)))),
    "logical_not": lambda input: values.negation(truth(input)),
    "logical_and": lambda a, b: folded("and", [truth(a), truth(b)]),
    "logical_or": lambda a, b: folded("or", [truth(a), truth(b)]),
    "mean average": _reduction(0),
    "sum": _reduction(1),
    "squeeze": lambda input, axis=None, dim=None: input,
    "flatten ravel reshape view contiguous cpu": _flattened,
    "clone copy": lambda input: node("mul", ONE, numeric(input)),  # another term, since it is another array
}
_COMPARISONS = {"eq equal": "==", "ne not_equal": "!=", "gt greater": ">", "lt less": "<"}
_COMPARISONS |= {"ge greater_equal": ">=", "le less_equal": "<="}
_OF_ARRAYS |= {name: partial(values.compare, op) for name, op in _COMPARISONS.items()}
_MAKERS: dict[str, object] = {
    "where": lambda condition, input, other: choose(truth(condition), input, other),
    "asarray array tensor as_tensor": _converted,
    "float32 float64": partial(_converted, dtype="float"),
    "ones_like": lambda input: ONE,
    "zeros_like": lambda input: ZERO,
}
_SPECIAL: dict[str, object] = {
    "sigmoid expit": _unary("sigmoid"),
    "logit": _logit,
    "erf": _unary("erf"),
    "erfc": _unary("erfc"),
    "relu": lambda input: node("Max", numeric(input), ZERO),
    "softplus": _softplus,
    "logsigmoid log_sigmoid log_expit": _log_sigmoid,
    "xlog1py": lambda x, y: choose(
        values.compare("==", x, ZERO), ZERO, node("mul", numeric(x), node("log1p", numeric(y)))
    ),
    "xlogy": lambda x, y: choose(values.compare("==", x, ZERO), ZERO, node("mul", numeric(x), _log(y))),
}
_LOSSES = {
    ("binary_cross_entropy", "BCELoss"): _cross_entropy,
    ("binary_cross_entropy_with_logits", "BCEWithLogitsLoss"): _cross_entropy_of_logits,
    ("mse_loss", "MSELoss"): _squared_error,
    ("l1_loss", "L1Loss"): _absolute_error,
    ("huber_loss", "HuberLoss"): _huber,
    ("smooth_l1_loss", "SmoothL1Loss"): _smooth_l1,
}
_BUILTINS: dict[str, object] = {
    "abs": _unary("Abs"),
    "max": _builtin_extreme("Max"),
    "min": _builtin_extreme("Min"),
    "pow": _binary("pow"),
    "round": _round,
    "int": _rounding("trunc"),
    "bool": truth,
    "float": lambda x: {"inf": INFINITY, "-inf": negative(INFINITY)}.get(x) or _converted(x, "float"),
    "sum": _sum,
    "list": lambda items: items if isinstance(items, tuple | values.Listed) else values.Listed(numeric(items)),
    "len": lambda items: number(len(items)) if isinstance(items, tuple) else _size(items),
}

LIBRARY = {
    **_in("builtins", _BUILTINS),
    **_in("math numpy jax.numpy torch", _ELEMENTARY),
    **_in("math", {"log": _log, "erf": _unary("erf"), "erfc": _unary("erfc")}),
    **_in(
        "math numpy",
        {"hypot": lambda a, b: node("sqrt", node("add", *(node("pow", numeric(x), number(2)) for x in (a, b))))},
    ),
    **_in("numpy jax.numpy torch", _OF_ARRAYS | _MAKERS),
    **_in("scipy.special torch torch.special torch.nn.functional jax.nn jax.scipy.special flax.linen", _SPECIAL),
    **_in("torch.nn.functional", {name: loss for (name, _), loss in _LOSSES.items()}),
    **_in("torch.nn", {name: _layer(loss) for (_, name), loss in _LOSSES.items()}),
    **_in("torch.nn", {"Sigmoid": lambda: _unary("sigmoid"), "LogSigmoid": lambda: _log_sigmoid}),
    **_in(
        "torch",
        {"max": _of_two("Max"), "min": _of_two("Min"), "rsqrt": lambda input: node("pow", numeric(input), -HALF)},
    ),
    **_in("numpy jax.numpy", {"select": _select}),
    **_in("statistics", {"mean fmean": _mean}),
    **_in("bisect", {"bisect bisect_right": _places_before("<"), "bisect_left": _places_before("<=")}),
    **_in("numpy", {"searchsorted": _places_before("<="), "digitize": lambda x, bins: _places_before("<")(bins, x)}),
    **_in("numpy torch", {"isclose": _is_close}),
    "math.fsum": _sum,
    "optax.sigmoid_binary_cross_entropy": lambda logits, labels: _cross_entropy_of_logits(
        logits, labels, reduction="none"
    ),
    "sklearn.metrics.brier_score_loss": lambda y_true, y_proba: _squared_error(y_proba, y_true),
    "sys.float_info.epsilon": number(1, 2**52),
    "torchvision.ops.sigmoid_focal_loss": _focal,
}
del LIBRARY["torch.equal"]  # It compares whole tensors.

# What an array has as methods.
METHODS: dict[str, object] = {
    path.rpartition(".")[2]: x for path, x in _in("_", _ELEMENTARY | _OF_ARRAYS | _SPECIAL).items() if callable(x)
}
METHODS |= {name: partial(_converted, dtype=name) for name in ("float", "double", "int", "long", "bool")}
METHODS |= {"astype": _converted, "to": _converted, "item": _flattened, "tolist": values.Listed, "numel": _size}
METHODS["size"] = lambda input, dim=None: (_size(input),) if dim is None else _size(input, dim)
METHODS["type_as"] = lambda input, other: _converted(input, "float" if other is P else "unknown")
del METHODS["equal"]

# A number that one of these makes is an array, even if it is constant.
ARRAY_MAKERS = {name for names in _MAKERS for name in names.split()}
# These change how a function is run, and not what it gives.
HARMLESS_DECORATORS = {"builtins.staticmethod", "functools.cache", "functools.lru_cache", "jax.jit", "numba.njit"}
HARMLESS_DECORATORS |= {"numpy.vectorize", "torch.compile", "torch.jit.script", "torch.no_grad"}
TRUTHS = {True: TRUE, False: FALSE}
