"""Find the defensive forecast over K outcomes, which is the Aggregating Algorithm's substitution.

The target g_y is the negative logarithm of the experts' mixed gain under the outcome y, and the forecast is the p that
maximises the concave L(p) − p·g. There the excess ℓ_y(p) − g_y is at one level for every outcome that p allows, and is
no higher for the others. The form of the rule decides how that p is found. A fault here cannot make a guarantee false,
because the learner measures the greatest excess afterwards.
"""

from ..arithmetic.base import Arithmetic, Column, Real, compilable, compilable_apart
from ..losses.loss_vectors import GENERAL, NORM, RUNNING_SUM
from .equalising import equalise, worst_pair
from .link_inverse import ROUNDING, Bracket, enclose, invert, narrow, next_point
from .vector_game import VectorGame

_FLAT = 4  # A link that starts like a lower power than this is searched sooner as it is.


@compilable
def substitute(game: VectorGame) -> None:
    """Fill in `room.forecast` from `room.mixed`.

    Unless the rule has a closed form, the forecast must already be in proportion to the experts' weighted mean.
    """
    numbers, room = game.numbers, game.constants
    if room.log == 1:
        for y in range(len(room.mixed)):
            room.forecast[y] = min(room.mixed[y], numbers.one)
        return
    for y in range(len(room.mixed)):
        room.targets[y] = -numbers.log(room.mixed[y])
    if room.brier > 0:
        _fill_with_water(game)
    else:
        _improve_on_mean(game)


@compilable
def _fill_with_water(game: VectorGame) -> None:
    """Brier's forecast is in proportion to (level − g)₊, whose sum is twice its scale (Vovk and Zhdanov, 2009)."""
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
        room.forecast[y] = max(level - room.targets[y], numbers.zero)
    _normalise(numbers, room.forecast)


@compilable_apart
def _improve_on_mean(game: VectorGame) -> None:
    """Keep the weighted mean if it is already best, as when the experts agree. Otherwise solve by the rule's form."""
    numbers, room = game.numbers, game.constants
    _normalise(numbers, room.forecast)
    game.evaluate(room.forecast)
    _giver, _taker, gap = worst_pair(game)
    if gap == 0:
        return
    if room.form == GENERAL:
        equalise(game)
        _normalise(numbers, room.forecast)
    elif room.form == RUNNING_SUM:
        _solve_running_sums(game)
    else:
        _solve_for_level(game)
    if room.form == NORM:  # The level gave each outcome's share of Σ pᵏ.
        for y in range(len(room.forecast)):
            room.forecast[y] **= 1 / room.power
        _normalise(numbers, room.forecast)


@compilable
def _solve_running_sums(game: VectorGame) -> None:
    """Solve Σ f(Pᵢ, Rᵢ), in which link(Pᵢ) = ℓᵢ₊₁ − ℓᵢ.

    Each link(Pᵢ) should be gᵢ₊₁ − gᵢ, but the Pᵢ may not fall. Pooling those that would fall gives the slopes of the
    lower convex hull of g, and only the corners of that hull get any probability.
    """
    numbers, room = game.numbers, game.constants
    size, corner = len(room.targets), 0
    before, rest_before = numbers.zero, numbers.one
    for y in range(size):
        room.forecast[y] = numbers.zero
    while corner < size:
        following, slope = corner + 1, numbers.infinity
        for y in range(corner + 1, size):
            rise = room.targets[y] - room.targets[corner]
            if rise < slope * (y - corner):
                following, slope = y, rise / (y - corner)
        if room.targets[corner] < numbers.infinity:
            running, rest = invert(numbers, game.rule.link, room.odds, room.links, slope)
            # Of the two equal differences, the one between smaller numbers keeps more digits.
            room.forecast[corner] = max(running - before if running < rest_before else rest_before - rest, numbers.zero)
            before, rest_before = running, rest
        corner = following


