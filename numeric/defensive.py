"""Defensive forecasting (Vovk, 2007): keep Σ priorᵢ·exp(κ·regretᵢ) from growing.

An absent expert is taken to agree with the learner, so the regret against her stands still. An expert with an
infinite loss drops out for good. The learner's loss is infinite only if all who remain, and are present, were as
certain and as wrong. That round changes no weight, so someone always remains.
"""

import math
from fractions import Fraction
from typing import Any

import sympy as sp

from .arithmetic import Arithmetic, Routine
from .ledger import (
    ABSENT,
    BROKEN_ROUND,
    CHARGE,
    FINISHED,
    FORECAST,
    LOG_PRIOR,
    LOSS,
    NO,
    ONES,
    OWN_LOSS,
    PENDING,
    REGRET,
    ROUNDS,
    SHARE,
    WEIGHT,
    YES,
    Array,
    Real,
)
from .substitution import Game, substitution
from .supermartingale import bisection
from .weights import TINY

NEGLIGIBLE = 1e-300  # In floats, the least share of an expert who has not dropped out.
TOLERANCE = Fraction(1, 10**9)  # Growth of the supermartingale, in one round, that rounding does not explain.


def reweighing(numbers: Arithmetic) -> Routine:
    """(forecasts, t, book) ↦ None. Set SHARE from the regrets, on a scale that suits those who are present.

    If all of those have dropped out, they share by their priors.
    """
    exp, is_given, zero, infinity = numbers.exp, numbers.is_given, numbers.number(0), numbers.constant(sp.oo)
    least_share = NEGLIGIBLE if numbers.underflows else zero
    underflows = numbers.underflows

    def reweigh(forecasts: Array, t: int, book: Array) -> None:
        top = -infinity
        for i in range(forecasts.shape[1]):
            if is_given(forecasts[t, i]):
                top = max(top, book[LOG_PRIOR, i] + book[REGRET, i])
        for i in range(forecasts.shape[1]):
            log_weight = book[LOG_PRIOR, i] + book[REGRET, i]
            if not top > -infinity:
                book[SHARE, i] = exp(book[LOG_PRIOR, i])
            elif underflows and log_weight > -infinity:
                book[SHARE, i] = max(exp(min(log_weight - top, zero)), least_share)
            else:
                book[SHARE, i] = book[WEIGHT, i] if log_weight > -infinity else zero

    return numbers.routine(reweigh)


def refreshing(numbers: Arithmetic) -> Routine:
    """book ↦ None. In floats, WEIGHT is a working copy that only shrinks: renew it from the regrets."""
    exp = numbers.exp

    def refresh(book: Array) -> None:
        top = -math.inf
        for i in range(book.shape[1]):
            top = max(top, book[LOG_PRIOR, i] + book[REGRET, i])
        for i in range(book.shape[1]):
            weight = exp(book[LOG_PRIOR, i] + book[REGRET, i] - top)
            book[WEIGHT, i] = weight if weight > TINY * TINY else 0.0

    return numbers.routine(refresh) if numbers.underflows else numbers.tidy


def screening(numbers: Arithmetic) -> Routine:
    """(forecasts, t) ↦ whether there are several experts, all present and with forecasts in [0, 1]."""
    width, read, lesser, spread, total = numbers.width, numbers.read, numbers.lesser, numbers.spread, numbers.total

    def is_complete(forecasts: Array, t: int) -> bool:
        outside = spread(0.0)
        for i in range(0, forecasts.shape[1], width):
            forecast = read(forecasts, t, i)
            outside = outside + lesser(forecast * (1 - forecast), 0.0)
        return bool(total(outside) == 0 and forecasts.shape[1] > 1)

    return numbers.routine(is_complete)


