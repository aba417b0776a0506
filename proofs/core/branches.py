"""From a formula as written to a smooth term: choose each branch, prove each function's domain, and take limits.

The kernel reasons only about smooth terms. `resolve` makes one for an interval, and `limit` gives its value at an end.

Infinite values arise from `oo` and from log(0). They may only be added and multiplied, and 0·∞ is 0.
"""

from collections.abc import Callable, Iterable, Mapping
from functools import cache, reduce
from math import prod
from typing import TYPE_CHECKING, NamedTuple

from flint import arb

from ...common.errors import InputError
from ...symbolic.functions import DEFINITIONS, minus
from ...symbolic.printer import brief
from ...symbolic.terms import INFINITY, ONE, PI, ZERO, P, Term, add, build, complete_beta, exp, log, mul, node, number
from . import effort
from .algebra import Unproved
from .enclosure import evaluate, rational

if TYPE_CHECKING:
    from .kernel import Kernel, Span

_SIGNS_THAT_HOLD = {"<": (-1,), "<=": (-1, 0), ">": (1,), ">=": (0, 1), "==": (0,), "!=": (-1, 1)}
_CONNECTIVES: dict[str, Callable[[Iterable[bool]], bool]] = {"and": all, "or": any, "not": lambda one: not all(one)}
_INFINITIES = {INFINITY: 1, -INFINITY: -1}
_PRIMITIVES = {"add", "mul", "pow", "log", "exp", "sin", "cos", "asin", "atan", "erf", "gamma", "betalower"}
_LARGEST = arb(2) ** 20_000  # a constant past this could not be written down
_DEEPEST = 60  # nested leading terms, past which a limit is given up


class Undefined(InputError):
    """A formula has no real value somewhere."""


def side_of_infinity(term: Term) -> int:
    """Return 1 for ∞, −1 for −∞, and 0 for any finite term."""
    return _INFINITIES.get(term, 0)


def signed(kernel: "Kernel", term: Term, span: "Span") -> int:
    """Return the sign of a term that may be infinite, which `Kernel.sign` does not allow."""
    return side_of_infinity(term) or kernel.sign(term, span)


def apply(kernel: "Kernel", op: str, args: list[Term], span: "Span") -> Term:
    """Apply one primitive, once its arguments are proved to lie in its domain. Raises `Undefined` if they do not.

    An argument that is on the edge of the domain throughout gives the value there, such as log(0) = −∞. So what is
    returned is smooth or infinite. A limit may replace what is `Undefined`, so that too is proved, for every parameter.
    """
    if op not in _PRIMITIVES:
        raise InputError(f"{op} is not a function that the prover knows")
    if op == "pow" and args[1] is ONE:  # Printing a formula drops this exponent, so it must change nothing.
        return args[0]
    if any(map(side_of_infinity, args)):
        if op == "mul":
            return INFINITY * prod(signed(kernel, arg, span) for arg in args)
        if op == "add" and len(sides := set(map(side_of_infinity, args)) - {0}) == 1:
            return INFINITY * sides.pop()
        raise Undefined("it takes ∞ − ∞" if op == "add" else "it takes a function of an infinite value")
    x = args[-1]
    if op == "pow" and not (x.is_integer and x.value >= 0):
        side = kernel.sign(args[0], span)
        if side < 0 and not x.is_integer:
            _require_fractional(kernel, x, span)
            raise Undefined(f"it takes a fractional power of {brief(args[0], 60)}, which is negative")
        if side == 0 and kernel.sign(x, span) < 0:
            raise Undefined("it divides by zero")
        if side == 0:
            return ZERO if kernel.sign(x, span) else ONE
    elif op == "log" and (side := kernel.sign(x, span)) <= 0:
        if side < 0:
            raise Undefined(f"it takes the logarithm of {brief(x, 60)}, which is negative")
        return -INFINITY
    elif op in ("gamma", "betalower"):
        shapes = args[:2] if op == "betalower" else args
        if any("p" in shape.symbols for shape in shapes):
            raise InputError("gamma, beta and betainc are known only with shapes that do not depend on p")
        # An incomplete beta integral converges whatever its second shape is, as long as it stops short of 1.
        stops_short = op == "betalower" and kernel.sign(1 - x, span) > 0
        if any(kernel.sign(shape) <= 0 for shape in (shapes[:1] if stops_short else shapes)):
            raise Undefined("gamma, beta and betainc are taken to have none here, since a shape is not positive")
    if op in ("asin", "betalower"):
        above, below = kernel.sign(x + 1 if op == "asin" else x, span), kernel.sign(1 - x, span)
        if min(above, below) < 0:
            raise Undefined(f"{brief(x, 60)} is outside the domain of {'asin' if op == 'asin' else 'betainc'}")
        if not (above and below):
            return PI * (above - below) / 2 if op == "asin" else complete_beta(*args[:2]) if above else ZERO
    result = build(op, *args)
    if op in ("pow", "exp", "gamma") and result.args and not result.symbols:
        balls: dict[Term, arb] = {}
        is_clear = all(abs(ball := evaluate(arg, balls)) > 0 and ball.is_finite() for arg in args)
        if is_clear and not abs(evaluate(result, balls)) < _LARGEST:
            raise InputError("the formula makes a number that is too large")
    return result