@compilable
def _solve_for_level(game: VectorGame) -> None:
    """Solve Σ f(pᵢ, rᵢ), in which link(p_y) = level − g_y. Search for the level at which the p_y add up to 1."""
    numbers, room = game.numbers, game.constants
    # Find the outcome with the least target, the second least target, and the highest of the `count` finite ones.
    likeliest, second, highest, count = 0, numbers.infinity, -numbers.infinity, 0
    for y, target in enumerate(room.targets):
        if y > 0:
            second = min(second, max(target, room.targets[likeliest]))
        if target < room.targets[likeliest]:
            likeliest = y
        if target < numbers.infinity:
            highest, count = max(highest, target), count + 1
    # At the level `low`, no outcome gets more than an even share. At `high`, each possible one gets at least that
    # share, or else the two likeliest get at least a half each.
    even = game.rule.link(numbers.one / count, numbers.one * (count - 1) / count)
    low, high = even + room.targets[likeliest], min(even + highest, game.rule.link(numbers.half, numbers.half) + second)
    width = ROUNDING * numbers.epsilon * (1 + abs(low) + abs(high))
    low, high = low - 2 * width, high + 2 * width
    at_high = _surplus(game, likeliest, high)  # The forecast must end as that of `bracket.last`, which starts at `low`.
    levels, order = enclose(low, _surplus(game, likeliest, low), high, at_high), numbers.one
    if room.flatness > _FLAT:
        levels = _between_starts(game, likeliest, levels)
        order = room.flatness if levels.last > low else numbers.one
    # The unknown runs from 0 to 1. Its power of this order is the share of the way from the low level to the high one.
    low, at_low, high, at_high, _step = levels
    bracket = enclose(numbers.zero, at_low, numbers.one, at_high)
    least = max(width / (high - low), order * numbers.epsilon)
    for _ in range(2 * numbers.bits):
        if not abs(_raised(bracket.far, order) - _raised(bracket.last, order)) > least or bracket.at_last == 0:
            break
        top = max(bracket.last, bracket.far)
        root = next_point(bracket, least * top / (order * _raised(top, order)))
        bracket = narrow(bracket, root, _surplus(game, likeliest, low + (high - low) * _raised(root, order)))
    # Where the link is flat, the sum jumps past 1 at one level. A mixture of its two sides then adds up to 1.
    short, over = min(bracket.at_last, bracket.at_far), max(bracket.at_last, bracket.at_far)
    if bracket.at_last != 0 and short < 0 <= over:
        for y in range(len(room.forecast)):
            room.forecast[y] = room.below[y] + (room.above[y] - room.below[y]) * (short / (short - over))
    elif bracket.at_last != 0:  # The sum never crossed 1, which only rounding in the link can cause.
        _normalise(numbers, room.forecast)


@compilable_apart
def _between_starts(game: VectorGame, likeliest: int, levels: Bracket) -> Bracket:
    """Narrow the levels, whose `last` is the lower, until no outcome's probability leaves 0 between them.

    That happens at the level g + link(0). If the link is flat there, the probability then rises like a root, which a
    search over levels is slow to follow.
    """
    for target in game.constants.targets:
        start = target + game.constants.links[0]
        if levels.at_last < 0 < levels.at_far and levels.last < start < levels.far:
            surplus = _surplus(game, likeliest, start)
            if surplus <= 0:
                levels = enclose(start, surplus, levels.far, levels.at_far)
            else:
                levels = enclose(levels.last, levels.at_last, start, surplus)
    return levels


@compilable
def _raised(x: Real, order: Real) -> Real:
    return x if order == 1 else x**order


@compilable_apart
def _surplus(game: VectorGame, likeliest: int, level: Real) -> Real:
    """Put in the forecast the probabilities that a level gives, and return how far their sum is above 1.

    The others' sum is compared with 1 − p of the likeliest outcome, which loses no digits if that is nearly certain.
    """
    numbers, room = game.numbers, game.constants
    others = left = numbers.zero
    for y in range(len(room.forecast)):
        room.forecast[y], rest = invert(numbers, game.rule.link, room.odds, room.links, level - room.targets[y])
        if y == likeliest:
            left = rest
        else:
            others += room.forecast[y]
    surplus = others - left if abs(others - left) > ROUNDING * numbers.epsilon * left else numbers.zero
    kept = room.below if surplus < 0 else room.above
    for y in range(len(kept)):
        kept[y] = room.forecast[y]
    return surplus


@compilable
def _normalise(numbers: Arithmetic, forecast: Column) -> None:
    total = numbers.zero
    for y in range(len(forecast)):
        total += forecast[y]
    for y in range(len(forecast)):
        forecast[y] /= total
