"""The weighted-majority learners: one weight update, and a link from the pooled votes to a prediction.

Each expert splits her weight between `yes` and `no`: by her report, or in a pooled learner by what she would lose
under the other outcome. After the outcome r, her weight is multiplied by 1 − η·ℓ_r(p) (Roughgarden and Schrijvers,
Definitions 2 and 32). An absent expert is charged the weighted mean loss of those present, so her share stands still.
`wsu` first subtracts that mean from every loss (Freeman, Pennock, Podimata and Vaughan, 2020).
"""

from dataclasses import dataclass
from fractions import Fraction

from ..symbolic.piecewise import Pieces
from .arithmetic import Arithmetic, Routine
from .ledger import (
    ABSENT,
    CHARGE,
    FINISHED,
    LOSS,
    MISSED,
    NO,
    ONES,
    OWN_LOSS,
    PENDING,
    ROUNDS,
    SHARE,
    WEIGHT,
    YES,
    Array,
    Real,
)
from .weights import NEAR, TINY, rebalancing, rescaling

# The links, with b = yes/(yes + no) and two constants.
STEP = 0  # 1 if b ≥ first, else 0
BAND = 1  # 0 if b ≤ first, 1 if b > second, else b
LINE = 2  # first + second·b, clipped to [0, 1]
WAGER = 3  # the same line, with wsu's update


@dataclass(frozen=True)
class Ballot:
    """What a forecast does, as functions of it: its two votes, and its loss in [0, 1] under each outcome."""

    yes: Pieces
    no: Pieces
    losses: tuple[Pieces, Pieces]


def linking(numbers: Arithmetic) -> Routine:
    exact_side, clip, if_positive = numbers.side, numbers.clip, numbers.if_positive
    zero, one = numbers.number(0), numbers.number(1)

    @numbers.routine
    def side(yes: Real, no: Real, level: Real, book: Array, close: bool) -> Real:
        return exact_side(yes, no, level, book) if close else yes - level * (yes + no)

    def predict(link: int, first: Real, second: Real, yes: Real, no: Real, book: Array, close: bool) -> Real:
        if link == STEP:
            return if_positive(-side(yes, no, first, book, close), zero, one)
        mean = yes / (yes + no)
        if link == BAND:
            lower_part = if_positive(side(yes, no, first, book, close), mean, zero)
            return if_positive(side(yes, no, second, book, close), one, lower_part)
        return clip(first + second * mean, zero, one)

    return numbers.routine(predict)


def pooling(numbers: Arithmetic, ballot: Ballot, thorough: bool) -> Routine:
    """One pass over a round's forecasts. Unless `thorough`, it gives only the votes, and calls an absence invalid."""
    width, read, load, store, where = numbers.width, numbers.read, numbers.load, numbers.store, numbers.where
    is_given, lesser, spread, total = numbers.is_given, numbers.lesser, numbers.spread, numbers.total
    zero, half, one = numbers.number(0), numbers.number(Fraction(1, 2)), numbers.number(1)
    vote_yes, vote_no = numbers.function(ballot.yes), numbers.function(ballot.no)
    loss_of = numbers.by_outcome(ballot.losses)

    def pool(forecasts: Array, t: int, outcome: int, book: Array, weights: int) -> tuple[Real, ...]:
        yes = no = mass = charge = outside = missing = spread(zero)
        for i in range(0, forecasts.shape[1], width):
            forecast, weight = read(forecasts, t, i), load(book, weights, i)
            if thorough:
                here = is_given(forecast)
                forecast, weight = where(here, forecast, half), where(here, weight, zero)
            outside = outside + lesser(forecast * (1 - forecast), zero)
            for_yes, for_no = vote_yes(forecast), vote_no(forecast)
            loss = loss_of(outcome, forecast)
            store(book, CHARGE, i, loss)
            yes, no = yes + weight * for_yes, no + weight * for_no
            if thorough:
                store(book, YES, i, where(here, for_yes, zero))
                store(book, NO, i, where(here, for_no, zero))
                mass, charge, missing = mass + weight, charge + weight * loss, where(here, missing, one)
        return total(yes), total(no), total(mass), total(charge), total(missing) == 0, total(outside) == 0

    return numbers.routine(pool)


def majority_kernel(numbers: Arithmetic, ballot: Ballot) -> Routine:
    width, underflows, tidy_every = numbers.width, numbers.underflows, numbers.tidy_every
    read, load, store, where, is_given = numbers.read, numbers.load, numbers.store, numbers.where, numbers.is_given
    zero, one = numbers.number(0), numbers.number(1)
    glance, pool = pooling(numbers, ballot, thorough=not underflows), pooling(numbers, ballot, thorough=True)
    predict, rebalance, rescale = map(numbers.built, (linking, rebalancing, rescaling))

    @numbers.routine
    def is_close(yes: Real, no: Real, first: Real, second: Real) -> bool:
        mass = yes + no
        return not underflows or min(abs(yes - first * mass), abs(yes - second * mass)) <= NEAR * mass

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
        everyone = True
        for t in range(len(outcomes)):
            outcome = int(outcomes[t])
            # Most rounds are plain: all are present, and floats can be taken at their word.
            plain = close = False
            if underflows and everyone and link != WAGER:
                yes, no, mass, charge, everyone, valid = glance(forecasts, t, outcome, book, WEIGHT)
                plain = valid & (yes >= TINY) & (no >= TINY) & (not is_close(yes, no, first, second))
            if not plain:
                yes, no, mass, charge, everyone, valid = pool(forecasts, t, outcome, book, WEIGHT)
                if not valid or (underflows and not is_given(yes + no + charge)):
                    return t
                if underflows and min(yes, no) < TINY:
                    for i in range(forecasts.shape[1]):
                        book[SHARE, i] = is_given(forecasts[t, i])
                    rescale(book)
                    yes, no, mass, charge, everyone, valid = pool(forecasts, t, outcome, book, SHARE)
                if mass == 0:
                    yes = no = mass = one
                else:
                    close = is_close(yes, no, first, second)
            predictions[t] = prediction = predict(link, first, second, yes, no, book, close)
            if outcome == PENDING:
                continue

            own_loss, rate = abs(prediction - outcome), rates[t]
            mean_loss = charge / mass if link == WAGER or not everyone else zero
            unharmed = 1 + rate * mean_loss if link == WAGER else one
            for i in range(0, forecasts.shape[1], width):
                forecast, loss = read(forecasts, t, i), load(book, CHARGE, i)
                miss = abs(forecast - outcome)
                if not everyone:
                    here = is_given(forecast)
                    loss, miss = where(here, loss, mean_loss), where(here, miss, zero)
                    store(book, MISSED, i, load(book, MISSED, i) + where(here, zero, own_loss))
                    store(book, ABSENT + outcome, i, load(book, ABSENT + outcome, i) + where(here, zero, one))
                store(book, WEIGHT, i, load(book, WEIGHT, i) * (unharmed - rate * loss))
                store(book, LOSS, i, load(book, LOSS, i) + miss)
            tally[ROUNDS] += 1
            tally[ONES] += outcome
            tally[OWN_LOSS] += own_loss
            if int(tally[ROUNDS]) % tidy_every == 0:
                rebalance(book)
        return FINISHED

    return play
