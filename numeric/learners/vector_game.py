"""What a learner over K outcomes knows of its game: the rule, the rule's form, and columns to work in."""

from typing import Any, NamedTuple

from ..arithmetic.base import Arithmetic, Column, Real, compilable
from ..losses.loss_vectors import VectorRule


class Room(NamedTuple):
    """The rule's constants, and then working columns with a number for each outcome.

    The columns are made once and passed around, because compiled code cannot allocate.
    """

    form: int  # `form`, `power`, `brier`, `log` and `offsets` are as in `VectorLosses`.
    power: Real
    brier: Real
    log: Real
    flatness: Real  # the power of p like which the link leaves its value at 0
    offsets: Column
    odds: Column  # a rising grid of p/(1 − p), from 0 to ∞
    links: Column  # the rule's link at each of those odds
    forecast: Column
    mixed: Column  # the experts' weighted mean gain under each outcome
    targets: Column  # g = −ln(mixed), which the learner's losses must not exceed
    average: Column  # the experts' plain mean, whose loss is reported for comparison
    losses: Column  # the losses of the forecast that was last evaluated
    spare: Column  # working space for that evaluation
    below: Column  # The search for a level keeps its last probabilities that added up to less than 1,
    above: Column  # and its last that added up to more.
    direction: Column  # The general solver keeps the direction of its move,
    start: Column  # the forecast at which the move began,
    anchor: Column  # the forecast K moves ago,
    earlier: Column  # and the forecast 2K moves ago.


class Vector(NamedTuple):
    """A forecast over K outcomes. It is a tuple because compiled code cannot return a bare array."""

    chances: Column


@compilable
class VectorGame(NamedTuple):
    """The counterpart of `Game` for K outcomes, with the same methods.

    A loss includes its outcome's offset. A gain, exp(−loss), leaves the offset out, since it could underflow.
    """

    numbers: Arithmetic
    rule: VectorRule
    constants: Room

    def evaluate(self, chances: Column) -> None:
        """Put a forecast's loss under every outcome in `Room.losses`, without the offsets."""
        room, squares = self.constants, self.numbers.zero
        if not room.brier > 0:
            self.rule.fill_losses(chances, room.losses, room.spare)
            return
        for y in range(len(chances)):  # Brier's losses are quicker to work out here than by a call to the rule.
            squares += chances[y] ** 2
        for y in range(len(chances)):
            room.losses[y] = room.brier * (max(squares - chances[y] ** 2, self.numbers.zero) + (1 - chances[y]) ** 2)

    def outcome(self, code: int) -> int:
        return code

    def loss(self, outcome: int, forecast: Vector) -> Real:
        if self.constants.log == 1:
            return self.constants.offsets[outcome] - self.numbers.log(forecast.chances[outcome])
        self.evaluate(forecast.chances)
        return self.constants.losses[outcome] + self.constants.offsets[outcome]

    def gain(self, outcome: int, forecast: Vector) -> Real:
        if self.constants.log == 1:
            return forecast.chances[outcome]
        self.evaluate(forecast.chances)
        return self.numbers.exp(-self.constants.losses[outcome])

    def mean(self, forecasts: Any) -> Vector:
        """Return the plain mean of the experts' forecasts, or the uniform forecast if there are none."""
        average, count = self.constants.average, len(forecasts)
        share = self.numbers.one / (count if count else len(average))
        for y in range(len(average)):
            total = self.numbers.zero
            for j in range(count):
                total += forecasts[j, y]
            average[y] = min(total * share, self.numbers.one) if count else share
        return Vector(average)

    def issue(self, issued: Any, place: int, forecast: Vector) -> None:
        for y in range(len(forecast.chances)):
            issued[place, y] = forecast.chances[y]

    def recall(self, issued: Any, place: int) -> Vector:
        return Vector(issued[place])
