"""Read losses, regrets and weights out of an engine's book."""

from typing import NamedTuple

import numpy as np

from ..proofs.audit import audit
from .engine import Engine
from .ledger import ABSENT, DEBT, LOG_PRIOR, LOSS, MISSED, ONES, OWN_LOSS, REGRET, ROUNDS, WEIGHT, Array
from .scaling import offsets


class Standing(NamedTuple):
    """Each field has a row for each moment. All but the first two have a column for each expert."""

    rounds: Array
    learner_loss: Array
    expert_rounds: Array
    expert_losses: Array
    regrets: Array
    weights: Array

    def in_floats(self) -> "Standing":
        return Standing(*(np.asarray(field, dtype=float) for field in self))


def standing(engine: Engine, books: Array, tallies: Array) -> Standing:
    """From copies of the book and the tally, stacked on a first axis. Call it in the arithmetic's context."""
    settings, numbers = engine.settings, engine.numbers
    book = books.swapaxes(0, 1)[:, :, : len(settings.prior)]
    rounds, ones, own = (tallies[:, [entry]] for entry in (ROUNDS, ONES, OWN_LOSS))
    seen = rounds - ones - book[ABSENT], ones - book[ABSENT + 1]
    weights, losses = book[WEIGHT], book[LOSS]
    if settings.kappa is None:
        regrets = own - book[MISSED] - losses
        if numbers.underflows:
            weights = np.ldexp(weights, -np.minimum(book[DEBT], 2000).astype(int))
    else:
        unit = numbers.number(1 / settings.kappa)
        if_zero, if_one = map(numbers.constant, offsets(audit(settings.rule).losses))
        own = own * unit + (rounds - ones) * if_zero + ones * if_one
        losses, regrets = losses * unit + seen[0] * if_zero + seen[1] * if_one, book[REGRET] * unit
        if numbers.underflows:
            logs = book[LOG_PRIOR] + book[REGRET]
            weights = np.exp(logs - logs.max(axis=1, keepdims=True))
    shares = weights / weights.sum(axis=1, keepdims=True)
    return Standing(rounds[:, 0], own[:, 0], seen[0] + seen[1], losses, regrets, shares)


def current(engine: Engine) -> Standing:
    return standing(engine, engine.book[None], engine.tally[None])
