"""Keep rounding and underflow from changing a majority learner's answer.

A weight that falls far behind the leader's stops falling, and its DEBT counts the halvings that it still owes. Such
a weight is too small to matter unless the leaders are absent, neutral or tied, and then the debts are consulted.
"""

import math
from typing import TYPE_CHECKING

from .ledger import DEBT, NO, SHARE, WEIGHT, YES, Array, Real

if TYPE_CHECKING:
    from .arithmetic import Arithmetic, Routine

# Between two calls of `rebalance` a weight moves by a factor of at most 2^128, so it stays a normal float, and one
# that is in debt stays far below TINY.
FLOOR_EXPONENT = -700
TINY = 1e-100  # A pooled sum below this is computed again from the true weights.
NEAR = 1e-9  # A weighted mean this close to a threshold is looked at again, expert by expert.
TIE_WIDTH = 4096  # in units of the last place: 9.1e-13 in floats


def rebalancing(numbers: "Arithmetic") -> "Routine":
    """book ↦ None. Scale the leader's weight back to about 1, by a power of two so that nothing is rounded."""

    def rebalance(book: Array) -> None:
        top = -math.inf
        for i in range(book.shape[1]):
            if book[WEIGHT, i] > 0:
                top = max(top, math.frexp(book[WEIGHT, i])[1] - book[DEBT, i])
        for i in range(book.shape[1]):
            if book[WEIGHT, i] > 0:
                mantissa, exponent = math.frexp(book[WEIGHT, i])
                behind = top - exponent + book[DEBT, i]
                book[DEBT, i] = max(behind + FLOOR_EXPONENT, 0.0)
                book[WEIGHT, i] = math.ldexp(mantissa, int(book[DEBT, i] - behind))

    return numbers.routine(rebalance) if numbers.underflows else numbers.tidy


def rescaling(numbers: "Arithmetic") -> "Routine":
    """book ↦ None. Replace each non-zero SHARE by that expert's true weight, on a scale that suits those experts."""
    underflows = numbers.underflows

    def rescale(book: Array) -> None:
        least = math.inf
        for i in range(book.shape[1]):
            if book[SHARE, i] != 0 and book[WEIGHT, i] > 0:
                least = min(least, book[DEBT, i])
        for i in range(book.shape[1]):
            if book[SHARE, i] != 0:
                book[SHARE, i] = book[WEIGHT, i]
                if underflows and book[DEBT, i] > least:
                    book[SHARE, i] = math.ldexp(book[WEIGHT, i], int(max(least - book[DEBT, i], -2000.0)))

    return numbers.routine(rescale)


def rounded_side(numbers: "Arithmetic") -> "Routine":
    """The tie rule for numbers that round.

    Experts who sit on the threshold are set aside, however heavy. If the rest pull both ways, and their weighted mean
    is within TIE_WIDTH units of the last place of the threshold, it is a tie.
    """
    zero, rescale = numbers.number(0), numbers.built(rescaling)
    tie, noise = numbers.epsilon * TIE_WIDTH, numbers.epsilon * 2

    @numbers.routine
    def pull(yes: Real, no: Real, level: Real) -> Real:
        # A plain forecast, whose votes sum to 1, is compared as it stands. Computed losses carry rounding.
        if no == 1 - yes:
            return yes - level
        margin = yes * (1 - level) - no * level
        return zero if abs(margin) <= noise else margin

    def side(yes: Real, no: Real, level: Real, book: Array) -> Real:
        for i in range(book.shape[1]):
            book[SHARE, i] = pull(book[YES, i], book[NO, i], level)
        rescale(book)
        margin = mass = zero
        up = down = False
        for i in range(book.shape[1]):
            if book[SHARE, i] != 0:
                lean = pull(book[YES, i], book[NO, i], level)
                up, down = up or lean > 0, down or lean < 0
                margin += book[SHARE, i] * lean
                mass += book[SHARE, i]
        return zero if up and down and abs(margin) <= tie * mass else margin

    return numbers.routine(side)
