"""Propose evidence for one inequality: a query that z3 can decide, or cells on which enclosures settle it."""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import pairwise
from typing import Any

from flint import arb, fmpq

from ...symbolic.printer import text
from ...symbolic.terms import ZERO, P, Term, build, derivative, log, number, substitute, subterms, symbol
from ..core.algebra import Unproved
from ..core.enclosure import ORDER, evaluate, rational
from ..core.kernel import Goal, Kernel, Span
from ..core.smt import UNKNOWN, UNSAT, Attempt, is_small_power
from .flaws import splits_at_whole_powers
from .members import PROBES, Split, fails_for_a_member
from .numerics import close, fraction_near, root, rounded, side, simplest_between
from .parts import positive_parts

MAX_CELLS, _FAMILY_CELLS = 700, 40  # Subdivision tries this many cells, or fewer if the goal has parameters.
SLICES = 16  # An enclosure takes a parameter's range in this many slices.
MOST_NESTED = 2  # With more radicals of radicals than this, z3 runs into its limit in seconds.
# z3 gets a glance where cells may do instead, and longer as the last resort. Its versions count steps differently.
GLANCE, LAST_RESORT = Attempt(150_000), Attempt(1_000_000)
# When a cell at an end still fails after so many halvings, far narrower ones are tried, a leap of halvings apart.
_NEAR_AN_END, _LEAP = 12, 30


class Violation(Unproved):
    """The inequality is false at `point`."""

    @property
    def point(self) -> fmpq:
        return self.args[0]


def propose_lemma(kernel: Kernel, goal: Goal, tight: Sequence[Term], violations: list[fmpq]) -> Iterator[Any]:
    """Yield evidence for a goal, by the methods that suit it, cheapest first.

    `tight` lists points at which the term may touch zero. If the goal is found false, a point that shows this is added
    to `violations`, so that whatever proposed the goal can sample there and try again.
    """
    parts = subterms(goal.term)
    is_algebraic = all(map(_is_algebraic, parts))
    # z3 is quickest on polynomials, and can be very slow on long numbers under radicals.
    is_short = all(part.value.height_bits() <= 48 for part in parts if part.op == "num") and len(parts) < 150
    is_polynomial = is_algebraic and not any(map(_is_radical, parts))
    has_fixed_ends = not any(end.symbols for end in goal.span)
    varies, has_parameters = "p" in goal.term.symbols, bool(goal.term.symbols - {"p"}) or not has_fixed_ends
    by_z3 = {"claim": str(goal), "by": "z3"}
    try:
        if varies and not has_parameters:
            _probe(goal)
        if has_parameters and fails_for_a_member(kernel, goal):
            return
        if is_polynomial and varies and not (has_parameters or goal.strict) and (least := _bottom(kernel, goal)):
            yield {"claim": str(goal), "by": "slopes", "least": text(least)}
        ask_first = is_short if has_parameters else is_polynomial and not tight
        ask_first |= is_short and varies and not tight and _is_polynomial_in_log_odds(goal.term)
        answer = kernel.solve(goal, [GLANCE]) if ask_first else UNKNOWN
        if answer == UNSAT:
            yield by_z3
        if varies and has_parameters and tight and not goal.strict and _has_plain_slope(kernel, goal, tight[0]):
            yield {"claim": str(goal), "by": "slopes", "least": text(tight[0])}
        suits_cells = varies and has_fixed_ends and not (has_parameters and is_algebraic)
        if suits_cells and (cells := subdivide(kernel, goal, tight, _FAMILY_CELLS if has_parameters else MAX_CELLS)):
            yield {"claim": str(goal), "by": "enclosures", "cells": cells}
        for positive in positive_parts(kernel, goal) if varies and has_parameters and not is_algebraic else ():
            yield {"claim": str(goal), "by": "parts", "parts": list(map(text, positive))}
        suits_z3 = is_algebraic and (is_short or is_polynomial) and sum(map(is_nested_radical, parts)) <= MOST_NESTED
        if suits_z3 and answer == UNKNOWN and kernel.solve(goal, [LAST_RESORT]) == UNSAT:
            yield by_z3
    except Violation as violation:
        violations.append(_deepest_near(goal, violation.point))


