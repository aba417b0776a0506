"""Find the defensive forecast over K outcomes: the Aggregating Algorithm's substitution.

With g_y the negative logarithm of the experts' mixed gain, it is the p that maximises the concave L(p) − p·g. There,
the excess ℓ_y(p) − g_y is the same for every outcome that p allows, and no greater for the others.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from ..arithmetic.base import Arithmetic, Column, Real, compilable, compilable_apart

_SETTLED = 64  # units of rounding, within which two excesses are equal
_CLOSE_ENOUGH = 32  # A move ends when it has divided its gap by this.


class Room(NamedTuple):
    """The rule's form, as in `VectorLosses`, and then columns to work in, since compiled code cannot make any."""

    brier: Real
    log: Real
    offsets: Column
    forecast: Column
    mixed: Column  # the experts' gain under each outcome
    targets: Column  # g
    excess: Column
    average: Column


class Vector(NamedTuple):
    """A forecast. Compiled code can return an array only inside a tuple."""

    chances: Column


class VectorGame(NamedTuple):
    """As `Game`. `rule` and the gains leave out the offsets, which could make them underflow."""

    numbers: Arithmetic
    rule: Callable[[int, Any], Real]
    constants: Room

    def loss(self, outcome: int, forecast: Vector) -> Real:
        if self.constants.log == 1:
            return self.constants.offsets[outcome] - self.numbers.log(forecast.chances[outcome])
        return self.rule(outcome, forecast.chances) + self.constants.offsets[outcome]

    def gain(self, outcome: int, forecast: Vector) -> Real:
        if self.constants.log == 1:
            return forecast.chances[outcome]
        return self.numbers.exp(-self.rule(outcome, forecast.chances))

    def mean(self, forecasts: Any) -> Vector:
        average, count = self.constants.average, len(forecasts)
        share = self.numbers.one / (count if count else len(average))
        for y in range(len(average)):
            total = 0 * self.numbers.one
            for j in range(count):
                total += forecasts[j, y]
            average[y] = min(total * share, self.numbers.one) if count else share
        return Vector(average)

    def issue(self, issued: Any, place: int, forecast: Vector) -> None:
        for y in range(len(forecast.chances)):
            issued[place, y] = forecast.chances[y]

    def recall(self, issued: Any, place: int) -> Vector:
        return Vector(issued[place])


@compilable
def substitute(game: VectorGame) -> None:
    """Fill in the forecast. Without a closed form, it must already be in proportion to the experts' weighted mean."""
    numbers, room = game.numbers, game.constants
    if room.log > 0:
        for y in range(len(room.mixed)):
            room.forecast[y] = min(room.mixed[y], numbers.one)
        if room.log != 1:
            _temper(game)
        return
    for y in range(len(room.mixed)):
        room.targets[y] = -numbers.log(room.mixed[y])
    if room.brier > 0:
        _fill_to_level(game)
    else:
        _normalise(numbers, room.forecast)
        _equalise(game)
    _normalise(numbers, room.forecast)


@compilable
def _normalise(numbers: Arithmetic, forecast: Column) -> None:
    total = 0 * numbers.one
    for y in range(len(forecast)):
        total += forecast[y]
    for y in range(len(forecast)):
        forecast[y] /= total


@compilable_apart
def _temper(game: VectorGame) -> None:
    """Below its mixability constant, log loss takes a power of the mixed gains."""
    numbers, room = game.numbers, game.constants
    top = 0 * numbers.one
    for y in range(len(room.mixed)):
        top = max(top, room.mixed[y])
    for y in range(len(room.mixed)):
        if room.mixed[y] > 0:
            room.forecast[y] = numbers.cautious(numbers.exp(numbers.log(room.mixed[y] / top) / room.log) / 2)
    _normalise(numbers, room.forecast)


@compilable
def _fill_to_level(game: VectorGame) -> None:
    """Brier's is in proportion to (s − g)₊, whose sum is twice its scale (Vovk and Zhdanov, 2009)."""
    numbers, room = game.numbers, game.constants
    level, before = numbers.infinity, len(room.targets) + 1
    while True:  # The level only falls, so each pass but the last leaves out another outcome.
        total, count = 2 * room.brier, 0
        for y in range(len(room.targets)):
            if room.targets[y] < level:
                total, count = total + room.targets[y], count + 1
        if not 0 < count < before:
            break
        level, before = total / count, count
    for y in range(len(room.targets)):
        room.forecast[y] = max(level - room.targets[y], 0 * numbers.one)


@compilable_apart
def _equalise(game: VectorGame) -> None:
    """Move probability from the least excess to the greatest, again and again."""
    numbers, room = game.numbers, game.constants
    size = len(room.forecast)
    for _ in range(numbers.bits * size * size):
        giver = taker = -1
        for y in range(size):
            room.excess[y] = _excess(game, y)
            if taker < 0 or room.excess[y] > room.excess[taker]:
                taker = y
            if room.forecast[y] > 0 and (giver < 0 or room.excess[y] < room.excess[giver]):
                giver = y
        gap, scale = room.excess[taker] - room.excess[giver], 1 + abs(room.targets[taker]) + abs(room.targets[giver])
        if not gap > _SETTLED * numbers.epsilon * min(scale, 1000) or not _move(game, giver, taker, gap):
            return


@compilable
def _excess(game: VectorGame, y: int) -> Real:
    """An outcome under which every expert loses infinitely much asks nothing of the learner."""
    target, infinity = game.constants.targets[y], game.numbers.infinity
    return game.rule(y, game.constants.forecast) - target if target < infinity else -infinity


@compilable
def _move(game: VectorGame, giver: int, taker: int, gap: Real) -> bool:
    """Close most of the gap between two excesses, by secants inside a bracket. Returns whether anything moved."""
    numbers, forecast = game.numbers, game.constants.forecast
    has, had = forecast[giver], forecast[taker]
    low, high, is_bracketed = 0 * has, has, False
    last, last_gap = low, gap
    # Newton's step under log loss, which is more curved than any mixable rule. It suits even a tiny probability.
    amount = min(gap, numbers.one) * has * (had / (had + has) if had > 0 else numbers.half)
    for step in range(numbers.bits):
        forecast[giver], forecast[taker] = has - amount, had + amount
        left = _excess(game, taker) - _excess(game, giver)
        if _CLOSE_ENOUGH * abs(left) <= gap < numbers.infinity or (left > 0 and amount == has):
            break
        if left > 0:
            low = amount
        else:
            high, is_bracketed = amount, True
        better = (low + high) / 2
        if left != last_gap and abs(left - last_gap) < numbers.infinity and (step < 8 or step % 2):
            secant = amount - left * (amount - last) / (left - last_gap)
            better = secant if low < secant < high else better if is_bracketed else high
        elif not is_bracketed:
            better = high
        last, last_gap, amount = amount, left, better
    else:
        forecast[giver], forecast[taker] = has - low, had + low
    return bool(forecast[giver] != has or forecast[taker] != had)
