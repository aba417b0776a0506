"""Find the defensive forecast over K outcomes: the Aggregating Algorithm's substitution.

With g_y the negative logarithm of the experts' mixed gain, it is the p that maximises the concave L(p) − p·g. There,
the excess ℓ_y(p) − g_y is the same for every outcome that p allows, and no greater for the others.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from ..arithmetic.base import Arithmetic, Column, Real, compilable, compilable_apart

_SETTLED = 64  # units of rounding, within which two excesses are equal
_CLOSE_ENOUGH = 32  # A move ends when it has divided the slope by this.
_SECANTS = 8  # After these, every other step halves the bracket.


class Room(NamedTuple):
    """The rule's form, as in `VectorLosses`, and then columns to work in, since compiled code cannot make any."""

    brier: Real
    log: Real
    offsets: Column
    forecast: Column
    mixed: Column  # the experts' gain under each outcome
    targets: Column  # g
    average: Column
    direction: Column  # of a move
    start: Column  # of that move
    anchor: Column  # the forecast K moves ago
    earlier: Column  # and 2K moves ago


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
    """Move probability from the least excess to the greatest, again and again.

    Such moves zigzag along a ridge, so after each K of them the forecast goes on in the direction that they took.
    """
    numbers, room = game.numbers, game.constants
    size = len(room.forecast)
    for y in range(size):
        room.anchor[y] = room.earlier[y] = room.forecast[y]
    for _ in range(numbers.bits * size):
        for _move in range(size):
            if not _move_between_two(game):
                return
        for y in range(size):
            room.direction[y] = room.forecast[y] - room.earlier[y] if room.forecast[y] > 0 else 0 * numbers.one
            room.earlier[y], room.anchor[y] = room.anchor[y], room.forecast[y]
        _balance(game)
        _advance(game, numbers.one)


@compilable
def _move_between_two(game: VectorGame) -> bool:
    """Returns whether there was anything left to move."""
    numbers, room = game.numbers, game.constants
    giver = taker = 0
    least, most = numbers.infinity, -numbers.infinity
    for y in range(len(room.forecast)):
        excess, room.direction[y] = _excess(game, y), 0 * numbers.one
        if excess > most:
            taker, most = y, excess
        if room.forecast[y] > 0 and excess < least:
            giver, least = y, excess
    scale = 1 + abs(room.targets[taker]) + abs(room.targets[giver])
    if not most - least > _SETTLED * numbers.epsilon * min(scale, 1000):
        return False
    has, had = room.forecast[giver], room.forecast[taker]
    room.direction[giver], room.direction[taker] = -numbers.one, numbers.one
    # Newton's step under log loss, which is more curved than any mixable rule. It suits even a tiny probability.
    _advance(game, min(most - least, numbers.one) * has * (had / (had + has) if had > 0 else numbers.half))
    return bool(room.forecast[giver] != has or room.forecast[taker] != had)


@compilable
def _balance(game: VectorGame) -> None:
    """The likeliest outcome takes up what keeps the direction's sum from being 0."""
    room, likeliest, total = game.constants, 0, 0 * game.numbers.one
    for y in range(len(room.forecast)):
        total += room.direction[y]
        if room.forecast[y] > room.forecast[likeliest]:
            likeliest = y
    room.direction[likeliest] -= total


@compilable
def _excess(game: VectorGame, y: int) -> Real:
    """An outcome under which every expert loses infinitely much asks nothing of the learner."""
    target, infinity = game.constants.targets[y], game.numbers.infinity
    return game.rule(y, game.constants.forecast) - target if target < infinity else -infinity


@compilable
def _slope(game: VectorGame, amount: Real) -> Real:
    """Put the forecast that far along the direction, and return how fast L(p) − p·g is rising there."""
    room, slope = game.constants, 0 * game.numbers.one
    for y in range(len(room.forecast)):
        is_spent = room.direction[y] < 0 and amount >= room.start[y] / -room.direction[y]
        room.forecast[y] = 0 * slope if is_spent else room.start[y] + amount * room.direction[y]
    for y in range(len(room.forecast)):
        if room.direction[y] != 0:
            slope += room.direction[y] * _excess(game, y)
    return slope


@compilable_apart
def _advance(game: VectorGame, guess: Real) -> None:
    """Go along the direction until the rise has nearly stopped, by secants inside a bracket."""
    numbers, room = game.numbers, game.constants
    low, reach = 0 * numbers.one, numbers.infinity
    for y in range(len(room.forecast)):
        room.start[y] = room.forecast[y]
        if room.direction[y] < 0:
            reach = min(reach, room.forecast[y] / -room.direction[y])
    first = _slope(game, low)
    if not (first > 0 and reach < numbers.infinity):
        return
    high, is_bracketed, amount, last, last_slope = reach, False, min(guess, reach), low, first
    for step in range(numbers.bits):
        slope = _slope(game, amount)
        if _CLOSE_ENOUGH * abs(slope) <= first < numbers.infinity or (slope > 0 and amount == reach):
            return
        if slope > 0:
            low = amount
        else:
            high, is_bracketed = amount, True
        better = (low + high) / 2 if is_bracketed else high
        if 0 < abs(slope - last_slope) < numbers.infinity and (step < _SECANTS or step % 2):
            secant = amount - slope * (amount - last) / (slope - last_slope)
            better = secant if low < secant < high else better
        last, last_slope, amount = amount, slope, better
    _slope(game, low)