def splits_worth_trying(kernel: Kernel, goal: Goal | None) -> list[Split]:
    """Return a place to split a range, for a goal that holds for every member that is tried but has no one proof.

    If no exponent gives one, a bounded range is split near its middle, which makes its enclosures closer.
    """
    if goal is None or not kernel.ranges or fails_for_a_member(kernel, goal):
        return []
    in_the_middle = [
        (each.name, simplest_between((2 * each.lower + each.upper) / 3, (each.lower + 2 * each.upper) / 3))
        for each in kernel.ranges
        if each.name in goal.term.symbols and each.lower is not None and each.upper is not None
    ]
    return splits_at_whole_powers(kernel, goal.term) or in_the_middle[:1]


def _bottom(kernel: Kernel, goal: Goal) -> Term | None:
    """Return where in the span a parabola is least, or None for any other term. This is quicker than starting z3."""
    slope = kernel.algebra(derivative(goal.term), goal.span).product()
    if (bend := derivative(slope)).op != "num" or bend.value <= 0:
        return None
    vertex, (lower, upper) = -substitute(slope, {P: ZERO}, build) / bend, goal.span
    return lower if not evaluate(vertex - lower) > 0 else upper if not evaluate(upper - vertex) > 0 else vertex


def _has_plain_slope(kernel: Kernel, goal: Goal, least: Term) -> bool:
    """Return whether each factor of the term's derivative looks easy to sign, on one side of the point `least`."""
    side = Span(least, goal.span.upper) if least is goal.span.lower else Span(goal.span.lower, least)

    def is_plain(factor: Term) -> bool:
        if factor.op != "add" or all(_is_algebraic(part) for part in subterms(factor) if "p" in part.symbols):
            return True
        turned = -factor if kernel.sample(factor, side) < 0 else factor
        return kernel.hull(turned, side)[0] >= 0 or any(positive_parts(kernel, Goal(turned, side, False)))

    return all(is_plain(factor) for factor, _ in kernel.algebra(derivative(goal.term), goal.span).factors()[1])


def _is_algebraic(part: Term) -> bool:
    return part.op in ("num", "sym", "add", "mul") or is_small_power(part)


def _is_polynomial_in_log_odds(term: Term) -> bool:
    """Return whether p occurs only in log(p) and log(1 − p), as it does when decisions are laid out on the real line.

    Cells fail at the ends for a term such as (log(p) − log(1 − p))² + 1 multiplied out. z3 sees each log as a symbol.
    """
    rest = substitute(term, {log(P): symbol("log p"), log(1 - P): symbol("log q")})
    return len(rest.symbols - term.symbols) == 2 and "p" not in rest.symbols and all(map(_is_algebraic, subterms(rest)))


def is_nested_radical(term: Term) -> bool:
    return _is_radical(term) and any(map(_is_radical, subterms(term.args[0])))


def _is_radical(term: Term) -> bool:
    return term.op == "pow" and not term.args[1].is_integer


def _deepest_near(goal: Goal, point: fmpq) -> fmpq:
    """Return the bottom of the dip in which a goal fails, which is where its proposer should have looked."""

    def slope(x: arb) -> arb:
        return evaluate(derivative(goal.term), {P: x})

    start = arb(point)
    end = evaluate(goal.span[0] if slope(start) > 0 else goal.span[1])
    for share in (2.0**-12, 2.0**-6, 0.25, 0.999) if side(slope(start)) else ():
        if (bottom := root(slope, *sorted([start.mid(), (start + (end - start) * share).mid()]))) is not None:
            return rounded(bottom)
    return point


def subdivide(kernel: Kernel, goal: Goal, tight: Sequence[Term] = (), most: int = MAX_CELLS) -> list[Any] | None:
    """Return cells that prove the goal, or None if that takes more than `most` tries.

    The span is first split at the `tight` points, and then each cell that no enclosure settles is split again. Raises
    `Violation` on meeting a point where the goal is false.
    """
    lower, upper = goal.span
    inner = {x: evaluate(x) for x in tight if not x.symbols and evaluate(lower) < evaluate(x) < evaluate(upper)}
    points = [lower]
    for x in sorted(inner, key=lambda x: inner[x].mid()):
        if not close(inner[x], evaluate(points[-1])):
            points.append(x)
    if not all(_touch_is_exact(kernel, goal, x) for x in points[1:]):
        return None
    slices = {"slices": SLICES} if kernel.ranges and tight else {}
    is_within_reach = cache(partial(_end_is_within_reach, kernel, goal))
    names = {lower: "start", upper: "end"}
    pending, cells = list(pairwise([*points, upper]))[::-1], list[Any]()
    for _ in range(most):
        a, b = pending.pop()
        for anchor, order in _methods(kernel, goal, a, b):
            if kernel.cells.holds(goal, a, b, anchor, order, **slices):
                ends = {"from": names.get(a) or text(a), "to": names.get(b) or text(b)}
                cells.append(ends | {"anchor": "from" if anchor is a else "to", "order": order} | slices)
                break
        else:
            low, high = rational(evaluate(a).upper()), rational(evaluate(b).lower())
            touched = [end for end in goal.span if end in (a, b) and (high - low) * 2**_NEAR_AN_END < 1]
            if (high - low) * 2 ** _most_halvings(kernel) < 1 or not all(map(is_within_reach, touched)):
                return None
            middle = simplest_between((2 * low + high) / 3, (low + 2 * high) / 3)
            if (value := kernel.cells.expansion(goal.term, number(middle))[0]) < 0:
                raise Violation(middle)
            if goal.strict and value.is_finite() and not side(value):
                return None
            pending += [(number(middle), b), (a, number(middle))]
        if not pending:
            return cells
    return None


