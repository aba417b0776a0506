"""Rigorous enclosures of smooth terms, by Arb. Where a term may be undefined the answer is infinitely wide.

There are three kinds:

- `evaluate` gives a ball, or a power series of balls, at a point.
- `TaylorForm` encloses a term and its derivatives closely, on a short interval with no singularity.
- `hull` gives the two ends of a term's range. It is cruder, but copes with parameters and with unbounded terms.

A comparison of balls is true only if it is certain. So `not x > 0` does not mean that x ≤ 0.
"""

import operator
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import reduce
from threading import RLock
from typing import Any

from flint import arb, arb_poly, arb_series, ctx, fmpq

from ...common.errors import Undecided
from ...symbolic.terms import ONE, ZERO, P, Term

ORDER = 8  # of Taylor forms
Interval = tuple[arb, arb]  # exact ends, which may be infinite
NAUGHT, TOP, BOTTOM, UNKNOWN = arb(0), arb.pos_inf(), arb.neg_inf(), arb.nan()
_IN_ARB = {"log", "exp", "sin", "cos", "asin", "atan", "erf", "gamma"}  # Arb has these under our names.
_OF_MANY = {"add": operator.add, "mul": operator.mul, "Max": arb.max}
_MOST_BITS = 100_000  # in the exponent of a number that is written out as a fraction
ONE_THREAD = RLock()


@contextmanager
def precision(bits: int) -> Iterator[None]:
    """Work with this many bits. Arb's precision is a global, so other threads wait, and it is restored afterwards."""
    with ONE_THREAD:
        saved = ctx.prec, ctx.cap
        ctx.prec, ctx.cap = bits, ORDER + 2
        try:
            yield
        finally:
            ctx.prec, ctx.cap = saved


@contextmanager
def proving_with(bits: int) -> Iterator[None]:
    """Work on a proof with this many bits. It is undecided if it outruns Python's stack."""
    try:
        with precision(bits):
            yield
    except RecursionError:
        raise Undecided("a formula is nested too deep to follow") from None


def ends(ball: arb) -> Interval:
    """Return a ball's exact ends. An unknown or infinite ball gives the whole line."""
    return (ball.lower(), ball.upper()) if ball.is_finite() else (BOTTOM, TOP)


def rational(point: arb) -> fmpq:
    """Return an exact ball as a fraction. Raises `Undecided` if it is too large or small to write out that way."""
    if not point.is_finite() or abs(point.man_exp()[1]) > _MOST_BITS:
        raise Undecided("a number is too large or too small to write down")
    return point.fmpq()


def _apply(term: Term, args: list[Any]) -> Any:
    """Apply the term's operation to balls, or to power series of balls. Outside its open domain it is UNKNOWN."""
    if not args:
        return arb(term.value) if term.op == "num" else arb.pi() if term.op == "pi" else UNKNOWN
    for arg in args:
        if not (arg[0] if type(arg) is arb_series else arg).is_finite():
            return UNKNOWN  # Otherwise a series would treat an unknown function as a constant.
    if term.op in _OF_MANY:
        return reduce(_OF_MANY[term.op], args)
    x = args[0] if term.op == "pow" else args[-1]
    is_series = isinstance(x, arb_series)
    head = x[0] if is_series else x
    if term.op == "pow" and term.args[1].is_integer:
        count = int(term.args[1].value)
        return _raised(x, count) if count > 0 else _raised(1 / x, -count) if head > 0 or head < 0 else UNKNOWN
    if term.op in ("pow", "log", "betalower") and not head > 0:
        return UNKNOWN
    if term.op in ("asin", "betalower") and not abs(head) < 1:
        return UNKNOWN
    if term.op == "pow":
        return (x.log() * args[1]).exp()
    if term.op == "betalower":
        a, b = args[:2]
        if not is_series:
            return _incomplete_beta(a, b, x)
        integrand = (x.log() * (a - 1) + (1 - x).log() * (b - 1)).exp()
        return (integrand * x.derivative()).integral() + _incomplete_beta(a, b, head)
    return getattr(x, term.op)() if term.op in _IN_ARB else UNKNOWN