def _require_fractional(kernel: "Kernel", exponent: Term, span: "Span") -> None:
    """Prove that an exponent is nowhere a whole number, for any parameter. √9 is one, though not in form."""
    low, high = kernel.hull(exponent, span)
    if exponent.op != "num" and not low.floor() < low <= high < low.floor() + 1:
        raise Unproved(f"a negative number is not raised to the power {brief(exponent, 60)}")


def difference(a: Term, b: Term) -> Term:
    """Return a − b, where either may be infinite and equal infinities count as equal."""
    sides = side_of_infinity(a), side_of_infinity(b)
    return a - b if sides[0] == sides[1] else INFINITY if sides[0] > sides[1] else -INFINITY


def resolve(
    kernel: "Kernel",
    formula: Term,
    span: "Span",
    values: Mapping[Term, Term] = {},
    decide: Callable[[Term, Term, bool], int] | None = None,
    larger: Callable[[Term, Term], Term] | None = None,
    *,
    is_finite: bool = False,
) -> Term:
    """Return the smooth term that equals the formula throughout the span, with `values` for some symbols.

    Raises `Unproved` if a branch may change inside the span, and `Undefined` if the formula has no value there.

    `decide(a, b, is_continuous)` may stand in for the sign of a − b, wherever that picks a branch. Its flag is true for
    Max, whose branches agree where they meet. It sees every place at which the formula can jump. `larger` may stand in
    for Max itself. If `is_finite`, an infinite part has no value.
    """

    def compare(a: Term, b: Term, is_continuous: bool) -> int:
        return decide(a, b, is_continuous) if decide else signed(kernel, difference(a, b), span)

    enclose_p = cache(lambda: kernel.hull(visit(P), span))

    def plain_side(a: Term, b: Term) -> int:
        """Return the sign of p less a constant if enclosures show it, or 0. This speeds up tables of thresholds."""
        if a is not P or b.symbols or decide or larger:
            return 0
        (low, high), (floor, ceiling) = enclose_p(), kernel.threshold(b)
        return 1 if low > ceiling else -1 if high < floor else 0

    def holds(test: Term) -> bool:
        if test.op in _SIGNS_THAT_HOLD:
            a, b = test.args
            return (plain_side(a, b) or compare(visit(a), visit(b), False)) in _SIGNS_THAT_HOLD[test.op]
        if test.op not in _CONNECTIVES:
            raise InputError(f"{brief(test, 60)} is not a condition")
        return _CONNECTIVES[test.op](map(holds, test.args))

    def floor(x: Term) -> Term:
        """Return the whole number n with n ≤ x < n + 1 throughout the span. A sample only gives a guess."""

        def reaches(whole: Term) -> bool:
            kernel.spend(effort.NODE)
            side = None if decide else kernel.sign_if_monotone(x - whole, span)
            return (side or compare(x, whole, False)) >= 0

        if side_of_infinity(x):
            raise Undefined("it rounds an infinite value")
        guess = number((x.value if x.op == "num" else rational(kernel.sample(x, span).mid())).floor())
        for whole in guess, guess - 1, guess + 1:
            if reaches(whole) and not reaches(whole + 1):
                return whole
        raise Unproved(f"the floor of {brief(x, 60)}, which is too large to find")

    @cache
    def visit(term: Term) -> Term:
        found = value(term)
        if is_finite and side_of_infinity(found):
            raise Undefined("it takes the logarithm of 0" if term.op == "log" else "a part of it is infinite")
        return found

    def value(term: Term) -> Term:
        op, args = term.op, term.args
        kernel.spend(effort.NODE)
        if op in ("num", "sym", "pi", "oo"):
            return values.get(term, term)
        if op == "betainc" and args[3] is ONE and kernel.known_sign(visit(args[0]), span) in (0, -1):
            # The definition's two integrals from 0 are infinite, so this one is taken from 1, by putting 1 − t for t.
            return visit(node("betalower", args[1], args[0], minus(ONE, args[2])))
        if op in DEFINITIONS:
            return visit(DEFINITIONS[op](*args))
        if op == "Piecewise":
            for value, test in zip(args[::2], args[1::2], strict=True):
                if holds(test):
                    return visit(value)
            raise Undefined("no branch of a Piecewise applies")
        if op == "floor":
            return floor(visit(args[0]))
        if op == "Max":
            return reduce(larger or (lambda a, b: a if compare(a, b, True) >= 0 else b), map(visit, args))
        parts = list(map(visit, args))
        # ∞·x and 0ˣ jump where x is 0, so they are branches on the sign of x.
        if decide and op == "mul" and any(map(side_of_infinity, parts)):
            return INFINITY * prod(compare(part, ZERO, False) for part in parts)
        if decide and op == "pow" and "p" in parts[1].symbols and not signed(kernel, parts[0], span):
            parts[1] = number(compare(parts[1], ZERO, False))
        return apply(kernel, op, parts, span)

    return visit(formula)


