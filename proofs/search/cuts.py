"""Find the cuts: the breakpoints between which a formula is smooth."""

from itertools import pairwise

from flint import arb, fmpq

from ...common.errors import InputError
from ...symbolic.printer import text
from ...symbolic.terms import HALF, ZERO, P, Term, number, subterms
from ..core.algebra import Unproved
from ..core.branches import Undefined, resolve, side_of_infinity
from ..core.enclosure import evaluate
from ..core.kernel import UNIT, Goal, Kernel, Span
from ..core.shape import piece_of
from .forms import closed_form
from .lemmas import Violation, subdivide
from .members import balls_of, usual_member
from .numerics import recognise, root, rounded, side
from .solving import solve

MAX_PIECES = 250


def find_cuts(kernel: Kernel, loss: Term) -> list[str]:
    """Return the cuts strictly between 0 and 1, in order, as text.

    The core is asked for the smooth piece on the whole interval. If it cannot choose a branch, it names the term whose
    sign it needed. The interval is split at that term's zeros, and each part is tried in the same way.
    """
    pending, cuts = [UNIT], list[Term]()
    while pending:
        span = pending.pop()
        try:
            for outcome in (0, 1):
                piece_of(kernel, loss, outcome, span)
        except Unproved as failure:
            goal = failure.args[0]
            if not isinstance(goal, Goal) or "p" not in goal.term.symbols:
                raise
            if not (zeros := _zeros_of(kernel, goal.term, span)):
                _refuse_if_undefined(kernel, loss, goal.term, span)
                raise Unproved(goal) from None
            pending += [Span(*pair) for pair in pairwise([span.lower, *zeros, span.upper])][::-1]
            if len(pending) + len(cuts) > MAX_PIECES:
                raise InputError(
                    f"the formula has more than {MAX_PIECES} pieces. If it rounds, list the legal reports with "
                    "--reports and --step, without any at which it rounds an infinity, or leave the rounding out"
                ) from None
        else:
            cuts.append(span.upper)
    return list(map(text, cuts[:-1]))


def _zeros_of(kernel: Kernel, term: Term, span: Span) -> list[Term]:
    """Return the term's zeros inside the span that have a closed form, in order. It may have other zeros."""
    found: list[Term] = []
    for factor, _ in kernel.algebra(term, span).factors()[1]:
        candidates = solve(kernel, factor, ZERO, span) if "p" in factor.symbols else []
        if not candidates and kernel.ranges and "p" in factor.symbols:  # Symmetry often puts a zero at 1/2.
            at_a_half = evaluate(factor, balls_of(usual_member(kernel)) | {P: evaluate(HALF)})
            candidates = [HALF] if at_a_half.is_finite() and not side(at_a_half) else []
        if not candidates and factor.symbols == {"p"} and not kernel.ranges:
            candidates = list(filter(None, map(recognise, _crossings(kernel, factor, span))))
        found += filter(None, [_confirmed_zero(kernel, factor, candidate, span) for candidate in candidates])
    return kernel.in_order(found)


def _confirmed_zero(kernel: Kernel, factor: Term, candidate: Term, span: Span) -> Term | None:
    """Return a candidate in its shortest form, if it lies in the span and the factor seems to be 0 there."""
    if (place := evaluate(candidate)) < evaluate(span.lower) or place > evaluate(span.upper):
        return None  # Most candidates end here, before their closed form is sought, which is slow.
    try:
        zero = closed_form(kernel, resolve(kernel, candidate, UNIT))
    except InputError:
        return None
    if side_of_infinity(zero) or kernel.sign(zero - span.lower) <= 0 or kernel.sign(span.upper - zero) <= 0:
        return None
    known = balls_of(usual_member(kernel))
    return None if side(evaluate(factor, known | {P: evaluate(zero, dict(known))})) else zero


def _crossings(kernel: Kernel, term: Term, span: Span) -> list[arb]:
    """Return approximate points in the span at which the term changes sign."""
    low, high = map(evaluate, span)
    shares = [arb(2) ** -60, *[arb(k) / 64 for k in range(1, 64)], 1 - arb(2) ** -60]
    grid = [(low + (high - low) * share).mid() for share in shares]
    try:  # Subdivision finds a dip that is too narrow for the grid.
        subdivide(kernel, Goal(term * (side(evaluate(term, {P: grid[0]})) or 1), span, False), most=150)
    except Violation as violation:
        grid = sorted([*grid, arb(violation.point).mid()])
    signs = [(x, side(evaluate(term, {P: x}))) for x in grid]
    found = [root(lambda x: evaluate(term, {P: x}), a, b) for (a, u), (b, v) in pairwise(signs) if u * v <= 0]
    return [x for x in found if x is not None]


def _refuse_if_undefined(kernel: Kernel, loss: Term, switch: Term, span: Span) -> None:
    """Raise `Undefined` if the formula has a pole where `switch` changes sign.

    A zero with no closed form cannot be a cut, but it can still show that the formula is bad input.
    """
    if kernel.ranges:
        return
    for factor, _ in kernel.algebra(switch, span).factors()[1]:
        for crossing in _crossings(kernel, factor, span) if "p" in factor.symbols else []:
            before, after = (
                Span(*[number(rounded(crossing, 25) + fmpq(k, 10**20)) for k in steps]) for steps in ((-2, -1), (1, 2))
            )
            for outcome in (0, 1):
                smooth = piece_of(kernel, loss, outcome, before)
                if smooth is piece_of(kernel, loss, outcome, after) and _has_pole(kernel, smooth, factor, before):
                    raise Undefined(
                        f"the formula has no real value near p = {float(crossing):.12g} when r = {outcome}: "
                        "it divides by zero or takes the logarithm of zero"
                    )


def _has_pole(kernel: Kernel, smooth: Term, factor: Term, span: Span) -> bool:
    """Return whether a smooth term divides by the factor, or takes its logarithm."""
    for part in subterms(smooth):
        divides = part.op == "pow" and part.args[1].op == "num" and part.args[1].value < 0
        factors = kernel.algebra(part.args[0], span).factors()[1] if divides or part.op == "log" else []
        if any(found in (factor, -factor) for found, _ in factors):
            return True
    return False