def _end_is_within_reach(kernel: Kernel, goal: Goal, end: Term) -> bool:
    """Return whether subdivision towards one end of the span can succeed, or can find the goal false.

    Subdivision narrows a cell by a third at a time, so it takes hundreds of steps to learn that no width will do.
    This learns it in a few leaps.
    """
    is_lower, narrowest = end is goal.span.lower, _most_halvings(kernel)
    for halvings in range(_NEAR_AN_END, narrowest + 1):
        step = fmpq(1 if is_lower else -1, 2**halvings)
        inside = number(simplest_between(fraction_near(end) + step / 2, fraction_near(end) + step))
        if not evaluate(goal.span.lower) < evaluate(inside) < evaluate(goal.span.upper):
            continue
        if evaluate(goal.term, {P: evaluate(inside)}) < 0:
            return True
        cell, is_leap = (end, inside) if is_lower else (inside, end), (narrowest - halvings) % _LEAP == 0
        if is_leap and any(kernel.cells.holds(goal, *cell, *method) for method in _methods(kernel, goal, *cell)):
            return True
    return False


def _most_halvings(kernel: Kernel) -> int:
    """Return how often a cell may be halved before the working precision can no longer tell its ends apart usefully."""
    return kernel.bits // 2 + 20


def _touch_is_exact(kernel: Kernel, goal: Goal, x: Term) -> bool:
    """Return whether the term is clear of zero at x, or algebra proves that it and its slope are 0 there.

    No subdivision can succeed where the term seems to touch zero but algebra cannot show that it does.
    """
    if side(kernel.cells.expansion(goal.term, x)[0]):
        return True
    return all(kernel.known_sign(f, goal.span, x) == 0 for f in (goal.term, derivative(goal.term)))


def _methods(kernel: Kernel, goal: Goal, a: Term, b: Term) -> Iterator[tuple[Term, int]]:
    """Yield the anchors and orders that are worth giving to `Cells.holds` for a cell, cheapest first."""
    yield a, 0
    starts = {end: kernel.cells.expansion(goal.term, end) for end in (a, b)}
    highest = ORDER
    if singular := [end for end, start in starts.items() if not start[0].is_finite()]:
        # Derivatives at a singular end are symbolic and dear, so a smaller cell is tried before a higher order.
        smallness = -float((evaluate(b) - evaluate(a)).log_base(2))
        touches = kernel.ranges or any(kernel.known_sign(goal.term, goal.span, end) == 0 for end in singular)
        highest = 3 if kernel.ranges or smallness > (8 if touches else 24) else int(bool(touches))
    elif not kernel.cells.taylor(goal.term, a, b)[0].is_finite():
        return
    for anchor, start in starts.items():
        vanishing = next((j for j, value in enumerate(start) if side(value) or not value.is_finite()), ORDER)
        yield from ((anchor, order) for order in range(max(vanishing, 1), min(vanishing + 3, highest) + 1))


def _probe(goal: Goal) -> None:
    """Raise `Violation` if the goal fails at one of a few points. Most false goals do, which saves a long search."""
    low, high = map(fraction_near, goal.span)
    points = [low + (high - low) * share for share in PROBES]
    values = [evaluate(goal.term, {P: arb(point)}) for point in points]
    if false := [point for point, value in zip(points, values, strict=True) if value < 0]:
        raise Violation(false[0])
    if not any(map(side, values)):  # The term seems to be zero throughout, which only algebra can prove.
        raise Violation(points[0])
