"""A learner in one arithmetic: its kernel, and the numbers that the kernel updates."""

from fractions import Fraction
from typing import Any, cast

import numpy as np
import sympy as sp

from .arithmetic import Arithmetic, Routine
from .defensive import defensive_kernel, second_guessing_kernel
from .formulas import rational
from .guessers import prepared
from .ledger import LOG_PRIOR, ROUNDS, ROWS, WEIGHT, Array
from .majority import BAND, LINE, STEP, WAGER, Ballot, majority_kernel
from .scaling import ballot_for, constants_for, game_for
from .settings import Settings


class Engine:
    def __init__(self, settings: Settings, numbers: Arithmetic, fixed_width: bool = False) -> None:
        """With `fixed_width`, compile for this number of experts only, which is quicker to run if they are few."""
        self.settings, self.numbers = settings, numbers
        count = len(settings.prior)
        with numbers.context():
            columns = len(settings.experts) if fixed_width else None
            self.kernel: Routine = numbers.built(type(numbers).kernel, self._loop(), columns)
            link, *constants = self._link()
            self.book: Array = _blank_book(numbers, count)
            self.tally: Array = np.full(4, numbers.number(0), numbers.dtype)
            self.book[WEIGHT, :count] = prior = [numbers.number(share) for share in settings.prior]
            self.book[LOG_PRIOR] = numbers.constant(-sp.oo)
            self.book[LOG_PRIOR, :count] = np.log(prior) if numbers.underflows else list(map(numbers.log, prior))
            # A kernel takes forecasts, outcomes, rates and a place for predictions, and then these.
            self.arguments = self.book, self.tally, link, *map(numbers.constant, constants)

    @property
    def rounds(self) -> int:
        return int(self.tally[ROUNDS])

    @property
    def ballot(self) -> Ballot:
        return ballot_for(self.settings.rule, self.settings.learner.startswith("pooled"), self.settings.selfish)

    def _loop(self) -> Routine:
        settings, numbers = self.settings, self.numbers
        if settings.kappa is None:
            return numbers.built(majority_kernel, self.ballot)
        game = game_for(settings.rule, settings.kappa)
        guessers = tuple(prepared(numbers, *each) for each in settings.second_guessers.items())
        return (
            numbers.built(second_guessing_kernel, game, guessers) if guessers else numbers.built(defensive_kernel, game)
        )

    def _link(self) -> tuple[int, sp.Expr, sp.Expr]:
        match self.settings.learner:
            case "wm" | "pooled-wm":
                return STEP, sp.S.Half, sp.S.Half
            case "theta-rwm":
                theta = rational(self.settings.theta or Fraction(0))
                return BAND, theta, 1 - theta
            case "link-rwm":
                intercept, slope = cast("tuple[Any, Any]", constants_for(self.settings.rule, "link-rwm").link)
                return LINE, intercept, slope
        return WAGER if self.settings.learner == "wsu" else LINE, sp.S.Zero, sp.S.One


def _blank_book(numbers: Arithmetic, experts: int) -> Array:
    """Padded to whole vectors, and placed so that none straddles two cache lines."""
    size = ROWS * (experts + -experts % numbers.width)
    room: Array = np.full(size + 8, numbers.number(0), numbers.dtype)
    start = -room.ctypes.data % 64 // room.itemsize
    return room[start : start + size].reshape(ROWS, -1)