def pooling(numbers: Arithmetic, game: Game, thorough: bool = True) -> Routine:
    """One pass over a round's forecasts. Unless `thorough`, it trusts them, and gives their range as 0 to 1."""
    width, read, load, store, where = numbers.width, numbers.read, numbers.load, numbers.store, numbers.where
    is_given, lesser, greater, spread = numbers.is_given, numbers.lesser, numbers.greater, numbers.spread
    total, least, greatest = numbers.total, numbers.least, numbers.greatest
    zero, half, one = numbers.number(0), numbers.number(Fraction(1, 2)), numbers.number(1)
    (gain0, gain1), loss_of = map(numbers.function, game.gains), numbers.by_outcome(game.losses)

    def pool(forecasts: Array, t: int, outcome: int, book: Array, weights: int) -> tuple[Real, ...]:
        yes = no = mass = moment = highest = inside = missing = spread(zero)
        lowest = spread(one)
        for i in range(0, forecasts.shape[1], width):
            forecast, weight = read(forecasts, t, i), load(book, weights, i)
            if thorough:
                here = is_given(forecast)
                forecast, weight = where(here, forecast, half), where(here, weight, zero)
                inside, missing = lesser(inside, forecast * (1 - forecast)), where(here, missing, one)
                lowest = lesser(lowest, where(weight <= 0, one, forecast))
                highest = greater(highest, where(weight <= 0, zero, forecast))
            for_yes, for_no = gain1(forecast), gain0(forecast)
            store(book, YES, i, for_yes)
            store(book, NO, i, for_no)
            store(book, CHARGE, i, loss_of(outcome, forecast))
            yes, no = yes + weight * for_yes, no + weight * for_no
            mass, moment = mass + weight, moment + weight * forecast
        low, high = (least(lowest), greatest(highest)) if thorough else (zero, one)
        everyone, valid = total(missing) == 0, not least(inside) < 0
        return total(yes), total(no), total(mass), total(moment), low, high, everyone, valid

    return numbers.routine(pool)


def settling(numbers: Arithmetic, game: Game) -> Routine:
    """Learn from the outcome of a round that has been pooled."""
    width, read, load, store, where = numbers.width, numbers.read, numbers.load, numbers.store, numbers.where
    is_given, tidy_every, refresh = numbers.is_given, numbers.tidy_every, numbers.built(refreshing)
    zero, one, infinity = numbers.number(0), numbers.number(1), numbers.constant(sp.oo)
    gain_of, loss_of = numbers.by_outcome(game.gains), numbers.by_outcome(game.losses)

    def settle(forecasts: Array, t: int, outcome: int, own: Real, everyone: bool, book: Array, tally: Array) -> None:
        own_loss, gains = loss_of(outcome, own), NO + outcome
        own_gain = one if everyone else gain_of(outcome, own)
        for i in range(0, forecasts.shape[1], width):
            loss, gain = load(book, CHARGE, i), load(book, gains, i)
            regret = own_loss - loss
            if not everyone:
                here = is_given(read(forecasts, t, i))
                loss, gain, regret = where(here, loss, zero), where(here, gain, own_gain), where(here, regret, zero)
                store(book, ABSENT + outcome, i, load(book, ABSENT + outcome, i) + where(here, zero, one))
            store(book, LOSS, i, load(book, LOSS, i) + loss)
            if own_loss < infinity:
                store(book, WEIGHT, i, load(book, WEIGHT, i) * gain)
                store(book, REGRET, i, load(book, REGRET, i) + regret)
        tally[ROUNDS] += 1
        tally[ONES] += outcome
        tally[OWN_LOSS] += own_loss
        if int(tally[ROUNDS]) % tidy_every == 0:
            refresh(book)

    return numbers.routine(settle)