def _raised(x: Any, count: int) -> Any:
    """Return x to a whole power, by squaring. Arb's own power is nan for a ball that is centred on zero."""
    if count <= 1:
        return x if count else arb(1)
    half = _raised(x, count // 2)
    return half * half * x if count % 2 else half * half


def _incomplete_beta(a: arb, b: arb, x: arb) -> arb:
    """Return the integral of tᵃ⁻¹·(1 − t)ᵇ⁻¹ from 0 to x, which is xᵃ·₂F₁(a, 1 − b; a + 1; x)/a.

    Arb is many times faster below 1/2, so the upper half is reflected. That needs b > 0, for a finite integral up to 1.
    """
    if x > 0.5 and b > 0:
        return a.gamma() * b.gamma() / (a + b).gamma() - _incomplete_beta(b, a, 1 - x)
    if not (x < 1 or b > 0):
        return UNKNOWN
    return x if x.is_zero() else x**a * x.hypgeom_2f1(a, 1 - b, a + 1) / a


def evaluate(term: Term, known: dict[Term, Any] | None = None) -> Any:
    """Return the term's ball. `known` holds the balls (or series) of the symbols, and remembers those of subterms."""
    known = {} if known is None else known
    if (found := known.get(term)) is None:
        found = known[term] = _apply(term, [evaluate(arg, known) for arg in term.args])
    return found


def coefficients(series: Any) -> list[arb]:
    """Return the first ORDER + 1 Taylor coefficients, which are unknown if the series does not supply them all."""
    if not isinstance(series, arb_series):
        return [series] + [NAUGHT if series.is_finite() else UNKNOWN] * ORDER
    return [series[i] for i in range(ORDER + 1)] if series.prec > ORDER else [UNKNOWN] * (ORDER + 1)


def variable(ball: arb) -> arb_series:
    """Return the series of p itself, about any point of the ball."""
    return arb_series([ball, 1], prec=ORDER + 1)


class TaylorForm:
    """A Taylor form encloses each f⁽ʲ⁾/j! over one interval of p. Call it with the term f.

    Evaluating a series on the whole interval gives one enclosure. The expansion at the centre, with the top coefficient
    taken over the whole interval as Lagrange's remainder, gives another. The narrower is kept.
    """

    def __init__(self, low: arb, high: arb) -> None:
        whole = low.union(high)
        self.centre: dict[Term, Any] = {P: variable(whole.mid())}
        self.whole: dict[Term, Any] = {P: variable(whole)}
        self.offset = arb_poly([arb(0, whole.rad()), 1])

    def __call__(self, term: Term) -> list[arb]:
        direct = coefficients(self._series(term))
        shifted = arb_poly(coefficients(evaluate(term, self.centre))[:ORDER] + direct[ORDER:])(self.offset)
        return [shifted[i] if shifted[i].rad() < wide.rad() else wide for i, wide in enumerate(direct)]

    def _series(self, term: Term) -> Any:
        if (found := self.whole.get(term)) is None:
            # Tightening what goes into a function keeps overestimates from compounding.
            args = [
                arb_series(self(arg), prec=ORDER + 1)
                if term.op not in ("add", "mul") and arg.args and "p" in arg.symbols
                else self._series(arg)
                for arg in term.args
            ]
            found = self.whole[term] = _apply(term, args)
        return found


def hull(term: Term, known: dict[Term, Interval]) -> Interval:
    """Return bounds on a term that is defined throughout an open box, though it may be unbounded near the edge.

    `known` holds the interval of each symbol, and remembers those of subterms.
    """
    if (found := known.get(term)) is None:
        args = [hull(arg, known) for arg in term.args] if term.symbols else []
        if args and term.op == "mul":
            args = _tame_logarithms(term, args, known)
        found = known[term] = _range(term, args) if args else ends(evaluate(term))
    return found


def _tame_logarithms(product: Term, args: list[Interval], known: dict[Term, Interval]) -> list[Interval]:
    """Return the intervals of a product's factors, with xᵃ and log(x)ᵏ enclosed together where x reaches down to 0.

    Apart, they would give 0·∞. Together they start from 0, and grow in size for as long as a·log(x) + k < 0, so their
    value at the greatest x bounds them. It takes the logarithm's place, and the power's becomes 1.
    """
    powers = {
        f.args[0] if f.op == "pow" else f: (i, f.args[1] if f.op == "pow" else ONE) for i, f in enumerate(product.args)
    }
    for base, (i, k) in powers.items():
        j, a = powers.get(base.args[0], (i, ZERO)) if base.op == "log" else (i, ZERO)
        if a.op == "num" and a.value > 0 and k.is_integer and k.value > 0:
            top = hull(base.args[0], known)[1]
            if top.log() * a.value + k.value < 0 and not args[i][0 if int(k.value) % 2 else 1].is_finite():
                low, high = ends(top ** arb(a.value) * top.log() ** int(k.value))
                args[i], args[j] = (min(low, NAUGHT), max(high, NAUGHT)), (arb(1), arb(1))
    return args


def _range(term: Term, args: list[Interval]) -> Interval:
    """Return bounds on one operation, from bounds on its arguments."""
    op, (low, high) = term.op, args[-1]
    if op == "add":
        return ends(sum(low for low, _ in args))[0], ends(sum(high for _, high in args))[1]
    if op == "mul":
        return reduce(_product, args)
    if op == "pow" and term.args[1].is_integer:
        return _whole_power(args[0], int(term.args[1].value))
    if op == "pow":
        return _increasing("exp", _product(_increasing("log", args[0]), args[1]))
    if op == "Max":
        return max(low for low, _ in args), max(high for _, high in args)
    if op in ("sin", "cos"):
        bottom, top = ends(getattr(low.union(high), op)())
        return max(bottom, arb(-1)), min(top, arb(1))
    if op == "betalower" and not (term.args[0].symbols or term.args[1].symbols):
        a, b = map(evaluate, term.args[:2])
        return ends(_incomplete_beta(a, b, max(low, NAUGHT)))[0], ends(_incomplete_beta(a, b, min(high, arb(1))))[1]
    if op in _RISING:
        return _increasing(op, args[0])
    return (NAUGHT, TOP) if op in ("gamma", "betalower") else (BOTTOM, TOP)


# For each increasing function: the ends of its domain, and bounds on its values.
_RISING: Mapping[str, tuple[arb, arb, arb, arb]] = {
    "log": (NAUGHT, TOP, BOTTOM, TOP),
    "exp": (BOTTOM, TOP, NAUGHT, TOP),
    "asin": (arb(-1), arb(1), arb(-2), arb(2)),
    "atan": (BOTTOM, TOP, arb(-2), arb(2)),
    "erf": (BOTTOM, TOP, arb(-1), arb(1)),
}


def _increasing(op: str, x: Interval) -> Interval:
    """Return bounds on an increasing function. The term is defined, so its argument may be cut to the domain."""
    first, last, least, most = _RISING[op]
    low, high = getattr(max(x[0], first), op)(), getattr(min(x[1], last), op)()
    return max(ends(low)[0], least), min(ends(high)[1], most)


def _product(x: Interval, y: Interval) -> Interval:
    corners: list[arb] = []
    for a, b in ((a, b) for a in x for b in y):
        if a.is_zero() or b.is_zero():  # an infinite end is never attained, so 0·∞ is 0
            corners.append(NAUGHT)
        else:
            corners += ends(a * b) if a.is_finite() and b.is_finite() else [TOP if (a > 0) == (b > 0) else BOTTOM]
    return min(corners), max(corners)


def _whole_power(x: Interval, count: int) -> Interval:
    """Return bounds on a whole power. An even one is first folded onto |x|, and a negative one is inverted."""
    low, high = x
    if low < 0 and count % 2 == 0:
        return _whole_power((max(-high, NAUGHT), max(-low, high)), count)
    if count > 0:
        return (low if low.is_zero() else ends(low**count)[0]), ends(high**count)[1]
    if low < 0 < high:
        return BOTTOM, TOP
    return _whole_power((ends(1 / high)[0], ends(1 / low)[1]), -count)