class _Leading(NamedTuple):
    """The leading part of a term near a point: scale·tᵒʳᵈᵉʳ·(−log t)ˡᵒᵍˢ, where t → 0 is the distance and scale ≠ 0."""

    scale: Term
    order: Term = ZERO
    logs: Term = ZERO


def limit(kernel: "Kernel", smooth: Term, span: "Span", point: Term) -> Term:
    """Return the limit of a smooth term at a point inside the span, or at one of its ends. It may be infinite."""
    if "p" not in smooth.symbols or smooth is P:
        return point if smooth is P else smooth
    return _Approach(kernel, span, point).value(smooth)


class _Approach:
    """The limits of terms as p approaches one point from inside the span.

    `value` goes by continuity where it can. For a form such as 0·∞ or ∞ − ∞ it asks `leading` how fast the term grows
    or shrinks, which is read from the term's structure, or else from its derivative.
    """

    def __init__(self, kernel: "Kernel", span: "Span", point: Term) -> None:
        self.kernel, self.span, self.point = kernel, span, point
        self.direction = -1 if point is span.upper else 1
        self._values: dict[Term, Term] = {P: point}
        self._leads: dict[Term, _Leading] = {}
        self._sought: set[Term] = set()  # the terms whose leading parts are being sought, so that a circle is noticed

    def value(self, term: Term) -> Term:
        if "p" not in term.symbols:
            return term
        if term not in self._values:
            self._values[term] = self._value(term)
        return self._values[term]

    def _value(self, term: Term) -> Term:
        kernel, span = self.kernel, self.span
        kernel.spend(effort.LIMIT_NODE)
        try:
            args = list(map(self.value, term.args))
            if term.op == "betalower" and kernel.is_zero(1 - args[2]) and kernel.sign(args[1]) <= 0:
                return INFINITY  # (1 − t)ᵇ⁻¹ then has no finite integral up to 1.
            if not any(map(side_of_infinity, args)) and (term.op != "pow" or any(map(kernel.sign, args))):
                return apply(kernel, term.op, args, span)  # by continuity
            if term.op in ("atan", "erf"):
                return (PI / 2 if term.op == "atan" else ONE) * side_of_infinity(args[0])
            if term.op == "exp" or (term.op == "log" and args[0] is INFINITY):
                return INFINITY if args[0] is INFINITY else ZERO
            if term.op == "add" or (term.op == "mul" and all(signed(kernel, arg, span) for arg in args)):
                return apply(kernel, term.op, args, span)
        except (Undefined, Unproved):
            pass
        if term.op == "pow" and "p" in term.args[1].symbols:
            return self.value(node("exp", term.args[1] * log(term.args[0])))
        if kernel.cancels(term, span):
            return ZERO
        lead = self.leading(term)
        growth = self._compare(lead, _Leading(ONE))
        return INFINITY * kernel.sign(lead.scale) if growth > 0 else ZERO if growth < 0 else lead.scale

    def _compare(self, a: _Leading, b: _Leading) -> int:
        """Return 1 if a outgrows b as t → 0, −1 if b outgrows a, and 0 if only their scales differ."""
        return self.kernel.sign(b.order - a.order) or self.kernel.sign(a.logs - b.logs)

    def leading(self, term: Term) -> _Leading:
        if term not in self._leads:
            if term in self._sought or len(self._sought) > _DEEPEST:
                raise Unproved(f"the limit of {brief(term)} at p = {brief(self.point)}")
            self._sought.add(term)
            try:
                self._leads[term] = ("p" in term.symbols and self._by_structure(term)) or self._by_value(term)
            finally:
                self._sought.remove(term)
        return self._leads[term]

    def _by_structure(self, term: Term) -> _Leading | None:
        """Return the leading part from those of the term's arguments, or None if they do not give it."""
        kernel, value, leading, op, args = self.kernel, self.value, self.leading, term.op, term.args
        kernel.spend(effort.LEADING_TERM)
        if op == "mul":
            scales, orders, logs = zip(*map(leading, args), strict=True)
            return _Leading(mul(*scales), add(*orders), add(*logs))
        if op == "pow" and "p" not in args[1].symbols:
            scale, order, count = leading(args[0])
            return _Leading(scale ** args[1], order * args[1], count * args[1])
        if op in ("exp", "pow") and side_of_infinity(value(g := args[0] if op == "exp" else args[1] * log(args[0]))):
            log_t = log((P - self.point) * self.direction)  # exp(g) is a power of t, if g is near a multiple of log t
            if not side_of_infinity(order := value(g / log_t)):
                return None if side_of_infinity(rest := value(g - order * log_t)) else _Leading(exp(rest), order)
        if op == "log" and kernel.sign((inner := leading(args[0])).order) != 0:
            return _Leading(-inner.order, ZERO, ONE)
        return self._of_sum(term) if op == "add" else None

    def _of_sum(self, term: Term) -> _Leading:
        """Return the leading part of a sum, which is the sum of the fastest ones, unless those cancel."""
        kernel, compare = self.kernel, self._compare
        parts = [self.leading(arg) for arg in term.args if not kernel.is_zero(arg, self.span)]
        first = reduce(lambda a, b: a if compare(a, b) >= 0 else b, parts, parts[0] if parts else _Leading(ZERO))
        if kernel.sign(total := add(*[part.scale for part in parts if compare(part, first) == 0])) != 0:
            return first._replace(scale=total)
        if compare(first, _Leading(ONE)) > 0:  # infinities cancel, which only algebra can undo
            return self.leading(kernel.algebra(term, self.span).sum())
        return self._from_slope(term)  # What cancelled was finite or smaller, so the sum tends to 0.

    def _by_value(self, term: Term) -> _Leading:
        """Return the leading part of a term with a finite limit, which is that limit unless it is 0."""
        if side_of_infinity(found := self.value(term)):
            raise Unproved(f"the growth of {brief(term)} at p = {brief(self.point)}")
        return _Leading(found) if self.kernel.sign(found) != 0 else self._from_slope(term)

    def _from_slope(self, term: Term) -> _Leading:
        """Return the leading part of a term that tends to 0, by integrating its derivative's (l'Hôpital's rule)."""
        scale, order, logs = self.leading(self.kernel.slope(term, self.span, 1))
        if self.kernel.sign(order + 1) <= 0:
            raise Unproved(f"the decay of {brief(term)} at p = {brief(self.point)}")
        return _Leading(scale * self.direction / (order + 1), order + 1, logs)