def defensive_kernel(numbers: Arithmetic, game: Game) -> Routine:
    pool, settle, substitute = (numbers.built(part, game) for part in (pooling, settling, substitution))
    reweigh, clip, is_given, underflows = numbers.built(reweighing), numbers.clip, numbers.is_given, numbers.underflows
    half, almost_one = numbers.number(Fraction(1, 2)), numbers.number(Fraction(999, 1000))
    # Where certainty can cost without limit, round towards 1/2: 1 − p has few digits left, and p must not vanish.
    nudge = numbers.rounding if game.losses[0].values[-1] == sp.oo else numbers.number(0)
    floor = NEGLIGIBLE if underflows else numbers.number(0)
    glance, is_complete = numbers.built(pooling, game, False), numbers.built(screening)
    # yes/no if all forecast 0, and no/yes if all forecast 1, with room for rounding.
    at_zero, at_one = (1.000001 * math.exp(-float(x)) for x in (game.losses[1].values[0], game.losses[0].values[-1]))

    def play(
        forecasts: Array,
        outcomes: Array,
        rates: Array,
        predictions: Array,
        book: Array,
        tally: Array,
        link: int,
        first: Real,
        second: Real,
    ) -> int:
        for t in range(len(outcomes)):
            outcome = int(outcomes[t])
            # Most rounds are plain: all are present, no sum is near underflow, and the forecast is neither 0 nor 1.
            if plain := underflows and is_complete(forecasts, t):
                yes, no, mass, moment, lowest, highest, everyone, valid = glance(forecasts, t, outcome, book, WEIGHT)
                plain = (yes > at_zero * no + TINY) & (no > at_one * yes + TINY)
            if not plain:
                yes, no, mass, moment, lowest, highest, everyone, valid = pool(forecasts, t, outcome, book, WEIGHT)
                if not valid or (underflows and not is_given(yes + no)):
                    return t
                if mass == 0 or (underflows and min(yes, no) < TINY):
                    reweigh(forecasts, t, book)
                    yes, no, mass, moment, lowest, highest, everyone, valid = pool(forecasts, t, outcome, book, SHARE)
                if mass == 0:
                    lowest = highest = half
            if lowest >= highest:
                prediction = lowest
            else:
                prediction = clip(substitute(yes, no, lowest, highest, moment / mass), max(lowest, floor), highest)
                if prediction > almost_one:
                    prediction -= nudge
            predictions[t] = prediction
            if outcome != PENDING:
                settle(forecasts, t, outcome, prediction, everyone, book, tally)
        return FINISHED

    return play


def second_guessing_kernel(numbers: Arithmetic, game: Game, guessers: tuple[Any, ...]) -> Routine:
    """The last experts answer the learner's forecast with their own, and have no column in `forecasts`."""
    pool, settle, reweigh = numbers.built(pooling, game), numbers.built(settling, game), numbers.built(reweighing)
    (gain0, gain1), guess, count = map(numbers.function, game.gains), numbers.indexed(guessers), len(guessers)
    zero, half, one, clip = numbers.number(0), numbers.number(Fraction(1, 2)), numbers.number(1), numbers.clip
    limit = numbers.number(1 + TOLERANCE)

    def lean(forecast: Real, details: tuple[Array, int, Real, Real]) -> Real:
        """A number with the sign of the growth under outcome 1 less the growth under outcome 0."""
        book, ordinary, yes, no = details
        for j in range(count):
            answer, share = clip(guess(j, forecast), zero, one), book[SHARE, ordinary + j]
            yes, no = yes + share * gain1(answer), no + share * gain0(answer)
        return yes * gain0(forecast) - no * gain1(forecast)

    bisect = bisection(numbers, numbers.routine(lean))

    def play(
        forecasts: Array,
        outcomes: Array,
        rates: Array,
        predictions: Array,
        book: Array,
        tally: Array,
        link: int,
        first: Real,
        second: Real,
    ) -> int:
        ordinary = forecasts.shape[1]
        for t in range(len(outcomes)):
            outcome = int(outcomes[t])
            for i in range(book.shape[1]):
                book[FORECAST, i] = forecasts[t, i] if i < ordinary else half
            reweigh(book, FORECAST, book)
            for j in range(count):
                book[FORECAST, ordinary + j] = math.nan
            yes, no, mass, _, _, _, everyone, valid = pool(book, FORECAST, outcome, book, SHARE)
            if not valid:
                return t
            predictions[t] = prediction = bisect((book, ordinary, yes, no))
            if outcome == PENDING:
                continue
            for j in range(count):
                book[FORECAST, ordinary + j] = clip(guess(j, prediction), zero, one)
            yes, no, mass, _, _, _, everyone, valid = pool(book, FORECAST, outcome, book, SHARE)
            grows = yes > limit * mass * gain1(prediction) or no > limit * mass * gain0(prediction)
            if grows and tally[BROKEN_ROUND] == 0:
                tally[BROKEN_ROUND] = tally[ROUNDS] + 1
            settle(book, FORECAST, outcome, prediction, everyone, book, tally)
        return FINISHED

    return play
