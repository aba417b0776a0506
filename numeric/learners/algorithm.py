"""What a learner is made of, and what it sees in a round."""

from collections.abc import Callable, Mapping, MutableSequence, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

from ...common.arrays import Floats
from ..arithmetic.base import Arithmetic, Real
from ..losses.curves import ANSWER, GAIN, LOSS, SLOPE

if TYPE_CHECKING:
    from ...proofs.audit import Audit
    from ..options import Options
    from ..rates import Rate
    from ..settings import Settings

Constants = TypeVar("Constants")
State = TypeVar("State")


class Game(NamedTuple, Generic[Constants]):
    """What stays the same from round to round: the arithmetic, the rule on the learner's scale, and its constants."""

    numbers: Arithmetic
    rule: Callable[[int, Real], Real]
    constants: Constants

    def loss(self, outcome: int, forecast: Real) -> Real:
        return self.rule(LOSS + outcome, forecast)

    def gain(self, outcome: int, forecast: Real) -> Real:
        return self.rule(GAIN + outcome, forecast)

    def slope(self, forecast: Real) -> Real:
        return self.rule(SLOPE, forecast)

    def answer(self, guesser: int, forecast: Real) -> Real:
        return self.numbers.clip(self.rule(ANSWER + guesser, forecast), 0 * self.numbers.one, self.numbers.one)

    def mean(self, forecasts: Sequence[Real]) -> Real:
        total, count = 0 * self.numbers.one, len(forecasts)
        for j in range(count):
            total += forecasts[j]
        return total / count if count else self.numbers.half

    def issue(self, issued: MutableSequence[Real], place: int, forecast: Real) -> None:
        issued[place] = forecast

    def recall(self, issued: Sequence[Real], place: int) -> Real:
        return issued[place]


class Round(NamedTuple):
    """Entry j of each sequence is about the expert `experts[j]`. One who is absent has no entry.

    Second-guessers come last. They have no forecasts, and the learner fills in their losses and gains.
    """

    experts: Sequence[int]
    forecasts: Sequence[Real]
    reports: Sequence[Real]  # the forecasts again, unless the experts are selfish
    losses: tuple[MutableSequence[Real], ...]  # by outcome
    gains: tuple[MutableSequence[Real], ...]
    has_everyone: bool
    eta: Real


class Score(NamedTuple):
    """A round's outcome, with the learner's own forecast and its loss."""

    outcome: int
    forecast: Real
    loss: Real


@dataclass
class Totals:
    """The learner's own account. Its losses are on its own scale."""

    rounds: int = 0
    ones: int = 0  # With K outcomes, each but the first counts as a 1.
    loss: Real = 0  # of the forecasts issued
    average_loss: Real = 0  # of the plain mean of those present
    common_zeros: int = 0  # These three cover the rounds in which everyone was present.
    common_ones: int = 0
    common_loss: Real = 0
    drift: Real = 0  # at most the halvings or doublings of any weight since they were last tidied
    slack: Real = 0  # with K outcomes, the most by which each round could have raised ln S
    broken_round: int = 0  # the first in which a premise of the bound failed


class Rates(NamedTuple):
    eta: "Rate | None" = None
    theta: Fraction | None = None
    kappa: Fraction | None = None


class Bound(NamedTuple):
    """Over the rounds in which an expert is present, the learner loses at most ratio·(her loss) + unit·ln(1/prior)."""

    ratio: float
    unit: float
    inequality: str  # in words, with {} for ln(1/prior)
    has_slack: bool = False  # if it holds only once the measured slack is added


@dataclass(frozen=True, eq=False)
class Algorithm(Generic[Constants, State]):
    """`predict`, `update` and `tidy` run in every arithmetic, and are compiled for floats.

    `state` is a NamedTuple with a column for each field. `weight` and `prior` start as the prior, and any other field
    at 0. A learner that is judged by its rule keeps `regret` there.
    """

    options: tuple[str, ...]  # the rates that it takes
    rates: "Callable[[Options, Audit, int], Rates]"  # checks the rule, and fills them in for that many experts
    curves: "Callable[[Settings], Any]"  # `Curves`, or `VectorLosses`
    constants: "Callable[[Settings, Arithmetic], Constants]"
    state: type[State]
    predict: Callable[[Game[Constants], State, Round], Real]
    update: Callable[[Game[Constants], State, Round, Score, Totals], None]
    tidy: Callable[[Game[Constants], State], None]
    true_weights: Callable[[Mapping[str, Floats]], Floats]  # from the state's columns in floats, a row for each moment
    bound: "Callable[[Settings], Bound | str]"  # or a sentence that says why there is none
    is_judged_by_rule: bool = False  # and not in absolute loss
    reads_both_losses: bool = True  # and not only that under the real outcome
    game: type = Game  # or one with the same methods, for forecasts over K outcomes

    @property
    def name(self) -> str:
        return " ".join(f"{step.__module__}.{step.__name__}" for step in (self.predict, self.update, self.tidy))
